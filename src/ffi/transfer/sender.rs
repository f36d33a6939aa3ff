//! Senders and their options.

use std::borrow::Cow;
use std::ffi::{c_char, c_void};

use super::description::{fill_runs, orcmeta_chunk_run, orcmeta_transfer};
use super::{callback_result, set};
use crate::ffi::boundary::{
    borrow, c_string, give, guard, into_handle, output, output_array, release,
};
use crate::ffi::buffer::{orcmeta_buffer, orcmeta_bytes};
use crate::ffi::error::orcmeta_error;
use crate::ffi::source::orcmeta_source;
use crate::memory::copied;
use crate::transfer::{ChunkCursor, Compression, Sender, SenderOptions};
use crate::{Quoted, Status, error};

/// Compress each chunk with zstd, unless the payload is a tail that is compressed already.
pub const ORCMETA_CHUNKS_AUTO: u32 = 0;
/// Send the bytes as they are.
pub const ORCMETA_CHUNKS_STORED: u32 = 1;
/// Compress each chunk alone with zstd. One that does not shrink is stored.
pub const ORCMETA_CHUNKS_ZSTD: u32 = 2;

/// How a sender cuts and labels a payload. Lengths and levels are checked when it is made.
#[derive(Default)]
pub struct orcmeta_sender_options(pub(in crate::ffi) SenderOptions);

impl orcmeta_sender_options {
    /// # Safety
    /// `options` is NULL, for the defaults, or live.
    pub(in crate::ffi) unsafe fn or_default<'a>(options: *const Self) -> Cow<'a, SenderOptions> {
        // SAFETY: the caller's promise.
        unsafe { options.as_ref() }.map_or_else(Cow::default, |options| Cow::Borrowed(&options.0))
    }
}

/// Makes the chunks of one transfer: encoded `orcmeta.v1.Chunk` messages, any of them at any time.
/// It keeps its source and 16 bytes for each chunk. Immutable.
pub struct orcmeta_sender(pub(in crate::ffi) Sender);

/// Takes chunk `index`, which is valid only during the call, and returns `ORCMETA_OK` to go on.
/// It must not throw or `longjmp`.
pub type orcmeta_deliver =
    Option<unsafe extern "C" fn(context: *mut c_void, index: u32, chunk: orcmeta_bytes) -> i32>;

/// Options with the defaults.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_sender_options_new() -> *mut orcmeta_sender_options {
    into_handle(orcmeta_sender_options::default())
}

/// Bounds each whole encoded chunk. The default, 900 KiB, passes gRPC and Kafka as they come. A
/// resumed transfer keeps its chunk size, which is checked against this only if it was set.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_set_max_message_bytes(
    options: *mut orcmeta_sender_options,
    bytes: usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        set(options, out_error, |options| {
            options.0.max_message_bytes = Some(bytes);
            Ok(())
        })
    }
}

/// One of the `ORCMETA_CHUNKS_` values; the default is `ORCMETA_CHUNKS_AUTO`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_set_compression(
    options: *mut orcmeta_sender_options,
    compression: u32,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        set(options, out_error, |options| {
            options.0.compression = match compression {
                ORCMETA_CHUNKS_AUTO => Compression::Auto,
                ORCMETA_CHUNKS_STORED => Compression::Stored,
                ORCMETA_CHUNKS_ZSTD => Compression::Zstd,
                other => {
                    return Err(error!(InvalidArgument, "{other} is no ORCMETA_CHUNKS_ value"));
                }
            };
            Ok(())
        })
    }
}

/// Up to 22, and negative for more speed; the default is 1.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_set_zstd_level(
    options: *mut orcmeta_sender_options,
    level: i32,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        set(options, out_error, |options| {
            options.0.zstd_level = level;
            Ok(())
        })
    }
}

/// How many threads, yours included, `orcmeta_sender_send` compresses on: 1 (default) to 64.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_set_threads(
    options: *mut orcmeta_sender_options,
    threads: u32,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        set(options, out_error, |options| {
            options.0.threads = crate::threads::checked(threads.into())?;
            Ok(())
        })
    }
}

/// At most 256 bytes. Give a retry the id of the first attempt, so that an assembler delivers it
/// once. The default, empty, gives each sender 16 random bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_set_message_id(
    options: *mut orcmeta_sender_options,
    id: orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        set(options, out_error, |options| {
            options.0.message_id = copied(id.get("id")?)?;
            Ok(())
        })
    }
}

/// Names the content in at most 256 bytes, such as an ETag. Chunks and cursors carry it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_set_content_version(
    options: *mut orcmeta_sender_options,
    version: orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        set(options, out_error, |options| {
            options.0.content_version = copied(version.get("version")?)?;
            Ok(())
        })
    }
}

/// Adds or replaces a value that arrives with the payload, such as its type. Every chunk carries
/// all attributes, which may take 64 KiB. `name` is UTF-8; `orcmeta.` starts the library's own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_set_attribute(
    options: *mut orcmeta_sender_options,
    name: *const c_char,
    value: orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        set(options, out_error, |options| {
            let name = c_string(name, "name")?;
            let name = str::from_utf8(name)
                .map_err(|_| error!(InvalidArgument, "the name {} is not UTF-8", Quoted(name)))?;
            options.0.attributes.set(name, copied(value.get("value")?)?);
            Ok(())
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_free(options: *mut orcmeta_sender_options) {
    // SAFETY: the header's conventions.
    unsafe { release(options) }
}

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

/// Makes a sender of just the chunks that the cursor `request` asks for, without hashing the source
/// again. Returns `ORCMETA_CHANGED` if the request is for other content.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_answer(
    sender: *const orcmeta_sender,
    request: orcmeta_bytes,
    out_sender: *mut *mut orcmeta_sender,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let request = ChunkCursor::decode(request.get("request")?)?;
            let answer = borrow(sender, "sender")?.0.answer(&request)?;
            give(out_sender, "out_sender", orcmeta_sender(answer))
        })
    }
}

/// The id, size and chunk count of what `sender` sends; NULL for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_transfer(
    sender: *const orcmeta_sender,
) -> *const orcmeta_transfer {
    // SAFETY: the header's conventions.
    orcmeta_transfer::lend(unsafe { sender.as_ref() }.map(|sender| sender.0.transfer()))
}

/// The size of a buffer that holds any chunk of `sender`; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_max_chunk_bytes(sender: *const orcmeta_sender) -> usize {
    // SAFETY: the header's conventions.
    unsafe { sender.as_ref() }.map_or(0, |sender| sender.0.max_chunk_bytes())
}

/// A page of the runs of chunks to send: all chunks, or those that a cursor asked for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_wanted(
    sender: *const orcmeta_sender,
    start: usize,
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
    // SAFETY: the header's conventions; no byte of `out` is read before it is written.
    unsafe {
        guard(out_error, || {
            let (sender, out_length) =
                (borrow(sender, "sender")?, output(out_length, "out_length")?);
            let out = output_array(out, capacity, "out")?.assume_init_mut();
            out_length.write(sender.0.chunk_into(index, out)?);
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

/// A cursor for the wanted chunks from index `next` on, for `orcmeta_sender_resume`.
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

/// The heap memory that `sender` holds, without its source; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_memory_bytes(sender: *const orcmeta_sender) -> usize {
    // SAFETY: the header's conventions.
    unsafe { sender.as_ref() }.map_or(0, |sender| size_of_val(sender) + sender.0.memory_bytes())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_free(sender: *mut orcmeta_sender) {
    // SAFETY: the header's conventions.
    unsafe { release(sender) }
}
