//! A condition on one column, and what one stripe's statistics say about it.

use std::ops::Range;

use super::Reason;
use crate::plan::ranges::{Key, Ranges, double_key, time_key};
use crate::tail::{ColumnStatistics, Mark, Nulls, ValueKind, Values};

/// The rows for which a condition on one column may be true.
#[derive(Clone, Debug)]
pub(super) struct Check {
    pub column: u32,
    pub nulls: bool,
    /// `None` if only a null can pass. Empty ranges say less: they rule out only stripes with
    /// bounds, because without bounds there may be a NaN or a padded CHAR, which follow no order.
    pub values: Option<Ranges>,
}

impl Check {
    /// The AND of checks on `column` if `all`, and otherwise their OR.
    pub fn join(column: u32, checks: impl IntoIterator<Item = Self>, all: bool) -> Self {
        let (mut nulls, mut has_values, mut sets) = (all, all, Vec::new());
        let both = |a: bool, b: bool| if all { a && b } else { a || b };
        for check in checks {
            (nulls, has_values) =
                (both(nulls, check.nulls), both(has_values, check.values.is_some()));
            sets.extend(check.values);
        }
        Self { column, nulls, values: has_values.then(|| Ranges::join(sets, all)) }
    }

    /// Reports on each of the `cells` in turn, with one loop for each type of bound.
    #[inline]
    pub fn judge(
        &self,
        column: &ColumnStatistics<'_>,
        cells: Range<usize>,
        report: impl FnMut(Reason),
    ) {
        let number = Key::Number;
        match (column.min, column.max) {
            (Values::Integers(min), Values::Integers(max))
                if column.shape.kind != ValueKind::Collection =>
            {
                self.scan(column, cells, [min, max], |value| number(value.into()), report);
            }
            (Values::Doubles(min), Values::Doubles(max)) => {
                self.scan(column, cells, [min, max], |value| number(double_key(value)), report);
            }
            (Values::Decimals(min), Values::Decimals(max)) => {
                self.scan(column, cells, [min, max], |value| number(value.into()), report);
            }
            (Values::Timestamps(min), Values::Timestamps(max)) => {
                self.scan(
                    column,
                    cells,
                    [min, max],
                    |time| number(time_key(time.seconds, time.nanos)),
                    report,
                );
            }
            (Values::Spans(min), Values::Spans(max)) => {
                self.scan(
                    column,
                    cells,
                    [min, max],
                    |span| Key::Bytes(span.get(column.heap)),
                    report,
                );
            }
            _ => cells.map(|cell| self.reason(column, cell, None, None)).for_each(report),
        }
    }

    #[inline(always)]
    fn scan<'a, T: Copy>(
        &self,
        column: &ColumnStatistics<'_>,
        cells: Range<usize>,
        [min, max]: [&[T]; 2],
        key: impl Fn(T) -> Key<&'a [u8]>,
        mut report: impl FnMut(Reason),
    ) {
        for cell in cells {
            let marks = column.marks[cell];
            let min = marks.min.limits_rows().then(|| key(min[cell]));
            let max = marks.max.limits_rows().then(|| key(max[cell]));
            report(self.reason(column, cell, min, max));
        }
    }

    #[inline(always)]
    fn reason(
        &self,
        column: &ColumnStatistics<'_>,
        cell: usize,
        min: Option<Key<&[u8]>>,
        max: Option<Key<&[u8]>>,
    ) -> Reason {
        let marks = column.marks[cell];
        if self.nulls && marks.nulls != Nulls::None {
            return if marks.nulls == Nulls::Unknown {
                Reason::NoStatistics
            } else {
                Reason::MayHaveNulls
            };
        }
        let Some(ranges) = &self.values else {
            return if self.nulls { Reason::NoNulls } else { Reason::NeverTrue };
        };
        if min.is_some() || max.is_some() {
            return match ranges.overlaps(min, max) {
                false => Reason::OutsideBounds,
                true if ranges.is_all() => Reason::MayHaveValues,
                true => Reason::WithinBounds,
            };
        }
        match marks.nulls {
            Nulls::All => Reason::AllNull,
            Nulls::None if marks.count == Mark::Exact && column.counts[cell] == 0 => Reason::NoRows,
            Nulls::None | Nulls::Some if ranges.is_all() => Reason::MayHaveValues,
            _ => Reason::NoStatistics,
        }
    }
}
