//! Offsets into the bytes of a view.

use bytemuck::{Pod, Zeroable};

use crate::memory::reserve;
use crate::orc::Scanner;
use crate::{Result, ensure};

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
        Self { offset: field.position() as u32, length: field.rest().len() as u32 }
    }

    #[inline]
    pub fn get(self, bytes: &[u8]) -> &[u8] {
        &bytes[self.offset as usize..][..self.length as usize]
    }

    pub(super) fn scan(self, bytes: &[u8]) -> Scanner<'_> {
        let start = self.offset as usize;
        Scanner::within(bytes, start, start + self.length as usize)
    }

    /// Copies `bytes` to the end of `heap`.
    #[inline]
    pub(super) fn push(heap: &mut Vec<u8>, bytes: &[u8], limit: u64) -> Result<Self> {
        let (offset, end) = (heap.len(), (heap.len() + bytes.len()) as u64);
        ensure!(
            end <= limit.min(u32::MAX.into()),
            LimitExceeded,
            "the values exceed max_result_bytes; ask for fewer columns or stripes"
        );
        reserve(heap, bytes.len())?;
        heap.extend_from_slice(bytes);
        Ok(Self { offset: offset as u32, length: bytes.len() as u32 })
    }
}
