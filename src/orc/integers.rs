//! Decodes ORC's two run-length encodings of unsigned integers, as the nanos of timestamps use
//! them.

use super::scan::{Malformed, Scan, Scanner};

/// `count` values that start at `first` and change by `step`. All arithmetic wraps, as in the
/// readers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progression {
    pub first: u64,
    pub step: i64,
    pub count: usize,
}

impl Progression {
    pub fn at(self, index: usize) -> u64 {
        self.first.wrapping_add_signed(self.step.wrapping_mul(index as i64))
    }

    pub fn values(self) -> impl Iterator<Item = u64> {
        (0..self.count).map(move |index| self.at(index))
    }
}

/// Hands over every value of a decompressed stream, in the first encoding or in the second. Long
/// runs stay whole, so the work follows the length of the stream and not the number of its values.
pub fn decode(stream: &[u8], is_v2: bool, mut each: impl FnMut(Progression)) -> Scan<()> {
    let mut input = Input { rest: stream, used_bits: 0 };
    let mut emit = |first, step, count| each(Progression { first, step, count });
    while !input.rest.is_empty() {
        if is_v2 { second_run(&mut input, &mut emit) } else { first_run(&mut input, &mut emit) }?;
    }
    Ok(())
}

fn first_run(input: &mut Input<'_>, emit: &mut impl FnMut(u64, i64, usize)) -> Scan<()> {
    match input.bits(8)? as i8 {
        header @ 0.. => {
            let step = input.bits(8)? as i8;
            emit(input.varint()?, step.into(), header as usize + 3);
        }
        header => {
            for _ in 0..header.unsigned_abs() {
                emit(input.varint()?, 0, 1);
            }
        }
    }
    Ok(())
}

fn second_run(input: &mut Input<'_>, emit: &mut impl FnMut(u64, i64, usize)) -> Scan<()> {
    const SHORT_REPEAT: u64 = 0;
    const DIRECT: u64 = 1;
    const PATCHED_BASE: u64 = 2;
    let kind = input.bits(2)?;
    if kind == SHORT_REPEAT {
        let (bytes, count) = (input.bits(3)? as u32 + 1, input.bits(3)? as usize + 3);
        emit(input.bits(8 * bytes)?, 0, count);
        return Ok(());
    }
    let (code, count) = (input.bits(5)?, input.bits(9)? as usize + 1);
    match kind {
        DIRECT => {
            for _ in 0..count {
                emit(input.bits(width(code))?, 0, 1);
            }
        }
        PATCHED_BASE => {
            let mut values = [0; 512];
            patched(input, width(code), &mut values[..count])?;
            values[..count].iter().for_each(|&value| emit(value, 0, 1));
        }
        _ => {
            let (mut value, zigzag) = (input.varint()?, input.varint()?);
            let step = (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64);
            // A width code of zero means that all steps equal `step`. Otherwise `step` is the first
            // of them, and gives the sign of the rest.
            emit(value, step, if code == 0 { count } else { count.min(2) });
            value = value.wrapping_add_signed(step);
            for _ in (2..count).take_while(|_| code != 0) {
                let size = input.bits(width(code))?;
                value = if step < 0 { value.wrapping_sub(size) } else { value.wrapping_add(size) };
                emit(value, 0, 1);
            }
        }
    }
    input.align();
    Ok(())
}

/// Values of `bits` each above a base, of which a few get their high bits from a list of patches.
fn patched(input: &mut Input<'_>, bits: u32, values: &mut [u64]) -> Scan<()> {
    let (base_bits, patch_bits) = (8 * (input.bits(3)? as u32 + 1), width(input.bits(5)?));
    let (gap_bits, patches) = (input.bits(3)? as u32 + 1, input.bits(5)?);
    let (is_negative, size) = (input.bits(1)? == 1, input.bits(base_bits - 1)?);
    for value in values.iter_mut() {
        *value = input.bits(bits)?;
    }
    input.align();
    let entry_bits = (0..32).map(width).find(|&width| width >= gap_bits + patch_bits);
    let (entry_bits, mut at) = (entry_bits.ok_or(Malformed::Overrun)?, 0usize);
    for _ in 0..patches {
        at = at.saturating_add(input.bits(entry_bits - patch_bits)? as usize);
        *values.get_mut(at).ok_or(Malformed::Overrun)? |=
            input.bits(patch_bits)?.unbounded_shl(bits);
    }
    let base = if is_negative { size.wrapping_neg() } else { size };
    values.iter_mut().for_each(|value| *value = value.wrapping_add(base));
    Ok(())
}

/// The number of bits that a five-bit code stands for.
fn width(code: u64) -> u32 {
    match code {
        ..24 => code as u32 + 1,
        _ => [26, 28, 30, 32, 40, 48, 56, 64][code as usize - 24],
    }
}

struct Input<'a> {
    rest: &'a [u8],
    /// How many bits of the first byte of `rest` have been read.
    used_bits: u32,
}

impl Input<'_> {
    /// The next `count` bits, at most 64, with the most significant first.
    fn bits(&mut self, count: u32) -> Scan<u64> {
        let end = self.used_bits + count;
        let bytes = self.rest.get(..end.div_ceil(8) as usize).ok_or(Malformed::Overrun)?;
        let joined = bytes.iter().fold(0, |joined, &byte| joined << 8 | u128::from(byte));
        (self.rest, self.used_bits) = (&self.rest[end as usize / 8..], end % 8);
        Ok((joined >> (end.next_multiple_of(8) - end) & ((1 << count) - 1)) as u64)
    }

    fn align(&mut self) {
        if std::mem::take(&mut self.used_bits) > 0 {
            self.rest = &self.rest[1..];
        }
    }

    fn varint(&mut self) -> Scan<u64> {
        let mut scanner = Scanner::new(self.rest);
        let number = scanner.uint64()?;
        self.rest = scanner.rest();
        Ok(number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(stream: &[u8], is_v2: bool) -> Scan<Vec<u64>> {
        let mut all = Vec::new();
        decode(stream, is_v2, |run| all.extend(run.values())).map(|()| all)
    }

    #[test]
    fn the_examples_of_the_specification_are_decoded_and_cannot_be_cut() {
        let patched = b"\x8e\x13\x2b\x21\x07\xd0\x1e\x00\x14\x70\x28\x32\x3c\x46\x50\x5a\x64\x6e\
            \x78\x82\x8c\x96\xa0\xaa\xb4\xbe\xfc\xe8";
        let around_2000 = [2030, 2000, 2020, 1_000_000].into_iter().chain((2040..2200).step_by(10));
        let examples: [(&[u8], bool, Vec<u64>); 7] = [
            (b"\x61\x00\x07", false, vec![7; 100]),
            (b"\x61\xff\x64", false, (1..=100).rev().collect()),
            (b"\xfb\x02\x03\x06\x07\x0b", false, vec![2, 3, 6, 7, 11]),
            (b"\x0a\x27\x10", true, vec![10_000; 5]),
            (
                b"\x5e\x03\x5c\xa1\xab\x1e\xde\xad\xbe\xef",
                true,
                vec![23_713, 43_806, 57_005, 48_879],
            ),
            (patched, true, around_2000.collect()),
            (b"\xc6\x09\x02\x02\x22\x42\x42\x46", true, vec![2, 3, 5, 7, 11, 13, 17, 19, 23, 29]),
        ];
        for (stream, is_v2, expected) in examples {
            assert_eq!(values(&stream.repeat(2), is_v2), Ok(expected.repeat(2)));
            assert!((1..stream.len()).all(|cut| values(&stream[..cut], is_v2).is_err()));
        }
    }

    #[test]
    fn any_bytes_give_values_or_an_error() {
        let mut random = fastrand::Rng::with_seed(1);
        let decoded = (0..20_000).filter(|round| {
            let stream =
                Vec::from_iter((0..random.usize(..60)).map(|_| random.u8(..) & random.u8(..)));
            values(&stream, round % 4 != 0).is_ok()
        });
        assert!((100..19_000).contains(&decoded.count()));
    }
}
