//! Finding where each reply ends, and whether it was a success. Bodies are counted, not kept.

use super::Fault;

const MAX_HEAD: usize = 64 * 1024;

#[derive(Clone, Copy)]
pub struct Head {
    pub verdict: Result<(), Fault>,
    pub closes: bool,
    pub body_length: u64,
}

/// Reads heads for all of one thread's connections.
#[derive(Default)]
pub struct HeadReader {
    /// Most heads equal the one before, byte for byte, and comparing is cheaper than parsing.
    previous: Option<(Vec<u8>, Head)>,
}

impl HeadReader {
    /// The head that `input` starts with and its length, or `None` if it is incomplete.
    fn read(&mut self, input: &[u8]) -> Result<Option<(Head, usize)>, Fault> {
        if let Some((bytes, head)) =
            self.previous.as_ref().filter(|(bytes, _)| input.starts_with(bytes))
        {
            return Ok(Some((*head, bytes.len())));
        }
        let mut fields = [const { std::mem::MaybeUninit::uninit() }; 100];
        let mut parts = httparse::Response::new(&mut []);
        let parser = httparse::ParserConfig::default();
        let length = match parser.parse_response_with_uninit_headers(&mut parts, input, &mut fields)
        {
            Ok(httparse::Status::Complete(length)) => length,
            Ok(httparse::Status::Partial) if input.len() < MAX_HEAD => return Ok(None),
            _ => return Err(Fault::Malformed),
        };
        let field = |name| {
            parts
                .headers
                .iter()
                .find(|field| field.name.eq_ignore_ascii_case(name))
                .map(|field| field.value)
        };
        let status = parts.code.unwrap_or(0);
        let body_length = match (status, field("content-length")) {
            (204 | 304, _) => 0,
            (_, Some(text)) => str::from_utf8(text)
                .ok()
                .and_then(|text| text.parse().ok())
                .ok_or(Fault::Malformed)?,
            (_, None) => return Err(Fault::NoLength),
        };
        let verdict = match status {
            200..300 => Ok(()),
            _ => Err(Fault::Status(status)),
        };
        let closes = field("connection")
            .map_or(parts.version == Some(0), |value| value.eq_ignore_ascii_case(b"close"));
        let head = Head { verdict, closes, body_length };
        self.previous = Some((input[..length].to_vec(), head));
        Ok(Some((head, length)))
    }
}

/// One connection's place in its stream of replies.
#[derive(Default)]
pub struct Replies {
    /// The start of a head that a read cut short.
    partial_head: Vec<u8>,
    /// A reply whose body is arriving.
    current: Option<Head>,
    body_left: u64,
}

impl Replies {
    pub fn is_in_mid_reply(&self) -> bool {
        self.current.is_some() || !self.partial_head.is_empty()
    }

    /// How many of the coming bytes are body, and so need not be looked at.
    pub fn body_left(&self) -> u64 {
        self.body_left
    }

    /// Takes bytes off the front of `input` until a reply is whole, and returns its head.
    pub fn next(
        &mut self,
        input: &mut &[u8],
        reader: &mut HeadReader,
    ) -> Result<Option<Head>, Fault> {
        if self.current.is_none() {
            if input.is_empty() {
                return Ok(None);
            }
            let earlier = self.partial_head.len();
            let joined = (earlier > 0).then(|| [&self.partial_head, *input].concat());
            let Some((head, length)) = reader.read(joined.as_deref().unwrap_or(input))? else {
                self.partial_head.extend_from_slice(std::mem::take(input));
                return Ok(None);
            };
            *input = &input[length - earlier..];
            self.partial_head.clear();
            (self.current, self.body_left) = (Some(head), head.body_length);
        }
        let body = self.body_left.min(input.len() as u64);
        *input = &input[body as usize..];
        self.body_left -= body;
        Ok(self.current.take_if(|_| self.body_left == 0))
    }
}
