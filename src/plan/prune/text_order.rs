//! Compares numbers with a string as text, as an engine does once their column has become a string.

use std::cmp::Ordering;

use crate::Result;
use crate::plan::ValueType;
use crate::plan::predicate::number::decimal_text;
use crate::plan::ranges::{Key, Outcomes, Place, Ranges};
use crate::tail::ValueKind;

/// The digits of the longest `bigint`.
const INTEGER_DIGITS: u32 = 19;
/// Java prints a decimal with an exponent if it starts with this many zeros after its point.
const MOST_LEADING_ZEROS: u32 = 6;

/// The integer that is printed as exactly `text`, if there is one.
pub(super) fn prints_as(text: &[u8]) -> Option<i128> {
    let value: i64 = str::from_utf8(text).ok()?.parse().ok()?;
    (value.to_string().as_bytes() == text).then_some(value.into())
}

fn place(from: i128, to: i128) -> Place {
    Place(Key::Number(from), Key::Number(to))
}

/// The values whose printed form compares with `text` in one of the accepted ways: one set for each
/// way in which engines print them. `None` if there are too many ways to tell.
pub(super) fn as_text(
    of: ValueType,
    text: &[u8],
    outcomes: Outcomes,
) -> Result<Option<Vec<Ranges>>> {
    let is_ordering = outcomes[0] != outcomes[2];
    Ok(Some(match ValueKind::of(of.kind) {
        ValueKind::Integer if is_ordering => {
            let places = ordered(0, INTEGER_DIGITS, &|value| value.to_string(), text, outcomes);
            vec![Ranges::at_any(places)?]
        }
        ValueKind::Integer => {
            let equal = prints_as(text).map_or(place(0, 0), |value| place(value, value + 1));
            vec![Ranges::around(equal, outcomes)]
        }
        ValueKind::Decimal
            if is_ordering && of.scale < 38 && (of.scale..=38).contains(&of.precision) =>
        {
            let (scale, end) = (of.scale, 10i128.pow(of.precision));
            let [padded, trimmed] = [false, true].map(|trims| {
                let print = |value| decimal_text(value, scale as usize, trims);
                Ranges::at_any(ordered(scale, of.precision, &print, text, outcomes))
            });
            // Values that have an exponent, or more digits than the type, may compare either way.
            let tiny = scale.checked_sub(MOST_LEADING_ZEROS + 1).map_or(0, |d| 10i128.pow(d + 1));
            let plain = Ranges::at_any(vec![place(1 - end, 1 - tiny), place(tiny, end)])?;
            let others = [place(i128::MIN, 1 - end), place(1 - tiny, tiny), place(end, i128::MAX)];
            vec![
                Ranges::join(vec![padded?, Ranges::at_any(others.into())?], false)?,
                Ranges::join(vec![trimmed?, plain], true)?,
            ]
        }
        _ => return Ok(None),
    }))
}

/// The places of the unscaled values of up to `precision` digits that pass. Among numbers of one
/// sign and with as many digits before their point, text is in the order of their magnitudes.
fn ordered(
    scale: u32,
    precision: u32,
    print: &dyn Fn(i128) -> String,
    text: &[u8],
    outcomes: Outcomes,
) -> Vec<Place> {
    let mut places = Vec::new();
    let lengths = scale + 1..=precision.max(scale + 1);
    for (sign, digits) in lengths.flat_map(|digits| [(1, digits), (-1, digits)]) {
        let end = 10i128.pow(digits);
        let start = if digits == scale + 1 { i128::from(sign < 0) } else { end / 10 };
        let first = |reached: fn(Ordering) -> bool| {
            let (mut low, mut high) = (start, end);
            while low < high {
                let middle = low.midpoint(high);
                match reached(print(sign * middle).as_bytes().cmp(text)) {
                    true => high = middle,
                    false => low = middle + 1,
                }
            }
            low
        };
        let edges = [start, first(Ordering::is_ge), first(Ordering::is_gt), end];
        for (&[from, to], _) in edges.array_windows().zip(outcomes).filter(|pair| pair.1) {
            places.push(if sign > 0 { place(from, to) } else { place(1 - to, 1 - from) });
        }
    }
    places
}
