//! The last step inside a stripe: its chosen row groups become row ranges, aggregates and byte
//! ranges.

use std::ops::Range;

use super::{Batch, Work, unless_damaged};
use crate::memory::{Gather, Grow, collected};
use crate::plan::prune::Zones;
use crate::plan::reads::{ColumnPositions, add_indexes, add_whole_data, join_near};
use crate::plan::{RowRange, Verdict};
use crate::table::Depth;
use crate::tail::{Column, Stripe};
use crate::{Result, ensure, error};

/// The data of one column is joined across this many times the query's gap. Scattered row groups
/// would otherwise take a request each, where ORC C++ alone reads 128 KiB or more from every seek.
const GAPS_WITHIN_COLUMN: u64 = 8;

impl Batch<'_, '_> {
    /// Where each group starts in the columns to read. It fails if a reader could not seek there.
    fn positions(&mut self, work: &Work<'_>) -> Result<Vec<ColumnPositions>> {
        let layout =
            work.layout.as_ref().ok_or_else(|| error!(Corrupt, "its footer is damaged"))?;
        let (groups, bound, mut all) =
            (self.groups(&work.candidate.stripe)?, self.planner.bound.clone(), Vec::new());
        for &id in bound.read_ids.iter().flatten() {
            // Trino writes no row index for the root, and no reader misses it.
            if id > 0 || !layout.streams(id).is_empty() {
                let index = self.row_index(layout, groups, id)?;
                let column = self.column(id)?;
                all.try_push(ColumnPositions::parse(&self.tail, column, layout, groups, &index)?)?;
            }
        }
        Ok(all)
    }

    /// Adds the groups whose rows all match to the aggregates, and drops those that were added.
    fn count_groups(&mut self, work: &mut Work<'_>) -> Result<()> {
        let (Some(layout), Some(verdicts)) = (&work.layout, &mut work.verdicts) else {
            return Ok(());
        };
        let groups = self.groups(&work.candidate.stripe)?;
        let aggregates = &self.planner.bound.aggregates;
        let mut ids = aggregates.iter().filter_map(|(_, values)| values.id()).try_vec()?;
        ids.sort_unstable();
        ids.dedup();
        let tables = collected(ids.into_iter().map(|id| self.statistics(layout, groups, id)))?;
        let columns = tables.iter().map(|table| table.column(0)).try_vec()?;
        for (group, verdict) in
            verdicts.iter_mut().enumerate().filter(|(_, verdict)| **verdict == Verdict::All)
        {
            let rows = groups.rows(group..group + 1);
            if self.planner.count(Zones::new(&columns), group, rows.end - rows.start)? {
                *verdict = Verdict::None;
            }
        }
        Ok(())
    }

    /// Settles the stripe's rows, and adds the bytes that they take to `reads`.
    pub(super) fn settle(&mut self, mut work: Work<'_>, reads: &mut Vec<Range<u64>>) -> Result<()> {
        let (stripe, bound) = (work.candidate.stripe, self.planner.bound.clone());
        let (counts, mut positions) = (self.may_count(&work), Vec::new());
        if bound.read_ids.is_some() && (counts || work.is_partial()) {
            match unless_damaged(self.positions(&work))? {
                Some(found) => positions = found,
                None => return self.keep_whole(work, reads),
            }
        }
        if counts {
            unless_damaged(self.count_groups(&mut work))?;
        }
        if let Some(verdicts) = &work.verdicts {
            let number = work.candidate.rows[0].stripe;
            work.candidate.rows = self.groups(&stripe)?.ranges(number, verdicts)?;
        }
        if work.candidate.rows.is_empty() || !work.is_partial() {
            self.add_whole_reads(&work, reads)?;
        } else if let (Some(layout), Some(ids)) = (&work.layout, &bound.read_ids) {
            let groups = self.groups(&stripe)?;
            let runs = work
                .candidate
                .rows
                .iter()
                .map(|range| groups.holding(range.first_row..range.end_row));
            let runs = runs.try_vec()?;
            reads.try_push(work.footer())?;
            ids.iter().try_for_each(|&id| add_indexes(layout, id, reads))?;
            let gap = self.planner.planner.query.gap_bytes.saturating_mul(GAPS_WITHIN_COLUMN);
            for column in &positions {
                let mut own = Vec::new();
                column.add_data(layout, &runs, &mut own)?;
                join_near(&mut own, gap);
                reads.try_extend(own)?;
            }
        }
        Ok(())
    }

    /// Plans all rows of a stripe in which a reader cannot seek.
    fn keep_whole(&mut self, mut work: Work<'_>, reads: &mut Vec<Range<u64>>) -> Result<()> {
        let Stripe { first_row, rows, .. } = work.candidate.stripe;
        work.verdicts = None;
        if work.is_partial() {
            let stripe = work.candidate.rows[0].stripe;
            let is_split = self.planner.planner.table.split().is_some();
            ensure!(
                !(is_split && self.planner.is_remainder),
                Unavailable,
                "only some rows of stripe {stripe} are left to aggregate, and a reader cannot seek to them in these columns"
            );
            work.candidate.rows = vec![RowRange {
                stripe,
                first_row,
                end_row: first_row + rows,
                verdict: Verdict::Some,
            }];
        }
        self.add_whole_reads(&work, reads)
    }

    fn add_whole_reads(&self, work: &Work<'_>, reads: &mut Vec<Range<u64>>) -> Result<()> {
        let Some(ids) =
            self.planner.bound.read_ids.as_ref().filter(|_| !work.candidate.rows.is_empty())
        else {
            return Ok(());
        };
        let Some(layout) = &work.layout else {
            return reads.try_push(work.candidate.stripe.offset..work.candidate.stripe.end());
        };
        let decrypts = ids.iter().any(|&id| self.column(id).is_ok_and(Column::is_encrypted));
        reads.try_push(work.footer())?;
        for &id in ids {
            add_whole_data(layout, id, decrypts, reads)?;
            // A reader that seeks to the stripe's first row loads its indexes, so the plan lists
            // them. Our own readers start there without seeking, so a plan that fetches the data
            // for them leaves the indexes out.
            if self.planner.planner.query.depth != Depth::Data {
                add_indexes(layout, id, reads)?;
            }
        }
        Ok(())
    }
}
