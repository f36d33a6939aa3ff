//! Plans inside stripes. Expected rows follow from `tests/data/indexed/README.md`.

use std::fs;

use orcmeta::plan::{Aggregate, Column, Comparison, Literal, Reason, Term};
use orcmeta::table::{self, Depth, Order, Query};
use orcmeta::tail::{Cache, CacheOptions, Options};
use orcmeta::{Status, error};

use crate::common::{self, craft::Craft};
use crate::support::{Store, between, compare, equal, query, rows, text};

fn groups() -> Store {
    Store::of(&[("groups", "indexed/groups")])
}

fn sparse(row: i64) -> i64 {
    row * 7919 % 100_003
}

#[test]
fn a_range_keeps_the_groups_that_it_touches_and_knows_those_it_covers() {
    let plan = groups().plan(query([between("id", 250, 749)]));
    assert_eq!(
        rows(&plan),
        [(200, 300, false), (300, 500, true), (500, 700, true), (700, 800, false)]
    );
}

#[test]
fn stripes_that_are_planned_whole_and_in_part_keep_their_order_and_bytes() {
    let stripes = Craft::of(&common::data("indexed/groups")).footer.stripes;
    let bytes = stripes.iter().map(|it| it.index_length() + it.data_length() + it.footer_length());
    let plan = groups().plan(query([between("id", 400, 2000)]));
    assert_eq!(rows(&plan), [(400, 500, true), (500, 1000, true)]);
    assert_eq!(plan.files[0].stripe_bytes, bytes.sum::<u64>());
}

#[test]
fn nulls_and_unknown_terms_keep_a_verdict_from_being_all() {
    let mut store = groups();
    let plan = store.plan(query([between("maybe", 0, 99)]));
    assert_eq!(rows(&plan), [(0, 500, true), (500, 1000, false)]);
    let plan = store.plan(query([between("id", 0, 99), Term::Unknown, Term::And(2)]));
    assert_eq!(rows(&plan), [(0, 100, false)]);
    let plan = store.plan(query([
        between("maybe", 0, 99),
        Term::IsNull(Column::path("maybe")),
        Term::Or(2),
    ]));
    assert_eq!(rows(&plan), [(0, 500, true), (500, 1000, true)]);
}

#[test]
fn bloom_filters_find_the_group_of_each_value() {
    let (mut store, mut kept) = (groups(), 0);
    for row in (0..1000).step_by(7) {
        let planned = rows(&store.plan(query([equal("sparse", sparse(row))])));
        assert!(planned.iter().any(|range| (range.0..range.1).contains(&(row as u64))), "{row}");
        kept += planned.iter().map(|range| range.1 - range.0).sum::<u64>();
    }
    // The filters are made for one false match in 10,000.
    assert!(kept <= 145 * 100, "{kept}");
    let list = [150, 850].map(|row| Literal::Integer(sparse(row))).into();
    let plan = store.plan(query([Term::In(Column::path("sparse"), list)]));
    assert_eq!(rows(&plan), [(100, 200, false), (800, 900, false)]);
}

#[test]
fn filters_are_asked_only_for_values_that_must_be_there() {
    let mut store = groups();
    let absent = (50_000..).find(|value| (0..1000).all(|row| sparse(row) != *value)).unwrap();
    assert_eq!(store.kept([equal("sparse", absent)]), [0; 0]);
    for terms in [
        vec![equal("sparse", absent), Term::Not],
        vec![equal("sparse", absent), Term::Unknown, Term::Or(2)],
        vec![between("sparse", absent, absent + 5000)],
    ] {
        assert_eq!(store.plan(query(terms)).files[0].row_count(), 1000);
    }
}

#[test]
fn some_element_is_looked_for_in_lists_and_maps() {
    let mut store = groups();
    let tag = |name| compare("tags._elem", Comparison::Equal, text(name));
    let key = compare("m._key", Comparison::Equal, text("k7"));
    let mut planned = |terms: &[Term]| rows(&store.plan(query(terms.to_vec())));
    assert_eq!(planned(&[tag("t2"), Term::AnyElement]), [(200, 300, false)]);
    assert_eq!(
        planned(&[tag("z"), Term::AnyElement]),
        [(0, 300, false), (400, 500, false), (500, 1000, false)]
    );
    // One element cannot be both, but one list can have both.
    assert_eq!(planned(&[tag("t2"), tag("z"), Term::And(2), Term::AnyElement]), []);
    let both = [tag("t2"), Term::AnyElement, tag("z"), Term::AnyElement, Term::And(2)];
    assert_eq!(planned(&both), [(200, 300, false)]);
    assert_eq!(
        planned(&[key.clone(), equal("m._value", 750), Term::And(2), Term::AnyElement]),
        [(700, 800, false)]
    );
    let every_row = [(0, 500, false), (500, 1000, false)];
    assert_eq!(planned(&[key, Term::AnyElement, Term::Not]), every_row);
    assert_eq!(planned(&[Term::IsNull(Column::path("m._value")), Term::AnyElement]), every_row);
    let error = store.try_plan(query([tag("t2")])).unwrap_err();
    assert!(error.reason().contains("no single value per row"), "{error}");
}

#[test]
fn a_damaged_index_or_footer_keeps_its_stripe_whole() {
    let stripe = common::open("indexed/groups").stripes(0, 1).unwrap()[0];
    let whole = stripe.offset..stripe.end();
    for damaged in [
        stripe.offset..stripe.offset + stripe.index_length,
        whole.end - stripe.footer_length..whole.end,
    ] {
        let mut content = fs::read(common::data("indexed/groups")).unwrap();
        content[damaged.start as usize..damaged.end as usize].fill(0x55);
        let mut store = Store::default();
        store.add("damaged", content);
        let columns = Some(vec![Column::path("id")]);
        let plan = store.plan(Query { columns, explain: true, ..query([between("id", 450, 549)]) });
        assert_eq!(rows(&plan), [(0, 500, false), (500, 600, false)]);
        assert!(
            plan.explanation
                .iter()
                .any(|line| (line.stripe, line.reason) == (Some(0), Reason::NoRowIndex))
        );
    }
}

#[test]
fn an_index_of_another_stride_than_the_footer_claims_is_not_believed() {
    // With 101 or 124 the number of groups is right, and only their counts give it away.
    for stride in [50, 101, 124, 250] {
        let mut content = Craft::of(&common::data("indexed/groups"));
        content.footer.row_index_stride = Some(stride);
        let mut store = Store::default();
        store.add("restrided", content.bytes());
        assert_eq!(rows(&store.plan(query([equal("id", 100)]))), [(0, 500, false)], "{stride}");
    }
}

#[test]
fn nothing_is_read_inside_a_stripe_whose_verdict_is_known() {
    let mut store = groups();
    let plan = store.plan(query([between("id", 500, 2000)]));
    assert_eq!((rows(&plan), store.rounds.len()), (vec![(500, 1000, true)], 1));
    let plan = store.plan(Query { depth: Depth::Stripes, ..query([equal("id", 7)]) });
    assert_eq!((rows(&plan), store.rounds.len()), (vec![(0, 500, false)], 1));
}

#[test]
fn round_trips_follow_the_depth_of_a_plan_and_not_its_size() {
    let lookup = || Query {
        columns: Some(vec![Column::path("id")]),
        gap_bytes: 0,
        ..query([equal("sparse", sparse(7))])
    };
    let (mut one, mut many) = (groups(), Store::of(&[("groups", "indexed/groups"); 50]));
    assert_eq!((one.plan(lookup()).files.len(), many.plan(lookup()).files.len()), (1, 50));
    assert_eq!(one.rounds.len(), many.rounds.len());
    assert!(one.rounds.len() <= 4, "{:?}", one.rounds);
}

#[test]
fn a_cache_keeps_indexes_and_counts_them() {
    let tail = Options { first_read_bytes: Some(1024), ..Options::default() };
    let (mut store, cache) =
        (groups(), Cache::new(&CacheOptions { tail, ..CacheOptions::default() }).unwrap());
    store.table.cache = Some(cache.clone());
    store.plan(Query { depth: Depth::Stripes, ..query([equal("sparse", sparse(7))]) });
    let before = cache.counters().bytes;
    store.plan(query([equal("sparse", sparse(7))]));
    // Each of the ten filters has over 200 bytes.
    assert!(cache.counters().bytes > before + 2000);
    let plan = store.plan(query([equal("sparse", sparse(907))]));
    assert_eq!((rows(&plan), store.rounds.len()), (vec![(900, 1000, false)], 0));
}

#[test]
fn a_failed_read_fails_the_plan_with_the_path_and_the_callers_message() {
    let job = table::plan(groups().table, query([equal("id", 7)]));
    let error = job.run_with(|_| Err(error!(Io, "503 SlowDown"))).unwrap_err();
    assert_eq!(
        (error.status(), error.to_string()),
        (Status::Io, "\"groups\": 503 SlowDown".into())
    );
    let job = table::plan(groups().table, query([equal("id", 7)]));
    assert_eq!(job.run_with(|_| Ok("short".into())).unwrap_err().status(), Status::Truncated);
}

#[test]
fn fetched_bytes_are_the_files_own() {
    let mut store = groups();
    let columns = Some(vec![Column::path("m"), Column::path("sparse")]);
    let plan = store.plan(Query {
        columns,
        depth: Depth::Data,
        gap_bytes: 0,
        ..query([between("id", 250, 999)])
    });
    let file = &plan.files[0];
    assert_eq!(*file.column_ids, [6, 2]);
    let mut image = vec![0xff; store.contents[0].len()];
    file.fetched().unwrap().read(0, &mut image);
    for read in &file.reads {
        let range = read.start as usize..read.end as usize;
        assert_eq!(image[range.clone()], store.contents[0][range]);
    }
    assert!(
        image.iter().zip(&store.contents[0]).all(|(fetched, own)| fetched == own || *fetched == 0)
    );
}

#[test]
fn aggregates_count_whole_zones_and_leave_the_rest_to_scan() {
    let mut store = groups();
    let of = |function, name| (function, Column::path(name));
    let aggregates = Some(vec![
        of(Aggregate::Min, "id"),
        of(Aggregate::Max, "id"),
        of(Aggregate::Count, "maybe"),
        of(Aggregate::Sum, "id"),
    ]);
    for (low, counted, to_scan) in [(250, 300..1000, vec![(200, 300, false)]), (0, 0..1000, vec![])]
    {
        let plan = store
            .plan(Query { aggregates: aggregates.clone(), ..query([between("id", low, 5000)]) });
        let (total, count) = (plan.aggregates.clone().unwrap(), counted.end - counted.start);
        let expected = [counted.start, 999, count - 10, counted.sum()].map(Literal::Integer);
        assert_eq!(
            (total.rows, total.values, rows(&plan)),
            (count as u64, expected.into(), to_scan)
        );
    }
}

#[test]
fn stripes_are_ranked_by_their_bounds() {
    let mut store = Store::of(&[("groups", "indexed/groups"), ("few", "drift/after_rename")]);
    let mut ranking = |name, descending| {
        let order = Some(Order { column: Column::path(name), descending });
        let ranking = store.plan(Query { order, ..Query::default() }).ranking;
        Vec::from_iter(
            ranking
                .into_iter()
                .map(|rank| (rank.file, rank.stripe, rank.bound.unwrap(), rank.may_have_nulls)),
        )
    };
    let int = Literal::Integer;
    assert_eq!(
        ranking("id", true),
        [(0, 1, int(999), false), (0, 0, int(499), false), (1, 0, int(39), false)]
    );
    assert_eq!(
        ranking("maybe", false),
        [(0, 0, int(0), false), (0, 1, int(1), true), (1, 0, Literal::Null, true)]
    );
}
