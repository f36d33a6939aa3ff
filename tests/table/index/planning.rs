//! Plans through an index, against rows that are known by construction and against plans without.

use orcmeta::plan::{Column, Comparison, Predicate, SplitOptions, Term};
use orcmeta::table::index::{self, Location, Options};
use orcmeta::table::listing::ListedFile;
use orcmeta::table::{self, Action, Depth, Order, Plan, Query};
use orcmeta::tail::{Calendar, Tail};

use super::made::{Filter, ID, Row, STRIDE, USER};
use super::refreshing::small_and_tidy;
use super::store::{TABLE, Table, described, location};
use crate::common;

fn to_stripes(filter: &Filter) -> Query {
    Query { depth: Depth::Stripes, ..filter.predicate().into() }
}

#[test]
fn no_row_is_lost_as_files_come_change_and_go() {
    for (seed, options) in [(1, Options::default()), (2, small_and_tidy())] {
        let mut table = Table::new(seed, 30);
        table.check_plans(40, 0);
        for _ in 0..6 {
            table.refresh(&options);
            table.check_plans(60, table.files.len());
            let written = table.drift();
            table.check_plans(60, table.files.len() - written.len());
        }
    }
}

#[test]
fn a_plan_through_the_index_is_the_plan_without_it() {
    let mut table = Table::new(3, 40);
    table.refresh(&Options { bloom_filters: Some(vec![]), ..small_and_tidy() });
    for round in 0..300 {
        let (filter, mut query) = table.random_query();
        query.order =
            (round % 3 == 0).then(|| Order { column: Column::path("text"), descending: true });
        query.columns = (round % 4 == 0).then(|| vec![Column::path("real"), Column::path("id")]);
        let (direct, indexed) = (table.plan(&query, false), table.plan(&query, true));
        assert!(query.depth == Depth::RowGroups || table.store.data_files_read().is_empty());
        assert_eq!(Plan { index: direct.index.clone(), ..indexed }, direct, "{filter:?}");
    }
}

#[test]
fn the_files_of_real_writers_are_planned_alike_through_an_index() {
    for path in common::made() {
        let bytes = std::fs::read(&path).unwrap();
        let mut table = Table::new(0, 1);
        let files = vec![ListedFile { length: bytes.len() as u64, ..table.listing().remove(0) }];
        table.store.objects.insert(Table::path(0), bytes.into());
        let report =
            table.store.run(index::refresh(&location(), files.clone(), Options::default()));
        assert_eq!(report.unwrap().problems, [], "{path:?}");
        // An explanation and a ranking show the bounds that the planner saw in every file and stripe.
        let tail = Tail::open_path(&path, &Default::default()).unwrap();
        for id in 0..tail.summary().column_count.min(40) {
            let is_null = Predicate::new([Term::IsNull(Column::Id(id)), Term::Not]);
            let order = Some(Order { column: Column::Id(id), descending: id % 2 == 0 });
            let query =
                Query { depth: Depth::Stripes, explain: true, order, ..is_null.unwrap().into() };
            let [direct, indexed] = [false, true].map(|is_indexed| {
                let plan = table
                    .store
                    .run(table::plan(described(files.clone(), is_indexed), query.clone()));
                plan.map(|plan| (plan.files, plan.ranking, plan.explanation))
            });
            assert_eq!(indexed, direct, "column {id} of {path:?}");
        }
    }
}

#[test]
fn the_bloom_filters_of_real_writers_drop_through_an_index_what_they_drop_in_their_files() {
    for name in ["java", "java-1.9999", "cpp", "trino"] {
        let path = common::data(&format!("indexed/{name}"));
        let (bytes, mut table) = (std::fs::read(&path).unwrap(), Table::new(0, 1));
        let files = vec![ListedFile { length: bytes.len() as u64, ..table.listing().remove(0) }];
        table.store.objects.insert(Table::path(0), bytes.into());
        table.store.run(index::refresh(&location(), files.clone(), Options::default())).unwrap();
        let mut plan = |query: Query, is_indexed| {
            table.store.run(table::plan(described(files.clone(), is_indexed), query)).unwrap()
        };
        let (tail, mut narrowed) = (Tail::open_path(&path, &Default::default()).unwrap(), 0);
        for id in tail.schema().unwrap().column(0).unwrap().child_ids() {
            // The bounds of the row groups are values that some groups hold and most do not.
            let query = |term| Query::from(Predicate::new([term]).unwrap());
            let lines =
                plan(Query { explain: true, ..query(Term::IsNull(Column::Id(*id))) }, false)
                    .explanation;
            for value in lines.into_iter().flat_map(|line| [line.min, line.max]).flatten() {
                let equal = query(Term::Compare(Column::Id(*id), Comparison::Equal, value));
                assert_eq!(
                    plan(equal.clone(), true).files,
                    plan(equal.clone(), false).files,
                    "{equal:?}"
                );
                let coarse = Query { depth: Depth::Stripes, ..equal };
                narrowed +=
                    usize::from(plan(coarse.clone(), true).files != plan(coarse, false).files);
            }
        }
        assert!(narrowed > 10, "{name}");
    }
}

#[test]
fn a_plan_takes_a_request_for_each_step_and_opens_no_file() {
    let mut table = Table::new(4, 5000);
    let report = table.refresh(&Options::default());
    assert!(report.bytes > 1 << 20, "the segment is too large to be read whole");
    let filter = Filter::And(vec![
        Filter::Compare(ID, Comparison::Greater, 123_002),
        Filter::Compare(ID, Comparison::Less, 127_002),
    ]);
    let query = Query { splits: Some(SplitOptions::default()), ..to_stripes(&filter) };
    assert!(!table.checked_plan(&(filter, query)).files.is_empty());
    assert!(table.store.log.len() <= 5);
    assert!(table.store.data_files_read().is_empty());
}

#[test]
fn bloom_filters_in_the_index_narrow_stripes_to_row_groups() {
    let mut table = Table::new(5, 60);
    table.files.retain(|_, file| file.0.has_filters);
    table.refresh(&Options::default());
    let users = Vec::from_iter(table.rows().iter().filter_map(|row| row[USER]).take(6));
    for filter in [Filter::Compare(USER, Comparison::Equal, users[0]), Filter::In(USER, users)] {
        // The filter of a group that has only nulls is blank, and so proves nothing.
        let stays = |group: &&[Row]| {
            group.iter().any(|row| filter.truth(row) == Some(true))
                || group.iter().all(|row| row[USER].is_none())
        };
        let stripes = table.files.values().flat_map(|file| &file.0.stripes);
        let groups = stripes
            .filter(|rows| rows.iter().any(|row| row[USER].is_some()))
            .flat_map(|rows| rows.chunks(STRIDE));
        let most: usize = groups.filter(stays).map(<[Row]>::len).sum();
        let plan = table.checked_plan(&(filter.clone(), to_stripes(&filter)));
        assert!(table.store.data_files_read().is_empty());
        // Fewer than one in 10,000 lookups passes filters as empty as these falsely.
        let rows: u64 = plan.files.iter().map(|file| file.row_count()).sum();
        assert!(rows as usize <= most + STRIDE, "{rows} rows instead of {most}");

        let query = Query { gap_bytes: 0, ..filter.predicate().into() };
        let direct = table.plan(&query, false);
        assert_eq!(table.plan(&query, true).files, direct.files);
        assert_eq!(table.store.data_files_read().len(), plan.files.len());
    }
}

#[test]
fn columns_that_the_index_lacks_are_read_from_the_files_that_the_others_leave() {
    let mut table = Table::new(6, 30);
    table.refresh(&Options { columns: Some(vec![Column::path("id")]), ..Options::default() });
    table.check_plans(200, 30);
    let place = table.files.values().position(|file| !file.0.stripes.is_empty()).unwrap();
    let id = Filter::Compare(ID, Comparison::Equal, 100 * place as i64 + 1);
    table.plan(&to_stripes(&Filter::And(vec![id, Filter::IsNull(USER)])), true);
    assert_eq!(table.store.data_files_read(), [Table::path(place)]);
}

#[test]
fn an_entry_counts_only_if_all_that_both_sides_know_agrees() {
    let mut table = Table::new(7, 1);
    let mtime = 1_600_000_000_123_456_789;
    let indexed = ListedFile {
        modified_nanos: Some(mtime),
        changed_nanos: Some(mtime + 5),
        node: Some((1, 2)),
        ..table.listing().remove(0)
    };
    table
        .store
        .run(index::refresh(&location(), vec![indexed.clone()], Options::default()))
        .unwrap();
    let bare =
        ListedFile { path: indexed.path.clone(), length: indexed.length, ..Default::default() };
    let timed = |nanos| ListedFile { modified_nanos: Some(nanos), ..bare.clone() };
    let tagged = |token: &str| ListedFile { token: token.into(), ..timed(mtime) };
    for (listed, covered) in [
        (indexed.clone(), 1),
        (ListedFile { node: Some((9, 2)), ..indexed.clone() }, 1),
        (timed(mtime), 1),
        (timed(1_600_000_000_123_000_000), 1),
        (tagged("\"etag-1\""), 1),
        (bare.clone(), 0),
        (timed(mtime + 1), 0),
        (timed(1_600_000_000_124_000_000), 0),
        (tagged("etag-2"), 0),
        (ListedFile { changed_nanos: Some(mtime + 6), ..timed(mtime) }, 0),
        (ListedFile { node: Some((1, 3)), ..timed(mtime) }, 0),
        (ListedFile { length: indexed.length + 1, ..timed(mtime) }, 0),
        (ListedFile { is_growing: true, ..timed(mtime) }, 0),
        (ListedFile { path: Table::path(1).into(), ..timed(mtime) }, 0),
    ] {
        let job = index::refresh(&location(), vec![listed.clone()], Options::default());
        let report = table.store.clone().run(job).unwrap();
        assert_eq!(report.covered - report.added, covered, "{listed:?}");
    }
}

#[test]
fn a_table_under_another_name_and_in_another_order_is_still_covered() {
    let mut table = Table::new(8, 20);
    table.refresh(&Options::default());
    let mut files = table.listing();
    table.random.shuffle(&mut files);
    files.iter_mut().for_each(|file| _ = file.path.splice(..TABLE.len(), *b"/mnt/t"));
    let mut renamed = described(files, true);
    renamed.index = Some(Location { table: "/mnt/t/".into(), ..location() });
    let plan = table.store.run(table::plan(renamed, Query::default())).unwrap();
    assert_eq!(plan.index.covered, 20);
    assert!(
        table
            .store
            .log
            .iter()
            .all(|(path, action)| path.contains("_orcmeta") && !matches!(action, Action::Write(_)))
    );
}

#[test]
fn an_index_for_one_calendar_is_not_believed_under_another() {
    let mut table = Table::new(9, 5);
    let mut options = Options::default();
    options.tail.calendar = Calendar::Proleptic;
    table.refresh(&options);
    for (calendar, covered) in
        [(Calendar::Proleptic, 5), (Calendar::Hybrid, 0), (Calendar::Unknown, 0)]
    {
        let mut described = described(table.listing(), true);
        described.options.calendar = calendar;
        let used = table.store.run(table::plan(described, Query::default())).unwrap().index;
        assert_eq!((used.covered, used.problems.is_empty()), (covered, covered > 0));
    }
}
