//! Looks values up in a segment's Bloom filters, reading only the rows of bits that they select.

use std::ops::Range;

use super::filters::{Placed, Slab, hashing_of};
use super::reader::{IndexedSegment, PageFooters};
use crate::memory::{Gather, Grow, collected, filled};
use crate::plan::bloom::Hashing;
use crate::plan::row_groups::Question;
use crate::sort::sort_by_key;
use crate::{Result, ensure};

/// Chunks at most this far apart share a request.
const LEAST_GAP: u64 = 4 << 10;
/// The gap grows until a segment's lookups take no more requests than this.
const MOST_REQUESTS: usize = 128;

/// The filters of one column in one stripe.
pub(in crate::table) struct StripeFilters {
    pub(in crate::table) placed: Placed,
    /// The column's id, and how its values were hashed.
    pub(in crate::table) kind: (u32, Hashing),
}

/// Some hashes, and the filters to look for them in.
pub(in crate::table) struct Lookup {
    pub(in crate::table) placed: Placed,
    pub(in crate::table) question: Question,
}

impl IndexedSegment {
    pub(in crate::table) fn has_filters(&self) -> bool {
        !self.stored.slabs.is_empty()
    }

    /// The filters of the file in `slot`, which has this many `stripes`, sorted by stripe.
    pub(in crate::table) fn filters(
        &self,
        footers: &PageFooters,
        slot: usize,
        stripes: usize,
    ) -> Result<Vec<StripeFilters>> {
        let mut runs = footers.footers.runs(slot, &self.stored.slabs)?;
        ensure!(runs.iter().all(|run| run.stripe < stripes), Corrupt, "a filter has no stripe");
        sort_by_key(&mut runs, |run| (run.stripe, run.slab))?;
        let usable = |placed: Placed| {
            let shape = self.stored.slabs[placed.slab].shape;
            Some(StripeFilters { placed, kind: (shape.column, hashing_of(shape.hashing)?) })
        };
        runs.into_iter().filter_map(usable).try_vec()
    }

    /// For each lookup and each of its filters, whether that may hold any of the hashes.
    pub(in crate::table) async fn look_up(&self, lookups: &[Lookup]) -> Result<Vec<Vec<bool>>> {
        let slabs = &self.stored.slabs;
        let is_asked = |Lookup { placed, question }: &Lookup| {
            slabs[placed.slab].is_worth_asking(question.hashes().len())
        };
        let mut is_needed = filled(Vec::new(), slabs.len())?;
        for Lookup { placed, question } in lookups.iter().filter(|lookup| is_asked(lookup)) {
            let (slab, is_needed) = (&slabs[placed.slab], &mut is_needed[placed.slab]);
            if is_needed.is_empty() {
                *is_needed = filled(false, slab.chunk_count() as usize)?;
            }
            for &hash in question.hashes().iter().flatten() {
                slab.chunks_for(hash, &placed.filters).for_each(|chunk| is_needed[chunk] = true);
            }
        }
        let mut needed = Vec::new();
        for (slab, is_needed) in is_needed.into_iter().enumerate() {
            for chunk in (0..is_needed.len()).filter(|&chunk| is_needed[chunk]) {
                needed.try_push((slab, chunk))?;
            }
        }
        let ranges =
            needed.iter().map(|&(slab, chunk)| slabs[slab].chunk(chunk as u64)).try_vec()?;
        let chunks = collected(self.pieces_within(&ranges, gap_for(&ranges)?).await?.into_iter())?;

        let answer = |lookup: &Lookup| {
            crate::cancel::check()?;
            let Lookup { placed, question } = lookup;
            let slab: &Slab = &slabs[placed.slab];
            let mut may_hold = filled(!is_asked(lookup), placed.filters.len())?;
            let chunk = |number| {
                let found = needed.binary_search(&(placed.slab, number));
                found.map_or(&[][..], |position| &chunks[position])
            };
            if is_asked(lookup) {
                for &hash in question.hashes().iter().flatten() {
                    slab.add_holders(hash, placed.filters.start, chunk, &mut may_hold);
                }
            }
            Ok(may_hold)
        };
        collected(lookups.iter().map(answer))
    }
}

/// The least gap across which joining the ascending `ranges` leaves few enough requests.
fn gap_for(ranges: &[Range<u64>]) -> Result<u64> {
    let mut gaps = ranges.array_windows().map(|[a, b]| b.start.saturating_sub(a.end)).try_vec()?;
    Ok(match gaps.len().checked_sub(MOST_REQUESTS) {
        Some(joined) => {
            // The library has this sort anyway, and `select_nth_unstable` would add to its size.
            gaps.sort_unstable();
            LEAST_GAP.max(gaps[joined])
        }
        None => LEAST_GAP,
    })
}
