//! What describes a transfer, and the cursors that name one.

use std::ops::Range;
use std::ptr;

use crate::ffi::boundary::{borrow, fill, give, guard, page_start, release, store};
use crate::ffi::buffer::orcmeta_bytes;
use crate::ffi::error::orcmeta_error;
use crate::ffi::tail::user_metadata::orcmeta_pair;
use crate::transfer::{ChunkCursor, Transfer};
use crate::{Quoted, Result, Status, error};

/// What all chunks of one transfer have in common. Always borrowed from another handle, never
/// freed.
pub struct orcmeta_transfer {
    _opaque: (),
}

impl orcmeta_transfer {
    pub(super) fn lend(transfer: Option<&Transfer>) -> *const Self {
        transfer.map_or(ptr::null(), |transfer| ptr::from_ref(transfer).cast())
    }

    /// # Safety
    /// `pointer` is NULL or came from [`Self::lend`], and its transfer is alive.
    unsafe fn get<'a>(pointer: *const Self) -> Result<&'a Transfer> {
        // SAFETY: the caller's promise.
        unsafe { borrow(pointer.cast(), "transfer") }
    }
}

/// The fields of an `orcmeta_transfer`. Its bytes live as long as that does.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct orcmeta_transfer_info {
    pub message_id: orcmeta_bytes,
    /// What the sender called the content; may be empty. For a tail, see
    /// `orcmeta_content_version_decode`.
    pub content_version: orcmeta_bytes,
    /// Covers the payload, its chunk size, its content version and its attributes.
    pub digest_low: u64,
    pub digest_high: u64,
    pub payload_size: u64,
    /// The payload bytes in every chunk but the last.
    pub chunk_size: u64,
    /// At least 1, even for an empty payload.
    pub chunk_count: u32,
    pub attribute_count: u32,
    pub reserved: [u64; 4],
}

/// `count` consecutive chunks, from index `first`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct orcmeta_chunk_run {
    pub first: u32,
    pub count: u32,
}

impl From<&Range<u32>> for orcmeta_chunk_run {
    fn from(run: &Range<u32>) -> Self {
        Self { first: run.start, count: run.end - run.start }
    }
}

/// Fills a page with `runs` from `start` on.
///
/// # Safety
/// As for [`fill`].
pub(super) unsafe fn fill_runs(
    runs: &[Range<u32>],
    start: u64,
    out: *mut orcmeta_chunk_run,
    capacity: usize,
    out_count: *mut usize,
) -> Result<()> {
    let runs = &runs[page_start(start, runs.len(), "runs")?..];
    // SAFETY: the caller's promise.
    unsafe { fill(out, capacity, out_count, runs.iter().map(Into::into)) }
}

/// Stores the transfer's id, size and number of chunks. It fails only for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_transfer_get_info(
    transfer: *const orcmeta_transfer,
    out_info: *mut orcmeta_transfer_info,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let transfer = orcmeta_transfer::get(transfer)?;
            let info = orcmeta_transfer_info {
                message_id: transfer.message_id().into(),
                content_version: transfer.content_version().into(),
                digest_low: transfer.digest() as u64,
                digest_high: (transfer.digest() >> 64) as u64,
                payload_size: transfer.payload_size(),
                chunk_size: transfer.chunk_size(),
                chunk_count: transfer.chunk_count(),
                attribute_count: transfer.attributes().len() as u32,
                reserved: [0; 4],
            };
            store(out_info, "out_info", info)
        })
    }
}

/// Fills `out` with the attributes, in the order in which they were set. Their keys are UTF-8.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_transfer_attributes(
    transfer: *const orcmeta_transfer,
    start: u64,
    out: *mut orcmeta_pair,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    let lend = |(name, value): (&str, &[u8])| (name.as_bytes(), value).into();
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let attributes = orcmeta_transfer::get(transfer)?.attributes();
            let start = page_start(start, attributes.len(), "attributes")?;
            fill(out, capacity, out_count, attributes.skip(start).map(lend))
        })
    }
}

/// Finds the value of the attribute called `name`, or returns `ORCMETA_NOT_FOUND`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_transfer_find_attribute(
    transfer: *const orcmeta_transfer,
    name: orcmeta_bytes,
    out_value: *mut orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (transfer, name) = (orcmeta_transfer::get(transfer)?, name.get("name")?);
            let value = str::from_utf8(name).ok().and_then(|name| transfer.attribute(name));
            let absent = || error!(NotFound, "the transfer has no attribute {}", Quoted(name));
            store(out_value, "out_value", value.ok_or_else(absent)?.into())
        })
    }
}

/// A decoded chunk cursor, for finding out which content a resend request is about. Senders take
/// the cursor's bytes as they are. Immutable.
pub struct orcmeta_chunk_cursor(ChunkCursor);

/// Reads a chunk cursor, to see which transfer and chunks it asks for. Returns `ORCMETA_CORRUPT`
/// for bytes that are cut, damaged or no cursor.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_chunk_cursor_decode(
    cursor: orcmeta_bytes,
    out_cursor: *mut *mut orcmeta_chunk_cursor,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let cursor = ChunkCursor::decode(cursor.get("cursor")?)?;
            give(out_cursor, "out_cursor", orcmeta_chunk_cursor(cursor))
        })
    }
}

/// Returns the transfer that the cursor names; NULL for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_chunk_cursor_transfer(
    cursor: *const orcmeta_chunk_cursor,
) -> *const orcmeta_transfer {
    // SAFETY: the header's conventions.
    orcmeta_transfer::lend(unsafe { cursor.as_ref() }.map(|cursor| cursor.0.transfer()))
}

/// Fills `out` with the runs of chunks that the cursor asks for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_chunk_cursor_missing(
    cursor: *const orcmeta_chunk_cursor,
    start: u64,
    out: *mut orcmeta_chunk_run,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            fill_runs(borrow(cursor, "cursor")?.0.missing(), start, out, capacity, out_count)
        })
    }
}

/// Frees `cursor`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_chunk_cursor_free(cursor: *mut orcmeta_chunk_cursor) {
    // SAFETY: the header's conventions.
    unsafe { release(cursor) }
}
