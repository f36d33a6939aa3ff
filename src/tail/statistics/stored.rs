//! Statistics exactly as the file stores them, faults included. Never plan on these.

use std::ops::Range;

use super::decode::chosen;
use crate::memory::{Gather, zeroed};
use crate::orc::statistics::Stored;
use crate::orc::{Footer, Message, Scanner};
use crate::tail::span::Heap;
use crate::tail::{Span, Tail, clamp_range};
use crate::{Error, Result};

/// The entries of one stripe or of the file, in the order of their column ids.
#[derive(Clone, Copy)]
pub struct StoredColumns<'a> {
    fields: Scanner<'a>,
    field: u32,
}

impl<'a> StoredColumns<'a> {
    /// The encoded fields that hold the entries which are left.
    pub(crate) fn encoded(&self) -> &'a [u8] {
        self.fields.rest()
    }

    /// Lends `visit` the next entry. An entry is large, and this spares moving it.
    #[inline]
    pub(crate) fn with_next<T>(
        &mut self,
        visit: impl FnOnce(&Stored<'a>) -> T,
    ) -> Result<Option<T>> {
        let found = self.fields.find(self.field).inspect_err(|_| self.fields = Scanner::default());
        Ok(found?.map(|entry| Stored::lend(entry, visit)).transpose()?)
    }
}

impl<'a> Iterator for StoredColumns<'a> {
    type Item = Result<Stored<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        self.with_next(|entry| *entry).transpose()
    }
}

/// Stored entries of chosen columns over a run of stripes, kept encoded.
#[derive(Debug)]
pub struct StoredStatistics {
    ids: Vec<u32>,
    stripes: Option<Range<u64>>,
    len: usize,
    /// Column-major. `heap` starts with a spare byte, so offset 0 means that there is no entry.
    cells: Vec<Span>,
    pub(crate) heap: Heap,
}

impl StoredStatistics {
    /// A table without entries, for `stripes` or (`None`) the file, that may grow to `limit` bytes.
    pub fn empty(ids: Vec<u32>, stripes: Option<Range<u64>>, limit: u64) -> Result<Self> {
        let len = stripes.as_ref().map_or(1, |range| range.end.saturating_sub(range.start));
        let cells = len.saturating_mul(ids.len() as u64);
        let bytes = cells.saturating_mul(size_of::<Span>() as u64);
        if bytes > limit {
            return Err(Error::of_result_size(format_args!(
                "{cells} entries take more than max_result_bytes, {limit}; ask for fewer"
            )));
        }
        let mut heap = Heap::new((limit - bytes).max(1));
        heap.push(&[0])?;
        Ok(Self { ids, stripes, len: len as usize, cells: zeroed(cells)?, heap })
    }

    /// Where each entry of the column at `position` lies in the heap.
    #[inline]
    pub(crate) fn spans(&self, position: usize) -> &[Span] {
        &self.cells[position * self.len..][..self.len]
    }

    #[inline]
    pub(crate) fn spans_mut(&mut self, position: usize) -> &mut [Span] {
        &mut self.cells[position * self.len..][..self.len]
    }

    /// The column ids, in the order they were asked for.
    pub fn column_ids(&self) -> &[u32] {
        &self.ids
    }

    /// The stripes covered, or `None` for the statistics of the file.
    pub fn stripes(&self) -> Option<Range<u64>> {
        self.stripes.clone()
    }

    /// Entries in each column.
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The encoded entry, if the file has one.
    ///
    /// # Panics
    /// If there is no such position or row.
    pub fn message(&self, position: usize, row: usize) -> Option<&[u8]> {
        let span = self.spans(position)[row];
        (span.offset != 0).then(|| span.get(self.heap.bytes()))
    }

    /// The decoded [`StoredStatistics::message`].
    pub fn get(&self, position: usize, row: usize) -> Option<Stored<'_>> {
        self.lend(position, row, |entry| *entry)
    }

    /// Lends `visit` what [`StoredStatistics::get`] gives. An entry is large, and this spares
    /// moving it.
    #[inline(always)]
    pub fn lend<'a, T>(
        &'a self,
        position: usize,
        row: usize,
        visit: impl FnOnce(&Stored<'a>) -> T,
    ) -> Option<T> {
        let span = Some(self.spans(position)[row]).filter(|span| span.offset != 0)?;
        Stored::lend(span.scan(self.heap.bytes()), visit).ok()
    }

    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>()
            + size_of_val(&*self.ids)
            + size_of_val(&*self.cells)
            + self.heap.memory_bytes()
    }

    /// Positions in the order of their column ids.
    fn order(&self) -> Result<Vec<usize>> {
        let pairs = (0..).zip(&self.ids).map(|(position, &id)| u64::from(id) << 32 | position);
        let mut pairs = pairs.try_vec()?;
        pairs.sort_unstable();
        pairs.into_iter().map(|pair| pair as u32 as usize).try_vec()
    }

    /// Copies the occurrences of `field` in each of `stripes` to the rows from `first`. It goes a
    /// column at a time, which is how they will be read.
    fn fill(
        &mut self,
        order: &[usize],
        first: usize,
        stripes: &mut [Scanner<'_>],
        field: u32,
    ) -> Result<()> {
        let mut next_id = 0;
        for &position in order {
            let id = self.ids[position];
            let skip = id - std::mem::replace(&mut next_id, id + 1);
            if skip > 0 {
                Scanner::pass_each(stripes, field, skip)?;
            }
            let cells = &mut self.cells[position * self.len + first..][..stripes.len()];
            for (entries, cell) in stripes.iter_mut().zip(cells) {
                if let Some(entry) = entries.find(field)? {
                    Stored::check(entry)?;
                    *cell = self.heap.push_from(entry.rest(), &entry)?;
                }
            }
        }
        self.heap.expect_more(first + stripes.len(), self.len);
        Ok(())
    }
}

impl Tail {
    /// Every entry of the footer's statistics.
    pub fn stored_file_columns(&self) -> StoredColumns<'_> {
        StoredColumns {
            fields: self.footer().statistics.fields(self.footer_bytes()),
            field: Footer::STATISTICS,
        }
    }

    /// Streams the stripe statistics at positions `wanted` and returns how many stripes they cover,
    /// which a faulty file makes differ from its stripe count. After an error, discard what was
    /// visited.
    pub fn for_each_stored_stripe(
        &self,
        wanted: Range<u64>,
        mut visit: impl FnMut(u64, StoredColumns<'_>) -> Result<()>,
    ) -> Result<u64> {
        self.scan_entries(wanted, self.options().threads, &mut |first, batch| {
            let mut stripes = (first..).zip(batch);
            stripes.try_for_each(|(stripe, &mut fields)| {
                visit(stripe, StoredColumns { fields, field: 1 })
            })
        })
    }

    /// The stored statistics of the whole file, for `columns` or (`None`) all.
    pub fn stored_file_statistics(&self, columns: Option<&[u32]>) -> Result<StoredStatistics> {
        let mut table = StoredStatistics::empty(
            chosen(self.schema()?, columns)?,
            None,
            self.options().max_result_bytes,
        )?;
        let StoredColumns { fields, field } = self.stored_file_columns();
        table
            .fill(&table.order()?, 0, &mut [fields], field)
            .map_err(|error| error.within("file statistics"))?;
        Ok(table)
    }

    /// The stored statistics of at most `max` stripes from `start`, for `columns` or (`None`) all.
    pub fn stored_stripe_statistics(
        &self,
        columns: Option<&[u32]>,
        start: u64,
        max: u64,
    ) -> Result<StoredStatistics> {
        let (ids, stripes) = (
            chosen(self.schema()?, columns)?,
            clamp_range(start, max, self.summary().stripe_count, "stripes")?,
        );
        let mut table =
            StoredStatistics::empty(ids, Some(stripes.clone()), self.options().max_result_bytes)?;
        let order = table.order()?;
        self.scan_entries(stripes, self.options().threads, &mut |stripe, batch| {
            table.fill(&order, (stripe - start) as usize, batch, 1)
        })?;
        table.heap.expect_more(table.len, table.len);
        Ok(table)
    }
}
