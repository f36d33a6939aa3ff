//! Cancelling long work, and keeping track of the failures that say nothing about the input.
//!
//! A caller gives its thread a *check*, which the library asks between steps of long work. That way
//! no function needs a further argument, and handles that threads share hold nothing of one
//! caller's.
//!
//! Cancellation and lack of memory are *setbacks*: the same call may succeed when it is made again.
//! Planning passes over many other errors, such as a damaged index or a column that a file lacks.
//! It must never take a setback for one of those, so [`without_setbacks`] reports every setback
//! that was met, whatever became of its error.

use std::cell::Cell;
use std::ffi::c_void;
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};
use std::time::Duration;

use crate::{Error, Result, Status, ensure};

/// Says whether to stop.
#[derive(Clone, Copy)]
pub(crate) enum Check {
    Rust(*const dyn Fn() -> bool),
    C(unsafe extern "C" fn(*mut c_void) -> bool, *mut c_void),
}

// Neither thread-local has a destructor, because one would keep `dlclose` from unloading the
// library.
thread_local! {
    static CHECK: Cell<Option<Check>> = const { Cell::new(None) };
    static SETBACK: Cell<Option<Status>> = const { Cell::new(None) };
}

/// Runs `work`, in which calls of the library on this thread fail with `Cancelled` soon after
/// `is_cancelled` starts to return true. Every handle stays usable.
///
/// `is_cancelled` is asked for each compression block, batch of stripes and file, so it should only
/// read a flag or a clock.
pub fn cancellable<T>(is_cancelled: &dyn Fn() -> bool, work: impl FnOnce() -> T) -> T {
    // SAFETY: this only erases the lifetime, and `Restore` takes the check away before that ends.
    let _restore = unsafe {
        let erased =
            std::mem::transmute::<&dyn Fn() -> bool, *const dyn Fn() -> bool>(is_cancelled);
        Restore(replace_check(Some(Check::Rust(erased))))
    };
    work()
}

/// Puts an earlier check back, even after a panic.
struct Restore(Option<Check>);

impl Drop for Restore {
    fn drop(&mut self) {
        CHECK.set(self.0);
    }
}

/// Gives this thread another check, and returns the one that it had.
///
/// # Safety
/// `check` may be called on this thread until it is replaced.
pub(crate) unsafe fn replace_check(check: Option<Check>) -> Option<Check> {
    CHECK.replace(check)
}

/// Fails with `Cancelled` if this thread's caller wants its work to stop.
#[inline(never)]
pub(crate) fn check() -> Result<()> {
    // SAFETY: whoever set the check has promised that it may be called.
    let is_cancelled = CHECK.get().is_some_and(|check| unsafe {
        match check {
            Check::Rust(ask) => (*ask)(),
            Check::C(ask, context) => ask(context),
        }
    });
    ensure!(!is_cancelled, Cancelled, "the call was cancelled");
    Ok(())
}

/// Locks `mutex`, which another thread may hold through a long read. The wait can be cancelled.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> Result<MutexGuard<'_, T>> {
    const POLL: Duration = Duration::from_millis(1);
    while CHECK.get().is_some() {
        match mutex.try_lock() {
            Ok(guard) => return Ok(guard),
            Err(TryLockError::Poisoned(guard)) => return Ok(guard.into_inner()),
            Err(TryLockError::WouldBlock) => check().map(|()| std::thread::sleep(POLL))?,
        }
    }
    Ok(mutex.lock().unwrap_or_else(PoisonError::into_inner))
}

/// Records `error` if it is a setback. That is done for every error that is made on this thread.
pub(crate) fn note(error: &Error) {
    if error.is_setback() {
        SETBACK.set(Some(error.status()));
    }
}

/// Turns every error but a setback into `None`, for input that can be done without.
pub(crate) fn unless_damaged<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_setback() => Err(error),
        other => Ok(other.ok()),
    }
}

/// The result of `work`, unless it met a setback on the way.
pub(crate) fn without_setbacks<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let earlier = SETBACK.take();
    let result = work();
    match SETBACK.replace(earlier) {
        Some(status) => Err(setback(status, result.err())),
        None => result,
    }
}

#[cold]
fn setback(status: Status, error: Option<Error>) -> Error {
    SETBACK.set(Some(status));
    error.filter(Error::is_setback).unwrap_or_else(|| match status {
        Status::Cancelled => Error::new(status, "the call was cancelled"),
        _ => Error::new(status, "cannot allocate memory"),
    })
}
