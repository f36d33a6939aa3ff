//! The C forms of columns, literals and terms, and the calls that build a predicate of them.

use std::sync::Arc;

use crate::ffi::boundary::{
    array, borrow, borrow_mut, check_reserved, give, guard, into_handle, release, variant,
};
use crate::ffi::buffer::{orcmeta_buffer, orcmeta_bytes};
use crate::ffi::error::orcmeta_error;
use crate::memory::{collected, unshared, vec_of};
use crate::plan::{Column, Literal, Predicate, Term};
use crate::tail::{Int128, Timestamp};
use crate::{Result, Status, ensure};

/// A condition on rows, in SQL's three-valued logic. It belongs to no file, so build it once and
/// prune many files with it. With no terms it matches every row.
pub struct orcmeta_predicate(pub(in crate::ffi) Arc<Predicate>);

/// The predicate to change, which is copied first if a query shares it.
///
/// # Safety
/// The header's conventions.
unsafe fn changed<'a>(predicate: *mut orcmeta_predicate) -> Result<&'a mut Predicate> {
    // SAFETY: the caller's promise.
    unshared(&mut unsafe { borrow_mut(predicate, "predicate") }?.0, Predicate::try_clone)
}

/// How an `orcmeta_column_key` names its column. In an ACID file, all but an id mean the user's
/// columns, under `row`. A name that matches no field exactly may match one in another letter case.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum orcmeta_key {
    /// `number` is the ORC column id; the root is 0.
    Id = 1,
    /// `text` is a top-level field's name, taken as it is.
    Name = 2,
    /// `text` is field names joined by dots; backticks quote a name.
    Path = 3,
    /// `number` is a top-level field's position.
    Position = 4,
    /// The position in a file whose fields are all called `_colN`, and the name in any other.
    NameOrPosition = 5,
}

/// Names a column that has one value per row: a top-level field, or a field of nested structs.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct orcmeta_column_key {
    /// An `orcmeta_key`.
    pub kind: u32,
    pub number: u32,
    pub text: orcmeta_bytes,
}

impl orcmeta_column_key {
    /// # Safety
    /// If the kind has a text, it is readable.
    pub(in crate::ffi) unsafe fn get(&self) -> Result<Column> {
        use orcmeta_key as K;
        // SAFETY: the caller's promise.
        let text = || unsafe { self.text.to_name("column.text") };
        Ok(match variant!(self.kind, orcmeta_key: Id, Name, Path, Position, NameOrPosition)? {
            K::Id => Column::Id(self.number),
            K::Name => Column::Name(text()?),
            K::Path => Column::Path(text()?),
            K::Position => Column::Position(self.number),
            K::NameOrPosition => Column::NameOrPosition(text()?, self.number),
        })
    }

    /// # Safety
    /// The header's conventions.
    pub(in crate::ffi) unsafe fn get_all(keys: *const Self, count: usize) -> Result<Vec<Column>> {
        // SAFETY: the caller's promise.
        unsafe { collected(array(keys, count, "columns")?.iter().map(|key| key.get())) }
    }
}

impl From<&Column> for orcmeta_column_key {
    fn from(column: &Column) -> Self {
        use orcmeta_key as K;
        let (kind, number, text) = match column {
            Column::Id(id) => (K::Id, *id, None),
            Column::Name(name) => (K::Name, 0, Some(name)),
            Column::Path(path) => (K::Path, 0, Some(path)),
            Column::Position(position) => (K::Position, *position, None),
            Column::NameOrPosition(name, position) => (K::NameOrPosition, *position, Some(name)),
        };
        Self { kind: kind as u32, number, text: text.map(Vec::as_slice).into() }
    }
}

/// The type of a literal, and the member of `orcmeta_literal_value` that holds it.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum orcmeta_literal_kind {
    /// SQL's NULL.
    Null = 1,
    /// `integer`: false if 0.
    Boolean = 2,
    /// `integer`.
    Integer = 3,
    /// `real`, which is rounded to 32 bits.
    Float = 4,
    /// `real`.
    Double = 5,
    /// `decimal`, divided by 10 to the power of `scale`.
    Decimal = 6,
    /// `bytes`: a number of any size as SQL writes it, such as -12.5 or 1e-3.
    Number = 7,
    /// `bytes`, for a string or binary column. For another type, text to read as that type.
    String = 8,
    /// `integer`: days since 1970-01-01.
    Date = 9,
    /// `time`, on the wall clock. Against a TIMESTAMP_INSTANT column it is UTC.
    Timestamp = 10,
    /// `time`: a point in time, for TIMESTAMP_INSTANT columns only.
    Instant = 11,
}

/// The value of an `orcmeta_literal`, whose kind says which member holds it.
#[repr(C)]
#[derive(Clone, Copy)]
pub union orcmeta_literal_value {
    pub decimal: Int128,
    pub integer: i64,
    pub real: f64,
    pub time: Timestamp,
    pub bytes: orcmeta_bytes,
}

/// A value in a predicate, or the result of an aggregate.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct orcmeta_literal {
    /// An `orcmeta_literal_kind`.
    pub kind: u32,
    /// Of a decimal.
    pub scale: i32,
    pub value: orcmeta_literal_value,
}

impl orcmeta_literal {
    /// # Safety
    /// The member that `kind` names is set, and any bytes are readable.
    unsafe fn get(&self) -> Result<Literal> {
        use orcmeta_literal_kind::*;
        let kind = variant!(self.kind, orcmeta_literal_kind: Null, Boolean, Integer, Float, Double,
            Decimal, Number, String, Date, Timestamp, Instant)?;
        let value = &self.value;
        // SAFETY: the caller's promise.
        Ok(unsafe {
            match kind {
                Null => Literal::Null,
                Boolean => Literal::Boolean(value.integer != 0),
                Integer => Literal::Integer(value.integer),
                Float => Literal::Float(value.real as f32),
                Double => Literal::Double(value.real),
                Decimal => Literal::Decimal { unscaled: value.decimal.into(), scale: self.scale },
                Number => Literal::Number(
                    std::string::String::from_utf8_lossy(&value.bytes.to_name("a number")?).into(),
                ),
                String => Literal::String(vec_of(value.bytes.get("bytes")?)?),
                Date => Literal::Date(value.integer),
                Timestamp | Instant => {
                    let (seconds, nanos) = (value.time.seconds, value.time.nanos);
                    ensure!(
                        u32::try_from(nanos).is_ok(),
                        InvalidArgument,
                        "a timestamp cannot have {nanos} nanoseconds"
                    );
                    match kind {
                        Instant => Literal::Instant { seconds, nanos: nanos as u32 },
                        _ => Literal::Timestamp { seconds, nanos: nanos as u32 },
                    }
                }
            }
        })
    }
}

impl From<&Literal> for orcmeta_literal {
    fn from(literal: &Literal) -> Self {
        use orcmeta_literal_kind as K;
        let (mut value, mut own_scale) = (orcmeta_literal_value { decimal: Int128::default() }, 0);
        let time = |seconds, nanos: u32| Timestamp { seconds, nanos: nanos.into() };
        let kind;
        match *literal {
            Literal::Null => kind = K::Null,
            Literal::Boolean(flag) => (kind, value.integer) = (K::Boolean, flag.into()),
            Literal::Integer(integer) => (kind, value.integer) = (K::Integer, integer),
            Literal::Float(real) => (kind, value.real) = (K::Float, real.into()),
            Literal::Double(real) => (kind, value.real) = (K::Double, real),
            Literal::Decimal { unscaled, scale } => {
                (kind, value.decimal, own_scale) = (K::Decimal, unscaled.into(), scale)
            }
            Literal::Number(ref text) => (kind, value.bytes) = (K::Number, text.as_bytes().into()),
            Literal::String(ref bytes) => (kind, value.bytes) = (K::String, bytes[..].into()),
            Literal::Date(days) => (kind, value.integer) = (K::Date, days),
            Literal::Timestamp { seconds, nanos } => {
                (kind, value.time) = (K::Timestamp, time(seconds, nanos))
            }
            Literal::Instant { seconds, nanos } => {
                (kind, value.time) = (K::Instant, time(seconds, nanos))
            }
        }
        Self { kind: kind as u32, scale: own_scale, value }
    }
}

/// The first six take a column and one value.
#[repr(u32)]
pub enum orcmeta_term_kind {
    Equal = 1,
    NotEqual = 2,
    Less = 3,
    LessOrEqual = 4,
    Greater = 5,
    GreaterOrEqual = 6,
    /// A column and two values, both included.
    Between = 7,
    /// A column and any number of values.
    In = 8,
    /// A column.
    IsNull = 9,
    /// A column and one string.
    StartsWith = 10,
    /// A condition that cannot be expressed here: it may be true, false or NULL for any row.
    Unknown = 11,
    /// Joins the `operands` conditions before it. Of none, it is true.
    And = 12,
    /// Joins the `operands` conditions before it. Of none, it is false.
    Or = 13,
    /// Negates the condition before it.
    Not = 14,
    /// Some element of a list or map passes the condition before it. That condition may name columns
    /// inside lists and maps, such as the path `tags._elem`, and means one element throughout.
    AnyElement = 15,
}

/// A condition, or an operator on the conditions before it. Zero what its kind does not use.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct orcmeta_term {
    /// An `orcmeta_term_kind`.
    pub kind: u32,
    pub operands: u32,
    pub column: orcmeta_column_key,
    pub values: *const orcmeta_literal,
    pub value_count: usize,
    pub reserved: [u64; 2],
}

/// Makes a predicate with no terms, which matches every row.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_predicate_new() -> *mut orcmeta_predicate {
    into_handle(orcmeta_predicate(Arc::default()))
}

/// Appends copies of `terms`, or on failure none of them.
///
/// Terms come in postfix order, as a post-order walk of an expression gives them: `a < 1 OR NOT b`
/// is [a < 1, b, NOT, OR of 2]. When the predicate is used they must form a single condition. More
/// than 100,000 in all give ORCMETA_LIMIT_EXCEEDED; an IN list of any length is one term.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_predicate_push(
    predicate: *mut orcmeta_predicate,
    terms: *const orcmeta_term,
    term_count: usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let terms = array(terms, term_count, "terms")?.iter().map(|term| {
                check_reserved(&term.reserved, "a term")?;
                let values = array(term.values, term.value_count, "values")?.iter();
                let values = collected(values.map(|value| value.get()))?;
                Term::from_parts(term.kind as i32, || term.column.get(), values, term.operands)
            });
            changed(predicate)?.extend(terms)
        })
    }
}

/// # Safety
/// The header's conventions.
unsafe fn push_in<T: Copy>(
    predicate: *mut orcmeta_predicate,
    column: *const orcmeta_column_key,
    values: *const T,
    count: usize,
    literal: impl Fn(T) -> Result<Literal>,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        let values = collected(array(values, count, "values")?.iter().copied().map(literal))?;
        changed(predicate)?.push(Term::In(borrow(column, "column")?.get()?, values))
    }
}

/// Appends the term `column IN (values)`, for a plain array of integers.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_predicate_push_in_integers(
    predicate: *mut orcmeta_predicate,
    column: *const orcmeta_column_key,
    values: *const i64,
    value_count: usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            push_in(predicate, column, values, value_count, |value| Ok(Literal::Integer(value)))
        })
    }
}

/// Appends the term `column IN (values)`, for a plain array of doubles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_predicate_push_in_doubles(
    predicate: *mut orcmeta_predicate,
    column: *const orcmeta_column_key,
    values: *const f64,
    value_count: usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            push_in(predicate, column, values, value_count, |value| Ok(Literal::Double(value)))
        })
    }
}

/// Appends the term `column IN (values)`, for a plain array of strings.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_predicate_push_in_strings(
    predicate: *mut orcmeta_predicate,
    column: *const orcmeta_column_key,
    values: *const orcmeta_bytes,
    value_count: usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            push_in(predicate, column, values, value_count, |value| {
                Ok(Literal::String(vec_of(value.get("value")?)?))
            })
        })
    }
}

/// Sets whether a column that a file lacks reads as NULL. By default naming one gives
/// ORCMETA_NOT_FOUND.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_predicate_set_absent_columns_are_null(
    predicate: *mut orcmeta_predicate,
    value: bool,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            changed(predicate)?.absent_columns_are_null = value;
            Ok(())
        })
    }
}

/// Checks that the terms so far form a single condition, or none, as they must when the predicate is
/// used. Conditions that no AND or OR joins give `ORCMETA_INVALID_ARGUMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_predicate_check(
    predicate: *const orcmeta_predicate,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || borrow(predicate, "predicate")?.0.terms().map(drop)) }
}

/// Encodes the predicate as an `orcmeta.v1.Predicate` message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_predicate_encode(
    predicate: *const orcmeta_predicate,
    out_message: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let message = borrow(predicate, "predicate")?.0.encode()?;
            give(out_message, "out_message", orcmeta_buffer(message.into()))
        })
    }
}

/// Reads an `orcmeta.v1.Predicate` message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_predicate_decode(
    message: orcmeta_bytes,
    out_predicate: *mut *mut orcmeta_predicate,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let predicate = Predicate::decode(message.get("message")?)?;
            give(out_predicate, "out_predicate", orcmeta_predicate(predicate.into()))
        })
    }
}

/// Returns the heap memory that `predicate` holds; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_predicate_memory_bytes(
    predicate: *const orcmeta_predicate,
) -> usize {
    // SAFETY: the header's conventions.
    unsafe { predicate.as_ref() }.map_or(0, |predicate| predicate.0.memory_bytes())
}

/// Frees `predicate`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_predicate_free(predicate: *mut orcmeta_predicate) {
    // SAFETY: the header's conventions.
    unsafe { release(predicate) }
}
