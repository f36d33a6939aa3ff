//! Receivers of one transfer, and the payloads that they yield.

use std::ffi::{CString, c_char};
use std::ptr;

use super::description::{fill_runs, orcmeta_chunk_run, orcmeta_transfer};
use super::options::orcmeta_receiver_options;
use super::sink::orcmeta_sink;
use crate::ffi::boundary::{borrow, borrow_mut, c_path, give, guard, into_handle, output, release};
use crate::ffi::buffer::{orcmeta_buffer, orcmeta_bytes};
use crate::ffi::error::orcmeta_error;
use crate::memory::Gather;
use crate::transfer::{Payload, Progress, Receiver};
use crate::{Result, Status, error};

/// Puts one payload together from chunks in any order, duplicates included. The first sound chunk
/// decides which. Its memory follows the bytes that have arrived, not the size that they declare.
pub struct orcmeta_receiver(Receiver);

/// A complete and verified payload. Immutable.
#[derive(Clone)]
pub struct orcmeta_payload(pub(in crate::ffi) Payload, Option<CString>);

impl From<Payload> for orcmeta_payload {
    fn from(payload: Payload) -> Self {
        let path = payload.path().map(|path| CString::new(path.as_os_str().as_encoded_bytes()));
        Self(payload, path.and_then(|path| path.ok()))
    }
}

/// What became of a sound chunk.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum orcmeta_progress {
    /// It was new, and others are still missing.
    Accepted = 0,
    /// It had arrived before.
    Duplicate = 1,
    /// It was the last one missing, and the payload matches its digest.
    Complete = 2,
}

/// # Safety
/// The header's conventions.
unsafe fn give_receiver(
    receiver: Receiver,
    options: *const orcmeta_receiver_options,
    out_receiver: *mut *mut orcmeta_receiver,
) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        let options = options.as_ref().copied().unwrap_or_default();
        let receiver = receiver.with_max_memory_bytes(options.max_memory_bytes);
        give(out_receiver, "out_receiver", orcmeta_receiver(receiver))
    }
}

/// Makes a receiver that keeps the payload in memory.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_receiver_create(
    options: *const orcmeta_receiver_options,
    out_receiver: *mut *mut orcmeta_receiver,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || give_receiver(Receiver::new(), options, out_receiver)) }
}

/// Makes a receiver that puts the payload in a file. It writes to a hidden file beside `path`,
/// which `orcmeta_receiver_finish` syncs and renames, and which `orcmeta_receiver_free` otherwise
/// removes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_receiver_to_file(
    path: *const c_char,
    options: *const orcmeta_receiver_options,
    out_receiver: *mut *mut orcmeta_receiver,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            give_receiver(Receiver::to_file(c_path(path, "path")?)?, options, out_receiver)
        })
    }
}

/// Makes a receiver that writes the payload to `sink`, which is copied. Its context is released
/// even if this fails.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_receiver_to_sink(
    sink: *const orcmeta_sink,
    options: *const orcmeta_receiver_options,
    out_receiver: *mut *mut orcmeta_receiver,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let sink = borrow(sink, "sink")?.adopt()?;
            let sink = sink.ok_or_else(|| error!(InvalidArgument, "`write_at` is NULL"))?;
            give_receiver(Receiver::to_sink(sink), options, out_receiver)
        })
    }
}

/// Takes one encoded chunk. A failure costs that chunk alone, and the receiver goes on:
/// `ORCMETA_DAMAGED` if it is cut or fails its checksum, `ORCMETA_CHANGED` if it is of other
/// content, `ORCMETA_LIMIT_EXCEEDED` if its payload is too large. Only when the whole payload
/// fails its digest, which is `ORCMETA_DAMAGED` too, are all chunks missing again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_receiver_push(
    receiver: *mut orcmeta_receiver,
    chunk: orcmeta_bytes,
    out_progress: *mut orcmeta_progress,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let out_progress = output(out_progress, "out_progress")?;
            let progress = borrow_mut(receiver, "receiver")?.0.push(chunk.get("chunk")?)?;
            out_progress.write(match progress {
                Progress::Accepted => orcmeta_progress::Accepted,
                Progress::Duplicate => orcmeta_progress::Duplicate,
                Progress::Complete => orcmeta_progress::Complete,
            });
            Ok(())
        })
    }
}

/// Returns the description of what is being received; NULL until a sound chunk has arrived, and for
/// NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_receiver_transfer(
    receiver: *const orcmeta_receiver,
) -> *const orcmeta_transfer {
    // SAFETY: the header's conventions.
    orcmeta_transfer::lend(unsafe { receiver.as_ref() }.and_then(|receiver| receiver.0.transfer()))
}

/// Says whether every chunk has arrived and the payload is verified; false for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_receiver_is_complete(receiver: *const orcmeta_receiver) -> bool {
    // SAFETY: the header's conventions.
    unsafe { receiver.as_ref() }.is_some_and(|receiver| receiver.0.is_complete())
}

/// Fills `out` with the runs of chunks that are missing. There are none until a sound chunk has
/// arrived.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_receiver_missing(
    receiver: *const orcmeta_receiver,
    start: u64,
    out: *mut orcmeta_chunk_run,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let runs = borrow(receiver, "receiver")?.0.missing_runs().try_vec()?;
            fill_runs(&runs, start, out, capacity, out_count)
        })
    }
}

/// Gives a cursor that asks for just the missing chunks, for `orcmeta_sender_resume` or
/// `orcmeta_sender_answer`. Returns `ORCMETA_INCOMPLETE` until a sound chunk has arrived.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_receiver_cursor(
    receiver: *const orcmeta_receiver,
    out_cursor: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let cursor = borrow(receiver, "receiver")?.0.cursor();
            let cursor = cursor.ok_or_else(|| error!(Incomplete, "no sound chunk has arrived"))?;
            give(out_cursor, "out_cursor", orcmeta_buffer(cursor.encode().into()))
        })
    }
}

/// Hands the payload over without copying it, or commits the file or sink. It succeeds once. While
/// chunks are missing it returns `ORCMETA_INCOMPLETE`, naming them, and the receiver can go on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_receiver_finish(
    receiver: *mut orcmeta_receiver,
    out_payload: *mut *mut orcmeta_payload,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let out_payload = output(out_payload, "out_payload")?;
            let payload = borrow_mut(receiver, "receiver")?.0.finish()?;
            out_payload.write(into_handle(payload.into()));
            Ok(())
        })
    }
}

/// Returns the heap memory that `receiver` holds; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_receiver_memory_bytes(receiver: *const orcmeta_receiver) -> usize {
    // SAFETY: the header's conventions.
    unsafe { receiver.as_ref() }
        .map_or(0, |receiver| size_of_val(receiver) + receiver.0.memory_bytes())
}

/// Frees `receiver`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_receiver_free(receiver: *mut orcmeta_receiver) {
    // SAFETY: the header's conventions.
    unsafe { release(receiver) }
}

/// Returns the payload's bytes. `data` is NULL if it went to a file or sink, and for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_payload_bytes(payload: *const orcmeta_payload) -> orcmeta_bytes {
    // SAFETY: the header's conventions.
    unsafe { payload.as_ref() }.and_then(|payload| payload.0.bytes()).map(|it| &it[..]).into()
}

/// Returns the path of the file that the payload went to. NULL if it went to none, and for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_payload_path(payload: *const orcmeta_payload) -> *const c_char {
    // SAFETY: the header's conventions.
    let path = unsafe { payload.as_ref() }.and_then(|payload| payload.1.as_deref());
    path.map_or(ptr::null(), |path| path.as_ptr())
}

/// Returns the payload's id, size and attributes; NULL for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_payload_transfer(
    payload: *const orcmeta_payload,
) -> *const orcmeta_transfer {
    // SAFETY: the header's conventions.
    orcmeta_transfer::lend(unsafe { payload.as_ref() }.map(|payload| payload.0.transfer()))
}

/// Makes another handle to the same bytes, to keep a payload after its events are freed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_payload_share(
    payload: *const orcmeta_payload,
    out_payload: *mut *mut orcmeta_payload,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || give(out_payload, "out_payload", borrow(payload, "payload")?.clone()))
    }
}

/// Returns the heap memory that `payload` holds or shares; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_payload_memory_bytes(payload: *const orcmeta_payload) -> usize {
    // SAFETY: the header's conventions.
    unsafe { payload.as_ref() }.map_or(0, |payload| size_of_val(payload) + payload.0.memory_bytes())
}

/// Frees `payload`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_payload_free(payload: *mut orcmeta_payload) {
    // SAFETY: the header's conventions.
    unsafe { release(payload) }
}
