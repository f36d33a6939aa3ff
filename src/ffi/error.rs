//! Statuses and error objects.

use std::ffi::{CString, c_char};
use std::ptr;

use super::boundary::{c_string, into_handle, release};
use crate::{Error, Result, Status};

/// Why a call failed. Immutable.
pub struct orcmeta_error {
    status: Status,
    message: CString,
    needed_bytes: usize,
}

impl orcmeta_error {
    pub(super) fn new(error: &Error) -> Self {
        let message = CString::new(error.to_string().replace('\0', "\\0")).unwrap_or_default();
        Self { status: error.status(), message, needed_bytes: error.needed_bytes() }
    }
}

/// Errors that a handle lends to C as an array of pointers.
#[allow(clippy::vec_box)]
pub(super) struct Problems(Vec<Box<orcmeta_error>>);

impl Problems {
    pub(super) fn new(errors: &[Error]) -> Self {
        Self(errors.iter().map(|error| Box::new(orcmeta_error::new(error))).collect())
    }

    pub(super) fn as_ptr(&self) -> *const *const orcmeta_error {
        super::boundary::lend(&self.0).cast()
    }
}

/// A failure of the caller's own I/O. The other statuses say things of a file's content, which the
/// library would act on, so they count as `Io`.
pub(super) fn callers_error(code: i32, message: &[u8]) -> Error {
    let status = [Status::Changed, Status::NotFound].into_iter().find(|&own| own as i32 == code);
    let mut line = String::new();
    for character in String::from_utf8_lossy(&message[..message.len().min(4096)]).chars() {
        match character {
            '"' | '\'' | '\\' => line.push(character),
            _ => line.extend(character.escape_debug()),
        }
    }
    Error::new(status.unwrap_or(Status::Io), line)
}

/// Runs a callback that returns a status and may store an error. If it fails without one, the
/// message is what `describe` makes of the status. The status that it returned comes back too.
///
/// # Safety
/// What `callback` stores is NULL or a live error, which it gives up.
pub(super) unsafe fn callback_outcome(
    callback: impl FnOnce(*mut *mut orcmeta_error) -> i32,
    describe: impl FnOnce(i32) -> String,
) -> (Result<()>, i32) {
    let mut stored = ptr::null_mut();
    let code = callback(&raw mut stored);
    // SAFETY: the caller's promise.
    let stored = (!stored.is_null()).then(|| unsafe { Box::from_raw(stored) });
    let outcome = match stored {
        _ if code == Status::Ok as i32 => Ok(()),
        Some(error) => Err(callers_error(code, error.message.as_bytes())),
        None => Err(callers_error(code, describe(code).as_bytes())),
    };
    (outcome, code)
}

/// Makes an error with your own `message`, such as "503 SlowDown", for a callback to store in its
/// `out_error`. Any `status` but `ORCMETA_CHANGED` and `ORCMETA_NOT_FOUND` counts as `ORCMETA_IO`.
/// The first 4,096 bytes of the message are copied, and NULL stands for none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_error_new(
    status: i32,
    message: *const c_char,
) -> *mut orcmeta_error {
    // SAFETY: the header's conventions.
    let message = unsafe { c_string(message, "message") }.unwrap_or_default();
    into_handle(orcmeta_error::new(&callers_error(status, message)))
}

/// Returns the status that the failed call returned; `ORCMETA_OK` for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_error_status(error: *const orcmeta_error) -> Status {
    // SAFETY: the header's conventions.
    unsafe { error.as_ref() }.map_or(Status::Ok, |error| error.status)
}

/// Returns one line of UTF-8 that names the cause, valid until `error` is freed; "" for NULL.
/// Control characters from files and arguments are escaped.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_error_message(error: *const orcmeta_error) -> *const c_char {
    // SAFETY: the header's conventions.
    unsafe { error.as_ref() }.map_or(c"".as_ptr(), |error| error.message.as_ptr())
}

/// Returns the size to call again with, if `orcmeta_pager_next` or a sender failed because its page
/// or buffer was too small. It is 0 for any other error, and for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_error_needed_bytes(error: *const orcmeta_error) -> usize {
    // SAFETY: the header's conventions.
    unsafe { error.as_ref() }.map_or(0, |error| error.needed_bytes)
}

/// Returns the name of a status without its prefix, such as "NOT_FOUND", for logs and metrics. A
/// number that is no status gives "UNKNOWN". The text is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_status_name(status: i32) -> *const c_char {
    let known = if status == 0 { Some(Status::Ok) } else { Status::of_failure(status as u32) };
    known.map_or(c"UNKNOWN", Status::name).as_ptr()
}

/// Frees `error`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_error_free(error: *mut orcmeta_error) {
    // SAFETY: the header's conventions.
    unsafe { release(error) }
}
