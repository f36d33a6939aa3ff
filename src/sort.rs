//! One sort for lists of every type.
//!
//! Rust compiles its sort anew for each type and order, at about 5 KB a copy. Here it sorts the
//! items' positions, so that one copy serves all. Lists of plain integers, and those whose sorting
//! shows in a profile, call the standard sort directly.

use std::cmp::Ordering;

use crate::Result;
use crate::memory::Gather;

/// Sorts `items` by `compare`, and keeps equal ones in their order.
pub(crate) fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) -> Result<()> {
    let mut sources = sorted_positions(items.len(), &|a, b| compare(&items[a], &items[b]))?;
    // The item at `sources[at]` belongs at `at`. Each cycle of such moves is followed to its end.
    for start in 0..sources.len() {
        let mut at = start;
        loop {
            let source = std::mem::replace(&mut sources[at], at);
            if source == start {
                break;
            }
            items.swap(at, source);
            at = source;
        }
    }
    Ok(())
}

/// Does as [`sort_by`], in the order of the items' keys.
pub(crate) fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) -> Result<()> {
    sort_by(items, |a, b| key(a).cmp(&key(b)))
}

/// The positions below `count` in sorted order, or none if they are in order already.
#[inline(never)]
fn sorted_positions(
    count: usize,
    compare: &dyn Fn(usize, usize) -> Ordering,
) -> Result<Vec<usize>> {
    if (1..count).all(|at| compare(at - 1, at).is_le()) {
        return Ok(Vec::new());
    }
    let mut positions = (0..count).try_vec()?;
    positions.sort_unstable_by(|&a, &b| compare(a, b).then(a.cmp(&b)));
    Ok(positions)
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_gives_what_the_standard_stable_sort_gives() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 0..200 {
            let mut items = Vec::from_iter((0..length).map(|number| (random.u8(..20), number)));
            let mut expected = items.clone();
            expected.sort_by_key(|item| item.0);
            super::sort_by_key(&mut items, |item| item.0).unwrap();
            assert_eq!(items, expected);
        }
    }
}
