//! Opens the tail of a file, and gives its views: summary, schema, stripes, statistics and user
//! metadata.
//!
//! A [`Request`] names the byte ranges that opening needs and is handed their bytes; opening a path
//! or a source runs the same request. It ends in a [`Tail`], an immutable handle that threads may
//! share. Only the [`Summary`] is known at once. The [`Schema`], each [`Stripe`], the
//! [`Statistics`] and the [`UserMetadata`] are decoded when they are asked for, within the limits
//! in [`Options`].
//!
//! A [`Cache`] keeps open tails for as long as their files are unchanged. A [`FileVersion`] records
//! which version of a file a plan was made on, so that a worker can check it later. `arrow` and
//! `arrow_statistics` give the schema and the statistics in Arrow's terms.

mod arrow;
mod arrow_statistics;
mod cache;
mod excerpt;
mod file_version;
mod handle;
mod held;
mod options;
mod request;
mod schema;
mod span;
mod statistics;
mod stripes;
mod summary;
mod user_metadata;

pub use arrow::ArrowField;
pub use arrow_statistics::{ArrowBatch, ArrowValues};
pub use cache::{Cache, CacheCounters, CacheOptions, CacheSetting};
pub use excerpt::AnyStatistics;
pub(crate) use excerpt::{Excerpt, Selection};
pub use file_version::{Basis, Current, FileVersion, MAX_TOKEN_BYTES};
pub use handle::{ContentVersion, Tail};
pub use options::{Options, Setting};
pub use request::Request;
pub use schema::{Column, NO_COLUMN, Schema, TypeKind};
pub(crate) use schema::{folded, or_panic, path_of, split_path};
pub use span::Span;
pub use statistics::*;
pub use stripes::Stripe;
pub use summary::{Calendar, Summary};
pub use user_metadata::UserMetadata;

/// The range of at most `max` items from `start`, in a list of `count`. Starting past the end is an
/// error, whose message uses the noun in `items`.
#[inline(never)]
pub fn clamp_range(
    start: u64,
    max: u64,
    count: u64,
    items: &str,
) -> crate::Result<std::ops::Range<u64>> {
    crate::ensure!(
        start <= count,
        OutOfRange,
        "cannot start at {start}: there are {count} {items}"
    );
    Ok(start..start + max.min(count - start))
}
