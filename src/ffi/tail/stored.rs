//! Statistics as stored.

use std::sync::Arc;

use super::orcmeta_tail;
use super::statistics::{chosen, orcmeta_extent};
use crate::ffi::boundary::{borrow, fill, give, guard, page_start, release};
use crate::ffi::buffer::orcmeta_bytes;
use crate::ffi::error::orcmeta_error;
use crate::orc::statistics::Stored;
use crate::tail::{StoredStatistics, page};
use crate::{Status, ensure};

/// Statistics exactly as the file stores them, faults included: for dumps, never for planning.
/// Immutable.
pub struct orcmeta_stored_statistics(pub(in crate::ffi) Arc<StoredStatistics>);

/// Which messages and numbers of an `orcmeta_stored_entry` the file stores.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct orcmeta_stored_present {
    /// False if the file has no entry at all for this column and stripe.
    pub entry: bool,
    pub int_statistics: bool,
    pub double_statistics: bool,
    pub string_statistics: bool,
    pub bucket_statistics: bool,
    pub decimal_statistics: bool,
    pub date_statistics: bool,
    pub binary_statistics: bool,
    pub timestamp_statistics: bool,
    pub collection_statistics: bool,
    pub has_null: bool,
    pub values: bool,
    pub bytes_on_disk: bool,
    pub int_min: bool,
    pub int_max: bool,
    pub int_sum: bool,
    pub double_min: bool,
    pub double_max: bool,
    pub double_sum: bool,
    pub string_sum: bool,
    pub true_count: bool,
    pub date_min: bool,
    pub date_max: bool,
    pub binary_sum: bool,
    pub timestamp_min: bool,
    pub timestamp_max: bool,
    pub timestamp_min_utc: bool,
    pub timestamp_max_utc: bool,
    pub timestamp_min_nanos: bool,
    pub timestamp_max_nanos: bool,
    pub min_children: bool,
    pub max_children: bool,
    pub total_children: bool,
}

/// One ORC `ColumnStatistics` message, under the names and in the units of the ORC specification.
/// An absent number is 0 here and false in `present`; absent bytes have a NULL `data`.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct orcmeta_stored_entry {
    pub values: u64,
    pub bytes_on_disk: u64,
    pub int_min: i64,
    pub int_max: i64,
    pub int_sum: i64,
    pub double_min: f64,
    pub double_max: f64,
    pub double_sum: f64,
    pub string_min: orcmeta_bytes,
    pub string_max: orcmeta_bytes,
    pub string_lower_bound: orcmeta_bytes,
    pub string_upper_bound: orcmeta_bytes,
    pub string_sum: i64,
    pub true_count: u64,
    pub decimal_min: orcmeta_bytes,
    pub decimal_max: orcmeta_bytes,
    pub decimal_sum: orcmeta_bytes,
    pub date_min: i32,
    pub date_max: i32,
    pub binary_sum: i64,
    pub timestamp_min: i64,
    pub timestamp_max: i64,
    pub timestamp_min_utc: i64,
    pub timestamp_max_utc: i64,
    pub timestamp_min_nanos: i32,
    pub timestamp_max_nanos: i32,
    pub min_children: u64,
    pub max_children: u64,
    pub total_children: u64,
    pub has_null: bool,
    pub present: orcmeta_stored_present,
    pub reserved: [u8; 30],
}

impl From<Option<Stored<'_>>> for orcmeta_stored_entry {
    fn from(entry: Option<Stored<'_>>) -> Self {
        let stored = entry.unwrap_or_default();
        let typed = stored.typed;
        let integers = typed.integers.unwrap_or_default();
        let doubles = typed.doubles.unwrap_or_default();
        let strings = typed.strings.unwrap_or_default();
        let buckets = typed.buckets.unwrap_or_default();
        let decimals = typed.decimals.unwrap_or_default();
        let dates = typed.dates.unwrap_or_default();
        let binaries = typed.binaries.unwrap_or_default();
        let timestamps = typed.timestamps.unwrap_or_default();
        let collections = typed.collections.unwrap_or_default();
        Self {
            present: orcmeta_stored_present {
                entry: entry.is_some(),
                int_statistics: typed.integers.is_some(),
                double_statistics: typed.doubles.is_some(),
                string_statistics: typed.strings.is_some(),
                bucket_statistics: typed.buckets.is_some(),
                decimal_statistics: typed.decimals.is_some(),
                date_statistics: typed.dates.is_some(),
                binary_statistics: typed.binaries.is_some(),
                timestamp_statistics: typed.timestamps.is_some(),
                collection_statistics: typed.collections.is_some(),
                has_null: stored.has_null.is_some(),
                values: stored.values.is_some(),
                bytes_on_disk: stored.bytes_on_disk.is_some(),
                int_min: integers.min.is_some(),
                int_max: integers.max.is_some(),
                int_sum: integers.sum.is_some(),
                double_min: doubles.min.is_some(),
                double_max: doubles.max.is_some(),
                double_sum: doubles.sum.is_some(),
                string_sum: strings.sum.is_some(),
                true_count: buckets.true_count.is_some(),
                date_min: dates.min.is_some(),
                date_max: dates.max.is_some(),
                binary_sum: binaries.sum.is_some(),
                timestamp_min: timestamps.min.is_some(),
                timestamp_max: timestamps.max.is_some(),
                timestamp_min_utc: timestamps.min_utc.is_some(),
                timestamp_max_utc: timestamps.max_utc.is_some(),
                timestamp_min_nanos: timestamps.min_nanos.is_some(),
                timestamp_max_nanos: timestamps.max_nanos.is_some(),
                min_children: collections.min_children.is_some(),
                max_children: collections.max_children.is_some(),
                total_children: collections.total_children.is_some(),
            },
            values: stored.values.unwrap_or_default(),
            bytes_on_disk: stored.bytes_on_disk.unwrap_or_default(),
            int_min: integers.min.unwrap_or_default(),
            int_max: integers.max.unwrap_or_default(),
            int_sum: integers.sum.unwrap_or_default(),
            double_min: doubles.min.unwrap_or_default(),
            double_max: doubles.max.unwrap_or_default(),
            double_sum: doubles.sum.unwrap_or_default(),
            string_min: strings.min.into(),
            string_max: strings.max.into(),
            string_lower_bound: strings.lower_bound.into(),
            string_upper_bound: strings.upper_bound.into(),
            string_sum: strings.sum.unwrap_or_default(),
            true_count: buckets.true_count.unwrap_or_default(),
            decimal_min: decimals.min.into(),
            decimal_max: decimals.max.into(),
            decimal_sum: decimals.sum.into(),
            date_min: dates.min.unwrap_or_default(),
            date_max: dates.max.unwrap_or_default(),
            binary_sum: binaries.sum.unwrap_or_default(),
            timestamp_min: timestamps.min.unwrap_or_default(),
            timestamp_max: timestamps.max.unwrap_or_default(),
            timestamp_min_utc: timestamps.min_utc.unwrap_or_default(),
            timestamp_max_utc: timestamps.max_utc.unwrap_or_default(),
            timestamp_min_nanos: timestamps.min_nanos.unwrap_or_default(),
            timestamp_max_nanos: timestamps.max_nanos.unwrap_or_default(),
            min_children: collections.min_children.unwrap_or_default(),
            max_children: collections.max_children.unwrap_or_default(),
            total_children: collections.total_children.unwrap_or_default(),
            has_null: stored.has_null.unwrap_or_default(),
            reserved: [0; 30],
        }
    }
}

/// As `orcmeta_tail_file_statistics`, in the stored form.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_stored_file_statistics(
    tail: *const orcmeta_tail,
    columns: *const u32,
    column_count: usize,
    out_stored: *mut *mut orcmeta_stored_statistics,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let table =
                borrow(tail, "tail")?.0.stored_file_statistics(chosen(columns, column_count)?)?;
            give(out_stored, "out_stored", orcmeta_stored_statistics(table.into()))
        })
    }
}

/// As `orcmeta_tail_stripe_statistics`, in the stored form.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_stored_stripe_statistics(
    tail: *const orcmeta_tail,
    columns: *const u32,
    column_count: usize,
    start: u64,
    max_stripes: u64,
    out_stored: *mut *mut orcmeta_stored_statistics,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let table = borrow(tail, "tail")?.0.stored_stripe_statistics(
                chosen(columns, column_count)?,
                start,
                max_stripes,
            )?;
            give(out_stored, "out_stored", orcmeta_stored_statistics(table.into()))
        })
    }
}

/// What the table covers; all zero for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_stored_statistics_extent(
    stored: *const orcmeta_stored_statistics,
) -> orcmeta_extent {
    // SAFETY: the header's conventions.
    let table = unsafe { stored.as_ref() };
    table
        .map(|table| orcmeta_extent::new(table.0.stripes(), table.0.column_ids().len()))
        .unwrap_or_default()
}

/// A page of the ids of its columns, from position `start` in the order they were asked for.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_stored_statistics_columns(
    stored: *const orcmeta_stored_statistics,
    start: u64,
    out: *mut u32,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let ids = borrow(stored, "stored")?.0.column_ids();
            let start = page_start(start, ids.len(), "columns")?;
            fill(out, capacity, out_count, ids[start..].iter().copied())
        })
    }
}

/// A page of the entries of the column at `position`, from cell `start`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_stored_statistics_entries(
    stored: *const orcmeta_stored_statistics,
    position: u32,
    start: u64,
    out: *mut orcmeta_stored_entry,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (table, position) = (&borrow(stored, "stored")?.0, position as usize);
            let columns = table.column_ids().len();
            ensure!(
                position < columns,
                OutOfRange,
                "there is no position {position} among {columns} columns"
            );
            let rows = page(start, u64::MAX, table.len() as u64, "entries")?;
            fill(out, capacity, out_count, rows.map(|row| table.get(position, row as usize).into()))
        })
    }
}

/// The heap memory that the handle keeps alive; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_stored_statistics_memory_bytes(
    stored: *const orcmeta_stored_statistics,
) -> usize {
    // SAFETY: the header's conventions.
    unsafe { stored.as_ref() }.map_or(0, |stored| stored.0.memory_bytes())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_stored_statistics_free(stored: *mut orcmeta_stored_statistics) {
    // SAFETY: the header's conventions.
    unsafe { release(stored) }
}
