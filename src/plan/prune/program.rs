//! Binds a predicate to a schema.
//!
//! A row is selected only where the predicate is true, and De Morgan's laws hold in three-valued
//! logic. So NOT moves down to the columns, and what is left asks only "may this be true?".

use super::Reason;
use super::check::Check;
use super::literal::add_places;
use crate::plan::predicate::column::{describe, user_columns};
use crate::plan::ranges::{Key, Outcomes, Place, Ranges};
use crate::plan::{Column, Comparison, Literal, Predicate, Term};
use crate::tail::{self, Schema, ValueKind};
use crate::{Result, Status, ensure};

/// A merged check with more edges than this is not merged again, which keeps binding linear.
const REMERGED_EDGES: usize = 16;

/// In postfix order.
pub(super) enum Step {
    Check(Check),
    /// As a check of an ACID file's `operation`: whether there may be updates or deletes.
    Events(Check),
    Constant(Reason),
    /// AND if `all`, and otherwise OR.
    Join {
        count: usize,
        all: bool,
    },
}

pub(super) struct Program {
    pub steps: Vec<Step>,
    /// Sorted and distinct.
    pub columns: Vec<u32>,
}

/// What the operators above a term do to it.
#[derive(Clone, Copy)]
struct Context {
    negated: bool,
    /// The `all` of the nearest join.
    within: Option<bool>,
}

fn contexts(terms: &[Term]) -> Vec<Context> {
    let mut open = vec![Context { negated: false, within: None }];
    let mut contexts = Vec::with_capacity(terms.len());
    for term in terms.iter().rev() {
        let Some(context) = open.pop() else { break };
        let below = match term {
            Term::Not => Context { negated: !context.negated, ..context },
            _ => {
                Context { within: Some(matches!(term, Term::And(_)) != context.negated), ..context }
            }
        };
        open.extend(std::iter::repeat_n(below, term.operands()));
        contexts.push(context);
    }
    contexts.reverse();
    contexts
}

impl Program {
    pub fn bind(predicate: &Predicate, schema: &Schema) -> Result<Self> {
        let terms = predicate.terms()?;
        let mut program = Self { steps: Vec::new(), columns: Vec::new() };
        // Operands that await their join: a check that may yet be merged with others on its
        // column, or `None` for what is in the program already. `starts` says where each term's are.
        let (mut waiting, mut starts) = (Vec::new(), Vec::new());
        for (index, (term, context)) in terms.iter().zip(contexts(terms)).enumerate() {
            let first = starts.len() - term.operands();
            let start = starts.get(first).copied().unwrap_or(waiting.len());
            starts.truncate(first);
            starts.push(start);
            let step = match term {
                Term::Not => continue,
                Term::And(_) | Term::Or(_) => {
                    let all = matches!(term, Term::And(_)) != context.negated;
                    if context.within != Some(all) {
                        let joined = program.join(waiting.split_off(start), all);
                        waiting.push(joined);
                    }
                    continue;
                }
                Term::Unknown => Step::Constant(Reason::UnknownTerm),
                Term::Compare(name, ..)
                | Term::Between(name, ..)
                | Term::In(name, _)
                | Term::IsNull(name)
                | Term::StartsWith(name, _) => {
                    bind_term(index, term, name, context.negated, predicate, schema)?
                }
            };
            waiting.push(match step {
                Step::Check(check) => Some(check),
                other => program.push(other),
            });
        }
        match waiting.pop() {
            Some(root) => root.and_then(|check| program.push(Step::Check(check))),
            None => program.push(Step::Constant(Reason::AlwaysTrue)),
        };
        if schema.is_acid() {
            // An update or a delete cancels a row in another file, whatever values it carries itself.
            let inserts = Place(Key::Number(0), Key::Number(1));
            let values = Some(Ranges::around(inserts, outcomes(Comparison::NotEqual, false)));
            let operation = schema.column(schema.column(0)?.child_ids()[0])?;
            program.push(match ValueKind::of(operation.kind()) {
                ValueKind::Integer => {
                    Step::Events(Check { column: operation.id(), nulls: false, values })
                }
                _ => Step::Constant(Reason::AcidEvents),
            });
            program.push(Step::Join { count: 2, all: false });
        }
        program.columns.sort_unstable();
        program.columns.dedup();
        Ok(program)
    }

    /// Returns the operand that stands for the step.
    fn push(&mut self, step: Step) -> Option<Check> {
        if let Step::Check(check) | Step::Events(check) = &step {
            self.columns.push(check.column);
        }
        self.steps.push(step);
        None
    }

    /// Merges the checks on each column, so that `x > 5 AND x < 3` is seen to be impossible and a
    /// long OR costs no more than an IN list.
    fn join(&mut self, operands: Vec<Option<Check>>, all: bool) -> Option<Check> {
        let mut count = operands.iter().filter(|operand| operand.is_none()).count();
        let mut checks: Vec<_> = operands.into_iter().flatten().collect();
        checks.sort_by_key(|check| check.column);
        let mut checks = checks.into_iter().peekable();
        while let Some(column) = checks.peek().map(|check| check.column) {
            let same = std::iter::from_fn(|| checks.next_if(|check| check.column == column));
            let merged = Check::join(column, same, all);
            let is_small =
                merged.values.as_ref().is_none_or(|set| set.edge_count() <= REMERGED_EDGES);
            if count == 0 && checks.peek().is_none() && is_small {
                return Some(merged);
            }
            self.push(Step::Check(merged));
            count += 1;
        }
        self.push(match count {
            0 => Step::Constant(if all { Reason::AlwaysTrue } else { Reason::NeverTrue }),
            _ => Step::Join { count, all },
        })
    }
}

fn bind_term(
    index: usize,
    term: &Term,
    name: &Column,
    negated: bool,
    predicate: &Predicate,
    schema: &Schema,
) -> Result<Step> {
    let column = match name.find(schema) {
        Err(error) if error.status() == Status::NotFound => {
            name.check_absent(schema)?;
            if !predicate.absent_columns_are_null {
                return Err(error);
            }
            return Ok(Step::Constant(if accepts_null(term, negated) {
                Reason::MayHaveNulls
            } else {
                Reason::AllNull
            }));
        }
        found => found?,
    };
    // A user's column called `bucket` that this ACID file lacks, or the event's own field?
    if predicate.absent_columns_are_null
        && matches!(name, Column::Path(_))
        && column.depth() <= user_columns(schema)?.depth()
        && schema.is_acid()
    {
        return Ok(Step::Constant(Reason::UnknownTerm));
    }
    let values = predicate
        .long_lists
        .values(index, column, negated, || accepted_values(term, column, negated))
        .map_err(|error| error.within(describe(column)))?;
    Ok(Step::Check(Check { column: column.id(), nulls: accepts_null(term, negated), values }))
}

fn accepts_null(term: &Term, negated: bool) -> bool {
    match term {
        Term::IsNull(_) => !negated,
        Term::In(_, values) => negated && values.is_empty(),
        _ => false,
    }
}

fn accepted_values(term: &Term, column: tail::Column<'_>, negated: bool) -> Result<Option<Ranges>> {
    let compare = |comparison, literal: &Literal| {
        let outcomes = outcomes(comparison, negated);
        let mut places = Vec::new();
        add_places(literal, column, &mut places)?;
        let sets: Vec<_> =
            places.into_iter().map(|place| Ranges::around(place, outcomes)).collect();
        let values = (!sets.is_empty()).then(|| Ranges::join(sets, false));
        Result::Ok(Check { column: column.id(), nulls: false, values })
    };
    Ok(match term {
        Term::Compare(_, comparison, literal) => compare(*comparison, literal)?.values,
        Term::Between(_, low, high) => {
            let ends = [
                compare(Comparison::GreaterOrEqual, low)?,
                compare(Comparison::LessOrEqual, high)?,
            ];
            Check::join(column.id(), ends, !negated).values
        }
        Term::In(_, literals) if !negated => {
            let mut all = Vec::with_capacity(literals.len());
            for literal in literals {
                add_places(literal, column, &mut all)?;
            }
            (!all.is_empty()).then(|| Ranges::at_any(all))
        }
        Term::In(_, literals) => {
            let equals = literals.iter().map(|literal| compare(Comparison::Equal, literal));
            Check::join(column.id(), equals.collect::<Result<Vec<_>>>()?, negated).values
        }
        Term::StartsWith(_, prefix) => {
            let is_text =
                matches!(ValueKind::of(column.kind()), ValueKind::String | ValueKind::Binary);
            ensure!(is_text, InvalidArgument, "only strings can be tested for a prefix");
            Some(Ranges::starting_with(prefix, negated))
        }
        _ => negated.then(Ranges::all),
    })
}

fn outcomes(comparison: Comparison, negated: bool) -> Outcomes {
    let accepted = match comparison {
        Comparison::Equal => [false, true, false],
        Comparison::NotEqual => [true, false, true],
        Comparison::Less => [true, false, false],
        Comparison::LessOrEqual => [true, true, false],
        Comparison::Greater => [false, false, true],
        Comparison::GreaterOrEqual => [false, true, true],
    };
    accepted.map(|outcome| outcome != negated)
}
