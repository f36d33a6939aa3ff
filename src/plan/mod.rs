//! What statistics prove.

mod aggregate;
mod file_tail;
mod predicate;
mod prune;
mod ranges;
pub(crate) mod split;

pub use aggregate::{Aggregate, aggregate, count_rows};
pub use predicate::{Column, Comparison, Literal, Predicate, Term};
pub use prune::{Finding, Pruning, Reason, explain, prune};
pub use split::{Current, MAX_TOKEN_BYTES, Split, SplitOptions, SplitRange, SplitSetting, Splits};
