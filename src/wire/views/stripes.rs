//! The stripe index.

use std::ops::Range;

use super::check::{LARGEST, bounded, lengths};
use super::{Body, Filled, Place};
use crate::Result;
use crate::memory::reserve;
use crate::proto::{Page, StripeIndexView};
use crate::tail::{Stripe, Tail};

const STRIPE_BYTES: usize = 6 * size_of::<u64>();

/// The tail validates each stripe that it gives out.
pub(super) fn fill(tail: &Tail, rest: Range<u64>, room: usize) -> Result<Filled> {
    let count = (rest.end - rest.start).min((room / STRIPE_BYTES) as u64);
    let mut lists: [Vec<u64>; 6] = Default::default();
    lists.iter_mut().try_for_each(|list| reserve(list, count as usize))?;
    let [
        mut offsets,
        mut index_lengths,
        mut data_lengths,
        mut footer_lengths,
        mut rows,
        mut first_rows,
    ] = lists;
    tail.for_each_stripe(rest.start, count, |stripe| {
        offsets.push(stripe.offset);
        index_lengths.push(stripe.index_length);
        data_lengths.push(stripe.data_length);
        footer_lengths.push(stripe.footer_length);
        rows.push(stripe.rows);
        first_rows.push(stripe.first_row);
    })?;
    let view = StripeIndexView {
        tail_offset: tail.summary().tail_offset,
        offsets,
        index_lengths,
        data_lengths,
        footer_lengths,
        rows,
        first_rows,
    };
    Ok(Filled { body: Body::Stripes(view), count, after: Place::before(rest.start + count) })
}

/// The stripes of a checked page, but for the first `skip`.
pub(super) fn stripes(
    view: &StripeIndexView,
    skip: usize,
) -> impl DoubleEndedIterator<Item = Stripe> {
    (skip..view.offsets.len()).map(|at| Stripe {
        offset: view.offsets[at],
        index_length: view.index_lengths[at],
        data_length: view.data_lengths[at],
        footer_length: view.footer_lengths[at],
        rows: view.rows[at],
        first_row: view.first_rows[at],
    })
}

pub(super) fn check(view: &StripeIndexView, page: &Page, file_length: u64) -> Result<()> {
    let tail_offset = bounded("tail_offset", view.tail_offset, 0..=file_length - 1)?;
    lengths(
        page.count,
        &[
            ("offsets", view.offsets.len()),
            ("index_lengths", view.index_lengths.len()),
            ("data_lengths", view.data_lengths.len()),
            ("footer_lengths", view.footer_lengths.len()),
            ("rows", view.rows.len()),
            ("first_rows", view.first_rows.len()),
        ],
    )?;
    let mut before = (page.start == 0).then(Stripe::default);
    for (at, stripe) in stripes(view, 0).enumerate() {
        check_stripe(at, &stripe, before, tail_offset)?;
        before = Some(stripe);
    }
    Ok(())
}

/// Checks a page's first stripe against the last one of the page before.
pub(super) fn check_seam(earlier: &StripeIndexView, view: &StripeIndexView) -> Result<()> {
    bounded("tail_offset", view.tail_offset, earlier.tail_offset..=earlier.tail_offset)?;
    stripes(view, 0).take(1).try_for_each(|first| {
        check_stripe(0, &first, stripes(earlier, 0).next_back(), view.tail_offset)
    })
}

/// The rules of [`Stripe::validate`], field by field, so that the bad one can be named.
#[inline]
fn check_stripe(
    at: usize,
    stripe: &Stripe,
    before: Option<Stripe>,
    tail_offset: u64,
) -> Result<()> {
    let earliest = before.map_or(0, |before| before.end());
    let mut end = bounded(format_args!("offsets[{at}]"), stripe.offset, earliest..=tail_offset)?;
    for (field, length) in [
        ("index_lengths", stripe.index_length),
        ("data_lengths", stripe.data_length),
        ("footer_lengths", stripe.footer_length),
    ] {
        end += bounded(format_args!("{field}[{at}]"), length, 0..=tail_offset - end)?;
    }
    let mut first_rows = 0..=LARGEST;
    if let Some(before) = before {
        let next = before.first_row + before.rows;
        // A count of 1, swapped, is valid alone; only the next stripe shows it up.
        if let Some(rows) = stripe.first_row.checked_sub(before.first_row)
            && rows == before.rows.swap_bytes()
            && rows < before.rows
        {
            bounded(
                format_args!("rows of the stripe before first_rows[{at}]"),
                before.rows,
                rows..=rows,
            )?;
        }
        first_rows = next..=next;
    }
    let first_row = bounded(format_args!("first_rows[{at}]"), stripe.first_row, first_rows)?;
    bounded(format_args!("rows[{at}]"), stripe.rows, 0..=LARGEST - first_row).map(drop)
}

pub(super) fn join<'a>(
    views: impl Iterator<Item = &'a StripeIndexView>,
    count: u64,
) -> Result<Vec<Stripe>> {
    let mut joined = Vec::new();
    reserve(&mut joined, count as usize)?;
    views.for_each(|view| joined.extend(stripes(view, 0)));
    Ok(joined)
}
