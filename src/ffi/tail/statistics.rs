//! The C calls that give trusted statistics, as one array for each value of each column.

use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use super::orcmeta_tail;
use crate::ffi::boundary::{array, borrow, fill, give, guard, page_start, release};
use crate::ffi::error::orcmeta_error;
use crate::tail::{
    ColumnStatistics, Int128, Marks, Span, Statistics, Timestamp, ValueKind, Values,
};
use crate::{Result, Status};

/// Pass as `column_count`, with NULL `columns`, to choose every column.
pub const ORCMETA_ALL_COLUMNS: u32 = 0xffff_ffff;

/// Trusted statistics: what the file stores, less whatever its writer is known to get wrong.
/// Column-major, with one cell per stripe, or a single cell for the file. Immutable.
pub struct orcmeta_statistics(pub(in crate::ffi) Arc<Statistics>);

/// An array with one value per cell; the column's `orcmeta_value_kind` says which member to read.
/// It is NULL if the kind has no such value. A value is 0 where its mark is unknown.
#[repr(C)]
#[derive(Clone, Copy)]
pub union orcmeta_values {
    pub integers: *const i64,
    pub doubles: *const f64,
    pub decimals: *const Int128,
    pub timestamps: *const Timestamp,
    /// Places in the column's `heap`.
    pub spans: *const Span,
}

/// One column of `orcmeta_statistics`. Every array has `length` elements.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct orcmeta_column_statistics {
    /// Read a cell's marks before its values.
    pub marks: *const Marks,
    /// Values that are not null.
    pub counts: *const u64,
    pub min: orcmeta_values,
    pub max: orcmeta_values,
    pub sum: orcmeta_values,
    /// The bytes of string bounds, which need not be UTF-8.
    pub heap: *const u8,
    pub length: usize,
    /// The column's id.
    pub column: u32,
    pub kind: ValueKind,
    /// Of a decimal.
    pub scale: u32,
    pub reserved: [u32; 7],
}

/// What a table of statistics covers.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct orcmeta_extent {
    /// The stripe of each column's first cell; 0 for the file.
    pub first_stripe: u64,
    /// Cells in each column.
    pub length: u64,
    pub column_count: u32,
    /// Whether the one cell describes the whole file.
    pub is_file: bool,
    pub reserved: [u8; 11],
}

impl orcmeta_extent {
    pub(super) fn new(stripes: Option<Range<u64>>, column_count: usize) -> Self {
        let (is_file, Range { start, end }) = (stripes.is_none(), stripes.unwrap_or(0..1));
        Self {
            first_stripe: start,
            length: end - start,
            column_count: column_count as u32,
            is_file,
            reserved: [0; 11],
        }
    }
}

impl From<Values<'_>> for orcmeta_values {
    #[inline]
    fn from(values: Values<'_>) -> Self {
        match values {
            Values::None => Self { integers: ptr::null() },
            Values::Integers(values) => Self { integers: values.as_ptr() },
            Values::Doubles(values) => Self { doubles: values.as_ptr() },
            Values::Decimals(values) => Self { decimals: values.as_ptr() },
            Values::Timestamps(values) => Self { timestamps: values.as_ptr() },
            Values::Spans(values) => Self { spans: values.as_ptr() },
        }
    }
}

impl From<ColumnStatistics<'_>> for orcmeta_column_statistics {
    #[inline]
    fn from(column: ColumnStatistics<'_>) -> Self {
        Self {
            marks: column.marks.as_ptr(),
            counts: column.counts.as_ptr(),
            min: column.min.into(),
            max: column.max.into(),
            sum: column.sum.into(),
            heap: column.heap.as_ptr(),
            length: column.marks.len(),
            column: column.shape.id,
            kind: column.shape.kind,
            scale: column.shape.scale,
            reserved: [0; 7],
        }
    }
}

/// The caller's column ids, or `None` for all.
///
/// # Safety
/// A non-NULL `columns` is readable for `count` values.
pub(in crate::ffi) unsafe fn chosen<'a>(
    columns: *const u32,
    count: usize,
) -> Result<Option<&'a [u32]>> {
    if columns.is_null() && count == ORCMETA_ALL_COLUMNS as usize {
        return Ok(None);
    }
    // SAFETY: the caller's promise.
    unsafe { array(columns, count, "columns") }.map(Some)
}

/// Decodes the trusted statistics of the whole file for the distinct column ids in `columns`, or
/// for `ORCMETA_ALL_COLUMNS`. It reads nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_file_statistics(
    tail: *const orcmeta_tail,
    columns: *const u32,
    column_count: usize,
    out_statistics: *mut *mut orcmeta_statistics,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let table = borrow(tail, "tail")?.0.file_statistics(chosen(columns, column_count)?)?;
            give(out_statistics, "out_statistics", orcmeta_statistics(table.into()))
        })
    }
}

/// Decodes the trusted statistics of at most `max_stripes` stripes from number `start`, for the
/// distinct column ids in `columns`.
///
/// They are streamed, and only the chosen cells are kept. The first call on a tail passes over the
/// whole section, to check that it has one entry per stripe; later calls decompress only the blocks
/// that they need. May return `ORCMETA_CHANGED`, `ORCMETA_NEEDS_READ` or `ORCMETA_UNAVAILABLE`,
/// depending on how the tail was opened.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_stripe_statistics(
    tail: *const orcmeta_tail,
    columns: *const u32,
    column_count: usize,
    start: u64,
    max_stripes: u64,
    out_statistics: *mut *mut orcmeta_statistics,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let table = borrow(tail, "tail")?.0.stripe_statistics(
                chosen(columns, column_count)?,
                start,
                max_stripes,
            )?;
            give(out_statistics, "out_statistics", orcmeta_statistics(table.into()))
        })
    }
}

/// Returns which stripes and how many columns the statistics cover; all zero for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_statistics_extent(
    statistics: *const orcmeta_statistics,
) -> orcmeta_extent {
    // SAFETY: the header's conventions.
    let table = unsafe { statistics.as_ref() };
    table
        .map(|table| orcmeta_extent::new(table.0.stripes(), table.0.column_count()))
        .unwrap_or_default()
}

/// Fills `out` with each column's arrays of values, from position `start` in the order they were
/// asked for. No value is copied.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_statistics_columns(
    statistics: *const orcmeta_statistics,
    start: u64,
    out: *mut orcmeta_column_statistics,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let table = &borrow(statistics, "statistics")?.0;
            let start = page_start(start, table.column_count(), "columns")?;
            fill(out, capacity, out_count, table.columns(start).map(Into::into))
        })
    }
}

/// Returns the heap memory that `statistics` keeps alive; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_statistics_memory_bytes(
    statistics: *const orcmeta_statistics,
) -> usize {
    // SAFETY: the header's conventions.
    unsafe { statistics.as_ref() }.map_or(0, |statistics| statistics.0.memory_bytes())
}

/// Frees `statistics`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_statistics_free(statistics: *mut orcmeta_statistics) {
    // SAFETY: the header's conventions.
    unsafe { release(statistics) }
}
