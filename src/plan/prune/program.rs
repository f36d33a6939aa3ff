//! Judges zones by their statistics. A *zone* is a file, a stripe or a row group.
//!
//! Take `x > 5 AND y IS NULL`. It is bound to the steps `[x > 5, y IS NULL, AND]`. Each check asks
//! two things of its column's statistics: may a row pass, and must all rows? In a zone where x runs
//! from 7 to 9 without nulls, all rows pass the first. If y has some nulls there, some may pass the
//! second. AND takes the weaker of its operands and OR the stronger, so the zone's verdict is
//! "some". Whatever is not known counts as "some", so both "none" and "all" are proofs.

use std::ops::Range;
use std::sync::Arc;

use super::check::{Bounds, Check};
use super::{Reason, Verdict};
use crate::memory::{Gather, Grow};
use crate::tail::{ColumnStatistics, NO_COLUMN};
use crate::{Result, cancel};

/// The most causes that explain one zone.
const MAX_CAUSES: usize = 8;

/// A condition whose verdict is the same in every zone of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Constant {
    pub verdict: Verdict,
    pub reason: Reason,
    /// The term of the predicate that it stands for, if that names a column.
    pub term: Option<u32>,
}

impl Constant {
    pub(super) fn of(verdict: Verdict, reason: Reason) -> Self {
        Self { verdict, reason, term: None }
    }
}

#[derive(Clone)]
pub(super) enum Step {
    Check(Arc<Check>),
    /// A check on the `operation` column of an ACID file: whether there may be updates or deletes.
    Events(Arc<Check>),
    Constant(Constant),
    /// AND if `all`, and otherwise OR.
    Join {
        count: usize,
        all: bool,
    },
}

/// One reason for a zone's verdict.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cause {
    /// The id of the file's column, or `NO_COLUMN`.
    pub column: u32,
    /// As [`Constant::term`], where there is no such column.
    pub term: Option<u32>,
    pub reason: Reason,
}

/// Says whether the Bloom filter of one cell rules out every value that a check looks for.
pub(crate) type Sieve<'a> = &'a dyn Fn(&Check, usize, Bounds<'_>) -> bool;

/// What is known of a run of zones, which are called its cells.
#[derive(Clone, Copy)]
pub(crate) struct Zones<'a> {
    /// In the order of their ids. Nothing is known of a column that is not among them.
    columns: &'a [ColumnStatistics<'a>],
    sieve: Sieve<'a>,
}

impl<'a> Zones<'a> {
    /// `columns` are in the order of their ids.
    pub fn new(columns: &'a [ColumnStatistics<'a>]) -> Self {
        Self { columns, sieve: &|_, _, _| false }
    }

    pub fn with_sieve(self, sieve: Sieve<'a>) -> Self {
        Self { sieve, ..self }
    }

    pub fn column(&self, id: u32) -> Option<&'a ColumnStatistics<'a>> {
        let found = self.columns.binary_search_by_key(&id, |column| column.shape.id);
        found.ok().map(|position| &self.columns[position])
    }

    /// Whether `check` fails in `cell` only because of the sieve.
    pub fn is_sifted_out(&self, check: &Check, cell: usize) -> bool {
        self.judge_one(check, cell).0 == Reason::NotInFilter
    }

    fn judge_one(&self, check: &Check, cell: usize) -> (Reason, Verdict) {
        let mut found = (Reason::NoStatistics, Verdict::Some);
        check.judge(self.column(check.column), cell..cell + 1, self.sieve, |reason, all_pass| {
            found = (reason, Verdict::of(reason.keeps(), all_pass));
        });
        found
    }
}

/// The verdicts of up to 64 zones, with a bit for each in both words.
#[derive(Clone, Copy)]
struct Verdicts {
    may_match: u64,
    must_match: u64,
}

/// A predicate that is bound to the columns of a file.
#[derive(Clone)]
pub(crate) struct Program {
    /// In postfix order.
    steps: Vec<Step>,
    /// The columns whose statistics it uses, sorted and distinct.
    pub columns: Vec<u32>,
}

impl Program {
    pub(super) fn new(steps: Vec<Step>) -> Result<Self> {
        let mut program = Self { steps, columns: Vec::new() };
        program.columns = program.checks().map(|check| check.column).try_vec()?;
        program.columns.sort_unstable();
        program.columns.dedup();
        Ok(program)
    }

    /// The memory that it takes beside its checks, which it shares.
    pub fn own_bytes(&self) -> usize {
        size_of::<Self>()
            + self.steps.capacity() * size_of::<Step>()
            + self.columns.capacity() * size_of::<u32>()
    }

    pub fn checks(&self) -> impl Iterator<Item = &Check> {
        self.steps.iter().filter_map(|step| match step {
            Step::Check(check) | Step::Events(check) => Some(&**check),
            _ => None,
        })
    }

    /// Hands `each` the verdict of each of the `cells` in turn.
    #[inline]
    pub fn judge(
        &self,
        zones: Zones<'_>,
        cells: Range<usize>,
        mut each: impl FnMut(usize, Verdict) -> Result<()>,
    ) -> Result<()> {
        let mut stack = Vec::new();
        for start in cells.clone().step_by(64) {
            let word = start..cells.end.min(start + 64);
            let Verdicts { may_match, must_match } =
                self.judge_word(zones, word.clone(), &mut stack)?;
            for (bit, cell) in word.enumerate() {
                each(cell, Verdict::of(may_match >> bit & 1 == 1, must_match >> bit & 1 == 1))?;
            }
        }
        Ok(())
    }

    /// The verdict of one cell.
    pub fn verdict(&self, zones: Zones<'_>, cell: usize) -> Result<Verdict> {
        let Verdicts { may_match, must_match } =
            self.judge_word(zones, cell..cell + 1, &mut Vec::new())?;
        Ok(Verdict::of(may_match & 1 == 1, must_match & 1 == 1))
    }

    /// Judges up to 64 cells at once, with one bit for each. That keeps the stack small however
    /// deep the predicate is, and spreads the cost of each step over many zones.
    fn judge_word(
        &self,
        zones: Zones<'_>,
        cells: Range<usize>,
        stack: &mut Vec<Verdicts>,
    ) -> Result<Verdicts> {
        cancel::check()?;
        let unused_bits = 64 - cells.len();
        let same = |verdict: Verdict| {
            let bits = |is_set: bool| u64::MAX * u64::from(is_set);
            Verdicts {
                may_match: bits(verdict != Verdict::None),
                must_match: bits(verdict == Verdict::All),
            }
        };
        for step in &self.steps {
            let verdicts = match *step {
                Step::Check(ref check) | Step::Events(ref check) => {
                    let (mut may, mut must) = (0u64, 0u64);
                    let column = zones.column(check.column);
                    check.judge(column, cells.clone(), zones.sieve, |reason, all_pass| {
                        may = may >> 1 | u64::from(reason.keeps()) << 63;
                        must = must >> 1 | u64::from(all_pass) << 63;
                    });
                    Verdicts { may_match: may >> unused_bits, must_match: must >> unused_bits }
                }
                Step::Constant(constant) => same(constant.verdict),
                Step::Join { count, all } => {
                    let both = |a: u64, b: u64| if all { a & b } else { a | b };
                    let start = same(Verdict::of(all, all));
                    stack.drain(stack.len() - count..).fold(start, |a, b| Verdicts {
                        may_match: both(a.may_match, b.may_match),
                        must_match: both(a.must_match, b.must_match),
                    })
                }
            };
            stack.try_push(verdicts)?;
        }
        Ok(stack.pop().unwrap_or(same(Verdict::Some)))
    }

    /// What is left to decide within one cell. Conditions that its statistics settle are left out,
    /// so that finer statistics are read only for columns that can still change the answer.
    pub fn within(&self, zones: Zones<'_>, cell: usize) -> Result<Self> {
        cancel::check()?;
        // Each operand's verdict, and where its steps start. Only a verdict of "some" has any.
        let (mut stack, mut steps) = (Vec::<(Verdict, usize)>::new(), Vec::new());
        for step in &self.steps {
            let (mut start, mut open) = (steps.len(), Some(step.clone()));
            let verdict = match *step {
                Step::Check(ref check) | Step::Events(ref check) => zones.judge_one(check, cell).1,
                Step::Constant(constant) => constant.verdict,
                Step::Join { count, all } => {
                    let operands = stack.drain(stack.len() - count..);
                    let operands = operands.as_slice();
                    start = operands.first().map_or(start, |first| first.1);
                    let verdicts = operands.iter().map(|operand| operand.0);
                    let count = verdicts.clone().filter(|&each| each == Verdict::Some).count();
                    open = (count > 1).then_some(Step::Join { count, all });
                    if all { verdicts.min() } else { verdicts.max() }.unwrap_or(Verdict::Some)
                }
            };
            match verdict {
                Verdict::Some => steps.try_extend(open)?,
                _ => steps.truncate(start),
            }
            stack.try_push((verdict, start))?;
        }
        match stack.pop() {
            Some((Verdict::None, _)) => Ok(Self::constant(Verdict::None, Reason::NeverTrue)),
            Some((Verdict::All, _)) => Ok(Self::constant(Verdict::All, Reason::AlwaysTrue)),
            _ => Self::new(steps),
        }
    }

    pub fn constant(verdict: Verdict, reason: Reason) -> Self {
        Self { steps: vec![Step::Constant(Constant::of(verdict, reason))], columns: Vec::new() }
    }

    /// The conditions that decide whether one cell stays.
    pub fn causes(&self, zones: Zones<'_>, cell: usize) -> Result<Vec<Cause>> {
        cancel::check()?;
        let mut stack: Vec<Vec<Cause>> = Vec::new();
        for step in &self.steps {
            let mut causes = Vec::new();
            match *step {
                Step::Check(ref check) | Step::Events(ref check) => {
                    let (reason, _) = zones.judge_one(check, cell);
                    let is_event = matches!(step, Step::Events(_)) && reason.keeps();
                    let reason = if is_event { Reason::AcidEvents } else { reason };
                    causes.push(Cause { column: check.column, term: None, reason });
                }
                Step::Constant(Constant { reason, term, .. }) => {
                    causes.push(Cause { column: NO_COLUMN, term, reason });
                }
                Step::Join { count, all } => {
                    let operands = stack.drain(stack.len() - count..);
                    let keeps = |causes: &Vec<Cause>| causes[0].reason.keeps();
                    let mut each = operands.as_slice().iter();
                    let kept = if all { each.all(keeps) } else { each.any(keeps) };
                    for cause in operands.filter(|causes| keeps(causes) == kept).flatten() {
                        if causes.len() < MAX_CAUSES && !causes.contains(&cause) {
                            causes.push(cause);
                        }
                    }
                }
            }
            stack.try_push(causes)?;
        }
        Ok(stack.pop().unwrap_or_default())
    }
}
