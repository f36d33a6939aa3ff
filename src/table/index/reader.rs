//! Opens an index against a listing, and reads what a plan asks of it.
//!
//! Damage never fails a plan. Whatever cannot be read is given as an error for its page alone, and
//! the planner then reads that page's files directly.

use std::collections::HashMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use xxhash_rust::xxh3::xxh3_128;

use super::entry::{Entries, Matcher};
use super::footers::Footers;
use super::root::{Layout, Page, Piece, ROOT_NAME, Segment};
use super::store::{Store, cut};
use super::{Location, cells, note};
use crate::memory::{Gather, Grow, filled, reserve};
use crate::table::Action;
use crate::table::job::Io;
use crate::table::listing::ListedFile;
use crate::tail::{
    Basis, Calendar, ColumnShape, FileVersion, Options, Schema, Statistics, Stripe, Tail,
};
use crate::{Error, Result, ensure, error};

/// Pieces at most this far apart share a request: an object store sends that much in half the time
/// that a request takes. A local file's reads cost next to nothing, so there the gap is small.
const REMOTE_GAP: u64 = 1 << 20;
const LOCAL_GAP: u64 = 16 << 10;
/// The newest segment, which refreshes keep adding to, is read in one request up to this size.
pub(super) const SMALL_SEGMENT_BYTES: u64 = 1 << 20;
/// All of a segment but its Bloom filters is read in one request up to this size, which takes an
/// object store far less time than the three round trips that it saves.
const SMALL_PAGES_BYTES: u64 = 256 << 10;
/// How many segments are read at a time, which bounds the memory that their pieces take.
pub(in crate::table) const SEGMENTS_AT_ONCE: usize = 4;

/// In [`IndexedPage::files`], a slot whose file has been removed or changed.
pub(in crate::table) const NO_FILE: u32 = u32::MAX;

/// A page, some of whose files are in the listing and unchanged. They share one schema.
pub(in crate::table) struct IndexedPage {
    /// Its place among the pages of its segment.
    pub(super) number: usize,
    pub(in crate::table) schema: Schema,
    /// Of the schema's stored types.
    pub(in crate::table) schema_hash: u128,
    /// For each slot, the number of its file in the listing, or [`NO_FILE`].
    pub(in crate::table) files: Vec<u32>,
    /// For each slot, the rows of its file.
    pub(in crate::table) rows: Vec<u64>,
    first_stripes: Vec<u32>,
}

impl IndexedPage {
    /// Where the stripes of the file in `slot` are among the page's.
    pub(in crate::table) fn stripes(&self, slot: usize) -> Range<usize> {
        self.first_stripes[slot] as usize..self.first_stripes[slot + 1] as usize
    }
}

/// One segment, and those of its pages that are still of use.
pub(in crate::table) struct IndexedSegment {
    store: Arc<Store>,
    pub(super) stored: Segment,
    /// Its first bytes, as far as they have been read ahead.
    start: Bytes,
    gap: u64,
    options: Options,
    pub(in crate::table) pages: Vec<IndexedPage>,
}

#[derive(Default)]
pub(in crate::table) struct Index {
    /// No file of the listing is in more than one of their pages.
    pub(in crate::table) segments: Vec<IndexedSegment>,
    pub(in crate::table) problems: Vec<Error>,
    /// The schemas of all pages, including pages of which no file is in the listing.
    pub(in crate::table) schemas: Vec<Schema>,
}

impl Index {
    /// Finds which of `files` the index at `location` covers. If there is none, it covers no file.
    /// If it `reads_ahead`, small segments come with all that a plan down to stripes needs of them.
    pub(in crate::table) async fn open(
        io: &Io,
        location: &Location,
        files: &[ListedFile],
        options: &Options,
        reads_ahead: bool,
    ) -> Self {
        let store = Store { io: io.clone(), folder: location.folder.clone(), audience: None };
        let open = async {
            let Some((root, _)) = store.root().await? else { return Ok(Self::default()) };
            // Under an unknown calendar the trust rules keep only what holds under both.
            if ![Calendar::Unknown, options.calendar].contains(&root.calendar) {
                let error =
                    error!(Unsupported, "it was built for the {:?} calendar", root.calendar);
                return Err(store.blame(ROOT_NAME, error));
            }
            Self::of(Arc::new(store), root.segments, &location.table, files, options, reads_ahead)
                .await
        };
        open.await.unwrap_or_else(|error| Self { problems: vec![error], ..Self::default() })
    }

    /// Matches the entries of `segments` with `files`.
    pub(super) async fn of(
        store: Arc<Store>,
        segments: Vec<Segment>,
        table: &[u8],
        files: &[ListedFile],
        options: &Options,
        reads_ahead: bool,
    ) -> Result<Self> {
        ensure!(files.len() < NO_FILE as usize, LimitExceeded, "the table has too many files");
        let is_local = files.first().is_some_and(|file| file.node.is_some());
        let (gap, count) = (if is_local { LOCAL_GAP } else { REMOTE_GAP }, segments.len());
        let read = |(number, stored): (usize, Segment)| {
            let pieces = stored.pages.iter().flat_map(|page| &page.pieces);
            let pages_end =
                pieces.map(|&[offset, length]| u64::from(offset) + u64::from(length)).max();
            let ahead = match pages_end {
                _ if is_local => None,
                _ if number + 1 == count && stored.length <= SMALL_SEGMENT_BYTES => {
                    Some(stored.length)
                }
                end => end.filter(|&end| reads_ahead && end <= SMALL_PAGES_BYTES),
            };
            let (store, options, pages) =
                (store.clone(), Options { keep_columns: false, ..*options }, Vec::new());
            let mut segment =
                IndexedSegment { store, stored, start: Bytes::new(), gap, options, pages };
            async move {
                if let Some(length) = ahead {
                    // A failure is ignored here: the reads of the segment's pieces will fail too,
                    // and are reported.
                    let _ = segment.read_start(length).await;
                }
                let ranges = segment.stored.pages.iter().map(|page| page.range(Piece::Entries));
                let pieces = segment.pieces(&ranges.try_vec()?).await?;
                Result::Ok((segment, pieces))
            }
        };
        let mut read = stream::iter(segments).enumerate().map(read).buffered(SEGMENTS_AT_ONCE);
        let (mut index, mut matcher) = (Self::default(), Matcher::new(table, files)?);
        let mut schemas = HashMap::new();
        while let Some((mut segment, pieces)) = read.next().await.transpose()? {
            for (number, piece) in pieces.into_iter().enumerate() {
                match piece
                    .and_then(|piece| segment.page(number, piece, &mut matcher, &mut schemas))
                {
                    Ok(page) => segment.pages.try_extend(page)?,
                    Err(error) => note(&mut index.problems, segment.blame(error)),
                }
            }
            index.segments.try_push(segment)?;
        }
        index.schemas.try_extend(schemas.into_values().map(|(schema, _)| schema))?;
        Ok(index)
    }
}

/// Which statistics of a page to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::table) enum Level {
    /// A cell for each slot.
    Files,
    /// A cell for each stripe of each slot; see [`IndexedPage::stripes`].
    Stripes,
}

/// The stored statistics of some columns of a page, read but not yet decoded.
#[derive(Default)]
pub(in crate::table) struct StoredCells {
    cells: usize,
    limit: u64,
    columns: Vec<(ColumnShape, Option<Bytes>)>,
}

impl StoredCells {
    /// The columns in the order in which they were asked for. Those that the index does not hold
    /// are unknown in every cell.
    pub(in crate::table) fn decode(&self) -> Result<Statistics> {
        let shapes = self.columns.iter().map(|column| column.0);
        let mut table = Statistics::unknown(shapes, Some(0..self.cells as u64), self.limit)?;
        for (position, (_, piece)) in self.columns.iter().enumerate() {
            if let Some(piece) = piece.clone().filter(|_| self.cells > 0) {
                cells::decode(piece, &mut table, position)?;
            }
        }
        Ok(table)
    }
}

impl IndexedSegment {
    /// Says that `error` is about this segment.
    pub(in crate::table) fn blame(&self, error: Error) -> Error {
        self.store.blame(&self.stored.name(), error)
    }

    /// Reads its first `length` bytes, from which the pieces among them are then taken.
    pub(super) async fn read_start(&mut self, length: u64) -> Result<()> {
        if (self.start.len() as u64) < length {
            self.start = self.store.ask(&self.stored.name(), Action::Read(0..length)).await?;
        }
        Ok(())
    }

    pub(super) async fn pieces(&self, ranges: &[Range<u64>]) -> Result<Vec<Result<Bytes>>> {
        self.pieces_within(ranges, self.gap).await
    }

    pub(super) async fn pieces_within(
        &self,
        ranges: &[Range<u64>],
        gap: u64,
    ) -> Result<Vec<Result<Bytes>>> {
        match ranges.iter().all(|range| range.end <= self.start.len() as u64) {
            true => ranges.iter().map(|range| cut(&self.stored, &self.start, 0, range)).try_vec(),
            false => self.store.pieces(&self.stored, ranges, gap).await,
        }
    }

    pub(super) fn stored_page(&self, page: &IndexedPage) -> &Page {
        &self.stored.pages[page.number]
    }

    /// The page with this number, unless none of its files is in the listing.
    fn page(
        &self,
        number: usize,
        entries: Bytes,
        matcher: &mut Matcher<'_>,
        schemas: &mut HashMap<usize, (Schema, u128)>,
    ) -> Result<Option<IndexedPage>> {
        let page = &self.stored.pages[number];
        crate::cancel::check()?;
        let entries = Entries::decode(entries, page)?;
        schemas.try_reserve(1)?;
        // Pages with the same layout share one `Arc` of it, so its address serves as the key.
        let (schema, schema_hash) = match schemas.entry(Arc::as_ptr(&page.layout).addr()) {
            Occupied(known) => known.get().clone(),
            Vacant(new) => new
                .insert((page.layout.schema(&self.options)?, xxh3_128(&page.layout.types)))
                .clone(),
        };
        let mut files = filled(NO_FILE, page.files)?;
        for (slot, file) in files.iter_mut().enumerate() {
            *file = matcher.take(&entries.get(slot))?.unwrap_or(NO_FILE);
        }
        let Entries { rows, first_stripes, .. } = entries;
        let is_of_use = files.iter().any(|&file| file != NO_FILE);
        Ok(is_of_use.then_some(IndexedPage {
            number,
            schema,
            schema_hash,
            files,
            rows,
            first_stripes,
        }))
    }

    /// Whether `page` holds the statistics of the column with this id.
    pub(in crate::table) fn holds(&self, page: &IndexedPage, id: u32) -> bool {
        self.stored_page(page).layout.columns.binary_search(&id).is_ok()
    }

    /// For each of some pages, the statistics of the columns with the given ids.
    pub(in crate::table) async fn cells(
        &self,
        level: Level,
        wanted: &[(&IndexedPage, &[u32])],
    ) -> Result<Vec<Result<StoredCells>>> {
        let range = |page: &IndexedPage, id: &u32| {
            let page = self.stored_page(page);
            let position = page.layout.columns.binary_search(id).ok()?;
            Some(page.range(match level {
                Level::Files => Piece::FileCells(position),
                Level::Stripes => Piece::StripeCells(position),
            }))
        };
        let mut ranges = Vec::new();
        for (page, ids) in wanted {
            ranges.try_extend(ids.iter().filter_map(|id| range(page, id)))?;
        }
        let mut pieces = self.pieces(&ranges).await?.into_iter();
        let gather = |&(page, ids): &(&IndexedPage, &[u32])| {
            let own = ids.iter().map(|id| range(page, id).and_then(|_| pieces.next())).try_vec()?;
            let mut columns = Vec::new();
            reserve(&mut columns, ids.len())?;
            for (&id, piece) in ids.iter().zip(own) {
                columns.push((page.schema.column(id)?.into(), piece.transpose()?));
            }
            let Page { files, stripes, .. } = *self.stored_page(page);
            let cells = if level == Level::Files { files } else { stripes };
            Ok(StoredCells { cells, limit: self.options.max_result_bytes, columns })
        };
        wanted.iter().map(gather).try_vec()
    }

    /// The footers of the files in each of `pages`.
    pub(in crate::table) async fn footers(
        &self,
        pages: &[&IndexedPage],
    ) -> Result<Vec<Result<PageFooters>>> {
        let range = |page: &&IndexedPage| self.stored_page(page).range(Piece::Footers);
        let pieces = self.pieces(&pages.iter().map(range).try_vec()?).await?;
        let decode = |(page, piece): (&&IndexedPage, Result<Bytes>)| {
            let page = self.stored_page(page);
            let (footers, layout) = (Footers::decode(piece?, page)?, page.layout.clone());
            Ok(PageFooters { footers, layout, options: self.options })
        };
        pages.iter().zip(pieces).map(decode).try_vec()
    }
}

/// The footers of one page's files.
pub(in crate::table) struct PageFooters {
    pub(super) footers: Footers,
    layout: Arc<Layout>,
    options: Options,
}

impl PageFooters {
    /// For the `listed` file in a slot of `page`: a tail with its summary and schema but without
    /// statistics, its stripes, and its version as far as its statistics go.
    pub(in crate::table) fn open(
        &self,
        page: &IndexedPage,
        slot: usize,
        listed: &ListedFile,
    ) -> Result<(Tail, Vec<Stripe>, FileVersion)> {
        let stored = self.footers.tail(slot, listed.length);
        let tail = stored.open(&self.layout.types, &self.options)?;
        let (stripes, summary) = (tail.stripes(0, u64::MAX)?, tail.summary());
        ensure!(
            stripes.len() == page.stripes(slot).len()
                && summary.column_count as usize == page.schema.len()
                && summary.rows == page.rows[slot],
            Corrupt,
            "a footer disagrees with its file's entry"
        );
        let version = FileVersion {
            content: stored.content,
            basis: Basis::Statistics(stored.statistics_digest),
            token: listed.version().into(),
            stamp: listed.identity().map(|identity| identity.stamp()),
            may_grow: false,
        };
        Ok((tail, stripes, version))
    }
}
