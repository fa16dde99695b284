//! Which files an input's path stands for: itself, a folder's files, or a glob's matches.

use std::{
    ffi::OsStr,
    path::{Component, Path, PathBuf},
};

use globset::{GlobBuilder, GlobMatcher};
use walkdir::WalkDir;

use crate::data::{Error, Result, words};

#[derive(Clone, Debug)]
pub enum Listing {
    File(PathBuf),
    /// The files under `root`, or those of them that `glob` matches, to at most `depth` levels.
    Tree {
        root: PathBuf,
        glob: Option<GlobMatcher>,
        depth: usize,
    },
}

/// Hadoop and Spark keep their markers and checksums under such names.
fn is_hidden(name: &OsStr) -> bool {
    matches!(name.as_encoded_bytes().first(), Some(b'_' | b'.'))
}

impl Listing {
    pub fn of(path: &Path) -> Result<Self> {
        if path.is_dir() {
            return Ok(Self::Tree { root: path.into(), glob: None, depth: usize::MAX });
        }
        // A folder that has brackets in its name is still that folder.
        let root = path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(Path::new(""));
        let pattern = path.strip_prefix(root).unwrap_or(path);
        let Some(text) = pattern.to_str().filter(|text| text.contains(['*', '?', '[', '{'])) else {
            return Ok(Self::File(path.into()));
        };
        let glob = GlobBuilder::new(text).literal_separator(true).build();
        let glob = glob.map_err(|error| Error::usage(error.kind().to_string()).at(path.display()))?;
        let depth = if text.contains("**") { usize::MAX } else { pattern.components().count() };
        Ok(Self::Tree { root: root.into(), glob: Some(glob.compile_matcher()), depth })
    }

    /// The file, or the folder under which all the files are.
    pub fn root(&self) -> &Path {
        match self {
            Self::Tree { root, .. } if root.as_os_str().is_empty() => Path::new("."),
            Self::File(path) | Self::Tree { root: path, .. } => path,
        }
    }

    /// Whether the file at this path under the root is read. A folder that a glob matches is read whole.
    fn takes(&self, relative: &Path) -> bool {
        let Self::Tree { glob, .. } = self else { return relative.as_os_str().is_empty() };
        let matches =
            |glob: &GlobMatcher| relative.ancestors().any(|path| !path.as_os_str().is_empty() && glob.is_match(path));
        !relative.iter().any(is_hidden) && glob.as_ref().is_none_or(matches)
    }

    pub fn has_subfolders(&self) -> bool {
        let Self::Tree { glob, depth, .. } = self else { return false };
        // `*.csv` is not likely to match a folder, and watching all that is below would cost dearly.
        *depth > 1 || glob.as_ref().is_some_and(|glob| glob.glob().glob().ends_with('*'))
    }

    /// Whether `path`, which is at `relative` under the root, is read or is a folder on the way to what is.
    pub fn may_lead_to_file(&self, relative: &Path, path: &Path) -> bool {
        let is_on_the_way = matches!(self, Self::Tree { depth, .. } if relative.iter().count() < *depth);
        self.takes(relative) || (is_on_the_way && !relative.iter().any(is_hidden) && path.is_dir())
    }

    /// The files, in name order.
    pub fn files(&self, name: &str) -> Result<Vec<PathBuf>> {
        let Self::Tree { root, depth, .. } = self else { return Ok(vec![self.root().into()]) };
        let relative = |path: &Path| path.strip_prefix(self.root()).unwrap_or(path).to_owned();
        let leads_somewhere = |entry: &walkdir::DirEntry| match entry.depth() {
            0 => true,
            level if level < *depth && entry.file_type().is_dir() => !is_hidden(entry.file_name()),
            _ => self.takes(&relative(entry.path())),
        };
        let mut files = Vec::new();
        for entry in
            WalkDir::new(self.root()).follow_links(true).sort_by_file_name().into_iter().filter_entry(leads_somewhere)
        {
            match entry {
                Ok(entry) if entry.file_type().is_file() => files.push(root.join(relative(entry.path()))),
                Ok(_) => {}
                // An editor's lock file is a link to nowhere.
                Err(error) if error.path().is_some_and(|path| !path.is_dir() && !self.takes(&relative(path))) => {}
                Err(error) => return Err(Error::io(name, error.into())),
            }
        }
        if files.is_empty() {
            return Err(Error::fault("no files to read")
                .at(name)
                .remedy("check the path; names that start with _ or . are left out"));
        }
        Ok(files)
    }

    /// Whether a file at `path`, which may not exist yet, would be read.
    pub fn would_read(&self, path: &Path) -> bool {
        let path = Self::resolved(path);
        path.strip_prefix(Self::resolved(self.root())).is_ok_and(|relative| self.takes(relative))
            || (path.is_file()
                && self.files("").is_ok_and(|files| files.iter().any(|file| Self::resolved(file) == path)))
    }

    /// The absolute path with links followed, as far as it exists.
    pub fn resolved(path: &Path) -> PathBuf {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.into());
        path.components().fold(PathBuf::new(), |mut so_far, component| {
            match component {
                Component::ParentDir => _ = so_far.pop(),
                _ => so_far.push(component),
            }
            so_far.canonicalize().unwrap_or(so_far)
        })
    }

    /// The columns that folder names such as `year=2024` give a file.
    pub fn partition_columns(&self, file: &Path) -> Vec<(String, String)> {
        let Self::Tree { root, .. } = self else { return Vec::new() };
        let decoded = |text| percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned();
        // The input's own last folders count too, so that `sales/year=2024` has its year.
        let own = root.iter().rev().take_while(|name| name.as_encoded_bytes().contains(&b'=')).count();
        let folders = file.parent().into_iter().flatten().skip(root.iter().count() - own);
        let pairs = folders.filter_map(|folder| folder.to_str()?.split_once('=')).filter(|(name, _)| !name.is_empty());
        pairs
            .map(|(name, value)| {
                (decoded(name), decoded(if value == "__HIVE_DEFAULT_PARTITION__" { "" } else { value }))
            })
            .collect()
    }
}

/// The remedy for a file that is not there: the nearest name in its folder.
pub fn nearest_file(path: &Path) -> Option<String> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let names: Vec<String> =
        folder.read_dir().ok()?.take(2000).filter_map(|entry| entry.ok()?.file_name().into_string().ok()).collect();
    Some(words::nearest(path.file_name()?.to_str()?, names.iter().map(String::as_str)))
        .filter(|remedy| remedy.ends_with('?'))
}
