//! Prints `stats --clustering`: how many files and stripes have bounds that include a given value.

use std::io::Write;

use orcmeta::Quoted;
use orcmeta::table::census::{Census, Clustering, Overlap};
use serde::Serialize;

use super::Arguments;
use super::table::has_bounds;
use crate::census::Head;
use crate::failure::{Failure, Outcome};
use crate::output::list::List;
use crate::output::table::Table;
use crate::output::text::{count, counted, escaped};
use crate::output::{Out, chart, paragraph};
use crate::views::literal;

#[derive(Serialize)]
struct Document {
    #[serde(flatten)]
    head: Head,
    column: String,
    by_file: Level,
    by_stripe: Level,
}

#[derive(Serialize)]
struct Level {
    with_values: u64,
    without_bounds: u64,
    average: f64,
    most: u64,
}

pub fn print(out: &mut Out, census: &Census, arguments: &Arguments) -> Outcome {
    let field = census.columns.first().ok_or_else(|| Failure::failed("there are no data files"))?;
    if !has_bounds(field) {
        let (name, kind) = (Quoted(&field.path), escaped(&field.type_name));
        return Err(Failure::usage(format_args!("column {name} is a {kind}, which has no bounds")));
    }
    let Clustering { zones, unbounded, average, most, overlaps } = Clustering::of(census, 0);
    let [by_file, by_stripe] = [0, 1].map(|level| Level {
        with_values: zones[level],
        without_bounds: unbounded[level],
        average: (average[level] * 10.0).round() / 10.0,
        most: most[level],
    });
    let column = String::from_utf8_lossy(&field.path).into_owned();
    let whole = Document { head: Head::of(census), column, by_file, by_stripe };
    if !arguments.format.is_for_people() {
        let names = ["value", "files", "stripes"];
        let mut list = List::within(out, arguments.format, (&whole, "overlaps"), &names)?;
        for Overlap { value, zones: [files, stripes] } in overlaps {
            list.row(&[literal::json(&value), files.into(), stripes.into()])?;
        }
        return Ok(list.finish()?);
    }
    let title = format!(">{}", whole.column);
    let mut table = Table::new(&[&title, ">files", ">stripes", "share of stripes"]);
    for Overlap { value, zones: [files, stripes] } in &overlaps {
        let (value, share) =
            (literal::shown(value, arguments.string_width()), *stripes as f64 / zones[1] as f64);
        table.row([value, count(*files), count(*stripes), chart::bar(share)]);
    }
    if !overlaps.is_empty() {
        table.print(out)?;
        writeln!(out)?;
    }
    for (level, noun) in [(&whole.by_file, "file"), (&whole.by_stripe, "stripe")] {
        let mut line = format!(
            "A value lies within {:.1} of {} on average, and within {} at most.",
            level.average,
            counted(level.with_values, noun),
            count(level.most)
        );
        if level.without_bounds > 0 {
            line +=
                &format!(" That includes {} without trusted bounds.", count(level.without_bounds));
        }
        paragraph(out, &line)?;
    }
    Ok(whole.head.print_coverage(out)?)
}
