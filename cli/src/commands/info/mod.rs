//! `orcmeta info`: one file, or whole trees of them, at a glance.

mod report;
mod scan;
mod totals;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use crate::failure::{Failure, Outcome, complain, warn};
use crate::input::Access;
use crate::output::Out;
use crate::output::list::Format;
use crate::output::text::counted;
use crate::views::summary;
use scan::Found;
use totals::Totals;

#[derive(clap::Args)]
pub struct Arguments {
    /// Files, directories or s3://BUCKET/PREFIX
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// List every file too
    #[arg(short = 'l', long)]
    files: bool,
    /// How many writers, schemas and largest tails to show
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: usize,
    /// How many files to read at once [default: one per core; 32 over a network]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    access: Access,
}

pub fn run(arguments: Arguments, out: &mut Out) -> Outcome {
    let scan = scan::scan(&arguments.paths, &arguments.access, arguments.jobs)?;
    let totals = Totals::of(&scan, arguments.top);
    let alone = scan.files.first().filter(|_| scan.is_one_file);
    let mut gaps =
        scan.good().filter_map(|(file, facts)| summary::gap_warning(file, &facts.summary));
    match (gaps.next(), gaps.count()) {
        (Some(first), 0) => warn(first),
        (Some(first), more) => {
            warn(format_args!("{first}; so do bytes of {}", counted(more as u64, "more file")))
        }
        (None, _) => {}
    }
    for (file, error) in scan.bad() {
        complain(error.clone().at(file));
    }
    if let Some(acid) = &totals.acid {
        warn(format_args!(
            "in ACID folders, rows are counted as written, taking every write as committed: {} \
             not taken off, and {} left out",
            counted(acid.delete_events, "delete event"),
            counted(acid.superseded_files, "superseded file"),
        ));
    }
    let printed = match alone {
        _ if arguments.format.is_list() => report::list(out, &scan, arguments.format),
        _ if arguments.format.json => {
            report::json(out, &scan, &totals, arguments.files || alone.is_some())
        }
        Some((file, Found::Orc(facts))) => report::one(out, file, facts, &totals),
        Some((_, Found::Bad(_))) => Ok(()),
        _ => report::many(out, &scan, &totals, arguments.files, arguments.top),
    };
    if totals.bad_files.is_empty() { Ok(printed?) } else { Err(Failure::Reported) }
}
