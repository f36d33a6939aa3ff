//! Answers COUNT, MIN, MAX and SUM from metadata, either exactly or with the reason why it cannot.

use std::cmp::Ordering;
use std::ops::Range;

use super::predicate::column::describe;
use super::predicate::number::Number;
use crate::memory::vec_of;

use super::{Column, Literal, ValueType};
use crate::tail::{self, Cell, ColumnStatistics, Mark, Nulls, Tail, TypeKind, Value, ValueKind};
use crate::{Result, ensure, error};

/// An aggregate of one column. Each passes over nulls.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregate {
    Count = 0,
    Min = 1,
    Max = 2,
    Sum = 3,
}

impl Aggregate {
    pub fn from_number(number: u32) -> Result<Self> {
        let found = [Self::Count, Self::Min, Self::Max, Self::Sum].get(number as usize).copied();
        found.ok_or_else(|| error!(InvalidArgument, "there is no aggregate {number}"))
    }

    pub(crate) fn check_applies(self, value_type: ValueType) -> Result<()> {
        use ValueKind as V;
        let kind = V::of(value_type.kind);
        let applies = match self {
            Self::Count => true,
            Self::Min | Self::Max => !matches!(kind, V::None | V::Collection),
            Self::Sum => matches!(kind, V::Integer | V::Decimal | V::Double),
        };
        let name = || format!("{self:?}").to_uppercase();
        ensure!(applies, InvalidArgument, "{} does not apply to its type", name());
        Ok(())
    }

    /// Its value over no rows.
    pub(crate) fn of_nothing(self) -> Literal {
        if self == Self::Count { Literal::Integer(0) } else { Literal::Null }
    }

    /// Its value over the rows of both parts, unless a sum overflows.
    pub(crate) fn merge(self, one: Literal, other: Literal) -> Option<Literal> {
        let keeps_one = match (self, &one, &other) {
            (_, Literal::Null, _) => false,
            (_, _, Literal::Null) => true,
            (Self::Min, ..) => order(&one, &other)?.is_le(),
            (Self::Max, ..) => order(&one, &other)?.is_ge(),
            (_, Literal::Integer(a), Literal::Integer(b)) if let Some(sum) = a.checked_add(*b) => {
                return Some(Literal::Integer(sum));
            }
            _ => {
                let parts = [as_decimal(&one)?, as_decimal(&other)?];
                let scale = parts[0].1.max(parts[1].1);
                let [a, b] = parts.map(|(unscaled, own)| {
                    unscaled.checked_mul(10i128.checked_pow(scale.abs_diff(own))?)
                });
                return Some(Literal::Decimal { unscaled: a?.checked_add(b?)?, scale });
            }
        };
        Some(if keeps_one { one } else { other })
    }
}

/// COUNT(*), or `Unavailable`. On a split's own tail it counts the rows of that split.
pub fn count_rows(tail: &Tail) -> Result<u64> {
    ensure!(
        !tail.schema()?.is_acid(),
        Unavailable,
        "the rows of an ACID file are events, which other files may update or delete"
    );
    let (declared, rows) = (tail.summary().rows, tail.rows_in_stripes()?);
    ensure!(
        declared == rows,
        Unavailable,
        "the footer counts {declared} rows but its stripes hold {rows}"
    );
    Ok(rows - tail.rows_before_split())
}

/// What a scan of every row would give, or `Unavailable`.
///
/// The result has the column's type, and is NULL if the column has no values. A count is an integer,
/// as is a sum of integers unless it needs more than 64 bits; then it is a decimal. Stripe
/// statistics are used only if the file's do not suffice, which may give `NeedsRead`.
pub fn aggregate(tail: &Tail, function: Aggregate, column: &Column) -> Result<Literal> {
    let column = column.find(tail.schema()?)?;
    let rows = count_rows(tail)?;
    answer(tail, function, column, rows).map_err(|error| error.within(describe(column)))
}

fn answer(
    tail: &Tail,
    function: Aggregate,
    column: tail::Column<'_>,
    rows: u64,
) -> Result<Literal> {
    use ValueKind as V;
    let (kind, value_type) = (V::of(column.kind()), column.into());
    function.check_applies(value_type)?;
    ensure!(
        !column.is_encrypted(),
        Unavailable,
        "it is encrypted, so its statistics describe masked values"
    );
    if rows == 0 {
        return Ok(function.of_nothing());
    }
    let of_file = tail.file_statistics(Some(&[column.id()]))?;
    if let Some(result) = fold(function, &of_file.column(0), 0..1, value_type)? {
        return Ok(result);
    }
    let hopeless = match (function, column.kind()) {
        (Aggregate::Count, _) => None,
        (Aggregate::Sum, TypeKind::Float | TypeKind::Double) => {
            Some("a floating-point sum depends on the order of its terms")
        }
        (_, TypeKind::Char) => Some("writers disagree on the padding of its bounds"),
        (_, TypeKind::Binary) => Some("ORC stores no bounds for it"),
        _ => None,
    };
    if let Some(why) = hopeless {
        return Err(error!(Unavailable, "{why}"));
    }
    of_stripes(tail, function, column)?.ok_or_else(|| {
        let why = match (function, kind) {
            (Aggregate::Count, _) => "its count is missing, or its writer's cannot be trusted",
            (Aggregate::Sum, _) => {
                "its sum is missing, may have overflowed, or cannot be trusted from its writer"
            }
            (_, V::Double) => {
                "it may hold NaN, or its bounds are missing or cannot be trusted from its writer"
            }
            (_, V::String) => {
                "the bound is missing, cut short, or holds bytes that its writer mishandles"
            }
            (_, V::Date | V::Timestamp) => {
                "the bound is missing, rounded, or too early for writers and readers to agree on"
            }
            _ => "the bound is missing, or cannot be trusted from its writer",
        };
        error!(Unavailable, "{why}")
    })
}

/// The aggregate over all stripes, if their statistics prove it.
fn of_stripes(
    tail: &Tail,
    function: Aggregate,
    column: tail::Column<'_>,
) -> Result<Option<Literal>> {
    let mut total = Some((function.of_nothing(), Mark::Exact));
    let has_statistics = tail.for_each_batch(&[column.id()], &mut |stripes, columns| {
        let cells = 0..(stripes.end - stripes.start) as usize;
        let part = fold_marked(function, &columns[0], cells, column.into())?;
        total = total.take().zip(part).and_then(|((one, mark), (other, other_mark))| {
            // The merged minimum or maximum keeps the mark of the part that it comes from. If both
            // parts have the same value, it is exact if either is.
            let mark = match (&one, &other, order(&one, &other)) {
                (_, Literal::Null, _) => mark,
                (Literal::Null, ..) => other_mark,
                (.., Some(Ordering::Equal)) if other_mark == Mark::Exact => other_mark,
                (.., Some(Ordering::Greater)) if function == Aggregate::Min => other_mark,
                (.., Some(Ordering::Less)) if function == Aggregate::Max => other_mark,
                _ => mark,
            };
            Some((function.merge(one, other)?, mark))
        });
        Ok(())
    })?;
    Ok(total.filter(|total| has_statistics && total.1 == Mark::Exact).map(|total| match total.0 {
        Literal::Decimal { unscaled, scale: 0 } => total_of(unscaled, column.into()),
        other => other,
    }))
}

/// The aggregate over some cells of a column, if they prove it.
pub(crate) fn fold(
    function: Aggregate,
    statistics: &ColumnStatistics<'_>,
    cells: Range<usize>,
    value_type: ValueType,
) -> Result<Option<Literal>> {
    let found = fold_marked(function, statistics, cells, value_type)?;
    Ok(found.filter(|found| found.1 == Mark::Exact).map(|found| found.0))
}

/// As [`fold`], but a minimum or a maximum may be only a bound, which its mark then says.
fn fold_marked(
    function: Aggregate,
    statistics: &ColumnStatistics<'_>,
    cells: Range<usize>,
    value_type: ValueType,
) -> Result<Option<(Literal, Mark)>> {
    let is_empty = |cell: &Cell<'_>| {
        cell.marks.nulls == Nulls::All || cell.marks.count == Mark::Exact && cell.count == 0
    };
    let cells = cells.map(|row| statistics.cell(row));
    let mut cells = cells.filter(|cell| !is_empty(cell)).peekable();
    let exact = |value: Option<Literal>| Ok(value.map(|value| (value, Mark::Exact)));
    let best = match function {
        Aggregate::Count => {
            let mut counts =
                cells.map(|cell| (cell.marks.count == Mark::Exact).then_some(cell.count));
            let count = counts.try_fold(0i64, |sum, count| sum.checked_add_unsigned(count?));
            return exact(count.map(Literal::Integer));
        }
        _ if cells.peek().is_none() => return exact(Some(Literal::Null)),
        Aggregate::Sum => {
            let unscaled = cells.try_fold(0i128, |sum, cell| match (cell.marks.sum, cell.sum) {
                (Mark::Exact, Value::Integer(part)) => sum.checked_add(part.into()),
                (Mark::Exact, Value::Decimal(part)) => sum.checked_add(part),
                _ => None,
            });
            return exact(unscaled.map(|unscaled| total_of(unscaled, value_type)));
        }
        Aggregate::Min => extreme(cells.map(|cell| (cell.min, cell.marks.min)), Ordering::Less),
        Aggregate::Max => extreme(cells.map(|cell| (cell.max, cell.marks.max)), Ordering::Greater),
    };
    let Some((bound, mark)) = best else { return Ok(None) };
    Ok(literal(bound, value_type)?.map(|bound| (bound, mark)))
}

/// A sum as a literal: an integer, unless its column is of decimals or it needs more than 64 bits.
fn total_of(unscaled: i128, value_type: ValueType) -> Literal {
    match i64::try_from(unscaled) {
        Ok(sum) if value_type.kind != TypeKind::Decimal => Literal::Integer(sum),
        _ => Literal::Decimal { unscaled, scale: value_type.scale as i32 },
    }
}

/// A minimum or a maximum as a literal of its column's type.
pub(crate) fn literal(bound: Value<'_>, value_type: ValueType) -> Result<Option<Literal>> {
    let scale = value_type.scale as i32;
    Ok(Some(match (bound, value_type.kind) {
        (_, TypeKind::List | TypeKind::Map) | (Value::Unknown, _) => return Ok(None),
        (Value::Integer(value), TypeKind::Boolean) => Literal::Boolean(value != 0),
        (Value::Integer(days), TypeKind::Date) => Literal::Date(days),
        (Value::Integer(value), _) => Literal::Integer(value),
        // Statistics do not say which zero the rows hold; adding zero gives the positive one.
        (Value::Double(value), TypeKind::Float) => Literal::Float(value as f32 + 0.0),
        (Value::Double(value), _) => Literal::Double(value + 0.0),
        (Value::Decimal(unscaled), _) => Literal::Decimal { unscaled, scale },
        (Value::Timestamp(time), TypeKind::Timestamp) => {
            Literal::Timestamp { seconds: time.seconds, nanos: time.nanos as u32 }
        }
        (Value::Timestamp(time), _) => {
            Literal::Instant { seconds: time.seconds, nanos: time.nanos as u32 }
        }
        (Value::Bytes(bytes), _) => Literal::String(vec_of(bytes)?),
    }))
}

/// The outermost bound, if every cell has one. It is exact if some row is known to reach it.
fn extreme<'a>(
    bounds: impl Iterator<Item = (Value<'a>, Mark)>,
    outward: Ordering,
) -> Option<(Value<'a>, Mark)> {
    let mut best: Option<(Value<'a>, Mark)> = None;
    for (value, mark) in bounds {
        mark.limits_rows().then_some(())?;
        let order = best.map_or(Some(outward), |best| value.partial_cmp(&best.0))?;
        if order == outward || order.is_eq() && mark == Mark::Exact {
            best = Some((value, mark));
        }
    }
    best
}

fn as_decimal(literal: &Literal) -> Option<(i128, i32)> {
    match *literal {
        Literal::Integer(value) => Some((value.into(), 0)),
        Literal::Decimal { unscaled, scale } => Some((unscaled, scale)),
        _ => None,
    }
}

/// The order of two bounds of one column, which may be from files where it has different widths.
pub(crate) fn order(one: &Literal, other: &Literal) -> Option<Ordering> {
    use Literal::*;
    match (one, other) {
        (Boolean(a), Boolean(b)) => a.partial_cmp(b),
        (Date(a), Date(b)) => a.partial_cmp(b),
        (Float(a), Float(b)) => a.partial_cmp(b),
        (Double(a), Double(b)) => a.partial_cmp(b),
        (String(a), String(b)) => a.partial_cmp(b),
        (Timestamp { seconds: a, nanos: m }, Timestamp { seconds: b, nanos: n })
        | (Instant { seconds: a, nanos: m }, Instant { seconds: b, nanos: n }) => {
            (a, m).partial_cmp(&(b, n))
        }
        _ => Some(match (as_decimal(one)?, as_decimal(other)?) {
            ((a, scale), (b, same)) if scale == same => a.cmp(&b),
            ((a, m), (b, n)) => self::Number::decimal(a, m).compare(&self::Number::decimal(b, n)),
        }),
    }
}
