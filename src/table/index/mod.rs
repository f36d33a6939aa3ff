//! Builds and reads a table's index, which holds what planning needs of all its files in a few
//! objects.
//!
//! A small *root* names immutable *segments*. A segment holds *pages*, each of a few hundred files
//! of one schema, and a page is stored as separately checksummed *pieces*: which files it holds,
//! each column's statistics for the files and for their stripes, and the files' footers. Pieces of
//! one kind and column lie side by side, so a plan reads its own columns in a request or two.
//! `docs/index-format.md` specifies the bytes.
//!
//! The index can cost time, never rows. A plan believes an entry only while the table's listing
//! shows its file to be unchanged, and reads directly whatever is new, changed or damaged.
//!
//! [`refresh()`] has `survey` read each new file and `writer` gather the results into segments.
//! Plans go through `reader`, and through `lookup` for Bloom filters. `root`, `entry`, `cells`,
//! `footers` and `filters` each define one part of the format.

mod cells;
mod encoding;
mod entry;
mod filters;
mod footers;
mod lookup;
mod reader;
mod refresh;
mod root;
mod store;
mod survey;
mod writer;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;

pub(super) use lookup::Lookup;
pub(super) use reader::{
    Index, IndexedPage, IndexedSegment, Level, NO_FILE, PageFooters, SEGMENTS_AT_ONCE, StoredCells,
};
pub(super) use root::{is_index_name, temporary_name};

use super::listing::ListedFile;
use super::{Action, Job, Object, Operation};
use crate::memory::Gather;
use crate::plan::Column;
use crate::{Error, tail};

/// Where a table and its index are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The table's folder, spelled as the paths in its listing begin. The index knows files by the
    /// rest of their paths, so a path and a URL of one table share it.
    pub table: Bytes,
    /// The folder that holds the index.
    pub folder: Bytes,
}

impl Location {
    /// The usual place, `TABLE/_orcmeta`, which Hadoop, Spark and Arrow pass over.
    pub fn within(table: &[u8]) -> Self {
        Self { table: table.to_vec().into(), folder: Object::in_folder(table, "_orcmeta").path }
    }

    /// The read that every plan begins with. It fails with `NotFound` if there is no index.
    pub fn root_operation(&self) -> Operation {
        let action = Action::ReadAll { limit: root::MAX_ROOT_BYTES as u64 };
        Operation { id: 0, object: Object::in_folder(&self.folder, root::ROOT_NAME), action }
    }
}

/// What an index holds, and how it is kept.
#[derive(Clone, Debug)]
pub struct Options {
    /// The columns whose statistics are held. By default, the first 256 that lie outside lists,
    /// maps and unions. A plan on any other column reads the files that the held ones do not rule
    /// out.
    pub columns: Option<Vec<Column>>,
    /// The columns whose Bloom filters are held. By default, every held column that has trusted
    /// ones, except in files whose decompressed filters take over twice their length.
    pub bloom_filters: Option<Vec<Column>>,
    /// How tails are opened. An index built under a known calendar serves only plans with that one.
    pub tail: tail::Options,
    /// The size at which a segment is closed, from 1 KiB to 256 MiB. A refresh takes about three
    /// times as much memory. Default: 64 MiB.
    pub segment_bytes: u64,
    /// How long an object stays after a refresh has first seen that no root names it. Plans and
    /// other refreshes may still be reading it, or be about to join it. Default: an hour.
    pub keep_unused: Duration,
    /// Keep a clone of this to follow the job.
    pub progress: Progress,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            columns: None,
            bloom_filters: None,
            tail: tail::Options::default(),
            segment_bytes: 64 << 20,
            keep_unused: Duration::from_secs(3600),
            progress: Progress::default(),
        }
    }
}

impl Options {
    pub(crate) fn check_segment_bytes(bytes: u64) -> crate::Result<u64> {
        crate::ensure!(
            (1 << 10..=256 << 20).contains(&bytes),
            InvalidArgument,
            "segment_bytes must be 1 KiB to 256 MiB, not {bytes}"
        );
        Ok(bytes)
    }

    /// As `clone`, but lack of memory is an error.
    pub(crate) fn try_clone(&self) -> crate::Result<Self> {
        let Self { columns, bloom_filters, progress, .. } = self;
        let [columns, bloom_filters] = [columns, bloom_filters]
            .map(|list| list.as_ref().map(|list| list.iter().cloned().try_vec()).transpose());
        Ok(Self {
            columns: columns?,
            bloom_filters: bloom_filters?,
            progress: progress.clone(),
            ..*self
        })
    }
}

impl From<&Options> for Arc<Options> {
    fn from(options: &Options) -> Self {
        Self::new(options.clone())
    }
}

/// How far a job has come. Clones share their counts, and any thread may read them.
#[derive(Clone, Debug, Default)]
pub struct Progress(Arc<[AtomicU64; 2]>);

impl Progress {
    /// The data files that have been read, and those that have to be. The second is 0 until the
    /// existing index has been compared with the listing.
    pub fn files(&self) -> (u64, u64) {
        (self.0[0].load(Relaxed), self.0[1].load(Relaxed))
    }

    fn start(&self, total: u64) {
        self.0[0].store(0, Relaxed);
        self.0[1].store(total, Relaxed);
    }

    fn advance(&self) {
        self.0[0].fetch_add(1, Relaxed);
    }
}

/// What a refresh, a build or a join has done.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// The files that the index now covers.
    pub covered: u64,
    /// Those among them that were new or changed, and so were read.
    pub added: u64,
    /// Files that an index cannot hold, which plans read directly: ACID, encrypted and growing
    /// ones, those with vast statistics, and those listed with neither a time nor a token.
    pub unsuitable: u64,
    /// Files that could not be read. A plan will try again, and fail if it cannot read them either.
    pub unreadable: u64,
    pub segments: u64,
    /// The size of the root and its segments.
    pub bytes: u64,
    /// The first few things that were wrong with data files or with the index that was there.
    pub problems: Vec<Error>,
}

/// Records a problem, unless it is a repeat or the list is full.
pub(super) fn note(problems: &mut Vec<Error>, problem: Error) {
    const MOST: usize = 16;
    if problems.len() < MOST && !problems.contains(&problem) {
        problems.push(problem);
    }
}

/// Builds the index of the table that consists of `files`, or brings it up to date.
///
/// It reads only the data files that are new or changed, and all of the index, to mend what is
/// damaged. It may be cancelled or killed at any time, and several may run at once. If a file
/// without a token was written a moment ago, the job sleeps for one tick of that file's clock.
pub fn refresh(
    location: &Location,
    files: impl Into<Arc<Vec<ListedFile>>>,
    options: impl Into<Arc<Options>>,
) -> Job<Report> {
    let (location, files, options) = (location.clone(), files.into(), options.into());
    Job::new(move |io| refresh::refresh(io, location.clone(), files.clone(), options.clone(), None))
}

/// The places in `files` of those that a refresh would read. It reads all of the index, and no data
/// file. Other machines can then [`build`] parts of them, for [`refresh_from_parts`].
pub fn missing(
    location: &Location,
    files: impl Into<Arc<Vec<ListedFile>>>,
    options: impl Into<Arc<Options>>,
) -> Job<Vec<u32>> {
    let (location, files, options) = (location.clone(), files.into(), options.into());
    Job::new(move |io| refresh::missing(io, location.clone(), files.clone(), options.clone()))
}

/// As [`refresh`], but new and changed files are taken from `parts`, and no data file is read. So
/// the report counts none as added, unsuitable or unreadable: the parts' own reports do.
pub fn refresh_from_parts(
    location: &Location,
    files: impl Into<Arc<Vec<ListedFile>>>,
    parts: Vec<Bytes>,
    options: impl Into<Arc<Options>>,
) -> Job<Report> {
    let (location, files, options) = (location.clone(), files.into(), options.into());
    let parts = Some(Arc::new(parts));
    Job::new(move |io| {
        refresh::refresh(io, location.clone(), files.clone(), options.clone(), parts.clone())
    })
}

/// Writes the segments for some of a table's files, and no root. It gives a *part*, to send to
/// whoever will [`join`] it with those of other machines within [`Options::keep_unused`].
pub fn build(
    location: &Location,
    files: impl Into<Arc<Vec<ListedFile>>>,
    options: impl Into<Arc<Options>>,
) -> Job<(Bytes, Report)> {
    let (location, files, options) = (location.clone(), files.into(), options.into());
    Job::new(move |io| refresh::build(io, location.clone(), files.clone(), options.clone()))
}

/// Replaces the index by `parts`, which [`build`] gave for this location and the same options.
pub fn join(location: &Location, parts: Vec<Bytes>) -> Job<Report> {
    let (folder, parts) = (location.folder.clone(), Arc::new(parts));
    Job::new(move |io| refresh::join(io, folder.clone(), parts.clone()))
}
