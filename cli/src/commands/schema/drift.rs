//! Prints the columns of a table, and where its files differ from them.

use std::collections::BTreeMap;
use std::io::{self, Write};

use orcmeta::table::census::{Census, Difference, Drift, Group};
use serde::Serialize;
use serde_json::{Value, json};

use crate::census::{Head, Keys, label, string};
use crate::output::list::{Format, List};
use crate::output::table::Table;
use crate::output::text::{count, counted, escaped};
use crate::output::{self, Out, heading};

/// A terminal is shown this many runs of partitions for each drift.
const MOST_RUNS: usize = 8;

#[derive(Serialize)]
struct Document {
    #[serde(flatten)]
    head: Head,
    columns: Vec<Value>,
    schemas: Vec<Value>,
}

/// One record for each difference of each file. `census` is by file.
pub fn list(out: &mut Out, census: &Census, format: Format) -> io::Result<()> {
    let columns = census.columns.iter();
    let columns =
        columns.map(|it| json!({"column": string(&it.path), "type": string(&it.type_name)}));
    let mut files = vec![0u64; census.schemas.len()];
    census.groups.iter().for_each(|file| files[file.schema as usize] += 1);
    let schemas = census.schemas.iter().zip(files);
    let schemas =
        schemas.map(|(it, files)| json!({"schema": string(&it.type_string), "files": files}));
    let whole =
        Document { head: Head::of(census), columns: columns.collect(), schemas: schemas.collect() };
    let keys = Keys::of(census);
    let names = keys.before(["path", "column", "type", "drift", "found"]);
    let mut list = List::within(out, format, (&whole, "drift"), &names)?;
    for file in &census.groups {
        for Difference { column, drift, found } in &census.schemas[file.schema as usize].differences
        {
            let (field, mut row) = (&census.columns[*column as usize], keys.record(file));
            row.extend([&file.path, &field.path, &field.type_name].map(|text| string(text)));
            row.extend(match drift {
                Drift::Absent => [json!("absent"), Value::Null],
                Drift::Type => [json!("type"), string(found)],
                Drift::Name => [json!("name"), string(found)],
                Drift::Order => [json!("order"), string(found)],
            });
            list.row(&row)?;
        }
    }
    list.finish()
}

/// Prints the columns, and then each set of differences that the same files share.
pub fn print(out: &mut Out, census: &Census, each_file: bool) -> io::Result<()> {
    let mut table = Table::new(&["column", "~type"]);
    census.columns.iter().for_each(|it| table.row([escaped(&it.path), escaped(&it.type_name)]));
    table.print(out)?;

    let mut schemas_of = BTreeMap::<_, Vec<_>>::new();
    for (number, schema) in (0u32..).zip(&census.schemas) {
        schema.differences.iter().for_each(|it| schemas_of.entry(it).or_default().push(number));
    }
    let mut sets = BTreeMap::<_, Vec<_>>::new();
    for (difference, schemas) in schemas_of {
        sets.entry(schemas).or_default().push(difference);
    }
    let all = counted(census.groups.len() as u64, "file");
    if sets.is_empty() {
        writeln!(out, "\nNo column differs in {all}.")?;
    }
    for (schemas, differences) in sets {
        let differs = |file: &&Group| schemas.binary_search(&file.schema).is_ok();
        let files = Vec::from_iter(census.groups.iter().filter(differs));
        heading(out, format_args!("In {} of {all}", count(files.len())))?;
        let mut table = Table::new(&["", "~"]).indented();
        for difference in differences {
            let path = &census.columns[difference.column as usize].path;
            table.row([escaped(path), describe(census, difference).into()]);
        }
        table.print(out)?;
        writeln!(out)?;
        print_partitions(out, &census.groups, &differs)?;
        for file in files.iter().take(if each_file { usize::MAX } else { 1 }) {
            writeln!(out, "  {}{}", if each_file { "" } else { "as in " }, escaped(&file.path))?;
        }
    }
    Ok(())
}

fn describe(census: &Census, Difference { column, drift, found }: &Difference) -> String {
    let (found, own) = (escaped(found), escaped(&census.columns[*column as usize].type_name));
    match drift {
        Drift::Absent => "is absent".into(),
        Drift::Type => format!("is {found}, not {own}"),
        Drift::Name => format!("is called {found}"),
        Drift::Order => format!("comes after {found}"),
    }
}

/// Prints the runs of partitions in which some of the `files` differ, and how many do.
fn print_partitions(
    out: &mut Out,
    files: &[Group],
    differs: &dyn Fn(&&Group) -> bool,
) -> io::Result<()> {
    let partitions = files.chunk_by(|one, other| one.partition == other.partition);
    let partitions = partitions.filter(|files| !files[0].partition.is_empty());
    let partitions = Vec::from_iter(partitions.map(|it| (it, it.iter().filter(differs).count())));
    let runs = partitions.chunk_by(|one, other| (one.1 > 0) == (other.1 > 0));
    let runs = Vec::from_iter(runs.filter(|run| run[0].1 > 0));
    let shown = if output::is_terminal() { MOST_RUNS } else { usize::MAX };
    let mut table = Table::new(&[">", "", ""]).indented();
    for run in runs.iter().take(shown) {
        let (some, all) = run.iter().fold((0, 0), |sum, it| (sum.0 + it.1, sum.1 + it.0.len()));
        let [first, last] = [run[0], run[run.len() - 1]].map(|it| label(&it.0[0].partition));
        let last = if run.len() > 1 { format!("to {last}") } else { String::new() };
        table.row([format!("{} of {}", count(some), counted(all as u64, "file")), first, last]);
    }
    table.print(out)?;
    if let more @ 1.. = runs.len().saturating_sub(shown) {
        writeln!(out, "  and {} more, which --csv lists", count(more))?;
    }
    Ok(())
}
