//! The C calls that give statistics as the writer stored them, for dumps.

use std::sync::Arc;

use super::orcmeta_tail;
use super::statistics::{chosen, orcmeta_extent};
use crate::ffi::boundary::{borrow, fill, give, guard, output, output_array, page_start, release};
use crate::ffi::buffer::orcmeta_bytes;
use crate::ffi::error::orcmeta_error;
use crate::orc::statistics::Stored;
use crate::tail::{StoredStatistics, clamp_range};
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

impl orcmeta_stored_entry {
    /// Fills in what `stored` has; the rest stays as it is, which is zero.
    #[inline(always)]
    fn fill(&mut self, stored: &Stored<'_>) {
        macro_rules! copy {
            ($from:ident: $($field:ident = $name:ident),*; $($text:ident = $text_name:ident),*) => {{
                $((self.$field, self.present.$field) = ($from.$name.unwrap_or_default(), $from.$name.is_some());)*
                $(self.$text = $from.$text_name.into();)*
            }};
        }
        macro_rules! group {
            ($flag:ident = $group:ident: $($fields:tt)*) => {
                if let Some(group) = &stored.typed.$group {
                    self.present.$flag = true;
                    copy!(group: $($fields)*);
                }
            };
        }
        self.present.entry = true;
        copy!(stored: values = values, has_null = has_null, bytes_on_disk = bytes_on_disk;);
        group!(int_statistics = integers: int_min = min, int_max = max, int_sum = sum;);
        group!(double_statistics = doubles: double_min = min, double_max = max, double_sum = sum;);
        group!(string_statistics = strings: string_sum = sum; string_min = min, string_max = max,
            string_lower_bound = lower_bound, string_upper_bound = upper_bound);
        group!(bucket_statistics = buckets: true_count = true_count;);
        group!(decimal_statistics = decimals: ; decimal_min = min, decimal_max = max, decimal_sum = sum);
        group!(date_statistics = dates: date_min = min, date_max = max;);
        group!(binary_statistics = binaries: binary_sum = sum;);
        group!(timestamp_statistics = timestamps: timestamp_min = min, timestamp_max = max,
            timestamp_min_utc = min_utc, timestamp_max_utc = max_utc,
            timestamp_min_nanos = min_nanos, timestamp_max_nanos = max_nanos;);
        group!(collection_statistics = collections: min_children = min_children,
            max_children = max_children, total_children = total_children;);
    }
}

/// Decodes the statistics of the whole file as the writer stored them, faults included. The
/// arguments are those of `orcmeta_tail_file_statistics`.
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

/// Decodes the statistics of stripes as the writer stored them, faults included. The arguments and
/// failures are those of `orcmeta_tail_stripe_statistics`.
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

/// Returns which stripes and how many columns the statistics cover; all zero for NULL.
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

/// Fills `out` with the ids of its columns, from position `start` in the order they were asked for.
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

/// Fills `out` with the entries of the column at `position`, from cell `start`.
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
            let rows = clamp_range(start, u64::MAX, table.len() as u64, "entries")?;
            let (slots, out_count) =
                (output_array(out, capacity, "out")?, output(out_count, "out_count")?);
            out_count.write(slots.len().min((rows.end - rows.start) as usize));
            for (slot, row) in slots.iter_mut().zip(rows) {
                // Zeros are an absent entry: numbers, false flags and NULL pointers.
                let entry = slot.write(std::mem::zeroed());
                table.lend(position, row as usize, |stored| entry.fill(stored));
            }
            Ok(())
        })
    }
}

/// Returns the heap memory that `stored` keeps alive; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_stored_statistics_memory_bytes(
    stored: *const orcmeta_stored_statistics,
) -> usize {
    // SAFETY: the header's conventions.
    unsafe { stored.as_ref() }.map_or(0, |stored| stored.0.memory_bytes())
}

/// Frees `stored`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_stored_statistics_free(stored: *mut orcmeta_stored_statistics) {
    // SAFETY: the header's conventions.
    unsafe { release(stored) }
}
