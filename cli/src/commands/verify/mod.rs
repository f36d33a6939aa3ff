//! `orcmeta verify`: whether files are well formed, and whether their statistics are true.

mod rows;
mod worker;

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use orcmeta::Status;
use orcmeta::tail::Options;
use orcmeta::verify::{Statistic, check_structure};
use serde::Serialize;
use serde_json::json;

use super::gate::{Causes, Gate};
use crate::failure::Outcome;
use crate::output::list::List;
use crate::output::table::Table;
use crate::output::text::{self, counted, escaped};
use crate::output::{self, Out};
use rows::Contradiction;
use worker::Worker;

const CONTRADICTION: &str = "contradiction";

#[derive(clap::Args)]
#[command(after_help = "Exits with 1 if a file is damaged, contradicted or unchecked.")]
pub struct Arguments {
    /// Also decode every row, and compare the statistics, row indexes and Bloom filters with them
    #[arg(long)]
    rows: bool,
    #[command(flatten)]
    gate: Gate,
}

#[derive(Default, Serialize)]
struct Findings {
    path: String,
    status: &'static str,
    damage: Vec<String>,
    warnings: Vec<String>,
    contradictions: Vec<Contradiction>,
    /// Why some of what was asked for could not be checked.
    unchecked: Option<String>,
}

pub fn run(arguments: Arguments, out: &mut Out) -> Outcome {
    if worker::is_worker() {
        return worker::serve(&arguments.gate.access, out);
    }
    let (format, mut files, mut worker) =
        (arguments.gate.format, arguments.gate.list()?, Worker::default());
    let sums_up = files.sums_up;
    let mut each = |tell: &mut dyn FnMut(&Path, &Findings) -> Outcome| {
        files.check(|file| {
            let found = verify(&arguments, file, &mut worker);
            tell(file, &found).map(|()| matches!(found.status, "ok" | "empty"))
        })
    };
    if sums_up {
        let (mut statuses, mut causes) = (BTreeMap::new(), Causes::default());
        each(&mut |file, found| {
            *statuses.entry(found.status).or_default() += 1;
            found.add_causes(file, &mut causes);
            Ok(())
        })?;
        let mut table = Table::new(&[">", ""]);
        statuses
            .into_iter()
            .for_each(|(status, files)| table.row([&counted(files, "file"), status]));
        table.print(out)?;
        causes.print(out)?;
    } else if format.is_list() {
        let mut list = List::start(out, format, &["path", "status", "kind", "finding"])?;
        each(&mut |_, found| {
            let mut lines =
                Vec::from_iter(found.lines().map(|(kind, text)| [json!(kind), json!(text)]));
            lines.resize(lines.len().max(1), Default::default());
            let record =
                |[kind, text]: [_; 2]| [json!(found.path), json!(found.status), kind, text];
            Ok(lines.into_iter().try_for_each(|line| list.row(&record(line)))?)
        })?;
        list.finish()?;
    } else {
        each(&mut |file, found| {
            match format.json {
                true => output::json(out, found)?,
                false => print(out, file, found)?,
            }
            Ok(out.flush()?)
        })?;
    }
    files.finish(out)
}

impl Findings {
    /// The kind and the text of each finding.
    fn lines(&self) -> impl Iterator<Item = (&'static str, String)> {
        let damage = self.damage.iter().map(|text| ("damage", text.clone()));
        let warnings = self.warnings.iter().map(|text| ("warning", text.clone()));
        let contradictions = self.contradictions.iter().map(|it| (CONTRADICTION, describe(it)));
        let unchecked = self.unchecked.iter().map(|text| ("unchecked", text.clone()));
        damage.chain(warnings).chain(contradictions).chain(unchecked)
    }

    fn add_causes(&self, file: &Path, causes: &mut Causes) {
        for (kind, text) in self.lines().filter(|line| line.0 != CONTRADICTION) {
            causes.add_numbered(file, kind, &text);
        }
        // The same statistic is false in the same way whatever its column and its values are.
        for found @ Contradiction { statistic, trusted, .. } in &self.contradictions {
            let lines = vec![("cause", describe(found))];
            causes.add_as(format!("{statistic} {trusted}"), file, CONTRADICTION, lines);
        }
    }
}

fn verify(arguments: &Arguments, file: &Path, worker: &mut Worker) -> Findings {
    let mut found = Findings { path: file.to_string_lossy().into(), ..Findings::default() };
    let checked = arguments.gate.access.open(file, Options::default()).and_then(|tail| {
        for problem in check_structure(&tail)? {
            if problem.is_damage { &mut found.damage } else { &mut found.warnings }
                .push(problem.text);
        }
        Ok(tail.content_version())
    });
    match checked {
        Ok(version) if arguments.rows => {
            found.unchecked = worker.check(file, version, &mut found.contradictions).err()
        }
        Ok(_) => {}
        Err(error) => match error.status() {
            Status::Empty => return Findings { status: "empty", ..found },
            Status::Truncated | Status::Corrupt | Status::BadOffset => {
                found.damage.push(error.reason().into())
            }
            _ => found.unchecked = Some(error.reason().into()),
        },
    }
    let routine: Vec<_> = found.contradictions.extract_if(.., |found| found.routine).collect();
    if let Some(Contradiction { name, .. }) = routine.first() {
        found.warnings.push(format!(
            "the child counts of {name} are wrong, as is usual for this writer; no plan uses them"
        ));
    }
    found.status = match found {
        _ if !found.damage.is_empty() => "damaged",
        _ if !found.contradictions.is_empty() => "contradicted",
        _ if found.unchecked.is_some() => "unchecked",
        _ => "ok",
    };
    found
}

fn print(out: &mut Out, file: &Path, found: &Findings) -> Outcome {
    writeln!(out, "{}: {}", text::path(file), found.status)?;
    for (kind, text) in found.lines() {
        let label = if kind == CONTRADICTION { String::new() } else { format!("{kind}: ") };
        writeln!(out, "  {label}{}", escaped(text.as_bytes()))?;
    }
    Ok(())
}

fn describe(found: &Contradiction) -> String {
    let Contradiction { stripe, row_group, name, statistic, stored, actual, trusted, .. } = found;
    let scope = match (stripe, row_group) {
        (Some(stripe), Some(group)) => format!("stripe {stripe}, row group {group}"),
        (Some(stripe), None) => format!("stripe {stripe}"),
        (None, _) => "file".into(),
    };
    let fault = match statistic == Statistic::BloomFilter.name() {
        true => format!("the Bloom filter of {name} rules out {actual}, which a row holds"),
        false => format!("{statistic} of {name} is stored as {stored}, but the rows give {actual}"),
    };
    let trust = if *trusted { "TRUSTED by orcmeta" } else { "already discarded" };
    format!("{scope}: {fault} ({trust})")
}
