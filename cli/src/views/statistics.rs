//! Shows a file's statistics as tables, either trusted or as they are stored.

use std::io;

use orcmeta::orc::statistics::Stored;
use orcmeta::plan::ValueType;
use orcmeta::tail::{Calendar, Cell, Column, Mark, Nulls, Timestamp, TypeKind, Value, ValueKind};

use super::schema;
use crate::output::table::Table;
use crate::output::text::{self, count, quoted};
use crate::output::{Out, footnote};

/// How many stripes of so many `columns` to decode and print at once, to hold about `cells`.
pub fn stripes_at_once(cells: u64, columns: usize) -> u64 {
    (cells / columns.max(1) as u64).max(1)
}

/// Which of a cell's values this is.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Min,
    Max,
    Sum,
}

impl Part {
    /// The minimum, maximum and sum of `cell`, each with its mark.
    #[inline]
    pub fn all_of<'a>(cell: &Cell<'a>) -> [(Self, Value<'a>, Mark); 3] {
        let Cell { min, max, sum, marks, .. } = *cell;
        [(Self::Min, min, marks.min), (Self::Max, max, marks.max), (Self::Sum, sum, marks.sum)]
    }
}

/// A bound of Spark's `timestamp_ntz` as the time that it stands for, and any other value as it is.
pub fn meant<'a>(value: Value<'a>, column: Column<'_>, part: Part) -> Value<'a> {
    let is_bound = part != Part::Sum && column.kind() == TypeKind::Long;
    let time = is_bound.then(|| ValueType::from(column).time_of(value)).flatten();
    time.map_or(value, Value::Timestamp)
}

/// The value of a column that is not a string, as it would be typed in SQL.
pub fn plain(value: Value<'_>, column: Column<'_>, part: Part) -> String {
    match (value, column.kind()) {
        (Value::Integer(value), TypeKind::Boolean) if part != Part::Sum => (value != 0).to_string(),
        (Value::Integer(days), TypeKind::Date) => text::date(days),
        (Value::Integer(value), _) => text::digits(value),
        (Value::Double(value), TypeKind::Float) if part != Part::Sum => {
            format!("{:?}", value as f32)
        }
        (Value::Double(value), _) => format!("{value:?}"),
        (Value::Decimal(unscaled), _) => text::decimal(unscaled, column.precision_and_scale().1),
        (Value::Timestamp(time), TypeKind::TimestampInstant) => text::timestamp(time) + "Z",
        (Value::Timestamp(time), _) => text::timestamp(time),
        (Value::Bytes(_) | Value::Unknown, _) => String::new(),
    }
}

pub fn nulls_name(nulls: Nulls) -> &'static str {
    match nulls {
        Nulls::Unknown => "unknown",
        Nulls::None => "none",
        Nulls::Some => "some",
        Nulls::All => "all",
    }
}

/// What stands before a figure that is not exact, or in place of one that is not known.
#[derive(Clone, Copy)]
pub enum Sign {
    AtLeast,
    AtMost,
    Estimate,
    Partial,
    Unknown,
    UnknownInTable,
}

/// In the order of [`Sign`].
const LEGEND: [(&str, &str); 6] = [
    ("≥", "no value is less, and perhaps none is equal"),
    ("≤", "no value is greater, and perhaps none is equal"),
    ("~", "the writer's figure, fit for estimates only"),
    ("*", "leaves out the files or stripes that have no trusted statistic"),
    ("?", "not stored, or not to be trusted from this writer (see --stored)"),
    ("?", "no file has a trusted statistic"),
];

/// The signs that a table has used.
#[derive(Default)]
pub struct Signs([bool; LEGEND.len()]);

impl Signs {
    /// `value` with `sign` before it.
    pub fn put(&mut self, sign: Sign, value: &str) -> String {
        self.0[sign as usize] = true;
        match LEGEND[sign as usize].0 {
            "?" => "?".into(),
            sign => [sign, " ", value].concat(),
        }
    }

    /// Says what they mean.
    pub fn explain(self, out: &mut Out) -> io::Result<()> {
        let used = LEGEND.iter().zip(self.0).filter(|sign| sign.1);
        let legend: Vec<_> = used.map(|((sign, meaning), _)| format!("{sign} {meaning}")).collect();
        if legend.is_empty() { Ok(()) } else { footnote(out, legend.join("\n")) }
    }
}

/// A row for each column, or for each column in each stripe.
pub struct StatisticsTable {
    table: Table,
    /// Strings are cut to this.
    width: usize,
    /// That of stored days.
    calendar: Calendar,
    /// The label and type of each column id that has had a row.
    names: Vec<Option<[String; 2]>>,
    signs: Signs,
}

impl StatisticsTable {
    pub fn new(by_stripe: bool, stored: bool, width: usize, calendar: Calendar) -> Self {
        let (stripe, nulls) =
            (if by_stripe { ">stripe" } else { "" }, if stored { "has null" } else { "nulls" });
        let on_disk = if stored { ">on disk" } else { "" };
        let table = Table::new(&[
            stripe, "column", "type", ">values", nulls, ">min", ">max", ">sum", on_disk,
        ]);
        Self { table, width, calendar, names: Vec::new(), signs: Signs::default() }
    }

    fn row(&mut self, stripe: Option<u64>, column: Option<Column<'_>>, cells: [String; 6]) {
        let (mut names, mut long) = (["", ""], None);
        if let Some(column) = column {
            let id = column.id() as usize;
            self.names.resize(self.names.len().max(id + 1), None);
            let made = || [schema::label(column), schema::type_name(column)];
            let own = self.names[id].take().unwrap_or_else(made);
            // Keeping long paths too would take memory in proportion to the columns times their depth.
            let place = if own[0].len() <= 1024 { &mut self.names[id] } else { &mut long };
            names = place.insert(own).each_ref().map(String::as_str);
        }
        let mut digits = itoa::Buffer::new();
        let stripe = stripe.map_or("", |stripe| digits.format(stripe));
        let [values, nulls, min, max, sum, on_disk] = cells.each_ref().map(String::as_str);
        self.table.row([stripe, names[0], names[1], values, nulls, min, max, sum, on_disk]);
    }

    pub fn is_full(&self) -> bool {
        self.table.is_full()
    }

    fn signed(&mut self, mark: Mark, part: Part, value: String) -> String {
        let sign = match (mark, part) {
            (Mark::Exact, _) => return value,
            (Mark::Bound, Part::Min) => Sign::AtLeast,
            (Mark::Bound, _) => Sign::AtMost,
            (Mark::Stored, _) => Sign::Estimate,
            (Mark::Unknown, _) => Sign::Unknown,
        };
        self.signs.put(sign, &value)
    }

    pub fn trusted(&mut self, stripe: Option<u64>, column: Column<'_>, cell: &Cell<'_>) {
        let (kind, marks) = (ValueKind::of(column.kind()), cell.marks);
        let empty = marks.count == Mark::Exact && cell.count == 0;
        let [min, max, sum] = Part::all_of(cell).map(|(part, value, mark)| {
            let text = match (kind, part, value) {
                (_, _, Value::Unknown) if empty => return String::new(),
                (ValueKind::None, ..) | (ValueKind::Date | ValueKind::Timestamp, Part::Sum, _) => {
                    return String::new();
                }
                (ValueKind::Binary, Part::Min | Part::Max, _) => return String::new(),
                // A trusted minimum of zero is always -0.0, which says nothing about the rows.
                (_, _, Value::Double(0.0)) => "0.0".into(),
                (_, _, Value::Bytes(bytes)) => quoted(bytes, self.width),
                (ValueKind::String | ValueKind::Binary, _, Value::Integer(total)) => length(total),
                (ValueKind::Boolean, Part::Sum, Value::Integer(total)) => {
                    format!("{} true", count(total))
                }
                (ValueKind::Collection, _, Value::Integer(items)) => {
                    text::counted(items as u64, "item")
                }
                (_, Part::Sum, _) if ValueType::from(column).counts_micros => return String::new(),
                _ => plain(meant(value, column, part), column, part),
            };
            self.signed(mark, part, text)
        });
        let values = self.signed(marks.count, Part::Max, count(cell.count));
        let known = if marks.nulls == Nulls::Unknown { Mark::Unknown } else { Mark::Exact };
        let nulls = self.signed(known, Part::Max, nulls_name(marks.nulls).into());
        self.row(stripe, Some(column), [values, nulls, min, max, sum, String::new()]);
    }

    /// `column` is `None` for an entry beyond the schema.
    pub fn stored(&mut self, stripe: Option<u64>, column: Option<Column<'_>>, entry: &Stored<'_>) {
        let [min, max, sum] = stored_values(entry, self.width, self.calendar);
        let has_null = entry.has_null.map(|has| if has { "yes" } else { "no" }.into());
        let cells =
            [entry.values.map(count), has_null, min, max, sum, entry.bytes_on_disk.map(text::size)];
        self.row(stripe, column, cells.map(Option::unwrap_or_default));
    }

    /// Prints the rows so far.
    pub fn print(&mut self, out: &mut Out) -> io::Result<()> {
        self.table.print(out)
    }

    /// Prints the remaining rows, and what the signs in the table mean.
    pub fn finish(mut self, out: &mut Out) -> io::Result<()> {
        self.print(out)?;
        self.signs.explain(out)
    }
}

fn length(bytes: i64) -> String {
    u64::try_from(bytes).map_or_else(|_| bytes.to_string(), text::size)
}

/// The minimum, maximum and sum of whichever typed message the entry holds.
fn stored_values(entry: &Stored<'_>, width: usize, calendar: Calendar) -> [Option<String>; 3] {
    let typed = &entry.typed;
    if let Some(integers) = typed.integers {
        [integers.min, integers.max, integers.sum].map(|value| value.map(text::digits))
    } else if let Some(doubles) = typed.doubles {
        [doubles.min, doubles.max, doubles.sum].map(|value| Some(format!("{:?}", value?)))
    } else if let Some(strings) = typed.strings {
        let end = |exact: Option<&[u8]>, bound: Option<&[u8]>, sign| {
            exact
                .map(|text| quoted(text, width))
                .or_else(|| Some(format!("{sign} {}", quoted(bound?, width))))
        };
        [
            end(strings.min, strings.lower_bound, '≥'),
            end(strings.max, strings.upper_bound, '≤'),
            strings.sum.map(length),
        ]
    } else if let Some(decimals) = typed.decimals {
        [decimals.min, decimals.max, decimals.sum]
            .map(|value| Some(text::escaped(value?).into_owned()))
    } else if let Some(dates) = typed.dates {
        [dates.min, dates.max, None].map(|days| Some(text::date_in(calendar, days?.into())))
    } else if let Some(times) = typed.timestamps {
        let end = |utc: Option<i64>, local: Option<i64>, nanos: Option<i32>| {
            let millis = utc.or(local)?;
            let within =
                nanos.filter(|nanos| (1..=1_000_000).contains(nanos)).map_or(0, |nanos| nanos - 1);
            let nanos = millis.rem_euclid(1000) * 1_000_000 + i64::from(within);
            Some(text::timestamp_in(
                calendar,
                Timestamp { seconds: millis.div_euclid(1000), nanos },
            ))
        };
        [
            end(times.min_utc, times.min, times.min_nanos),
            end(times.max_utc, times.max, times.max_nanos),
            None,
        ]
    } else if let Some(lists) = typed.collections {
        [lists.min_children, lists.max_children, lists.total_children]
            .map(|items| Some(text::counted(items?, "item")))
    } else if let Some(buckets) = typed.buckets {
        [None, None, buckets.true_count.map(|total| format!("{} true", count(total)))]
    } else {
        [None, None, typed.binaries.and_then(|binaries| binaries.sum).map(length)]
    }
}
