//! Stripes, as six `long`s each.

use std::ops::Range;

use orcmeta::Result;
use orcmeta::tail::{Stripe, Tail, page};

use crate::array::Array;
use crate::jvm::Env;
use crate::pack::Packer;
use crate::views::Joined;

const WORDS: usize = 6;
/// As many as stay in the processor's first cache.
const PAGE: usize = 256;

type Slots<'a> = &'a mut [[u64; WORDS]];

#[inline(always)]
fn storing(slots: Slots<'_>) -> impl FnMut(Stripe) {
    let mut slots = slots.iter_mut();
    move |it| {
        if let Some(slot) = slots.next() {
            *slot = [
                it.offset,
                it.index_length,
                it.data_length,
                it.footer_length,
                it.rows,
                it.first_row,
            ];
        }
    }
}

fn fill_from(tail: &Tail) -> impl Fn(u64, Slots<'_>) -> Result<()> {
    |start, slots| tail.for_each_stripe(start, slots.len() as u64, storing(slots)).map(drop)
}

/// Writes `stripes` at the start of `out`. `fill` gives those from a number on.
fn write(
    env: Env,
    out: Array<u64>,
    stripes: Range<u64>,
    fill: impl Fn(u64, Slots<'_>) -> Result<()>,
) -> Result<Array<u64>> {
    let mut page = [[0; WORDS]; PAGE];
    for start in stripes.clone().step_by(PAGE) {
        let slots = &mut page[..(stripes.end - start).min(PAGE as u64) as usize];
        fill(start, slots)?;
        env.write(out, (start - stripes.start) as usize * WORDS, slots.as_flattened())?;
    }
    Ok(out)
}

fn room_for(env: Env, stripes: &Range<u64>) -> Result<Array<u64>> {
    env.new_array(((stripes.end - stripes.start) as usize).saturating_mul(WORDS))
}

natives! {
    fn tailStripes(env, tail: &Tail, start: u64, max: u64) -> Array<u64> {
        let stripes = page(start, max, tail.summary().stripe_count, "stripes")?;
        write(env, room_for(env, &stripes)?, stripes, fill_from(tail))
    }

    fn tailStripesInto(env, tail: &Tail, start: u64, count: u32, out: Array<u64>) -> () {
        write(env, out, start..start + u64::from(count), fill_from(tail)).map(drop)
    }

    fn tailStripeCount(_, tail: &Tail) -> u64 {
        Ok(tail.summary().stripe_count)
    }

    fn tailStripesForRows(_, tail: &Tail, start: u64, end: u64) -> Packer {
        let range = tail.stripes_for_rows(start..end)?;
        Ok(Packer::with(|out| _ = out.numbers([range.start, range.end])))
    }

    fn joinerStripes(env, joined: &Joined) -> Array<u64> {
        let joiner = joined.pages.get()?;
        let stripes = joiner.items();
        // Until the view is known to be whole, its size is only a claim.
        joiner.stripes()?;
        write(env, room_for(env, &stripes)?, stripes, |start, slots| {
            joiner.stripes_from(start, slots.len())?.iter().copied().for_each(storing(slots));
            Ok(())
        })
    }
}
