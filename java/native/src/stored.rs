//! The native methods that give Java statistics as the file stores them, for dumps.

use std::sync::Arc;

use orcmeta::ensure;
use orcmeta::orc::statistics::Stored;
use orcmeta::tail::{StoredStatistics, Tail, clamp_range};

use crate::array::Array;
use crate::boundary::Handle;
use crate::pack::Packer;
use crate::statistics::packed_extent;

/// Packs one entry: a number with a bit for each part in turn, from the lowest, that says whether
/// it is there, then the parts that are. The fields of an absent group take no bits.
struct Entry<'a> {
    out: &'a mut Packer,
    present: u64,
    bit: u64,
}

impl Entry<'_> {
    #[inline(always)]
    fn part<T>(&mut self, value: Option<T>, pack: impl FnOnce(&mut Self, T)) -> &mut Self {
        let bit = self.bit;
        self.bit <<= 1;
        if let Some(value) = value {
            self.present |= bit;
            pack(self, value);
        }
        self
    }

    #[inline(always)]
    fn numbers<const N: usize>(&mut self, values: [Option<i64>; N]) {
        for value in values {
            self.part(value, |entry, value| _ = entry.out.signed(value));
        }
    }

    #[inline(always)]
    fn texts<const N: usize>(&mut self, values: [Option<&[u8]>; N]) {
        for value in values {
            self.part(value, |entry, value| _ = entry.out.bytes(value));
        }
    }

    #[inline(always)]
    fn fields(&mut self, entry: &Stored<'_>) {
        let unsigned = |value: Option<u64>| value.map(|value| value as i64);
        let small = |value: Option<i32>| value.map(i64::from);
        let bits = |value: Option<f64>| unsigned(value.map(f64::to_bits));
        let (all, has_null) = (&entry.typed, entry.has_null.map(i64::from));
        self.numbers([unsigned(entry.values), has_null, unsigned(entry.bytes_on_disk)]);
        self.part(all.integers, |out, it| out.numbers([it.min, it.max, it.sum]))
            .part(all.doubles, |out, it| out.numbers([it.min, it.max, it.sum].map(bits)))
            .part(all.strings, |out, it| {
                out.texts([it.min, it.max, it.lower_bound, it.upper_bound]);
                out.numbers([it.sum]);
            })
            .part(all.buckets, |out, it| out.numbers([unsigned(it.true_count)]))
            .part(all.decimals, |out, it| out.texts([it.min, it.max, it.sum]))
            .part(all.dates, |out, it| out.numbers([it.min, it.max].map(small)))
            .part(all.binaries, |out, it| out.numbers([it.sum]))
            .part(all.timestamps, |out, it| {
                out.numbers([it.min, it.max, it.min_utc, it.max_utc]);
                out.numbers([it.min_nanos, it.max_nanos].map(small));
            })
            .part(all.collections, |out, it| {
                out.numbers([it.min_children, it.max_children, it.total_children].map(unsigned));
            });
    }
}

/// About what an entry packs to.
const ENTRY_BYTES: usize = 80;

natives! {
    fn tailStoredFileStatistics(_, tail: &Tail, columns: Option<Vec<u32>>) -> Handle {
        tail.stored_file_statistics(columns.as_deref()).map(Arc::new).map(Handle::new)
    }

    fn tailStoredStripeStatistics(_, tail: &Tail, columns: Option<Vec<u32>>, start: u64, max: u64) -> Handle {
        tail.stored_stripe_statistics(columns.as_deref(), start, max).map(Arc::new).map(Handle::new)
    }

    fn storedExtent(_, table: &Arc<StoredStatistics>) -> Packer {
        Ok(packed_extent(table.column_ids().len(), table.len(), table.stripes()))
    }

    fn storedColumnIds(env, table: &Arc<StoredStatistics>) -> Array<u32> {
        env.array(table.column_ids())
    }

    // The number of entries, where each starts, and the entries.
    fn storedEntries(_, table: &Arc<StoredStatistics>, position: u32, start: u32, max: u32) -> Packer {
        let (position, count) = (position as usize, table.column_ids().len());
        ensure!(position < count, OutOfRange, "there is no position {position} among {count} columns");
        let rows = clamp_range(start.into(), max.into(), table.len() as u64, "entries")?;
        let count = (rows.end - rows.start) as usize;
        let mut out = Packer::with_capacity(8 + count * ENTRY_BYTES);
        out.count(count).numbers(rows.clone());
        for (index, row) in rows.enumerate() {
            let at = out.as_bytes().len();
            out.replace(8 + 8 * index, at as u64);
            let mut entry = Entry { out: out.count(0), present: 0, bit: 1 };
            table.lend(position, row as usize, |stored| _ = entry.part(Some(stored), Entry::fields));
            let present = entry.present;
            out.replace(at, present);
        }
        Ok(out)
    }

    fn storedMemory(_, table: &Arc<StoredStatistics>) -> usize {
        Ok(table.memory_bytes())
    }
}
