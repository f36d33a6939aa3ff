//! What a refresh reads, writes and leaves behind.

use std::time::Duration;

use orcmeta::Status;
use orcmeta::plan::Column;
use orcmeta::table::Action;
use orcmeta::table::index::{self, Options};

use super::store::{Store, TABLE, Table, location};
use crate::common;

/// Segments of a few files each, and no object kept once it is unused.
pub fn small_and_tidy() -> Options {
    Options { segment_bytes: 40_000, keep_unused: Duration::ZERO, ..Options::default() }
}

fn writes(store: &Store) -> usize {
    store.log.iter().filter(|(_, action)| matches!(action, Action::Write(_))).count()
}

#[test]
fn a_refresh_reads_only_new_and_changed_files_and_keeps_the_segments_few() {
    for options in [Options { keep_unused: Duration::ZERO, ..Options::default() }, small_and_tidy()]
    {
        let mut table = Table::new(1, 60);
        let first = table.refresh(&options);
        assert_eq!((first.covered, first.added, options.progress.files()), (60, 60, (60, 60)));
        for _ in 0..25 {
            let written = table.drift();
            let report = table.refresh(&options);
            assert_eq!(table.store.data_files_read(), written);
            assert_eq!((report.covered, report.problems), (table.files.len() as u64, vec![]));
            assert!(report.segments <= 1 + 4 * report.bytes / options.segment_bytes);
            let objects = table.store.index_objects();
            assert_eq!(objects.len() as u64, report.segments + 1);
            let sizes = objects.iter().map(|path| table.store.objects[path].len() as u64);
            assert_eq!(sizes.sum::<u64>(), report.bytes);
        }
        assert_eq!(table.refresh(&options).added, 0);
        assert_eq!(writes(&table.store), 0, "nothing has changed");
    }
}

#[test]
fn unused_objects_stay_for_a_while_and_foreign_ones_for_ever() {
    let mut table = Table::new(2, 10);
    let foreign = ["notes.txt", "_1.segment"].map(|name| format!("{TABLE}/_orcmeta/{name}"));
    let orphans = ["segment", "partial"].map(|kind| format!("{TABLE}/_orcmeta/_{:032}.{kind}", 5));
    table
        .store
        .objects
        .extend(foreign.iter().chain(&orphans).map(|path| (path.clone(), "x".into())));
    table.refresh(&Options::default());
    table.drift();
    table.refresh(&Options::default());
    assert_eq!(table.store.index_objects().len(), 4 + 2 + 1);

    table.refresh(&Options { keep_unused: Duration::ZERO, ..Options::default() });
    assert_eq!(table.store.index_objects().len(), 2 + 1 + 1);
    assert!(foreign.iter().all(|path| table.store.objects.contains_key(path)));
}

#[test]
fn unreadable_and_unsuitable_files_are_counted_and_left_out() {
    let mut table = Table::new(3, 8);
    let encrypted = std::fs::read(common::data("encrypted_columns")).unwrap();
    let mut files = table.listing();
    files[0].is_growing = true;
    (files[1].token, files[1].modified_nanos) = (Vec::new(), None);
    files[2].length = encrypted.len() as u64;
    table.store.objects.insert(Table::path(2), encrypted.into());
    table.store.objects.remove(&Table::path(3));
    files[4].length -= 1;
    let report = table.store.run(index::refresh(&location(), files, Options::default())).unwrap();
    assert_eq!((report.covered, report.unsuitable, report.unreadable), (3, 3, 2));
    for (problem, place) in report.problems.iter().zip([3, 4]) {
        assert!(problem.to_string().contains(&Table::path(place)), "{problem}");
    }
}

#[test]
fn a_column_that_no_file_has_is_refused_by_name() {
    let mut table = Table::new(4, 4);
    let columns = Some(vec![Column::path("day"), Column::path("dya")]);
    let job = table.start_refresh(&Options { columns, ..Options::default() });
    let error = table.store.run(job).unwrap_err();
    assert!(error.status() == Status::NotFound && error.reason().contains("\"dya\""), "{error}");
    assert!(!table.store.objects.contains_key(&format!("{TABLE}/_orcmeta/_root")));
}

/// Refreshes as several machines do, and gives the number of data files that they read.
fn refresh_in_parts(table: &mut Table, options: &Options) -> usize {
    let (files, location) = (table.listing(), location());
    let missing = table.store.run(index::missing(&location, files.clone(), options)).unwrap();
    assert_eq!((table.store.data_files_read().len(), writes(&table.store)), (0, 0));
    let mut parts = Vec::new();
    for share in missing.chunks(7) {
        let share = Vec::from_iter(share.iter().map(|&file| files[file as usize].clone()));
        parts.push(table.store.run(index::build(&location, share, options)).unwrap().0);
    }
    let job = index::refresh_from_parts(&location, files.clone(), parts, options);
    let report = table.store.run(job).unwrap();
    assert_eq!((report.covered, table.store.data_files_read().len()), (files.len() as u64, 0));
    assert_eq!(table.store.index_objects().len() as u64, report.segments + 1);
    assert!(report.segments <= 1 + 4 * report.bytes / options.segment_bytes);
    missing.len()
}

#[test]
fn a_refresh_in_parts_reads_only_what_is_new_changed_or_damaged() {
    let (mut table, options) = (Table::new(6, 60), small_and_tidy());
    assert_eq!(refresh_in_parts(&mut table, &options), 60);
    assert_eq!(refresh_in_parts(&mut table, &options), 0);
    for _ in 0..10 {
        let written = table.drift();
        assert_eq!(refresh_in_parts(&mut table, &options), written.len());
    }
    let segment = table.store.index_objects().into_iter().find(|path| path.ends_with(".segment"));
    let bytes = table.store.objects.get_mut(&segment.unwrap()).unwrap();
    let mut damaged = bytes.to_vec();
    *damaged.last_mut().unwrap() ^= 1;
    *bytes = damaged.into();
    assert!((1..table.files.len()).contains(&refresh_in_parts(&mut table, &options)));
    let report = table.refresh(&options);
    assert_eq!((report.added, report.problems), (0, vec![]));
}

#[test]
fn parts_are_joined_only_if_they_belong_together() {
    let mut table = Table::new(5, 12);
    let (files, options) = (table.listing(), Options::default());
    let mut build = |files: &[_], options| {
        table.store.run(index::build(&location(), files.to_vec(), options)).unwrap().0
    };
    let parts = Vec::from_iter(files.chunks(5).map(|files| build(files, &options)));
    let other = build(&files[..2], &Options { columns: Some(vec![]), ..Options::default() });

    let mut refused =
        |parts| table.store.run(index::join(&location(), parts)).unwrap_err().status();
    assert_eq!(refused(vec![]), Status::InvalidArgument);
    assert_eq!(refused(vec![parts[0].clone(), other]), Status::InvalidArgument);
    assert_eq!(refused(vec![parts[0].slice(..40)]), Status::Damaged);
    let elsewhere = Store::default().run(index::join(&location(), parts.clone()));
    assert_eq!(elsewhere.unwrap_err().status(), Status::NotFound);

    let report = table.store.run(index::join(&location(), parts)).unwrap();
    assert_eq!((report.covered, report.segments), (12, 3));
    let report = table.refresh(&options);
    assert_eq!((report.covered, report.added, report.segments), (12, 0, 1));
}
