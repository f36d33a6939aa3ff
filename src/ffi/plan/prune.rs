//! The C calls that find which stripes of one tail may match a predicate.

use std::ffi::c_char;

use super::predicate::orcmeta_predicate;
use crate::Status;
use crate::ffi::boundary::{borrow, give, guard, release, store};
use crate::ffi::buffer::{orcmeta_buffer, orcmeta_bytes};
use crate::ffi::error::orcmeta_error;
use crate::ffi::tail::orcmeta_tail;
use crate::plan::{Finding, Pruning, Reason, explain, prune};

/// What a file's statistics prove about a predicate. Immutable.
pub struct orcmeta_pruning(pub(in crate::ffi) Pruning);

/// The contents of an `orcmeta_pruning`. The arrays point into it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct orcmeta_pruning_info {
    /// The indexes of the `kept_count` stripes that may hold a matching row, ascending.
    pub kept: *const u64,
    pub kept_count: usize,
    /// From orcmeta_tail_explain: one to eight for every stripe, in the order of the stripes.
    pub findings: *const Finding,
    pub finding_count: usize,
    /// The number of stripes in the file.
    pub file_stripe_count: u64,
    /// The file's own statistics ruled out every row, so those of its stripes were not read.
    pub ruled_out_by_file: bool,
    pub reserved: [u8; 23],
}

/// Finds the stripes that may hold a row for which `predicate` is true. No other stripe does.
///
/// The file's statistics are tried first. Only if they leave a match possible are the stripe
/// statistics read, once, for the predicate's columns. On a tail from a request that has not loaded
/// them this gives ORCMETA_NEEDS_READ; on a tail that came without them every stripe stays.
///
/// A column that the file lacks gives ORCMETA_NOT_FOUND. A literal that cannot be compared with its
/// column gives ORCMETA_INVALID_ARGUMENT or ORCMETA_AMBIGUOUS. Each error names the column.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_prune(
    tail: *const orcmeta_tail,
    predicate: *const orcmeta_predicate,
    out_pruning: *mut *mut orcmeta_pruning,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let pruning = prune(&borrow(tail, "tail")?.0, &borrow(predicate, "predicate")?.0)?;
            give(out_pruning, "out_pruning", orcmeta_pruning(pruning))
        })
    }
}

/// Prunes as `orcmeta_tail_prune` does, and also records why each stripe stayed or went.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_explain(
    tail: *const orcmeta_tail,
    predicate: *const orcmeta_predicate,
    out_pruning: *mut *mut orcmeta_pruning,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let pruning = explain(&borrow(tail, "tail")?.0, &borrow(predicate, "predicate")?.0)?;
            give(out_pruning, "out_pruning", orcmeta_pruning(pruning))
        })
    }
}

/// Stores which stripes stay, in arrays that point into `pruning`. It copies nothing, and fails
/// only for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_pruning_get_info(
    pruning: *const orcmeta_pruning,
    out_info: *mut orcmeta_pruning_info,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let pruning = &borrow(pruning, "pruning")?.0;
            let info = orcmeta_pruning_info {
                kept: pruning.stripes.as_ptr(),
                kept_count: pruning.stripes.len(),
                findings: pruning.findings.as_ptr(),
                finding_count: pruning.findings.len(),
                file_stripe_count: pruning.stripe_count,
                ruled_out_by_file: pruning.ruled_out_by_file,
                reserved: [0; 23],
            };
            store(out_info, "out_info", info)
        })
    }
}

/// Returns a few words that explain an `orcmeta_reason`. The text is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_reason_text(reason: u32) -> *const c_char {
    Reason::from_number(reason).map_or(c"unknown reason", Reason::text).as_ptr()
}

/// Encodes the result as an `orcmeta.v1.PruneResult` message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_pruning_encode(
    pruning: *const orcmeta_pruning,
    out_message: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let message = borrow(pruning, "pruning")?.0.encode()?;
            give(out_message, "out_message", orcmeta_buffer(message.into()))
        })
    }
}

/// Reads an `orcmeta.v1.PruneResult` message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_pruning_decode(
    message: orcmeta_bytes,
    out_pruning: *mut *mut orcmeta_pruning,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            give(
                out_pruning,
                "out_pruning",
                orcmeta_pruning(Pruning::decode(message.get("message")?)?),
            )
        })
    }
}

/// Returns the heap memory that `pruning` holds; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_pruning_memory_bytes(pruning: *const orcmeta_pruning) -> usize {
    // SAFETY: the header's conventions.
    unsafe { pruning.as_ref() }.map_or(0, |pruning| pruning.0.memory_bytes())
}

/// Frees `pruning`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_pruning_free(pruning: *mut orcmeta_pruning) {
    // SAFETY: the header's conventions.
    unsafe { release(pruning) }
}
