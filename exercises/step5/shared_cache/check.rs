use std::sync::Arc;

use kit::{check, draw, ensure};
use scheduler::scenes::{
    Call, Jobs, Scene, Shared, Style, at_most, does, explore, me, moment, search, settle, step,
};

use super::answer::Cache;

/// All different, however alike they look.
const PATHS: [&str; 7] = ["/a", "/b", "/A", "/a/", "/a?b", "/ab", ""];

struct Page {
    path: usize,
    version: usize,
    /// While this holds jobs, a copy lasts until the check ends it.
    copies: Shared<Option<Jobs>>,
}

impl Clone for Page {
    fn clone(&self) -> Self {
        self.copies.get().map_or_else(step, |copies| copies.slow().run());
        Self { copies: self.copies.clone(), ..*self }
    }
}

struct Get {
    path: usize,
    load: usize,
    call: Call<()>,
}

/// A file's change, and the call that tells the cache.
struct Change {
    path: usize,
    call: Call<()>,
}

struct Site {
    style: Style,
    /// Small scenes use this and the first.
    other_path: usize,
    cache: Arc<Cache<Page>>,
    /// For each path, the version on the disk, and the newest that the cache has been told of.
    versions: Shared<Vec<(usize, usize)>>,
    loads: Jobs,
    copies: Shared<Option<Jobs>>,
    gets: Vec<Get>,
    /// The indices of the gets that had not returned at the last audit.
    pending: Vec<usize>,
    changes: Vec<Change>,
}

impl Site {
    fn new(style: Style) -> Self {
        let (copies, gets, pending, changes) = Default::default();
        let (versions, loads) = (Shared::new(vec![(1, 1); PATHS.len()]), Jobs::called("load"));
        Self {
            style,
            other_path: 1 + draw::up_to(PATHS.len() - 2),
            cache: Arc::new(Cache::new()),
            versions,
            loads,
            copies,
            gets,
            pending,
            changes,
        }
    }

    fn get(&mut self, path: usize) {
        let (cache, versions) = (Arc::clone(&self.cache), self.versions.clone());
        let (job, copies) = (self.loads.draw(self.style), self.copies.clone());
        let load = job.number;
        let call = Call::start("reader", format!("get({:?})", PATHS[path]), move || {
            let told = versions.with(|versions| versions[path].1);
            let page = cache.get(PATHS[path], || {
                let version = versions.with(|versions| versions[path].0);
                let (begins, ends) = (format!("begins to load version {version}"), "has loaded it");
                job.announced_as(begins).run_saying(ends.into(), || Page { path, version, copies })
            });
            does(format!("returns version {}", page.version));
            let (asked, found, version) = (PATHS[path], PATHS[page.path], page.version);
            ensure!(asked == found, "{} asks for {asked}, and gets {found}.", me());
            ensure!(
                version >= told,
                "{} gets version {version} of {asked}, although it asked after `invalidate` had \
                 returned for version {told}.",
                me()
            );
        });
        self.pending.push(self.gets.len());
        self.gets.push(Get { path, load, call });
    }

    fn change(&mut self, path: usize) {
        let (cache, versions) = (Arc::clone(&self.cache), self.versions.clone());
        let call = Call::start("editor", "", move || {
            let version = versions.with(|versions| versions[path].0) + 1;
            versions.with(|versions| versions[path].0 = version);
            does(format!("saves version {version}; invalidate({:?})", PATHS[path]));
            cache.invalidate(PATHS[path]);
            versions.with(|versions| versions[path].1 = version.max(versions[path].1));
            moment();
        });
        self.changes.push(Change { path, call });
    }

    fn has_loaded(&self, get: &Get) -> bool {
        self.loads.thread_of(get.load).is_some()
    }

    /// Whether `earlier` must have left its page in the cache for all of `get`.
    fn provides_for(&self, earlier: &Get, get: &Get) -> bool {
        let spoils = |change: &Change| {
            let until = if change.path == get.path { &get.call } else { &earlier.call };
            change.call.ended() > earlier.call.began() && change.call.began() < until.ended()
        };
        earlier.path == get.path
            && earlier.call.ended() < get.call.began()
            && self.has_loaded(earlier)
            && !self.changes.iter().any(spoils)
    }
}

impl Scene for Site {
    fn weights(&self) -> &'static [usize] {
        &[5, 4, 3]
    }

    /// Each audit looks at all the earlier calls.
    fn most_repeats(&self) -> usize {
        if self.style.is_small() { 5 } else { 40 }
    }

    fn act(&mut self, action: usize) {
        let path = if draw::one_in(4) { self.other_path } else { 0 };
        match action {
            0 => self.get(path),
            1 => self.loads.finish_one(self.style),
            _ => self.change(path),
        }
    }

    fn audit(&mut self) {
        for change in &self.changes {
            ensure!(
                change.call.has_returned(),
                "{} is asleep in `invalidate`.",
                change.call.thread()
            );
        }
        for get @ Get { path, load, call } in self.pending.iter().map(|&index| &self.gets[index]) {
            let is_cached = || self.gets.iter().any(|earlier| self.provides_for(earlier, get));
            if self.has_loaded(get) {
                ensure!(!is_cached(), "{call} loads a page that should have been kept.");
            }
            let is_loading = |other: &Get| other.path == *path && self.loads.is_running(other.load);
            let may_wait =
                || self.loads.is_running(*load) || self.gets.iter().any(is_loading) && !is_cached();
            ensure!(
                call.has_returned() || may_wait(),
                "{}, with no load to wait for.",
                call.stuck()
            );
        }
        self.pending.retain(|&index| !self.gets[index].call.has_returned());
    }

    /// Whatever the cache has kept comes out in two more gets.
    fn finish(&mut self) {
        self.loads.finish_all();
        for path in [0, 0, self.other_path] {
            self.settle();
            self.get(path);
        }
        self.settle();
    }
}

fn hits_overlap() {
    let mut site = Site::new(Style::Plain);
    site.loads.finish_all();
    site.get(0);
    site.settle();
    let (copies, readers) = (Jobs::called("copy"), 2 + draw::size(70));
    site.copies.set(Some(copies.clone()));
    (0..readers).for_each(|_| site.get(0));
    settle();
    let copying = copies.running();
    ensure!(
        copying == readers,
        "{readers} threads want a cached page, and only {copying} can copy it at once."
    );
}

/// So many that a small counter would come round to where it was.
fn changes_during_a_load() {
    let mut site = Site::new(Style::Crowded);
    site.get(0);
    for _ in 0..256 * draw::large(2) {
        settle();
        site.change(0);
    }
    settle();
    site.finish();
}

fn many_pages() {
    let pages = draw::large(at_most(1200, 11_000));
    Call::start("reader", "", move || {
        let cache = Cache::new();
        for (round, number) in
            [0, 1].into_iter().flat_map(|round| (0..pages).map(move |it| (round, it)))
        {
            let path = format!("/{number}");
            does(format!("calls get({path:?})"));
            let page = cache.get(&path, || (round, number));
            ensure!(page.1 == number, "It asks for {path}, and gets /{}.", page.1);
            ensure!(page.0 == 0, "Of {pages} pages, {path} has not been kept.");
        }
    });
    settle();
}

pub fn run() {
    let titles = [
        "a page is kept until it changes, and a load holds nobody up",
        "a load may take any length of time",
        "it copes with a crowd of readers",
    ];
    explore(titles, Site::new);
    check("it keeps thousands of pages, and sees through hundreds of changes", || {
        search(1, many_pages);
        search(1, changes_during_a_load);
    });
    check("threads copy a cached page side by side", || search(60, hits_overlap));
}
