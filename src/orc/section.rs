//! Decompresses a section of a file, which is a run of compression blocks, whole or piece by piece.

use std::ops::ControlFlow;

use bytes::{Buf, Bytes};

use super::codec::{Codec, Output};
use crate::cancel;
use crate::memory::{reserve, trim};
use crate::source::{Reader, Source};
use crate::{Result, ensure, error, threads};

const HEADER: usize = 3;
/// An uncompressed section is read in pieces that stay in the processor's cache.
const PLAIN_PIECE: u64 = 64 << 10;
/// Reads of a local file follow the blocks, but are no smaller than this.
const LOCAL_READ: u64 = 16 << 10;
/// Below these stored and block sizes, threads cost more than they save.
const THREADED_SECTION: u64 = 512 << 10;
const THREADED_BLOCK: usize = 16 << 10;
/// Decompressed bytes that threads may prepare ahead of the consumer.
const AHEAD: usize = 1 << 20;

/// A file's codec and the most that one block may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Compression {
    pub codec: Codec,
    pub block_size: usize,
}

/// Reads the header at the start of `input`, of which `left` bytes remain in the section.
/// Returns the length of the body and whether it was stored as is.
fn block_header(input: &[u8], left: u64) -> Result<(usize, bool)> {
    let Some(&[b0, b1, b2]) = input.first_chunk() else {
        return Err(error!(Truncated, "a block header needs {HEADER} bytes, but {left} are left"));
    };
    let header = u32::from_le_bytes([b0, b1, b2, 0]);
    let (length, left) = ((header >> 1) as usize, left - HEADER as u64);
    ensure!(
        length as u64 <= left,
        Truncated,
        "a block declares {length} bytes, but {left} are left"
    );
    Ok((length, header & 1 == 1 || length == 0))
}

/// Hands each block of `section` to `each`, with whether it was stored as is.
fn for_each_block(
    mut section: &[u8],
    mut each: impl FnMut(&[u8], bool) -> Result<()>,
) -> Result<()> {
    while !section.is_empty() {
        let (length, is_original) = block_header(section, section.len() as u64)?;
        let (body, rest) = section[HEADER..].split_at(length);
        each(body, is_original)?;
        section = rest;
    }
    Ok(())
}

impl Compression {
    /// The contents of a whole section, which may not exceed `limit` bytes.
    pub fn decompress(self, stored: &Bytes, limit: u64, threads: usize) -> Result<Bytes> {
        let within_limit = |length: usize| {
            ensure!(
                length as u64 <= limit,
                LimitExceeded,
                "more than max_footer_bytes, {limit}, once decompressed"
            );
            Ok(())
        };
        if self.codec == Codec::None {
            return within_limit(stored.len()).map(|()| stored.clone());
        }
        let mut expected = 0;
        for_each_block(stored, |body, is_original| {
            expected += if is_original {
                body.len()
            } else {
                self.codec.expected_size(body, self.block_size)
            };
            Ok(())
        })?;
        // The sizes that blocks declare may be false, so at most 32 times the stored size is
        // reserved up front. Beyond that, the buffer grows only as blocks are really decoded.
        let mut output = Output::default();
        reserve(&mut output.space, expected.min(stored.len() * 32).min(limit as usize))?;
        let copy = |output: &mut Output, piece: &[u8]| {
            within_limit(output.length + piece.len())?;
            output.room(piece.len(), piece.len())?.copy_from_slice(piece);
            output.length += piece.len();
            Result::Ok(())
        };
        if self.useful_threads(stored.len() as u64, threads) > 1 {
            let source = Source::from_bytes(stored.clone());
            self.stream(&source, 0, 0, threads, |_, piece| {
                copy(&mut output, piece).map(ControlFlow::Continue)
            })?;
        } else {
            for_each_block(stored, |body, is_original| {
                cancel::check()?;
                if is_original {
                    return copy(&mut output, body);
                }
                self.codec.append(body, self.block_size, &mut output)?;
                within_limit(output.length)
            })?;
        }
        let Output { mut space, length } = output;
        space.truncate(length);
        if space.capacity() > length + length / 8 + 4096 {
            trim(&mut space);
        }
        Ok(space.into())
    }

    /// Hands `consume` the contents of `section` from the block at offset `from`, in order, each
    /// piece with the offset to resume at it. A remote section is fetched `remote_read` bytes at a
    /// time.
    pub(crate) fn stream(
        self,
        section: &Source,
        from: u64,
        remote_read: u64,
        threads: usize,
        mut consume: impl FnMut(u64, &[u8]) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let min_read = if section.is_remote() { remote_read } else { LOCAL_READ };
        let threads = self.useful_threads(section.len() - from, threads);
        let work = |block: Block, (done, output): &mut (Block, Output)| {
            output.length = 0;
            *done = block;
            match done.is_original {
                true => Ok(()),
                false => {
                    self.codec.append(&std::mem::take(&mut done.body), self.block_size, output)
                }
            }
        };
        section.with_reader(|reader| {
            let mut blocks = Blocks {
                reader,
                position: from,
                end: section.len(),
                min_read,
                ahead: Bytes::new(),
            };
            let next = || cancel::check().and_then(|()| blocks.next(self.codec));
            threads::in_order(
                threads,
                AHEAD / self.block_size + threads,
                next,
                work,
                |(block, output)| {
                    let body = std::mem::take(&mut block.body);
                    consume(
                        block.offset,
                        if block.is_original { &body } else { &output.space[..output.length] },
                    )
                },
            )
        })
    }

    /// The most that [`Compression::stream`] hands over at once.
    pub(crate) fn piece_size(self) -> usize {
        if self.codec == Codec::None { PLAIN_PIECE as usize } else { self.block_size }
    }

    fn useful_threads(self, stored: u64, threads: usize) -> usize {
        let worth_it = self.codec != Codec::None
            && stored >= THREADED_SECTION
            && self.block_size >= THREADED_BLOCK;
        if worth_it { threads.min((2 * stored / THREADED_SECTION) as usize) } else { 1 }
    }
}

#[derive(Default)]
struct Block {
    offset: u64,
    body: Bytes,
    is_original: bool,
}

struct Blocks<'a> {
    reader: &'a Reader<'a>,
    position: u64,
    end: u64,
    min_read: u64,
    /// Bytes already read, from `position` on.
    ahead: Bytes,
}

impl Blocks<'_> {
    fn next(&mut self, codec: Codec) -> Result<Option<Block>> {
        let (offset, left) = (self.position, self.end - self.position);
        let (header, (length, is_original)) = match codec {
            _ if left == 0 => return Ok(None),
            Codec::None => (0, (left.min(PLAIN_PIECE) as usize, true)),
            _ => (HEADER, block_header(self.peek(HEADER)?, left)?),
        };
        self.peek(header + length)?;
        self.ahead.advance(header);
        self.position += (header + length) as u64;
        Ok(Some(Block { offset, body: self.ahead.split_to(length), is_original }))
    }

    /// At least `count` bytes, if the section has them. A read takes in the next header too.
    fn peek(&mut self, count: usize) -> Result<&[u8]> {
        if self.ahead.len() < count {
            let length = self.min_read.max((count + HEADER) as u64).min(self.end - self.position);
            self.ahead = Bytes::new();
            self.ahead = self.reader.read(self.position..self.position + length)?;
        }
        Ok(&self.ahead)
    }
}
