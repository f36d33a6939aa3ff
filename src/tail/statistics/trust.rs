//! Decides which stored bounds and sums to believe. Every rule on those is here, and
//! `docs/statistics.md` lists them for users.

use std::ops::RangeInclusive;

use super::counts::Counts;
use super::decimal::{POWERS, unscaled};
use super::slots::Slot;
use super::{Int128, Mark, Timestamp};
use crate::Result;
use crate::orc::Program::{self, *};
use crate::orc::Scanner;
use crate::orc::statistics::{
    All, Binaries, Buckets, Collections, Dates, Decimals, Doubles, Integers, Strings, Timestamps,
};
use crate::tail::{Calendar, Column, Summary, TypeKind};

/// The version of the trust rules, for whatever stores trusted statistics to record beside them.
///
/// Raise it whenever a rule here, in `counts.rs` or in `plan::bloom` becomes stricter, so that
/// values stored under the older rules are no longer believed.
pub const TRUST_VERSION: u32 = 3;

/// 1582-10-15, from which the hybrid and the proleptic calendar agree.
const FIRST_GREGORIAN_DAY: i32 = -141_427;

/// The start of 1970-01-03, by when the epoch has passed on the wall clock of every zone.
const AFTER_EVERY_EPOCH_MILLIS: i64 = 2 * 86_400_000;

/// The most by which the offsets of two zones differ, from UTC-12 to UTC+14.
const ZONE_SPREAD_SECONDS: i64 = 26 * 3600;

/// What a file's writer is known to get right. Where the tail leaves the writer open, the limits of
/// every candidate apply.
#[derive(Clone, Copy)]
pub(super) struct Trust {
    /// Whether anything from this writer is believed. Unknown writers prove nothing, and Go's
    /// counts, timestamps and null flags are all wrong.
    known: bool,
    /// Java before HIVE-8732: only its integer and double bounds hold.
    original: bool,
    /// Whether the entries' bounds and sums may be used at all.
    values: bool,
    pub(super) counts: Counts,
    /// C++ counts a value that its caller left beneath a null parent, although no row holds it.
    /// pyarrow clears those beneath a top-level column, but not always those further down.
    pub(super) counts_hidden_values: bool,
    /// Whether the writer reliably notices a sum that overflows. That was faulty in Java and C++
    /// before 1.6.12 and 1.7.1, and is unconfirmed in other writers.
    detects_overflow: bool,
    /// Trino and Presto store no double sum, and no bounds if there is a NaN.
    omits_nan_bounds: bool,
    /// The mark that string bounds get. Trino, Presto and cuDF may shorten one without saying so.
    strings: Mark,
    /// Trino stores an empty maximum when it cannot shorten a long string to an upper bound.
    loses_maximum: bool,
    /// C++ stops comparing strings at a NUL.
    stops_at_nul: bool,
    /// Java 1.5.0 to 1.5.5 stretch the bounds of short decimals to zero (ORC-517). They write
    /// version 6, but a copy made for old readers declares less.
    stretches_decimals: bool,
    /// cuDF stores the bounds of dates as integer statistics.
    integer_dates: bool,
    /// Whether timestamp bounds can be used. Before ORC-135, Java's depend on its zone. Go's are in
    /// seconds. cuDF's wrap outside 1677 to 2262, and some releases scale them wrongly.
    timestamps: bool,
    /// C++ 1.7.0 to 1.7.4 store wall clocks that are off by the offset of the writer's zone, which
    /// the tail does not record (ORC-1151).
    shifts_wall_clocks: bool,
    /// The file and the caller are both known to count early days the same way. C++ records
    /// no calendar: it means the proleptic one, but Java reads its files as hybrid.
    same_calendar: bool,
    is_java: bool,
}

impl Trust {
    /// The rules for the statistics of stripes, and of their row groups.
    pub(super) fn of(file: &Summary, reader_calendar: Calendar) -> Self {
        let writer = file.writer();
        let may_be = |programs: &[Program]| programs.iter().any(|&each| writer.may_be(each));
        let (program, version) = (writer.program(), writer.version());
        let original = program == Java && version == 0;
        let misses_overflow = [(0, 0, 0)..=(1, 6, 11), (1, 7, 0)..=(1, 7, 0)]
            .into_iter()
            .any(|releases| writer.may_be_release(program, releases));
        let counts = match () {
            _ if original || may_be(&[Go]) => Counts::Doubted,
            _ if may_be(&[Trino, Presto]) => Counts::Sufficient,
            _ => Counts::Believed,
        };
        // A merge records the merging program's calendar, whatever the stripes were written in.
        let knows_calendar = file.calendar != Calendar::Unknown && !writer.is_merged();
        Self {
            known: !matches!(program, Go | Unknown),
            original,
            values: true,
            counts,
            counts_hidden_values: may_be(&[Cpp]),
            detects_overflow: matches!(program, Java | Cpp) && !misses_overflow,
            omits_nan_bounds: counts == Counts::Sufficient,
            strings: if may_be(&[Trino, Presto, Cudf]) { Mark::Bound } else { Mark::Exact },
            loses_maximum: may_be(&[Trino]),
            stops_at_nul: may_be(&[Cpp]),
            stretches_decimals: program == Java && version <= 6,
            integer_dates: may_be(&[Cudf]),
            timestamps: !(program == Java && version < 6 || may_be(&[Go, Cudf])),
            shifts_wall_clocks: writer.may_be_release(Cpp, (1, 7, 0)..=(1, 7, 4)),
            same_calendar: knows_calendar && file.calendar == reader_calendar,
            is_java: program == Java,
        }
    }

    /// The rules for the statistics of the whole file.
    pub(super) fn of_whole_file(file: &Summary, reader_calendar: Calendar) -> Self {
        // The bounds and sums of a merged file are not used. Java adds them up as if it had written
        // each input, and passes over one that has values but no bounds, as Trino writes for a
        // column that holds NaN.
        Self { values: !file.writer().is_merged(), ..Self::of(file, reader_calendar) }
    }

    /// Whether any statistic of `column` can be believed. The plain statistics of an encrypted
    /// column cannot: they describe its masked values.
    #[inline(always)]
    pub(super) fn vouches_for(&self, column: Column<'_>) -> bool {
        self.known && !column.is_encrypted()
    }

    /// Which typed statistics of `column` to read, if any, given that the writer vouches for it.
    #[inline(always)]
    pub(super) fn rule(&self, column: Column<'_>) -> Rule {
        use TypeKind as T;
        match column.kind() {
            _ if !self.values => Rule::Counts,
            T::Byte => Rule::Integer { bits: 8 },
            T::Short => Rule::Integer { bits: 16 },
            T::Int => Rule::Integer { bits: 32 },
            T::Long => Rule::Integer { bits: 64 },
            T::Float | T::Double => Rule::Double { narrow: column.kind() == T::Float },
            _ if self.original => Rule::Counts,
            T::Boolean => Rule::Boolean,
            // Writers disagree on padding CHAR, and bytes below the space then reorder its values.
            T::String | T::Varchar | T::Char => Rule::String { bounds: column.kind() != T::Char },
            T::Binary => Rule::Binary,
            T::Date if self.integer_dates => Rule::DateOrInteger,
            T::Date => Rule::Date,
            T::Timestamp | T::TimestampInstant if self.timestamps => {
                Rule::Timestamp { wall_clock: column.kind() == T::Timestamp }
            }
            // Java counts children by batch rather than by row.
            T::List | T::Map if self.is_java => Rule::Counts,
            T::List | T::Map => Rule::Collection,
            // Without a stored scale, each reader rounds the values its own way.
            _ => match column.stored_decimal() {
                Some((precision @ ..=38, scale @ ..=38)) => {
                    Rule::Decimal { scale: scale as u8, short: precision <= 18 }
                }
                _ => Rule::Counts,
            },
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rule {
    Counts,
    Boolean,
    Integer {
        bits: u8,
    },
    Double {
        narrow: bool,
    },
    Decimal {
        scale: u8,
        short: bool,
    },
    String {
        bounds: bool,
    },
    Binary,
    Date,
    /// A date column whose bounds may be stored as integer statistics.
    DateOrInteger,
    Timestamp {
        wall_clock: bool,
    },
    Collection,
}

impl Trust {
    #[inline(always)]
    pub(super) fn boolean(&self, stored: Buckets, cell: &mut Slot<'_>) {
        let count = *cell.count;
        if let (Some(trues), Mark::Exact) = (stored.true_count, cell.marks.count)
            && trues <= count
        {
            cell.bounds(i64::from(trues == count), i64::from(trues > 0), Mark::Exact);
            cell.sum(trues, Mark::Exact);
        }
    }

    /// Copies to `cell` those of the integer bounds and sum that can be believed. `most` is the
    /// largest value of the column's type.
    #[inline(always)]
    pub(super) fn integer(&self, stored: Integers, most: i64, cell: &mut Slot<'_>) {
        let (count, counted) = (*cell.count as i64, cell.marks.count == Mark::Exact);
        let (Some(min), Some(max)) = (stored.min, stored.max) else { return };
        // A bound outside the type means that the statistics saw other values than the rows hold:
        // ARM builds of C++ before 2.1.0 record tinyint as unsigned (ORC-1725).
        if min > max || min < !most || max > most {
            return;
        }
        cell.bounds(min, max, Mark::Exact);
        let Some(sum) = stored.sum.filter(|_| counted) else { return };
        let possible = match (min.checked_mul(count), max.checked_mul(count)) {
            (Some(least), Some(most)) => least <= sum && sum <= most,
            _ => {
                let total = |bound| i128::from(bound) * i128::from(count);
                self.detects_overflow && (total(min)..=total(max)).contains(&sum.into())
            }
        };
        if possible {
            cell.sum(sum, Mark::Exact);
        }
    }

    #[inline(always)]
    pub(super) fn double(&self, stored: Doubles, narrow: bool, cell: &mut Slot<'_>) {
        let (Some(mut min), Some(mut max)) = (stored.min, stored.max) else { return };
        // A NaN after the first row leaves no trace but in the sum.
        if !(min <= max && stored.sum.map_or(self.omits_nan_bounds, |sum| !sum.is_nan())) {
            return;
        }
        if narrow {
            // C++ takes the statistics of a float column before it rounds the values.
            (min, max) = (f64::from(min as f32), f64::from(max as f32));
        }
        // Whichever zero came first is stored, so cover both: -0.0 + 0.0 is 0.0.
        cell.bounds(-(-min + 0.0), max + 0.0, Mark::Exact);
        if let (Some(sum), false) = (stored.sum, self.original) {
            cell.sum(sum, Mark::Stored);
        }
    }

    /// Copies to `cell` those of the decimal bounds and sum that can be believed, at the column's
    /// `scale`. A `short` decimal has at most 18 digits.
    #[inline(always)]
    pub(super) fn decimal(
        &self,
        stored: Decimals<'_>,
        (scale, short): (u8, bool),
        cell: &mut Slot<'_>,
    ) {
        let read = |text: Option<&[u8]>| unscaled(text?, scale.into());
        let (Some((min, exact_min)), Some((max, exact_max))) = (read(stored.min), read(stored.max))
        else {
            return;
        };
        if min > max {
            return;
        }
        let exact = exact_min && exact_max && !(short && self.stretches_decimals);
        cell.bounds(
            Int128::from(min),
            Int128::from(max + i128::from(!exact_max)),
            if exact { Mark::Exact } else { Mark::Bound },
        );
        let stored_sum = read(stored.sum).filter(|&(_, is_exact)| is_exact).map(|(sum, _)| sum);
        let is_counted = exact && cell.marks.count == Mark::Exact;
        let possible = is_counted.then(|| possible_sums(min, max, *cell.count)).flatten();
        match (possible, stored_sum) {
            (Some(sums), _) if min == max => cell.sum(Int128::from(*sums.start()), Mark::Exact),
            // Every release of Java adds a repeating vector to the sum once rather than once a row,
            // and nothing in the file shows whether it was given one.
            (Some(sums), Some(sum)) if sums.contains(&sum) => {
                let mark = if self.is_java { Mark::Stored } else { Mark::Exact };
                cell.sum(Int128::from(sum), mark)
            }
            _ => {}
        }
    }

    /// The bounds hold only if they also pass [`Trust::compares_truly`].
    #[inline(always)]
    pub(super) fn string<'a>(
        &self,
        stored: Strings<'a>,
        origin: &Scanner<'_>,
        bounds: bool,
        cell: &mut Slot<'_>,
    ) -> Result<()> {
        self.binary(Binaries { sum: stored.sum }, cell);
        // Beyond 1,024 bytes Java stores limits in place of the values (ORC-203).
        let either = |value: Option<&'a [u8]>, limit: Option<&'a [u8]>| {
            value.map(|value| (value, self.strings)).or(limit.map(|limit| (limit, Mark::Bound)))
        };
        let (min, max) =
            (either(stored.min, stored.lower_bound), either(stored.max, stored.upper_bound));
        // Trino can store its empty maximum only beside an empty minimum, since it refuses bounds
        // that are out of order. Once that row group is merged with others, only the minimum shows
        // it.
        let may_be_lost = self.loses_maximum
            && (stored.min.is_some_and(<[u8]>::is_empty)
                || stored.max.is_some_and(<[u8]>::is_empty))
            && stored.sum != Some(0);
        let max = max.filter(|_| !may_be_lost);
        if !bounds || min.zip(max).is_some_and(|((min, _), (max, _))| self.are_reversed(min, max)) {
            return Ok(());
        }
        if let Some((bytes, mark)) = min {
            let span = cell.text(bytes, origin)?;
            cell.min(span, mark);
        }
        if let Some((bytes, mark)) = max {
            let span = cell.text(bytes, origin)?;
            cell.max(span, mark);
        }
        Ok(())
    }

    #[inline(always)]
    fn are_reversed(&self, min: &[u8], max: &[u8]) -> bool {
        min.first() >= max.first()
            && min > max
            && self.compares_truly(min)
            && self.compares_truly(max)
    }

    /// Whether a string bound can be compared with values. One with U+FFFD cannot: Java stores that
    /// in place of invalid UTF-8, which moves a bound either way. Nor can one with a NUL, if its
    /// writer stops comparing there.
    #[inline(never)]
    pub(super) fn compares_truly(&self, bound: &[u8]) -> bool {
        let nul = if self.stops_at_nul { 0 } else { 0xef };
        let misleads = |at| matches!(bound[at..], [0, ..] | [0xef, 0xbf, 0xbd, ..]);
        !memchr::memchr2_iter(0xef, nul, bound).any(misleads)
    }

    #[inline(always)]
    pub(super) fn binary(&self, stored: Binaries, cell: &mut Slot<'_>) {
        if let Some(sum @ 0..) = stored.sum {
            cell.sum(sum, Mark::Stored);
        }
    }

    #[inline(always)]
    pub(super) fn date(&self, stored: Dates, cell: &mut Slot<'_>) {
        if let (Some(min), Some(max)) = (stored.min, stored.max)
            && min <= max
            && (min >= FIRST_GREGORIAN_DAY || self.same_calendar)
        {
            cell.bounds(i64::from(min), i64::from(max), Mark::Exact);
        }
    }

    #[inline(always)]
    pub(super) fn date_or_integer(&self, stored: All<'_>, cell: &mut Slot<'_>) {
        let day = |bound: Option<i64>| i32::try_from(bound?).ok();
        let integers = stored.integers.map(|days| Dates { min: day(days.min), max: day(days.max) });
        self.date(stored.dates.or(integers).unwrap_or_default(), cell);
    }

    #[inline(always)]
    pub(super) fn timestamp(&self, stored: Timestamps, wall_clock: bool, cell: &mut Slot<'_>) {
        let (Some(min), Some(max)) = (stored.min_utc, stored.max_utc) else { return };
        // A zone can move the change of calendar by up to a day.
        if min < (i64::from(FIRST_GREGORIAN_DAY) + 1) * 86_400_000 && !self.same_calendar {
            return;
        }
        // Writers that store nanos leave out those that equal the default, and older ones store
        // none. The release does not tell them apart, since a merge stamps its own on old stripes.
        let stores_nanos = matches!(stored.min_nanos.or(stored.max_nanos), Some(1..=1_000_000));
        let low = self.instant(min, stored.min_nanos, stores_nanos, wall_clock, -1);
        let high = self.instant(max, stored.max_nanos, stores_nanos, wall_clock, 1);
        if min <= max && low.0 <= high.0 {
            cell.min(low.0, low.1);
            cell.max(high.0, high.1);
        }
    }

    /// A timestamp bound; `outwards` is -1 for a minimum and 1 for a maximum.
    #[inline(always)]
    fn instant(
        &self,
        millis: i64,
        nanos: Option<i32>,
        stores_nanos: bool,
        wall_clock: bool,
        outwards: i64,
    ) -> (Timestamp, Mark) {
        let (nanos, exact) = match nanos {
            Some(nanos @ 1..=1_000_000) => (i64::from(nanos - 1), true),
            _ => (outwards.max(0) * 999_999, nanos.is_none() && stores_nanos),
        };
        let time = |slack: i64| Timestamp {
            seconds: millis.div_euclid(1000) + slack * outwards,
            nanos: millis.rem_euclid(1000) * 1_000_000 + nanos,
        };
        // Before 1970 the zone databases of Java and C++ differ, by minutes or, near the date line,
        // by a day. A wall clock that one wrote and the other reads moves by that much.
        if wall_clock && (millis < AFTER_EVERY_EPOCH_MILLIS || self.shifts_wall_clocks) {
            (time(ZONE_SPREAD_SECONDS), Mark::Bound)
        } else if millis < 1000 {
            // Writers and readers disagree by one second on fractional times before 1970.
            (time(1), Mark::Bound)
        } else {
            (time(0), if exact { Mark::Exact } else { Mark::Bound })
        }
    }

    #[inline(always)]
    pub(super) fn collection(&self, stored: Collections, cell: &mut Slot<'_>) {
        let small = |count: Option<u64>| i64::try_from(count?).ok();
        if let (Some(min), Some(max)) = (small(stored.min_children), small(stored.max_children))
            && min <= max
        {
            cell.bounds(min, max, Mark::Stored);
        }
        self.binary(Binaries { sum: small(stored.total_children) }, cell);
    }
}

/// The sums that `count` values between the bounds can have, if every one of them fits 38 digits.
#[inline(always)]
fn possible_sums(min: i128, max: i128, count: u64) -> Option<RangeInclusive<i128>> {
    let largest = min.unsigned_abs().max(max.unsigned_abs()).checked_mul(count.into())?;
    (largest < POWERS[38] as u128).then(|| min * i128::from(count)..=max * i128::from(count))
}
