//! Options for opening a tail.

use crate::Status;
use crate::ffi::boundary::{borrow_mut, guard, into_handle, release};
use crate::ffi::error::orcmeta_error;
use crate::tail::Options;

/// How tails are opened: see `orcmeta_setting`.
pub struct orcmeta_options(pub(in crate::ffi) Options);

impl orcmeta_options {
    /// The options, or the defaults for NULL.
    ///
    /// # Safety
    /// `options` is NULL or a live handle.
    pub(in crate::ffi) unsafe fn or_default(options: *const Self) -> Options {
        // SAFETY: the caller's promise.
        unsafe { options.as_ref() }.map_or_else(Options::default, |options| options.0)
    }
}

/// Makes options with the default settings.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_options_new() -> *mut orcmeta_options {
    into_handle(orcmeta_options(Options::default()))
}

/// Changes one `orcmeta_setting`. An unknown setting or unusable value gives
/// `ORCMETA_INVALID_ARGUMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_options_set(
    options: *mut orcmeta_options,
    setting: u32,
    value: u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || borrow_mut(options, "options")?.0.set(setting, value)) }
}

/// Frees `options`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_options_free(options: *mut orcmeta_options) {
    // SAFETY: the header's conventions.
    unsafe { release(options) }
}
