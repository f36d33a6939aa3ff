//! The planner's row ranges, verdicts and aggregates against a full scan of the rows.

use std::cmp::Ordering;
use std::env;

use orcmeta::plan::{Aggregate, Column, Literal, Reason, Verdict};
use orcmeta::table::listing::ListedFile;
use orcmeta::table::{self, Plan, Query, Table};

use crate::against_rows::{as_value, seed};
use crate::model::{TRUE, Tree};
use crate::random::Random;
use crate::rows::{Cells, Faults, Scan, Value, both_calendars, extreme, scans};

/// The verdict of each row of the file.
fn verdicts(plan: &Plan, rows: usize) -> Vec<Verdict> {
    let mut verdicts = vec![Verdict::None; rows];
    for range in plan.files.iter().flat_map(|file| &file.rows) {
        verdicts[range.first_row as usize..range.end_row as usize].fill(range.verdict);
    }
    verdicts
}

/// The truth values of each row of the file.
fn truths(scan: &Scan, tree: &Tree) -> Vec<u8> {
    let of = |stripe: &Vec<Cells>| {
        tree.truths(&scan.fields, stripe[0].rows.len(), &|field| &stripe[field])
    };
    scan.stripes.iter().flat_map(of).collect()
}

/// COUNT(*), then COUNT, MIN and MAX of `field`, over the rows that `is_counted` chooses.
fn scanned(scan: &Scan, field: usize, is_counted: impl Fn(usize) -> bool) -> [Value; 4] {
    let cells = scan.stripes.iter().map(|stripe| &stripe[field]);
    let all =
        cells.flat_map(|cells| cells.rows.iter().map(|&choice| &cells.distinct[choice as usize]));
    let rows: Vec<_> =
        all.enumerate().filter(|(row, _)| is_counted(*row)).map(|(_, value)| value).collect();
    let values = || rows.iter().copied().filter(|value| **value != Value::Null);
    let [min, max] = [Ordering::Less, Ordering::Greater]
        .map(|side| extreme(values(), side).cloned().unwrap_or(Value::Null));
    [Value::Whole(rows.len() as i128), Value::Whole(values().count() as i128), min, max]
}

#[test]
#[ignore = "needs ORC Java and C++: make test-prune"]
fn no_matching_row_is_lost_and_all_means_all() {
    let (files, mut faults) = (scans(""), Faults::default());
    let wanted: usize = env::var("ORCMETA_PREDICATES").unwrap().parse().unwrap();
    let [mut predicates, mut by_statistics, mut by_filter, mut matched_whole, mut counted] = [0; 5];
    for (number, file) in files.iter().enumerate() {
        let scan = Scan::load(file);
        let tables = both_calendars().map(|options| {
            let mut table = Table::of_files(vec![ListedFile::default()]).unwrap();
            table.set_tail(0, scan.open(options)).unwrap();
            std::sync::Arc::new(table)
        });
        let mut random = Random::new(&scan, seed() << 33 | number as u64);
        random.changes_types = true;
        let share = wanted.div_ceil(files.len()) * 11 / 10;
        let count = match scan.rows() {
            _ if scan.name.starts_with("indexed-") => share * 5,
            ..20_000 => share,
            rows => (share * 20_000 / rows).max(5),
        };
        for round in 0..count {
            let (depth, field) =
                ([0, 0, 0, 1, 1, 2, 3][round % 7], random.rng.usize(..scan.fields.len()));
            let (tree, table) = (random.tree(depth, field), &tables[round % 2]);
            let (key, kind) = (Column::Id(scan.fields[field].id), &scan.fields[field].kind);
            let query = Query { explain: round % 4 == 0, ..tree.predicate(&scan.fields).into() };
            let plan = |query| table::plan(table.clone(), query).run();
            let filtered =
                plan(query.clone()).unwrap_or_else(|error| panic!("{}: {error}", scan.name));
            let (planned, truths) = (verdicts(&filtered, scan.rows()), truths(&scan, &tree));
            let is_wrong = |(&verdict, &set): (&Verdict, &u8)| match verdict {
                Verdict::None => set & TRUE != 0,
                Verdict::Some => false,
                Verdict::All => set != TRUE,
            };
            let terms = || format!("{:?}", query.predicate.terms().unwrap());
            if let Some(row) = planned.iter().zip(&truths).position(is_wrong) {
                let kind = if depth == 0 { kind } else { "tree" };
                faults.add(&scan, kind, || {
                    format!("row {row} is {:?} for {}", planned[row], terms())
                });
            }
            let groups = filtered.explanation.iter().filter(|line| line.rows.is_some());
            by_filter += groups.clone().filter(|line| line.reason == Reason::NotInFilter).count();
            by_statistics += groups.filter(|line| line.reason == Reason::OutsideBounds).count();
            matched_whole += usize::from(planned.contains(&Verdict::All));
            predicates += 1;

            // What the aggregates count must be just the matching rows that they no longer plan.
            let functions = [Aggregate::Count, Aggregate::Min, Aggregate::Max];
            let aggregates = Some(functions.map(|function| (function, key.clone())).into());
            let is_worth_it = round % 3 == 0 && planned.contains(&Verdict::All);
            let Some(Ok(rest)) = is_worth_it.then(|| plan(Query { aggregates, ..query.clone() }))
            else {
                continue;
            };
            let (left, total) = (verdicts(&rest, scan.rows()), rest.aggregates.unwrap());
            let expected =
                scanned(&scan, field, |row| left[row] == Verdict::None && truths[row] & TRUE != 0);
            let found = [Literal::Integer(total.rows as i64)].into_iter().chain(total.values);
            let found: Vec<_> =
                found.map(|literal| as_value(literal, &scan.fields[field])).collect();
            if found != expected {
                faults.add(&scan, &format!("aggregates {kind}"), || {
                    format!("{found:?}, not {expected:?}, for {}", terms())
                });
            }
            counted += usize::from(total.rows > 0);
        }
    }
    println!(
        "{predicates} plans on {} files, {matched_whole} with rows that all match and {counted} with aggregates; \
         in every fourth, {by_statistics} row groups failed by bounds and {by_filter} by Bloom filters",
        files.len()
    );
    faults.assert_none();
    assert!(
        predicates >= wanted
            && [by_statistics, by_filter, counted].iter().all(|&count| count > wanted / 100)
    );
}
