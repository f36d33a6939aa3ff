//! The chunk message. Its outer fields are read and written here rather than by generated code, so
//! that the data is never copied on the way.

use bytes::BufMut;
use xxhash_rust::xxh3::xxh3_64;

use super::description::{MAX_ATTRIBUTES, Transfer, piece_hash, put_counted};
use super::{SCHEMA_VERSION, check_version};
use crate::proto::{self, ChunkCodec};
use crate::protobuf::{self as pb, DecodeContext, WireType};
use crate::{Result, ensure, error};

// The field numbers of `Chunk` in transfer.proto.
const VERSION: u32 = 1;
const FLAGS: u32 = 2;
const TRANSFER: u32 = 3;
const INDEX: u32 = 4;
const OFFSET: u32 = 5;
const LENGTH: u32 = 6;
const DATA: u32 = 7;
const CODEC: u32 = 8;
const CHECKSUM: u32 = 9;

/// The flags that a reader must understand.
const REQUIRED_FLAGS: u32 = 0xffff;
/// A zstd block takes at least 4 bytes and yields at most 128 KiB.
const MAX_ZSTD_RATIO: u64 = 32 << 10;

/// The fields that differ from chunk to chunk, but for the data and the checksum.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Header {
    version: u32,
    flags: u32,
    index: u32,
    offset: u64,
    length: u64,
    codec: i32,
}

impl Header {
    pub(super) fn new(transfer: &Transfer, index: u32) -> Self {
        let piece = transfer.piece(index);
        let (offset, length) = (piece.start, piece.end - piece.start);
        Self { version: SCHEMA_VERSION, index, offset, length, ..Self::default() }
    }

    pub(super) fn compressed(self) -> Self {
        Self { codec: ChunkCodec::Zstd as i32, ..self }
    }

    /// Writes everything that precedes `data_length` bytes of data, and returns its length.
    pub(super) fn write_front(
        &self,
        transfer: &Transfer,
        data_length: usize,
        mut out: impl BufMut,
    ) -> usize {
        let room = out.remaining_mut();
        pb::uint32::encode(VERSION, &self.version, &mut out);
        pb::message::encode(TRANSFER, &transfer.0, &mut out);
        if self.index != 0 {
            pb::uint32::encode(INDEX, &self.index, &mut out);
            pb::fixed64::encode(OFFSET, &self.offset, &mut out);
        }
        if self.length != 0 {
            pb::fixed64::encode(LENGTH, &self.length, &mut out);
            pb::encode_key(DATA, WireType::LengthDelimited, &mut out);
            pb::encode_varint(data_length as u64, &mut out);
        }
        room - out.remaining_mut()
    }

    /// Writes everything that follows the data, and returns its length.
    pub(super) fn write_back(
        &self,
        transfer: &Transfer,
        data_hash: u128,
        mut out: impl BufMut,
    ) -> usize {
        let room = out.remaining_mut();
        if self.codec != 0 {
            pb::int32::encode(CODEC, &self.codec, &mut out);
        }
        pb::fixed64::encode(CHECKSUM, &self.checksum(transfer, data_hash), &mut out);
        room - out.remaining_mut()
    }

    fn checksum(&self, transfer: &Transfer, data_hash: u128) -> u64 {
        let mut layout = Vec::with_capacity(transfer.layout_length() + 64);
        layout.put_u32_le(self.version);
        layout.put_u32_le(self.flags);
        layout.put_u128_le(transfer.digest());
        put_counted(&mut layout, transfer.message_id());
        transfer.lay_out(&mut layout);
        layout.put_u32_le(self.index);
        layout.put_u64_le(self.offset);
        layout.put_u64_le(self.length);
        layout.put_i32_le(self.codec);
        layout.put_u128_le(data_hash);
        xxh3_64(&layout)
    }
}

/// The most that a chunk of this transfer takes besides its data, whatever its numbers are.
pub(super) fn overhead(transfer: &Transfer) -> usize {
    // With their keys: 7 fixed64 fields, 4 varints of 32 bits, the version and the codec.
    const NUMBERS: usize = 7 * 9 + 4 * 6 + 2 * 2;
    let described = &transfer.0;
    NUMBERS
        + pb::bytes::encoded_len(1, &described.message_id)
        + pb::bytes::encoded_len(7, &described.content_version)
        + pb::message::encoded_len_repeated(8, &described.attributes)
}

/// A chunk that has passed its checksum. It borrows its data from the message.
#[derive(Debug)]
pub struct Chunk<'a> {
    header: Header,
    pub(super) transfer: Transfer,
    pub(super) data: &'a [u8],
    pub(super) data_hash: u128,
}

impl<'a> Chunk<'a> {
    /// Fails with `Damaged` unless `message` is a chunk with the right checksum.
    pub fn decode(message: &'a [u8]) -> Result<Self> {
        let mut claim = Claim::default();
        let data_hash = claim.verify(message)?;
        Ok(claim.into_chunk(data_hash))
    }

    pub fn transfer(&self) -> &Transfer {
        &self.transfer
    }

    pub fn index(&self) -> u32 {
        self.header.index
    }

    /// Where the piece starts in the payload.
    pub fn offset(&self) -> u64 {
        self.header.offset
    }

    /// The length of the piece before compression.
    pub fn length(&self) -> u64 {
        self.header.length
    }

    pub fn is_compressed(&self) -> bool {
        self.header.codec == ChunkCodec::Zstd as i32
    }
}

/// What a message says of itself, as far as it could be read.
pub(super) struct Claim<'a> {
    header: Header,
    pub(super) transfer: Transfer,
    data: &'a [u8],
    checksum: u64,
}

impl Default for Claim<'_> {
    fn default() -> Self {
        let transfer = Transfer(proto::Transfer::default());
        Self { header: Header::default(), transfer, data: &[], checksum: 0 }
    }
}

impl<'a> Claim<'a> {
    /// Reads and checks `message`, and returns the hash of its data.
    pub(super) fn verify(&mut self, message: &'a [u8]) -> Result<u128> {
        self.parse(message).ok_or_else(|| {
            error!(Damaged, "the {} bytes are a cut or damaged chunk, or no chunk", message.len())
        })?;
        let Header { version, flags, index, offset, length, codec } = self.header;
        let data_hash = piece_hash(index, self.data);
        // The checksum is checked before the version, so that damage is never taken for a newer
        // format. Every version keeps this checksum.
        if self.header.checksum(&self.transfer, data_hash) != self.checksum {
            return Err(match version {
                SCHEMA_VERSION => error!(Damaged, "chunk {index} fails its checksum"),
                _ => error!(Damaged, "a chunk of schema version {version} fails its checksum"),
            });
        }
        check_version("chunk", version)?;
        ensure!(flags & REQUIRED_FLAGS == 0, Unsupported, "the chunk has unknown flags {flags:#x}");
        self.transfer.validate()?;
        let count = self.transfer.chunk_count();
        ensure!(index < count, BadOffset, "there is no chunk {index} in a transfer of {count}");
        let piece = self.transfer.piece(index);
        ensure!(
            (offset, length) == (piece.start, piece.end - piece.start),
            BadOffset,
            "chunk {index} declares {length} bytes at offset {offset}, but its place is {piece:?}"
        );
        let carried = self.data.len() as u64;
        let possible = match ChunkCodec::try_from(codec) {
            Ok(ChunkCodec::Stored) => length == carried,
            Ok(ChunkCodec::Zstd) => length <= carried.saturating_mul(MAX_ZSTD_RATIO),
            Err(_) => return Err(error!(Unsupported, "the chunk has the unknown codec {codec}")),
        };
        ensure!(possible, Corrupt, "chunk {index} cannot hold {length} bytes in {carried}");
        Ok(data_hash)
    }

    pub(super) fn into_chunk(self, data_hash: u128) -> Chunk<'a> {
        Chunk { header: self.header, transfer: self.transfer, data: self.data, data_hash }
    }

    fn parse(&mut self, mut rest: &'a [u8]) -> Option<()> {
        let (header, rest) = (&mut self.header, &mut rest);
        let mut described_bytes = 0;
        while !rest.is_empty() {
            let (field, kind) = pb::decode_key(rest).ok()?;
            let context = DecodeContext::default();
            match field {
                VERSION => pb::uint32::merge(kind, &mut header.version, rest, context),
                FLAGS => pb::uint32::merge(kind, &mut header.flags, rest, context),
                INDEX => pb::uint32::merge(kind, &mut header.index, rest, context),
                OFFSET => pb::fixed64::merge(kind, &mut header.offset, rest, context),
                LENGTH => pb::fixed64::merge(kind, &mut header.length, rest, context),
                CODEC => pb::int32::merge(kind, &mut header.codec, rest, context),
                CHECKSUM => pb::fixed64::merge(kind, &mut self.checksum, rest, context),
                TRANSFER => {
                    let described = delimited(kind, rest)?;
                    // The description's size is limited before it is decoded, because an empty
                    // attribute takes many times more memory decoded than encoded.
                    described_bytes += described.len();
                    (described_bytes <= 2 * super::MAX_ATTRIBUTE_BYTES).then_some(())?;
                    has_room_for(&self.transfer, described).then_some(())?;
                    prost::Message::merge(&mut self.transfer.0, described)
                }
                DATA => {
                    self.data = delimited(kind, rest)?;
                    Ok(())
                }
                _ => pb::skip_field(kind, field, rest, context),
            }
            .ok()?;
        }
        Some(())
    }
}

/// Whether the attributes in an encoded description are few enough to be added to `transfer`.
fn has_room_for(transfer: &Transfer, described: &[u8]) -> bool {
    const ATTRIBUTES: u32 = 8;
    let room = MAX_ATTRIBUTES - transfer.0.attributes.len();
    let mut fields = crate::orc::Scanner::new(described);
    described.len() / 2 <= room
        || std::iter::from_fn(|| fields.find(ATTRIBUTES).ok()?).count() <= room
}

fn delimited<'a>(kind: WireType, rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    (kind == WireType::LengthDelimited).then_some(())?;
    let length = usize::try_from(pb::decode_varint(rest).ok()?).ok()?;
    rest.split_off(..length)
}
