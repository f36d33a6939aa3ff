//! Finds where the streams of chosen columns lie in one stripe.

use std::ops::Range;

use super::bloom::Hashing;
use crate::memory::{Gather, reserve};
use crate::orc::{Encoding, Stream, StreamKind, scan_stripe_footer};
use crate::sort::sort_by_key;
use crate::tail::{Column, Stripe, Summary};
use crate::{Result, ensure};

/// No column has more streams in one stripe, even with a few of kinds yet to be defined.
const MOST_STREAMS: usize = 32;

/// The part of a stripe's footer that concerns some columns. Ranges are offsets in the file.
pub(crate) struct Layout {
    /// Sorted by column.
    streams: Vec<Stream>,
    encodings: Vec<(u32, Encoding)>,
}

impl Layout {
    /// Reads the decompressed `footer` of `stripe` for `columns`, which are sorted ids.
    pub fn parse(footer: &[u8], file: &Summary, stripe: &Stripe, columns: &[u32]) -> Result<Self> {
        let (mut streams, mut encodings) = (Vec::new(), Vec::new());
        reserve(&mut encodings, columns.len())?;
        let room = stripe.index_length + stripe.data_length;
        let on_stream = |Stream { kind, column, range }| {
            if columns.binary_search(&column).is_ok() {
                let is_plausible = streams.len() < MOST_STREAMS * columns.len();
                ensure!(is_plausible, Corrupt, "its columns have too many streams");
                reserve(&mut streams, 1)?;
                let range = stripe.offset + range.start..stripe.offset + range.end;
                streams.push(Stream { kind, column, range });
            }
            Ok(())
        };
        let length =
            scan_stripe_footer(footer, file.column_count, room, on_stream, |id, encoding| {
                if columns.get(encodings.len()) == Some(&id) {
                    encodings.push((id, encoding));
                }
            })?;
        // Offsets are sums of lengths, so with bytes unaccounted for any of them may be wrong.
        ensure!(length == room, BadOffset, "its streams take {length} of its {room} bytes");
        sort_by_key(&mut streams, |stream| (stream.column, stream.kind as u8))?;
        let is_repeated = |[a, b]: &[Stream; 2]| {
            (a.column, a.kind) == (b.column, b.kind) && a.kind != StreamKind::Unknown
        };
        ensure!(!streams.array_windows().any(is_repeated), Corrupt, "it lists a stream twice");
        Ok(Self { streams, encodings })
    }

    /// The streams of one of the chosen columns.
    pub fn streams(&self, column: u32) -> &[Stream] {
        let from = &self.streams[self.streams.partition_point(|stream| stream.column < column)..];
        &from[..from.partition_point(|stream| stream.column == column)]
    }

    pub fn stream(&self, column: u32, kind: StreamKind) -> Option<Range<u64>> {
        let found = self.streams(column).iter().find(|stream| stream.kind == kind);
        found.map(|stream| stream.range.clone())
    }

    pub fn encoding(&self, column: u32) -> Encoding {
        let found = self.encodings.binary_search_by_key(&column, |(id, _)| *id);
        found.map_or(Encoding::default(), |position| self.encodings[position].1)
    }

    /// Where the Bloom filters of `column` are and how they were made, if they can be trusted.
    pub fn trusted_filters(
        &self,
        file: &Summary,
        column: Column<'_>,
    ) -> Option<(Range<u64>, Hashing)> {
        let kinds = [StreamKind::BloomFilterUtf8, StreamKind::BloomFilter];
        let (kind, range) =
            kinds.into_iter().find_map(|kind| Some((kind, self.stream(column.id(), kind)?)))?;
        let hashing = Hashing::of(file, column, kind, self.encoding(column.id()))?;
        (!range.is_empty()).then_some((range, hashing))
    }
}

/// The ids of `columns` and of all that encloses them, sorted.
pub(crate) fn with_ancestors<'a>(
    columns: impl IntoIterator<Item = Column<'a>>,
) -> Result<Vec<u32>> {
    let mut ids = std::collections::BTreeSet::new();
    for column in columns {
        let mut next = Some(column);
        while let Some(column) = next.filter(|column| ids.insert(column.id())) {
            next = column.parent();
        }
    }
    ids.into_iter().try_vec()
}
