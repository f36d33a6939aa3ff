//! The C calls that cut a payload into chunks, and resume that from a cursor.

use std::ffi::c_void;

use super::callback_result;
use super::description::{fill_runs, orcmeta_chunk_run, orcmeta_transfer};
use super::options::orcmeta_sender_options;
use crate::ffi::boundary::{borrow, give, guard, output, output_array, release};
use crate::ffi::buffer::{orcmeta_buffer, orcmeta_bytes};
use crate::ffi::error::orcmeta_error;
use crate::ffi::source::orcmeta_source;
use crate::transfer::{ChunkCursor, Sender};
use crate::{Status, error};

/// Makes the chunks of one transfer: encoded `orcmeta.v1.Chunk` messages, any of them at any time.
/// It keeps its source and 16 bytes for each chunk. Immutable.
pub struct orcmeta_sender(pub(in crate::ffi) Sender);

/// Takes chunk `index`, which is valid only during the call, and returns `ORCMETA_OK` to go on.
pub type orcmeta_deliver =
    Option<unsafe extern "C" fn(context: *mut c_void, index: u32, chunk: orcmeta_bytes) -> i32>;

/// Starts a transfer of all of `source`, which is read once now, to hash it, and again for each
/// chunk.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_create(
    source: *const orcmeta_source,
    options: *const orcmeta_sender_options,
    out_sender: *mut *mut orcmeta_sender,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let source = borrow(source, "source")?.0.clone();
            let sender = Sender::new(source, &orcmeta_sender_options::or_default(options))?;
            give(out_sender, "out_sender", orcmeta_sender(sender))
        })
    }
}

/// Continues the transfer that `cursor` names, in any process, with any compression and threads.
/// The id, chunk size and attributes are the cursor's. Returns `ORCMETA_CHANGED` if `source` has
/// other bytes, or if `options` set a content version or attribute that the cursor does not have.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_resume(
    source: *const orcmeta_source,
    cursor: orcmeta_bytes,
    options: *const orcmeta_sender_options,
    out_sender: *mut *mut orcmeta_sender,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let source = borrow(source, "source")?.0.clone();
            let cursor = ChunkCursor::decode(cursor.get("cursor")?)?;
            let options = orcmeta_sender_options::or_default(options);
            give(
                out_sender,
                "out_sender",
                orcmeta_sender(Sender::resume(source, &cursor, &options)?),
            )
        })
    }
}

/// Makes a sender of just the chunks that `cursor` asks for, without hashing the source
/// again. Returns `ORCMETA_CHANGED` if the cursor is for other content.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_answer(
    sender: *const orcmeta_sender,
    cursor: orcmeta_bytes,
    out_sender: *mut *mut orcmeta_sender,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let cursor = ChunkCursor::decode(cursor.get("cursor")?)?;
            let answer = borrow(sender, "sender")?.0.answer(&cursor)?;
            give(out_sender, "out_sender", orcmeta_sender(answer))
        })
    }
}

/// Returns the id, size and chunk count of what `sender` sends; NULL for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_transfer(
    sender: *const orcmeta_sender,
) -> *const orcmeta_transfer {
    // SAFETY: the header's conventions.
    orcmeta_transfer::lend(unsafe { sender.as_ref() }.map(|sender| sender.0.transfer()))
}

/// Returns the size of a buffer that holds any chunk of `sender`; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_max_chunk_bytes(sender: *const orcmeta_sender) -> usize {
    // SAFETY: the header's conventions.
    unsafe { sender.as_ref() }.map_or(0, |sender| sender.0.max_chunk_bytes())
}

/// Fills `out` with the runs of chunks to send: all chunks, or those that a cursor asked for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_wanted(
    sender: *const orcmeta_sender,
    start: u64,
    out: *mut orcmeta_chunk_run,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            fill_runs(borrow(sender, "sender")?.0.wanted(), start, out, capacity, out_count)
        })
    }
}

/// Writes chunk `index` into `out` and stores its length. A stored chunk's data is read straight
/// into place. `orcmeta_sender_max_chunk_bytes` is always enough room; less may give
/// `ORCMETA_BUFFER_TOO_SMALL`. Returns `ORCMETA_CHANGED` if the source has changed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_chunk(
    sender: *const orcmeta_sender,
    index: u32,
    out: *mut u8,
    capacity: usize,
    out_length: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (sender, out_length) =
                (borrow(sender, "sender")?, output(out_length, "out_length")?);
            let out = output_array(out, capacity, "out")?;
            out_length.write(sender.0.chunk_into_uninit(index, out)?);
            Ok(())
        })
    }
}

/// Calls `deliver` with each wanted chunk, in order and on this thread. If it returns anything but
/// `ORCMETA_OK`, the call ends with `ORCMETA_IO`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_send(
    sender: *const orcmeta_sender,
    deliver: orcmeta_deliver,
    context: *mut c_void,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let deliver = deliver.ok_or_else(|| error!(InvalidArgument, "`deliver` is NULL"))?;
            let deliver = |index, chunk: &[u8]| {
                callback_result("deliver", deliver(context, index, chunk.into()))
            };
            borrow(sender, "sender")?.0.send(deliver)
        })
    }
}

/// Gives a cursor for the wanted chunks from index `next` on, for `orcmeta_sender_resume`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_cursor(
    sender: *const orcmeta_sender,
    next: u32,
    out_cursor: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let cursor = borrow(sender, "sender")?.0.cursor(next)?;
            give(out_cursor, "out_cursor", orcmeta_buffer(cursor.encode().into()))
        })
    }
}

/// Returns the heap memory that `sender` holds, without its source; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_memory_bytes(sender: *const orcmeta_sender) -> usize {
    // SAFETY: the header's conventions.
    unsafe { sender.as_ref() }.map_or(0, |sender| size_of_val(sender) + sender.0.memory_bytes())
}

/// Frees `sender`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_free(sender: *mut orcmeta_sender) {
    // SAFETY: the header's conventions.
    unsafe { release(sender) }
}
