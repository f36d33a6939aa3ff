//! Finds the byte ranges that a reader needs to decode chosen row groups of chosen columns.
//!
//! A row index gives, for each group, the place in each stream at which to start decoding, and how
//! many values to skip from there. So a run of groups starts at its own place. It does not end at
//! the next group's place: the values that the next group skips belong to this run, and were
//! written after that place. Most of this file is about finding an end that is safe and yet near.

use std::ops::Range;

use super::layout::Layout;
use super::row_groups::Groups;
use crate::memory::{Grow, reserve};
use crate::orc::{Codec, Encoding, Program, StreamKind};
use crate::tail::{Column, Tail, TypeKind};
use crate::{Result, ensure};

/// The most that the values which a group skips can take: the longest run of integers, 4,102 bytes,
/// and the few that a writer may carry over into the next run.
const PENDING_INTEGER_BYTES: u64 = 4124;
/// The same for bits, which are written as runs of at most 130 bytes.
const PENDING_BIT_BYTES: u64 = 260;
const BLOCK_HEADER_BYTES: u64 = 3;

/// How a stream is coded. The number is how many counts follow each of its places in a row index.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Coding {
    Raw = 0,
    /// Runs of values. The count is of values to skip.
    Runs = 1,
    /// Runs of bytes that hold bits. The counts are of bytes and of bits to skip.
    Bits = 2,
}

/// The streams of `column` that a row index has positions for, in the order of those positions.
/// Its other streams, such as a dictionary, are needed whole.
fn positioned_streams(column: Column<'_>, layout: &Layout) -> Vec<(StreamKind, Coding)> {
    use {Coding::*, StreamKind::*, TypeKind as T};
    let has = |kind| layout.stream(column.id(), kind).is_some();
    let encoding = layout.encoding(column.id()).kind;
    let own: &[_] = match column.kind() {
        T::Struct | T::Unknown => &[],
        T::Boolean => &[(Data, Bits)],
        T::Byte | T::Short | T::Int | T::Long | T::Date | T::Union => &[(Data, Runs)],
        T::Float | T::Double => &[(Data, Raw)],
        T::String | T::Char | T::Varchar
            if matches!(encoding, Encoding::DICTIONARY | Encoding::DICTIONARY_V2) =>
        {
            &[(Data, Runs)]
        }
        T::String | T::Char | T::Varchar | T::Binary | T::Geometry | T::Geography => {
            &[(Data, Raw), (Length, Runs)]
        }
        T::Decimal if has(Secondary) => &[(Data, Raw), (Secondary, Runs)],
        // Format 1.9999 stores short decimals as plain integers.
        T::Decimal => &[(Data, Runs)],
        T::Timestamp | T::TimestampInstant => &[(Data, Runs), (Secondary, Runs)],
        T::List | T::Map => &[(Length, Runs)],
    };
    has(Present).then_some((Present, Bits)).into_iter().chain(own.iter().copied()).collect()
}

/// Where a group starts in one stream.
#[derive(Clone, Copy, Default)]
struct Start {
    /// From the start of the stream: the byte, or in a compressed file the block.
    offset: u64,
    /// In a compressed file, the byte within the decompressed block.
    inner: u64,
    /// The group skips values there, which belong to the groups before it.
    skips: bool,
}

/// One stream, and where each group starts in it.
struct Positions {
    kind: StreamKind,
    coding: Coding,
    stream: Range<u64>,
    starts: Vec<Start>,
}

/// Where each group starts in each stream of one column.
pub(crate) struct ColumnPositions {
    column: u32,
    streams: Vec<Positions>,
    /// `None` if the file is not compressed.
    block_size: Option<u64>,
}

impl ColumnPositions {
    /// Reads them from the column's decompressed row index. It fails if a reader could not seek by
    /// them, and the stripe then has to be read whole.
    pub fn parse(
        tail: &Tail,
        column: Column<'_>,
        layout: &Layout,
        groups: Groups,
        index: &[u8],
    ) -> Result<Self> {
        let (id, compression) = (column.id(), tail.compression());
        ensure!(!column.is_encrypted(), Unavailable, "its real row index is encrypted");
        // cuDF moves the null flags of nested columns between groups, and does not record that.
        let has_moved_nulls = tail.summary().writer().may_be(Program::Cudf)
            && column.depth() > 1
            && layout.stream(id, StreamKind::Present).is_some();
        ensure!(!has_moved_nulls, Unavailable, "its writer misplaces nested nulls");

        let block_size =
            (compression.codec != Codec::None).then_some(compression.block_size as u64);
        let place_length = 1 + usize::from(block_size.is_some());
        let entries = groups.entries(index)?;
        let mut streams = Vec::new();
        for (kind, coding) in positioned_streams(column, layout) {
            // Group 0 starts with its stream. Some writers leave its positions out (ORC-569).
            let mut starts = vec![Start::default()];
            reserve(&mut starts, entries.len())?;
            let stream = layout.stream(id, kind).unwrap_or_default();
            streams.push(Positions { kind, coding, stream, starts });
        }
        let expected: usize = streams.iter().map(|each| place_length + each.coding as usize).sum();
        for entry in entries.iter().skip(1) {
            let (mut numbers, mut count) = ([0; 16], 0);
            entry.positions(|number| {
                numbers[count % 16] = number;
                count += 1;
            })?;
            ensure!(count == expected, Corrupt, "a group has {count} positions, not {expected}");
            let mut rest = &numbers[..count];
            for Positions { coding, stream, starts, .. } in &mut streams {
                let (place, counts);
                (place, rest) = rest.split_at(place_length);
                (counts, rest) = rest.split_at(*coding as usize);
                let (offset, inner) = (place[0], place.get(1).copied().unwrap_or(0));
                let previous = starts[starts.len() - 1];
                ensure!(
                    (offset, inner) >= (previous.offset, previous.inner)
                        && offset <= stream.end - stream.start
                        && inner <= block_size.unwrap_or(0),
                    BadOffset,
                    "a group's position lies outside its stream"
                );
                starts.push(Start { offset, inner, skips: counts.iter().any(|&count| count > 0) });
            }
        }
        Ok(Self { column: id, streams, block_size })
    }

    /// Adds the data that decoding these runs of groups takes.
    pub fn add_data(
        &self,
        layout: &Layout,
        runs: &[Range<usize>],
        to: &mut Vec<Range<u64>>,
    ) -> Result<()> {
        let is_positioned = |kind| self.streams.iter().any(|stream| stream.kind == kind);
        add_streams(layout, self.column, |kind| !is_index(kind) && !is_positioned(kind), to)?;
        for positions in &self.streams {
            let Range { start, end } = positions.stream;
            for run in runs {
                let length = positions.end_before(run.end, self.block_size).min(end - start);
                to.try_push(start + positions.starts[run.start].offset..start + length)?;
            }
        }
        Ok(())
    }
}

impl Positions {
    /// An offset in the stream before which lie all the values of the groups before `group`.
    fn end_before(&self, group: usize, block_size: Option<u64>) -> u64 {
        let Some(next) = self.starts.get(group) else { return u64::MAX };
        // The values that `next` skips belong to earlier groups, so they are needed. They may be
        // split over two runs, and bits may also wait for their byte to fill. So they have all been
        // written once the start of later groups has moved twice (three times for bits), or by the
        // start of a group that skips nothing.
        let (pending_bytes, mut moves_left) = match self.coding {
            Coding::Bits => (PENDING_BIT_BYTES, 3),
            _ => (PENDING_INTEGER_BYTES, 2),
        };
        let mut written = group;
        while self.starts[written].skips && moves_left > 0 {
            written += 1;
            let Some(later) = self.starts.get(written) else { break };
            let earlier = self.starts[written - 1];
            moves_left -= u32::from((later.offset, later.inner) != (earlier.offset, earlier.inner));
        }
        let by_index = self.starts.get(written).map_or(u64::MAX, |start| match block_size {
            // A place inside a block needs that whole block.
            Some(size) if start.inner > 0 => {
                let after = self.starts.partition_point(|other| other.offset <= start.offset);
                let next_block = self.starts.get(after).map_or(u64::MAX, |other| other.offset);
                next_block.min(start.offset + size + BLOCK_HEADER_BYTES)
            }
            _ => start.offset,
        });
        let by_size = block_size.map_or(pending_bytes, |size| {
            (1 + pending_bytes.div_ceil(size)) * (size + BLOCK_HEADER_BYTES)
        });
        by_index.min(next.offset + by_size)
    }
}

fn is_index(kind: StreamKind) -> bool {
    matches!(kind, StreamKind::RowIndex | StreamKind::BloomFilter | StreamKind::BloomFilterUtf8)
}

fn add_streams(
    layout: &Layout,
    column: u32,
    is_wanted: impl Fn(StreamKind) -> bool,
    to: &mut Vec<Range<u64>>,
) -> Result<()> {
    let streams = layout.streams(column).iter().filter(|stream| is_wanted(stream.kind));
    to.try_extend(streams.map(|stream| stream.range.clone()))
}

/// Adds what a reader loads before it seeks in `column`. ORC C++ takes the Bloom filters too.
pub(crate) fn add_indexes(layout: &Layout, column: u32, to: &mut Vec<Range<u64>>) -> Result<()> {
    add_streams(
        layout,
        column,
        |kind| matches!(kind, StreamKind::RowIndex | StreamKind::BloomFilterUtf8),
        to,
    )
}

/// Adds all the data of `column`. The streams of encrypted columns lie behind two placeholders of
/// the root, which are left out unless the reader `decrypts`.
pub(crate) fn add_whole_data(
    layout: &Layout,
    column: u32,
    decrypts: bool,
    to: &mut Vec<Range<u64>>,
) -> Result<()> {
    let is_encrypted =
        |kind| matches!(kind, StreamKind::EncryptedIndex | StreamKind::EncryptedData);
    add_streams(layout, column, |kind| !is_index(kind) && (decrypts || !is_encrypted(kind)), to)
}

/// Sorts `ranges`, drops the empty ones, and joins those that lie at most `gap` bytes apart.
pub(crate) fn join_near(ranges: &mut Vec<Range<u64>>, gap: u64) {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, open| {
        let is_near = next.start <= open.end.saturating_add(gap);
        if is_near {
            open.end = open.end.max(next.end);
        }
        is_near
    });
}
