//! The Content-Type of a file.
//!
//! A charset in that field overrules what the file says about itself, so it must agree with it.
//! Text that says nothing is labelled UTF-8. Nothing is guessed from the text itself.

use std::path::Path;

use encoding_rs::{Encoding, UTF_8};
use html5gum::{Token, Tokenizer};
use memchr::memmem;

/// How far into a file a declaration may lie, by the standards for HTML and CSS.
pub const DECLARATION_BYTES: usize = 1024;

/// Byte order marks, and the way that XML begins in UTF-16 without one. The longer come first.
const SIGNATURES: [(&[u8], &str); 7] = [
    (b"\xff\xfe\0\0", "utf-32"),
    (b"\0\0\xfe\xff", "utf-32"),
    (b"<\0?\0", "utf-16le"),
    (b"\0<\0?", "utf-16be"),
    (b"\xef\xbb\xbf", "utf-8"),
    (b"\xff\xfe", "utf-16"),
    (b"\xfe\xff", "utf-16"),
];

/// The value of Content-Type for the file `name`, whose content begins with `start`.
pub fn content_type(name: &Path, start: &[u8]) -> String {
    let media_type = mime_guess::from_path(name).first_raw().unwrap_or("application/octet-stream");
    if !media_type.starts_with("text/") {
        return media_type.to_owned();
    }
    let declared = declared_charset(media_type, &start[..start.len().min(DECLARATION_BYTES)]);
    format!("{media_type}; charset={}", declared.as_deref().unwrap_or("utf-8"))
}

fn declared_charset(media_type: &str, start: &[u8]) -> Option<String> {
    if let Some((_, charset)) = SIGNATURES.iter().find(|(mark, _)| start.starts_with(mark)) {
        return Some((*charset).to_owned());
    }
    match media_type {
        "text/html" => in_meta_element(start).or_else(|| known(&in_xml_declaration(start)?)),
        "text/css" => known(&label(start.strip_prefix(b"@charset ")?)?),
        _ => in_xml_declaration(start).or_else(|| in_coding_comment(start)),
    }
}

/// `<meta charset="gbk">`, or `<meta http-equiv="Content-Type" content="…; charset=gbk">`.
fn in_meta_element(start: &[u8]) -> Option<String> {
    Tokenizer::new(start).flatten().find_map(|token| {
        let Token::StartTag(tag) = token else { return None };
        let attribute =
            |name: &str| Some(tag.attributes.get(name.as_bytes())?.to_ascii_lowercase());
        if tag.name.as_slice() != b"meta" {
            None
        } else if let Some(charset) = attribute("charset") {
            known(&label(&charset)?)
        } else if attribute("http-equiv")? == b"content-type" {
            known(&label_after("charset", &attribute("content")?)?)
        } else {
            None
        }
    })
}

/// `<?xml version="1.0" encoding="gbk"?>`. XML parsers know more charsets than browsers do.
fn in_xml_declaration(start: &[u8]) -> Option<String> {
    let declaration = start.strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
    label_after("encoding", declaration).filter(|label| !label.starts_with("utf"))
}

/// `# -*- coding: gbk -*-` on the first or second line, as Python, Ruby and editors read it.
fn in_coding_comment(start: &[u8]) -> Option<String> {
    let is_comment = |line: &&[u8]| {
        line.trim_ascii_start().starts_with(b"#") || memmem::find(line, b"-*-").is_some()
    };
    let mut comments = start.split(|&byte| byte == b'\n').take(2).filter(is_comment);
    let label = comments.find_map(|line| label_after("coding", line))?;
    // Python writes `euc_jp` and `latin-1` for what browsers call `euc-jp` and `latin1`.
    known(&label.replace('_', "-")).or_else(|| known(&label.replace(['-', '_'], "")))
}

/// The label in `key = "label"` or `key: label`.
fn label_after(key: &str, text: &[u8]) -> Option<String> {
    memmem::find_iter(text, key).find_map(|at| match text[at + key.len()..].trim_ascii_start() {
        [b'=' | b':', value @ ..] => label(value),
        _ => None,
    })
}

/// The word that `text` begins with, in quotes or not. It is safe to put in a field.
fn label(text: &[u8]) -> Option<String> {
    let word: String = (text.iter().map(|byte| char::from(byte.to_ascii_lowercase())))
        .skip_while(|&c| c.is_ascii_whitespace() || matches!(c, '"' | '\''))
        .take_while(|&c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
        .collect();
    (!word.is_empty()).then_some(word)
}

/// A browser passes over a label that it does not know. It takes one for UTF-16 to mean UTF-8,
/// since the label itself was readable as ASCII.
fn known(label: &str) -> Option<String> {
    let is_utf_8 = Encoding::for_label(label.as_bytes())?.output_encoding() == UTF_8;
    let is_obsolete = Encoding::for_label_no_replacement(label.as_bytes()).is_none();
    Some(if is_utf_8 && !is_obsolete { "utf-8" } else { label }.to_owned())
}
