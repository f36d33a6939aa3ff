//! Views as pages of bounded size: a [`Pager`] makes them and a [`Joiner`] puts them together.
//!
//! Each view has a module with three steps: fill a page, check one, and join checked pages. `page`
//! writes and reads the fields that all pages share, `check` validates those, and `encoding` has
//! the protobuf helpers. A view is a list of *items*, such as stripes or columns, and each page
//! carries a cursor that says where in that list the next page begins.

mod check;
mod encoding;
mod joiner;
mod page;
mod pager;
mod schema;
mod statistics;
mod stripes;
mod summary;
mod user_metadata;

pub use joiner::Joiner;
pub use pager::Pager;

use crate::{Error, error};

/// The least that a page may be limited to.
pub const MIN_PAGE_BYTES: usize = 1024;

/// What to page through. A range is at most `max` items from `start`; `columns` are distinct ids,
/// or `None` for all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum View {
    Summary,
    Schema,
    Stripes { start: u64, max: u64 },
    FileStatistics { columns: Option<Vec<u32>>, form: Form },
    StripeStatistics { columns: Option<Vec<u32>>, form: Form, start: u64, max: u64 },
    UserMetadata { start: u64, max: u64 },
}

/// Statistics with the writers' faults taken out, or as the file has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    #[default]
    Trusted,
    Stored,
}

/// The views, by their field numbers in `Page`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Summary = 9,
    Schema = 10,
    Stripes = 11,
    FileStatistics = 12,
    StripeStatistics = 13,
    UserMetadata = 14,
}

impl Kind {
    const ALL: [Self; 6] = [
        Self::Summary,
        Self::Schema,
        Self::Stripes,
        Self::FileStatistics,
        Self::StripeStatistics,
        Self::UserMetadata,
    ];

    /// The name of its field.
    fn name(self) -> &'static str {
        match self {
            Self::Summary => "summary",
            Self::Schema => "schema",
            Self::Stripes => "stripes",
            Self::FileStatistics => "file_statistics",
            Self::StripeStatistics => "stripe_statistics",
            Self::UserMetadata => "user_metadata",
        }
    }
}

/// A place in a view: before an item, or `within` columns or bytes into it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Place {
    item: u64,
    within: u64,
}

impl Place {
    fn before(item: u64) -> Self {
        Self { item, within: 0 }
    }
}

/// The error for a part that cannot be divided and needs `needed` bytes of a page's body.
fn too_large(part: impl std::fmt::Display, needed: usize) -> Error {
    let needed = needed + page::FRAME_BYTES;
    error!(
        LimitExceeded,
        "{part} cannot be divided and needs a page of {needed} bytes; raise the page size, or send \
         the tail in chunks"
    )
    .needing(needed)
}
