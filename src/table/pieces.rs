//! Holds the byte ranges of one file that have been read, so that later steps can take parts of
//! them.

use std::collections::BTreeMap;
use std::ops::Range;

use bytes::Bytes;

/// By offset. Pieces may overlap, but none lies within another, so their ends ascend too.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Pieces(BTreeMap<u64, Bytes>);

impl Pieces {
    /// The bytes at `range`, if one piece holds them all.
    pub fn get(&self, range: &Range<u64>) -> Option<Bytes> {
        if range.is_empty() {
            return Some(Bytes::new());
        }
        let (&start, piece) = self.0.range(..=range.start).next_back()?;
        let (from, to) = ((range.start - start) as usize, (range.end - start) as usize);
        (to <= piece.len()).then(|| piece.slice(from..to))
    }

    pub fn insert(&mut self, offset: u64, bytes: Bytes) {
        let end = offset + bytes.len() as u64;
        if self.get(&(offset..end)).is_none() {
            let is_covered = |start: &u64, piece: &mut Bytes| start + piece.len() as u64 <= end;
            self.0.extract_if(offset..end, is_covered).for_each(drop);
            self.0.insert(offset, bytes);
        }
    }

    pub fn memory_bytes(&self) -> usize {
        self.0.values().map(|piece| size_of::<(u64, Bytes)>() + piece.len()).sum()
    }

    /// Drops the pieces that overlap none of `ranges`, which are ascending and apart.
    pub fn retain(&mut self, ranges: &[Range<u64>]) {
        self.0.retain(|&start, piece| {
            let next = ranges.get(ranges.partition_point(|range| range.end <= start));
            next.is_some_and(|range| range.start < start + piece.len() as u64)
        });
    }

    /// Fills `buffer` with the bytes from `offset`, and with zeros where there are none.
    pub fn copy_to(&self, offset: u64, buffer: &mut [u8]) {
        let end = offset.saturating_add(buffer.len() as u64);
        let first = self.0.range(..=offset).next_back().map_or(offset, |(&start, _)| start);
        let mut done = 0;
        for (&start, piece) in self.0.range(first..end) {
            let (from, to) = (start.max(offset + done as u64), end.min(start + piece.len() as u64));
            if from < to {
                let place = (from - offset) as usize..(to - offset) as usize;
                buffer[done..place.start].fill(0);
                done = place.end;
                buffer[place]
                    .copy_from_slice(&piece[(from - start) as usize..(to - start) as usize]);
            }
        }
        buffer[done..].fill(0);
    }
}
