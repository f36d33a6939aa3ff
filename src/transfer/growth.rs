//! Grows a buffer toward a size that a sender has declared. That size may be false, so the memory
//! reserved stays in proportion to what has really arrived.

use crate::Result;
use crate::memory::reserve;

/// A buffer for a single result may reserve up to this many times what has arrived. The factor is
/// large because moving a large block costs as much as filling it, while memory that is not yet
/// written is only address space.
pub(crate) const AHEAD: usize = 16;

/// Makes room for `more` values on the way to `total`. The new capacity is less than `ahead` times
/// what is needed now.
pub(crate) fn grow_toward<T: Copy>(
    values: &mut Vec<T>,
    more: usize,
    total: usize,
    ahead: usize,
) -> Result<()> {
    let needed = values.len() + more;
    if needed <= values.capacity() {
        return Ok(());
    }
    // Capacities are the total divided by powers of `ahead`, so that the last growth is a full step
    // and not a copy for a few more values.
    let mut capacity = total.max(needed);
    while capacity / ahead >= needed {
        capacity /= ahead;
    }
    if values.len() >= capacity / 4 {
        return reserve(values, capacity - values.len());
    }
    // A new block is allocated by hand, because `realloc` would copy into it before it has asked
    // for huge pages.
    let mut larger = Vec::new();
    reserve(&mut larger, capacity)?;
    larger.extend_from_slice(values);
    *values = larger;
    Ok(())
}
