//! Seeded predicates whose literals sit on and beside a file's own values, where mistakes show.

use std::cmp::Ordering;

use chrono::DateTime;
use fastrand::Rng;
use orcmeta::plan::{Comparison, Literal};

use crate::model::{Condition, Constant, DAY, Meaning, Tree};
use crate::rows::{Scan, Value, extreme};

const SECOND: i128 = 1_000_000_000;

pub struct Random<'a> {
    pub rng: Rng,
    scan: &'a Scan,
    /// By field: each stripe's least and greatest value, and a few more.
    samples: Vec<Vec<Value>>,
    /// Whether literals may have another type than their column.
    pub mixes_types: bool,
    /// Whether literals may have a type that the column could have been changed to.
    pub changes_types: bool,
}

impl<'a> Random<'a> {
    pub fn new(scan: &'a Scan, seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let mut samples = vec![Vec::new(); scan.fields.len()];
        for stripe in &scan.stripes {
            for (cells, samples) in stripe.iter().zip(&mut samples) {
                let ends =
                    [Ordering::Less, Ordering::Greater].map(|side| extreme(cells.values(), side));
                let other = rng.choice(&cells.distinct).filter(|value| **value != Value::Null);
                samples.extend(ends.into_iter().chain([other]).flatten().cloned());
            }
        }
        Self { rng, scan, samples, mixes_types: true, changes_types: false }
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    pub fn tree(&mut self, depth: u32, favourite: usize) -> Tree {
        if depth == 0 {
            let other = self.rng.usize(..self.scan.fields.len());
            return match self.rng.u8(..12) {
                0 => Tree::Unknown,
                1..8 => self.leaf(favourite),
                _ => self.leaf(other),
            };
        }
        let count = self.pick(&[0, 1, 2, 2, 2, 2, 2, 2, 3, 3]);
        let parts = (0..count).map(|_| self.tree(depth - 1, favourite)).collect();
        let tree = if self.rng.bool() { Tree::And(parts) } else { Tree::Or(parts) };
        if self.rng.u8(..3) == 0 { Tree::Not(tree.into()) } else { tree }
    }

    /// One condition, perhaps negated.
    pub fn leaf(&mut self, field: usize) -> Tree {
        use Comparison::*;
        let kind = &*self.scan.fields[field].kind;
        let condition = match self.rng.u8(..12) {
            _ if matches!(kind, "STRUCT" | "LIST" | "MAP" | "UNION" | "Geometry" | "Geography") => {
                Condition::IsNull
            }
            0 => Condition::IsNull,
            1 | 2 => Condition::Between(self.constant(field).into(), self.constant(field).into()),
            3 | 4 => Condition::In(
                (0..self.rng.usize(..=12).pow(2) / 10).map(|_| self.constant(field)).collect(),
            ),
            5 | 6 if let Value::Bytes(bytes) = self.value(field) => Condition::StartsWith(
                bytes[..bytes.len().saturating_sub(self.pick(&[0, 0, 1, 2, 500]))].to_vec(),
            ),
            _ => Condition::Compare(
                self.pick(&[Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual]),
                self.constant(field),
            ),
        };
        let leaf = Tree::On(field, condition);
        if self.rng.u8(..3) == 0 { Tree::Not(leaf.into()) } else { leaf }
    }

    fn value(&mut self, field: usize) -> Value {
        let kind = &*self.scan.fields[field].kind;
        let sample = self.rng.choice(&self.samples[field]).cloned().unwrap_or(match kind {
            "FLOAT" | "DOUBLE" => Value::Real(0.0),
            "STRING" | "CHAR" | "VARCHAR" | "BINARY" => Value::Bytes(Vec::new()),
            _ => Value::Whole(0),
        });
        match sample {
            _ if kind == "BOOLEAN" => Value::Whole(self.rng.i128(0..2)),
            same if self.rng.u8(..3) > 0 => same,
            Value::Whole(nanos) if kind.starts_with("TIME") => Value::Whole(
                nanos + self.pick(&[-1, 1]) * self.pick(&[1, 1, 1_000_000, SECOND, 3600 * SECOND]),
            ),
            Value::Whole(whole) => Value::Whole(whole + self.pick(&[-1, 1])),
            Value::Real(real) => Value::Real(self.pick(&[
                real.next_up(),
                real.next_down(),
                -real,
                0.0,
                -0.0,
                f64::NAN,
                f64::INFINITY,
            ])),
            Value::Bytes(mut bytes) => {
                bytes.truncate(bytes.len().saturating_sub(self.rng.usize(..2)));
                bytes.extend(self.pick(&[&b""[..], b"\0", b" ", b"z", b"\xff"]));
                Value::Bytes(bytes)
            }
            other => other,
        }
    }

    fn constant(&mut self, field: usize) -> Constant {
        let (near, field) = (self.value(field), &self.scan.fields[field]);
        let (same, mixed) = (Meaning::Same(near.clone()), self.mixes_types && self.rng.bool());
        let scale = if field.kind == "DECIMAL" { field.scale } else { 0 };
        let (literal, meaning) = match (&near, &*field.kind) {
            _ if self.rng.u8(..60) == 0 => (Literal::Null, Meaning::Same(Value::Null)),
            (Value::Bytes(bytes), _) => (Literal::String(bytes.clone()), same),
            (&Value::Whole(flag), "BOOLEAN") => (Literal::Boolean(flag == 1), same),
            (&Value::Whole(days), "DATE") if mixed => {
                let nanos = days * DAY + self.pick(&[0, 0, 1, -1]);
                self.time(nanos, nanos % DAY == 0)
            }
            (&Value::Whole(days), "DATE") => (Literal::Date(days as i64), same),
            (&Value::Whole(nanos), "TIMESTAMP" | "TIMESTAMP_INSTANT")
                if self.changes_types && self.rng.u8(..4) == 0 =>
            {
                let day = nanos.div_euclid(DAY);
                (Literal::Date(day as i64), Meaning::Day(day * DAY))
            }
            (&Value::Whole(nanos), "TIMESTAMP" | "TIMESTAMP_INSTANT") => self.time(nanos, mixed),
            (&Value::Whole(whole), _) if mixed => match self.rng.u8(..4) {
                0 => self.decimal(whole, scale),
                1 if whole.abs() < 10i128.pow(37) => self.decimal(whole * 10 + 5, scale + 1),
                _ => self.binary(format!("{whole}e-{scale}").parse().unwrap()),
            },
            (&Value::Whole(whole), _) => match i64::try_from(whole) {
                Ok(integer) if scale == 0 => (Literal::Integer(integer), same),
                _ => (Literal::Decimal { unscaled: whole, scale: scale as i32 }, same),
            },
            (&Value::Real(real), kind) => {
                let printed =
                    if kind == "FLOAT" { (real as f32).to_string() } else { real.to_string() };
                let scale = printed.split_once('.').map_or(0, |(_, fraction)| fraction.len());
                match printed.replace('.', "").parse() {
                    Ok(digits) if mixed => self.decimal(digits, scale as u32),
                    _ if self.mixes_types => self.binary(real),
                    _ if kind == "FLOAT" => {
                        (Literal::Float(real as f32), Meaning::Float(real as f32))
                    }
                    _ => (Literal::Double(real), same),
                }
            }
            other => panic!("{other:?}"),
        };
        let near = match (&near, &meaning) {
            (Value::Real(_), &Meaning::Float(real)) => Value::Real(real.into()),
            _ => near,
        };
        Constant { literal, meaning, near }
    }

    fn binary(&mut self, real: f64) -> (Literal, Meaning) {
        match self.rng.u8(..4) {
            0 => (Literal::Float(real as f32), Meaning::Float(real as f32)),
            _ => (Literal::Double(real), Meaning::Double(real)),
        }
    }

    fn decimal(&mut self, digits: i128, scale: u32) -> (Literal, Meaning) {
        let mut text = format!("{digits:+0width$}", width = scale as usize + 2);
        text.insert(text.len() - scale as usize, '.');
        let literal = match (self.rng.u8(..4), i64::try_from(digits)) {
            (0, _) => Literal::Number(text),
            (1, _) if self.changes_types => {
                let text =
                    text.trim_start_matches(self.pick(&['+', '+', '+', ' '])).trim_end_matches('.');
                return (Literal::String(text.into()), Meaning::Text(digits, scale, text.into()));
            }
            (2, Ok(integer)) if scale == 0 => Literal::Integer(integer),
            _ => Literal::Decimal { unscaled: digits, scale: scale as i32 },
        };
        (literal, Meaning::Decimal(digits, scale))
    }

    fn time(&mut self, time: i128, may_be_text: bool) -> (Literal, Meaning) {
        let (seconds, nanos) = (time.div_euclid(SECOND) as i64, time.rem_euclid(SECOND) as u32);
        let literal = match DateTime::from_timestamp(seconds, nanos) {
            Some(time) if may_be_text && self.rng.bool() => {
                Literal::String(time.naive_utc().to_string().into())
            }
            _ => Literal::Timestamp { seconds, nanos },
        };
        (literal, Meaning::Nanos(time))
    }
}
