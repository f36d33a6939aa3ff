//! Sending a tail in chunks, and opening one that has arrived.

use crate::Status;
use crate::ffi::boundary::{borrow, give, guard};
use crate::ffi::buffer::orcmeta_bytes;
use crate::ffi::error::orcmeta_error;
use crate::ffi::tail::summary::orcmeta_content_version;
use crate::ffi::tail::{orcmeta_options, orcmeta_tail};
use crate::ffi::transfer::options::orcmeta_sender_options;
use crate::ffi::transfer::receiver::orcmeta_payload;
use crate::ffi::transfer::sender::orcmeta_sender;
use crate::tail::Tail;
use crate::transfer::ChunkCursor;

/// Starts sending the file's own last bytes: its whole tail, or only the footer and postscript.
///
/// The transfer's content version is the tail's, whatever `options` say, and
/// `ORCMETA_COMPRESSION_AUTO` compresses only the tail of an uncompressed file. May return
/// `ORCMETA_CHANGED`, `ORCMETA_NEEDS_READ` or `ORCMETA_UNAVAILABLE`, depending on how the tail was
/// opened.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_sender(
    tail: *const orcmeta_tail,
    with_statistics: bool,
    options: *const orcmeta_sender_options,
    out_sender: *mut *mut orcmeta_sender,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (tail, options) =
                (&borrow(tail, "tail")?.0, orcmeta_sender_options::or_default(options));
            let sender = tail.sender(with_statistics, &options)?;
            give(out_sender, "out_sender", orcmeta_sender(sender))
        })
    }
}

/// Continues the transfer of a tail from a chunk cursor, which may come from another process.
/// Returns `ORCMETA_CHANGED` unless `tail` has the very bytes that the transfer began with.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_resume_sender(
    tail: *const orcmeta_tail,
    cursor: orcmeta_bytes,
    options: *const orcmeta_sender_options,
    out_sender: *mut *mut orcmeta_sender,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (tail, options) =
                (&borrow(tail, "tail")?.0, orcmeta_sender_options::or_default(options));
            let cursor = ChunkCursor::decode(cursor.get("cursor")?)?;
            let sender = tail.resume_sender(&cursor, &options)?;
            give(out_sender, "out_sender", orcmeta_sender(sender))
        })
    }
}

/// Starts sending a tail as `orcmeta_tail_sender` does, but only the chunks from index `first` on.
/// Returns `ORCMETA_CHANGED` unless `version` is the tail's.
///
/// The other arguments must be those of the first attempt. If they are not, or if only the stripe
/// statistics changed, it is the receiver that refuses the chunks with `ORCMETA_CHANGED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_sender_from(
    tail: *const orcmeta_tail,
    with_statistics: bool,
    first: u32,
    version: *const orcmeta_content_version,
    options: *const orcmeta_sender_options,
    out_sender: *mut *mut orcmeta_sender,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (tail, options) =
                (&borrow(tail, "tail")?.0, orcmeta_sender_options::or_default(options));
            let version = &borrow(version, "version")?.bytes;
            let sender = tail.sender_from(with_statistics, first, version, &options)?;
            give(out_sender, "out_sender", orcmeta_sender(sender))
        })
    }
}

/// Opens a tail that was sent here. It shares the bytes of a payload in memory, and reads one that
/// went to a file. Stripe statistics that were left out are `ORCMETA_UNAVAILABLE`. A payload that
/// was not sent as a tail gives `ORCMETA_NOT_ORC`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_open_payload(
    payload: *const orcmeta_payload,
    options: *const orcmeta_options,
    out_tail: *mut *mut orcmeta_tail,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let options = orcmeta_options::or_default(options);
            let tail = Tail::from_payload(&borrow(payload, "payload")?.0, &options)?;
            give(out_tail, "out_tail", orcmeta_tail(tail))
        })
    }
}
