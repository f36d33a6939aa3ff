//! What all chunks of a transfer have in common, and the digest that covers it.

use std::ops::Range;

use bytes::{BufMut, Bytes};
use xxhash_rust::xxh3::{xxh3_128, xxh3_128_with_seed};

use crate::{Result, ensure, proto};

/// The longest message id, and the longest content version.
pub const MAX_ID_BYTES: usize = 256;
/// The most that attributes may take: their names and values, and 8 bytes for each.
pub const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;
/// So there are never more attributes than this.
pub(super) const MAX_ATTRIBUTES: usize = MAX_ATTRIBUTE_BYTES / 8;
/// The range of the chunk size of a payload that takes several chunks.
pub(super) const MIN_CHUNK_SIZE: u64 = 64;
pub(super) const MAX_CHUNK_SIZE: u64 = 1 << 30;

/// Named values that arrive with a payload, such as its type. Names that start with `orcmeta.`
/// belong to the library.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attributes(pub(super) Vec<proto::TransferAttribute>);

impl Attributes {
    /// Adds an attribute, or replaces the value of the one called `name`.
    pub fn set(&mut self, name: impl Into<String>, value: impl Into<Bytes>) {
        let (name, value) = (name.into(), value.into());
        match self.0.iter_mut().find(|attribute| attribute.name == name) {
            Some(attribute) => attribute.value = value,
            None => self.0.push(proto::TransferAttribute { name, value }),
        }
    }
}

/// The description of one transfer, as each of its chunks carries it.
#[derive(Clone, Debug, PartialEq)]
pub struct Transfer(pub(super) proto::Transfer);

impl Transfer {
    pub fn message_id(&self) -> &[u8] {
        &self.0.message_id
    }

    /// Covers the payload, its chunk size, its content version and its attributes.
    pub fn digest(&self) -> u128 {
        u128::from(self.0.digest_high) << 64 | u128::from(self.0.digest_low)
    }

    pub fn payload_size(&self) -> u64 {
        self.0.payload_size
    }

    /// The payload bytes in every chunk but the last.
    pub fn chunk_size(&self) -> u64 {
        self.0.chunk_size
    }

    /// At least 1, even for an empty payload.
    pub fn chunk_count(&self) -> u32 {
        self.0.chunk_count
    }

    /// What the sender called the content; empty if it did not say.
    pub fn content_version(&self) -> &[u8] {
        &self.0.content_version
    }

    pub fn attribute(&self, name: &str) -> Option<&[u8]> {
        self.attributes().find(|attribute| attribute.0 == name).map(|attribute| attribute.1)
    }

    /// Names and values, in the order in which they were set.
    pub fn attributes(&self) -> impl ExactSizeIterator<Item = (&str, &[u8])> {
        self.0.attributes.iter().map(|attribute| (&attribute.name[..], &attribute.value[..]))
    }

    /// The heap memory that this holds.
    pub fn memory_bytes(&self) -> usize {
        self.layout_length() + self.0.attributes.capacity() * size_of::<proto::TransferAttribute>()
    }

    /// The place in the payload of chunk `index`, which must exist.
    pub(super) fn piece(&self, index: u32) -> Range<u64> {
        let start = u64::from(index) * self.chunk_size();
        start..self.payload_size().min(start + self.chunk_size())
    }

    /// Whether chunks of the two are interchangeable: they differ at most in their id.
    pub(super) fn has_content_of(&self, other: &Self) -> bool {
        let shape = |it: &Self| (it.digest(), it.payload_size(), it.chunk_size());
        shape(self) == shape(other)
    }

    pub(super) fn check_lengths(&self) -> Result<()> {
        for (what, length, limit) in [
            ("message id takes", self.message_id().len(), MAX_ID_BYTES),
            ("content version takes", self.content_version().len(), MAX_ID_BYTES),
            ("attributes take", self.attribute_bytes(), MAX_ATTRIBUTE_BYTES),
        ] {
            ensure!(
                length <= limit,
                LimitExceeded,
                "the {what} {length} bytes, and the limit is {limit}"
            );
        }
        Ok(())
    }

    /// Checks a description that came from outside.
    pub(super) fn validate(&self) -> Result<()> {
        self.check_lengths()?;
        ensure!(!self.message_id().is_empty(), Corrupt, "the transfer has no message id");
        let (size, step, count) = (self.payload_size(), self.chunk_size(), self.chunk_count());
        let consistent = match count {
            0 => false,
            1 => step == size,
            _ => step >= MIN_CHUNK_SIZE && size.div_ceil(step) == u64::from(count),
        };
        ensure!(
            consistent && step <= MAX_CHUNK_SIZE && i32::try_from(count).is_ok(),
            BadOffset,
            "a payload of {size} bytes cannot be {count} chunks of {step} bytes"
        );
        Ok(())
    }

    fn attribute_bytes(&self) -> usize {
        self.attributes().map(|(name, value)| 8 + name.len() + value.len()).sum()
    }

    /// Room for [`Self::lay_out`], and for the message id.
    pub(super) fn layout_length(&self) -> usize {
        32 + self.message_id().len() + self.content_version().len() + self.attribute_bytes()
    }

    /// Appends the fields that both the digest and a chunk's checksum cover.
    pub(super) fn lay_out(&self, out: &mut Vec<u8>) {
        out.put_u64_le(self.payload_size());
        out.put_u64_le(self.chunk_size());
        out.put_u32_le(self.chunk_count());
        put_counted(out, self.content_version());
        out.put_u32_le(self.attributes().len() as u32);
        for (name, value) in self.attributes() {
            put_counted(out, name.as_bytes());
            put_counted(out, value);
        }
    }

    /// The digest of a payload whose [`piece_hash`]es add up to `sum`. A sum needs no order, so a
    /// receiver hashes each byte once, when it arrives, and never reads a sink back.
    pub(super) fn digest_of(&self, sum: u128) -> u128 {
        let mut layout = Vec::with_capacity(self.layout_length() + 16);
        self.lay_out(&mut layout);
        layout.put_u128_le(sum);
        xxh3_128(&layout)
    }
}

pub(super) fn piece_hash(index: u32, bytes: &[u8]) -> u128 {
    match index {
        // Seed 0 gives the same hash as no seed, and this call skips deriving a secret from it.
        0 => xxh3_128(bytes),
        _ => xxh3_128_with_seed(bytes, index.into()),
    }
}

pub(super) fn put_counted(out: &mut Vec<u8>, bytes: &[u8]) {
    out.put_u32_le(bytes.len() as u32);
    out.extend_from_slice(bytes);
}
