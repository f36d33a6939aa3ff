//! Converts Bloom filters to the form that old readers know.
//!
//! Hive 2.1 knows only the original kind of stream, and takes today's for a column's null flags.
//! The bits of both kinds mean the same wherever the reader hashes a value as the writer did: for
//! integers, dates and ASCII text. It hashes other text in its JVM's charset and timestamps in its
//! own zone, and readers disagree on decimals, padded text and the two zeros, so those filters are
//! dropped.

use std::ops::{ControlFlow, Range};

use super::output::Output;
use crate::Result;
use crate::compat::stripe::{Indexes, Streams};
use crate::orc::bloom::BloomFilters;
use crate::orc::{Encoding, StreamKind};
use crate::plan::bloom::Hashing;
use crate::protobuf::{put_bytes, put_number};
use crate::source::Source;
use crate::tail::{Column, Stripe, Tail, TypeKind};

/// Text is fetched from a remote file in reads of this size.
const TEXT_READ: u64 = 8 << 20;

/// Converts the filters of one file, stripe after stripe.
pub(super) struct Filters<'a> {
    tail: &'a Tail,
    file: &'a Source,
    /// By column id, whether an earlier stripe has been given filters.
    has_begun: Vec<bool>,
}

impl<'a> Filters<'a> {
    pub(super) fn new(tail: &'a Tail, file: &'a Source) -> Self {
        Self { tail, file, has_begun: vec![false; tail.summary().column_count as usize] }
    }

    /// Writes the filters of `column` in `stripe`, and returns their stored length if it gets any.
    pub(super) fn write(
        &mut self,
        column: Column<'_>,
        stripe: &Stripe,
        streams: &Streams,
        indexes: &Indexes<'_>,
        out: &mut Output<'_>,
    ) -> Result<Option<u64>> {
        let (summary, compression) = (self.tail.summary(), self.tail.compression());
        if summary.row_index_stride == 0 {
            return Ok(None);
        }
        let stream =
            self.usable(column, stripe, streams)?.map(|it| indexes.stream(&it)).transpose()?;
        let has_begun = &mut self.has_begun[column.id() as usize];
        *has_begun |= stream.is_some();
        if !*has_begun {
            return Ok(None);
        }
        let (stream, start) = (stream.unwrap_or_default(), out.position());
        let mut filters = BloomFilters::new(&stream);
        // A row index has an entry for each group, so its length bounds what a damaged count can
        // cost.
        let index = streams.row_index.as_ref().map(|it| indexes.stream(it)).transpose()?;
        let groups = stripe.rows.div_ceil(summary.row_index_stride.into());
        for _ in 0..groups.min(index.map_or(0, |index| index.len() as u64)) {
            let (mut message, mut field) = (Vec::new(), Vec::new());
            // Hive 2.1 would go on using an earlier stripe's filters, so a group without one gets a
            // filter that lets every value pass.
            let filter = filters.next().and_then(Result::ok).filter(|filter| !filter.is_blank());
            put_number(&mut message, 1, filter.as_ref().map_or(1, |filter| filter.rounds()));
            put_bytes(&mut message, 2, filter.as_ref().map_or(&[0xff; 8], |filter| filter.bits()));
            put_bytes(&mut field, 1, &message);
            out.append(compression, &field)?;
        }
        out.end_block(compression)?;
        Ok(Some(out.position() - start))
    }

    /// Where the column's filters are, if every reader finds the stripe's values in them.
    fn usable(
        &self,
        column: Column<'_>,
        stripe: &Stripe,
        streams: &Streams,
    ) -> Result<Option<Range<u64>>> {
        let (kind, range) = match (&streams.bloom_utf8, &streams.bloom) {
            (Some(range), _) => (StreamKind::BloomFilterUtf8, range),
            (None, Some(range)) => (StreamKind::BloomFilter, range),
            (None, None) => return Ok(None),
        };
        let hashing = Hashing::of(self.tail.summary(), column, kind, streams.encoding);
        let is_usable = match (hashing, column.kind()) {
            (_, TypeKind::Decimal | TypeKind::Binary) => false,
            (Some(Hashing::Integer | Hashing::Day), _) => true,
            (Some(Hashing::Bytes), _) => self.is_ascii(stripe, streams)?,
            _ => false,
        };
        Ok(is_usable.then(|| range.clone()))
    }

    /// Whether all text of a string column is ASCII, which every charset encodes alike.
    fn is_ascii(&self, stripe: &Stripe, streams: &Streams) -> Result<bool> {
        let text = match streams.encoding.kind {
            Encoding::DICTIONARY | Encoding::DICTIONARY_V2 => &streams.dictionary,
            _ => &streams.data,
        };
        let Some(text) = text else { return Ok(false) };
        let text = self.file.slice(stripe.offset + text.start..stripe.offset + text.end)?;
        let mut is_ascii = true;
        self.tail.compression().stream(&text, 0, TEXT_READ, 1, |_, piece| {
            is_ascii = piece.is_ascii();
            Ok(if is_ascii { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
        })?;
        Ok(is_ascii)
    }
}
