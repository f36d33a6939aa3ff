//! Turns a listing into plain paths, for the commands that take one file after another.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use orcmeta::table::listing::Listing;
use orcmeta::{Error, Result};
pub use orcmeta_lake::named;

/// A file, or a place that cannot be read and why.
pub type Entry = std::result::Result<PathBuf, (PathBuf, Error)>;

pub fn path(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

/// The places that cannot be read, and then the files.
pub fn entries(listing: Listing) -> Vec<Entry> {
    let unreadable = listing.unreadable.into_iter().map(|(place, error)| Err((path(place), error)));
    unreadable.chain(listing.files.into_iter().map(|file| Ok(path(file.path)))).collect()
}

/// The files that `path` stands for, with each error naming its place. What is no folder and cannot
/// be listed, such as a pipe, is left for the caller to open.
pub fn files(path: &Path) -> Vec<Result<PathBuf>> {
    let file = |entry: Entry| match entry {
        Err((place, _)) if place == path && !path.is_dir() => Ok(place),
        Err((place, error)) => Err(error.at(&place)),
        Ok(file) => Ok(file),
    };
    entries(orcmeta_lake::list(path, |_| true)).into_iter().map(file).collect()
}
