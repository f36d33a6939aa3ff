//! Conditions on the day or the year of a column, and on the present moment.

use std::ops::Range;

use chrono::NaiveDate;
use orcmeta::plan::{Column, Comparison, Literal, Term};
use orcmeta::tail::TypeKind;
use sqlparser::ast::{BinaryOperator, DataType, DateTimeField, Expr};

use super::operand::{Scope, call};
use super::{DAY_SECONDS, Found, bare};

/// How far the engine's clock may be from ours. Time zones reach 14 hours from UTC, and an interval may
/// span a change to daylight-saving time.
const CLOCK_SLACK_SECONDS: i64 = 16 * 3600;

/// The part of a date or a timestamp that a function gives.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Day,
    Year,
}

impl Part {
    /// The days, since 1970, on which this part has `value`.
    pub fn days(self, value: &Literal) -> Option<Range<i64>> {
        match (self, value) {
            (Self::Day, Literal::Date(day)) => Some(*day..day + 1),
            // Hive 1 compares the result of `to_date` as text, so only the padded form is certain.
            (Self::Day, Literal::String(text)) if is_padded_date(text) => {
                self.days(&Literal::parse_date(str::from_utf8(text).ok()?).ok()?)
            }
            (Self::Year, Literal::Number(digits)) => {
                // Engines count earlier years in different calendars.
                let year: i32 = digits.parse().ok().filter(|year| (1600..=9999).contains(year))?;
                let first = |year| Some(NaiveDate::from_yo_opt(year, 1)?.to_epoch_days().into());
                Some(first(year)?..first(year + 1)?)
            }
            _ => None,
        }
    }
}

/// Whether `text` has the shape of `2024-01-05`.
pub(super) fn is_padded_date(text: &[u8]) -> bool {
    matches!(text, [_, _, _, _, b'-', _, _, b'-', _, _])
}

impl Scope<'_> {
    /// The column in `to_date(c)`, `date(c)`, `CAST(c AS DATE)` or `year(c)`, if its days begin at
    /// midnight in every session. Those of an instant follow the session's time zone.
    pub(super) fn part_of(&self, expr: &Expr) -> Option<(Column, Part)> {
        let (operand, part) = match bare(expr) {
            Expr::Cast { expr, data_type: DataType::Date, format: None, .. } => {
                (&**expr, Part::Day)
            }
            Expr::Extract { field: DateTimeField::Year, expr, .. } => (&**expr, Part::Year),
            other => {
                let (name, arguments) = call(other)?;
                match (&*name, &arguments[..]) {
                    ("to_date" | "date", [operand]) => (*operand, Part::Day),
                    ("year", [operand]) => (*operand, Part::Year),
                    _ => return None,
                }
            }
        };
        let column = self.column(operand)?;
        let is_local =
            matches!(self.found(&column), Found::Typed(TypeKind::Date | TypeKind::Timestamp));
        is_local.then_some((column, part))
    }

    /// Compares a column of times with `now()`, or with that moved by an interval.
    ///
    /// The condition is decided only for rows that are far enough from that moment for every engine's
    /// clock to agree, and is unknown for the others.
    pub(super) fn compare_now(
        &self,
        operand: &Expr,
        comparison: Comparison,
        moment: &Expr,
    ) -> Option<Vec<Term>> {
        use TypeKind::{Date, Timestamp, TimestampInstant};
        let shift = match bare(moment) {
            Expr::BinaryOp { left, op: BinaryOperator::Plus, right } if is_now(left) => {
                self.interval_seconds(right)?
            }
            Expr::BinaryOp { left, op: BinaryOperator::Minus, right } if is_now(left) => {
                -self.interval_seconds(right)?
            }
            other => is_now(other).then_some(0)?,
        };
        let column = self.column(operand)?;
        if !matches!(self.found(&column), Found::Typed(Date | Timestamp | TimestampInstant)) {
            return None;
        }
        let moment = self.now + shift;
        let days = (moment - CLOCK_SLACK_SECONDS).div_euclid(DAY_SECONDS)
            ..(moment + CLOCK_SLACK_SECONDS).div_euclid(DAY_SECONDS) + 1;
        // It is `(far AND passes) OR (near AND unknown)`, where a far row passes as it would for any
        // moment within those days.
        let near = compare_days(column.clone(), Comparison::Equal, days.clone());
        let far = compare_days(column.clone(), Comparison::NotEqual, days.clone());
        let passes = compare_days(column, comparison, days);
        let join = vec![Term::Unknown, Term::And(2), Term::Or(2)];
        Some([far, passes, vec![Term::And(2)], near, join].concat())
    }
}

fn is_now(expr: &Expr) -> bool {
    call(bare(expr)).is_some_and(|(name, arguments)| {
        matches!(&*name, "now" | "current_timestamp" | "localtimestamp") && arguments.is_empty()
    })
}

/// Compares a column's values with a run of `days` as a whole, by the midnights around it.
pub(super) fn compare_days(column: Column, comparison: Comparison, days: Range<i64>) -> Vec<Term> {
    let compare = |comparison, day: i64| {
        let midnight = Literal::Timestamp { seconds: day * DAY_SECONDS, nanos: 0 };
        Term::Compare(column.clone(), comparison, midnight)
    };
    let before = |day| compare(Comparison::Less, day);
    let from = |day| compare(Comparison::GreaterOrEqual, day);
    match comparison {
        Comparison::Equal => vec![from(days.start), before(days.end), Term::And(2)],
        Comparison::NotEqual => vec![before(days.start), from(days.end), Term::Or(2)],
        Comparison::Less => vec![before(days.start)],
        Comparison::LessOrEqual => vec![before(days.end)],
        Comparison::Greater => vec![from(days.end)],
        Comparison::GreaterOrEqual => vec![from(days.start)],
    }
}
