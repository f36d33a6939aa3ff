//! Which cells go on a page, and how many are decoded at a time.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::{Block, after, stored, trusted};
use crate::memory::filled;
use crate::proto::PageCursor;
use crate::tail::{AnyStatistics, Excerpt, Selection, Tail, ValueKind};
use crate::wire::views::encoding::{Field, VARINT_BYTES, varints};
use crate::wire::views::page::Progress;
use crate::wire::views::{Form, too_large};
use crate::{Error, Result, ensure};

/// The most that a column's id, kind and scale take.
const COLUMN_BYTES: usize = 2 * VARINT_BYTES + 1;
/// How many pages, and at least how many cells, a pager decodes at once after its first page.
const PAGES_AHEAD: u64 = 4;
const CELLS_AHEAD: u64 = 1 << 16;

impl AnyStatistics {
    /// Adds what the cells of `column` take in a page to `sizes`, which starts at `first_row`.
    fn add_sizes(&self, column: usize, first_row: usize, sizes: &mut [usize]) {
        match self {
            Self::Trusted(table) => trusted::add_sizes(&table.column(column), first_row, sizes),
            Self::Stored(table) => stored::add_sizes(table, column, first_row, sizes),
        }
    }
}

/// Cuts one view of statistics into pages.
pub(in crate::wire::views) struct Cutter {
    columns: Arc<Selection>,
    /// Decoded cells, which may serve several pages.
    held: Option<Excerpt>,
    /// Whether to leave the decoded cells with the tail. That is done when this pager began in the
    /// middle of an item, until the item ends: its caller evidently makes a new pager for each
    /// cursor, and each would otherwise decode the item from its start.
    relays: bool,
}

impl Cutter {
    pub(in crate::wire::views) fn new(
        tail: &Tail,
        chosen: Option<Vec<u32>>,
        form: Form,
        of_file: bool,
        resumed: Option<&PageCursor>,
    ) -> Result<Self> {
        let relays = resumed.is_some_and(|cursor| cursor.within > 0);
        let stored = form == Form::Stored;
        if relays
            && let Some(kept) = tail.kept_excerpt()
            && kept.selection.is(chosen.as_deref(), stored, of_file)
        {
            return Ok(Self { columns: kept.selection.clone(), held: Some(kept), relays });
        }
        if let (Some(chosen), None) = (&chosen, resumed) {
            // Decodes nothing, and refuses ids that repeat or do not exist.
            tail.stripe_statistics(Some(chosen), 0, 0)?;
        }
        let columns = Arc::new(Selection::new(tail, chosen, stored, of_file)?);
        Ok(Self { columns, held: None, relays })
    }

    pub(in crate::wire::views) fn columns_hash(&self) -> u64 {
        self.columns.hash
    }

    pub(in crate::wire::views) fn memory_bytes(&self) -> usize {
        size_of_val(&*self.columns.ids)
            + self.held.as_ref().map_or(0, |held| held.table.memory_bytes())
    }

    pub(in crate::wire::views) fn fill(
        &mut self,
        tail: &Tail,
        progress: &mut Progress,
        room: usize,
    ) -> Result<Bytes> {
        let PageCursor { next: item, within, view_end, last_count, .. } = progress.cursor;
        let (total, first) = (self.columns.ids.len(), within as usize);
        ensure!(first == 0 || first < total, Corrupt, "the cursor points past the last column");
        let (positions, most) = self.estimate(tail, first, view_end - item, room)?;
        let covers = |held: &Excerpt| {
            (held.items.contains(&item) || most == 0 && held.items.start == item)
                && held.positions.contains(&first)
                && (held.positions.end == total || held.positions.end >= positions.end)
        };
        let held = match self.held.take() {
            Some(held) if covers(&held) => held,
            _ if first > 0 => self.decode(tail, first..total, item, most)?,
            Some(outworn) => {
                drop(outworn);
                let ahead = most.saturating_mul(PAGES_AHEAD).max(CELLS_AHEAD / total.max(1) as u64);
                self.decode(tail, 0..total, item, ahead.max(1).min(view_end - item))?
            }
            // The estimate ignores long strings and can be far too high, so at most about half as
            // many again as the previous page held are decoded.
            None if last_count > 0 => {
                let count = most.min(last_count.saturating_add(last_count / 2 + 1));
                self.decode(tail, positions.clone(), item, count)?
            }
            None => self.decode(tail, positions.clone(), item, most)?,
        };
        let (column, row) = (first - held.positions.start, (item - held.items.start) as usize);
        let width = positions.end.min(held.positions.end) - first;
        let height = most.min(held.items.end - item) as usize;
        let candidates = Block { columns: column..column + width, rows: row..row + height };
        let mut sizes = filled(0, if width == total { height } else { 0 })?;
        let block = fit(&held.table, candidates, &mut sizes, room).map_err(|needed| {
            too_large(format_args!("a cell of column {}", self.columns.ids[first]), needed)
        })?;

        let (last, count) = (first + block.columns.len(), block.rows.len() as u64);
        let (ids, after) =
            (varints(&self.columns.ids[first..last])?, after(last, total, item, count));
        let page = |cells: Field<'_>| {
            let (total, first) = (Field::Number(1, total as u32), Field::Number(2, first as u32));
            progress.page(count, after, &[total, first, Field::Bytes(3, &ids), cells])
        };
        let page = match &held.table {
            AnyStatistics::Trusted(table) => trusted::fill(table, &block, page),
            AnyStatistics::Stored(table) => stored::fill(table, &block, page),
        }?;
        self.held = Some(held);
        if self.relays {
            self.relays = after.within > 0;
            tail.keep_excerpt(self.held.clone().filter(|_| self.relays));
        }
        Ok(page)
    }

    /// The most columns from `first` on, and the most of the `left` items, that a page could have.
    fn estimate(
        &self,
        tail: &Tail,
        first: usize,
        left: u64,
        room: usize,
    ) -> Result<(Range<usize>, u64)> {
        let (schema, mut row_bytes) = (tail.schema()?, 0);
        for (before, &id) in self.columns.ids[first..].iter().enumerate() {
            row_bytes += match self.columns.stored {
                false => trusted::cell_bytes(ValueKind::of(schema.column(id)?.kind())),
                true => stored::SMALL_CELL_BYTES,
            };
            if row_bytes + (before + 1) * COLUMN_BYTES > room {
                return Ok((first..first + before, left.min(1)));
            }
        }
        let rows = match first {
            0 => (room - self.columns.ids.len() * COLUMN_BYTES)
                .checked_div(row_bytes)
                .map_or(left, |rows| rows as u64),
            _ => 1,
        };
        Ok((first..self.columns.ids.len(), left.min(rows)))
    }

    /// Decodes these cells, or fewer if the tail may not hold so many at once.
    fn decode(
        &self,
        tail: &Tail,
        mut positions: Range<usize>,
        start: u64,
        mut count: u64,
    ) -> Result<Excerpt> {
        loop {
            let Selection { ref ids, stored, of_file, .. } = *self.columns;
            let stripes = (!of_file).then_some(start..start + count);
            let table = AnyStatistics::decode(tail, &ids[positions.clone()], stripes, stored);
            let too_many = table.as_ref().is_err_and(Error::is_of_result_size);
            match (count, positions.len()) {
                (2.., _) if too_many => count /= 2,
                (_, width @ 2..) if too_many => positions.end -= width / 2,
                _ => {
                    let (selection, items) = (self.columns.clone(), start..start + count);
                    return Ok(Excerpt { selection, positions, items, table: table? });
                }
            }
        }
    }
}

/// The part of `block` that fits in `room` bytes. If `block` has all columns, `sizes` must have a
/// zero for each row, and as many whole rows as fit are taken. Otherwise, or if no whole row fits,
/// it is a run of columns in the first row. Fails with the size of the first cell if not even that
/// fits.
fn fit(
    table: &AnyStatistics,
    block: Block,
    sizes: &mut [usize],
    room: usize,
) -> std::result::Result<Block, usize> {
    let Block { columns, rows } = block;
    if columns.is_empty() || rows.is_empty() {
        return Ok(Block { columns, rows });
    }
    if !sizes.is_empty() {
        columns.clone().for_each(|column| table.add_sizes(column, rows.start, sizes));
        let mut used = columns.len() * COLUMN_BYTES;
        let fitting = sizes.iter().take_while(|&&size| {
            used += size;
            used <= room
        });
        if let height @ 1.. = fitting.count() {
            return Ok(Block { columns, rows: rows.start..rows.start + height });
        }
    }
    let mut used = [0];
    let fitting = columns.clone().take_while(|&column| {
        used[0] += COLUMN_BYTES;
        table.add_sizes(column, rows.start, &mut used);
        used[0] <= room
    });
    match fitting.count() {
        0 => Err(used[0]),
        width => Ok(Block {
            columns: columns.start..columns.start + width,
            rows: rows.start..rows.start + 1,
        }),
    }
}
