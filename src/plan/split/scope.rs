//! What a split that comes from a table's plan tells its worker, beyond its stripes.

use std::sync::Arc;

use crate::plan::{PartitionValue, TableColumn, Verdict};

/// Consecutive rows of one stripe that may match. They start and end with row groups.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RowRange {
    /// The stripe's number in the file.
    pub stripe: u64,
    /// The number in the file of the first row, and of the row after the last.
    pub first_row: u64,
    pub end_row: u64,
    /// Whether all of these rows match, or the filter has to be applied to each.
    pub verdict: Verdict,
}

/// How the planner understood the file, so that a worker understands it the same way.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Scope {
    /// The table's columns and those that the query names, with the field ids that were found.
    pub columns: Arc<Vec<TableColumn>>,
    pub by_position: bool,
    pub partition: Vec<PartitionValue>,
    /// The file's ids of the columns to read, if the query chose any.
    pub column_ids: Option<Vec<u32>>,
    /// A hash of the predicate that the verdicts of the split's rows are about.
    pub filter_hash: u64,
    /// Aggregates have counted other rows of these stripes, so reading more would count them twice.
    pub is_remainder: bool,
}
