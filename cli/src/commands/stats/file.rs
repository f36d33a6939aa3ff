//! Prints the statistics of one file, or of its stripes.

use std::collections::VecDeque;

use orcmeta::tail::{Cell, Column, Mark, Tail, TypeKind, Value};
use serde_json::json;

use super::Arguments;
use super::pages::{Entry, for_each_page};
use crate::census::string;
use crate::commands::dump;
use crate::failure::Outcome;
use crate::output::Out;
use crate::output::json::{Listing, Text};
use crate::output::list::List;
use crate::typed;
use crate::views::statistics::{Part, StatisticsTable, meant, nulls_name, plain, stripes_at_once};
use crate::views::{ROWS_AT_ONCE, schema, stripes};

/// The members of a record in a list.
const MEMBERS: [&str; 13] = [
    "stripe",
    "id",
    "column",
    "type",
    "nulls",
    "values",
    "values_mark",
    "min",
    "min_mark",
    "max",
    "max_mark",
    "sum",
    "sum_mark",
];

/// JSON holds back no rows to align them, so it can decode more at once. A file that fits is
/// decompressed only once.
const JSON_CELLS_AT_ONCE: u64 = 500_000;

pub fn print(out: &mut Out, tail: &Tail, arguments: &Arguments) -> Outcome {
    let Arguments { ref subject, ref stripes, stored, format, .. } = *arguments;
    let columns = &subject.columns;
    subject.input.naming_file(|| {
        let schema = tail.schema()?;
        let columns = schema::with_descendants(&match columns.is_empty() {
            true => schema.column(0).map(schema::top_level).unwrap_or_default(),
            false => typed::columns(schema, columns)?,
        });
        let cells = if format.json { JSON_CELLS_AT_ONCE } else { ROWS_AT_ONCE };
        let at_once = stripes_at_once(cells, columns.len());
        let runs: VecDeque<_> = match &stripes {
            Some(choice) => {
                let runs = choice.runs(tail.summary().stripe_count)?;
                stripes::pages(&runs, at_once).map(Some).collect()
            }
            None => [None].into(),
        };
        if format.is_list() {
            let mut list = List::start(out, format, &MEMBERS)?;
            for_each_page(tail, &columns, runs, false, |page| {
                for number in 0..page.len() {
                    page.visit(number, |stripe, position, entry| match entry {
                        Entry::Trusted(cell) => list.row(&record(stripe, columns[position], &cell)),
                        Entry::Stored(_) => Ok(()),
                    })?;
                }
                Ok(())
            })?;
            return Ok(list.finish()?);
        }
        if format.json {
            let form = if stored { "stored" } else { "trusted" };
            let head = json!({ "form": form, "rows": tail.summary().rows });
            let mut listing = Listing::start(out, &head, "statistics")?;
            let names: Vec<_> = columns
                .iter()
                .map(|&column| stripes.as_ref().and_then(|_| short_json_names(column)))
                .collect();
            for_each_page(tail, &columns, runs, stored, |page| {
                listing.objects(page.len(), page.memory_bytes(), |text, number| {
                    page.visit(number, |stripe, position, entry| {
                        text.number("\"stripe\":", stripe);
                        match &names[position] {
                            Some(names) => text.append(names),
                            None => json_names(text, columns[position]),
                        }
                        match entry {
                            Entry::Trusted(cell) => json_figures(text, columns[position], &cell),
                            Entry::Stored(entry) => dump::json::members(text, entry),
                        }
                    })
                })
            })?;
            return Ok(listing.finish()?);
        }
        let width = arguments.string_width();
        let calendar = tail.summary().calendar;
        let mut table = StatisticsTable::new(stripes.is_some(), stored, width, calendar);
        for_each_page(tail, &columns, runs, stored, |page| {
            for number in 0..page.len() {
                page.visit(number, |stripe, position, entry| match entry {
                    Entry::Trusted(cell) => table.trusted(stripe, columns[position], &cell),
                    Entry::Stored(entry) => table.stored(stripe, Some(columns[position]), entry),
                });
                if table.is_full() {
                    table.print(out)?;
                }
            }
            Ok(table.print(out)?)
        })?;
        Ok(table.finish(out)?)
    })
}

/// The values of [`MEMBERS`]. Bounds and sums are text, since columns of all types share those members.
fn record(stripe: Option<u64>, column: Column<'_>, cell: &Cell<'_>) -> Vec<serde_json::Value> {
    let marked = |value, mark| match mark {
        Mark::Unknown => [json!(null), json!("unknown")],
        Mark::Bound => [value, json!("bound")],
        Mark::Exact => [value, json!("exact")],
        Mark::Stored => [value, json!("stored")],
    };
    let mut record = vec![json!(stripe), json!(column.id())];
    record.extend([column.path(), column.own_type_string()].map(|name| string(&name)));
    record.push(nulls_name(cell.marks.nulls).into());
    record.extend(marked(cell.count.into(), cell.marks.count));
    for (part, value, mark) in Part::all_of(cell) {
        let text = match meant(value, column, part) {
            Value::Bytes(bytes) => string(bytes),
            value => plain(value, column, part).into(),
        };
        record.extend(marked(text, mark));
    }
    record
}

/// The members that are the same in every stripe.
fn json_names(text: &mut Text, column: Column<'_>) {
    text.number("\"id\":", Some(column.id()));
    text.string("\"column\":", Some(&column.path()));
    text.string("\"type\":", Some(&column.own_type_string()));
}

/// Keeping long paths too would take memory in proportion to the columns times their depth.
fn short_json_names(column: Column<'_>) -> Option<Text> {
    let mut text = Text::default();
    json_names(&mut text, column);
    (text.byte_count() <= 1024).then_some(text)
}

fn json_figures(text: &mut Text, column: Column<'_>, cell: &Cell<'_>) {
    let Cell { count, min, max, sum, marks } = *cell;
    json_figure(text, "\"values\":", marks.count, |text| text.number(VALUE, Some(count)));
    text.bare("\"nulls\":", nulls_name(marks.nulls).as_bytes());
    json_figure(text, "\"min\":", marks.min, |text| json_value(text, column, Part::Min, min));
    json_figure(text, "\"max\":", marks.max, |text| json_value(text, column, Part::Max, max));
    json_figure(text, "\"sum\":", marks.sum, |text| json_value(text, column, Part::Sum, sum));
}

/// What a figure starts with, unless it is unknown.
const VALUE: &str = "{\"value\":";

/// Inlining this makes every copy one of a known length.
#[inline(always)]
fn json_figure(text: &mut Text, key: &str, mark: Mark, value: impl FnOnce(&mut Text)) {
    text.put(key);
    if mark != Mark::Unknown {
        value(text);
    }
    match mark {
        Mark::Unknown => text.put("null,"),
        Mark::Bound => text.put("\"mark\":\"bound\"},"),
        Mark::Exact => text.put("\"mark\":\"exact\"},"),
        Mark::Stored => text.put("\"mark\":\"stored\"},"),
    }
}

fn json_value(text: &mut Text, column: Column<'_>, part: Part, value: Value<'_>) {
    match (meant(value, column, part), column.kind()) {
        (Value::Integer(value), TypeKind::Boolean) if part != Part::Sum => {
            text.value(VALUE, &(value != 0));
        }
        (Value::Integer(value), kind) if kind != TypeKind::Date => text.number(VALUE, Some(value)),
        (Value::Double(value), _) if value.is_finite() => text.value(VALUE, &value),
        (Value::Bytes(bytes), _) => {
            text.string(VALUE, Some(bytes));
            // The value is then only like these bytes.
            if !bytes.is_ascii() && str::from_utf8(bytes).is_err() {
                text.hex("\"hex\":", Some(bytes));
            }
        }
        (value, _) => text.bare(VALUE, plain(value, column, part).as_bytes()),
    }
}
