//! Building, refreshing and joining a table's index.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::description::orcmeta_table;
use super::job::{Work, orcmeta_job};
use crate::ffi::boundary::{
    array, borrow, borrow_mut, give, guard, into_handle, output, release, store, variant,
};
use crate::ffi::buffer::orcmeta_bytes;
use crate::ffi::error::{Problems, orcmeta_error};
use crate::ffi::plan::predicate::orcmeta_column_key;
use crate::memory::{Gather, collected, copied};
use crate::table::Table;
use crate::table::index::{self, Location, Options, Progress, Report};
use crate::table::listing::ListedFile;
use crate::{Result, Status, error};

/// What an index holds, and how it is kept: see `orcmeta_index_setting`.
pub struct orcmeta_index_options(Options);

/// What `orcmeta_index_options_set` can change.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum orcmeta_index_setting {
    /// The size at which a segment is closed. A job refuses any outside 1 KiB to 256 MiB, and takes
    /// about three times as much memory. Default: 64 MiB.
    SegmentBytes = 701,
    /// How long an object stays after a refresh has first seen that the index no longer names it.
    /// Plans and other refreshes may still be reading it. Default: an hour.
    KeepUnusedSeconds = 702,
}

/// What a refresh, a build or a join has done. Immutable.
pub struct orcmeta_index_report {
    report: Report,
    part: Bytes,
    problems: Problems,
}

/// The contents of an `orcmeta_index_report`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct orcmeta_index_info {
    /// The files that the index now covers.
    pub covered: u64,
    /// Those among them that were new or changed, and so were read.
    pub added: u64,
    /// Files that an index cannot hold, which plans read directly: ACID, encrypted and growing
    /// ones, those with vast statistics, and those listed with neither a time nor a token.
    pub unsuitable: u64,
    /// Files that could not be read. A plan tries them again, and fails if it cannot either.
    pub unreadable: u64,
    pub segments: u64,
    /// The size of the index.
    pub bytes: u64,
    /// After `orcmeta_table_build_index_part`: what to send to `orcmeta_table_join_index`.
    pub part: orcmeta_bytes,
    /// The first few things that were wrong with data files or with the index that was there. They
    /// belong to the report: do not free them. NULL if there are none.
    pub problems: *const *const orcmeta_error,
    pub problem_count: usize,
    pub reserved: [u64; 4],
}

fn location(table: &Table) -> Result<&Location> {
    let missing = || error!(InvalidArgument, "the table has no folder for an index; set one");
    table.index.as_ref().ok_or_else(missing)
}

/// Hands over the job that `start` makes for a table.
///
/// # Safety
/// The header's conventions.
unsafe fn give_job(
    table: *const orcmeta_table,
    options: *const orcmeta_index_options,
    out_job: *mut *mut orcmeta_job,
    start: fn(&Location, Vec<ListedFile>, Arc<Options>) -> Work,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        let table = &borrow(table, "table")?.0;
        let options = Options {
            tail: *table.tail_options(),
            progress: Progress::default(),
            ..options.as_ref().map(|options| options.0.try_clone()).transpose()?.unwrap_or_default()
        };
        let (files, progress) =
            (table.files().iter().cloned().try_vec()?, options.progress.clone());
        let work = start(location(table)?, files, Arc::new(options));
        give(out_job, "out_job", orcmeta_job::new(work, progress))
    }
}

/// Makes the default options.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_index_options_new() -> *mut orcmeta_index_options {
    into_handle(orcmeta_index_options(Options::default()))
}

/// Changes one `orcmeta_index_setting`. An unknown setting gives `ORCMETA_INVALID_ARGUMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_index_options_set(
    options: *mut orcmeta_index_options,
    setting: u32,
    value: u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    use orcmeta_index_setting as S;
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let options = &mut borrow_mut(options, "options")?.0;
            match variant!(setting, orcmeta_index_setting: SegmentBytes, KeepUnusedSeconds)? {
                S::SegmentBytes => options.segment_bytes = Options::check_segment_bytes(value)?,
                S::KeepUnusedSeconds => options.keep_unused = Duration::from_secs(value),
            }
            Ok(())
        })
    }
}

/// Chooses the columns whose statistics the index holds. By default they are the first 256 that lie
/// outside lists, maps and unions. A plan that needs another column reads it from the files that
/// the indexed columns do not rule out.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_index_options_set_columns(
    options: *mut orcmeta_index_options,
    columns: *const orcmeta_column_key,
    column_count: usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let columns = orcmeta_column_key::get_all(columns, column_count)?;
            borrow_mut(options, "options").map(|options| options.0.columns = Some(columns))
        })
    }
}

/// Chooses the columns whose Bloom filters the index holds, which may be none. By default it holds
/// the trusted filters of all its columns, except where they are far larger than their file.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_index_options_set_bloom_filters(
    options: *mut orcmeta_index_options,
    columns: *const orcmeta_column_key,
    column_count: usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let columns = orcmeta_column_key::get_all(columns, column_count)?;
            borrow_mut(options, "options").map(|options| options.0.bloom_filters = Some(columns))
        })
    }
}

/// Frees `options`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_index_options_free(options: *mut orcmeta_index_options) {
    // SAFETY: the header's conventions.
    unsafe { release(options) }
}

/// Starts building the table's index, or bringing it up to date, in the folder that
/// `orcmeta_table_set_index` or `orcmeta_table_add_path` has set. The job reads only the files that
/// are new or changed. It may be cancelled or killed at any time, and several may run at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_table_refresh_index(
    table: *const orcmeta_table,
    options: *const orcmeta_index_options,
    out_job: *mut *mut orcmeta_job,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            give_job(table, options, out_job, |location, files, options| {
                Work::Index(index::refresh(location, files, options))
            })
        })
    }
}

/// Starts indexing `table`, which holds one machine's share of a larger table's files. Plans do not
/// see the result until the `part` of its report is joined with those of the other machines, which
/// must happen within `ORCMETA_INDEX_SETTING_KEEP_UNUSED_SECONDS`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_table_build_index_part(
    table: *const orcmeta_table,
    options: *const orcmeta_index_options,
    out_job: *mut *mut orcmeta_job,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            give_job(table, options, out_job, |location, files, options| {
                Work::Part(index::build(location, files, options))
            })
        })
    }
}

/// Starts replacing the table's index by `parts`, which were built for the same folder with the
/// same options. The table needs no files for this.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_table_join_index(
    table: *const orcmeta_table,
    parts: *const orcmeta_bytes,
    part_count: usize,
    out_job: *mut *mut orcmeta_job,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let parts = array(parts, part_count, "parts")?.iter();
            let parts = collected(parts.map(|part| copied(part.get("part")?)))?;
            let work = Work::Index(index::join(location(&borrow(table, "table")?.0)?, parts));
            give(out_job, "out_job", orcmeta_job::new(work, Progress::default()))
        })
    }
}

/// Takes the report out of a job that refreshes, builds or joins an index, or gives the error that
/// it failed with. While it needs answers this gives `ORCMETA_INCOMPLETE`, and the job can go on.
/// The report can be taken once, and the job must still be freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_job_finish_index(
    job: *const orcmeta_job,
    out_report: *mut *mut orcmeta_index_report,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let out_report = output(out_report, "out_report")?;
            let (part, report) = match borrow(job, "job")?.finish(false)? {
                Work::Index(job) => (Bytes::new(), job.finish()?),
                Work::Part(job) => job.finish()?,
                Work::Plan(_) | Work::Finished => unreachable!(),
            };
            let problems = Problems::new(&report.problems);
            out_report.write(into_handle(orcmeta_index_report { report, part, problems }));
            Ok(())
        })
    }
}

/// Stores the report's contents. It fails only for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_index_report_get_info(
    report: *const orcmeta_index_report,
    out_info: *mut orcmeta_index_info,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let orcmeta_index_report { report, part, problems } = borrow(report, "report")?;
            let info = orcmeta_index_info {
                covered: report.covered,
                added: report.added,
                unsuitable: report.unsuitable,
                unreadable: report.unreadable,
                segments: report.segments,
                bytes: report.bytes,
                part: part[..].into(),
                problems: problems.as_ptr(),
                problem_count: report.problems.len(),
                reserved: [0; 4],
            };
            store(out_info, "out_info", info)
        })
    }
}

/// Frees `report`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_index_report_free(report: *mut orcmeta_index_report) {
    // SAFETY: the header's conventions.
    unsafe { release(report) }
}
