//! Puts one payload together from chunks in any order.

use std::collections::BTreeMap;
use std::mem;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;

use super::description::{Transfer, piece_hash};
use super::growth::{AHEAD, grow_toward};
use super::ranges::{Arrived, describe};
use super::scratch::{Parked, Scratch};
use super::{Chunk, ChunkCursor, FileSink, Sink, codec};
use crate::memory::reserve;
use crate::{Result, ensure, error};

/// The default bound on payload bytes that a receiver or an assembler holds in memory.
pub const DEFAULT_MAX_MEMORY_BYTES: u64 = 1 << 30;

/// A complete and verified payload. Cloning it copies none of its bytes.
#[derive(Clone, Debug)]
pub struct Payload {
    transfer: Transfer,
    bytes: Option<Bytes>,
    path: Option<PathBuf>,
    /// Deletes a temporary file when the last clone is dropped.
    _temporary: Option<Arc<dyn Sink>>,
}

impl Payload {
    /// Its id, size and attributes.
    pub fn transfer(&self) -> &Transfer {
        &self.transfer
    }

    /// `None` if it went to a sink.
    pub fn bytes(&self) -> Option<&Bytes> {
        self.bytes.as_ref()
    }

    /// The file that it went to, if it went to one.
    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The heap memory that this holds, or shares with its clones.
    pub fn memory_bytes(&self) -> usize {
        self.transfer.memory_bytes() + self.bytes.as_ref().map_or(0, Bytes::len)
    }
}

/// What became of a sound chunk.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It was new, and others are still missing.
    Accepted,
    /// It had arrived before.
    Duplicate,
    /// It was the last one missing, and the payload matches its digest.
    Complete,
}

/// Receives the transfer that its first sound chunk belongs to.
pub struct Receiver {
    max_memory_bytes: u64,
    /// `front` may reserve up to this many times the bytes that have arrived.
    ahead: usize,
    transfer: Option<Transfer>,
    arrived: Arrived,
    hash_sum: u128,
    /// The payload up to the first missing chunk.
    front: Vec<u8>,
    /// Pieces that came before their turn, or after others were parked.
    early: BTreeMap<u32, Vec<u8>>,
    early_bytes: usize,
    /// What was moved out of memory, by the index of its first piece. If there is any, `front` is
    /// empty.
    parked: BTreeMap<u32, Parked>,
    sink: Option<Box<dyn Sink>>,
    finished: bool,
}

impl Default for Receiver {
    fn default() -> Self {
        Self::new()
    }
}

impl Receiver {
    /// Receives into memory.
    pub fn new() -> Self {
        Self {
            max_memory_bytes: DEFAULT_MAX_MEMORY_BYTES,
            ahead: AHEAD,
            transfer: None,
            arrived: Arrived::default(),
            hash_sum: 0,
            front: Vec::new(),
            early: BTreeMap::new(),
            early_bytes: 0,
            parked: BTreeMap::new(),
            sink: None,
            finished: false,
        }
    }

    /// Receives into `sink`, holding at most one piece in memory.
    pub fn to_sink(sink: Box<dyn Sink>) -> Self {
        Self { sink: Some(sink), ..Self::new() }
    }

    /// Receives into a file, which appears at `path` when [`Self::finish`] succeeds.
    pub fn to_file(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::to_sink(Box::new(FileSink::create(path)?)))
    }

    /// Bounds the payload, or with a sink one piece. The default is [`DEFAULT_MAX_MEMORY_BYTES`].
    #[must_use]
    pub fn with_max_memory_bytes(self, max_memory_bytes: u64) -> Self {
        Self { max_memory_bytes, ..self }
    }

    /// For one of many receivers under a common bound: it reserves less than twice what has
    /// arrived.
    pub(super) fn among_others(self) -> Self {
        Self { ahead: 2, ..self }
    }

    /// Takes an encoded chunk. A failure costs that chunk alone: `Damaged` for one that fails its
    /// checksum, `Changed` for one of other content. Only if the whole payload fails its digest,
    /// which is `Damaged` too, are all chunks missing again.
    pub fn push(&mut self, message: &[u8]) -> Result<Progress> {
        self.push_chunk(&Chunk::decode(message)?)
    }

    /// As [`Self::push`], for a chunk that is decoded already.
    pub fn push_chunk(&mut self, chunk: &Chunk<'_>) -> Result<Progress> {
        let (index, transfer) = (chunk.index(), chunk.transfer());
        match &self.transfer {
            None => self.check_size(transfer)?,
            Some(ours) => ensure!(
                ours.has_content_of(transfer),
                Changed,
                "chunk {index} is of other content, or another chunk size, than those before it"
            ),
        }
        let count = self.transfer.get_or_insert_with(|| transfer.clone()).chunk_count();
        if self.arrived.contains(index) {
            return Ok(Progress::Duplicate);
        }
        let hash =
            self.store(chunk).map_err(|error| error.within(format_args!("chunk {index}")))?;
        self.hash_sum = self.hash_sum.wrapping_add(hash);
        self.arrived.insert(index);
        if self.arrived.count() < count {
            return Ok(Progress::Accepted);
        }
        if self.transfer().is_none_or(|ours| ours.digest_of(self.hash_sum) != ours.digest()) {
            (self.arrived, self.hash_sum) = Default::default();
            self.drop_pieces();
            return Err(error!(Damaged, "the payload does not match its digest"));
        }
        Ok(Progress::Complete)
    }

    fn check_size(&self, transfer: &Transfer) -> Result<()> {
        let (what, size) = match self.sink {
            Some(_) => ("chunk", transfer.chunk_size()),
            None => ("payload", transfer.payload_size()),
        };
        let limit = self.max_memory_bytes;
        ensure!(
            size <= limit,
            LimitExceeded,
            "a {what} of {size} bytes is past the limit of {limit} bytes in memory \
             (max_memory_bytes)"
        );
        Ok(())
    }

    /// Keeps the piece and returns its hash, or fails and changes nothing.
    fn store(&mut self, chunk: &Chunk<'_>) -> Result<u128> {
        let (index, length) = (chunk.index(), chunk.length() as usize);
        if let Some(sink) = &mut self.sink {
            if !chunk.is_compressed() {
                return sink.write_at(chunk.offset(), chunk.data).map(|()| chunk.data_hash);
            }
            let (piece, hash) = piece_of(chunk)?;
            return sink.write_at(chunk.offset(), &piece).map(|()| hash);
        }
        if index != self.arrived.prefix() || self.has_parked() {
            let (piece, hash) = piece_of(chunk)?;
            self.early.insert(index, piece);
            self.early_bytes += length;
            return Ok(hash);
        }
        let following = (index + 1..).map_while(|next| self.early.get(&next));
        let (count, bytes) = following.fold((0, 0), |sum, piece| (sum.0 + 1, sum.1 + piece.len()));
        let total = chunk.transfer().payload_size() as usize;
        // A compressed chunk may lie about its length. So unless at least as much has been decoded
        // already, little is reserved ahead on its account.
        let claimed = chunk.is_compressed() && length > self.front.len();
        grow_toward(&mut self.front, length + bytes, total, if claimed { 2 } else { self.ahead })?;
        let hash = append(chunk, &mut self.front)?;
        for (_, piece) in std::iter::from_fn(|| self.early.pop_first()).take(count) {
            self.front.extend_from_slice(&piece);
        }
        self.early_bytes -= bytes;
        Ok(hash)
    }

    /// Moves the pieces in memory to `scratch`. After a failure, the rest are still in memory.
    pub(super) fn park(&mut self, scratch: &Scratch, limit: u64) -> Result<()> {
        if !self.front.is_empty() {
            self.parked.insert(0, scratch.park(&self.front, limit)?);
            self.front = Vec::new();
        }
        while let Some(piece) = self.early.first_entry() {
            self.parked.insert(*piece.key(), scratch.park(piece.get(), limit)?);
            self.early_bytes -= piece.remove().len();
        }
        Ok(())
    }

    pub(super) fn has_parked(&self) -> bool {
        !self.parked.is_empty()
    }

    /// The memory that it takes to know where the parked pieces are.
    pub(super) fn parked_index_bytes(&self) -> usize {
        self.parked.len() * 2 * size_of::<(u32, Parked)>()
    }

    /// Joins the pieces of a complete payload, some of which are parked.
    fn gather(&self, transfer: &Transfer) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        reserve(&mut bytes, transfer.payload_size() as usize)?;
        for index in 0..transfer.chunk_count() {
            if let Some(piece) = self.early.get(&index) {
                bytes.extend_from_slice(piece);
            } else if let Some(parked) = self.parked.get(&index) {
                parked.append_to(&mut bytes)?;
            }
        }
        Ok(bytes)
    }

    fn drop_pieces(&mut self) {
        (self.front, self.early, self.early_bytes, self.parked) = Default::default();
    }

    /// `None` until a sound chunk has arrived.
    pub fn transfer(&self) -> Option<&Transfer> {
        self.transfer.as_ref()
    }

    /// The number of different chunks that have arrived.
    pub fn received_chunks(&self) -> u32 {
        self.arrived.count()
    }

    pub fn is_complete(&self) -> bool {
        self.transfer().is_some_and(|transfer| transfer.chunk_count() == self.arrived.count())
    }

    /// Runs of chunk indexes, in order. Empty, too, until a sound chunk has arrived.
    pub fn missing(&self) -> Vec<Range<u32>> {
        self.missing_runs().collect()
    }

    /// The same, one run at a time.
    pub fn missing_runs(&self) -> impl Iterator<Item = Range<u32>> + Clone {
        self.arrived.missing(self.transfer().map_or(0, Transfer::chunk_count))
    }

    /// Asks for just the missing chunks. `None` until a sound chunk has arrived.
    pub fn cursor(&self) -> Option<ChunkCursor> {
        self.transfer().map(|transfer| ChunkCursor::new(transfer, self.missing_runs()))
    }

    /// Hands the payload over, or commits the sink. Fails with `Incomplete`, naming the chunks, if
    /// some are missing; the receiver can then go on.
    pub fn finish(&mut self) -> Result<Payload> {
        ensure!(
            !self.finished,
            InvalidArgument,
            "the receiver has handed its payload over already"
        );
        let Some(transfer) = &self.transfer else {
            return Err(error!(Incomplete, "no sound chunk has arrived"));
        };
        let count = transfer.chunk_count();
        ensure!(
            self.is_complete(),
            Incomplete,
            "missing {} of {count} chunks: {}",
            count - self.arrived.count(),
            describe(self.missing_runs())
        );
        let (bytes, path) = match &mut self.sink {
            None if self.parked.is_empty() => (Some(mem::take(&mut self.front).into()), None),
            None => (Some(self.gather(transfer)?.into()), None),
            Some(sink) => {
                sink.commit()?;
                (None, sink.path().map(Path::to_owned))
            }
        };
        let temporary = self.sink.take().filter(|sink| sink.is_temporary()).map(Arc::from);
        let payload = Payload { transfer: transfer.clone(), bytes, path, _temporary: temporary };
        self.drop_pieces();
        self.finished = true;
        Ok(payload)
    }

    /// The payload bytes in memory.
    pub fn held_bytes(&self) -> u64 {
        (self.front.len() + self.early_bytes) as u64
    }

    /// The heap memory that this holds.
    pub fn memory_bytes(&self) -> usize {
        self.transfer().map_or(0, Transfer::memory_bytes)
            + self.arrived.memory_bytes()
            + self.front.capacity()
            + self.parked_index_bytes()
            + self.early_bytes
            + self.early.len() * 2 * size_of::<(u32, Vec<u8>)>()
    }
}

/// The chunk's piece by itself, and its hash.
fn piece_of(chunk: &Chunk<'_>) -> Result<(Vec<u8>, u128)> {
    let mut piece = Vec::new();
    reserve(&mut piece, chunk.length() as usize)?;
    append(chunk, &mut piece).map(|hash| (piece, hash))
}

/// Appends the chunk's piece to `out`, which has room for it, and returns the piece's hash.
fn append(chunk: &Chunk<'_>, out: &mut Vec<u8>) -> Result<u128> {
    if !chunk.is_compressed() {
        out.extend_from_slice(chunk.data);
        return Ok(chunk.data_hash);
    }
    let start = out.len();
    codec::decompress(chunk.data, chunk.length() as usize, out)?;
    Ok(piece_hash(chunk.index(), &out[start..]))
}
