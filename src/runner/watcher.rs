//! Tells when an input may have changed.
//!
//! It watches folders rather than files, so that saves by rename, rotation, and deletion and return
//! are all seen. Where a file system sends no events, sizes and times are compared instead.

use std::{
    collections::{BTreeMap, BTreeSet},
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use crossbeam_channel::Sender;
use notify::{Event, EventKind, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;

use crate::format::Listing;

/// The most links that are followed from one path, as in Linux.
const MOST_LINKS: usize = 40;

type Stamps = BTreeMap<PathBuf, (u64, u64, i64, i64)>;

#[derive(Default)]
struct Interests {
    /// Each input, with its folder made absolute.
    listings: Vec<(PathBuf, Listing)>,
    /// Every path that an input is reached through: its own, each link's target, and so on.
    paths: BTreeSet<PathBuf>,
    changed: Option<PathBuf>,
}

impl Interests {
    fn concerns(&self, path: &Path) -> bool {
        let in_tree = |(root, listing): &(PathBuf, Listing)| {
            path.strip_prefix(root).is_ok_and(|relative| listing.may_lead_to_file(relative, path))
        };
        self.paths.range(path.to_owned()..).next().is_some_and(|known| known.starts_with(path))
            || self.listings.iter().any(in_tree)
    }

    fn hear(&mut self, event: notify::Result<Event>) -> bool {
        let path = match event {
            // A folder that can't be watched is reported before every run. Polling covers it.
            Err(_) => None,
            // A run's own reads are accesses.
            Ok(event) if matches!(event.kind, EventKind::Access(_)) => None,
            Ok(event) if !event.need_rescan() => event.paths.into_iter().find(|path| self.concerns(path)),
            // Events were lost, so anything may have changed.
            Ok(_) => self.paths.first().cloned(),
        };
        path.map(|path| self.changed.get_or_insert(path)).is_some()
    }
}

pub struct Watcher {
    /// None if the system has no watches to spare. Polling still works.
    events: Option<RecommendedWatcher>,
    interests: Arc<Mutex<Interests>>,
    folders: BTreeMap<PathBuf, RecursiveMode>,
    listings: Vec<Listing>,
    stamps: Stamps,
}

/// The path with its folder resolved, and then the same for each link that it leads through.
fn links_from(path: &Path) -> Vec<PathBuf> {
    let (mut paths, mut pending) = (Vec::new(), vec![std::path::absolute(path).unwrap_or_else(|_| path.into())]);
    while let Some(path) = pending.pop().filter(|_| paths.len() < MOST_LINKS) {
        for step in path.ancestors().filter(|step| *step == path || step.is_symlink()) {
            let place = step
                .parent()
                .zip(step.file_name())
                .map_or_else(|| Listing::resolved(step), |(folder, name)| Listing::resolved(folder).join(name));
            pending.extend(step.read_link().ok().map(|target| place.with_file_name("").join(target)));
            paths.push(place);
        }
    }
    paths
}

impl Watcher {
    /// `wake` gets a message when [`Self::take_change`] has something.
    pub fn new(wake: Sender<()>) -> Self {
        let interests = Arc::<Mutex<Interests>>::default();
        let shared = interests.clone();
        let hear = move |event| {
            if shared.lock().hear(event) {
                _ = wake.try_send(());
            }
        };
        Self {
            events: notify::recommended_watcher(hear).ok(),
            interests,
            folders: BTreeMap::new(),
            listings: Vec::new(),
            stamps: Stamps::new(),
        }
    }

    /// Watches these inputs from now on. Call it before each run, since links and folders come and go.
    pub fn watch<'a>(&mut self, inputs: impl Iterator<Item = &'a Path>) {
        let is_stream = |path: &Path| {
            path == Path::new("-") || path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
        };
        self.listings = inputs.filter(|path| !is_stream(path)).filter_map(|path| Listing::of(path).ok()).collect();
        let files = self.files();
        let linked = files.iter().map(PathBuf::as_path).filter(|file| file.is_symlink());
        let paths: BTreeSet<_> = self.listings.iter().map(Listing::root).chain(linked).flat_map(links_from).collect();
        let trees = self.listings.iter().filter(|listing| matches!(listing, Listing::Tree { .. }));
        let trees: Vec<_> = trees.map(|listing| (Listing::resolved(listing.root()), listing.clone())).collect();

        let nearest_folder =
            |path: &PathBuf| path.ancestors().skip(1).find(|folder| folder.is_dir()).map(Path::to_owned);
        let mut folders: BTreeMap<_, _> =
            paths.iter().filter_map(nearest_folder).map(|folder| (folder, RecursiveMode::NonRecursive)).collect();
        for (root, listing) in &trees {
            let mode = folders.entry(root.clone()).or_insert(RecursiveMode::NonRecursive);
            if listing.has_subfolders() {
                *mode = RecursiveMode::Recursive;
            }
        }
        *self.interests.lock() = Interests { listings: trees, paths, changed: None };
        if let Some(events) = &mut self.events {
            // A watch that fails leaves its folder to the polling.
            self.folders.keys().filter(|old| !folders.contains_key(*old)).for_each(|old| _ = events.unwatch(old));
            folders.iter().for_each(|(folder, mode)| _ = events.watch(folder, *mode));
        }
        (self.folders, self.stamps) = (folders, stamps(files));
    }

    fn files(&self) -> Vec<PathBuf> {
        self.listings.iter().flat_map(|listing| listing.files("").unwrap_or_default()).collect()
    }

    /// A file that an event has named since the last run began.
    pub fn take_change(&self) -> Option<PathBuf> {
        self.interests.lock().changed.take()
    }

    /// A file whose size or time is not what it was when the last run began.
    pub fn poll(&self) -> Option<PathBuf> {
        let now = stamps(self.files());
        now.keys().chain(self.stamps.keys()).find(|file| now.get(*file) != self.stamps.get(*file)).cloned()
    }
}

fn stamps(files: Vec<PathBuf>) -> Stamps {
    let stamp =
        |file: PathBuf| file.metadata().ok().map(|now| (file, (now.ino(), now.len(), now.ctime(), now.ctime_nsec())));
    files.into_iter().filter_map(stamp).collect()
}
