//! Judges the row groups of one stripe, by their statistics and their Bloom filters.

use std::cell::RefCell;
use std::ops::Range;
use std::sync::Arc;

use super::RowRange;
use super::bloom::{Hashing, Probes};
use super::layout::Layout;
use super::prune::{Bounds, Check, Program, Verdict, Zones};
use crate::memory::{Gather, Grow, reserve};
use crate::orc::bloom::{BloomFilter, BloomFilters, FilterPieces};
use crate::orc::{RowIndex, RowIndexEntry, StreamKind};
use crate::sort::sort_by_key;
use crate::tail::{Column, Statistics, Stripe, Summary, Tail};
use crate::{Result, ensure};

/// How the rows of a stripe fall into groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Groups {
    stride: u64,
    first_row: u64,
    rows: u64,
}

impl Groups {
    /// `None` if the stripe has no row index.
    pub fn of(file: &Summary, stripe: &Stripe) -> Option<Self> {
        let (stride, Stripe { first_row, rows, .. }) = (file.row_index_stride.into(), *stripe);
        (stride > 0 && stripe.index_length > 0).then_some(Self { stride, first_row, rows })
    }

    /// The number of groups that the footer implies. It is only a claim until a row index has shown
    /// as many entries.
    pub fn count(self) -> u64 {
        self.rows.div_ceil(self.stride)
    }

    /// The rows of a run of groups, in the file's numbers.
    pub fn rows(self, groups: Range<usize>) -> Range<u64> {
        let row = |group: usize| self.first_row + self.rows.min(group as u64 * self.stride);
        row(groups.start)..row(groups.end)
    }

    /// The rows of the groups that stay, given the verdict of each group of stripe number `stripe`.
    pub fn ranges(self, stripe: u64, verdicts: &[Verdict]) -> Result<Vec<RowRange>> {
        let (mut ranges, mut start) = (Vec::new(), 0);
        for run in verdicts.chunk_by(|one, other| one == other) {
            let Range { start: first_row, end: end_row } = self.rows(start..start + run.len());
            start += run.len();
            let range = RowRange { stripe, first_row, end_row, verdict: run[0] };
            ranges.try_extend((run[0] != Verdict::None).then_some(range))?;
        }
        Ok(ranges)
    }

    /// The groups that hold any of `rows`, which lie in the stripe.
    pub fn holding(self, rows: Range<u64>) -> Range<usize> {
        let (start, end) = (rows.start - self.first_row, rows.end - self.first_row);
        (start / self.stride) as usize..end.div_ceil(self.stride) as usize
    }

    /// The entries of a decompressed row index, which must have one for each group.
    pub fn entries<'a>(self, index: &'a [u8]) -> Result<Vec<RowIndexEntry<'a>>> {
        self.one_for_each(RowIndex::new(index).map(|entry| Ok(entry?)), "row index entries")
    }

    /// The filters of a decompressed stream, which must have one for each group.
    pub fn filters<'a>(self, stream: &'a [u8]) -> Result<Vec<BloomFilter<'a>>> {
        self.one_for_each(BloomFilters::new(stream), "Bloom filters")
    }

    fn one_for_each<T>(self, items: impl Iterator<Item = Result<T>>, what: &str) -> Result<Vec<T>> {
        let (mut found, count) = (Vec::new(), self.count());
        ensure!(count <= MAX_GROUPS, LimitExceeded, "a stripe has over {MAX_GROUPS} row groups");
        for item in items.take(count as usize + 1) {
            found.try_push(item?)?;
        }
        ensure!(found.len() as u64 == count, Corrupt, "there are not {count} {what}");
        Ok(found)
    }

    /// The trusted statistics of `column` in each group, from its decompressed row index. `layout`
    /// covers the column's ancestors.
    pub fn statistics(
        self,
        tail: &Tail,
        column: Column<'_>,
        layout: &Layout,
        index: &[u8],
    ) -> Result<Statistics> {
        let mut ancestors = std::iter::successors(column.parent(), |above| above.parent());
        let under_nulls =
            ancestors.any(|above| layout.stream(above.id(), StreamKind::Present).is_some());
        tail.group_statistics(column, &self.entries(index)?, self.stride, self.rows, under_nulls)
    }
}

/// A stripe with more row groups is planned as a whole. Real ones have a few thousand at most.
const MAX_GROUPS: u64 = 1 << 20;

/// Identifies a check by its address. The programs that are made from one binding share their
/// checks.
fn address(check: &Check) -> usize {
    std::ptr::from_ref(check).addr()
}

/// The position of the check's column among `columns`, and what to look up in its filters.
fn probes_for(check: &Check, columns: &[(u32, Hashing)]) -> Result<Option<(usize, Arc<Probes>)>> {
    let Some(position) = columns.iter().position(|(id, _)| *id == check.column) else {
        return Ok(None);
    };
    Ok(check.probes(columns[position].1)?.map(|probes| (position, probes)))
}

/// What to look up for each of the checks on columns that have filters.
pub(crate) struct Lookups<'a>(Vec<(&'a Check, usize, Arc<Probes>)>);

/// Takes one piece of a decompressed stream.
pub(crate) type TakePiece<'a> = &'a mut dyn FnMut(&[u8]) -> Result<()>;

impl<'a> Lookups<'a> {
    /// `columns` are the ids of those with filters, and how each was hashed.
    pub fn of(program: &'a Program, columns: &[(u32, Hashing)]) -> Result<Self> {
        let mut lookups = Vec::new();
        for check in program.checks() {
            if let Some((position, probes)) = probes_for(check, columns)? {
                lookups.try_push((check, position, probes))?;
            }
        }
        sort_by_key(&mut lookups, |lookup| address(lookup.0))?;
        Ok(Self(lookups))
    }

    /// The number of the check's lookup, if it has one.
    fn number(&self, check: &Check) -> Option<usize> {
        self.0.binary_search_by_key(&address(check), |lookup| address(lookup.0)).ok()
    }

    /// The memory that the answers for this many row groups will take.
    pub fn answer_bytes(&self, groups: usize) -> u64 {
        self.0.len() as u64 * groups as u64
    }

    /// Adds to `sifted` the answers for the column at `position`, whose stream of filters `read`
    /// delivers in pieces. Only the `wanted` groups are looked up, and the others pass. Nothing is
    /// added unless the stream has one well-formed filter for each of `count` groups.
    pub fn answer(
        &self,
        zones: Zones<'_>,
        position: usize,
        (wanted, count): (Range<usize>, usize),
        read: impl FnOnce(TakePiece<'_>) -> Result<()>,
        sifted: &mut Sifted,
    ) -> Result<()> {
        let own = self.0.iter().filter(|lookup| lookup.1 == position);
        let mut own = own.map(|(check, _, probes)| (*check, probes, Vec::new())).try_vec()?;
        let (mut pieces, mut group) = (FilterPieces::default(), 0);
        read(&mut |piece| {
            pieces.push(piece, |filter| {
                crate::cancel::check()?;
                ensure!(group < count, Corrupt, "there are more than {count} Bloom filters");
                for (check, probes, may_pass) in &mut own {
                    let is_missing =
                        |hash: &Option<u64>| hash.is_some_and(|hash| !filter.may_hold(hash));
                    let sieve = |_: &Check, _, bounds: Bounds<'_>| {
                        probes.within(bounds).iter().all(is_missing) && !filter.is_blank()
                    };
                    let is_out = wanted.contains(&group)
                        && zones.with_sieve(&sieve).is_sifted_out(check, group);
                    may_pass.try_push(!is_out)?;
                }
                group += 1;
                Ok(())
            })
        })?;
        pieces.finish()?;
        ensure!(group == count, Corrupt, "there are not {count} Bloom filters");
        own.into_iter().try_for_each(|(check, _, may_pass)| sifted.add(address(check), may_pass))
    }
}

impl Program {
    /// Those of `columns` whose filters are worth reading. There are none unless, in the best case,
    /// the filters would drop a group that `stays` still keeps.
    pub(crate) fn useful_filters(
        &self,
        zones: Zones<'_>,
        columns: &[(u32, Hashing)],
        stays: &[Verdict],
    ) -> Result<Vec<(u32, Hashing)>> {
        let lookups = Lookups::of(self, columns)?;
        let at_best = |check: &Check, _, bounds: Bounds<'_>| {
            lookups.number(check).is_some_and(|at| !lookups.0[at].2.within(bounds).contains(&None))
        };
        let mut drops_one = false;
        if !lookups.0.is_empty() {
            self.judge(zones.with_sieve(&at_best), 0..stays.len(), |group, verdict| {
                drops_one |= verdict == Verdict::None && stays[group] != Verdict::None;
                Ok(())
            })?;
        }
        let is_used = |position| drops_one && lookups.0.iter().any(|lookup| lookup.1 == position);
        (0..columns.len())
            .filter(|&position| is_used(position))
            .map(|position| columns[position])
            .try_vec()
    }
}

/// What one check asks of the Bloom filters of one stripe, where those are kept outside the file.
pub(crate) struct Question {
    /// The [`address`] of the check.
    pub check: usize,
    /// The position of its column among those with filters.
    pub position: usize,
    probes: Arc<Probes>,
    places: Range<usize>,
}

impl Question {
    /// A group can pass the check only if its filter may hold one of these. None of them is `None`.
    pub fn hashes(&self) -> &[Option<u64>] {
        self.probes.at(self.places.clone())
    }
}

impl Program {
    /// What to ask the filters of `columns` about the stripe in `cell`. There is nothing to ask
    /// unless, in the best case, the answers would drop the stripe.
    pub(crate) fn questions(
        &self,
        zones: Zones<'_>,
        cell: usize,
        columns: &[(u32, Hashing)],
    ) -> Result<Vec<Question>> {
        let (questions, failure) = (RefCell::new(Vec::new()), RefCell::new(Ok(())));
        let ask = |check: &Check, bounds: Bounds<'_>| {
            let Some((position, probes)) = probes_for(check, columns)? else { return Ok(false) };
            let (check, places) = (address(check), probes.places(bounds));
            let question = Question { check, position, probes, places };
            let is_asked = !question.hashes().contains(&None);
            questions.borrow_mut().try_extend(is_asked.then_some(question)).map(|()| is_asked)
        };
        let at_best = |check: &Check, _, bounds: Bounds<'_>| {
            ask(check, bounds).map_err(|error| failure.replace(Err(error))).unwrap_or(false)
        };
        let is_useful = self.verdict(zones, cell)? == Verdict::Some
            && self.verdict(zones.with_sieve(&at_best), cell)? == Verdict::None;
        failure.into_inner().map(|()| if is_useful { questions.take() } else { Vec::new() })
    }
}

/// What the Bloom filters of one stripe say: for each check, which row groups may pass it. The list
/// is sorted by the checks' addresses.
#[derive(Default)]
pub(crate) struct Sifted(Vec<(usize, Vec<bool>)>);

impl Sifted {
    pub fn add(&mut self, check: usize, may_pass: Vec<bool>) -> Result<()> {
        reserve(&mut self.0, 1)?;
        self.0.insert(self.0.partition_point(|answer| answer.0 < check), (check, may_pass));
        Ok(())
    }

    /// Whether every answer is about just these groups.
    pub fn fits(&self, groups: Groups) -> bool {
        self.0.iter().all(|(_, may_pass)| may_pass.len() as u64 == groups.count())
    }

    pub fn answer(&self, check: &Check) -> Option<&[bool]> {
        let found = self.0.binary_search_by_key(&address(check), |answer| answer.0);
        found.ok().map(|at| &self.0[at].1[..])
    }

    /// A sieve for cells that are the row groups, or that all stand for one `group`.
    pub fn sieve(&self, group: Option<usize>) -> impl Fn(&Check, usize, Bounds<'_>) -> bool {
        move |check, cell, _| {
            self.answer(check).is_some_and(|may_pass| !may_pass[group.unwrap_or(cell)])
        }
    }
}
