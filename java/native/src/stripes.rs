//! The native methods that list stripes. They use byte arrays, which the JVM copies several times
//! faster than a `long[]`.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::slice;

use orcmeta::Result;
use orcmeta::tail::{Stripe, Tail, clamp_range};

use crate::array::Array;
use crate::jvm::Env;
use crate::pack::Packer;
use crate::views::Joined;

const STRIPE_BYTES: usize = 48;
/// As many as stay in the processor's first cache.
const PAGE: usize = 256;

pub fn bytes_of(stripes: &[Stripe]) -> &[u8] {
    const { assert!(size_of::<Stripe>() == STRIPE_BYTES) };
    // SAFETY: a `Stripe` is six `u64`s, so it has no padding.
    unsafe { slice::from_raw_parts(stripes.as_ptr().cast(), size_of_val(stripes)) }
}

// Apart from its caller, the loop has every register to itself.
#[inline(never)]
fn fill<'a>(tail: &Tail, start: u64, page: &'a mut [MaybeUninit<Stripe>]) -> Result<&'a [Stripe]> {
    let (max, mut slots) = (page.len(), page.iter_mut());
    tail.for_each_stripe(start, max as u64, |stripe| {
        if let Some(slot) = slots.next() {
            slot.write(stripe);
        }
    })?;
    let count = max - slots.len();
    // SAFETY: that many have been written.
    Ok(unsafe { slice::from_raw_parts(page.as_ptr().cast(), count) })
}

/// Writes `stripes` at the start of `out`.
fn write(env: Env, tail: &Tail, stripes: Range<u64>, out: Array) -> Result<Array> {
    let mut page = [MaybeUninit::<Stripe>::uninit(); PAGE];
    for start in stripes.clone().step_by(PAGE) {
        let count = (stripes.end - start).min(PAGE as u64) as usize;
        let filled = fill(tail, start, &mut page[..count])?;
        env.write(out, (start - stripes.start) as usize * STRIPE_BYTES, bytes_of(filled))?;
    }
    Ok(out)
}

natives! {
    fn tailStripes(env, tail: &Tail, start: u64, max: u64) -> Array {
        let stripes = clamp_range(start, max, tail.summary().stripe_count, "stripes")?;
        let out = env.new_array((stripes.end - stripes.start) as usize * STRIPE_BYTES)?;
        write(env, tail, stripes, out)
    }

    fn tailStripesInto(env, tail: &Tail, start: u64, count: u32, out: Array) -> () {
        write(env, tail, start..start + u64::from(count), out).map(drop)
    }

    fn tailStripeCount(_, tail: &Tail) -> u64 {
        Ok(tail.summary().stripe_count)
    }

    fn tailStripesForRows(_, tail: &Tail, start: u64, end: u64) -> Packer {
        let range = tail.stripes_for_rows(start..end)?;
        Ok(Packer::with(|out| _ = out.numbers([range.start, range.end])))
    }

    fn joinerStripes(env, joined: &Joined) -> Array {
        env.array(bytes_of(joined.pages.get()?.stripes()?))
    }
}
