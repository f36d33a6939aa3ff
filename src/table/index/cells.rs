//! The piece that holds one column's trusted statistics, for a page's files or for their stripes.

use std::ops::Range;

use bytemuck::{cast, cast_slice};
use bytes::Bytes;

use super::encoding::{Input, Output};
use crate::tail::{ColumnStatistics, Mark, Marks, Nulls, Span, Statistics, ValueKind, Values};
use crate::{Result, ensure};

const MARKS: [Mark; 4] = [Mark::Unknown, Mark::Bound, Mark::Exact, Mark::Unknown];
const NULLS: [Nulls; 4] = [Nulls::Unknown, Nulls::None, Nulls::Some, Nulls::All];

/// Packs a cell's marks into one number. Values that are fit only for estimates become unknown,
/// since they decide nothing in a plan.
fn pack(Marks { count, min, max, sum, nulls }: Marks) -> u64 {
    let kept = [count, min, max, sum].map(|mark| u64::from(mark.limits_rows()) * mark as u64);
    kept.iter().rev().fold(nulls as u64, |packed, mark| packed << 2 | mark)
}

#[inline]
fn unpack(packed: u64) -> Marks {
    let [count, min, max, sum] = [0, 2, 4, 6].map(|shift| MARKS[(packed >> shift & 3) as usize]);
    Marks { count, min, max, sum, nulls: NULLS[(packed >> 8 & 3) as usize] }
}

/// The values as 64-bit words, and the number of words in each.
fn words(values: Values<'_>) -> (&[u64], usize) {
    match values {
        Values::None | Values::Spans(_) => (&[], 0),
        Values::Integers(values) => (cast_slice(values), 1),
        Values::Doubles(values) => (cast_slice(values), 1),
        Values::Decimals(values) => (cast_slice(values), 2),
        Values::Timestamps(values) => (cast_slice(values), 2),
    }
}

/// The minima, maxima or sums of a column (`which` is 0, 1 or 2), and whether the one in `cell` is
/// exact or a bound.
fn part<'a>(column: &ColumnStatistics<'a>, which: usize, cell: usize) -> (Values<'a>, bool) {
    let Marks { min, max, sum, .. } = column.marks[cell];
    ([column.min, column.max, column.sum][which], [min, max, sum][which].limits_rows())
}

/// Writes the chosen cells of some tables' columns, which must all be of one kind, as one list.
pub(super) fn encode(runs: &[(ColumnStatistics<'_>, Range<usize>)]) -> Result<Output> {
    let mut out = Output::default();
    let cells = runs.iter().flat_map(|(column, run)| run.clone().map(move |cell| (column, cell)));
    out.numbers(cells.clone().map(|(column, cell)| pack(column.marks[cell])))?;
    out.numbers(cells.clone().map(|(column, cell)| {
        if column.marks[cell].count.limits_rows() { column.counts[cell] } else { 0 }
    }))?;
    let Some((first, _)) = runs.first() else { return Ok(out) };
    for (which, values) in [first.min, first.max, first.sum].into_iter().enumerate() {
        if let Values::Spans(_) = values {
            out.texts(cells.clone().map(|(column, cell)| match part(column, which, cell) {
                (Values::Spans(spans), true) => spans[cell].get(column.heap),
                _ => &[],
            }))?;
        }
        let width = words(values).1;
        for word in 0..width {
            out.numbers(cells.clone().map(|(column, cell)| match part(column, which, cell) {
                (values, true) => words(values).0[cell * width + word],
                _ => 0,
            }))?;
        }
    }
    Ok(out)
}

/// Fills the column at `position` of `table`, all of whose cells the piece holds.
pub(super) fn decode(piece: Bytes, table: &mut Statistics, position: usize) -> Result<()> {
    let (mut input, count) = (Input(piece), table.len());
    let kind = table.column(position).shape.kind;
    let [marks, counts] = input.lists(count)?;
    let slots = table.slots(kind, position, 0, count);
    for (cell, (mark, count)) in slots.marks.iter_mut().zip(slots.counts.iter_mut()).enumerate() {
        (*mark, *count) = (unpack(marks.get(cell)), counts.get(cell));
    }
    ensure!(slots.counts.iter().all(|&count| count <= i64::MAX as u64), Corrupt, "too many values");
    for which in 0..3 {
        let mut texts = None;
        if kind == ValueKind::String && which < 2 {
            let found = input.texts(count)?;
            texts = Some((table.heap.push(&found.bytes)?.offset, found.ends));
        }
        let slots = table.slots(kind, position, 0, count);
        let words = [slots.min, slots.max, slots.sum].into_iter().nth(which).unwrap_or_default();
        if let Some((start, ends)) = texts {
            for (word, [from, to]) in words.iter_mut().zip(ends.array_windows()) {
                *word = cast(Span { offset: start + from, length: to - from });
            }
            continue;
        }
        let width = words.len() / count.max(1);
        for word in 0..width {
            let values = input.numbers(count)?;
            for (cell, value) in words.chunks_exact_mut(width).zip(values.iter()) {
                cell[word] = value;
            }
        }
        let has_valid_nanos = |time: &[u64]| time[1] < 1_000_000_000;
        ensure!(
            kind != ValueKind::Timestamp || words.chunks_exact(2).all(has_valid_nanos),
            Corrupt,
            "a timestamp has a second or more of nanoseconds"
        );
    }
    Ok(())
}
