//! What the server keeps of tables, so that a second plan costs little more than a listing.
//!
//! A table without an index of its own gets one in memory, which takes a small part of what its
//! cached tails would. The ranges that plans read beyond that, such as row indexes, are kept as
//! they came, under the version of their file. Neither is believed unless the listing shows it
//! current.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use bytes::Bytes;
use orcmeta::table::index::{self, Location};
use orcmeta::table::listing::ListedFile;
use orcmeta::table::{Action, Operation};
use orcmeta::tail::{Cache, Options};
use orcmeta::{Result, Status, error};
use orcmeta_lake::{Deliver, Interrupt};
use xxhash_rust::xxh3::xxh3_128;

use super::storage::{Storage, listed_bytes};
use super::turns::Turns;
use super::walk::as_path;
use crate::server::recent::Recent;
use crate::server::workers::share;

/// The folder of an index in memory. No path under the root starts like it.
pub const IN_MEMORY: &[u8] = b"memory:";
/// An index grows in steps of this many files. The first shows how much a file takes, and a call that
/// runs out of time keeps the steps that it has finished.
const FILES_PER_STEP: RangeInclusive<usize> = 64..=8192;
/// Small enough that a step does not copy much of what the steps before it wrote.
const SEGMENT_BYTES: u64 = 8 << 20;
/// How many operations are taken from a job at a time.
const BATCH: usize = 256;

pub struct Memory {
    pub storage: Storage,
    /// How tails are opened.
    pub options: Options,
    /// It makes room for what is kept here, so that both stay within its bound.
    tails: Cache,
    indexes: Recent<Arc<KeptIndex>>,
    ranges: Recent<Bytes>,
    /// By the table whose index is being refreshed.
    refreshing: Turns,
    /// The reads of data files that went to storage.
    pub data_reads: AtomicU64,
}

/// The index of one table, as far as plans have listed the table.
#[derive(Default)]
struct KeptIndex {
    /// The listing that it was refreshed with, sorted by path.
    files: Arc<Vec<ListedFile>>,
    /// Some of those could not be read, and are worth another try.
    has_gaps: bool,
    objects: HashMap<Bytes, Bytes>,
}

/// The index that one plan uses. Later refreshes do not change it.
#[derive(Default)]
pub struct IndexView {
    /// All objects of an index in memory, or the root of one in storage.
    objects: HashMap<Bytes, Result<Bytes>>,
    /// A hash of that root, which stands for the version of its segments.
    version: [u8; 16],
}

impl Memory {
    pub fn new(storage: Storage, tails: Cache) -> Self {
        let budget = usize::try_from(tails.options().max_bytes).unwrap_or(usize::MAX);
        Self {
            storage,
            options: Options { keep_columns: false, ..tails.options().tail },
            tails,
            indexes: Recent::new(budget / 2),
            ranges: Recent::new(budget / 4),
            refreshing: Turns::default(),
            data_reads: AtomicU64::new(0),
        }
    }

    pub fn bytes(&self) -> usize {
        self.indexes.bytes() + self.ranges.bytes()
    }

    /// The index to plan `table` with: its own if it has one, or else the one in memory, brought up
    /// to date with `files`. If those are only part of the table, it keeps the rest.
    pub fn index(
        &self,
        table: &[u8],
        files: &[ListedFile],
        is_partial: bool,
    ) -> Result<(Location, IndexView)> {
        // The files of a pattern are some of those of the folder before its first wildcard.
        let holds_all =
            |folder: &&Path| files.iter().all(|file| file.as_path().starts_with(folder));
        let folder = as_path(table).ancestors().find(holds_all);
        let folder = folder.map_or(table, |folder| folder.as_os_str().as_encoded_bytes());
        let is_partial = is_partial || folder != table;
        let (location, mut view) = (Location::within(folder), IndexView::default());
        let mut has_own = true;
        self.storage.read(vec![location.root_operation()], &mut |operation, root| {
            has_own = root.as_ref().err().is_none_or(|error| error.status() != Status::NotFound);
            view.version = xxh3_128(root.as_deref().unwrap_or_default()).to_le_bytes();
            view.objects.insert(operation.object.path.clone(), root);
            Ok(())
        })?;
        if has_own {
            return Ok((location, view));
        }
        let location = Location { folder: IN_MEMORY.into(), ..location };
        let kept = self.refreshed(&location, files, is_partial)?;
        view.objects =
            kept.objects.iter().map(|(path, it)| (path.clone(), Ok(it.clone()))).collect();
        Ok((location, view))
    }

    fn refreshed(
        &self,
        location: &Location,
        files: &[ListedFile],
        is_partial: bool,
    ) -> Result<Arc<KeptIndex>> {
        let _turn = self.refreshing.take(&location.table)?;
        let mut kept = self.indexes.get(&location.table).unwrap_or_default();
        share(kept.memory_bytes())?;
        let old = kept.files.clone();
        let (same, new): (Vec<_>, Vec<_>) =
            files.iter().partition(|file| find(&old, file) == Some(file));
        if new.is_empty() && !kept.has_gaps && (is_partial || same.len() == old.len()) {
            return Ok(kept);
        }
        let unlisted = old.iter().filter(|file| is_partial && find(files, file).is_none());
        let mut held: Vec<_> = same.into_iter().chain(unlisted).collect();
        let mut rest = &new[..];
        // A plan holds the whole index, so that must fit in its memory as well as in the cache.
        let one_result = usize::try_from(self.options.max_result_bytes).unwrap_or(usize::MAX);
        let max_bytes = one_result.min(self.indexes.max_bytes() / 4 * 3);
        loop {
            Interrupt::check()?;
            // Files that would not fit are left to be read directly.
            let wanted = kept.next_step().min(rest.len());
            let room = kept.files_in(max_bytes).saturating_sub(held.len());
            held.extend(rest.split_off(..wanted.min(room)).unwrap_or_default());
            held.sort_by(|one, other| one.path.cmp(&other.path));
            let files = held.iter().copied().cloned().collect();
            kept = Arc::new(self.refresh(location, &kept, files)?);
            self.indexes.insert(location.table.to_vec(), kept.clone(), kept.memory_bytes());
            self.tails.lend(self.bytes() as u64);
            if rest.is_empty() || room == 0 {
                return Ok(kept);
            }
        }
    }

    /// A copy of `old` that covers `files`.
    fn refresh(
        &self,
        location: &Location,
        old: &KeptIndex,
        files: Vec<ListedFile>,
    ) -> Result<KeptIndex> {
        let options = index::Options {
            // Filters can take more than the data. A plan reads those that it needs from the files.
            bloom_filters: Some(Vec::new()),
            tail: self.options,
            segment_bytes: SEGMENT_BYTES,
            keep_unused: Duration::ZERO,
            ..index::Options::default()
        };
        let (files, mut objects) = (Arc::new(files), old.objects.clone());
        let mut job = index::refresh(location, files.clone(), &options);
        while let mut batch = job.next(BATCH)?
            && !batch.is_empty()
        {
            for Operation { id, object, action } in
                batch.extract_if(.., |it| it.object.file.is_none())
            {
                let mut outcome = Ok(Bytes::new());
                match action {
                    // The writer's buffer may have room to spare, which would not be counted.
                    Action::Write(bytes) => _ = objects.insert(object.path, bytes.to_vec().into()),
                    Action::Delete => _ = objects.remove(&object.path),
                    Action::List => {}
                    read => outcome = part(objects.get(&object.path), &read),
                }
                job.answer(id, outcome)?;
            }
            self.read(batch, &mut |operation, outcome| job.answer(operation.id, outcome))?;
        }
        Ok(KeptIndex { has_gaps: job.finish()?.unreadable > 0, files, objects })
    }

    /// Does the reads of a plan that uses `index`, from memory as far as they are kept.
    pub fn perform(
        &self,
        index: &IndexView,
        batch: Vec<Operation>,
        deliver: &mut Deliver<'_>,
    ) -> Result<()> {
        Interrupt::check()?;
        let mut missing = Vec::new();
        for operation in batch {
            let Operation { object, action, .. } = &operation;
            let known = match index.objects.get(&object.path) {
                Some(Err(error)) => Some(Err(error.clone())),
                Some(Ok(bytes)) => Some(part(Some(bytes), action)),
                None if object.path.starts_with(IN_MEMORY) => Some(part(None, action)),
                None => range_key(index, &operation).and_then(|key| self.ranges.get(&key)).map(Ok),
            };
            match known {
                Some(outcome) => deliver(&operation, outcome)?,
                None => missing.push(operation),
            }
        }
        let read = self.read(missing, &mut |operation, outcome| {
            if let Some((key, bytes)) = range_key(index, operation).zip(outcome.as_ref().ok()) {
                self.ranges.insert(key, bytes.clone(), bytes.len());
            }
            deliver(operation, outcome)
        });
        self.tails.lend(self.bytes() as u64);
        read
    }

    fn read(&self, batch: Vec<Operation>, deliver: &mut Deliver<'_>) -> Result<()> {
        let of_data = batch.iter().filter(|operation| operation.object.file.is_some());
        self.data_reads.fetch_add(of_data.count() as u64, Relaxed);
        self.storage.read(batch, deliver)
    }
}

impl KeptIndex {
    fn next_step(&self) -> usize {
        (16 * self.files.len()).clamp(*FILES_PER_STEP.start(), *FILES_PER_STEP.end())
    }

    /// How many files like those that it has would fit in `bytes`.
    fn files_in(&self, bytes: usize) -> usize {
        bytes / self.memory_bytes().checked_div(self.files.len()).unwrap_or(size_of::<ListedFile>())
    }

    fn memory_bytes(&self) -> usize {
        self.files.iter().map(listed_bytes).sum::<usize>()
            + self.objects.values().map(Bytes::len).sum::<usize>()
    }
}

/// The file among the sorted `files` that has the path of `file`.
fn find<'a>(files: &'a [ListedFile], file: &ListedFile) -> Option<&'a ListedFile> {
    files.binary_search_by(|other| other.path.cmp(&file.path)).ok().map(|at| &files[at])
}

/// What a read of an object in memory gives.
fn part(object: Option<&Bytes>, read: &Action) -> Result<Bytes> {
    let object = object.ok_or_else(|| error!(NotFound, "no such object"))?;
    match read {
        Action::Read(range) if range.start <= range.end && range.end <= object.len() as u64 => {
            Ok(object.slice(range.start as usize..range.end as usize))
        }
        Action::ReadAll { .. } => Ok(object.clone()),
        _ => Err(error!(Truncated, "the object ends before the bytes that were asked for")),
    }
}

/// Names the bytes that `operation` reads, unless nothing tells their version from the next.
fn range_key(index: &IndexView, Operation { object, action, .. }: &Operation) -> Option<Vec<u8>> {
    let Action::Read(range) = action else { return None };
    let version = match object.identity {
        _ if object.file.is_none() => index.version.into(),
        Some(identity) if !object.is_growing => identity.token(),
        _ => object.token.to_vec(),
    };
    let numbers = [range.start, range.end, version.len() as u64].map(u64::to_le_bytes);
    (!version.is_empty()).then(|| [numbers.as_flattened(), &version, &object.path].concat())
}
