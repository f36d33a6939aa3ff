//! Works out what the statistics and indexes of one file prove, and which of its bytes a reader
//! then needs.
//!
//! A [`Predicate`] is a condition on rows that belongs to no file. Binding it to a file's schema
//! gives a *program*, which gives each *zone* (a file, a stripe or a row group) a [`Verdict`]:
//! none, some or all of its rows match. [`prune()`] does that for the stripes of one file, and
//! `row_groups` for the row groups of one stripe, with the Bloom filters that [`bloom`] trusts.
//!
//! For the rows that stay, `layout` and `reads` find the byte ranges to read, and [`Splits`] shares
//! the stripes out between workers. [`aggregate()`] answers COUNT, MIN, MAX and SUM from
//! statistics. [`table`](crate::table) combines these steps for many files, and fetches the bytes
//! that they need.

pub(crate) mod aggregate;
pub mod bloom;
mod file_tail;
pub(crate) mod layout;
pub(crate) mod predicate;
pub(crate) mod prune;
mod ranges;
pub(crate) mod reads;
pub(crate) mod row_groups;
pub(crate) mod split;
mod table_column;
mod value_type;

pub use aggregate::{Aggregate, aggregate, count_rows};
pub(crate) use file_tail::put_field;
pub use predicate::{Column, Comparison, Literal, Predicate, Term};
pub use prune::{Finding, Pruning, Reason, Verdict, explain, prune};
pub use split::{RowRange, Scope, Split, SplitOptions, SplitRange, SplitSetting, Splits};
pub use table_column::{PartitionValue, TableColumn};
pub use value_type::ValueType;

pub use crate::tail::{Current, MAX_TOKEN_BYTES};
