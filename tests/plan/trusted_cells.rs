//! Every trusted statistic of every scanned file, against its rows.

use std::cmp::Ordering;

use num_bigint::BigInt;
use orcmeta::tail::{self, Cell, Mark, Nulls};

use crate::rows::{Cells, Faults, Scan, Value, both_calendars, extreme, scans};

fn as_value(value: tail::Value<'_>) -> Value {
    match value {
        tail::Value::Unknown => Value::Null,
        tail::Value::Integer(whole) => Value::Whole(whole.into()),
        tail::Value::Decimal(whole) => Value::Whole(whole),
        tail::Value::Double(real) => Value::Real(real),
        tail::Value::Bytes(bytes) => Value::Bytes(bytes.into()),
        tail::Value::Timestamp(time) => {
            Value::Whole(i128::from(time.seconds) * 1_000_000_000 + i128::from(time.nanos))
        }
    }
}

/// Each distinct value of `cells`, with the number of rows that hold it.
fn tally(cells: &Cells) -> Vec<(&Value, u64)> {
    let mut tally: Vec<_> = cells.distinct.iter().map(|value| (value, 0)).collect();
    cells.rows.iter().for_each(|&choice| tally[choice as usize].1 += 1);
    tally
}

/// The name of the first part of `cell` that the rows contradict.
fn contradiction(cell: &Cell<'_>, rows: &[(&Value, u64)]) -> Option<&'static str> {
    let values = rows.iter().filter(|(value, _)| **value != Value::Null);
    let count: u64 = values.clone().map(|(_, rows)| rows).sum();
    let has_null = values.clone().count() < rows.len();
    let nulls_hold = match cell.marks.nulls {
        Nulls::Unknown => true,
        Nulls::None => !has_null,
        Nulls::Some => has_null && count > 0,
        Nulls::All => count == 0,
    };
    let bound_holds = |bound, mark: Mark, side: Ordering| {
        let (bound, values) = (as_value(bound), values.clone().map(|(value, _)| *value));
        let is_within = |value: &Value| value.partial_cmp(&bound).is_some_and(|it| it != side);
        !mark.limits_rows()
            || values.clone().all(is_within)
                && (mark == Mark::Bound || extreme(values, side) == Some(&bound))
    };
    let sum_holds = || {
        let terms = values.clone().map(|(value, rows)| match value {
            Value::Whole(whole) => Some(BigInt::from(*whole) * rows),
            _ => None,
        });
        let sum = terms.sum::<Option<BigInt>>().and_then(|sum| sum.try_into().ok());
        sum.map(Value::Whole) == Some(as_value(cell.sum))
    };
    let checks = [
        ("count", cell.marks.count != Mark::Exact || cell.count == count),
        ("nulls", nulls_hold),
        ("min", bound_holds(cell.min, cell.marks.min, Ordering::Less)),
        ("max", bound_holds(cell.max, cell.marks.max, Ordering::Greater)),
        ("sum", cell.marks.sum != Mark::Exact || sum_holds()),
    ];
    checks.into_iter().find(|(_, holds)| !holds).map(|(name, _)| name)
}

#[test]
#[ignore = "needs ORC Java and C++: make test-prune"]
fn every_exact_value_equals_the_rows_and_every_bound_holds_them() {
    let (mut faults, mut exact, mut bounds) = (Faults::default(), 0, 0);
    for file in scans("") {
        let scan = Scan::load(&file);
        let ids: Vec<_> = scan.fields.iter().map(|field| field.id).collect();
        for tail in both_calendars().map(|options| scan.open(options)) {
            let whole = tail.file_statistics(Some(&ids)).unwrap();
            let stripes = tail.stripe_statistics(Some(&ids), 0, u64::MAX).unwrap();
            for (at, field) in scan.fields.iter().enumerate() {
                let mut check = |scope: &str, cell: Cell<'_>, rows: &[(&Value, u64)]| {
                    let marks = [cell.marks.count, cell.marks.min, cell.marks.max, cell.marks.sum];
                    exact += marks.iter().filter(|mark| **mark == Mark::Exact).count();
                    bounds += marks.iter().filter(|mark| **mark == Mark::Bound).count();
                    if let Some(part) = contradiction(&cell, rows) {
                        let kind = format!("{scope} {part} of {}", field.kind);
                        faults.add(&scan, &kind, || format!("{cell:?} for {rows:?}"));
                    }
                };
                let tallies = Vec::from_iter(scan.stripes.iter().map(|stripe| tally(&stripe[at])));
                for (stripe, rows) in tallies.iter().enumerate() {
                    check("stripe", stripes.column(at).cell(stripe), rows);
                }
                check("file", whole.column(at).cell(0), &tallies.concat());
            }
        }
    }
    println!("{exact} exact values and {bounds} bounds held against their rows");
    faults.assert_none();
    assert!(exact > 100_000 && bounds > 1000);
}
