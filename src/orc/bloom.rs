//! ORC's Bloom filters: how they are stored, how values are hashed, and how a hash is looked up.
//!
//! Nothing here says whether a writer filled its filters correctly; `plan::bloom` knows that.

use std::borrow::Cow;

use super::scan::{DELIMITED, FIXED64, Scanner, VARINT};
use crate::memory::{Grow, reserve, vec_of};
use crate::{Result, ensure, error};

/// The filters of a decompressed Bloom filter stream, one for each row group.
#[derive(Clone, Copy)]
pub struct BloomFilters<'a>(Scanner<'a>);

impl<'a> BloomFilters<'a> {
    pub fn new(stream: &'a [u8]) -> Self {
        Self(Scanner::new(stream))
    }
}

impl<'a> Iterator for BloomFilters<'a> {
    type Item = Result<BloomFilter<'a>>;

    fn next(&mut self) -> Option<Self::Item> {
        let found = self.0.find(1).inspect_err(|_| self.0 = Scanner::default());
        Some(found.transpose()?.map_err(Into::into).and_then(BloomFilter::parse))
    }
}

/// Finds the filters of a decompressed stream that arrives in pieces, and holds only what is left
/// of the last piece. A long stream so needs no large buffer, whose page faults would cost more
/// than the lookups.
#[derive(Default)]
pub(crate) struct FilterPieces {
    pending: Vec<u8>,
}

impl FilterPieces {
    /// Hands `each` the filters that end in `piece`.
    pub fn push(
        &mut self,
        piece: &[u8],
        mut each: impl FnMut(&BloomFilter<'_>) -> Result<()>,
    ) -> Result<()> {
        self.pending.try_append(piece)?;
        let (mut fields, mut whole) = (Scanner::new(&self.pending), 0);
        while let Ok(Some(tag)) = fields.tag()
            && tag & 7 == DELIMITED
            && fields.bytes().is_ok()
        {
            whole = fields.position();
        }
        BloomFilters::new(&self.pending[..whole]).try_for_each(|filter| each(&filter?))?;
        self.pending.drain(..whole);
        Ok(())
    }

    /// Fails if the stream has ended inside a filter.
    pub fn finish(self) -> Result<()> {
        ensure!(self.pending.is_empty(), Corrupt, "a stream of Bloom filters is cut or malformed");
        Ok(())
    }
}

/// The filter of one row group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BloomFilter<'a> {
    rounds: u32,
    bits: Cow<'a, [u8]>,
}

impl<'a> BloomFilter<'a> {
    /// Real filters set a handful of bits for each value.
    pub const MAX_ROUNDS: u32 = 64;

    /// Decodes one filter, and refuses any shape that no writer of today's format gives. Files
    /// exist with an earlier form of this message, which if it were read as today's would rule out
    /// nearly every value.
    fn parse(mut fields: Scanner<'a>) -> Result<Self> {
        let (mut rounds, mut bits) = (0, Cow::Borrowed(&[][..]));
        let mut append = |more: Cow<'a, [u8]>, left: usize| {
            match bits.is_empty() {
                true => bits = more,
                false => {
                    if let Cow::Borrowed(first) = bits {
                        bits = vec_of(first)?.into();
                    }
                    reserve(bits.to_mut(), more.len() + left)?;
                    bits.to_mut().extend_from_slice(&more);
                }
            }
            Result::Ok(())
        };
        let mut holder = None;
        while let Some(tag) = fields.tag()? {
            let field = tag >> 3;
            let is_bits = matches!(field, 2 | 3);
            ensure!(
                !is_bits || *holder.get_or_insert(field) == field,
                Corrupt,
                "a Bloom filter has its bits in two forms"
            );
            // Both forms, bytes and repeated fixed64, hold little-endian words.
            match (field, tag & 7) {
                (1, VARINT) => rounds = fields.uint64()?,
                (2 | 3, DELIMITED) => append(fields.bytes()?.into(), 0)?,
                (2, FIXED64) => {
                    let word = fields.rest().get(..8).unwrap_or_default();
                    fields.double()?;
                    append(word.into(), fields.rest().len() / 9 * 8)?;
                }
                (1..=3, _) => return Err(error!(Corrupt, "a Bloom filter has an unknown form")),
                _ => fields.skip(tag)?,
            }
        }
        ensure!(
            (1..=Self::MAX_ROUNDS.into()).contains(&rounds),
            Corrupt,
            "a Bloom filter cannot have {rounds} hash functions"
        );
        // A lookup computes its bit numbers in 31 bits.
        ensure!(
            (1..=1 << 28).contains(&bits.len()) && bits.len().is_multiple_of(8),
            Corrupt,
            "a Bloom filter cannot have {} bytes",
            bits.len()
        );
        Ok(Self { rounds: rounds as u32, bits })
    }

    /// The number of bits that each value sets.
    pub fn rounds(&self) -> u32 {
        self.rounds
    }

    /// Bit `p` of the filter is bit `p % 8` of byte `p / 8`.
    pub fn bits(&self) -> &[u8] {
        &self.bits
    }

    /// Whether no bit is set. Some writers store filters that they never add to, so such a filter
    /// proves nothing.
    pub fn is_blank(&self) -> bool {
        self.bits.iter().all(|&byte| byte == 0)
    }

    /// False if no value with this hash was added.
    #[inline]
    pub fn may_hold(&self, hash: u64) -> bool {
        bit_numbers(hash, self.rounds, self.bits.len() as u32 * 8)
            .all(|bit| self.bits[bit as usize / 8] >> (bit % 8) & 1 == 1)
    }
}

/// The bits that a value with this hash sets in a filter of `bit_count` bits.
#[inline]
pub fn bit_numbers(hash: u64, rounds: u32, bit_count: u32) -> impl Iterator<Item = u32> {
    let (low, high) = (hash as i32, (hash >> 32) as i32);
    (1..rounds as i32 + 1).map(move |round| {
        let mixed = low.wrapping_add(round.wrapping_mul(high));
        (if mixed < 0 { !mixed } else { mixed }) as u32 % bit_count
    })
}

/// The hash of an integer, a day, a millisecond or the bits of a double. It is Thomas Wang's 64-bit
/// hash, with the signed shifts of ORC Java.
#[inline]
pub fn hash_long(value: i64) -> u64 {
    let fold = |key: i64, shift: u32| key ^ (key >> shift);
    let key = fold((value << 21).wrapping_add(!value), 24);
    let key = fold(key.wrapping_mul(265), 14);
    let key = fold(key.wrapping_mul(21), 28);
    key.wrapping_add(key << 31) as u64
}

/// The hash of a string, a binary or the text of a decimal. It is a one-lane form of Murmur3 that
/// is ORC's own, and differs from both halves of the usual 128-bit hash.
pub fn hash_bytes(bytes: &[u8]) -> u64 {
    let mix = |word: [u8; 8]| {
        let word = u64::from_le_bytes(word).wrapping_mul(0x87c3_7b91_1142_53d5);
        word.rotate_left(31).wrapping_mul(0x4cf5_ad43_2745_937f)
    };
    let (words, rest) = bytes.as_chunks::<8>();
    let mut hash = words.iter().fold(104_729u64, |hash, &word| {
        (hash ^ mix(word)).rotate_left(27).wrapping_mul(5).wrapping_add(0x52dc_e729)
    });
    let mut last = [0; 8];
    last[..rest.len()].copy_from_slice(rest);
    hash ^= mix(last) ^ bytes.len() as u64;
    for factor in [0xff51_afd7_ed55_8ccd_u64, 0xc4ce_b9fe_1a85_ec53] {
        hash = (hash ^ hash >> 33).wrapping_mul(factor);
    }
    hash ^ hash >> 33
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_of_any_size_give_the_filters_of_the_whole_stream() {
        // Each filter has one hash function, and eight bytes that all hold its number.
        let filter = |number| [&[0x0a, 12, 0x08, 1, 0x1a, 8][..], &[number; 8]].concat();
        let stream = [1, 2, 3].map(filter).concat();
        let numbers = |stream: &[u8], size| {
            let (mut pieces, mut found) = (FilterPieces::default(), Vec::new());
            for piece in stream.chunks(size) {
                pieces.push(piece, |filter| found.try_push(filter.bits()[7]))?;
            }
            pieces.finish().map(|()| found)
        };
        for size in 1..=stream.len() {
            assert_eq!(numbers(&stream, size).unwrap(), [1, 2, 3]);
            assert!(numbers(&stream[..stream.len() - 1], size).is_err());
        }
    }

    /// The expected values are from ORC Java's `BloomFilter` and `Murmur3`.
    #[test]
    fn hashes_equal_those_of_orc_java() {
        for (value, hash) in [
            (0, 0),
            (1, 0x5bca_7c69_b794_f8ce),
            (-1, 0x5bca_8684_3795_0d03),
            (i64::MIN, 0x3be7_d0f7_780d_e548),
            (19_723, 0xcdb3_4f03_1b64_fb4f),
        ] {
            assert_eq!(hash_long(value), hash, "{value}");
        }
        for (text, hash) in [
            ("", 0x74a1_8dc8_f20a_db48),
            ("abcdefgh", 0x0a20_25e4_fc40_126d),
            ("héllo wörld", 0xea80_42f2_2aa4_c1c6),
            ("12.34", 0x71f5_8b4b_79dd_80db),
        ] {
            assert_eq!(hash_bytes(text.as_bytes()), hash, "{text}");
        }
        let mut bits = Vec::from_iter(bit_numbers(hash_long(1), 7, 95_872));
        bits.sort_unstable();
        assert_eq!(bits, [16_951, 21_792, 33_906, 49_851, 50_861, 54_692, 66_806]);
    }

    #[test]
    fn every_stored_form_gives_the_same_bits() {
        let (one, two) = ([1, 2, 3, 4, 5, 6, 7, 8], [9; 8]);
        for bits in [
            [&[0x1a, 16][..], &one, &two].concat(),
            [&[0x12, 16][..], &one, &two].concat(),
            [&[0x11][..], &one, &[0x11], &two].concat(),
        ] {
            let message = [&[0x08, 3][..], &bits].concat();
            let filter = BloomFilter::parse(Scanner::new(&message)).unwrap();
            assert_eq!((filter.rounds(), filter.bits()), (3, &[one, two].concat()[..]));
        }
    }

    #[test]
    fn implausible_shapes_are_refused() {
        let word = [0x1a, 8, 1, 1, 1, 1, 1, 1, 1, 1];
        for message in [
            word.to_vec(),
            [&[0x08, 65][..], &word].concat(),
            vec![0x08, 3],
            vec![0x08, 3, 0x1a, 3, 1, 1, 1],
            vec![0x08, 3, 0x18, 1],
            [&[0x08, 3, 0x11][..], &[1; 8], &word].concat(),
        ] {
            assert!(BloomFilter::parse(Scanner::new(&message)).is_err(), "{message:?}");
        }
    }
}
