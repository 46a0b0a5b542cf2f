//! Reads what `strace -f -ttt` writes.

use std::collections::HashMap;

#[derive(Clone, Debug)]
pub struct Call {
    pub thread: u32,
    pub name: String,
    pub arguments: Vec<String>,
    /// What follows the `=`. Empty if the call had not returned when the log was read.
    pub result: String,
    /// When it was made, in seconds since 1970.
    pub time: f64,
    /// The lines on which it was made and returned. They differ if another thread came between.
    pub made: usize,
    pub returned: Option<usize>,
}

impl Call {
    pub fn argument(&self, index: usize) -> &str {
        self.arguments.get(index).map_or("", String::as_str)
    }

    pub fn mentions(&self, text: &str) -> bool {
        self.arguments.iter().any(|argument| argument.contains(text))
    }

    /// The result of a call that succeeded, such as a count or a descriptor.
    pub fn value(&self) -> Option<u64> {
        self.result.split(' ').next()?.parse().ok()
    }

    /// The name of the error, such as `EAGAIN`.
    pub fn error(&self) -> Option<&str> {
        let rest = self.result.strip_prefix("-1 ").or(self.result.strip_prefix("? "))?;
        rest.split(' ').next()
    }
}

/// The calls in the order in which they were made. Signals and exit notices are left out.
pub fn parse(log: &str) -> Vec<Call> {
    // Each call with the text after its bracket, which may come in two parts.
    let mut calls: Vec<(Call, String)> = Vec::new();
    let mut latest = HashMap::new();
    for (line, text) in log.lines().enumerate() {
        let Some((thread, time, text)) = split_prefix(text) else { continue };
        let (index, text) = if let Some(text) = text.strip_prefix("<... ") {
            let Some((&index, (_, text))) = latest.get(&thread).zip(text.split_once("resumed>"))
            else {
                continue;
            };
            (index, text)
        } else if let Some((name, text)) = text.split_once('(')
            && !name.contains(' ')
        {
            let (name, arguments, result) = (name.to_owned(), Vec::new(), String::new());
            let call = Call { thread, name, arguments, result, time, made: line, returned: None };
            latest.insert(thread, calls.len());
            calls.push((call, String::new()));
            (calls.len() - 1, text)
        } else {
            continue;
        };
        let (call, whole) = &mut calls[index];
        *whole += text.trim_end_matches(" <unfinished ...>");
        let rest;
        (call.arguments, rest) = split_arguments(whole);
        if let Some(result) = rest.trim_start().strip_prefix("= ") {
            (call.result, call.returned) = (result.to_owned(), Some(line));
        }
    }
    calls.into_iter().map(|(call, _)| call).collect()
}

fn split_prefix(line: &str) -> Option<(u32, f64, &str)> {
    let (thread, rest) = line.split_once(' ')?;
    let (time, rest) = rest.trim_start().split_once(' ')?;
    Some((thread.parse().ok()?, time.parse().ok()?, rest))
}

/// Splits at the commas that are in no string or bracket. Also returns what follows the last `)`.
fn split_arguments(text: &str) -> (Vec<String>, &str) {
    let (mut arguments, mut start) = (Vec::new(), 0);
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    for (at, character) in text.char_indices() {
        match character {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' if depth > 0 => depth -= 1,
            ',' | ')' if depth == 0 => {
                arguments.push(text[start..at].trim().to_owned());
                start = at + 1;
                if character == ')' {
                    return (arguments, &text[start..]);
                }
            }
            _ => {}
        }
    }
    arguments.push(text[start..].trim().to_owned());
    (arguments, "")
}

/// Each value of a field, such as `events=`, in a piece of strace's or the kernel's text.
pub fn fields<'a>(text: &'a str, label: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(label).skip(1).filter_map(|rest| rest.split([',', '}', ' ']).next())
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn a_call_is_put_together_whatever_its_strings_hold() {
        let calls = parse(
            "7   1.5 read(4,  <unfinished ...>\n\
             8   1.6 --- SIGCHLD {si_signo=SIGCHLD} ---\n\
             8   1.7 accept4(3, 0x7f, [128], 0) = -1 EAGAIN (Resource temporarily unavailable)\n\
             7   1.8 <... read resumed>\"a, \\\") = 9 [\"..., 16)   = 16\n\
             7   1.9 epoll_wait(6, ",
        );
        assert_eq!(calls[0].arguments, ["4", "\"a, \\\") = 9 [\"...", "16"]);
        assert_eq!((calls[0].value(), calls[0].made, calls[0].returned), (Some(16), 0, Some(3)));
        assert_eq!((calls[1].value(), calls[1].error()), (None, Some("EAGAIN")));
        assert_eq!((calls.len(), calls[2].argument(0), calls[2].returned), (3, "6", None));
    }
}
