//! Protobuf's building blocks, for messages that are written or read by hand.
//!
//! prost hides its `encoding` module from its documentation and may change it in any release, so no
//! other module of the library imports it.

pub(crate) use prost::encoding::{
    DecodeContext, WireType, bytes, decode_key, decode_varint, encode_key, encode_varint,
    encoded_len_varint, fixed64, int32, message, skip_field, uint32, uint64,
};

use crate::Result;
use crate::memory::reserve;

/// What precedes a field's value, before it is encoded as a varint. Field numbers are below 2^29.
#[inline(always)]
pub(crate) const fn key(field: u32, wire_type: WireType) -> u32 {
    field << 3 | wire_type as u32
}

/// What the key of `field` takes: one byte up to field 15, two up to 2,047, and so on.
#[inline(always)]
pub(crate) fn key_bytes(field: u32) -> usize {
    if field < 16 { 1 } else { encoded_len_varint(key(field, WireType::Varint).into()) }
}

/// What `length` bytes take as `field`, or as one element of it.
#[inline(always)]
pub(crate) fn field_bytes(field: u32, length: usize) -> usize {
    key_bytes(field) + length + if length < 0x80 { 1 } else { encoded_len_varint(length as u64) }
}

#[inline]
pub(crate) fn put_varint(out: &mut Vec<u8>, mut value: u32) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

#[inline]
pub(crate) fn put_number(out: &mut Vec<u8>, field: u32, value: u32) {
    put_varint(out, key(field, WireType::Varint));
    put_varint(out, value);
}

#[inline]
pub(crate) fn put_fixed(out: &mut Vec<u8>, field: u32, value: u64) {
    put_varint(out, key(field, WireType::SixtyFourBit));
    out.extend_from_slice(&value.to_le_bytes());
}

/// Appends what precedes `length` bytes of a field.
#[inline]
pub(crate) fn put_length(out: &mut Vec<u8>, field: u32, length: usize) {
    let key = key(field, WireType::LengthDelimited);
    if key < 0x80 && length < 0x80 {
        return out.extend_from_slice(&[key as u8, length as u8]);
    }
    put_varint(out, key);
    encode_varint(length as u64, out);
}

/// As [`put_varint`], for a vector that may have no room yet.
#[inline]
pub(crate) fn try_put_varint(out: &mut Vec<u8>, value: u32) -> Result<()> {
    reserve(out, 5).map(|()| put_varint(out, value))
}

/// As [`put_bytes`], for a vector that may have no room yet.
#[inline]
pub(crate) fn try_put_bytes(out: &mut Vec<u8>, field: u32, bytes: &[u8]) -> Result<()> {
    reserve(out, field_bytes(field, bytes.len())).map(|()| put_bytes(out, field, bytes))
}

#[inline]
pub(crate) fn put_bytes(out: &mut Vec<u8>, field: u32, bytes: &[u8]) {
    put_length(out, field, bytes.len());
    out.extend_from_slice(bytes);
}
