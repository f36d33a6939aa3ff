//! Predicates and their results as messages.

use bytes::Bytes;

use super::{count_at, decode_lists};
use crate::lists::encode;
use crate::memory::{Gather, check_name, collected, vec_of};
use crate::orc::Scanner;
use crate::plan::{Column, Comparison, Finding, Literal, Predicate, Pruning, Reason, Term};
use crate::proto::predicate_term::Kind;
use crate::proto::{self, column_reference::Key, literal};
use crate::schema_version::{SCHEMA_VERSION, check_version};
use crate::{Result, ensure, error};

const MAX_VALUES: u64 = 2_000_000;

const COMPARISONS: [(Kind, Comparison); 6] = [
    (Kind::Equal, Comparison::Equal),
    (Kind::NotEqual, Comparison::NotEqual),
    (Kind::Less, Comparison::Less),
    (Kind::LessOrEqual, Comparison::LessOrEqual),
    (Kind::Greater, Comparison::Greater),
    (Kind::GreaterOrEqual, Comparison::GreaterOrEqual),
];

impl Predicate {
    pub fn to_message(&self) -> Result<proto::Predicate> {
        Ok(proto::Predicate {
            schema_version: SCHEMA_VERSION,
            terms: collected(self.terms()?.iter().map(term_to_message))?,
            absent_columns_are_null: self.absent_columns_are_null,
        })
    }

    pub fn from_message(message: &proto::Predicate) -> Result<Self> {
        check_version("predicate", message.schema_version.max(1))?;
        let mut predicate = Self::default();
        predicate.absent_columns_are_null = message.absent_columns_are_null;
        for (index, term) in message.terms.iter().enumerate() {
            let term = term_from_message(term);
            predicate.push(term.map_err(|error| error.within(format_args!("term {index}")))?)?;
        }
        predicate.terms()?;
        Ok(predicate)
    }

    /// The encoded `orcmeta.v1.Predicate`.
    pub fn encode(&self) -> Result<Vec<u8>> {
        encode(&self.to_message()?, 0)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        Self::check_size(bytes, &[])?;
        let message: proto::Predicate = decode_lists("predicate", bytes)?;
        check_version("predicate", message.schema_version)?;
        Self::from_message(&message)
    }

    /// Refuses the predicate at `path` in a message if decoding it would allocate too much.
    pub(super) fn check_size(message: &[u8], path: &[&[u32]]) -> Result<()> {
        let count = |within: &[&[u32]]| count_at(Scanner::new(message), &[path, within].concat());
        let (terms, most) = (count(&[&[2]])?, Self::MAX_TERMS);
        ensure!(
            terms <= most as u64,
            LimitExceeded,
            "a predicate may have at most {most} terms, not {terms}"
        );
        let values = count(&[&[2], &[3]])?;
        ensure!(
            values <= MAX_VALUES,
            LimitExceeded,
            "an encoded predicate may have at most {MAX_VALUES} literals, not {values}"
        );
        Ok(())
    }
}

fn term_to_message(term: &Term) -> Result<proto::PredicateTerm> {
    let on = |kind: Kind, column: &Column, values| proto::PredicateTerm {
        kind: kind.into(),
        column: Some(column.to_message()),
        values,
        operands: 0,
    };
    let of = |kind: Kind, operands| proto::PredicateTerm {
        kind: kind.into(),
        operands,
        ..Default::default()
    };
    Ok(match term {
        Term::Compare(column, comparison, value) => {
            let pair = COMPARISONS.iter().find(|pair| pair.1 == *comparison);
            on(pair.map_or(Kind::Unspecified, |pair| pair.0), column, vec![value.try_to_message()?])
        }
        Term::Between(column, low, high) => {
            on(Kind::Between, column, vec![low.try_to_message()?, high.try_to_message()?])
        }
        Term::In(column, values) => {
            on(Kind::In, column, collected(values.iter().map(Literal::try_to_message))?)
        }
        Term::IsNull(column) => on(Kind::IsNull, column, Vec::new()),
        Term::StartsWith(column, prefix) => {
            on(Kind::StartsWith, column, vec![Literal::String(vec_of(prefix)?).into_message()])
        }
        Term::Unknown => of(Kind::Unknown, 0),
        Term::And(operands) => of(Kind::And, *operands),
        Term::Or(operands) => of(Kind::Or, *operands),
        Term::Not => of(Kind::Not, 0),
        Term::AnyElement => of(Kind::AnyElement, 0),
    })
}

fn term_from_message(term: &proto::PredicateTerm) -> Result<Term> {
    let missing = || error!(InvalidArgument, "it needs a column");
    let column = || Column::from_message(term.column.as_ref().ok_or_else(missing)?);
    let values = collected(term.values.iter().map(Literal::from_message))?;
    Term::from_parts(term.kind, column, values, term.operands)
}

impl Term {
    /// A term from the fields that its message and its C form share.
    pub(crate) fn from_parts(
        number: i32,
        column: impl FnOnce() -> Result<Column>,
        mut values: Vec<Literal>,
        operands: u32,
    ) -> Result<Self> {
        let kind = Kind::try_from(number).ok().filter(|&kind| kind != Kind::Unspecified);
        let kind = kind.ok_or_else(|| error!(Unsupported, "there is no kind of term {number}"))?;
        let name = kind.as_str_name().trim_start_matches("KIND_");
        let comparison = COMPARISONS.iter().find(|pair| pair.0 == kind);
        Ok(match (kind, comparison, values.len()) {
            (_, Some(pair), 1) => Self::Compare(column()?, pair.1, values.remove(0)),
            (Kind::Between, _, 2) => Self::Between(column()?, values.remove(0), values.remove(0)),
            (Kind::In, _, _) => Self::In(column()?, values),
            (Kind::IsNull, _, 0) => Self::IsNull(column()?),
            (Kind::StartsWith, _, 1) => match values.remove(0) {
                Literal::String(prefix) => Self::StartsWith(column()?, prefix),
                _ => return Err(error!(InvalidArgument, "{name} takes a string")),
            },
            (Kind::Unknown, _, 0) => Self::Unknown,
            (Kind::And, _, 0) => Self::And(operands),
            (Kind::Or, _, 0) => Self::Or(operands),
            (Kind::Not, _, 0) => Self::Not,
            (Kind::AnyElement, _, 0) => Self::AnyElement,
            (_, _, count) => {
                return Err(error!(InvalidArgument, "{name} cannot take {count} values"));
            }
        })
    }
}

impl Column {
    pub fn to_message(&self) -> proto::ColumnReference {
        let copy = |name: &[u8]| Bytes::copy_from_slice(name);
        let (key, position) = match self {
            Self::Id(id) => (Some(Key::Id(*id)), None),
            Self::Name(name) => (Some(Key::Name(copy(name))), None),
            Self::Path(path) => (Some(Key::Path(copy(path))), None),
            Self::Position(position) => (None, Some(*position)),
            Self::NameOrPosition(name, position) => (Some(Key::Name(copy(name))), Some(*position)),
        };
        proto::ColumnReference { key, position }
    }

    pub fn from_message(message: &proto::ColumnReference) -> Result<Self> {
        if let Some(Key::Name(name) | Key::Path(name)) = &message.key {
            check_name(name, "a column's name")?;
        }
        Ok(match (&message.key, message.position) {
            (Some(Key::Id(id)), None) => Self::Id(*id),
            (Some(Key::Name(name)), None) => Self::Name(name.to_vec()),
            (Some(Key::Path(path)), None) => Self::Path(path.to_vec()),
            (None, Some(position)) => Self::Position(position),
            (Some(Key::Name(name)), Some(position)) => {
                Self::NameOrPosition(name.to_vec(), position)
            }
            _ => {
                return Err(error!(
                    InvalidArgument,
                    "a column needs an id, a path, or a name, a position or both"
                ));
            }
        })
    }
}

impl Literal {
    /// The encoded `orcmeta.v1.AggregateResult`.
    pub fn encode_result(&self) -> Result<Vec<u8>> {
        let value = Some(self.try_to_message()?);
        encode(&proto::AggregateResult { schema_version: SCHEMA_VERSION, value }, 0)
    }

    pub fn decode_result(bytes: &[u8]) -> Result<Self> {
        let message: proto::AggregateResult = decode_lists("result of an aggregate", bytes)?;
        check_version("result of an aggregate", message.schema_version)?;
        Self::checked(&message.value.unwrap_or_default())
    }

    /// Decodes and validates a literal that is not part of a predicate. Those in a predicate are
    /// validated by the predicate.
    pub(super) fn checked(message: &proto::Literal) -> Result<Self> {
        let value = Self::from_message(message)?;
        value.check().map(|()| value)
    }

    pub fn to_message(&self) -> proto::Literal {
        self.clone().into_message()
    }

    /// The same, but lack of memory is an error.
    pub(super) fn try_to_message(&self) -> Result<proto::Literal> {
        self.try_clone().map(Self::into_message)
    }

    fn into_message(self) -> proto::Literal {
        use literal::{Decimal, Time, Value};
        let value = match self {
            Self::Null => Value::NullValue(true),
            Self::Boolean(value) => Value::BooleanValue(value),
            Self::Integer(value) => Value::IntegerValue(value),
            Self::Float(value) => Value::FloatValue(value),
            Self::Double(value) => Value::DoubleValue(value),
            Self::Decimal { unscaled, scale } => Value::DecimalValue(Decimal {
                low: unscaled as u64,
                high: (unscaled >> 64) as i64,
                scale,
            }),
            Self::Number(text) => Value::NumberValue(text),
            Self::String(bytes) => Value::StringValue(bytes.into()),
            Self::Date(days) => Value::DateValue(days),
            Self::Timestamp { seconds, nanos } => Value::TimestampValue(Time { seconds, nanos }),
            Self::Instant { seconds, nanos } => Value::InstantValue(Time { seconds, nanos }),
        };
        proto::Literal { value: Some(value) }
    }

    /// A literal with no value may be of a later kind, so it is refused rather than read as NULL.
    pub fn from_message(message: &proto::Literal) -> Result<Self> {
        use literal::{Decimal, Time, Value};
        let missing =
            || error!(Unsupported, "a literal has no value of a kind that this release knows");
        Ok(match *message.value.as_ref().ok_or_else(missing)? {
            Value::NullValue(_) => Self::Null,
            Value::BooleanValue(value) => Self::Boolean(value),
            Value::IntegerValue(value) => Self::Integer(value),
            Value::FloatValue(value) => Self::Float(value),
            Value::DoubleValue(value) => Self::Double(value),
            Value::DecimalValue(Decimal { low, high, scale }) => {
                Self::Decimal { unscaled: i128::from(high) << 64 | i128::from(low), scale }
            }
            Value::NumberValue(ref text) => Self::Number(text.clone()),
            Value::StringValue(ref bytes) => Self::String(vec_of(bytes)?),
            Value::DateValue(days) => Self::Date(days),
            Value::TimestampValue(Time { seconds, nanos }) => Self::Timestamp { seconds, nanos },
            Value::InstantValue(Time { seconds, nanos }) => Self::Instant { seconds, nanos },
        })
    }
}

pub(super) fn reason_from_message(number: i32) -> Result<Reason> {
    Reason::from_number(number as u32)
        .ok_or_else(|| error!(Unsupported, "there is no reason {number}"))
}

impl Pruning {
    pub fn to_message(&self) -> Result<proto::PruneResult> {
        let findings = || self.findings.iter();
        Ok(proto::PruneResult {
            schema_version: SCHEMA_VERSION,
            stripes: vec_of(&self.stripes)?,
            stripe_count: self.stripe_count,
            ruled_out_by_file: self.ruled_out_by_file,
            finding_stripes: findings().map(|finding| finding.stripe).try_vec()?,
            finding_columns: findings().map(|finding| finding.column).try_vec()?,
            finding_reasons: findings().map(|finding| finding.reason as i32).try_vec()?,
        })
    }

    pub fn from_message(message: proto::PruneResult) -> Result<Self> {
        check_version("pruning result", message.schema_version)?;
        let proto::PruneResult { stripes, stripe_count, ruled_out_by_file, .. } = message;
        let (indexes, columns, reasons) =
            (message.finding_stripes, message.finding_columns, message.finding_reasons);
        ensure!(
            stripe_count <= i64::MAX as u64,
            OutOfRange,
            "a stripe_count of {stripe_count} is impossible"
        );
        if let Some(index) = stripes.iter().chain(&indexes).find(|&&index| index >= stripe_count) {
            let hint =
                if index.swap_bytes() < stripe_count { "; its bytes look swapped" } else { "" };
            return Err(error!(
                OutOfRange,
                "there is no stripe {index} among {stripe_count}{hint}"
            ));
        }
        ensure!(
            stripes.is_sorted_by(|a, b| a < b) && indexes.is_sorted(),
            Corrupt,
            "the stripes are out of order"
        );
        ensure!(
            indexes.len() == columns.len() && indexes.len() == reasons.len(),
            Corrupt,
            "the lists of findings differ in length"
        );
        let findings =
            indexes.into_iter().zip(columns).zip(reasons).map(|((stripe, column), number)| {
                Ok(Finding { stripe, column, reason: reason_from_message(number)? })
            });
        Ok(Self { stripes, stripe_count, ruled_out_by_file, findings: collected(findings)? })
    }

    /// The encoded `orcmeta.v1.PruneResult`.
    pub fn encode(&self) -> Result<Vec<u8>> {
        encode(&self.to_message()?, 0)
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        Self::from_message(decode_lists("pruning result", bytes)?)
    }
}
