//! Reads bytes from memory, from a local file or through the caller's positional reads.
//!
//! A [`Source`] names a range of bytes, and lends a [`Reader`] to read them. A local file is
//! *pinned*: the source remembers the file's [`Generation`], and reading fails with `Changed` once
//! the file has been modified or replaced. A generation rests on the [`FileIdentity`] that the file
//! system reports. Any other store implements [`ReadAt`], and pins its reads itself.

mod file;
mod generation;
mod identity;
mod system;

use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_128;

use file::PinnedFile;
pub use generation::Generation;
pub use identity::FileIdentity;
pub use system::is_on_this_machine;

use crate::memory::zeroed;
use crate::{Error, Result, ensure};

/// Positional reads of one fixed content, such as an object pinned to its ETag.
pub trait ReadAt: Send + Sync {
    /// Fills `buffer` from `offset`. Fails with `Changed` if the content has been replaced.
    /// It is only ever called on a thread that has called into the library.
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()>;
}

/// A range of unchanging bytes. It is cheap to clone and holds no file descriptor.
#[derive(Clone)]
pub struct Source {
    origin: Origin,
    range: Range<u64>,
}

#[derive(Clone)]
enum Origin {
    Memory(Bytes),
    File(PinnedFile),
    Remote(Arc<dyn ReadAt>),
}

impl Source {
    pub fn from_bytes(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self { range: 0..bytes.len() as u64, origin: Origin::Memory(bytes) }
    }

    /// The file as it is now. Reading it after it was modified or replaced fails with `Changed`.
    pub fn from_path(path: impl AsRef<Path>) -> Result<Self> {
        Self::with_path(path.as_ref(), false, |reader| Ok(reader.source.clone()))
    }

    /// The first `length` bytes behind `reader`.
    pub fn from_reader(reader: Arc<dyn ReadAt>, length: u64) -> Self {
        Self { origin: Origin::Remote(reader), range: 0..length }
    }

    /// Pins the file at `path` and lends `work` the descriptor that did so. With `may_grow`,
    /// appending to the file is not a change.
    pub(crate) fn with_path<T>(
        path: &Path,
        may_grow: bool,
        work: impl FnOnce(&Reader<'_>) -> Result<T>,
    ) -> Result<T> {
        let result = PinnedFile::open(path, may_grow).and_then(|(pinned, file)| {
            let range = 0..pinned.generation.identity().size;
            let source = Self { range, origin: Origin::File(pinned) };
            work(&Reader { source: &source, access: Access::File(&file) })
        });
        result.map_err(|error| error.at(path))
    }

    pub fn len(&self) -> u64 {
        self.range.end - self.range.start
    }

    pub fn is_empty(&self) -> bool {
        self.range.is_empty()
    }

    /// Whether reads go through [`ReadAt`]: each may be slow, and must stay on the calling thread.
    pub fn is_remote(&self) -> bool {
        matches!(self.origin, Origin::Remote(_))
    }

    /// The generation that a local file had when it was opened.
    pub fn generation(&self) -> Option<&Generation> {
        match &self.origin {
            Origin::File(file) => Some(&file.generation),
            _ => None,
        }
    }

    /// The identity that a local file had when it was opened.
    pub fn identity(&self) -> Option<FileIdentity> {
        self.generation().map(Generation::identity)
    }

    /// Whether this is a file on which `stat` is never out of date, unlike one on NFS or FUSE.
    pub(crate) fn is_on_this_machine(&self) -> bool {
        let Origin::File(pinned) = &self.origin else { return false };
        system::is_disk(pinned.generation.identity().device)
            || pinned.with_file(|file| Ok(is_on_this_machine(file))).unwrap_or(false)
    }

    /// From now on, appending to a local file is not a change.
    pub(crate) fn allow_growth(&mut self) {
        if let Origin::File(file) = &mut self.origin {
            file.generation.allow_growth();
        }
    }

    /// Records `bytes` as the content at `offset`, to compare where a file's identity cannot tell.
    pub(crate) fn witness(&mut self, offset: u64, bytes: &Bytes) {
        if let Origin::File(file) = &mut self.origin {
            let start = self.range.start + offset;
            file.generation.witness(start..start + bytes.len() as u64, || xxh3_128(bytes));
        }
    }

    /// XXH3-128 of all its bytes.
    pub(crate) fn digest(&self) -> Result<u128> {
        self.with_reader(|reader| generation::digest(0..self.len(), |range| reader.read(range)))
    }

    /// Copies all its bytes to `out`, a few megabytes at a time. After a failure, discard what was
    /// written.
    pub fn write_to(&self, out: &mut dyn Write) -> Result<()> {
        const PIECE: u64 = 8 << 20;
        let mut buffer = zeroed(self.len().min(PIECE))?;
        self.with_reader(|reader| {
            (0..self.len()).step_by(PIECE as usize).try_for_each(|start| {
                let piece = &mut buffer[..(self.len() - start).min(PIECE) as usize];
                reader.read_into(start, piece)?;
                out.write_all(piece).map_err(|cause| Error::io("cannot write the copy", &cause))
            })
        })
    }

    /// The part of this source at `range`.
    pub fn slice(&self, range: Range<u64>) -> Result<Self> {
        Ok(Self { range: self.locate(range)?, origin: self.origin.clone() })
    }

    /// Lends `work` a reader, then checks that a file is still the one that was pinned. If it is
    /// not, the result is `Changed` whatever `work` returned, so two generations of a file never
    /// mix.
    pub fn with_reader<T>(&self, work: impl FnOnce(&Reader<'_>) -> Result<T>) -> Result<T> {
        let access = match &self.origin {
            Origin::Memory(bytes) => Access::Memory(bytes),
            Origin::Remote(remote) => Access::Remote(remote.as_ref()),
            Origin::File(pinned) => {
                return pinned
                    .with_file(|file| work(&Reader { source: self, access: Access::File(file) }));
            }
        };
        work(&Reader { source: self, access })
    }

    fn locate(&self, Range { start, end }: Range<u64>) -> Result<Range<u64>> {
        let length = self.len();
        ensure!(
            start <= end && end <= length,
            OutOfRange,
            "bytes {start}..{end} lie outside a source of {length} bytes"
        );
        Ok(self.range.start + start..self.range.start + end)
    }
}

/// An open [`Source`]. Offsets count from the start of that source.
pub struct Reader<'a> {
    source: &'a Source,
    access: Access<'a>,
}

enum Access<'a> {
    Memory(&'a Bytes),
    File(&'a File),
    Remote(&'a dyn ReadAt),
}

impl Reader<'_> {
    pub(crate) fn source(&self) -> &Source {
        self.source
    }

    /// Fails with `Changed` if a local file is no longer the one that was pinned.
    pub(crate) fn verify(&self) -> Result<()> {
        match (&self.source.origin, &self.access) {
            (Origin::File(pinned), Access::File(file)) => pinned.generation.verify(file),
            _ => Ok(()),
        }
    }

    /// The bytes at `range`; memory is shared, not copied.
    pub fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let Range { start, end } = self.source.locate(range)?;
        match self.access {
            Access::Memory(bytes) => Ok(bytes.slice(start as usize..end as usize)),
            Access::File(open) => file::read(open, start..end).map(Bytes::from),
            Access::Remote(remote) => {
                let mut buffer = zeroed(end - start)?;
                remote.read_at(start, &mut buffer)?;
                Ok(buffer.into())
            }
        }
    }

    /// Fills `buffer` from `offset`.
    pub fn read_into(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let Range { start, end } =
            self.source.locate(offset..offset.saturating_add(buffer.len() as u64))?;
        match self.access {
            Access::Memory(bytes) => {
                buffer.copy_from_slice(&bytes[start as usize..end as usize]);
                Ok(())
            }
            Access::File(open) => file::read_into(open, start, buffer),
            Access::Remote(remote) => remote.read_at(start, buffer),
        }
    }
}
