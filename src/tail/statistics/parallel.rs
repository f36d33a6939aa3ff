//! Decodes many columns on several threads: batches of stripes apart, then pasted in order.

use std::mem;
use std::ops::{ControlFlow, Range};

use super::decode::Decoder;
use crate::memory::reserve;
use crate::orc::{BATCH, Scanner};
use crate::tail::Tail;
use crate::tail::stripes::Cursor;
use crate::{Result, error, threads};

/// A batch stays in the processor's cache, yet outlasts the waking of a thread.
const BATCH_CELLS: usize = 4096;
const BATCH_BYTES: usize = 1 << 20;
const MIN_BATCHES: u64 = 8;

#[derive(Default)]
struct Batch {
    first_row: usize,
    bytes: Vec<u8>,
    /// For each stripe: where its entries end in `bytes`, and its number of rows.
    stripes: Vec<(usize, u64)>,
}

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
        mut cursor: Cursor<'_>,
    ) -> Result<u64> {
        let (threads, start, mut count) = (self.options().threads, stripes.start, 0);
        let (most, template) =
            (BATCH_CELLS.div_ceil(whole.table.column_count()), whole.scratch(0)?);
        let produce = |submit: &mut dyn FnMut(Batch) -> ControlFlow<()>| {
            let mut batch = Batch::default();
            let mut add = |stripe: u64, entries: &Scanner<'_>| {
                if batch.stripes.len() == most || batch.bytes.len() >= BATCH_BYTES {
                    let bytes = Vec::with_capacity(BATCH_BYTES.min(batch.bytes.len() * 9 / 8));
                    let next = Batch {
                        first_row: (stripe - start) as usize,
                        bytes,
                        stripes: Vec::with_capacity(most),
                    };
                    if submit(mem::replace(&mut batch, next)).is_break() {
                        // The pipeline reports the error that stopped it in place of this one.
                        return Err(error!(Internal, "decoding has stopped"));
                    }
                }
                reserve(&mut batch.bytes, entries.rest().len())?;
                batch.bytes.extend_from_slice(entries.rest());
                batch.stripes.push((batch.bytes.len(), cursor.next()?.rows));
                Ok(())
            };
            count = self.scan_entries(stripes, 1, &mut |first, found| {
                (first..).zip(&*found).try_for_each(|(stripe, entries)| add(stripe, entries))
            })?;
            let _ = submit(batch);
            Ok(())
        };
        let work = |batch: Batch, out: &mut Decoded| {
            let mut decoder = out.decoder.take().map_or_else(|| template.scratch(most), Ok)?;
            decoder.table.forget();
            let mut from = 0;
            for (first, stripes) in (0..).step_by(BATCH).zip(batch.stripes.chunks(BATCH)) {
                let (mut entries, mut rows) = ([Scanner::default(); BATCH], [0; BATCH]);
                for (lane, &(end, count)) in stripes.iter().enumerate() {
                    entries[lane] =
                        Scanner::within(&batch.bytes, mem::replace(&mut from, end), end);
                    rows[lane] = count;
                }
                decoder
                    .decode(&mut entries[..stripes.len()], 1, &rows, first)
                    .map_err(|error| error.within("stripe statistics"))?;
            }
            *out = Decoded {
                rows: batch.first_row..batch.first_row + batch.stripes.len(),
                decoder: Some(decoder),
            };
            Ok(())
        };
        threads::pipeline(threads, 3 * threads, produce, work, |Decoded { rows, decoder }| {
            decoder
                .iter()
                .try_for_each(|part| whole.table.paste(rows.start, &part.table, rows.len()))
                .map(ControlFlow::Continue)
        })?;
        Ok(count)
    }
}
