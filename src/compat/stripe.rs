//! Fetches what lies inside a stripe besides its data: its footer, row indexes and Bloom filters.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use bytes::Bytes;

use crate::orc::{Encoding, Stream, StreamKind, scan_stripe_footer};
use crate::source::Reader;
use crate::tail::{Stripe, Tail};
use crate::{Result, ensure};

const PAGE: u64 = 4096;
/// Stripes up to these sizes are read many at a time, data and all: that costs less than a read
/// each.
const SMALL_LOCAL_STRIPE: u64 = 4 << 10;
const SMALL_REMOTE_STRIPE: u64 = 256 << 10;
const STRIPES_AT_A_TIME: u64 = 32;

/// One column's encoding and streams, as a stripe footer gives them. Ranges count from the start of
/// the stripe.
#[derive(Clone, Default)]
pub(crate) struct Streams {
    pub(crate) encoding: Encoding,
    pub(crate) has_present: bool,
    pub(crate) data: Option<Range<u64>>,
    pub(crate) dictionary: Option<Range<u64>>,
    /// For a timestamp, its nanos.
    pub(crate) secondary: Option<Range<u64>>,
    pub(crate) row_index: Option<Range<u64>>,
    pub(crate) bloom: Option<Range<u64>>,
    pub(crate) bloom_utf8: Option<Range<u64>>,
    /// It has a stream that no ORC release defines.
    pub(crate) is_foreign: bool,
}

/// A stripe's footer.
#[derive(Default)]
pub(crate) struct Layout {
    /// By column id.
    pub(crate) columns: Vec<Streams>,
    /// The length of all streams together.
    pub(crate) length: u64,
}

/// Visits every stripe with its number, holding only a page of them at a time.
pub(crate) fn for_each_stripe(
    tail: &Tail,
    mut visit: impl FnMut(u64, &Stripe) -> Result<()>,
) -> Result<()> {
    for start in (0..tail.summary().stripe_count).step_by(PAGE as usize) {
        for (number, stripe) in (start..).zip(&tail.stripes(start, PAGE)?) {
            visit(number, stripe).map_err(|error| error.within(format_args!("stripe {number}")))?;
        }
    }
    Ok(())
}

/// Reads the inner parts of stripes, within the tail's limits.
pub(crate) struct Parts<'a> {
    tail: &'a Tail,
    file: &'a Reader<'a>,
    decompressed: Cell<u64>,
    /// Bytes that were read ahead, and their offset.
    window: RefCell<(u64, Bytes)>,
}

impl<'a> Parts<'a> {
    pub(crate) fn new(tail: &'a Tail, file: &'a Reader<'a>) -> Self {
        Self { tail, file, decompressed: Cell::new(0), window: RefCell::default() }
    }

    fn read(&self, stripe: &Stripe, range: &Range<u64>) -> Result<Bytes> {
        let (length, limit) = (range.end - range.start, self.tail.options().max_footer_bytes);
        ensure!(
            length <= limit.into(),
            LimitExceeded,
            "a footer or stream of {length} bytes is more than max_footer_bytes, {limit}"
        );
        let (small, most) = match self.file.source().is_remote() {
            true => (SMALL_REMOTE_STRIPE, self.tail.options().remote_read_bytes),
            false => (SMALL_LOCAL_STRIPE, u64::MAX),
        };
        if stripe.length() > small.min(most) {
            return self.file.read(stripe.offset + range.start..stripe.offset + range.end);
        }
        let (start, window) = &mut *self.window.borrow_mut();
        if stripe.offset < *start || stripe.end() > *start + window.len() as u64 {
            let end = stripe.offset + most.min(STRIPES_AT_A_TIME * small);
            *window = self.file.read(stripe.offset..end.min(self.tail.summary().tail_offset))?;
            *start = stripe.offset;
        }
        let first = (stripe.offset - *start + range.start) as usize;
        Ok(window.slice(first..first + length as usize))
    }

    fn decompress(&self, stored: &Bytes) -> Result<Bytes> {
        let options = self.tail.options();
        let bytes =
            self.tail.compression().decompress(stored, options.max_footer_bytes.into(), 1)?;
        self.decompressed.set(self.decompressed.get() + bytes.len() as u64);
        let limit = options.max_streamed_bytes;
        ensure!(
            self.decompressed.get() <= limit,
            LimitExceeded,
            "stripe footers and indexes take more than max_streamed_bytes, {limit}"
        );
        Ok(bytes)
    }

    /// Reads the stripe's footer into `layout`, and returns it decompressed.
    pub(crate) fn layout(&self, stripe: &Stripe, layout: &mut Layout) -> Result<Bytes> {
        let room = stripe.index_length + stripe.data_length;
        let mut parse = || {
            let footer = self.decompress(&self.read(stripe, &(room..stripe.length()))?)?;
            layout.parse(&footer, self.tail.summary().column_count, room).map(|()| footer)
        };
        parse().map_err(|error| error.within("footer"))
    }

    /// The decompressed stream at a range that the stripe's [`Layout`] gave.
    pub(crate) fn stream(&self, stripe: &Stripe, range: &Range<u64>) -> Result<Bytes> {
        self.decompress(&self.read(stripe, range)?)
    }

    /// The stripe's index area, fetched in one read.
    pub(crate) fn indexes(&'a self, stripe: &'a Stripe) -> Result<Indexes<'a>> {
        let fits = stripe.index_length <= self.tail.options().max_footer_bytes.into();
        let area = if fits { self.read(stripe, &(0..stripe.index_length))? } else { Bytes::new() };
        Ok(Indexes { parts: self, stripe, area })
    }
}

impl Layout {
    fn parse(&mut self, footer: &[u8], column_count: u32, room: u64) -> Result<()> {
        self.columns.clear();
        self.columns.try_reserve(column_count as usize)?;
        self.columns.resize(column_count as usize, Streams::default());
        let columns = RefCell::new(&mut self.columns);
        let on_stream = |Stream { kind, column, range }| {
            let streams = &mut columns.borrow_mut()[column as usize];
            match kind {
                StreamKind::Present => streams.has_present = true,
                StreamKind::Data => streams.data = Some(range),
                StreamKind::DictionaryData => streams.dictionary = Some(range),
                StreamKind::Secondary => streams.secondary = Some(range),
                StreamKind::RowIndex => streams.row_index = Some(range),
                StreamKind::BloomFilter => streams.bloom = Some(range),
                StreamKind::BloomFilterUtf8 => streams.bloom_utf8 = Some(range),
                StreamKind::Unknown => streams.is_foreign = true,
                _ => {}
            }
            Ok(())
        };
        let on_encoding =
            |column: u32, encoding| columns.borrow_mut()[column as usize].encoding = encoding;
        self.length = scan_stripe_footer(footer, column_count, room, on_stream, on_encoding)?;
        Ok(())
    }
}

pub(crate) struct Indexes<'a> {
    parts: &'a Parts<'a>,
    stripe: &'a Stripe,
    area: Bytes,
}

impl Indexes<'_> {
    /// The decompressed stream at a range that the stripe's [`Layout`] gave.
    pub(crate) fn stream(&self, range: &Range<u64>) -> Result<Bytes> {
        self.parts.decompress(&self.stored(range)?)
    }

    /// The same stream as it is stored.
    pub(crate) fn stored(&self, range: &Range<u64>) -> Result<Bytes> {
        match range.end <= self.area.len() as u64 {
            true => Ok(self.area.slice(range.start as usize..range.end as usize)),
            false => self.parts.read(self.stripe, range),
        }
    }
}
