//! The planner and the index, on many files, partitions, columns and row groups.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use orcmeta::ffi::plan::predicate::*;
use orcmeta::ffi::source::*;
use orcmeta::ffi::table::{description::*, index::*, job::*, plan::*, query::*};
use orcmeta::ffi::tail::{cache::*, open::*};
use orcmeta::ffi::wire::table::*;
use orcmeta::plan::Aggregate;
use orcmeta::table::listing::ListedFile;
use orcmeta::table::{Depth, QuerySetting};

use super::tails::{none_is_null, ship, small_splits, term};
use super::*;
use crate::inputs::{self, Shape};

pub fn check_all() {
    LazyLock::force(&NAMES);
    let (folder, small) = (tempfile::tempdir().unwrap(), Shape::default().file());
    let write = |name: &str, shape: Shape| inputs::write(&folder.path().join(name), &shape.file());
    write("groups/a.orc", Shape { groups: 4200, ..Shape::default() });
    write("wide/a.orc", Shape { columns: 1100, groups: 2, ..Shape::default() });
    write("stripes/a.orc", Shape { stripes: 700, groups: 2, ..Shape::default() });
    write("texts/a.orc", Shape { stripes: 2, text_bytes: heap::LARGE + 1, ..Shape::default() });
    // Files of no bytes are listed, and then cost nothing more.
    for number in 0..900 {
        let file = if number < 300 { &small[..] } else { b"" };
        inputs::write(&folder.path().join(format!("files/{number}.orc")), file);
    }
    let parts: [(&str, usize); 5] =
        [("groups", 1), ("wide", 1100), ("stripes", 1), ("texts", 1), ("files", 1)];
    for (name, columns) in parts {
        let (path, index) =
            (c_path(&folder.path().join(name)), folder.path().join(name).join("_orcmeta"));
        check(&|| {
            let _ = std::fs::remove_dir_all(&index);
            let table = Handle(orcmeta_table_new());
            call!(orcmeta_table_add_path(table.0, path.as_ptr()));
            let query = query(columns, name != "texts");
            send(&table, &query, &plan(&table, &query));
            build_index(&table, columns);
            let cache = make!(orcmeta_cache_create(null(), null()));
            call!(orcmeta_table_set_cache(table.0, cache.0));
            let planned = plan(&table, &query);
            assert!(get!(orcmeta_plan_get_info(planned.0)).indexed_file_count > 0);
            make!(orcmeta_plan_encode(planned.0, table.0)).bytes();
        });
    }
    check(&|| partitions(&small));
    let large = Shape { columns: MANY as u64, ..Shape::default() }.file();
    inputs::write(&folder.path().join("_root"), noise(heap::LARGE + 1));
    check(&|| operations(&large, folder.path()));
}

static NAMES: LazyLock<Vec<String>> =
    LazyLock::new(|| (0..1100).map(|number| format!("c{number}")).collect());

fn first_columns(count: usize) -> Vec<orcmeta_column_key> {
    NAMES[..count].iter().map(|name| key(orcmeta_key::Name, 0, name.as_bytes())).collect()
}

/// Asks for all that a plan can hold, of every other row if the first column `is_numeric`.
fn query(columns: usize, is_numeric: bool) -> Handle<orcmeta_query> {
    let (query, keys, predicate) =
        (Handle(orcmeta_query_new()), first_columns(columns), none_is_null(columns));
    if is_numeric {
        let values = Vec::from_iter((0..2100).map(|row| 2 * row));
        call!(orcmeta_predicate_push_in_integers(predicate.0, &keys[0], values.as_ptr(), 2100));
        let both = term(orcmeta_term_kind::And, keys[0], 2);
        call!(orcmeta_predicate_push(predicate.0, &both, 1));
    }
    call!(orcmeta_query_set_predicate(query.0, predicate.0));
    // The query shares the predicate, which is now copied.
    call!(orcmeta_predicate_set_absent_columns_are_null(predicate.0, true));
    call!(orcmeta_query_set_columns(query.0, keys.as_ptr(), columns));
    call!(orcmeta_query_set_order(query.0, &keys[0], false));
    call!(orcmeta_query_set(query.0, QuerySetting::Explain as u32, 1));
    call!(orcmeta_query_set(query.0, QuerySetting::Depth as u32, Depth::Data as u64));
    let options = small_splits();
    call!(orcmeta_query_set_splits(query.0, options.0));
    query
}

fn plan(table: &Handle<orcmeta_table>, query: &Handle<orcmeta_query>) -> Handle<orcmeta_plan> {
    let job = make!(orcmeta_table_plan(table.0, query.0));
    call!(orcmeta_job_run(job.0, None, null_mut()));
    Handle(get!(orcmeta_job_finish_plan(job.0)))
}

/// Sends the query, the plan and a split, and plans on that split as a worker does.
fn send(table: &Handle<orcmeta_table>, query: &Handle<orcmeta_query>, plan: &Handle<orcmeta_plan>) {
    let (message, worker) =
        (make!(orcmeta_query_encode(query.0, table.0)), Handle(orcmeta_table_new()));
    make!(orcmeta_query_decode(message.bytes(), worker.0));
    let (message, mut files) = (make!(orcmeta_plan_encode(plan.0, table.0)), Handle(null_mut()));
    drop(Handle(get!(orcmeta_plan_decode(message.bytes(), &raw mut files.0))));

    let split = ship(&make!(orcmeta_plan_splits(plan.0, 0)));
    let mut file = orcmeta_listed_file::from(&ListedFile::default());
    get!(orcmeta_table_files(files.0, 0, &raw mut file, 1));
    let path = CString::new(slice(&file.path)).unwrap();
    call!(orcmeta_table_add_path(worker.0, path.as_ptr()));
    call!(orcmeta_table_set_split(worker.0, split.0));
    self::plan(&worker, &Handle(orcmeta_query_new()));
}

fn build_index(table: &Handle<orcmeta_table>, columns: usize) {
    let (options, keys) = (Handle(orcmeta_index_options_new()), first_columns(columns));
    call!(orcmeta_index_options_set_columns(options.0, keys.as_ptr(), columns));
    call!(orcmeta_index_options_set_bloom_filters(options.0, keys.as_ptr(), columns));
    let run = |job: Handle<orcmeta_job>| {
        call!(orcmeta_job_run(job.0, None, null_mut()));
        let report = Handle(get!(orcmeta_job_finish_index(job.0)));
        let info = get!(orcmeta_index_report_get_info(report.0));
        assert_eq!(
            (info.covered, info.problem_count),
            (ask!(orcmeta_table_file_count(table.0)) as u64, 0)
        );
        slice(&info.part).to_vec()
    };
    let part = run(make!(orcmeta_table_build_index_part(table.0, options.0)));
    see(&part);
    let part = bytes(&part);
    run(make!(orcmeta_table_join_index(table.0, &part, 1)));
    run(make!(orcmeta_table_refresh_index(table.0, options.0)));
}

/// Thousands of files in hundreds of partitions, of which a long OR keeps a few.
fn partitions(file: &[u8]) {
    let source = make!(orcmeta_source_from_buffer(bytes(file), None, null_mut()));
    let (tail, table) = (make!(orcmeta_tail_open(source.0, null())), Handle(orcmeta_table_new()));
    let listed = |day: usize| ListedFile {
        path: format!("t/day={day}/a").into(),
        length: 1,
        ..ListedFile::default()
    };
    let files = Vec::from_iter((0..MANY).map(|number| listed(1 + 2 * (number / 20))));
    let files = Vec::from_iter(files.iter().map(orcmeta_listed_file::from));
    call!(orcmeta_table_add_files(table.0, files.as_ptr(), MANY));
    let kept = listed(2);
    let kept = orcmeta_listed_file::from(&kept);
    call!(orcmeta_table_add_tail(table.0, tail.0, &raw const kept));

    let (query, predicate) = (Handle(orcmeta_query_new()), Handle(orcmeta_predicate_new()));
    let keys = first_columns(1100);
    let column = |&name| orcmeta_table_column {
        name,
        type_name: bytes(b"bigint"),
        field_id: 0,
        position: 0,
        has_field_id: false,
        has_position: false,
        is_partition: false,
        padding: [0; 5],
        reserved: [0; 2],
    };
    let columns = Vec::from_iter(keys.iter().map(column));
    call!(orcmeta_table_add_columns(table.0, columns.as_ptr(), columns.len()));
    for key in &keys {
        call!(orcmeta_query_add_aggregate(query.0, Aggregate::Count as u32, key));
    }
    let days =
        (0..1100).map(|day| orcmeta_literal::from(&orcmeta::plan::Literal::Integer(2 * day)));
    let (days, day) = (Vec::from_iter(days), key(orcmeta_key::Name, 0, b"day"));
    let equal = |value| orcmeta_term {
        values: value,
        value_count: 1,
        ..term(orcmeta_term_kind::Equal, day, 0)
    };
    let union = term(orcmeta_term_kind::Or, day, days.len());
    let terms = Vec::from_iter(days.iter().map(std::ptr::from_ref).map(equal).chain([union]));
    call!(orcmeta_predicate_push(predicate.0, terms.as_ptr(), terms.len()));
    call!(orcmeta_query_set_predicate(query.0, predicate.0));
    let planned = plan(&table, &query);
    assert_eq!(get!(orcmeta_plan_get_info(planned.0)).counted_rows, 1);
    make!(orcmeta_plan_encode(planned.0, table.0)).bytes();
    make!(orcmeta_query_encode(query.0, table.0)).bytes();

    // A job shares the table, so each of these has to copy it.
    let changes: [&dyn Fn(); 5] = [
        &|| call!(orcmeta_table_set_by_position(table.0, true)),
        &|| call!(orcmeta_table_set_index(table.0, bytes(b"t"), bytes(b""))),
        &|| call!(orcmeta_table_set_options(table.0, null())),
        &|| call!(orcmeta_table_set_cache(table.0, null())),
        &|| call!(orcmeta_table_add_tail(table.0, tail.0, null())),
    ];
    for change in changes {
        let _job = make!(orcmeta_table_plan(table.0, query.0));
        change();
    }
    make!(orcmeta_table_build_index_part(table.0, null()));
}

/// Jobs whose reads the caller does. The `index` has a large root.
fn operations(file: &[u8], index: &Path) {
    unsafe extern "C" fn refuse(
        _: *mut c_void,
        job: *const orcmeta_job,
        operations: *const orcmeta_operation,
        count: usize,
        error: *mut *mut orcmeta_error,
    ) -> i32 {
        // SAFETY: the library passes a live job, and `count` operations.
        unsafe {
            for operation in std::slice::from_raw_parts(operations, count) {
                orcmeta_job_fail(job, operation.id, Status::Io as i32, c"refused".as_ptr(), error);
            }
        }
        0
    }
    let (table, query) = (Handle(orcmeta_table_new()), Handle(orcmeta_query_new()));
    let listed = ListedFile {
        path: b"t/a".into(),
        length: file.len() as u64,
        token: b"v1".into(),
        ..ListedFile::default()
    };
    let files = Vec::from_iter((0..500).map(|_| orcmeta_listed_file::from(&listed)));
    call!(orcmeta_table_add_files(table.0, files.as_ptr(), files.len()));
    call!(orcmeta_table_set_index(table.0, bytes(b"t"), bytes(b"")));
    let job = make!(orcmeta_table_build_index_part(table.0, null()));
    let perform: orcmeta_perform = Some(refuse);
    call!(orcmeta_job_run(job.0, perform, null_mut()));
    call!(orcmeta_table_set_index(
        table.0,
        bytes(b"t"),
        bytes(index.as_os_str().as_encoded_bytes())
    ));

    let (job, mut batch) = (make!(orcmeta_table_plan(table.0, query.0)), Vec::with_capacity(500));
    let mut next = || {
        assert!(get!(orcmeta_job_next(job.0, batch.as_mut_ptr(), 500)) > 0);
        // SAFETY: the call has written it.
        unsafe { batch.as_ptr().read() }.id
    };
    call!(orcmeta_job_answer_locally(job.0, next()));
    call!(orcmeta_job_answer(job.0, next(), bytes(noise(heap::LARGE + 1)), None, null_mut()));
}
