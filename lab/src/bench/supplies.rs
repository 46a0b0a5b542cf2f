//! What the servers of one experiment share: files, a database, and a member who is logged in.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::ensure;
use stepwise_suite::{Fixture, member_page, register};
use tempfile::TempDir;

use super::Catalogue;
use super::downloads::Downloads;
use super::folder::Listing;
use crate::experiments::{Case, Folder, Subject};
use crate::{interrupt, repository};

/// Servers do not cache a file that has only just changed.
const SETTLING_TIME: Duration = Duration::from_millis(2100);

pub struct Supplies {
    /// A value for `--db`.
    pub database: String,
    /// A Cookie field, and the length of the page that it gets.
    pub member: Option<(String, u64)>,
    /// Each real folder's files, and the copy of them that is served.
    copies: BTreeMap<Folder, (Listing, TempDir)>,
    downloads: Option<Downloads>,
    has_mariadb: bool,
    folder: TempDir,
}

impl Supplies {
    pub fn gather(
        cases: &[Case],
        listings: BTreeMap<Folder, Listing>,
        with_mysql: bool,
        catalogue: &mut Catalogue,
        notes: &mut Vec<String>,
    ) -> anyhow::Result<Self> {
        // When started as root, MariaDB goes on as another user.
        let folder = tempfile::Builder::new()
            .prefix("lab")
            .permissions(Permissions::from_mode(0o755))
            .tempdir()?;
        let database = format!("sqlite:{}", folder.path().join("accounts.db").display());
        let mut supplies = Self {
            database,
            member: None,
            copies: BTreeMap::new(),
            downloads: None,
            has_mariadb: with_mysql,
            folder,
        };
        if with_mysql {
            supplies.database = mariadb("start", supplies.folder.path())?;
        }
        fs::create_dir(supplies.files())?;
        let mut ready = Instant::now();
        for (folder, mut listing) in listings {
            let copy = listing.copy()?;
            supplies.copies.insert(folder, (listing, copy));
            ready = Instant::now() + SETTLING_TIME;
        }
        for subject in cases.iter().flat_map(Case::subjects) {
            match *subject {
                Subject::Downloads { .. } if supplies.downloads.is_none() => {
                    supplies.downloads = Some(Downloads::create(notes)?);
                    ready = Instant::now() + SETTLING_TIME;
                }
                Subject::Files { count, size } => {
                    let content = Fixture::pattern(size);
                    (0..count).try_for_each(|number| {
                        fs::write(supplies.files().join(Self::file_name(size, number)), &content)
                    })?;
                    ready = Instant::now() + SETTLING_TIME;
                }
                Subject::Account => {
                    let server =
                        catalogue.program("step5")?.with(["--db", &supplies.database]).start()?;
                    let admission = register(server.address, "reader", "password")?;
                    let page = member_page(server.address, &admission)?.with_status(200)?;
                    supplies.member = Some((admission.cookie_field()?, page.body.len() as u64));
                }
                _ => {}
            }
        }
        // Otherwise the kernel would write all this out in the middle of some round.
        nix::unistd::syncfs(fs::File::open(supplies.files())?)?;
        interrupt::sleep_until(ready)?;
        Ok(supplies)
    }

    /// The folder that is served in `case`.
    pub fn root(&self, case: &Case) -> PathBuf {
        let own = case.subjects().find_map(|subject| match subject {
            Subject::Folder(folder) => Some(self.copies[folder].1.path()),
            Subject::Downloads { .. } => Some(self.downloads().folder.path()),
            _ => None,
        });
        own.map_or_else(|| self.files(), Path::to_owned)
    }

    /// Reads the files that `case` asks for. The kernel may have evicted them since the last round,
    /// and the first server to be measured would pay for that alone.
    pub fn warm(&self, case: &Case) -> io::Result<()> {
        let root = self.root(case);
        let read = |name: &Path| fs::read(root.join(name)).map(drop);
        case.subjects().try_for_each(|subject| match subject {
            &Subject::Files { count, size } => {
                (0..count).try_for_each(|number| read(Self::file_name(size, number).as_ref()))
            }
            Subject::Folder(folder) => {
                self.listing(folder).files.iter().try_for_each(|file| read(file.path.as_ref()))
            }
            _ => Ok(()),
        })
    }

    /// Of the files that `case` asks for, or 0 if there are none.
    pub fn mean_size(&self, case: &Case) -> u64 {
        let size = case.subjects().find_map(|subject| match subject {
            Subject::Files { size, .. } => Some(*size as u64),
            Subject::Folder(folder) => Some(self.listing(folder).mean_size()),
            Subject::Downloads { .. } => Some(Downloads::SIZE as u64),
            _ => None,
        });
        size.unwrap_or(0)
    }

    pub fn listing(&self, folder: &Folder) -> &Listing {
        &self.copies[folder].0
    }

    pub fn downloads(&self) -> &Downloads {
        self.downloads.as_ref().expect("the downloads were made for this case")
    }

    /// Where to put a peer's configuration.
    pub fn configuration(&self) -> PathBuf {
        self.folder.path().join("peer.conf")
    }

    fn files(&self) -> PathBuf {
        self.folder.path().join("site")
    }

    pub fn file_name(size: usize, number: usize) -> String {
        format!("{size}-{number}.html")
    }
}

impl Drop for Supplies {
    fn drop(&mut self) {
        if self.has_mariadb {
            let _ = mariadb("stop", self.folder.path());
        }
    }
}

fn mariadb(action: &str, folder: &Path) -> anyhow::Result<String> {
    let mut script = Command::new(repository().join("scripts/mariadb"));
    // Its own process group keeps Ctrl-C from cutting it off with the server half started.
    let output = script
        .arg(action)
        .arg(folder.join("mariadb"))
        .process_group(0)
        .stdin(Stdio::null())
        .output()?;
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr).trim().trim_start_matches("error: ")
    );
    Ok(String::from_utf8(output.stdout)?.trim().to_owned())
}
