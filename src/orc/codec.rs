//! Decompresses one block under any of ORC's codecs.

use brotli_decompressor::{
    Allocator, BrotliDecompressStream, BrotliResult, BrotliState, StandardAlloc,
};
use libdeflater::{DecompressionError, Decompressor};
use zstd::zstd_safe::zstd_sys::ZSTD_ErrorCode;
use zstd::zstd_safe::{self, DCtx};

use crate::cancel::without_setbacks;
use crate::memory::reserve;
use crate::pool::{with_contexts, zstd_context};
use crate::{Error, Result, error};

/// How a file is compressed. The numbers are ORC's own.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Codec {
    None = 0,
    Zlib = 1,
    Snappy = 2,
    Lzo = 3,
    Lz4 = 4,
    Zstd = 5,
    Brotli = 6,
}

/// Decompressed bytes. `space` stays initialized past `length`, so reuse clears nothing.
#[derive(Default)]
pub(super) struct Output {
    pub(super) space: Vec<u8>,
    pub(super) length: usize,
}

impl Output {
    /// At least `wanted` free bytes, and at most `most`.
    pub(super) fn room(&mut self, wanted: usize, most: usize) -> Result<&mut [u8]> {
        if let Some(more @ 1..) = (self.length + wanted).checked_sub(self.space.len()) {
            reserve(&mut self.space, more)?;
            self.space.resize(self.length + wanted, 0);
        }
        let end = self.space.len().min(self.length + most);
        Ok(&mut self.space[self.length..end])
    }
}

/// No LZ4 block expands by more. A damaged one is therefore tried with at most about so much room.
const LZ4_MOST_GROWTH: usize = 255;

enum Failure {
    NoRoom,
    Damaged,
    /// The LZ4 library gives one error for both.
    NoRoomOrDamaged,
    NoMemory(Error),
}

/// Brotli's allocator. A block's own header chooses a window of up to 16 MiB.
#[derive(Clone, Copy)]
struct BrotliHeap;

impl<T: Clone + Default> Allocator<T> for BrotliHeap {
    type AllocatedMemory = <StandardAlloc as Allocator<T>>::AllocatedMemory;

    /// The decoder takes an empty cell for a failure.
    fn alloc_cell(&mut self, length: usize) -> Self::AllocatedMemory {
        let mut cell = Vec::new();
        if cell.try_reserve_exact(length).map_err(Error::from).is_ok() {
            cell.resize(length, T::default());
        }
        cell.into()
    }

    fn free_cell(&mut self, _: Self::AllocatedMemory) {}
}

impl Codec {
    pub fn from_number(number: u32) -> Option<Self> {
        use Codec::*;
        [None, Zlib, Snappy, Lzo, Lz4, Zstd, Brotli].get(number as usize).copied()
    }

    /// The lower-case name, such as "zstd".
    pub fn name(self) -> &'static str {
        ["none", "zlib", "snappy", "lzo", "lz4", "zstd", "brotli"][self as usize]
    }

    /// The size that `block` declares, or a guess. A 300-byte footer must not cost a 5 MiB block.
    pub(super) fn expected_size(self, block: &[u8], block_size: usize) -> usize {
        let declared = match self {
            Self::Snappy => snap::raw::decompress_len(block).ok(),
            Self::Zstd => {
                zstd_safe::get_frame_content_size(block).ok().flatten().map(|size| size as usize)
            }
            _ => None,
        };
        declared.unwrap_or(block.len() * 6 + 256).clamp(1, block_size)
    }

    /// Appends the contents of `block`, which may not exceed `block_size`.
    pub(super) fn append(self, block: &[u8], block_size: usize, output: &mut Output) -> Result<()> {
        let (name, mut wanted) = (self.name(), self.expected_size(block, block_size));
        loop {
            let room = output.room(wanted, block_size)?;
            match self.decompress(block, room) {
                Ok(length) => break output.length += length,
                Err(Failure::NoRoom | Failure::NoRoomOrDamaged) if room.len() < block_size => {
                    wanted = block_size.min(room.len() * 4)
                }
                Err(Failure::NoRoom) => {
                    return Err(error!(
                        Corrupt,
                        "a {name} block expands past the block size, {block_size}"
                    ));
                }
                Err(Failure::NoRoomOrDamaged) => {
                    return Err(error!(
                        Corrupt,
                        "a {name} block is damaged, or expands past the block size, {block_size}"
                    ));
                }
                Err(Failure::NoMemory(error)) => return Err(error),
                Err(Failure::Damaged) => return Err(error!(Corrupt, "a {name} block is damaged")),
            }
        }
        Ok(())
    }

    fn decompress(self, block: &[u8], room: &mut [u8]) -> std::result::Result<usize, Failure> {
        let failure = |no_room| if no_room { Failure::NoRoom } else { Failure::Damaged };
        match self {
            Self::None => Err(Failure::Damaged),
            Self::Zlib => with_contexts(|all| {
                all.deflate.get_or_insert_with(Decompressor::new).deflate_decompress(block, room)
            })
            .map_err(|cause| failure(cause == DecompressionError::InsufficientSpace)),
            Self::Snappy => snap::raw::Decoder::new()
                .decompress(block, room)
                .map_err(|cause| failure(matches!(cause, snap::Error::BufferTooSmall { .. }))),
            Self::Lzo => lzokay::decompress::decompress(block, room)
                .map_err(|cause| failure(matches!(cause, lzokay::Error::OutputOverrun))),
            Self::Lz4 => lz4::block::decompress_to_buffer(block, Some(room.len() as i32), room)
                .map_err(|_| match room.len() / LZ4_MOST_GROWTH < block.len() {
                    true => Failure::NoRoomOrDamaged,
                    false => Failure::Damaged,
                }),
            Self::Zstd => with_contexts(|all| {
                let context = zstd_context(&mut all.zstd_decompressor, DCtx::try_create);
                context.map(|context| context.decompress(room, block))
            })
            .map_err(Failure::NoMemory)?
            .map_err(|code| {
                failure(code.wrapping_neg() == ZSTD_ErrorCode::ZSTD_error_dstSize_tooSmall as usize)
            }),
            Self::Brotli => {
                // The strict decoder refuses the extension that lets a block ask for a 1 GiB
                // window.
                let (mut left, mut free, mut written) = (block.len(), room.len(), 0);
                let result = without_setbacks(|| {
                    let state = &mut BrotliState::new_strict(BrotliHeap, BrotliHeap, BrotliHeap);
                    Ok(BrotliDecompressStream(
                        &mut left,
                        &mut 0,
                        block,
                        &mut free,
                        &mut written,
                        room,
                        &mut 0,
                        state,
                    ))
                });
                match result.map_err(Failure::NoMemory)? {
                    BrotliResult::ResultSuccess => Ok(written),
                    result => Err(failure(matches!(result, BrotliResult::NeedsMoreOutput))),
                }
            }
        }
    }
}
