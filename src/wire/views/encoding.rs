//! Protobuf as generated code writes it, with each list moved whole rather than element by element.

use crate::Result;
use crate::memory::{Gather, Grow, reserve};
use crate::protobuf::{
    WireType, decode_varint, encoded_len_varint, field_bytes, key, key_bytes, put_bytes, put_fixed,
    put_length, put_number, try_put_varint,
};
use crate::tail::Span;

/// An element of a packed list of `fixed64`, `sfixed64` or `double`.
pub(super) type Word = [u8; 8];

/// The most that one element of a `repeated uint32` field takes.
pub(super) const VARINT_BYTES: usize = 5;

/// The contents of a packed list of `uint32`.
pub(super) fn varints(values: &[u32]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    reserve(&mut out, 3 * values.len())?;
    values.iter().try_for_each(|&value| try_put_varint(&mut out, value)).map(|()| out)
}

/// A field to write. A zero, or empty bytes, is left out.
#[derive(Clone, Copy)]
pub(super) enum Field<'a> {
    Number(u32, u32),
    Fixed(u32, u64),
    /// Or the contents of a packed list.
    Bytes(u32, &'a [u8]),
    /// Fields that have their keys already.
    Encoded(&'a [u8]),
    Message(u32, &'a [Field<'a>]),
}

pub(super) fn encoded_length(fields: &[Field<'_>]) -> usize {
    let length = |field: &Field<'_>| match *field {
        Field::Number(_, 0) | Field::Fixed(_, 0) | Field::Bytes(_, []) => 0,
        Field::Number(field, value) => key_bytes(field) + encoded_len_varint(value.into()),
        Field::Fixed(field, _) => key_bytes(field) + size_of::<Word>(),
        Field::Bytes(field, bytes) => field_bytes(field, bytes.len()),
        Field::Encoded(bytes) => bytes.len(),
        Field::Message(field, fields) => field_bytes(field, encoded_length(fields)),
    };
    fields.iter().map(length).sum()
}

pub(super) fn put_fields(out: &mut Vec<u8>, fields: &[Field<'_>]) {
    for &field in fields {
        match field {
            Field::Number(_, 0) | Field::Fixed(_, 0) | Field::Bytes(_, []) => {}
            Field::Number(field, value) => put_number(out, field, value),
            Field::Fixed(field, value) => put_fixed(out, field, value),
            Field::Bytes(field, bytes) => put_bytes(out, field, bytes),
            Field::Encoded(bytes) => out.extend_from_slice(bytes),
            Field::Message(field, fields) => {
                put_length(out, field, encoded_length(fields));
                put_fields(out, fields);
            }
        }
    }
}

/// Reads a message of the usual shape: only known fields, in the order of their numbers, each at
/// most once and lists packed. A field that is not next reads as zero or empty. Methods return
/// `None` for any other shape, and if memory is short.
pub(super) struct Usual<'a>(&'a [u8]);

impl<'a> Usual<'a> {
    /// What `fields` makes of `message`, if it leaves nothing unread.
    pub(super) fn read<T>(
        message: &'a [u8],
        fields: impl FnOnce(&mut Self) -> Option<T>,
    ) -> Option<T> {
        let mut usual = Self(message);
        fields(&mut usual).filter(|_| usual.0.is_empty())
    }

    #[inline(always)]
    fn take_key(&mut self, field: u32, wire_type: WireType) -> bool {
        let (mut key, mut rest) = (key(field, wire_type), self.0);
        while key >= 0x80 {
            let Some(after) = rest.strip_prefix(&[key as u8 | 0x80]) else { return false };
            (key, rest) = (key >> 7, after);
        }
        rest.strip_prefix(&[key as u8]).map(|rest| self.0 = rest).is_some()
    }

    #[inline(always)]
    fn varint(&mut self) -> Option<u64> {
        // Three bytes hold every column id and nearly every length.
        let mut value = 0;
        for (at, &byte) in self.0.iter().take(3).enumerate() {
            value |= u64::from(byte & 0x7f) << (7 * at);
            if byte < 0x80 {
                self.0 = &self.0[at + 1..];
                return Some(value);
            }
        }
        let mut rest = self.0;
        let value = decode_varint(&mut rest).ok();
        self.0 = rest;
        value
    }

    #[inline(always)]
    fn delimited(&mut self) -> Option<&'a [u8]> {
        let length = usize::try_from(self.varint()?).ok()?;
        self.0.split_off(..length)
    }

    pub(super) fn number(&mut self, field: u32) -> Option<u32> {
        Some(if self.take_key(field, WireType::Varint) { self.varint()? as u32 } else { 0 })
    }

    pub(super) fn fixed(&mut self, field: u32) -> Option<u64> {
        if !self.take_key(field, WireType::SixtyFourBit) {
            return Some(0);
        }
        Some(u64::from_le_bytes(*self.0.split_off(..size_of::<Word>())?.first_chunk()?))
    }

    /// Whether this message, or these bytes, come next.
    pub(super) fn has(&self, field: u32) -> bool {
        Self(self.0).take_key(field, WireType::LengthDelimited)
    }

    /// Bytes, or an encoded message.
    pub(super) fn bytes(&mut self, field: u32) -> Option<&'a [u8]> {
        if self.take_key(field, WireType::LengthDelimited) { self.delimited() } else { Some(&[]) }
    }

    /// A packed list of numbers of `N` bytes.
    pub(super) fn words<const N: usize>(&mut self, field: u32) -> Option<&'a [[u8; N]]> {
        let (words, rest) = self.bytes(field)?.as_chunks();
        rest.is_empty().then_some(words)
    }

    /// A packed list of `uint32`, or of an enum.
    pub(super) fn numbers(&mut self, field: u32) -> Option<Vec<u32>> {
        let mut packed = Self(self.bytes(field)?);
        if packed.0.is_ascii() {
            return packed.0.iter().map(|&byte| byte.into()).try_vec().ok();
        }
        let mut numbers = Vec::new();
        reserve(&mut numbers, packed.0.iter().filter(|byte| byte.is_ascii()).count()).ok()?;
        while !packed.0.is_empty() {
            numbers.push(packed.varint()? as u32);
        }
        Some(numbers)
    }

    /// A `repeated bytes` field, which probably has `expected` elements.
    #[inline]
    pub(super) fn strings(&mut self, field: u32, expected: usize) -> Option<Strings<'a>> {
        let (all, mut rest) = (self.0, Self(self.0));
        let mut spans = Vec::new();
        reserve(&mut spans, expected.min(all.len() / 2)).ok()?;
        while rest.take_key(field, WireType::LengthDelimited) {
            let length = rest.delimited()?.len();
            let offset = (all.len() - rest.0.len() - length) as u32;
            spans.try_push(Span { offset, length: length as u32 }).ok()?;
        }
        Some(Strings { bytes: self.0.split_off(..all.len() - rest.0.len())?, spans })
    }
}

/// The elements of a `repeated bytes` field.
pub(super) struct Strings<'a> {
    /// All of them, with their keys and lengths.
    pub bytes: &'a [u8],
    pub spans: Vec<Span>,
}

impl<'a> Strings<'a> {
    pub(super) fn len(&self) -> usize {
        self.spans.len()
    }

    #[inline]
    pub(super) fn get(&self, at: usize) -> &'a [u8] {
        self.spans[at].get(self.bytes)
    }
}

#[cfg(test)]
mod tests {
    use prost::Message;

    use super::*;

    /// Its keys take one, two, three and five bytes.
    #[derive(Message)]
    struct Wide {
        #[prost(uint32, tag = "15")]
        number: u32,
        #[prost(fixed64, tag = "16")]
        fixed: u64,
        #[prost(bytes = "vec", repeated, tag = "2047")]
        strings: Vec<Vec<u8>>,
        #[prost(uint32, tag = "2048")]
        later: u32,
        #[prost(bytes = "vec", tag = "536870911")]
        last: Vec<u8>,
    }

    #[test]
    fn fields_of_any_number_are_written_and_read_as_generated_code_does() {
        let (strings, last) = (vec![b"a".to_vec(), vec![7; 200]], b"z".to_vec());
        let wide = Wide { number: 300, fixed: 9, strings, later: 1, last };
        let fields = [
            Field::Number(15, 300),
            Field::Fixed(16, 9),
            Field::Bytes(2047, &wide.strings[0]),
            Field::Bytes(2047, &wide.strings[1]),
            Field::Number(2048, 1),
            Field::Bytes(536_870_911, b"z"),
        ];
        let (expected, mut written) = (wide.encode_to_vec(), Vec::new());
        put_fields(&mut written, &fields);
        assert_eq!((encoded_length(&fields), &written), (expected.len(), &expected));

        let read = Usual::read(&expected, |fields| {
            let (number, fixed) = (fields.number(15)?, fields.fixed(16)?);
            // The key of field 31 starts with the same byte as that of field 2047.
            assert!(fields.has(2047) && !fields.has(31));
            let strings = fields.strings(2047, 2)?;
            let lengths = [0, 1].map(|at| strings.get(at).len());
            Some((number, fixed, lengths, fields.number(2048)?, fields.bytes(536_870_911)?))
        });
        assert_eq!(read, Some((300, 9, [1, 200], 1, &b"z"[..])));
    }
}
