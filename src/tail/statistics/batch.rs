//! Decodes the statistics of wide files, whose compression blocks each hold only a few stripes.
//!
//! The decoder is fastest when it has [`BATCH`] stripes at a time. So their entries are first
//! copied together, which makes all statistics of 320 columns about a quarter quicker.

use std::mem;
use std::ops::Range;

use super::decode::Decoder;
use crate::Result;
use crate::memory::reserve;
use crate::orc::{BATCH, Scanner};
use crate::tail::Tail;
use crate::tail::stripes::Cursor;

const MOST_BYTES: usize = 1 << 20;
/// About what one column's entry takes.
const ENTRY_BYTES: usize = 32;
/// With fewer cells, the copy costs more than it saves.
const MIN_CELLS: u64 = 32_768;

#[derive(Default)]
struct Batch {
    first_row: usize,
    bytes: Vec<u8>,
    /// How many stripes it holds; for each, where its entries end in `bytes`, and its number of
    /// rows.
    len: usize,
    ends: [usize; BATCH],
    rows: [u64; BATCH],
}

impl Batch {
    /// Decodes its stripes into the next rows of the table, and forgets them.
    fn flush(&mut self, decoder: &mut Decoder) -> Result<()> {
        let (mut entries, mut from) = ([Scanner::default(); BATCH], 0);
        for (entry, &end) in entries.iter_mut().zip(&self.ends[..self.len]) {
            *entry = Scanner::within(&self.bytes, mem::replace(&mut from, end), end);
        }
        decoder.decode(&mut entries[..self.len], 1, &self.rows, self.first_row)?;
        self.first_row += mem::take(&mut self.len);
        self.bytes.clear();
        decoder.table.expect_more(self.first_row);
        Ok(())
    }
}

impl Tail {
    /// Whether copying entries together is worth its cost: a block holds few stripes, many cells
    /// are wanted, and they are most of the cells that must be decompressed anyway.
    pub(super) fn gathering_pays(&self, columns: usize, stripes: &Range<u64>) -> bool {
        let (summary, wanted) = (self.summary(), stripes.end - stripes.start);
        let passed =
            if self.0.section_index.get().is_some() { wanted } else { summary.stripe_count };
        let (cells, stripe_bytes) =
            (wanted * columns as u64, summary.column_count as usize * ENTRY_BYTES);
        cells >= MIN_CELLS
            && 2 * cells > passed * u64::from(summary.column_count)
            && self.compression().piece_size() < stripe_bytes * BATCH / 4
            && stripe_bytes < MOST_BYTES
    }

    /// Fills the table of `decoder` with `stripes`, and returns the number of entries in the
    /// section.
    pub(super) fn decode_gathered(
        &self,
        decoder: &mut Decoder,
        stripes: Range<u64>,
        mut cursor: Cursor<'_>,
    ) -> Result<u64> {
        let (mut batch, total) = (Batch::default(), (stripes.end - stripes.start) as usize);
        let count = self.scan_entries(stripes, self.options().threads, &mut |_, found| {
            for entries in found.iter().map(Scanner::rest) {
                if batch.bytes.is_empty() {
                    let expected = entries.len().saturating_mul(BATCH.min(total)) / 8 * 9;
                    reserve(&mut batch.bytes, expected.min(MOST_BYTES + entries.len()))?;
                }
                reserve(&mut batch.bytes, entries.len())?;
                batch.bytes.extend_from_slice(entries);
                batch.ends[batch.len] = batch.bytes.len();
                batch.rows[batch.len] = cursor.next()?.rows;
                batch.len += 1;
                if batch.len == BATCH || batch.bytes.len() >= MOST_BYTES {
                    batch.flush(decoder)?;
                }
            }
            Ok(())
        })?;
        if batch.len > 0 {
            batch.flush(decoder).map_err(|error| error.within("stripe statistics"))?;
        }
        Ok(count)
    }
}
