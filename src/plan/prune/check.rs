//! A condition on one column, and what the statistics of one zone say about it.

use std::ops::Range;

use super::Reason;
use super::accepted::Accepted;
use crate::Result;
use crate::plan::bloom::KeptProbes;
use crate::plan::ranges::{Key, double_key, time_key};
use crate::tail::{ColumnStatistics, Mark, Nulls, ValueKind, Values};

/// A zone's minimum and maximum, where they are known.
pub(crate) type Bounds<'a> = [Option<Key<&'a [u8]>>; 2];

/// The rows for which a condition on one column is true.
#[derive(Debug)]
pub(crate) struct Check {
    pub column: u32,
    /// Whether a null passes.
    pub(in crate::plan) nulls: bool,
    pub(in crate::plan) values: Accepted,
    pub(in crate::plan) probes: KeptProbes,
}

impl Check {
    pub(super) fn new(column: u32, nulls: bool, values: Accepted) -> Self {
        Self { column, nulls, values, probes: KeptProbes::default() }
    }

    /// Whether it comes from `=` or IN, so that Bloom filters can help to decide it.
    pub fn is_lookup(&self) -> bool {
        self.values.is_lookup
    }

    /// The AND of checks on `column` if `all`, and otherwise their OR.
    pub(super) fn join(
        column: u32,
        checks: impl IntoIterator<Item = Self>,
        all: bool,
    ) -> Result<Self> {
        let mut nulls = all;
        let parts = checks.into_iter().map(|check| {
            nulls = if all { nulls && check.nulls } else { nulls || check.nulls };
            check.values
        });
        let values = Accepted::join(parts, all)?;
        Ok(Self::new(column, nulls, values))
    }

    /// Tells `report`, for each of the `cells` in turn, why the zone stays or goes and whether all
    /// of its rows pass. `is_ruled_out` is asked for the zones in which a Bloom filter could
    /// decide.
    #[inline]
    pub(super) fn judge(
        &self,
        column: Option<&ColumnStatistics<'_>>,
        cells: Range<usize>,
        is_ruled_out: &dyn Fn(&Self, usize, Bounds<'_>) -> bool,
        mut report: impl FnMut(Reason, bool),
    ) {
        let Some(column) = column else {
            return cells.for_each(|_| report(Reason::NoStatistics, false));
        };
        let each = std::convert::identity(
            #[inline(always)]
            |cell: usize, bounds: Bounds<'_>| {
                let reason = self.reason(column, cell, bounds);
                let nulls = column.marks[cell].nulls;
                let all_pass = reason.keeps() && self.all_pass(nulls, bounds);
                let needs_a_listed_value =
                    self.values.is_lookup && (!self.nulls || nulls == Nulls::None);
                match reason.keeps() && !all_pass && needs_a_listed_value {
                    true if is_ruled_out(self, cell, bounds) => report(Reason::NotInFilter, false),
                    _ => report(reason, all_pass),
                }
            },
        );
        for_each_cell(column, cells, each);
    }

    #[inline(always)]
    fn reason(&self, column: &ColumnStatistics<'_>, cell: usize, [min, max]: Bounds<'_>) -> Reason {
        let marks = column.marks[cell];
        if self.nulls && marks.nulls != Nulls::None {
            return if marks.nulls == Nulls::Unknown {
                Reason::NoStatistics
            } else {
                Reason::MayHaveNulls
            };
        }
        let Some(ranges) = &self.values.possible else {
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

    #[inline(always)]
    fn all_pass(&self, nulls: Nulls, bounds: Bounds<'_>) -> bool {
        let values_pass = || match (&self.values.certain, bounds) {
            _ if self.values.any_value || nulls == Nulls::All => true,
            (Some(certain), [Some(min), Some(max)]) => certain.covers(min, max),
            _ => false,
        };
        (self.nulls || nulls == Nulls::None) && values_pass()
    }
}

/// Hands `each` the bounds of each of the `cells`, with one loop for each type of bound.
#[inline(always)]
fn for_each_cell<'a>(
    column: &ColumnStatistics<'a>,
    cells: Range<usize>,
    mut each: impl FnMut(usize, Bounds<'a>),
) {
    macro_rules! scan {
        ($min:ident, $max:ident, |$value:ident| $key:expr) => {
            for cell in cells {
                let marks = column.marks[cell];
                let bound = |mark: Mark, $value| mark.limits_rows().then(|| $key);
                each(cell, [bound(marks.min, $min[cell]), bound(marks.max, $max[cell])]);
            }
        };
    }
    match (column.min, column.max) {
        (Values::Integers(min), Values::Integers(max))
            if column.shape.kind != ValueKind::Collection =>
        {
            scan!(min, max, |value| Key::Number(i128::from(value)))
        }
        (Values::Doubles(min), Values::Doubles(max)) => {
            scan!(min, max, |value| Key::Number(double_key(value)))
        }
        (Values::Decimals(min), Values::Decimals(max)) => {
            scan!(min, max, |value| Key::Number(i128::from(value)))
        }
        (Values::Timestamps(min), Values::Timestamps(max)) => {
            scan!(min, max, |time| Key::Number(time_key(time)))
        }
        (Values::Spans(min), Values::Spans(max)) => {
            scan!(min, max, |span| Key::Bytes(crate::tail::Span::get(span, column.heap)))
        }
        _ => cells.for_each(|cell| each(cell, [None, None])),
    }
}
