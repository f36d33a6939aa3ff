//! Decimal text, as statistics store it, to an unscaled integer.

/// 10^0 to 10^38; every ORC decimal is below the last.
pub(super) const POWERS: [i128; 39] = {
    let (mut powers, mut index) = ([1; 39], 1);
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// `text` times 10^`scale`, rounded down, and whether nothing was rounded away.
/// `None` unless it is a number that fits 38 digits.
#[inline(never)]
pub(crate) fn unscaled(text: &[u8], scale: u32) -> Option<(i128, bool)> {
    let (negative, text) = match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    };
    // The first 18 digits, which are usually all, fit a cheaper integer.
    let (mut short, mut point, mut start) = (0u64, None, 0);
    for &byte in &text[..text.len().min(18)] {
        match byte {
            b'0'..=b'9' => short = short * 10 + u64::from(byte - b'0'),
            b'.' if point.is_none() => point = Some(start),
            _ => break,
        }
        start += 1;
    }
    let (mut digits, mut end, mut exponent) = (i128::from(short), text.len(), 0i32);
    for (index, &byte) in (start..).zip(&text[start..]) {
        match byte {
            b'0'..=b'9' if digits < POWERS[37] => digits = digits * 10 + i128::from(byte - b'0'),
            b'.' if point.is_none() => point = Some(index),
            b'e' | b'E' => {
                (end, exponent) = (index, str::from_utf8(&text[index + 1..]).ok()?.parse().ok()?);
                break;
            }
            _ => return None,
        }
    }
    if end == usize::from(point.is_some()) {
        return None;
    }
    let fraction = point.map_or(0, |point| end - point - 1);
    let shift = i64::from(scale) + i64::from(exponent) - fraction as i64;
    let signed = if negative { -digits } else { digits };
    match usize::try_from(shift) {
        Ok(0) => Some((signed, true)),
        _ if digits == 0 => Some((0, true)),
        Ok(shift) => {
            (digits < POWERS[38usize.checked_sub(shift)?]).then(|| (signed * POWERS[shift], true))
        }
        Err(_) => {
            let divisor = POWERS[shift.unsigned_abs().min(38) as usize];
            Some((signed.div_euclid(divisor), signed % divisor == 0))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimal_text_is_scaled_and_rounded_down() {
        let nines = "9".repeat(38);
        for (text, scale, expected) in [
            ("12.5", 2, Some((1250, true))),
            ("-0.001", 2, Some((-1, false))),
            ("0.019", 2, Some((1, false))),
            ("+7", 0, Some((7, true))),
            ("1E+3", 1, Some((10_000, true))),
            ("1.5e-7", 10, Some((1500, true))),
            ("0E-10", 2, Some((0, true))),
            ("-1e-2000000000", 2, Some((-1, false))),
            (&nines, 0, Some((POWERS[38] - 1, true))),
            (&format!("-0.{nines}"), 38, Some((1 - POWERS[38], true))),
            (&nines, 1, None),
            (&format!("{nines}9"), 0, None),
            ("1e39", 0, None),
        ] {
            assert_eq!(unscaled(text.as_bytes(), scale), expected, "{text}");
        }
        for text in ["", "-", ".", "e5", "1e", "1.2.3", "NaN", "1 "] {
            assert_eq!(unscaled(text.as_bytes(), 2), None, "{text}");
        }
    }
}
