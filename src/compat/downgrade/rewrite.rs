//! Writes a file anew around its data streams, which are copied as they are.
//!
//! Row indexes give positions from the start of each stream, so the data may move. Only one
//! stripe's indexes are in memory at a time, and the stripe statistics are streamed.

use super::filters::Filters;
use super::output::Output;
use super::{WRITER_VERSION, delimited, edited, number, put_tagged, times, with_numbers};
use crate::compat::stripe::{Layout, Parts, for_each_stripe};
use crate::orc::{Footer, MAGIC, RowIndexEntry, Stream, StreamKind, scan_stripe_footer};
use crate::protobuf::{put_bytes, put_number};
use crate::source::Source;
use crate::tail::{Stripe, Tail, TypeKind};
use crate::{Result, ensure, error};

/// The repeated field of a row index, of a stripe footer's streams, and of the stripe statistics.
const ITEMS: u32 = 1;

/// Writes the copy of `file`, whose tail is `tail`, as a file of the writer version `version`.
pub(super) fn file(
    tail: &Tail,
    file: &Source,
    version: u32,
    keeps_filters: bool,
    out: &mut Output<'_>,
) -> Result<()> {
    let compression = tail.compression();
    let mut stripes = Vec::new();
    out.write(MAGIC)?;
    file.with_reader(|reader| {
        let mut rewriter = Rewriter {
            tail,
            file,
            parts: &Parts::new(tail, reader),
            filters: keeps_filters.then(|| Filters::new(tail, file)),
        };
        for_each_stripe(tail, |_, stripe| rewriter.stripe(stripe, out).map(|it| stripes.push(it)))
    })?;

    let content_length = out.position();
    tail.for_each_stored_stripe(0..u64::MAX, |_, columns| {
        let mut entry = Vec::new();
        put_bytes(&mut entry, ITEMS, &with_old_bounds(tail, columns.encoded(), ITEMS)?);
        out.append(compression, &entry)
    })?;
    out.end_block(compression)?;
    let statistics_length = out.position() - content_length;
    let footer_length = out.section(compression, &footer(tail, &stripes, content_length)?)?;
    let numbers = [
        (number(1), footer_length),
        (number(5), statistics_length),
        (WRITER_VERSION, version.into()),
    ];
    out.postscript(&with_numbers(tail.postscript_bytes(), &numbers)?)
}

/// The footer of the copy, whose stripes are `stripes` and end at `content_length`.
fn footer(tail: &Tail, stripes: &[Stripe], content_length: u64) -> Result<Vec<u8>> {
    let footer = with_old_bounds(tail, tail.footer_bytes(), Footer::STATISTICS)?;
    let footer = with_numbers(&footer, &[(number(2), content_length)])?;
    let mut stripes = stripes.iter();
    edited(&footer, |tag, mut value, copy| {
        if tag != delimited(Footer::STRIPES) {
            return Ok(false);
        }
        let stripe = stripes.next().ok_or_else(|| error!(Internal, "a stripe was not copied"))?;
        let place = [stripe.offset, stripe.index_length, stripe.data_length, stripe.footer_length];
        let mut information = Vec::new();
        for (field, value) in (1..).zip(place) {
            put_tagged(&mut information, number(field), value);
        }
        information.extend(edited(value.bytes()?, |tag, _, _| Ok(tag >> 3 <= place.len() as u32))?);
        put_bytes(copy, Footer::STRIPES, &information);
        Ok(true)
    })
}

/// `message` with timestamp bounds for old readers in each `field`, which holds a column's
/// statistics.
fn with_old_bounds(tail: &Tail, message: &[u8], field: u32) -> Result<Vec<u8>> {
    let writer = tail.summary().writer();
    with_each(message, field, |statistics| times::for_old_readers(statistics, writer))
}

/// `message` with every occurrence of the length-delimited `field` passed through `change`.
fn with_each(
    message: &[u8],
    field: u32,
    change: impl Fn(&[u8]) -> Result<Vec<u8>>,
) -> Result<Vec<u8>> {
    edited(message, |tag, mut value, copy| {
        if tag == delimited(field) {
            put_bytes(copy, field, &change(value.bytes()?)?);
        }
        Ok(tag == delimited(field))
    })
}

struct Rewriter<'a> {
    tail: &'a Tail,
    file: &'a Source,
    parts: &'a Parts<'a>,
    /// `None` if all Bloom filters are dropped.
    filters: Option<Filters<'a>>,
}

impl Rewriter<'_> {
    /// Writes the copy of `stripe`, and returns where it lies.
    fn stripe(&mut self, stripe: &Stripe, out: &mut Output<'_>) -> Result<Stripe> {
        let offset = out.position();
        if stripe.rows == 0 {
            out.copy(self.file, stripe.offset..stripe.end())?;
            return Ok(Stripe { offset, ..*stripe });
        }
        let mut layout = Layout::default();
        let old_footer = self.parts.layout(stripe, &mut layout)?;
        let mut footer = self.indexes(stripe, &old_footer, &layout, out)?;
        let index_length = out.position() - offset;
        let data = stripe.offset + stripe.index_length;
        out.copy(self.file, data..data + stripe.data_length)?;
        footer.extend(edited(&old_footer, |tag, _, _| Ok(tag == delimited(ITEMS)))?);
        let footer_length = out.section(self.tail.compression(), &footer)?;
        Ok(Stripe { offset, index_length, footer_length, ..*stripe })
    }

    /// Writes the index area of a stripe, and returns the list of all its streams for its footer.
    fn indexes(
        &mut self,
        stripe: &Stripe,
        footer: &[u8],
        layout: &Layout,
        out: &mut Output<'_>,
    ) -> Result<Vec<u8>> {
        use StreamKind::{BloomFilter, BloomFilterUtf8, RowIndex};
        let (tail, indexes, mut list) = (self.tail, self.parts.indexes(stripe)?, Vec::new());
        let on_stream = |stream: Stream| {
            let (range, column) = (stream.range, tail.schema()?.column(stream.column)?);
            let is_index = matches!(stream.kind, RowIndex | BloomFilter | BloomFilterUtf8);
            let is_in_place = match is_index {
                true => range.end <= stripe.index_length,
                false => range.start >= stripe.index_length,
            };
            ensure!(is_in_place, Unsupported, "its indexes and its data are not kept apart");
            let mut length = range.end - range.start;
            match (stream.kind, column.kind()) {
                (BloomFilter | BloomFilterUtf8, _) => return Ok(()),
                (RowIndex, TypeKind::Timestamp) => {
                    let mend =
                        |entry: &[u8]| with_old_bounds(tail, entry, RowIndexEntry::STATISTICS);
                    let index = with_each(&indexes.stream(&range)?, ITEMS, mend)?;
                    length = out.section(tail.compression(), &index)?;
                }
                (RowIndex, _) => out.write(&indexes.stored(&range)?)?,
                _ => {}
            }
            put_stream(&mut list, stream.kind, stream.column, length);
            // Old readers look for a column's filters only right after its row index.
            let streams = &layout.columns[stream.column as usize];
            if let (RowIndex, Some(filters)) = (stream.kind, &mut self.filters)
                && let Some(length) = filters.write(column, stripe, streams, &indexes, out)?
            {
                put_stream(&mut list, BloomFilter, stream.column, length);
            }
            Ok(())
        };
        let room = stripe.index_length + stripe.data_length;
        scan_stripe_footer(footer, tail.summary().column_count, room, on_stream, |_, _| ())?;
        Ok(list)
    }
}

fn put_stream(footer: &mut Vec<u8>, kind: StreamKind, column: u32, length: u64) {
    let mut stream = Vec::new();
    put_number(&mut stream, 1, kind as u32);
    put_number(&mut stream, 2, column);
    put_tagged(&mut stream, number(3), length);
    put_bytes(footer, ITEMS, &stream);
}
