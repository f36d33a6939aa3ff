//! Stores Bloom filters bit-sliced, so that looking a value up in many filters reads only a few
//! bytes.
//!
//! A *slab* holds a segment's filters of one column and shape as a matrix of bits, whose row `p` is
//! bit `p` of every filter. A value sets one bit for each round, so ANDing those few rows shows
//! which filters may hold it, however many there are.

use std::ops::Range;

use bytes::Bytes;

use super::encoding::{CHECKSUM_BYTES, word_at};
use crate::Result;
use crate::memory::zeroed;
use crate::orc::bloom::bit_numbers;
use crate::plan::bloom::Hashing;

pub(super) const MAX_SLAB_FILTERS: usize = 1 << 27;
/// A slab's matrix is cut into pieces of this many bytes, each with its checksum.
pub(super) const CHUNK_BYTES: usize = 512;
const CHUNK_BITS: usize = 8 * CHUNK_BYTES;
const SEALED_CHUNK_BYTES: u64 = (CHUNK_BYTES + CHECKSUM_BYTES) as u64;
/// A lookup that is expected to rule out fewer of the filters than this is not worth its reads.
const LEAST_RULED_OUT: f64 = 0.01;

/// The kinds of hashing by their stored numbers. That of a decimal is its scale plus `DECIMALS`.
const HASHINGS: [Hashing; 7] = {
    use Hashing::*;
    [Integer, Day, Double, Bytes, Ascii, WallClock, Instant]
};
const DECIMALS: u32 = 256;

pub(super) fn number_of(hashing: Hashing) -> u32 {
    match hashing {
        Hashing::Decimal(scale) => DECIMALS + u32::from(scale),
        _ => HASHINGS.iter().position(|&known| known == hashing).map_or(u32::MAX, |at| at as u32),
    }
}

pub(super) fn hashing_of(number: u32) -> Option<Hashing> {
    match number.checked_sub(DECIMALS) {
        Some(scale) => Some(Hashing::Decimal(scale.try_into().ok()?)),
        None => HASHINGS.get(number as usize).copied(),
    }
}

/// What filters must share to lie in one slab.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Shape {
    /// The column's id in its file.
    pub(super) column: u32,
    /// How the writer turned values into hashes; see [`hashing_of`].
    pub(super) hashing: u32,
    pub(super) rounds: u32,
    /// A multiple of 64.
    pub(super) bits: u32,
}

impl Shape {
    pub(super) fn bytes(self) -> usize {
        self.bits as usize / 8
    }
}

/// The filters of one column in one stripe: one for each row group, end to end.
pub(super) struct Run {
    /// Counted within the file.
    pub(super) stripe: usize,
    pub(super) shape: Shape,
    pub(super) bytes: Bytes,
}

/// Where a [`Run`] lies in its segment.
#[derive(Clone, Debug)]
pub(in crate::table) struct Placed {
    pub(in crate::table) stripe: usize,
    pub(super) slab: usize,
    pub(super) filters: Range<usize>,
}

#[derive(Clone, Debug)]
pub(super) struct Slab {
    pub(super) shape: Shape,
    pub(super) filters: usize,
    /// The number of bits that are set in the whole matrix.
    pub(super) set_bits: u64,
    pub(super) offset: u64,
}

impl Slab {
    fn matrix_bytes(&self) -> u64 {
        self.shape.bytes() as u64 * self.filters as u64
    }

    pub(super) fn chunk_count(&self) -> u64 {
        self.matrix_bytes().div_ceil(CHUNK_BYTES as u64)
    }

    /// The bytes that it takes in its segment.
    pub(super) fn stored_bytes(&self) -> u64 {
        self.matrix_bytes() + self.chunk_count() * CHECKSUM_BYTES as u64
    }

    /// Where a chunk lies in the segment, with its checksum.
    pub(super) fn chunk(&self, number: u64) -> Range<u64> {
        let start = number * SEALED_CHUNK_BYTES;
        self.offset + start..self.offset + self.stored_bytes().min(start + SEALED_CHUNK_BYTES)
    }

    /// Whether looking up `values` distinct values is likely to rule out any row groups. Each has a
    /// small chance of passing a filter falsely, so a long list passes every well filled one.
    pub(super) fn is_worth_asking(&self, values: usize) -> bool {
        let fill = self.set_bits as f64 / (self.matrix_bytes() * 8) as f64;
        let false_pass = fill.powi(self.shape.rounds as i32);
        (1.0 - false_pass).powi(values.try_into().unwrap_or(i32::MAX)) >= LEAST_RULED_OUT
    }

    /// The first bit, in the matrix, of each row that a hash selects.
    fn rows(&self, hash: u64) -> impl Iterator<Item = usize> {
        let Shape { rounds, bits, .. } = self.shape;
        bit_numbers(hash, rounds, bits).map(|bit| bit as usize * self.filters)
    }

    /// The numbers of the chunks that looking `hash` up in `filters` needs.
    pub(super) fn chunks_for(
        &self,
        hash: u64,
        filters: &Range<usize>,
    ) -> impl Iterator<Item = usize> {
        let Range { start, end } = *filters;
        self.rows(hash)
            .flat_map(move |row| (row + start) / CHUNK_BITS..(row + end).div_ceil(CHUNK_BITS))
    }

    /// Sets each of `may_hold` whose filter, counted from `first`, may hold `hash`. `chunk` gives
    /// the bytes of a chunk that [`Slab::chunks_for`] named.
    pub(super) fn add_holders<'a>(
        &self,
        hash: u64,
        first: usize,
        chunk: impl Fn(usize) -> &'a [u8],
        may_hold: &mut [bool],
    ) {
        for (first, may_hold) in (first..).step_by(64).zip(may_hold.chunks_mut(64)) {
            let mut holders = u64::MAX;
            for start in self.rows(hash).map(|row| row + first) {
                let (number, within) = (start / CHUNK_BITS, start % CHUNK_BITS);
                let mut bits = bits_at(chunk(number), within);
                if within + may_hold.len() > CHUNK_BITS {
                    bits |= bits_at(chunk(number + 1), 0) << (CHUNK_BITS - within);
                }
                holders &= bits;
            }
            for (bit, may_hold) in may_hold.iter_mut().enumerate() {
                *may_hold |= holders >> bit & 1 == 1;
            }
        }
    }
}

/// The 64 bits from bit number `start`. Those past the end count as zero.
#[inline(always)]
fn bits_at(bytes: &[u8], start: usize) -> u64 {
    let next = bytes.get(start / 8 + 8).copied().unwrap_or(0);
    ((u128::from(next) << 64 | u128::from(word_at(bytes, start / 8))) >> (start % 8)) as u64
}

/// Turns a matrix of `rows` by `columns` bits, stored row after row without padding, on its side.
pub(super) fn transpose(matrix: &[u8], rows: usize, columns: usize) -> Result<Vec<u8>> {
    // The spare bytes let the last rows be written as widely as the others.
    let mut turned = zeroed::<u8>(matrix.len() as u64 + 16)?;
    for left in (0..columns).step_by(64) {
        for top in (0..rows).step_by(64) {
            let mut square = [0; 64];
            for (row, word) in (top..rows).zip(&mut square) {
                *word = bits_at(matrix, row * columns + left);
            }
            transpose_square(&mut square);
            for (column, word) in (left..columns).zip(square) {
                let start = column * rows + top;
                if let Some(bytes) = turned[start / 8..].first_chunk_mut() {
                    let word = u128::from(word) << (start % 8);
                    *bytes = (u128::from_le_bytes(*bytes) | word).to_le_bytes();
                }
            }
        }
    }
    turned.truncate(matrix.len());
    Ok(turned)
}

/// Swaps the top right and bottom left quarters of the square, then those of each quarter, and so
/// on.
fn transpose_square(square: &mut [u64; 64]) {
    for side in [32, 16, 8, 4, 2, 1] {
        let left_halves = u64::MAX / ((1 << side) + 1);
        for block in square.chunks_exact_mut(2 * side) {
            let (upper, lower) = block.split_at_mut(side);
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let difference = (*upper >> side ^ *lower) & left_halves;
                (*upper, *lower) = (*upper ^ difference << side, *lower ^ difference);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn transposing_moves_every_bit_across_the_diagonal() {
        let mut random = fastrand::Rng::with_seed(3);
        let bit = |bytes: &[u8], number: usize| bytes[number / 8] >> (number % 8) & 1;
        for (rows, columns) in [(1, 64), (3, 128), (64, 64), (67, 192), (192, 67), (128, 1)] {
            let matrix: Vec<_> = (0..rows * columns / 8).map(|_| random.u8(..)).collect();
            let turned = transpose(&matrix, rows, columns).unwrap();
            for (row, column) in (0..rows * columns).map(|at| (at / columns, at % columns)) {
                assert_eq!(bit(&turned, column * rows + row), bit(&matrix, row * columns + column));
            }
        }
    }

    #[test]
    fn a_lookup_in_a_slab_is_one_in_each_filter_and_needs_only_the_chunks_that_it_names() {
        let mut random = fastrand::Rng::with_seed(4);
        let (shape, count) = (Shape { column: 1, hashing: 0, rounds: 3, bits: 192 }, 1237);
        let filters: Vec<_> = (0..count * shape.bytes()).map(|_| random.u8(..)).collect();
        let matrix = transpose(&filters, count, 192).unwrap();
        let slab = Slab { shape, filters: count, set_bits: 0, offset: 0 };
        for _ in 0..300 {
            let (hash, first) = (random.u64(..), random.usize(..count));
            let run = first..random.usize(first + 1..=count);
            let named: Vec<_> = slab.chunks_for(hash, &run).collect();
            let chunk = |number| {
                assert!(named.contains(&number));
                matrix.chunks(CHUNK_BYTES).nth(number).unwrap()
            };
            let mut found = vec![false; run.len()];
            slab.add_holders(hash, first, chunk, &mut found);
            let holds = |filter: &[u8]| {
                bit_numbers(hash, 3, 192).all(|bit| filter[bit as usize / 8] >> (bit % 8) & 1 == 1)
            };
            assert_eq!(found, Vec::from_iter(filters.chunks(24).map(holds))[run]);
        }
    }
}
