//! The list of a file's stripes. Each call decodes and validates only the run that it is asked for.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::{Tail, clamp_range};
use crate::memory::reserve;
use crate::orc::{Footer, Malformed, Message, Scan, Scanner, StripeInformation};
use crate::{Error, Result, ensure, error};

/// One stripe. Its index, data and footer follow each other from `offset`; it ends before the tail
/// and overlaps no neighbour. Every value, and every sum of them, is below 2^63.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stripe {
    pub offset: u64,
    pub index_length: u64,
    pub data_length: u64,
    pub footer_length: u64,
    pub rows: u64,
    /// The number of rows in the stripes before it.
    pub first_row: u64,
}

impl Stripe {
    pub fn length(&self) -> u64 {
        self.index_length + self.data_length + self.footer_length
    }

    pub fn end(&self) -> u64 {
        self.offset + self.length()
    }

    /// Checks stripe number `index` against the end of the one before it and the start of the tail.
    #[inline(always)]
    pub fn validate(&self, index: u64, previous_end: u64, tail_offset: u64) -> Result<()> {
        let parts = [self.offset, self.index_length, self.data_length, self.footer_length];
        let end: u128 = parts.into_iter().map(u128::from).sum();
        let last_row = u128::from(self.first_row) + u128::from(self.rows);
        if self.offset >= previous_end && end <= tail_offset.into() && last_row <= i64::MAX as u128
        {
            return Ok(());
        }
        Err(self.fault(index, previous_end, tail_offset))
    }

    #[cold]
    fn fault(self, index: u64, previous_end: u64, tail_offset: u64) -> Error {
        if self.offset < previous_end {
            return error!(
                BadOffset,
                "stripe {index}: offset {} overlaps the stripe before it, which ends at {previous_end}",
                self.offset
            );
        }
        let mut end = 0u64;
        for (name, value) in [
            ("offset", self.offset),
            ("index_length", self.index_length),
            ("data_length", self.data_length),
            ("footer_length", self.footer_length),
        ] {
            end = end.saturating_add(value);
            if end > tail_offset {
                return error!(
                    BadOffset,
                    "stripe {index}: {name} {value} takes it past the start of the tail, {tail_offset}"
                );
            }
        }
        error!(
            BadOffset,
            "stripe {index}: rows {} after first_row {} overflow the row count",
            self.rows,
            self.first_row
        )
    }
}

/// Stripes between two checkpoints.
const STEP: u64 = 64;
/// Stripes between two looks at whether the call has been cancelled.
const CANCEL_STEP: u64 = 64 * STEP;

/// The state of decoding just before a stripe.
#[derive(Clone, Copy)]
struct Checkpoint {
    position: usize,
    first_row: u64,
    previous_end: u64,
}

/// Entry `i` is the state before stripe `(i + 1) * STEP`, recorded when decoding first gets there.
#[derive(Default)]
pub(super) struct Checkpoints(Mutex<Vec<Checkpoint>>);

impl Checkpoints {
    fn lock(&self) -> MutexGuard<'_, Vec<Checkpoint>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Decodes stripes in order, checking each against the one before it.
pub(super) struct Cursor<'a> {
    tail: &'a Tail,
    fields: Scanner<'a>,
    index: u64,
    first_row: u64,
    previous_end: u64,
    tail_offset: u64,
    /// The stripe before which a checkpoint may be missing.
    record_at: u64,
}

impl<'a> Cursor<'a> {
    pub(super) fn at(tail: &'a Tail, index: u64) -> Result<Self> {
        let (stripes, bytes) = (&tail.footer().stripes, tail.footer_bytes());
        let tail_offset = tail.summary().tail_offset;
        let mut cursor = Self {
            tail,
            fields: stripes.fields(bytes),
            index: 0,
            first_row: 0,
            previous_end: 0,
            tail_offset,
            record_at: STEP,
        };
        if tail.summary().stripe_count >= STEP {
            let known = tail.0.checkpoints.lock();
            let usable = known.len().min((index / STEP) as usize);
            cursor.record_at = (known.len() as u64 + 1) * STEP;
            if let Some(&Checkpoint { position, first_row, previous_end }) = known[..usable].last()
            {
                let fields = stripes.fields_from(bytes, position);
                cursor =
                    Self { fields, index: usable as u64 * STEP, first_row, previous_end, ..cursor };
            }
        }
        cursor.pass_to(index)
    }

    /// Validates the stripes before number `index`. It takes the cursor by value so that a caller's
    /// own loop can keep that in registers.
    #[inline(never)]
    fn pass_to(mut self, index: u64) -> Result<Self> {
        while self.index < index {
            self.next()?;
        }
        Ok(self)
    }

    #[inline(always)]
    pub(super) fn next(&mut self) -> Result<Stripe> {
        if let Some(stored) = self.fields.usual(Footer::STRIPES) {
            return self.accept(stored);
        }
        let found = self.fields.find(Footer::STRIPES);
        self.accept(unusual(found, self.index)?)
    }

    #[inline(always)]
    fn accept(&mut self, stored: StripeInformation) -> Result<Stripe> {
        let index = self.index;
        let stripe = Stripe {
            offset: stored.offset.unwrap_or(0),
            index_length: stored.index_length.unwrap_or(0),
            data_length: stored.data_length.unwrap_or(0),
            footer_length: stored.footer_length.unwrap_or(0),
            rows: stored.rows.unwrap_or(0),
            first_row: self.first_row,
        };
        stripe.validate(index, self.previous_end, self.tail_offset)?;
        (self.index, self.first_row, self.previous_end) =
            (index + 1, stripe.first_row + stripe.rows, stripe.end());
        if self.index == self.record_at {
            self.record_at += STEP;
            let checkpoint = Checkpoint {
                position: self.fields.position(),
                first_row: self.first_row,
                previous_end: self.previous_end,
            };
            self.tail.record(self.index, checkpoint)?;
        }
        Ok(stripe)
    }
}

#[cold]
fn unusual(found: Scan<Option<Scanner<'_>>>, index: u64) -> Result<StripeInformation> {
    let stored =
        found.and_then(|fields| StripeInformation::parse(fields.ok_or(Malformed::Overrun)?));
    stored.map_err(|cause| Error::from(cause).within(format_args!("stripe {index}")))
}

impl Tail {
    #[inline(never)]
    fn record(&self, index: u64, checkpoint: Checkpoint) -> Result<()> {
        if index.is_multiple_of(CANCEL_STEP) {
            crate::cancel::check()?;
        }
        let mut known = self.0.checkpoints.lock();
        if (known.len() as u64 + 1) * STEP != index {
            return Ok(());
        }
        let total = (self.summary().stripe_count / STEP) as usize;
        if known.is_empty() {
            known.try_reserve_exact(total)?;
        }
        known.push(checkpoint);
        drop(known);
        if index == STEP {
            self.grow(total * size_of::<Checkpoint>());
        }
        Ok(())
    }

    /// Visits at most `max` stripes from `start` and returns their range. After an error, what was
    /// visited must be discarded: the last stripe is only cleared by its next neighbour.
    #[inline]
    pub fn for_each_stripe(
        &self,
        start: u64,
        max: u64,
        mut visit: impl FnMut(Stripe),
    ) -> Result<Range<u64>> {
        let count = self.summary().stripe_count;
        let range = clamp_range(start, max, count, "stripes")?;
        if !range.is_empty() {
            let mut cursor = Cursor::at(self, start)?;
            while cursor.index < range.end {
                visit(cursor.next()?);
            }
            cursor.pass_to(count.min(range.end + 1))?;
        }
        Ok(range)
    }

    /// At most `max` stripes from `start`.
    pub fn stripes(&self, start: u64, max: u64) -> Result<Vec<Stripe>> {
        let (range, mut stripes) =
            (clamp_range(start, max, self.summary().stripe_count, "stripes")?, Vec::new());
        reserve(&mut stripes, (range.end - range.start) as usize)?;
        self.for_each_stripe(start, max, |stripe| stripes.push(stripe))?;
        Ok(stripes)
    }

    /// The rows in all stripes, which also validates them all. The footer's count may differ.
    pub fn rows_in_stripes(&self) -> Result<u64> {
        Ok(Cursor::at(self, self.summary().stripe_count)?.first_row)
    }

    /// The stripes that hold `rows`, by binary search. No rows give no stripes.
    pub fn stripes_for_rows(&self, rows: Range<u64>) -> Result<Range<u64>> {
        let (Range { start, end }, total) = (rows, self.rows_in_stripes()?);
        ensure!(
            start <= end && end <= total,
            OutOfRange,
            "rows {start}..{end} are not among the file's {total}"
        );
        let holding = |row: u64| {
            let before =
                self.0.checkpoints.lock().partition_point(|checkpoint| checkpoint.first_row <= row);
            let mut cursor = Cursor::at(self, before as u64 * STEP)?;
            while cursor.first_row <= row {
                cursor.next()?;
            }
            Result::Ok(cursor.index - 1)
        };
        Ok(if start == end { 0..0 } else { holding(start)?..holding(end - 1)? + 1 })
    }
}
