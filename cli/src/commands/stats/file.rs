//! Prints the statistics of one file, or of its stripes.

use std::ops::Range;

use orcmeta::orc::statistics::Stored;
use orcmeta::tail::{Cell, Column, Mark, Tail, TypeKind, Value};
use serde_json::json;

use super::Arguments;
use crate::census::string;
use crate::commands::dump;
use crate::failure::Outcome;
use crate::output::Out;
use crate::output::json::{Listing, Text};
use crate::output::list::List;
use crate::typed;
use crate::views::statistics::{Part, StatisticsTable, meant, nulls_name, plain, stripes_at_once};
use crate::views::{schema, stripes};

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

enum Entry<'a> {
    Trusted(Cell<'a>),
    Stored(&'a Stored<'a>),
}

pub fn print(out: &mut Out, tail: &Tail, arguments: &Arguments) -> Outcome {
    let Arguments { ref subject, ref stripes, stored, format, .. } = *arguments;
    let columns = &subject.columns;
    subject.input.naming_file(|| {
        let schema = tail.schema()?;
        let columns = schema::with_descendants(&match columns.is_empty() {
            true => schema.column(0).map(schema::top_level).unwrap_or_default(),
            false => typed::columns(schema, columns)?,
        });
        let pages: Vec<_> = match &stripes {
            Some(choice) => {
                let runs = choice.runs(tail.summary().stripe_count)?;
                stripes::pages(&runs, stripes_at_once(columns.len())).map(Some).collect()
            }
            None => vec![None],
        };
        if format.is_list() {
            let mut list = List::start(out, format, &MEMBERS)?;
            for page in pages {
                visit(tail, &columns, page, false, |stripe, position, entry| match entry {
                    Entry::Trusted(cell) => {
                        Ok(list.row(&record(stripe, columns[position], &cell))?)
                    }
                    Entry::Stored(_) => Ok(()),
                })?;
            }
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
            for page in pages {
                visit(tail, &columns, page, stored, |stripe, position, entry| {
                    Ok(listing.object(|text| {
                        text.number("\"stripe\":", stripe);
                        match &names[position] {
                            Some(names) => text.append(names),
                            None => json_names(text, columns[position]),
                        }
                        match entry {
                            Entry::Trusted(cell) => json_figures(text, columns[position], &cell),
                            Entry::Stored(entry) => dump::json::members(text, entry),
                        }
                    })?)
                })?;
            }
            return Ok(listing.finish()?);
        }
        let width = arguments.string_width();
        let calendar = tail.summary().calendar;
        let mut table = StatisticsTable::new(stripes.is_some(), stored, width, calendar);
        for page in pages {
            visit(tail, &columns, page, stored, |stripe, position, entry| {
                match entry {
                    Entry::Trusted(cell) => table.trusted(stripe, columns[position], &cell),
                    Entry::Stored(entry) => table.stored(stripe, Some(columns[position]), entry),
                }
                if table.is_full() {
                    table.print(out)?;
                }
                Ok(())
            })?;
            table.print(out)?;
        }
        Ok(table.finish(out)?)
    })
}

/// Visits each position in `columns`, in each of `stripes` or (`None`) in the whole file.
fn visit(
    tail: &Tail,
    columns: &[Column<'_>],
    stripes: Option<Range<u64>>,
    stored: bool,
    mut visit: impl FnMut(Option<u64>, usize, Entry<'_>) -> Outcome,
) -> Outcome {
    let ids: Vec<_> = columns.iter().map(|column| column.id()).collect();
    let (ids, start) = (Some(&ids[..]), stripes.as_ref().map(|run| run.start));
    let length = stripes.map_or(1, |run| run.end - run.start);
    let mut places = (0..length).flat_map(|row| {
        let stripe = start.map(|start| start + row);
        (0..columns.len()).map(move |position| (stripe, position, row as usize))
    });
    if stored {
        let table = match start {
            Some(start) => tail.stored_stripe_statistics(ids, start, length)?,
            None => tail.stored_file_statistics(ids)?,
        };
        places.try_for_each(|(stripe, position, row)| {
            visit(stripe, position, Entry::Stored(&table.get(position, row).unwrap_or_default()))
        })
    } else {
        let table = match start {
            Some(start) => tail.stripe_statistics(ids, start, length)?,
            None => tail.file_statistics(ids)?,
        };
        let columns: Vec<_> = table.columns(0).collect();
        places.try_for_each(|(stripe, position, row)| {
            visit(stripe, position, Entry::Trusted(columns[position].cell(row)))
        })
    }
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
    const VALUE: &str = "{\"value\":";
    let figure = |text: &mut Text, key, mark, value: &dyn Fn(&mut Text)| {
        text.put(key);
        let mark = match mark {
            Mark::Unknown => return text.put("null,"),
            Mark::Bound => "\"mark\":\"bound\"},",
            Mark::Exact => "\"mark\":\"exact\"},",
            Mark::Stored => "\"mark\":\"stored\"},",
        };
        value(text);
        text.put(mark);
    };
    figure(text, "\"values\":", cell.marks.count, &|text| text.number(VALUE, Some(cell.count)));
    text.value("\"nulls\":", nulls_name(cell.marks.nulls));
    for (key, (part, value, mark)) in
        ["\"min\":", "\"max\":", "\"sum\":"].into_iter().zip(Part::all_of(cell))
    {
        let value = meant(value, column, part);
        figure(text, key, mark, &|text| match (value, column.kind()) {
            (Value::Integer(value), TypeKind::Boolean) if part != Part::Sum => {
                text.value(VALUE, &(value != 0));
            }
            (Value::Integer(value), kind) if kind != TypeKind::Date => {
                text.number(VALUE, Some(value))
            }
            (Value::Double(value), _) if value.is_finite() => text.value(VALUE, &value),
            (Value::Bytes(bytes), _) => match str::from_utf8(bytes) {
                Ok(string) => text.value(VALUE, string),
                // The value is only like these bytes.
                Err(_) => {
                    text.string(VALUE, Some(bytes));
                    text.hex("\"hex\":", Some(bytes));
                }
            },
            _ => text.value(VALUE, &plain(value, column, part)),
        });
    }
}
