//! Shows the minimums and maximums that plans and censuses give, as text or as JSON.

use orcmeta::plan::Literal;
use orcmeta::tail::Timestamp;
use serde_json::Value;

use crate::output::text;

/// A bound as it would be typed in SQL, without quotes.
pub fn plain(bound: &Literal) -> String {
    let time = |seconds, nanos: u32| text::timestamp(Timestamp { seconds, nanos: nanos.into() });
    match *bound {
        Literal::Null => "NULL".into(),
        Literal::Boolean(value) => value.to_string(),
        Literal::Integer(value) => text::digits(value),
        Literal::Float(value) => format!("{value:?}"),
        Literal::Double(value) => format!("{value:?}"),
        Literal::Decimal { unscaled, scale } => text::decimal(unscaled, scale.unsigned_abs()),
        Literal::Number(ref digits) => digits.clone(),
        Literal::String(ref bytes) => String::from_utf8_lossy(bytes).into_owned(),
        Literal::Date(days) => text::date(days),
        Literal::Timestamp { seconds, nanos } => time(seconds, nanos),
        Literal::Instant { seconds, nanos } => time(seconds, nanos) + "Z",
    }
}

/// The same for people: a string is in quotes, and on a terminal is cut to about `width` cells.
pub fn shown(bound: &Literal, width: usize) -> String {
    if let Literal::String(bytes) = bound { text::quoted(bytes, width) } else { plain(bound) }
}

/// Decimals, dates, timestamps and infinities are strings.
pub fn json(bound: &Literal) -> Value {
    match *bound {
        Literal::Null => Value::Null,
        Literal::Boolean(value) => value.into(),
        Literal::Integer(value) => value.into(),
        Literal::Float(value) if value.is_finite() => value.into(),
        Literal::Double(value) if value.is_finite() => value.into(),
        _ => plain(bound).into(),
    }
}
