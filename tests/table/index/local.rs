//! Indexes of local folders: file times and modes.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fastrand::Rng;
use orcmeta::Status;
use orcmeta::plan::{Comparison, Current, SplitOptions};
use orcmeta::table::index::{self, Location, Options, Report};
use orcmeta::table::{self, Depth, Plan, Query, listing};

use super::made::{Filter, Made, USER};
use super::store::check;

/// A folder of files in two partitions.
struct Folder {
    root: tempfile::TempDir,
    files: Vec<Made>,
    random: Rng,
}

impl Folder {
    fn new(count: usize) -> Self {
        let mut folder = Self {
            root: tempfile::tempdir().unwrap(),
            files: Vec::new(),
            random: Rng::with_seed(21),
        };
        for place in 0..count {
            folder.files.push(Made::random(&mut folder.random, place, place % 3));
            fs::create_dir_all(folder.path(place).parent().unwrap()).unwrap();
            fs::write(folder.path(place), folder.files[place].bytes()).unwrap();
        }
        folder
    }

    fn path(&self, place: usize) -> PathBuf {
        self.root.path().join(format!("p={}/{place:03}.orc", place.min(1)))
    }

    /// Gives a file other rows, and leaves its inode, length and mtime as they were.
    fn overwrite(&mut self, place: usize) {
        let modified = fs::metadata(self.path(place)).unwrap().modified().unwrap();
        self.files[place] = Made::random(&mut self.random, place, place % 3);
        fs::write(self.path(place), self.files[place].bytes()).unwrap();
        File::open(self.path(place)).unwrap().set_modified(modified).unwrap();
    }

    fn refresh(&self) -> Report {
        let root = self.root.path();
        let files = listing::list(root, 1, |_| true).unwrap().into_files().unwrap();
        let location = Location::within(root.as_os_str().as_encoded_bytes());
        index::refresh(&location, files, Options::default()).run().unwrap()
    }

    fn table(&self) -> table::Table {
        let mut table = table::Table::default();
        table.add_local(self.root.path()).unwrap();
        table
    }

    fn checked_plan(&self, table: table::Table, filter: &Filter, query: Query) -> Plan {
        let plan = table::plan(table, query).run().unwrap();
        check(&plan, filter, self.files.iter());
        plan
    }
}

#[test]
fn a_file_overwritten_at_once_with_the_same_length_and_mtime_is_noticed() {
    let mut folder = Folder::new(6);
    for round in 0..12 {
        folder.overwrite(round % 6);
        assert_eq!(folder.refresh().covered, 6, "files that were written a moment ago are covered");
        folder.overwrite(round % 6);
        let rows = Vec::from_iter(folder.files.iter().flat_map(Made::rows));
        for _ in 0..10 {
            let filter = Filter::random(&mut folder.random, &rows, 2);
            let plan = folder.checked_plan(folder.table(), &filter, filter.predicate().into());
            assert_eq!((plan.index.covered, plan.index.problems), (5, vec![]));
        }
    }
}

#[test]
fn a_table_that_was_told_to_use_no_index_does_not_take_that_of_a_folder() {
    let folder = Folder::new(3);
    folder.refresh();
    let mut without = table::Table::default();
    without.set_index(None);
    without.add_local(folder.root.path()).unwrap();
    let covered = |table| table::plan(table, Query::default()).run().unwrap().index.covered;
    assert_eq!([folder.table(), without].map(covered), [3, 0]);
}

#[test]
fn a_file_that_changes_after_the_listing_is_not_read_by_its_old_stripes() {
    let mut folder = Folder::new(6);
    folder.refresh();
    let table = folder.table();
    let filter = Filter::Not(Box::new(Filter::IsNull(USER)));
    let query = Query {
        columns: Some(vec![orcmeta::plan::Column::path("id")]),
        ..filter.predicate().into()
    };
    let has_users = |file: &Made| file.rows().iter().any(|row| row[USER].is_some());
    folder.overwrite(folder.files.iter().position(has_users).unwrap());
    folder.checked_plan(table, &filter, query);
}

#[test]
fn a_file_that_changes_after_the_listing_is_not_indexed_as_it_was_listed() {
    let mut folder = Folder::new(3);
    let files = folder.table().files().to_vec();
    files[1].identity().unwrap().wait_until_settled();
    folder.overwrite(1);
    let location = folder.table().index.unwrap();
    let report = index::refresh(&location, files, Options::default()).run().unwrap();
    assert_eq!((report.covered, report.problems[0].status()), (2, Status::Changed));
}

#[test]
fn splits_from_the_index_are_accepted_by_their_file_alone() {
    let mut folder = Folder::new(6);
    folder.refresh();
    let user = folder.files.iter().flat_map(Made::rows).find_map(|row| row[USER]).unwrap();
    let mut splits = Vec::new();
    for comparison in [Comparison::Equal, Comparison::LessOrEqual] {
        let filter = Filter::Compare(USER, comparison, user);
        let options = Some(SplitOptions::default());
        let query = Query { depth: Depth::Stripes, splits: options, ..filter.predicate().into() };
        for file in folder.checked_plan(folder.table(), &filter, query).files {
            splits.push((folder.path(file.file as usize), file.splits.unwrap().get(0).unwrap()));
        }
    }
    assert!(
        splits.len() >= 2
            && splits.iter().all(|(path, split)| split.file_tail(Current::Path(path)).is_ok())
    );
    (0..6).for_each(|place| folder.overwrite(place));
    for (path, split) in splits {
        assert_eq!(split.file_tail(Current::Path(&path)).unwrap_err().status(), Status::Changed);
    }
}

#[test]
fn an_index_is_no_more_readable_than_its_files() {
    let set = |path: &Path, mode| fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    for (of_file, of_folder, expected) in [
        (0o644, 0o755, 0o644),
        (0o640, 0o755, 0o640),
        (0o644, 0o750, 0o640),
        (0o600, 0o755, 0o600),
        (0o644, 0o700, 0o600),
    ] {
        let mut folder = Folder::new(3);
        for place in 0..3 {
            set(&folder.path(place), 0o644);
            set(folder.path(place).parent().unwrap(), 0o755);
        }
        folder.refresh();
        folder.overwrite(2);
        set(&folder.path(2), of_file);
        set(folder.path(2).parent().unwrap(), of_folder);
        folder.refresh();
        let objects = fs::read_dir(folder.root.path().join("_orcmeta")).unwrap();
        let modes =
            objects.map(|entry| entry.unwrap().metadata().unwrap().permissions().mode() & 0o777);
        assert_eq!(
            Vec::from_iter(modes),
            [expected; 3],
            "the root, the new segment and the old one"
        );
    }
}
