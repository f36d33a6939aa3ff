//! The open tail: what it holds, what it loads on first use, and how much memory that takes.

use std::fmt;
use std::ops::{ControlFlow, Range};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use bytes::Bytes;
use xxhash_rust::xxh3::Xxh3Default;

use super::excerpt::KeptExcerpt;
use super::held::Held;
use super::statistics::{Kept, SectionIndex};
use super::stripes::Checkpoints;
use super::{Options, Schema, Summary, UserMetadata};
use crate::orc::{Codec, Compression, Footer, PostScript};
use crate::source::Source;
use crate::{Error, Result, ensure, error};

/// An open ORC tail. It is logically immutable, cheap to clone, and may be shared between threads.
#[derive(Clone)]
pub struct Tail(pub(super) Arc<Inner>);

/// What a tail is made from.
pub(super) struct Parts {
    pub(super) postscript: Bytes,
    pub(super) postscript_length: u64,
    /// Decompressed.
    pub(super) footer: Bytes,
    pub(super) file_length: u64,
    /// The file's last bytes, as stored: none, or at least the footer and postscript.
    pub(super) suffix: Bytes,
    /// Bytes before `suffix` that share its allocation.
    pub(super) surplus: usize,
    pub(super) origin: Origin,
    pub(super) token: Option<Box<[u8]>>,
}

/// Where stripe statistics that are not in memory come from.
pub(super) enum Origin {
    Source(Source),
    Caller,
    Detached,
}

type Listener = Box<dyn Fn(&Tail) + Send + Sync>;

pub(super) struct Inner {
    parts: Parts,
    options: Options,
    summary: Summary,
    postscript: PostScript,
    compression: Compression,
    footer: Footer,
    /// The whole stored tail, once a request has read it.
    loaded: OnceLock<Bytes>,
    loading: Mutex<()>,
    /// Held while the schema or the user metadata is parsed, so that only one thread does that.
    parsing: Mutex<()>,
    schema: OnceLock<Result<Schema>>,
    user_metadata: OnceLock<Result<UserMetadata>>,
    version: OnceLock<ContentVersion>,
    statistics_digest: OnceLock<u128>,
    pub(super) checkpoints: Checkpoints,
    pub(super) section_index: OnceLock<SectionIndex>,
    pub(super) kept: Kept,
    pub(super) excerpt: KeptExcerpt,
    pub(super) held: Held,
    grown: AtomicUsize,
    listener: OnceLock<Listener>,
}

/// Names a file's content on any machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ContentVersion {
    pub file_length: u64,
    /// XXH3-128 of the decompressed footer followed by the postscript.
    pub hash: u128,
}

impl ContentVersion {
    /// The length, then the hash, each little-endian.
    pub fn to_bytes(self) -> [u8; 24] {
        let mut bytes = [0; 24];
        bytes[..8].copy_from_slice(&self.file_length.to_le_bytes());
        bytes[8..].copy_from_slice(&self.hash.to_le_bytes());
        bytes
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let parts = bytes
            .split_first_chunk()
            .and_then(|(length, hash)| Some((*length, hash.try_into().ok()?)));
        let (length, hash) = parts.ok_or_else(|| {
            error!(InvalidArgument, "a content version has 24 bytes, not {}", bytes.len())
        })?;
        Ok(Self { file_length: u64::from_le_bytes(length), hash: u128::from_le_bytes(hash) })
    }
}

impl fmt::Display for ContentVersion {
    /// [`ContentVersion::to_bytes`] in hexadecimal.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_bytes().iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

impl fmt::Debug for Tail {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Tail").field(self.summary()).finish()
    }
}

impl Tail {
    pub(super) fn new(parts: Parts, options: &Options) -> Result<Self> {
        let postscript = PostScript::scan(&parts.postscript)
            .map_err(|cause| Error::from(cause).within("postscript"))?;
        Self::with_postscript(parts, postscript, options)
    }

    pub(super) fn with_postscript(
        parts: Parts,
        postscript: PostScript,
        options: &Options,
    ) -> Result<Self> {
        let compression = postscript.compression()?;
        let footer =
            Footer::scan(&parts.footer).map_err(|cause| Error::from(cause).within("footer"))?;
        for (count, what, limit, name) in [
            (footer.types.count, "columns", options.max_columns, "max_columns"),
            (footer.user_metadata.count, "user metadata items", options.max_columns, "max_columns"),
            (footer.statistics.count, "file statistics", options.max_columns, "max_columns"),
            (footer.stripes.count, "stripes", options.max_stripes, "max_stripes"),
        ] {
            ensure!(
                count as u64 <= limit,
                LimitExceeded,
                "the file has {count} {what}, more than {name}, {limit}"
            );
        }
        let summary = Summary::new(&parts, &postscript, compression.codec, &footer)?;
        Ok(Self(Arc::new(Inner {
            parts,
            options: *options,
            summary,
            postscript,
            compression,
            footer,
            loaded: OnceLock::new(),
            loading: Mutex::new(()),
            parsing: Mutex::new(()),
            schema: OnceLock::new(),
            user_metadata: OnceLock::new(),
            version: OnceLock::new(),
            statistics_digest: OnceLock::new(),
            checkpoints: Checkpoints::default(),
            section_index: OnceLock::new(),
            kept: Kept::default(),
            excerpt: KeptExcerpt::default(),
            held: Held::default(),
            grown: AtomicUsize::new(0),
            listener: OnceLock::new(),
        })))
    }

    /// A tail from the parts of ORC's `FileTail` message, whose footer is decompressed. Its stripe
    /// statistics are `Unavailable` until a [`Request`](super::Request) loads them.
    pub fn from_parts(
        postscript: Bytes,
        postscript_length: u64,
        footer: Bytes,
        file_length: u64,
        options: &Options,
    ) -> Result<Self> {
        let (length, limit) = (footer.len() as u64, options.max_footer_bytes);
        ensure!(
            length <= limit.into(),
            LimitExceeded,
            "the footer takes {length} bytes, more than max_footer_bytes, {limit}"
        );
        let (suffix, origin) = (Bytes::new(), Origin::Detached);
        Self::new(
            Parts {
                postscript,
                postscript_length,
                footer,
                file_length,
                suffix,
                surplus: 0,
                origin,
                token: None,
            },
            options,
        )
    }

    pub fn summary(&self) -> &Summary {
        &self.0.summary
    }

    pub fn options(&self) -> &Options {
        &self.0.options
    }

    pub fn schema(&self) -> Result<&Schema> {
        let parse = || {
            Schema::parse(self.footer_bytes(), self.footer(), self.options())
                .map_err(|error| error.within("schema"))
        };
        self.once(&self.0.schema, parse, Schema::own_bytes)
    }

    pub fn user_metadata(&self) -> Result<&UserMetadata> {
        let parse = || {
            UserMetadata::parse(self.footer_bytes(), self.footer())
                .map_err(|error| error.within("user metadata"))
        };
        self.once(&self.0.user_metadata, parse, UserMetadata::own_bytes)
    }

    fn once<'a, T>(
        &self,
        cell: &'a OnceLock<Result<T>>,
        make: impl FnOnce() -> Result<T>,
        size: fn(&T) -> usize,
    ) -> Result<&'a T> {
        if cell.get().is_none() {
            let one_parse = crate::cancel::lock(&self.0.parsing)?;
            if cell.get().is_none() {
                let made = match crate::cancel::check().and_then(|()| make()) {
                    Err(error) if error.is_setback() => return Err(error),
                    made => cell.get_or_init(|| made),
                };
                drop(one_parse);
                made.iter().for_each(|value| self.grow(size(value)));
            }
        }
        cell.wait().as_ref().map_err(Error::clone)
    }

    pub fn content_version(&self) -> ContentVersion {
        *self.0.version.get_or_init(|| {
            let mut hasher = Xxh3Default::new();
            hasher.update(self.footer_bytes());
            hasher.update(self.postscript_bytes());
            ContentVersion { file_length: self.summary().file_length, hash: hasher.digest128() }
        })
    }

    /// XXH3-128 of the stored stripe statistics, which the content version does not cover.
    pub fn statistics_digest(&self) -> Result<u128> {
        if let Some(&digest) = self.0.statistics_digest.get() {
            return Ok(digest);
        }
        let section = self.stored_range(self.statistics_range())?;
        let (plain, mut hasher) =
            (Compression { codec: Codec::None, ..self.compression() }, Xxh3Default::new());
        plain.stream(&section, 0, self.options().remote_read_bytes, 1, |_, piece| {
            hasher.update(piece);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(*self.0.statistics_digest.get_or_init(|| hasher.digest128()))
    }

    fn statistics_range(&self) -> Range<u64> {
        self.summary().stripe_statistics_offset()..self.summary().footer_offset()
    }

    /// The stored stripe statistics, to be decoded.
    pub(super) fn statistics_section(&self) -> Result<Source> {
        let section = self.stored_range(self.statistics_range())?;
        // A file that was written a moment ago may be written again unnoticed. A digest taken only
        // after pruning could then name statistics that the plan never saw.
        if section.generation().is_some_and(|generation| !generation.is_settled()) {
            self.statistics_digest()?;
        }
        Ok(section)
    }

    /// Whether a caller may have seen the stripe statistics through this tail.
    pub(crate) fn has_read_statistics(&self) -> bool {
        self.holds_statistics() || self.0.section_index.get().is_some()
    }

    /// Fails with `Changed` unless the tail's source still holds all that has been read from it.
    pub(super) fn verify_source(&self) -> Result<()> {
        let Some(source) = self.source() else { return Ok(()) };
        let Some(&then) = self.0.statistics_digest.get() else {
            return source.with_reader(|_| Ok(()));
        };
        let now = source.slice(self.statistics_range())?.digest()?;
        ensure!(then == now, Changed, "the stripe statistics changed after they were read");
        Ok(())
    }

    /// The scanned footer, whose lists point into [`Tail::footer_bytes`].
    pub fn footer(&self) -> &Footer {
        &self.0.footer
    }

    /// The decompressed footer.
    pub fn footer_bytes(&self) -> &Bytes {
        &self.0.parts.footer
    }

    pub fn postscript(&self) -> &PostScript {
        &self.0.postscript
    }

    /// The postscript without its length byte.
    pub fn postscript_bytes(&self) -> &Bytes {
        &self.0.parts.postscript
    }

    pub fn compression(&self) -> Compression {
        self.0.compression
    }

    /// The whole file, if the tail was opened from a source.
    pub fn source(&self) -> Option<&Source> {
        match &self.0.parts.origin {
            Origin::Source(source) => Some(source),
            _ => None,
        }
    }

    /// The file's own last bytes: the whole tail, or only its footer and postscript.
    pub fn stored_bytes(&self, with_statistics: bool) -> Result<Source> {
        let summary = self.summary();
        let start = if with_statistics { summary.tail_offset } else { summary.footer_offset() };
        self.stored_range(start..summary.file_length)
    }

    /// [`Tail::stored_bytes`], read into memory, up to `max_result_bytes`.
    pub fn read_stored_bytes(&self, with_statistics: bool) -> Result<Bytes> {
        let source = self.stored_bytes(with_statistics)?;
        let (length, limit) = (source.len(), self.options().max_result_bytes);
        ensure!(
            length <= limit,
            LimitExceeded,
            "the tail takes {length} bytes, more than max_result_bytes, {limit}"
        );
        source.with_reader(|reader| reader.read(0..length))
    }

    /// A range within the tail: from memory if it is there, and otherwise from wherever it can be
    /// had.
    pub(super) fn stored_range(&self, range: Range<u64>) -> Result<Source> {
        let in_memory = || {
            let suffix = self.0.loaded.get().unwrap_or(&self.0.parts.suffix);
            let offset = self.summary().file_length - suffix.len() as u64;
            let start = range.start.checked_sub(offset)? as usize;
            Some(Source::from_bytes(suffix.slice(start..(range.end - offset) as usize)))
        };
        if let Some(source) = in_memory() {
            return Ok(source);
        }
        let Options { remote_read_bytes, max_result_bytes, .. } = *self.options();
        let one_read = self.summary().footer_offset() - self.summary().tail_offset
            <= remote_read_bytes.min(max_result_bytes);
        match &self.0.parts.origin {
            Origin::Source(source) if source.is_remote() && one_read => {
                let _one_load = crate::cancel::lock(&self.0.loading)?;
                self.load_statistics(source)?;
                in_memory().ok_or_else(|| error!(Internal, "the loaded statistics are missing"))
            }
            Origin::Source(source) => source.slice(range),
            Origin::Caller => Err(error!(
                NeedsRead,
                "the stripe statistics are not loaded; read them with a request"
            )),
            Origin::Detached => {
                Err(error!(Unavailable, "this tail came without its stored stripe statistics"))
            }
        }
    }

    /// Whether the whole stored tail is in memory, so that no call on it reads anything.
    pub fn holds_statistics(&self) -> bool {
        let summary = self.summary();
        self.0.loaded.get().is_some()
            || self.0.parts.suffix.len() as u64 >= summary.file_length - summary.tail_offset
    }

    pub(super) fn keep_statistics(&self, whole_tail: &Bytes) {
        if !self.holds_statistics() && self.0.loaded.set(whole_tail.clone()).is_ok() {
            self.grow(whole_tail.len());
        }
    }

    pub(super) fn parts(&self) -> &Parts {
        &self.0.parts
    }

    /// The heap memory behind this tail, including what it has loaded since it was opened.
    pub fn memory_bytes(&self) -> usize {
        let Parts { suffix, surplus, footer, .. } = &self.0.parts;
        let shared = self.0.compression.codec == Codec::None
            && suffix.as_ptr_range().contains(&footer.as_ptr());
        size_of::<Inner>()
            + suffix.len()
            + surplus
            + if shared { 0 } else { footer.len() }
            + self.0.grown.load(Ordering::Relaxed)
    }

    /// Has `listener` called whenever [`Tail::memory_bytes`] grows. Only the first one is kept, and
    /// it may call nothing else on the tail.
    pub fn on_growth(&self, listener: impl Fn(&Tail) + Send + Sync + 'static) {
        let _ = self.0.listener.set(Box::new(listener));
    }

    pub(super) fn grow(&self, bytes: usize) {
        self.0.grown.fetch_add(bytes, Ordering::Relaxed);
        if let Some(listener) = self.0.listener.get() {
            listener(self);
        }
    }

    /// Whether both are handles to one open tail.
    pub fn is_same_handle(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
