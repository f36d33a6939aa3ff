//! Everything in a folder or under an S3 prefix that belongs in a copy of it.
//!
//! A table's listing has only its data files. A copy also needs its markers and its empty
//! partitions.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use orcmeta::table::listing::is_data;
use orcmeta::{Error, Result, error};
use orcmeta_lake::s3;
use walkdir::WalkDir;

use crate::failure::warn;
use crate::output::text;

pub struct Entry {
    pub source: PathBuf,
    /// Relative to the tree, and empty for the tree itself.
    pub name: PathBuf,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Folder,
    Data,
    /// A file such as `_SUCCESS`, which readers pass over.
    Marker,
}

/// The entries of the tree at `root`, each folder before what it holds. `None` if `root` is no tree.
pub fn entries(root: &Path) -> Result<Option<Vec<Result<Entry>>>> {
    match s3::is_url(root) {
        true => on_s3(root).map_err(|error| error.at(root)),
        false => Ok(root.is_dir().then(|| local(root))),
    }
}

/// What the thing at `path` is to a copy. What is left out gets a warning, unless it is a checksum.
fn kind(path: &Path, is_folder: bool, is_file: bool) -> Option<Kind> {
    let name = path.file_name().unwrap_or_default().as_encoded_bytes();
    if is_data(name) {
        Some(if is_folder { Kind::Folder } else { Kind::Data })
    } else if name.ends_with(b".crc") {
        // It would not match the copy, and Hadoop would then reject the copy.
        None
    } else if is_file && !name.starts_with(b".") {
        Some(Kind::Marker)
    } else {
        warn(format_args!("{}: hidden from readers, so not copied", text::path(path)));
        None
    }
}

fn local(root: &Path) -> Vec<Result<Entry>> {
    let mut entries = Vec::new();
    let mut walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    while let Some(found) = walk.next() {
        let found = match found {
            Ok(found) => found,
            Err(cause) => {
                let path = cause.path().unwrap_or(root).to_owned();
                entries.push(Err(Error::io("cannot read", &cause.into()).at(&path)));
                continue;
            }
        };
        let (path, is_folder) = (found.path(), found.file_type().is_dir());
        let kind = match found.depth() {
            0 => Some(Kind::Folder),
            _ => kind(path, is_folder, found.file_type().is_file()),
        };
        let name = path.strip_prefix(root).unwrap_or(path).to_owned();
        match kind {
            Some(kind) => entries.push(Ok(Entry { source: path.to_owned(), name, kind })),
            None if is_folder => walk.skip_current_dir(),
            None => {}
        }
    }
    entries
}

fn on_s3(root: &Path) -> Result<Option<Vec<Result<Entry>>>> {
    let (bucket, key) = s3::locate(root)?;
    let prefix = s3::prefix(&key);
    let objects = match bucket.objects(&prefix, usize::MAX) {
        // A policy may allow reading an object and no listing.
        Err(error) if error.is_denied() && !root.as_os_str().as_encoded_bytes().ends_with(b"/") => {
            return Ok(None);
        }
        objects => objects?,
    };
    if objects.is_empty() {
        return Ok(None);
    }
    let entry = |name: &str, kind| Entry {
        source: bucket.url(&format!("{prefix}{name}")).into(),
        name: name.into(),
        kind,
    };
    let (mut entries, mut folders, mut files) =
        (vec![Ok(entry("", Kind::Folder))], BTreeSet::new(), Vec::new());
    for (key, size) in &objects {
        let name = &key[prefix.len()..];
        let file = name.strip_suffix('/').unwrap_or(name);
        // Such a name would lead elsewhere as a path, perhaps out of the destination.
        if file.split('/').any(|part| matches!(part, "" | "." | "..")) {
            let odd =
                error!(InvalidArgument, "a key with \"//\", \".\" or \"..\" cannot be copied");
            entries.extend((*size > 0).then(|| Err(odd.at(bucket.url(key).as_ref()))));
            continue;
        }
        folders.extend(name.match_indices('/').map(|(slash, _)| &name[..slash]));
        // A key that ends in a slash only marks a folder.
        files.extend((name == file).then_some((name, *size)));
    }
    // Some tools mark a folder with an empty object of its name.
    files.retain(|(name, size)| *size > 0 || !folders.contains(name));
    let mut wanted = BTreeSet::from([""]);
    let folders = folders.iter().map(|&name| (name, true));
    for (name, is_folder) in folders.chain(files.iter().map(|&(name, _)| (name, false))) {
        let found = entry(name, Kind::Folder);
        if wanted.contains(name.rsplit_once('/').map_or("", |(parent, _)| parent))
            && let Some(kind) = kind(&found.source, is_folder, !is_folder)
        {
            wanted.extend(is_folder.then_some(name));
            entries.push(Ok(Entry { kind, ..found }));
        }
    }
    Ok(Some(entries))
}
