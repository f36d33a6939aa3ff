//! Reading a tail without doing any I/O: a request names byte ranges and is handed their bytes.
//! Paths, buffers and callbacks are adapters on it.

use std::ops::Range;
use std::path::Path;

use bytes::Bytes;

use super::Options;
use super::handle::{Origin, Parts, Tail};
use crate::memory::{copied, zeroed};
use crate::orc::{MAGIC, PostScript};
use crate::source::{Reader, Source};
use crate::{Result, ensure, error};

/// A postscript and its length byte never take more.
const LONGEST_POSTSCRIPT: u64 = 256;
const LOCAL_FIRST_READ: u64 = 8 << 10;
/// It holds an ordinary tail whole, and is what ORC C++ reads.
const REMOTE_FIRST_READ: u64 = 16 << 10;
/// A later read repeats this much of an earlier one, which exposes most replaced files even where
/// the caller has no version token.
const OVERLAP: usize = LOCAL_FIRST_READ as usize;

/// The reads that opening a tail, or loading its stripe statistics, still needs.
pub struct Request {
    options: Options,
    length: u64,
    /// The last bytes of the file, as far as they have been read.
    suffix: Bytes,
    starts_with_magic: Option<bool>,
    token: Option<Box<[u8]>>,
    /// The open tail whose statistics are being loaded.
    tail: Option<Tail>,
    need: Need,
}

#[derive(Clone, Copy)]
enum Need {
    From(u64),
    Header,
    /// The footer has been read, and this is the postscript.
    Nothing(PostScript),
}

/// Where a request gets the bytes it wants.
enum Supply<'a> {
    Reader(&'a Reader<'a>),
    Given(&'a [u8]),
    Owned(&'a Bytes),
}

impl Supply<'_> {
    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        match self {
            Self::Reader(reader) => reader.read(range),
            Self::Given(bytes) => copied(bytes),
            Self::Owned(bytes) => Ok((*bytes).clone()),
        }
    }

    fn read_into(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        match self {
            Self::Reader(reader) => reader.read_into(offset, buffer)?,
            Self::Given(bytes) => buffer.copy_from_slice(bytes),
            Self::Owned(bytes) => buffer.copy_from_slice(bytes),
        }
        Ok(())
    }
}

impl Request {
    /// Starts opening a file of `file_length` bytes.
    pub fn open(file_length: u64, options: &Options) -> Result<Self> {
        Self::start(file_length, options, REMOTE_FIRST_READ)
    }

    fn start(file_length: u64, options: &Options, first_read: u64) -> Result<Self> {
        let length = options.length.unwrap_or(file_length);
        ensure!(
            length <= file_length,
            Truncated,
            "the logical length is {length}, but the file has {file_length} bytes"
        );
        ensure!(length > 0, Empty, "the file is empty");
        ensure!(length <= i64::MAX as u64, BadOffset, "a file length of {length} is impossible");
        let first_read = options.first_read_bytes.unwrap_or(first_read).max(LONGEST_POSTSCRIPT);
        let need = Need::From(length.saturating_sub(first_read));
        Ok(Self {
            options: *options,
            length,
            suffix: Bytes::new(),
            starts_with_magic: None,
            token: None,
            tail: None,
            need,
        })
    }

    /// Starts loading the stripe statistics of `tail`, which keeps them once this request finishes.
    pub fn statistics(tail: &Tail) -> Result<Self> {
        let (summary, options) = (tail.summary(), *tail.options());
        let (stored, limit) =
            (summary.footer_offset() - summary.tail_offset, options.max_result_bytes);
        let done = tail.holds_statistics();
        ensure!(
            done || stored <= limit,
            LimitExceeded,
            "the stripe statistics take {stored} bytes, more than max_result_bytes, {limit}"
        );
        Ok(Self {
            options,
            length: summary.file_length,
            suffix: tail.parts().suffix.clone(),
            starts_with_magic: None,
            token: tail.parts().token.clone(),
            tail: Some(tail.clone()),
            need: if done {
                Need::Nothing(*tail.postscript())
            } else {
                Need::From(summary.tail_offset)
            },
        })
    }

    /// The bytes to read next, or `None` when the request can finish.
    pub fn wanted(&self) -> Option<Range<u64>> {
        match self.need {
            Need::From(start) => {
                Some(start..self.suffix_offset() + self.suffix.len().min(OVERLAP) as u64)
            }
            Need::Header => Some(0..MAGIC.len() as u64),
            Need::Nothing(_) => None,
        }
    }

    /// Takes the bytes of [`Request::wanted`]. `token` names the file's version, such as its ETag,
    /// and may be empty; a token other than the first one fails with `Changed`.
    pub fn supply(&mut self, bytes: &[u8], token: &[u8]) -> Result<()> {
        let wanted = self
            .wanted()
            .ok_or_else(|| error!(InvalidArgument, "the request needs no more bytes"))?;
        let (given, expected) = (bytes.len() as u64, wanted.end - wanted.start);
        if !token.is_empty() {
            crate::memory::check_name(token, "a version token")?;
            let first = self.token.get_or_insert_with(|| token.into());
            ensure!(**first == *token, Changed, "the file's version token changed between reads");
        }
        ensure!(
            given >= expected,
            Truncated,
            "{expected} bytes were asked for, but {given} supplied"
        );
        ensure!(
            given == expected,
            InvalidArgument,
            "{expected} bytes were asked for, but {given} supplied"
        );
        self.read(Supply::Given(bytes))
    }

    /// Takes exactly the bytes of [`Request::wanted`], without a copy where it can.
    pub(crate) fn supply_owned(&mut self, bytes: &Bytes) -> Result<()> {
        self.read(Supply::Owned(bytes))
    }

    /// The open tail. Fails with `Incomplete` while bytes are wanted.
    pub fn finish(&self) -> Result<Tail> {
        self.finish_with(Origin::Caller)
    }

    fn suffix_offset(&self) -> u64 {
        self.length - self.suffix.len() as u64
    }

    /// Makes the next read. A failed one leaves the request as it was.
    fn read(&mut self, supply: Supply<'_>) -> Result<()> {
        let Some(wanted) = self.wanted() else { return Ok(()) };
        if let Need::Header = self.need {
            let starts_with_magic = supply.read(wanted)? == MAGIC;
            return self.accept(self.suffix.clone(), Some(starts_with_magic));
        }
        let (old, end) =
            ((self.suffix_offset() - wanted.start) as usize, (wanted.end - wanted.start) as usize);
        let longer = if wanted.end == self.length {
            supply.read(wanted)?
        } else {
            let mut longer = zeroed::<u8>(self.length - wanted.start)?;
            supply.read_into(wanted.start, &mut longer[..end])?;
            longer[end..].copy_from_slice(&self.suffix[end - old..]);
            longer.into()
        };
        ensure!(
            self.suffix.is_empty() || self.suffix.starts_with(&longer[old..end]),
            Changed,
            "the file changed between reads"
        );
        self.accept(longer, self.starts_with_magic)
    }

    fn accept(&mut self, suffix: Bytes, starts_with_magic: Option<bool>) -> Result<()> {
        self.need = match &self.tail {
            Some(tail) => {
                // A tail made from a `FileTail` message has no stored bytes to compare with this
                // read, so their content versions are compared instead.
                if self.suffix.is_empty() {
                    let read = Tail::open_suffix(suffix.clone(), self.length, &self.options);
                    let same =
                        read.is_ok_and(|read| read.content_version() == tail.content_version());
                    ensure!(same, Changed, "the file is not the one that this tail came from");
                }
                Need::Nothing(*tail.postscript())
            }
            None => self.need_after(&suffix, starts_with_magic)?,
        };
        (self.suffix, self.starts_with_magic) = (suffix, starts_with_magic);
        Ok(())
    }

    fn need_after(&self, suffix: &[u8], starts_with_magic: Option<bool>) -> Result<Need> {
        let offset = self.length - suffix.len() as u64;
        let starts_with_magic =
            if offset == 0 { Some(suffix.starts_with(MAGIC)) } else { starts_with_magic };
        let length = self.length;
        let not_orc = |sign| error!(NotOrc, "not an ORC file: {sign} (it has {length} bytes)");
        // Parquet has the second magic when its footer is encrypted.
        if suffix.ends_with(b"PAR1") || suffix.ends_with(b"PARE") {
            return Err(not_orc("it ends like a Parquet file"));
        }
        if postscript_range(suffix).is_some_and(|range| PostScript::is_dwrf(&suffix[range])) {
            return Err(not_orc("it ends like a DWRF file, of Meta's fork of ORC"));
        }
        // Format 0.11 has no magic at its end, so only the header tells it from other bytes.
        let found = postscript_range(suffix).and_then(|range| {
            let postscript = PostScript::scan(&suffix[range.clone()]).ok()?;
            let start = offset + range.start as u64;
            // Where a file was cut, its last bytes can parse as a postscript by chance.
            let is_plausible = || {
                postscript.footer_length.is_some()
                    && postscript.format_version[0] == 0
                    && postscript.compression().is_ok()
                    && postscript.offsets(start).is_ok()
            };
            (postscript.has_magic || is_plausible()).then_some((postscript, start))
        });
        let (postscript, postscript_offset) = match (found, starts_with_magic) {
            (Some(found), _) if found.0.has_magic => found,
            (Some(found), Some(true)) => found,
            (_, None) => return Ok(Need::Header),
            (_, Some(false)) => return Err(not_orc("neither end has the magic \"ORC\"")),
            (None, Some(true)) => {
                return Err(error!(
                    Truncated,
                    "the file starts as ORC but does not end in a postscript: it is truncated, \
                     damaged or still being written; `orcmeta recover` copies it up to its last \
                     flushed footer, if it has one"
                ));
            }
        };
        postscript.compression()?;
        let [.., footer_offset] = postscript.offsets(postscript_offset)?;
        let (stored, limit) = (postscript_offset - footer_offset, self.options.max_footer_bytes);
        ensure!(
            stored <= limit.into(),
            LimitExceeded,
            "the footer takes {stored} bytes, more than max_footer_bytes, {limit}"
        );
        Ok(if footer_offset < offset {
            Need::From(footer_offset)
        } else {
            Need::Nothing(postscript)
        })
    }

    fn run(&mut self, reader: &Reader<'_>) -> Result<()> {
        while self.wanted().is_some() {
            self.read(Supply::Reader(reader))?;
        }
        Ok(())
    }

    fn finish_with(&self, mut origin: Origin) -> Result<Tail> {
        let Need::Nothing(postscript) = self.need else {
            return Err(error!(
                Incomplete,
                "the request still needs bytes {:?}",
                self.wanted().unwrap_or_default()
            ));
        };
        if let Some(tail) = &self.tail {
            tail.keep_statistics(&self.suffix);
            return Ok(tail.clone());
        }
        let range = postscript_range(&self.suffix).unwrap_or_default();
        let offset = self.suffix_offset();
        let [tail_offset, _, footer_offset] = postscript.offsets(offset + range.start as u64)?;
        let stored_footer = self.suffix.slice((footer_offset - offset) as usize..range.start);
        let Options { max_footer_bytes, threads, .. } = self.options;
        let footer =
            postscript.compression()?.decompress(&stored_footer, max_footer_bytes.into(), threads);
        let footer = footer.map_err(|error| error.within("footer"))?;
        let surplus = tail_offset.saturating_sub(offset) as usize;
        let (mut suffix, mut footer, mut held) =
            (self.suffix.slice(surplus..), footer, self.suffix.len());
        // A generous first read must not stay in memory for as long as the tail does.
        if surplus > LOCAL_FIRST_READ as usize {
            (suffix, footer, held) = (copied(&suffix)?, copied(&footer)?, suffix.len());
        }
        if let Origin::Source(source) = &mut origin {
            source.witness(self.length - suffix.len() as u64, &suffix);
        }
        let parts = Parts {
            postscript: suffix.slice(suffix.len() - 1 - range.len()..suffix.len() - 1),
            postscript_length: range.len() as u64,
            footer,
            file_length: self.length,
            origin,
            token: self.token.clone(),
            surplus: held - suffix.len(),
            suffix,
        };
        Tail::with_postscript(parts, postscript, &self.options)
    }
}

/// Where the last byte of `suffix` says that the postscript is.
fn postscript_range(suffix: &[u8]) -> Option<Range<usize>> {
    let (&length, before) = suffix.split_last()?;
    Some(before.len().checked_sub(length.into())?..before.len())
}

impl Tail {
    /// Opens a local file. The tail pins the file's identity and holds no descriptor.
    pub fn open_path(path: impl AsRef<Path>, options: &Options) -> Result<Self> {
        Source::with_path(path.as_ref(), options.length.is_some(), |reader| {
            let mut request = Request::start(reader.source().len(), options, LOCAL_FIRST_READ)?;
            request.read(Supply::Reader(reader))?;
            // A single read cannot mix two versions of the file, so the file is checked for changes
            // only if more reads are needed.
            if request.wanted().is_some() {
                let rest = request.run(reader);
                reader.verify().and(rest)?;
            }
            request.finish_with(Origin::Source(reader.source().clone()))
        })
    }

    /// Opens the file that `source` holds.
    pub fn open(source: &Source, options: &Options) -> Result<Self> {
        let first_read = if source.is_remote() { REMOTE_FIRST_READ } else { LOCAL_FIRST_READ };
        let mut request = Request::start(source.len(), options, first_read)?;
        let mut source = source.clone();
        if options.length.is_some() {
            source.allow_growth();
        }
        source.with_reader(|reader| request.run(reader))?;
        request.finish_with(Origin::Source(source))
    }

    /// Opens the last bytes of a file of `file_length`, such as a tail that was sent here, without
    /// copying them. They must hold the footer; without the stripe statistics, those are
    /// `Unavailable`.
    pub fn open_suffix(suffix: Bytes, file_length: u64, options: &Options) -> Result<Self> {
        let given = suffix.len() as u64;
        ensure!(
            given <= file_length,
            BadOffset,
            "{given} bytes cannot be the end of a file of {file_length}"
        );
        ensure!(given > 0, Empty, "the tail is empty");
        let mut request = Request::open(file_length, &Options { length: None, ..*options })?;
        request.accept(suffix, Some(true))?;
        if let Need::From(start) = request.need {
            return Err(error!(
                Truncated,
                "the footer needs the last {} bytes of the file, but {given} were given",
                file_length - start
            ));
        }
        request.finish_with(Origin::Detached)
    }

    /// Loads the stripe statistics from `source`, in one read.
    pub(super) fn load_statistics(&self, source: &Source) -> Result<()> {
        let mut request = Request::statistics(self)?;
        source.with_reader(|reader| request.run(reader))?;
        request.finish().map(drop)
    }
}
