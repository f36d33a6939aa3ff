//! Making a plan, and reading it.

use super::contents::{orcmeta_explanation, orcmeta_planned_file, orcmeta_ranked_stripe};
use super::description::orcmeta_table;
use super::job::{Work, orcmeta_job};
use super::query::orcmeta_query;
use crate::ffi::boundary::{
    borrow, fill, fill_page, give, guard, into_handle, output, output_array, page_start, release,
    store,
};
use crate::ffi::error::{Problems, orcmeta_error};
use crate::ffi::plan::predicate::{orcmeta_column_key, orcmeta_literal};
use crate::ffi::plan::split::orcmeta_row_range;
use crate::ffi::plan::splits::orcmeta_splits;
use crate::ffi::tail::request::orcmeta_range;
use crate::memory::cleared;
use crate::table::index::Progress;
use crate::table::{self, Fetched, FilePlan, Plan};
use crate::tail::Stripe;
use crate::{Result, Status, error};

/// The rows of a table that may match a query, and all that was worked out on the way. Immutable.
///
/// It lists only the files that have rows to read, in the order of the table. Calls that take an
/// `index` mean the place in that list, which is not the file's number in the table.
pub struct orcmeta_plan {
    pub(in crate::ffi) plan: Plan,
    problems: Problems,
}

impl From<Plan> for orcmeta_plan {
    fn from(plan: Plan) -> Self {
        Self { problems: Problems::new(&plan.index.problems), plan }
    }
}

impl orcmeta_plan {
    fn file(&self, index: usize) -> Result<&FilePlan> {
        let files = &self.plan.files;
        let count = files.len();
        files
            .get(index)
            .ok_or_else(|| error!(OutOfRange, "there is no planned file {index} of {count}"))
    }

    fn fetched(&self, index: usize) -> Result<&Fetched> {
        let fetched = self.file(index)?.fetched();
        fetched.ok_or_else(|| error!(Unavailable, "only a plan of ORCMETA_DEPTH_DATA holds data"))
    }
}

/// How much a plan holds of each kind, and how far it could use the table's index.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct orcmeta_plan_info {
    /// The files with rows to read.
    pub file_count: usize,
    /// All files of the table, and those that its index describes as they are now.
    pub table_file_count: u64,
    pub indexed_file_count: u64,
    /// If the query has aggregates or counts rows: the matching rows that are not among the plan's
    /// row ranges. Add those of the ranges that pass the filter, and that is COUNT(*).
    pub counted_rows: u64,
    pub aggregate_count: usize,
    pub ranked_stripe_count: usize,
    pub absent_column_count: usize,
    pub explanation_count: usize,
    /// The first few things that were wrong with the index. The plan is right all the same. They
    /// belong to the plan: do not free them. NULL if there are none.
    pub problems: *const *const orcmeta_error,
    pub problem_count: usize,
    pub reserved: [u64; 6],
}

/// Starts planning `query` on `table`, and does no work yet. You may then change or free both. The
/// job fails with a file's path if that file cannot be read, and with `ORCMETA_NOT_FOUND` if the
/// query names a column that no file has. A column that only some files lack is NULL in those.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_table_plan(
    table: *const orcmeta_table,
    query: *const orcmeta_query,
    out_job: *mut *mut orcmeta_job,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (table, query) = (&borrow(table, "table")?.0, &borrow(query, "query")?.0);
            let work = Work::Plan(table::plan(table.clone(), query.try_clone()?));
            give(out_job, "out_job", orcmeta_job::new(work, Progress::default()))
        })
    }
}

/// Takes the plan out of a job of `orcmeta_table_plan`, or gives the error that it failed with.
/// While it needs answers this gives `ORCMETA_INCOMPLETE`, and the job can go on. The plan can be
/// taken once, and the job must still be freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_job_finish_plan(
    job: *const orcmeta_job,
    out_plan: *mut *mut orcmeta_plan,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let out_plan = output(out_plan, "out_plan")?;
            let Work::Plan(job) = borrow(job, "job")?.finish(true)? else { unreachable!() };
            out_plan.write(into_handle(job.finish()?.into()));
            Ok(())
        })
    }
}

/// Stores the plan's counts. It fails only for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_plan_get_info(
    plan: *const orcmeta_plan,
    out_info: *mut orcmeta_plan_info,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let orcmeta_plan { plan, problems } = borrow(plan, "plan")?;
            let info = orcmeta_plan_info {
                file_count: plan.files.len(),
                table_file_count: plan.file_count,
                indexed_file_count: plan.index.covered,
                counted_rows: plan.aggregates.as_ref().map_or(0, |all| all.rows),
                aggregate_count: plan.aggregates.as_ref().map_or(0, |all| all.values.len()),
                ranked_stripe_count: plan.ranking.len(),
                absent_column_count: plan.absent_columns.len(),
                explanation_count: plan.explanation.len(),
                problems: problems.as_ptr(),
                problem_count: plan.index.problems.len(),
                reserved: [0; 6],
            };
            store(out_info, "out_info", info)
        })
    }
}

/// Fills `out` with the files that have rows to read.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_plan_files(
    plan: *const orcmeta_plan,
    start: u64,
    out: *mut orcmeta_planned_file,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let files = &borrow(plan, "plan")?.plan.files;
            fill_page(files, "files", start, out, capacity, out_count)
        })
    }
}

/// Fills `out` with the rows of a planned file that may match, ascending.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_plan_row_ranges(
    plan: *const orcmeta_plan,
    index: usize,
    start: u64,
    out: *mut orcmeta_row_range,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let row_ranges = &borrow(plan, "plan")?.file(index)?.rows;
            fill_page(row_ranges, "row ranges", start, out, capacity, out_count)
        })
    }
}

/// Fills `out` with the byte ranges of a planned file that a reader needs beside the tail,
/// ascending and joined across small gaps. There are none unless the query chose columns and goes
/// down to row groups, or fetches data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_plan_reads(
    plan: *const orcmeta_plan,
    index: usize,
    start: u64,
    out: *mut orcmeta_range,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let reads = &borrow(plan, "plan")?.file(index)?.reads;
            fill_page(reads, "reads", start, out, capacity, out_count)
        })
    }
}

/// Gives the splits of a planned file, or `ORCMETA_UNAVAILABLE` if the query asked for none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_plan_splits(
    plan: *const orcmeta_plan,
    index: usize,
    out_splits: *mut *mut orcmeta_splits,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let splits = borrow(plan, "plan")?.file(index)?.splits.clone();
            let splits =
                splits.ok_or_else(|| error!(Unavailable, "the query asked for no splits"))?;
            give(out_splits, "out_splits", orcmeta_splits(splits))
        })
    }
}

/// Fills `out` with the value of each of the query's aggregates over the `counted_rows`, in the
/// order in which they were added. Combine it with that of the matching rows in the plan's row
/// ranges. MIN, MAX and SUM of no values are NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_plan_aggregates(
    plan: *const orcmeta_plan,
    start: u64,
    out: *mut orcmeta_literal,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let aggregates =
                borrow(plan, "plan")?.plan.aggregates.as_ref().map_or(&[][..], |all| &all.values);
            fill_page(aggregates, "aggregates", start, out, capacity, out_count)
        })
    }
}

/// Fills `out` with the plan's stripes, the most promising first, if the query has an order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_plan_ranking(
    plan: *const orcmeta_plan,
    start: u64,
    out: *mut orcmeta_ranked_stripe,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let stripes = &borrow(plan, "plan")?.plan.ranking;
            fill_page(stripes, "stripes", start, out, capacity, out_count)
        })
    }
}

/// Fills `out` with the columns that no file has, and that were read as NULL because the predicate
/// allows that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_plan_absent_columns(
    plan: *const orcmeta_plan,
    start: u64,
    out: *mut orcmeta_column_key,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let columns = &borrow(plan, "plan")?.plan.absent_columns;
            fill_page(columns, "columns", start, out, capacity, out_count)
        })
    }
}

/// Fills `out` with what `ORCMETA_QUERY_SETTING_EXPLAIN` asks for: by file, and in each from the
/// whole file down to row groups.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_plan_explanation(
    plan: *const orcmeta_plan,
    start: u64,
    out: *mut orcmeta_explanation,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let reasons = &borrow(plan, "plan")?.plan.explanation;
            fill_page(reasons, "reasons", start, out, capacity, out_count)
        })
    }
}

/// Fills `out` with the stripes that a planned file's row ranges lie in. It needs a plan of
/// `ORCMETA_DEPTH_DATA`, and gives `ORCMETA_UNAVAILABLE` for any other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_plan_stripes(
    plan: *const orcmeta_plan,
    index: usize,
    start: u64,
    out: *mut Stripe,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let stripes = &borrow(plan, "plan")?.fetched(index)?.stripes;
            let start = page_start(start, stripes.len(), "stripes")?;
            fill(out, capacity, out_count, stripes[start..].iter().copied())
        })
    }
}

/// Fills `buffer` with a planned file's bytes from `offset`, out of what a plan of
/// `ORCMETA_DEPTH_DATA` has fetched; any other gives `ORCMETA_UNAVAILABLE`. This is the read
/// function for an ORC reader. Bytes that were not fetched read as zero, even past the file's end,
/// since readers ask for more than they decode. So the reader must keep to the planned rows and
/// columns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_plan_copy_data(
    plan: *const orcmeta_plan,
    index: usize,
    offset: u64,
    buffer: *mut u8,
    length: usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let fetched = borrow(plan, "plan")?.fetched(index)?;
            fetched.read(offset, cleared(output_array(buffer, length, "buffer")?));
            Ok(())
        })
    }
}

/// Returns the heap memory that `plan` holds, with any data that it has fetched; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_plan_memory_bytes(plan: *const orcmeta_plan) -> usize {
    // SAFETY: the header's conventions.
    unsafe { plan.as_ref() }.map_or(0, |plan| plan.plan.memory_bytes())
}

/// Frees `plan`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_plan_free(plan: *mut orcmeta_plan) {
    // SAFETY: the header's conventions.
    unsafe { release(plan) }
}
