//! A decoded part of the statistics, and the one such part that a tail keeps between calls.
//!
//! A stripe's statistics can only be decoded from its first column on. A caller that takes a very
//! wide stripe a few columns at a time, with no state of its own, would decode it again for every
//! piece.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use xxhash_rust::xxh3::xxh3_64;

use super::{Statistics, StoredStatistics, Tail};
use crate::Result;
use crate::memory::Gather;

/// Decoded statistics of either form. Cheap to clone.
#[derive(Clone)]
pub enum AnyStatistics {
    Trusted(Arc<Statistics>),
    Stored(Arc<StoredStatistics>),
}

impl From<Statistics> for AnyStatistics {
    fn from(table: Statistics) -> Self {
        Self::Trusted(Arc::new(table))
    }
}

impl From<StoredStatistics> for AnyStatistics {
    fn from(table: StoredStatistics) -> Self {
        Self::Stored(Arc::new(table))
    }
}

impl AnyStatistics {
    /// Decodes `columns` in these `stripes` or (`None`) for the whole file, as `stored` or trusted.
    pub fn decode(
        tail: &Tail,
        columns: &[u32],
        stripes: Option<Range<u64>>,
        stored: bool,
    ) -> Result<Self> {
        let columns = Some(columns);
        match (stripes.map(|run| (run.start, run.end - run.start)), stored) {
            (None, false) => tail.file_statistics(columns).map(Self::from),
            (None, true) => tail.stored_file_statistics(columns).map(Self::from),
            (Some((start, count)), false) => {
                tail.stripe_statistics(columns, start, count).map(Self::from)
            }
            (Some((start, count)), true) => {
                tail.stored_stripe_statistics(columns, start, count).map(Self::from)
            }
        }
    }

    pub fn memory_bytes(&self) -> usize {
        match self {
            Self::Trusted(table) => table.memory_bytes(),
            Self::Stored(table) => table.memory_bytes(),
        }
    }
}

/// Which statistics a caller wants: of which columns, in which form, and of the file or its
/// stripes.
pub(crate) struct Selection {
    pub ids: Vec<u32>,
    /// XXH3-64 of the ids, each as four little-endian bytes.
    pub hash: u64,
    pub stored: bool,
    pub of_file: bool,
    /// No columns were named, so `ids` has them all.
    all_columns: bool,
}

impl Selection {
    pub(crate) fn new(
        tail: &Tail,
        chosen: Option<Vec<u32>>,
        stored: bool,
        of_file: bool,
    ) -> Result<Self> {
        let all_columns = chosen.is_none();
        let ids = chosen.map_or_else(|| (0..tail.summary().column_count).try_vec(), Ok)?;
        let bytes = ids.iter().map(|id| id.to_le_bytes()).try_vec()?;
        Ok(Self { hash: xxh3_64(bytes.as_flattened()), ids, stored, of_file, all_columns })
    }

    /// Whether [`Selection::new`] would make an equal one of these arguments.
    pub(crate) fn is(&self, chosen: Option<&[u32]>, stored: bool, of_file: bool) -> bool {
        (self.stored, self.of_file) == (stored, of_file)
            && chosen.map_or(self.all_columns, |ids| *ids == self.ids)
    }
}

/// Some of the cells of a selection, decoded. Cheap to clone.
#[derive(Clone)]
pub(crate) struct Excerpt {
    pub selection: Arc<Selection>,
    /// Its columns, as positions in the selection's ids.
    pub positions: Range<usize>,
    /// Its stripes. The file's statistics count as item 0.
    pub items: Range<u64>,
    pub table: AnyStatistics,
}

/// The excerpt, and the most memory that one has taken, which is what the tail counts.
#[derive(Default)]
pub(super) struct KeptExcerpt(Mutex<(Option<Excerpt>, usize)>);

impl Tail {
    /// The excerpt that was kept last. It never waits for another thread, so it may miss one.
    pub(crate) fn kept_excerpt(&self) -> Option<Excerpt> {
        self.0.excerpt.0.try_lock().ok()?.0.clone()
    }

    /// Keeps `excerpt`, or none, in place of the one before.
    pub(crate) fn keep_excerpt(&self, excerpt: Option<Excerpt>) {
        let Ok(mut kept) = self.0.excerpt.0.try_lock() else { return };
        let bytes = (excerpt.as_ref())
            .map_or(0, |new| size_of_val(&*new.selection.ids) + new.table.memory_bytes());
        let more = bytes.saturating_sub(kept.1);
        *kept = (excerpt, kept.1 + more);
        drop(kept);
        if more > 0 {
            self.grow(more);
        }
    }
}
