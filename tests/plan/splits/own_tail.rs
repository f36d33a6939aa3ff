//! Planning on a split's own tail is exact or refused, although that tail counts the earlier rows too.

use orcmeta::Status;
use orcmeta::plan::{
    Aggregate, Column, Current, Predicate, Reason, Splits, aggregate, count_rows, explain,
};
use orcmeta::tail::{Options, Tail};

use super::cut;
use crate::common;

/// The tails of the splits of a file that has four stripes of 100 rows.
fn tails(max_stripes: u64) -> Vec<Tail> {
    let splits = cut(&common::open("block_padding"), max_stripes);
    let tails = splits.iter().map(|split| split.file_tail(Current::Token(b"v1")).unwrap());
    tails.map(|bytes| Tail::from_file_tail(&bytes, &Options::default()).unwrap()).collect()
}

#[test]
fn rows_are_those_of_the_split() {
    let counts =
        |max_stripes| Result::<Vec<_>, _>::from_iter(tails(max_stripes).iter().map(count_rows));
    assert_eq!(counts(1).unwrap(), [100; 4]);
    assert_eq!(counts(3).unwrap(), [300, 100]);
}

#[test]
fn aggregates_of_a_column_are_refused() {
    for tail in tails(2) {
        for function in [Aggregate::Count, Aggregate::Min, Aggregate::Max, Aggregate::Sum] {
            let refusal = aggregate(&tail, function, &Column::Id(1)).unwrap_err();
            assert_eq!(refusal.status(), Status::Unavailable);
        }
        let of_root = aggregate(&tail, Aggregate::Count, &Column::Id(0));
        assert_eq!(of_root.unwrap_err().status(), Status::Unavailable);
    }
}

#[test]
fn the_placeholder_for_earlier_rows_is_never_planned_as_a_stripe() {
    let tails = tails(2);
    let [first, second] = [0, 1].map(|at| explain(&tails[at], &Predicate::default()).unwrap());
    assert_eq!((first.stripes, second.stripes), (vec![0, 1], vec![1, 2]));
    assert_eq!(second.findings[0].reason, Reason::NoRows);
    let again = Splits::plan(&tails[1], None, &Default::default());
    assert_eq!(again.unwrap_err().status(), Status::Unavailable);
}
