//! The items of a plan, as C sees them.

use std::ops::Range;

use crate::ffi::boundary::lend;
use crate::ffi::buffer::orcmeta_bytes;
use crate::ffi::plan::predicate::orcmeta_literal;
use crate::plan::{Literal, Reason, Splits};
use crate::table::{Explanation, FilePlan, Ranked};

/// What to read of one file.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct orcmeta_planned_file {
    /// Its number in the table.
    pub file: u32,
    /// It has no meaning, and only aligns what follows.
    pub padding: [u8; 4],
    /// The number of rows in its row ranges.
    pub row_count: u64,
    /// The bytes of the stripes that those lie in, and the number of these stripes.
    pub stripe_bytes: u64,
    pub stripe_count: usize,
    /// At least 1.
    pub row_range_count: usize,
    pub read_count: usize,
    pub split_count: usize,
    /// For each of the query's columns, its id in this file, or `ORCMETA_NO_COLUMN` if the file
    /// lacks it. NULL if no columns were chosen.
    pub column_ids: *const u32,
    pub column_count: usize,
    /// With `ORCMETA_DEPTH_DATA`: the serialized `FileTail` to open a reader with, and the length
    /// of the file that it describes. Otherwise they are empty and 0.
    pub file_tail: orcmeta_bytes,
    pub file_length: u64,
    pub reserved: [u64; 4],
}

impl From<&FilePlan> for orcmeta_planned_file {
    fn from(file: &FilePlan) -> Self {
        Self {
            file: file.file,
            row_count: file.row_count(),
            stripe_bytes: file.stripe_bytes,
            stripe_count: file.stripes().count(),
            row_range_count: file.rows.len(),
            read_count: file.reads.len(),
            split_count: file.splits.as_ref().map_or(0, Splits::len),
            column_ids: lend(&file.column_ids),
            column_count: file.column_ids.len(),
            file_tail: file.fetched().map(|fetched| &fetched.file_tail[..]).into(),
            file_length: file.fetched().map_or(0, |fetched| fetched.file_length),
            padding: [0; 4],
            reserved: [0; 4],
        }
    }
}

/// One stripe in the order of a top-N query. A scan that has its N rows may stop at the first
/// stripe whose bound they all reach, and look at later ones only for nulls, if it wants those.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct orcmeta_ranked_stripe {
    /// Its file's number in the table.
    pub file: u32,
    /// Stripes with no known bound come first.
    pub has_bound: bool,
    pub may_have_nulls: bool,
    /// It has no meaning, and only aligns what follows.
    pub padding: [u8; 2],
    pub stripe: u64,
    /// No value of the stripe comes before it in the query's order. It is SQL's NULL for stripes
    /// with only nulls, which come last.
    pub bound: orcmeta_literal,
    pub reserved: [u64; 2],
}

impl From<&Ranked> for orcmeta_ranked_stripe {
    fn from(ranked: &Ranked) -> Self {
        Self {
            file: ranked.file,
            has_bound: ranked.bound.is_some(),
            may_have_nulls: ranked.may_have_nulls,
            stripe: ranked.stripe,
            bound: or_null(&ranked.bound),
            padding: [0; 2],
            reserved: [0; 2],
        }
    }
}

/// One reason why a file, a stripe or a row group stayed or went.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct orcmeta_explanation {
    /// Its file's number in the table.
    pub file: u32,
    pub reason: Reason,
    /// False if it is about the whole file.
    pub has_stripe: bool,
    /// The file lacks the column, so it reads as NULL.
    pub is_absent: bool,
    /// It has no meaning, and only aligns what follows.
    pub padding: [u8; 6],
    pub stripe: u64,
    /// The rows of the row group, if it is about one. Otherwise both are 0.
    pub first_row: u64,
    pub end_row: u64,
    /// The column's path in the file, or else its name in the predicate. Empty if there is none.
    pub column: orcmeta_bytes,
    /// The column's bounds, each SQL's NULL if it is not known.
    pub min: orcmeta_literal,
    pub max: orcmeta_literal,
    pub reserved: [u64; 2],
}

impl From<&Explanation> for orcmeta_explanation {
    fn from(line: &Explanation) -> Self {
        let Range { start: first_row, end: end_row } = line.rows.clone().unwrap_or_default();
        Self {
            file: line.file,
            reason: line.reason,
            has_stripe: line.stripe.is_some(),
            is_absent: line.is_absent,
            stripe: line.stripe.unwrap_or(0),
            first_row,
            end_row,
            column: line.column.as_deref().into(),
            min: or_null(&line.min),
            max: or_null(&line.max),
            padding: [0; 6],
            reserved: [0; 2],
        }
    }
}

fn or_null(literal: &Option<Literal>) -> orcmeta_literal {
    literal.as_ref().unwrap_or(&Literal::Null).into()
}
