//! The values of a column that pass one condition.
//!
//! Engines disagree on some comparisons, and a table's column may have had another type when a file
//! was written. Each way to evaluate a comparison is called a *reading*. A value is *possible* if
//! it passes under some reading, and *certain* if it passes under all.

use super::literal::{Subject, add_places, is_nan};
use super::text_order::{as_text, prints_as};
use crate::memory::{Gather, Grow, collected, reserve};
use crate::plan::ranges::{Outcomes, Place, Ranges};
use crate::plan::{Comparison, Literal, Term};
use crate::tail::ValueKind;
use crate::{Result, ensure};

/// The values that pass a condition, leaving nulls aside. The default accepts none.
#[derive(Clone, Debug, Default)]
pub(crate) struct Accepted {
    /// The values that pass under some reading, or `None` if no value can pass. Empty ranges say
    /// less than `None`: they rule out only zones with bounds, because a zone without bounds may
    /// hold a NaN or a padded CHAR, which follow no order.
    pub(in crate::plan) possible: Option<Ranges>,
    /// The values that pass under every reading. Like `possible`, it proves nothing of a zone
    /// without bounds.
    pub(in crate::plan) certain: Option<Ranges>,
    /// Every value passes, even one that follows no order, as under IS NOT NULL.
    pub(in crate::plan) any_value: bool,
    /// The possible values come from `=` or IN, so a Bloom filter can be asked for each. NaN is in
    /// no range and has no one hash, so a condition that it may pass is no lookup.
    pub(in crate::plan) is_lookup: bool,
}

impl Accepted {
    /// What passes `term`, or if `negated` its negation.
    pub(in crate::plan) fn by(term: &Term, subject: Subject, negated: bool) -> Result<Self> {
        let compare =
            |comparison, literal| compared(subject, outcomes(comparison, negated), literal);
        Ok(match term {
            Term::Compare(_, comparison, literal) => compare(*comparison, literal)?,
            Term::Between(_, low, high) => {
                let low = compare(Comparison::GreaterOrEqual, low)?;
                Self::join([low, compare(Comparison::LessOrEqual, high)?], !negated)?
            }
            Term::In(_, literals) if !negated => listed(subject, literals)?,
            Term::In(_, literals) => {
                let others = literals.iter().map(|literal| compare(Comparison::Equal, literal));
                Self::join(collected(others)?, true)?
            }
            Term::StartsWith(_, prefix) => {
                let is_text = matches!(subject.kind(), ValueKind::String | ValueKind::Binary);
                ensure!(is_text, InvalidArgument, "only strings can be tested for a prefix");
                Self::exactly(Ranges::starting_with(prefix, negated)?)
            }
            _ if negated => Self { any_value: true, ..Self::exactly(Ranges::all()) },
            _ => Self::default(),
        })
    }

    /// The values on which all readings agree.
    pub(super) fn exactly(values: Ranges) -> Self {
        Self { possible: Some(values.clone()), certain: Some(values), ..Self::default() }
    }

    /// The AND of `parts` if `all`, and otherwise their OR.
    pub(super) fn join(parts: impl IntoIterator<Item = Self>, all: bool) -> Result<Self> {
        let both = |a: bool, b: bool| if all { a && b } else { a || b };
        let (mut possible, mut certain) = (Vec::new(), Vec::new());
        let (mut has_possible, mut has_certain, mut any_value) = (all, all, all);
        // An AND is a lookup if any part is, since only that part's values can pass. An OR is a
        // lookup only if every part that can pass is one.
        let (mut is_lookup, mut readings_agree) = (!all, true);
        for part in parts {
            has_possible = both(has_possible, part.possible.is_some());
            has_certain = both(has_certain, part.certain.is_some());
            any_value = both(any_value, part.any_value);
            is_lookup = !both(!is_lookup, !part.is_lookup && part.possible.is_some());
            readings_agree &= part.readings_agree();
            possible.try_extend(part.possible)?;
            certain.try_extend(part.certain)?;
        }
        if readings_agree {
            certain.clear();
        }
        let possible = has_possible.then(|| Ranges::join(possible, all)).transpose()?;
        let certain = match readings_agree {
            true => possible.clone(),
            false => has_certain.then(|| Ranges::join(certain, all)).transpose()?,
        };
        Ok(Self { is_lookup: is_lookup && has_possible, possible, certain, any_value })
    }

    /// Whether `possible` and `certain` are the same set, which saves joining long lists twice.
    fn readings_agree(&self) -> bool {
        match (&self.possible, &self.certain) {
            (Some(possible), Some(certain)) => possible.is_clone_of(certain),
            (possible, certain) => possible.is_none() && certain.is_none(),
        }
    }

    pub(in crate::plan) fn memory_bytes(&self) -> usize {
        let certain = self.certain.iter().filter(|_| !self.readings_agree());
        self.possible.iter().chain(certain).map(Ranges::memory_bytes).sum()
    }
}

/// The values that compare with `literal` in one of the accepted ways.
fn compared(subject: Subject, outcomes: Outcomes, literal: &Literal) -> Result<Accepted> {
    let mut places = Vec::new();
    add_places(literal, subject, &mut places)?;
    let is_equality = outcomes == [false, true, false];
    let is_lookup = is_equality && !places.iter().any(is_nan);
    let mut readings: Vec<_> =
        places.into_iter().map(|place| Ranges::around(place, outcomes)).collect();
    let mut is_ever_certain = true;
    let text = subject.text_to_compare(literal);
    match text.map(|text| as_text(subject.value_type, text, outcomes)).transpose()? {
        Some(Some(as_text)) => readings.extend(as_text),
        // However a number is printed, only an equal number can give equal text.
        Some(None) => {
            readings.extend((!is_equality).then(Ranges::all));
            is_ever_certain = false;
        }
        None => {}
    }
    if readings.is_empty() {
        return Ok(Accepted::default());
    }
    let certain = is_ever_certain.then(|| Ranges::join(readings.clone(), true)).transpose()?;
    let possible = match readings.len() {
        1 => readings.pop(),
        _ => Some(Ranges::join(readings, false)?),
    };
    Ok(Accepted { possible, certain, any_value: false, is_lookup })
}

/// The values that equal one of `literals`. It sorts them once, however many they are.
fn listed(subject: Subject, literals: &[Literal]) -> Result<Accepted> {
    let mut places = Vec::new();
    reserve(&mut places, literals.len())?;
    // While every literal has had one reading, `places` serves for the certain values too.
    let mut certain: Option<Vec<Place>> = None;
    for literal in literals {
        let start = places.len();
        add_places(literal, subject, &mut places)?;
        let is_ever_certain = subject
            .text_to_compare(literal)
            .is_none_or(|text| subject.kind() == ValueKind::Integer && prints_as(text).is_some());
        if certain.is_none() && is_ever_certain && places.len() <= start + 1 {
            continue;
        }
        let common = places[start..].iter().cloned().reduce(Place::intersection);
        let certain = match &mut certain {
            Some(certain) => certain,
            // Only numbers have several readings, so no text is copied here.
            None => certain.insert(places[..start].iter().cloned().try_vec()?),
        };
        certain.try_extend(common.filter(|_| is_ever_certain))?;
    }
    if places.is_empty() {
        return Ok(Accepted::default());
    }
    let is_lookup = !places.iter().any(is_nan);
    let possible = Ranges::at_any(places)?;
    let certain = Some(certain.map_or_else(|| Ok(possible.clone()), Ranges::at_any)?);
    Ok(Accepted { possible: Some(possible), certain, any_value: false, is_lookup })
}

pub(super) fn outcomes(comparison: Comparison, negated: bool) -> Outcomes {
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
