//! The book cannot drift from the code. mdBook builds happily with a missing anchor or a dead
//! link, so they are caught here, without it.

mod common;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex_lite::Regex;

struct Page {
    path: PathBuf,
    text: String,
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

fn files_under(folder: impl AsRef<Path>, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let all = entries
        .flat_map(|path| if path.is_dir() { files_under(path, extension) } else { vec![path] });
    all.filter(|path| path.extension().is_some_and(|found| found == extension)).collect()
}

/// Fails with every complaint that `inspect` has about the chapters and the documents at the root.
fn check_pages(inspect: impl Fn(&Page) -> Vec<String>) {
    let paths = files_under("chapters", "md")
        .into_iter()
        .chain(["README.md", "CONTRIBUTING.md", "CHANGELOG.md"].map(PathBuf::from));
    let complain = |path: PathBuf| {
        let page = Page { text: fs::read_to_string(&path).unwrap(), path };
        inspect(&page).into_iter().map(move |problem| format!("{}: {problem}", page.path.display()))
    };
    let complaints: Vec<String> = paths.flat_map(complain).collect();
    assert!(complaints.is_empty(), "\n{}\n", complaints.join("\n"));
}

/// The first group of every match.
fn captures(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

impl Page {
    fn events(&self) -> Parser<'_> {
        Parser::new_ext(&self.text, Options::ENABLE_TABLES)
    }

    fn beside(&self, relative: &str) -> PathBuf {
        self.path.with_file_name("").join(relative)
    }

    /// Each piece of inline code, and each line of each shell block.
    fn code(&self) -> Vec<String> {
        let inline = self.events().filter_map(|event| {
            if let Event::Code(code) = event { Some(code.to_string()) } else { None }
        });
        let blocks =
            captures(r"(?s)```sh[^\n]*\n(.*?)```", &self.text).concat().replace("\\\n", " ");
        inline
            .chain(captures("<code>(.*?)</code>", &self.text))
            .chain(blocks.lines().map(String::from))
            .collect()
    }
}

/// The ids that mdBook gives a page's headings.
fn heading_ids(markdown: &str) -> Vec<String> {
    let (mut ids, mut heading) = (Vec::new(), None::<String>);
    for event in Parser::new(markdown) {
        match (event, &mut heading) {
            (Event::Start(Tag::Heading { .. }), _) => heading = Some(String::new()),
            (Event::Text(text) | Event::Code(text), Some(id)) => {
                id.extend(
                    text.to_lowercase()
                        .replace(' ', "-")
                        .chars()
                        .filter(|&c| c.is_alphanumeric() || "-_".contains(c)),
                );
            }
            (Event::End(TagEnd::Heading(_)), _) => ids.extend(heading.take()),
            _ => {}
        }
    }
    ids
}

#[test]
fn every_include_has_something_in_it() {
    check_pages(|page| {
        let is_empty = |include: &String| {
            let Some((file, anchor)) = include.split_once(':') else {
                return read(page.beside(include)).trim().is_empty();
            };
            let anchored = format!(r"(?s)ANCHOR: {anchor}\n(.*?)[^\n]*ANCHOR_END: {anchor}\n");
            captures(&anchored, &read(page.beside(file))).concat().trim().is_empty()
        };
        captures(r"\{\{#include (.*?)\}\}", &page.text)
            .into_iter()
            .filter(is_empty)
            .map(|include| format!("{include} is missing or empty"))
            .collect()
    });
}

#[test]
fn rust_appears_only_by_include() {
    check_pages(|page| {
        let blocks = captures(r"(?s)```(?:rust|rs)[^\n]*\n(.*?)```", &page.text).concat();
        let typed = blocks
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with("{{#include"));
        typed.map(|line| format!("typed by hand: {line}")).collect()
    });
}

#[test]
fn every_link_leads_somewhere() {
    check_pages(|page| {
        let links = page.events().filter_map(|event| match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                Some(dest_url.to_string())
            }
            _ => None,
        });
        let book = Path::new("chapters").canonicalize().unwrap();
        let works = |link: &str| {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let path = if link.starts_with('#') { page.path.clone() } else { page.beside(file) };
            // Only the chapters' folder is in the built site.
            let is_published = |path: PathBuf| {
                path.is_file() && (path.starts_with(&book) || !page.path.starts_with("chapters"))
            };
            path.canonicalize().is_ok_and(is_published)
                && (fragment.is_empty() || heading_ids(&read(path)).iter().any(|id| id == fragment))
        };
        links
            .filter(|link| !link.contains("://") && !works(link))
            .map(|link| format!("the link to {link:?} is broken"))
            .collect()
    });
}

#[test]
fn every_page_is_listed() {
    let summary = read("chapters/SUMMARY.md");
    check_pages(|page| match page.path.strip_prefix("chapters") {
        Ok(name) if name != "SUMMARY.md" && !summary.contains(&format!("({})", name.display())) => {
            vec!["not in SUMMARY.md".to_owned()]
        }
        _ => Vec::new(),
    });
}

#[test]
fn every_flag_exists() {
    let help = |step: &str| common::step(step).with(["--help"]).output().unwrap_or_default();
    let steps: Vec<String> = (0..=8).map(|number| help(&format!("step{number}"))).collect();
    // The lab and the runner are not built for these tests, so their source stands in for --help.
    let sources: String = [
        files_under("lab/src", "rs"),
        files_under("exercises/runner/src", "rs"),
        vec!["exercises/step5/own_connection_pool/server.rs".into()],
    ]
    .concat()
    .iter()
    .map(read)
    .collect();
    let mut tools =
        BTreeSet::from_iter(captures(r"(?s)#\[arg\(\s*long.*?\)\]\s*(?:pub )?(\w+):", &sources));
    tools.extend(captures(r#"(?:"--|long = ")([a-z-]+)""#, &sources));
    let scripts = read("exercises/track/start") + &read("exercises/track/verify");
    tools.extend(captures(r"Usage: .*?\[--([a-z-]+)", &scripts));
    let flags = |text: &str| captures(r"(?:^|[\s\[])--([a-z][a-z-]*)", text);
    let is_in = |help: &str, flag: &String| flags(help).contains(flag);
    let is_known = |flag: &String| {
        tools.contains(&flag.replace('-', "_")) || steps.iter().any(|help| is_in(help, flag))
    };
    let step_and_flags =
        Regex::new(r#"\bstep(\d+)(?: --)?((?: --[a-z][^\s"]*(?: [^-\s"&|;>][^\s"]*)?)*)"#).unwrap();

    check_pages(|page| {
        let mut problems = Vec::new();
        for code in page.code() {
            for found in step_and_flags.captures_iter(&code) {
                let Some(help) = steps.get(found[1].parse::<usize>().unwrap()) else {
                    problems.push(format!("there is no step{}", &found[1]));
                    continue;
                };
                // After the name of a step may come cargo's flags or the lab's.
                let is_for_cargo =
                    code.starts_with("cargo") && !code.contains(" -- ") && !code.contains('"');
                let unknown =
                    flags(&found[2]).into_iter().filter(|flag| !is_for_cargo && !is_in(help, flag));
                problems.extend(unknown.map(|flag| format!("step{} has no --{flag}", &found[1])));
            }
            if code.starts_with("--")
                || code.starts_with("cargo lab")
                || code.starts_with("cargo exercise")
            {
                let unknown = flags(&code).into_iter().filter(|flag| {
                    !is_known(flag) && !OTHER_PROGRAMS_FLAGS.contains(&flag.as_str())
                });
                problems.extend(unknown.map(|flag| format!("nothing takes --{flag}")));
            }
        }
        problems
    });
}

/// Flags of cargo, curl and Docker that the text names on their own.
const OTHER_PROGRAMS_FLAGS: [&str; 7] =
    ["features", "release", "path-as-is", "build-arg", "publish", "security-opt", "ulimit"];

#[test]
fn every_experiment_exercise_puzzle_and_file_exists() {
    let experiments = captures(
        r#"name: "(.*?)""#,
        &files_under("lab/src/experiments", "rs").iter().map(read).collect::<String>(),
    );
    let exercises = exercise_names();
    check_pages(|page| {
        let code = page.code().join("\n");
        let missing = |pattern: &str, text: &str, exists: &dyn Fn(&String) -> bool| {
            captures(pattern, text)
                .into_iter()
                .filter(|name| !exists(name))
                .map(|name| format!("there is no {name}"))
                .collect::<Vec<_>>()
        };
        [
            missing(r"cargo lab run ([a-z][\w-]*)", &code, &|name| experiments.contains(name)),
            missing(
                r"cargo exercise (?:check|hint|solution|reset|serve|measure) ([a-z]\w*)",
                &code,
                &|name| exercises.contains(name),
            ),
            missing(r#"data-puzzle="(.*?)""#, &page.text, &|name| {
                Path::new(&format!("book/figures/puzzles/{name}.js")).exists()
            }),
            missing(r"(?m)^((?:src|lab|tests|book|scripts|examples)/[\w./-]*)$", &code, &|path| {
                Path::new(path).exists() || page.path.starts_with("chapters/track")
            }),
        ]
        .concat()
    });
}

/// A name that the prose explains must not outlive its code.
#[test]
fn every_name_in_the_prose_is_in_the_code() {
    let files = ["src", "examples", "lab/src", "lab/load/src"].map(|it| files_under(it, "rs"));
    let with_its_name = |path: &PathBuf| format!("{} {}", path.display(), read(path));
    let code = String::from_iter(files.iter().flatten().map(with_its_name))
        + &read("exercises/catalogue.txt")
        + OTHERS_NAMES;
    let is_in_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
    let known: BTreeSet<&str> = code.split(|c| !is_in_name(c)).collect();
    check_pages(|page| {
        // The track's pages are about the reader's code.
        if page.path.starts_with("chapters/track") || !page.text.contains("```rust") {
            return Vec::new();
        }
        let spans = page.code();
        let paths = spans.iter().filter(|span| span.chars().all(|c| is_in_name(c) || c == ':'));
        // Names in capitals are the kernel's.
        let names = paths.flat_map(|path| path.split(':')).filter(|it| *it != it.to_uppercase());
        names
            .filter(|name| !known.contains(name))
            .map(|name| format!("{name} is not in the code or in OTHERS_NAMES"))
            .collect()
    });
}

/// Names from C, the kernel and other programs, and those that the prose makes up.
const OTHERS_NAMES: &str = " ab abc aio_read give_back grep _guard io_submit iproute2 manpages \
    Origin ps pshared sem_destroy sem_init sem_post sem_timedwait sem_wait trap VmRSS \
    VmSize wrk read_exact tokio";

fn exercise_names() -> Vec<String> {
    let catalogue = read("exercises/catalogue.txt");
    let entries = catalogue.lines().filter(|line| !line.starts_with('#'));
    entries.filter_map(|line| line.split_whitespace().nth(1)).map(String::from).collect()
}

#[test]
fn every_exercise_and_recording_has_its_place_in_a_chapter() {
    let pages =
        files_under("chapters", "md").into_iter().filter(|path| !path.ends_with("exercises.md"));
    let book: String = pages.map(read).collect();
    for exercise in exercise_names() {
        assert!(book.contains(&exercise), "no chapter sends the reader to {exercise}");
    }
    for recording in files_under("book/measurements", "md") {
        assert_eq!(
            book.matches(&format!("{}}}}}", recording.display())).count(),
            1,
            "{recording:?}"
        );
    }
}

/// The manual pages that a chapter cites at its end, such as `epoll(7)`.
fn manual_pages(page: &Page) -> Vec<String> {
    let (_, reading) = page.text.split_once("\n## Further reading\n").unwrap_or_default();
    captures(r"`([\w-]+\([1-8]\))`", reading)
}

#[test]
fn every_chapter_ends_with_manual_pages() {
    let summary = read("chapters/SUMMARY.md");
    let (_, chapters) = summary.split_once("(setup.md)").unwrap();
    let (chapters, _) = chapters.split_once("# Reference").unwrap();
    check_pages(|page| match page.path.strip_prefix("chapters") {
        Ok(name) if chapters.contains(&format!("({})", name.display())) => {
            let is_chapter = page.text.contains(r#"<div class="outcomes">"#);
            let lacks_them = is_chapter && manual_pages(page).is_empty();
            Vec::from_iter(lacks_them.then(|| "no manual page under Further reading".to_owned()))
        }
        _ => Vec::new(),
    });
}

#[test]
#[ignore = "needs the manual pages that .ci/install names"]
fn every_manual_page_exists() {
    let exists = |name: &String| {
        std::process::Command::new("man").args(["-w", name]).output().unwrap().status.success()
    };
    check_pages(|page| {
        let missing = manual_pages(page).into_iter().filter(|name| !exists(name));
        missing.map(|name| format!("there is no {name}")).collect()
    });
}
