//! Sources: a path, a buffer or a `read_at` callback.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use bytes::Bytes;

use super::boundary::{c_path, give, guard, release};
use super::buffer::orcmeta_bytes;
use super::error::orcmeta_error;
use crate::source::{ReadAt, Source};
use crate::{Result, Status, ensure, error};

/// Where the bytes of a file or payload come from. Immutable. Whatever is made from a source keeps
/// it alive, so the handle may be freed at once.
pub struct orcmeta_source(pub(super) Source);

/// Fills all `length` bytes of `buffer` from `offset` and returns `ORCMETA_OK`. Return
/// `ORCMETA_CHANGED` if the content was replaced (pin reads to an ETag or generation where the
/// store has one), `ORCMETA_NOT_FOUND` if it is gone, and anything else for another failure.
///
/// It runs within any call that needs the bytes, until the source's `release` is called: on several
/// threads at once if they share a handle, and for a cached tail long after the call that opened
/// it.
pub type orcmeta_read_at = Option<
    unsafe extern "C" fn(context: *mut c_void, offset: u64, buffer: *mut u8, length: usize) -> i32,
>;

/// Called exactly once, when the library no longer needs `context`: within the call that frees,
/// evicts or replaces the last thing to use it, or within the call that was given it, if that
/// fails.
pub type orcmeta_release = Option<unsafe extern "C" fn(context: *mut c_void)>;

/// A caller's pointer and the callback that releases it.
pub(super) struct Context {
    pub(super) pointer: *mut c_void,
    pub(super) release: orcmeta_release,
}

// SAFETY: the header tells callers on which threads their callbacks run.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Drop for Context {
    fn drop(&mut self) {
        if let Some(release) = self.release {
            // SAFETY: the caller supplied the pair, and this runs once.
            unsafe { release(self.pointer) }
        }
    }
}

struct Lent {
    bytes: &'static [u8],
    _context: Context,
}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        self.bytes
    }
}

struct Callback {
    read_at: unsafe extern "C" fn(*mut c_void, u64, *mut u8, usize) -> i32,
    context: Context,
}

impl ReadAt for Callback {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let length = buffer.len();
        // SAFETY: the caller supplied the pair, and `buffer` is writable for `length` bytes.
        let code =
            unsafe { (self.read_at)(self.context.pointer, offset, buffer.as_mut_ptr(), length) };
        ensure!(
            code != Status::Changed as i32,
            Changed,
            "the read_at callback reports that the content was replaced"
        );
        ensure!(
            code != Status::NotFound as i32,
            NotFound,
            "the read_at callback reports that the content does not exist"
        );
        ensure!(
            code == Status::Ok as i32,
            Io,
            "the read_at callback returned {code} for {length} bytes at offset {offset}"
        );
        Ok(())
    }
}

/// The local file at `path`, as it is now. The source holds no file descriptor; reading it after
/// the file was modified or replaced returns `ORCMETA_CHANGED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_source_from_path(
    path: *const c_char,
    out_source: *mut *mut orcmeta_source,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let source = Source::from_path(c_path(path, "path")?)?;
            give(out_source, "out_source", orcmeta_source(source))
        })
    }
}

/// The caller's `bytes`. If `release` is NULL they are copied. Otherwise they are used in place and
/// must stay unchanged until `release(context)` is called.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_source_from_buffer(
    bytes: orcmeta_bytes,
    release: orcmeta_release,
    context: *mut c_void,
    out_source: *mut *mut orcmeta_source,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    let context = Context { pointer: context, release };
    // SAFETY: the header's conventions; lent bytes live until `context` is dropped.
    unsafe {
        guard(out_error, || {
            let bytes = bytes.get("bytes")?;
            let bytes = match release {
                Some(_) => Bytes::from_owner(Lent { bytes, _context: context }),
                None => crate::memory::copied(bytes)?,
            };
            give(out_source, "out_source", orcmeta_source(Source::from_bytes(bytes)))
        })
    }
}

/// `length` bytes behind `read_at`. Each read is taken to be slow, so the library makes few and
/// large ones. `release` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_source_from_callback(
    length: u64,
    read_at: orcmeta_read_at,
    release: orcmeta_release,
    context: *mut c_void,
    out_source: *mut *mut orcmeta_source,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    let context = Context { pointer: context, release };
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let read_at = read_at.ok_or_else(|| error!(InvalidArgument, "`read_at` is NULL"))?;
            let source = Source::from_reader(Arc::new(Callback { read_at, context }), length);
            give(out_source, "out_source", orcmeta_source(source))
        })
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_source_free(source: *mut orcmeta_source) {
    // SAFETY: the header's conventions.
    unsafe { release(source) }
}
