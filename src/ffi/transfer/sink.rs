//! Sinks made of the caller's callbacks.

use std::ffi::c_void;
use std::ptr;

use super::callback_result;
use crate::Result;
use crate::ffi::buffer::orcmeta_bytes;
use crate::ffi::source::{Context, orcmeta_release};
use crate::transfer::Sink;

/// Takes one payload in place of memory. The callbacks run on the thread that pushes or finishes,
/// and must not use the receiver or assembler that calls them. Anything but `ORCMETA_OK` from them
/// counts as `ORCMETA_IO`. A `release` without a successful `commit` before it means that the
/// transfer failed: discard what was written.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct orcmeta_sink {
    /// Pieces come in any order, and are valid only during the call. Each has passed its checksum,
    /// but the whole is not yet verified.
    pub write_at: Option<
        unsafe extern "C" fn(context: *mut c_void, offset: u64, piece: orcmeta_bytes) -> i32,
    >,
    /// The payload is complete and verified. May be NULL.
    pub commit: Option<unsafe extern "C" fn(context: *mut c_void) -> i32>,
    /// May be NULL.
    pub release: orcmeta_release,
    pub context: *mut c_void,
    /// Set to 0.
    pub reserved: [u64; 4],
}

struct Callbacks {
    write_at: unsafe extern "C" fn(*mut c_void, u64, orcmeta_bytes) -> i32,
    commit: Option<unsafe extern "C" fn(*mut c_void) -> i32>,
    context: Context,
}

impl orcmeta_sink {
    pub(super) fn none() -> Self {
        Self {
            write_at: None,
            commit: None,
            release: None,
            context: ptr::null_mut(),
            reserved: [0; 4],
        }
    }

    /// Takes the context over. Without `write_at` there is no sink, and it is released at once.
    pub(super) fn adopt(self) -> Result<Option<Box<dyn Sink>>> {
        let context = Context { pointer: self.context, release: self.release };
        crate::ffi::boundary::check_reserved(&self.reserved, "the sink")?;
        Ok(self
            .write_at
            .map(|write_at| Box::new(Callbacks { write_at, commit: self.commit, context }) as _))
    }
}

impl Sink for Callbacks {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        // SAFETY: the caller supplied the function with its context.
        let code = unsafe { (self.write_at)(self.context.pointer, offset, bytes.into()) };
        callback_result("write_at", code)
    }

    fn commit(&mut self) -> Result<()> {
        // SAFETY: the caller supplied the function with its context.
        let code = self.commit.map(|commit| unsafe { commit(self.context.pointer) });
        code.map_or(Ok(()), |code| callback_result("commit", code))
    }
}
