//! The C calls that give the keys and values which a writer added to its file.

use super::orcmeta_tail;
use crate::Status;
use crate::ffi::boundary::{borrow, fill, give, guard, page_start, release, store};
use crate::ffi::buffer::orcmeta_bytes;
use crate::ffi::error::orcmeta_error;
use crate::tail::UserMetadata;

/// The keys and values that the writing application stored, in file order. Immutable.
pub struct orcmeta_user_metadata(pub(in crate::ffi) UserMetadata);

/// A key and its value; neither need be UTF-8.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct orcmeta_pair {
    pub key: orcmeta_bytes,
    pub value: orcmeta_bytes,
}

impl From<(&[u8], &[u8])> for orcmeta_pair {
    fn from((key, value): (&[u8], &[u8])) -> Self {
        Self { key: key.into(), value: value.into() }
    }
}

/// Gives the keys and values that the writer added to the file. A tail decodes them once, on the
/// first call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_user_metadata(
    tail: *const orcmeta_tail,
    out_metadata: *mut *mut orcmeta_user_metadata,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let metadata = borrow(tail, "tail")?.0.user_metadata()?.clone();
            give(out_metadata, "out_metadata", orcmeta_user_metadata(metadata))
        })
    }
}

/// Returns the number of items; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_user_metadata_count(
    metadata: *const orcmeta_user_metadata,
) -> u32 {
    // SAFETY: the header's conventions.
    unsafe { metadata.as_ref() }.map_or(0, |metadata| metadata.0.len() as u32)
}

/// Fills `out` with the items, from number `start`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_user_metadata_items(
    metadata: *const orcmeta_user_metadata,
    start: u64,
    out: *mut orcmeta_pair,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let metadata = &borrow(metadata, "metadata")?.0;
            let start = page_start(start, metadata.len(), "items")?;
            fill(out, capacity, out_count, metadata.items(start).map(orcmeta_pair::from))
        })
    }
}

/// Finds the value of the first item with exactly this key, or returns `ORCMETA_NOT_FOUND`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_user_metadata_find(
    metadata: *const orcmeta_user_metadata,
    key: orcmeta_bytes,
    out_value: *mut orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let value = borrow(metadata, "metadata")?.0.get(key.get("key")?)?;
            store(out_value, "out_value", value.into())
        })
    }
}

/// Returns the heap memory that `metadata` keeps alive; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_user_metadata_memory_bytes(
    metadata: *const orcmeta_user_metadata,
) -> usize {
    // SAFETY: the header's conventions.
    unsafe { metadata.as_ref() }.map_or(0, |metadata| metadata.0.memory_bytes())
}

/// Frees `metadata`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_user_metadata_free(metadata: *mut orcmeta_user_metadata) {
    // SAFETY: the header's conventions.
    unsafe { release(metadata) }
}
