//! Whole columns of stripe statistics, kept between plans on a tail that asks for it.

use std::collections::HashMap;
use std::sync::{Arc, PoisonError, RwLock};

use super::{ColumnStatistics, Statistics};
use crate::Result;
use crate::memory::{Gather, Grow};
use crate::tail::Tail;

/// One column's trusted statistics in every stripe. Cheap to clone.
#[derive(Clone, Debug)]
pub struct SharedColumn {
    table: Arc<Statistics>,
    position: usize,
}

impl SharedColumn {
    pub fn get(&self) -> ColumnStatistics<'_> {
        self.table.column(self.position)
    }
}

#[derive(Default)]
pub(in crate::tail) struct Kept(RwLock<HashMap<u32, SharedColumn>>);

impl Tail {
    /// The trusted statistics of every stripe, one result for each of `columns`, which may repeat.
    /// Those not kept from an earlier call are decoded in one pass.
    pub fn column_statistics(&self, columns: &[u32]) -> Result<Vec<SharedColumn>> {
        self.column_statistics_within(columns, self.options().max_result_bytes)
    }

    /// The same, unless what has to be decoded takes more than `limit` bytes.
    pub(super) fn column_statistics_within(
        &self,
        columns: &[u32],
        limit: u64,
    ) -> Result<Vec<SharedColumn>> {
        let (mut found, mut missing) = (HashMap::new(), Vec::new());
        found.try_reserve(columns.len())?;
        let kept = self.0.kept.0.read().unwrap_or_else(PoisonError::into_inner);
        for &id in columns {
            match kept.get(&id) {
                Some(column) => _ = found.insert(id, column.clone()),
                None => missing.try_push(id)?,
            }
        }
        drop(kept);
        if !missing.is_empty() {
            missing.sort_unstable();
            missing.dedup();
            let table =
                Arc::new(self.stripe_statistics_within(Some(&missing), 0, u64::MAX, limit)?);
            let decoded = missing
                .iter()
                .enumerate()
                .map(|(position, &id)| (id, SharedColumn { table: table.clone(), position }));
            found.extend(decoded.clone());
            if self.options().keep_columns {
                let mut kept = self.0.kept.0.write().unwrap_or_else(PoisonError::into_inner);
                kept.try_reserve(missing.len())?;
                let before = kept.len();
                decoded.for_each(|(id, column)| _ = kept.entry(id).or_insert(column));
                let added = kept.len() - before;
                drop(kept);
                if added > 0 {
                    self.grow(table.memory_bytes() + added * 2 * size_of::<SharedColumn>());
                }
            }
        }
        columns.iter().map(|id| found[id].clone()).try_vec()
    }
}
