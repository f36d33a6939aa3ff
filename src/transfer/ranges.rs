//! Tracks which chunks have arrived, as runs of indexes. Its memory follows what has arrived, never
//! the count that a sender declares.

use std::collections::BTreeMap;
use std::ops::Range;

#[derive(Debug, Default)]
pub(super) struct Arrived {
    /// Every index below this has arrived.
    prefix: u32,
    /// The start and end of each later run.
    runs: BTreeMap<u32, u32>,
    count: u32,
}

impl Arrived {
    pub(super) fn count(&self) -> u32 {
        self.count
    }

    /// The first index that has not arrived.
    pub(super) fn prefix(&self) -> u32 {
        self.prefix
    }

    pub(super) fn contains(&self, index: u32) -> bool {
        index < self.prefix
            || self.runs.range(..=index).next_back().is_some_and(|run| index < *run.1)
    }

    /// Adds an index that is not there yet.
    pub(super) fn insert(&mut self, index: u32) {
        self.count += 1;
        let end = self.runs.remove(&(index + 1)).unwrap_or(index + 1);
        if index == self.prefix {
            self.prefix = end;
            return;
        }
        match self.runs.range_mut(..index).next_back() {
            Some((_, before)) if *before == index => *before = end,
            _ => drop(self.runs.insert(index, end)),
        }
    }

    /// The runs below `total` that have not arrived, in order.
    pub(super) fn missing(&self, total: u32) -> impl Iterator<Item = Range<u32>> + Clone {
        let starts = [self.prefix].into_iter().chain(self.runs.values().copied());
        let ends = self.runs.keys().copied().chain([total]);
        starts.zip(ends).map(|(start, end)| start..end).filter(|gap| !gap.is_empty())
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.runs.len() * 2 * size_of::<(u32, u32)>()
    }
}

/// Shows runs of indexes in a message, such as "0, 4-7 and 12 more".
pub(super) fn describe(mut runs: impl Iterator<Item = Range<u32>>) -> String {
    let name = |run: Range<u32>| match run.len() {
        1 => run.start.to_string(),
        _ => format!("{}-{}", run.start, run.end - 1),
    };
    let list = runs.by_ref().take(16).map(name).collect::<Vec<_>>().join(", ");
    match runs.map(|run| run.len()).sum::<usize>() {
        0 => list,
        more => format!("{list} and {more} more"),
    }
}
