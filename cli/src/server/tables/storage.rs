//! The root, as the library's jobs on tables see it. They list and read through nothing else.
//!
//! Every path here is `.` or starts with `./`, and is relative to the root. So neither a plan nor
//! an error can show where the root is, and the root's own folders are no partitions.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use orcmeta::table::listing::{ListedFile, Listing};
use orcmeta::table::{Action, Object, Operation};
use orcmeta::{Error, Result, Status, ensure};
use orcmeta_lake::{Deliver, Interrupt, list_pattern, perform_all, s3};

use super::walk::{self, KeepFolder, as_path};
use crate::server::folder::{Barrier, Folder, identity};
use crate::server::workers::make_room;

pub enum Storage {
    Folder(Arc<Folder>),
    /// The root's URL, as listings spell it. It ends in a slash.
    Bucket(Vec<u8>),
}

/// A path of this module as a client knows it: without its `./`.
pub fn for_client(path: &[u8]) -> &[u8] {
    path.strip_prefix(b"./").unwrap_or(path)
}

impl Storage {
    /// Lists the data files at or under `path`, or else those that it matches as a pattern. It fails if
    /// nothing can be seen there.
    pub fn list(&self, path: &[u8], keep_folder: &KeepFolder<'_>) -> Result<Listing> {
        match self.list_exactly(path, keep_folder) {
            Err(absent) if absent.status() == Status::NotFound => {
                let list_folder = |folder: &Path, keep: &KeepFolder<'_>| {
                    let folder = folder.as_os_str().as_encoded_bytes();
                    self.list_exactly(folder.strip_suffix(b"/").unwrap_or(folder), keep)
                };
                list_pattern(as_path(path), keep_folder, &list_folder).unwrap_or(Err(absent))
            }
            listed => listed,
        }
    }

    fn list_exactly(&self, path: &[u8], keep_folder: &KeepFolder<'_>) -> Result<Listing> {
        let mut listing = match self {
            Self::Folder(root) => walk::list(root, path, keep_folder)?,
            Self::Bucket(root) => {
                let relative =
                    |url: &[u8]| [b"./", url.strip_prefix(&root[..]).unwrap_or(b"")].concat();
                let url = [root, path.get(2..).unwrap_or_default()].concat();
                let mut listing = s3::list(as_path(&url), &|folder| keep_folder(&relative(folder)));
                listing.files.iter_mut().for_each(|file| file.path = relative(&file.path));
                listing.unreadable.iter_mut().for_each(|(place, _)| *place = relative(place));
                listing
            }
        };
        // Callers copy the listing, to sort or to encode it.
        make_room(listing.files.iter().map(listed_bytes).sum())?;
        let is_whole = |place: &[u8]| place == path || place == b"./";
        match listing.unreadable.pop_if(|(place, _)| is_whole(place)) {
            Some((_, error)) => Err(error),
            None => Ok(listing),
        }
    }

    /// Does the reads in `batch`, each pinned to the version of its file that was listed.
    pub fn read(&self, mut batch: Vec<Operation>, deliver: &mut Deliver<'_>) -> Result<()> {
        let only_reads =
            batch.iter().all(|it| matches!(it.action, Action::Read(_) | Action::ReadAll { .. }));
        ensure!(only_reads, Internal, "the server was about to change its storage");
        match self {
            Self::Folder(root) => batch.iter().try_for_each(|operation| {
                Interrupt::check()?;
                deliver(operation, read_local(root, operation))
            }),
            Self::Bucket(root) => {
                let mut asked = HashMap::new();
                for operation in &mut batch {
                    asked.insert(operation.id, operation.clone());
                    operation.object.path =
                        [root, for_client(&operation.object.path)].concat().into();
                }
                perform_all(batch, |operation, outcome| deliver(&asked[&operation.id], outcome))
            }
        }
    }
}

/// The memory that `file` takes in a listing.
pub fn listed_bytes(file: &ListedFile) -> usize {
    size_of::<ListedFile>() + file.path.len() + file.token.len()
}

/// Sleeps until any further write to one of these local files must change its identity.
pub fn wait_until_settled(files: &[ListedFile]) {
    let unsettled = files.iter().filter_map(ListedFile::identity).filter(|file| !file.is_settled());
    // A clock of whole seconds has the longest tick.
    if let Some(slowest) = unsettled.max_by_key(|file| file.changed_nanos % 1_000_000_000 == 0) {
        slowest.wait_until_settled();
    }
}

fn read_local(root: &Folder, Operation { object, action, .. }: &Operation) -> Result<Bytes> {
    let failed = |barrier| match barrier {
        Barrier::System(cause) if cause.kind() != ErrorKind::NotFound => {
            Barrier::System(cause).into()
        }
        _ if object.file.is_some() => changed(),
        barrier => Error::from(barrier),
    };
    let file = root.open(as_path(&object.path)).map_err(failed)?;
    let size = identity(&file).map_err(failed)?.size;
    let range = match action {
        Action::Read(range) => range.clone(),
        Action::ReadAll { limit } => 0..size.min(*limit),
        _ => 0..0,
    };
    let read = read_range(&file, range, size);
    if !is_as_listed(object, identity(&file).map_err(failed)?) {
        return Err(changed());
    }
    read
}

fn read_range(file: &std::fs::File, range: Range<u64>, size: u64) -> Result<Bytes> {
    ensure!(range.end <= size, Truncated, "the file ends before byte {}", range.end);
    let length = range.end.saturating_sub(range.start) as usize;
    make_room(length)?;
    let mut buffer = vec![0; length];
    let read = file.read_exact_at(&mut buffer, range.start);
    read.map(|()| buffer.into()).map_err(|cause| Error::io("cannot read the file", &cause))
}

/// Appending to a file that a streaming writer has open is no change.
fn is_as_listed(object: &Object, now: orcmeta::source::FileIdentity) -> bool {
    object.identity.is_none_or(|then| {
        then == now || object.is_growing && (then.device, then.inode) == (now.device, now.inode)
    })
}

fn changed() -> Error {
    Error::new(Status::Changed, "the file was modified, replaced or removed after it was listed")
}
