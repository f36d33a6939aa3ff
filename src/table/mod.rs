//! Tables: from a listing and a query to the rows and bytes to read.
//!
//! A [`Table`] and a [`Query`] go into [`plan`], which gives a [`Job`]. The job names the reads that it
//! needs, and ends in a [`Plan`]. A single file is a table of one file, and so is a split.

mod binding;
pub mod census;
mod description;
mod extract;
mod file;
pub mod index;
mod indexed;
mod inside;
mod job;
pub mod listing;
mod local;
mod merge;
mod names;
mod open;
mod output;
mod partition;
mod pieces;
mod planner;
mod query;
mod result;
mod schemas;

pub use description::Table;
pub(crate) use description::check_partition;
pub use extract::{Extract, extract};
pub use job::{Action, Job, Object, Operation};
pub use local::perform;
pub use merge::{Chosen, Merged, merge};
pub use names::same_name;
pub use partition::{FolderFilter, partition_values};
pub use planner::plan;
pub use query::{Depth, Order, Query, QuerySetting};
pub use result::{Aggregates, Explanation, Fetched, FilePlan, IndexUse, Plan, Ranked};
pub use schemas::{Schemas, schemas};
