//! `orcmeta splits`: how a scan of a file or a table would be shared between workers.

use std::borrow::Cow;
use std::io::{self, Write};
use std::num::NonZeroU64;

use orcmeta::plan::{Split, SplitOptions, SplitRange, Splits};
use orcmeta::table::Query;
use orcmeta::table::listing::ListedFile;
use orcmeta::tail::Tail;
use orcmeta_lake::Planned;
use serde::Serialize;

use crate::failure::{Outcome, warn};
use crate::output::list::{Format, List};
use crate::output::table::Table;
use crate::output::text::{count, counted, size};
use crate::output::{Out, footnote};
use crate::planning::{Circumstances, Planning, files, row_ranges, shown_path, span};
use crate::typed;
use crate::views::summary;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    planning: Planning,
    /// The most bytes in a split of several stripes; 0 makes one split of each stripe [default: 128MiB]
    #[arg(short, long, alias = "target-bytes", value_name = "SIZE", value_parser = typed::size)]
    target_size: Option<u64>,
    /// The most stripes in a split [default: 4096]
    #[arg(long, value_name = "N")]
    max_stripes: Option<NonZeroU64>,
    #[command(flatten)]
    format: Format,
}

#[derive(Serialize)]
struct Head<'a> {
    #[serde(flatten)]
    one_file: Option<OneFile>,
    #[serde(flatten)]
    circumstances: Circumstances<'a>,
}

/// What is said of a file that is named alone.
#[derive(Serialize)]
struct OneFile {
    content_version: String,
    stripe_count: u64,
    total_rows: u64,
}

#[derive(Serialize)]
struct Item<'a> {
    path: Cow<'a, str>,
    first_stripe: u64,
    stripe_count: u64,
    offset: u64,
    length: u64,
    first_row: u64,
    rows: u64,
    row_ranges: Vec<[u64; 2]>,
    superseded: bool,
}

pub fn run(arguments: Arguments, out: &mut Out) -> Outcome {
    let mut options = SplitOptions::default();
    options.target_bytes = arguments.target_size.unwrap_or(options.target_bytes);
    options.max_stripes = arguments.max_stripes.map_or(options.max_stripes, NonZeroU64::get);
    let planned = arguments.planning.plan(Query { splits: Some(options), ..Query::default() })?;
    let input = &arguments.planning.input;
    let describe = |tail: &Tail| {
        summary::gap_warning(&input.file, tail.summary()).into_iter().for_each(warn);
        Ok(OneFile {
            content_version: tail.content_version().to_string(),
            stripe_count: tail.summary().stripe_count,
            total_rows: tail.rows_in_stripes()?,
        })
    };
    let one_file = input.naming_file(|| planned.tail.as_ref().map(describe).transpose())?;
    let head = Head { one_file, circumstances: Circumstances::of(&planned) };
    if arguments.format.is_for_people() {
        return Ok(print(&planned, &head, out)?);
    }
    let names = [
        "path",
        "first_stripe",
        "stripe_count",
        "offset",
        "length",
        "first_row",
        "rows",
        "row_ranges",
        "superseded",
    ];
    let mut listing = List::within(out, arguments.format, (&head, "splits"), &names)?;
    for (file, split) in splits(&planned) {
        let SplitRange { first_stripe, stripe_count, offset, length, first_row, rows } =
            split.range();
        listing.item(&Item {
            path: String::from_utf8_lossy(&file.path),
            first_stripe,
            stripe_count,
            offset,
            length,
            first_row,
            rows,
            row_ranges: row_ranges(split.row_ranges()),
            superseded: file.is_superseded,
        })?;
    }
    Ok(listing.finish()?)
}

fn splits(planned: &Planned) -> impl Iterator<Item = (&ListedFile, Split)> {
    files(planned).flat_map(|(listed, file)| {
        file.splits.iter().flat_map(Splits::iter).map(move |split| (listed, split))
    })
}

fn print(planned: &Planned, head: &Head<'_>, out: &mut Out) -> io::Result<()> {
    let is_table = head.one_file.is_none();
    let file = if is_table { "file" } else { "" };
    let mut table =
        Table::new(&[">split", ">stripes", ">offset", ">size", ">rows", ">first row", file]);
    let (mut number, mut stripes, mut rows, mut bytes) = (0, 0, 0, 0);
    for (file, split) in splits(planned) {
        let range = split.range();
        let to_read: u64 = split.row_ranges().iter().map(|it| it.end_row - it.first_row).sum();
        table.row([
            number.to_string(),
            span([range.first_stripe, range.first_stripe + range.stripe_count]),
            count(range.offset),
            size(range.length),
            count(to_read),
            count(split.row_ranges().first().map_or(range.first_row, |first| first.first_row)),
            if is_table { shown_path(file) } else { String::new() },
        ]);
        (number, stripes) = (number + 1, stripes + range.stripe_count);
        (rows, bytes) = (rows + to_read, bytes + range.length);
    }
    table.print(out)?;
    let (splits, bytes) = (counted(number, "split"), size(bytes));
    let of = |part, all, noun| format!("{} of {}", count(part), counted(all, noun));
    if let Some(file) = &head.one_file {
        let (stripes, rows) =
            (of(stripes, file.stripe_count, "stripe"), of(rows, file.total_rows, "row"));
        return footnote(out, format_args!("{splits}: {stripes}, {rows}, {bytes}"));
    }
    let files = of(planned.plan.files.len() as u64, planned.plan.file_count, "file");
    let (stripes, rows) = (counted(stripes, "stripe"), counted(rows, "row"));
    writeln!(out, "\n{splits} in {files}: {stripes}, {rows}, {bytes}")?;
    head.circumstances.print(out)
}
