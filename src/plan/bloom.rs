//! Which Bloom filters can be trusted, and what to look up in them for a condition.
//!
//! A filter is only as good as the hashes that its writer put in. Several releases hash some types
//! otherwise than readers do, or not at all, so each rule below names the fault that it avoids.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use super::predicate::number::decimal_text;
use super::prune::{Bounds, Check};
use super::ranges::{Edge, Key, double_key, doubles_with_key, time_key};
use crate::Result;
use crate::memory::{Grow, reserve};
use crate::orc::bloom::{BloomFilter, hash_bytes, hash_long};
use crate::orc::{Encoding, Program::*, StreamKind};
use crate::tail::{Column, Summary, TypeKind, Value};

/// The most values that are looked up for one condition. One that accepts more is in effect a
/// range, which filters cannot help with.
const MOST_VALUES: usize = 1 << 21;
/// 1582-10-15. Before it, a writer counts days in its own calendar.
const FIRST_GREGORIAN_DAY: i128 = -141_427;
const NANOS_PER_MILLI: i128 = 1_000_000;

/// How the values of one column were hashed into its filters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hashing {
    /// Integers, and the unscaled values of short decimals in format 1.9999.
    Integer,
    Day,
    /// The bits of a double. Floats are widened first.
    Double,
    Bytes,
    /// Text that went through the writer's default charset, which only ASCII is sure to survive.
    Ascii,
    /// The plain text of a decimal with this scale.
    Decimal(u8),
    /// Milliseconds of a wall clock, read as UTC.
    WallClock,
    /// Milliseconds since 1970 in UTC.
    Instant,
}

impl Hashing {
    /// How the filters of `column` in a stream of `kind` were made, or `None` if they prove
    /// nothing.
    pub fn of(
        file: &Summary,
        column: Column<'_>,
        kind: StreamKind,
        encoding: Encoding,
    ) -> Option<Self> {
        Self::intended(file, column, kind, encoding).and_then(|(it, holds)| holds.then_some(it))
    }

    /// The hashing that readers assume for those filters, and whether their writer really used it.
    pub(crate) fn intended(
        file: &Summary,
        column: Column<'_>,
        kind: StreamKind,
        encoding: Encoding,
    ) -> Option<(Self, bool)> {
        use TypeKind as T;
        let writer = file.writer();
        let is_cpp = |releases| writer.may_be_release(Cpp, releases);
        // These releases shift bits unlike Java as they hash a number (ORC-1024).
        let hashes_numbers = !is_cpp((0, 0, 0)..=(1, 6, 11)) && !is_cpp((1, 7, 0)..=(1, 7, 0));
        let is_utf8 = kind == StreamKind::BloomFilterUtf8;
        let is_known =
            matches!(writer.program(), Java | Cpp | Presto | Trino) && encoding.bloom <= 1;
        if !is_known || column.is_encrypted() {
            return None;
        }
        let (hashing, holds) = match column.kind() {
            T::Short | T::Int | T::Long => (Self::Integer, hashes_numbers),
            // C++ hashes a tinyint after overwriting it, and a float before rounding it.
            T::Byte => (Self::Integer, !writer.may_be(Cpp)),
            T::Float => (Self::Double, !writer.may_be(Cpp)),
            T::Double => (Self::Double, hashes_numbers),
            T::Date => (Self::Day, hashes_numbers),
            T::String | T::Varchar if is_utf8 || writer.version() >= 3 => (Self::Bytes, true),
            T::String | T::Varchar => (Self::Ascii, true),
            // C++ 1.6 writes the filters of a binary column but adds nothing to them (ORC-773).
            T::Binary => (Self::Bytes, !is_cpp((0, 0, 0)..=(1, 6, u32::MAX))),
            T::Decimal => {
                let (precision, scale) =
                    column.stored_decimal().filter(|(_, scale)| *scale <= 38)?;
                match file.format_version[0] > 0 && precision <= 18 && writer.program() == Java {
                    true => (Self::Integer, is_utf8 && !writer.is_merged()),
                    false => (Self::Decimal(scale as u8), is_utf8 && hashes_numbers),
                }
            }
            T::Timestamp | T::TimestampInstant => {
                let is_instant = column.kind() == T::TimestampInstant;
                // These releases are off by the offset of the writer's zone (ORC-1151).
                let is_shifted = !is_instant && is_cpp((1, 7, 0)..=(1, 7, 4));
                let holds = is_utf8 && encoding.bloom == 1 && hashes_numbers && !is_shifted;
                (if is_instant { Self::Instant } else { Self::WallClock }, holds)
            }
            // Writers disagree on padding CHAR, and none fills the filters of a boolean correctly.
            _ => return None,
        };
        Some((hashing, holds))
    }

    /// Whether a lookup of `value` would find that `filter` does not hold it.
    pub(crate) fn rules_out(self, filter: &BloomFilter<'_>, value: Value<'_>) -> bool {
        let key = match value {
            Value::Integer(number) => Key::Number(number.into()),
            Value::Decimal(unscaled) => Key::Number(unscaled),
            Value::Double(number) if !number.is_nan() => Key::Number(double_key(number)),
            Value::Timestamp(time) => Key::Number(time_key(time)),
            Value::Bytes(bytes) => Key::Bytes(bytes),
            Value::Double(_) | Value::Unknown => return false,
        };
        let mut is_missing = true;
        self.hashes(key, |hash| is_missing &= hash.is_some_and(|hash| !filter.may_hold(hash)));
        is_missing
    }

    /// Adds the hashes under which `value` may have been stored. `None` stands for any hash.
    fn hashes(self, value: Key<&[u8]>, mut add: impl FnMut(Option<u64>)) {
        let long = |number: i128| Some(hash_long(number as i64));
        let millis = |nanos: i128, first: i128| {
            Some(nanos.div_euclid(NANOS_PER_MILLI)).filter(|&millis| millis >= first).and_then(long)
        };
        add(match (self, value) {
            (Self::Double, Key::Number(key)) => {
                let bits = doubles_with_key(key).map(|double| double.to_bits().into());
                return bits.map(long).for_each(add);
            }
            (Self::Integer, Key::Number(number)) => long(number),
            (Self::Day, Key::Number(day @ FIRST_GREGORIAN_DAY..)) => long(day),
            (Self::Bytes, Key::Bytes(bytes)) => Some(hash_bytes(bytes)),
            (Self::Ascii, Key::Bytes(bytes)) if bytes.is_ascii() => Some(hash_bytes(bytes)),
            (Self::Decimal(scale), Key::Number(unscaled)) => {
                Some(hash_bytes(decimal_text(unscaled, scale.into(), true).as_bytes()))
            }
            // Writers and readers disagree on times near and before the epoch, which for a wall
            // clock lies in the writer's zone.
            (Self::Instant, Key::Number(nanos)) => millis(nanos, 1000),
            (Self::WallClock, Key::Number(nanos)) => millis(nanos, 2 * 86_400_000),
            _ => None,
        });
    }
}

/// The hashes of all the values that can pass a check, in the order of those values.
#[derive(Debug, Default)]
pub(crate) struct Probes {
    values: Vec<Edge>,
    /// `None` for a value that no filter can rule out.
    hashes: Vec<Option<u64>>,
}

impl Probes {
    /// The hashes of the values within a zone's bounds. A zone can match only if its filter may
    /// hold one of them, or one of them is `None`.
    pub fn within(&self, bounds: Bounds<'_>) -> &[Option<u64>] {
        self.at(self.places(bounds))
    }

    pub fn at(&self, places: Range<usize>) -> &[Option<u64>] {
        &self.hashes[places]
    }

    /// Where the values within a zone's bounds are among all.
    pub fn places(&self, [min, max]: Bounds<'_>) -> Range<usize> {
        let start =
            min.map_or(0, |min| self.values.partition_point(|value| value.borrowed() < min));
        let after = &self.values[start..];
        let count =
            max.map_or(after.len(), |max| after.partition_point(|value| value.borrowed() <= max));
        start..start + count
    }
}

/// The probes that were made for one check, by hashing. A check meets many stripes and files but
/// only one or two ways of hashing, so each set is made once and kept.
#[derive(Debug, Default)]
pub(super) struct KeptProbes(Mutex<Vec<(Hashing, Option<Arc<Probes>>)>>);

impl Check {
    /// The hashes to look up for this check, or `None` if it does not accept just a list of values.
    pub(crate) fn probes(&self, hashing: Hashing) -> Result<Option<Arc<Probes>>> {
        let Some(possible) = self.values.possible.as_ref().filter(|_| self.values.is_lookup) else {
            return Ok(None);
        };
        let mut kept = self.probes.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, probes)) = kept.iter().find(|(made_for, _)| *made_for == hashing) {
            return Ok(probes.clone());
        }
        let make = |members| {
            let Probes { mut values, mut hashes } = Probes::default();
            for value in members {
                // A value has at most two hashes.
                reserve(&mut hashes, 2)?;
                hashing.hashes(value, |hash| hashes.push(hash));
                while values.len() < hashes.len() {
                    values.try_push(value.owned()?)?;
                }
            }
            Result::Ok(Arc::new(Probes { values, hashes }))
        };
        let probes = possible.members(MOST_VALUES).map(make).transpose()?;
        kept.push((hashing, probes.clone()));
        Ok(probes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are from ORC Java's `BloomFilter` and `HiveDecimal`.
    #[test]
    fn values_are_hashed_as_orc_java_hashes_them() {
        let double = |value: f64| double_key(value);
        for (hashing, value, expected) in [
            (Hashing::Decimal(4), 123_400, vec![0x71f5_8b4b_79dd_80db]),
            (Hashing::Decimal(2), 10_000, vec![0x4522_1b0d_b73b_dc26]),
            (Hashing::Decimal(8), -10, vec![0xbf9e_2499_d6c0_110b]),
            (Hashing::Double, double(1.5), vec![0x3ddd_ff49_a005_b9c8]),
            (Hashing::Double, double(0.1f32.into()), vec![0x828b_ac31_9ca4_f8e2]),
            (Hashing::Double, double(0.0), vec![0, 0x3be7_d0f7_780d_e548]),
            (Hashing::WallClock, 1_704_067_200_123_456_789, vec![0x25e2_61d0_1522_99c8]),
        ] {
            let mut found = Vec::new();
            hashing.hashes(Key::Number(value), |hash| found.extend(hash));
            assert_eq!(found, expected, "{hashing:?} of {value}");
        }
    }
}
