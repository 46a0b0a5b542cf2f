//! Read the fields, and find where the body ends
//!
//! After the request line come fields such as `Content-Length: 5\r\n`. If a proxy and the server
//! behind it disagree about that one, the end of one client's body becomes the beginning of another
//! request. That is request smuggling, and it is why a parser refuses what it could guess.

#[derive(Debug, PartialEq)]
pub struct Field<'a> {
    pub name: &'a [u8],
    pub value: &'a [u8],
}

#[derive(Debug, PartialEq)]
pub struct Refused;

/// Returns the fields in their order. `lines` is all that lies between the request line and the
/// blank line, so it is empty if there are no fields.
///
/// - Each line is a name, a colon, a value and `\r\n`. Anything else is refused.
/// - A name is one or more bytes for which `is_token`. It is returned as it was sent.
/// - A value is any bytes but `\r`, `\n` and `\0`. Spaces and tabs at its ends are not part of it.
pub fn parse_fields(lines: &[u8]) -> Result<Vec<Field<'_>>, Refused> {
    todo!()
}

/// How many bytes of body follow these fields. The case of a name's letters does not matter.
///
/// - With no `Content-Length`, none.
/// - Its value must be decimal digits and nothing else, and fit in a `u64`.
/// - It may be repeated, but only with the same number.
/// - Any `Transfer-Encoding` is refused, since that is another way to say where the body ends.
pub fn body_length(fields: &[Field]) -> Result<u64, Refused> {
    todo!()
}

fn is_token(byte: &u8) -> bool {
    byte.is_ascii_alphanumeric() || b"!#$%&'*+-.^_`|~".contains(byte)
}
