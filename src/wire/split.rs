//! Splits as messages: one at a time for workers, or all of a file's in bounded pages.

use std::sync::Arc;

use bytes::Bytes;
use prost::Message;
use xxhash_rust::xxh3::Xxh3;

use super::{MAX_COLUMNS, MIN_RANGE_BYTES, check_room, decode_lists, limit_count};
use crate::lists::encode;
use crate::memory::{Gather, Grow, collected, copied, reserve};
use crate::plan::split::{Received, Run, Runs, Shared};
use crate::plan::{
    MAX_TOKEN_BYTES, RowRange, Scope, Split, SplitOptions, SplitRange, SplitSetting, Splits,
};
use crate::proto::SplitBasis;
use crate::proto::cursor::Position;
use crate::protobuf::message;
use crate::schema_version::{SCHEMA_VERSION, check_version};
use crate::tail::{Basis, ContentVersion, FileVersion};
use crate::transfer::sealed::{open_cursor, seal_cursor, trailer};
use crate::{Error, Result, ensure, error, proto};

/// The tag and value of `Split.checksum`.
const TRAILER_BYTES: usize = 9;
/// More than the tag and length of `SplitPage.shared_tail` can take.
const PIECE_FRAMING_BYTES: usize = 8;
/// The `schema_version` of splits whose scope `is_remainder`. Release 1.0 ignores row ranges, so it
/// would read the rows that aggregates have counted already. This makes it refuse them.
const REMAINDER_VERSION: u32 = 2;

fn version_of(file: Option<&proto::SplitFile>) -> u32 {
    let is_remainder = file.and_then(|file| file.scope.as_ref()).is_some_and(|it| it.is_remainder);
    if is_remainder { REMAINDER_VERSION } else { SCHEMA_VERSION }
}

fn check_split_version(what: &str, version: u32, file: Option<&proto::SplitFile>) -> Result<()> {
    if version == version_of(file) {
        return Ok(());
    }
    check_version(what, version)?;
    Err(error!(Corrupt, "the {what} is a remainder, but has schema_version {version}"))
}

/// Refuses a message if decoding the `SplitFile` at `file` in it, or the `SplitRun`s at `runs`,
/// would allocate too much.
pub(super) fn check_size(message: &[u8], file: &[&[u32]], runs: &[&[u32]]) -> Result<()> {
    let lists = [file, &[&[8], &[1, 3]]].concat();
    limit_count(message, &lists, MAX_COLUMNS, "columns and partition values in a scope")?;
    check_room(message, runs, MIN_RANGE_BYTES, "splits")?;
    check_room(message, &[runs, &[&[8]]].concat(), MIN_RANGE_BYTES, "row ranges")
}

impl FileVersion {
    /// As a message, to store or send.
    pub fn to_message(&self) -> proto::SplitFile {
        let (basis, digest) = match self.basis {
            Basis::Unrecorded => (SplitBasis::Unrecorded, None),
            Basis::Footer => (SplitBasis::Footer, None),
            Basis::Statistics(digest) => (SplitBasis::Statistics, Some(digest.to_le_bytes())),
            Basis::Stripes => (SplitBasis::Stripes, None),
        };
        let or_empty = |bytes: Option<[u8; 16]>| bytes.into_iter().flatten().collect();
        proto::SplitFile {
            content_version: Bytes::copy_from_slice(&self.content.to_bytes()),
            token: self.token.clone(),
            stamp: or_empty(self.stamp),
            may_grow: self.may_grow,
            whole_tail: false,
            basis: basis.into(),
            statistics_digest: or_empty(digest),
            scope: None,
        }
    }

    pub fn from_message(file: &proto::SplitFile) -> Result<Self> {
        ensure!(
            file.token.len() <= MAX_TOKEN_BYTES,
            Corrupt,
            "the version token has more than {MAX_TOKEN_BYTES} bytes"
        );
        let basis = match SplitBasis::try_from(file.basis) {
            Ok(SplitBasis::Unrecorded) => Basis::Unrecorded,
            Ok(SplitBasis::Footer) => Basis::Footer,
            Ok(SplitBasis::Statistics) => {
                let digest = file.statistics_digest[..].try_into();
                let digest =
                    digest.map_err(|_| error!(Corrupt, "statistics_digest is not 16 bytes"));
                Basis::Statistics(u128::from_le_bytes(digest?))
            }
            // An unknown basis, from a later release, is read as the strictest one. That needs an
            // unchanged identity or token, which covers every byte of the file.
            Ok(SplitBasis::Stripes) | Err(_) => Basis::Stripes,
        };
        Ok(Self {
            content: ContentVersion::from_bytes(&file.content_version)
                .map_err(|error| error!(Corrupt, "{error}"))?,
            basis,
            token: file.token.clone(),
            stamp: file.stamp[..].try_into().ok(),
            may_grow: file.may_grow,
        })
    }
}

fn file_to_message(shared: &Shared) -> Result<proto::SplitFile> {
    let scope = shared.scope.as_ref().map(Scope::to_message).transpose()?;
    Ok(proto::SplitFile { whole_tail: shared.whole_tail, scope, ..shared.planned.to_message() })
}

fn receive(file: Option<&proto::SplitFile>, shared_tail: Bytes) -> Result<Received> {
    let nothing = proto::SplitFile::default();
    let file = file.unwrap_or(&nothing);
    let mut received =
        Received::new(FileVersion::from_message(file)?, file.whole_tail, shared_tail)?;
    if let Some(scope) = &file.scope {
        Arc::make_mut(&mut received.shared).scope = Some(Scope::from_message(scope)?);
    }
    Ok(received)
}

fn run_to_message(run: &Run) -> Result<proto::SplitRun> {
    let SplitRange { first_stripe, stripe_count, offset, length, first_row, rows } = run.range;
    let own_tail = run.own_tail()?;
    let row_ranges = run.rows().iter().map(RowRange::to_message).try_vec()?;
    Ok(proto::SplitRun {
        first_stripe,
        stripe_count,
        offset,
        length,
        first_row,
        rows,
        own_tail,
        row_ranges,
    })
}

fn run_from_message(received: &Received, run: &proto::SplitRun) -> Result<Run> {
    let proto::SplitRun { first_stripe, stripe_count, offset, length, first_row, rows, .. } = *run;
    let range = SplitRange { first_stripe, stripe_count, offset, length, first_row, rows };
    received.run(range, &run.own_tail, run.row_ranges.iter().map(RowRange::from_message).try_vec()?)
}

impl SplitOptions {
    /// Without the token, which is for the planner to know.
    pub fn to_message(&self) -> proto::SplitOptions {
        let Self { target_bytes, max_stripes, whole_tail, .. } = *self;
        let (target_bytes, max_stripes) = (Some(target_bytes), Some(max_stripes));
        proto::SplitOptions { target_bytes, max_stripes, whole_tail }
    }

    pub fn from_message(message: &proto::SplitOptions) -> Result<Self> {
        let mut options = Self { whole_tail: message.whole_tail, ..Self::default() };
        options.target_bytes = message.target_bytes.unwrap_or(options.target_bytes);
        if let Some(most) = message.max_stripes {
            options.set(SplitSetting::MaxStripes as u32, most)?;
        }
        Ok(options)
    }
}

impl Split {
    /// The encoded `orcmeta.v1.Split`, which every later release reads.
    pub fn encode(&self) -> Result<Vec<u8>> {
        let file = Some(file_to_message(&self.shared)?);
        let message = proto::Split {
            schema_version: version_of(file.as_ref()),
            file,
            shared_tail: self.shared.encoded_tail.clone(),
            run: Some(run_to_message(&self.run)?),
            checksum: None,
        };
        let mut bytes = encode(&message, TRAILER_BYTES)?;
        bytes.extend(trailer(&bytes));
        Ok(bytes)
    }

    /// Checks the checksum, the version, and that the split's range is what its tail says.
    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let (body, end) = bytes.split_at(bytes.len().saturating_sub(TRAILER_BYTES));
        ensure!(
            *end == trailer(body),
            Corrupt,
            "the {} bytes are a cut or damaged split, or no split",
            bytes.len()
        );
        check_size(body, &[&[2]], &[&[4]])?;
        let message: proto::Split = decode_lists("split", body)?;
        check_split_version("split", message.schema_version, message.file.as_ref())?;
        let split = || {
            let received = receive(message.file.as_ref(), message.shared_tail)?;
            let run = run_from_message(&received, &message.run.unwrap_or_default())?;
            Ok(Self { shared: received.shared, run })
        };
        split().map_err(|error: Error| error.within("split"))
    }
}

impl Splits {
    pub(super) fn to_message(&self) -> Result<proto::planned_file::Splits> {
        Ok(proto::planned_file::Splits {
            file: Some(file_to_message(&self.shared)?),
            shared_tail: self.shared.encoded_tail.clone(),
            runs: collected(self.runs.iter().map(run_to_message))?,
        })
    }

    /// Checks each split as [`Split::decode`] does, and that no stripe is in two.
    pub(super) fn from_parts(
        file: Option<&proto::SplitFile>,
        shared_tail: Bytes,
        messages: &[proto::SplitRun],
    ) -> Result<Self> {
        let received = receive(file, shared_tail)?;
        let (mut runs, mut next_stripe) = (Vec::new(), 0);
        reserve(&mut runs, messages.len())?;
        for (index, run) in messages.iter().enumerate() {
            ensure!(run.first_stripe >= next_stripe, BadOffset, "split {index} repeats stripes");
            let run = run_from_message(&received, run)
                .map_err(|error| error.within(format_args!("split {index}")))?;
            next_stripe = run.range.first_stripe + run.range.stripe_count;
            runs.push(run);
        }
        Ok(Self { shared: received.shared, runs: Runs::of(runs) })
    }

    fn plan_hash(&self) -> Result<u64> {
        if let Some(&hash) = self.runs.hash.get() {
            return Ok(hash);
        }
        let mut hasher = Xxh3::with_seed(self.shared.whole_tail.into());
        for run in self.runs.iter() {
            crate::cancel::check()?;
            let (range, rows) = (run.range, run.rows());
            let mut add =
                |numbers: [u64; 2]| hasher.update(numbers.map(u64::to_le_bytes).as_flattened());
            add([range.first_stripe, range.stripe_count]);
            rows.iter().for_each(|rows| add([rows.first_row, rows.end_row]));
        }
        Ok(*self.runs.hash.get_or_init(|| hasher.digest()))
    }

    /// Where `cursor` points, if it was made for the same splits as `own`.
    fn position_of(cursor: &[u8], own: &proto::SplitCursor) -> Result<u64> {
        if cursor.is_empty() {
            return Ok(0);
        }
        let Position::Splits(cursor) = open_cursor(cursor)? else {
            return Err(error!(InvalidArgument, "the cursor is not one of splits"));
        };
        ensure!(
            cursor.content_version == own.content_version,
            Changed,
            "the file was modified or replaced after the first page of splits"
        );
        ensure!(
            cursor.plan_hash == own.plan_hash,
            Changed,
            "the cursor is of other splits: the predicate, options or statistics have changed"
        );
        Ok(cursor.position)
    }

    /// The page at `cursor`, which is empty for the first. It has at most `max_splits` splits and
    /// takes at most `max_bytes` when encoded. Any planner that arrives at the same splits
    /// continues from its `next_cursor`, and any other fails with `Changed`.
    pub fn page_at(
        &self,
        cursor: &[u8],
        max_splits: u64,
        max_bytes: usize,
    ) -> Result<proto::SplitPage> {
        let (file, plan_hash) = (file_to_message(&self.shared)?, self.plan_hash()?);
        let own = proto::SplitCursor {
            content_version: file.content_version.clone(),
            plan_hash,
            position: 0,
        };
        let cursor_at = |position: usize| {
            let cursor = proto::SplitCursor { position: position as u64, ..own.clone() };
            Bytes::from(seal_cursor(Position::Splits(cursor)))
        };
        let position = Self::position_of(cursor, &own)?;
        ensure!(max_splits > 0, InvalidArgument, "a page must be allowed at least one split");
        let shared_tail = &self.shared.encoded_tail;
        let end = shared_tail.len() + self.len();
        ensure!(position <= end as u64, OutOfRange, "the splits end before position {position}");
        let mut page = proto::SplitPage {
            schema_version: version_of(Some(&file)),
            file: Some(file),
            plan_hash,
            // Every cursor of these splits is as long as this one.
            next_cursor: cursor_at(end),
            shared_tail_length: shared_tail.len() as u64,
            split_count: self.len() as u64,
            position,
            ..Default::default()
        };
        let mut next = position as usize;
        if next < shared_tail.len() {
            let room = max_bytes.saturating_sub(page.encoded_len() + PIECE_FRAMING_BYTES);
            page.shared_tail =
                shared_tail.slice(next..shared_tail.len().min(next.saturating_add(room)));
            next += page.shared_tail.len();
        }
        let mut size = page.encoded_len();
        let runs = next.checked_sub(shared_tail.len()).map_or(&[][..], |first| &self.runs[first..]);
        for run in runs.iter().take(max_splits.try_into().unwrap_or(usize::MAX)) {
            let run = run_to_message(run)?;
            let with_run = size + message::encoded_len(1, &run);
            if with_run > max_bytes {
                break;
            }
            page.runs.try_push(run)?;
            (size, next) = (with_run, next + 1);
        }
        ensure!(
            size <= max_bytes && (next as u64 > position || next == end),
            LimitExceeded,
            "the next split does not fit in max_message_bytes, {max_bytes}; \
             raise that, or lower the most stripes in a split"
        );
        page.next_cursor = if next < end { cursor_at(next) } else { Bytes::new() };
        Ok(page)
    }
}

/// Puts the pages of [`Splits::page_at`] together again.
#[derive(Default)]
pub struct SplitPages {
    /// The first page without its contents.
    first: Option<proto::SplitPage>,
    position: u64,
    next_cursor: Bytes,
    shared_tail: Vec<u8>,
    runs: Vec<proto::SplitRun>,
}

impl SplitPages {
    /// Takes the next page. Fails with `Changed` if it is of another file or plan than the first.
    pub fn add(&mut self, page: &proto::SplitPage) -> Result<()> {
        self.take(page.clone())
    }

    fn take(&mut self, mut page: proto::SplitPage) -> Result<()> {
        check_split_version("page of splits", page.schema_version, page.file.as_ref())?;
        // Replicas may each have their own copy of a file, so stamps are not compared. Nor are
        // statistics: equal plan hashes mean the very splits that the first page's planner chose.
        let plan = |page: &proto::SplitPage| {
            let version = page.file.as_ref().map(|file| file.content_version.clone());
            (version.unwrap_or_default(), page.plan_hash, page.shared_tail_length, page.split_count)
        };
        ensure!(
            self.first.as_ref().is_none_or(|first| plan(first) == plan(&page)),
            Changed,
            "the page belongs to another version of the file, or to another plan"
        );
        let (expected, position) = (self.position, page.position);
        ensure!(
            position == expected,
            InvalidArgument,
            "the page starts at position {position}, but {expected} comes next"
        );
        let bytes = (self.shared_tail.len() + page.shared_tail.len()) as u64;
        let runs = (self.runs.len() + page.runs.len()) as u64;
        ensure!(
            runs <= page.split_count
                && (bytes == page.shared_tail_length
                    || bytes < page.shared_tail_length && runs == 0),
            Corrupt,
            "the pages hold more than they announce, or splits before the end of the shared tail"
        );
        let is_last = bytes == page.shared_tail_length && runs == page.split_count;
        ensure!(
            is_last == page.next_cursor.is_empty() && (is_last || bytes + runs > position),
            Corrupt,
            "the page is empty, or its cursor disagrees with what is left"
        );
        reserve(&mut self.shared_tail, page.shared_tail.len())?;
        reserve(&mut self.runs, page.runs.len())?;
        self.shared_tail.extend_from_slice(&page.shared_tail);
        self.runs.append(&mut page.runs);
        (self.position, self.next_cursor) = (bytes + runs, page.next_cursor.clone());
        self.first.get_or_insert_with(|| proto::SplitPage {
            shared_tail: Bytes::new(),
            runs: Vec::new(),
            next_cursor: Bytes::new(),
            ..page
        });
        Ok(())
    }

    /// The same for an encoded `orcmeta.v1.SplitPage`.
    pub fn add_encoded(&mut self, page: &[u8]) -> Result<()> {
        check_size(page, &[&[2]], &[&[7]])?;
        self.take(decode_lists("page of splits", page)?)
    }

    /// What to ask for next, which is empty at first, or `None` once all pages are there.
    pub fn next_cursor(&self) -> Option<&[u8]> {
        (self.first.is_none() || !self.next_cursor.is_empty()).then_some(&self.next_cursor)
    }

    /// The splits, each checked as [`Split::decode`] does. Fails with `Incomplete` if pages are
    /// missing.
    pub fn finish(&self) -> Result<Splits> {
        let (Some(first), None) = (&self.first, self.next_cursor()) else {
            return Err(error!(
                Incomplete,
                "the pages from position {} are missing", self.position
            ));
        };
        Splits::from_parts(first.file.as_ref(), copied(&self.shared_tail)?, &self.runs)
    }

    pub fn memory_bytes(&self) -> usize {
        self.shared_tail.capacity()
            + self.runs.capacity() * size_of::<proto::SplitRun>()
            + self
                .runs
                .iter()
                .map(|run| run.own_tail.len() + size_of_val(&*run.row_ranges))
                .sum::<usize>()
    }
}
