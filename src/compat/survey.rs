//! Searches a file's stripe footers, row indexes and statistics, in one pass, for what trips
//! readers up.

use std::collections::BTreeMap;
use std::ops::Range;

use super::hazard::Hazard::{self, *};
use super::stripe::{Indexes, Layout, Parts, Streams, for_each_stripe};
use super::{named, nanos};
use crate::Result;
use crate::memory::{Gather, Grow};
use crate::orc::Program::{Cpp, Go, Java};
use crate::orc::bloom::{BloomFilters, hash_long};
use crate::orc::statistics::{Stored, Timestamps};
use crate::orc::{Encoding, RowIndex, Writer};
use crate::tail::{Calendar, Column, Schema, Stripe, Summary, Tail, TypeKind, ValueKind};

/// 1582-10-15, from which the hybrid and the proleptic calendar agree.
const FIRST_GREGORIAN_DAY: i64 = -141_427;
const DAY: i64 = 86_400_000;
/// Rows that Java readers decode at a time.
const BATCH: u64 = 1024;
/// The first version of the Java writer whose timestamp bounds are in UTC.
pub(super) const UTC_BOUNDS: u32 = 6;
/// The milliseconds by which an old reader's timestamps can lie outside the stored UTC bounds. Its
/// zone is up to 14 hours from UTC, and a writer that was told the wrong zone is off by as much
/// again.
pub(super) const ZONE_MARGIN: i64 = 28 * 3_600_000;

/// Which readers come to see a hazard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Reach {
    /// Every reader.
    Direct,
    /// Those that are given predicates on the fields of structs.
    NestedField,
    /// Those that prune by stripe statistics.
    StripeStatistics,
}

/// The first place in which a hazard was seen.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) column: u32,
    pub(super) stripe: Option<u64>,
}

pub(super) struct Survey<'a> {
    pub(super) file: &'a Summary,
    pub(super) writer: Writer,
    pub(super) schema: &'a Schema,
    pub(super) hazards: BTreeMap<(Hazard, Reach), Place>,
    /// False if the tail came without its file.
    pub(super) saw_stripes: bool,
    roles: Vec<Role>,
    /// The timestamp columns whose nanos have to be looked at, and the hazard that they may show.
    early_times: Vec<(Column<'a>, Hazard)>,
}

#[derive(Clone, Copy, Default)]
struct Role {
    /// Which readers can apply a predicate to the column; `None` if none can.
    reach: Option<Reach>,
    /// Only structs enclose the column, so it has one value or null in each row.
    per_row: bool,
    in_collection: bool,
}

impl<'a> Survey<'a> {
    pub(super) fn of(tail: &'a Tail) -> Result<Self> {
        let (file, schema) = (tail.summary(), tail.schema()?);
        let saw_stripes = tail.source().is_some() || file.stripe_count == 0;
        let (writer, roles) = (file.writer(), roles(schema)?);
        let hazards = BTreeMap::new();
        let early_times =
            nanos::suspects(tail)?.into_iter().map(|it| (it, NegativeNanos)).try_vec()?;
        let mut survey = Self { file, writer, schema, hazards, saw_stripes, roles, early_times };
        survey.file_statistics(tail)?;
        let Some(source) = tail.source() else { return Ok(survey) };
        source.with_reader(|reader| {
            let (parts, mut layout) = (Parts::new(tail, reader), Layout::default());
            for_each_stripe(tail, |number, stripe| {
                survey.stripe(&parts, &mut layout, number, stripe)
            })
        })?;
        // Stripe statistics are read only if there are no row indexes, whose hazards they would
        // merely repeat.
        if file.row_index_stride == 0 {
            survey.stripe_statistics(tail)?;
        }
        Ok(survey)
    }

    fn note(&mut self, hazard: Hazard, reach: Reach, column: Column<'_>, stripe: Option<u64>) {
        self.hazards.entry((hazard, reach)).or_insert(Place { column: column.id(), stripe });
    }

    /// Looks for days and times that readers decode differently.
    fn file_statistics(&mut self, tail: &Tail) -> Result<()> {
        let (mut entries, mut counts_hold) = (tail.stored_file_columns(), false);
        let proleptic = self.file.calendar == Calendar::Proleptic;
        for column in self.schema.columns(0) {
            let entry = entries.next().transpose()?.unwrap_or_default();
            counts_hold |= column.id() == 0 && entry.values == Some(self.file.rows);
            let (first_day, is_time) = match ValueKind::of(column.kind()) {
                _ if self.file.rows == 0 || counts_hold && entry.values == Some(0) => continue,
                ValueKind::Date => {
                    (entry.typed.dates.and_then(|days| days.min).map(i64::from), false)
                }
                ValueKind::Timestamp => {
                    let first = entry.typed.timestamps.and_then(|times| times.min_utc);
                    // A zone moves a time by less than a day.
                    (first.map(|millis| millis.div_euclid(DAY) - 1), true)
                }
                _ => continue,
            };
            let early = first_day.is_some_and(|day| day < FIRST_GREGORIAN_DAY);
            let new_times =
                is_time && (first_day.is_some() || self.file.writer_version >= UTC_BOUNDS);
            for (hazard, is_there) in [
                (ProlepticDays, proleptic && early),
                (UnboundedProlepticDays, proleptic && first_day.is_none()),
                (AncientTimestamps, is_time && early),
            ] {
                if is_there {
                    self.note(hazard, Reach::Direct, column, None);
                }
            }
            if new_times && first_day.is_none_or(|day| day < 0) {
                self.early_times.try_push((column, TimestampsBefore1970))?;
            }
        }
        Ok(())
    }

    fn stripe_statistics(&mut self, tail: &Tail) -> Result<()> {
        let reach = Reach::StripeStatistics;
        tail.for_each_stored_stripe(0..self.file.stripe_count, |stripe, mut entries| {
            for column in self.schema.columns(0) {
                let judge = |entry: &Stored<'_>| match self.roles[column.id() as usize].reach {
                    _ if column.id() == 0 => (entry.values == Some(0)).then_some(ZeroCounts),
                    Some(Reach::Direct) => self.in_statistics(column, entry),
                    _ => None,
                };
                let Some(hazard) = entries.with_next(judge)? else { break };
                if let Some(hazard) = hazard {
                    self.note(hazard, reach, column, Some(stripe));
                }
            }
            Ok(())
        })?;
        Ok(())
    }

    fn stripe(
        &mut self,
        parts: &Parts<'_>,
        layout: &mut Layout,
        number: u64,
        stripe: &Stripe,
    ) -> Result<()> {
        if stripe.rows == 0 {
            return Ok(());
        }
        parts.layout(stripe, layout)?;
        for at in 0..self.early_times.len() {
            let (column, hazard) = self.early_times[at];
            let is_odd =
                if hazard == NegativeNanos { nanos::are_negative } else { nanos::are_tiny };
            // A report names only the first place of each hazard, so one that has been seen is not
            // looked for again.
            if !self.hazards.contains_key(&(hazard, Reach::Direct))
                && nanos::Stream::find(parts, stripe, layout, column, is_odd)?.is_some()
            {
                self.note(hazard, Reach::Direct, column, Some(number));
            }
        }
        let indexes =
            (self.file.row_index_stride > 0).then(|| parts.indexes(stripe)).transpose()?;
        for (column, streams) in self.schema.columns(0).zip(&layout.columns) {
            for hazard in self.in_streams(column, streams, stripe.rows) {
                self.note(hazard, Reach::Direct, column, Some(number));
            }
            if let (Some(indexes), Some(reach)) = (&indexes, self.roles[column.id() as usize].reach)
            {
                let found = self.in_indexes(column, streams, indexes, stripe.rows);
                for hazard in
                    found.map_err(|error| error.within(format!("index of {}", named(column))))?
                {
                    self.note(hazard, reach, column, Some(number));
                }
            }
        }
        Ok(())
    }

    fn in_streams(
        &self,
        column: Column<'_>,
        streams: &Streams,
        rows: u64,
    ) -> impl Iterator<Item = Hazard> + use<> {
        let stride = u64::from(self.file.row_index_stride);
        let one_batch = rows <= BATCH && (stride == 0 || rows <= stride);
        let listed_floats = ValueKind::of(column.kind()) == ValueKind::Double
            && self.roles[column.id() as usize].in_collection;
        let no_floats = streams.data.as_ref().is_none_or(Range::is_empty) && !streams.has_present;
        let short_decimal = matches!(column.stored_decimal(), Some((1..=18, _)));
        let encoding = streams.encoding.kind;
        // A struct has nothing to encode, and some writers store -1 for it.
        let odd_encoding = encoding > Encoding::DICTIONARY_V2 && column.kind() != TypeKind::Struct;
        let has_utf8 = streams.bloom_utf8.is_some();
        [
            (ForeignStream, streams.is_foreign || odd_encoding),
            (Utf8Bloom, has_utf8 && !streams.has_present),
            (Utf8BloomWithNulls, has_utf8 && streams.has_present),
            (NoListedFloats, listed_floats && no_floats),
            (ListedFloats, listed_floats && !no_floats && !one_batch),
            (
                Decimal64,
                self.file.format_version[0] == 1
                    && short_decimal
                    && encoding == Encoding::DIRECT_V2,
            ),
        ]
        .into_iter()
        .filter_map(|(hazard, is_there)| is_there.then_some(hazard))
    }

    fn in_indexes(
        &self,
        column: Column<'_>,
        streams: &Streams,
        indexes: &Indexes<'_>,
        rows: u64,
    ) -> Result<Vec<Hazard>> {
        let Some(range) = &streams.row_index else { return Ok(vec![NoRowIndex]) };
        let (kind, mut hazards) = (ValueKind::of(column.kind()), Vec::new());
        let mut note = |hazard: Option<Hazard>| {
            hazards.extend(hazard.filter(|hazard| !hazards.contains(hazard)));
        };

        let bloom = streams.bloom_utf8.as_ref().or(streams.bloom.as_ref());
        let hashes_text = matches!(kind, ValueKind::String | ValueKind::Decimal);
        let faulty = bloom.is_some() && !hashes_text && self.has_faulty_hash();
        note(faulty.then_some(CppBloom));
        let original = bloom.is_some() && streams.bloom_utf8.is_none();
        let is_early = original && self.file.writer_version < 3;
        note(is_early.then_some(EarlyBloom));
        // Hive's first filters have another form, in which today's readers find almost no value.
        let unparsed = if is_early { BloomMissesBound } else { MalformedBloom };
        let filters = bloom.filter(|_| kind == ValueKind::Integer && !faulty);
        let filters = filters.map(|range| indexes.stream(range)).transpose()?.unwrap_or_default();

        let (index, stride) = (indexes.stream(range)?, u64::from(self.file.row_index_stride));
        let (mut entries, mut filters) = (RowIndex::new(&index), BloomFilters::new(&filters));
        for first_row in (0..rows).step_by(stride as usize) {
            let Some(group) = entries.next().transpose()? else {
                note(Some(IncompleteIndex));
                break;
            };
            let (filter, mut has_positions) = (filters.next(), false);
            group.positions(|_| has_positions = true)?;
            note(matches!(filter, Some(Err(_))).then_some(unparsed));
            note((first_row == 0 && rows > stride && !has_positions).then_some(NoPositions));
            let Some(entry) = group.statistics()? else {
                note(Some(NoBounds));
                continue;
            };
            note(self.in_statistics(column, &entry));
            let has_gaps = entry
                .values
                .is_some_and(|count| (1..stride.min(rows - first_row)).contains(&count));
            note(
                (has_gaps && entry.has_null == Some(false) && column.depth() == 1)
                    .then_some(HiddenNulls),
            );
            if let (Some(Ok(filter)), Some(bounds)) = (filter, entry.typed.integers) {
                for bound in [bounds.min, bounds.max].into_iter().flatten() {
                    note((!filter.may_hold(hash_long(bound))).then_some(BloomMissesBound));
                }
            }
        }
        Ok(hazards)
    }

    /// ORC C++ hashed numbers unlike Java until 1.6.12 and 1.7.1.
    fn has_faulty_hash(&self) -> bool {
        let faulty = [(0, 0, 0)..=(1, 6, 11), (1, 7, 0)..=(1, 7, 0)];
        self.writer.program() == Cpp
            && faulty.into_iter().any(|releases| self.writer.may_be_release(Cpp, releases))
    }

    /// What a reader would misjudge in the statistics of one row group or stripe.
    fn in_statistics(&self, column: Column<'_>, entry: &Stored<'_>) -> Option<Hazard> {
        let (kind, typed) = (ValueKind::of(column.kind()), &entry.typed);
        let complete = |has_minimum: Option<bool>| match has_minimum {
            None => Some(NoBounds),
            Some(has_minimum) => (!has_minimum).then_some(IncompleteIndex),
        };
        match (entry.values, kind) {
            (None, _) => Some(IncompleteIndex),
            (Some(0), _) => None,
            (_, ValueKind::Timestamp) if self.writer.program() == Go => Some(GoTimestamps),
            _ if self.writer.program() == Go => Some(GoStatistics),
            (_, ValueKind::Timestamp) => match typed.timestamps {
                Some(times) if self.file.writer_version < UTC_BOUNDS && suit_any_zone(times) => {
                    None
                }
                Some(times) if times.min.is_some() && times.min_utc.is_none() => {
                    Some(LocalTimestamps)
                }
                Some(times) if times.min_utc.is_some() => Some(match times.max_nanos {
                    Some(1) => UtcTimestamps,
                    Some(_) => FineUtcTimestamps,
                    None => MaybeFineUtcTimestamps,
                }),
                None if self.writer.program() == Java && self.file.writer_version < UTC_BOUNDS => {
                    None
                }
                times => complete(times.map(|_| false)),
            },
            (_, ValueKind::String) => match typed.strings {
                Some(texts) if texts.min.is_none() && texts.lower_bound.is_some() => {
                    Some(TruncatedMinimum)
                }
                Some(texts) if texts.min.is_none() => Some(DroppedMinimum),
                Some(texts) => reversed_in_utf16(texts.min?, texts.max?).then_some(Utf16Order),
                None => Some(NoBounds),
            },
            (_, ValueKind::Double) => {
                let numbers = typed.doubles?;
                let (Some(min), Some(max)) = (numbers.min, numbers.max) else {
                    return Some(IncompleteIndex);
                };
                let (nan_bound, nan_sum) =
                    (min.is_nan() || max.is_nan(), numbers.sum.is_some_and(f64::is_nan));
                match (nan_bound, nan_sum) {
                    (true, false) => Some(IncompleteIndex),
                    (false, true) if min.is_infinite() && max.is_infinite() => Some(MaybeNan),
                    (_, true) => Some(Nan),
                    _ => (max == 0.0 && max.is_sign_negative()).then_some(NegativeZero),
                }
            }
            (_, ValueKind::Integer) => complete(typed.integers.map(|bounds| bounds.min.is_some())),
            (_, ValueKind::Decimal) => complete(typed.decimals.map(|bounds| bounds.min.is_some())),
            (_, ValueKind::Date) => complete(typed.dates.map(|bounds| bounds.min.is_some())),
            _ => complete(typed.buckets.map(|counts| counts.true_count.is_some())),
        }
    }
}

/// Whether the bounds that old readers use are as wide as a downgraded copy makes them.
fn suit_any_zone(times: Timestamps) -> bool {
    let are_apart = |low: Option<i64>, high: Option<i64>| {
        low.zip(high).is_some_and(|(low, high)| high.saturating_sub(low) >= ZONE_MARGIN)
    };
    are_apart(times.min, times.min_utc) && are_apart(times.max_utc, times.max)
}

/// Whether a Java reader finds `min` above `max`. Writers order strings by their bytes, and Java
/// readers by their UTF-16 units.
fn reversed_in_utf16(min: &[u8], max: &[u8]) -> bool {
    // The orders differ only where one string has a character from U+E000 to U+FFFF and the other
    // has one above U+FFFF.
    min.iter()
        .zip(max)
        .find(|(low, high)| low != high)
        .is_some_and(|pair| matches!(pair, (0xee..=0xef, 0xf0..=0xf4)))
}

fn roles(schema: &Schema) -> Result<Vec<Role>> {
    let mut roles: Vec<Role> = Vec::new();
    roles.try_reserve_exact(schema.len())?;
    let row_depth = if schema.is_acid() { 2 } else { 1 };
    for column in schema.columns(0) {
        let mut role = Role { per_row: column.id() == 0, ..Role::default() };
        if let Some(parent) = column.parent() {
            let above = roles[parent.id() as usize];
            role.per_row = above.per_row && parent.kind() == TypeKind::Struct;
            role.in_collection =
                above.in_collection || matches!(parent.kind(), TypeKind::List | TypeKind::Map);
            let comparable = !matches!(
                ValueKind::of(column.kind()),
                ValueKind::None | ValueKind::Binary | ValueKind::Collection
            );
            role.reach = (role.per_row && comparable && !column.is_encrypted()).then_some(
                if column.depth() <= row_depth { Reach::Direct } else { Reach::NestedField },
            );
        }
        roles.push(role);
    }
    Ok(roles)
}
