//! Stripe footers, row indexes and Bloom filters that a cached tail keeps between plans.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{PoisonError, RwLock};

use bytes::Bytes;

use super::Tail;

/// What the map takes for each part, at the lowest load that it runs at.
const BOOKKEEPING_BYTES: usize = 2 * size_of::<(Range<u64>, Bytes)>();

/// By their place in the file. They are kept as they are stored, which is also how readers want
/// them.
#[derive(Default)]
pub(super) struct Held(RwLock<HashMap<Range<u64>, Bytes>>);

impl Tail {
    /// The part of a stripe at exactly `range`, if it was kept.
    pub(crate) fn held(&self, range: &Range<u64>) -> Option<Bytes> {
        self.0.held.0.read().unwrap_or_else(PoisonError::into_inner).get(range).cloned()
    }

    /// Keeps a copy of the `bytes` at `range`, if this tail keeps what planning reads.
    pub(crate) fn hold(&self, range: &Range<u64>, bytes: &[u8]) {
        // If the file was written a moment ago, another write may leave its identity as it is. Only
        // its tail is compared in that case, so parts of its stripes could go stale unnoticed and
        // are not kept.
        let generation = self.source().and_then(|source| source.generation());
        let is_pinned =
            generation.is_none_or(|file| file.is_settled() || file.identity().is_settled());
        if !self.options().keep_columns || !is_pinned || self.held(range).is_some() {
            return;
        }
        // Keeping it is optional, so lack of memory is no error here.
        let mut copy = Vec::new();
        if copy.try_reserve_exact(bytes.len()).is_err() {
            return;
        }
        copy.extend_from_slice(bytes);
        let mut held = self.0.held.0.write().unwrap_or_else(PoisonError::into_inner);
        let is_new =
            held.try_reserve(1).is_ok() && held.insert(range.clone(), copy.into()).is_none();
        drop(held);
        if is_new {
            self.grow(bytes.len() + BOOKKEEPING_BYTES);
        }
    }
}
