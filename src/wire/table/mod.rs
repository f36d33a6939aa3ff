//! Encodes queries on tables, and their results, as messages.
//!
//! `query` encodes what is asked. `plan` encodes the answer, with the help of `file` for each of
//! its files, and `pages` cuts those bytes into pages of a bounded size. `census` encodes a census
//! and its question.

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
