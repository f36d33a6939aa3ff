//! What predicates mean, row by row. It shares no code with the library.
//!
//! Where engines differ, a condition has a set of truth values, one for each way to evaluate it.

use std::cmp::Ordering;

use num_bigint::BigInt;
use orcmeta::plan::{Column, Comparison, Literal, Predicate, Term};

use crate::rows::{Cells, Field, Value};

pub const TRUE: u8 = 1;
const FALSE: u8 = 2;
const NULL: u8 = 4;
pub const DAY: i128 = 86_400_000_000_000;

#[derive(Clone, Debug)]
pub enum Meaning {
    /// A value of the column's own type, or NULL.
    Same(Value),
    /// Digits and a scale.
    Decimal(i128, u32),
    Double(f64),
    Float(f32),
    Nanos(i128),
    /// A string that holds these digits and this scale. The table's column may have become a string.
    Text(i128, u32, String),
    /// A date, as its midnight. The table's timestamp column may have become a date.
    Day(i128),
}

#[derive(Clone, Debug)]
pub struct Constant {
    pub literal: Literal,
    pub meaning: Meaning,
    /// A value of the column's type next to it.
    pub near: Value,
}

#[derive(Clone, Debug)]
pub enum Condition {
    Compare(Comparison, Constant),
    Between(Box<Constant>, Box<Constant>),
    In(Vec<Constant>),
    IsNull,
    StartsWith(Vec<u8>),
}

#[derive(Clone, Debug)]
pub enum Tree {
    /// On the field at this index.
    On(usize, Condition),
    Unknown,
    Not(Box<Tree>),
    And(Vec<Tree>),
    Or(Vec<Tree>),
}

/// `digits` / 10^`scale` against a double, without rounding.
fn exact_order(digits: i128, scale: u32, real: f64) -> Option<Ordering> {
    if !real.is_finite() {
        return 0.0.partial_cmp(&real);
    }
    let (biased, fraction) =
        ((real.to_bits() >> 52 & 0x7ff) as u32, real.to_bits() as i64 & ((1 << 52) - 1));
    let mantissa = (fraction + (i64::from(biased > 0) << 52)) * real.signum() as i64;
    let right = (BigInt::from(mantissa) * BigInt::from(10).pow(scale)) << biased.max(1);
    Some((BigInt::from(digits) << 1075u32).cmp(&right))
}

fn cast<F: std::str::FromStr<Err: std::fmt::Debug>>(digits: i128, scale: u32) -> F {
    format!("{digits}e-{scale}").parse().unwrap()
}

/// Ways in which engines print a number.
fn printed(value: &Value, scale: u32) -> Vec<String> {
    match *value {
        Value::Whole(whole) if scale > 0 => {
            let mut padded = format!("{whole:+0width$}", width = scale as usize + 2);
            padded.insert(padded.len() - scale as usize, '.');
            let padded = padded.trim_start_matches('+');
            vec![padded.into(), padded.trim_end_matches('0').trim_end_matches('.').into()]
        }
        Value::Whole(whole) => vec![whole.to_string()],
        Value::Real(real) => vec![format!("{real:?}"), format!("{real:E}")],
        _ => panic!("{value:?} is no number"),
    }
}

/// How `value` may compare with `meaning`; `None` is IEEE's "unordered".
fn orders(value: &Value, field: &Field, meaning: &Meaning) -> Vec<Option<Ordering>> {
    let scale = if field.kind == "DECIMAL" { field.scale } else { 0 };
    let is_nan = matches!(value, Value::Real(real) if real.is_nan());
    let narrowed = |real: f64| if field.kind == "FLOAT" { f64::from(real as f32) } else { real };
    let mut orders = match (value, meaning) {
        (_, Meaning::Text(digits, own, text)) => {
            let as_text = printed(value, scale).into_iter().map(|printed| Some(printed.cmp(text)));
            return orders(value, field, &Meaning::Decimal(*digits, *own))
                .into_iter()
                .chain(as_text)
                .collect();
        }
        (&Value::Whole(nanos), Meaning::Day(midnight)) => {
            vec![nanos.partial_cmp(midnight), (nanos - nanos.rem_euclid(DAY)).partial_cmp(midnight)]
        }
        (_, Meaning::Same(other)) => vec![value.partial_cmp(other)],
        (&Value::Whole(whole), Meaning::Nanos(nanos)) => {
            vec![(whole * if field.kind == "DATE" { DAY } else { 1 }).partial_cmp(nanos)]
        }
        (&Value::Whole(whole), &Meaning::Decimal(digits, own)) => {
            let ten = BigInt::from(10);
            vec![(whole * ten.pow(own)).partial_cmp(&(digits * ten.pow(scale)))]
        }
        (&Value::Whole(whole), &Meaning::Double(real)) => {
            vec![exact_order(whole, scale, real), cast::<f64>(whole, scale).partial_cmp(&real)]
        }
        (&Value::Whole(whole), &Meaning::Float(real)) => {
            vec![
                exact_order(whole, scale, real.into()),
                cast::<f32>(whole, scale).partial_cmp(&real),
            ]
        }
        (&Value::Real(real), &Meaning::Decimal(digits, own)) => {
            let exact = exact_order(digits, own, real).map(Ordering::reverse);
            vec![
                exact,
                real.partial_cmp(&cast(digits, own)),
                real.partial_cmp(&narrowed(cast(digits, own))),
            ]
        }
        (Value::Real(real), &Meaning::Double(other)) => {
            vec![real.partial_cmp(&other), real.partial_cmp(&narrowed(other))]
        }
        (Value::Real(real), &Meaning::Float(other)) => vec![real.partial_cmp(&other.into())],
        _ => panic!("{value:?} against {meaning:?}"),
    };
    // Other engines sort NaN first or last, and equal to itself.
    if orders.contains(&None) {
        let both = is_nan
            && match *meaning {
                Meaning::Same(Value::Real(real)) | Meaning::Double(real) => real.is_nan(),
                Meaning::Float(real) => real.is_nan(),
                _ => false,
            };
        orders.extend(
            if both { [Ordering::Equal; 2] } else { [Ordering::Less, Ordering::Greater] }.map(Some),
        );
    }
    orders
}

fn truth(holds: bool) -> u8 {
    if holds { TRUE } else { FALSE }
}

fn compare(value: &Value, field: &Field, comparison: Comparison, constant: &Constant) -> u8 {
    if *value == Value::Null || matches!(constant.meaning, Meaning::Same(Value::Null)) {
        return NULL;
    }
    orders(value, field, &constant.meaning).into_iter().fold(0, |set, order| {
        set | truth(match comparison {
            Comparison::Equal => order.is_some_and(Ordering::is_eq),
            Comparison::NotEqual => order.is_none_or(Ordering::is_ne),
            Comparison::Less => order.is_some_and(Ordering::is_lt),
            Comparison::LessOrEqual => order.is_some_and(Ordering::is_le),
            Comparison::Greater => order.is_some_and(Ordering::is_gt),
            Comparison::GreaterOrEqual => order.is_some_and(Ordering::is_ge),
        })
    })
}

fn not(set: u8) -> u8 {
    set & NULL | (set & TRUE) << 1 | (set & FALSE) >> 1
}

fn and(a: u8, b: u8) -> u8 {
    let null = a & NULL != 0 && b & (TRUE | NULL) != 0 || b & NULL != 0 && a & TRUE != 0;
    a & b & TRUE | (a | b) & FALSE | if null { NULL } else { 0 }
}

fn or(a: u8, b: u8) -> u8 {
    not(and(not(a), not(b)))
}

impl Condition {
    fn truths(&self, value: &Value, field: &Field) -> u8 {
        let compare = |comparison, constant: &Constant| compare(value, field, comparison, constant);
        match (self, value) {
            (Self::Compare(comparison, constant), _) => compare(*comparison, constant),
            (Self::Between(low, high), _) => and(
                compare(Comparison::GreaterOrEqual, low),
                compare(Comparison::LessOrEqual, high),
            ),
            (Self::In(list), _) => {
                list.iter().map(|constant| compare(Comparison::Equal, constant)).fold(FALSE, or)
            }
            (Self::IsNull, _) => truth(*value == Value::Null),
            (Self::StartsWith(prefix), Value::Bytes(bytes)) => truth(bytes.starts_with(prefix)),
            (Self::StartsWith(_), _) => NULL,
        }
    }
}

impl Tree {
    /// The truth values of each of `rows` rows, whose cells `cells` gives by field.
    pub fn truths<'a>(
        &self,
        fields: &[Field],
        rows: usize,
        cells: &dyn Fn(usize) -> &'a Cells,
    ) -> Vec<u8> {
        let join = |parts: &[Self], start, both: fn(u8, u8) -> u8| {
            parts.iter().fold(vec![start; rows], |sofar, part| {
                sofar
                    .into_iter()
                    .zip(part.truths(fields, rows, cells))
                    .map(|(a, b)| both(a, b))
                    .collect()
            })
        };
        match self {
            Self::On(field, condition) => {
                let Cells { distinct, rows } = cells(*field);
                let truths: Vec<_> =
                    distinct.iter().map(|value| condition.truths(value, &fields[*field])).collect();
                rows.iter().map(|&choice| truths[choice as usize]).collect()
            }
            Self::Unknown => vec![TRUE | FALSE | NULL; rows],
            Self::Not(inner) => inner.truths(fields, rows, cells).into_iter().map(not).collect(),
            Self::And(parts) => join(parts, TRUE, and),
            Self::Or(parts) => join(parts, FALSE, or),
        }
    }

    /// The values that its conditions mention.
    pub fn mentioned(&self) -> Vec<Value> {
        match self {
            Self::On(_, Condition::Compare(_, constant)) => vec![constant.near.clone()],
            Self::On(_, Condition::Between(low, high)) => vec![low.near.clone(), high.near.clone()],
            Self::On(_, Condition::In(list)) => {
                list.iter().map(|constant| constant.near.clone()).collect()
            }
            Self::On(_, Condition::StartsWith(prefix)) => {
                let mut past = prefix.clone();
                past.last_mut().into_iter().for_each(|last| *last = last.saturating_add(1));
                vec![Value::Bytes(prefix.clone()), Value::Bytes(past)]
            }
            Self::On(_, Condition::IsNull) | Self::Unknown => Vec::new(),
            Self::Not(inner) => inner.mentioned(),
            Self::And(parts) | Self::Or(parts) => parts.iter().flat_map(Self::mentioned).collect(),
        }
    }

    pub fn predicate(&self, fields: &[Field]) -> Predicate {
        Predicate::new(self.terms(fields)).unwrap()
    }

    fn terms(&self, fields: &[Field]) -> Vec<Term> {
        let after = |parts: &[Self], last| {
            parts.iter().flat_map(|part| part.terms(fields)).chain([last]).collect()
        };
        match self {
            Self::On(field, condition) => {
                let (column, literal) =
                    (Column::Id(fields[*field].id), |constant: &Constant| constant.literal.clone());
                vec![match condition {
                    Condition::Compare(comparison, constant) => {
                        Term::Compare(column, *comparison, literal(constant))
                    }
                    Condition::Between(low, high) => {
                        Term::Between(column, literal(low), literal(high))
                    }
                    Condition::In(list) => Term::In(column, list.iter().map(literal).collect()),
                    Condition::IsNull => Term::IsNull(column),
                    Condition::StartsWith(prefix) => Term::StartsWith(column, prefix.clone()),
                }]
            }
            Self::Unknown => vec![Term::Unknown],
            Self::Not(inner) => after(std::slice::from_ref(inner), Term::Not),
            Self::And(parts) => after(parts, Term::And(parts.len() as u32)),
            Self::Or(parts) => after(parts, Term::Or(parts.len() as u32)),
        }
    }
}
