//! Every view comes back from its pages as the tail gives it, whatever its size.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use orcmeta::Status;
use orcmeta::orc::messages::{Pair, Type};
use orcmeta::source::{ReadAt, Source};
use orcmeta::tail::{Options, Tail};
use orcmeta::transfer::{DEFAULT_MAX_MESSAGE_BYTES, SenderOptions};
use orcmeta::wire::{Form, Joiner, MIN_PAGE_BYTES, Pager, View};

use crate::common::craft::{Craft, StripeStatistics, field, number};
use crate::common::{self, data, open};
use crate::support::*;

/// A struct of `width` columns of ORC kind `kind`, with one stripe for each of `entries`.
fn table(kind: u32, width: u32, entries: &[Vec<u8>]) -> Craft {
    let mut craft = Craft::of(&data("codec_none"));
    let names = (0..width).map(|id| format!("c{id}").into()).collect();
    let root = Type {
        kind: Some(12),
        subtypes: (1..=width).collect(),
        field_names: names,
        ..Default::default()
    };
    craft.footer.types = vec![Type { kind: Some(kind), ..Default::default() }; width as usize + 1];
    craft.footer.types[0] = root;
    let columns = |rows: u64, entry: &[u8]| {
        let mut columns = vec![Bytes::from([&number(1, rows), entry].concat()); width as usize + 1];
        columns[0] = number(1, rows).into();
        columns
    };
    let mut stripe = craft.footer.stripes[0].clone();
    (stripe.offset, stripe.index_length, stripe.data_length, stripe.footer_length) =
        (Some(3), None, None, None);
    stripe.number_of_rows = Some(1);
    craft.footer.stripes = vec![stripe; entries.len()];
    craft.footer.number_of_rows = Some(entries.len() as u64);
    craft.footer.statistics = columns(entries.len() as u64, &entries[0]);
    craft.statistics =
        entries.iter().map(|entry| StripeStatistics { columns: columns(1, entry) }).collect();
    craft
}

fn integers(value: u64) -> Vec<u8> {
    field(2, &[number(1, 2 * value), number(2, 2 * value)].concat())
}

fn strings(length: usize) -> Vec<u8> {
    field(4, &[field(1, &vec![b'a'; length]), field(2, &vec![b'b'; length])].concat())
}

#[test]
fn every_view_of_the_corpus_comes_back_from_small_and_large_pages() {
    for path in common::corpus() {
        let tail = Tail::open_path(&path, &Options::default()).unwrap();
        println!("{}", path.display());
        for view in every_view() {
            round_trip(&tail, &view, 16 << 10);
            round_trip(&tail, &view, usize::MAX);
        }
    }
}

#[test]
fn pages_keep_to_any_bound_for_any_range_and_columns() {
    let mut random = fastrand::Rng::with_seed(7);
    for tail in
        [sample(), open("stripes_1000"), open("decimals"), open("nested_200"), open("zero_rows")]
    {
        let summary = tail.summary();
        for _ in 0..40 {
            let mut columns = random.choose_multiple(0..summary.column_count, 30);
            random.shuffle(&mut columns);
            columns.truncate(random.usize(..=columns.len()));
            let (columns, form) = (Some(columns), [Form::Trusted, Form::Stored][random.usize(..2)]);
            let (start, max) = (random.u64(..=summary.stripe_count), random.u64(..100));
            let size = MIN_PAGE_BYTES + random.usize(..600);
            round_trip(&tail, &View::Schema, size);
            round_trip(&tail, &View::Stripes { start, max }, size);
            round_trip(&tail, &View::FileStatistics { columns: columns.clone(), form }, size);
            round_trip(&tail, &View::StripeStatistics { columns, form, start, max }, size);
        }
    }
}

fn wide_table_pages(width: u32, max_bytes: usize) {
    let tail = table(4, width, &[integers(1), integers(2)]).open().unwrap();
    let none = View::StripeStatistics { columns: None, form: Form::Trusted, start: 2, max: 0 };
    for view in [
        View::Schema,
        file_statistics(Form::Trusted),
        stripe_statistics(Form::Trusted),
        stripe_statistics(Form::Stored),
        none,
    ] {
        assert!(round_trip(&tail, &view, max_bytes) > 5, "{view:?}");
    }
}

#[test]
fn a_schema_and_stripes_wider_than_a_page_are_divided() {
    wide_table_pages(5000, 8 << 10);
}

#[test]
#[ignore = "slow: make test-wire-long"]
fn a_million_columns_are_divided() {
    wide_table_pages(999_999, DEFAULT_MAX_MESSAGE_BYTES);
}

#[test]
fn cursors_through_a_wide_stripe_read_it_no_more_often_for_smaller_pages() {
    struct Counted(Bytes, AtomicU64);
    impl ReadAt for Counted {
        fn read_at(&self, offset: u64, buffer: &mut [u8]) -> orcmeta::Result<()> {
            self.1.fetch_add(buffer.len() as u64, Relaxed);
            buffer.copy_from_slice(&self.0[offset as usize..][..buffer.len()]);
            Ok(())
        }
    }
    let craft = table(4, 3000, &[integers(1), integers(2)]);
    let (whole, file) = (craft.open().unwrap(), Arc::new(Counted(craft.bytes().into(), 0.into())));
    // So little at a time that the tail does not keep its stripe statistics.
    let options =
        Options { remote_read_bytes: 4096, first_read_bytes: Some(256), ..Options::default() };
    let source = Source::from_reader(file.clone(), file.0.len() as u64);
    for form in [Form::Trusted, Form::Stored] {
        let read = |max_bytes| {
            let (tail, view) = (Tail::open(&source, &options).unwrap(), stripe_statistics(form));
            file.1.store(0, Relaxed);
            same_view(&join_by_cursors(&[tail], &view, max_bytes), &whole, &view);
            file.1.load(Relaxed)
        };
        assert!(read(16 << 10) > 0);
        assert_eq!(read(1 << 10), read(16 << 10));
    }
}

#[test]
fn an_empty_view_is_not_served_from_the_stripe_that_another_left() {
    let tail = table(4, 300, &[integers(1), integers(2), integers(3)]).open().unwrap();
    for form in [Form::Trusted, Form::Stored] {
        let view = |start, max| View::StripeStatistics { columns: None, form, start, max };
        let mut unfinished = Joiner::new(tail.options());
        for _ in 0..2 {
            let page = tail.encode_page(view(0, 1), unfinished.next_cursor(), 1024).unwrap();
            unfinished.push(&page).unwrap();
        }
        let empty = view(3, 0);
        same_view(&join_by_cursors(std::slice::from_ref(&tail), &empty, 1024), &tail, &empty);
    }
}

#[test]
fn views_that_take_turns_within_a_wide_stripe_do_not_mix() {
    let tail = table(4, 300, &[integers(1), integers(2)]).open().unwrap();
    let backwards = Some((0..=300).rev().collect());
    let mut views = every_view().split_off(4);
    views.push(View::StripeStatistics {
        columns: backwards,
        form: Form::Trusted,
        start: 0,
        max: 2,
    });
    views.push(View::StripeStatistics { columns: None, form: Form::Trusted, start: 1, max: 1 });
    let mut joiners: Vec<_> = views.iter().map(|_| Joiner::new(tail.options())).collect();
    let mut random = fastrand::Rng::with_seed(2);
    while !joiners.iter().all(Joiner::is_complete) {
        let turn = random.usize(..views.len());
        if !joiners[turn].is_complete() {
            let page =
                tail.encode_page(views[turn].clone(), joiners[turn].next_cursor(), 1024).unwrap();
            joiners[turn].push(&page).unwrap();
        }
    }
    views.iter().zip(&joiners).for_each(|(view, joiner)| same_view(joiner, &tail, view));
}

#[test]
fn stripes_of_uneven_size_fill_their_pages() {
    let entries: Vec<_> =
        (0..300).map(|stripe| strings(if stripe % 50 == 7 { 1500 } else { stripe % 40 })).collect();
    let tail = table(7, 3, &entries).open().unwrap();
    for form in [Form::Trusted, Form::Stored] {
        let view = stripe_statistics(form);
        let whole = pages(&tail, &view, usize::MAX)[0].len();
        assert!(round_trip(&tail, &view, 4096) < 2 * whole / 4096);
    }
}

#[test]
fn statistics_larger_than_a_tail_may_hold_at_once_still_page() {
    let file = Source::from_bytes(table(7, 4, &vec![strings(1000); 200]).bytes());
    let small =
        Tail::open(&file, &Options { max_result_bytes: 5000, ..Options::default() }).unwrap();
    let (whole, view) =
        (Tail::open(&file, &Options::default()).unwrap(), stripe_statistics(Form::Trusted));
    refused(small.stripe_statistics(None, 0, 1), Status::LimitExceeded, "max_result_bytes");
    same_view(&join(&pages(&small, &view, 64 << 10)), &whole, &view);
    same_view(&join_by_cursors(&[small], &view, 64 << 10), &whole, &view);
}

#[test]
fn children_out_of_order_and_types_without_a_parent_come_back() {
    let mut craft = table(4, 600, &[integers(1)]);
    fastrand::Rng::with_seed(1).shuffle(&mut craft.footer.types[0].subtypes);
    craft.footer.types.push(Type { kind: Some(99), ..Default::default() });
    assert!(round_trip(&craft.open().unwrap(), &View::Schema, MIN_PAGE_BYTES) > 5);
}

fn with_user_metadata(sizes: &[(usize, usize)]) -> Tail {
    let (mut craft, mut random) = (Craft::of(&data("codec_none")), fastrand::Rng::with_seed(3));
    let mut bytes = |length| Some((0..length).map(|_| random.u8(..)).collect());
    craft.footer.metadata =
        sizes.iter().map(|&(key, value)| Pair { key: bytes(key), value: bytes(value) }).collect();
    craft.open().unwrap()
}

#[test]
fn long_values_of_user_metadata_are_cut() {
    let tail = with_user_metadata(&[(1, 1), (400, 3 << 20), (0, 0), (3, 5000), (3, 5000), (0, 9)]);
    assert!(round_trip(&tail, &user_metadata(), 4096) > 700);
    assert_eq!(round_trip(&tail, &user_metadata(), DEFAULT_MAX_MESSAGE_BYTES), 5);
    assert_eq!(round_trip(&tail, &View::UserMetadata { start: 2, max: 1 }, 4096), 1);
}

#[test]
fn what_cannot_be_divided_is_refused_with_the_size_it_needs() {
    let mut long_name = table(4, 2, &[integers(1)]);
    long_name.footer.types[0].field_names[1] = vec![b'n'; 5000].into();
    let mut long_version = table(4, 1, &[integers(1)]);
    long_version.footer.software_version = Some(vec![b'v'; 5000].into());
    let long_bounds = table(7, 1, &[strings(3000)]).open().unwrap();
    for (tail, view, part) in [
        (long_name.open().unwrap(), View::Schema, "column 2"),
        (long_version.open().unwrap(), View::Summary, "the summary"),
        (long_bounds.clone(), stripe_statistics(Form::Trusted), "a cell of column 1"),
        (long_bounds, file_statistics(Form::Stored), "a cell of column 1"),
        (with_user_metadata(&[(5000, 1)]), user_metadata(), "the key"),
    ] {
        let (mut pager, mut joiner) =
            (Pager::new(&tail, view.clone(), &[]).unwrap(), Joiner::new(&Options::default()));
        let error = loop {
            match pager.next_page(4096) {
                Ok(page) => joiner.push(&page.unwrap()).unwrap(),
                Err(error) => break error,
            }
        };
        refused::<()>(Err(error.clone()), Status::LimitExceeded, part);
        let needed = error.reason().rsplit_once("a page of ").unwrap().1.split(' ').next().unwrap();
        let needed = needed.parse().unwrap();
        let page = pager.next_page(needed).unwrap().unwrap();
        assert!(page.len() <= needed);
        joiner.push(&page).unwrap();
        same_view(&joiner, &tail, &view);
    }
}

#[test]
fn any_copy_of_the_content_continues_from_a_cursor() {
    let (local, options) = (open("stripes_1000"), Options::default());
    let in_memory = Source::from_bytes(std::fs::read(data("stripes_1000")).unwrap());
    let tails = [local, Tail::open(&in_memory, &options).unwrap()];
    for view in every_view() {
        same_view(&join_by_cursors(&tails, &view, 2048), &tails[0], &view);
    }
}

#[test]
fn a_cursor_and_a_page_of_other_content_are_changed() {
    let mut craft = table(4, 300, &vec![integers(1); 30]);
    craft.footer.metadata = vec![Pair { key: None, value: Some(vec![0; 5000].into()) }];
    let before = craft.open().unwrap();
    craft.footer.row_index_stride = Some(77);
    let after = craft.open().unwrap();
    for view in &every_view()[1..] {
        let (old, new) = (pages(&before, view, 1024), pages(&after, view, 1024));
        refused(
            after.encode_page(view.clone(), &decoded(&old[0]).next_cursor, 1024),
            Status::Changed,
            "the file changed",
        );
        refused(join(&old[..1]).push(&new[1]), Status::Changed, "version");
    }
}

#[test]
fn other_stripe_statistics_under_the_same_footer_are_changed() {
    let before = table(4, 30, &[integers(1), integers(2)]).open().unwrap();
    let after = table(4, 30, &[integers(1), integers(3)]).open().unwrap();
    assert_eq!(before.content_version(), after.content_version());
    let view = stripe_statistics(Form::Trusted);
    let (old, new) = (pages(&before, &view, 1024), pages(&after, &view, 1024));
    refused(
        after.encode_page(view, &decoded(&old[0]).next_cursor, 1024),
        Status::Changed,
        "stripe statistics",
    );
    refused(join(&old[..1]).push(&new[1]), Status::Changed, "stripe statistics");
}

#[test]
fn a_cursor_keeps_its_range_and_serves_only_its_own_view() {
    let tail = open("stripes_1000");
    let chosen = |columns: &[u32], form| View::StripeStatistics {
        columns: Some(columns.into()),
        form,
        start: 100,
        max: 200,
    };
    let page =
        |view, cursor: &[u8]| tail.encode_page(view, cursor, 1024).map(|page| decoded(&page));
    let cursor = page(View::Stripes { start: 100, max: 200 }, &[]).unwrap().next_cursor;
    let next = page(stripes(), &cursor).unwrap();
    assert_eq!((next.view_start, next.view_end), (100, 300));
    refused(page(View::Schema, &cursor), Status::InvalidArgument, "another view");

    let cursor = page(chosen(&[0, 1], Form::Trusted), &[]).unwrap().next_cursor;
    refused(
        page(chosen(&[1, 0], Form::Trusted), &cursor),
        Status::InvalidArgument,
        "other columns",
    );
    refused(page(chosen(&[0, 1], Form::Stored), &cursor), Status::InvalidArgument, "other form");
    let chunks = tail.sender(true, &SenderOptions::default()).unwrap().cursor(0).unwrap().encode();
    refused(page(stripes(), &chunks), Status::InvalidArgument, "pages of a view");

    refused(page(chosen(&[1, 1], Form::Stored), &[]), Status::InvalidArgument, "twice");
    refused(page(chosen(&[999], Form::Stored), &[]), Status::OutOfRange, "no column 999");
    refused(page(View::Stripes { start: 1001, max: 1 }, &[]), Status::OutOfRange, "1000 stripes");
    refused(tail.encode_page(stripes(), &[], 1023), Status::InvalidArgument, "at least 1024");
}

#[test]
fn a_page_of_stripes_or_statistics_decodes_alone() {
    let options = Options::default();
    let tail = open("stripes_1000");
    for page in pages(&tail, &stripes(), 4096) {
        let view = View::Stripes { start: decoded(&page).start, max: decoded(&page).count };
        same_view(&Joiner::of_page(&page, &options).unwrap(), &tail, &view);
    }
    let tail = table(4, 40, &[integers(1), integers(2)]).open().unwrap();
    for page in pages(&tail, &stripe_statistics(Form::Trusted), 1024) {
        let start = decoded(&page).start;
        let alone = Joiner::of_page(&page, &options).unwrap().statistics().unwrap();
        let ids: Vec<_> = alone.columns(0).map(|column| column.shape.id).collect();
        same_trusted(&alone, &tail.stripe_statistics(Some(&ids), start, 1).unwrap());
    }
}

#[test]
fn stripes_are_given_from_any_number_across_pages() {
    let tail = open("stripes_1000");
    let joiner = join(&pages(&tail, &View::Stripes { start: 5, max: 40 }, 1024));
    for start in 5..=45 {
        assert_eq!(
            joiner.stripes_from(start, 12).unwrap(),
            tail.stripes(start, 12.min(45 - start)).unwrap()
        );
    }
    refused(joiner.stripes_from(4, 1), Status::OutOfRange, "5..45");
}

#[test]
fn pages_out_of_turn_are_refused_and_change_nothing() {
    let (tail, view) = (open("stripes_1000"), View::Stripes { start: 0, max: 30 });
    let all = pages(&tail, &view, 1024);
    let mut joiner = Joiner::new(&Options::default());
    refused(joiner.stripes(), Status::Incomplete, "no page");
    refused(joiner.push(&all[1]), Status::InvalidArgument, "out of turn");
    joiner.push(&all[0]).unwrap();
    refused(joiner.push(&all[0]), Status::InvalidArgument, "out of turn");
    refused(joiner.push(&all[2]), Status::InvalidArgument, "out of turn");
    refused(
        joiner.push(&pages(&tail, &stripes(), 1024)[1]),
        Status::InvalidArgument,
        "another view",
    );
    refused(joiner.stripes(), Status::Incomplete, "missing");
    all[1..].iter().for_each(|page| joiner.push(page).unwrap());
    refused(joiner.push(&all[0]), Status::InvalidArgument, "all its pages");
    refused(joiner.schema(), Status::InvalidArgument, "not of schema");
    same_view(&joiner, &tail, &view);

    let stored = join(&pages(&tail, &file_statistics(Form::Stored), 1024));
    refused(stored.statistics(), Status::InvalidArgument, "trusted form");
}
