//! Conditions on rows, independent of any file.
//!
//! A predicate is a flat list in postfix order, so nothing that walks, copies or drops one
//! recurses.

pub(crate) mod column;
mod lists;
mod merge;
pub(super) mod number;
pub(super) mod time;

use std::fmt;
use std::hash::{Hash, Hasher};

use crate::memory::{check_name, collected, reserve, text_of, vec_of};
use crate::{Quoted, Result, ensure};
use lists::LongLists;

/// Names a column. In an ACID file, all but `Id` mean the user's columns, under `row`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Column {
    /// The ORC column id; the root is 0.
    Id(u32),
    /// A top-level field's name, taken as it is.
    Name(Vec<u8>),
    /// Field names joined by dots; backticks quote a name. In an ACID file, a path that is not
    /// under `row` is tried from the root.
    Path(Vec<u8>),
    /// A top-level field's position, from 0.
    Position(u32),
    /// The position in a file whose fields are all called `_colN`, and the name in any other.
    NameOrPosition(Vec<u8>, u32),
}

impl Column {
    pub fn path(path: impl Into<Vec<u8>>) -> Self {
        Self::Path(path.into())
    }

    /// Fails if its name or path is too long.
    pub(crate) fn check(&self) -> Result<()> {
        match self {
            Self::Name(name) | Self::Path(name) | Self::NameOrPosition(name, _) => {
                check_name(name, "a column's name")
            }
            Self::Id(_) | Self::Position(_) => Ok(()),
        }
    }

    /// The path through the fields with these names, quoted where they need it.
    pub fn nested<N: AsRef<[u8]>>(names: impl IntoIterator<Item = N>) -> Self {
        let names = Vec::from_iter(names);
        Self::Path(crate::tail::or_panic(crate::tail::path_of(&mut names.iter().map(N::as_ref))))
    }

    /// Its name or path as it was given, or for a number the form that SQL has for a position.
    pub fn text(&self) -> Vec<u8> {
        match self {
            Self::Id(id) => format!("#{id}").into(),
            Self::Position(position) => format!("${}", u64::from(*position) + 1).into(),
            Self::Name(name) | Self::Path(name) | Self::NameOrPosition(name, _) => name.clone(),
        }
    }

    /// The names of the fields on the way to it. A column that is named by a number has none.
    pub fn steps(&self) -> Vec<Vec<u8>> {
        match self {
            Self::Id(_) | Self::Position(_) => Vec::new(),
            Self::Name(name) | Self::NameOrPosition(name, _) => vec![name.clone()],
            Self::Path(path) => {
                crate::tail::split_path(path).unwrap_or_else(|_| vec![path.clone()])
            }
        }
    }
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Id(id) => write!(f, "column {id}"),
            Self::Position(position) => write!(f, "the column at position {position}"),
            Self::Name(name) | Self::Path(name) | Self::NameOrPosition(name, _) => {
                write!(f, "column {}", Quoted(name))
            }
        }
    }
}

/// A value in a predicate, or the result of an aggregate.
#[derive(Clone, Debug, PartialEq)]
pub enum Literal {
    Null,
    Boolean(bool),
    Integer(i64),
    Float(f32),
    Double(f64),
    /// `unscaled` / 10^`scale`.
    Decimal {
        unscaled: i128,
        scale: i32,
    },
    /// A number of any size as SQL writes it, such as `-12.5` or `1e-3`.
    Number(String),
    /// Bytes for a string or binary column. For another type, text to read as that type.
    String(Vec<u8>),
    /// Days since 1970-01-01.
    Date(i64),
    /// A wall-clock time since 1970-01-01 00:00. Against a TIMESTAMP_INSTANT column it is UTC.
    Timestamp {
        seconds: i64,
        nanos: u32,
    },
    /// A point in time, for TIMESTAMP_INSTANT columns only.
    Instant {
        seconds: i64,
        nanos: u32,
    },
}

impl Literal {
    /// Reads SQL's `DATE '2024-01-05'`.
    pub fn parse_date(text: &str) -> Result<Self> {
        time::Moment::parse(text.as_bytes())?.date(text.as_bytes())
    }

    /// Reads SQL's `TIMESTAMP '2024-01-05 10:00:00.5+01:00'`. Time, seconds and zone are optional.
    pub fn parse_timestamp(text: &str) -> Result<Self> {
        Ok(time::Moment::parse(text.as_bytes())?.timestamp())
    }

    /// As `clone`, but lack of memory is an error.
    pub(crate) fn try_clone(&self) -> Result<Self> {
        Ok(match self {
            Self::Number(text) => Self::Number(text_of(text)?),
            Self::String(bytes) => Self::String(vec_of(bytes)?),
            small => small.clone(),
        })
    }

    /// The memory that its text takes.
    pub(crate) fn heap_bytes(&self) -> usize {
        match self {
            Self::Number(text) => text.capacity(),
            Self::String(bytes) => bytes.capacity(),
            _ => 0,
        }
    }

    pub(crate) fn check(&self) -> Result<()> {
        match self {
            Self::Timestamp { nanos, .. } | Self::Instant { nanos, .. } => ensure!(
                *nanos < 1_000_000_000,
                InvalidArgument,
                "a timestamp's nanoseconds must be below 1,000,000,000, not {nanos}"
            ),
            Self::Number(text) => drop(number::Number::parse(text.as_bytes())?),
            _ => {}
        }
        Ok(())
    }
}

impl Hash for Literal {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
        match self {
            Self::Null => {}
            Self::Boolean(value) => value.hash(state),
            Self::Integer(value) | Self::Date(value) => value.hash(state),
            // Adding zero gives both zeros, which are equal, the same bits.
            Self::Float(value) => (value + 0.0).to_bits().hash(state),
            Self::Double(value) => (value + 0.0).to_bits().hash(state),
            Self::Decimal { unscaled, scale } => (unscaled, scale).hash(state),
            Self::Number(text) => text.hash(state),
            Self::String(bytes) => bytes.hash(state),
            Self::Timestamp { seconds, nanos } | Self::Instant { seconds, nanos } => {
                (seconds, nanos).hash(state)
            }
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

impl Comparison {
    /// The comparison that says the same of swapped operands.
    #[must_use]
    pub fn swapped(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::LessOrEqual => Self::GreaterOrEqual,
            Self::Greater => Self::Less,
            Self::GreaterOrEqual => Self::LessOrEqual,
            Self::Equal | Self::NotEqual => self,
        }
    }
}

/// One step of a [`Predicate`]: a condition, or an operator on the conditions before it.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Term {
    Compare(Column, Comparison, Literal),
    /// Both ends are included.
    Between(Column, Literal, Literal),
    In(Column, Vec<Literal>),
    IsNull(Column),
    StartsWith(Column, Vec<u8>),
    /// A condition that cannot be expressed here: it may be true, false or NULL for any row.
    Unknown,
    /// Joins this many conditions. `And(0)` is true.
    And(u32),
    /// Joins this many conditions. `Or(0)` is false.
    Or(u32),
    Not,
    /// Some element of a list or map passes the condition before it. That condition may name
    /// columns inside lists and maps, such as `tags._elem`, and means one element wherever it names
    /// it.
    AnyElement,
}

impl Term {
    pub(super) fn operands(&self) -> usize {
        match self {
            Self::And(count) | Self::Or(count) => *count as usize,
            Self::Not | Self::AnyElement => 1,
            _ => 0,
        }
    }

    /// The column that it tests, unless it is an operator or unknown.
    pub fn column(&self) -> Option<&Column> {
        match self {
            Self::Compare(column, ..)
            | Self::Between(column, ..)
            | Self::In(column, _)
            | Self::IsNull(column)
            | Self::StartsWith(column, _) => Some(column),
            Self::Unknown | Self::And(_) | Self::Or(_) | Self::Not | Self::AnyElement => None,
        }
    }

    /// As `clone`, but lack of memory is an error.
    pub(crate) fn try_clone(&self) -> Result<Self> {
        self.map_literals(Literal::try_clone)
    }

    /// The same term with what `map` makes of each literal.
    pub(super) fn map_literals(&self, map: fn(&Literal) -> Result<Literal>) -> Result<Self> {
        Ok(match self {
            Self::Compare(name, comparison, value) => {
                Self::Compare(name.clone(), *comparison, map(value)?)
            }
            Self::Between(name, low, high) => Self::Between(name.clone(), map(low)?, map(high)?),
            Self::In(name, values) => Self::In(name.clone(), collected(values.iter().map(map))?),
            Self::StartsWith(name, prefix) => Self::StartsWith(name.clone(), vec_of(prefix)?),
            small => small.clone(),
        })
    }

    pub(super) fn literals(&self) -> impl Iterator<Item = &Literal> {
        let (first, rest) = match self {
            Self::Compare(_, _, value) => (Some(value), &[][..]),
            Self::Between(_, low, high) => (Some(low), std::slice::from_ref(high)),
            Self::In(_, values) => (None, &values[..]),
            _ => (None, &[][..]),
        };
        first.into_iter().chain(rest)
    }
}

/// A condition on rows, in SQL's three-valued logic. The default, with no terms, matches every row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Predicate {
    terms: Vec<Term>,
    /// Conditions that no operator has consumed yet.
    pending: usize,
    pub(super) long_lists: LongLists,
    /// Reads a column that the file lacks as NULL. Otherwise naming one is an error.
    pub absent_columns_are_null: bool,
}

impl Predicate {
    /// The most terms in a predicate. An IN list of any length is one term.
    pub const MAX_TERMS: usize = 100_000;

    /// A whole predicate from its terms in postfix order: `a OR NOT b` is `[a, b, Not, Or(2)]`.
    pub fn new(terms: impl IntoIterator<Item = Term>) -> Result<Self> {
        let mut predicate = Self::default();
        terms.into_iter().try_for_each(|term| predicate.push(term))?;
        predicate.terms()?;
        Ok(predicate)
    }

    /// As `clone`, but lack of memory is an error.
    pub fn try_clone(&self) -> Result<Self> {
        let terms = collected(self.terms.iter().map(Term::try_clone))?;
        Ok(Self { terms, long_lists: self.long_lists.try_clone()?, ..*self })
    }

    /// Appends a term. On failure the predicate is unchanged.
    pub fn push(&mut self, term: Term) -> Result<()> {
        let (index, pending, operands) = (self.terms.len(), self.pending, term.operands());
        ensure!(
            index < Self::MAX_TERMS,
            LimitExceeded,
            "a predicate may have at most {} terms; an IN list of any length counts as one",
            Self::MAX_TERMS
        );
        ensure!(
            operands <= pending,
            InvalidArgument,
            "term {index} of the predicate takes {operands} conditions, but {pending} precede it"
        );
        term.literals().try_for_each(Literal::check)?;
        term.column().map(Column::check).transpose()?;
        reserve(&mut self.terms, 1)?;
        if let Term::In(_, values) = &term {
            self.long_lists.note(index, values.len())?;
        }
        self.pending = pending - operands + 1;
        self.terms.push(term);
        Ok(())
    }

    /// Appends all of `terms`, or on failure none.
    pub fn extend(&mut self, terms: impl IntoIterator<Item = Result<Term>>) -> Result<()> {
        let (length, pending) = (self.terms.len(), self.pending);
        terms.into_iter().try_for_each(|term| self.push(term?)).inspect_err(|_| {
            self.terms.truncate(length);
            self.long_lists.forget_from(length);
            self.pending = pending;
        })
    }

    /// The terms in postfix order, or an error if they do not form one condition yet.
    pub fn terms(&self) -> Result<&[Term]> {
        ensure!(
            self.pending <= 1,
            InvalidArgument,
            "the predicate ends with {} separate conditions; join them with AND or OR",
            self.pending
        );
        Ok(&self.terms)
    }

    /// The bytes of memory that the predicate holds. Long IN lists take more after their first use.
    pub fn memory_bytes(&self) -> usize {
        let name = |column: &Column| match column {
            Column::Name(name) | Column::Path(name) | Column::NameOrPosition(name, _) => {
                name.capacity()
            }
            Column::Id(_) | Column::Position(_) => 0,
        };
        let text = Literal::heap_bytes;
        let owned = self.terms.iter().map(|term| match term {
            Term::Compare(column, _, value) => name(column) + text(value),
            Term::Between(column, low, high) => name(column) + text(low) + text(high),
            Term::In(column, values) => {
                name(column)
                    + values.capacity() * size_of::<Literal>()
                    + values.iter().map(text).sum::<usize>()
            }
            Term::IsNull(column) => name(column),
            Term::StartsWith(column, prefix) => name(column) + prefix.capacity(),
            Term::Unknown | Term::And(_) | Term::Or(_) | Term::Not | Term::AnyElement => 0,
        });
        size_of::<Self>()
            + self.terms.capacity() * size_of::<Term>()
            + owned.sum::<usize>()
            + self.long_lists.memory_bytes()
    }
}
