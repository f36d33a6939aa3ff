//! Compares a stripe's row indexes and Bloom filters with the decoded rows of each of its row
//! groups.

use bytes::Bytes;

use super::audit::judge_column;
use super::{Contradiction, Observed, OwnedValue, Statistic};
use crate::compat::named;
use crate::compat::stripe::{Indexes, Layout, Parts, Streams};
use crate::orc::StreamKind;
use crate::orc::bloom::BloomFilter;
use crate::orc::statistics::Stored;
use crate::plan::bloom::Hashing;
use crate::plan::row_groups::Groups;
use crate::source::Reader;
use crate::tail::{Cell, Column, Statistics, Stripe, Tail};
use crate::{Result, ensure};

/// The decompressed row indexes and Bloom filters of one stripe.
pub struct StripeIndexes<'a> {
    tail: &'a Tail,
    number: u64,
    stripe: Stripe,
    /// `None` if the stripe has no row index.
    groups: Option<Groups>,
    /// By column id.
    columns: Vec<ColumnStreams>,
}

#[derive(Default)]
struct ColumnStreams {
    index: Bytes,
    /// An ancestor has nulls in this stripe.
    is_under_nulls: bool,
    /// The filters, how readers hash for them, and whether the planner believes them.
    filters: Option<(Bytes, Hashing, bool)>,
}

impl<'a> StripeIndexes<'a> {
    /// Reads those of stripe `number` from `file`.
    pub fn read(tail: &'a Tail, file: &Reader<'_>, number: u64) -> Result<Self> {
        let stripes = tail.stripes(number, 1)?;
        ensure!(stripes.len() == 1, OutOfRange, "there is no stripe {number}");
        let stripe = stripes[0];
        let groups = Groups::of(tail.summary(), &stripe).filter(|_| stripe.rows > 0);
        let mut columns = Vec::new();
        if groups.is_some() {
            let (parts, mut layout) = (Parts::new(tail, file), Layout::default());
            parts.layout(&stripe, &mut layout)?;
            let indexes = parts.indexes(&stripe)?;
            for (column, streams) in tail.schema()?.columns(0).zip(&layout.columns) {
                let is_under_nulls = column.parent().is_some_and(|parent| {
                    let above: &ColumnStreams = &columns[parent.id() as usize];
                    above.is_under_nulls || layout.columns[parent.id() as usize].has_present
                });
                let read = ColumnStreams::read(tail, column, streams, &indexes, is_under_nulls);
                columns.push(read.map_err(|error| error.within(named(column)))?);
            }
        }
        Ok(Self { tail, number, stripe, groups, columns })
    }

    /// The rows in each group but the last. A stripe without a row index is one group.
    pub fn group_rows(&self) -> u64 {
        self.groups.map_or(self.stripe.rows, |_| self.tail.summary().row_index_stride.into())
    }

    /// Starts to judge the groups. An index or a stream of filters that does not have one entry for
    /// each group is passed over: no plan uses it, and `check_structure` reports it.
    pub fn audit(&self) -> Result<GroupAudit<'_>> {
        let schema = self.tail.schema()?;
        let parse = |(column, streams): (Column<'a>, _)| ColumnAudit::new(self, column, streams);
        let columns = schema.columns(0).zip(&self.columns).map(parse).collect::<Result<_>>()?;
        let totals = vec![Observed::default(); schema.len()];
        Ok(GroupAudit { indexes: self, columns, next_group: 0, totals })
    }
}

impl ColumnStreams {
    fn read(
        tail: &Tail,
        column: Column<'_>,
        streams: &Streams,
        indexes: &Indexes<'_>,
        is_under_nulls: bool,
    ) -> Result<Self> {
        let index = streams.row_index.as_ref().map(|range| indexes.stream(range)).transpose()?;
        let filters = match (&streams.bloom_utf8, &streams.bloom) {
            (Some(range), _) => Some((range, StreamKind::BloomFilterUtf8)),
            (None, range) => range.as_ref().map(|range| (range, StreamKind::BloomFilter)),
        };
        let filters = filters.and_then(|(range, kind)| {
            let (hashing, is_trusted) =
                Hashing::intended(tail.summary(), column, kind, streams.encoding)?;
            Some(indexes.stream(range).map(|stream| (stream, hashing, is_trusted)))
        });
        Ok(Self { index: index.unwrap_or_default(), is_under_nulls, filters: filters.transpose()? })
    }
}

/// Takes the decoded row groups of one stripe in order.
pub struct GroupAudit<'a> {
    indexes: &'a StripeIndexes<'a>,
    columns: Vec<ColumnAudit<'a>>,
    next_group: usize,
    totals: Vec<Observed>,
}

impl GroupAudit<'_> {
    /// What to gather the next group's rows in, by column id.
    pub fn observers(&self) -> Vec<Observed> {
        let has_filters =
            |id| self.columns.get(id).is_some_and(|it: &ColumnAudit<'_>| it.filters.is_some());
        let observer =
            |id| if has_filters(id) { Observed::keeping_values() } else { Observed::default() };
        (0..self.totals.len()).map(observer).collect()
    }

    /// Judges the next group, given what its [`observers`](Self::observers) saw. A fault that an
    /// earlier group of the stripe had in the same column is not reported again.
    pub fn group(&mut self, rows: &[Observed]) -> Vec<Contradiction> {
        let (StripeIndexes { tail, number, .. }, group) = (self.indexes, self.next_group);
        self.next_group += 1;
        self.totals.iter_mut().zip(rows).for_each(|(total, part)| total.merge(part));
        let judged =
            self.columns.iter_mut().zip(rows).flat_map(|(it, rows)| it.judge(tail, group, rows));
        let placed =
            |found| Contradiction { stripe: Some(*number), row_group: Some(group as u64), ..found };
        judged.map(placed).collect()
    }

    /// What each column held in the whole stripe, for [`Audit::stripe`](super::Audit::stripe).
    pub fn finish(self) -> Vec<Observed> {
        self.totals
    }
}

struct ColumnAudit<'a> {
    column: Column<'a>,
    stored: Vec<Option<Stored<'a>>>,
    /// `None` if the planner would refuse the index.
    trusted: Option<Statistics>,
    filters: Option<(Vec<BloomFilter<'a>>, Hashing, bool)>,
    /// The statistics found wrong so far, and whether each was trusted.
    reported: Vec<(Statistic, bool)>,
}

impl<'a> ColumnAudit<'a> {
    fn new(of: &StripeIndexes<'_>, column: Column<'a>, streams: &'a ColumnStreams) -> Result<Self> {
        let entries = of.groups.and_then(|it| it.entries(&streams.index).ok()).unwrap_or_default();
        let stored = entries.iter().map(|entry| Ok(entry.statistics()?)).collect::<Result<_>>()?;
        let (stride, rows) = (of.group_rows(), of.stripe.rows);
        let trusted =
            of.tail.group_statistics(column, &entries, stride, rows, streams.is_under_nulls);
        let filters = streams.filters.as_ref().and_then(|(stream, hashing, is_trusted)| {
            Some((of.groups?.filters(stream).ok()?, *hashing, *is_trusted))
        });
        Ok(Self { column, stored, trusted: trusted.ok(), filters, reported: Vec::new() })
    }

    fn judge(&mut self, tail: &Tail, group: usize, rows: &Observed) -> Vec<Contradiction> {
        let mut found = Vec::new();
        if let Some(&Some(stored)) = self.stored.get(group) {
            let trusted =
                self.trusted.as_ref().map_or_else(Cell::default, |it| it.column(0).cell(group));
            found.extend(judge_column(tail, self.column, stored, trusted, rows));
        }
        found.extend(self.missing_value(group, rows));
        found.retain(|found| !self.reported.contains(&(found.statistic, found.trusted)));
        self.reported.extend(found.iter().map(|found| (found.statistic, found.trusted)));
        found
    }

    /// The first value of the group that its Bloom filter rules out.
    fn missing_value(&self, group: usize, rows: &Observed) -> Option<Contradiction> {
        let (filters, hashing, is_trusted) = self.filters.as_ref()?;
        let filter = filters.get(group)?;
        let value =
            rows.kept_values().iter().find(|value| hashing.rules_out(filter, value.get()))?;
        Some(Contradiction {
            stripe: None,
            row_group: None,
            column: self.column.id(),
            statistic: Statistic::BloomFilter,
            stored: OwnedValue::default(),
            actual: value.clone(),
            trusted: *is_trusted && self.trusted.is_some() && !filter.is_blank(),
            is_routine: false,
        })
    }
}
