//! Trusted statistics as an Arrow record batch, in the buffers of Arrow's columnar format.
//!
//! The batch has a row for each stripe, or one for the file, and a struct for each ORC column. Like
//! the [schema](super::arrow), it is a flat list of nodes that name their children by position.

use std::borrow::Cow;
use std::ops::Range;

use bytemuck::{Pod, cast_slice_mut};

use super::arrow::{MAX_PRECISION, text};
use super::{
    ArrowField, Cell, Column, ColumnShape, ColumnStatistics, Mark, Schema, Statistics, TypeKind,
    Value, ValueKind,
};
use crate::memory::{reserve, text_of, zeroed};
use crate::{Result, ensure, error};

/// The words for [`Mark`] and for [`Nulls`](super::Nulls), in the order of their numbers.
const MARKS: [&str; 4] = ["unknown", "bound", "exact", "stored"];
const NULLS: [&str; 4] = ["unknown", "none", "some", "all"];

/// The values of one node of a record batch.
#[derive(Debug, Default)]
pub struct ArrowValues {
    pub length: usize,
    pub null_count: usize,
    /// In Arrow's order for the node's type, and aligned for any type. An empty one is left out, as
    /// the validity bits are when no value is null.
    pub buffers: Vec<Vec<u128>>,
}

/// A record batch. Both lists have one entry for each node, and the first is the batch's own
/// struct.
#[derive(Debug, Default)]
pub struct ArrowBatch {
    pub fields: Vec<ArrowField<'static>>,
    pub values: Vec<ArrowValues>,
}

impl Statistics {
    /// The table as a record batch. `schema` is that of its file, and gives names and types.
    pub fn to_arrow(&self, schema: &Schema) -> Result<ArrowBatch> {
        let (mut batch, count) = (ArrowBatch::default(), self.column_count());
        batch.push("", "+s", structs(self.len()), 1..1 + count)?;
        batch.fields[0].nullable = false;
        for cells in self.columns(0) {
            let column = schema.column(cells.shape.id).ok();
            let column = column.filter(|&column| ColumnShape::from(column) == cells.shape);
            let column = column.ok_or_else(|| {
                error!(InvalidArgument, "the statistics are not those of this schema")
            })?;
            batch.push(text_of(&text(&column.try_path()?)?)?, "+s", structs(self.len()), 0..0)?;
        }
        for (position, cells) in self.columns(0).enumerate() {
            let children = batch.push_members(schema.column(cells.shape.id)?, cells)?;
            batch.fields[1 + position].children = children;
        }
        Ok(batch)
    }
}

impl ArrowBatch {
    fn push(
        &mut self,
        name: impl Into<Cow<'static, str>>,
        format: impl Into<Cow<'static, str>>,
        values: ArrowValues,
        children: Range<usize>,
    ) -> Result<()> {
        let (name, format) = (name.into(), format.into());
        reserve(&mut self.fields, 1)?;
        reserve(&mut self.values, 1)?;
        self.fields.push(ArrowField { format, name, nullable: true, column: None, children });
        self.values.push(values);
        Ok(())
    }

    /// Adds the members of one column's struct and then their dictionaries. It gives the former's
    /// places.
    fn push_members(
        &mut self,
        column: Column<'_>,
        cells: ColumnStatistics<'_>,
    ) -> Result<Range<usize>> {
        let (start, length) = (self.fields.len(), cells.marks.len());
        let (of_bounds, of_sum) = Form::of(column)?;
        let members: [(_, _, _, Member); 4] = [
            ("count", "count_mark", Form::Integer, |cell| {
                (cell.count.try_into().map_or(Value::Unknown, Value::Integer), cell.marks.count)
            }),
            ("min", "min_mark", of_bounds, |cell| (cell.min, cell.marks.min)),
            ("max", "max_mark", of_bounds, |cell| (cell.max, cell.marks.max)),
            ("sum", "sum_mark", of_sum, |cell| (cell.sum, cell.marks.sum)),
        ];
        let nulls = fixed(length, |row| cells.marks[row].nulls as u8)?;
        let mut coded = vec![("nulls", NULLS, nulls)];
        for (name, mark_name, form, member) in members {
            let known = |row| {
                let (value, mark) = member(cells.cell(row));
                form.fit(value).filter(|_| mark != Mark::Unknown).map(|value| (value, mark))
            };
            let values = form.values(length, &|row| known(row).map(|(value, _)| value))?;
            self.push(name, form.format(), values, 0..0)?;
            let marks = fixed(length, |row| known(row).map_or(0, |(_, mark)| mark as u8))?;
            coded.push((mark_name, MARKS, marks));
        }
        let end = self.fields.len() + coded.len();
        for (dictionary, (name, _, codes)) in (end..).zip(&mut coded) {
            let buffers = vec![Vec::new(), std::mem::take(codes)];
            let values = ArrowValues { length, null_count: 0, buffers };
            self.push(*name, "c", values, dictionary..dictionary + 1)?;
        }
        for (_, words, _) in coded {
            let word = |row: usize| Some(Fitted::Text(words[row].as_bytes()));
            self.push("", "u", Form::Text.values(words.len(), &word)?, 0..0)?;
        }
        Ok(start..end)
    }
}

/// Picks a value and its mark from a cell.
type Member = fn(Cell<'_>) -> (Value<'_>, Mark);

/// The Arrow type of a count, a bound or a sum.
#[derive(Clone, Copy)]
enum Form {
    Null,
    Boolean,
    Integer,
    Double,
    Decimal { scale: u32 },
    Date,
    Timestamp { is_instant: bool },
    Text,
}

/// A value that its [`Form`] can hold.
#[derive(Clone, Copy)]
enum Fitted<'a> {
    /// Its low bits are the value, whatever the width and even for a double.
    Bits(i128),
    Text(&'a [u8]),
}

impl Form {
    /// Of a column's bounds, and of its sum.
    fn of(column: Column<'_>) -> Result<(Self, Self)> {
        let ColumnShape { id, kind, scale } = column.into();
        let is_instant = column.kind() == TypeKind::TimestampInstant;
        Ok(match kind {
            ValueKind::None => (Self::Null, Self::Null),
            ValueKind::Boolean => (Self::Boolean, Self::Integer),
            ValueKind::Integer | ValueKind::Collection => (Self::Integer, Self::Integer),
            ValueKind::Double => (Self::Double, Self::Double),
            ValueKind::Decimal => {
                let fits = scale <= MAX_PRECISION;
                ensure!(
                    fits,
                    Unsupported,
                    "column {id} has a scale of {scale}, too much for Arrow"
                );
                (Self::Decimal { scale }, Self::Decimal { scale })
            }
            ValueKind::Date => (Self::Date, Self::Null),
            ValueKind::Timestamp => (Self::Timestamp { is_instant }, Self::Null),
            ValueKind::String => (Self::Text, Self::Integer),
            ValueKind::Binary => (Self::Null, Self::Integer),
        })
    }

    fn format(self) -> Cow<'static, str> {
        Cow::Borrowed(match self {
            Self::Null => "n",
            Self::Boolean => "b",
            Self::Integer => "l",
            Self::Double => "g",
            Self::Decimal { scale } => return format!("d:{MAX_PRECISION},{scale}").into(),
            Self::Date => "tdD",
            Self::Timestamp { is_instant: false } => "tsn:",
            Self::Timestamp { is_instant: true } => "tsn:UTC",
            Self::Text => "u",
        })
    }

    /// `None` if the value is unknown, or if this type cannot hold it.
    fn fit(self, value: Value<'_>) -> Option<Fitted<'_>> {
        let bits = match (self, value) {
            (Self::Boolean | Self::Integer, Value::Integer(value)) => value.into(),
            (Self::Date, Value::Integer(days)) => i32::try_from(days).ok()?.into(),
            (Self::Double, Value::Double(value)) => value.to_bits().into(),
            (Self::Decimal { .. }, Value::Decimal(unscaled)) => {
                (unscaled.unsigned_abs() < 10u128.pow(MAX_PRECISION)).then_some(unscaled)?
            }
            (Self::Timestamp { .. }, Value::Timestamp(time)) => {
                let nanos = i128::from(time.seconds) * 1_000_000_000 + i128::from(time.nanos);
                i64::try_from(nanos).ok()?.into()
            }
            (Self::Text, Value::Bytes(bytes)) => {
                return str::from_utf8(bytes).is_ok().then_some(Fitted::Text(bytes));
            }
            _ => return None,
        };
        Some(Fitted::Bits(bits))
    }

    fn values<'a>(
        self,
        length: usize,
        value: &dyn Fn(usize) -> Option<Fitted<'a>>,
    ) -> Result<ArrowValues> {
        let null_count = (0..length).filter(|&row| value(row).is_none()).count();
        let number = |row| if let Some(Fitted::Bits(bits)) = value(row) { bits } else { 0 };
        let text = |row| if let Some(Fitted::Text(text)) = value(row) { text } else { &[] };
        let validity = bits(if null_count > 0 { length } else { 0 }, &|row| value(row).is_some())?;
        let buffers = match self {
            Self::Null => Vec::new(),
            Self::Boolean => vec![validity, bits(length, &|row| number(row) != 0)?],
            Self::Date => vec![validity, fixed(length, |row| number(row) as i32)?],
            Self::Integer | Self::Double | Self::Timestamp { .. } => {
                vec![validity, fixed(length, |row| number(row) as i64)?]
            }
            Self::Decimal { .. } => vec![validity, fixed(length, number)?],
            Self::Text => {
                let total: usize = (0..length).map(|row| text(row).len()).sum();
                let fits = i32::try_from(total).is_ok();
                ensure!(fits, LimitExceeded, "a column's bounds take over 2 GiB; ask for fewer");
                let (mut bytes, mut end) = (buffer(total)?, 0);
                let offsets = fixed(length + 1, |row| {
                    let (start, own) = (end, if row < length { text(row) } else { &[] });
                    end += own.len();
                    cast_slice_mut(&mut bytes)[start..end].copy_from_slice(own);
                    start as i32
                })?;
                vec![validity, offsets, bytes]
            }
        };
        Ok(ArrowValues { length, null_count, buffers })
    }
}

fn structs(length: usize) -> ArrowValues {
    ArrowValues { length, null_count: 0, buffers: vec![Vec::new()] }
}

fn buffer(bytes: usize) -> Result<Vec<u128>> {
    zeroed(bytes.div_ceil(size_of::<u128>()) as u64)
}

/// A buffer of `length` values of one width.
fn fixed<T: Pod>(length: usize, mut value: impl FnMut(usize) -> T) -> Result<Vec<u128>> {
    let mut words = buffer(length * size_of::<T>())?;
    let slots = cast_slice_mut::<_, T>(&mut words)[..length].iter_mut();
    slots.enumerate().for_each(|(row, slot)| *slot = value(row));
    Ok(words)
}

/// A buffer of `length` bits, each byte's lowest first.
fn bits(length: usize, is_set: &dyn Fn(usize) -> bool) -> Result<Vec<u128>> {
    fixed(length.div_ceil(8), |byte| {
        let rows = 8 * byte..length.min(8 * byte + 8);
        rows.map(|row| u8::from(is_set(row)) << (row % 8)).sum::<u8>()
    })
}
