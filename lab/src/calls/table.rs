//! The calls as a table with a column for each thread, for the terminal and for the book.

use std::fmt;

use comfy_table::ContentArrangement;
use html_escape::encode_text;
use serde::{Deserialize, Serialize};

const WIDTH: u16 = 100;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Calls {
    pub threads: Vec<String>,
    pub rows: Vec<Row>,
    /// How many calls were noise.
    pub left_out: usize,
    /// How many of a ring's completions went by unseen.
    pub missed: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Row {
    /// An index into `threads`.
    pub thread: usize,
    /// Of a simulated Proactor's six.
    pub stage: Option<u8>,
    pub call: String,
    pub meaning: String,
    pub times: usize,
}

impl Calls {
    /// Adds a row, or counts it if it repeats the last one.
    pub(super) fn push(&mut self, row: Row) {
        match self.rows.last_mut() {
            Some(last)
                if (last.thread, &last.call) == (row.thread, &row.call)
                    && last.meaning == row.meaning =>
            {
                last.times += 1
            }
            _ => self.rows.push(row),
        }
    }

    /// The heading, then the rows. `code` and `prose` dress a cell's text.
    fn cells(&self, code: fn(&str) -> String, prose: fn(&str) -> String) -> Vec<Vec<String>> {
        let has_stages = self.rows.iter().any(|row| row.stage.is_some());
        let line = |stage: String, threads: Vec<String>, meaning: &str| {
            has_stages.then_some(stage).into_iter().chain(threads).chain([prose(meaning)]).collect()
        };
        let row = |row: &Row| {
            let mut threads = vec![String::new(); self.threads.len()];
            threads[row.thread] = code(&row.call);
            let times =
                if row.times > 1 { format!(" ({} times)", row.times) } else { String::new() };
            let stage = row.stage.map_or(String::new(), |stage| stage.to_string());
            line(stage, threads, &(row.meaning.clone() + &times))
        };
        let heading =
            line("Stage".into(), self.threads.iter().map(|it| prose(it)).collect(), "What it does");
        [heading].into_iter().chain(self.rows.iter().map(row)).collect()
    }

    /// How to read the table.
    pub fn small_print(&self) -> String {
        let mut text =
            "One request on one connection. A call that waits is shown where its wait ends, \
                        and most arguments are left out."
                .to_owned();
        if self.left_out > 0 {
            text += &format!(
                " Calls not shown, for memory, signals, locks and timeouts: {}.",
                self.left_out
            );
        }
        if self.rows.iter().any(|row| row.call.starts_with("io_uring_enter")) {
            text += " The ring's entries were read from /proc while strace held the thread.";
        }
        if self.missed > 0 {
            text += &format!(
                " The machine was busy, and we missed {} of its completions.",
                self.missed
            );
        }
        text
    }

    pub fn html(&self) -> String {
        let code = |text: &str| {
            format!("<code>{}</code>", encode_text(text).replace(" = ", "&nbsp;=&nbsp;"))
        };
        let cells = self.cells(code, |text| encode_text(text).into_owned());
        let line = |tag: &str, cells: &Vec<String>| {
            format!("<tr><{tag}>{}</{tag}></tr>\n", cells.join(&format!("</{tag}><{tag}>")))
        };
        let body: String = cells[1..].iter().map(|cells| line("td", cells)).collect();
        let heading = line("th", &cells[0]);
        format!(
            "<table class=\"calls\">\n<thead>{heading}</thead>\n<tbody>\n{body}</tbody>\n</table>"
        )
    }
}

impl fmt::Display for Calls {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut cells = self.cells(str::to_owned, str::to_owned);
        let mut table = comfy_table::Table::new();
        table.load_preset("     ──            ").set_header(cells.remove(0)).add_rows(cells);
        table.set_content_arrangement(ContentArrangement::Dynamic).set_width(WIDTH);
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
        let small_print = textwrap::fill(&self.small_print(), usize::from(WIDTH));
        write!(formatter, "{}\n\n{small_print}", table.trim_fmt())
    }
}
