//! Names that no other thread, process or machine gives out.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{SystemTime, UNIX_EPOCH};

use twox_hash::XxHash3_128;

use crate::{Result, error};

/// From the kernel, for a name that nobody may guess.
pub(super) fn unguessable() -> Result<u128> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| error!(Io, "cannot get random bytes: {cause}"))?;
    Ok(u128::from_le_bytes(bytes))
}

/// Asking the kernel costs more than sending a small payload, so each thread counts from a random
/// start. A forked child or a restored snapshot has the same count; the process's key and the
/// time tell those apart.
pub(super) fn message_id() -> Result<[u8; 16]> {
    thread_local!(static LAST: Cell<Option<u128>> = const { Cell::new(None) });
    let count = LAST.get().map_or_else(unguessable, |last| Ok(last.wrapping_add(1)))?;
    LAST.set(Some(count));
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let parts = [count, process_key()?.into(), now.as_nanos()].map(u128::to_le_bytes);
    Ok(XxHash3_128::oneshot(parts.as_flattened()).to_le_bytes())
}

/// A number that differs after `fork`. The process id takes a system call, so it is the last resort.
fn process_key() -> Result<u64> {
    let Some(key) = wiped_on_fork() else { return Ok(std::process::id().into()) };
    if key.load(Relaxed) == 0 {
        key.store(unguessable()? as u64, Relaxed);
    }
    Ok(key.load(Relaxed))
}

/// A word that the kernel sets to zero in a child. Its page is mapped once, without a lock that a
/// `fork` could leave held.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn wiped_on_fork() -> Option<&'static AtomicU64> {
    use std::ptr::null_mut;
    use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering::Acquire, Ordering::Release};

    static TRIED: AtomicBool = AtomicBool::new(false);
    static WORD: AtomicPtr<AtomicU64> = AtomicPtr::new(null_mut());
    if !TRIED.load(Relaxed) && !TRIED.swap(true, Relaxed) {
        let (access, kind) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the mapping is new, so neither call touches memory that is in use.
        unsafe {
            let page = libc::mmap(null_mut(), size_of::<u64>(), access, kind, -1, 0);
            if page != libc::MAP_FAILED
                && libc::madvise(page, size_of::<u64>(), libc::MADV_WIPEONFORK) == 0
            {
                WORD.store(page.cast(), Release);
            }
        }
    }
    // SAFETY: it is null, or points to an aligned, zeroed page that is never unmapped.
    unsafe { WORD.load(Acquire).as_ref() }
}

#[cfg(not(target_os = "linux"))]
fn wiped_on_fork() -> Option<&'static AtomicU64> {
    None
}
