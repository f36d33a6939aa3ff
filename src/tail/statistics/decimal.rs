//! Decimal text, as statistics store it, to an unscaled integer.

use crate::orc::Scanner;

/// 10^0 to 10^38; every ORC decimal is below the last.
pub(super) const POWERS: [i128; 39] = {
    let (mut powers, mut index) = ([1; 39], 1);
    while index < powers.len() {
        powers[index] = powers[index - 1] * 10;
        index += 1;
    }
    powers
};

/// [`unscaled`] of a text that is part of what `origin` scans.
#[inline(always)]
pub(super) fn unscaled_in(
    origin: &Scanner<'_>,
    text: Option<&[u8]>,
    scale: u32,
) -> Option<(i128, bool)> {
    let text = text?;
    match origin.padded(text).and_then(|padded| short_unscaled(padded, text.len(), scale)) {
        Some(value) => Some((value.into(), true)),
        None => unscaled(text, scale),
    }
}

/// As [`unscaled`], for the text that most decimals have: at most 16 digits, sign and point, that fit
/// 64 bits once scaled. It reads eight at a time, from `padded`, which starts with those `length` bytes.
#[inline(never)]
fn short_unscaled(padded: &[u8; 16], length: usize, scale: u32) -> Option<i64> {
    let (negative, words) = (padded[0] == b'-', padded.as_chunks::<8>().0);
    let sign = u64::from(negative) * u64::from(b'-' ^ b'0');
    let (mut value, mut point) = eight_bytes(u64::from_le_bytes(words[0]) ^ sign, length.min(8))?;
    if length > 8 {
        let (low, later) = eight_bytes(u64::from_le_bytes(words[1]), length - 8)?;
        let digits = length - 8 - usize::from(later.is_some());
        value = value * POWERS[digits] as i64 + low;
        point = point.map(|after| after + digits).xor(later);
        if point.is_none() && later.is_some() {
            return None;
        }
    }
    let power = *POWERS[..19].get((scale as usize).wrapping_sub(point.unwrap_or(0)))? as i64;
    let has_digits = length > usize::from(negative) + usize::from(point.is_some());
    value.checked_mul(if negative { -power } else { power }).filter(|_| has_digits)
}

/// The number that the first 1 to 8 bytes of `text` spell without their point, and how many digits
/// follow that point.
#[inline(always)]
fn eight_bytes(text: u64, length: usize) -> Option<(i64, Option<usize>)> {
    const BYTES: u64 = u64::MAX / 0xff;
    // Right-aligned, so that what is shifted in counts as leading zeros.
    let mut digits = (text ^ (BYTES * 0x30)).checked_shl(8 * (8 - length as u32))?;
    let others = ((digits.wrapping_add(BYTES * 0x76) | digits) >> 7) & BYTES;
    if others & others.wrapping_sub(1) != 0
        || digits & (others * 0xff) != others * u64::from(b'.' ^ b'0')
    {
        return None;
    }
    if others != 0 {
        digits = (digits & (others - 1)) << 8 | digits & (others << 8).wrapping_neg();
    }
    let pairs = digits.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    let value = fours.wrapping_mul(10_000 << 32 | 1) >> 32;
    Some((value as i64, (others != 0).then(|| others.leading_zeros() as usize / 8)))
}

/// `text` times 10^`scale`, rounded down, and whether nothing was rounded away.
/// `None` unless it is a number that fits 38 digits.
#[inline(never)]
pub(crate) fn unscaled(text: &[u8], scale: u32) -> Option<(i128, bool)> {
    let (negative, text) = match text {
        [sign @ (b'-' | b'+'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    };
    let (mut digits, mut point, mut end, mut exponent) = (0i128, None, text.len(), 0i32);
    for (index, &byte) in text.iter().enumerate() {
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
    fn short_text_is_read_as_any_text_is() {
        let (mut random, mut read) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..200_000 {
            let mut padded = [0; 16].map(|_| random.digit(10) as u8);
            for _ in 0..random.u8(..3) {
                let odd = [b'.', b'.', b'.', b'-', b'+', b'e', b'/', b':', random.u8(..)];
                padded[random.usize(..16) * random.usize(..2)] = odd[random.usize(..odd.len())];
            }
            let (length, scale) = (random.usize(..=16), random.u32(..21));
            if let Some(value) = short_unscaled(&padded, length, scale) {
                assert_eq!(
                    Some((value.into(), true)),
                    unscaled(&padded[..length], scale),
                    "{padded:?}"
                );
                read += 1;
            }
        }
        assert!(read > 50_000, "{read}");
        assert_eq!(short_unscaled(b"-1234567890123.4", 16, 2), Some(-123_456_789_012_340));
    }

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
