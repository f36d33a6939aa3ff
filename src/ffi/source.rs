//! Sources: a path, a buffer or a `read_at` callback.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use bytes::Bytes;

use super::boundary::{c_path, give, guard, release};
use super::buffer::orcmeta_bytes;
use super::error::{callback_outcome, orcmeta_error};
use crate::source::{ReadAt, Source};
use crate::{Result, Status, error};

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

/// Reads as an `orcmeta_read_at` does, and can say why it failed: it may store an error from
/// `orcmeta_error_new` or any other call in `*out_error`. The library frees that error, and the
/// call that needed the bytes fails with its message.
pub type orcmeta_read = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        offset: u64,
        buffer: *mut u8,
        length: usize,
        out_error: *mut *mut orcmeta_error,
    ) -> i32,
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

impl Context {
    /// The caller's `bytes`: in place if this can release them, and else a copy.
    ///
    /// # Safety
    /// `bytes` are readable, and if there is a `release`, stay so until it is called.
    pub(super) unsafe fn lend(self, bytes: orcmeta_bytes) -> Result<Bytes> {
        // SAFETY: the caller's promise.
        let bytes = unsafe { bytes.get("bytes") }?;
        match self.release {
            Some(_) => Ok(Bytes::from_owner(Lent { bytes, _context: self })),
            None => crate::memory::copied(bytes),
        }
    }
}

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

/// A read callback of either kind, which `call` gives the arguments of an [`orcmeta_read`].
struct Callback<F> {
    call: F,
    context: Context,
}

impl<F> ReadAt for Callback<F>
where
    F: Fn(*mut c_void, u64, *mut u8, usize, *mut *mut orcmeta_error) -> i32 + Send + Sync,
{
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let (context, length) = (self.context.pointer, buffer.len());
        let call = |error| (self.call)(context, offset, buffer.as_mut_ptr(), length, error);
        // SAFETY: the header tells callbacks what they may store.
        unsafe { callback_outcome(call, |code| describe_failure(code, offset, length)) }.0
    }
}

fn describe_failure(code: i32, offset: u64, length: usize) -> String {
    if code == Status::Changed as i32 {
        "the read_at callback reports that the content was replaced".into()
    } else if code == Status::NotFound as i32 {
        "the read_at callback reports that the content does not exist".into()
    } else {
        format!("the read_at callback returned {code} for {length} bytes at offset {offset}")
    }
}

/// Makes a source of the local file at `path`, as it is now. The source holds no file descriptor;
/// reading it after the file was modified or replaced returns `ORCMETA_CHANGED`.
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

/// Makes a source of `bytes` in memory. If `release` is NULL they are copied. Otherwise they are
/// used in place and must stay unchanged until `release(context)` is called.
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
            let bytes = context.lend(bytes)?;
            give(out_source, "out_source", orcmeta_source(Source::from_bytes(bytes)))
        })
    }
}

/// Makes a source of `length` bytes, which the library reads by calling `read_at`. Each read is
/// taken to be slow, so the library makes few and large ones. `release` may be NULL.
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
            let call =
                move |context, offset, buffer, length, _| read_at(context, offset, buffer, length);
            let source = Source::from_reader(Arc::new(Callback { call, context }), length);
            give(out_source, "out_source", orcmeta_source(source))
        })
    }
}

/// Makes a source as `orcmeta_source_from_callback` does, whose failures carry your own message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_source_from_reader(
    length: u64,
    read: orcmeta_read,
    release: orcmeta_release,
    context: *mut c_void,
    out_source: *mut *mut orcmeta_source,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    let context = Context { pointer: context, release };
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let read = read.ok_or_else(|| error!(InvalidArgument, "`read` is NULL"))?;
            let call = move |context, offset, buffer, length, error| {
                read(context, offset, buffer, length, error)
            };
            let source = Source::from_reader(Arc::new(Callback { call, context }), length);
            give(out_source, "out_source", orcmeta_source(source))
        })
    }
}

/// Frees `source`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_source_free(source: *mut orcmeta_source) {
    // SAFETY: the header's conventions.
    unsafe { release(source) }
}
