//! Statistics in two forms: trusted, with the writers' faults taken out, and stored, for dumps.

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
