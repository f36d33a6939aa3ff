//! COUNT, MIN, MAX and SUM from metadata.

use super::predicate::{orcmeta_column_key, orcmeta_literal};
use crate::Status;
use crate::ffi::boundary::{borrow, give, guard, release, store};
use crate::ffi::buffer::{orcmeta_buffer, orcmeta_bytes};
use crate::ffi::error::orcmeta_error;
use crate::ffi::tail::orcmeta_tail;
use crate::plan::{Aggregate, Literal, aggregate, count_rows};

/// The result of an aggregate. Immutable.
pub struct orcmeta_answer(Literal);

/// Stores the number of rows, as COUNT(*) would give it. Where the metadata does not prove that, as
/// in every ACID file, it returns `ORCMETA_UNAVAILABLE` with the reason.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_count_rows(
    tail: *const orcmeta_tail,
    out_rows: *mut u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || store(out_rows, "out_rows", count_rows(&borrow(tail, "tail")?.0)?))
    }
}

/// Answers `function`, an `orcmeta_aggregate`, of `column` from the statistics, exactly as a scan
/// of every row would.
///
/// If the metadata does not prove the answer, this gives ORCMETA_UNAVAILABLE with the reason:
/// always for ACID files, encrypted columns and floating-point sums. Stripe statistics are used
/// only if the file's do not suffice, which may give ORCMETA_NEEDS_READ.
///
/// The answer has the column's type, and is SQL's NULL if the column has no values. A count is an
/// integer, as is a sum of integers unless it needs more than 64 bits; then it is a decimal.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_aggregate(
    tail: *const orcmeta_tail,
    function: u32,
    column: *const orcmeta_column_key,
    out_answer: *mut *mut orcmeta_answer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (function, column) =
                (Aggregate::from_number(function)?, borrow(column, "column")?.get()?);
            give(
                out_answer,
                "out_answer",
                orcmeta_answer(aggregate(&borrow(tail, "tail")?.0, function, &column)?),
            )
        })
    }
}

/// Stores the answer's value. Its bytes, if it has any, point into `answer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_answer_literal(
    answer: *const orcmeta_answer,
    out_literal: *mut orcmeta_literal,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            store(out_literal, "out_literal", (&borrow(answer, "answer")?.0).into())
        })
    }
}

/// Encodes the answer as an `orcmeta.v1.AggregateResult` message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_answer_encode(
    answer: *const orcmeta_answer,
    out_message: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let message = borrow(answer, "answer")?.0.encode_result()?;
            give(out_message, "out_message", orcmeta_buffer(message.into()))
        })
    }
}

/// Reads an `orcmeta.v1.AggregateResult` message.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_answer_decode(
    message: orcmeta_bytes,
    out_answer: *mut *mut orcmeta_answer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            give(
                out_answer,
                "out_answer",
                orcmeta_answer(Literal::decode_result(message.get("message")?)?),
            )
        })
    }
}

/// Frees `answer`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_answer_free(answer: *mut orcmeta_answer) {
    // SAFETY: the header's conventions.
    unsafe { release(answer) }
}
