//! One file of a table, opened: its tail, and the parts of its stripes that have been read.

use std::ops::{ControlFlow, Range};

use bytes::Bytes;

use super::Table;
use super::job::{Io, Object};
use super::listing::ListedFile;
use super::pieces::Pieces;
use crate::memory::{Grow, collected};
use crate::plan::reads::join_near;
use crate::plan::row_groups::TakePiece;
use crate::plan::{Current, Split};
use crate::source::Source;
use crate::tail::{Basis, FileVersion, Options, Request, Tail};
use crate::{Result, ensure, error};

pub(super) struct OpenFile {
    pub tail: Tail,
    io: Io,
    object: Object,
    /// The file, if it can be read without a round trip. It is then read at once, and the caller is
    /// not asked.
    local: Option<Source>,
    pub pieces: Pieces,
    /// The decompressed size of the stripe footers, row indexes and Bloom filters so far.
    decompressed_bytes: u64,
    /// What the index says of the file, if `tail` is from there and so is not the file's own.
    indexed: Option<FileVersion>,
}

impl OpenFile {
    /// Opens file `number` of `table`.
    pub async fn open(io: &Io, table: &Table, number: u32) -> Result<Self> {
        crate::cancel::check()?;
        let (listed, extra) = (&table.files()[number as usize], table.extra(number));
        let length = listed.is_growing.then_some(listed.length);
        let options = Options { length, ..*table.tail_options() };
        let (mut object, mut pieces) = (object(listed, number), Pieces::default());
        let cache = table.cache.as_ref();
        let node = listed.node.filter(|_| !table.is_confined);
        let tail = match (extra.and_then(|extra| extra.tail.clone()), table.split(), node) {
            (Some(tail), None, _) => {
                // Nothing shows that the caller opened the version that was listed.
                object.identity = None;
                tail
            }
            (given, Some(split), _) => {
                return Self::of_split(io, listed, split, given, &options).await;
            }
            (None, None, Some(_)) => match cache.filter(|_| !listed.is_growing) {
                Some(cache) => cache.open_path(listed.as_path())?,
                None => Tail::open_path(listed.as_path(), &options)?,
            },
            (None, None, None) => {
                let version = listed.version();
                let cache = cache.filter(|_| !version.is_empty());
                match cache.map(|cache| cache.get(&listed.path, &version)).transpose()?.flatten() {
                    Some(tail) => tail,
                    None => {
                        let request = Request::open(listed.length, &options)?;
                        let tail = complete(io, &object, request, &mut pieces).await?;
                        cache.map_or(Ok(tail.clone()), |cache| {
                            cache.insert(&listed.path, &version, &tail)
                        })?
                    }
                }
            }
        };
        let source = tail.source().cloned();
        Ok(Self { pieces, ..Self::new(io, object, tail, source) })
    }

    /// Opens a file by operations alone, even if it is local.
    pub async fn through(
        io: &Io,
        (number, listed): (u32, &ListedFile),
        options: &Options,
    ) -> Result<Self> {
        let (object, mut pieces) = (object(listed, number), Pieces::default());
        let tail =
            complete(io, &object, Request::open(listed.length, options)?, &mut pieces).await?;
        Ok(Self { pieces, ..Self::new(io, object, tail, None) })
    }

    /// A file whose `tail` and `version` come from the index. If the plan `may_read` its stripes, a
    /// local file is pinned, and gives `None` unless it is still as it was listed.
    pub fn indexed(
        io: &Io,
        (number, listed): (u32, &ListedFile),
        tail: Tail,
        version: FileVersion,
        may_read: bool,
    ) -> Option<Self> {
        let mut source = None;
        if may_read && listed.node.is_some() {
            let pinned = Source::from_path(listed.as_path()).ok();
            source = Some(pinned.filter(|file| file.identity() == listed.identity())?);
        }
        Some(Self { indexed: Some(version), ..Self::new(io, object(listed, number), tail, source) })
    }

    /// The file's version for a plan that depends only on its tail and, if the plan
    /// `may_use_stripes`, a second version for one that also depends on bytes inside stripes.
    pub fn versions(
        &self,
        listed: &ListedFile,
        used_statistics: bool,
        may_use_stripes: bool,
    ) -> Result<(FileVersion, Option<FileVersion>)> {
        if let Some(version) = &self.indexed {
            let basis = if used_statistics { version.basis } else { Basis::Footer };
            let on = |basis| FileVersion { basis, ..version.clone() };
            return Ok((on(basis), may_use_stripes.then(|| on(Basis::Stripes))));
        }
        let token = listed.version().into();
        let of = if used_statistics { FileVersion::of_statistics } else { FileVersion::of_footer };
        let by_identity = may_use_stripes.then(|| FileVersion::of_stripes(&self.tail, &token));
        // Without a source, the caller has pinned the reads of a local file to its listing.
        let pinned = self.object.identity.filter(|_| self.tail.source().is_none());
        let stamped = |version: FileVersion| FileVersion {
            stamp: version.stamp.or(pinned.map(|identity| identity.stamp())),
            ..version
        };
        Ok((stamped(of(&self.tail, &token)?), by_identity.transpose()?.map(stamped)))
    }

    fn new(io: &Io, mut object: Object, tail: Tail, source: Option<Source>) -> Self {
        let local = source.clone().filter(|source| !source.is_remote());
        object.source = source;
        Self {
            tail,
            io: io.clone(),
            object,
            local,
            pieces: Pieces::default(),
            decompressed_bytes: 0,
            indexed: None,
        }
    }

    /// Opens the split's own tail, once the file is shown to be the one that it was planned on.
    async fn of_split(
        io: &Io,
        listed: &ListedFile,
        split: &Split,
        given: Option<Tail>,
        options: &Options,
    ) -> Result<Self> {
        let (object, planned, version) =
            (object(listed, 0), split.file_version(), listed.version());
        let mut source = given.as_ref().and_then(|tail| tail.source().cloned());
        let file_tail = if listed.node.is_some() {
            // It is pinned first, so that a change after the check fails the reads.
            let pin = |file: &crate::source::Reader<'_>| Ok(file.source().clone());
            source = Some(Source::with_path(listed.as_path(), planned.may_grow, pin)?);
            split.file_tail(Current::Path(listed.as_path()))?
        } else if !version.is_empty() && !planned.token.is_empty() {
            split.file_tail(Current::Token(&version))?
        } else {
            let (mut pieces, length) =
                (Pieces::default(), planned.may_grow.then_some(planned.content.file_length));
            let request = Request::open(listed.length, &Options { length, ..*options });
            let now = match given {
                Some(tail) => tail,
                None => complete(io, &object, request?, &mut pieces).await?,
            };
            if matches!(planned.basis, Basis::Statistics(_)) && now.source().is_none() {
                complete(io, &object, Request::statistics(&now)?, &mut pieces).await?;
            }
            split.file_tail(Current::Tail(&now))?
        };
        Ok(Self::new(io, object, Tail::from_file_tail(&file_tail, options)?, source))
    }

    /// Loads the stripe statistics, unless the tail has them or streams them from a local file.
    pub async fn load_statistics(&mut self) -> Result<()> {
        let summary = self.tail.summary();
        let has_source = self.tail.source().is_some();
        // A source of the caller's streams what is too large to hold.
        let is_streamed =
            has_source && summary.stripe_statistics_length > self.tail.options().remote_read_bytes;
        if self.local.is_none() && summary.stripe_statistics_length > 0 && !is_streamed {
            complete(&self.io, &self.object, Request::statistics(&self.tail)?, &mut self.pieces)
                .await?;
        }
        Ok(())
    }

    /// Whether the part at `range` is at hand, here or in the cache.
    pub fn has(&mut self, range: &Range<u64>) -> bool {
        self.pieces.get(range).is_some()
            || self.tail.held(range).map(|bytes| self.pieces.insert(range.start, bytes)).is_some()
    }

    /// Reads in one round trip those of the `needed` ranges that are not at hand, joined across
    /// gaps of up to `gap` bytes. The `likely` ones come along where they take no read of their
    /// own.
    pub async fn fetch(
        &mut self,
        mut needed: Vec<Range<u64>>,
        mut likely: Vec<Range<u64>>,
        gap: u64,
    ) -> Result<()> {
        needed.retain(|range| !self.has(range));
        if needed.is_empty() {
            return Ok(());
        }
        likely.retain(|range| !self.has(range));
        let mut reads = likely;
        reads.try_extend(needed.iter().cloned())?;
        join_near(&mut reads, gap);
        join_near(&mut needed, 0);
        reads.retain(|read| {
            let next = needed.get(needed.partition_point(|range| range.start < read.start));
            next.is_some_and(|range| range.start < read.end)
        });
        let answers = match &self.local {
            Some(source) => source.with_reader(|file| {
                collected(reads.iter().map(|range| file.read(range.clone())))
            })?,
            None => self.io.read(&self.object, &reads).await?,
        };
        for (range, bytes) in reads.iter().zip(answers) {
            self.pieces.insert(range.start, bytes);
        }
        Ok(())
    }

    /// Whether a stripe footer, a row index or a Bloom filter stream is small enough to be read.
    pub fn is_readable(&self, range: &Range<u64>) -> bool {
        range.end - range.start <= self.tail.options().max_footer_bytes.into()
    }

    /// The contents of such a part, which has been fetched.
    pub fn contents(&mut self, range: &Range<u64>) -> Result<Bytes> {
        let (stored, limit) = (self.stored(range)?, self.room_for_part()?);
        let contents = self.tail.compression().decompress(&stored, limit, 1);
        // A part that is past the size limit has been decompressed up to that limit, so it is
        // charged as much.
        self.decompressed_bytes += match &contents {
            Err(error) if error.status() == crate::Status::LimitExceeded => limit,
            other => other.as_ref().map_or(stored.len(), Bytes::len) as u64,
        };
        contents
    }

    /// Whether [`Self::stream`] reads parts that have not been fetched. It does so from a local
    /// file, unless a cache wants to keep them.
    pub fn streams_in_place(&self) -> bool {
        self.local.is_some() && !self.tail.options().keep_columns
    }

    /// Hands `take` the contents of such a part, a piece at a time.
    pub fn stream(&mut self, range: &Range<u64>, take: TakePiece<'_>) -> Result<()> {
        let is_in_place =
            self.streams_in_place() && self.is_readable(range) && self.pieces.get(range).is_none();
        let part = match &self.local {
            Some(file) if is_in_place => file.slice(range.clone())?,
            _ => Source::from_bytes(self.stored(range)?),
        };
        let (limit, mut length) = (self.room_for_part()?, 0);
        let outcome = self.tail.compression().stream(&part, 0, 0, 1, |_, piece| {
            length += piece.len() as u64;
            ensure!(length <= limit, LimitExceeded, "more than max_footer_bytes, {limit}");
            take(piece).map(ControlFlow::Continue)
        });
        self.decompressed_bytes += length.max(part.len());
        outcome
    }

    /// The bytes of a part that has been fetched. A cached tail keeps them for the next plan.
    fn stored(&self, range: &Range<u64>) -> Result<Bytes> {
        let stored =
            self.pieces.get(range).ok_or_else(|| error!(Corrupt, "a part is too large to read"))?;
        self.tail.hold(range, &stored);
        Ok(stored)
    }

    /// The most that one more part may decompress to. It fails once the file's parts have passed
    /// their limit together, and the rest of its stripes then stay whole.
    fn room_for_part(&self) -> Result<u64> {
        let Options { max_footer_bytes, max_streamed_bytes, .. } = *self.tail.options();
        ensure!(
            self.decompressed_bytes <= max_streamed_bytes,
            LimitExceeded,
            "stripe footers and indexes take more than max_streamed_bytes, {max_streamed_bytes}"
        );
        Ok(max_footer_bytes.into())
    }
}

fn object(listed: &ListedFile, number: u32) -> Object {
    let (path, token) = (listed.path.clone().into(), listed.token.clone().into());
    let (identity, is_growing) = (listed.identity_so_far(), listed.is_growing);
    Object { path, token, file: Some(number), identity, is_growing, ..Object::default() }
}

/// Does the reads of `request`, and keeps what they bring. The first read of a small tail also
/// brings the footer of the last stripe, and of a small file everything.
async fn complete(
    io: &Io,
    object: &Object,
    mut request: Request,
    pieces: &mut Pieces,
) -> Result<Tail> {
    while let Some(range) = request.wanted() {
        let bytes = io.ask(object, super::Action::Read(range.clone())).await?;
        request.supply_owned(&bytes)?;
        pieces.insert(range.start, bytes);
    }
    request.finish()
}
