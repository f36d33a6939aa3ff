//! The few forms that everything in an index is made of: numbers, byte strings, lists of either,
//! and the checksum that ends a piece.

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::memory::{Grow, reserve, zeroed};
use crate::transfer::codec;
use crate::{Result, ensure};

pub(super) const CHECKSUM_BYTES: usize = 8;
/// The most bytes in one list of texts, before compression.
const MAX_TEXT_BYTES: u64 = 64 << 20;
/// Shorter lists of texts are stored as they are.
const LEAST_COMPRESSED_BYTES: usize = 512;
const ZSTD_LEVEL: i32 = 1;

/// Fills the last bytes of `piece` with the checksum of the rest.
pub(super) fn seal(piece: &mut [u8], seed: u64) {
    if let Some((body, checksum)) = piece.split_last_chunk_mut::<CHECKSUM_BYTES>() {
        *checksum = xxh3_64_with_seed(body, seed).to_le_bytes();
    }
}

/// The piece without its checksum, if that is right.
pub(super) fn unseal(mut piece: Bytes, seed: u64) -> Result<Bytes> {
    let is_whole = piece
        .split_last_chunk()
        .is_some_and(|(body, checksum)| xxh3_64_with_seed(body, seed).to_le_bytes() == *checksum);
    ensure!(is_whole, Damaged, "{} bytes fail their checksum", piece.len());
    piece.truncate(piece.len() - CHECKSUM_BYTES);
    Ok(piece)
}

/// A piece being written.
#[derive(Default)]
pub(super) struct Output(pub(super) Vec<u8>);

impl Output {
    pub(super) fn raw(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.try_append(bytes)
    }

    pub(super) fn number(&mut self, value: u64) -> Result<()> {
        self.raw(&value.to_le_bytes())
    }

    pub(super) fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.number(bytes.len() as u64)?;
        self.raw(bytes)
    }

    /// Writes the least value, and then each value's distance from it in as few bytes as the
    /// greatest needs. Values are compared as signed, so that small negative ones stay short.
    pub(super) fn numbers(&mut self, values: impl Iterator<Item = u64> + Clone) -> Result<()> {
        let (mut least, mut most, mut count) = (i64::MAX, i64::MIN, 0);
        for value in values.clone() {
            (least, most, count) = (least.min(value as i64), most.max(value as i64), count + 1);
        }
        let (base, spread) = if count == 0 { (0, 0) } else { (least as u64, most.abs_diff(least)) };
        let width = (u64::BITS - spread.leading_zeros()).div_ceil(8) as usize;
        self.raw(&[width as u8])?;
        self.number(base)?;
        reserve(&mut self.0, count * width + 8)?;
        for value in values {
            self.0.extend_from_slice(&value.wrapping_sub(base).to_le_bytes());
            self.0.truncate(self.0.len() - 8 + width);
        }
        Ok(())
    }

    /// Writes the lengths of `texts`, and then their bytes, compressed if that saves an eighth.
    pub(super) fn texts<'a>(
        &mut self,
        texts: impl Iterator<Item = &'a [u8]> + Clone,
    ) -> Result<()> {
        self.numbers(texts.clone().map(|text| text.len() as u64))?;
        let mut joined = Self::default();
        texts.into_iter().try_for_each(|text| joined.raw(text))?;
        if joined.0.len() >= LEAST_COMPRESSED_BYTES {
            let mut room = zeroed(joined.0.len() as u64 / 8 * 7)?;
            if let Some(length) = codec::compress(&joined.0, ZSTD_LEVEL, &mut room)? {
                return self.bytes(&room[..length]);
            }
        }
        self.bytes(&joined.0)
    }
}

/// What is left to read of a piece.
pub(super) struct Input(pub(super) Bytes);

impl Input {
    pub(super) fn raw(&mut self, length: u64) -> Result<Bytes> {
        let left = self.0.len();
        ensure!(length <= left as u64, Corrupt, "{length} bytes are needed where {left} are left");
        Ok(self.0.split_to(length as usize))
    }

    pub(super) fn number(&mut self) -> Result<u64> {
        Ok(word_at(&self.raw(8)?, 0))
    }

    /// A number that says how many of `what` there are.
    pub(super) fn count(&mut self, most: usize, what: &str) -> Result<usize> {
        at_most(self.number()?, most, what)
    }

    pub(super) fn bytes(&mut self) -> Result<Bytes> {
        let length = self.number()?;
        self.raw(length)
    }

    pub(super) fn numbers(&mut self, count: usize) -> Result<Numbers> {
        let width = usize::from(self.raw(1)?[0]);
        ensure!(width <= 8, Corrupt, "numbers cannot be {width} bytes wide");
        let base = self.number()?;
        let bytes = self.raw((count as u64).saturating_mul(width as u64))?;
        let mask = u64::MAX.checked_shr(64 - 8 * width as u32).unwrap_or(0);
        Ok(Numbers { bytes, base, mask, width, count })
    }

    /// `N` lists of `count` numbers each.
    pub(super) fn lists<const N: usize>(&mut self, count: usize) -> Result<[Numbers; N]> {
        let mut lists = std::array::from_fn(|_| Numbers::default());
        for list in &mut lists {
            *list = self.numbers(count)?;
        }
        Ok(lists)
    }

    pub(super) fn texts(&mut self, count: usize) -> Result<Texts> {
        let ends = running_totals(&self.numbers(count)?, MAX_TEXT_BYTES, "bytes of text")?;
        let (total, mut bytes) = (ends[count] as usize, self.bytes()?);
        if bytes.len() != total {
            let mut plain = Vec::new();
            reserve(&mut plain, total)?;
            codec::decompress(&bytes, total, &mut plain)?;
            bytes = plain.into();
        }
        Ok(Texts { bytes, ends })
    }
}

/// `value`, which says how many of `what` there are, if it is within the format's limit.
pub(super) fn at_most(value: u64, most: usize, what: &str) -> Result<usize> {
    ensure!(value <= most as u64, LimitExceeded, "{value} {what} are more than {most}");
    Ok(value as usize)
}

/// Zero, and then the sum of `values` up to each. `most` must fit in 32 bits.
pub(super) fn running_totals(values: &Numbers, most: u64, what: &str) -> Result<Vec<u32>> {
    let (mut totals, mut total) = (zeroed::<u32>(values.count as u64 + 1)?, 0u64);
    for (slot, value) in totals[1..].iter_mut().zip(values.iter()) {
        total = total.saturating_add(value);
        *slot = total as u32;
    }
    at_most(total, most as usize, what)?;
    Ok(totals)
}

/// The eight bytes from `start` as a little-endian number. Those past the end count as zero.
#[inline(always)]
pub(super) fn word_at(bytes: &[u8], start: usize) -> u64 {
    let rest = bytes.get(start..).unwrap_or_default();
    match rest.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    }
}

/// A list of numbers as it is stored. Any of them can be read without decoding the rest.
#[derive(Clone, Default)]
pub(super) struct Numbers {
    bytes: Bytes,
    base: u64,
    mask: u64,
    width: usize,
    count: usize,
}

impl Numbers {
    #[inline(always)]
    pub(super) fn get(&self, index: usize) -> u64 {
        if self.width == 0 {
            return self.base;
        }
        self.base.wrapping_add(word_at(&self.bytes, index * self.width) & self.mask)
    }

    pub(super) fn iter(&self) -> impl ExactSizeIterator<Item = u64> {
        (0..self.count).map(|index| self.get(index))
    }
}

/// A list of byte strings, decompressed.
pub(super) struct Texts {
    pub(super) bytes: Bytes,
    /// Zero, and then where each text ends.
    pub(super) ends: Vec<u32>,
}

impl Texts {
    pub(super) fn get(&self, index: usize) -> Bytes {
        self.bytes.slice(self.ends[index] as usize..self.ends[index + 1] as usize)
    }
}
