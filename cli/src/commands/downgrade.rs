//! `orcmeta downgrade`: a copy of a file or a tree that an old reader accepts.

use std::collections::HashSet;
use std::io::Write;
use std::path::{Path, PathBuf};

use orcmeta::compat::{Downgrade, Reader};
use orcmeta::source::Source;
use orcmeta::table::listing::FLUSH_LENGTH_SUFFIX;
use orcmeta::tail::Options;
use orcmeta::{Result, Status, ensure};
use serde_json::json;

use crate::copying::tree::{self, Entry, Kind};
use crate::copying::{Content, Destination, Item, in_parallel, jobs};
use crate::failure::{Failure, Outcome, complain};
use crate::input::Access;
use crate::output::text::{self, counted};
use crate::output::{self, Out};

#[derive(clap::Args)]
#[command(after_help = "If any file is refused, nothing is written.")]
pub struct Arguments {
    /// An ORC file, or a directory or S3 prefix such as a partitioned table
    #[arg(value_name = "SRC")]
    source: PathBuf,
    /// The file or directory to create, locally or on S3; it must not exist
    #[arg(value_name = "DST")]
    destination: PathBuf,
    /// The reader that must accept the copy, such as hive-2.1 or orc-1.2
    #[arg(long, value_name = "NAME")]
    reader: Reader,
    /// Check every file, but write nothing
    #[arg(long)]
    dry_run: bool,
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    access: Access,
}

pub fn run(arguments: Arguments, out: &mut Out) -> Outcome {
    let source = orcmeta_lake::resolve(&arguments.source)?;
    let tree = tree::entries(&source)?;
    let destination = Destination::check(&source, tree.is_some(), &arguments.destination)?;
    let (items, refusals): (Vec<_>, Vec<_>) =
        plan(&arguments, source, tree)?.into_iter().partition(Result::is_ok);
    if !refusals.is_empty() {
        let refused = counted(refusals.len() as u64, "file");
        refusals.into_iter().filter_map(Result::err).for_each(complain);
        return Err(Failure::failed(format_args!("{refused} refused, so nothing was written")));
    }
    let items: Vec<_> = items.into_iter().flatten().collect();
    if !arguments.dry_run {
        destination.write(&items)?;
    }

    let copies = items.iter().filter_map(|item| match &item.content {
        Content::Downgraded(copy) => Some((&item.source, copy.versions(), copy.rewrites_indexes())),
        _ => None,
    });
    if arguments.json {
        let files = copies.map(|(path, [from, to], is_rewritten)| {
            json!({
                "path": path.to_string_lossy(),
                "from_version": from,
                "to_version": to,
                "indexes_rewritten": is_rewritten,
            })
        });
        let result = json!({
            "reader": arguments.reader.name(),
            "written": !arguments.dry_run,
            "files": files.collect::<Vec<_>>(),
        });
        return Ok(output::json(out, &result)?);
    }
    let rewritten = copies.clone().filter(|&(.., is_rewritten)| is_rewritten).count();
    let (lowered, unchanged): (Vec<_>, Vec<_>) =
        copies.partition(|&(_, [from, to], is_rewritten)| from != to || is_rewritten);
    writeln!(
        out,
        "{} {}: {} lowered for {}, {} unchanged",
        if arguments.dry_run { "would write" } else { "wrote" },
        text::path(&arguments.destination),
        counted(lowered.len() as u64, "file"),
        arguments.reader,
        unchanged.len(),
    )?;
    if rewritten > 0 {
        let files = counted(rewritten as u64, "file");
        writeln!(out, "{files} needed new timestamp bounds or Bloom filters")?;
    }
    Ok(())
}

/// What to create for each entry of `tree`, or for the file `source` if it is no tree.
fn plan(
    arguments: &Arguments,
    source: PathBuf,
    tree: Option<Vec<Result<Entry>>>,
) -> Result<Vec<Result<Item>>> {
    let jobs = jobs(&source);
    let (markers, entries): (HashSet<_>, _) = match tree {
        Some(entries) => {
            let markers = entries.iter().flatten().filter(|entry| entry.kind == Kind::Marker);
            (markers.map(|entry| entry.source.clone()).collect(), entries)
        }
        None => {
            let side = Some(side_file(&source)).filter(|side| orcmeta_lake::source(side).is_ok());
            let entry = Entry { source, name: PathBuf::new(), kind: Kind::Data };
            (side.into_iter().collect(), vec![Ok(entry)])
        }
    };
    let item = |Entry { source, name, kind }| {
        let content = match kind {
            Kind::Folder => Ok(Content::Folder),
            Kind::Marker => arguments.access.source(&source).map(Content::Bytes),
            Kind::Data => plan_file(arguments, &source, markers.contains(&side_file(&source))),
        };
        Ok(Item { content: content.map_err(|error| error.at(&source))?, source, name })
    };
    // A refusal must not stop the others, since every one is to be named.
    in_parallel(jobs, entries.into_iter(), |entry| Ok(entry.and_then(item)))
}

fn side_file(path: &Path) -> PathBuf {
    let mut side = path.as_os_str().to_owned();
    side.push(FLUSH_LENGTH_SUFFIX);
    side.into()
}

fn plan_file(arguments: &Arguments, path: &Path, has_side_file: bool) -> Result<Content> {
    ensure!(
        !has_side_file,
        Unsupported,
        "it has a {FLUSH_LENGTH_SUFFIX} file, so it is still being written; if its writer has \
         died, `orcmeta recover` makes a closed copy"
    );
    match arguments.access.open(path, Options::default()) {
        Err(error) if error.status() == Status::Empty => {
            Ok(Content::Bytes(Source::from_bytes(Vec::new())))
        }
        tail => Downgrade::plan(&tail?, arguments.reader).map(Content::Downgraded),
    }
}
