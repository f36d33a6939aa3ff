//! Parses sizes, ranges and column names as people type them.

use std::ops::Range;

use orcmeta::Status;
use orcmeta::tail::{Column, Schema};

use crate::failure::{Failure, Outcome};
use crate::output::text;

/// Bytes, from `4096`, `1,000,000`, `1.5GB` or `128 MiB`. As in Hadoop and Spark, `128m` and `128MB`
/// both mean 128 MiB.
pub fn size(text: &str) -> Result<u64, String> {
    let bad = || "expected a size such as 4096, 900KiB, 128MB or 1.5G".to_owned();
    let lower = text.trim().to_ascii_lowercase();
    let (number, unit) = lower.split_at(lower.find(char::is_alphabetic).unwrap_or(lower.len()));
    let power = match unit {
        "" | "b" | "byte" | "bytes" => 0,
        _ => {
            let (prefix, rest) = unit.split_at_checked(1).ok_or_else(bad)?;
            let known = "kmgtp".find(prefix).filter(|_| matches!(rest, "" | "b" | "i" | "ib"));
            known.ok_or_else(bad)? + 1
        }
    };
    let (whole, fraction) = number.trim_end().split_once('.').unwrap_or((number, "0"));
    let whole =
        if whole.is_empty() && number.len() > 1 { 0 } else { count(whole).map_err(|_| bad())? };
    let fraction: f64 = format!("0.{fraction}").parse().map_err(|_| bad())?;
    if power == 0 && fraction != 0.0 {
        return Err("a number of bytes is whole".into());
    }
    let unit = 1u64 << (10 * power);
    let bytes = whole.checked_mul(unit).map(|bytes| bytes + (fraction * unit as f64) as u64);
    bytes.ok_or_else(|| "the size is too large".into())
}

/// A whole number, perhaps with `_` between digits or `,` between thousands.
pub fn count(text: &str) -> Result<u64, String> {
    let text = text.trim();
    let grouped = !text.starts_with(',') && text.split(',').skip(1).all(|group| group.len() == 3);
    let number = text.replace([',', '_'], "").parse().ok().filter(|_| grouped);
    number.ok_or_else(|| format!("{text:?} is not a whole number"))
}

/// `7`, `2-5` and `2..=5` (with 5), `2..5` and `2:5` (without), `2-`, `..5` or `all`.
pub fn range(text: &str) -> Result<Range<u64>, String> {
    let text = text.trim();
    if text.eq_ignore_ascii_case("all") {
        return Ok(0..u64::MAX);
    }
    let separators = [("..=", 1), ("..", 0), (":", 0), ("-", 1), ("–", 1)];
    let split = separators.iter().find_map(|&(mark, more)| Some((text.split_once(mark)?, more)));
    let ((first, last), more) = split.unwrap_or(((text, text), 1));
    let bad = |_| format!("{text:?} is not a number, or a range such as 0-9 or 100-");
    // `-1` could be the last one, or the first two.
    let start = if first.is_empty() && text.starts_with(['.', ':']) {
        0
    } else {
        count(first).map_err(bad)?
    };
    let end =
        if last.is_empty() { u64::MAX } else { count(last).map_err(bad)?.saturating_add(more) };
    if start >= end {
        return Err(format!("the range {text:?} holds nothing"));
    }
    Ok(start..end)
}

/// Stripes by number: ranges and `last`, between commas.
#[derive(Clone)]
pub struct StripeChoice {
    ranges: Vec<Range<u64>>,
    last: bool,
}

impl StripeChoice {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut choice = Self { ranges: Vec::new(), last: false };
        for (position, item) in text.split(',').enumerate() {
            if position > 0 && matches!(item.as_bytes(), [b'0', b'0'..=b'9', b'0'..=b'9', ..]) {
                return Err("commas separate stripes here; write 1000, not 1,000".into());
            } else if item.trim().eq_ignore_ascii_case("last") {
                choice.last = true;
            } else {
                choice.ranges.push(range(item)?);
            }
        }
        Ok(choice)
    }

    /// Disjoint runs in order, within `count` stripes. A range may reach past them, but not start there.
    pub fn runs(&self, count: u64) -> Outcome<Vec<Range<u64>>> {
        let mut ranges = self.ranges.clone();
        ranges.extend(count.checked_sub(1).filter(|_| self.last).map(|last| last..count));
        ranges.sort_by_key(|range| range.start);
        let mut runs: Vec<Range<u64>> = Vec::new();
        for Range { start, end } in ranges {
            if start >= count && (start, end) != (0, u64::MAX) {
                let have = text::counted(count, "stripe");
                return Err(Failure::usage(format_args!(
                    "there is no stripe {start}: the file has {have}, counted from 0"
                )));
            }
            match runs.last_mut() {
                Some(run) if start <= run.end => run.end = run.end.max(end.min(count)),
                _ => runs.push(start..end.min(count)),
            }
        }
        Ok(runs)
    }
}

/// The columns that `lists` name. Each list holds paths or column ids, between commas.
pub fn columns<'a>(schema: &'a Schema, lists: &[String]) -> Outcome<Vec<Column<'a>>> {
    let mut found = Vec::new();
    for list in lists {
        if list.trim_matches([',', ' ']).is_empty() {
            return Err(Failure::usage(format_args!("{list:?} names no column")));
        }
        // A name may itself hold commas or end in a space.
        if let Ok(column) = schema.find(list.as_bytes()) {
            found.push(column);
            continue;
        }
        for name in orcmeta_lake::sql::column_names(list) {
            found.push(column(schema, name)?);
        }
    }
    Ok(found)
}

fn column<'a>(schema: &'a Schema, name: &str) -> Outcome<Column<'a>> {
    let error = match schema.find(name.as_bytes()) {
        Ok(column) => return Ok(column),
        Err(error) if error.status() == Status::NotFound => error,
        Err(error) => return Err(Failure::usage(error)),
    };
    if let Ok(id) = name.trim_start_matches('#').parse() {
        return schema.column(id).map_err(Failure::usage);
    }
    let typed = name.rsplit('.').next().unwrap_or(name).to_lowercase();
    let likeness = |column: Column<'_>| {
        let name = &column.name()[..column.name().len().min(128)];
        strsim::jaro(&typed, &String::from_utf8_lossy(name).to_lowercase())
    };
    let scored = schema.columns(1).map(|column| (1.0 - likeness(column), column));
    Err(Failure::Usage(
        match scored.min_by(|a, b| a.0.total_cmp(&b.0)).filter(|best| best.0 < 0.25) {
            Some((_, like)) => format!("{error}; did you mean {}?", text::escaped(&like.path())),
            None => format!("{error}; `orcmeta schema` lists them"),
        },
    ))
}
