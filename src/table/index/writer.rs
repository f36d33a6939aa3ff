//! Gathers files into pages, and pages into a segment.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::cells;
use super::encoding::{CHECKSUM_BYTES, Output, seal};
use super::entry::{Entries, Entry};
use super::filters::{CHUNK_BYTES, Placed, Run, Shape, Slab, transpose};
use super::footers::{Footers, StoredTail};
use super::root::{Layout, Page, Piece, Segment};
use crate::Result;
use crate::memory::{Gather, Grow, collected, filled, reserve, trim};
use crate::sort::sort_by_key;
use crate::tail::Statistics;

/// A page is closed at this many files, or at this many bytes in memory. Larger pages make the root
/// smaller, and smaller ones let a plan decode less around the files that it keeps.
const PAGE_FILES: usize = 256;
const PAGE_BYTES: usize = 4 << 20;
const PAGE_STRIPES: usize = 1 << 14;
/// A segment is closed at this many files, however small they are.
pub(super) const SEGMENT_FILES: usize = 1 << 16;

/// Some cells of a table whose columns are those of a [`Layout`].
pub(super) struct Cells {
    pub(super) table: Arc<Statistics>,
    pub(super) range: Range<usize>,
}

/// All that the index holds of one file.
pub(super) struct Record {
    pub(super) entry: Entry,
    pub(super) layout: Arc<Layout>,
    pub(super) rows: u64,
    pub(super) tail: StoredTail,
    pub(super) file: Cells,
    pub(super) stripes: Cells,
    pub(super) filters: Vec<Run>,
}

impl Record {
    /// About how much memory it takes, without its filters' bits.
    fn weight(&self) -> usize {
        let share = |Cells { table, range }: &Cells| {
            table.memory_bytes() * range.len() / table.len().max(1)
        };
        size_of::<Self>()
            + self.tail.len()
            + share(&self.file)
            + share(&self.stripes)
            + self.filters.len() * size_of::<Placed>()
    }
}

/// A page that still takes files.
#[derive(Default)]
struct OpenPage {
    records: Vec<(Record, Vec<Placed>)>,
    stripes: usize,
    weight: usize,
}

impl OpenPage {
    /// The page, and its pieces in the order of [`Piece::number`].
    fn close(self, layout: Arc<Layout>) -> Result<(Page, Vec<Output>)> {
        let records = || self.records.iter().map(|(record, _)| record);
        let entries =
            records().map(|file| (file.entry, file.rows, file.stripes.range.len() as u64));
        let tails = self.records.iter().map(|(record, placed)| (&record.tail, &placed[..]));
        let mut pieces =
            vec![Entries::encode(&entries.try_vec()?)?, Footers::encode(&tails.try_vec()?)?];
        for position in 0..layout.columns.len() {
            for of_stripes in [false, true] {
                let cells = records().map(|file| [&file.file, &file.stripes][of_stripes as usize]);
                let runs = cells.map(|cells| (cells.table.column(position), cells.range.clone()));
                pieces.try_push(cells::encode(&runs.try_vec()?)?)?;
            }
        }
        pieces.iter_mut().for_each(|piece| trim(&mut piece.0));
        let (files, stripes) = (self.records.len(), self.stripes);
        Ok((Page { layout, files, stripes, pieces: filled([0; 2], pieces.len())? }, pieces))
    }
}

/// A segment that still takes files.
#[derive(Default)]
pub(super) struct SegmentWriter {
    /// One for each layout, in the order in which those were met.
    open: Vec<(Arc<Layout>, OpenPage)>,
    open_numbers: HashMap<Arc<Layout>, usize>,
    closed: Vec<(Page, Vec<Output>)>,
    /// The filters of each slab, end to end.
    slabs: Vec<(Shape, Output)>,
    slab_numbers: HashMap<Shape, usize>,
    pub(super) files: usize,
    /// About how much memory all this takes, which is more than the segment will.
    bytes: usize,
}

impl SegmentWriter {
    pub(super) fn add(&mut self, mut record: Record) -> Result<()> {
        let weight = record.weight();
        let placed = collected(record.filters.drain(..).map(|run| self.place(run)))?;
        self.open_numbers.try_reserve(1)?;
        reserve(&mut self.open, 1)?;
        let number = *self.open_numbers.entry(record.layout.clone()).or_insert_with(|| {
            self.bytes += record.layout.types.len();
            self.open.push((record.layout.clone(), OpenPage::default()));
            self.open.len() - 1
        });
        let (layout, page) = &mut self.open[number];
        // The record shares the page's layout from now on, which frees its own copy of the schema.
        record.layout = layout.clone();
        page.stripes += record.stripes.range.len();
        page.weight += weight;
        page.records.try_push((record, placed))?;
        (self.files, self.bytes) = (self.files + 1, self.bytes + weight);
        if page.records.len() == PAGE_FILES
            || page.weight >= PAGE_BYTES
            || page.stripes >= PAGE_STRIPES
        {
            self.close(number)?;
        }
        Ok(())
    }

    fn place(&mut self, Run { stripe, shape, bytes }: Run) -> Result<Placed> {
        self.slab_numbers.try_reserve(1)?;
        reserve(&mut self.slabs, 1)?;
        let slab = *self.slab_numbers.entry(shape).or_insert_with(|| {
            self.slabs.push((shape, Output::default()));
            self.slabs.len() - 1
        });
        let filters = &mut self.slabs[slab].1;
        let first = filters.0.len() / shape.bytes();
        filters.raw(&bytes)?;
        self.bytes += bytes.len();
        Ok(Placed { stripe, slab, filters: first..filters.0.len() / shape.bytes() })
    }

    fn close(&mut self, number: usize) -> Result<()> {
        let (layout, page) = &mut self.open[number];
        if !page.records.is_empty() {
            self.bytes -= page.weight;
            let (page, pieces) = std::mem::take(page).close(layout.clone())?;
            self.bytes += pieces.iter().map(|piece| piece.0.len()).sum::<usize>();
            self.closed.try_push((page, pieces))?;
        }
        Ok(())
    }

    fn close_pages(&mut self) -> Result<()> {
        (0..self.open.len()).try_for_each(|number| self.close(number))
    }

    /// Whether the segment should be finished, so as not to take more than `most` bytes of memory.
    pub(super) fn is_full(&mut self, most: u64) -> Result<bool> {
        if (self.bytes as u64) < most {
            return Ok(self.files >= SEGMENT_FILES);
        }
        // With many schemas, most of the memory is in open pages, which shrink as they are closed.
        self.close_pages()?;
        Ok(self.bytes as u64 >= most / 2 || self.files >= SEGMENT_FILES)
    }

    pub(super) fn finish(mut self) -> Result<(Segment, Bytes)> {
        self.close_pages()?;
        // Pieces are sorted by kind and then by column, so that what a plan reads together is
        // adjacent.
        let mut order = Vec::new();
        for (number, (page, _)) in self.closed.iter().enumerate() {
            reserve(&mut order, page.pieces.len())?;
            order.extend([((0, 0, number), Piece::Entries), ((3, 0, number), Piece::Footers)]);
            for (position, &id) in page.layout.columns.iter().enumerate() {
                order.push(((1, id, number), Piece::FileCells(position)));
                order.push(((2, id, number), Piece::StripeCells(position)));
            }
        }
        sort_by_key(&mut order, |piece| piece.0)?;

        let mut out = Output::default();
        let chunks = self.slabs.iter().map(|slab| slab.1.0.len().div_ceil(CHUNK_BYTES));
        reserve(&mut out.0, self.bytes + (order.len() + chunks.sum::<usize>()) * CHECKSUM_BYTES)?;
        for ((_, _, number), piece) in order {
            let (page, pieces) = &mut self.closed[number];
            page.pieces[piece.number()] = append(&mut out, &pieces[piece.number()].0)?;
        }
        let pages = self.closed.into_iter().map(|(page, _)| page).try_vec()?;
        let mut slabs = Vec::new();
        for (shape, Output(bytes)) in self.slabs {
            let (filters, offset) = (bytes.len() / shape.bytes(), out.0.len() as u64);
            let words = bytes.as_chunks().0.iter();
            let set_bits =
                words.map(|&word| u64::from(u64::from_le_bytes(word).count_ones())).sum();
            let matrix = transpose(&bytes, filters, shape.bits as usize)?;
            drop(bytes);
            matrix.chunks(CHUNK_BYTES).try_for_each(|chunk| append(&mut out, chunk).map(drop))?;
            slabs.try_push(Slab { shape, filters, set_bits, offset })?;
        }

        let Output(mut bytes) = out;
        let (id, length) = (xxh3_128(&bytes), bytes.len() as u64);
        let mut segment = Segment { id, length, checksum: 0, pages, slabs };
        let pieces = segment.pages.iter().flat_map(|page| &page.pieces);
        let pieces = pieces.map(|&[offset, length]| u64::from(offset)..u64::from(offset + length));
        let slabs = segment.slabs.iter();
        let chunks = slabs.flat_map(|slab| (0..slab.chunk_count()).map(|chunk| slab.chunk(chunk)));
        for Range { start, end } in pieces.chain(chunks) {
            seal(&mut bytes[start as usize..end as usize], segment.seed(start));
        }
        segment.checksum = xxh3_64(&bytes);
        Ok((segment, bytes.into()))
    }
}

/// Adds a piece and room for its checksum, and gives their offset and length.
fn append(out: &mut Output, piece: &[u8]) -> Result<[u32; 2]> {
    let offset = out.0.len();
    out.raw(piece)?;
    out.raw(&[0; CHECKSUM_BYTES])?;
    Ok([offset as u32, (out.0.len() - offset) as u32])
}
