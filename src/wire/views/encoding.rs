//! Protobuf as generated code writes it, with each list moved whole rather than element by element.
//!
//! Field numbers are those of views.proto, all below 16, so every key is one byte.

use prost::encoding::{WireType, decode_varint, encode_varint, encoded_len_varint};

use crate::tail::Span;

/// An element of a packed list of `fixed64`, `sfixed64` or `double`.
pub(super) type Word = [u8; 8];

/// The most that one element of a `repeated uint32` field takes.
pub(super) const VARINT_BYTES: usize = 5;

const fn key(field: u8, wire_type: WireType) -> u8 {
    field << 3 | wire_type as u8
}

/// What one element of a `repeated bytes` field takes.
#[inline]
pub(super) fn field_bytes(length: usize) -> usize {
    length + if length < 0x80 { 2 } else { 1 + encoded_len_varint(length as u64) }
}

#[inline]
pub(super) fn put_varint(out: &mut Vec<u8>, mut value: u32) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline]
pub(super) fn put_number(out: &mut Vec<u8>, field: u8, value: u32) {
    out.push(key(field, WireType::Varint));
    put_varint(out, value);
}

/// Appends what precedes `length` bytes of a field.
#[inline]
pub(super) fn put_length(out: &mut Vec<u8>, field: u8, length: usize) {
    let key = key(field, WireType::LengthDelimited);
    if length < 0x80 {
        return out.extend_from_slice(&[key, length as u8]);
    }
    out.push(key);
    encode_varint(length as u64, out);
}

#[inline]
pub(super) fn put_bytes(out: &mut Vec<u8>, field: u8, bytes: &[u8]) {
    put_length(out, field, bytes.len());
    out.extend_from_slice(bytes);
}

/// The contents of a packed list of `uint32`.
pub(super) fn varints(values: &[u32]) -> Vec<u8> {
    let mut out = Vec::with_capacity(3 * values.len());
    values.iter().for_each(|&value| put_varint(&mut out, value));
    out
}

/// A field to write. A zero, or empty bytes, is left out.
#[derive(Clone, Copy)]
pub(super) enum Field<'a> {
    Number(u8, u32),
    Fixed(u8, u64),
    /// Or the contents of a packed list.
    Bytes(u8, &'a [u8]),
    /// Fields that have their keys already.
    Encoded(&'a [u8]),
    Message(u8, &'a [Field<'a>]),
}

pub(super) fn encoded_length(fields: &[Field<'_>]) -> usize {
    let length = |field: &Field<'_>| match *field {
        Field::Number(_, 0) | Field::Fixed(_, 0) | Field::Bytes(_, []) => 0,
        Field::Number(_, value) => 1 + encoded_len_varint(value.into()),
        Field::Fixed(..) => 1 + size_of::<Word>(),
        Field::Bytes(_, bytes) => field_bytes(bytes.len()),
        Field::Encoded(bytes) => bytes.len(),
        Field::Message(_, fields) => field_bytes(encoded_length(fields)),
    };
    fields.iter().map(length).sum()
}

pub(super) fn put_fields(out: &mut Vec<u8>, fields: &[Field<'_>]) {
    for &field in fields {
        match field {
            Field::Number(_, 0) | Field::Fixed(_, 0) | Field::Bytes(_, []) => {}
            Field::Number(field, value) => put_number(out, field, value),
            Field::Fixed(field, value) => {
                out.push(key(field, WireType::SixtyFourBit));
                out.extend_from_slice(&value.to_le_bytes());
            }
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
/// most once and lists packed. `None` gives up. A field that is not next reads as zero or empty.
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
    fn take_key(&mut self, field: u8, wire_type: WireType) -> bool {
        let rest = self.0.strip_prefix(&[key(field, wire_type)]);
        rest.map(|rest| self.0 = rest).is_some()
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

    pub(super) fn number(&mut self, field: u8) -> Option<u32> {
        Some(if self.take_key(field, WireType::Varint) { self.varint()? as u32 } else { 0 })
    }

    pub(super) fn fixed(&mut self, field: u8) -> Option<u64> {
        if !self.take_key(field, WireType::SixtyFourBit) {
            return Some(0);
        }
        Some(u64::from_le_bytes(*self.0.split_off(..size_of::<Word>())?.first_chunk()?))
    }

    /// Whether this message, or these bytes, come next.
    pub(super) fn has(&self, field: u8) -> bool {
        self.0.first() == Some(&key(field, WireType::LengthDelimited))
    }

    /// Bytes, or an encoded message.
    pub(super) fn bytes(&mut self, field: u8) -> Option<&'a [u8]> {
        if self.take_key(field, WireType::LengthDelimited) { self.delimited() } else { Some(&[]) }
    }

    /// A packed list of numbers of `N` bytes.
    pub(super) fn words<const N: usize>(&mut self, field: u8) -> Option<&'a [[u8; N]]> {
        let (words, rest) = self.bytes(field)?.as_chunks();
        rest.is_empty().then_some(words)
    }

    /// A packed list of `uint32`, or of an enum.
    pub(super) fn numbers(&mut self, field: u8) -> Option<Vec<u32>> {
        let mut packed = Self(self.bytes(field)?);
        if packed.0.is_ascii() {
            return Some(packed.0.iter().map(|&byte| byte.into()).collect());
        }
        let mut numbers =
            Vec::with_capacity(packed.0.iter().filter(|byte| byte.is_ascii()).count());
        while !packed.0.is_empty() {
            numbers.push(packed.varint()? as u32);
        }
        Some(numbers)
    }

    /// A `repeated bytes` field, which probably has `expected` elements.
    pub(super) fn strings(&mut self, field: u8, expected: usize) -> Option<Strings<'a>> {
        let (all, mut rest) = (self.0, Self(self.0));
        let mut spans = Vec::with_capacity(expected.min(all.len() / 2));
        while rest.take_key(field, WireType::LengthDelimited) {
            let length = rest.delimited()?.len();
            let offset = (all.len() - rest.0.len() - length) as u32;
            spans.push(Span { offset, length: length as u32 });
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
