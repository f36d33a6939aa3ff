//! The options of senders, receivers and assemblers.

use std::borrow::Cow;

use crate::ffi::boundary::{borrow_mut, guard, into_handle, release, variant};
use crate::ffi::buffer::orcmeta_bytes;
use crate::ffi::error::orcmeta_error;
use crate::transfer::{AssemblerOptions, DEFAULT_MAX_MEMORY_BYTES, SenderOptions};
use crate::{Result, Status};

/// What `orcmeta_receiver_options_set` can change.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum orcmeta_receiver_setting {
    /// Of a payload in memory, or of one chunk of a payload that goes elsewhere. Default: 1 GiB.
    MaxMemoryBytes = 401,
}

/// How a sender cuts and labels a payload: see `orcmeta_sender_setting`. Sizes, lengths and the
/// level are checked when the sender is made.
#[derive(Default)]
pub struct orcmeta_sender_options(SenderOptions);

impl orcmeta_sender_options {
    /// # Safety
    /// `options` is NULL, for the defaults, or live.
    pub(in crate::ffi) unsafe fn or_default<'a>(options: *const Self) -> Cow<'a, SenderOptions> {
        // SAFETY: the caller's promise.
        unsafe { options.as_ref() }.map_or_else(Cow::default, |options| Cow::Borrowed(&options.0))
    }
}

/// The bounds of a receiver: see `orcmeta_receiver_setting`.
#[derive(Clone, Copy)]
pub struct orcmeta_receiver_options {
    pub(super) max_memory_bytes: u64,
}

impl Default for orcmeta_receiver_options {
    fn default() -> Self {
        Self { max_memory_bytes: DEFAULT_MAX_MEMORY_BYTES }
    }
}

impl orcmeta_receiver_options {
    fn set(&mut self, setting: u32, value: u64) -> Result<()> {
        match variant!(setting, orcmeta_receiver_setting: MaxMemoryBytes)? {
            orcmeta_receiver_setting::MaxMemoryBytes => self.max_memory_bytes = value,
        }
        Ok(())
    }
}

/// The bounds of an assembler: see `orcmeta_assembler_setting`.
#[derive(Default)]
pub struct orcmeta_assembler_options(pub(super) AssemblerOptions);

/// Makes options with the default settings.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_sender_options_new() -> *mut orcmeta_sender_options {
    into_handle(orcmeta_sender_options::default())
}

/// Changes one `orcmeta_sender_setting`. An unknown setting or unusable value gives
/// `ORCMETA_INVALID_ARGUMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_set(
    options: *mut orcmeta_sender_options,
    setting: u32,
    value: u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || borrow_mut(options, "options")?.0.set(setting, value)) }
}

/// Sets the id that tells this transfer from others, of at most 256 bytes. Give a retry the id of
/// the first attempt, so that an assembler delivers it once. The default, empty, gives each sender
/// 16 random bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_set_message_id(
    options: *mut orcmeta_sender_options,
    id: orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || borrow_mut(options, "options")?.0.set_message_id(id.get("id")?)) }
}

/// Names the content in any way and at most 256 bytes, such as an ETag. Chunks and cursors carry
/// it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_set_content_version(
    options: *mut orcmeta_sender_options,
    version: orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            borrow_mut(options, "options")?.0.set_content_version(version.get("version")?)
        })
    }
}

/// Adds or replaces a value that arrives with the payload, such as its type. Every chunk carries
/// all attributes, which may take 64 KiB. `name` is UTF-8; `orcmeta.` starts the library's own.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_set_attribute(
    options: *mut orcmeta_sender_options,
    name: orcmeta_bytes,
    value: orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (name, value) = (name.get("name")?, value.get("value")?);
            borrow_mut(options, "options")?.0.set_attribute(name, value)
        })
    }
}

/// Frees `options`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_sender_options_free(options: *mut orcmeta_sender_options) {
    // SAFETY: the header's conventions.
    unsafe { release(options) }
}

/// Makes options with the default settings.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_receiver_options_new() -> *mut orcmeta_receiver_options {
    into_handle(orcmeta_receiver_options::default())
}

/// Changes one `orcmeta_receiver_setting`. An unknown setting or unusable value gives
/// `ORCMETA_INVALID_ARGUMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_receiver_options_set(
    options: *mut orcmeta_receiver_options,
    setting: u32,
    value: u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || borrow_mut(options, "options")?.set(setting, value)) }
}

/// Frees `options`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_receiver_options_free(options: *mut orcmeta_receiver_options) {
    // SAFETY: the header's conventions.
    unsafe { release(options) }
}

/// Makes options with the default settings.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_assembler_options_new() -> *mut orcmeta_assembler_options {
    into_handle(orcmeta_assembler_options::default())
}

/// Changes one `orcmeta_assembler_setting`. An unknown setting or unusable value gives
/// `ORCMETA_INVALID_ARGUMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_options_set(
    options: *mut orcmeta_assembler_options,
    setting: u32,
    value: u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || borrow_mut(options, "options")?.0.set(setting, value)) }
}

/// Frees `options`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_assembler_options_free(options: *mut orcmeta_assembler_options) {
    // SAFETY: the header's conventions.
    unsafe { release(options) }
}
