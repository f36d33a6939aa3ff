//! Plans one file of a table: as a whole, then stripe by stripe, then inside the stripes that stay.

use std::ops::Range;
use std::sync::Arc;

use super::binding::Bound;
use super::inside::{self, Candidate};
use super::open::OpenFile;
use super::output::Place;
use super::planner::Planner;
use super::{Depth, Fetched, FilePlan, Ranked};
use crate::memory::{Gather, Grow, collected, reserve, vec_of};
use crate::plan::prune::{Program, Zones};
use crate::plan::reads::join_near;
use crate::plan::row_groups::{Groups, Sifted};
use crate::plan::{Reason, RowRange, Scope, Split, Splits, Verdict};
use crate::sort::sort_by_key;
use crate::tail::{Basis, FileVersion, Stripe, Tail};
use crate::{Result, ensure};

/// How many stripes are decoded and judged together.
const STRIPES_AT_ONCE: u64 = 4096;

/// The planning of one file.
pub(super) struct FilePlanner<'a> {
    pub planner: &'a Planner,
    pub number: u32,
    pub bound: Arc<Bound>,
    /// The stripes that stay, ascending, until `set_aside` finds that they need no more work.
    candidates: Vec<Candidate>,
    /// How many of those `set_aside` has seen and left.
    seen: usize,
    /// The rows and the bytes of the stripes that it has taken.
    plan: FilePlan,
    ranks: Vec<Ranked>,
    /// The most memory that those lists take, apart from programs.
    held_bytes: u64,
    /// The memory of the programs that were made for single stripes.
    program_bytes: u64,
    /// Aggregates have counted some of its rows.
    pub is_remainder: bool,
    /// Bloom filters in the table's index have dropped some of its rows.
    is_sifted: bool,
}

impl<'a> FilePlanner<'a> {
    pub fn new(planner: &'a Planner, number: u32, bound: Arc<Bound>) -> Self {
        Self {
            planner,
            number,
            bound,
            candidates: Vec::new(),
            seen: 0,
            plan: FilePlan::default(),
            ranks: Vec::new(),
            held_bytes: 0,
            program_bytes: 0,
            is_remainder: false,
            is_sifted: false,
        }
    }

    pub async fn plan(mut self, mut file: OpenFile) -> Result<()> {
        let (tail, planner, bound) = (file.tail.clone(), self.planner, self.bound.clone());
        if let Some(split) = planner.table.split() {
            self.take_split(&tail, split)?;
            return self.finish(file, false).await;
        }
        // The file's statistics cover the rows that the footer counts, which must be all of them.
        let is_whole =
            tail.rows_in_stripes()? == tail.summary().rows && tail.rows_before_split() == 0;
        let whole =
            tail.file_statistics(Some(if is_whole { &bound.statistics_ids } else { &[] }))?;
        let whole = whole.columns(0).try_vec()?;
        let rows = is_whole.then_some(tail.summary().rows);
        let Some(verdict) = self.judge_file(Zones::new(&whole), 0, rows)? else { return Ok(()) };

        let needs_statistics = bound.needs_stripe_statistics(&planner.query, verdict);
        if needs_statistics {
            file.load_statistics().await?;
        }
        let has_statistics = tail.summary().stripe_statistics_length > 0;
        // Plans the stripes with these `numbers`. `zones` has their statistics; without it, those
        // of the whole file stand in.
        let mut add = |numbers: Range<u64>, zones: Option<Zones<'_>>| {
            for start in numbers.clone().step_by(STRIPES_AT_ONCE as usize) {
                let stripes = tail.stripes(start, STRIPES_AT_ONCE.min(numbers.end - start))?;
                let cell = (start - numbers.start) as usize;
                match zones {
                    Some(zones) => self.judge_stripes(start, &stripes, verdict, zones, cell)?,
                    None => self.keep_stripes(start, &stripes, verdict, Zones::new(&whole), 0)?,
                }
                self.set_aside(&tail, zones.is_some() && has_statistics)?;
            }
            Ok(())
        };
        let is_judged = needs_statistics
            && tail.for_each_batch(&bound.statistics_ids, &mut |numbers, columns| {
                add(numbers, Some(Zones::new(columns)))
            })?;
        if !is_judged {
            add(0..tail.summary().stripe_count, None)?;
        }
        self.finish(file, is_judged && has_statistics).await
    }

    /// Judges the file by its statistics in one cell of `zones`. `None` means that nothing of it is
    /// left to read: no row matches, or all `rows` do and the aggregates have counted them.
    pub fn judge_file(
        &mut self,
        zones: Zones<'_>,
        cell: usize,
        rows: Option<u64>,
    ) -> Result<Option<Verdict>> {
        let verdict = self.bound.program.verdict(zones, cell)?;
        self.explain(&self.bound.program, (self.number, None, None), zones, cell)?;
        let is_counted = match rows {
            Some(rows) if verdict == Verdict::All => self.count(zones, cell, rows)?,
            _ => false,
        };
        Ok((verdict != Verdict::None && !is_counted).then_some(verdict))
    }

    /// Judges `stripes`, which are numbered from `start`, by their own statistics. Those are in the
    /// cells of `zones` from `first`.
    pub fn judge_stripes(
        &mut self,
        start: u64,
        stripes: &[Stripe],
        of_file: Verdict,
        zones: Zones<'_>,
        first: usize,
    ) -> Result<()> {
        let bound = self.bound.clone();
        bound.program.judge(zones, first..first + stripes.len(), |cell, verdict| {
            let (number, stripe) = (start + (cell - first) as u64, &stripes[cell - first]);
            self.explain(&bound.program, (self.number, Some(number), None), zones, cell)?;
            if verdict == Verdict::None {
                return Ok(());
            }
            // What the file's statistics prove holds for each stripe, even one with none of its
            // own.
            let verdict = verdict.max(of_file);
            let is_counted = verdict == Verdict::All
                && has_rows(stripe)
                && self.count(zones, cell, stripe.rows)?;
            if is_counted { Ok(()) } else { self.keep(number, stripe, verdict, zones, cell) }
        })
    }

    /// Narrows the stripes that stay to the row groups that Bloom filters in the table's index let
    /// pass. `answers` are by stripe, and `zones` and `first` those of the stripes.
    pub fn sift(
        &mut self,
        tail: &Tail,
        mut answers: Vec<Option<Sifted>>,
        zones: Zones<'_>,
        first: usize,
    ) -> Result<()> {
        let dropped = Program::constant(Verdict::None, Reason::NotInFilter);
        let mut candidates = std::mem::take(&mut self.candidates);
        for candidate in &mut candidates {
            let RowRange { stripe: number, verdict, .. } = candidate.rows[0];
            let Some(sifted) = answers.get_mut(number as usize).and_then(Option::take) else {
                continue;
            };
            let groups = Groups::of(tail.summary(), &candidate.stripe);
            let Some(groups) =
                groups.filter(|&groups| sifted.fits(groups) && verdict == Verdict::Some)
            else {
                continue;
            };
            let judge = |group| {
                let sieve = sifted.sieve(Some(group));
                self.bound.program.verdict(zones.with_sieve(&sieve), first + number as usize)
            };
            let verdicts = collected((0..groups.count() as usize).map(judge))?;
            for group in (0..verdicts.len()).filter(|&group| verdicts[group] == Verdict::None) {
                let place = (self.number, Some(number), Some(groups.rows(group..group + 1)));
                self.explain(&dropped, place, zones, 0)?;
            }
            self.is_sifted |= verdicts.contains(&Verdict::None);
            (candidate.rows, candidate.sifted) = (groups.ranges(number, &verdicts)?, sifted);
        }
        candidates.retain(|candidate| !candidate.rows.is_empty());
        self.candidates = candidates;
        Ok(())
    }

    /// Keeps `stripes`, which are numbered from `start`, under the verdict and the statistics of
    /// the whole file.
    pub fn keep_stripes(
        &mut self,
        start: u64,
        stripes: &[Stripe],
        verdict: Verdict,
        zones: Zones<'_>,
        cell: usize,
    ) -> Result<()> {
        (start..)
            .zip(stripes)
            .try_for_each(|(number, stripe)| self.keep(number, stripe, verdict, zones, cell))
    }

    fn keep(
        &mut self,
        number: u64,
        stripe: &Stripe,
        verdict: Verdict,
        zones: Zones<'_>,
        cell: usize,
    ) -> Result<()> {
        if !has_rows(stripe) {
            return Ok(());
        }
        let (query, limit) =
            (&self.planner.query, self.planner.table.tail_options().max_result_bytes);
        self.held_bytes += (size_of::<Candidate>() + size_of::<RowRange>()) as u64;
        if let Some((values, order)) = self.bound.order.zip(query.order.as_ref()) {
            let rank = Ranked::of(self.number, number, values, order.descending, zones, cell)?;
            self.held_bytes += rank.memory_bytes() as u64;
            self.ranks.try_push(rank)?;
        }
        ensure!(
            self.held_bytes <= limit,
            LimitExceeded,
            "the stripes that stay take more than max_result_bytes, {limit}"
        );
        let program = match verdict == Verdict::Some && query.depth >= Depth::RowGroups {
            // Programs cut down to single stripes have used their share of memory. The whole
            // program gives the same verdicts and is shared.
            true if self.program_bytes > limit / 4 => Some(self.bound.program.clone()),
            true => {
                let program = self.bound.program.within(zones, cell)?;
                self.program_bytes += program.own_bytes() as u64;
                Some(Arc::new(program))
            }
            false => None,
        };
        let (first_row, end_row) = (stripe.first_row, stripe.first_row + stripe.rows);
        let rows = vec![RowRange { stripe: number, first_row, end_row, verdict }];
        reserve(&mut self.candidates, 1)?;
        self.candidates.push(Candidate {
            stripe: *stripe,
            rows,
            program,
            most: Verdict::All,
            sifted: Sifted::default(),
        });
        Ok(())
    }

    /// Takes the rows of a split. Its `tail` has no statistics, so only row indexes can prune them.
    fn take_split(&mut self, tail: &Tail, split: &Split) -> Result<()> {
        let (range, scope) = (split.range(), split.scope());
        let first = split.stripe_in_tail(range.first_stripe)?;
        let is_same_filter =
            scope.is_some_and(|scope| scope.filter_hash == self.planner.filter_hash);
        self.is_remainder = scope.is_some_and(|scope| scope.is_remainder);
        let (nothing, mut planned) = (Zones::new(&[]), split.row_ranges());
        let verdict = self.bound.program.verdict(nothing, 0)?;
        if verdict == Verdict::None {
            return Ok(());
        }
        for (number, stripe) in (range.first_stripe..).zip(tail.stripes(first, range.stripe_count)?)
        {
            let own = planned.split_off(..planned.partition_point(|rows| rows.stripe <= number));
            let (own, end_row) = (own.unwrap_or_default(), stripe.first_row + stripe.rows);
            let is_inside =
                |rows: &RowRange| stripe.first_row <= rows.first_row && rows.end_row <= end_row;
            ensure!(
                own.iter().all(is_inside),
                BadOffset,
                "the split's rows lie outside stripe {number}"
            );
            if own.is_empty() && scope.is_some() || !has_rows(&stripe) {
                continue;
            }
            self.keep(number, &stripe, verdict, nothing, 0)?;
            let Some(candidate) = self.candidates.last_mut().filter(|_| scope.is_some()) else {
                continue;
            };
            // If the worker's filter differs from the planner's, a range is "all" only if it is
            // under both.
            let capped = |rows: &RowRange| RowRange { verdict: rows.verdict.min(verdict), ..*rows };
            let least = own.iter().map(|rows| rows.verdict).min().unwrap_or(Verdict::Some);
            match is_same_filter {
                true => {
                    (candidate.rows, _) =
                        (vec_of(own)?, candidate.program.take_if(|_| least == Verdict::All))
                }
                false => {
                    (candidate.rows, candidate.most) = (own.iter().map(capped).try_vec()?, least)
                }
            }
        }
        Ok(())
    }

    /// Adds a zone whose rows all match to the aggregates, if its statistics allow that.
    pub fn count(&mut self, zones: Zones<'_>, cell: usize, rows: u64) -> Result<bool> {
        let is_counted = self.planner.query.aggregates.is_some()
            && self.planner.output().count(&self.bound, zones, cell, rows)?;
        self.is_remainder |= is_counted;
        Ok(is_counted)
    }

    /// Records why `program` keeps or drops one cell, if the query asks for that.
    pub fn explain(
        &self,
        program: &Program,
        place: Place,
        zones: Zones<'_>,
        cell: usize,
    ) -> Result<()> {
        if !self.planner.query.explain {
            return Ok(());
        }
        let causes = program.causes(zones, cell)?;
        self.planner.output().explain(self.planner, Some(&self.bound), place, &causes, zones, cell)
    }

    /// Moves the newest candidates to the plan, unless their indexes could drop rows or the query
    /// wants their bytes. Doing so after every batch keeps a file of very many stripes cheap.
    fn set_aside(&mut self, tail: &Tail, used_statistics: bool) -> Result<()> {
        let has_reads = self.bound.read_ids.is_some() || self.planner.query.depth == Depth::Data;
        let is_done = |Candidate { stripe, program, .. }: &mut Candidate| {
            program.take_if(|program| !inside::may_prune(tail, stripe, program, !used_statistics));
            program.is_none() && !has_reads
        };
        for candidate in self.candidates.extract_if(self.seen.., is_done) {
            candidate.add_to(&mut self.plan)?;
        }
        self.seen = self.candidates.len();
        Ok(())
    }

    /// Goes inside the stripes that stay, as far as the query asks, and adds the file to the plan.
    pub async fn finish(mut self, mut file: OpenFile, used_statistics: bool) -> Result<()> {
        let (planner, tail) = (self.planner, file.tail.clone());
        self.set_aside(&tail, used_statistics)?;
        let mut candidates = std::mem::take(&mut self.candidates);
        let is_split = planner.table.split().is_some();
        let may_prune_inside = candidates.iter().any(|candidate| candidate.program.is_some());
        let mut version = None;
        if planner.query.splits.is_some() && candidates.len() + self.plan.rows.len() > 0 {
            ensure!(!is_split, InvalidArgument, "a split cannot be split again");
            let may_use_stripes = may_prune_inside || self.is_sifted;
            let listed = &planner.table.files()[self.number as usize];
            version = Some(file.versions(listed, used_statistics, may_use_stripes)?);
        }
        let before = rows_of(&candidates).copied().try_vec()?;
        let mut reads = inside::plan(&mut self, &mut file, &mut candidates).await?;
        candidates.retain(|candidate| !candidate.rows.is_empty());
        // Splits depend on what lies inside stripes only if that has changed their rows.
        let version = version.map(|(by_tail, by_identity)| {
            let is_changed = self.is_sifted || !rows_of(&candidates).eq(&before);
            by_identity.filter(|_| is_changed).unwrap_or(by_tail)
        });

        if planner.query.depth == Depth::Data && !candidates.is_empty() {
            let stripes = candidates.iter().map(|candidate| candidate.stripe).try_vec()?;
            self.plan.fetched = Some(Box::new(self.fetch(file, &reads, stripes).await?));
        }
        join_near(&mut reads, planner.query.gap_bytes);
        self.plan.reads = reads;
        candidates.into_iter().try_for_each(|candidate| candidate.add_to(&mut self.plan))?;
        sort_by_key(&mut self.plan.rows, |rows| rows.stripe)?;
        self.add_to_plan(version.map(|version| (version, &tail)))
    }

    async fn fetch(
        &self,
        mut file: OpenFile,
        ranges: &[Range<u64>],
        stripes: Vec<Stripe>,
    ) -> Result<Fetched> {
        let (tail, gap) = (file.tail.clone(), self.planner.query.gap_bytes);
        let ranges = ranges.iter().cloned().try_vec()?;
        let mut joined = ranges.iter().cloned().try_vec()?;
        join_near(&mut joined, gap);
        let bytes = joined.iter().map(|range| range.end - range.start).sum();
        self.planner.output().admit(bytes)?;
        file.fetch(ranges, Vec::new(), gap).await?;
        file.pieces.retain(&joined);
        Ok(Fetched {
            file_tail: tail.file_tail()?,
            file_length: tail.summary().file_length,
            stripes,
            pieces: file.pieces,
        })
    }

    /// Completes the file's plan, and adds it to the table's unless it has no rows. For `splits` it
    /// takes the version of the file that the rows depend on, and a tail with the file's stripes.
    fn add_to_plan(mut self, splits: Option<(FileVersion, &Tail)>) -> Result<()> {
        let mut plan = std::mem::take(&mut self.plan);
        if plan.rows.is_empty() {
            return Ok(());
        }
        let numbers = plan.stripes().try_vec()?;
        if let Some(((version, tail), options)) = splits.zip(self.planner.query.splits.as_ref()) {
            ensure!(
                version.basis != Basis::Stripes
                    || version.stamp.is_some()
                    || !version.token.is_empty(),
                InvalidArgument,
                "splits of row groups can only be checked by a version token or a modification time, and the listing has neither"
            );
            let mut splits = Splits::plan_on(version, tail, Some(&numbers), options)?;
            splits.narrow(self.scope()?, &plan.rows)?;
            plan.splits = Some(splits);
        }
        self.ranks.retain(|rank| numbers.binary_search(&rank.stripe).is_ok());
        (plan.file, plan.column_ids) = (self.number, self.bound.column_ids.clone());
        self.planner.output().add_file(plan, self.ranks)
    }

    fn scope(&self) -> Result<Scope> {
        let Planner { table, query, filter_hash, .. } = self.planner;
        let binder = &mut *self.planner.binder();
        let columns = match &mut binder.table_columns {
            Some(columns) => columns,
            unset => unset.insert(Arc::new(binder.names.table_columns(&table.columns)?)),
        };
        Ok(Scope {
            columns: columns.clone(),
            by_position: table.by_position,
            partition: table.partition(self.number).into(),
            column_ids: query
                .columns
                .as_ref()
                .map(|_| vec_of(&self.bound.column_ids))
                .transpose()?,
            filter_hash: *filter_hash,
            is_remainder: self.is_remainder,
        })
    }
}

fn rows_of(candidates: &[Candidate]) -> impl Iterator<Item = &RowRange> {
    candidates.iter().flat_map(|candidate| &candidate.rows)
}

/// Whether a stripe has rows to read. The placeholder in a split's own tail does not: it has a row
/// count, but no bytes.
fn has_rows(stripe: &Stripe) -> bool {
    stripe.rows > 0 && stripe.end() > 0
}
