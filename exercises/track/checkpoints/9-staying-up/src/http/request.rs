//! A request, as a handler sees it.

use bytes::Bytes;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Method {
    #[default]
    Get,
    Head,
    Post,
}

#[derive(Default)]
pub struct Request {
    /// The request line as it was sent, for the log.
    pub line: Bytes,
    pub method: Method,
    /// Starts with `/`, and is still percent-encoded.
    pub path: String,
    /// What follows the `?`, if anything does.
    pub query: String,
    pub is_http_1_0: bool,
    pub fields: Vec<(String, String)>,
    pub body: Bytes,
}

impl Request {
    /// The value of each field with this name, in any letter case.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &str> {
        let named = self.fields.iter().filter(move |field| field.0.eq_ignore_ascii_case(name));
        named.map(|(_, value)| value.as_str())
    }

    /// Whether a field that is a comma-separated list holds `word`.
    fn lists(&self, name: &str, word: &str) -> bool {
        let mut words = self.values(name).flat_map(|value| value.split(','));
        words.any(|listed| listed.trim_ascii().eq_ignore_ascii_case(word))
    }

    pub fn expects_continue(&self) -> bool {
        !self.is_http_1_0 && self.lists("Expect", "100-continue")
    }

    /// Whether the client wants the connection kept open after the reply.
    pub fn keeps_alive(&self) -> bool {
        !self.lists("Connection", "close")
            && (!self.is_http_1_0 || self.lists("Connection", "keep-alive"))
    }
}
