//! Shows a file's stripes, as a table or as JSON.

use std::ops::Range;

use orcmeta::tail::{Stripe, Tail};

use super::ROWS_AT_ONCE;
use crate::failure::Outcome;
use crate::output::table::Table;
use crate::output::text::{count, counted, digits, size};
use crate::output::{Out, footnote};

/// Cuts `runs` into pieces of at most `length`.
pub fn pages(runs: &[Range<u64>], length: u64) -> impl Iterator<Item = Range<u64>> {
    runs.iter().flat_map(move |run| {
        run.clone().step_by(length as usize).map(move |start| start..run.end.min(start + length))
    })
}

/// Hands `visit` the stripes of `runs`, a validated page at a time, with the number of its first.
pub fn for_each_page(
    tail: &Tail,
    runs: &[Range<u64>],
    mut visit: impl FnMut(u64, &[Stripe]) -> Outcome,
) -> Outcome {
    pages(runs, ROWS_AT_ONCE)
        .try_for_each(|page| visit(page.start, &tail.stripes(page.start, page.end - page.start)?))
}

pub fn print(out: &mut Out, tail: &Tail, runs: &[Range<u64>], exact_bytes: bool) -> Outcome {
    let length = if exact_bytes { count } else { size };
    let mut table = Table::new(&[
        ">stripe",
        ">offset",
        ">size",
        ">index",
        ">data",
        ">footer",
        ">rows",
        ">first row",
    ]);
    let (mut shown, mut rows, mut bytes) = (0, 0, 0);
    for_each_page(tail, runs, |first, page| {
        for (index, stripe) in (first..).zip(page) {
            (shown, rows, bytes) = (shown + 1, rows + stripe.rows, bytes + stripe.length());
            table.row([
                digits(index),
                count(stripe.offset),
                length(stripe.length()),
                length(stripe.index_length),
                length(stripe.data_length),
                length(stripe.footer_length),
                count(stripe.rows),
                count(stripe.first_row),
            ]);
        }
        Ok(table.print(out)?)
    })?;
    table.print(out)?;
    let all = tail.summary().stripe_count;
    let part = if shown < all { format!("{} of ", count(shown)) } else { String::new() };
    Ok(footnote(
        out,
        format_args!("{part}{}, {}, {}", counted(all, "stripe"), counted(rows, "row"), size(bytes)),
    )?)
}
