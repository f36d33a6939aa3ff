//! Turns a long OR of equalities on one column into an IN list.
//!
//! Every term on a partition key is judged for every partition, so a long OR would cost terms times
//! partitions. An IN list is one term, which is sorted once and then searched.

use std::collections::HashMap;
use std::mem::discriminant;

use super::lists::LONG;
use super::{Comparison, Predicate, Term};
use crate::Result;
use crate::memory::{Grow, filled};

impl Predicate {
    /// The same condition with such lists, or `None` if it has no long OR of equalities.
    pub(crate) fn with_lists(&self) -> Result<Option<Self>> {
        let terms = self.terms()?;
        if terms.len() <= LONG {
            return Ok(None);
        }
        let unions = outermost_unions(terms)?;
        // Literals of different kinds are read in different ways, so each kind gets a list.
        let list_of = |index: usize| match (&terms[index], unions[index]) {
            (Term::Compare(column, Comparison::Equal, value), Some(union)) => {
                Some(((union, column, discriminant(value)), value))
            }
            _ => None,
        };
        let mut lists = HashMap::<_, Vec<_>>::new();
        for (key, value) in (0..terms.len()).filter_map(list_of) {
            lists.try_reserve(1)?;
            lists.entry(key).or_default().try_push(value)?;
        }
        lists.retain(|_, values| values.len() >= LONG);
        if lists.is_empty() {
            return Ok(None);
        }

        let absent_columns_are_null = self.absent_columns_are_null;
        let mut merged = Self { absent_columns_are_null, ..Self::default() };
        let mut operands = filled(0, terms.len())?;
        for (index, term) in terms.iter().enumerate() {
            let list = list_of(index).and_then(|(key, _)| Some((key.1, lists.get_mut(&key)?)));
            merged.push(match (term, list) {
                (Term::Or(_), _) if unions[index].is_some() => continue,
                (Term::Or(_), _) => Term::Or(operands[index]),
                (_, Some((_, values))) if values.is_empty() => continue,
                (_, Some((column, values))) => {
                    let values = values.drain(..).map(|value| value.try_clone());
                    Term::In(column.clone(), crate::memory::collected(values)?)
                }
                (_, None) => term.try_clone()?,
            })?;
            if let Some(union) = unions[index] {
                operands[union] += 1;
            }
        }
        Ok(Some(merged))
    }
}

/// For each term that is an operand of an OR, the index of the outermost OR that encloses it with
/// only ORs in between.
fn outermost_unions(terms: &[Term]) -> Result<Vec<Option<usize>>> {
    let (mut unions, mut open) = (filled(None, terms.len())?, vec![None]);
    for (index, term) in terms.iter().enumerate().rev() {
        unions[index] = open.pop().flatten();
        let below = matches!(term, Term::Or(_)).then(|| unions[index].unwrap_or(index));
        open.try_extend(std::iter::repeat_n(below, term.operands()))?;
    }
    Ok(unions)
}
