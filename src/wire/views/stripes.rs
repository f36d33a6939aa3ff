//! Writes, checks and joins the pages that list a file's stripes.

use bytes::Bytes;

use super::Place;
use super::check::{LARGEST, bounded, lengths};
use super::encoding::{Field, Usual, Word};
use super::page::{Head, Progress};
use crate::Result;
use crate::memory::zeroed;
use crate::tail::{Stripe, Tail};
use crate::transfer::growth::{AHEAD, grow_toward};

/// Fields 2 to 7.
const LISTS: [&str; 6] =
    ["offsets", "index_lengths", "data_lengths", "footer_lengths", "rows", "first_rows"];

/// Makes the next page of stripes. It checks nothing, because the tail validates each stripe that
/// it gives out.
pub(super) fn fill(tail: &Tail, progress: &mut Progress, room: usize) -> Result<Bytes> {
    let start = progress.place().item;
    let count = (progress.cursor.view_end - start).min((room / size_of::<[Word; 6]>()) as u64);
    let (mut words, length, mut at) = (zeroed::<Word>(6 * count)?, count as usize, 0);
    tail.for_each_stripe(start, count, |stripe| {
        let Stripe { offset, index_length, data_length, footer_length, rows, first_row } = stripe;
        let values = [offset, index_length, data_length, footer_length, rows, first_row];
        for (list, value) in values.into_iter().enumerate() {
            words[list * length + at] = value.to_le_bytes();
        }
        at += 1;
    })?;
    let mut view = [Field::Fixed(1, tail.summary().tail_offset); 7];
    for (list, field) in view[1..].iter_mut().enumerate() {
        *field = Field::Bytes(list as u32 + 2, words[list * length..][..length].as_flattened());
    }
    progress.page(count, Place::before(start + count), &view)
}

/// A `StripeIndexView`.
pub(super) struct Lists<'a> {
    tail_offset: u64,
    lists: [&'a [Word]; 6],
}

impl<'a> Lists<'a> {
    pub(super) fn read(view: &'a [u8]) -> Option<Self> {
        Usual::read(view, |fields| {
            let (tail_offset, mut lists) = (fields.fixed(1)?, [&[][..]; 6]);
            for (field, list) in (2..).zip(&mut lists) {
                *list = fields.words(field)?;
            }
            Some(Self { tail_offset, lists })
        })
    }

    /// The lists must be equally long.
    #[inline]
    fn stripes(&self) -> impl Iterator<Item = Stripe> {
        let count = self.lists[0].len();
        let lists = self.lists.map(|list| &list[..count]);
        (0..count).map(
            #[inline(always)]
            move |at| {
                let value = |list: usize| u64::from_le_bytes(lists[list][at]);
                Stripe {
                    offset: value(0),
                    index_length: value(1),
                    data_length: value(2),
                    footer_length: value(3),
                    rows: value(4),
                    first_row: value(5),
                }
            },
        )
    }

    pub(super) fn check(&self, head: &Head<'_>, file_length: u64) -> Result<()> {
        let tail_offset = bounded("tail_offset", self.tail_offset, 0..=file_length - 1)?;
        let lists: [_; 6] = std::array::from_fn(|list| (LISTS[list], self.lists[list].len()));
        lengths(head.count, &lists)?;
        let mut before = (head.start == 0).then(Stripe::default);
        for (at, stripe) in self.stripes().enumerate() {
            let follows = |before: Stripe| {
                stripe.first_row == before.first_row + before.rows
                    && stripe.validate(at as u64, before.end(), tail_offset).is_ok()
            };
            if !before.is_some_and(follows) {
                check_fields(at, stripe, before, tail_offset)?;
            }
            before = Some(stripe);
        }
        Ok(())
    }
}

/// The rules of [`Stripe::validate`], field by field, so that the bad one can be named.
#[cold]
fn check_fields(at: usize, stripe: Stripe, before: Option<Stripe>, tail_offset: u64) -> Result<()> {
    let earliest = before.map_or(0, |before| before.end());
    let mut end = bounded(format_args!("offsets[{at}]"), stripe.offset, earliest..=tail_offset)?;
    let parts = [stripe.index_length, stripe.data_length, stripe.footer_length];
    for (field, length) in LISTS[1..].iter().zip(parts) {
        end += bounded(format_args!("{field}[{at}]"), length, 0..=tail_offset - end)?;
    }
    let mut first_rows = 0..=LARGEST;
    if let Some(before) = before {
        let next = before.first_row + before.rows;
        // A small row count with its bytes swapped can still be valid on its own. Only the next
        // stripe's first row reveals it, so the error names the count and not that row.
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

/// The stripes of the pages so far.
#[derive(Default)]
pub(super) struct Joined {
    pub stripes: Vec<Stripe>,
    tail_offset: u64,
}

impl Joined {
    /// Adds a checked page, if its first stripe follows the last one here.
    pub(super) fn push(&mut self, view: &Lists<'_>, head: &Head<'_>, limit: u64) -> Result<()> {
        if let Some((&last, first)) = self.stripes.last().zip(view.stripes().next()) {
            bounded("tail_offset", view.tail_offset, self.tail_offset..=self.tail_offset)?;
            check_fields(0, first, Some(last), view.tail_offset)?;
        }
        let total = (head.view_end - head.view_start).min(limit / size_of::<Stripe>() as u64);
        grow_toward(&mut self.stripes, head.count as usize, total as usize, AHEAD)?;
        self.stripes.extend(view.stripes());
        self.tail_offset = view.tail_offset;
        Ok(())
    }
}
