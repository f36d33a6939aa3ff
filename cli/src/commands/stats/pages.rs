//! Decodes the statistics of one file a page at a time, and hands out their entries in the order in
//! which they are printed.

use std::collections::VecDeque;
use std::ops::Range;

use orcmeta::orc::statistics::Stored;
use orcmeta::tail::{Cell, Column, ColumnStatistics, Statistics, StoredStatistics, Tail};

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
    entries: Entries<'a>,
}

enum Entries<'a> {
    Trusted(&'a Statistics, Vec<ColumnStatistics<'a>>),
    Stored(&'a StoredStatistics),
}

impl<'a> Entries<'a> {
    fn of(table: &'a Statistics) -> Self {
        Self::Trusted(table, table.columns(0).collect())
    }
}

impl Page<'_> {
    pub fn len(&self) -> usize {
        self.width * self.stripes.as_ref().map_or(1, |run| run.end - run.start) as usize
    }

    pub fn memory_bytes(&self) -> usize {
        match self.entries {
            Entries::Trusted(table, _) => table.memory_bytes(),
            Entries::Stored(table) => table.memory_bytes(),
        }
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
        let entry = match &self.entries {
            Entries::Trusted(_, columns) => Entry::Trusted(columns[position].cell(row)),
            Entries::Stored(table) => {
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
    let (ids, width) = (Some(&ids[..]), columns.len());
    while let Some(stripes) = runs.pop_front() {
        let mut print =
            |entries: Entries<'_>| each(&Page { stripes: stripes.clone(), width, entries });
        let printed = match (&stripes, stored) {
            (Some(run), true) => tail
                .stored_stripe_statistics(ids, run.start, run.end - run.start)
                .map(|table| print(Entries::Stored(&table))),
            (None, true) => {
                tail.stored_file_statistics(ids).map(|table| print(Entries::Stored(&table)))
            }
            (Some(run), false) => tail
                .stripe_statistics(ids, run.start, run.end - run.start)
                .map(|table| print(Entries::of(&table))),
            (None, false) => tail.file_statistics(ids).map(|table| print(Entries::of(&table))),
        };
        match (printed, stripes) {
            (Err(error), Some(Range { start, end }))
                if error.is_of_result_size() && end - start > 1 =>
            {
                let middle = start.midpoint(end);
                runs.push_front(Some(middle..end));
                runs.push_front(Some(start..middle));
            }
            (printed, _) => printed??,
        }
    }
    Ok(())
}
