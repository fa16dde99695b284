//! What the picker lists: a folder, or the files below it that match a search.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use nucleo_matcher::{
    Config, Matcher, Utf32Str,
    pattern::{AtomKind, CaseMatching, Normalization, Pattern},
};
use walkdir::WalkDir;

use crate::{
    data::{Cancel, Error, Result},
    format::Listing,
    pipeline::is_url,
    tui::entry::path_of,
};

/// A search looks at so many names, the nearest first.
const MOST_SEARCHED: usize = 30_000;
const MOST_FOUND: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Parent,
    File {
        bytes: u64,
    },
    Folder,
    /// A glob, a pipe or a device.
    Other,
}

#[derive(Clone, Debug)]
pub struct Found {
    pub name: String,
    pub path: PathBuf,
    pub kind: Kind,
}

impl Found {
    fn at(name: String, path: PathBuf) -> Self {
        let kind = match path.metadata() {
            Ok(metadata) if metadata.is_dir() => Kind::Folder,
            Ok(metadata) if metadata.is_file() => Kind::File { bytes: metadata.len() },
            _ => Kind::Other,
        };
        Self { name, path, kind }
    }
}

fn or_here(folder: &Path) -> &Path {
    if folder.as_os_str().is_empty() { Path::new(".") } else { folder }
}

/// The folder above. Paths stay relative, so that they stay short.
pub fn parent(folder: &Path) -> PathBuf {
    if folder.file_name().is_some() || folder.has_root() {
        folder.parent().unwrap_or(folder).into()
    } else {
        folder.join("..")
    }
}

/// The names at exactly this depth below `folder`, without hidden ones.
fn names_at(folder: &Path, depth: usize) -> impl Iterator<Item = PathBuf> {
    let is_shown =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    let entries = WalkDir::new(or_here(folder)).max_depth(depth).into_iter().filter_entry(is_shown).flatten();
    let below = move |entry: walkdir::DirEntry| entry.path().strip_prefix(or_here(folder)).ok().map(Path::to_owned);
    entries.filter(move |entry| entry.depth() == depth).filter_map(below)
}

/// A folder's files, then its folders, then the way up.
pub fn list(folder: &Path, cancel: &Cancel) -> Result<Vec<Found>> {
    or_here(folder).read_dir().map_err(|error| Error::io(or_here(folder).display(), error))?;
    let names = names_at(folder, 1).take_while(|_| cancel.check().is_ok());
    let found = names.map(|name| Found::at(name.display().to_string(), folder.join(name)));
    let sorted = found.sorted_by_cached_key(|found| (found.kind == Kind::Folder, found.name.to_lowercase()));
    Ok(sorted.chain([Found { name: "..".into(), path: parent(folder), kind: Kind::Parent }]).collect())
}

/// The best matches below a folder. If the text is itself a path or a glob, that comes first.
pub fn search(folder: &Path, text: &str, cancel: &Cancel) -> Result<Vec<Found>> {
    if is_url(text.as_ref()) {
        return Ok(vec![Found::at(text.into(), text.into())]);
    }
    let typed = folder.join(path_of(text));
    let is_there = typed.exists() || Listing::of(&typed).is_ok_and(|glob| matches!(glob, Listing::Tree { .. }));
    let pattern = Pattern::new(text, CaseMatching::Smart, Normalization::Smart, AtomKind::Fuzzy);
    let (mut matcher, mut buffer) = (Matcher::new(Config::DEFAULT.match_paths()), Vec::new());
    let names =
        (1..=6).flat_map(|depth| names_at(folder, depth)).take(MOST_SEARCHED).take_while(|_| cancel.check().is_ok());
    let scored = names.filter_map(|name| {
        let score = pattern.score(Utf32Str::new(&name.to_string_lossy(), &mut buffer), &mut matcher)?;
        Some((std::cmp::Reverse(score), name.as_os_str().len(), name))
    });
    let best = scored.k_smallest(MOST_FOUND).map(|(.., name)| Found::at(name.display().to_string(), folder.join(name)));
    let typed = is_there.then(|| Found::at(text.into(), typed));
    cancel.check().map(|()| typed.into_iter().chain(best).unique_by(|found| found.path.clone()).collect())
}
