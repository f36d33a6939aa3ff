//! Reads what a census needs of each file: from the index where that holds it, and else from the
//! file.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::tally::{Choice, Counted, Tally};
use super::{Census, Figures, Grouping, Question, Sizes, Values};
use crate::orc::{Stream, StreamKind, scan_stripe_footer};
use crate::table::index::{
    Index, IndexedPage, IndexedSegment, Level, NO_FILE, PageFooters, SEGMENTS_AT_ONCE, StoredCells,
    note,
};
use crate::table::job::Io;
use crate::table::open::OpenFile;
use crate::table::planner::{locked, schema_hash};
use crate::table::{IndexUse, Job, Table};
use crate::tail::{ColumnStatistics, FileVersion, Stripe, Tail, TypeKind};
use crate::{Error, Result, ensure};

/// How many files are being read at a time.
const FILES_AT_ONCE: usize = 256;
/// How many stripe footers of one file are asked for at a time.
const STRIPES_AT_ONCE: usize = 256;
/// Stripe footers that lie at most this far apart are read as one.
const GAP_BYTES: u64 = 16 << 10;

/// Starts a census of `table`.
///
/// The job fails with a file's path if that file cannot be read, and with `NotFound` if the
/// question names a column or a partition key that no file has.
pub fn census(table: Arc<Table>, question: Question) -> Job<Census> {
    Job::new(move |io| take(io, table.clone(), question.clone()))
}

async fn take(io: Io, table: Arc<Table>, question: Question) -> Result<Census> {
    let is_by_file = question.grouping == Grouping::File;
    ensure!(is_by_file || !question.stripes, InvalidArgument, "stripes are given only by file");
    let counts = |&number: &u32| {
        let file = &table.files()[number as usize];
        file.length > 0 && !file.is_superseded
    };
    let files = Vec::from_iter((0..table.files().len() as u32).filter(counts));
    let tally = Mutex::new(Tally::new(&table, &question, &files)?);
    let reader = Reader { io, table: &table, question: &question, tally };
    let (index, direct) = reader.read_index(files).await?;
    let reads = stream::iter(direct).map(|file| reader.read_file(file));
    reads.buffer_unordered(FILES_AT_ONCE).try_collect::<()>().await?;
    reader.tally.into_inner().unwrap_or_else(PoisonError::into_inner).finish(index)
}

struct Reader<'a> {
    io: Io,
    table: &'a Table,
    question: &'a Question,
    /// Files advance one at a time within a job. The lock only lets the job move between threads.
    tally: Mutex<Tally<'a>>,
}

/// The files of one page of the index, by their slots, as far as they have been counted.
type Slots = Vec<(usize, Counted)>;

/// All that the index says of one file.
struct Indexed {
    number: u32,
    tail: Tail,
    version: FileVersion,
    counted: Counted,
}

impl Reader<'_> {
    async fn read_file(&self, number: u32) -> Result<()> {
        let read = async {
            let mut file = OpenFile::open(&self.io, self.table, number).await?;
            let tail = file.tail.clone();
            let schema = || tail.schema().cloned();
            let choice = locked(&self.tally).choice(schema_hash(&tail), schema)?;
            let (rows, summary) = (tail.rows_in_stripes()?, tail.summary());
            // The file's statistics cover the rows that the footer counts, which must be all of
            // them.
            let is_usable = self.question.wants_values() && rows == summary.rows;
            let whole = tail.file_statistics(Some(if is_usable { &choice.ids } else { &[] }))?;
            let whole = Vec::from_iter(whole.columns(0));
            let mut counted = of_file(&choice, &whole, 0, rows, summary.stripe_count)?;
            if self.needs_stripes(&choice, &counted) {
                file.load_statistics().await?;
                let mut sums = vec![Figures::default(); choice.ids.len()];
                let mut add = |numbers: Range<u64>, columns: &[ColumnStatistics<'_>]| {
                    let stripes = tail.stripes(numbers.start, numbers.end - numbers.start)?;
                    self.add_stripes(&choice, &mut sums, &stripes, columns, 0)
                };
                if !tail.for_each_batch(&choice.ids, &mut add)? {
                    add(0..summary.stripe_count, &[])?;
                }
                counted.improve(sums);
            }
            self.finish_file(number, file, &choice, counted).await
        };
        read.await.map_err(|error| self.in_file(number, error))
    }

    fn in_file(&self, number: u32, error: Error) -> Error {
        error.at(self.table.files()[number as usize].as_path())
    }

    /// Whether the statistics of a file's stripes are wanted, or may say more than the file's do.
    fn needs_stripes(&self, choice: &Choice, counted: &Counted) -> bool {
        let may_improve = |(figures, kind): (&Figures, TypeKind)| match kind {
            TypeKind::Char | TypeKind::Binary => false,
            kind => !kind.is_compound() && !figures.values.is_complete(),
        };
        let mut columns = counted.figures.iter().zip(choice.types.iter().map(|it| it.kind));
        self.question.stripes || self.question.values && columns.any(may_improve)
    }

    /// Adds to `sums` what the cells of `columns` from `first` on say of some `stripes` of a file.
    /// There are no columns if the file has no stripe statistics.
    fn add_stripes(
        &self,
        choice: &Choice,
        sums: &mut [Figures],
        stripes: &[Stripe],
        columns: &[ColumnStatistics<'_>],
        first: usize,
    ) -> Result<()> {
        for (position, sum) in sums.iter_mut().enumerate() {
            for (cell, stripe) in (first..).zip(stripes) {
                let cell = columns.get(position).map(|it| it.cell(cell)).unwrap_or_default();
                let values = Values::of(&cell, stripe.rows, choice.types[position])?;
                sum.stripes.extend(self.question.stripes.then(|| values.clone()));
                sum.values.add(values);
            }
        }
        Ok(())
    }

    /// Measures the streams of the open `file` if the question asks for that, and adds it to the
    /// tally.
    async fn finish_file(
        &self,
        number: u32,
        file: OpenFile,
        choice: &Arc<Choice>,
        mut counted: Counted,
    ) -> Result<()> {
        if self.question.sizes {
            measure(file, choice, &mut counted).await?;
        }
        locked(&self.tally).add(number, choice, counted)
    }

    /// Counts those of `files` that the index can answer for, and gives the others back.
    async fn read_index(&self, files: Vec<u32>) -> Result<(IndexUse, Vec<u32>)> {
        let Some(location) = &self.table.index else { return Ok((IndexUse::default(), files)) };
        let (listed, options) = (self.table.files(), self.table.tail_options());
        let Index { segments, mut problems, .. } =
            Index::open(&self.io, location, listed, options, false).await;
        let reads = Vec::from_iter(segments.iter().map(|segment| self.read_segment(segment)));
        let mut reads = stream::iter(reads).buffered(SEGMENTS_AT_ONCE);
        let (mut is_counted, mut covered) = (vec![false; listed.len()], 0);
        while let Some((counted, damage)) = reads.try_next().await? {
            covered += counted.len() as u64;
            counted.into_iter().for_each(|file| is_counted[file as usize] = true);
            damage.into_iter().for_each(|error| note(&mut problems, error));
        }
        let others = files.into_iter().filter(|&file| !is_counted[file as usize]);
        Ok((IndexUse { covered, problems }, others.collect()))
    }

    /// Counts the files of one segment. It gives their numbers, and the damage for which it left
    /// others out.
    async fn read_segment(&self, segment: &IndexedSegment) -> Result<(Vec<u32>, Vec<Error>)> {
        let mut pages = Vec::new();
        for page in &segment.pages {
            let choice =
                locked(&self.tally).choice(page.schema_hash, || Ok(page.schema.clone()))?;
            if self.value_ids(&choice).iter().all(|&id| segment.holds(page, id)) {
                pages.push((page, choice));
            }
        }
        let wanted = Vec::from_iter(pages.iter().map(|(page, it)| (*page, self.value_ids(it))));
        let cells = segment.cells(Level::Files, &wanted).await?;

        // Most pages need nothing more and are counted now. The others are decoded again later,
        // because their encoded cells take less memory meanwhile.
        let (mut done, mut damage, mut rest) = (Vec::new(), Vec::new(), Vec::new());
        for ((page, choice), cells) in pages.into_iter().zip(cells) {
            match cells.and_then(|cells| Ok((self.slots(page, &choice, &cells)?, cells))) {
                Err(error) if error.is_setback() => return Err(error),
                Err(error) => damage.push(segment.blame(error)),
                Ok((slots, cells)) => {
                    if self.question.sizes
                        || slots.iter().any(|it| self.needs_stripes(&choice, &it.1))
                    {
                        rest.push((page, choice, cells));
                        continue;
                    }
                    for (slot, counted) in slots {
                        locked(&self.tally).add(page.files[slot], &choice, counted)?;
                        done.push(page.files[slot]);
                    }
                }
            }
        }

        let wanted = Vec::from_iter(rest.iter().map(|(page, it, _)| (*page, self.value_ids(it))));
        let of_stripes = segment.cells(Level::Stripes, &wanted).await?;
        let footers = segment.footers(&Vec::from_iter(wanted.iter().map(|it| it.0))).await?;
        let answers = rest.iter().zip(of_stripes.into_iter().zip(footers));
        for ((page, choice, cells), (of_stripes, footers)) in answers {
            let opened = footers.and_then(|it| self.open(page, choice, [cells, &of_stripes?], &it));
            let mut reads = Vec::new();
            match opened {
                Err(error) if error.is_setback() => return Err(error),
                Err(error) => damage.push(segment.blame(error)),
                Ok(files) => {
                    reads.extend(files.into_iter().map(|it| self.finish_indexed(choice, it)))
                }
            }
            let mut reads = stream::iter(reads).buffer_unordered(FILES_AT_ONCE / SEGMENTS_AT_ONCE);
            while let Some(number) = reads.try_next().await? {
                done.extend(number);
            }
        }
        Ok((done, damage))
    }

    /// Finishes a file of the index and gives its number, unless it has changed since it was
    /// listed.
    async fn finish_indexed(&self, choice: &Arc<Choice>, file: Indexed) -> Result<Option<u32>> {
        let Indexed { number, tail, version, counted } = file;
        let listed = (number, &self.table.files()[number as usize]);
        let may_read = self.question.sizes && !self.table.is_confined;
        let Some(file) = OpenFile::indexed(&self.io, listed, tail, version, may_read) else {
            return Ok(None);
        };
        let finished = self.finish_file(number, file, choice, counted).await;
        finished.map(|()| Some(number)).map_err(|error| self.in_file(number, error))
    }

    /// The columns whose statistics are wanted.
    fn value_ids<'a>(&self, choice: &'a Choice) -> &'a [u32] {
        if self.question.wants_values() { &choice.ids } else { &[] }
    }

    /// The files of `page` that count, by the statistics of whole files in `cells`.
    fn slots(&self, page: &IndexedPage, choice: &Choice, cells: &StoredCells) -> Result<Slots> {
        let table = cells.decode()?;
        let columns = Vec::from_iter(table.columns(0));
        let counts = |&slot: &usize| {
            let number = page.files[slot];
            number != NO_FILE && !self.table.files()[number as usize].is_superseded
        };
        let count = |slot| {
            let stripes = page.stripes(slot).len() as u64;
            Ok((slot, of_file(choice, &columns, slot, page.rows[slot], stripes)?))
        };
        (0..page.files.len()).filter(counts).map(count).collect()
    }

    /// The files of `page` with what their stripes' statistics add.
    fn open(
        &self,
        page: &IndexedPage,
        choice: &Choice,
        [of_files, of_stripes]: [&StoredCells; 2],
        footers: &PageFooters,
    ) -> Result<Vec<Indexed>> {
        let (table, mut opened) = (of_stripes.decode()?, Vec::new());
        let columns = Vec::from_iter(table.columns(0));
        for (slot, mut counted) in self.slots(page, choice, of_files)? {
            let number = page.files[slot];
            let listed = &self.table.files()[number as usize];
            let (tail, stripes, version) = footers.open(page, slot, listed)?;
            if self.needs_stripes(choice, &counted) {
                let mut sums = vec![Figures::default(); choice.ids.len()];
                self.add_stripes(choice, &mut sums, &stripes, &columns, page.stripes(slot).start)?;
                counted.improve(sums);
            }
            opened.push(Indexed { number, tail, version, counted });
        }
        Ok(opened)
    }
}

/// A file of `rows` rows, by one cell of `columns`. There are none if its statistics are not used.
fn of_file(
    choice: &Choice,
    columns: &[ColumnStatistics<'_>],
    cell: usize,
    rows: u64,
    stripes: u64,
) -> Result<Counted> {
    let figures = choice.types.iter().enumerate().map(|(position, &value_type)| {
        let cell = columns.get(position).map(|column| column.cell(cell)).unwrap_or_default();
        Ok(Figures { values: Values::of(&cell, rows, value_type)?, ..Figures::default() })
    });
    let mut counted = Counted { figures: figures.collect::<Result<_>>()?, ..Counted::default() };
    (counted.totals.rows, counted.totals.stripes) = (rows, stripes);
    Ok(counted)
}

/// Reads the footer of each stripe, and adds up the streams that they list.
async fn measure(mut file: OpenFile, choice: &Choice, counted: &mut Counted) -> Result<()> {
    let tail = file.tail.clone();
    let (summary, totals) = (tail.summary(), &mut counted.totals);
    totals.tail_bytes = summary.file_length - summary.tail_offset;
    let mut by_id = vec![Sizes::default(); choice.schema.len()];
    let footer = |stripe: &Stripe| stripe.end() - stripe.footer_length..stripe.end();
    for stripes in tail.stripes(0, u64::MAX)?.chunks(STRIPES_AT_ONCE) {
        let readable = stripes.iter().map(footer).filter(|range| file.is_readable(range)).collect();
        file.fetch(readable, Vec::new(), GAP_BYTES).await?;
        for stripe in stripes {
            let add = |Stream { kind, column, range }| {
                let sizes = &mut by_id[column as usize];
                *match kind {
                    StreamKind::RowIndex | StreamKind::EncryptedIndex => &mut sizes.row_index,
                    StreamKind::BloomFilter | StreamKind::BloomFilterUtf8 => {
                        &mut sizes.bloom_filter
                    }
                    _ => &mut sizes.data,
                } += range.end - range.start;
                Ok(())
            };
            let (contents, room) =
                (file.contents(&footer(stripe))?, stripe.index_length + stripe.data_length);
            scan_stripe_footer(&contents, summary.column_count, room, add, |_, _| {})
                .map_err(|error| error.within(format_args!("the stripe at {}", stripe.offset)))?;
            totals.stripe_footer_bytes += stripe.footer_length;
        }
        file.pieces = Default::default();
    }
    // A parent has a lower id than its children, so going backwards adds each subtree up.
    for id in (0..by_id.len()).rev() {
        by_id[id].bloom_filter_files = (by_id[id].bloom_filter > 0).into();
        if let (Some(parent), own) = (choice.schema.column(id as u32)?.parent(), by_id[id]) {
            by_id[parent.id() as usize].add(&own);
        }
    }
    totals.streams = by_id.first().copied().unwrap_or_default();
    for (figures, &id) in counted.figures.iter_mut().zip(&choice.ids) {
        figures.sizes = by_id[id as usize];
    }
    Ok(())
}
