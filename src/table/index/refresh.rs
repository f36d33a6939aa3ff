//! Builds an index, brings it up to date, and joins parts of one.
//!
//! Segments are written first and the root last, so a refresh that is killed leaves the index as it
//! was. Of two at once the later root wins, and both are whole. What no root names any more is
//! removed only after a while, because another refresh or a plan may still depend on it.

use std::collections::{BTreeMap, HashSet};
use std::fmt::{self, Write};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use bytes::Bytes;
use futures_util::future::OptionFuture;
use futures_util::stream::FuturesOrdered;
use futures_util::{StreamExt, stream};
use xxhash_rust::xxh3::Xxh3Default;

use super::encoding::{CHECKSUM_BYTES, Output};
use super::entry::{Entries, Entry, wait_until_settled};
use super::filters::{Run, Slab, transpose};
use super::reader::{Index, IndexedPage, IndexedSegment, Level, NO_FILE, SMALL_SEGMENT_BYTES};
use super::root::{Piece, ROOT_NAME, Root, Segment, is_index_name};
use super::store::Store;
use super::survey::{MAX_FILTER_BYTES, Survey};
use super::writer::{Cells, Record, SEGMENT_FILES, SegmentWriter};
use super::{Location, Options, Report, note};
use crate::memory::{Gather, Grow, filled, zeroed};
use crate::table::job::Io;
use crate::table::listing::ListedFile;
use crate::table::local::Audience;
use crate::table::{Action, Object};
use crate::{Result, cancel, ensure, error};

/// How many data files are being read at a time.
const FILES_AT_ONCE: usize = 64;

/// Brings the index up to date with `files`. If `parts` are given, new and changed files are taken
/// from those, and no data file is read.
pub(super) async fn refresh(
    io: Io,
    location: Location,
    files: Arc<Vec<ListedFile>>,
    options: Arc<Options>,
    parts: Option<Arc<Vec<Bytes>>>,
) -> Result<Report> {
    let mut work = Work::new(io, &location, &files, &options)?;
    // If a file has several entries, the first is used. So the parts go before the old segments,
    // whose damaged entries they replace.
    let mut segments = Vec::new();
    for (number, part) in parts.iter().flat_map(|parts| parts.iter()).enumerate() {
        segments.try_extend(work.root.segments_of_part(number, part)?)?;
    }
    let old = work.store.root().await.unwrap_or_else(|error| {
        note(&mut work.report.problems, error);
        None
    });
    let (mut unused, mut old_bytes) = (BTreeMap::new(), Bytes::new());
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
    if let Some((old, bytes)) = old {
        for segment in &old.segments {
            unused.insert(segment.name(), now);
        }
        for (name, since) in old.unused {
            unused.insert(name, since.min(now));
        }
        if (old.calendar, old.choice) == (work.root.calendar, work.root.choice) {
            segments.try_extend(old.segments)?;
        }
        old_bytes = bytes;
    }
    work.reuse(segments).await?;
    if parts.is_none() {
        work.add_the_rest().await?;
    }
    work.write_segment().await?;
    work.check_named_columns()?;

    let Work { store, mut root, mut report, .. } = work;
    let folder = Object { path: store.folder.clone(), ..Object::default() };
    if let Ok(names) = store.io.ask(&folder, Action::List).await {
        for name in names.split(|&byte| byte == b'\n').filter_map(|name| str::from_utf8(name).ok())
        {
            if is_index_name(name.as_bytes()) {
                unused.entry(name.into()).or_insert(now);
            }
        }
    }
    unused.retain(|name, _| is_index_name(name.as_bytes()) && name != ROOT_NAME);
    root.segments.iter().for_each(|segment| _ = unused.remove(&segment.name()));
    let mut expired = Vec::new();
    for (name, since) in unused {
        let has_expired = now - since >= options.keep_unused.as_secs();
        if has_expired { &mut expired } else { &mut root.unused }.try_push((name, since))?;
    }
    let bytes = encode(&root, &mut report)?;
    // A local root is written even if it is unchanged, because writing also tightens the
    // permissions of the index's objects if those of the data files have been tightened.
    if bytes != old_bytes || files.iter().any(|file| file.node.is_some()) {
        store.ask(ROOT_NAME, Action::Write(bytes)).await?;
    }
    let delete = |(name, _): &(String, u64)| store.io.ask(&store.object(name), Action::Delete);
    for (deletion, (name, _)) in expired.iter().map(delete).try_vec()?.into_iter().zip(&expired) {
        deletion
            .await
            .map_err(|error| store.blame(name, error))
            .err()
            .into_iter()
            .for_each(|error| note(&mut report.problems, error));
    }
    Ok(report)
}

pub(super) async fn missing(
    io: Io,
    location: Location,
    files: Arc<Vec<ListedFile>>,
    options: Arc<Options>,
) -> Result<Vec<u32>> {
    let mut work = Work::new(io, &location, &files, &options)?;
    if let Ok(Some((old, _))) = work.store.root().await
        && (old.calendar, old.choice) == (work.root.calendar, work.root.choice)
    {
        let store = work.store.clone();
        let index =
            Index::of(store, old.segments, work.table, &files, &options.tail, false).await?;
        for segment in index.segments {
            if work.store.verify(&segment.stored).await.is_ok() {
                live_files(&segment).for_each(|file| work.cover(file));
            }
        }
    }
    work.uncovered().try_vec()
}

pub(super) async fn build(
    io: Io,
    location: Location,
    files: Arc<Vec<ListedFile>>,
    options: Arc<Options>,
) -> Result<(Bytes, Report)> {
    let mut work = Work::new(io, &location, &files, &options)?;
    work.add_the_rest().await?;
    work.write_segment().await?;
    Ok((encode(&work.root, &mut work.report)?, work.report))
}

pub(super) async fn join(io: Io, folder: Bytes, parts: Arc<Vec<Bytes>>) -> Result<Report> {
    let first = parts.first().ok_or_else(|| error!(InvalidArgument, "there are no parts"))?;
    let mut root = Root::decode(first.clone()).map_err(|error| error.within("part 0"))?;
    for (number, part) in parts.iter().enumerate().skip(1) {
        let segments = root.segments_of_part(number, part)?;
        root.segments.try_extend(segments)?;
    }
    let mut seen = HashSet::new();
    seen.try_reserve(root.segments.len())?;
    root.segments.retain(|segment| seen.insert(segment.id));

    // The root holds schemas, so it is no more readable than the segments are.
    let mut store = Store { io, folder, audience: None };
    let names = root.segments.iter().map(Segment::name).try_vec()?;
    let listed =
        |name: &String| ListedFile { path: store.object(name).path.into(), ..Default::default() };
    store.audience = Some(Audience::of(Arc::new(names.iter().map(listed).try_vec()?)));
    // The end of each segment is read to check that it is here, so that a part built for another
    // folder cannot replace a good index.
    let mut ends = Vec::new();
    for (Segment { length, .. }, name) in root.segments.iter().zip(&names) {
        let end = length.saturating_sub(CHECKSUM_BYTES as u64)..*length;
        ends.try_push(store.io.ask(&store.object(name), Action::Read(end)))?;
    }
    for (end, name) in ends.into_iter().zip(&names) {
        end.await.map_err(|error| store.blame(name, error))?;
    }

    let covered = root.segments.iter().map(|segment| segment.files() as u64).sum();
    let mut report = Report { covered, ..Report::default() };
    store.ask(ROOT_NAME, Action::Write(encode(&root, &mut report)?)).await?;
    Ok(report)
}

impl Root {
    /// The segments of the part with this `number`, which must have been built as this root is.
    fn segments_of_part(&self, number: usize, part: &Bytes) -> Result<Vec<Segment>> {
        let part = Self::decode(part.clone())
            .map_err(|error| error.within(format_args!("part {number}")))?;
        ensure!(
            (part.calendar, part.choice) == (self.calendar, self.choice),
            InvalidArgument,
            "the parts were built with different columns, Bloom filters or calendars"
        );
        Ok(part.segments)
    }
}

/// The bytes of `root`, whose size goes into `report`.
fn encode(root: &Root, report: &mut Report) -> Result<Bytes> {
    let bytes = root.encode()?;
    report.segments = root.segments.len() as u64;
    report.bytes = root.segments.iter().fold(bytes.len() as u64, |sum, next| sum + next.length);
    Ok(bytes)
}

/// Hashes text without holding it.
struct TextHasher(Xxh3Default);

impl Write for TextHasher {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.update(text.as_bytes());
        Ok(())
    }
}

/// The making of a new root.
struct Work<'a> {
    store: Arc<Store>,
    table: &'a [u8],
    files: &'a [ListedFile],
    options: &'a Options,
    /// For each file, whether `root` or `writer` holds it.
    is_covered: Vec<bool>,
    root: Root,
    writer: SegmentWriter,
    report: Report,
}

impl<'a> Work<'a> {
    fn new(
        io: Io,
        location: &'a Location,
        files: &'a Arc<Vec<ListedFile>>,
        options: &'a Options,
    ) -> Result<Self> {
        let Options { columns, bloom_filters, .. } = options;
        Options::check_segment_bytes(options.segment_bytes)?;
        ensure!(files.len() < NO_FILE as usize, LimitExceeded, "the table has too many files");
        let choice = match (columns, bloom_filters) {
            (None, None) => 0,
            chosen => {
                let mut hasher = TextHasher(Xxh3Default::new());
                let _never_fails = write!(hasher, "{chosen:?}");
                hasher.0.digest()
            }
        };
        let (calendar, audience) = (options.tail.calendar, Some(Audience::of(files.clone())));
        Ok(Self {
            store: Arc::new(Store { io, folder: location.folder.clone(), audience }),
            table: &location.table,
            files,
            options,
            is_covered: zeroed(files.len() as u64)?,
            root: Root { calendar, choice, segments: Vec::new(), unused: Vec::new() },
            writer: SegmentWriter::default(),
            report: Report::default(),
        })
    }

    fn cover(&mut self, file: u32) {
        self.is_covered[file as usize] = true;
        self.report.covered += 1;
    }

    /// The files that are still to be read. Engines pass over those of no bytes, and so do plans.
    fn uncovered(&self) -> impl Iterator<Item = u32> {
        let files = (0..).zip(self.files).zip(&self.is_covered);
        files.filter(|((_, file), covered)| file.length > 0 && !**covered).map(|(file, _)| file.0)
    }

    async fn add(&mut self, file: u32, record: Record) -> Result<()> {
        cancel::check()?;
        self.writer.add(record)?;
        self.cover(file);
        if self.writer.is_full(self.options.segment_bytes)? {
            self.write_segment().await?;
        }
        Ok(())
    }

    async fn write_segment(&mut self) -> Result<()> {
        if self.writer.files > 0 {
            let (segment, bytes) = std::mem::take(&mut self.writer).finish()?;
            self.store.ask(&segment.name(), Action::Write(bytes)).await?;
            self.root.segments.try_push(segment)?;
        }
        Ok(())
    }

    /// Takes over what the old `segments` hold of unchanged files: whole segments where they are
    /// large and sound, and otherwise file by file.
    async fn reuse(&mut self, segments: Vec<Segment>) -> Result<()> {
        let (store, options) = (self.store.clone(), &self.options.tail);
        let index = Index::of(store, segments, self.table, self.files, options, false).await?;
        self.report.problems.extend(index.problems);
        let kept = self.choose_kept(&index.segments)?;
        for (segment, is_kept) in index.segments.into_iter().zip(kept) {
            if is_kept {
                match self.store.verify(&segment.stored).await {
                    Ok(()) => {
                        live_files(&segment).for_each(|file| self.cover(file));
                        self.root.segments.try_push(segment.stored)?;
                        continue;
                    }
                    Err(error) => note(&mut self.report.problems, error),
                }
            }
            self.copy(segment).await?;
        }
        Ok(())
    }

    /// Which segments stay as they are. Small ones are merged whenever the table has changed, so
    /// that there is at most one, and a segment is rewritten once a quarter of its files are gone.
    fn choose_kept(&self, segments: &[IndexedSegment]) -> Result<Vec<bool>> {
        struct Size {
            files: u64,
            /// The files that are unchanged, and their share of the segment's bytes.
            live: u64,
            bytes: u64,
        }
        let size = |segment: &IndexedSegment| {
            let (files, live) = (segment.stored.files() as u64, live_files(segment).count() as u64);
            Size { files, live, bytes: segment.stored.length * live / files.max(1) }
        };
        let is_large = |&Size { files, live, bytes }: &Size| {
            4 * live >= 3 * files
                && (4 * bytes >= self.options.segment_bytes || 4 * live >= SEGMENT_FILES as u64)
        };
        let sizes = segments.iter().map(size).try_vec()?;
        let sum = |part: &dyn Fn(&Size) -> u64| sizes.iter().map(part).sum::<u64>();
        let (live, listed) = (sum(&|size| size.live), self.files.len() as u64);
        let small = sizes.iter().filter(|size| !is_large(size)).try_vec()?;
        if live == listed && small.len() <= 1 && small.iter().all(|size| size.files == size.live) {
            return filled(true, sizes.len());
        }
        // A second segment costs a plan one more request while it is small, and several afterwards.
        let all_bytes = (sum(&|size| size.bytes) / live.max(1)).saturating_mul(listed);
        let other_bytes =
            all_bytes.saturating_sub(sum(&|size| size.bytes * u64::from(is_large(size))));
        let fits_in_one =
            all_bytes <= self.options.segment_bytes / 4 * 3 && listed < SEGMENT_FILES as u64;
        let merges_all = fits_in_one && other_bytes > SMALL_SEGMENT_BYTES;
        sizes.iter().map(|size| is_large(size) && !merges_all).try_vec()
    }

    /// Adds the unchanged files of an old segment, as far as it can be read.
    async fn copy(&mut self, mut segment: IndexedSegment) -> Result<()> {
        if segment.pages.is_empty() {
            return Ok(());
        }
        if let Err(error) = segment.read_start(segment.stored.length).await {
            note(&mut self.report.problems, error);
            return Ok(());
        }
        let mut slabs = Vec::new();
        for slab in &segment.stored.slabs {
            slabs.try_push(filters_of(&segment, slab).await)?;
        }
        for page in &segment.pages {
            match records(&segment, page, &slabs, self.files).await {
                Ok(records) => {
                    for (file, record) in records {
                        self.add(file, record).await?;
                    }
                }
                Err(error) => note(&mut self.report.problems, segment.blame(error)),
            }
        }
        Ok(())
    }

    /// Reads and adds the files that are not covered yet.
    async fn add_the_rest(&mut self) -> Result<()> {
        let Self { files, table, options, .. } = *self;
        let mut wanted = self.uncovered().try_vec()?;
        let count = wanted.len();
        wanted.retain(|&number| Entry::of(table, &files[number as usize]).is_some());
        self.report.unsuitable += (count - wanted.len()) as u64;
        options.progress.start(wanted.len() as u64);
        wait_until_settled(wanted.iter().map(|&number| &files[number as usize]));

        let io = &self.store.io.clone();
        let begin = |number: u32| async move {
            let file = &files[number as usize];
            let Some(entry) = Entry::of(table, file) else { return (number, Ok(None)) };
            (number, Survey::begin(io, (number, file), entry, options).await)
        };
        // Both steps keep the order of the listing, so that a table always gives the same bytes.
        let mut begun = stream::iter(wanted).map(begin).buffered(FILES_AT_ONCE).fuse();
        let (mut finishing, mut weight) = (FuturesOrdered::new(), 0);
        loop {
            while finishing.len() < FILES_AT_ONCE
                && weight < MAX_FILTER_BYTES
                && let Some((file, survey)) = begun.next().await
            {
                let own = survey.iter().flatten().map(|survey| survey.weight).sum::<u64>();
                weight += own;
                finishing.push_back(async move {
                    let record =
                        async { OptionFuture::from(survey?.map(Survey::finish)).await.transpose() };
                    (file, own, record.await)
                });
            }
            let Some((file, own, record)) = finishing.next().await else { break };
            weight -= own;
            self.take(file, record).await?;
            options.progress.advance();
        }
        Ok(())
    }

    /// Adds a file that has been read, or notes why it cannot be added.
    async fn take(&mut self, file: u32, record: Result<Option<Record>>) -> Result<()> {
        match record {
            Ok(Some(record)) => {
                self.add(file, record).await?;
                self.report.added += 1;
            }
            Ok(None) => self.report.unsuitable += 1,
            Err(error) if error.is_setback() => return Err(error),
            Err(error) => {
                self.report.unreadable += 1;
                note(&mut self.report.problems, error.at(self.files[file as usize].as_path()));
            }
        }
        Ok(())
    }

    /// Fails for a chosen column that no file has, which is most likely a slip.
    fn check_named_columns(&self) -> Result<()> {
        let Options { columns, bloom_filters, tail, .. } = self.options;
        for column in columns.iter().chain(bloom_filters).flatten() {
            let mut found = Ok(());
            for layout in self.root.layouts() {
                found = column.find(&layout.schema(tail)?).map(drop);
                if found.is_ok() {
                    break;
                }
            }
            found.map_err(|error| error.within("no file has a column that is to be indexed"))?;
        }
        Ok(())
    }
}

/// The numbers in the listing of the files that a segment covers.
fn live_files(segment: &IndexedSegment) -> impl Iterator<Item = u32> {
    segment.pages.iter().flat_map(|page| &page.files).copied().filter(|&file| file != NO_FILE)
}

/// The filters of a slab, end to end again.
async fn filters_of(segment: &IndexedSegment, slab: &Slab) -> Result<Bytes> {
    let ranges = (0..slab.chunk_count()).map(|chunk| slab.chunk(chunk)).try_vec()?;
    let mut matrix = Output::default();
    for chunk in segment.pieces(&ranges).await? {
        matrix.raw(&chunk?)?;
    }
    Ok(transpose(&matrix.0, slab.shape.bits as usize, slab.filters)?.into())
}

/// The unchanged files of a page, each with its number in the listing.
async fn records(
    segment: &IndexedSegment,
    page: &IndexedPage,
    slabs: &[Result<Bytes>],
    files: &[ListedFile],
) -> Result<Vec<(u32, Record)>> {
    let stored = segment.stored_page(page);
    let entries = segment.pieces(&[stored.range(Piece::Entries)]).await?.remove(0)?;
    let entries = Entries::decode(entries, stored)?;
    let footers = segment.footers(&[page]).await?.remove(0)?.footers;
    let wanted = [(page, &stored.layout.columns[..])];
    let of_files = Arc::new(segment.cells(Level::Files, &wanted).await?.remove(0)?.decode()?);
    let of_stripes = Arc::new(segment.cells(Level::Stripes, &wanted).await?.remove(0)?.decode()?);
    let (mut records, mut filter_bytes) = (Vec::new(), 0);
    for (slot, &file) in page.files.iter().enumerate().filter(|(_, file)| **file != NO_FILE) {
        let mut filters = Vec::new();
        for run in footers.runs(slot, &segment.stored.slabs)? {
            let shape = segment.stored.slabs[run.slab].shape;
            let range = run.filters.start * shape.bytes()..run.filters.end * shape.bytes();
            filter_bytes += range.len() as u64;
            ensure!(filter_bytes <= segment.stored.length, Corrupt, "its files share filters");
            let bytes = slabs[run.slab].clone()?.slice(range);
            filters.try_push(Run { stripe: run.stripe, shape, bytes })?;
        }
        let record = Record {
            entry: entries.get(slot),
            layout: stored.layout.clone(),
            rows: page.rows[slot],
            tail: footers.tail(slot, files[file as usize].length),
            file: Cells { table: of_files.clone(), range: slot..slot + 1 },
            stripes: Cells { table: of_stripes.clone(), range: page.stripes(slot) },
            filters,
        };
        records.try_push((file, record))?;
    }
    Ok(records)
}
