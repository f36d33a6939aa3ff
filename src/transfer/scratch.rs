//! A file without a name, in which an assembler parks the pieces that do not fit its memory.
//!
//! One file serves all transfers, so it costs one descriptor, and the kernel frees it when the
//! process dies. It is made for the first piece and closed after the last.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, io};

use xxhash_rust::xxh3::xxh3_64;

use super::random;
use super::spill::create_private;
use crate::{Error, Result, ensure};

#[derive(Default)]
pub(super) struct Scratch {
    /// `None` means the system's temporary folder.
    pub(super) folder: Option<PathBuf>,
    space: Arc<Mutex<Space>>,
}

/// The file, and which parts of it are in use.
#[derive(Default)]
struct Space {
    file: Option<Arc<File>>,
    length: u64,
    used: u64,
    /// The start and end of each gap. No two touch.
    gaps: BTreeMap<u64, u64>,
}

/// Bytes in the scratch file. Dropping this frees their place.
pub(super) struct Parked {
    space: Arc<Mutex<Space>>,
    file: Arc<File>,
    places: Vec<Range<u64>>,
    hash: u64,
}

impl Scratch {
    /// Stores `bytes`, unless the file would then hold more than `limit`.
    pub(super) fn park(&self, mut bytes: &[u8], limit: u64) -> Result<Parked> {
        let folder = self.folder.clone().unwrap_or_else(env::temp_dir);
        let mut space = lock(&self.space);
        let fits = bytes.len() as u64 <= limit.saturating_sub(space.used);
        ensure!(fits, LimitExceeded, "the scratch file is at max_scratch_bytes, {limit}");
        let file = match space.file.clone() {
            Some(file) => file,
            None => Arc::clone(space.file.insert(create_nameless(&folder)?.into())),
        };
        let places = space.take(bytes.len() as u64)?;
        // The lock is released first, because a failed write drops `parked`, whose `drop` takes it.
        drop(space);
        let parked = Parked { space: self.space.clone(), file, places, hash: xxh3_64(bytes) };
        for place in &parked.places {
            let (part, rest) = bytes.split_at((place.end - place.start) as usize);
            let written = parked.file.write_all_at(part, place.start);
            written.map_err(|cause| cannot_write(&cause, &folder))?;
            bytes = rest;
        }
        Ok(parked)
    }
}

impl Parked {
    /// Reads the bytes back onto the end of `out`, which has room for them.
    pub(super) fn append_to(&self, out: &mut Vec<u8>) -> Result<()> {
        let first = out.len();
        for place in &self.places {
            let start = out.len();
            out.resize(start + (place.end - place.start) as usize, 0);
            let read = self.file.read_exact_at(&mut out[start..], place.start);
            read.map_err(|cause| Error::io("cannot read the scratch file", &cause))?;
        }
        // The payload's digest covers the pieces only as they arrived, so what comes back from the
        // file needs a check of its own.
        ensure!(xxh3_64(&out[first..]) == self.hash, Io, "the scratch file gave other bytes back");
        Ok(())
    }
}

impl Drop for Parked {
    fn drop(&mut self) {
        let mut space = lock(&self.space);
        self.places.drain(..).for_each(|place| space.free(place));
        if space.used == 0 {
            *space = Space::default();
        }
    }
}

impl Space {
    /// Finds room for `length` bytes. Every gap is filled before the file grows, so the file is
    /// never longer than the most that it held at once.
    fn take(&mut self, mut length: u64) -> Result<Vec<Range<u64>>> {
        let (mut places, mut left) = (Vec::new(), length);
        let is_needed = |(start, end): &(&u64, &u64)| {
            let rest = left.saturating_sub(*end - *start);
            std::mem::replace(&mut left, rest) > 0
        };
        places.try_reserve_exact(self.gaps.iter().take_while(is_needed).count() + 1)?;
        self.used += length;
        while length > 0 {
            let (start, end) = self.gaps.pop_first().unwrap_or((self.length, self.length + length));
            let place = start..end.min(start + length);
            if place.end < end {
                self.gaps.insert(place.end, end);
            }
            self.length = self.length.max(end);
            length -= place.end - place.start;
            places.push(place);
        }
        Ok(places)
    }

    fn free(&mut self, place: Range<u64>) {
        self.used -= place.end - place.start;
        let end = self.gaps.remove(&place.end).unwrap_or(place.end);
        match self.gaps.range_mut(..place.start).next_back() {
            Some((_, before)) if *before == place.start => *before = end,
            _ => drop(self.gaps.insert(place.start, end)),
        }
    }
}

fn lock(space: &Mutex<Space>) -> MutexGuard<'_, Space> {
    space.lock().unwrap_or_else(PoisonError::into_inner)
}

fn create_nameless(folder: &Path) -> Result<File> {
    let path = folder.join(format!(".orcmeta-{:032x}.scratch", random()?));
    let file = create_private(&path).and_then(|file| fs::remove_file(&path).map(|()| file));
    file.map_err(|cause| cannot_write(&cause, folder))
}

fn cannot_write(cause: &io::Error, folder: &Path) -> Error {
    Error::io("cannot write the scratch file", cause).at(folder)
}
