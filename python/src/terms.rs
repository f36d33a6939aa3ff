//! Builds a predicate from the list of terms that `orcmeta._filter` makes of a filter.

use orcmeta::plan::{Column, Comparison, Literal, Predicate, Term};
use orcmeta_lake::PlanError;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyInt};

use crate::call::raise;

/// An operator, the names that lead to its column, and its literals.
pub type Step<'py> = (String, Vec<String>, Vec<Bound<'py, PyAny>>);

const SECOND_NANOS: i128 = 1_000_000_000;

pub fn predicate(steps: Vec<Step<'_>>) -> PyResult<Predicate> {
    let terms = steps.into_iter().map(term).collect::<PyResult<Vec<_>>>()?;
    Predicate::new(terms).map_err(|error| raise(PlanError::Query(error)))
}

fn term((operator, names, values): Step<'_>) -> PyResult<Term> {
    let column = match &names[..] {
        [name] => Column::Name(name.clone().into()),
        names => Column::nested(names),
    };
    let mut values = values.iter().map(literal).collect::<PyResult<Vec<_>>>()?;
    let comparison = match (&*operator, &mut values[..]) {
        ("and", _) => return Ok(Term::And(2)),
        ("or", _) => return Ok(Term::Or(2)),
        ("not", _) => return Ok(Term::Not),
        ("true", _) => return Ok(Term::And(0)),
        ("unknown", _) => return Ok(Term::Unknown),
        ("is_null", _) => return Ok(Term::IsNull(column)),
        ("is_in", _) => return Ok(Term::In(column, values)),
        ("starts_with", [Literal::String(prefix)]) => {
            return Ok(Term::StartsWith(column, std::mem::take(prefix)));
        }
        ("equal", [_]) => Comparison::Equal,
        ("not_equal", [_]) => Comparison::NotEqual,
        ("less", [_]) => Comparison::Less,
        ("less_equal", [_]) => Comparison::LessOrEqual,
        ("greater", [_]) => Comparison::Greater,
        ("greater_equal", [_]) => Comparison::GreaterOrEqual,
        _ => return Err(PyValueError::new_err(format!("{operator:?} is no term"))),
    };
    Ok(Term::Compare(column, comparison, values.remove(0)))
}

/// Decimals come as their text, and dates and times as a unit and a count of it since 1970.
fn literal(value: &Bound<'_, PyAny>) -> PyResult<Literal> {
    Ok(if value.is_none() {
        Literal::Null
    } else if value.is_instance_of::<PyBool>() {
        Literal::Boolean(value.extract()?)
    } else if value.is_instance_of::<PyInt>() {
        Literal::Integer(value.extract()?)
    } else if value.is_instance_of::<PyFloat>() {
        Literal::Double(value.extract()?)
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        Literal::String(bytes.as_bytes().into())
    } else if let Ok(text) = value.extract() {
        Literal::Number(text)
    } else {
        let (unit, count): (String, i64) = value.extract()?;
        let unit_nanos = match &*unit {
            "day" => return Ok(Literal::Date(count)),
            "s" => SECOND_NANOS,
            "ms" => 1_000_000,
            "us" => 1_000,
            _ => 1,
        };
        let nanos = i128::from(count) * unit_nanos;
        let (seconds, nanos) = (nanos.div_euclid(SECOND_NANOS), nanos.rem_euclid(SECOND_NANOS));
        Literal::Timestamp { seconds: seconds as i64, nanos: nanos as u32 }
    })
}
