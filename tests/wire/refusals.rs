//! Pages and cursors that are malformed, damaged or too large. `abi.cpp` has the bad offsets.

use orcmeta::proto::page::View as Body;
use orcmeta::proto::statistics_view::Form as Cells;
use orcmeta::proto::{self, Page, SchemaView, StatisticsView, TrustedCells, cursor::Position};
use orcmeta::tail::{Options, Values};
use orcmeta::wire::{Form, Joiner, View};
use orcmeta::{Result, Status};
use prost::Message;
use xxhash_rust::xxh3::xxh3_64;

use crate::common::craft::{field, number};
use crate::common::open;
use crate::support::*;

fn golden(name: &str) -> Page {
    Page::decode(vector(name)).unwrap()
}

/// Joins the pages and asks for whichever view they are of.
fn decode(pages: impl IntoIterator<Item = Vec<u8>>) -> Result<()> {
    let mut joiner = Joiner::new(&Options::default());
    pages.into_iter().try_for_each(|page| joiner.push(&page))?;
    let attempts = [
        joiner.summary().map(drop),
        joiner.schema().map(drop),
        joiner.stripes().map(drop),
        joiner.statistics().map(drop),
        joiner.stored_statistics().map(drop),
        joiner.user_metadata().map(drop),
    ];
    let of_its_view = |attempt: &Result<()>| {
        !attempt.as_ref().is_err_and(|it| it.status() == Status::InvalidArgument)
    };
    attempts.into_iter().find(of_its_view).unwrap()
}

/// Decodes the golden pages `names`, of which `change` alters the last.
fn changed(names: &[&str], change: impl FnOnce(&mut Page)) -> Result<()> {
    let mut pages: Vec<_> = names.iter().map(|name| golden(name)).collect();
    change(pages.last_mut().unwrap());
    decode(pages.iter().map(Page::encode_to_vec))
}

macro_rules! body {
    ($page:expr, $kind:pat => $view:ident) => {{
        let Some($kind) = &mut $page.view else { panic!("another view") };
        $view
    }};
}

fn schema(change: impl FnOnce(&mut SchemaView)) -> Result<()> {
    changed(&["schema"], |page| change(body!(page, Body::Schema(view) => view)))
}

fn statistics(change: impl FnOnce(&mut StatisticsView)) -> Result<()> {
    let names = ["stripe-statistics-1", "stripe-statistics-2"];
    changed(&names, |page| change(body!(page, Body::StripeStatistics(view) => view)))
}

fn cells(change: impl FnOnce(&mut TrustedCells)) -> Result<()> {
    statistics(|view| match &mut view.form {
        Some(Cells::Trusted(cells)) => change(cells),
        _ => panic!("another form"),
    })
}

#[test]
fn a_newer_version_is_refused_by_name_and_unknown_fields_are_ignored() {
    let newer = [number(1, 2), number(2, 7)].concat();
    refused(decode([newer]), Status::Unsupported, "schema_version 2");
    refused(decode([vec![]]), Status::Corrupt, "not a page");
    refused(decode([vector("chunk-0").into()]), Status::Corrupt, "not a page");
    refused(changed(&["schema"], |page| page.view = None), Status::Unsupported, "no view");
    refused(statistics(|view| view.form = None), Status::Unsupported, "no form");
    refused(cells(|it| it.kinds[0] = 10), Status::Unsupported, "kinds has 10");
    let extended = [vector("stripes").into(), field(99, b"later"), field(11, &number(50, 1))];
    assert_eq!(decode([extended.concat()]), Ok(()));
}

#[test]
fn a_schema_that_is_no_tree_is_refused() {
    let corrupt = |result, words| refused(result, Status::Corrupt, words);
    corrupt(schema(|it| it.parents[3] = 4), "parents[3]");
    corrupt(schema(|it| it.positions[3] = 0), "column 3 cannot be child 0");
    corrupt(schema(|it| it.positions[3] = u32::MAX), "positions");
    corrupt(schema(|it| it.kinds[9] = 11), "map with 1 children");
    corrupt(schema(|it| it.names.truncate(3)), "names has 3 elements, not 12");
    corrupt(schema(|it| it.scales.clear()), "scales");
    corrupt(schema(|it| it.attribute_columns[0] = 12), "attribute_columns");
    corrupt(schema(|it| it.encrypted_columns.push(12)), "encrypted_columns");

    let shallow = Options { max_depth: 10, ..Options::default() };
    let page = open("nested_200").encode_page(View::Schema, &[], usize::MAX).unwrap();
    refused(Joiner::of_page(&page, &shallow).unwrap().schema(), Status::LimitExceeded, "max_depth");
}

#[test]
fn cells_that_do_not_add_up_are_refused() {
    let corrupt = |result, words| refused(result, Status::Corrupt, words);
    corrupt(cells(|it| _ = it.counts.pop()), "counts has 11 elements, not 12");
    corrupt(cells(|it| it.nulls = vec![4; 12].into()), "nulls has a byte of 4");
    corrupt(cells(|it| it.sum_marks = vec![2; 12].into()), "kinds[0] does not have");
    corrupt(cells(|it| it.max = None), "max: integers has 0 elements");
    let swap =
        |it: &mut TrustedCells| it.min.as_mut().unwrap().nanos[0] = 0x0000_00ff_u32.swap_bytes();
    corrupt(cells(swap), "min: nanos[0] is 4278190080, a second or more; with its bytes swapped");
    refused(cells(|it| it.scales[4] = 5), Status::InvalidArgument, "other columns");
    refused(statistics(|it| it.column_ids.swap(0, 11)), Status::InvalidArgument, "other columns");

    let stored = |change: fn(&mut StatisticsView)| {
        changed(&["stored-file-statistics"], |page| {
            change(body!(page, Body::FileStatistics(view) => view))
        })
    };
    corrupt(stored(|it| it.column_ids[0] = 2), "column_ids has 2 twice");
    let cut = stored(|it| {
        if let Some(Cells::Stored(cells)) = &mut it.form {
            cells.entries[1].truncate(1);
        }
    });
    assert!(cut.unwrap_err().reason().contains("entries[1]"));
}

#[test]
fn bounds_out_of_order_or_nan_are_refused_unless_marked_unknown() {
    type Change = fn(&mut proto::CellValues);
    let raises: [Change; 6] = [
        |min| min.integers[0] = i64::MAX,
        |min| min.doubles[0] = f64::INFINITY,
        |min| min.doubles[0] = f64::NAN,
        |min| min.decimal_highs[0] = i64::MAX,
        |min| min.seconds[0] = i64::MAX,
        |min| min.strings[0] = vec![0xff; 9].into(),
    ];
    for (case, raise) in raises.into_iter().enumerate() {
        let with = |min: bool, max: bool| {
            let mut page = golden("stripe-statistics-1");
            let view = body!(page, Body::StripeStatistics(view) => view);
            let Some(Cells::Trusted(cells)) = &mut view.form else { panic!("another form") };
            raise(cells.min.as_mut().unwrap());
            for (known, marks) in [(min, &mut cells.min_marks), (max, &mut cells.max_marks)] {
                *marks = marks.iter().map(|&mark| mark * u8::from(known)).collect();
            }
            Joiner::of_page(&page.encode_to_vec(), &Options::default())?.statistics()
        };
        refused(with(true, true), Status::Corrupt, "min is above max, or a bound is NaN");
        assert_eq!(with(true, false).is_err(), case == 2);
        for column in with(false, true).unwrap().columns(0) {
            let is_zero = match column.min {
                Values::None => true,
                Values::Integers(all) => all[0] == 0,
                Values::Doubles(all) => all[0] == 0.0,
                Values::Decimals(all) => all[0] == Default::default(),
                Values::Timestamps(all) => all[0] == Default::default(),
                Values::Spans(all) => all[0] == Default::default(),
            };
            assert!(is_zero, "case {case}");
        }
    }
}

#[test]
fn a_page_in_another_shape_that_protobuf_allows_reads_the_same() {
    let mut page = golden("stripes");
    let view = body!(page, Body::Stripes(view) => view);
    // The list of rows comes first, one unpacked element in each occurrence of the view.
    let unpacked = |rows: u64| field(11, &[&[6 << 3 | 1], &rows.to_le_bytes()[..]].concat());
    let rows: Vec<_> = std::mem::take(&mut view.rows).into_iter().flat_map(unpacked).collect();
    same_view(&join(&[[rows, page.encode_to_vec()].concat().into()]), &sample(), &stripes());
}

#[test]
fn a_refused_page_of_statistics_changes_nothing() {
    let (tail, view) = (open("wide_2000_columns"), file_statistics(Form::Trusted));
    let all = pages(&tail, &view, 8 << 10);
    let (last, before) = all.split_last().unwrap();
    let (mut joiner, mut repeating) = (join(before), decoded(last));
    body!(repeating, Body::FileStatistics(view) => view).column_ids[0] = 7;
    refused(joiner.push(&repeating.encode_to_vec()), Status::Corrupt, "7 twice");
    joiner.push(last).unwrap();
    same_view(&joiner, &tail, &view);
}

#[test]
fn pages_that_disagree_at_their_seam_are_refused() {
    let both = pages(&open("stripes_1000"), &View::Stripes { start: 0, max: 20 }, 1024);
    let seam = |change: fn(&mut proto::StripeIndexView)| {
        let mut second = decoded(&both[1]);
        change(body!(second, Body::Stripes(view) => view));
        decode([both[0].to_vec(), second.encode_to_vec()])
    };
    assert_eq!(seam(|_| ()), Ok(()));
    refused(seam(|it| it.offsets[0] -= 1), Status::BadOffset, "offsets[0]");
    refused(
        seam(|it| it.first_rows.iter_mut().for_each(|row| *row += 1)),
        Status::BadOffset,
        "first_rows[0]",
    );
    refused(seam(|it| it.tail_offset -= 1), Status::BadOffset, "tail_offset");

    let longer = changed(&["user-metadata-1", "user-metadata-2"], |page| {
        let view = body!(page, Body::UserMetadata(view) => view);
        view.value_lengths[0] += 1;
        view.values[0] = [&view.values[0][..], b"!"].concat().into();
    });
    refused(longer, Status::BadOffset, "value_lengths[0] is 801 and must be 800");
}

#[test]
fn declared_sizes_are_checked_and_reserve_nothing() {
    let limit = |result, words| refused(result, Status::LimitExceeded, words);
    limit(changed(&["schema"], |page| page.view_end = 1_000_001), "max_columns");
    limit(changed(&["stripes"], |page| page.view_end = 1 << 40), "max_stripes");
    limit(statistics(|view| view.view_columns = u32::MAX), "view_columns");
    let value =
        |page: &mut Page| body!(page, Body::UserMetadata(view) => view).value_lengths[0] = 1 << 40;
    limit(changed(&["user-metadata-1"], value), "max_footer_bytes");

    let mut page = golden("stripe-statistics-2");
    (page.view_start, page.view_end) = (2, 16_000_000);
    body!(page, Body::StripeStatistics(view) => view).view_columns = 1_000_000;
    let joiner = join(&[page.encode_to_vec().into()]);
    assert!(joiner.memory_bytes() < 4096);
    refused(joiner.statistics(), Status::Incomplete, "missing");
}

#[test]
fn pages_past_the_memory_limit_are_refused_before_they_are_decoded() {
    let limited = || Joiner::new(&Options { max_result_bytes: 30_000, ..Options::default() });
    // 20 KB of empty names would take 320 KB as a list.
    let names = field(10, &field(4, b"").repeat(10_000));
    refused(limited().push(&[number(1, 1), names].concat()), Status::LimitExceeded, "a page of");

    let (mut joiner, all) = (limited(), pages(&open("stripes_1000"), &stripes(), 20_000));
    joiner.push(&all[0]).unwrap();
    refused(joiner.push(&all[1]), Status::LimitExceeded, "max_result_bytes");
}

#[test]
fn no_cut_or_flipped_bit_of_a_page_panics() {
    for names in [
        &["summary"][..],
        &["schema"],
        &["stripes"],
        &["file-statistics-1", "file-statistics-2"],
        &["stripe-statistics-1", "stripe-statistics-2"],
        &["stored-stripe-statistics"],
        &["user-metadata-1", "user-metadata-2"],
    ] {
        let whole: Vec<Vec<u8>> = names.iter().map(|name| vector(name).into()).collect();
        assert_eq!(decode(whole.clone()), Ok(()));
        for (page, length) in whole.iter().map(Vec::len).enumerate() {
            for at in 0..length {
                let mut cut = whole.clone();
                cut[page].truncate(at);
                assert!(decode(cut).is_err(), "{} cut at {at}", names[page]);
                for bit in 0..8 {
                    let mut flipped = whole.clone();
                    flipped[page][at] ^= 1 << bit;
                    let _ = Joiner::of_page(&flipped[page], &Options::default());
                    assert!(
                        !decode(flipped).is_err_and(|error| error.status() == Status::Internal)
                    );
                }
            }
        }
    }
}

#[test]
fn a_damaged_cursor_is_refused() {
    let (tail, cursor) = (sample(), vector("page-cursor"));
    for bit in 0..8 * cursor.len() {
        let mut flipped = cursor.to_vec();
        flipped[bit / 8] ^= 1 << (bit % 8);
        refused(
            tail.encode_page(stripe_statistics(Form::Trusted), &flipped, 4096),
            Status::Corrupt,
            "damaged cursor",
        );
    }
}

#[test]
fn a_sealed_cursor_with_any_numbers_gives_a_sound_page_or_an_error() {
    let (tail, mut random) = (sample(), fastrand::Rng::with_seed(5));
    let Some(Position::Page(golden)) =
        proto::Cursor::decode(vector("page-cursor")).unwrap().position
    else {
        panic!("another kind of cursor")
    };
    // The field numbers of `every_view`.
    for (view, number) in every_view().into_iter().zip([9, 10, 11, 14, 12, 13, 12, 13]) {
        let mut made = 0;
        for _ in 0..3000 {
            let mut any =
                || [0, 0, 0, 1, 1, 2, 3, 11, 12, 12, 800, LARGEST, u64::MAX][random.usize(..13)];
            let stored =
                [file_statistics(Form::Stored), stripe_statistics(Form::Stored)].contains(&view);
            let mut cursor = proto::PageCursor { view: number, stored, ..golden.clone() };
            (cursor.view_start, cursor.view_end, cursor.next) = (any(), any(), any());
            (cursor.within, cursor.last_count) = (any(), any());
            cursor.columns_hash *= u64::from(number == 12 || number == 13);
            cursor.statistics_digest.truncate(if number == 13 { 16 } else { 0 });
            let mut bytes =
                proto::Cursor { schema_version: 1, position: Some(Position::Page(cursor)) }
                    .encode_to_vec();
            let checksum = xxh3_64(&bytes).to_le_bytes();
            bytes.extend([&[0x79], &checksum[..]].concat());
            match tail.encode_page(view.clone(), &bytes, 2048) {
                Ok(page) => {
                    made += 1;
                    if let Err(error) = Joiner::of_page(&page, &Options::default()) {
                        refused::<()>(Err(error), Status::InvalidArgument, "out of turn");
                    }
                }
                error => refused(error, Status::Corrupt, "the cursor points"),
            }
        }
        assert!(made > 0, "{view:?}");
    }
}
