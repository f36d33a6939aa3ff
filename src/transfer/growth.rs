//! Room for something whose size a sender has declared, in step with what has arrived of it.

use crate::Result;
use crate::memory::reserve;

/// How many times what has arrived a holder of a single result may reserve. Moving a large block
/// costs as much as filling it, and memory that is not yet written is only address space.
pub(crate) const AHEAD: usize = 16;

/// Makes room for `more` values on the way to `total`, but not for `ahead` times those needed.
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
    // Counting down from the total makes the last step a whole one.
    let mut capacity = total.max(needed);
    while capacity / ahead >= needed {
        capacity /= ahead;
    }
    if values.len() >= capacity / 4 {
        return reserve(values, capacity - values.len());
    }
    // `realloc` would copy before the new block has asked for huge pages.
    let mut larger = Vec::new();
    reserve(&mut larger, capacity)?;
    larger.extend_from_slice(values);
    *values = larger;
    Ok(())
}
