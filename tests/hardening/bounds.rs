//! Long work can be cancelled, and the limits bound the memory of a call. Work is counted by how often
//! a call asks whether it has been cancelled.

use std::cell::Cell;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use orcmeta::plan::{
    self, Aggregate, Column, Comparison, Literal, Predicate, SplitOptions, Splits, Term,
};
use orcmeta::source::Source;
use orcmeta::table::index::{self, Location};
use orcmeta::table::listing::ListedFile;
use orcmeta::table::{self, Depth, Job, Order, Query, Table};
use orcmeta::tail::{Cache, CacheOptions, Options, Tail};
use orcmeta::{Result, Status, cancellable};

use crate::common::craft::{field, number};
use crate::heap::peak_of;
use crate::inputs::{self, Shape};

fn equal(name: &str, value: Literal) -> Term {
    Term::Compare(Column::path(name), Comparison::Equal, value)
}

fn table_of(tail: &Tail) -> Table {
    let mut table = Table::of_files(vec![ListedFile::default()]).unwrap();
    table.set_tail(0, tail.clone()).unwrap();
    table.options = *tail.options();
    table
}

/// Runs `work`, cancels it at the check with this number, and says how many checks it made.
fn cancel_at<T>(number: usize, work: impl FnOnce() -> T) -> (T, usize) {
    let checks = Cell::new(0);
    let result = cancellable(&|| checks.replace(checks.get() + 1) >= number, work);
    (result, checks.get())
}

/// Cancels `work` at each of its checks in turn, on a new `handle` each time, which must then give
/// what it gives when it is left alone. Returns the number of checks.
fn cancel_everywhere<H, T: PartialEq + std::fmt::Debug>(
    handle: impl Fn() -> H,
    work: impl Fn(&mut H) -> Result<T>,
) -> usize {
    let mut first = handle();
    let (expected, checks) = cancel_at(usize::MAX, || work(&mut first).unwrap());
    for number in 0..checks {
        let mut handle = handle();
        let (result, _) = cancel_at(number, || work(&mut handle));
        assert_eq!(result.unwrap_err().status(), Status::Cancelled, "at check {number}");
        assert_eq!(work(&mut handle).unwrap(), expected, "after check {number}");
    }
    checks
}

/// Runs a job that is kept, so that it can be run again.
fn run<T>(job: &mut Option<Job<T>>) -> Result<T> {
    while let Some(operation) = job.as_mut().unwrap().next(1)?.pop() {
        job.as_mut().unwrap().answer(operation.id, table::perform(&operation))?;
    }
    job.take().unwrap().finish()
}

#[test]
fn calls_on_a_tail_stop_at_any_check_and_leave_it_usable() {
    let shape = Shape { stripes: 300, block_size: 2048, ..Shape::default() };
    let source = Source::from_bytes(shape.file());
    let open = || Tail::open(&source, &Options { keep_columns: true, ..Options::default() });
    assert!(cancel_everywhere(|| (), |()| Ok(open()?.content_version())) > 1);

    let (tail, predicate) = (|| open().unwrap(), [equal("c0", Literal::Integer(7))]);
    let predicate = Predicate::new(predicate).unwrap();
    assert_eq!(cancel_everywhere(tail, |tail| Ok(tail.schema()?.len())), 1);
    let counts =
        |tail: &mut Tail| Ok(tail.stripe_statistics(None, 0, 300)?.column(1).counts.to_vec());
    assert!(cancel_everywhere(tail, counts) > 3);
    assert!(cancel_everywhere(tail, |tail| plan::prune(tail, &predicate)) > 300 / 64);
    assert_eq!(plan::prune(&tail(), &predicate).unwrap().stripes, [7]);
}

#[test]
fn a_cancelled_job_begins_again_and_takes_cancellation_for_no_damage() {
    let folder = tempfile::tempdir().unwrap();
    let shape = Shape { stripes: 2, groups: 3, ..Shape::default() };
    for day in 0..2 {
        inputs::write(&folder.path().join(format!("day={day}/part.orc")), &shape.file());
    }
    let (mut table, index) = (Table::default(), folder.path().join("_orcmeta"));
    table.add_local(folder.path()).unwrap();
    let location = Location::within(folder.path().as_os_str().as_encoded_bytes());
    let refresh = || {
        let _ = std::fs::remove_dir_all(&index);
        Some(index::refresh(&location, table.files().to_vec(), index::Options::default()))
    };
    let covered = |job: &mut _| run(job).map(|it: index::Report| (it.covered, it.problems));
    assert!(cancel_everywhere(refresh, covered) > 2);

    let query = Query::from(Predicate::new([equal("c0", Literal::Integer(4))]).unwrap());
    let plan = || Some(table::plan(table.clone(), query.clone()));
    for covered in [2, 0] {
        let whole = run(&mut plan()).unwrap();
        assert_eq!((whole.index.covered, whole.files[1].row_count()), (covered, 1));
        assert!(cancel_everywhere(plan, run) > 2);
        let _ = std::fs::remove_dir_all(&index);
    }
    assert!(cancel_everywhere(Table::default, |table| table.add_local(folder.path())) > 2);
}

#[test]
fn every_list_in_a_footer_counts_against_a_limit() {
    let refusal = |more: Vec<u8>| {
        let file = Source::from_bytes(Shape { more, ..Shape::default() }.file());
        let tail = Tail::open(&file, &Options { max_columns: 10, ..Options::default() });
        let error = tail.and_then(|tail| tail.schema().map(drop)).err()?;
        assert!(error.status() == Status::LimitExceeded && error.reason().contains("max_columns"));
        Some(())
    };
    type List = fn(usize) -> Vec<u8>;
    let lists: [(usize, List); 4] = [
        (40, |count| field(4, &[number(1, 4), field(7, b"").repeat(count)].concat())),
        (10, |count| field(5, b"").repeat(count)),
        // The file has statistics of its root and its one column already.
        (8, |count| field(7, b"").repeat(count)),
        (10, |count| field(10, &field(3, b"").repeat(count))),
    ];
    for (most, list) in lists {
        assert_eq!((refusal(list(most)), refusal(list(most + 1))), (None, Some(())), "{most}");
    }
}

#[test]
fn pruning_and_aggregates_hold_a_batch_of_stripes() {
    const LIMIT: usize = 1 << 20;
    let shape = Shape { stripes: 400, text_bytes: 16 << 10, ..Shape::default() };
    let options = Options { max_result_bytes: LIMIT as u64, ..Options::default() };
    let tail = Tail::open(&Source::from_bytes(shape.file()), &options).unwrap();
    let whole = tail.stripe_statistics(None, 0, 400).unwrap_err();
    assert_eq!(whole.status(), Status::LimitExceeded);

    let text = |row| Literal::String(shape.text(row));
    let predicate = Predicate::new([equal("c0", text(3)), equal("c0", text(377)), Term::Or(2)]);
    let predicate = predicate.unwrap();
    let ((), peak) = peak_of(|| {
        let explained = plan::explain(&tail, &predicate).unwrap();
        assert_eq!((explained.stripes, explained.findings.len()), (vec![3, 377], 400));
        for (function, value) in [
            (Aggregate::Min, text(0)),
            (Aggregate::Max, text(399)),
            (Aggregate::Count, Literal::Integer(400)),
        ] {
            assert_eq!(plan::aggregate(&tail, function, &Column::path("c0")), Ok(value));
        }
        let planned = table::plan(table_of(&tail), predicate.clone().into()).run().unwrap();
        assert!(planned.files[0].stripes().eq([3, 377]));
    });
    assert!(peak < 3 * LIMIT, "{peak}");

    // These results would hold every bound.
    let order = Some(Order { column: Column::path("c0"), descending: false });
    let explained = Query { explain: true, ..predicate.into() };
    for query in [Query { order, ..Query::default() }, explained] {
        let (planned, peak) = peak_of(|| table::plan(table_of(&tail), query).run());
        assert_eq!(planned.unwrap_err().status(), Status::LimitExceeded);
        assert!(peak < 3 * LIMIT, "{peak}");
    }
}

#[test]
fn a_plan_holds_little_more_than_the_rows_of_stripes_that_it_does_not_look_into() {
    const STRIPES: u64 = 60_000;
    let file = Source::from_bytes(Shape { stripes: STRIPES, ..Shape::default() }.file());
    let tail = Tail::open(&file, &Options::default()).unwrap();
    let (plan, peak) = peak_of(|| table::plan(table_of(&tail), Query::default()).run().unwrap());
    assert!(plan.files[0].stripes().eq(0..STRIPES));
    assert!(peak < 3 * size_of_val(&*plan.files[0].rows), "{peak}");
}

#[test]
fn whole_and_partial_stripes_of_many_batches_are_planned_in_order() {
    let file = Source::from_bytes(Shape { stripes: 10_000, groups: 2, ..Shape::default() }.file());
    let tail = Tail::open(&file, &Options::default()).unwrap();
    let runs = [1..9, 8_001..9_001, 12_000..12_001, 16_383..19_999];
    let between = |run: &Range<u64>| {
        let [low, high] = [run.start, run.end - 1].map(|row| Literal::Integer(row as i64));
        Term::Between(Column::path("c0"), low, high)
    };
    let predicate = Predicate::new(runs.iter().map(between).chain([Term::Or(4)])).unwrap();
    let plan = table::plan(table_of(&tail), predicate.into()).run().unwrap();
    let planned = plan.files[0].rows.iter().flat_map(|rows| rows.first_row..rows.end_row);
    assert!(planned.eq(runs.into_iter().flatten()));
}

#[test]
fn a_later_page_of_splits_does_no_work_for_the_other_splits() {
    let file = Source::from_bytes(Shape { stripes: 500, ..Shape::default() }.file());
    let options = SplitOptions { target_bytes: 0, ..SplitOptions::default() };
    let splits =
        Splits::plan(&Tail::open(&file, &Options::default()).unwrap(), None, &options).unwrap();
    let (first, checks) = cancel_at(usize::MAX, || splits.page_at(b"", 1, 4096).unwrap());
    assert_eq!((splits.len(), checks), (500, 500));
    let (second, checks) =
        cancel_at(usize::MAX, || splits.clone().page_at(&first.next_cursor, 1, 4096));
    assert_eq!((second.unwrap().runs[0].first_stripe, checks), (1, 0));
}

#[test]
fn binding_by_position_does_not_read_the_names_again() {
    const COLUMNS: u32 = 30_000;
    /// The largest size of a page of memory.
    const PAGE: usize = 64 << 10;
    let name = |column| format!("_col{column}").into();
    let file = Shape { columns: COLUMNS.into(), name, ..Shape::default() }.file();
    let tail = Tail::open(&Source::from_bytes(file), &Options::default()).unwrap();
    let term = |position| {
        let column = Column::NameOrPosition(b"x".into(), position);
        Term::Compare(column, Comparison::Equal, Literal::Integer(1))
    };
    let predicate = Predicate::new((0..100).map(term).chain([Term::Or(100)])).unwrap();
    let names = tail.schema().unwrap().column(1000).unwrap().name().as_ptr();
    let page = names.wrapping_add(names.align_offset(PAGE)).cast_mut().cast();
    // SAFETY: the page lies among the names in the tail's footer. Reading it ends the test.
    let protect = |access| assert_eq!(unsafe { libc::mprotect(page, PAGE, access) }, 0);
    protect(libc::PROT_NONE);
    let pruned = plan::prune(&tail, &predicate);
    protect(libc::PROT_READ | libc::PROT_WRITE);
    assert!(pruned.unwrap().ruled_out_by_file);
}

#[test]
fn a_cached_small_tail_keeps_none_of_the_bytes_before_it() {
    let (path, cache) =
        (crate::common::data("codec_zstd"), Cache::new(&CacheOptions::default()).unwrap());
    let remote = Source::from_path(&path).unwrap();
    let loads: [&dyn Fn() -> Result<Tail>; 2] = [&|| cache.open_path(&path), &|| {
        cache.get_or_load(b"key", b"v1", |options| Tail::open(&remote, options))
    }];
    for load in loads {
        let (live, counted) = (crate::heap::live(), cache.counters().bytes);
        let tail = load().unwrap();
        let summary = tail.summary();
        let own = (summary.file_length - summary.tail_offset) as usize + tail.footer_bytes().len();
        let (live, counted) = (crate::heap::live() - live, cache.counters().bytes - counted);
        assert!(summary.tail_offset > 4096 && tail.holds_statistics());
        assert!(
            counted as usize <= own + 2048 && live as usize <= own + 3072,
            "{own} {counted} {live}"
        );
    }
}

#[test]
fn a_long_or_on_a_partition_key_costs_terms_plus_partitions() {
    const COUNT: i64 = 300;
    let tail = Tail::open(&Source::from_bytes(Shape::default().file()), &Options::default());
    let mut table = Table::default();
    for day in 0..COUNT {
        let path = Path::new("table").join(format!("day={day}/part.orc"));
        let file =
            ListedFile { path: path.into_os_string().into_encoded_bytes(), ..Default::default() };
        let number = table.add_file(file).unwrap();
        table.set_tail(number, tail.clone().unwrap()).unwrap();
    }
    // Engines nest such a filter two terms at a time.
    let mut terms = vec![Term::IsNull(Column::path("day"))];
    for day in 0..COUNT {
        terms.extend([equal("day", Literal::Integer(2 * day)), Term::Or(2)]);
    }
    let table = Arc::new(table);
    for (last, remainder) in [(None, 0), (Some(Term::Not), 1)] {
        let predicate = Predicate::new(terms.iter().cloned().chain(last)).unwrap();
        let query = Query { depth: Depth::Stripes, ..predicate.into() };
        let (planned, checks) = cancel_at(usize::MAX, || table::plan(table.clone(), query).run());
        let files = planned.unwrap().files.into_iter().map(|file| file.file);
        assert!(files.eq((0..COUNT as u32).filter(|day| day % 2 == remainder)));
        assert!(checks < 10 * COUNT as usize, "{checks}");
    }
}
