//! Decodes the statistics of a file, its stripes and their row groups.
//!
//! They come in two forms. [`StoredStatistics`] are exactly what the file holds, for dumps and
//! audits. [`Statistics`] are *trusted*: the writers' known faults have been taken out, and a
//! [`Mark`] says how far each value can be relied on. Plans use only the trusted form.
//!
//! `section` streams the stored entries of stripes, and `decode` fills a table from them. The table
//! has a *cell* for each chosen column in each stripe. What to believe is decided by `counts` for
//! counts and null flags, and by `trust` for bounds and sums. `groups` applies the same rules to
//! row groups. `zones` hands the results to pruning, and `kept` keeps them for the next plan.

mod batch;
mod counts;
mod decimal;
mod decode;
mod groups;
mod kept;
mod section;
mod slots;
mod stored;
mod table;
mod trust;
mod value;
mod zones;

pub(crate) use decimal::unscaled;
pub(super) use kept::Kept;
pub use kept::SharedColumn;
pub(super) use section::SectionIndex;
pub use stored::{StoredColumns, StoredStatistics};
pub use table::{ColumnShape, ColumnStatistics, Statistics, Values};
pub use trust::TRUST_VERSION;
pub use value::{Cell, Int128, Mark, Marks, Nulls, Timestamp, Value, ValueKind};
