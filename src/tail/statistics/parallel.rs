//! Decodes many columns on several threads: batches of stripes apart, then pasted in order.

use std::mem;
use std::ops::{ControlFlow, Range};

use super::batch::Batch;
use super::decode::Decoder;
use crate::tail::Tail;
use crate::tail::stripes::Cursor;
use crate::{Result, error, threads};

/// A batch stays in the processor's cache, yet outlasts the waking of a thread.
const BATCH_CELLS: usize = 8192;
const MIN_BATCHES: u64 = 4;

#[derive(Default)]
struct Decoded {
    rows: Range<usize>,
    decoder: Option<Decoder>,
}

impl Tail {
    /// Whether `columns` of `stripes` are many cells, and most of those that must be decompressed.
    pub(super) fn decoding_dominates(&self, columns: usize, stripes: &Range<u64>) -> bool {
        let (summary, wanted) = (self.summary(), stripes.end - stripes.start);
        let passed =
            if self.0.section_index.get().is_some() { wanted } else { summary.stripe_count };
        let cells = wanted * columns as u64;
        cells >= MIN_BATCHES * BATCH_CELLS as u64
            && 2 * cells > passed * u64::from(summary.column_count)
    }

    /// Fills the table of `whole` and returns the number of entries in the section.
    pub(super) fn decode_on_threads(
        &self,
        whole: &mut Decoder,
        stripes: Range<u64>,
        cursor: Cursor<'_>,
    ) -> Result<u64> {
        let (threads, mut count) = (self.options().threads, 0);
        let (most, template) =
            (BATCH_CELLS.div_ceil(whole.table.column_count()), whole.scratch(0)?);
        let produce = |submit: &mut dyn FnMut(Batch) -> ControlFlow<()>| {
            count = self.gather(stripes, cursor, most, &mut |batch| {
                // The pipeline reports the error that stopped it in place of this one.
                let stopped = || error!(Internal, "decoding has stopped");
                submit(mem::take(batch)).continue_value().ok_or_else(stopped)
            })?;
            Ok(())
        };
        let work = |batch: Batch, out: &mut Decoded| {
            let mut decoder = out.decoder.take().map_or_else(|| template.scratch(most), Ok)?;
            decoder.table.forget();
            batch.decode(&mut decoder, 0).map_err(|error| error.within("stripe statistics"))?;
            *out = Decoded { rows: batch.rows(), decoder: Some(decoder) };
            Ok(())
        };
        threads::pipeline(threads, 3 * threads, produce, work, |Decoded { rows, decoder }| {
            if let Some(part) = decoder {
                whole.table.paste(rows.start, &part.table, rows.len())?;
                whole.table.expect_more(rows.end);
            }
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(count)
    }
}
