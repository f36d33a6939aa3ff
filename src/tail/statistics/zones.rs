//! Hands pruning and aggregates the statistics of a file's stripes, a batch at a time.
//!
//! Nearly always one batch holds them all, and a cached tail keeps it. Millions of stripes, or very
//! long string bounds, are streamed instead, so that memory does not follow the size of the file.

use std::ops::Range;

use super::decode::Decoder;
use super::{ColumnStatistics, SharedColumn};
use crate::memory::Gather;
use crate::orc::BATCH;
use crate::tail::Tail;
use crate::tail::stripes::Cursor;
use crate::{Result, Status};

/// Statistics that take more than this once they are decoded are streamed.
const BATCH_BYTES: u64 = 32 << 20;
/// The most that one column takes for one stripe, apart from the text of its bounds.
const CELL_BYTES: u64 = 64;

/// A callback for a range of stripes and their statistics. Cell 0 of each column belongs to the
/// first of those stripes.
type Visit<'a> = dyn FnMut(Range<u64>, &[ColumnStatistics<'_>]) -> Result<()> + 'a;

impl Tail {
    /// Visits the trusted statistics of `columns` in every stripe, in order. If the tail came
    /// without its stripe statistics, it visits nothing and returns false.
    pub(crate) fn for_each_batch(&self, columns: &[u32], visit: &mut Visit<'_>) -> Result<bool> {
        self.visit_batches(columns, false, visit)
    }

    /// The same for a visitor that forgets all it has seen whenever a batch starts at stripe 0.
    /// Streaming then takes one pass, where it otherwise takes two.
    pub(crate) fn for_each_batch_or_again(
        &self,
        columns: &[u32],
        visit: &mut Visit<'_>,
    ) -> Result<bool> {
        self.visit_batches(columns, true, visit)
    }

    fn visit_batches(
        &self,
        columns: &[u32],
        may_repeat: bool,
        visit: &mut Visit<'_>,
    ) -> Result<bool> {
        let (count, limit) =
            (self.summary().stripe_count, BATCH_BYTES.min(self.options().max_result_bytes));
        let outcome = match self.column_statistics_within(columns, limit) {
            Ok(whole) => {
                let whole = whole.iter().map(SharedColumn::get).try_vec()?;
                return visit(0..count, &whole).map(|()| true);
            }
            Err(error) if !error.is_of_result_size() => Err(error),
            // Entries belong to stripes only by position, so none can be believed unless there is
            // one for each. They are counted as they are visited, or else before.
            Err(_) if may_repeat => match self.stream_batches(columns, count, limit, visit) {
                Ok(entries) if entries == count => return Ok(true),
                miscounted_or_failed => miscounted_or_failed,
            },
            Err(_) => self.scan_entries(0..0, self.options().threads, &mut |_, _| Ok(())),
        };
        match outcome {
            Err(error) if error.status() == Status::Unavailable => Ok(false),
            entries => self.stream_batches(columns, entries?, limit, visit).map(|_| true),
        }
    }

    /// Visits the stripes as if the section had this many `entries`, and returns how many it has.
    #[cold]
    fn stream_batches(
        &self,
        columns: &[u32],
        entries: u64,
        limit: u64,
        visit: &mut Visit<'_>,
    ) -> Result<u64> {
        let (count, options) = (self.summary().stripe_count, self.options());
        let size = (limit / (2 * CELL_BYTES * columns.len() as u64)).clamp(1, BATCH as u64);
        let mut decoder =
            Decoder::new(self, Some(columns), Some(0..size), options.max_result_bytes)?;
        if entries != count {
            let unknown = decoder.table.columns(0).try_vec()?;
            let mut starts = (0..count).step_by(size as usize);
            starts.try_for_each(|start| visit(start..count.min(start + size), &unknown))?;
            return Ok(entries);
        }
        let mut cursor = Cursor::at(self, 0)?;
        self.scan_entries(0..count, options.threads, &mut |mut start, found| {
            for batch in found.chunks_mut(size as usize) {
                let (stripes, mut rows) = (start..start + batch.len() as u64, [0; BATCH]);
                for rows in &mut rows[..batch.len()] {
                    *rows = cursor.next()?.rows;
                }
                decoder.table.forget();
                decoder.decode(batch, 1, &rows, 0)?;
                decoder.drop_untrue_strings();
                start = stripes.end;
                visit(stripes, &decoder.table.columns(0).try_vec()?)?;
            }
            Ok(())
        })
    }
}
