//! Finds the data files of a table.
//!
//! [`list`] walks a local folder. Any other store is walked by its own client, which hands what it
//! sees to a [`Collector`], so that every store follows the same rules on hidden names, side files
//! and Hive's ACID folders.

mod acid;
mod local;
mod names;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

pub use acid::AcidPart;
pub use local::list;
pub use names::{FLUSH_LENGTH_SUFFIX, flushed_length, is_data, is_listed, is_marker, last_flushed};

use crate::memory::{Grow, reserve};
use crate::sort::sort_by;
use crate::source::FileIdentity;
use crate::{Error, Result};

/// A data file, as a listing saw it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ListedFile {
    /// A path or URL that is usable as it stands.
    pub path: Vec<u8>,
    /// Where the file ends: its size, or the flushed length if it `is_growing`.
    pub length: u64,
    /// When its content was last written, since 1970.
    pub modified_nanos: Option<i64>,
    /// A local file's ctime, which unlike the mtime no program can set back.
    pub changed_nanos: Option<i64>,
    /// An ETag or version; empty if the store has none.
    pub token: Vec<u8>,
    /// A local file's device and inode.
    pub node: Option<(u64, u64)>,
    /// It has a `_flush_length` side file, so a writer may append to it at any time.
    pub is_growing: bool,
    /// A later base or a compacted delta of its ACID table replaces it, provided that the write
    /// which made that folder was committed. Only Hive's metastore knows whether it was.
    pub is_superseded: bool,
}

impl ListedFile {
    /// The closed local file at `path` that has `identity`.
    pub fn local(path: Vec<u8>, identity: FileIdentity) -> Self {
        Self {
            path,
            length: identity.size,
            modified_nanos: identity.modified_nanos.try_into().ok(),
            changed_nanos: identity.changed_nanos.try_into().ok(),
            node: Some((identity.device, identity.inode)),
            ..Self::default()
        }
    }

    pub fn as_path(&self) -> &Path {
        as_path(&self.path)
    }

    /// The identity that a closed local file had when it was listed.
    pub fn identity(&self) -> Option<FileIdentity> {
        self.identity_so_far().filter(|_| !self.is_growing)
    }

    /// The same, or for a file that is still being written, with its flushed length as its size.
    pub(super) fn identity_so_far(&self) -> Option<FileIdentity> {
        let (device, inode) = self.node?;
        Some(FileIdentity {
            device,
            inode,
            size: self.length,
            modified_nanos: self.modified_nanos?.into(),
            changed_nanos: self.changed_nanos?.into(),
        })
    }

    /// The kind of ACID folder that the file lies in, if any.
    pub fn acid_part(&self) -> Option<AcidPart> {
        acid::part_of(&self.path)
    }
}

/// What lies at or under one path.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Listing {
    /// Sorted by path. Files of no bytes and superseded files are among them.
    pub files: Vec<ListedFile>,
    /// The files and folders that could not be looked at, and why, sorted by path.
    pub unreadable: Vec<(Vec<u8>, Error)>,
}

impl Listing {
    /// The listing of a path that cannot be looked at.
    pub fn failed(path: &[u8], error: Error) -> Self {
        Self { files: Vec::new(), unreadable: vec![(path.to_vec(), error)] }
    }

    /// The files that a plan must consider: all but those of no bytes, which engines pass over.
    /// It fails, naming the place, if anything was unreadable, since rows may lie there.
    pub fn into_files(mut self) -> Result<Vec<ListedFile>> {
        if let Some((place, error)) = self.unreadable.into_iter().next() {
            return Err(error.at(as_path(&place)));
        }
        self.files.retain(|file| file.length > 0);
        Ok(self.files)
    }
}

/// Turns what a walk sees, in any order, into a [`Listing`].
///
/// The walk enters the folders whose names are [`is_data`], and reports the files whose names are
/// [`is_listed`].
#[derive(Default)]
pub struct Collector {
    listing: Listing,
    side_files: Vec<ListedFile>,
    acid_folders: Vec<acid::Folder>,
}

impl Collector {
    /// Notes a folder, even an empty one: an empty base of an ACID table replaces the older ones.
    pub fn folder(&mut self, path: &[u8]) {
        self.acid_folders.extend(acid::Folder::at(path));
    }

    /// Reserves memory, so that the next call of [`Collector::folder`] or [`Collector::unreadable`]
    /// makes no large allocation, which could abort.
    fn make_room(&mut self) -> Result<()> {
        reserve(&mut self.acid_folders, 1)?;
        reserve(&mut self.listing.unreadable, 1 + self.side_files.len())
    }

    pub fn file(&mut self, file: ListedFile) -> Result<()> {
        let is_side_file = file.path.ends_with(FLUSH_LENGTH_SUFFIX.as_bytes());
        let files = if is_side_file { &mut self.side_files } else { &mut self.listing.files };
        files.try_push(file)
    }

    pub fn unreadable(&mut self, path: Vec<u8>, error: Error) {
        self.listing.unreadable.push((path, error));
    }

    /// Ends the walk. `read_side_file` gives the [`last_flushed`] value of a side file, or `None`
    /// if its writer has removed it meanwhile.
    pub fn finish(
        mut self,
        mut read_side_file: impl FnMut(&ListedFile) -> Result<Option<u64>>,
    ) -> Result<Listing> {
        let Listing { files, unreadable } = &mut self.listing;
        sort_by(files, |one, other| one.path.cmp(&other.path))?;
        for side in &self.side_files {
            let path = &side.path[..side.path.len() - FLUSH_LENGTH_SUFFIX.len()];
            let Ok(index) = files.binary_search_by(|file| file.path[..].cmp(path)) else {
                continue;
            };
            match read_side_file(side) {
                Ok(Some(length)) => (files[index].length, files[index].is_growing) = (length, true),
                Ok(None) => {}
                Err(error) => unreadable.push((files.remove(index).path, error)),
            }
        }
        acid::mark_superseded(self.acid_folders, files)?;
        sort_by(unreadable, |one, other| one.0.cmp(&other.0))?;
        Ok(self.listing)
    }
}

pub(super) fn as_path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
