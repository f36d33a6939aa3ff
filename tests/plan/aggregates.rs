//! Aggregates on files whose rows `tests/data/README.md` describes.

use orcmeta::plan::Aggregate::{self, *};
use orcmeta::plan::{Column, Literal, aggregate, count_rows};
use orcmeta::{Result, Status};

use crate::common::craft::Craft;
use crate::common::{data, open};
use crate::pruning::acid_file;

fn of(file: &str, function: Aggregate, path: &str) -> Result<Literal> {
    aggregate(&open(file), function, &Column::path(path))
}

#[test]
fn answers_have_their_columns_type() {
    assert_eq!(count_rows(&open("merged")), Ok(400));
    assert_eq!(of("merged", Count, "name"), Ok(Literal::Integer(400)));
    assert_eq!(of("merged", Sum, "id"), Ok(Literal::Integer(600_000 + 4 * 4950)));
    assert_eq!(of("merged", Max, "name"), Ok(Literal::String("d099".into())));
    assert_eq!(of("merged", Max, "score"), Ok(Literal::Double(324.75)));
    assert_eq!(
        of("decimals", Max, "d10_2"),
        Ok(Literal::Decimal { unscaled: 9_999_999_999, scale: 2 })
    );
    for (file, path) in [("all_null", "i"), ("zero_rows", "i32")] {
        assert_eq!(
            [Count, Min, Sum].map(|function| of(file, function, path).unwrap()),
            [Literal::Integer(0), Literal::Null, Literal::Null]
        );
    }
}

#[test]
fn a_sum_that_overflows_only_in_the_file_total_comes_from_the_stripes() {
    let unscaled = 6 * (1 << 61) + [-1, 0, 9, 10, 19, 20].iter().sum::<i128>();
    assert_eq!(of("sum_overflow", Sum, "in_file"), Ok(Literal::Decimal { unscaled, scale: 0 }));
}

#[test]
fn a_refusal_says_why() {
    for (file, function, path, why) in [
        ("encrypted_columns", Count, "name", "encrypted"),
        ("sum_overflow", Sum, "in_stripe", "overflowed"),
        ("merged", Sum, "score", "order"),
        ("faults/java-2.3.0-constant-decimals", Sum, "fee", "trusted"),
        ("faults/java-1.5.13-timestamps", Max, "at", "rounded"),
        ("faults/cpp-merged-by-java", Max, "s", "mishandles"),
        ("nan_first", Max, "f64", "NaN"),
        ("long_strings", Min, "text", "cut short"),
        ("codec_none", Min, "fixed", "padding"),
        ("dates_hybrid", Min, "day", "too early"),
        ("no_row_index", Count, "id", "count is missing"),
        ("writer_go_none", Max, "id", "trusted"),
    ] {
        let error = of(file, function, path).unwrap_err();
        assert_eq!(error.status(), Status::Unavailable, "{error}");
        assert!(error.reason().contains(why) && error.reason().contains(path), "{error}");
    }
    assert_eq!(of("merged", Sum, "name").unwrap_err().status(), Status::InvalidArgument);
    assert!(count_rows(&acid_file()).unwrap_err().reason().contains("ACID"));
    assert!(
        aggregate(&acid_file(), Max, &Column::path("x")).unwrap_err().reason().contains("ACID")
    );
    let mut craft = Craft::of(&data("merged"));
    craft.footer.stripes.pop();
    assert!(count_rows(&craft.open().unwrap()).unwrap_err().reason().contains("hold 300"));
}
