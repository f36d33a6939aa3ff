//! Helps a row decoder that cannot read negative nanos, as pyarrow and cuDF write them before 1970.

use crate::Result;
use crate::compat::nanos::{Stream, are_negative, suspects};
use crate::compat::stripe::{Layout, Parts};
use crate::memory::reserve;
use crate::orc::integers;
use crate::source::Reader;
use crate::tail::{Stripe, Tail};

/// A timestamp column's nanos in one stripe, taken apart into a stream that any decoder reads and
/// what must then be added to its values.
pub struct NegativeNanos {
    pub column: u32,
    /// Where the stored stream starts in the file.
    pub offset: u64,
    /// The stream, not compressed, with zero in place of each negative number.
    pub replacement: Vec<u8>,
    /// For each value that is not null, the nanos that the replacement leaves out.
    pub corrections: Vec<i64>,
}

/// The columns that have negative nanos in `stripe`, which `file` reads.
pub fn negative_nanos(
    tail: &Tail,
    file: &Reader<'_>,
    stripe: &Stripe,
) -> Result<Vec<NegativeNanos>> {
    let (suspects, mut found) = (suspects(tail)?, Vec::new());
    if suspects.is_empty() || stripe.rows == 0 {
        return Ok(found);
    }
    let (parts, mut layout) = (Parts::new(tail, file), Layout::default());
    parts.layout(stripe, &mut layout)?;
    for column in suspects {
        let Some(Stream { range, bytes, is_v2 }) =
            Stream::find(&parts, stripe, &layout, column, are_negative)?
        else {
            continue;
        };
        let (mut count, mut replacement, mut corrections) = (0, Vec::new(), Vec::new());
        integers::decode(&bytes, is_v2, |run| count += run.count)?;
        reserve(&mut corrections, count)?;
        reserve(&mut replacement, count.saturating_mul(10))?;
        integers::decode(&bytes, is_v2, |run| {
            for stored in run.values().map(u64::cast_signed) {
                push_run_of_one(&mut replacement, stored.max(0) as u64, is_v2);
                corrections.push(nanos(stored).min(0));
            }
        })?;
        let offset = stripe.offset + range.start;
        found.push(NegativeNanos { column: column.id(), offset, replacement, corrections });
    }
    Ok(found)
}

/// The low three bits of a stored number say how many decimal zeros were cut off, less one.
fn nanos(stored: i64) -> i64 {
    match stored as u32 & 7 {
        0 => stored >> 3,
        zeros => (stored >> 3).saturating_mul(10i64.pow(zeros + 1)),
    }
}

fn push_run_of_one(stream: &mut Vec<u8>, value: u64, is_v2: bool) {
    if is_v2 {
        // The header of a direct run of one 64-bit value.
        stream.extend([0x7e, 0]);
        stream.extend(value.to_be_bytes());
    } else {
        stream.push(0xff);
        crate::protobuf::encode_varint(value, stream);
    }
}
