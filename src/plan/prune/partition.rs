//! Judges a condition on a partition column, whose value is one piece of text for a whole file.

use std::collections::hash_map::{Entry, HashMap};

use super::Verdict;
use super::accepted::Accepted;
use super::bind::Leaf;
use super::literal::{Subject, add_places};
use crate::Result;
use crate::cancel::{unless_damaged, without_setbacks};
use crate::memory::{collected, vec_of};
use crate::plan::predicate::number::Number;
use crate::plan::predicate::time::date_text;
use crate::plan::ranges::{Key, Place};
use crate::plan::{Literal, Term, ValueType};
use crate::tail::{TypeKind, ValueKind};

/// Remembers what each term accepts as each type, so that a long list is sorted only once however
/// many partitions there are. It serves one predicate.
#[derive(Default)]
pub(crate) struct PartitionJudge(HashMap<(usize, ValueType), Result<Accepted>>);

/// How a term's literals are made to suit the type that a value is read as.
#[derive(Clone, Copy)]
enum Literals {
    AsGiven,
    /// Those of a list that cannot be of the type are left out.
    Fitting,
    Printed,
}

impl PartitionJudge {
    /// The verdict of `leaf` on `value`, which is `None` for NULL.
    ///
    /// Without a `declared` type, engines differ: Hive compares text, and Spark infers a type from
    /// the values. So the value is read as text and as every type that it and the literals fit.
    pub fn verdict(
        &mut self,
        leaf: &Leaf<'_>,
        value: Option<&[u8]>,
        declared: Option<ValueType>,
    ) -> Result<Verdict> {
        crate::cancel::check()?;
        let Some(value) = value else {
            return Ok(Verdict::of(leaf.accepts_null(), leaf.accepts_null()));
        };
        if let Some(declared) = declared {
            // Engines read a value that does not fit the type as NULL, or fail, or round it.
            return Ok(self
                .read_as(leaf, value, declared, Literals::AsGiven)?
                .unwrap_or(Verdict::Some));
        }
        let scale = Number::parse(value).map_or(0, |number| number.fraction_digits().min(38));
        let number = ValueType { precision: 38, scale, ..TypeKind::Decimal.into() };
        let others = [TypeKind::Date, TypeKind::Timestamp, TypeKind::Boolean].map(ValueType::from);
        let mut verdicts = Vec::new();
        for value_type in [number].into_iter().chain(others) {
            let verdict = self.read_as(leaf, value, value_type, Literals::Fitting);
            verdicts.extend(unless_damaged(verdict)?.flatten());
        }
        // A literal that is no string makes some engines cast the value, which may give NULL.
        let is_text = |literal: &Literal| matches!(literal, Literal::String(_) | Literal::Null);
        if verdicts.is_empty() && !leaf.term.literals().all(is_text) {
            verdicts.push(Verdict::None);
        }
        let as_text = self.read_as(leaf, value, TypeKind::String.into(), Literals::Printed);
        verdicts.push(unless_damaged(as_text)?.flatten().unwrap_or(Verdict::Some));
        let agree = verdicts.iter().all(|&verdict| verdict == verdicts[0]);
        Ok(if agree { verdicts[0] } else { Verdict::Some })
    }

    /// `None` if the value is not of this type.
    fn read_as(
        &mut self,
        leaf: &Leaf<'_>,
        value: &[u8],
        value_type: ValueType,
        literals: Literals,
    ) -> Result<Option<Verdict>> {
        let subject = Subject { value_type, is_known: true };
        let accept = |term: &Term| Accepted::by(term, subject, leaf.negated);
        let make = || match (literals, leaf.term) {
            (Literals::Printed, term) => accept(&term.map_literals(printed)?),
            (Literals::Fitting, Term::In(name, list)) => accept(leaf.term).or_else(|error| {
                let fits =
                    |literal: &&Literal| add_places(literal, subject, &mut Vec::new()).is_ok();
                let fitting = collected(list.iter().filter(fits).map(Literal::try_clone))?;
                let accepted =
                    (!fitting.is_empty()).then(|| accept(&Term::In(name.clone(), fitting)));
                Ok(Accepted { certain: None, ..accepted.ok_or(error)?? })
            }),
            (_, term) => accept(term),
        };
        self.0.try_reserve(1)?;
        let accepted = match self.0.entry((leaf.index, value_type)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(without_setbacks(|| Ok(make()))?),
        };
        let (accepted, mut places) = (accepted.as_ref().map_err(Clone::clone)?, Vec::new());
        let fits = add_places(&Literal::String(value.into()), subject, &mut places).is_ok();
        // CHAR is padded by some engines only.
        if !fits || value_type.kind == TypeKind::Char {
            return Ok(None);
        }
        // The text may have several places. Engines parse it to the first of them for a
        // floating-point type, and to the last for any other.
        let place =
            if subject.kind() == ValueKind::Double { places.first() } else { places.last() };
        let key = match place {
            Some(Place(from, to)) if from < to && value_type.kind != TypeKind::Float => {
                from.borrowed()
            }
            _ => return Ok(Some(Verdict::Some)),
        };
        if overflows(value_type, key) {
            return Ok(Some(Verdict::Some));
        }
        let may = accepted.possible.as_ref().is_some_and(|set| set.covers(key, key));
        let must = accepted.certain.as_ref().is_some_and(|set| set.covers(key, key));
        Ok(Some(Verdict::of(may, may && must)))
    }
}

/// Whether a value is too large or too long for its type, so that engines cut it or read it as
/// NULL.
fn overflows(of: ValueType, value: Key<&[u8]>) -> bool {
    match (of.kind, value) {
        (TypeKind::Byte, Key::Number(number)) => i8::try_from(number).is_err(),
        (TypeKind::Short, Key::Number(number)) => i16::try_from(number).is_err(),
        (TypeKind::Int, Key::Number(number)) => i32::try_from(number).is_err(),
        (TypeKind::Long, Key::Number(number)) => i64::try_from(number).is_err(),
        (TypeKind::Decimal, Key::Number(number)) => {
            number.unsigned_abs() >= 10u128.saturating_pow(of.precision)
        }
        (TypeKind::Varchar, Key::Bytes(text)) => {
            String::from_utf8_lossy(text).chars().count() > of.precision as usize
        }
        _ => false,
    }
}

/// The literal as text, as far as engines agree on how to print it.
fn printed(literal: &Literal) -> Result<Literal> {
    Ok(Literal::String(match literal {
        Literal::Boolean(flag) => flag.to_string().into(),
        Literal::Integer(value) => value.to_string().into(),
        Literal::Number(text) => vec_of(text.as_bytes())?,
        Literal::Date(days) if let Some(text) = date_text(*days) => text.into(),
        _ => return literal.try_clone(),
    }))
}
