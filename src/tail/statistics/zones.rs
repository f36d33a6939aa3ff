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
        let limit = BATCH_BYTES.min(self.options().max_result_bytes);
        let outcome = match self.column_statistics_within(columns, limit) {
            Ok(whole) => {
                let whole = whole.iter().map(SharedColumn::get).try_vec()?;
                return visit(0..self.summary().stripe_count, &whole).map(|()| true);
            }
            // Entries belong to stripes only by position, so they are counted before any is
            // believed.
            Err(error) if error.is_of_result_size() => {
                self.scan_entries(0..0, self.options().threads, &mut |_, _| Ok(()))
            }
            Err(error) => Err(error),
        };
        match outcome {
            Err(error) if error.status() == Status::Unavailable => Ok(false),
            entries => self.stream_batches(columns, entries?, limit, visit).map(|()| true),
        }
    }

    #[cold]
    fn stream_batches(
        &self,
        columns: &[u32],
        entries: u64,
        limit: u64,
        visit: &mut Visit<'_>,
    ) -> Result<()> {
        let (count, options) = (self.summary().stripe_count, self.options());
        let size = (limit / (2 * CELL_BYTES * columns.len() as u64)).clamp(1, BATCH as u64);
        let mut decoder =
            Decoder::new(self, Some(columns), Some(0..size), options.max_result_bytes)?;
        if entries != count {
            let unknown = decoder.table.columns(0).try_vec()?;
            let mut starts = (0..count).step_by(size as usize);
            return starts.try_for_each(|start| visit(start..count.min(start + size), &unknown));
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
        .map(drop)
    }
}
