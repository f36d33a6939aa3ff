//! `orcmeta prune`: the files, stripes and rows that may match a WHERE clause, and the bytes to
//! read.

mod explain;

use std::borrow::Cow;
use std::io::{self, Write};

use orcmeta::Quoted;
use orcmeta::table::{self, Depth, FilePlan, Query};
use orcmeta::tail::Tail;
use orcmeta_lake::Planned;
use serde::Serialize;
use serde_json::json;

use crate::census::string;
use crate::failure::{Failure, Outcome, warn};
use crate::output::Out;
use crate::output::json::Listing;
use crate::output::list::{Format, List};
use crate::output::table::Table;
use crate::output::text::{self, count, counted, size};
use crate::planning::{self, Circumstances, Planning, files, row_ranges, span};
use crate::typed;
use explain::{Explained, Lines};

/// On a terminal, a table's listing cuts each file's stripes and rows to this many characters.
const RUNS_WIDTH: usize = 32;

#[derive(clap::Args)]
#[command(mut_arg("condition", |condition| condition.required_unless_present("columns")))]
pub struct Arguments {
    #[command(flatten)]
    planning: Planning,
    /// Also give the byte ranges that a reader needs for these columns, such as id,address.city or "*"
    #[arg(short, long, alias = "column", value_name = "COLUMNS")]
    columns: Vec<String>,
    /// Byte ranges at most this far apart are given as one [default: 16KiB]
    #[arg(long, value_name = "SIZE", value_parser = typed::size, requires = "columns")]
    gap: Option<u64>,
    /// Say why each file, stripe and row group stayed or went
    #[arg(long, conflicts_with_all = ["jsonl", "csv"])]
    explain: bool,
    /// Print only the paths of the files that may match, one to a line
    #[arg(long, conflicts_with_all = ["format", "explain"])]
    paths: bool,
    /// The same, each followed by a zero byte, for `xargs -0`
    #[arg(short = '0', long, conflicts_with_all = ["format", "explain"])]
    null: bool,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Head<'a> {
    #[serde(flatten)]
    one_file: Option<OneFile>,
    planned_rows: u64,
    /// Of the stripes that those rows lie in.
    planned_bytes: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    read_bytes: Option<u64>,
    #[serde(flatten)]
    circumstances: Circumstances<'a>,
    #[serde(flatten)]
    explanation: Option<Lines<'a>>,
}

/// What is said of a file that is named alone. `rows` and `bytes` are those of its whole `stripes`.
#[derive(Serialize)]
struct OneFile {
    stripes: Vec<u64>,
    stripe_count: u64,
    rows: u64,
    total_rows: u64,
    bytes: u64,
    total_bytes: u64,
    ruled_out_by_file: bool,
}

#[derive(Serialize)]
struct Item<'a> {
    path: Cow<'a, str>,
    stripes: Vec<u64>,
    row_ranges: Vec<[u64; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reads: Option<Vec<[u64; 2]>>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    superseded: bool,
}

pub fn run(arguments: Arguments, out: &mut Out) -> Outcome {
    let mut query = Query { explain: arguments.explain, ..Query::default() };
    query.columns = planning::columns(&arguments.columns)?;
    query.gap_bytes = arguments.gap.unwrap_or(query.gap_bytes);
    let planned = arguments.planning.plan(query)?;
    if arguments.paths || arguments.null {
        return print_paths(&planned, arguments.null, out);
    }
    if arguments.format.is_list() {
        return Ok(print_list(&planned, arguments.format, out)?);
    }
    let (json, files) = (arguments.format.json, &planned.plan.files);
    let one_file = planned.tail.as_ref().map(|tail| OneFile::of(&planned, tail));
    let one_file = arguments.planning.input.naming_file(|| Ok(one_file.transpose()?))?;
    let explained = arguments.explain.then(|| Explained::of(&planned));
    let head = Head {
        one_file,
        planned_rows: files.iter().map(FilePlan::row_count).sum(),
        planned_bytes: files.iter().map(|file| file.stripe_bytes).sum(),
        read_bytes: planned.query.columns.as_ref().map(|_| files.iter().map(read_bytes).sum()),
        circumstances: Circumstances::of(&planned),
        explanation: explained.as_ref().filter(|_| json).map(Explained::lines),
    };
    if json {
        return Ok(print_json(&planned, &head, out)?);
    }
    if let Some(explained) = &explained {
        explained.print(out)?;
    }
    match &head.one_file {
        Some(file) => print_file(&planned, file, head.planned_rows, out)?,
        None => print_table(&planned, &head, out)?,
    }
    Ok(())
}

impl OneFile {
    fn of(planned: &Planned, tail: &Tail) -> orcmeta::Result<Self> {
        let stripes: Vec<_> = planned.plan.files.iter().flat_map(FilePlan::stripes).collect();
        let (mut kept, mut total) = ((0, 0), (0, 0));
        let (mut index, mut next) = (0, stripes.iter().peekable());
        tail.for_each_stripe(0, u64::MAX, |stripe| {
            let add = |(rows, bytes)| (rows + stripe.rows, bytes + stripe.length());
            total = add(total);
            if next.next_if_eq(&&index).is_some() {
                kept = add(kept);
            }
            index += 1;
        })?;
        let ((rows, bytes), (total_rows, total_bytes)) = (kept, total);
        // The tail is open, so planning on the whole file's statistics alone reads nothing.
        let predicate = planned.query.predicate.clone();
        let by_file = Query { predicate, depth: Depth::Files, ..Query::default() };
        let ruled_out_by_file = stripes.is_empty()
            && table::plan(planned.table.clone(), by_file).run()?.files.is_empty();
        let stripe_count = tail.summary().stripe_count;
        Ok(Self { stripes, stripe_count, rows, total_rows, bytes, total_bytes, ruled_out_by_file })
    }
}

/// Prints the paths exactly as they are, so that another program can open them.
fn print_paths(planned: &Planned, is_null: bool, out: &mut Out) -> Outcome {
    let is_awkward = |path: &[u8]| String::from_utf8_lossy(path).contains(text::steers_terminal);
    if let Some((listed, _)) = files(planned).find(|it| !is_null && is_awkward(&it.0.path)) {
        return Err(Failure::failed(format_args!(
            "{} has a control character, so it cannot stand on a line; use --null and `xargs -0`",
            Quoted(&listed.path)
        )));
    }
    if let superseded @ 1.. = planning::superseded_files(planned) {
        warn(format_args!(
            "{} may match. {}",
            counted(planned.plan.files.len() as u64, "file"),
            planning::superseded_note(superseded)
        ));
    }
    for (listed, _) in files(planned) {
        out.write_all(&listed.path)?;
        out.write_all(if is_null { b"\0" } else { b"\n" })?;
    }
    Ok(())
}

fn print_list(planned: &Planned, format: Format, out: &mut Out) -> io::Result<()> {
    let names =
        ["path", "rows", "stripe_bytes", "read_bytes", "stripes", "row_ranges", "superseded"];
    let mut list = List::start(out, format, &names)?;
    for (listed, file) in files(planned) {
        list.row(&[
            string(&listed.path),
            json!(file.row_count()),
            json!(file.stripe_bytes),
            json!(planned.query.columns.as_ref().map(|_| read_bytes(file))),
            file.stripes().collect(),
            json!(row_ranges(&file.rows)),
            json!(listed.is_superseded),
        ])?;
    }
    list.finish()
}

fn print_json(planned: &Planned, head: &Head<'_>, out: &mut Out) -> io::Result<()> {
    let mut listing = Listing::start(out, head, "files")?;
    for (listed, file) in files(planned) {
        let reads = file.reads.iter().map(|read| [read.start, read.end - read.start]);
        listing.item(&Item {
            path: String::from_utf8_lossy(&listed.path),
            stripes: file.stripes().collect(),
            row_ranges: row_ranges(&file.rows),
            reads: planned.query.columns.is_some().then(|| reads.collect()),
            superseded: listed.is_superseded,
        })?;
    }
    listing.finish()
}

fn print_file(planned: &Planned, file: &OneFile, rows: u64, out: &mut Out) -> io::Result<()> {
    writeln!(
        out,
        "{} of {} may match: {} of {}, {} of {}",
        count(file.stripes.len()),
        counted(file.stripe_count, "stripe"),
        count(rows),
        counted(file.total_rows, "row"),
        size(file.bytes),
        size(file.total_bytes),
    )?;
    if file.ruled_out_by_file {
        writeln!(out, "The statistics or partition values of the whole file rule out every row.")?;
    }
    let Some(plan) = planned.plan.files.first() else { return Ok(()) };
    writeln!(out, "stripes {}", stripe_runs(plan))?;
    writeln!(out, "rows {}", row_runs(plan))?;
    print_reads(planned, out)
}

fn print_table(planned: &Planned, head: &Head<'_>, out: &mut Out) -> io::Result<()> {
    let (plan, has_reads) = (&planned.plan, planned.query.columns.is_some());
    let to_read = if has_reads { ">to read" } else { "" };
    let mut table = Table::new(&["file", "stripes", "row ranges", ">rows", to_read]);
    for (listed, file) in files(planned) {
        table.row([
            planning::shown_path(listed).into(),
            text::shortened(&stripe_runs(file), RUNS_WIDTH),
            text::shortened(&row_runs(file), RUNS_WIDTH),
            count(file.row_count()).into(),
            if has_reads { size(read_bytes(file)).into() } else { "".into() },
        ]);
    }
    if !plan.files.is_empty() {
        table.print(out)?;
        writeln!(out)?;
    }
    writeln!(
        out,
        "{} of {} may match: {} in {} of {}",
        count(plan.files.len()),
        counted(plan.file_count, "file"),
        counted(head.planned_rows, "row"),
        counted(plan.files.iter().flat_map(FilePlan::stripes).count() as u64, "stripe"),
        size(head.planned_bytes),
    )?;
    print_reads(planned, out)?;
    head.circumstances.print(out)
}

fn print_reads(Planned { query, plan, .. }: &Planned, out: &mut Out) -> io::Result<()> {
    if query.columns.is_none() {
        return Ok(());
    }
    let reads = counted(plan.files.iter().map(|file| file.reads.len() as u64).sum(), "read");
    writeln!(out, "The columns take {} in {reads}.", size(plan.files.iter().map(read_bytes).sum()))
}

fn read_bytes(file: &FilePlan) -> u64 {
    file.reads.iter().map(|read| read.end - read.start).sum()
}

fn stripe_runs(file: &FilePlan) -> String {
    let stripes: Vec<_> = file.stripes().collect();
    let runs = stripes.chunk_by(|before, after| before + 1 == *after);
    runs.map(|run| span([run[0], run[0] + run.len() as u64])).collect::<Vec<_>>().join(", ")
}

fn row_runs(file: &FilePlan) -> String {
    row_ranges(&file.rows).into_iter().map(span).collect::<Vec<_>>().join(", ")
}
