//! Bytes that cross the boundary, borrowed or owned.

use std::ptr;

use bytes::Bytes;

use super::boundary::{array, release};
use crate::Result;

/// Borrowed bytes, not NUL-terminated. If `length` is 0, `data` may be NULL and must not be read.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct orcmeta_bytes {
    pub data: *const u8,
    pub length: usize,
}

impl orcmeta_bytes {
    /// No value, as opposed to an empty one.
    pub(super) fn absent() -> Self {
        Self { data: ptr::null(), length: 0 }
    }

    /// # Safety
    /// A non-NULL `data` is readable for `length` bytes.
    pub unsafe fn get<'a>(self, name: &str) -> Result<&'a [u8]> {
        // SAFETY: the caller's promise.
        unsafe { array(self.data, self.length, name) }
    }

    /// A copy of a name, a path or a token.
    ///
    /// # Safety
    /// As for [`orcmeta_bytes::get`].
    pub(super) unsafe fn to_name(self, name: &str) -> Result<Vec<u8>> {
        // SAFETY: the caller's promise.
        let bytes = unsafe { self.get(name) }?;
        crate::memory::check_name(bytes, name).map(|()| bytes.to_vec())
    }
}

impl From<&[u8]> for orcmeta_bytes {
    fn from(bytes: &[u8]) -> Self {
        Self { data: bytes.as_ptr(), length: bytes.len() }
    }
}

impl From<Option<&[u8]>> for orcmeta_bytes {
    fn from(bytes: Option<&[u8]>) -> Self {
        bytes.map_or(Self::absent(), Self::from)
    }
}

/// Bytes that the library made for the caller. Immutable.
pub struct orcmeta_buffer(pub(super) Bytes);

/// Returns the contents of `buffer`, valid until `buffer` is freed; empty for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_buffer_bytes(buffer: *const orcmeta_buffer) -> orcmeta_bytes {
    // SAFETY: the header's conventions.
    unsafe { buffer.as_ref() }.map(|buffer| &buffer.0[..]).into()
}

/// Frees `buffer`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_buffer_free(buffer: *mut orcmeta_buffer) {
    // SAFETY: the header's conventions.
    unsafe { release(buffer) }
}
