//! One column's trusted statistics in one stripe, and how far each part can be relied on.

use bytemuck::{Pod, Zeroable};

use crate::tail::TypeKind;

/// How far a value can be relied on.
#[repr(u8)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Zeroable)]
pub enum Mark {
    /// There is no value. Assume nothing.
    #[default]
    Unknown = 0,
    /// No row lies beyond it, but perhaps none equals it.
    Bound = 1,
    /// What a scan of the rows would give. Floating-point zeros count as equal.
    Exact = 2,
    /// What the writer stored, fit for estimates only: floating-point sums, ORC Java's decimal
    /// sums, lengths and child counts.
    Stored = 3,
}

impl Mark {
    /// Whether it is `Bound` or `Exact`.
    #[inline]
    pub fn limits_rows(self) -> bool {
        matches!(self, Self::Bound | Self::Exact)
    }
}

/// Which rows are null. A struct's field counts as null wherever an ancestor is.
#[repr(u8)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Zeroable)]
pub enum Nulls {
    #[default]
    Unknown = 0,
    None = 1,
    /// Some are null and some are not.
    Some = 2,
    All = 3,
}

/// What is known of one column in one stripe.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Zeroable)]
pub struct Marks {
    pub count: Mark,
    pub min: Mark,
    pub max: Mark,
    pub sum: Mark,
    pub nulls: Nulls,
}

/// Which member of `orcmeta_values` holds a column's minimum, maximum and sum.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueKind {
    /// Only counts: struct, union, geometry, geography.
    None = 0,
    /// `integers`: bounds are 0 or 1, and the sum is the number of true values.
    Boolean = 1,
    /// `integers`.
    Integer = 2,
    /// `doubles`. Bounds are known only if no row is NaN; a zero minimum is -0.0, a zero maximum 0.0.
    Double = 3,
    /// `decimals`, unscaled, at the column's scale.
    Decimal = 4,
    /// `integers`: days since 1970-01-01. No sum.
    Date = 5,
    /// `timestamps`. No sum.
    Timestamp = 6,
    /// `spans` of bytes, ordered as unsigned; the sum, in `integers`, is the total length.
    String = 7,
    /// No bounds; the sum, in `integers`, is the total length.
    Binary = 8,
    /// `integers`: the children per list or map, and their total.
    Collection = 9,
}

impl ValueKind {
    #[inline]
    pub fn of(kind: TypeKind) -> Self {
        use TypeKind as T;
        match kind {
            T::Boolean => Self::Boolean,
            T::Byte | T::Short | T::Int | T::Long => Self::Integer,
            T::Float | T::Double => Self::Double,
            T::Decimal => Self::Decimal,
            T::Date => Self::Date,
            T::Timestamp | T::TimestampInstant => Self::Timestamp,
            T::String | T::Varchar | T::Char => Self::String,
            T::Binary => Self::Binary,
            T::List | T::Map => Self::Collection,
            T::Struct | T::Union | T::Geometry | T::Geography | T::Unknown => Self::None,
        }
    }
}

/// A two's-complement integer: `high` * 2^64 + `low`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct Int128 {
    pub low: u64,
    pub high: i64,
}

impl From<i128> for Int128 {
    #[inline]
    fn from(value: i128) -> Self {
        Self { low: value as u64, high: (value >> 64) as i64 }
    }
}

impl From<Int128> for i128 {
    #[inline]
    fn from(value: Int128) -> Self {
        Self::from(value.high) << 64 | Self::from(value.low)
    }
}

/// Time since 1970-01-01 00:00: in UTC for an instant, and otherwise on the wall clock.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
pub struct Timestamp {
    /// Rounded down.
    pub seconds: i64,
    /// 0 to 999,999,999.
    pub nanos: i64,
}

/// A minimum, maximum or sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub enum Value<'a> {
    #[default]
    Unknown,
    Integer(i64),
    Double(f64),
    Decimal(i128),
    Timestamp(Timestamp),
    Bytes(&'a [u8]),
}

/// One column in one stripe. A value is `Unknown` exactly when its mark is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cell<'a> {
    /// Values that are not null.
    pub count: u64,
    pub marks: Marks,
    pub min: Value<'a>,
    pub max: Value<'a>,
    pub sum: Value<'a>,
}
