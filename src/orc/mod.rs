//! The ORC file format: what the bytes of a tail and of a stripe's indexes say, with no judgement of whether it is true.

pub mod bloom;
mod codec;
mod footer;
mod in_place;
pub mod integers;
pub mod messages;
mod metadata;
mod postscript;
mod row_index;
mod scan;
mod section;
pub mod statistics;
mod stripe_footer;
mod writer;

pub use codec::Codec;
pub use footer::{Footer, Pair, Repeated, StripeInformation, TypeFields, TypeNumbers};
pub use in_place::{Message, Run};
pub(crate) use metadata::{BATCH, Entries, Resume, Visit};
pub use postscript::{MAGIC, PostScript};
pub use row_index::{RowIndex, RowIndexEntry};
pub use scan::{Malformed, Scan, Scanner};
pub use section::Compression;
pub use stripe_footer::{Encoding, Stream, StreamKind, scan_stripe_footer};
pub use writer::{Program, Release, Writer};
