//! The native methods that give Java trusted statistics, either copied a run of columns at a time
//! or lent in place.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::cast_slice;
use orcmeta::tail::{ColumnShape, ColumnStatistics, Marks, Statistics, Tail, Values};
use orcmeta::{Result, ensure};

use crate::array::Array;
use crate::boundary::Handle;
use crate::jvm::{Buffers, Env};
use crate::pack::Packer;

/// Id, value kind, scale, then where the counts, minima, maxima, sums and marks start.
type Header = [u32; 8];

#[inline(always)]
fn header(shape: ColumnShape, starts: [usize; 5]) -> Header {
    let [counts, min, max, sum, marks] = starts.map(|start| start as u32);
    [shape.id, shape.kind as u32, shape.scale, counts, min, max, sum, marks]
}

#[inline(always)]
fn bytes_of(values: Values<'_>) -> &[u8] {
    match values {
        Values::None => &[],
        Values::Integers(values) => cast_slice(values),
        Values::Doubles(values) => cast_slice(values),
        Values::Decimals(values) => cast_slice(values),
        Values::Timestamps(values) => cast_slice(values),
        Values::Spans(values) => cast_slice(values),
    }
}

#[inline(always)]
fn arrays<'a>(column: &ColumnStatistics<'a>) -> [&'a [u8]; 5] {
    const { assert!(size_of::<Marks>() == 5) };
    // SAFETY: `Marks` is five one-byte enums, so it has no padding.
    let marks = unsafe {
        std::slice::from_raw_parts(column.marks.as_ptr().cast(), size_of_val(column.marks))
    };
    [
        cast_slice(column.counts),
        bytes_of(column.min),
        bytes_of(column.max),
        bytes_of(column.sum),
        marks,
    ]
}

fn strings(table: &Statistics) -> &[u8] {
    table.columns(0).next().map_or(&[], |column| column.heap)
}

/// Columns from `start` until they pass `budget` bytes: their headers, their arrays, their number.
fn copy(env: Env, table: &Statistics, start: usize, budget: usize) -> Result<Array> {
    let count = table.column_count();
    ensure!(start < count, OutOfRange, "there is no position {start} among {count} columns");
    let (mut run, mut bytes) = (Vec::new(), size_of::<u32>());
    for column in table.columns(start) {
        let arrays = arrays(&column);
        bytes += size_of::<Header>() + arrays.iter().map(|array| array.len()).sum::<usize>();
        run.push((column.shape, arrays));
        if bytes > budget {
            break;
        }
    }
    let (mut out, mut at) = (env.filler(bytes)?, run.len() * size_of::<Header>());
    for (shape, arrays) in &run {
        let place = |array: &[u8]| {
            at += array.len();
            at - array.len()
        };
        out.put(&header(*shape, arrays.map(place)));
    }
    run.iter().flat_map(|(_, arrays)| arrays).for_each(|array| out.put(array));
    out.put(&[run.len() as u32]);
    Ok(out.finish())
}

fn addresses(bytes: &[u8]) -> Range<usize> {
    let start = bytes.as_ptr().expose_provenance();
    start..start + bytes.len()
}

/// The addresses of a table's values, marks and strings. It keeps each of the three in one block,
/// with the columns in order and each column's counts first.
fn regions(table: &Statistics) -> [Range<usize>; 3] {
    let Some(last) = table.column_count().checked_sub(1) else {
        return Default::default();
    };
    let [counts, .., first_marks] = arrays(&table.column(0)).map(addresses);
    let [values @ .., last_marks] = arrays(&table.column(last)).map(addresses);
    let end = values.into_iter().rfind(|array| !array.is_empty()).map_or(0, |array| array.end);
    [counts.start..end, first_marks.start..last_marks.end, addresses(strings(table))]
}

/// Every column's header, counting from the addresses of the values and of the marks.
fn headers_within(table: &Statistics, values: usize, marks: usize) -> Vec<Header> {
    let locate = |column| {
        // Nothing reads where an empty array starts.
        let from = |base, array: &[u8]| array.as_ptr().addr().wrapping_sub(base);
        let [counts, min, max, sum, own_marks] = arrays(&column);
        let [counts, min, max, sum] = [counts, min, max, sum].map(|array| from(values, array));
        header(column.shape, [counts, min, max, sum, from(marks, own_marks)])
    };
    table.columns(0).map(locate).collect()
}

/// The numbers of columns and of entries in each, and the stripes unless it is of the file.
pub fn packed_extent(columns: usize, entries: usize, stripes: Option<Range<u64>>) -> Packer {
    Packer::with(|out| {
        out.count(columns)
            .count(entries)
            .optional(stripes, |out, it| _ = out.numbers([it.start, it.end]));
    })
}

natives! {
    fn tailFileStatistics(_, tail: &Tail, columns: Option<Vec<u32>>) -> Handle {
        tail.file_statistics(columns.as_deref()).map(Arc::new).map(Handle::new)
    }

    fn tailStripeStatistics(_, tail: &Tail, columns: Option<Vec<u32>>, start: u64, max: u64) -> Handle {
        tail.stripe_statistics(columns.as_deref(), start, max).map(Arc::new).map(Handle::new)
    }

    fn statisticsExtent(_, table: &Arc<Statistics>) -> Packer {
        Ok(packed_extent(table.column_count(), table.len(), table.stripes()))
    }

    fn statisticsCopy(env, table: &Arc<Statistics>, start: u32, budget: u32) -> Array {
        copy(env, table, start as usize, budget as usize)
    }

    fn statisticsStrings(env, table: &Arc<Statistics>) -> Array {
        env.array(strings(table))
    }

    // Returns the headers. A buffer that would be empty is left as it is.
    fn statisticsLend(env, table: &Arc<Statistics>, buffers: Buffers) -> Array {
        let regions = regions(table);
        let headers = headers_within(table, regions[0].start, regions[1].start);
        for (index, region) in regions.into_iter().enumerate().filter(|it| !it.1.is_empty()) {
            // SAFETY: `Statistics.forEachColumn` reads only where headers and spans point, and only
            // while it keeps the table open.
            unsafe { env.lend(buffers, index, region.start, region.len()) }?;
        }
        env.array(cast_slice(&headers))
    }

    fn statisticsMemory(_, table: &Arc<Statistics>) -> usize {
        Ok(table.memory_bytes())
    }
}
