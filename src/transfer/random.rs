//! Names that no other thread, process or machine gives out.

use std::cell::Cell;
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
/// start. A forked child or a restored snapshot has the same count; the process id and the time
/// tell those apart.
pub(super) fn message_id() -> Result<[u8; 16]> {
    thread_local!(static LAST: Cell<Option<u128>> = const { Cell::new(None) });
    let count = LAST.get().map_or_else(unguessable, |last| Ok(last.wrapping_add(1)))?;
    LAST.set(Some(count));
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let parts = [count, std::process::id().into(), now.as_nanos()].map(u128::to_le_bytes);
    Ok(XxHash3_128::oneshot(parts.as_flattened()).to_le_bytes())
}
