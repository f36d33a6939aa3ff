//! Plans inside the stripes of one file: which row groups may match, and which bytes those take.
//!
//! A batch of stripes goes through up to four round trips together: their footers, the row indexes
//! that the predicate tests, Bloom filters, and the row indexes of the columns to read. Each is
//! made only where it can change the plan, and what a later one will want comes along with an
//! earlier one where it lies near. Whatever is damaged or implausible leaves its stripe whole.

mod settle;

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::file::FilePlanner;
use super::open::OpenFile;
use super::{Depth, FilePlan, Query};
use crate::cancel::unless_damaged;
use crate::memory::{Gather, Grow};
use crate::orc::StreamKind;
use crate::plan::bloom::Hashing;
use crate::plan::layout::{Layout, with_ancestors};
use crate::plan::prune::{Program, Zones};
use crate::plan::reads::join_near;
use crate::plan::row_groups::{Groups, Lookups, Sifted, TakePiece};
use crate::plan::{Reason, RowRange, Verdict};
use crate::tail::{Column, Statistics, Stripe, Tail};
use crate::{Result, ensure, error};

/// A batch ends at this many stripes, or this many bytes of their indexes and footers.
const BATCH_STRIPES: usize = 1024;
const BATCH_BYTES: u64 = 64 << 20;
/// Where Bloom filters are fetched, those up to this size come with their row index: a round trip
/// later costs more than they do.
const EAGER_FILTER_BYTES: u64 = 256 << 10;

/// The most that one row group of one column takes once its statistics or positions are decoded.
const DECODED_GROUP_BYTES: u64 = 96;
/// About what the streams and the encoding of one column take in one stripe's layout.
const LAYOUT_COLUMN_BYTES: u64 = 128;

/// A stripe that the statistics of its file and its own have kept.
pub(super) struct Candidate {
    pub stripe: Stripe,
    /// Its rows that may match: at first the whole stripe, or what a split or an index left of it.
    pub rows: Vec<RowRange>,
    /// What is left to decide inside it, if anything.
    pub program: Option<Arc<Program>>,
    /// The best verdict that `program` can give its rows.
    pub most: Verdict,
    /// What Bloom filters in the table's index have said of its row groups.
    pub sifted: Sifted,
}

impl Candidate {
    /// Adds the stripe's rows and its length to the plan of its file.
    pub fn add_to(self, plan: &mut FilePlan) -> Result<()> {
        plan.stripe_bytes += self.stripe.length();
        plan.rows.try_append(&self.rows)
    }
}

/// Whether the indexes of `stripe` can tell more about `program` than is known. If the stripe is a
/// single row group, its row index only repeats the stripe's statistics, so it helps only if those
/// have not been used (`are_unseen`).
pub(super) fn may_prune(tail: &Tail, stripe: &Stripe, program: &Program, are_unseen: bool) -> bool {
    let Some(groups) = Groups::of(tail.summary(), stripe) else { return false };
    program.checks().any(|check| {
        is_trusted(tail, check.column) && (groups.count() > 1 || are_unseen || check.is_lookup())
    })
}

fn is_trusted(tail: &Tail, id: u32) -> bool {
    let column = tail.schema().and_then(|schema| schema.column(id));
    column.is_ok_and(|column| tail.trusts_statistics_of(column))
}

/// Narrows the rows of each of the `candidates`, and gives the byte ranges that a reader needs for
/// them if the query chose columns. Those are neither sorted nor joined.
pub(super) async fn plan(
    planner: &mut FilePlanner<'_>,
    file: &mut OpenFile,
    mut candidates: &mut [Candidate],
) -> Result<Vec<Range<u64>>> {
    let (mut reads, mut ranges) = (Vec::new(), 0);
    while !candidates.is_empty() {
        let mut bytes = 0;
        let fits = |candidate: &&Candidate| {
            let before = bytes;
            bytes += candidate.stripe.index_length + candidate.stripe.footer_length;
            before < BATCH_BYTES
        };
        let count = candidates.iter().take(BATCH_STRIPES).take_while(fits).count();
        let batch = candidates.split_off_mut(..count).unwrap_or_default();
        let has_reads = planner.bound.read_ids.is_some();
        let stripes = batch.iter_mut().filter(|candidate| has_reads || candidate.program.is_some());
        let stripes = stripes.map(Work::new).try_vec()?;
        if !stripes.is_empty() {
            let tail = file.tail.clone();
            Batch { planner, file, tail, decoded_bytes: 0 }.plan(stripes, &mut reads).await?;
        }
        ranges += batch.iter().map(|candidate| candidate.rows.len()).sum::<usize>();
        let (bytes, limit) = (
            ranges * size_of::<RowRange>() + size_of_val(&*reads),
            file.tail.options().max_result_bytes,
        );
        ensure!(
            bytes as u64 <= limit,
            LimitExceeded,
            "its row and byte ranges take more than max_result_bytes, {limit}"
        );
        if !candidates.is_empty() && planner.planner.query.depth != Depth::Data {
            file.pieces.retain(&[]);
        }
    }
    Ok(reads)
}

/// One stripe, and what has been learnt of it so far.
struct Work<'a> {
    candidate: &'a mut Candidate,
    /// `None` if its footer is damaged.
    layout: Option<Layout>,
    /// The statistics of each row group: one table for each column, in the order of their ids.
    statistics: Vec<Statistics>,
    /// The verdict of each row group, once the row indexes have been judged.
    verdicts: Option<Vec<Verdict>>,
    /// The Bloom filters that can still drop a group.
    filters: Vec<(u32, Range<u64>, Hashing)>,
}

impl<'a> Work<'a> {
    fn new(candidate: &'a mut Candidate) -> Self {
        Self {
            candidate,
            layout: None,
            statistics: Vec::new(),
            verdicts: None,
            filters: Vec::new(),
        }
    }

    fn footer(&self) -> Range<u64> {
        footer_of(&self.candidate.stripe)
    }

    fn filter_streams(&self) -> impl Iterator<Item = Range<u64>> {
        self.filters.iter().map(|(_, range, _)| range.clone())
    }

    /// Whether a reader has to seek, because only some rows are left.
    fn is_partial(&self) -> bool {
        let Candidate { stripe, rows, .. } = &*self.candidate;
        match &self.verdicts {
            Some(verdicts) => {
                verdicts.contains(&Verdict::None)
                    && verdicts.iter().any(|&each| each != Verdict::None)
            }
            None => {
                rows.iter().map(|range| range.end_row - range.first_row).sum::<u64>() < stripe.rows
            }
        }
    }
}

pub(super) fn footer_of(stripe: &Stripe) -> Range<u64> {
    stripe.end() - stripe.footer_length..stripe.end()
}

fn row_indexes(
    layout: &Layout,
    ids: impl IntoIterator<Item = u32>,
) -> impl Iterator<Item = Range<u64>> {
    ids.into_iter().filter_map(|id| layout.stream(id, StreamKind::RowIndex))
}

struct Batch<'a, 'b> {
    planner: &'a mut FilePlanner<'b>,
    file: &'a mut OpenFile,
    tail: Tail,
    /// The memory that the indexes which have been decoded so far may take.
    decoded_bytes: u64,
}

impl Batch<'_, '_> {
    async fn plan(mut self, mut stripes: Vec<Work<'_>>, reads: &mut Vec<Range<u64>>) -> Result<()> {
        let (bound, schema) = (self.planner.bound.clone(), self.tail.schema()?.clone());
        let used = bound.statistics_ids.iter().filter_map(|&id| schema.column(id).ok());
        let read = bound.read_ids.iter().flatten().filter_map(|&id| schema.column(id).ok());
        let ids = with_ancestors(used.chain(read))?;

        let mut footers = Vec::new();
        // If a stripe's footer is cached, it was planned before and the indexes that were needed
        // are cached too. So only new stripes have their whole index area read ahead.
        let are_new: Vec<_> =
            stripes.iter().map(|work| self.tail.held(&work.footer()).is_none()).collect();
        let example = self.example(&ids)?;
        for (work, is_new) in stripes.iter().zip(are_new) {
            let Candidate { stripe, program, sifted, .. } = &*work.candidate;
            if let Some(program) = program.as_ref().filter(|_| is_new)
                && self.wants_index_area(stripe, program, sifted, &example)?
            {
                footers.push(stripe.offset..stripe.offset + stripe.index_length);
            }
            footers.push(work.footer());
        }
        self.fetch(footers, Vec::new()).await?;
        for work in &mut stripes {
            work.layout = unless_damaged(self.layout(&work.candidate.stripe, &ids))?;
        }

        let (mut needed, mut likely) = (Vec::new(), Vec::new());
        for work in &stripes {
            match (&work.layout, &work.candidate.program) {
                (Some(layout), Some(program)) => self.add_first_indexes(
                    layout,
                    program,
                    &work.candidate.sifted,
                    &mut needed,
                    &mut likely,
                )?,
                (Some(layout), None) if work.is_partial() => {
                    self.add_last_indexes(layout, work, &mut needed)?
                }
                _ => {}
            }
        }
        self.fetch(needed, likely).await?;
        for work in &mut stripes {
            unless_damaged(self.judge_by_statistics(work))?;
        }

        if self.fetches_filters() {
            let filters = stripes.iter().flat_map(Work::filter_streams).try_vec()?;
            self.fetch(filters, Vec::new()).await?;
        }
        for work in &mut stripes {
            self.judge_by_filters(work)?;
        }

        let mut last = Vec::new();
        for work in &stripes {
            work.layout
                .iter()
                .try_for_each(|layout| self.add_last_indexes(layout, work, &mut last))?;
        }
        self.fetch(last, Vec::new()).await?;
        stripes.into_iter().try_for_each(|work| self.settle(work, reads))
    }

    async fn fetch(
        &mut self,
        mut needed: Vec<Range<u64>>,
        mut likely: Vec<Range<u64>>,
    ) -> Result<()> {
        needed.retain(|range| self.file.is_readable(range));
        likely.retain(|range| range.end - range.start <= EAGER_FILTER_BYTES);
        self.file.fetch(needed, likely, self.planner.planner.query.gap_bytes).await
    }

    /// Whether Bloom filters are fetched whole. Those of a local file are instead streamed through
    /// a small buffer when they are needed, unless a cache or the plan's reader wants to keep them.
    fn fetches_filters(&self) -> bool {
        !self.file.streams_in_place() || self.planner.planner.query.depth == Depth::Data
    }

    fn column(&self, id: u32) -> Result<Column<'_>> {
        self.tail.schema()?.column(id)
    }

    fn groups(&self, stripe: &Stripe) -> Result<Groups> {
        Groups::of(self.tail.summary(), stripe)
            .ok_or_else(|| error!(Unavailable, "there is no row index"))
    }

    fn layout(&mut self, stripe: &Stripe, ids: &[u32]) -> Result<Layout> {
        self.decode_more(ids.len() as u64 * LAYOUT_COLUMN_BYTES)?;
        Layout::parse(&self.file.contents(&footer_of(stripe))?, self.tail.summary(), stripe, ids)
    }

    /// Charges `bytes` of decoded indexes to the batch. It fails past `max_result_bytes`, and the
    /// batch's other stripes then stay whole.
    fn decode_more(&mut self, bytes: u64) -> Result<()> {
        let limit = self.tail.options().max_result_bytes;
        self.decoded_bytes = self.decoded_bytes.saturating_add(bytes);
        ensure!(
            self.decoded_bytes <= limit,
            LimitExceeded,
            "indexes take more than max_result_bytes, {limit}"
        );
        Ok(())
    }

    fn row_index(&mut self, layout: &Layout, groups: Groups, id: u32) -> Result<Bytes> {
        let range = layout.stream(id, StreamKind::RowIndex);
        let range = range.ok_or_else(|| error!(Unavailable, "column {id} has no row index"))?;
        self.decode_more(groups.count().saturating_mul(DECODED_GROUP_BYTES))?;
        let contents = self.file.contents(&range)?;
        self.decoded_bytes = self.decoded_bytes.saturating_add(contents.len() as u64);
        Ok(contents)
    }

    /// The file's last stripe, if its footer came with the tail. Other stripes are likely to be
    /// like it.
    fn example(&mut self, ids: &[u32]) -> Result<Option<(Stripe, Layout)>> {
        let last = self.tail.stripes(self.tail.summary().stripe_count.saturating_sub(1), 1)?.pop();
        let Some(stripe) = last.filter(|stripe| self.file.pieces.get(&footer_of(stripe)).is_some())
        else {
            return Ok(None);
        };
        Ok(unless_damaged(self.layout(&stripe, ids))?.map(|layout| (stripe, layout)))
    }

    /// Whether to read all of a stripe's indexes along with its footer, because nearly all of their
    /// bytes will be needed. That saves a round trip, and they adjoin the footer of the stripe
    /// before.
    fn wants_index_area(
        &self,
        stripe: &Stripe,
        program: &Program,
        sifted: &Sifted,
        example: &Option<(Stripe, Layout)>,
    ) -> Result<bool> {
        let Query { gap_bytes: gap, depth, .. } = self.planner.planner.query;
        // A reader that seeks in a column loads its Bloom filters, even where the table's index has
        // already answered the lookup. Filters are nearly all of a stripe's index area, so a plan
        // that fetches for such a reader may as well read all of it.
        let is_read = |id| self.planner.bound.read_ids.iter().flatten().any(|&read| read == id);
        let reader_needs_filters = depth == Depth::Data
            && program
                .checks()
                .any(|check| sifted.answer(check).is_some() && is_read(check.column));
        let like_example = |(other, layout): &(Stripe, Layout)| {
            let mut needed = Vec::new();
            self.add_first_indexes(layout, program, sifted, &mut needed, &mut Vec::new())?;
            join_near(&mut needed, 0);
            let wanted: u64 = needed.iter().map(|range| range.end - range.start).sum();
            let unwanted = u128::from(other.index_length.saturating_sub(wanted))
                * u128::from(stripe.index_length);
            Result::Ok(unwanted <= u128::from(gap) * u128::from(other.index_length))
        };
        Ok(stripe.index_length <= gap
            || stripe.index_length <= EAGER_FILTER_BYTES
                && (reader_needs_filters || example.as_ref().map_or(Ok(false), like_example)?))
    }

    /// The columns of `program` that have trusted Bloom filters and a list of values to look up,
    /// which the table's index has not `sifted` already.
    fn filters_for(
        &self,
        layout: &Layout,
        program: &Program,
        sifted: &Sifted,
    ) -> Result<Vec<(u32, Range<u64>, Hashing)>> {
        let mut ids = program
            .checks()
            .filter(|check| check.is_lookup() && sifted.answer(check).is_none())
            .map(|check| check.column)
            .try_vec()?;
        ids.sort_unstable();
        ids.dedup();
        let filters = |id| {
            let (range, hashing) =
                layout.trusted_filters(self.tail.summary(), self.column(id).ok()?)?;
            Some((id, range, hashing))
        };
        ids.into_iter().filter_map(filters).try_vec()
    }

    fn trusted<'p>(&self, ids: &'p [u32]) -> impl Iterator<Item = u32> + use<'p> {
        let tail = self.tail.clone();
        ids.iter().copied().filter(move |&id| is_trusted(&tail, id))
    }

    /// Adds to `needed` the indexes that judging the row groups starts with, and to `likely` those
    /// that later steps will probably want.
    fn add_first_indexes(
        &self,
        layout: &Layout,
        program: &Program,
        sifted: &Sifted,
        needed: &mut Vec<Range<u64>>,
        likely: &mut Vec<Range<u64>>,
    ) -> Result<()> {
        let bound = &self.planner.bound;
        needed.try_extend(row_indexes(layout, self.trusted(&program.columns)))?;
        if self.fetches_filters() {
            let filters = self.filters_for(layout, program, sifted)?.into_iter().map(|it| it.1);
            needed.try_extend(filters.filter(|it| it.end - it.start <= EAGER_FILTER_BYTES))?;
        }
        let aggregated = bound.aggregates.iter().filter_map(|(_, values)| values.id());
        let read = bound.read_ids.iter().flatten().copied();
        likely.try_extend(row_indexes(layout, read.chain(aggregated)))
    }

    /// Whether the query has aggregates, and the stripe has groups whose rows all match.
    fn may_count(&self, work: &Work<'_>) -> bool {
        let has_whole_groups =
            work.verdicts.as_ref().is_some_and(|verdicts| verdicts.contains(&Verdict::All));
        self.planner.planner.query.aggregates.is_some() && has_whole_groups
    }

    /// Adds the row indexes that are needed once the groups are chosen: to seek by, and for
    /// aggregates.
    fn add_last_indexes(
        &self,
        layout: &Layout,
        work: &Work<'_>,
        to: &mut Vec<Range<u64>>,
    ) -> Result<()> {
        let (bound, counts) = (&self.planner.bound, self.may_count(work));
        let aggregated =
            bound.aggregates.iter().filter(|_| counts).filter_map(|(_, values)| values.id());
        let read = bound.read_ids.iter().flatten().copied().filter(|_| counts || work.is_partial());
        to.try_extend(row_indexes(layout, read.chain(aggregated)))
    }

    fn statistics(&mut self, layout: &Layout, groups: Groups, id: u32) -> Result<Statistics> {
        let index = self.row_index(layout, groups, id)?;
        groups.statistics(&self.tail, self.column(id)?, layout, &index)
    }

    fn judge_by_statistics(&mut self, work: &mut Work<'_>) -> Result<()> {
        let Candidate { stripe, rows, program, most, sifted } = &*work.candidate;
        let (Some(layout), Some(program)) = (&work.layout, program) else { return Ok(()) };
        let groups = self.groups(stripe)?;
        for id in self.trusted(&program.columns) {
            work.statistics.try_push(self.statistics(layout, groups, id)?)?;
        }
        // The row indexes have shown that there really are this many groups.
        let Some(count) = work.statistics.first().map(Statistics::len) else { return Ok(()) };
        let mut verdicts = crate::memory::filled(Verdict::None, count)?;
        let columns = work.statistics.iter().map(|table| table.column(0)).try_vec()?;
        for range in rows {
            let cells = groups.holding(range.first_row..range.end_row);
            program.judge(
                Zones::new(&columns).with_sieve(&sifted.sieve(None)),
                cells,
                |group, verdict| {
                    verdicts[group] = if verdict == Verdict::None {
                        verdict
                    } else {
                        verdict.min(*most).max(range.verdict)
                    };
                    Ok(())
                },
            )?;
        }
        let mut filters = self.filters_for(layout, program, sifted)?;
        let hashings = filters.iter().map(|&(id, _, hashing)| (id, hashing)).try_vec()?;
        let useful = program.useful_filters(Zones::new(&columns), &hashings, &verdicts)?;
        filters.retain(|filter| useful.binary_search_by_key(&filter.0, |useful| useful.0).is_ok());
        work.filters = filters;
        work.verdicts = Some(verdicts);
        Ok(())
    }

    /// Drops the groups that Bloom filters rule out. Damaged filters are passed over.
    fn judge_by_filters(&mut self, work: &mut Work<'_>) -> Result<()> {
        let Candidate { stripe, rows, program: Some(program), .. } = &*work.candidate else {
            return Ok(());
        };
        let number = Some(rows[0].stripe);
        let Some(verdicts) = &mut work.verdicts else {
            let whole = Program::constant(Verdict::Some, Reason::NoRowIndex);
            let place = (self.planner.number, number, None);
            return self.planner.explain(&whole, place, Zones::new(&[]), 0);
        };
        let columns = work.statistics.iter().map(|table| table.column(0)).try_vec()?;
        let hashings = work.filters.iter().map(|&(id, _, hashing)| (id, hashing)).try_vec()?;
        let (lookups, groups) = (Lookups::of(program, &hashings)?, self.groups(stripe)?);
        let (mut found, count) = (Sifted::default(), verdicts.len());
        let wanted = groups.holding(rows[0].first_row..rows[rows.len() - 1].end_row);
        let has_room = self.decode_more(lookups.answer_bytes(count)).is_ok();
        for (position, (_, range, _)) in work.filters.iter().enumerate().filter(|_| has_room) {
            let read = |take: TakePiece<'_>| self.file.stream(range, take);
            let wanted = (wanted.clone(), count);
            match lookups.answer(Zones::new(&columns), position, wanted, read, &mut found) {
                Err(error) if error.is_failed_read() => return Err(error),
                outcome => _ = unless_damaged(outcome)?,
            }
        }

        let (planner, sieve) = (&*self.planner, found.sieve(None));
        let zones = Zones::new(&columns).with_sieve(&sieve);
        for range in rows {
            let cells = groups.holding(range.first_row..range.end_row);
            if !work.filters.is_empty() {
                program.judge(zones, cells.clone(), |group, verdict| {
                    verdicts[group] =
                        if verdict == Verdict::None { verdict } else { verdicts[group] };
                    Ok(())
                })?;
            }
            for group in cells.filter(|_| planner.planner.query.explain) {
                let place = (planner.number, number, Some(groups.rows(group..group + 1)));
                planner.explain(program, place, zones, group)?;
            }
        }
        Ok(())
    }
}
