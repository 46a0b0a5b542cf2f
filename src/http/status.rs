//! The statuses that this server can send.

/// How a request turned out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Here it is.
    Ok = 200,
    /// Something new was stored. `Location` says where.
    Created = 201,
    /// Done, and there is nothing to send.
    NoContent = 204,
    /// Here is the range that was asked for.
    PartialContent = 206,
    /// It is at `Location` from now on.
    MovedPermanently = 301,
    /// It is at `Location` for the moment.
    Found = 302,
    /// Done; now GET `Location`. The usual answer to a form.
    SeeOther = 303,
    /// The client's copy is current.
    NotModified = 304,
    /// The request is malformed.
    BadRequest = 400,
    /// It needs credentials. `WWW-Authenticate` says which kind.
    Unauthorized = 401,
    /// Understood, and refused.
    Forbidden = 403,
    /// Nothing has this path.
    NotFound = 404,
    /// Not with this method. `Allow` lists the right ones.
    MethodNotAllowed = 405,
    /// It clashes with what is stored.
    Conflict = 409,
    /// An `If-Match` or `If-Unmodified-Since` does not hold.
    PreconditionFailed = 412,
    /// The body is over its limit.
    ContentTooLarge = 413,
    /// The target is over its limit.
    UriTooLong = 414,
    /// The range starts past the end.
    RangeNotSatisfiable = 416,
    /// An `Expect` that we cannot meet.
    ExpectationFailed = 417,
    /// This client must slow down. `Retry-After` says for how long.
    TooManyRequests = 429,
    /// The head is over its limit.
    FieldsTooLarge = 431,
    /// The fault is the server's.
    InternalServerError = 500,
    /// A method or a coding that we do not know.
    NotImplemented = 501,
    /// Not now, but it is worth trying again.
    ServiceUnavailable = 503,
    /// Neither HTTP/1.0 nor HTTP/1.1.
    VersionNotSupported = 505,
}

impl Status {
    /// The number, such as 404.
    pub fn code(self) -> u16 {
        self as u16
    }

    /// The code and its phrase, such as `404 Not Found`.
    pub fn text(self) -> &'static str {
        self.line().trim_start_matches("HTTP/1.1 ").trim_end()
    }

    #[inline]
    pub(super) fn line(self) -> &'static str {
        match self {
            Self::Ok => "HTTP/1.1 200 OK\r\n",
            Self::Created => "HTTP/1.1 201 Created\r\n",
            Self::NoContent => "HTTP/1.1 204 No Content\r\n",
            Self::PartialContent => "HTTP/1.1 206 Partial Content\r\n",
            Self::MovedPermanently => "HTTP/1.1 301 Moved Permanently\r\n",
            Self::Found => "HTTP/1.1 302 Found\r\n",
            Self::SeeOther => "HTTP/1.1 303 See Other\r\n",
            Self::NotModified => "HTTP/1.1 304 Not Modified\r\n",
            Self::BadRequest => "HTTP/1.1 400 Bad Request\r\n",
            Self::Unauthorized => "HTTP/1.1 401 Unauthorized\r\n",
            Self::Forbidden => "HTTP/1.1 403 Forbidden\r\n",
            Self::NotFound => "HTTP/1.1 404 Not Found\r\n",
            Self::MethodNotAllowed => "HTTP/1.1 405 Method Not Allowed\r\n",
            Self::Conflict => "HTTP/1.1 409 Conflict\r\n",
            Self::PreconditionFailed => "HTTP/1.1 412 Precondition Failed\r\n",
            Self::ContentTooLarge => "HTTP/1.1 413 Content Too Large\r\n",
            Self::UriTooLong => "HTTP/1.1 414 URI Too Long\r\n",
            Self::RangeNotSatisfiable => "HTTP/1.1 416 Range Not Satisfiable\r\n",
            Self::ExpectationFailed => "HTTP/1.1 417 Expectation Failed\r\n",
            Self::TooManyRequests => "HTTP/1.1 429 Too Many Requests\r\n",
            Self::FieldsTooLarge => "HTTP/1.1 431 Request Header Fields Too Large\r\n",
            Self::InternalServerError => "HTTP/1.1 500 Internal Server Error\r\n",
            Self::NotImplemented => "HTTP/1.1 501 Not Implemented\r\n",
            Self::ServiceUnavailable => "HTTP/1.1 503 Service Unavailable\r\n",
            Self::VersionNotSupported => "HTTP/1.1 505 HTTP Version Not Supported\r\n",
        }
    }

    pub(super) fn allows_body(self) -> bool {
        !matches!(self, Self::NoContent | Self::NotModified)
    }
}
