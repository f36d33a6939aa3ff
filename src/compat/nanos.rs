//! Finds times before 1970 whose nanos trip readers up.
//!
//! pyarrow, through ORC C++, and cuDF store a fractional time before 1970 as the next whole second
//! and a negative number of nanos. ORC C++ reads that back, but Java's timestamps refuse it. The
//! statistics do not show it, so the stream of nanos has to be read.
//!
//! Java readers take a second off a time before 1970 that has a fraction. Since orc-core 1.5 a
//! fraction under a millisecond does not count, so that is where older readers differ.

use std::ops::Range;

use bytes::Bytes;

use super::named;
use super::stripe::{Layout, Parts};
use crate::Result;
use crate::memory::Gather;
use crate::orc::integers::{self, Progression};
use crate::orc::{Encoding, Program};
use crate::tail::{Column, Nulls, Stripe, Tail, Value, ValueKind};

/// The timestamp columns that may have negative nanos, going by the writer and the file's minimum.
pub(crate) fn suspects(tail: &Tail) -> Result<Vec<Column<'_>>> {
    let writer = tail.summary().writer();
    if !writer.may_be(Program::Cpp) && !writer.may_be(Program::Cudf) {
        return Ok(Vec::new());
    }
    let is_time = |column: &Column<'_>| ValueKind::of(column.kind()) == ValueKind::Timestamp;
    let times = tail.schema()?.columns(0).filter(is_time).try_vec()?;
    let statistics = tail.file_statistics(Some(&times.iter().map(|it| it.id()).try_vec()?))?;
    let cells = statistics.columns(0).map(|column| column.cell(0));
    let suspects = times.into_iter().zip(cells).filter(|(_, cell)| {
        cell.marks.nulls != Nulls::All
            && !matches!(cell.min, Value::Timestamp(time) if time.seconds >= 0)
    });
    suspects.map(|(column, _)| column).try_vec()
}

/// Whether a run of stored nanos has a negative one.
pub(crate) fn are_negative(run: Progression) -> bool {
    (run.first | run.at(run.count - 1)).cast_signed() < 0
}

/// Whether a run of stored nanos has one that is not zero and is under a millisecond.
pub(super) fn are_tiny(run: Progression) -> bool {
    // The low three bits say how many trailing zeros were taken off, less one.
    run.values().take(if run.step == 0 { 1 } else { run.count }).any(|stored| {
        let scale = if stored & 7 == 0 { 1 } else { 10u64.pow((stored & 7) as u32 + 1) };
        (1..1_000_000).contains(&(stored >> 3).saturating_mul(scale))
    })
}

/// A stream of nanos.
pub(crate) struct Stream {
    /// Counted from the start of the stripe.
    pub(crate) range: Range<u64>,
    pub(crate) bytes: Bytes,
    pub(crate) is_v2: bool,
}

impl Stream {
    /// The nanos of `column` in `stripe`, if any run of them `is_odd`.
    pub(crate) fn find(
        parts: &Parts<'_>,
        stripe: &Stripe,
        layout: &Layout,
        column: Column<'_>,
        is_odd: fn(Progression) -> bool,
    ) -> Result<Option<Self>> {
        let streams = &layout.columns[column.id() as usize];
        let Some(range) = streams.secondary.clone() else { return Ok(None) };
        let is_v2 = streams.encoding.kind == Encoding::DIRECT_V2;
        let read = || {
            let (bytes, mut has_odd) = (parts.stream(stripe, &range)?, false);
            integers::decode(&bytes, is_v2, |run| has_odd |= is_odd(run))?;
            Result::Ok(has_odd.then_some(Self { range, bytes, is_v2 }))
        };
        read().map_err(|error| error.within(format!("nanos of {}", named(column))))
    }
}
