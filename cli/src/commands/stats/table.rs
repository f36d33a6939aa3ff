//! The statistics of a table: of each column, or of each partition or file.

use std::io::{self, Write};

use orcmeta::plan::{Literal, ValueType};
use orcmeta::table::census::{Census, Certainty, Extreme, Field, Group, Grouping, Values};
use orcmeta::tail::TypeKind;
use serde::Serialize;
use serde_json::{Value, json};

use super::Arguments;
use crate::census::{Head, Keys, rows_mark, shown, string};
use crate::output::list::List;
use crate::output::table::Table;
use crate::output::text::{count, counted, escaped, size};
use crate::output::{Out, paragraph};
use crate::views::literal;
use crate::views::statistics::{Sign, Signs};

/// The members of a record that describe one column's values.
const FIGURES: [&str; 7] = ["values", "nulls", "min", "max", "values_mark", "min_mark", "max_mark"];

#[derive(Serialize)]
struct Document {
    #[serde(flatten)]
    head: Head,
    small_files: u64,
    small_below: u64,
}

impl Document {
    fn of(census: &Census, arguments: &Arguments) -> Self {
        let small_files = census.totals().small_files;
        Self { head: Head::of(census), small_files, small_below: arguments.small }
    }
}

pub fn print_columns(out: &mut Out, census: &Census, arguments: &Arguments) -> io::Result<()> {
    let figures = census.groups.iter().flat_map(|group| &group.figures);
    let columns = census.columns.iter().zip(figures.map(|figures| &figures.values));
    if !arguments.format.is_for_people() {
        let (head, names) =
            (Document::of(census, arguments), [&["column", "type"], &FIGURES[..]].concat());
        let mut list = List::within(out, arguments.format, (&head, "columns"), &names)?;
        for (field, values) in columns {
            // The bounds of all columns share two members, which readers want to be of one type.
            let figures = record(values, |bound| literal::plain(bound).into());
            list.row(&[&[string(&field.path), string(&field.type_name)], &figures[..]].concat())?;
        }
        return list.finish();
    }
    let mut cells = Cells::new(census, arguments);
    let mut table = Table::new(&["column", "type", ">nulls", ">min", ">max"]);
    for (field, values) in columns {
        let names = [&field.path, &field.type_name].map(|name| escaped(name).into_owned());
        table.row(names.into_iter().chain(cells.of(field, values)));
    }
    cells.finish(out, (!census.columns.is_empty()).then_some(table))
}

pub fn print_groups(out: &mut Out, census: &Census, arguments: &Arguments) -> io::Result<()> {
    let is_by_file = arguments.by == Some(Grouping::File);
    let has_figures = census.groups.iter().any(|group| !group.figures.is_empty());
    let (keys, fields) = (Keys::of(census), if has_figures { &census.columns[..] } else { &[] });
    if !arguments.format.is_for_people() {
        return list_groups(out, census, fields, arguments);
    }
    let of_keys = keys.titles().map(|key| format!("<{key}"));
    let mut titles = if is_by_file { vec!["file".into()] } else { Vec::from_iter(of_keys) };
    let totals = if is_by_file { ["", ""] } else { [">files", ">small"] };
    titles.extend(totals.into_iter().chain([">size", ">rows"]).map(String::from));
    let first_figure = titles.len();
    titles.push(if fields.len() > 1 { "column" } else { "" }.into());
    titles.extend([">nulls", ">min", ">max"].into_iter().filter(|_| has_figures).map(String::from));
    let mut table = Table::new(&Vec::from_iter(titles.iter().map(String::as_str)));
    let mut cells = Cells::new(census, arguments);
    for group @ Group { totals, .. } in &census.groups {
        let mut row = match is_by_file {
            true => vec![escaped(&group.path).into(), String::new(), String::new()],
            false => {
                let files = [totals.files, totals.small_files].map(count);
                keys.values(group).map(shown).chain(files).collect()
            }
        };
        row.extend([size(totals.bytes), cells.rows(totals.rows)]);
        if fields.is_empty() {
            table.row(&row);
        }
        for (field, figures) in fields.iter().zip(&group.figures) {
            row.push(if fields.len() > 1 { escaped(&field.path).into() } else { String::new() });
            table.row(row.into_iter().chain(cells.of(field, &figures.values)));
            row = vec![String::new(); first_figure];
        }
    }
    cells.finish(out, (!census.groups.is_empty()).then_some(table))
}

/// One record for each group, with members of its own for each of the `fields`.
fn list_groups(
    out: &mut Out,
    census: &Census,
    fields: &[Field],
    arguments: &Arguments,
) -> io::Result<()> {
    let (keys, is_by_file) = (Keys::of(census), arguments.by == Some(Grouping::File));
    let own = ["path", "files", "small_files", "bytes", "stripes", "rows", "rows_mark"];
    let own = own[usize::from(!is_by_file)..].iter().map(ToString::to_string);
    let of_fields = fields.iter().flat_map(|field| {
        FIGURES.map(|figure| format!("{}_{figure}", String::from_utf8_lossy(&field.path)))
    });
    let (head, names) = (Document::of(census, arguments), keys.before(own.chain(of_fields)));
    let mut list = List::within(out, arguments.format, (&head, "groups"), &names)?;
    for group @ Group { totals, .. } in &census.groups {
        let mut row = keys.record(group);
        row.extend(is_by_file.then(|| string(&group.path)));
        let sums = [totals.files, totals.small_files, totals.bytes, totals.stripes, totals.rows];
        row.extend(sums.map(Value::from));
        row.push(rows_mark(census).into());
        row.extend(group.figures.iter().flat_map(|it| record(&it.values, literal::json)));
        list.row(&row)?;
    }
    list.finish()
}

/// The values of [`FIGURES`].
fn record(values: &Values, bound: impl Fn(&Literal) -> Value) -> [Value; 7] {
    let known = |number: u64| json!((values.certainty != Certainty::Unknown).then_some(number));
    let bound =
        |end: &Extreme| if end.value == Literal::Null { Value::Null } else { bound(&end.value) };
    let mark = |certainty| match certainty {
        Certainty::Exact => json!("exact"),
        Certainty::Bound => json!("bound"),
        Certainty::Partial => json!("partial"),
        Certainty::Unknown => json!("unknown"),
    };
    let Values { count, nulls, certainty, ref min, ref max } = *values;
    [
        known(count),
        known(nulls),
        bound(min),
        bound(max),
        mark(certainty),
        mark(min.certainty),
        mark(max.certainty),
    ]
}

/// Whether columns of its type have a minimum and a maximum.
pub fn has_bounds(field: &Field) -> bool {
    !ValueType::parse(&field.type_name)
        .is_ok_and(|it| it.kind.is_compound() || it.kind == TypeKind::Binary)
}

/// Figures for people, each with the sign that says how far it can be relied on.
struct Cells<'a> {
    census: &'a Census,
    arguments: &'a Arguments,
    signs: Signs,
}

impl<'a> Cells<'a> {
    fn new(census: &'a Census, arguments: &'a Arguments) -> Self {
        Self { census, arguments, signs: Signs::default() }
    }

    fn signed(&mut self, certainty: Certainty, of_bound: Sign, text: String) -> String {
        let sign = match certainty {
            Certainty::Exact => return text,
            Certainty::Bound => of_bound,
            Certainty::Partial => Sign::Partial,
            Certainty::Unknown => Sign::UnknownInTable,
        };
        self.signs.put(sign, &text)
    }

    fn rows(&mut self, rows: u64) -> String {
        let certainty = if self.census.is_acid { Certainty::Bound } else { Certainty::Exact };
        self.signed(certainty, Sign::AtMost, count(rows))
    }

    /// The nulls, the minimum and the maximum.
    fn of(&mut self, field: &Field, values: &Values) -> [String; 3] {
        let ends = [(&values.min, Sign::AtLeast), (&values.max, Sign::AtMost)];
        let [min, max] = ends.map(|(end, sign)| match end.value {
            Literal::Null if end.certainty <= Certainty::Bound || !has_bounds(field) => {
                String::new()
            }
            ref value => {
                let text = literal::shown(value, self.arguments.string_width());
                self.signed(end.certainty, sign, text)
            }
        });
        [self.signed(values.certainty, Sign::AtMost, count(values.nulls)), min, max]
    }

    /// Prints the `table`, the totals, and what the signs mean.
    fn finish(mut self, out: &mut Out, table: Option<Table>) -> io::Result<()> {
        if let Some(mut table) = table {
            table.print(out)?;
            writeln!(out)?;
        }
        let totals = self.census.totals();
        let sum = format!(
            "{} row{} in {} of {}, {} of them smaller than {}",
            self.rows(totals.rows),
            if totals.rows == 1 { "" } else { "s" },
            counted(totals.files, "file"),
            size(totals.bytes),
            count(totals.small_files),
            size(self.arguments.small).replace(".0 ", " "),
        );
        paragraph(out, &sum)?;
        Head::of(self.census).print_coverage(out)?;
        self.signs.explain(out)
    }
}
