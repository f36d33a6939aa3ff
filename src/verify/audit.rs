//! Compares stored and trusted statistics with what the decoded rows really hold.

use std::cmp::Ordering;

use super::structure::stripes_per_page;
use super::{Observed, OwnedValue};
use crate::orc::Program;
use crate::orc::statistics::{All, Stored};
use crate::tail::{
    Cell, Column, Mark, Nulls, Statistics, StoredStatistics, Tail, Timestamp, TypeKind, Value,
    ValueKind, unscaled,
};
use crate::{Result, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Statistic {
    Count,
    /// Its values are the integers 0 and 1.
    HasNull,
    Min,
    Max,
    /// Unless it is a double, its values are decimals at the column's scale, if that has one.
    Sum,
    /// It has no stored value. The actual one is a value that the filter rules out.
    BloomFilter,
}

impl Statistic {
    pub fn name(self) -> &'static str {
        ["count", "has_null", "min", "max", "sum", "bloom_filter"][self as usize]
    }
}

/// A stored statistic that the rows contradict.
#[derive(Clone, Debug, PartialEq)]
pub struct Contradiction {
    /// `None` for the statistics of the file.
    pub stripe: Option<u64>,
    /// Counted within the stripe; `None` for the statistics of a whole stripe or file.
    pub row_group: Option<u64>,
    pub column: u32,
    pub statistic: Statistic,
    pub stored: OwnedValue,
    pub actual: OwnedValue,
    /// Whether the trusted statistics are wrong too. If not, the trust rules had discarded it.
    pub trusted: bool,
    /// Whether this fault is common and expected: for the child counts of a list or map, ORC Java
    /// stores the sizes of its write batches, and ORC C++ may store zero.
    pub is_routine: bool,
}

/// Takes the decoded stripes of a file in order, then judges the file's own statistics.
pub struct Audit<'a> {
    tail: &'a Tail,
    next_stripe: u64,
    /// The first stripe of a page, and both forms of its statistics.
    page: Option<(u64, StoredStatistics, Statistics)>,
    whole: Vec<Observed>,
}

impl<'a> Audit<'a> {
    pub fn new(tail: &'a Tail) -> Result<Self> {
        let whole = vec![Observed::default(); tail.schema()?.len()];
        Ok(Self { tail, next_stripe: 0, page: None, whole })
    }

    /// Judges the next stripe, given what each of its columns held, by column id.
    pub fn stripe(&mut self, columns: &[Observed]) -> Result<Vec<Contradiction>> {
        let (tail, stripe, schema) = (self.tail, self.next_stripe, self.tail.schema()?);
        ensure!(stripe < tail.summary().stripe_count, OutOfRange, "there is no stripe {stripe}");
        ensure!(
            columns.len() == schema.len(),
            InvalidArgument,
            "the file has {} columns, not {}",
            schema.len(),
            columns.len()
        );
        let (start, stored, trusted) = match self.page.take() {
            Some(page) if stripe < page.0 + page.1.len() as u64 => self.page.insert(page),
            _ => {
                let size = stripes_per_page(schema);
                let stored = tail.stored_stripe_statistics(None, stripe, size)?;
                self.page.insert((stripe, stored, tail.stripe_statistics(None, stripe, size)?))
            }
        };
        self.whole.iter_mut().zip(columns).for_each(|(whole, part)| whole.merge(part));
        self.next_stripe += 1;
        judge(tail, Some(stripe), (stripe - *start) as usize, stored, trusted, columns)
    }

    /// Judges the statistics of the file. Every stripe must have been given.
    pub fn finish(self) -> Result<Vec<Contradiction>> {
        let (tail, given, count) = (self.tail, self.next_stripe, self.tail.summary().stripe_count);
        ensure!(given == count, Incomplete, "only {given} of {count} stripes were decoded");
        judge(
            tail,
            None,
            0,
            &tail.stored_file_statistics(None)?,
            &tail.file_statistics(None)?,
            &self.whole,
        )
    }
}

fn judge(
    tail: &Tail,
    stripe: Option<u64>,
    row: usize,
    stored: &StoredStatistics,
    trusted: &Statistics,
    columns: &[Observed],
) -> Result<Vec<Contradiction>> {
    let mut found = Vec::new();
    for (position, (column, rows)) in tail.schema()?.columns(0).zip(columns).enumerate() {
        let Some(stored) = stored.get(position, row) else { continue };
        let judged = judge_column(tail, column, stored, trusted.column(position).cell(row), rows);
        found.extend(judged.into_iter().map(|found| Contradiction { stripe, ..found }));
    }
    Ok(found)
}

/// What `rows` contradict in one entry of `column`. The caller says where the entry is.
pub(super) fn judge_column(
    tail: &Tail,
    column: Column<'_>,
    stored: Stored<'_>,
    trusted: Cell<'_>,
    rows: &Observed,
) -> Vec<Contradiction> {
    if rows.is_opaque {
        return Vec::new();
    }
    let case = Case { column, stored, trusted, rows };
    let checks = [
        (Statistic::Count, case.count()),
        (Statistic::HasNull, case.nulls()),
        (Statistic::Min, case.bound(Ordering::Less)),
        (Statistic::Max, case.bound(Ordering::Greater)),
        (Statistic::Sum, case.sum()),
    ];
    let found = checks.into_iter().filter_map(|(statistic, wrong)| {
        let Wrong { stored, actual, trusted } = wrong?;
        let is_routine = ValueKind::of(column.kind()) == ValueKind::Collection
            && matches!(tail.summary().writer().program(), Program::Java | Program::Cpp)
            && matches!(statistic, Statistic::Min | Statistic::Max | Statistic::Sum)
            && !trusted;
        let (stripe, row_group, column) = (None, None, column.id());
        Some(Contradiction {
            stripe,
            row_group,
            column,
            statistic,
            stored,
            actual,
            trusted,
            is_routine,
        })
    });
    found.collect()
}

struct Wrong {
    stored: OwnedValue,
    actual: OwnedValue,
    trusted: bool,
}

fn wrong(stored: Value<'_>, actual: Value<'_>, trusted: bool) -> Wrong {
    Wrong { stored: OwnedValue::new(stored), actual: OwnedValue::new(actual), trusted }
}

/// One column in one row group, in one stripe or in the file.
struct Case<'a> {
    column: Column<'a>,
    stored: Stored<'a>,
    trusted: Cell<'a>,
    rows: &'a Observed,
}

impl Case<'_> {
    fn count(&self) -> Option<Wrong> {
        let (stored, actual) = (self.stored.values?, self.rows.values);
        let trusted = self.trusted.marks.count == Mark::Exact && self.trusted.count != actual;
        (stored != actual || trusted)
            .then(|| wrong(Value::Integer(stored as i64), Value::Integer(actual as i64), trusted))
    }

    fn nulls(&self) -> Option<Wrong> {
        let Observed { values, has_null, has_absent, .. } = *self.rows;
        let trusted = match self.trusted.marks.nulls {
            Nulls::Unknown => false,
            Nulls::None => has_null || has_absent,
            Nulls::Some => !(has_null || has_absent),
            Nulls::All => values > 0,
        };
        // Writers differ on whether an ancestor's null counts, so either answer passes for one.
        let is_wrong = self
            .stored
            .has_null
            .is_some_and(|stored| stored != has_null && (has_null || !has_absent));
        let stored =
            self.stored.has_null.map_or(Value::Unknown, |stored| Value::Integer(stored.into()));
        (is_wrong || trusted).then(|| wrong(stored, Value::Integer(has_null.into()), trusted))
    }

    /// The minimum (`Less`) or the maximum (`Greater`).
    fn bound(&self, side: Ordering) -> Option<Wrong> {
        let (actual, cell, mark) = match side {
            Ordering::Less => (self.rows.min(), self.trusted.min, self.trusted.marks.min),
            _ => (self.rows.max(), self.trusted.max, self.trusted.marks.max),
        };
        let excludes_rows = |bound: Value<'_>| {
            actual != Value::Unknown && actual.partial_cmp(&bound).is_none_or(|order| order == side)
        };
        let trusted = match mark {
            Mark::Exact => cell != actual || self.rows.has_nan,
            Mark::Bound => excludes_rows(cell) || self.rows.has_nan,
            _ => false,
        };
        let (stored, is_limit) = self.stored_bound(side).or(trusted.then_some((cell, false)))?;
        let is_wrong = match actual {
            // A writer may keep its initial values when there is nothing to bound.
            Value::Unknown => false,
            _ if is_limit || mark == Mark::Bound => excludes_rows(stored),
            _ => stored != actual,
        };
        (is_wrong || trusted).then(|| wrong(stored, actual, trusted))
    }

    /// The stored bound, and whether it only claims to be a limit.
    fn stored_bound(&self, side: Ordering) -> Option<(Value<'_>, bool)> {
        fn pick<T>(side: Ordering, min: Option<T>, max: Option<T>) -> Option<T> {
            if side == Ordering::Less { min } else { max }
        }
        let All { integers, doubles, strings, decimals, dates, timestamps, collections, .. } =
            self.stored.typed;
        let exact = match ValueKind::of(self.column.kind()) {
            ValueKind::Integer => Value::Integer(pick(side, integers?.min, integers?.max)?),
            ValueKind::Date => Value::Integer(pick(side, dates?.min, dates?.max)?.into()),
            ValueKind::Collection => {
                Value::Integer(
                    pick(side, collections?.min_children, collections?.max_children)? as i64
                )
            }
            ValueKind::Double => {
                let bound = pick(side, doubles?.min, doubles?.max)?;
                Value::Double(if self.column.kind() == TypeKind::Float {
                    (bound as f32).into()
                } else {
                    bound
                })
            }
            ValueKind::Decimal => {
                let (digits, is_exact) =
                    unscaled(pick(side, decimals?.min, decimals?.max)?, self.scale())?;
                let rounds_up = !is_exact && side == Ordering::Greater;
                return Some((Value::Decimal(digits + i128::from(rounds_up)), !is_exact));
            }
            ValueKind::String => match pick(side, strings?.min, strings?.max) {
                Some(bound) => Value::Bytes(bound),
                None => {
                    return Some((
                        Value::Bytes(pick(side, strings?.lower_bound, strings?.upper_bound)?),
                        true,
                    ));
                }
            },
            ValueKind::Timestamp => {
                let times = timestamps?;
                let millis = pick(side, times.min_utc, times.max_utc)?;
                let nanos =
                    pick(side, times.min_nanos, times.max_nanos).map(|nanos| i64::from(nanos) - 1);
                let within = nanos.or(pick(side, Some(0), Some(999_999)))?;
                // ORC C++ stores negative nanos here too, if its caller gave it some.
                let fraction = millis.rem_euclid(1000) * 1_000_000 + within;
                let time = Timestamp {
                    seconds: millis.div_euclid(1000) + fraction.div_euclid(1_000_000_000),
                    nanos: fraction.rem_euclid(1_000_000_000),
                };
                return Some((Value::Timestamp(time), nanos.is_none()));
            }
            ValueKind::None | ValueKind::Boolean | ValueKind::Binary => return None,
        };
        Some((exact, false))
    }

    fn sum(&self) -> Option<Wrong> {
        let All { integers, strings, buckets, decimals, binaries, collections, .. } =
            self.stored.typed;
        let stored: i128 = match ValueKind::of(self.column.kind()) {
            ValueKind::Double => return self.double_sum(),
            ValueKind::Integer => integers?.sum?.into(),
            ValueKind::Boolean => buckets?.true_count?.into(),
            ValueKind::String => strings?.sum?.into(),
            ValueKind::Binary => binaries?.sum?.into(),
            ValueKind::Collection => collections?.total_children?.into(),
            ValueKind::Decimal => unscaled(decimals?.sum?, self.scale())?.0,
            ValueKind::None | ValueKind::Date | ValueKind::Timestamp => return None,
        };
        let actual = self.rows.total()?;
        let is_true = match self.trusted.sum {
            Value::Integer(sum) => i128::from(sum) == actual,
            sum => sum == Value::Decimal(actual),
        };
        let trusted = self.trusted.marks.sum == Mark::Exact && !is_true;
        (stored != actual || trusted)
            .then(|| wrong(Value::Decimal(stored), Value::Decimal(actual), trusted))
    }

    /// Checks a floating-point sum. Small errors pass, since the order of the additions and
    /// rounding to single precision both change it.
    fn double_sum(&self) -> Option<Wrong> {
        let (stored, actual) = (self.stored.typed.doubles?.sum?, self.rows.double_sum);
        let is_wrong = match self.rows.double_magnitude {
            magnitude if magnitude.is_finite() => {
                stored.is_nan() || (stored - actual).abs() > magnitude * 1e-6
            }
            _ => self.rows.has_nan && !stored.is_nan(),
        };
        is_wrong.then(|| wrong(Value::Double(stored), Value::Double(actual), false))
    }

    fn scale(&self) -> u32 {
        if self.column.kind() == TypeKind::Decimal {
            self.column.precision_and_scale().1.min(38)
        } else {
            0
        }
    }
}
