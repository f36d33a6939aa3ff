//! Opening a tail from a path, a source or bytes.

use std::ffi::c_char;

use super::orcmeta_options;
use crate::Status;
use crate::ffi::boundary::{borrow, c_path, give, guard, release};
use crate::ffi::buffer::{orcmeta_buffer, orcmeta_bytes};
use crate::ffi::error::orcmeta_error;
use crate::ffi::source::orcmeta_source;
use crate::memory::copied;
use crate::tail::Tail;

/// An open ORC tail. Immutable: threads may share it. Opening reads the postscript and the footer;
/// every view is decoded when it is first asked for, so a damaged part fails only its own view.
pub struct orcmeta_tail(pub(in crate::ffi) Tail);

/// Opens the local file at `path`.
///
/// The tail holds no file descriptor. It pins the file's identity, so a later read of its stripe
/// statistics returns `ORCMETA_CHANGED` if the file was modified or replaced meanwhile.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_open_path(
    path: *const c_char,
    options: *const orcmeta_options,
    out_tail: *mut *mut orcmeta_tail,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let tail =
                Tail::open_path(c_path(path, "path")?, &orcmeta_options::or_default(options))?;
            give(out_tail, "out_tail", orcmeta_tail(tail))
        })
    }
}

/// Opens the whole file in `source`, a buffer or a callback for example.
///
/// Opening takes at most two reads (three for a format 0.11 file with a large footer), and the
/// stripe statistics one more, when they are first asked for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_open(
    source: *const orcmeta_source,
    options: *const orcmeta_options,
    out_tail: *mut *mut orcmeta_tail,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let tail =
                Tail::open(&borrow(source, "source")?.0, &orcmeta_options::or_default(options))?;
            give(out_tail, "out_tail", orcmeta_tail(tail))
        })
    }
}

/// Opens a copy of `suffix`, the last bytes of a file of `file_length`. They must include the
/// footer. If they stop short of the stripe statistics, asking for those gives
/// `ORCMETA_UNAVAILABLE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_open_suffix(
    suffix: orcmeta_bytes,
    file_length: u64,
    options: *const orcmeta_options,
    out_tail: *mut *mut orcmeta_tail,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let suffix = copied(suffix.get("suffix")?)?;
            let tail =
                Tail::open_suffix(suffix, file_length, &orcmeta_options::or_default(options))?;
            give(out_tail, "out_tail", orcmeta_tail(tail))
        })
    }
}

/// Makes another handle to the same open tail. It copies nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_share(
    tail: *const orcmeta_tail,
    out_tail: *mut *mut orcmeta_tail,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            give(out_tail, "out_tail", orcmeta_tail(borrow(tail, "tail")?.0.clone()))
        })
    }
}

/// Gives the file's own last bytes, which `orcmeta_tail_open_suffix` opens again: the whole tail if
/// `with_statistics`, and otherwise only the footer and postscript. It reads what is not in memory,
/// and may fail as `orcmeta_tail_stripe_statistics` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_stored_bytes(
    tail: *const orcmeta_tail,
    with_statistics: bool,
    out_bytes: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let stored = borrow(tail, "tail")?.0.read_stored_bytes(with_statistics)?;
            give(out_bytes, "out_bytes", orcmeta_buffer(stored))
        })
    }
}

/// Says whether the whole stored tail is in memory, so that no call on it reads anything; false for
/// NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_holds_statistics(tail: *const orcmeta_tail) -> bool {
    // SAFETY: the header's conventions.
    unsafe { tail.as_ref() }.is_some_and(|tail| tail.0.holds_statistics())
}

/// Returns the heap memory that the tail holds, which grows as it loads views; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_memory_bytes(tail: *const orcmeta_tail) -> usize {
    // SAFETY: the header's conventions.
    unsafe { tail.as_ref() }.map_or(0, |tail| tail.0.memory_bytes())
}

/// Frees `tail`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_free(tail: *mut orcmeta_tail) {
    // SAFETY: the header's conventions.
    unsafe { release(tail) }
}
