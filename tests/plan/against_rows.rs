//! Pruning and aggregates against a full scan of the rows by ORC Java and ORC C++.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::env;
use std::path::Path;

use num_bigint::BigInt;
use orcmeta::Status;
use orcmeta::plan::{Aggregate, Column, Literal, Predicate, aggregate, count_rows, explain, prune};
use orcmeta::tail::Options;

use crate::model::{TRUE, Tree};
use crate::random::Random;
use crate::rows::{Cells, Faults, Field, Scan, Value, both_calendars, extreme, scans};

pub fn seed() -> u64 {
    env::var("ORCMETA_SEED").map_or(1, |seed| seed.parse().unwrap())
}

/// Whether no trust rule touches the file of this scan: ordinary values from a current writer.
fn is_ordinary(scan: &Path) -> bool {
    let name = scan.file_name().unwrap().to_str().unwrap();
    ["generated-java_ordinary_", "generated-cpp_ordinary_"].iter().any(|it| name.starts_with(it))
        && !name.contains("_no_index")
        && !name.contains("_encrypted")
}

#[test]
#[ignore = "needs ORC Java and C++: make test-prune"]
fn no_stripe_with_a_matching_row_is_dropped() {
    let (files, mut faults) = (scans(""), Faults::default());
    let wanted: usize = env::var("ORCMETA_PREDICATES").unwrap().parse().unwrap();
    let (mut predicates, mut kept, mut dropped) = (0, 0, 0);
    for (number, file) in files.iter().enumerate() {
        let scan = Scan::load(file);
        let tails = both_calendars().map(|options| scan.open(options));
        let mut random = Random::new(&scan, seed() << 32 | number as u64);
        // Awkward files find the most; those with very many rows cost the most.
        let share = wanted.div_ceil(files.len());
        let is_awkward = scan.name.contains("_awkward_");
        let count = match scan.rows() {
            ..20_000 if is_awkward => share * 5,
            ..20_000 => share,
            rows => (share * 20_000 / rows).max(30),
        };
        for round in 0..count {
            let (depth, field) =
                ([0, 0, 0, 1, 1, 2, 3][round % 7], random.rng.usize(..scan.fields.len()));
            let (tree, tail) = (random.tree(depth, field), &tails[round % 2]);
            let predicate =
                Predicate::decode(&tree.predicate(&scan.fields).encode().unwrap()).unwrap();
            let pruning =
                if round % 5 == 0 { explain(tail, &predicate) } else { prune(tail, &predicate) };
            let pruning =
                pruning.unwrap_or_else(|error| panic!("{}: {error}", scan.path.display()));
            let stays = |stripe: u64| pruning.stripes.binary_search(&stripe).is_ok();
            assert!(
                pruning
                    .findings
                    .iter()
                    .all(|finding| finding.reason.keeps() == stays(finding.stripe))
            );
            for (index, stripe) in
                scan.stripes.iter().enumerate().filter(|(index, _)| !stays(*index as u64))
            {
                let truths =
                    tree.truths(&scan.fields, stripe[0].rows.len(), &|field| &stripe[field]);
                if scan.is_acid && stripe[1].values().any(|operation| *operation != Value::Whole(0))
                {
                    faults.add(&scan, "events", || {
                        format!("stripe {index} holds updates or deletes")
                    });
                }
                if truths.iter().any(|set| set & TRUE != 0) {
                    let kind = if depth == 0 { &scan.fields[field].kind } else { "tree" };
                    faults.add(&scan, kind, || {
                        format!("stripe {index} matches {:?}", predicate.terms().unwrap())
                    });
                }
                dropped += 1;
            }
            (predicates, kept) = (predicates + 1, kept + pruning.stripes.len());
        }
    }
    println!(
        "{predicates} predicates on {} files: {dropped} stripes dropped and scanned, {kept} kept",
        files.len()
    );
    faults.assert_none();
    assert!(predicates >= wanted && dropped > predicates);
}

/// Every kind of row that a stripe with these bounds and nulls could hold, as far as `tree` can tell.
fn possible_rows(cells: &Cells, tree: &Tree) -> Cells {
    let [min, max] = [Ordering::Less, Ordering::Greater].map(|side| extreme(cells.values(), side));
    let around = |value: Value| match value {
        Value::Whole(whole) => [whole - 1, whole, whole + 1].map(Value::Whole).to_vec(),
        Value::Real(real) => {
            let both = [real, f64::from(real as f32)];
            both.iter()
                .flat_map(|real| [real.next_down(), *real, real.next_up()].map(Value::Real))
                .collect()
        }
        Value::Bytes(bytes) => {
            vec![Value::Bytes([&bytes[..], b"\0"].concat()), Value::Bytes(bytes)]
        }
        other => vec![other],
    };
    let inside = tree
        .mentioned()
        .into_iter()
        .flat_map(around)
        .filter(|value| min <= Some(value) && Some(value) <= max);
    let null = cells.distinct.iter().find(|value| **value == Value::Null);
    let distinct: Vec<_> = inside.chain([min, max, null].into_iter().flatten().cloned()).collect();
    Cells { rows: (0..distinct.len() as u32).collect(), distinct }
}

#[test]
#[ignore = "needs ORC Java and C++: make test-prune"]
fn ordinary_files_lose_every_stripe_that_their_true_bounds_rule_out() {
    let (mut faults, mut dropped) = (Faults::default(), BTreeMap::new());
    for file in scans("_ordinary_").iter().filter(|file| is_ordinary(file)) {
        let scan = Scan::load(file);
        let (tail, mut random) = (scan.open(Options::default()), Random::new(&scan, seed()));
        // CHAR and BINARY have no usable bounds.
        for (field, Field { kind, .. }) in scan
            .fields
            .iter()
            .enumerate()
            .filter(|(_, field)| !matches!(&*field.kind, "CHAR" | "BINARY"))
        {
            for round in 0..60 {
                random.mixes_types = round % 2 == 0 && kind != "DECIMAL";
                let tree = match round % 6 {
                    1 => Tree::And(vec![random.leaf(field), random.leaf(field)]),
                    3 => Tree::Or(vec![random.leaf(field), random.leaf(field)]),
                    _ => random.leaf(field),
                };
                let predicate = tree.predicate(&scan.fields);
                let kept = prune(&tail, &predicate).unwrap().stripes;
                *dropped.entry(kind.clone()).or_insert(0) += scan.stripes.len() - kept.len();
                for index in kept {
                    let possible = possible_rows(&scan.stripes[index as usize][field], &tree);
                    if tree
                        .truths(&scan.fields, possible.rows.len(), &|_| &possible)
                        .iter()
                        .all(|set| set & TRUE == 0)
                    {
                        let values = &scan.stripes[index as usize][field].distinct;
                        faults.add(&scan, kind, || {
                            format!(
                                "stripe {index}, {values:?}, stays for {:?}",
                                predicate.terms().unwrap()
                            )
                        });
                    }
                }
            }
        }
    }
    println!("stripes dropped: {dropped:?}");
    faults.assert_none();
    assert_eq!(dropped.values().filter(|&&count| count > 1000).count(), 14);
}

pub fn as_value(literal: Literal, field: &Field) -> Value {
    match literal {
        Literal::Null => Value::Null,
        Literal::Boolean(flag) => Value::Whole(flag.into()),
        Literal::Integer(whole) | Literal::Date(whole) => Value::Whole(whole.into()),
        Literal::Float(real) => Value::Real(real.into()),
        Literal::Double(real) => Value::Real(real),
        Literal::Decimal { unscaled, scale } => {
            assert_eq!(scale as u32, if field.kind == "DECIMAL" { field.scale } else { 0 });
            Value::Whole(unscaled)
        }
        Literal::String(bytes) => Value::Bytes(bytes),
        Literal::Timestamp { seconds, nanos } | Literal::Instant { seconds, nanos } => {
            Value::Whole(i128::from(seconds) * 1_000_000_000 + i128::from(nanos))
        }
        Literal::Number(text) => panic!("{text} is no result"),
    }
}

/// `None` where no answer could be right.
fn scanned(scan: &Scan, field: usize, function: Aggregate) -> Option<Value> {
    let stripes = scan.stripes.iter().map(|stripe| &stripe[field]);
    let distinct = stripes.clone().flat_map(Cells::values);
    let rows =
        stripes.flat_map(|cells| cells.rows.iter().map(|&choice| &cells.distinct[choice as usize]));
    let mut rows = rows.filter(|value| **value != Value::Null);
    match function {
        Aggregate::Count => Some(Value::Whole(rows.count() as i128)),
        _ if distinct.clone().next().is_none() => Some(Value::Null),
        _ if distinct.clone().any(|value| matches!(value, Value::Real(real) if real.is_nan())) => {
            None
        }
        Aggregate::Min => extreme(distinct, Ordering::Less).cloned(),
        Aggregate::Max => extreme(distinct, Ordering::Greater).cloned(),
        Aggregate::Sum => {
            let add = |sum: BigInt, value: &Value| {
                if let Value::Whole(whole) = value { Some(sum + whole) } else { None }
            };
            rows.try_fold(BigInt::ZERO, add)?.try_into().ok().map(Value::Whole)
        }
    }
}

#[test]
#[ignore = "needs ORC Java and C++: make test-prune"]
fn aggregates_are_exact_or_refused() {
    let (mut faults, mut answered, mut refused) = (Faults::default(), 0, 0);
    for file in scans("") {
        let scan = Scan::load(&file);
        let name = &scan.name;
        let is_ordinary = is_ordinary(&file);
        for tail in both_calendars().map(|options| scan.open(options)) {
            assert_eq!(
                count_rows(&tail).ok(),
                (!scan.is_acid).then_some(scan.rows() as u64),
                "{name}"
            );
            for (index, field) in scan.fields.iter().enumerate() {
                for function in [Aggregate::Count, Aggregate::Min, Aggregate::Max, Aggregate::Sum] {
                    let key = format!("{function:?} {}", field.kind);
                    match aggregate(&tail, function, &Column::Id(field.id)) {
                        Ok(answer) => {
                            let (answer, expected) =
                                (as_value(answer, field), scanned(&scan, index, function));
                            if expected.as_ref() != Some(&answer) || scan.is_acid {
                                faults.add(&scan, &key, || {
                                    format!("column {}: {answer:?}, not {expected:?}", field.id)
                                });
                            }
                            answered += 1;
                        }
                        Err(error) if error.status() == Status::InvalidArgument => {}
                        Err(error) => {
                            assert_eq!(error.status(), Status::Unavailable, "{name}: {error}");
                            let never = [
                                "Sum FLOAT",
                                "Sum DOUBLE",
                                "Min CHAR",
                                "Max CHAR",
                                "Min BINARY",
                                "Max BINARY",
                            ];
                            let may_repeat = key == "Sum DECIMAL" && name.contains("java_");
                            // The innermost struct has nulls, which may hide values.
                            let may_hide = field.id >= 20 && name.contains("cpp_");
                            let may_overflow = key == "Sum LONG" && scan.rows() > 1000;
                            let has_reason = may_repeat || may_hide || may_overflow;
                            if is_ordinary && !has_reason && !never.contains(&&*key) {
                                faults.add(&scan, &key, || error.to_string());
                            }
                            refused += 1;
                        }
                    }
                }
            }
        }
    }
    println!("{answered} aggregates answered, {refused} refused");
    faults.assert_none();
}
