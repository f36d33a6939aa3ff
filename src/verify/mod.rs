//! Audits a file: whether it is well formed, and whether what its writer stored is true of its
//! rows.
//!
//! [`check_structure`] checks all that needs no row to be decoded. The rest needs the rows, which
//! the library does not decode. A caller that does sums up each column of each row group in an
//! [`Observed`], and hands those to the stripe's [`GroupAudit`], which comes from
//! [`StripeIndexes`]. The totals of each stripe then go to the file's [`Audit`]. Both report every
//! statistic that the rows disprove as a [`Contradiction`].

mod audit;
mod groups;
mod nanos;
mod observed;
mod structure;

pub use audit::{Audit, Contradiction, Statistic};
pub use groups::{GroupAudit, StripeIndexes};
pub use nanos::{NegativeNanos, negative_nanos};
pub use observed::{Observed, OwnedValue};
pub use structure::{Problem, check_structure};
