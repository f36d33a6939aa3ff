//! Joins pages of statistics straight into the table that the view ends up as.

use std::sync::Arc;

use bytes::Bytes;

use super::{Block, Cells, Lists};
use crate::memory::{Gather, Grow, copied};
use crate::tail::{AnyStatistics, ColumnShape, Statistics, StoredStatistics};
use crate::transfer::growth::AHEAD;
use crate::wire::views::page::Head;
use crate::wire::views::{Form, Kind};
use crate::{Result, ensure, error};

/// The statistics of the pages so far. Their table must be allocated whole, and its size is only
/// the sender's claim. So the first pages are kept encoded, until all columns and a fair share of
/// the cells have really arrived.
#[derive(Default)]
pub(in crate::wire::views) struct Joined {
    /// The columns, as far as they have arrived.
    shapes: Vec<ColumnShape>,
    waiting: Vec<(Bytes, Block)>,
    pub table: Option<AnyStatistics>,
    cells: u64,
}

impl Joined {
    /// Adds a checked page that is in turn, or fails and changes nothing.
    pub(in crate::wire::views) fn push(
        &mut self,
        view: &Lists<'_>,
        head: &Head<'_>,
        limit: u64,
    ) -> Result<()> {
        let (column, row) = (view.first_position as usize, (head.start - head.view_start) as usize);
        let block = Block {
            columns: column..column + view.column_ids.len(),
            rows: row..row + head.count as usize,
        };
        let known = self.shapes.len();
        match row {
            0 => self.shapes.try_extend(view.shapes())?,
            _ => ensure!(
                view.shapes().eq(self.shapes[block.columns.clone()].iter().copied()),
                InvalidArgument,
                "it has other columns than those before it"
            ),
        }
        self.add(view, block, head, limit).inspect_err(|_| self.shapes.truncate(known))
    }

    fn add(&mut self, view: &Lists<'_>, block: Block, head: &Head<'_>, limit: u64) -> Result<()> {
        let total = u64::from(view.view_columns).saturating_mul(head.view_end - head.view_start);
        let cells = self.cells + (block.columns.len() * block.rows.len()) as u64;
        let too_early =
            self.shapes.len() < view.view_columns as usize || cells < total / AHEAD as u64;
        let progress = Some((cells as usize, total as usize));
        match &mut self.table {
            Some(table) => view.cells.join(&block, table, progress)?,
            None if too_early => self.waiting.try_push((copied(view.encoded)?, block))?,
            None => {
                let mut table = self.blank_table(view.form(), head, limit)?;
                for (encoded, block) in &self.waiting {
                    let earlier = crate::cancel::without_setbacks(|| {
                        Lists::read(encoded).ok_or_else(misplaced)
                    })?;
                    earlier.cells.join(block, &mut table, None)?;
                }
                view.cells.join(&block, &mut table, progress)?;
                (self.table, self.waiting) = (Some(table), Vec::new());
            }
        }
        self.cells = cells;
        Ok(())
    }

    fn blank_table(&self, form: Form, head: &Head<'_>, limit: u64) -> Result<AnyStatistics> {
        let ids = || self.shapes.iter().map(|shape| shape.id).try_vec();
        let mut sorted = ids()?;
        sorted.sort_unstable();
        for pair in sorted.windows(2) {
            ensure!(pair[0] != pair[1], Corrupt, "column_ids has {} twice", pair[0]);
        }
        let stripes =
            (head.kind == Kind::StripeStatistics).then_some(head.view_start..head.view_end);
        Ok(match form {
            Form::Trusted => {
                Statistics::unknown(self.shapes.iter().copied(), stripes, limit)?.into()
            }
            Form::Stored => StoredStatistics::empty(ids()?, stripes, limit)?.into(),
        })
    }

    pub(in crate::wire::views) fn memory_bytes(&self) -> usize {
        size_of_val(&*self.shapes)
            + size_of_val(&*self.waiting)
            + self.waiting.iter().map(|page| page.0.len()).sum::<usize>()
            + self.table.as_ref().map_or(0, AnyStatistics::memory_bytes)
    }
}

impl Cells<'_> {
    /// Copies them to `block` of `table`, which is shared only once it is complete. `progress` says
    /// how many cells of how many it then has, if that is enough to judge the size of the rest by.
    fn join(
        &self,
        block: &Block,
        table: &mut AnyStatistics,
        progress: Option<(usize, usize)>,
    ) -> Result<()> {
        let heap = match (self, table) {
            (Self::Trusted(cells), AnyStatistics::Trusted(table)) => {
                let table = Arc::get_mut(table).ok_or_else(misplaced)?;
                cells.join(block, table).map(|()| &mut table.heap)
            }
            (Self::Stored(cells), AnyStatistics::Stored(table)) => {
                let table = Arc::get_mut(table).ok_or_else(misplaced)?;
                cells.join(block, table).map(|()| &mut table.heap)
            }
            _ => Err(misplaced()),
        }?;
        if let Some((done, total)) = progress {
            heap.expect_more(done, total);
        }
        Ok(())
    }
}

fn misplaced() -> crate::Error {
    error!(Internal, "a checked page does not go into its table")
}
