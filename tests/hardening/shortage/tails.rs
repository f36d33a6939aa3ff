//! The calls on one file, for files that are large in each of their dimensions.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use orcmeta::ffi::compat::*;
use orcmeta::ffi::plan::{aggregate::*, predicate::*, prune::*, split::*, splits::*};
use orcmeta::ffi::source::*;
use orcmeta::ffi::tail::{arrow::*, cache::*, open::*, request::*, schema::*, statistics::*};
use orcmeta::ffi::tail::{stored::*, stripes::*, summary::*, user_metadata::*};
use orcmeta::ffi::wire::{joiner::*, pager::*};
use orcmeta::plan::Aggregate;

use super::*;
use crate::common::craft::{field, number};
use crate::inputs::{self, Shape};

const ALL: usize = ORCMETA_ALL_COLUMNS as usize;
const PAGE_BYTES: usize = 300_000;

pub fn check_all() {
    let pair = |number, key: &[u8], value: &[u8]| {
        field(number, &[field(1, key), field(2, value)].concat())
    };
    let (many, long) = (MANY as u64, noise(2 * heap::LARGE));
    let shapes = [
        Shape { columns: many, more_type: pair(7, b"key", b""), ..Shape::default() },
        Shape { stripes: many, ..Shape::default() },
        Shape {
            stripes: 3,
            text_bytes: heap::LARGE + 1,
            name: |_| noise(3 * heap::LARGE).into(),
            more_type: pair(7, b"k", b"v").repeat(MANY),
            more: [pair(5, b"k", b"").repeat(MANY), pair(5, long, long), field(12, long)].concat(),
            ..Shape::default()
        },
    ];
    let folder = tempfile::tempdir().unwrap();
    for (number, shape) in shapes.iter().enumerate() {
        let (path, file) = (folder.path().join(number.to_string()), shape.file());
        inputs::write(&path, &file);
        orcmeta::source::FileIdentity::of(&path).unwrap().wait_until_settled();
        let path = c_path(&path);
        check(&|| {
            opening(&path, &file);
            let tail = make!(orcmeta_tail_open_path(path.as_ptr(), null()));
            // Each of these is the first to need what a tail loads.
            let fresh = || make!(orcmeta_tail_open_path(path.as_ptr(), null()));
            views(&fresh(), shape);
            pages(&fresh(), shape);
            pruning(&tail, shape);
            splits(&fresh(), &path);
        });
    }
    // The report on old readers needs the footers of the stripes.
    for shape in [shapes[0].clone(), Shape { stripes: 1100, ..Shape::default() }, shapes[2].clone()]
    {
        let file = Shape { groups: 2, ..shape }.file();
        check(&|| {
            let source = make!(orcmeta_source_from_buffer(bytes(&file), None, null_mut()));
            let tail = make!(orcmeta_tail_open(source.0, null()));
            make!(orcmeta_tail_compat(tail.0, null()));
        });
    }
    let (id, stripes) =
        (field(4, &[number(1, 4), pair(7, b"iceberg.id", b"7")].concat()), field(3, b""));
    let more = [id, stripes.repeat(90_000)].concat();
    let file =
        Shape { columns: many / 2, stripes: 0, text_bytes: 1, more, ..Shape::default() }.file();
    check(&|| lookups(&file));
    let brotli = c_path(&crate::common::data("codec_brotli"));
    check(&|| {
        let tail = make!(orcmeta_tail_open_path(brotli.as_ptr(), null()));
        make!(orcmeta_tail_stripe_statistics(tail.0, null(), ALL, 0, u64::MAX));
        predicates(&tail);
    });
}

fn opening(path: &CStr, file: &[u8]) {
    let (length, token) = (file.len() as u64, bytes(b"v1"));
    let source = make!(orcmeta_source_from_buffer(bytes(file), None, null_mut()));
    let tail = make!(orcmeta_tail_open(source.0, null()));
    make!(orcmeta_tail_open_suffix(bytes(file), length, null()));
    let file_tail = make!(orcmeta_tail_export_file_tail(tail.0));
    make!(orcmeta_tail_open_file_tail(file_tail.bytes(), null()));

    let finish = |request: Handle<orcmeta_request>| loop {
        let wanted = get!(orcmeta_request_wanted(request.0));
        if wanted.length == 0 {
            break make!(orcmeta_request_finish(request.0));
        }
        let part = &file[wanted.start as usize..][..wanted.length as usize];
        call!(orcmeta_request_supply(request.0, bytes(part), token));
    };
    let requested = finish(make!(orcmeta_request_open(length, null())));
    finish(make!(orcmeta_request_statistics(requested.0)));

    let cache = make!(orcmeta_cache_create(null(), null()));
    let cached = make!(orcmeta_cache_open_path(cache.0, path.as_ptr()));
    make!(orcmeta_tail_stored_bytes(cached.0, true)).bytes();
    make!(orcmeta_cache_open(cache.0, bytes(b"a"), token, source.0));

    call!(orcmeta_cache_clear(cache.0));
}

/// The calls that build an index on first use. The file has very many empty stripes.
fn lookups(file: &[u8]) {
    let source = make!(orcmeta_source_from_buffer(bytes(file), None, null_mut()));
    let tails = [(); 3].map(|()| make!(orcmeta_tail_open(source.0, null())));
    let schema = make!(orcmeta_tail_schema(tails[0].0));
    assert_eq!(get!(orcmeta_schema_find_field_id(schema.0, 7)) as usize, MANY / 2 + 1);
    (0..10).for_each(|_| assert_eq!(get!(orcmeta_schema_find_child(schema.0, 0, bytes(b"c5"))), 6));
    let mut stripe = orcmeta::tail::Stripe::default();
    assert_eq!(get!(orcmeta_tail_stripes(tails[0].0, 100, &raw mut stripe, 1)), 1);
    assert_eq!(get!(orcmeta_tail_count_rows(tails[1].0)), 0);
    get!(orcmeta_tail_stripes_for_rows(tails[2].0, orcmeta_range { start: 0, length: 0 }));

    let file = Shape { name: |_| vec![b'a'; 2 * heap::LARGE], ..Shape::default() }.file();
    let source = make!(orcmeta_source_from_buffer(bytes(&file), None, null_mut()));
    let (cache, tail) =
        (make!(orcmeta_cache_create(null(), null())), make!(orcmeta_tail_open(source.0, null())));
    make!(orcmeta_cache_insert(cache.0, bytes(b"key"), bytes(b"v1"), tail.0));
}

fn views(tail: &Handle<orcmeta_tail>, shape: &Shape) {
    let schema = make!(orcmeta_tail_schema(tail.0));
    make!(orcmeta_schema_type_string(schema.0, 0)).bytes();
    make!(orcmeta_schema_path(schema.0, 1)).bytes();
    let (name, other) = ((shape.name)(0), make!(orcmeta_tail_schema(tail.0)));
    // The first few lookups scan, and later ones build an index.
    for _ in 0..10 {
        assert_eq!(get!(orcmeta_schema_find_path(other.0, bytes(&name))), 1);
    }
    let mut exported = get!(orcmeta_schema_export_arrow(schema.0, 0));
    // SAFETY: the Arrow specification puts `release` in the eighth word.
    let release = unsafe {
        (&raw const exported).cast::<unsafe extern "C" fn(*mut ArrowSchema)>().add(7).read()
    };
    ask!(release(&raw mut exported));
    make!(orcmeta_tail_user_metadata(tail.0));

    let ids = Vec::from_iter(0..=shape.columns as u32);
    make!(orcmeta_tail_file_statistics(tail.0, null(), ALL));
    let some = make!(orcmeta_tail_stripe_statistics(
        tail.0,
        ids.as_ptr(),
        ids.len().min(100),
        0,
        u64::MAX
    ));
    let mut array = std::mem::MaybeUninit::<ArrowArray>::uninit();
    let mut exported = get!(orcmeta_statistics_export_arrow(some.0, schema.0, array.as_mut_ptr()));
    // SAFETY: the call has succeeded, and an array has `release` in its ninth word.
    let release_array =
        unsafe { array.as_ptr().cast::<unsafe extern "C" fn(*mut ArrowArray)>().add(8).read() };
    ask!(release(&raw mut exported));
    ask!(release_array(array.as_mut_ptr()));
    make!(orcmeta_tail_stripe_statistics(tail.0, ids.as_ptr(), ids.len(), 0, u64::MAX));
    make!(orcmeta_tail_stored_file_statistics(tail.0, null(), ALL));
    make!(orcmeta_tail_stored_stripe_statistics(tail.0, null(), ALL, 0, u64::MAX));
}

/// Joins all pages. Each is also taken alone, in a shape that only generated code reads.
fn join(pager: Handle<orcmeta_pager>) -> Handle<orcmeta_joiner> {
    let joiner = make!(orcmeta_joiner_create(null()));
    while !ask!(orcmeta_pager_is_finished(pager.0)) {
        let is_first = ask!(orcmeta_pager_next_cursor(pager.0)).length == 0;
        let page = Handle(get!(orcmeta_pager_next(pager.0, PAGE_BYTES)));
        call!(orcmeta_joiner_push(joiner.0, page.bytes()));
        if is_first {
            let unusual = [slice(&page.bytes()), &number(100, 1)].concat();
            make!(orcmeta_joiner_of_page(bytes(&unusual), null()));
        }
    }
    joiner
}

fn pages(tail: &Handle<orcmeta_tail>, shape: &Shape) {
    let (start, ids) = (bytes(b""), Vec::from_iter(0..=shape.columns as u32));
    join(make!(orcmeta_tail_page_summary(tail.0)));
    let joiner = join(make!(orcmeta_tail_page_schema(tail.0, start)));
    let schema = make!(orcmeta_joiner_schema(joiner.0));
    make!(orcmeta_schema_type_string(schema.0, 0)).bytes();
    join(make!(orcmeta_tail_page_stripes(tail.0, 0, u64::MAX, start)));
    let joiner = join(make!(orcmeta_tail_page_user_metadata(tail.0, 0, u64::MAX, start)));
    make!(orcmeta_joiner_user_metadata(joiner.0));
    join(make!(orcmeta_tail_page_file_statistics(tail.0, null(), ALL, 1, start)));
    let (ids, count) = (ids.as_ptr(), ids.len());
    join(make!(orcmeta_tail_page_stripe_statistics(tail.0, ids, count, 0, 0, u64::MAX, start)));
}

/// A term without literals.
pub fn term(kind: orcmeta_term_kind, column: orcmeta_column_key, operands: usize) -> orcmeta_term {
    let (kind, operands) = (kind as u32, operands as u32);
    orcmeta_term { kind, operands, column, values: null(), value_count: 0, reserved: [0; 2] }
}

/// Says that none of the first `count` columns is NULL.
pub fn none_is_null(count: usize) -> Handle<orcmeta_predicate> {
    use orcmeta_term_kind::*;
    let (predicate, id) = (Handle(orcmeta_predicate_new()), |id| key(orcmeta_key::Id, id, b""));
    let nulls = (1..=count).map(|column| term(IsNull, id(column), 0));
    let terms = Vec::from_iter(nulls.chain([term(Or, id(0), count), term(Not, id(0), 0)]));
    call!(orcmeta_predicate_push(predicate.0, terms.as_ptr(), terms.len()));
    predicate
}

fn prune(tail: &Handle<orcmeta_tail>, predicate: &Handle<orcmeta_predicate>) {
    let message = make!(orcmeta_predicate_encode(predicate.0));
    let predicate = make!(orcmeta_predicate_decode(message.bytes()));
    make!(orcmeta_tail_prune(tail.0, predicate.0));
    let pruning = make!(orcmeta_tail_explain(tail.0, predicate.0));
    let message = make!(orcmeta_pruning_encode(pruning.0));
    make!(orcmeta_pruning_decode(message.bytes()));
}

fn pruning(tail: &Handle<orcmeta_tail>, shape: &Shape) {
    let (column, predicate) =
        (key(orcmeta_key::Id, 1, b""), none_is_null(shape.columns.min(2500) as usize));
    if shape.text_bytes > 0 {
        let (texts, both) =
            ([shape.text(1), shape.text(2)], term(orcmeta_term_kind::And, column, 2));
        let values = texts.each_ref().map(|text| bytes(text));
        call!(orcmeta_predicate_push_in_strings(predicate.0, &column, values.as_ptr(), 2));
        call!(orcmeta_predicate_push(predicate.0, &both, 1));
    }
    prune(tail, &predicate);
    let answer = make!(orcmeta_tail_aggregate(tail.0, Aggregate::Max as u32, &column));
    let message = make!(orcmeta_answer_encode(answer.0));
    make!(orcmeta_answer_decode(message.bytes()));
    assert_eq!(get!(orcmeta_tail_count_rows(tail.0)), shape.stripes);
}

/// Long lists of each kind, on a numeric column.
fn predicates(tail: &Handle<orcmeta_tail>) {
    let (column, predicate) = (key(orcmeta_key::Id, 4, b""), Handle(orcmeta_predicate_new()));
    let integers = Vec::from_iter((0..2500).map(|value| 2 * value));
    let doubles = Vec::from_iter(integers.iter().map(|&value| value as f64));
    call!(orcmeta_predicate_push_in_integers(predicate.0, &column, integers.as_ptr(), 2500));
    call!(orcmeta_predicate_push_in_integers(predicate.0, &column, integers.as_ptr(), 1100));
    let terms = [term(orcmeta_term_kind::Not, column, 0), term(orcmeta_term_kind::And, column, 2)];
    call!(orcmeta_predicate_push(predicate.0, terms.as_ptr(), 2));
    prune(tail, &predicate);
    call!(orcmeta_predicate_push_in_doubles(predicate.0, &column, doubles.as_ptr(), 2500));
}

/// Gives every stripe a split of its own.
pub fn small_splits() -> Handle<orcmeta_split_options> {
    let options = Handle(orcmeta_split_options_new());
    let setting = orcmeta::plan::SplitSetting::TargetBytes as u32;
    call!(orcmeta_split_options_set(options.0, setting, 0));
    call!(orcmeta_split_options_set_token(options.0, bytes(noise(heap::LARGE + 1))));
    call!(orcmeta_split_options_set_token(options.0, bytes(b"v1")));
    options
}

/// Sends splits in pages, and gives the last one as a worker receives it.
pub fn ship(splits: &Handle<orcmeta_splits>) -> Handle<orcmeta_split> {
    let pages = Handle(orcmeta_split_pages_new());
    while !ask!(orcmeta_split_pages_is_complete(pages.0)) {
        let cursor = ask!(orcmeta_split_pages_next_cursor(pages.0));
        let page = make!(orcmeta_splits_page(splits.0, cursor, PAGE_BYTES, u64::MAX));
        call!(orcmeta_split_pages_push(pages.0, page.bytes()));
    }
    let splits = make!(orcmeta_split_pages_finish(pages.0));
    let last = ask!(orcmeta_splits_count(splits.0)) - 1;
    let split = make!(orcmeta_splits_get(splits.0, last));
    let message = make!(orcmeta_split_encode(split.0));
    make!(orcmeta_split_decode(message.bytes()))
}

fn splits(tail: &Handle<orcmeta_tail>, path: &CStr) {
    let count = get!(orcmeta_tail_summary(tail.0)).stripe_count;
    let rows = orcmeta_range { start: 0, length: count };
    assert_eq!(get!(orcmeta_tail_stripes_for_rows(tail.0, rows)).length, count);
    let (options, stripes) = (small_splits(), Vec::from_iter(0..count.min(700)));
    make!(orcmeta_tail_splits(tail.0, null(), ORCMETA_ALL_STRIPES as usize, null()));
    let split =
        ship(&make!(orcmeta_tail_splits(tail.0, stripes.as_ptr(), stripes.len(), options.0)));
    let version = get!(orcmeta_tail_content_version(tail.0));
    make!(orcmeta_split_file_tail_for_path(split.0, path.as_ptr())).bytes();
    make!(orcmeta_split_file_tail_for_token(split.0, bytes(b"v1"))).bytes();
    make!(orcmeta_split_file_tail_for_tail(split.0, tail.0)).bytes();
    make!(orcmeta_split_file_tail_for_version(split.0, &version)).bytes();
}
