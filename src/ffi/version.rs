//! The version of the running library.

use std::ffi::c_char;

use super::boundary::guard;
use super::error::orcmeta_error;
use crate::{Status, ensure};

const VERSION: &str = concat!(env!("CARGO_PKG_VERSION"), "\0");

/// Returns the version of the loaded library, such as "1.1.0". The string is static.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_version() -> *const c_char {
    VERSION.as_ptr().cast()
}

/// Checks that the loaded library serves programs built against the given header version:
/// `orcmeta_version_check(ORCMETA_VERSION_MAJOR, ORCMETA_VERSION_MINOR, &error)`.
///
/// Returns `ORCMETA_UNSUPPORTED` if its major version differs or its minor version is older.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_version_check(
    major: u32,
    minor: u32,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    let check = || {
        let same_major = env!("CARGO_PKG_VERSION_MAJOR").parse() == Ok(major);
        let new_enough =
            env!("CARGO_PKG_VERSION_MINOR").parse().is_ok_and(|ours: u32| ours >= minor);
        ensure!(
            same_major && new_enough,
            Unsupported,
            "the program needs orcmeta {major}.{minor}, but {} is loaded",
            env!("CARGO_PKG_VERSION")
        );
        Ok(())
    };
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, check) }
}
