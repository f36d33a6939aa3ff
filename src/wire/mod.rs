//! Encodes views, predicates, plans and splits as the protobuf messages of `proto/orcmeta/v1`, and
//! checks them as it decodes them.
//!
//! Most of this module adds methods such as `encode` and `decode` to the types of other modules.
//! Whatever may be too large for one message goes in pages, each with a cursor for the next:
//!
//! - A view of a tail is cut by a [`Pager`] and joined by a [`Joiner`].
//! - The plan of a table is cut by a [`PlanPager`] and joined by a [`PlanJoiner`].
//! - The splits of a file are cut by `Splits::page_at` and joined by [`SplitPages`].
//!
//! A whole tail is not encoded anew: `shipment` sends the file's own bytes as a
//! [`transfer`](crate::transfer).

mod plan;
mod scope;
mod shipment;
mod split;
mod table;
mod views;

pub use shipment::carries_statistics;
pub use views::{Form, Joiner, MIN_PAGE_BYTES, Pager, View};

pub use split::SplitPages;
pub use table::{PlanJoiner, PlanPager};

use prost::Message;

use crate::lists::{self, Lists};
use crate::memory::copied;
use crate::orc::{Scan, Scanner};
use crate::{Result, ensure, error};

/// The most columns, partition values or aggregates in one list of a message.
const MAX_COLUMNS: u64 = 1_000_000;
/// The fewest bytes that an encoded row range or run takes: each has a `fixed64` that is never
/// zero.
const MIN_RANGE_BYTES: u64 = 9;

/// Decodes a message that has neither lists nor text.
fn decode<M: Message + Default>(what: &str, bytes: impl bytes::Buf) -> Result<M> {
    M::decode(bytes).map_err(|cause| error!(Corrupt, "the bytes are not a {what}: {cause}"))
}

/// Decodes a message that has lists or text.
fn decode_lists<M: Lists + Default>(what: &str, bytes: &[u8]) -> Result<M> {
    lists::decode(what, copied(bytes)?)
}

/// Refuses a message with more than `most` fields at the end of `path`.
fn limit_count(message: &[u8], path: &[&[u32]], most: u64, what: &str) -> Result<()> {
    let count = count_at(Scanner::new(message), path)?;
    ensure!(count <= most, LimitExceeded, "a message may have at most {most} {what}, not {count}");
    Ok(())
}

/// Refuses a message with more fields at the end of `path` than it has room for, if a valid one
/// takes at least `least_bytes`.
fn check_room(message: &[u8], path: &[&[u32]], least_bytes: u64, what: &str) -> Result<()> {
    let (count, length) = (count_at(Scanner::new(message), path)?, message.len() as u64);
    ensure!(count <= length / least_bytes, Corrupt, "{length} bytes cannot hold {count} {what}");
    Ok(())
}

/// Counts the fields at the end of `path`, which lists for each level the numbers to follow. prost
/// allocates for every element before anything can be checked, so lists are counted first.
fn count_at(mut message: Scanner<'_>, path: &[&[u32]]) -> Scan<u64> {
    let Some((fields, deeper)) = path.split_first() else { return Ok(1) };
    let (whole, mut total) = (message, 0);
    for &field in *fields {
        while let Some(found) = message.find(field)? {
            total += count_at(found, deeper)?;
        }
        message = whole;
    }
    Ok(total)
}
