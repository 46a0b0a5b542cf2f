//! One student's marks, and the CSV file that holds everybody's.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;

#[derive(Default)]
pub struct Marks {
    student: String,
    /// The result of each exercise that was handed in.
    pub exercises: BTreeMap<String, String>,
    /// The last that is reached, with all before it. `None` if no server was handed in.
    pub milestone: Option<usize>,
    /// For each milestone that was checked, how many of the checks that it adds have failed.
    pub failed_checks: Vec<usize>,
    notes: Vec<String>,
    /// What to hand back to the student, and the name of its file.
    pub report: String,
    pub report_name: String,
}

impl Marks {
    /// `number` keeps apart the reports of students whose names are alike.
    pub fn new(student: String, number: usize) -> Self {
        let plain: String = student
            .chars()
            .take(50)
            .map(|letter| if letter.is_alphanumeric() { letter } else { '-' })
            .collect();
        let student = printable(&student);
        Self {
            report: format!("{student}\n\n"),
            report_name: format!("{number:03}-{plain}.txt"),
            student,
            ..Self::default()
        }
    }

    /// Something that the teacher should look at.
    pub fn note(&mut self, text: impl AsRef<str>) {
        let note: String = printable(text.as_ref()).chars().take(200).collect();
        if !self.notes.contains(&note) && self.notes.len() < 10 {
            self.write(&format!("Note: {note}"), "");
            self.notes.push(note);
        }
    }

    pub fn write(&mut self, heading: &str, details: &str) {
        self.report += &format!("{heading}\n");
        for line in details.lines().take(40) {
            self.report +=
                &format!("    {}\n", printable(line).chars().take(1000).collect::<String>());
        }
    }

    fn exercises_passed(&self) -> usize {
        self.exercises.values().filter(|result| *result == "passed").count()
    }

    pub fn summary(&self) -> String {
        let milestone =
            self.milestone.map(|number| format!(", milestone {number}")).unwrap_or_default();
        let notes: String = self.notes.iter().map(|note| format!("; {note}")).collect();
        format!("{}: {} exercises passed{milestone}{notes}", self.student, self.exercises_passed())
    }
}

pub struct Sheet {
    writer: csv::Writer<File>,
    exercises: Vec<String>,
    last_stage: usize,
}

impl Sheet {
    pub fn create(path: &Path, exercises: &[String], last_stage: usize) -> anyhow::Result<Self> {
        let mut file = File::create_new(path)?;
        // Without this mark, Excel reads the file in the local code page.
        file.write_all("\u{feff}".as_bytes())?;
        let mut writer =
            csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(file);
        let totals =
            ["student", "exercises_passed", "milestone", "notes", "report"].map(String::from);
        let stages = (1..=last_stage).map(|number| format!("failed_in_{number}"));
        writer.write_record(totals.into_iter().chain(stages).chain(exercises.iter().cloned()))?;
        Ok(Self { writer, exercises: exercises.to_owned(), last_stage })
    }

    /// Writes the row at once, so that an interrupted run keeps what it had marked.
    pub fn add(&mut self, marks: &Marks) -> anyhow::Result<()> {
        let number = |value: Option<&usize>| value.map(usize::to_string).unwrap_or_default();
        let totals = [
            as_text(&marks.student),
            marks.exercises_passed().to_string(),
            number(marks.milestone.as_ref()),
            as_text(&marks.notes.join(". ")),
            format!("reports/{}", marks.report_name),
        ];
        let stages = (0..self.last_stage).map(|index| number(marks.failed_checks.get(index)));
        let results = self
            .exercises
            .iter()
            .map(|name| as_text(marks.exercises.get(name).map_or("not-begun", String::as_str)));
        self.writer.write_record(totals.into_iter().chain(stages).chain(results))?;
        Ok(self.writer.flush()?)
    }
}

fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// Puts an apostrophe before what a spreadsheet might take for a formula, a number, a date or a truth value.
fn as_text(text: &str) -> String {
    const MONTHS: [&str; 12] =
        ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
    let lower = text.to_lowercase();
    let word = lower.trim_end_matches(|letter: char| !letter.is_alphabetic());
    let is_date = MONTHS.iter().any(|month| word.starts_with(month))
        && word.chars().all(char::is_alphabetic)
        && word != lower;
    let is_plain = lower.chars().next().is_none_or(char::is_alphabetic)
        && !is_date
        && !matches!(lower.trim(), "true" | "false");
    // Where the separator is a semicolon, what follows one begins a cell.
    format!("{}{}", if is_plain { "" } else { "'" }, text.replace(';', ","))
}

#[cfg(test)]
mod tests {
    use super::as_text;

    #[test]
    fn a_name_stays_text() {
        for name in [
            "=1+1", "+1", "-1", "@SUM(A1)", " =1", "＝1", "007", "1e5", "3-4", "May 5", "MARCH1",
            "TRUE",
        ] {
            assert_eq!(as_text(name), format!("'{name}"));
        }
        for name in ["", "Ada", "O'Brien, Pat", "张三", "May", "Maria Lopez_42"] {
            assert_eq!(as_text(name), name);
        }
        assert_eq!(as_text("a;=1+1"), "a,=1+1");
    }
}
