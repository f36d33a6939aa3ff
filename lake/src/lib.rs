//! The I/O and parsing that the `orcmeta` library leaves to its callers: tables in local folders
//! and on S3, and conditions written in SQL. [`plan`] does it all, from a path and SQL to a plan.
//!
//! A path is whatever [`resolve`] takes. Every function blocks, and may be called from any thread
//! that is not running asynchronous code. Nothing here prints.

#![forbid(unsafe_code)]

mod census;
mod index;
mod listing;
mod open;
mod path;
mod pattern;
mod perform;
mod plan;
mod runtime;
pub mod s3;
pub mod sql;
mod whereabouts;

pub use census::{census, census_of};
pub use index::{IndexPlace, location as index_location, refresh_index};
pub use listing::{folder_as_listed, list, list_all, list_all_by, list_pattern, named, only_match};
pub use open::{open, open_listed, source};
pub use path::resolve;
pub use pattern::is_pattern;
pub use perform::{Deliver, Perform, perform_all, run};
pub use plan::{PlanError, Planned, Request, plan, plan_file, plan_listed};
pub use runtime::{Interrupt, cores, describe, runtime};
