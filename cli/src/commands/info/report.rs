//! Prints what a scan found.

use std::io::{self, Write};
use std::path::Path;

use super::scan::{Facts, Found, Scan};
use super::totals::{File, Group, Totals};
use crate::output::json::Listing;
use crate::output::list::{Format, List};
use crate::output::table::Table;
use crate::output::text::{count, counted, escaped, percent, shortened, size};
use crate::output::{self, Out, chart, heading};
use crate::views::summary;

/// Terminal cells for a type string or a value of user metadata.
const TEXT_WIDTH: usize = 72;
/// Terminal cells for the name of a group, beside its figures.
const NAME_WIDTH: usize = 52;

pub fn json(out: &mut Out, scan: &Scan, totals: &Totals<'_>, each_file: bool) -> io::Result<()> {
    if !each_file {
        return output::json(out, totals);
    }
    let mut listing = Listing::start(out, totals, "each_file")?;
    scan.good().try_for_each(|file| listing.item(&File::new(file)))?;
    listing.finish()
}

pub fn list(out: &mut Out, scan: &Scan, format: Format) -> io::Result<()> {
    let names = [
        "path",
        "bytes",
        "rows",
        "stripes",
        "columns",
        "compression",
        "writer",
        "writer_version",
        "format_version",
        "encrypted",
        "tail_bytes",
        "gap_bytes",
    ];
    let mut list = List::start(out, format, &names)?;
    scan.good().try_for_each(|file| list.item(&File::new(file)))?;
    list.finish()
}

pub fn one(out: &mut Out, file: &Path, facts: &Facts, totals: &Totals<'_>) -> io::Result<()> {
    summary::print(out, file, &facts.summary)?;
    heading(out, "Schema")?;
    let mut schema = Table::new(&["~"]).indented();
    schema.row([shortened(&escaped(&facts.schema), TEXT_WIDTH)]);
    schema.print(out)?;
    if let Some(metadata) = &facts.user_metadata {
        summary::print_user_metadata(out, metadata, TEXT_WIDTH / 2)?;
    }
    charts(out, totals, "Tail", "Footer")
}

pub fn many(
    out: &mut Out,
    scan: &Scan,
    totals: &Totals<'_>,
    each_file: bool,
    top: usize,
) -> io::Result<()> {
    if each_file {
        files(out, scan.good().map(File::new), false)?;
        for (path, _) in scan.files.iter().filter(|file| matches!(file.1, Found::Superseded)) {
            writeln!(out, "{} (superseded)", output::text::path(path))?;
        }
        writeln!(out)?;
    }
    let superseded = totals.acid.as_ref().map_or(0, |acid| acid.superseded_files);
    let others = [
        (totals.empty_files, "empty"),
        (superseded, "superseded"),
        (totals.bad_files.len() as u64, "bad"),
    ];
    let others = others
        .iter()
        .filter(|other| other.0 > 0)
        .map(|(files, kind)| format!(", {} {kind}", count(*files)));
    let mut table = Table::new(&["", ""]);
    table.row(["files", &format!("{} ORC{}", count(totals.files), others.collect::<String>())]);
    if totals.files == 0 {
        return table.print(out);
    }
    table.row([
        "size",
        &format!("{}, averaging {}", size(totals.bytes), size(totals.bytes / totals.files)),
    ]);
    let deletes = totals.acid.as_ref().map(|acid| counted(acid.delete_events, "delete event"));
    let deletes = deletes.map(|events| format!(" written, before {events}")).unwrap_or_default();
    table.row(["rows", &format!("{}{deletes}", count(totals.rows))]);
    table.row(["stripes", &count(totals.stripes)]);
    table.print(out)?;

    groups(out, "Writers", &totals.writers, top, false)?;
    groups(out, "Codecs", &totals.codecs, usize::MAX, false)?;
    groups(out, "Schemas", &totals.schemas, top, true)?;
    if !totals.largest_tails.is_empty() {
        heading(out, "Largest tails")?;
        files(out, totals.largest_tails.iter(), true)?;
    }
    charts(out, totals, "Tails", "Footers")
}

fn files<'a>(
    out: &mut Out,
    files: impl Iterator<Item = impl std::borrow::Borrow<File<'a>>>,
    indented: bool,
) -> io::Result<()> {
    let table = Table::new(&[">tail", ">size", ">rows", ">stripes", ">columns", "codec", "file"]);
    let mut table = if indented { table.indented() } else { table };
    for file in files {
        let File { tail_bytes, bytes, rows, stripes, columns, compression, path, .. } =
            file.borrow();
        table.row([
            &size(*tail_bytes),
            &size(*bytes),
            &count(*rows),
            &count(*stripes),
            &count(*columns),
            *compression,
            path,
        ]);
    }
    table.print(out)
}

fn groups(
    out: &mut Out,
    title: &str,
    groups: &[Group<'_>],
    top: usize,
    examples: bool,
) -> io::Result<()> {
    match groups.len() {
        all if all > top => {
            heading(out, format_args!("{title}: the {top} most common of {}", count(all)))?
        }
        _ => heading(out, title)?,
    }
    let (mut table, shown) =
        (Table::new(&[">", ">", "~"]).indented(), &groups[..top.min(groups.len())]);
    for group in shown {
        let name = if output::is_terminal() {
            telling_part(&group.name, shown)
        } else {
            group.name.clone()
        };
        table.row([
            &counted(group.files, "file"),
            &size(group.bytes),
            &*shortened(&name, NAME_WIDTH),
        ]);
        if examples && groups.len() > 1 {
            table.print(out)?;
            writeln!(out, "    as in {}", escaped(group.example.as_bytes()))?;
        }
    }
    table.print(out)?;
    if examples && groups.len() > 1 {
        writeln!(out, "  `orcmeta schema` on the table says how they differ.")?;
    }
    Ok(())
}

/// A long type string from the field in which it differs from the most similar of `all`, so that
/// two schemas do not look the same once they are cut short.
fn telling_part(name: &str, all: &[Group<'_>]) -> String {
    let others = all.iter().map(|other| &other.name).filter(|other| *other != name);
    let shared =
        |other: &String| name.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count();
    let shared = others.map(shared).max().filter(|_| name.len() > NAME_WIDTH).unwrap_or(0);
    match name.as_bytes()[..shared].iter().rposition(|&byte| byte == b',') {
        Some(comma) => format!("…{}", &name[comma..]),
        None => name.into(),
    }
}

fn charts(
    out: &mut Out,
    totals: &Totals<'_>,
    tail_title: &str,
    footer_title: &str,
) -> io::Result<()> {
    let (tail, footer) = (&totals.tail_bytes, &totals.footer_bytes);
    let share = percent(tail.total as f64 / totals.bytes as f64);
    heading(
        out,
        format_args!("{tail_title}: {} as stored, {share} of all bytes", size(tail.total)),
    )?;
    let sections = [
        ("stripe statistics", tail.stripe_statistics),
        ("encrypted statistics", tail.encrypted_statistics),
        ("footer", tail.footer),
        ("postscript", tail.postscript),
    ];
    chart::print(out, &sections)?;
    let parts = [
        ("schema", footer.schema),
        ("stripe index", footer.stripe_index),
        ("file statistics", footer.file_statistics),
        ("user metadata", footer.user_metadata),
        ("other", footer.other),
    ];
    heading(
        out,
        format_args!(
            "{footer_title}: {} decompressed",
            size(parts.iter().map(|part| part.1).sum())
        ),
    )?;
    chart::print(out, &parts)
}
