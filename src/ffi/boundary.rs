//! What every export does with the caller's pointers, and the panic guard around it.

use std::ffi::{CStr, OsStr, c_char};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::slice;

use super::error::orcmeta_error;
use crate::{Error, Result, Status, ensure, error};

/// Runs `call`, turning its error or panic into a status and, on request, an error object.
///
/// # Safety
/// `out_error` is NULL or writable.
#[inline]
pub(super) unsafe fn guard(
    out_error: *mut *mut orcmeta_error,
    call: impl FnOnce() -> Result<()>,
) -> Status {
    let mut call = Some(call);
    // SAFETY: the caller's promise.
    unsafe { run_guarded(out_error, &mut || call.take().map_or(Ok(()), |call| call())) }
}

/// The part of [`guard`] that all exports share, compiled once.
#[inline(never)]
unsafe fn run_guarded(
    out_error: *mut *mut orcmeta_error,
    call: &mut dyn FnMut() -> Result<()>,
) -> Status {
    let error = match catch_unwind(AssertUnwindSafe(call)) {
        Ok(Ok(())) => return Status::Ok,
        Ok(Err(error)) => error,
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str);
            let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            error!(Internal, "orcmeta panicked: {text}")
        }
    };
    if !out_error.is_null() {
        // SAFETY: the caller vouches for a non-NULL `out_error`.
        unsafe { out_error.write(into_handle(orcmeta_error::new(&error))) };
    }
    error.status()
}

#[cold]
#[inline(never)]
fn null(name: &str) -> Error {
    error!(InvalidArgument, "`{name}` is NULL")
}

/// # Safety
/// `pointer` is NULL or points to a live value that nobody changes meanwhile.
pub(super) unsafe fn borrow<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    // SAFETY: the caller's promise.
    unsafe { pointer.as_ref() }.ok_or_else(|| null(name))
}

/// # Safety
/// `pointer` is NULL or points to a live value that nobody else uses meanwhile.
pub(super) unsafe fn borrow_mut<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut T> {
    // SAFETY: the caller's promise.
    unsafe { pointer.as_mut() }.ok_or_else(|| null(name))
}

/// A required output. Take it before doing anything that could not be undone.
///
/// # Safety
/// `pointer` is NULL or writable.
pub(super) unsafe fn output<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut MaybeUninit<T>> {
    // SAFETY: the caller's promise; `MaybeUninit` asks nothing of the present contents.
    unsafe { borrow_mut(pointer.cast(), name) }
}

/// Writes a required output.
///
/// # Safety
/// `pointer` is NULL or writable.
pub(super) unsafe fn store<T: Copy>(pointer: *mut T, name: &str, value: T) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { output(pointer, name) }?.write(value);
    Ok(())
}

/// Hands `value` to the caller as a new handle.
///
/// # Safety
/// `pointer` is NULL or writable.
pub(super) unsafe fn give<T>(pointer: *mut *mut T, name: &str, value: T) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe { output(pointer, name) }?.write(into_handle(value));
    Ok(())
}

pub(super) fn into_handle<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

/// # Safety
/// `handle` is NULL or came from [`give`] or [`into_handle`], and is not used again.
pub(super) unsafe fn release<T>(handle: *mut T) {
    if !handle.is_null() {
        // SAFETY: the caller's promise.
        let value = unsafe { Box::from_raw(handle) };
        let _ = catch_unwind(AssertUnwindSafe(|| drop(value)));
    }
}

/// The variant of a C enum that has this number. C may pass any number, so none is cast.
macro_rules! variant {
    ($number:expr, $enum:ident: $($variant:ident),+) => {
        [$($enum::$variant),+].into_iter().find(|&known| known as u32 == $number).ok_or_else(|| {
            $crate::error!(InvalidArgument, "{} is no {}", $number, stringify!($enum))
        })
    };
}
pub(super) use variant;

/// An input struct's spare fields must be zero today, so that a later release can give them a
/// meaning.
pub(super) fn check_reserved(reserved: &[u64], name: &str) -> Result<()> {
    ensure!(
        reserved.iter().all(|&word| word == 0),
        InvalidArgument,
        "`reserved` of {name} is not zero"
    );
    Ok(())
}

fn check_array<T>(pointer: *const T, count: usize, name: &str) -> Result<()> {
    check_extent(pointer.is_null(), size_of::<T>(), count, name)
}

#[inline(never)]
fn check_extent(is_null: bool, size: usize, count: usize, name: &str) -> Result<()> {
    ensure!(!is_null, InvalidArgument, "`{name}` is NULL but its length is {count}");
    let fits = count.checked_mul(size).is_some_and(|bytes| bytes <= isize::MAX as usize);
    ensure!(fits, InvalidArgument, "the length of `{name}`, {count}, is impossible");
    Ok(())
}

/// An input array, which may be NULL if it is empty.
///
/// # Safety
/// A non-NULL `pointer` is readable for `count` values.
pub(super) unsafe fn array<'a, T>(pointer: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    check_array(pointer, count, name)?;
    // SAFETY: the caller's promise, and the checks above.
    Ok(unsafe { slice::from_raw_parts(pointer, count) })
}

/// An output array, which may be NULL if it is empty.
///
/// # Safety
/// A non-NULL `pointer` is writable for `count` values.
pub(super) unsafe fn output_array<'a, T>(
    pointer: *mut T,
    count: usize,
    name: &str,
) -> Result<&'a mut [MaybeUninit<T>]> {
    if count == 0 {
        return Ok(&mut []);
    }
    check_array(pointer, count, name)?;
    // SAFETY: the caller's promise, and the checks above.
    Ok(unsafe { slice::from_raw_parts_mut(pointer.cast(), count) })
}

/// The address of an array that a handle lends to C, or NULL if it is empty.
pub(super) fn lend<T>(items: &[T]) -> *const T {
    if items.is_empty() { std::ptr::null() } else { items.as_ptr() }
}

/// `start` as an index, unless it lies past the end of `count` of these `items`.
pub(super) fn page_start(start: u64, count: usize, items: &str) -> Result<usize> {
    Ok(crate::tail::clamp_range(start, 0, count as u64, items)?.start as usize)
}

/// Writes as many of `values` as fit into `out`, and their number into `*out_count`.
///
/// # Safety
/// As for [`output_array`] and [`output`].
pub(super) unsafe fn fill<T>(
    out: *mut T,
    capacity: usize,
    out_count: *mut usize,
    values: impl Iterator<Item = T>,
) -> Result<()> {
    // SAFETY: the caller's promise.
    let (slots, out_count) =
        unsafe { (output_array(out, capacity, "out")?, output(out_count, "out_count")?) };
    let mut count = 0;
    for (slot, value) in slots.iter_mut().zip(values) {
        slot.write(value);
        count += 1;
    }
    out_count.write(count);
    Ok(())
}

/// Does as [`fill`] with the C forms of `items` from number `start`. Errors call them by `name`.
///
/// # Safety
/// As for [`fill`].
pub(super) unsafe fn fill_page<'a, S, T: From<&'a S>>(
    items: &'a [S],
    name: &str,
    start: u64,
    out: *mut T,
    capacity: usize,
    out_count: *mut usize,
) -> Result<()> {
    let start = page_start(start, items.len(), name)?;
    // SAFETY: the caller's promise.
    unsafe { fill(out, capacity, out_count, items[start..].iter().map(T::from)) }
}

/// # Safety
/// `text` is NULL or NUL-terminated.
pub(super) unsafe fn c_string<'a>(text: *const c_char, name: &str) -> Result<&'a [u8]> {
    // SAFETY: the caller's promise; `borrow` rules out NULL.
    Ok(unsafe { CStr::from_ptr(borrow(text, name).map(|_| text)?) }.to_bytes())
}

/// # Safety
/// `path` is NULL or NUL-terminated.
pub(super) unsafe fn c_path<'a>(path: *const c_char, name: &str) -> Result<&'a Path> {
    // SAFETY: the caller's promise.
    let bytes = unsafe { c_string(path, name) }?;
    crate::memory::check_name(bytes, name).map(|()| Path::new(OsStr::from_bytes(bytes)))
}
