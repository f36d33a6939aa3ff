//! Decimal numbers of any size, so that literals of one numeric type compare exactly with another.

use std::cmp::Ordering;
use std::str::FromStr;

use crate::{Quoted, Result, error};

/// ±0.`digits` × 10^`exponent`. The digits neither start nor end with 0, so zero has none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(in crate::plan) struct Number {
    negative: bool,
    digits: String,
    exponent: i64,
}

impl Number {
    /// Reads `-12.5`, `.5`, `5.` or `1e-3`.
    pub fn parse(text: &[u8]) -> Result<Self> {
        crate::memory::check_name(text, "a number")?;
        str::from_utf8(text.trim_ascii())
            .ok()
            .and_then(Self::read)
            .ok_or_else(|| error!(InvalidArgument, "{} is not a number", Quoted(text)))
    }

    fn read(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let digits = [whole, fraction].concat();
        let exponent = i64::from(exponent.parse::<i32>().ok()?) + whole.len() as i64;
        (!digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()))
            .then(|| Self::normal(text.starts_with('-'), &digits, exponent))
    }

    fn normal(negative: bool, digits: &str, exponent: i64) -> Self {
        let rest = digits.trim_start_matches('0');
        if rest.is_empty() {
            return Self { negative: false, digits: String::new(), exponent: 0 };
        }
        let exponent = exponent - (digits.len() - rest.len()) as i64;
        Self { negative, digits: rest.trim_end_matches('0').to_owned(), exponent }
    }

    pub fn decimal(unscaled: i128, scale: i32) -> Self {
        let digits = unscaled.unsigned_abs().to_string();
        Self::normal(unscaled < 0, &digits, digits.len() as i64 - i64::from(scale))
    }

    /// The very value of a double, which has at most 767 significant digits; `None` unless finite.
    pub fn exactly(value: f64) -> Option<Self> {
        Self::read(&format!("{value:.767e}"))
    }

    /// The nearest `f32` or `f64`.
    pub fn nearest<F: FromStr + Default>(&self) -> F {
        let sign = if self.negative { "-" } else { "" };
        let exponent = self.exponent.clamp(-999, 999);
        format!("{sign}0.{}0e{exponent}", self.digits).parse().unwrap_or_default()
    }

    /// The digits after its point, without trailing zeros.
    pub fn fraction_digits(&self) -> u32 {
        (self.digits.len() as i64 - self.exponent).clamp(0, u32::MAX.into()) as u32
    }

    /// The floor and ceiling of this number × 10^`scale`, saturating.
    pub fn scaled(&self, scale: i32) -> (i128, i128) {
        // Forty digits already saturate.
        let whole = (self.exponent + i64::from(scale)).clamp(0, 40) as usize;
        let digits = self.digits.bytes().chain(std::iter::repeat(b'0')).take(whole);
        let toward_zero = digits.fold(0i128, |value, digit| {
            value.saturating_mul(10).saturating_add(i128::from(digit - b'0'))
        });
        let away = toward_zero.saturating_add(i128::from(self.digits.len() > whole));
        if self.negative { (-away, -toward_zero) } else { (toward_zero, away) }
    }

    pub fn compare(&self, other: &Self) -> Ordering {
        let sign = |n: &Self| if n.negative { -1 } else { i8::from(!n.digits.is_empty()) };
        let size = (self.exponent, &self.digits).cmp(&(other.exponent, &other.digits));
        sign(self).cmp(&sign(other)).then(if self.negative { size.reverse() } else { size })
    }
}

/// A decimal with no exponent, such as `-0.0120`. If it `trims`, zeros at the end of its fraction
/// are left out, and so is a point with nothing after it.
pub(in crate::plan) fn decimal_text(unscaled: i128, scale: usize, trims: bool) -> String {
    let digits = format!("{:0width$}", unscaled.unsigned_abs(), width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    let fraction = if trims { fraction.trim_end_matches('0') } else { fraction };
    let (sign, point) =
        (if unscaled < 0 { "-" } else { "" }, if fraction.is_empty() { "" } else { "." });
    format!("{sign}{whole}{point}{fraction}")
}
