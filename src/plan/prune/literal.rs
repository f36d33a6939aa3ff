//! Places a literal among the values of a column.
//!
//! Engines disagree on some comparisons, so a literal may have several places. A stripe stays if
//! any of them lets it. That also covers a column whose type in the table may have changed since
//! the file was written.

use std::cmp::Ordering;
use std::fmt::LowerExp;
use std::str::FromStr;

use crate::memory::{Grow, joined, vec_of};
use crate::plan::predicate::{number::Number, time::Moment};
use crate::plan::ranges::{Key, Place, double_key, time_key};
use crate::plan::{Literal, ValueType};
use crate::tail::{Timestamp, TypeKind, ValueKind};
use crate::{Error, Quoted, Result, error};

const DAY: i128 = 86_400 * 1_000_000_000;

/// The column that literals are compared with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::plan) struct Subject {
    pub value_type: ValueType,
    /// The table's type is known to compare as `value_type` does. Otherwise a literal may be of the
    /// type that the table has today, to which engines convert the file's values before comparing.
    pub is_known: bool,
}

impl Subject {
    pub(super) fn kind(self) -> ValueKind {
        ValueKind::of(self.value_type.kind)
    }

    /// The text of `literal`, if engines may compare it with the column's numbers printed as text.
    pub(super) fn text_to_compare(self, literal: &Literal) -> Option<&[u8]> {
        use ValueKind::*;
        let is_printed = matches!(self.kind(), Boolean | Integer | Double | Decimal);
        match literal {
            Literal::String(text) if is_printed && !self.is_known && !self.is_time(literal) => {
                Some(text)
            }
            _ => Option::None,
        }
    }

    /// Whether `literal` is a time for a column that stores times as integers.
    fn is_time(self, literal: &Literal) -> bool {
        self.value_type.counts_micros
            && match literal {
                Literal::String(text) => {
                    Moment::parse(text).is_ok() || Number::parse(text).is_err()
                }
                Literal::Date(_) | Literal::Timestamp { .. } | Literal::Instant { .. } => true,
                _ => false,
            }
    }
}

/// Adds the places that `literal` may have among the values of `subject`: none for NULL, and
/// otherwise at least one.
#[inline]
pub(super) fn add_places(literal: &Literal, subject: Subject, to: &mut Vec<Place>) -> Result<()> {
    let ValueType { kind, scale, .. } = subject.value_type;
    match (subject.kind(), literal) {
        (_, Literal::Null) => Ok(()),
        _ if subject.is_time(literal) => to.try_extend(among_times(literal, subject)?),
        (ValueKind::Boolean, _) => to.try_push(at(boolean(literal)?.into())),
        (ValueKind::Integer, &Literal::Integer(value)) => to.try_push(at(value.into())),
        (ValueKind::Integer | ValueKind::Decimal, _) => {
            to.try_extend(among_decimals(literal, scale as i32)?)
        }
        (ValueKind::Double, _) => to.try_extend(among_doubles(literal, kind == TypeKind::Float)?),
        (ValueKind::Date | ValueKind::Timestamp, _) => {
            to.try_extend(among_times(literal, subject)?)
        }
        (ValueKind::String | ValueKind::Binary, Literal::String(bytes)) => {
            to.try_push(Place(Key::Bytes(vec_of(bytes)?), Key::Bytes(joined(&[bytes, &[0]])?)))
        }
        (ValueKind::String, Literal::Number(_)) => Err(error!(
            InvalidArgument,
            "its values cannot be compared with a number, since engines would convert each of \
             them; to compare as text, put the number in quotes"
        )),
        _ => Err(mismatch(literal)),
    }
}

fn mismatch(literal: &Literal) -> Error {
    let what = match literal {
        Literal::Boolean(_) => "a boolean",
        Literal::String(_) => "a string",
        Literal::Date(_) => "a date",
        Literal::Timestamp { .. } | Literal::Instant { .. } => "a timestamp",
        _ => "a number",
    };
    error!(InvalidArgument, "its values cannot be compared with {what}")
}

fn span(from: i128, to: i128) -> Place {
    Place(Key::Number(from), Key::Number(to))
}

fn at(key: i128) -> Place {
    between((key, key))
}

fn between((floor, ceiling): (i128, i128)) -> Place {
    span(ceiling, floor.saturating_add(1).max(ceiling))
}

/// The places of NaN. It equals no value that has bounds, and some engines sort it first and others
/// last.
fn nan() -> Vec<Place> {
    vec![span(i128::MIN, i128::MIN), span(i128::MAX, i128::MAX)]
}

pub(super) fn is_nan(place: &Place) -> bool {
    place.1 == Key::Number(i128::MIN)
}

fn boolean(literal: &Literal) -> Result<bool> {
    let text = match literal {
        Literal::Boolean(value) => return Ok(*value),
        Literal::Integer(value @ 0..=1) => return Ok(*value == 1),
        Literal::Number(text) => text.as_bytes(),
        Literal::String(text) => text,
        _ => return Err(mismatch(literal)),
    };
    match text.trim_ascii() {
        word if word == b"1" || word.eq_ignore_ascii_case(b"true") => Ok(true),
        word if word == b"0" || word.eq_ignore_ascii_case(b"false") => Ok(false),
        _ => Err(error!(InvalidArgument, "{} is neither TRUE nor FALSE", Quoted(text))),
    }
}

/// A numeric literal.
enum Numeric {
    Exact(Number),
    /// Written with an exponent, which makes it a double in some engines and not in others.
    Either(Number),
    Float(f32),
    Double(f64),
}

fn numeric(literal: &Literal) -> Result<Numeric> {
    let text = match *literal {
        Literal::Integer(value) => return Ok(Numeric::Exact(Number::decimal(value.into(), 0))),
        Literal::Decimal { unscaled, scale } => {
            return Ok(Numeric::Exact(Number::decimal(unscaled, scale)));
        }
        Literal::Float(value) => return Ok(Numeric::Float(value)),
        Literal::Double(value) => return Ok(Numeric::Double(value)),
        Literal::Number(ref text) => text.as_bytes(),
        Literal::String(ref text) => text,
        _ => return Err(mismatch(literal)),
    };
    match Number::parse(text) {
        Ok(number) if text.iter().any(u8::is_ascii_alphabetic) => Ok(Numeric::Either(number)),
        Ok(number) => Ok(Numeric::Exact(number)),
        Err(error) if error.status() == crate::Status::LimitExceeded => Err(error),
        // NaN and Infinity.
        Err(error) => {
            let value = str::from_utf8(text.trim_ascii()).ok().and_then(|text| text.parse().ok());
            value.map(Numeric::Double).ok_or(error)
        }
    }
}

/// The places of a numeric literal among decimals of this `scale`. Integers count as decimals of
/// scale 0.
fn among_decimals(literal: &Literal, scale: i32) -> Result<Vec<Place>> {
    let double =
        |value: f64| binary_among_decimals(value, [value.next_down(), value.next_up()], scale);
    Ok(match numeric(literal)? {
        Numeric::Exact(number) => vec![between(number.scaled(scale))],
        Numeric::Either(number) => {
            double(number.nearest()).into_iter().chain([between(number.scaled(scale))]).collect()
        }
        Numeric::Float(value) => {
            binary_among_decimals(value, [value.next_down(), value.next_up()], scale)
        }
        Numeric::Double(value) => double(value),
    })
}

/// The places of a float or double among decimals: at its exact value, at its value as printed, and
/// over all the decimals that equal it once they are cast to its type.
fn binary_among_decimals<F>(value: F, [below, above]: [F; 2], scale: i32) -> Vec<Place>
where
    F: Copy + Default + FromStr + LowerExp + PartialOrd + Into<f64>,
{
    let printed = |value: F| match Number::parse(format!("{value:e}").as_bytes()) {
        Ok(number) => number.scaled(scale),
        Err(_) if value > F::default() => (i128::MAX, i128::MAX),
        Err(_) => (-i128::MAX, -i128::MAX),
    };
    let Some(exact) = Number::exactly(value.into()) else {
        return if value.into().is_nan() { nan() } else { vec![between(printed(value))] };
    };
    let window = (printed(below).0, printed(above).1);
    let first = |reached: fn(&F, &F) -> bool| {
        let (mut low, mut high) = window;
        while low < high {
            let middle = low + (high.abs_diff(low) / 2) as i128;
            match reached(&Number::decimal(middle, scale).nearest(), &value) {
                true => high = middle,
                false => low = middle + 1,
            }
        }
        low
    };
    vec![between(exact.scaled(scale)), between(printed(value)), span(first(F::ge), first(F::gt))]
}

/// The places of a numeric literal in a float or double column: at its exact value, and at what
/// casts to double and to the column's type make of it.
fn among_doubles(literal: &Literal, is_float: bool) -> Result<Vec<Place>> {
    let (double, number) = match numeric(literal)? {
        Numeric::Float(value) => (value.into(), None),
        Numeric::Double(value) => (value, None),
        Numeric::Exact(number) | Numeric::Either(number) => (number.nearest::<f64>(), Some(number)),
    };
    if double.is_nan() {
        return Ok(nan());
    }
    let key = double_key(double);
    let mut places = vec![at(key)];
    if is_float {
        let floats = [Some(double as f32), number.as_ref().map(Number::nearest)];
        places.extend(floats.into_iter().flatten().map(|float| at(double_key(float.into()))));
    }
    if let Some(number) = number {
        let from_infinity = if double > 0.0 { Ordering::Less } else { Ordering::Greater };
        match Number::exactly(double).map_or(from_infinity, |rounded| number.compare(&rounded)) {
            Ordering::Less => places.push(span(key, key)),
            Ordering::Equal => {}
            Ordering::Greater => places.push(span(key + 1, key + 1)),
        }
    }
    Ok(places)
}

fn among_times(literal: &Literal, subject: Subject) -> Result<Vec<Place>> {
    let ValueType { kind, counts_micros, .. } = subject.value_type;
    let (nanos, is_day) = match *literal {
        Literal::String(ref text) => {
            let moment = Moment::parse(text)?;
            let literal =
                if moment.is_day { Literal::Date(moment.days) } else { moment.timestamp() };
            let mut places = among_times(&literal, subject)?;
            // Some engines cast the string to a date, which drops its time of day.
            places
                .extend((kind == TypeKind::Date && !moment.is_day).then(|| at(moment.days.into())));
            return Ok(places);
        }
        Literal::Instant { .. } if kind != TypeKind::TimestampInstant => {
            return Err(error!(
                Ambiguous,
                "its values have no time zone, so a time with a zone is ambiguous; give the wall-clock time"
            ));
        }
        Literal::Date(days) => (i128::from(days) * DAY, true),
        Literal::Timestamp { seconds, nanos } | Literal::Instant { seconds, nanos } => {
            (time_key(Timestamp { seconds, nanos: nanos.into() }), false)
        }
        _ => return Err(mismatch(literal)),
    };
    let unit = match kind {
        TypeKind::Date => DAY,
        _ if counts_micros => 1000,
        _ => 1,
    };
    let mut places = vec![between((nanos.div_euclid(unit), -(-nanos).div_euclid(unit)))];
    // If the table's column has become a date, every time of that day equals the literal.
    if is_day && kind != TypeKind::Date && !subject.is_known {
        places.push(span(nanos / unit, (nanos + DAY) / unit));
    }
    Ok(places)
}
