//! `orcmeta recover`: a copy of a cut file, up to its last whole footer.

use std::io::Write;
use std::path::PathBuf;

use orcmeta::recover::{Recovery, last_whole_footer};
use orcmeta::tail::Options;
use serde_json::json;

use crate::copying::{Content, Destination, Item};
use crate::failure::{Outcome, warn};
use crate::input::Limits;
use crate::output::text::{self, counted};
use crate::output::{self, Out};

#[derive(clap::Args)]
#[command(after_help = "SRC is only read. If it holds no whole footer, nothing is written.")]
pub struct Arguments {
    /// An ORC file whose writer died or whose end is lost: a path or s3://BUCKET/KEY
    #[arg(value_name = "SRC")]
    source: PathBuf,
    /// The file to create, locally or on S3; it must not exist
    #[arg(value_name = "DST")]
    destination: PathBuf,
    /// Say what would be saved, but write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    limits: Limits,
}

pub fn run(arguments: Arguments, out: &mut Out) -> Outcome {
    let source = orcmeta_lake::resolve(&arguments.source)?;
    let destination = Destination::check(&source, false, &arguments.destination)?;
    let (file, options) =
        (orcmeta_lake::source(&source)?, arguments.limits.applied_to(Options::default())?);
    let Recovery { length, rows, stripes, unchecked } =
        last_whole_footer(&file, &options).map_err(|error| error.at(&source))?;
    if unchecked > 0 {
        warn(format_args!(
            "{} after byte {length} could not be checked within the limits, and may hold more rows",
            counted(unchecked, "possible footer")
        ));
    }
    if !arguments.dry_run {
        let content = Content::Bytes(file.slice(0..length)?);
        destination.write(&[Item { source, name: PathBuf::new(), content }])?;
    }

    let left = file.len() - length;
    if arguments.json {
        let result = json!({
            "written": !arguments.dry_run,
            "rows": rows,
            "stripes": stripes,
            "saved_bytes": length,
            "left_bytes": left,
            "unchecked_footers": unchecked,
        });
        return Ok(output::json(out, &result)?);
    }
    let verb = if arguments.dry_run { "would write" } else { "wrote" };
    let saved =
        [(rows, "row"), (stripes, "stripe"), (length, "byte")].map(|it| counted(it.0, it.1));
    let place = text::path(&arguments.destination);
    writeln!(out, "{verb} {place}: {} saved, in {} and {}", saved[0], saved[1], saved[2])?;
    Ok(match left {
        0 => writeln!(out, "0 bytes left behind: the file is whole"),
        _ => writeln!(out, "{} left behind, after the last whole footer", counted(left, "byte")),
    }?)
}
