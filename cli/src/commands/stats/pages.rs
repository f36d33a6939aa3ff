//! Decodes the statistics of one file a page at a time, and hands out their entries in the order in
//! which they are printed.

use std::collections::VecDeque;
use std::ops::Range;

use orcmeta::orc::statistics::Stored;
use orcmeta::tail::{AnyStatistics, Cell, Column, ColumnStatistics, Tail};

use crate::failure::Outcome;

/// The statistics of one column in one stripe, or in the whole file.
pub enum Entry<'a> {
    Trusted(Cell<'a>),
    Stored(&'a Stored<'a>),
}

/// The decoded statistics of the chosen columns, in a run of stripes or (`None`) the whole file.
pub struct Page<'a> {
    stripes: Option<Range<u64>>,
    width: usize,
    table: &'a AnyStatistics,
    /// The columns of a trusted table, which are slow to look up for each entry.
    trusted: Vec<ColumnStatistics<'a>>,
}

impl Page<'_> {
    pub fn len(&self) -> usize {
        self.width * self.stripes.as_ref().map_or(1, |run| run.end - run.start) as usize
    }

    pub fn memory_bytes(&self) -> usize {
        self.table.memory_bytes()
    }

    /// Hands `visit` one entry, with its stripe and its column's position. Entries are numbered
    /// stripe by stripe.
    #[inline(always)]
    pub fn visit<T>(
        &self,
        number: usize,
        visit: impl FnOnce(Option<u64>, usize, Entry<'_>) -> T,
    ) -> T {
        let (row, position) = (number / self.width, number % self.width);
        let stored;
        let stripe = self.stripes.as_ref().map(|run| run.start + row as u64);
        let entry = match self.table {
            AnyStatistics::Trusted(_) => Entry::Trusted(self.trusted[position].cell(row)),
            AnyStatistics::Stored(table) => {
                stored = table.get(position, row).unwrap_or_default();
                Entry::Stored(&stored)
            }
        };
        visit(stripe, position, entry)
    }
}

/// Decodes a page for each of `runs` in turn, or several if long strings make one too large.
pub fn for_each_page(
    tail: &Tail,
    columns: &[Column<'_>],
    mut runs: VecDeque<Option<Range<u64>>>,
    stored: bool,
    mut each: impl FnMut(&Page<'_>) -> Outcome,
) -> Outcome {
    let ids: Vec<_> = columns.iter().map(|column| column.id()).collect();
    while let Some(stripes) = runs.pop_front() {
        match (AnyStatistics::decode(tail, &ids, stripes.clone(), stored), stripes) {
            (Err(error), Some(Range { start, end }))
                if error.is_of_result_size() && end - start > 1 =>
            {
                let middle = start.midpoint(end);
                runs.push_front(Some(middle..end));
                runs.push_front(Some(start..middle));
            }
            (table, stripes) => {
                let table = &table?;
                let trusted = match table {
                    AnyStatistics::Trusted(table) => table.columns(0).collect(),
                    AnyStatistics::Stored(_) => Vec::new(),
                };
                each(&Page { stripes, width: ids.len(), table, trusted })?;
            }
        }
    }
    Ok(())
}
