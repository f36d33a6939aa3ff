//! Cancelling long calls.

use std::ffi::c_void;

use crate::cancel::{Check, replace_check};

/// Returns true if the call that asks should stop. It is asked very often, so it should only read a
/// flag or a clock. It must not call the library.
pub type orcmeta_is_cancelled = Option<unsafe extern "C" fn(context: *mut c_void) -> bool>;

/// Makes the calls of this thread cancellable, until you call it again with NULL. Opening,
/// decoding, pruning, listing, planning and indexing ask `is_cancelled(context)` between their
/// steps, and give `ORCMETA_CANCELLED` once it returns true. Other threads are not affected.
/// `context` is kept, and must stay valid until the check is replaced.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_thread_set_cancel_check(
    is_cancelled: orcmeta_is_cancelled,
    context: *mut c_void,
) {
    // SAFETY: the caller keeps both valid until it replaces them.
    unsafe { replace_check(is_cancelled.map(|ask| Check::C(ask, context))) };
}
