//! Parses the ORC file format: what the bytes of a tail and of a stripe's indexes say. Whether that
//! is true of the rows is for [`tail`](crate::tail) and [`plan`](crate::plan) to judge.
//!
//! A file is read from its end. The [`PostScript`] says where the other sections lie and gives
//! their [`Compression`]. The [`Footer`] lists the types and the stripes, and `metadata` cuts the
//! stripe statistics into one message per stripe. Inside a stripe, [`scan_stripe_footer`] locates
//! the streams, among them each column's [`RowIndex`] and its [`bloom`] filters. [`Writer`] works
//! out which programs may have written the file.
//!
//! Nearly all of these are protobuf messages. Where speed matters they are read in place, by
//! [`Scanner`] and [`Message`]. [`messages`] has owned forms for code that builds or edits them.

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
