//! Binds a predicate to the columns of a file, which gives a [`Program`].
//!
//! A row is selected only where the predicate is true, and De Morgan's laws hold in three-valued
//! logic. So NOT moves down to the columns, and what is left asks only "is this true?".

use std::sync::Arc;

use super::accepted::{Accepted, outcomes};
use super::check::Check;
use super::literal::Subject;
use super::program::{Constant, Program, Step};
use super::{Reason, Verdict};
use crate::memory::{Grow, reserve};
use crate::plan::predicate::column::describe;
use crate::plan::ranges::{Key, Place, Ranges};
use crate::plan::{Column, Comparison, Predicate, Term};
use crate::sort::sort_by_key;
use crate::tail::{self, Schema, ValueKind};
use crate::{Result, Status};

/// A merged check with more edges than this is not merged again, which keeps binding linear.
const REMERGED_EDGES: usize = 16;

/// A term that names a column, and what the operators above it do to it.
#[derive(Clone, Copy)]
pub(crate) struct Leaf<'a> {
    /// Its place among the predicate's terms.
    pub index: usize,
    pub name: &'a Column,
    pub(super) term: &'a Term,
    pub(super) negated: bool,
    /// It lies under [`Term::AnyElement`].
    of_element: bool,
    predicate: &'a Predicate,
}

/// What a [`Leaf`] comes to in one file.
pub(crate) enum Operand {
    Check(Check),
    Constant(Constant),
}

impl Leaf<'_> {
    /// The condition on a column of the file. Unless the table's type `is_known` to compare as the
    /// file's does, the literals are also read as if the column's type had changed since.
    pub fn on_column(&self, column: tail::Column<'_>, is_known: bool) -> Result<Operand> {
        let is_element = self.name.check_reachable(column, self.of_element)?;
        let subject = Subject { value_type: column.into(), is_known };
        let make = || Accepted::by(self.term, subject, self.negated);
        let values = self.predicate.long_lists.values(self.index, subject, self.negated, make);
        let values = values.map_err(|error| error.within(describe(column)))?;
        // Writers do not agree on what a null among elements is, so it is never ruled out.
        Ok(match is_element && self.accepts_null() {
            true => self.unknown(Reason::NoStatistics),
            false => Operand::Check(Check::new(column.id(), self.accepts_null(), values)),
        })
    }

    /// The condition on a column that is NULL in every row.
    pub fn on_null(&self) -> Operand {
        Operand::Constant(match self.accepts_null() {
            true => self.constant(Verdict::All, Reason::MayHaveNulls),
            false => self.constant(Verdict::None, Reason::AllNull),
        })
    }

    /// A condition of which nothing is known.
    pub fn unknown(&self, reason: Reason) -> Operand {
        Operand::Constant(self.constant(Verdict::Some, reason))
    }

    pub fn constant(&self, verdict: Verdict, reason: Reason) -> Constant {
        Constant { verdict, reason, term: Some(self.index as u32) }
    }

    /// Whether its name found one of an ACID event's own fields, such as `bucket`. The name may as
    /// well mean a user's column that this file lacks.
    pub fn may_mean_absent(&self, found: tail::Column<'_>, schema: &Schema) -> bool {
        matches!(self.name, Column::Path(_))
            && schema.is_acid()
            && schema.user_columns().is_ok_and(|row| found.depth() <= row.depth())
    }

    pub(super) fn accepts_null(&self) -> bool {
        match self.term {
            Term::IsNull(_) => !self.negated,
            Term::In(_, values) => self.negated && values.is_empty(),
            _ => false,
        }
    }
}

/// What the operators above a term do to it.
#[derive(Clone, Copy, Default)]
struct Context {
    negated: bool,
    of_element: bool,
    /// Whether the nearest enclosing join is an AND (true) or an OR (false), once NOT has been
    /// moved down.
    within: Option<bool>,
}

fn contexts(terms: &[Term]) -> Result<Vec<Context>> {
    let (mut open, mut contexts) = (vec![Context::default()], Vec::new());
    reserve(&mut contexts, terms.len())?;
    for term in terms.iter().rev() {
        let Some(context) = open.pop() else { break };
        let below = match term {
            Term::Not => Context { negated: !context.negated, ..context },
            Term::AnyElement => Context { of_element: true, ..Context::default() },
            _ => {
                Context { within: Some(matches!(term, Term::And(_)) != context.negated), ..context }
            }
        };
        open.try_extend(std::iter::repeat_n(below, term.operands()))?;
        contexts.push(context);
    }
    contexts.reverse();
    Ok(contexts)
}

impl Predicate {
    /// The terms that name a column, in order.
    pub(crate) fn leaves(&self) -> Result<impl Iterator<Item = Leaf<'_>>> {
        let contexts = contexts(self.terms()?)?.into_iter().enumerate();
        Ok(contexts.filter_map(|(index, context)| self.leaf(index, context)))
    }

    fn leaf(&self, index: usize, Context { negated, of_element, .. }: Context) -> Option<Leaf<'_>> {
        let term = self.terms().ok()?.get(index)?;
        Some(Leaf { index, name: term.column()?, term, negated, of_element, predicate: self })
    }
}

impl Program {
    /// Binds `predicate` to one file on its own, whose columns are all that there are.
    pub(super) fn for_file(predicate: &Predicate, schema: &Schema) -> Result<Self> {
        let may_be_absent = predicate.absent_columns_are_null;
        Self::bind(predicate, Some(schema), |leaf| {
            let operand = match leaf.name.look_up(schema) {
                Err(error) if error.status() == Status::NotFound => {
                    leaf.name.check_absent(schema)?;
                    may_be_absent.then(|| leaf.on_null()).ok_or(error)?
                }
                Ok(column) if may_be_absent && leaf.may_mean_absent(column, schema) => {
                    leaf.unknown(Reason::UnknownTerm)
                }
                found => leaf.on_column(found?, false)?,
            };
            Ok((operand, None))
        })
    }

    /// Binds `predicate`, asking `resolve` what each term on a column comes to. `resolve` may add a
    /// second meaning, and rows then count as matching if they may under either.
    pub(crate) fn bind(
        predicate: &Predicate,
        schema: Option<&Schema>,
        mut resolve: impl FnMut(&Leaf<'_>) -> Result<(Operand, Option<Constant>)>,
    ) -> Result<Self> {
        let (terms, mut binder) = (predicate.terms()?, Binder::default());
        // For each condition that no operator has taken yet, where its operands and steps start.
        let mut starts = Vec::new();
        for (index, (term, context)) in terms.iter().zip(contexts(terms)?).enumerate() {
            let first = starts.len() - term.operands();
            let start = starts.get(first).copied();
            let (operands, steps) = start.unwrap_or((binder.waiting.len(), binder.steps.len()));
            starts.truncate(first);
            starts.try_push((operands, steps))?;
            binder.make_room()?;
            match (term, predicate.leaf(index, context)) {
                (_, Some(leaf)) => {
                    crate::cancel::check()?;
                    binder.add(resolve(&leaf)?)
                }
                (Term::Not, _) => {}
                (Term::And(_) | Term::Or(_), _) => {
                    let all = matches!(term, Term::And(_)) != context.negated;
                    if context.within != Some(all) {
                        binder.join(operands, all)?;
                    }
                }
                // A list may be empty, so even if all elements pass, not all rows need match.
                // ANDing with "some" caps the verdict there.
                (Term::AnyElement, _) if !context.negated => {
                    binder.join_last(Constant::of(Verdict::Some, Reason::MayHaveElement), true);
                }
                _ => {
                    binder.waiting.truncate(operands);
                    binder.steps.truncate(steps);
                    binder.push(Step::Constant(Constant::of(Verdict::Some, Reason::UnknownTerm)));
                }
            }
        }
        binder.make_room()?;
        if binder.waiting.is_empty() {
            binder.join(0, true)?;
        }
        binder.emit_last();
        if let Some(schema) = schema.filter(|schema| schema.is_acid()) {
            binder.steps.extend([acid_events(schema)?, Step::Join { count: 2, all: false }]);
        }
        Self::new(binder.steps)
    }
}

/// The step that keeps every zone of an ACID file that may hold an update or a delete. Such an
/// event cancels a row in another file, so it is needed whatever values it carries itself.
fn acid_events(schema: &Schema) -> Result<Step> {
    let operation = schema.column(schema.column(0)?.child_ids()[0])?;
    if ValueKind::of(operation.kind()) != ValueKind::Integer {
        return Ok(Step::Constant(Constant::of(Verdict::Some, Reason::AcidEvents)));
    }
    let inserts = Place(Key::Number(0), Key::Number(1));
    let possible = Some(Ranges::around(inserts, outcomes(Comparison::NotEqual, false)));
    let values = Accepted { possible, ..Accepted::default() };
    Ok(Step::Events(Arc::new(Check::new(operation.id(), false, values))))
}

#[derive(Default)]
struct Binder {
    steps: Vec<Step>,
    /// Operands that await their join: a check that may yet be merged with others on its column, or
    /// `None` for one that is among the steps already.
    waiting: Vec<Option<Check>>,
}

impl Binder {
    /// Makes room for all that one term can add, unless it is a join.
    fn make_room(&mut self) -> Result<()> {
        reserve(&mut self.steps, 6)?;
        reserve(&mut self.waiting, 1)
    }
    fn push(&mut self, step: Step) {
        self.steps.push(step);
        self.waiting.push(None);
    }

    fn add(&mut self, (operand, other_meaning): (Operand, Option<Constant>)) {
        match operand {
            Operand::Check(check) => self.waiting.push(Some(check)),
            Operand::Constant(constant) => self.push(Step::Constant(constant)),
        }
        // A name with two meanings gives "none" or "all" only if both meanings do. ANDing with
        // "some" turns this operand's "all" into "some", and ORing with "some" does the same to its
        // "none".
        if let Some(other) = other_meaning {
            let open = Constant::of(Verdict::Some, Reason::EitherColumn);
            match other.verdict {
                Verdict::None => self.join_last(open, true),
                Verdict::All => self.join_last(Constant { verdict: Verdict::Some, ..other }, false),
                Verdict::Some => {
                    self.join_last(open, true);
                    self.join_last(other, false);
                }
            }
        }
    }

    /// Makes the last operand a step, so that it is merged with no other.
    fn emit_last(&mut self) {
        let check = self.waiting.last_mut().and_then(Option::take);
        self.steps.extend(check.map(|check| Step::Check(Arc::new(check))));
    }

    fn join_last(&mut self, constant: Constant, all: bool) {
        self.emit_last();
        self.steps.extend([Step::Constant(constant), Step::Join { count: 2, all }]);
    }

    /// Joins the operands from `start` on. It merges the checks on each column, so that
    /// `x > 5 AND x < 3` is seen to be impossible and a long OR costs no more than an IN list.
    fn join(&mut self, start: usize, all: bool) -> Result<()> {
        let operands = &mut self.waiting[start..];
        let mut count = operands.iter().filter(|operand| operand.is_none()).count();
        // The order of the checks on one column does not change what they come to together.
        sort_by_key(operands, |check| check.as_ref().map(|check| check.column))?;
        let mut checks = self.waiting.drain(start..).flatten().peekable();
        while let Some(column) = checks.peek().map(|check| check.column) {
            let same = std::iter::from_fn(|| checks.next_if(|check| check.column == column));
            let merged = Check::join(column, same, all)?;
            let possible = merged.values.possible.as_ref();
            let is_small = possible.is_none_or(|set| set.edge_count() <= REMERGED_EDGES);
            if count == 0 && checks.peek().is_none() && is_small {
                drop(checks);
                return self.waiting.try_push(Some(merged));
            }
            self.steps.try_push(Step::Check(Arc::new(merged)))?;
            count += 1;
        }
        drop(checks);
        self.make_room()?;
        self.push(match (count, all) {
            (0, true) => Step::Constant(Constant::of(Verdict::All, Reason::AlwaysTrue)),
            (0, false) => Step::Constant(Constant::of(Verdict::None, Reason::NeverTrue)),
            _ => Step::Join { count, all },
        });
        Ok(())
    }
}
