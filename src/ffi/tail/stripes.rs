//! The C calls that list a file's stripes, and find those that hold given rows.

use super::orcmeta_tail;
use super::request::orcmeta_range;
use crate::Status;
use crate::ffi::boundary::{borrow, guard, output, output_array, store};
use crate::ffi::error::orcmeta_error;
use crate::tail::Stripe;

/// Fills `out` with the stripes from number `start`. The tail keeps no copy, so a few hundred at a
/// time is the fastest way through many. A stripe that cannot be where it says gives
/// `ORCMETA_BAD_OFFSET`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_stripes(
    tail: *const orcmeta_tail,
    start: u64,
    out: *mut Stripe,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (tail, out_count) = (&borrow(tail, "tail")?.0, output(out_count, "out_count")?);
            let mut slots = output_array(out, capacity, "out")?.iter_mut();
            let range = tail.for_each_stripe(start, capacity as u64, |stripe| {
                if let Some(slot) = slots.next() {
                    slot.write(stripe);
                }
            })?;
            out_count.write((range.end - range.start) as usize);
            Ok(())
        })
    }
}

/// Finds the stripes that hold `rows`, by binary search. No rows give no stripes; rows past the
/// last give `ORCMETA_OUT_OF_RANGE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_stripes_for_rows(
    tail: *const orcmeta_tail,
    rows: orcmeta_range,
    out_stripes: *mut orcmeta_range,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let rows = rows.start..rows.start.saturating_add(rows.length);
            store(
                out_stripes,
                "out_stripes",
                borrow(tail, "tail")?.0.stripes_for_rows(rows)?.into(),
            )
        })
    }
}
