//! What a census says of one column, and how the figures of two sets of rows add up.

use std::cmp::Ordering;

use crate::Result;
use crate::plan::aggregate::order;
use crate::plan::{Literal, ValueType};
use crate::table::binding::family;
use crate::table::output::shown;
use crate::tail::{Cell, Mark, Nulls, TypeKind, Value};

/// How far a figure can be relied on, from the best to the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// What a scan of the rows would give.
    #[default]
    Exact = 1,
    /// No value lies beyond this minimum or maximum, and no true count is above this count.
    Bound = 2,
    /// It leaves out the files or stripes that have no trusted statistic.
    Partial = 3,
    /// None has one.
    Unknown = 4,
}

/// A minimum or a maximum. It is NULL if there are no values, or none is known.
#[derive(Clone, Debug, PartialEq)]
pub struct Extreme {
    pub value: Literal,
    pub certainty: Certainty,
}

impl Default for Extreme {
    fn default() -> Self {
        Self { value: Literal::Null, certainty: Certainty::Exact }
    }
}

impl Extreme {
    const UNKNOWN: Self = Self { value: Literal::Null, certainty: Certainty::Unknown };

    fn of(bound: Value<'_>, mark: Mark, value_type: ValueType) -> Result<Self> {
        let certainty = if mark == Mark::Exact { Certainty::Exact } else { Certainty::Bound };
        let value = shown(bound, value_type)?.filter(|_| mark.limits_rows());
        Ok(value.map_or(Self::UNKNOWN, |value| Self { value, certainty }))
    }

    /// Gives it as a value of the `table`'s type, and says whether that was possible. Of two ways
    /// to read it, the one that lies further `outward` is kept, as a bound.
    fn widen(&mut self, table: ValueType, outward: Ordering) -> bool {
        let decimal = |unscaled: i128, scale: i32| {
            let places = table.scale.checked_sub(scale.try_into().ok()?)?;
            let unscaled = unscaled.checked_mul(10i128.checked_pow(places)?)?;
            Some(Literal::Decimal { unscaled, scale: table.scale as i32 })
        };
        let widened = match (&self.value, table.kind) {
            (&Literal::Integer(value), TypeKind::Decimal) => decimal(value.into(), 0),
            (&Literal::Decimal { unscaled, scale }, TypeKind::Decimal) => decimal(unscaled, scale),
            (&Literal::Integer(value), TypeKind::Double) => Some(Literal::Double(value as f64)),
            // Most readers cast a float to a double, but ORC Java parses its shortest text.
            (&Literal::Float(value), TypeKind::Double) => {
                let cast = f64::from(value);
                let parsed = value.to_string().parse().unwrap_or(cast);
                if parsed != cast {
                    self.certainty = self.certainty.max(Certainty::Bound);
                }
                let is_outward = parsed.partial_cmp(&cast) == Some(outward);
                Some(Literal::Double(if is_outward { parsed } else { cast }))
            }
            _ => None,
        };
        widened.map(|value| self.value = value).is_some()
    }

    /// Keeps the one of both that lies further `outward`.
    fn add(&mut self, other: Self, outward: Ordering) {
        let has_gaps = self.certainty.max(other.certainty) >= Certainty::Partial;
        let takes_other = match order(&other.value, &self.value) {
            Some(Ordering::Equal) => other.certainty < self.certainty,
            Some(side) => side == outward,
            None => self.value == Literal::Null,
        };
        if takes_other {
            *self = other;
        }
        if has_gaps {
            let is_known = self.value != Literal::Null;
            self.certainty = if is_known { Certainty::Partial } else { Certainty::Unknown };
        }
    }
}

/// The counts and bounds of a column in some rows. The default is that of no rows.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Values {
    /// The rows in which it is not NULL.
    pub count: u64,
    pub nulls: u64,
    /// Of both counts.
    pub certainty: Certainty,
    pub min: Extreme,
    pub max: Extreme,
}

impl Values {
    pub(super) const UNKNOWN: Self = Self {
        count: 0,
        nulls: 0,
        certainty: Certainty::Unknown,
        min: Extreme::UNKNOWN,
        max: Extreme::UNKNOWN,
    };

    /// What `cell` proves of `rows` rows.
    pub(super) fn of(cell: &Cell<'_>, rows: u64, value_type: ValueType) -> Result<Self> {
        let count = match (cell.marks.count, cell.marks.nulls) {
            _ if rows == 0 => Some(0),
            (Mark::Exact, _) => Some(cell.count.min(rows)),
            (_, Nulls::None) => Some(rows),
            (_, Nulls::All) => Some(0),
            _ => None,
        };
        if count == Some(0) {
            return Ok(Self { nulls: rows, ..Self::default() });
        }
        Ok(Self {
            count: count.unwrap_or(0),
            nulls: count.map_or(0, |count| rows - count),
            certainty: if count.is_some() { Certainty::Exact } else { Certainty::Unknown },
            min: Extreme::of(cell.min, cell.marks.min, value_type)?,
            max: Extreme::of(cell.max, cell.marks.max, value_type)?,
        })
    }

    /// Whether each figure is at least a bound.
    pub(super) fn is_complete(&self) -> bool {
        self.certainty.max(self.min.certainty).max(self.max.certainty) <= Certainty::Bound
    }

    /// Adds the values of other rows, whose bounds must be of a type that compares with these.
    pub(super) fn add(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.nulls = self.nulls.saturating_add(other.nulls);
        self.certainty = match self.certainty.max(other.certainty) {
            Certainty::Unknown if self.count > 0 || self.nulls > 0 => Certainty::Partial,
            worst => worst,
        };
        self.min.add(other.min, Ordering::Less);
        self.max.add(other.max, Ordering::Greater);
    }

    /// Takes each figure from `other`, which describes the same rows, where that is more certain.
    pub(super) fn improve(&mut self, other: Self) {
        if other.certainty < self.certainty {
            (self.count, self.nulls, self.certainty) = (other.count, other.nulls, other.certainty);
        }
        for (own, other) in [(&mut self.min, other.min), (&mut self.max, other.max)] {
            if other.certainty < own.certainty {
                *own = other;
            }
        }
    }

    /// Makes each figure a bound at best, for rows of which some may have been deleted.
    pub(super) fn loosen(&mut self) {
        for certainty in [&mut self.certainty, &mut self.min.certainty, &mut self.max.certainty] {
            *certainty = Certainty::Bound.max(*certainty);
        }
    }

    /// Gives the bounds of a column of the `stored` type in the `table`'s type. Those that cannot
    /// be given so stay as they are if the two types compare, and are forgotten otherwise.
    pub(super) fn convert(&mut self, stored: ValueType, table: ValueType) {
        for (end, outward) in [(&mut self.min, Ordering::Less), (&mut self.max, Ordering::Greater)]
        {
            let is_kept = end.widen(table, outward) || family(stored) == family(table);
            if !is_kept && end.value != Literal::Null {
                *end = Extreme::UNKNOWN;
            }
        }
    }
}

/// The stored bytes of a column's streams, with those of all that lies within it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sizes {
    pub data: u64,
    pub row_index: u64,
    pub bloom_filter: u64,
    /// The files in which it has Bloom filters.
    pub bloom_filter_files: u64,
}

impl Sizes {
    pub fn total(&self) -> u64 {
        self.data.saturating_add(self.row_index).saturating_add(self.bloom_filter)
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.data = self.data.saturating_add(other.data);
        self.row_index = self.row_index.saturating_add(other.row_index);
        self.bloom_filter = self.bloom_filter.saturating_add(other.bloom_filter);
        self.bloom_filter_files += other.bloom_filter_files;
    }
}

/// The figures of one column in one group. Those that the question did not ask for keep their
/// defaults.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Figures {
    pub values: Values,
    /// For each stripe of the file, unless the file lacks the column.
    pub stripes: Vec<Values>,
    pub sizes: Sizes,
}

impl Figures {
    pub(super) fn add(&mut self, other: Self) {
        self.values.add(other.values);
        self.stripes.extend(other.stripes);
        self.sizes.add(&other.sizes);
    }
}

#[cfg(test)]
mod tests {
    use super::Certainty::*;
    use super::*;

    #[test]
    fn a_maximum_is_exact_only_if_it_is_reached_and_nothing_may_lie_above_it() {
        let end = |(value, certainty): (Option<i64>, Certainty)| Extreme {
            value: value.map_or(Literal::Null, Literal::Integer),
            certainty,
        };
        for (one, other, sum) in [
            ((Some(9), Exact), (Some(5), Bound), (Some(9), Exact)),
            ((Some(9), Exact), (Some(9), Bound), (Some(9), Exact)),
            ((Some(5), Exact), (Some(9), Bound), (Some(9), Bound)),
            ((Some(5), Exact), (None, Exact), (Some(5), Exact)),
            ((Some(5), Exact), (None, Unknown), (Some(5), Partial)),
            ((Some(9), Exact), (Some(5), Partial), (Some(9), Partial)),
            ((None, Exact), (None, Unknown), (None, Unknown)),
        ] {
            for (mut first, second) in [(end(one), end(other)), (end(other), end(one))] {
                first.add(second, Ordering::Greater);
                assert_eq!(first, end(sum), "{one:?} and {other:?}");
            }
        }
    }
}
