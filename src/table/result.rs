//! What the planner gives back.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::pieces::Pieces;
use crate::plan::{Column, Literal, Reason, RowRange, Splits};

/// The rows of a table that may match a query, and all that was worked out on the way.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// The files with rows to read, in the order of the listing. No other row matches, apart from
    /// those that `aggregates` has counted.
    pub files: Vec<FilePlan>,
    /// The number of files in the table.
    pub file_count: u64,
    /// If the query has aggregates: their value over the matching rows that are not in `files`.
    pub aggregates: Option<Aggregates>,
    /// If the query has an order: the stripes of `files`, the most promising first.
    pub ranking: Vec<Ranked>,
    /// The columns that no file has, and that were read as NULL because the predicate allows it.
    pub absent_columns: Vec<Column>,
    /// If the query asked for it: by file, then from whole files down to row groups.
    pub explanation: Vec<Explanation>,
    pub index: IndexUse,
}

impl Plan {
    /// The heap memory that it holds, with any data that it has fetched.
    pub fn memory_bytes(&self) -> usize {
        let values = self.aggregates.iter().flat_map(|aggregates| &aggregates.values);
        let bounds = self.ranking.iter().flat_map(|ranked| &ranked.bound);
        allocated(&self.files)
            + allocated(&self.ranking)
            + allocated(&self.explanation)
            + self.files.iter().map(FilePlan::heap_bytes).sum::<usize>()
            + values.chain(bounds).map(Literal::heap_bytes).sum::<usize>()
            + self.explanation.iter().map(Explanation::heap_bytes).sum::<usize>()
    }
}

fn allocated<T>(values: &Vec<T>) -> usize {
    values.capacity() * size_of::<T>()
}

/// How far a plan could use the table's index. The plan is right whatever this says.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct IndexUse {
    /// The files of the listing that the index describes as they are now.
    pub covered: u64,
    /// The first few things that were wrong with the index. A table without one has no problems.
    pub problems: Vec<crate::Error>,
}

/// What to read of one file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FilePlan {
    /// Its number in the table's listing.
    pub file: u32,
    /// The rows that may match, ascending. There is at least one range.
    pub rows: Vec<RowRange>,
    /// For each of the query's columns, its id in this file, or `NO_COLUMN` if the file lacks it.
    pub column_ids: Arc<Vec<u32>>,
    /// From [`Depth::RowGroups`](super::Depth) on, if columns are chosen: the bytes that a reader
    /// needs beside the tail, ascending and joined across small gaps.
    pub reads: Vec<Range<u64>>,
    /// If the query asked for them.
    pub splits: Option<Splits>,
    /// The bytes of the stripes that `rows` lie in.
    pub stripe_bytes: u64,
    pub(super) fetched: Option<Box<Fetched>>,
}

/// What a plan of [`Depth::Data`](super::Depth) holds of a file for its reader.
#[derive(Clone, Debug, PartialEq)]
pub struct Fetched {
    /// The serialized `FileTail` to open the reader with.
    pub file_tail: Bytes,
    pub file_length: u64,
    /// For each stripe that has planned rows: where it lies, and its rows.
    pub stripes: Vec<crate::tail::Stripe>,
    pub(super) pieces: Pieces,
}

impl Fetched {
    /// Fills `buffer` with the file's bytes from `offset`. Bytes that were not fetched read as
    /// zero: readers ask for more than they decode, but decode only what was planned.
    pub fn read(&self, offset: u64, buffer: &mut [u8]) {
        self.pieces.copy_to(offset, buffer);
    }
}

impl FilePlan {
    /// The numbers of the stripes that `rows` lie in, ascending.
    pub fn stripes(&self) -> impl Iterator<Item = u64> {
        self.rows.chunk_by(|one, other| one.stripe == other.stripe).map(|ranges| ranges[0].stripe)
    }

    /// The number of rows in `rows`.
    pub fn row_count(&self) -> u64 {
        self.rows.iter().map(|range| range.end_row - range.first_row).sum()
    }

    /// The bytes for a reader, in a plan of [`Depth::Data`](super::Depth).
    pub fn fetched(&self) -> Option<&Fetched> {
        self.fetched.as_deref()
    }

    /// Files of one schema share their column ids, so each counts its share of them.
    pub(super) fn heap_bytes(&self) -> usize {
        let fetched = self.fetched().map_or(0, |fetched| {
            size_of::<Fetched>()
                + fetched.file_tail.len()
                + allocated(&fetched.stripes)
                + fetched.pieces.memory_bytes()
        });
        allocated(&self.rows)
            + allocated(&self.reads)
            + allocated(&self.column_ids) / Arc::strong_count(&self.column_ids)
            + self.splits.as_ref().map_or(0, Splits::memory_bytes)
            + fetched
    }
}

/// Exact aggregates of the zones whose rows all match.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Aggregates {
    /// COUNT(*).
    pub rows: u64,
    /// One for each of the query's aggregates. MIN, MAX and SUM of no values are NULL.
    pub values: Vec<Literal>,
}

/// One stripe in the order of a top-N query. A scan that has its N rows may stop at the first
/// stripe whose bound they all reach, and look at later ones only for nulls, if it wants those.
#[derive(Clone, Debug, PartialEq)]
pub struct Ranked {
    /// Its file's number in the table's listing.
    pub file: u32,
    pub stripe: u64,
    /// No value of the stripe comes before it in the query's order. Stripes with no known bound
    /// come first. Those with only nulls come last, and their bound is NULL.
    pub bound: Option<Literal>,
    pub may_have_nulls: bool,
}

impl Ranked {
    pub(super) fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.bound.as_ref().map_or(0, Literal::heap_bytes)
    }
}

/// One reason why a file, a stripe or a row group stayed or went.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// Its file's number in the table's listing.
    pub file: u32,
    /// `None` if it is about the whole file.
    pub stripe: Option<u64>,
    /// The rows of the row group, if it is about one.
    pub rows: Option<Range<u64>>,
    /// The column's path in the file, or if the file lacks it, the name in the predicate.
    pub column: Option<Vec<u8>>,
    /// The file lacks the column, so it reads as NULL.
    pub is_absent: bool,
    pub min: Option<Literal>,
    pub max: Option<Literal>,
    pub reason: Reason,
}

impl Explanation {
    pub(super) fn heap_bytes(&self) -> usize {
        self.column.as_ref().map_or(0, Vec::capacity)
            + self.min.iter().chain(&self.max).map(Literal::heap_bytes).sum::<usize>()
    }
}
