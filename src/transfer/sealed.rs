//! Messages that applications keep as opaque bytes, such as cursors: the encoding, then its
//! checksum.

use prost::Message;
use xxhash_rust::xxh3::xxh3_64;

use super::{MAX_ATTRIBUTE_BYTES, SCHEMA_VERSION, check_version};
use crate::lists::{self, Lists};
use crate::memory::copied;
use crate::proto::{Cursor, cursor::Position};
use crate::{Result, ensure, error};

/// Field 15, of type fixed64.
const CHECKSUM_KEY: u8 = 15 << 3 | 1;
const MAX_BYTES: usize = 16 * MAX_ATTRIBUTE_BYTES;

pub(crate) fn trailer(body: &[u8]) -> [u8; 9] {
    let mut trailer = [CHECKSUM_KEY; 9];
    trailer[1..].copy_from_slice(&xxh3_64(body).to_le_bytes());
    trailer
}

pub(super) fn seal(message: &impl Message) -> Vec<u8> {
    let mut bytes = message.encode_to_vec();
    bytes.extend(trailer(&bytes));
    bytes
}

pub(super) fn open<M: Lists + Default>(what: &str, bytes: &[u8]) -> Result<M> {
    let length = bytes.len();
    ensure!(length <= MAX_BYTES, LimitExceeded, "a {what} of {length} bytes is past {MAX_BYTES}");
    match bytes.split_last_chunk() {
        Some((body, end)) if *end == trailer(body) => lists::decode(what, copied(body)?),
        _ => Err(error!(Corrupt, "the {length} bytes are a cut or damaged {what}, or no {what}")),
    }
}

/// The bytes of a cursor of any kind.
pub(crate) fn seal_cursor(position: Position) -> Vec<u8> {
    seal(&Cursor { schema_version: SCHEMA_VERSION, position: Some(position) })
}

/// What a cursor of any kind says, once its checksum and version are found right.
pub(crate) fn open_cursor(bytes: &[u8]) -> Result<Position> {
    let cursor: Cursor = open("cursor", bytes)?;
    check_version("cursor", cursor.schema_version)?;
    cursor.position.ok_or_else(|| error!(Unsupported, "the cursor is of an unknown kind"))
}
