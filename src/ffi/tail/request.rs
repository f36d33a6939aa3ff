//! Reads that the caller makes, with its own asynchronous I/O.

use super::{orcmeta_options, orcmeta_tail};
use crate::Status;
use crate::ffi::boundary::{borrow, borrow_mut, give, guard, release, store};
use crate::ffi::buffer::orcmeta_bytes;
use crate::ffi::error::orcmeta_error;
use crate::tail::Request;

/// The reads that a tail still needs; it does no I/O itself. Loop: `orcmeta_request_wanted`, read
/// that range, `orcmeta_request_supply`; once the range is empty, `orcmeta_request_finish`.
pub struct orcmeta_request(Request);

/// `length` bytes, rows or stripes from `start`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct orcmeta_range {
    pub start: u64,
    pub length: u64,
}

impl From<std::ops::Range<u64>> for orcmeta_range {
    fn from(range: std::ops::Range<u64>) -> Self {
        Self { start: range.start, length: range.end - range.start }
    }
}

impl From<&std::ops::Range<u64>> for orcmeta_range {
    fn from(range: &std::ops::Range<u64>) -> Self {
        range.clone().into()
    }
}

/// Starts opening a file of `file_length` bytes. Calls that need the stripe statistics of the
/// resulting tail return `ORCMETA_NEEDS_READ` unless those came with the reads already made.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_request_open(
    file_length: u64,
    options: *const orcmeta_options,
    out_request: *mut *mut orcmeta_request,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let request = Request::open(file_length, &orcmeta_options::or_default(options))?;
            give(out_request, "out_request", orcmeta_request(request))
        })
    }
}

/// Starts loading the stripe statistics of `tail`, in at most one read. Finishing the request
/// leaves them, still compressed, with every handle to that tail.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_request_statistics(
    tail: *const orcmeta_tail,
    out_request: *mut *mut orcmeta_request,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let request = Request::statistics(&borrow(tail, "tail")?.0)?;
            give(out_request, "out_request", orcmeta_request(request))
        })
    }
}

/// Stores the range of the file to read next. Its length is 0 when nothing more is wanted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_request_wanted(
    request: *const orcmeta_request,
    out_range: *mut orcmeta_range,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let wanted = borrow(request, "request")?.0.wanted();
            store(out_range, "out_range", wanted.unwrap_or_default().into())
        })
    }
}

/// Hands over exactly the wanted bytes. `token` names the version of the file that they came from,
/// such as its ETag, and may be empty; one that differs from the first gives `ORCMETA_CHANGED`.
/// After a failure the same range is still wanted.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_request_supply(
    request: *mut orcmeta_request,
    bytes: orcmeta_bytes,
    token: orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            borrow_mut(request, "request")?.0.supply(bytes.get("bytes")?, token.get("token")?)
        })
    }
}

/// Gives a handle to the tail, or returns `ORCMETA_INCOMPLETE` while bytes are wanted. The request
/// must still be freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_request_finish(
    request: *const orcmeta_request,
    out_tail: *mut *mut orcmeta_tail,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            give(out_tail, "out_tail", orcmeta_tail(borrow(request, "request")?.0.finish()?))
        })
    }
}

/// Frees `request`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_request_free(request: *mut orcmeta_request) {
    // SAFETY: the header's conventions.
    unsafe { release(request) }
}
