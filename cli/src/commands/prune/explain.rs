//! `--explain`: why each file, stripe and row group stayed or went.
//!
//! The JSON has every reason. For people, runs of zones that share their reasons are folded, a long
//! list is cut short, and a tally then sums up all zones.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::ops::Range;

use orcmeta::Quoted;
use orcmeta::plan::Reason;
use orcmeta::table::{Explanation, Plan};
use orcmeta_lake::Planned;
use serde::Serialize;

use crate::output::table::Table;
use crate::output::{Out, text};
use crate::planning::{name, span};
use crate::views::literal::plain;

/// The most zones that are printed one by one.
const MAX_SHOWN: usize = 60;
/// A longer run of zones with the same reasons is shown by its first and its last.
const LONGEST_UNFOLDED: usize = 4;
const BOUND_WIDTH: usize = 40;

/// A file, a stripe or a row group.
struct Zone<'a> {
    file: u32,
    stripe: Option<u64>,
    rows: Option<&'a Range<u64>>,
    /// The plan has some of its rows.
    kept: bool,
    /// The zones within it were judged too.
    is_opened: bool,
    causes: &'a [Explanation],
}

impl Zone<'_> {
    fn level(&self) -> usize {
        usize::from(self.stripe.is_some()) + usize::from(self.rows.is_some())
    }

    fn noun(&self) -> &'static str {
        ["file", "stripe", "row group"][self.level()]
    }

    fn verdict(&self) -> &'static str {
        match (self.is_opened, self.kept) {
            (true, _) => "open",
            (_, true) => "read",
            _ => "skip",
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        let same =
            |(a, b): (&Explanation, &Explanation)| a.reason == b.reason && a.column == b.column;
        (self.level(), self.verdict(), self.causes.len())
            == (other.level(), other.verdict(), other.causes.len())
            && self.causes.iter().zip(other.causes).all(same)
    }
}

/// The members that `--explain` adds to the JSON.
#[derive(Serialize)]
pub struct Lines<'a> {
    explanation: Vec<Line<'a>>,
    row_group_explanation: Vec<Line<'a>>,
}

#[derive(PartialEq, Serialize)]
struct Line<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    path: Option<Cow<'a, str>>,
    stripe: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rows: Option<[u64; 2]>,
    kept: bool,
    column: Option<Cow<'a, str>>,
    min: Option<String>,
    max: Option<String>,
    reason: &'static str,
    absent: bool,
}

pub struct Explained<'a> {
    planned: &'a Planned,
    /// Each is followed by those within it.
    zones: Vec<Zone<'a>>,
}

impl<'a> Explained<'a> {
    pub fn of(planned: &'a Planned) -> Self {
        let plan = &planned.plan;
        let place = |line: &'a Explanation| (line.file, line.stripe, line.rows.as_ref());
        let zone = |(file, stripe, rows), causes| {
            let kept = is_kept(plan, file, stripe, rows);
            Zone { file, stripe, rows, kept, is_opened: false, causes }
        };
        let mut zones: Vec<Zone<'a>> = Vec::new();
        for causes in plan
            .explanation
            .chunk_by(|a, b| (a.file, a.stripe, &a.rows) == (b.file, b.stripe, &b.rows))
        {
            let next = zone(place(&causes[0]), causes);
            if let Some(last) = zones.last_mut() {
                last.is_opened = last.file == next.file && last.level() < next.level();
            }
            zones.push(next);
        }
        // A file that is named alone is explained stripe by stripe, even where it was judged whole.
        if let Some(tail) = &planned.tail
            && let Some(whole) = zones.first().filter(|first| first.level() == 0)
        {
            let (stripes, causes) = (0..tail.summary().stripe_count, whole.causes);
            match whole.is_opened {
                true => drop(zones.remove(0)),
                false => zones = stripes.map(|at| zone((0, Some(at), None), causes)).collect(),
            }
        }
        Self { planned, zones }
    }

    fn lines_of(&self, zone: &Zone<'a>) -> Vec<Line<'a>> {
        let Planned { table, tail, .. } = self.planned;
        let path = &table.files()[zone.file as usize].path;
        let line = |cause: &'a Explanation| {
            let [min, max] = match cause.reason {
                Reason::WithinPartition | Reason::OutsidePartition => {
                    [(); 2].map(|()| self.partition_value(cause))
                }
                _ => [&cause.min, &cause.max].map(|bound| bound.as_ref().map(plain)),
            };
            Line {
                path: tail.is_none().then(|| String::from_utf8_lossy(path)),
                stripe: zone.stripe,
                rows: zone.rows.map(|rows| [rows.start, rows.end]),
                kept: zone.kept,
                column: cause.column.as_deref().map(String::from_utf8_lossy),
                min,
                max,
                reason: reason(zone, cause),
                absent: cause.is_absent,
            }
        };
        let mut lines: Vec<_> = zone.causes.iter().map(line).collect();
        lines.dedup();
        lines
    }

    fn partition_value(&self, cause: &Explanation) -> Option<String> {
        let (values, name) = (self.planned.table.partition(cause.file), cause.column.as_ref()?);
        let found = values.iter().rfind(|value| value.name.eq_ignore_ascii_case(name))?;
        Some(String::from_utf8_lossy(found.value.as_ref()?).into_owned())
    }

    pub fn lines(&self) -> Lines<'a> {
        let lines = self.zones.iter().flat_map(|zone| self.lines_of(zone));
        let (explanation, row_group_explanation) = lines.partition(|line| line.rows.is_none());
        Lines { explanation, row_group_explanation }
    }

    pub fn print(&self, out: &mut Out) -> io::Result<()> {
        let title = |level, title| {
            if self.zones.iter().any(|zone| zone.level() == level) { title } else { "" }
        };
        let (file, stripe, rows) = (title(0, "file"), title(1, ">stripe"), title(2, ">rows"));
        let mut table =
            Table::new(&[file, stripe, rows, "verdict", "column", "min", "max", "~why"]);
        let (mut shown, mut passed) = (0, 0);
        for run in self.zones.chunk_by(Zone::is_like) {
            if shown >= MAX_SHOWN {
                break;
            }
            match run {
                [first, between @ .., last] if run.len() > LONGEST_UNFOLDED => {
                    self.add(&mut table, first);
                    let more =
                        text::counted(between.len() as u64, &format!("more {}", last.noun()));
                    table.row(["", "", "", last.verdict(), "", "", "", &format!("… {more} alike")]);
                    self.add(&mut table, last);
                    shown += 2;
                }
                _ => {
                    run.iter().for_each(|zone| self.add(&mut table, zone));
                    shown += run.len();
                }
            }
            passed += run.len();
        }
        table.print(out)?;
        if passed < self.zones.len() {
            let rest = text::count(self.zones.len() - passed);
            writeln!(out, "… and {rest} more, which --json lists. In all:\n")?;
            self.tally().print(out)?;
        }
        for column in &self.planned.plan.absent_columns {
            writeln!(out, "The column {} is absent, so it reads as NULL.", Quoted(&name(column)))?;
        }
        writeln!(out)
    }

    fn add(&self, table: &mut Table, zone: &Zone<'a>) {
        for line in self.lines_of(zone) {
            let [min, max] = [&line.min, &line.max]
                .map(|bound| text::shortened(bound.as_deref().unwrap_or(""), BOUND_WIDTH));
            table.row([
                line.path.as_deref().filter(|_| zone.level() == 0).unwrap_or(""),
                &line.stripe.map(text::digits).unwrap_or_default(),
                &line.rows.map(span).unwrap_or_default(),
                zone.verdict(),
                line.column.as_deref().unwrap_or(""),
                &min,
                &max,
                line.reason,
            ]);
        }
    }

    /// How many zones of each kind have each reason.
    fn tally(&self) -> Table {
        let mut counts = BTreeMap::<_, u64>::new();
        for zone in &self.zones {
            for Line { column, reason, .. } in self.lines_of(zone) {
                let key = (zone.level(), zone.noun(), zone.verdict(), column, reason);
                *counts.entry(key).or_default() += 1;
            }
        }
        let mut table = Table::new(&[">zones", "verdict", "column", "~why"]);
        for ((_, noun, verdict, column, reason), count) in counts {
            let column = column.unwrap_or_default();
            table.row([&text::counted(count, noun), verdict, &column, reason]);
        }
        table
    }
}

fn is_kept(plan: &Plan, file: u32, stripe: Option<u64>, rows: Option<&Range<u64>>) -> bool {
    let Ok(found) = plan.files.binary_search_by_key(&file, |file| file.file) else { return false };
    let ranges = &plan.files[found].rows;
    match (stripe, rows) {
        (_, Some(rows)) => {
            let next = ranges.get(ranges.partition_point(|range| range.end_row <= rows.start));
            next.is_some_and(|range| range.first_row < rows.end)
        }
        (Some(stripe), _) => ranges.binary_search_by_key(&stripe, |range| range.stripe).is_ok(),
        _ => true,
    }
}

fn reason(zone: &Zone<'_>, cause: &Explanation) -> &'static str {
    let words = |reason: Reason| reason.text().to_str().unwrap_or_default();
    match (cause.reason.keeps() && !zone.kept, zone.is_opened) {
        _ if cause.is_absent => "the column is absent, so it reads as NULL",
        (true, true) if zone.stripe.is_none() => "every stripe is ruled out",
        (true, true) => "every row group is ruled out",
        (true, false) => words(Reason::NoRows),
        _ => words(cause.reason),
    }
}
