//! `orcmeta compat`: whether named readers can read files.

use std::io::Write;
use std::path::Path;

use orcmeta::Status;
use orcmeta::compat::{self, Finding, Reader, Report, Verdict};
use orcmeta::tail::Options;
use serde_json::{Value, json};

use super::gate::{Causes, Gate};
use crate::failure::{Outcome, complain};
use crate::output::list::List;
use crate::output::table::Table;
use crate::output::text::{self, count, escaped};
use crate::output::{self, Out};

const VERDICTS: [Verdict; 4] =
    [Verdict::Reads, Verdict::Fails, Verdict::WrongResults, Verdict::Unknown];

#[derive(clap::Args)]
#[command(after_help = "Exits with 1 unless every reader asked about reads every file.")]
pub struct Arguments {
    /// hive-2.1, orc-1.2, hive-2.3, hive-3.1, orc-1.6 or orc-2.3; may be repeated [default: all]
    #[arg(long = "reader", value_name = "NAME", value_delimiter = ',')]
    readers: Vec<Reader>,
    /// Let files pass whose verdict is unknown
    #[arg(long)]
    allow_unknown: bool,
    #[command(flatten)]
    gate: Gate,
}

/// The reports on one file, of which an empty file has none, or why it cannot be read.
type Reports = orcmeta::Result<Vec<Report>>;

pub fn run(Arguments { readers, allow_unknown, gate }: Arguments, out: &mut Out) -> Outcome {
    let readers = if readers.is_empty() { &Reader::ALL[..] } else { &readers };
    let passes = |report: &Report| {
        report.verdict == Verdict::Reads || report.verdict == Verdict::Unknown && allow_unknown
    };
    let mut files = gate.list()?;
    let sums_up = files.sums_up;
    let mut each = |tell: &mut dyn FnMut(&Path, &Reports) -> Outcome| {
        files.check(|file| {
            let reports = match gate.access.open(file, Options::default()) {
                // Engines skip a file of no bytes.
                Err(error) if error.status() == Status::Empty => Ok(Vec::new()),
                opened => opened.and_then(|tail| {
                    compat::report(&tail, readers).map_err(|error| error.at(file))
                }),
            };
            tell(file, &reports)?;
            reports.as_ref().err().filter(|_| !sums_up).into_iter().for_each(complain);
            Ok(reports.is_ok_and(|reports| reports.iter().all(passes)))
        })
    };
    if sums_up {
        let mut summary =
            Summary { verdicts: vec![[0; 4]; readers.len()], causes: Causes::default() };
        each(&mut |file, reports| {
            summary.add(file, readers, reports);
            Ok(())
        })?;
        summary.print(out, readers)?;
    } else if gate.format.is_list() {
        let names = [
            "path",
            "reader",
            "verdict",
            "cause",
            "needs_pushdown",
            "reason",
            "exception",
            "remedy",
        ];
        let mut list = List::start(out, gate.format, &names)?;
        each(&mut |file, reports| {
            Ok(records(file, reports).iter().try_for_each(|it| list.item(it))?)
        })?;
        list.finish()?;
    } else {
        each(&mut |file, reports| {
            match (reports, gate.format.json) {
                (Ok(reports), true) => output::json(out, &as_json(file, reports))?,
                (Ok(reports), false) => print(out, file, reports)?,
                (Err(error), true) => output::json(
                    out,
                    &json!({"path": file.to_string_lossy(), "error": error.reason()}),
                )?,
                (Err(_), false) => {}
            }
            // An error on standard error then comes after the reports on earlier files.
            Ok(if reports.is_err() { out.flush() } else { Ok(()) }?)
        })?;
    }
    files.finish(out)
}

/// What was found in many files.
struct Summary {
    /// For each reader, the files with each of the [`VERDICTS`].
    verdicts: Vec<[u64; 4]>,
    causes: Causes,
}

impl Summary {
    fn add(&mut self, file: &Path, readers: &[Reader], reports: &Reports) {
        let reports = match reports {
            Ok(reports) => reports,
            Err(error) => return self.causes.add_numbered(file, "cannot be read", error.reason()),
        };
        for (reader, counts) in readers.iter().zip(&mut self.verdicts) {
            let verdict = reports.iter().find(|it| it.reader == *reader).map(|it| it.verdict);
            let verdict = verdict.unwrap_or(Verdict::Reads);
            counts[VERDICTS.iter().position(|&known| known == verdict).unwrap_or(0)] += 1;
        }
        for finding in reports.iter().flat_map(|report| &report.findings) {
            let concerned = reports.iter().filter(|report| report.findings.contains(finding));
            let concerned = Vec::from_iter(concerned.map(|report| report.reader.name())).join(", ");
            let mut lines = vec![("cause", cause(finding))];
            lines.extend(finding.exception.clone().map(|exception| ("throws", exception)));
            lines.push(("remedy", finding.remedy.clone()));
            self.causes.add(file, &format!("{} with {concerned}", finding.verdict.name()), lines);
        }
    }

    fn print(self, out: &mut Out, readers: &[Reader]) -> Outcome {
        let mut table = Table::new(&["reader", ">reads", ">fails", ">wrong-results", ">unknown"]);
        for (reader, counts) in readers.iter().zip(self.verdicts) {
            table.row([reader.name().into()].into_iter().chain(counts.map(count)));
        }
        table.print(out)?;
        Ok(self.causes.print(out)?)
    }
}

/// A flat record for each finding, and for each reader that has none.
fn records(file: &Path, reports: &Reports) -> Vec<Value> {
    let mut records = Vec::new();
    match reports {
        Err(error) => records.push(json!({"verdict": "unreadable", "reason": error.reason()})),
        Ok(reports) => {
            for report in reports {
                let start = records.len();
                records.extend(report.findings.iter().map(finding_as_json));
                records.extend(
                    report.findings.is_empty().then(|| json!({"verdict": report.verdict.name()})),
                );
                records[start..]
                    .iter_mut()
                    .for_each(|it| it["reader"] = report.reader.name().into());
            }
        }
    }
    records.iter_mut().for_each(|record| record["path"] = file.to_string_lossy().into());
    records
}

fn finding_as_json(finding: &Finding) -> Value {
    json!({
        "verdict": finding.verdict.name(),
        "cause": finding.cause.name(),
        "needs_pushdown": finding.needs_pushdown,
        "column": finding.column,
        "stripe": finding.stripe,
        "reason": finding.reason,
        "exception": finding.exception,
        "remedy": finding.remedy,
    })
}

/// The finding's reason, and when it applies.
fn cause(finding: &Finding) -> String {
    let when = if finding.needs_pushdown { "with predicate pushdown, " } else { "" };
    let doubt = if finding.verdict == Verdict::Unknown { "unconfirmed: " } else { "" };
    format!("{doubt}{when}{}", escaped(finding.reason.as_bytes()))
}

fn as_json(file: &Path, reports: &[Report]) -> Value {
    let reader = |report: &Report| {
        json!({
            "reader": report.reader.name(),
            "release": report.reader.release(),
            "verdict": report.verdict.name(),
            "findings": report.findings.iter().map(finding_as_json).collect::<Value>(),
        })
    };
    let readers: Value = reports.iter().map(reader).collect();
    json!({"path": file.to_string_lossy(), "readers": readers})
}

fn print(out: &mut Out, file: &Path, reports: &[Report]) -> Outcome {
    writeln!(out, "{}{}", text::path(file), if reports.is_empty() { ": empty" } else { "" })?;
    for report in reports {
        writeln!(out, "  {:8}  {}", report.reader, report.verdict.name())?;
        for finding in &report.findings {
            writeln!(out, "    - {}", cause(finding))?;
            if let Some(exception) = &finding.exception {
                writeln!(out, "      throws: {exception}")?;
            }
            writeln!(out, "      remedy: {}", finding.remedy)?;
        }
    }
    Ok(())
}
