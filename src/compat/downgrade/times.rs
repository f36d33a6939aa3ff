//! Timestamp bounds that old readers can use in any time zone.
//!
//! Today's writers store a wall clock, read as UTC, in two fields that old readers do not know.
//! Those readers look at two older fields, and compare them with the instant at which the wall
//! clock occurs in their own zone. No exact bound suits every zone, so the older fields get bounds
//! that are wide enough for all. The newer fields stay, and so do the counts.

use super::{delimited, edited, number, put_tagged};
use crate::Result;
use crate::compat::survey::ZONE_MARGIN;
use crate::orc::statistics::Timestamps;
use crate::orc::{Message, Program, Writer};
use crate::protobuf::put_bytes;

/// The field of a column's statistics that holds those of timestamps.
const TIMESTAMPS: u32 = 9;
const OLD_BOUNDS: [u32; 2] = [number(1), number(2)];

/// One column's encoded `statistics`, with timestamp bounds for old readers.
///
/// Bounds that cannot be made right are removed together with the message that holds them. Old
/// readers then keep the rows, whereas they take an empty message to mean that all rows are null.
pub(super) fn for_old_readers(statistics: &[u8], writer: Writer) -> Result<Vec<u8>> {
    edited(statistics, |tag, mut value, copy| {
        if tag != delimited(TIMESTAMPS) {
            return Ok(false);
        }
        let message = value.message()?;
        let stored = Timestamps::parse(message)?;
        // cuDF's bounds may be scaled wrongly or have wrapped around, and Go's are in seconds.
        let are_true = !writer.may_be(Program::Cudf) && !writer.may_be(Program::Go);
        if let Some(bounds) = widened(stored).filter(|_| are_true) {
            let mut times = Vec::new();
            for (tag, millis) in OLD_BOUNDS.into_iter().zip(bounds) {
                put_tagged(&mut times, tag, (millis << 1 ^ millis >> 63).cast_unsigned());
            }
            times.extend(edited(message.rest(), |tag, _, _| Ok(OLD_BOUNDS.contains(&tag)))?);
            put_bytes(copy, TIMESTAMPS, &times);
        }
        // An empty message belongs to rows that are all null, and is right as it is.
        Ok(stored != Timestamps::default())
    })
}

fn widened(stored: Timestamps) -> Option<[i64; 2]> {
    Some([stored.min_utc?.checked_sub(ZONE_MARGIN)?, stored.max_utc?.checked_add(ZONE_MARGIN)?])
}
