//! Trusted statistics of chosen columns over a run of stripes, column-major in one allocation.

use std::ops::Range;

use bytemuck::{cast, cast_slice};

use super::slots::Slots;
use super::{Cell, Int128, Mark, Marks, Timestamp, Value, ValueKind};
use crate::memory::{Gather, zeroed};
use crate::tail::span::Heap;
use crate::tail::{Column, Span};
use crate::{Error, Result};

/// What a table needs to know of a column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ColumnShape {
    pub id: u32,
    pub kind: ValueKind,
    /// Of a decimal.
    pub scale: u32,
}

impl From<Column<'_>> for ColumnShape {
    #[inline]
    fn from(column: Column<'_>) -> Self {
        Self {
            id: column.id(),
            kind: ValueKind::of(column.kind()),
            scale: column.precision_and_scale().1,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Storage {
    None,
    Integers,
    Doubles,
    Decimals,
    Timestamps,
    Spans,
}

impl Storage {
    /// How the bounds of a column of `kind` are stored, and how its sum is.
    #[inline(always)]
    pub(super) fn of(kind: ValueKind) -> (Self, Self) {
        match kind {
            ValueKind::None => (Self::None, Self::None),
            ValueKind::Boolean | ValueKind::Integer | ValueKind::Collection => {
                (Self::Integers, Self::Integers)
            }
            ValueKind::Double => (Self::Doubles, Self::Doubles),
            ValueKind::Decimal => (Self::Decimals, Self::Decimals),
            ValueKind::Date => (Self::Integers, Self::None),
            ValueKind::Timestamp => (Self::Timestamps, Self::None),
            ValueKind::String => (Self::Spans, Self::Integers),
            ValueKind::Binary => (Self::None, Self::Integers),
        }
    }

    #[inline(always)]
    pub(super) fn words(self) -> usize {
        match self {
            Self::None => 0,
            Self::Integers | Self::Doubles | Self::Spans => 1,
            Self::Decimals | Self::Timestamps => 2,
        }
    }
}

/// Columns by position, each with one cell per stripe; the file's statistics have a single cell.
#[derive(Debug)]
pub struct Statistics {
    /// Each column and where its counts, minima, maxima and sums start in `words`.
    columns: Vec<(ColumnShape, usize)>,
    stripes: Option<Range<u64>>,
    len: usize,
    /// Cells reserved for each array.
    stride: usize,
    words: Vec<u64>,
    marks: Vec<Marks>,
    pub(crate) heap: Heap,
}

impl Statistics {
    /// A table of unknown cells, for `stripes` or (`None`) the file, that may grow to `limit`
    /// bytes.
    pub fn unknown(
        shapes: impl Iterator<Item = ColumnShape>,
        stripes: Option<Range<u64>>,
        limit: u64,
    ) -> Result<Self> {
        let len = stripes.as_ref().map_or(1, |range| range.end.saturating_sub(range.start));
        // The stride is an odd number of cache lines. The arrays are all written at once, and would
        // otherwise map to the same sets of the processor's cache and evict each other.
        let stride = if len < 64 { len } else { (len.div_ceil(8) | 1).saturating_mul(8) };
        let mut words = 0u64;
        let place = |shape: ColumnShape| {
            let ((bounds, sum), start) = (Storage::of(shape.kind), words as usize);
            words = words.saturating_add(
                stride.saturating_mul((1 + 2 * bounds.words() + sum.words()) as u64),
            );
            (shape, start)
        };
        let columns = shapes.map(place).try_vec()?;
        let cells = stride.saturating_mul(columns.len() as u64);
        let bytes =
            words.saturating_mul(8).saturating_add(cells.saturating_mul(size_of::<Marks>() as u64));
        if bytes > limit {
            return Err(Error::of_result_size(format_args!(
                "{} columns of {len} stripes take {bytes} bytes, more than max_result_bytes, {limit}; ask for fewer",
                columns.len()
            )));
        }
        let (words, marks) = (zeroed(words)?, zeroed(cells)?);
        Ok(Self {
            columns,
            stripes,
            len: len as usize,
            stride: stride as usize,
            words,
            marks,
            heap: Heap::new(limit - bytes),
        })
    }

    /// `count` cells from `row` of the column at `position`, which is of `kind`.
    #[inline(always)]
    pub(crate) fn slots(
        &mut self,
        kind: ValueKind,
        position: usize,
        row: usize,
        count: usize,
    ) -> Slots<'_> {
        let words = &mut self.words[self.columns[position].1..];
        let marks = &mut self.marks[position * self.stride..];
        Slots::new(kind, (words, marks, &mut self.heap), self.stride, row, count)
    }

    /// With `done` rows filled, makes room for the strings of the rest.
    pub(super) fn expect_more(&mut self, done: usize) {
        self.heap.expect_more(done, self.len);
    }

    /// Forgets each string bound that fails `holds`. The whole heap is tested first, so if `holds`
    /// accepts a text it must accept every part of that text.
    pub(super) fn retain_strings(&mut self, holds: impl Fn(&[u8]) -> bool) {
        if holds(self.heap.bytes()) {
            return;
        }
        for (position, &(shape, start)) in self.columns.iter().enumerate() {
            for row in (0..self.len).filter(|_| shape.kind == ValueKind::String) {
                let Marks { min, max, .. } = &mut self.marks[position * self.stride + row];
                for (array, mark) in [(1, min), (2, max)] {
                    let word = &mut self.words[start + array * self.stride + row];
                    if !holds(cast::<_, Span>(*word).get(self.heap.bytes())) {
                        (*word, *mark) = (0, Mark::Unknown);
                    }
                }
            }
        }
    }

    /// Makes every cell unknown again.
    pub(super) fn forget(&mut self) {
        self.words.fill(0);
        self.marks.fill(Marks::default());
        self.heap.clear();
    }

    /// The stripes covered, or `None` for the statistics of the file.
    pub fn stripes(&self) -> Option<Range<u64>> {
        self.stripes.clone()
    }

    /// Cells in each column.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn column_count(&self) -> usize {
        self.columns.len()
    }

    /// The column at `position` in the order they were asked for.
    ///
    /// # Panics
    /// If there is no such position.
    #[inline]
    pub fn column(&self, position: usize) -> ColumnStatistics<'_> {
        let (shape, start) = self.columns[position];
        let (bounds, sum) = Storage::of(shape.kind);
        let array = |arrays_before: usize| start + arrays_before * self.stride;
        ColumnStatistics {
            shape,
            counts: &self.words[start..][..self.len],
            marks: &self.marks[position * self.stride..][..self.len],
            min: self.values(array(1), bounds),
            max: self.values(array(1 + bounds.words()), bounds),
            sum: self.values(array(1 + 2 * bounds.words()), sum),
            heap: self.heap.bytes(),
        }
    }

    /// The array that begins at word `start`.
    #[inline(always)]
    fn values(&self, start: usize, storage: Storage) -> Values<'_> {
        let words = &self.words[start..][..self.len * storage.words()];
        match storage {
            Storage::None => Values::None,
            Storage::Integers => Values::Integers(cast_slice(words)),
            Storage::Doubles => Values::Doubles(cast_slice(words)),
            Storage::Decimals => Values::Decimals(cast_slice(words)),
            Storage::Timestamps => Values::Timestamps(cast_slice(words)),
            Storage::Spans => Values::Spans(cast_slice(words)),
        }
    }

    /// The columns from position `start` on.
    #[inline]
    pub fn columns(&self, start: usize) -> impl ExactSizeIterator<Item = ColumnStatistics<'_>> {
        (start..self.columns.len()).map(|position| self.column(position))
    }

    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&*self.columns)
            + size_of_val(&*self.words)
            + size_of_val(&*self.marks)
            + self.heap.memory_bytes()
    }
}

/// One value per stripe; zero where the mark is `Unknown`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Values<'a> {
    None,
    Integers(&'a [i64]),
    Doubles(&'a [f64]),
    Decimals(&'a [Int128]),
    Timestamps(&'a [Timestamp]),
    /// Into [`ColumnStatistics::heap`].
    Spans(&'a [Span]),
}

/// One column of a [`Statistics`] table; every slice has one element per stripe.
#[derive(Clone, Copy, Debug)]
pub struct ColumnStatistics<'a> {
    pub shape: ColumnShape,
    pub counts: &'a [u64],
    pub marks: &'a [Marks],
    pub min: Values<'a>,
    pub max: Values<'a>,
    pub sum: Values<'a>,
    /// Shared by all columns of the table.
    pub heap: &'a [u8],
}

impl<'a> ColumnStatistics<'a> {
    /// The cell of the table's stripe number `row`.
    #[inline]
    pub fn cell(&self, row: usize) -> Cell<'a> {
        let marks = self.marks[row];
        Cell {
            count: self.counts[row],
            marks,
            min: self.value(&self.min, row, marks.min),
            max: self.value(&self.max, row, marks.max),
            sum: self.value(&self.sum, row, marks.sum),
        }
    }

    #[inline(always)]
    fn value(&self, values: &Values<'a>, row: usize, mark: Mark) -> Value<'a> {
        match values {
            _ if mark == Mark::Unknown => Value::Unknown,
            Values::None => Value::Unknown,
            Values::Integers(values) => Value::Integer(values[row]),
            Values::Doubles(values) => Value::Double(values[row]),
            Values::Decimals(values) => Value::Decimal(values[row].into()),
            Values::Timestamps(values) => Value::Timestamp(values[row]),
            Values::Spans(spans) => Value::Bytes(spans[row].get(self.heap)),
        }
    }
}
