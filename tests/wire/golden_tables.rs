//! Queries and plans of tables against the golden vectors of `golden/tables.py`.

use orcmeta::plan::{
    Aggregate, Column, Comparison, Literal, PartitionValue, Predicate, RowRange, Scope, Split,
    SplitOptions, TableColumn, Term, ValueType, Verdict,
};
use orcmeta::table::listing::ListedFile;
use orcmeta::table::{Aggregates, Depth, IndexUse, Order, Plan, Query, Ranked, Table};
use orcmeta::tail::NO_COLUMN;
use orcmeta::wire::{PlanJoiner, PlanPager};
use orcmeta::{Error, Status, proto};
use prost::Message;

use crate::support::{LARGEST, sample, vector};

const COLUMN_IDS: [u32; 2] = [(1 << 31) + 0x0506, NO_COLUMN];

fn table_columns() -> Vec<TableColumn> {
    let of = |name: &str| Some(ValueType::parse(name.as_bytes()).unwrap());
    vec![
        TableColumn {
            value_type: of("decimal(30,4)"),
            field_id: Some(-0x0102),
            position: Some(0),
            ..TableColumn::named("price")
        },
        TableColumn { field_id: Some(0), ..Column::path("tags._elem").into() },
        TableColumn { value_type: of("date"), is_partition: true, ..TableColumn::named("day") },
    ]
}

fn row_ranges(stripe: u64) -> [RowRange; 2] {
    let found = sample().stripes(stripe, 1).unwrap()[0];
    let (first_row, end_row) = (found.first_row, found.first_row + found.rows);
    [
        RowRange { stripe, first_row, end_row: first_row + 0x0102, verdict: Verdict::All },
        RowRange { stripe, first_row: end_row - 0x0304, end_row, verdict: Verdict::Some },
    ]
}

#[test]
fn a_query_matches() {
    let (element, value) = (Column::path("tags._elem"), Literal::Integer((1 << 53) + 1));
    let compare = Term::Compare(element, Comparison::NotEqual, value);
    let predicate = Predicate::new([compare, Term::AnyElement, Term::Unknown, Term::And(2)]);
    let price = || Column::Name("price".into());
    let functions = [Aggregate::Count, Aggregate::Min, Aggregate::Max, Aggregate::Sum];
    let splits =
        SplitOptions { target_bytes: (1 << 53) + 1, max_stripes: 0x0102, ..Default::default() };
    let query = Query {
        predicate: predicate.unwrap().into(),
        columns: Some(vec![price(), Column::Position(3)]),
        splits: Some(splits),
        aggregates: Some(functions.map(|function| (function, price())).into()),
        order: Some(Order { column: Column::Name("day".into()), descending: true }),
        depth: Depth::Stripes,
        gap_bytes: (1 << 32) + 0x0304,
        max_open_files: 0x0708,
        explain: true,
    };
    let mut table = Table::default();
    (table.columns, table.by_position) = (table_columns(), true);
    assert_eq!(query.encode(&table).unwrap(), vector("table-query"));

    let mut other = Table::default();
    let decoded = Query::decode(&vector("table-query"), &mut other).unwrap();
    assert_eq!(decoded.encode(&other).unwrap(), vector("table-query"));
    assert_eq!((other.columns, other.by_position), (table.columns, true));
}

#[test]
fn only_a_remainder_has_the_version_that_release_1_0_refuses() {
    for (name, is_remainder, version) in
        [("split-with-scope", false, 1), ("split-remainder", true, 2)]
    {
        let split = Split::decode(&vector(name)).unwrap();
        let scope = Scope {
            columns: table_columns().into(),
            by_position: true,
            partition: vec![
                PartitionValue { name: "day".into(), value: Some("2024-02-29".into()) },
                PartitionValue { name: b"r\xffgion".into(), value: None },
            ],
            column_ids: Some(COLUMN_IDS.into()),
            filter_hash: 0xF102_0304_0506_0708,
            is_remainder,
        };
        assert_eq!((split.scope(), split.row_ranges()), (Some(&scope), &row_ranges(2)[..]));
        let encoded = split.encode().unwrap();
        assert_eq!(encoded, vector(name));
        assert_eq!(proto::Split::decode(&encoded[..]).unwrap().schema_version, version);
    }
}

#[test]
fn a_plan_matches() {
    let (plan, files) = Plan::decode(&vector("table-plan")).unwrap();
    assert_eq!(plan.encode(&files).unwrap(), vector("table-plan"));
    let gone = ListedFile {
        path: "day=1/gone.orc".into(),
        length: 0x0102,
        is_superseded: true,
        ..Default::default()
    };
    let kept = ListedFile {
        path: b"day=2/\xff.orc".into(),
        length: LARGEST,
        token: "etag".into(),
        modified_nanos: Some(-(1 << 53) - 1),
        is_growing: true,
        ..Default::default()
    };
    assert_eq!(files, [gone, kept]);

    let least = Literal::Decimal { unscaled: -(1 << 64), scale: 4 };
    let values = vec![Literal::Integer((1 << 32) + 0x0304), least, Literal::Null];
    assert_eq!(plan.aggregates, Some(Aggregates { rows: (1 << 53) + 1, values }));
    assert_eq!(plan.file_count, (1 << 32) + 0x0102);
    assert_eq!(plan.absent_columns, [Column::Name("later".into())]);
    let ranking = [
        Ranked { file: 1, stripe: 2, bound: None, may_have_nulls: true },
        Ranked { file: 1, stripe: 1, bound: Some(Literal::Date(-0x010203)), may_have_nulls: false },
    ];
    assert_eq!(plan.ranking, ranking);
    let problems = vec![Error::new(Status::Damaged, "a bad segment")];
    assert_eq!(plan.index, IndexUse { covered: (1 << 31) + 0x0102, problems });

    let [file] = &plan.files[..] else { panic!("{:?}", plan.files) };
    assert_eq!((file.file, file.stripe_bytes), (1, (1 << 62) + 0x0102));
    assert_eq!(
        (&*file.rows, &file.column_ids[..]),
        ([1, 2].map(row_ranges).as_flattened(), &COLUMN_IDS[..])
    );
    let reads: Vec<_> = file.reads.iter().map(|read| (read.start, read.end - read.start)).collect();
    let expected =
        [((1 << 32) + 0x0B0C0D, (1 << 53) + 1), (0x0102_0304_0506_0708, (1 << 31) + 0x18191A)];
    assert_eq!(reads, expected);
    assert_eq!(file.splits.as_ref().unwrap().get(1), Split::decode(&vector("split-remainder")));

    let (whole, groups) = plan.explanation.split_first().unwrap();
    assert_eq!((whole.file, whole.stripe, &whole.rows, whole.is_absent), (0, None, &None, true));
    assert!(groups.iter().map(|line| line.reason as u32).eq((1..=12).chain(16..=22)));
    let line = groups[0].clone();
    assert_eq!((line.stripe, line.rows), (Some(0), Some((1 << 31) + 0x0102..(1 << 32) + 0x0304)));
    assert_eq!([line.min, line.max], ["", "z"].map(|text| Some(Literal::String(text.into()))));
}

#[test]
fn pages_match() {
    let (plan, files) = Plan::decode(&vector("table-plan")).unwrap();
    let mut joiner = PlanJoiner::default();
    for number in 1..=4 {
        joiner.add_encoded(&vector(&format!("table-page-{number}"))).unwrap();
    }
    assert_eq!(joiner.finish(), Ok((plan.clone(), files.clone())));

    // Both hash the plan alike, so the library continues the other encoder's cursors.
    let pager = PlanPager::new(&plan, &files).unwrap();
    let cursor = proto::TablePlanPage::decode(vector("table-page-2")).unwrap().next_cursor;
    let (third, cursor) = pager.encoded_page_at(&cursor, 4096).unwrap();
    assert_eq!((third.into(), &cursor), (vector("table-page-3"), &vector("table-cursor")));
    assert_eq!(pager.encoded_page_at(&cursor, 4096).unwrap().0, vector("table-page-4"));
}
