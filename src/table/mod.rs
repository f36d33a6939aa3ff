//! Plans a query on a table: from a listing of its files to the rows and bytes to read.
//!
//! A [`Table`] and a [`Query`] go into [`plan`], which gives a [`Job`]. The job names the reads
//! that it needs, takes their bytes from the caller, and ends in a [`Plan`]. A single file is a
//! table of one file, and so is a split.
//!
//! [`listing`] finds the files, and `planner` then takes them through these steps:
//!
//! - `partition` drops the files whose partition values cannot match.
//! - `open` reads the tail of each other file, unless `indexed` finds what is needed in the table's
//!   [`index`].
//! - `names` and `binding` find the query's columns in each schema.
//! - `file` judges the file and then its stripes, and `inside` the row groups of those that stay.
//! - `output` collects the results into the plan.
//!
//! Other jobs work on the same tables: [`census`] sums a table up, [`schemas()`] finds the schemas
//! of its files, and [`extract()`] copies planned stripes into a small ORC file.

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
