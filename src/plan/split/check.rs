//! Validates splits that come from another process as strictly as a file's own stripes, because
//! ORC's readers trust the tail that a split gives them.

use std::sync::Arc;

use bytes::Bytes;

use super::{RowRange, Run, Shared, SplitRange};
use crate::orc::{Footer, Message, StripeInformation};
use crate::plan::file_tail::{FOOTER, merged};
use crate::tail::{FileVersion, Options, Stripe, Tail};
use crate::{Result, ensure};

/// The shared part of some splits, opened so that their runs can be checked against it.
pub(crate) struct Received {
    pub(crate) shared: Arc<Shared>,
    /// `None` if there are no splits.
    tail: Option<Tail>,
}

impl Received {
    pub(crate) fn new(planned: FileVersion, whole_tail: bool, encoded_tail: Bytes) -> Result<Self> {
        let shared = Shared::new(planned, whole_tail, encoded_tail)?;
        if shared.encoded_tail.is_empty() {
            return Ok(Self { shared, tail: None });
        }
        // The limits are lifted: the planner has applied its own, and opening a tail allocates
        // nothing in proportion to its counts.
        let (max_footer_bytes, max_columns, max_stripes) = (u32::MAX, u32::MAX.into(), u64::MAX);
        let options = Options { max_footer_bytes, max_columns, max_stripes, ..Options::default() };
        let tail = shared.tail.clone().open(&options)?;
        let (summary, version) = (tail.summary(), shared.planned.content);
        ensure!(
            summary.file_length == version.file_length
                && (!whole_tail || tail.content_version() == version),
            Corrupt,
            "the tail is not that of the file's content version"
        );
        ensure!(
            whole_tail || summary.stripe_count == 0 && summary.stripe_statistics_length == 0,
            Corrupt,
            "a shared tail that is not whole has stripes or stripe statistics"
        );
        Ok(Self { shared, tail: Some(tail) })
    }

    /// Builds a received run, and fails unless `range` is exactly what the run's tail describes.
    pub(crate) fn run(
        &self,
        range: SplitRange,
        own_tail: &Bytes,
        rows: Vec<RowRange>,
    ) -> Result<Run> {
        let footer = merged(own_tail, FOOTER)?;
        let mut found: Option<SplitRange> = None;
        let mut add = |stripe| match &mut found {
            Some(found) => found.add(stripe),
            None => found = Some(SplitRange::of(range.first_stripe, stripe)),
        };
        match &self.tail {
            Some(tail) if self.shared.whole_tail => {
                ensure!(footer.is_empty(), Corrupt, "a run adds to a tail that is whole");
                tail.for_each_stripe(range.first_stripe, range.stripe_count, add)?;
            }
            Some(tail) => {
                for_each_own_stripe(&footer, range, tail.summary().tail_offset, &mut add)?;
            }
            None => {}
        }
        ensure!(
            found == Some(range)
                && range.first_stripe.saturating_add(range.stripe_count) <= i64::MAX as u64,
            BadOffset,
            "its stripes, bytes or rows are not those in its tail"
        );
        let (mut row, mut stripe) = (range.first_row, range.first_stripe);
        for RowRange { stripe: next, first_row, end_row, .. } in rows.iter().copied() {
            ensure!(
                (stripe..range.first_stripe + range.stripe_count).contains(&next)
                    && (row..end_row).contains(&first_row)
                    && end_row <= range.first_row + range.rows,
                BadOffset,
                "its row ranges are out of order or outside its stripes"
            );
            (row, stripe) = (end_row, next);
        }
        Ok(Run { range, footer, rows: (!rows.is_empty()).then(|| Arc::new(rows)) })
    }
}

fn for_each_own_stripe(
    footer: &[u8],
    range: SplitRange,
    tail_offset: u64,
    mut visit: impl FnMut(Stripe),
) -> Result<()> {
    let scanned = Footer::scan(footer)?;
    let (mut entries, mut expects_filler) = (scanned.stripes.fields(footer), range.first_row > 0);
    let (mut index, mut first_row, mut previous_end) = (range.first_stripe, 0, 0);
    while let Some(entry) = entries.find(Footer::STRIPES)? {
        let StripeInformation { offset, index_length, data_length, footer_length, rows } =
            StripeInformation::parse(entry)?;
        let [offset, index_length, data_length, footer_length, rows] =
            [offset, index_length, data_length, footer_length, rows].map(Option::unwrap_or_default);
        let stripe = Stripe { offset, index_length, data_length, footer_length, rows, first_row };
        stripe.validate(index, previous_end, tail_offset)?;
        (first_row, previous_end) = (first_row + stripe.rows, stripe.end());
        if std::mem::take(&mut expects_filler) {
            ensure!(stripe.end() == 0, BadOffset, "its tail lacks the rows before it");
            previous_end = 1;
        } else {
            visit(stripe);
            index = index.saturating_add(1);
        }
    }
    ensure!(scanned.rows == Some(first_row), BadOffset, "its tail miscounts its rows");
    Ok(())
}
