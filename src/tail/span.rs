//! Spans: places in a view's bytes, which a view holds in place of a copy of each string.

use bytemuck::{Pod, Zeroable};

use crate::memory::{reserve, trim};
use crate::orc::Scanner;
use crate::{Error, Result};

/// A place in the bytes of a view.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
pub struct Span {
    pub offset: u32,
    pub length: u32,
}

impl Span {
    /// Where `field` lies in the buffer it scans. Limits keep such buffers under 4 GiB.
    #[inline]
    pub(super) fn of(field: Scanner<'_>) -> Self {
        Self { offset: field.position() as u32, length: field.len() as u32 }
    }

    #[inline(always)]
    pub fn get(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.offset as usize..][..self.length as usize]
    }

    pub(crate) fn scan(self, bytes: &[u8]) -> Scanner<'_> {
        let start = self.offset as usize;
        Scanner::within(bytes, start, start + self.length as usize)
    }
}

/// The bytes that a table's spans point into.
#[derive(Debug)]
pub(crate) struct Heap {
    bytes: Vec<u8>,
    limit: usize,
}

impl Heap {
    const SHORT: usize = 48;

    pub(super) fn new(limit: u64) -> Self {
        Self { bytes: Vec::new(), limit: limit.min(u32::MAX.into()) as usize }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.bytes.capacity()
    }

    pub(super) fn clear(&mut self) {
        self.bytes.clear();
    }

    /// Afterwards, pushing `length` bytes in all cannot fail.
    pub(crate) fn make_room(&mut self, length: usize) -> Result<()> {
        if length > self.limit - self.bytes.len() {
            return Err(Error::of_result_size(
                "the values exceed max_result_bytes; ask for fewer columns or stripes",
            ));
        }
        if self.bytes.capacity() - self.bytes.len() < length {
            reserve(&mut self.bytes, length + 4 * Self::SHORT)?;
        }
        Ok(())
    }

    #[inline(never)]
    pub(crate) fn push(&mut self, bytes: &[u8]) -> Result<Span> {
        let offset = self.bytes.len();
        self.make_room(bytes.len())?;
        self.bytes.extend_from_slice(bytes);
        Ok(Span { offset: offset as u32, length: bytes.len() as u32 })
    }

    /// As [`Heap::push`], and faster where `bytes` is a short part of what `origin` scans.
    #[inline(always)]
    pub(super) fn push_from(&mut self, bytes: &[u8], origin: &Scanner<'_>) -> Result<Span> {
        let offset = self.bytes.len();
        match origin.padded::<{ Self::SHORT }>(bytes) {
            Some(padded)
                if self.bytes.capacity() - offset >= Self::SHORT
                    && offset + Self::SHORT <= self.limit =>
            {
                self.bytes.extend_from_slice(padded);
                self.bytes.truncate(offset + bytes.len());
                Ok(Span { offset: offset as u32, length: bytes.len() as u32 })
            }
            _ => self.push(bytes),
        }
    }

    /// With `done` of `total` rows filled, makes room for the rest at the same rate. Doubling instead
    /// would copy everything again, and leave up to half unused. With all filled, it gives room back.
    pub(crate) fn expect_more(&mut self, done: usize, total: usize) {
        let (length, room) = (self.bytes.len(), self.bytes.capacity() - self.bytes.len());
        // The first rows may be unlike the rest, so they are believed only so far.
        let ahead = (total - done).min(done.saturating_mul(64));
        let expected = length.div_ceil(done.max(1)).saturating_mul(ahead);
        if done == total && room > length / 4 + 4096 {
            trim(&mut self.bytes);
        } else if room < expected.min(length) {
            // It is only a guess: what is really needed fails when it is pushed.
            let more = expected.saturating_add(expected / 8).min(self.limit - length);
            let _ = self.bytes.try_reserve(more);
        }
    }
}
