//! Cells of trusted statistics, as packed lists of marks and of values by type.

use std::ops::Range;

use bytemuck::cast;
use bytes::Bytes;

use super::Block;
use crate::memory::{Grow, reserve};
use crate::protobuf::{field_bytes, try_put_bytes, try_put_varint};
use crate::tail::{
    ColumnShape, ColumnStatistics, Mark, Marks, Nulls, Span, Statistics, ValueKind, Values,
};
use crate::wire::views::check::{LARGEST, bounded, lengths, swap_hint};
use crate::wire::views::encoding::{Field, Strings, Usual, Word};
use crate::{Result, ensure, error};

/// Its number in `StatisticsView`.
pub(super) const FIELD: u32 = 4;
/// Fields 3 to 7.
const MARK_LISTS: [&str; 5] = ["count_marks", "min_marks", "max_marks", "sum_marks", "nulls"];
/// Fields 9 to 11.
const PARTS: [&str; 3] = ["min", "max", "sum"];
/// Each by its number.
const MARKS: [Mark; 4] = [Mark::Unknown, Mark::Bound, Mark::Exact, Mark::Stored];
const NULLS: [Nulls; 4] = [Nulls::Unknown, Nulls::None, Nulls::Some, Nulls::All];
/// With the lists that hold the bounds and the sum.
const KINDS: [(ValueKind, List, List); 10] = [
    (ValueKind::None, List::None, List::None),
    (ValueKind::Boolean, List::Integers, List::Integers),
    (ValueKind::Integer, List::Integers, List::Integers),
    (ValueKind::Double, List::Doubles, List::Doubles),
    (ValueKind::Decimal, List::Decimals, List::Decimals),
    (ValueKind::Date, List::Integers, List::None),
    (ValueKind::Timestamp, List::Timestamps, List::None),
    (ValueKind::String, List::Strings, List::Integers),
    (ValueKind::Binary, List::None, List::Integers),
    (ValueKind::Collection, List::Integers, List::Integers),
];

/// The lists of `CellValues`.
#[derive(Clone, Copy, PartialEq, Eq)]
enum List {
    None,
    Integers,
    Doubles,
    Decimals,
    Timestamps,
    Strings,
}

/// How many values each [`List`] has, or has given out.
type Tally = [usize; 6];

/// Of the minimum, maximum and sum.
fn lists(kind: usize) -> [List; 3] {
    let (_, bounds, sum) = KINDS[kind];
    [bounds, bounds, sum]
}

/// Compiles a separate copy of `$work` for a `$height` of 1. Pages of the file's statistics and of
/// wide stripes have one row, and setting up a loop over rows would cost more than the cell.
macro_rules! by_height {
    ($height:ident, $work:expr) => {
        match $height {
            1 => {
                let $height = 1;
                $work
            }
            _ => $work,
        }
    };
}

/// What a cell takes in a page, without its strings.
pub(super) fn cell_bytes(kind: ValueKind) -> usize {
    let value_bytes = |list| match list {
        List::None | List::Strings => 0,
        List::Integers | List::Doubles => 8,
        List::Decimals => 16,
        List::Timestamps => 12,
    };
    size_of::<Marks>()
        + size_of::<u64>()
        + lists(kind as usize).map(value_bytes).iter().sum::<usize>()
}

pub(super) fn add_sizes(column: &ColumnStatistics<'_>, first_row: usize, sizes: &mut [usize]) {
    let fixed = cell_bytes(column.shape.kind);
    sizes.iter_mut().for_each(|size| *size += fixed);
    for values in [column.min, column.max] {
        if let Values::Spans(spans) = values {
            for (size, span) in sizes.iter_mut().zip(&spans[first_row..]) {
                *size += field_bytes(7, span.length as usize);
            }
        }
    }
}

/// The lists of a `CellValues` as they are written.
#[derive(Default)]
struct Written {
    /// Fields 1 to 5.
    words: [Vec<Word>; 5],
    nanos: Vec<[u8; 4]>,
    strings: Vec<u8>,
}

impl Written {
    #[inline(always)]
    fn append(&mut self, values: Values<'_>, rows: Range<usize>, heap: &[u8]) -> Result<()> {
        let [integers, doubles, lows, highs, seconds] = &mut self.words;
        match values {
            Values::None => Ok(()),
            Values::Integers(all) => {
                integers.try_extend(all[rows].iter().map(|it| it.to_le_bytes()))
            }
            Values::Doubles(all) => doubles.try_extend(all[rows].iter().map(|it| it.to_le_bytes())),
            Values::Decimals(all) => {
                lows.try_extend(all[rows.clone()].iter().map(|it| it.low.to_le_bytes()))?;
                highs.try_extend(all[rows].iter().map(|it| it.high.to_le_bytes()))
            }
            Values::Timestamps(all) => {
                seconds.try_extend(all[rows.clone()].iter().map(|it| it.seconds.to_le_bytes()))?;
                self.nanos.try_extend(all[rows].iter().map(|it| (it.nanos as u32).to_le_bytes()))
            }
            Values::Spans(all) => all[rows]
                .iter()
                .try_for_each(|span| try_put_bytes(&mut self.strings, 7, span.get(heap))),
        }
    }

    fn fields(&self) -> [Field<'_>; 7] {
        std::array::from_fn(|at| match at {
            0..5 => Field::Bytes(at as u32 + 1, self.words[at].as_flattened()),
            5 => Field::Bytes(6, self.nanos.as_flattened()),
            _ => Field::Encoded(&self.strings),
        })
    }
}

/// Hands `page` the `TrustedCells` of `block`.
pub(super) fn fill(
    table: &Statistics,
    block: &Block,
    page: impl FnOnce(Field<'_>) -> Result<Bytes>,
) -> Result<Bytes> {
    let (width, height) = (block.columns.len(), block.rows.len());
    let (mut kinds, mut scales, mut counts, mut marks) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    reserve(&mut kinds, width)?;
    reserve(&mut counts, width * height)?;
    reserve(&mut marks, width * height)?;
    let mut parts: [Written; 3] = Default::default();
    for column in table.columns(block.columns.start).take(width) {
        kinds.push(column.shape.kind as u8);
        try_put_varint(&mut scales, column.shape.scale)?;
        by_height!(height, {
            let rows = block.rows.start..block.rows.start + height;
            let [min, max, sum] = &mut parts;
            counts.extend(column.counts[rows.clone()].iter().map(|count| count.to_le_bytes()));
            marks.extend_from_slice(&column.marks[rows.clone()]);
            min.append(column.min, rows.clone(), column.heap)?;
            max.append(column.max, rows.clone(), column.heap)?;
            sum.append(column.sum, rows, column.heap)?;
        });
    }
    check_counts(&counts)?;
    let mut picked = Vec::new();
    reserve(&mut picked, size_of_val(&*marks))?;
    picked.extend(marks.iter().map(|marks| marks.count as u8));
    picked.extend(marks.iter().map(|marks| marks.min as u8));
    picked.extend(marks.iter().map(|marks| marks.max as u8));
    picked.extend(marks.iter().map(|marks| marks.sum as u8));
    picked.extend(marks.iter().map(|marks| marks.nulls as u8));
    let marks = |at: usize| Field::Bytes(at as u32 + 3, &picked[at * marks.len()..][..marks.len()]);
    let [min, max, sum] = parts.each_ref().map(Written::fields);
    let cells = [
        Field::Bytes(1, &kinds),
        Field::Bytes(2, &scales),
        marks(0),
        marks(1),
        marks(2),
        marks(3),
        marks(4),
        Field::Bytes(8, counts.as_flattened()),
        Field::Message(9, &min),
        Field::Message(10, &max),
        Field::Message(11, &sum),
    ];
    page(Field::Message(FIELD, &cells))
}

fn check_counts(counts: &[Word]) -> Result<()> {
    let counts = counts.iter().copied().map(u64::from_le_bytes);
    if counts.clone().fold(0, |bits, count| bits | count) <= LARGEST {
        return Ok(());
    }
    let check = |(at, count)| bounded(format_args!("counts[{at}]"), count, 0..=LARGEST).map(drop);
    counts.enumerate().try_for_each(check)
}

/// A `CellValues`.
struct Part<'a> {
    integers: &'a [Word],
    doubles: &'a [Word],
    decimal_lows: &'a [Word],
    decimal_highs: &'a [Word],
    seconds: &'a [Word],
    nanos: &'a [[u8; 4]],
    strings: Strings<'a>,
}

impl<'a> Part<'a> {
    fn read(values: &'a [u8], strings: usize) -> Option<Self> {
        Usual::read(values, |fields| {
            Some(Self {
                integers: fields.words(1)?,
                doubles: fields.words(2)?,
                decimal_lows: fields.words(3)?,
                decimal_highs: fields.words(4)?,
                seconds: fields.words(5)?,
                nanos: fields.words(6)?,
                strings: fields.strings(7, strings)?,
            })
        })
    }

    fn check(&self, tally: &Tally) -> Result<()> {
        const SECOND: u32 = 1_000_000_000;
        for (list, field, length) in [
            (List::Integers, "integers", self.integers.len()),
            (List::Doubles, "doubles", self.doubles.len()),
            (List::Decimals, "decimal_lows", self.decimal_lows.len()),
            (List::Decimals, "decimal_highs", self.decimal_highs.len()),
            (List::Timestamps, "seconds", self.seconds.len()),
            (List::Timestamps, "nanos", self.nanos.len()),
            (List::Strings, "strings", self.strings.len()),
        ] {
            lengths(tally[list as usize] as u64, &[(field, length)])?;
        }
        let mut nanos = self.nanos.iter().copied().map(u32::from_le_bytes).enumerate();
        if let Some((at, nanos)) = nanos.find(|&(_, nanos)| nanos >= SECOND) {
            let hint = swap_hint(nanos.swap_bytes() < SECOND);
            return Err(error!(Corrupt, "nanos[{at}] is {nanos}, a second or more{hint}"));
        }
        Ok(())
    }

    #[inline(always)]
    fn decimal(&self, at: usize) -> [u64; 2] {
        [u64::from_le_bytes(self.decimal_lows[at]), u64::from_le_bytes(self.decimal_highs[at])]
    }

    #[inline(always)]
    fn timestamp(&self, at: usize) -> [u64; 2] {
        [u64::from_le_bytes(self.seconds[at]), u32::from_le_bytes(self.nanos[at]).into()]
    }

    /// Copies the values from `first` of `list` into `words`, leaving those marked unknown zero.
    /// `shift` is where the strings are in the table's heap.
    #[inline(always)]
    fn copy(&self, list: List, first: usize, marks: &[u8], shift: u32, words: &mut [u64]) {
        #[inline(always)]
        fn fill<T: Default>(slots: &mut [T], marks: &[u8], values: impl Iterator<Item = T>) {
            for ((slot, &mark), value) in slots.iter_mut().zip(marks).zip(values) {
                *slot = if mark == 0 { T::default() } else { value };
            }
        }
        let (all, word) = (first..first + marks.len(), |word: &Word| u64::from_le_bytes(*word));
        match list {
            List::None => {}
            List::Integers => fill(words, marks, self.integers[all].iter().map(word)),
            List::Doubles => fill(words, marks, self.doubles[all].iter().map(word)),
            List::Decimals => fill(words.as_chunks_mut().0, marks, all.map(|at| self.decimal(at))),
            List::Timestamps => {
                fill(words.as_chunks_mut().0, marks, all.map(|at| self.timestamp(at)));
            }
            List::Strings => {
                let shifted = |span: &Span| cast(Span { offset: span.offset + shift, ..*span });
                fill(words, marks, self.strings.spans[all].iter().map(shifted));
            }
        }
    }
}

/// A `TrustedCells`.
pub(super) struct Cells<'a> {
    kinds: Vec<u32>,
    scales: Vec<u32>,
    /// As in [`MARK_LISTS`].
    marks: [&'a [u8]; 5],
    counts: &'a [Word],
    /// As in [`PARTS`].
    parts: [Part<'a>; 3],
}

impl<'a> Cells<'a> {
    pub(super) fn read(cells: &'a [u8]) -> Option<Self> {
        Usual::read(cells, |fields| {
            let (kinds, scales, mut marks) = (fields.numbers(1)?, fields.numbers(2)?, [&[][..]; 5]);
            for (field, list) in (3..).zip(&mut marks) {
                *list = fields.bytes(field)?;
            }
            let counts = fields.words(8)?;
            let mut part = |field, strings| Part::read(fields.bytes(field)?, strings);
            let parts = [part(9, counts.len())?, part(10, counts.len())?, part(11, 0)?];
            Some(Self { kinds, scales, marks, counts, parts })
        })
    }

    pub(super) fn check(&self, width: u64, height: u64) -> Result<()> {
        lengths(width, &[("kinds", self.kinds.len()), ("scales", self.scales.len())])?;
        if let Some(kind) = self.kinds.iter().find(|&&kind| kind as usize >= KINDS.len()) {
            return Err(error!(Unsupported, "kinds has {kind}, which is unknown to this release"));
        }
        let count = width.saturating_mul(height);
        lengths(count, &[("counts", self.counts.len())])?;
        check_counts(self.counts)?;
        for (field, marks) in MARK_LISTS.into_iter().zip(self.marks) {
            lengths(count, &[(field, marks.len())])?;
            let highest = marks.iter().fold(0, |highest, &mark| mark.max(highest));
            ensure!((highest as usize) < MARKS.len(), Corrupt, "{field} has a byte of {highest}");
        }
        let (height, mut of_kind) = (height as usize, [0; KINDS.len()]);
        self.kinds.iter().for_each(|&kind| of_kind[kind as usize] += height);
        for (part, name) in PARTS.into_iter().enumerate() {
            let mut tally = Tally::default();
            (0..KINDS.len()).for_each(|kind| tally[lists(kind)[part] as usize] += of_kind[kind]);
            self.parts[part].check(&tally).map_err(|error| error.within(name))?;
        }
        by_height!(height, self.check_columns(height))
    }

    /// Refuses a mark without a value, a minimum above its maximum, and a bound that is NaN.
    #[inline(always)]
    fn check_columns(&self, height: usize) -> Result<()> {
        let mut taken = Tally::default();
        for (at, &kind) in self.kinds.iter().enumerate() {
            let (cells, lists) = (at * height..at * height + height, lists(kind as usize));
            for part in (0..PARTS.len()).filter(|&part| lists[part] == List::None) {
                ensure!(
                    self.marks[part + 1][cells.clone()].iter().fold(0, |bits, it| bits | it) == 0,
                    Corrupt,
                    "{} marks a value that kinds[{at}] does not have",
                    MARK_LISTS[part + 1]
                );
            }
            let (list, first) = (lists[0], taken[lists[0] as usize]);
            taken[list as usize] += height;
            let in_order = match list {
                List::None => true,
                List::Integers => {
                    self.in_order(cells, first, |part, at| i64::from_le_bytes(part.integers[at]))
                }
                List::Doubles => {
                    self.in_order(cells, first, |part, at| f64::from_le_bytes(part.doubles[at]))
                }
                List::Decimals => self.in_order(cells, first, |part, at| {
                    let [low, high] = part.decimal(at);
                    (high as i64, low)
                }),
                List::Timestamps => self.in_order(cells, first, |part, at| {
                    let [seconds, nanos] = part.timestamp(at);
                    (seconds as i64, nanos)
                }),
                List::Strings => self.in_order(cells, first, |part, at| {
                    // The first bytes mostly differ, which spares a call of `memcmp`.
                    let bytes = part.strings.get(at);
                    (bytes.first().copied(), bytes)
                }),
            };
            ensure!(in_order, Corrupt, "min is above max, or a bound is NaN, for column_ids[{at}]");
        }
        Ok(())
    }

    /// Whether the bounds of `cells`, which start at `first` of their list, are in order. A bound
    /// whose other is unknown is compared with itself, which only NaN fails.
    #[inline(always)]
    fn in_order<T: PartialOrd + Copy>(
        &self,
        cells: Range<usize>,
        first: usize,
        value: impl Fn(&Part<'a>, usize) -> T,
    ) -> bool {
        let marks = self.marks[1][cells.clone()].iter().zip(&self.marks[2][cells]);
        (first..).zip(marks).all(|(at, marks)| {
            let (min, max) = (value(&self.parts[0], at), value(&self.parts[1], at));
            let (low, high) = match marks {
                (0, 0) => return true,
                (_, 0) => (min, min),
                (0, _) => (max, max),
                _ => (min, max),
            };
            low <= high
        })
    }

    pub(super) fn shape(&self, at: usize, id: u32) -> ColumnShape {
        ColumnShape { id, kind: KINDS[self.kinds[at] as usize].0, scale: self.scales[at] }
    }

    /// Copies checked cells to `block` of `table`. A failure changes none.
    pub(super) fn join(&self, block: &Block, table: &mut Statistics) -> Result<()> {
        table.heap.make_room(self.parts.iter().map(|part| part.strings.bytes.len()).sum())?;
        let mut shift =
            |part: usize| Result::Ok(table.heap.push(self.parts[part].strings.bytes)?.offset);
        let shifts = [shift(0)?, shift(1)?, 0];
        let height = block.rows.len();
        by_height!(height, self.copy(block, height, shifts, table));
        Ok(())
    }

    #[inline(always)]
    fn copy(&self, block: &Block, height: usize, shifts: [u32; 3], table: &mut Statistics) {
        let mut taken = [Tally::default(); 3];
        for (at, (column, &kind)) in block.columns.clone().zip(&self.kinds).enumerate() {
            let slots = table.slots(KINDS[kind as usize].0, column, block.rows.start, height);
            let cells = at * height..at * height + height;
            for (slot, count) in slots.counts.iter_mut().zip(&self.counts[cells.clone()]) {
                *slot = u64::from_le_bytes(*count);
            }
            let marks = |list: usize| &self.marks[list][cells.clone()];
            let [count, min, max, sum, nulls] = [marks(0), marks(1), marks(2), marks(3), marks(4)];
            for (row, slot) in slots.marks[..height].iter_mut().enumerate() {
                let mark = |list: &[u8]| MARKS[usize::from(list[row] & 3)];
                *slot = Marks {
                    count: mark(count),
                    min: mark(min),
                    max: mark(max),
                    sum: mark(sum),
                    nulls: NULLS[usize::from(nulls[row] & 3)],
                };
            }
            let (lists, slots) = (lists(kind as usize), [slots.min, slots.max, slots.sum]);
            for (part, marks) in [min, max, sum].into_iter().enumerate() {
                let first = &mut taken[part][lists[part] as usize];
                self.parts[part].copy(lists[part], *first, marks, shifts[part], slots[part]);
                *first += height;
            }
        }
    }
}
