//! The type of a column's values, apart from any file: what a literal is compared with.

use std::fmt;

use crate::tail::{Column, Timestamp, TypeKind, Value};
use crate::{Quoted, Result, error};

/// A column's type without its children.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ValueType {
    pub kind: TypeKind,
    /// The digits of a decimal, or the maximum length of a `char` or `varchar`.
    pub precision: u32,
    /// The digits of a decimal after its point.
    pub scale: u32,
    /// It is Spark's `timestamp_ntz`, which is stored as a `bigint` of microseconds.
    pub counts_micros: bool,
}

impl From<Column<'_>> for ValueType {
    fn from(column: Column<'_>) -> Self {
        let (kind, (precision, scale)) = (column.kind(), column.precision_and_scale());
        let is_ntz = |(key, value): (&[u8], &[u8])| {
            key == b"spark.sql.catalyst.type" && value == b"timestamp_ntz"
        };
        let counts_micros = kind == TypeKind::Long && column.attributes().any(is_ntz);
        Self { kind, precision: precision.max(column.max_length()), scale, counts_micros }
    }
}

impl From<TypeKind> for ValueType {
    fn from(kind: TypeKind) -> Self {
        Self { kind, precision: 0, scale: 0, counts_micros: false }
    }
}

impl ValueType {
    /// Reads a type as ORC, Hive and Spark spell it, such as `bigint` or `decimal(12,2)`, in any
    /// letter case. Of a compound type, only the word before `<` counts.
    pub fn parse(text: &[u8]) -> Result<Self> {
        let unknown = || {
            error!(
                InvalidArgument,
                "{} is not a type such as bigint or decimal(12,2)",
                Quoted(text)
            )
        };
        // Only the children of a compound type can make it longer, and those are passed over.
        let text = str::from_utf8(text).map_err(|_| unknown())?;
        let lower = text[..text.floor_char_boundary(1024)].to_ascii_lowercase();
        let (word, rest) = lower.split_at(lower.find(['(', '<']).unwrap_or(lower.len()));
        let kind = match word.trim() {
            "integer" => TypeKind::Int,
            "long" => TypeKind::Long,
            "timestamp_ntz" => TypeKind::Timestamp,
            "timestamp_ltz" | "timestamptz" => TypeKind::TimestampInstant,
            word => (0..=TypeKind::Geography as u32)
                .map(TypeKind::from_number)
                .find(|kind| kind.name() == word)
                .ok_or_else(unknown)?,
        };
        let numbers = || {
            let list = rest.trim_end().strip_prefix('(')?.strip_suffix(')')?;
            list.split(',').map(|number| number.trim().parse().ok()).collect::<Option<Vec<u32>>>()
        };
        let (precision, scale) = match (kind, numbers().as_deref()) {
            (TypeKind::Decimal, Some(&[precision @ 1..=38, scale])) if scale <= precision => {
                (precision, scale)
            }
            (TypeKind::Decimal, Some(&[precision @ 1..=38])) => (precision, 0),
            (TypeKind::Char | TypeKind::Varchar, Some(&[length])) => (length, 0),
            (TypeKind::Decimal | TypeKind::Char | TypeKind::Varchar, _) => return Err(unknown()),
            _ => (0, 0),
        };
        Ok(Self { precision, scale, ..kind.into() })
    }

    /// The time that a minimum or maximum stands for, if this type [counts
    /// microseconds](Self::counts_micros).
    pub fn time_of(self, bound: Value<'_>) -> Option<Timestamp> {
        let (true, Value::Integer(micros)) = (self.counts_micros, bound) else { return None };
        let (seconds, rest) = (micros.div_euclid(1_000_000), micros.rem_euclid(1_000_000));
        Some(Timestamp { seconds, nanos: rest * 1000 })
    }

    /// Whether reading values of this type as `table` keeps their order and equality and turns none
    /// into NULL, so that statistics of the one hold for the other.
    pub fn converts_faithfully_to(self, table: Self) -> bool {
        use TypeKind as T;
        let whole_digits = |of: Self| match of.kind {
            T::Byte => Some(3),
            T::Short => Some(5),
            T::Int => Some(10),
            T::Long => Some(19),
            T::Decimal => of.precision.checked_sub(of.scale),
            _ => None,
        };
        match (self.kind, table.kind) {
            (_, T::Timestamp) if self.counts_micros => true,
            (T::Decimal, T::Byte | T::Short | T::Int | T::Long) => false,
            (T::Byte | T::Short | T::Int | T::Long | T::Decimal, _) => {
                let digits = whole_digits(self).zip(whole_digits(table));
                digits.is_some_and(|(own, room)| own <= room) && self.scale <= table.scale
            }
            (T::Varchar, T::String) => true,
            (own, other) => own == other && self.precision <= table.precision,
        }
    }
}

impl fmt::Display for ValueType {
    /// As [`ValueType::parse`] reads it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kind, precision, scale, counts_micros } = *self;
        match kind {
            _ if counts_micros => f.write_str("timestamp_ntz"),
            TypeKind::Decimal => write!(f, "decimal({precision},{scale})"),
            TypeKind::Char | TypeKind::Varchar => write!(f, "{}({precision})", kind.name()),
            _ => f.write_str(kind.name()),
        }
    }
}
