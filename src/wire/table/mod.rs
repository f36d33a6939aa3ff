//! Queries on tables and their plans as messages, and plans in bounded pages.

mod census;
mod file;
mod pages;
mod plan;
mod query;

pub use pages::{PlanJoiner, PlanPager};

use crate::{Result, ensure};

/// Refuses an offset, length or count that would turn negative in Java or in an `int64_t`.
fn in_range(name: &str, value: u64) -> Result<u64> {
    ensure!(value <= i64::MAX as u64, BadOffset, "{name} is {value}, which is above 2^63-1");
    Ok(value)
}
