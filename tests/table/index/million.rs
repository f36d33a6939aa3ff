//! A million files, in a process whose memory is capped.

use std::sync::Arc;

use bytes::Bytes;
use orcmeta::plan::Comparison;
use orcmeta::table::index::{self, Location, Options};
use orcmeta::table::listing::ListedFile;
use orcmeta::table::{self, Action, Depth, Operation, Query};

use super::made::{Filter, ID, LENGTH, Made};
use crate::common::child::{as_child, run_child};

const FILES: usize = 1_000_000;
/// The only file with ids below 100.
const NEEDLE: usize = 777_777;

#[test]
#[ignore = "slow; part of `make test-long`"]
fn a_million_files_are_indexed_and_planned_in_512_mb() {
    let Some(folder) = as_child() else {
        return run_child(tempfile::tempdir().unwrap().path(), Some(488));
    };
    let mut random = fastrand::Rng::with_seed(31);
    let mut made = |place| loop {
        let made = Made { has_filters: false, ..Made::random(&mut random, place, place % 3) };
        if !made.stripes.is_empty() {
            return Bytes::from(made.bytes());
        }
    };
    let contents = Vec::from_iter((0..500).map(&mut made));
    let perform = |operation: &Operation| match (operation.object.file, &operation.action) {
        (Some(file), Action::Read(range)) => {
            let which = if file as usize == NEEDLE { 0 } else { 1 + file as usize % 499 };
            Ok(contents[which].slice(range.start as usize..range.end as usize))
        }
        _ => table::perform(operation),
    };
    let listed = |number: usize| ListedFile {
        path: format!("store://bucket/table/day={:04}/part-{number:07}.orc", number / 1000).into(),
        length: LENGTH as u64,
        token: format!("{number:032x}").into(),
        ..ListedFile::default()
    };
    let files = Arc::new(Vec::from_iter((0..FILES).map(listed)));
    let folder = folder.into_os_string().into_encoded_bytes().into();
    let location = Location { table: "store://bucket/table".into(), folder };
    let report = index::refresh(&location, files.clone(), Options::default()).run_with(perform);
    assert_eq!(report.unwrap().covered, FILES as u64);

    let mut table = table::Table::of_files(Arc::into_inner(files).unwrap()).unwrap();
    table.index = Some(location);
    let filter = Filter::Compare(ID, Comparison::Less, 100);
    let query = Query { depth: Depth::Stripes, ..filter.predicate().into() };
    let plan = table::plan(table, query).run().unwrap();
    assert_eq!(Vec::from_iter(plan.files.iter().map(|file| file.file as usize)), [NEEDLE]);
    assert_eq!((plan.index.covered, plan.index.problems), (FILES as u64, vec![]));
}
