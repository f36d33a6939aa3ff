//! Copies the entries of several stripes together, for when a piece of the section holds too few.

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

#[derive(Default)]
pub(super) struct Batch {
    first_row: usize,
    bytes: Vec<u8>,
    /// For each stripe: where its entries end in `bytes`, and its number of rows.
    stripes: Vec<(usize, u64)>,
}

impl Batch {
    /// The rows of the whole table that it is for.
    pub(super) fn rows(&self) -> Range<usize> {
        self.first_row..self.first_row + self.stripes.len()
    }

    /// Decodes it into the cells from `first`.
    pub(super) fn decode(&self, decoder: &mut Decoder, first: usize) -> Result<()> {
        let mut from = 0;
        for (first, stripes) in (first..).step_by(BATCH).zip(self.stripes.chunks(BATCH)) {
            let (mut entries, mut rows) = ([Scanner::default(); BATCH], [0; BATCH]);
            for (lane, &(end, count)) in stripes.iter().enumerate() {
                entries[lane] = Scanner::within(&self.bytes, mem::replace(&mut from, end), end);
                rows[lane] = count;
            }
            decoder.decode(&mut entries[..stripes.len()], 1, &rows, first)?;
        }
        Ok(())
    }
}

impl Tail {
    pub(super) fn pieces_hold_few_stripes(&self) -> bool {
        let stripe = self.summary().column_count as usize * ENTRY_BYTES;
        self.compression().piece_size() < stripe * BATCH / 4 && stripe < MOST_BYTES
    }

    /// Hands `each` the entries of `stripes`, at most `most` stripes at a time, in a batch that it may
    /// take. Returns the number of entries in the section.
    pub(super) fn gather(
        &self,
        stripes: Range<u64>,
        mut cursor: Cursor<'_>,
        most: usize,
        each: &mut dyn FnMut(&mut Batch) -> Result<()>,
    ) -> Result<u64> {
        let (mut batch, total) = (Batch::default(), (stripes.end - stripes.start) as usize);
        self.scan_entries(stripes, 1, &mut |_, found| {
            for entries in found.iter().map(Scanner::rest) {
                if batch.bytes.is_empty() {
                    let expected = entries.len().saturating_mul(most.min(total)) / 8 * 9;
                    reserve(&mut batch.bytes, expected.min(MOST_BYTES + entries.len()))?;
                }
                reserve(&mut batch.bytes, entries.len())?;
                batch.bytes.extend_from_slice(entries);
                batch.stripes.push((batch.bytes.len(), cursor.next()?.rows));
                if batch.stripes.len() == most || batch.bytes.len() >= MOST_BYTES {
                    let next = batch.rows().end;
                    each(&mut batch)?;
                    batch.bytes.clear();
                    batch.stripes.clear();
                    batch.first_row = next;
                }
            }
            Ok(())
        })
        .and_then(|count| match batch.stripes.is_empty() {
            true => Ok(count),
            false => {
                each(&mut batch).map(|()| count).map_err(|error| error.within("stripe statistics"))
            }
        })
    }
}
