//! The peers that come from the system's packages, and how each is set up for a case.

use std::fs;
use std::net::TcpListener;
use std::process::Command;

use nix::sys::resource::{Resource, getrlimit};
use nix::unistd::geteuid;
use stepwise_suite::{Client, Program, Running, eventually};

use super::supplies::Supplies;
use crate::experiments::Case;
use crate::machine::installed;

/// From this mean size on, nginx is told to use sendfile.
const SENDFILE_FROM: u64 = 16 * 1024;

struct Package {
    program: &'static str,
    /// Those that come before the configuration's path.
    flags: &'static [&'static str],
    configuration: &'static str,
    /// Keeps a server that root started from becoming a user who may not read the files.
    stay_root: &'static str,
    /// For the report.
    tuning: &'static str,
}

const NGINX: Package = Package {
    program: "nginx",
    flags: &["-p", ".", "-e", "stderr", "-c"],
    configuration: include_str!("../../peers/nginx.conf"),
    stay_root: "user root;",
    tuning: "keeps files open, and uses sendfile and tcp_nopush for files that average 16 KiB or more, unless its row says which",
};
const H2O: Package = Package {
    program: "h2o",
    flags: &["-c"],
    configuration: include_str!("../../peers/h2o.conf"),
    stay_root: "user: root",
    tuning: "is untuned, but for one thread, no log and no Server field",
};
const LIGHTTPD: Package = Package {
    program: "lighttpd",
    flags: &["-D", "-f"],
    configuration: include_str!("../../peers/lighttpd.conf"),
    stay_root: "",
    tuning: "keeps files open, and chooses by itself when to use sendfile",
};

/// A package and its settings, under the name that an experiment uses.
pub struct Setup {
    pub name: &'static str,
    package: &'static Package,
    /// Words of the configuration that are not left to the case.
    fixed: &'static [(&'static str, &'static str)],
}

pub static SETUPS: [Setup; 6] = [
    Setup { name: "nginx", package: &NGINX, fixed: &[] },
    Setup { name: "nginx sendfile", package: &NGINX, fixed: &[("@SENDFILE@", "on")] },
    Setup { name: "nginx write", package: &NGINX, fixed: &[("@SENDFILE@", "off")] },
    Setup { name: "h2o", package: &H2O, fixed: &[] },
    Setup { name: "lighttpd", package: &LIGHTTPD, fixed: &[] },
    Setup { name: "lighttpd inotify", package: &LIGHTTPD, fixed: &[("@STAT_CACHE@", "inotify")] },
];

pub struct Packaged {
    setup: &'static Setup,
    program: Program,
}

impl Packaged {
    /// The server, if it is installed, and what the report should say of it.
    pub fn find(setup: &'static Setup) -> anyhow::Result<(Option<Self>, String)> {
        let Package { program, flags, tuning, .. } = *setup.package;
        let Some(path) = installed(program) else {
            return Ok((None, format!("Skipped {program}, which is not installed.")));
        };
        let output = Command::new(&path).arg("-v").output()?;
        let banner = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        let version = banner.split([' ', '/', '\n']).find(|word| word.contains('.'));
        let account = format!("{program} {} {tuning}.", version.unwrap_or("of unknown version"));
        Ok((Some(Self { setup, program: Program::new(path).with(flags) }), account))
    }

    pub fn start(&self, case: &Case, supplies: &Supplies) -> anyhow::Result<Running> {
        let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let Setup { package, fixed, .. } = self.setup;
        // Half of the descriptors are left for connections.
        let open_files = (getrlimit(Resource::RLIMIT_NOFILE)?.1 / 2).min(10_000);
        let words = [
            ("@PORT@", &*address.port().to_string()),
            ("@USER@", if geteuid().is_root() { package.stay_root } else { "" }),
            ("@OPEN_FILES@", &open_files.to_string()),
            ("@SENDFILE@", if supplies.mean_size(case) >= SENDFILE_FROM { "on" } else { "off" }),
            ("@STAT_CACHE@", "simple"),
            ("@ROOT@", &supplies.root(case).display().to_string()),
        ];
        let text = (fixed.iter().chain(&words))
            .fold(package.configuration.to_owned(), |text, (word, value)| {
                text.replace(word, value)
            });
        fs::write(supplies.configuration(), text)?;

        let mut server = self.program.with([supplies.configuration()]).spawn_as_given(address)?;
        eventually(|| {
            Client::connect(address)
                .map(drop)
                .or_else(|refusal| server.expect_alive().map_or(Ok(()), |()| Err(refusal)))
        })?;
        server.expect_alive()?;
        Ok(server)
    }
}
