//! Opening a tail, and its views: summary, schema, stripes, statistics and user metadata.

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
pub(crate) use excerpt::{AnyStatistics, Excerpt, Selection};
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

/// The numbers of at most `max` of `count` items, from `start`. Starting past the end is an error,
/// which calls them `items`.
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
