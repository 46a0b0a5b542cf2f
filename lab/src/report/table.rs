//! A report as text, for the terminal and for the book.

use std::fmt;

use comfy_table::CellAlignment;

use super::{Group, Metric, Report, Row, grouped};

/// Words in the first column, and figures in the rest.
pub struct Table {
    pub heading: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn markdown(&self) -> String {
        let line = |cells: &Vec<String>| format!("| {} |\n", cells.join(" | "));
        let rule = format!("|---|{}\n", "--:|".repeat(self.heading.len() - 1));
        [line(&self.heading), rule].into_iter().chain(self.rows.iter().map(line)).collect()
    }
}

impl fmt::Display for Table {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = comfy_table::Table::new();
        table.load_preset("     ──            ").set_header(&self.heading).add_rows(&self.rows);
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 1));
            column.set_cell_alignment(if index == 0 {
                CellAlignment::Left
            } else {
                CellAlignment::Right
            });
        }
        formatter.write_str(&table.trim_fmt())
    }
}

pub fn wrap(text: &str) -> String {
    textwrap::fill(text, 100)
}

impl Report {
    /// One group's table. A column with nothing in it is left out.
    fn table(&self, group: &Group, columns: &[Metric]) -> Table {
        let has_values =
            |metric: &&Metric| group.rows.iter().any(|row| row.rounds.contains_key(metric));
        let others = columns.iter().filter(|&&metric| metric != group.headline);
        let metrics: Vec<Metric> =
            [&group.headline].into_iter().chain(others).filter(has_values).copied().collect();
        let cell = |row: &Row, metric: Metric| match row.spread(metric) {
            None => "-".to_owned(),
            Some([low, median, high]) if metric == group.headline && high > low && median > 0.0 => {
                format!("{} ±{:.0}%", metric.format(median), 50.0 * (high - low) / median)
            }
            Some([_, median, _])
                if let (Metric::OverFirst, Some(half)) = (metric, row.middle_half(metric)) =>
            {
                let [low, high] = half.map(|ratio| metric.format(ratio));
                format!("{}× ({low}–{high})", metric.format(median))
            }
            Some([_, median, _]) => metric.format(median),
        };
        let cells = |row: &Row| {
            let errors: Vec<String> = row
                .errors
                .iter()
                .map(|(kind, count)| format!("{kind}: {}", grouped(*count)))
                .collect();
            let errors = if errors.is_empty() { "0".to_owned() } else { errors.join(", ") };
            let server =
                format!("{}{}", row.server, if row.is_client_limited() { " †" } else { "" });
            [server]
                .into_iter()
                .chain(metrics.iter().map(|&metric| cell(row, metric)))
                .chain([errors])
                .collect()
        };
        let heading = ["server"]
            .into_iter()
            .chain(metrics.iter().map(|metric| metric.heading()))
            .chain(["errors"]);
        Table {
            heading: heading.map(String::from).collect(),
            rows: group.rows.iter().map(cells).collect(),
        }
    }

    /// How the figures were got, and what to bear in mind about them.
    pub fn small_print(&self) -> String {
        let is_limited =
            self.groups.iter().flat_map(|group| &group.rows).any(Row::is_client_limited);
        let limit = is_limited.then(|| {
            "† The client was the limit, so this server may be faster than shown.".to_owned()
        });
        let method = format!("{}; {}.", self.machine, self.method);
        [method]
            .into_iter()
            .chain(limit)
            .chain(self.notes.iter().cloned())
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The tables for the book, whose page has room for only some of the columns.
    pub fn markdown(&self, columns: &[Metric]) -> String {
        let group = |group: &Group| {
            let mut table = self.table(group, columns);
            // Keep a figure on one line with its unit. Its spread, and the errors, may wrap.
            let errors = table.heading.len() - 1;
            for cell in table.rows.iter_mut().flat_map(|row| &mut row[1..errors]) {
                *cell =
                    cell.replace(' ', "\u{a0}").replace("\u{a0}±", " ±").replace("\u{a0}(", " (");
            }
            format!("**{}**\n\n{}\n", group.work, table.markdown())
        };
        self.groups.iter().map(group).collect()
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        for group in &self.groups {
            writeln!(formatter, "{}\n{}\n", group.work, self.table(group, &self.columns))?;
        }
        write!(formatter, "{}", wrap(&self.small_print()))?;
        if !self.conclusion.is_empty() {
            write!(formatter, "\n\n{}", wrap(&self.conclusion))?;
        }
        Ok(())
    }
}
