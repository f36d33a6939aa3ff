//! Pruning on files whose rows `tests/data/README.md` describes.

use orcmeta::plan::Comparison::*;
use orcmeta::plan::{Column, Comparison, Literal, Predicate, Reason, Term, explain, prune};
use orcmeta::source::Source;
use orcmeta::tail::{Options, Request, Tail};
use orcmeta::{Result, Status};

use crate::common::craft::{Craft, field, number};
use crate::common::{self, open};

pub fn compare(path: &str, comparison: Comparison, literal: Literal) -> Term {
    Term::Compare(Column::path(path), comparison, literal)
}

fn kept(tail: &Tail, terms: impl IntoIterator<Item = Term>) -> Result<Vec<u64>> {
    Ok(prune(tail, &Predicate::new(terms)?)?.stripes)
}

fn lenient(tail: &Tail, term: Term) -> Result<Vec<u64>> {
    let mut predicate = Predicate::new([term])?;
    predicate.absent_columns_are_null = true;
    Ok(prune(tail, &predicate)?.stripes)
}

#[test]
fn a_stripe_that_may_hold_nan_stays_under_every_comparison() {
    let tail = open("nan_later");
    let path = String::from_utf8(tail.schema().unwrap().column(1).unwrap().path()).unwrap();
    let term = |comparison, value| compare(&path, comparison, Literal::Double(value));
    assert_eq!(kept(&tail, [term(Greater, 100.0)]).unwrap(), [1, 2]);
    assert_eq!(kept(&tail, [term(Less, 100.0), Term::Not]).unwrap(), [1, 2]);
    assert_eq!(kept(&tail, [term(Equal, f64::NAN)]).unwrap(), [1, 2]);
    assert_eq!(kept(&tail, [term(Less, f64::NAN)]).unwrap(), [0, 1, 2, 3]);
    let neither = [term(Less, 9.0), term(Greater, 1.0), Term::Or(2), Term::Not];
    assert_eq!(kept(&tail, neither).unwrap(), [1, 2]);
}

#[test]
fn a_literal_of_another_type_matches_exactly_or_after_a_cast() {
    // Each stripe holds two values within 20 of 2^61, where doubles are 256 or 512 apart.
    let (tail, near) = (open("sum_overflow"), |comparison| {
        compare("in_file", comparison, Literal::Double(2f64.powi(61)))
    });
    assert_eq!(kept(&tail, [near(Equal)]).unwrap(), [0, 1, 2]);
    assert_eq!(kept(&tail, [near(Greater)]).unwrap(), [1, 2]);
    assert_eq!(kept(&tail, [compare("in_file", Equal, Literal::Integer(1 << 61))]).unwrap(), [0]);
    // The last stripe ends at 62. This rounds to it as a float, but not as a double.
    let (tail, almost) = (open("nan_first"), || Literal::Number("62.0000001".into()));
    assert!(kept(&tail, [compare("f32", Equal, almost())]).unwrap().contains(&6));
    assert!(!kept(&tail, [compare("f64", Equal, almost())]).unwrap().contains(&6));
}

#[test]
fn a_long_list_serves_columns_of_any_type_in_turn() {
    // Column 1 holds 10s and 10s + 1 in stripe s of one file, and doubles in the other.
    let (integers, doubles) = (open("stripes_1000"), open("nan_first"));
    let list = (-40..0).chain([61, 5000]).map(Literal::Integer).collect();
    let fresh = Predicate::new([Term::In(Column::Id(1), list)]).unwrap();
    let mut used = fresh.clone();
    let size = used.memory_bytes();
    for _ in 0..2 {
        assert_eq!(prune(&integers, &used).unwrap().stripes, [6, 500]);
        assert_eq!(prune(&doubles, &used), prune(&doubles, &fresh.clone()));
        assert!(prune(&doubles, &used).unwrap().stripes.contains(&6));
    }
    assert!(used == fresh && used.memory_bytes() > size);
    used.push(Term::Not).unwrap();
    assert_eq!(prune(&integers, &used).unwrap().stripes.len(), 1000);
}

#[test]
fn times_are_read_in_their_usual_spellings() {
    // `date -u -d '2024-01-05 10:00' +%s`
    let (seconds, nanos) = (1_704_448_800, 0);
    for text in [
        "2024-01-05T10:00",
        "2024/1/5 10:00:00",
        "20240105t10Z",
        " 2024-01-05 10:00:00.000000000000 utc ",
        "2024-01-05 10:00 AM",
        "2024-01-05 10:00-00",
    ] {
        assert_eq!(
            Literal::parse_timestamp(text),
            Ok(Literal::Timestamp { seconds, nanos }),
            "{text}"
        );
    }
    for text in [
        "2024-01-05 11:00+01",
        "2024-01-05T15:30:00+0530",
        "2024-01-05 2:00 GMT-8",
        "2024-01-05 10:00 pm +12:00",
    ] {
        assert_eq!(
            Literal::parse_timestamp(text),
            Ok(Literal::Instant { seconds, nanos }),
            "{text}"
        );
    }
    assert_eq!(
        Literal::parse_timestamp("1969-12-31 23:59:59,5"),
        Ok(Literal::Timestamp { seconds: -1, nanos: 500_000_000 })
    );
    for days in (-800_000..3_000_000).step_by(997) {
        let text = chrono::NaiveDate::from_epoch_days(days).unwrap().to_string();
        assert_eq!(Literal::parse_date(&text), Ok(Literal::Date(days.into())), "{text}");
    }
    for text in [
        "",
        "2024",
        "2024-01",
        "2024-13-01",
        "1900-02-29",
        "2024-01/05",
        "2024-01-051",
        "202401051",
        "2024-01-05 24:00",
        "2024-01-05 10:60",
        "2024-01-05 10:00.5",
        "2024-01-05 13:00 pm",
        "2024-01-05 10:00:00.0000000001",
        "2024-01-05 10:00+19",
    ] {
        assert_eq!(
            Literal::parse_timestamp(text).unwrap_err().status(),
            Status::InvalidArgument,
            "{text}"
        );
    }
    for text in ["01/02/2024", "1-2-24", "24.01.05 10:00"] {
        assert_eq!(
            Literal::parse_timestamp(text).unwrap_err().status(),
            Status::Ambiguous,
            "{text}"
        );
    }
}

#[test]
fn extreme_literals_compare_without_overflow() {
    let tail = open("codec_none");
    let huge = [
        Literal::Number("1e2000000000".into()),
        Literal::Number("9".repeat(5000)),
        Literal::Decimal { unscaled: i128::MAX, scale: i32::MIN },
        Literal::Double(f64::MAX),
        Literal::Float(f32::INFINITY),
    ];
    let tiny = [
        Literal::Decimal { unscaled: i128::MIN, scale: 0 },
        Literal::Double(f64::MIN),
        Literal::Number("-1e999".into()),
    ];
    let late =
        [Literal::Date(i64::MAX), Literal::Timestamp { seconds: i64::MAX, nanos: 999_999_999 }];
    let early = [Literal::Date(i64::MIN), Literal::Timestamp { seconds: i64::MIN, nanos: 0 }];
    for (paths, above, below) in [
        (&["i64", "price", "f32", "f64"][..], &huge[..], &tiny[..]),
        (&["day", "at"], &late, &early),
    ] {
        let cases = above
            .iter()
            .map(|value| (Less, value))
            .chain(below.iter().map(|value| (Greater, value)));
        for (path, (comparison, value)) in
            cases.flat_map(|case| paths.iter().map(move |path| (path, case)))
        {
            let term = compare(path, comparison, value.clone());
            assert_eq!(kept(&tail, [term.clone()]).unwrap(), [0, 1, 2, 3], "{term:?}");
            assert_eq!(kept(&tail, [term.clone(), Term::Not]).unwrap(), [0; 0], "{term:?}");
        }
    }
}

#[test]
fn columns_are_named_by_id_name_path_or_position() {
    let on = |column| Term::Compare(column, Equal, Literal::String("c01-2-000".into()));
    let (tail, city) = (open("flink_strings_snappy"), || b"city".to_vec());
    for column in [
        Column::Id(2),
        Column::Name(b"_COL1".into()),
        Column::Position(1),
        Column::NameOrPosition(city(), 1),
    ] {
        assert_eq!(kept(&tail, [on(column)]).unwrap(), [2]);
    }
    // To read a name as NULL here would drop every row of a column that is there.
    assert!(lenient(&tail, on(Column::Name(city()))).unwrap_err().reason().contains("position"));
    assert_eq!(lenient(&tail, on(Column::NameOrPosition(city(), 12))).unwrap(), [0; 0]);
    let named = Term::Compare(Column::NameOrPosition(b"id".into(), 1), Equal, Literal::Integer(5));
    assert_eq!(kept(&open("block_padding"), [named]).unwrap(), [0]);
    let root = Term::Compare(Column::Position(0), Less, Literal::Integer(1));
    assert_eq!(kept(&open("root_bigint"), [root]).unwrap(), [0]);
}

/// `codec_none` cut down to six fields with the names of ACID events. `row` is its `point`, and
/// only the last stripe has operations other than inserts.
pub fn acid_file() -> Tail {
    let mut craft = Craft::of(&common::data("codec_none"));
    let root = &mut craft.footer.types[0];
    root.subtypes = vec![4, 1, 2, 3, 5, *root.subtypes.last().unwrap()];
    let names =
        ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];
    root.field_names = names.map(Into::into).into();
    let zeros = [number(1, 100), field(2, &[number(1, 0), number(2, 0)].concat()), number(10, 0)];
    for stripe in &mut craft.statistics[..3] {
        stripe.columns[4] = zeros.concat().into();
    }
    craft.open().unwrap()
}

#[test]
fn acid_inserts_are_pruned_by_the_users_columns_and_other_events_stay() {
    let tail = acid_file();
    for column in
        [Column::path("x"), Column::path("ROW.x"), Column::Name(b"x".into()), Column::Position(0)]
    {
        let predicate =
            Predicate::new([Term::Compare(column, Equal, Literal::Integer(1005))]).unwrap();
        let pruning = explain(&tail, &predicate).unwrap();
        assert_eq!(
            (&pruning.stripes[..], pruning.findings.last().unwrap().reason),
            (&[1, 3][..], Reason::AcidEvents)
        );
    }
    // The table may have gained a column that shares its name with a field of the events.
    assert_eq!(lenient(&tail, Term::IsNull(Column::path("bucket"))).unwrap(), [0, 1, 2, 3]);
    assert_eq!(lenient(&tail, compare("later", Equal, Literal::Integer(1))).unwrap(), [3]);
}

#[test]
fn stripe_statistics_are_asked_for_only_if_the_file_may_match() {
    let bytes = std::fs::read(common::data("stripes_1000")).unwrap();
    let feed = |mut request: Request| {
        while let Some(range) = request.wanted() {
            request.supply(&bytes[range.start as usize..range.end as usize], b"").unwrap();
        }
        request.finish().unwrap()
    };
    let options = Options { first_read_bytes: Some(256), ..Options::default() };
    let tail = feed(Request::open(bytes.len() as u64, &options).unwrap());
    let equal = |value| [Term::Compare(Column::Id(1), Equal, Literal::Integer(value))];
    assert!(prune(&tail, &Predicate::new(equal(-1)).unwrap()).unwrap().ruled_out_by_file);
    assert_eq!(kept(&tail, []).unwrap().len(), 1000);
    assert_eq!(kept(&tail, equal(641)).unwrap_err().status(), Status::NeedsRead);

    let footer = bytes[tail.summary().footer_offset() as usize..].to_vec();
    let detached = Tail::open_suffix(footer.into(), bytes.len() as u64, &options).unwrap();
    assert_eq!(kept(&detached, equal(641)).unwrap(), Vec::from_iter(0..1000));
    assert_eq!(kept(&feed(Request::statistics(&tail).unwrap()), equal(641)).unwrap(), [64]);
}

#[test]
fn the_deepest_and_longest_predicates_fit_a_small_stack() {
    let work = || {
        let (tail, id) = (open("stripes_1000"), Column::Id(1));
        let equal = |value| Term::Compare(id.clone(), Equal, Literal::Integer(value));
        let list = Term::In(id.clone(), (0..300_000).map(|n| Literal::Integer(20 * n)).collect());
        assert_eq!(kept(&tail, [list]).unwrap(), Vec::from_iter((0..1000).step_by(2)));
        let chain = (1..50_000).flat_map(|n| [equal(20 * n), Term::Or(2)]);
        assert_eq!(kept(&tail, [equal(0)].into_iter().chain(chain)).unwrap().len(), 500);
        let layers = (1..20_000).flat_map(|n| {
            [equal(20 * n), Term::Or(2), Term::IsNull(id.clone()), Term::Not, Term::And(2)]
        });
        let deep = Predicate::new([equal(0)].into_iter().chain(layers)).unwrap();
        assert_eq!(
            prune(&tail, &Predicate::decode(&deep.encode().unwrap()).unwrap())
                .unwrap()
                .stripes
                .len(),
            500
        );
        let too_long = [equal(0)].into_iter().chain(vec![Term::Not; Predicate::MAX_TERMS]);
        assert_eq!(kept(&tail, too_long).unwrap_err().status(), Status::LimitExceeded);
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(work).unwrap().join().unwrap();
}

#[test]
fn file_statistics_of_fewer_rows_than_the_stripes_hold_rule_nothing_out() {
    let mut craft = Craft::of(&common::data("block_padding"));
    (craft.footer.number_of_rows, craft.footer.statistics) =
        (Some(100), craft.statistics[0].columns.clone());
    assert_eq!(
        kept(&craft.open().unwrap(), [compare("id", Equal, Literal::Integer(3005))]),
        Ok(vec![3])
    );
}

/// With one entry too few or too many at the start, every other belongs to the wrong stripe.
#[test]
fn streamed_statistics_are_believed_only_if_each_stripe_has_one_entry() {
    let whole = Craft::of(&common::data("stripes_1000"));
    let (mut short, mut long) = (whole.clone(), whole.clone());
    short.statistics.remove(0);
    long.statistics.insert(0, whole.statistics[0].clone());
    let predicate = Predicate::new([compare("id", Equal, Literal::Integer(5001))]).unwrap();
    let all = Vec::from_iter(0..1000);
    for (craft, expected) in [(whole, &[500][..]), (short, &all), (long, &all)] {
        let options = Options { max_result_bytes: 20_000, ..Options::default() };
        let tail = Tail::open(&Source::from_bytes(craft.bytes()), &options).unwrap();
        assert!(tail.column_statistics(&[1]).is_err(), "they must not fit in one batch");
        let explained = explain(&tail, &predicate).unwrap();
        assert_eq!((&explained.stripes[..], explained.findings.len()), (expected, 1000));
        assert_eq!(prune(&tail, &predicate).unwrap().stripes, expected);
    }
}

#[test]
fn a_decimal_with_an_impossible_scale_keeps_its_stripes() {
    let mut craft = Craft::of(&common::data("decimals"));
    craft.footer.types[1].scale = Some(400);
    assert_eq!(
        kept(&craft.open().unwrap(), [compare("d10_2", Equal, Literal::Double(0.0))]),
        Ok(vec![0, 1, 2])
    );
}
