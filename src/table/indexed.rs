//! Plans the files that the table's index covers, without opening their tails.
//!
//! Each segment is planned in two passes. The first only finds out what to read: the statistics of
//! files, those of stripes where a file stays, and footers and Bloom filters where a stripe does.
//! The second hands each file that is left to the same [`FilePlanner`] as any other file. Nothing
//! of a file reaches the plan until all of it has been read and checked, so a file whose part of
//! the index is damaged can still be planned directly, from the start.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use futures_util::{StreamExt, TryStreamExt, stream};

use super::binding::Bound;
use super::file::FilePlanner;
use super::index::{
    Index, IndexedPage, IndexedSegment, Level, Lookup, NO_FILE, PageFooters, SEGMENTS_AT_ONCE,
    StoredCells, note,
};
use super::job::Io;
use super::open::OpenFile;
use super::planner::{Planner, locked};
use super::{Depth, IndexUse, Table};
use crate::memory::{Gather, Grow, filled, reserve};
use crate::plan::Verdict;
use crate::plan::prune::Zones;
use crate::plan::row_groups::Sifted;
use crate::tail::{ColumnStatistics, Schema};
use crate::{Error, Result};

/// The table's index, opened for one plan.
#[derive(Default)]
pub(super) struct Indexed {
    segments: Vec<IndexedSegment>,
    /// The schema of every page, in order.
    schemas: Vec<Schema>,
    /// The distinct schemas of all files that it holds, listed or not.
    pub all_schemas: Vec<Schema>,
    /// For each file, the place of its page in `schemas`, or `NO_FILE`. Empty without an index.
    pages: Vec<u32>,
    pub outcome: Mutex<IndexUse>,
}

/// The files of one page that are still to be planned.
struct PageWork<'a> {
    page: &'a IndexedPage,
    /// Runs of slots whose files are bound alike, until their statistics have been judged.
    runs: Vec<(Range<usize>, Arc<Bound>)>,
    /// The slots that are left after that, ascending.
    slots: Vec<Slot>,
    /// The columns whose statistics any of them uses, sorted.
    ids: Vec<u32>,
    /// The statistics of files and of stripes. They stay encoded between the passes, which takes a
    /// fraction of the memory.
    of_files: StoredCells,
    of_stripes: StoredCells,
}

struct Slot {
    number: usize,
    bound: Arc<Bound>,
    needs_stripes: bool,
    /// What Bloom filters say of each of its stripes. The list ends at the last that they were
    /// asked about.
    sifted: Vec<Option<Sifted>>,
}

/// The files of a plan, divided by how they are planned.
pub(super) struct Division<'a> {
    segments: Vec<(&'a IndexedSegment, Vec<PageWork<'a>>)>,
}

impl Indexed {
    /// Opens the table's index, if it has one. `reads_ahead` is for plans that may go down to
    /// stripes; see [`Index::open`].
    pub async fn open(io: &Io, table: &Table, reads_ahead: bool) -> Result<Self> {
        let Some(location) = table.index.as_ref().filter(|_| table.split().is_none()) else {
            return Ok(Self::default());
        };
        let Index { segments, problems, schemas: all_schemas } =
            Index::open(io, location, table.files(), table.tail_options(), reads_ahead).await;
        let (mut schemas, mut covered) = (Vec::new(), 0);
        let mut pages = filled(NO_FILE, if segments.is_empty() { 0 } else { table.files().len() })?;
        for page in segments.iter().flat_map(|segment| &segment.pages) {
            for &file in page.files.iter().filter(|&&file| file != NO_FILE) {
                // A tail that the caller has opened outranks the index.
                if table.extra(file).is_none_or(|extra| extra.tail.is_none()) {
                    (pages[file as usize], covered) = (schemas.len() as u32, covered + 1);
                }
            }
            schemas.try_push(page.schema.clone())?;
        }
        Ok(Self {
            segments,
            schemas,
            all_schemas,
            pages,
            outcome: Mutex::new(IndexUse { covered, problems }),
        })
    }

    /// The schema of a file that the index covers.
    pub fn schema(&self, file: u32) -> Option<&Schema> {
        self.schemas.get(*self.pages.get(file as usize)? as usize)
    }

    /// Binds those of `files` that the index covers, and gives the others back.
    pub async fn divide<'a>(
        &'a self,
        planner: &Planner,
        files: &[u32],
    ) -> Result<(Division<'a>, Vec<u32>)> {
        let (mut is_wanted, mut direct) = (filled(false, self.pages.len())?, Vec::new());
        for &file in files {
            match self.schema(file) {
                Some(_) => is_wanted[file as usize] = true,
                None => direct.try_push(file)?,
            }
        }
        let outcome = |file: &u32| {
            is_wanted
                .get(*file as usize)
                .is_some_and(|&it| it)
                .then(|| planner.partitions.id(*file))
        };
        let mut segments = Vec::new();
        for segment in &self.segments {
            let mut pages = Vec::new();
            for page in &segment.pages {
                let (mut runs, mut ids, mut start) = (Vec::new(), Vec::new(), 0);
                while let Some(first) = page.files.get(start) {
                    let own = outcome(first);
                    let alike = page.files[start..].iter().take_while(|file| outcome(file) == own);
                    let end = start + alike.count();
                    if own.is_some() {
                        let bound =
                            planner.bind_now(*first, page.schema_hash, &page.schema).await?;
                        ids.try_append(&bound.statistics_ids)?;
                        runs.try_push((start..end, bound))?;
                    }
                    start = end;
                }
                ids.sort_unstable();
                ids.dedup();
                if !runs.is_empty() {
                    let (slots, of_files, of_stripes) = Default::default();
                    pages.try_push(PageWork { page, runs, slots, ids, of_files, of_stripes })?;
                }
            }
            segments.try_push((segment, pages))?;
        }
        Ok((Division { segments }, direct))
    }
}

impl Division<'_> {
    /// Plans the covered files, and gives back those that have to be read directly after all.
    pub async fn plan(self, planner: &Planner) -> Result<Vec<u32>> {
        let mut plans = Vec::new();
        for (segment, pages) in self.segments {
            plans
                .try_push(SegmentPlanner { planner, segment, returned: Vec::new() }.plan(pages))?;
        }
        let (mut plans, mut returned) =
            (stream::iter(plans).buffer_unordered(SEGMENTS_AT_ONCE), Vec::new());
        while let Some(files) = plans.try_next().await? {
            returned.try_append(&files)?;
        }
        Ok(returned)
    }
}

/// A file that has been planned down to its stripes.
struct Begun<'a> {
    file: FilePlanner<'a>,
    opened: OpenFile,
    /// Whether the statistics of its stripes were used.
    used_stripes: bool,
    /// Whether the rest of its plan may read from the file.
    may_read: bool,
}

impl Begun<'_> {
    async fn finish(self) -> Result<()> {
        let (planner, number) = (self.file.planner, self.file.number);
        let planned = self.file.finish(self.opened, self.used_stripes).await;
        planned.map_err(|error| planner.in_file(number, error))
    }
}

struct SegmentPlanner<'a> {
    planner: &'a Planner,
    segment: &'a IndexedSegment,
    /// The files that the index cannot plan.
    returned: Vec<u32>,
}

impl<'a> SegmentPlanner<'a> {
    async fn plan(mut self, mut pages: Vec<PageWork<'a>>) -> Result<Vec<u32>> {
        let wanted = pages.iter().map(|work| (work.page, &work.ids[..])).try_vec()?;
        let cells = self.segment.cells(Level::Files, &wanted).await?;
        self.each(&mut pages, cells, Self::judge_files)?;

        let wanted = pages
            .iter()
            .map(|work| {
                let is_needed = work.slots.iter().any(|slot| slot.needs_stripes);
                (work.page, if is_needed { &work.ids[..] } else { &[] })
            })
            .try_vec()?;
        let cells = self.segment.cells(Level::Stripes, &wanted).await?;
        self.each(&mut pages, cells, Self::judge_stripes)?;

        let wanted = pages.iter().map(|work| work.page).try_vec()?;
        let (answers, mut footers) = (self.segment.footers(&wanted).await?, Vec::new());
        self.each(&mut pages, answers, |_, _, found| footers.try_push(found))?;
        if let Err(error) = self.sift(&mut pages, &footers).await {
            self.report(error, 0);
        }

        let (planner, mut running) = (self.planner, stream::FuturesUnordered::new());
        for (work, footers) in pages.into_iter().zip(footers) {
            let tables = [work.of_files.decode()?, work.of_stripes.decode()?];
            let [of_files, of_stripes] = tables.each_ref().map(|table| table.columns(0).try_vec());
            let statistics = [of_files?, of_stripes?];
            for slot in work.slots {
                let Some(begun) = self.begin(work.page, slot, &footers, &statistics)? else {
                    continue;
                };
                // A file that reads nothing never waits, and queueing it would cost more than its plan.
                if !begun.may_read {
                    begun.finish().await?;
                    continue;
                }
                // Several segments are planned at once, so each gets only its share of
                // `max_open_files`.
                if running.len() * SEGMENTS_AT_ONCE >= planner.query.max_open_files {
                    running.next().await.transpose()?;
                }
                running.push(begun.finish());
            }
        }
        running.try_collect::<()>().await?;
        Ok(self.returned)
    }

    /// Applies `step` to each page and its answer. Pages with nothing left to plan are dropped, as
    /// are those that are damaged, whose files are given back.
    fn each<T>(
        &mut self,
        pages: &mut Vec<PageWork<'a>>,
        answers: Vec<Result<T>>,
        mut step: impl FnMut(&mut Self, &mut PageWork<'a>, T) -> Result<()>,
    ) -> Result<()> {
        // There is room for any file to be given back, here or when it is begun.
        reserve(&mut self.returned, pages.iter().map(|work| work.page.files.len()).sum())?;
        let mut answers = answers.into_iter();
        pages.retain_mut(|work| {
            if let Some(Err(error)) = answers.next().map(|answer| step(self, work, answer?)) {
                let of_runs = work.runs.drain(..).flat_map(|run| run.0);
                let slots = of_runs.chain(work.slots.drain(..).map(|slot| slot.number));
                let before = self.returned.len();
                self.returned.extend(slots.map(|slot| work.page.files[slot]));
                self.report(error, self.returned.len() - before);
            }
            !work.slots.is_empty()
        });
        Ok(())
    }

    /// Records damage to the index, and takes the `files` that it affects off the count of covered
    /// ones.
    fn report(&self, error: Error, files: usize) {
        let mut outcome = locked(&self.planner.index.outcome);
        outcome.covered -= files as u64;
        note(&mut outcome.problems, self.segment.blame(error));
    }

    /// Judges the files of a page by their statistics, and keeps the slots of those that are
    /// neither ruled out nor wholly counted by the aggregates.
    fn judge_files(&mut self, work: &mut PageWork<'a>, cells: StoredCells) -> Result<()> {
        let (table, query) = (cells.decode()?, &self.planner.query);
        let columns = table.columns(0).try_vec()?;
        let (zones, page) = (Zones::new(&columns), work.page);
        for (run, bound) in work.runs.drain(..) {
            bound.program.judge(zones, run, |number, verdict| {
                // An explanation needs every file to go through its planner.
                let is_counted = || match query.aggregates {
                    Some(_) => {
                        self.planner.output().count(&bound, zones, number, page.rows[number])
                    }
                    None => Ok(false),
                };
                if query.explain
                    || verdict == Verdict::Some
                    || verdict == Verdict::All && !is_counted()?
                {
                    let needs_stripes =
                        verdict != Verdict::None && bound.needs_stripe_statistics(query, verdict);
                    let (bound, sifted) = (bound.clone(), Vec::new());
                    work.slots.try_push(Slot { number, bound, needs_stripes, sifted })?;
                }
                Ok(())
            })?;
        }
        work.of_files = cells;
        Ok(())
    }

    /// Judges the stripes of a page, and keeps the slots that have a stripe which is not ruled out,
    /// and that the index can plan.
    fn judge_stripes(&mut self, work: &mut PageWork<'a>, cells: StoredCells) -> Result<()> {
        let (table, query, page) = (cells.decode()?, &self.planner.query, work.page);
        let columns = table.columns(0).try_vec()?;
        let mut stays = filled(true, table.len())?;
        for alike in work.slots.chunk_by(|one, other| Arc::ptr_eq(&one.bound, &other.bound)) {
            let [first, last] =
                [&alike[0], &alike[alike.len() - 1]].map(|slot| page.stripes(slot.number));
            alike[0].bound.program.judge(
                Zones::new(&columns),
                first.start..last.end,
                |cell, verdict| {
                    stays[cell] = verdict != Verdict::None;
                    Ok(())
                },
            )?;
        }
        let needs_own_tail = query.splits.as_ref().is_some_and(|splits| splits.whole_tail);
        work.slots.retain(|slot| {
            if !query.explain && !stays[page.stripes(slot.number)].contains(&true) {
                return false;
            }
            let is_held = slot.bound.statistics_ids.iter().all(|&id| self.segment.holds(page, id));
            self.returned.extend((needs_own_tail || !is_held).then_some(page.files[slot.number]));
            is_held && !needs_own_tail
        });
        work.of_stripes = cells;
        Ok(())
    }

    /// Asks the segment's Bloom filters about every stripe that they could drop.
    async fn sift(&self, pages: &mut [PageWork<'a>], footers: &[PageFooters]) -> Result<()> {
        let (query, files) = (&self.planner.query, self.planner.table.files());
        if query.depth < Depth::Stripes || !self.segment.has_filters() {
            return Ok(());
        }
        let (mut lookups, mut places) = (Vec::new(), Vec::new());
        for (number, (work, footers)) in pages.iter().zip(footers).enumerate() {
            let table = work.of_stripes.decode()?;
            let columns = table.columns(0).try_vec()?;
            for (position, slot) in work.slots.iter().enumerate() {
                let (listed, program) =
                    (&files[work.page.files[slot.number] as usize], &slot.bound.program);
                // Filters are used only for a file with an identity or a token, because nothing
                // else can show later that a split which depends on them is still valid.
                let has_version = listed.identity().is_some() || !listed.version().is_empty();
                if !slot.needs_stripes || !has_version || !program.checks().any(|it| it.is_lookup())
                {
                    continue;
                }
                let cells = work.page.stripes(slot.number);
                let runs = self.segment.filters(footers, slot.number, cells.len())?;
                for runs in runs.chunk_by(|one, other| one.placed.stripe == other.placed.stripe) {
                    let (stripe, kinds) = (runs[0].placed.stripe, runs.iter().map(|run| run.kind));
                    let kinds = kinds.try_vec()?;
                    for question in
                        program.questions(Zones::new(&columns), cells.start + stripe, &kinds)?
                    {
                        reserve(&mut lookups, 1)?;
                        places.try_push((number, position, stripe, question.check))?;
                        lookups.push(Lookup {
                            placed: runs[question.position].placed.clone(),
                            question,
                        });
                    }
                }
            }
        }
        let answers = self.segment.look_up(&lookups).await?;
        for ((number, position, stripe, check), may_hold) in places.into_iter().zip(answers) {
            let sifted = &mut pages[number].slots[position].sifted;
            sifted.try_extend((sifted.len()..=stripe).map(|_| None))?;
            sifted[stripe].get_or_insert_default().add(check, may_hold)?;
        }
        Ok(())
    }

    /// Plans one file of a page down to its stripes. The page's `statistics` are those of its files
    /// and of their stripes. `None` means that the file is done, or has been given back.
    fn begin(
        &mut self,
        page: &IndexedPage,
        Slot { number: slot, bound, needs_stripes, sifted }: Slot,
        footers: &PageFooters,
        statistics: &[Vec<ColumnStatistics<'_>>; 2],
    ) -> Result<Option<Begun<'a>>> {
        let [of_files, of_stripes] = statistics.each_ref().map(|columns| Zones::new(columns));
        let (planner, number, cells) = (self.planner, page.files[slot], page.stripes(slot));
        let listed = &planner.table.files()[number as usize];
        let (tail, stripes, version) = match footers.open(page, slot, listed) {
            Ok(found) => found,
            Err(error) => {
                self.report(error, 1);
                self.returned.push(number);
                return Ok(None);
            }
        };
        let may_read = planner.query.depth >= Depth::RowGroups
            && (bound.read_ids.is_some()
                || bound.program.verdict(of_files, slot)? == Verdict::Some);
        let may_open = may_read && !planner.table.is_confined;
        let Some(opened) =
            OpenFile::indexed(&planner.io, (number, listed), tail, version, may_open)
        else {
            self.returned.push(number);
            return Ok(None);
        };
        let mut file = FilePlanner::new(planner, number, bound);
        let Some(verdict) = file.judge_file(of_files, slot, Some(page.rows[slot]))? else {
            return Ok(None);
        };
        if needs_stripes {
            file.judge_stripes(0, &stripes, verdict, of_stripes, cells.start)?;
            file.sift(&opened.tail, sifted, of_stripes, cells.start)?;
        } else {
            file.keep_stripes(0, &stripes, verdict, of_files, slot)?;
        }
        Ok(Some(Begun { file, opened, used_stripes: needs_stripes, may_read }))
    }
}
