//! Cuts a payload into chunks, any of which can be made at any time.

use std::mem::MaybeUninit;
use std::ops::{ControlFlow, Range};

use std::sync::Arc;

use bytes::Bytes;

use super::chunk::{Header, overhead};
use super::description::{MAX_CHUNK_SIZE, MIN_CHUNK_SIZE, Transfer, piece_hash};
use super::{ChunkCursor, Compression, DEFAULT_MAX_MESSAGE_BYTES, SenderOptions, codec, random};
use crate::memory::{Grow, cleared, trim, zeroed};
use crate::source::Source;
use crate::{Quoted, Result, ensure, error, proto, threads};

/// How much the hashing pass reads at once, unless one piece is larger.
const LOCAL_READ_BYTES: u64 = 256 << 10;
const REMOTE_READ_BYTES: u64 = 8 << 20;

/// Makes the chunks of one transfer. It is immutable, and holds 16 bytes for each chunk.
#[derive(Clone)]
pub struct Sender {
    source: Source,
    transfer: Transfer,
    hashes: Arc<Vec<u128>>,
    wanted: Vec<Range<u32>>,
    overhead: usize,
    zstd_level: Option<i32>,
    threads: usize,
    /// Whether a change of the source is noticed without hashing it again.
    pinned: bool,
}

impl Sender {
    /// Starts a transfer, reading all of `source` once to hash it.
    pub fn new(source: Source, options: &SenderOptions) -> Result<Self> {
        let mut transfer = Transfer(proto::Transfer {
            message_id: match options.message_id.is_empty() {
                true => Bytes::copy_from_slice(&random()?.to_le_bytes()),
                false => options.message_id.clone(),
            },
            payload_size: source.len(),
            content_version: options.content_version.clone(),
            attributes: options.attributes.0.clone(),
            ..Default::default()
        });
        transfer.check_lengths()?;
        let limit = options.max_message_bytes.unwrap_or(DEFAULT_MAX_MESSAGE_BYTES);
        (transfer.0.chunk_size, transfer.0.chunk_count) = cut(&transfer, limit)?;
        let all = std::iter::once(0..transfer.chunk_count()).collect();
        let (mut sender, digest) = Self::hash(source, transfer, all, options)?;
        sender.transfer.0.digest_low = digest as u64;
        sender.transfer.0.digest_high = (digest >> 64) as u64;
        Ok(sender)
    }

    /// Continues the transfer of `cursor`, whose id, chunk size and attributes it takes. Fails with
    /// `Changed` unless `source` has the same bytes, and `options` agree with the cursor on any
    /// content version and attributes that they set.
    pub fn resume(source: Source, cursor: &ChunkCursor, options: &SenderOptions) -> Result<Self> {
        let transfer = cursor.transfer();
        let version = &options.content_version;
        ensure!(
            version.is_empty() || version == transfer.content_version(),
            Changed,
            "the content has another version than when the transfer began"
        );
        let (then, now) = (transfer.payload_size(), source.len());
        ensure!(then == now, Changed, "the content has {now} bytes, but the transfer has {then}");
        for proto::TransferAttribute { name, value } in &options.attributes.0 {
            ensure!(
                transfer.attribute(name) == Some(value),
                Changed,
                "the attribute {} is not what it was when the transfer began",
                Quoted(name.as_bytes())
            );
        }
        let needed = overhead(transfer) + transfer.chunk_size() as usize;
        let limit = options.max_message_bytes.unwrap_or(needed);
        ensure!(
            needed <= limit,
            LimitExceeded,
            "the cursor's chunks take {needed} bytes, and max_message_bytes is {limit}"
        );
        let (sender, digest) =
            Self::hash(source, transfer.clone(), cursor.missing().to_vec(), options)?;
        ensure!(
            digest == transfer.digest(),
            Changed,
            "the content changed since the transfer began"
        );
        Ok(sender)
    }

    fn hash(
        source: Source,
        transfer: Transfer,
        wanted: Vec<Range<u32>>,
        options: &SenderOptions,
    ) -> Result<(Self, u128)> {
        let (level, most) = (options.zstd_level, zstd::zstd_safe::max_c_level());
        ensure!(
            level <= most,
            InvalidArgument,
            "the zstd level is {level}, and the highest is {most}"
        );
        let pinned = !source.is_remote() && source.identity().is_none_or(|file| file.is_settled());
        let mut hashes = Vec::new();
        let (size, step) = (source.len(), transfer.chunk_size().max(1));
        let at_once = if source.is_remote() { REMOTE_READ_BYTES } else { LOCAL_READ_BYTES };
        let at_once = (at_once / step).max(1) * step;
        source.with_reader(|reader| {
            for start in (0..size).step_by(at_once as usize) {
                crate::cancel::check()?;
                for piece in reader.read(start..size.min(start + at_once))?.chunks(step as usize) {
                    hashes.try_push(piece_hash(hashes.len() as u32, piece))?;
                }
            }
            Ok(())
        })?;
        if size == 0 {
            hashes.push(piece_hash(0, &[]));
        }
        let digest = transfer.digest_of(hashes.iter().copied().fold(0, u128::wrapping_add));
        let sender = Self {
            overhead: overhead(&transfer),
            zstd_level: (options.compression != Compression::Stored).then_some(level),
            threads: options.threads.clamp(1, threads::MOST),
            source,
            transfer,
            hashes: Arc::new(hashes),
            wanted,
            pinned,
        };
        Ok((sender, digest))
    }

    pub fn transfer(&self) -> &Transfer {
        &self.transfer
    }

    pub fn chunk_count(&self) -> u32 {
        self.transfer.chunk_count()
    }

    /// The chunks to send: all, or those that the cursor of a resumed transfer asked for.
    pub fn wanted(&self) -> &[Range<u32>] {
        &self.wanted
    }

    /// The size of a buffer that holds any chunk of this transfer.
    pub fn max_chunk_bytes(&self) -> usize {
        self.overhead + self.transfer.chunk_size() as usize
    }

    /// A cursor for the wanted chunks from index `next` on.
    pub fn cursor(&self, next: u32) -> Result<ChunkCursor> {
        let count = self.chunk_count();
        ensure!(next <= count, OutOfRange, "there is no chunk {next} in a transfer of {count}");
        let rest = self.wanted.iter().map(|run| run.start.max(next)..run.end);
        Ok(ChunkCursor::new(&self.transfer, rest))
    }

    /// A sender of just the chunks that `request` asks for, without reading the source again.
    /// Fails with `Changed` if the request is for other content.
    pub fn answer(&self, request: &ChunkCursor) -> Result<Self> {
        ensure!(
            self.transfer.has_content_of(request.transfer()),
            Changed,
            "the request is for other content than this sender has"
        );
        let mut transfer = self.transfer.clone();
        transfer.0.message_id = request.transfer().0.message_id.clone();
        let (overhead, wanted) = (overhead(&transfer), request.missing().to_vec());
        ensure!(overhead <= self.overhead, InvalidArgument, "the request has a longer message id");
        Ok(Self { transfer, overhead, wanted, ..self.clone() })
    }

    /// Chunk `index`, as an encoded `Chunk` message.
    pub fn chunk(&self, index: u32) -> Result<Bytes> {
        let mut message = zeroed(self.room(index)? as u64)?;
        let length = self.chunk_into(index, &mut message)?;
        message.truncate(length);
        trim(&mut message);
        Ok(message.into())
    }

    /// Writes chunk `index` at the start of `out` and returns its length. A stored piece is read
    /// straight into its place. `out` needs at most [`Self::max_chunk_bytes`].
    pub fn chunk_into(&self, index: u32, out: &mut [u8]) -> Result<usize> {
        let out = self.part_for(index, out)?;
        if let Some(level) = self.zstd_level {
            return self.compress(index, &self.read(index)?, level, out);
        }
        let (header, piece) = (Header::new(&self.transfer, index), self.transfer.piece(index));
        let length = (piece.end - piece.start) as usize;
        let start = header.write_front(&self.transfer, length, &mut *out);
        let (data, back) = out[start..].split_at_mut(length);
        if length > 0 {
            self.source.with_reader(|reader| reader.read_into(piece.start, data))?;
        }
        self.check_unchanged(index, data)?;
        Ok(start + length + header.write_back(&self.transfer, self.hashes[index as usize], back))
    }

    /// As [`Self::chunk_into`], for memory that may never have been written.
    pub fn chunk_into_uninit(&self, index: u32, out: &mut [MaybeUninit<u8>]) -> Result<usize> {
        let out = self.part_for(index, out)?;
        let in_memory = !self.source.is_remote() && self.source.identity().is_none();
        if self.zstd_level.is_some() || !in_memory {
            // Reading and compressing need initialised memory, and cost far more than clearing it.
            return self.chunk_into(index, cleared(out));
        }
        let (header, piece) = (Header::new(&self.transfer, index), self.read(index)?);
        let start = header.write_front(&self.transfer, piece.len(), &mut *out);
        let (data, back) = out[start..].split_at_mut(piece.len());
        data.write_copy_of_slice(&piece);
        let hash = self.hashes[index as usize];
        Ok(start + piece.len() + header.write_back(&self.transfer, hash, back))
    }

    /// Hands each wanted chunk to `deliver` with its index, in order and on the calling thread.
    /// The first error ends the call.
    pub fn send(&self, deliver: impl FnMut(u32, &[u8]) -> Result<()>) -> Result<()> {
        self.send_chunks(self.wanted.iter().cloned().flatten(), deliver)
    }

    /// As [`Self::send`], for the chunks at `indexes`.
    pub fn send_chunks(
        &self,
        mut indexes: impl Iterator<Item = u32> + Send,
        mut deliver: impl FnMut(u32, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let Some(level) = self.zstd_level.filter(|_| self.threads > 1) else {
            return self.run(1, indexes.map(|index| (index, None)), &mut deliver);
        };
        let threads = self.threads.min(self.chunk_count() as usize);
        if !self.source.is_remote() {
            return self.run(threads, indexes.map(|index| (index, None)), &mut deliver);
        }
        // The caller's reads must stay on the caller's thread, so they are made ahead in rounds.
        loop {
            let read = |index| self.room(index).and_then(|_| self.read(index));
            let round = indexes.by_ref().take(4 * threads);
            let round = round.map(|index| Ok((index, Some((read(index)?, level)))));
            let round = round.collect::<Result<Vec<_>>>()?;
            if round.is_empty() {
                return Ok(());
            }
            self.run(threads, round.into_iter(), &mut deliver)?;
        }
    }

    /// A job is an index, with the piece and zstd level if the piece has been read already.
    fn run(
        &self,
        threads: usize,
        mut jobs: impl Iterator<Item = (u32, Option<(Bytes, i32)>)> + Send,
        deliver: &mut impl FnMut(u32, &[u8]) -> Result<()>,
    ) -> Result<()> {
        #[derive(Default)]
        struct Made {
            index: u32,
            buffer: Vec<u8>,
            length: usize,
        }
        let make = |(index, piece): (u32, Option<(Bytes, i32)>), made: &mut Made| {
            if made.buffer.is_empty() {
                made.buffer = zeroed(self.max_chunk_bytes() as u64)?;
            }
            made.index = index;
            made.length = match piece {
                Some((piece, level)) => self.compress(index, &piece, level, &mut made.buffer)?,
                None => self.chunk_into(index, &mut made.buffer)?,
            };
            Ok(())
        };
        let consume = |made: &mut Made| {
            deliver(made.index, &made.buffer[..made.length]).map(ControlFlow::Continue)
        };
        threads::in_order(threads, 2 * threads, || Ok(jobs.next()), make, consume)
    }

    /// The heap memory that this holds, without its source.
    pub fn memory_bytes(&self) -> usize {
        self.transfer.memory_bytes()
            + self.hashes.capacity() * size_of::<u128>()
            + self.wanted.capacity() * size_of::<Range<u32>>()
    }

    fn room(&self, index: u32) -> Result<usize> {
        let count = self.chunk_count();
        ensure!(index < count, OutOfRange, "there is no chunk {index} in a transfer of {count}");
        let piece = self.transfer.piece(index);
        Ok(self.overhead + (piece.end - piece.start) as usize)
    }

    /// The start of `out`, as far as chunk `index` can reach.
    fn part_for<'a, T>(&self, index: u32, out: &'a mut [T]) -> Result<&'a mut [T]> {
        let (needed, given) = (self.room(index)?, out.len());
        if needed > given {
            let error = error!(BufferTooSmall, "chunk {index} needs {needed} bytes, not {given}");
            return Err(error.needing(needed));
        }
        Ok(&mut out[..needed])
    }

    fn read(&self, index: u32) -> Result<Bytes> {
        let piece = match self.transfer.piece(index) {
            empty if empty.is_empty() => Bytes::new(),
            range => self.source.with_reader(|reader| reader.read(range))?,
        };
        self.check_unchanged(index, &piece).map(|()| piece)
    }

    fn check_unchanged(&self, index: u32, piece: &[u8]) -> Result<()> {
        ensure!(
            self.pinned || piece_hash(index, piece) == self.hashes[index as usize],
            Changed,
            "the content of chunk {index} changed since the transfer began"
        );
        Ok(())
    }

    fn compress(&self, index: u32, piece: &[u8], level: i32, out: &mut [u8]) -> Result<usize> {
        let (transfer, mut header) = (&self.transfer, Header::new(&self.transfer, index));
        let mut start = header.write_front(transfer, piece.len(), &mut *out);
        // Naming the codec takes 2 bytes, so compression has to save more than that.
        let room = &mut out[start..][..piece.len().saturating_sub(3)];
        let (length, hash) = match codec::compress(piece, level, room)? {
            Some(length) => {
                // The length before the data may now be a shorter varint.
                let written = start..start + length;
                header = header.compressed();
                start = header.write_front(transfer, length, &mut *out);
                if start != written.start {
                    out.copy_within(written, start);
                }
                (length, piece_hash(index, &out[start..][..length]))
            }
            None => {
                out[start..][..piece.len()].copy_from_slice(piece);
                (piece.len(), self.hashes[index as usize])
            }
        };
        Ok(start + length + header.write_back(transfer, hash, &mut out[start + length..]))
    }
}

/// The chunk size and count that keep every message within `limit` bytes.
fn cut(transfer: &Transfer, limit: usize) -> Result<(u64, u32)> {
    let (size, overhead) = (transfer.payload_size(), overhead(transfer) as u64);
    let least = overhead + size.min(MIN_CHUNK_SIZE);
    ensure!(
        least <= limit as u64,
        InvalidArgument,
        "max_message_bytes is {limit}, but a chunk with this id and these attributes needs {least}"
    );
    let room = (limit as u64 - overhead).min(MAX_CHUNK_SIZE);
    if size <= room {
        return Ok((size, 1));
    }
    // Whole cache lines copy faster.
    let step = room - room % MIN_CHUNK_SIZE;
    match i32::try_from(size.div_ceil(step)) {
        Ok(count) => Ok((step, count as u32)),
        Err(_) => Err(error!(
            LimitExceeded,
            "{size} bytes take more than {} chunks; raise max_message_bytes from {limit}",
            i32::MAX
        )),
    }
}
