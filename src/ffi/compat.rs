//! Which readers can read a file.

use std::ffi::c_char;

use super::boundary::{borrow, fill, give, guard, page_start, release};
use super::buffer::orcmeta_bytes;
use super::error::orcmeta_error;
use super::tail::orcmeta_tail;
use crate::Status;
use crate::compat::{self, Cause, Finding, Reader, Report, Verdict};
use crate::tail::NO_COLUMN;

/// What named readers would do with one file. Immutable.
pub struct orcmeta_compat(Vec<Report>);

/// What one reader would do. All text is UTF-8.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct orcmeta_compat_reader {
    /// Such as "hive-2.1".
    pub name: orcmeta_bytes,
    /// The release that is described, such as "Hive 2.1.1".
    pub release: orcmeta_bytes,
    /// That of the gravest finding.
    pub verdict: Verdict,
    pub finding_count: u32,
    pub reserved: [u64; 2],
}

/// One reason why a reader cannot, or may not, read a file. All text is UTF-8.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct orcmeta_compat_finding {
    pub reason: orcmeta_bytes,
    /// What the reader's user would see; `data` is NULL if it is not known to throw.
    pub exception: orcmeta_bytes,
    pub remedy: orcmeta_bytes,
    /// The first stripe in which it was seen, or UINT64_MAX if it is about the whole file.
    pub stripe: u64,
    /// The first column in which it was seen, or ORCMETA_NO_COLUMN if it is about none.
    pub column: u32,
    pub verdict: Verdict,
    pub cause: Cause,
    /// Whether it happens only under predicate pushdown.
    pub needs_pushdown: bool,
    pub reserved: [u8; 19],
}

impl From<&Report> for orcmeta_compat_reader {
    fn from(report: &Report) -> Self {
        Self {
            name: report.reader.name().as_bytes().into(),
            release: report.reader.release().as_bytes().into(),
            verdict: report.verdict,
            finding_count: report.findings.len() as u32,
            reserved: [0; 2],
        }
    }
}

impl From<&Finding> for orcmeta_compat_finding {
    fn from(finding: &Finding) -> Self {
        Self {
            reason: finding.reason.as_bytes().into(),
            exception: finding.exception.as_deref().map(str::as_bytes).into(),
            remedy: finding.remedy.as_bytes().into(),
            stripe: finding.stripe.unwrap_or(u64::MAX),
            column: finding.column.unwrap_or(NO_COLUMN),
            verdict: finding.verdict,
            cause: finding.cause,
            needs_pushdown: finding.needs_pushdown,
            reserved: [0; 19],
        }
    }
}

/// Reports whether `reader`, such as "hive-2.1", can read the file; NULL asks about every known
/// reader. A name that is not known gives `ORCMETA_NOT_FOUND`, with a message that lists them.
///
/// It reads each stripe's footer and index area from the tail's source: at most two reads a stripe,
/// and no rows. A tail without a source gives no better verdict than `ORCMETA_VERDICT_UNKNOWN`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_compat(
    tail: *const orcmeta_tail,
    reader: *const c_char,
    out_compat: *mut *mut orcmeta_compat,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let readers = match reader.is_null() {
                true => Reader::ALL.to_vec(),
                false => vec![
                    crate::ffi::boundary::c_path(reader, "reader")?.to_string_lossy().parse()?,
                ],
            };
            let tail = &borrow(tail, "tail")?.0;
            let reports = crate::cancel::without_setbacks(|| compat::report(tail, &readers))?;
            give(out_compat, "out_compat", orcmeta_compat(reports))
        })
    }
}

/// Returns the number of readers in the report; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_compat_reader_count(compat: *const orcmeta_compat) -> u32 {
    // SAFETY: the header's conventions.
    unsafe { compat.as_ref() }.map_or(0, |compat| compat.0.len() as u32)
}

/// Fills `out` with the report's readers, oldest first, from number `start`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_compat_readers(
    compat: *const orcmeta_compat,
    start: u64,
    out: *mut orcmeta_compat_reader,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let reports = &borrow(compat, "compat")?.0;
            let start = page_start(start, reports.len(), "readers")?;
            fill(out, capacity, out_count, reports[start..].iter().map(Into::into))
        })
    }
}

/// Fills `out` with the findings for the report's reader number `reader`, gravest first, from
/// `start`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_compat_findings(
    compat: *const orcmeta_compat,
    reader: u32,
    start: u64,
    out: *mut orcmeta_compat_finding,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let reports = &borrow(compat, "compat")?.0;
            let report = reports.get(reader as usize).ok_or_else(|| {
                crate::error!(OutOfRange, "there is no reader {reader} among {}", reports.len())
            })?;
            let start = page_start(start, report.findings.len(), "findings")?;
            fill(out, capacity, out_count, report.findings[start..].iter().map(Into::into))
        })
    }
}

/// Returns the heap memory behind the report; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_compat_memory_bytes(compat: *const orcmeta_compat) -> usize {
    // SAFETY: the header's conventions.
    unsafe { compat.as_ref() }.map_or(0, |compat| compat.0.iter().map(Report::memory_bytes).sum())
}

/// Frees `compat`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_compat_free(compat: *mut orcmeta_compat) {
    // SAFETY: the header's conventions.
    unsafe { release(compat) }
}
