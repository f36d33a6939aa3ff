//! A stripe's footer: which streams the stripe holds, where they lie, and how each column is
//! encoded.

use std::ops::Range;

use super::in_place::{Message, Run, message};
use super::scan::{DELIMITED, Scan, Scanner, tag};
use crate::{Result, ensure};

/// What a stream holds. The numbers are ORC's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StreamKind {
    Present = 0,
    Data = 1,
    Length = 2,
    DictionaryData = 3,
    DictionaryCount = 4,
    Secondary = 5,
    RowIndex = 6,
    BloomFilter = 7,
    BloomFilterUtf8 = 8,
    /// Stands for the index streams of all encrypted columns.
    EncryptedIndex = 9,
    /// Stands for the data streams of all encrypted columns.
    EncryptedData = 10,
    /// The footer gives no kind, or one that no ORC release defines.
    Unknown,
}

impl StreamKind {
    fn from_number(number: Option<u64>) -> Self {
        use StreamKind::*;
        const KNOWN: [StreamKind; 11] = [
            Present,
            Data,
            Length,
            DictionaryData,
            DictionaryCount,
            Secondary,
            RowIndex,
            BloomFilter,
            BloomFilterUtf8,
            EncryptedIndex,
            EncryptedData,
        ];
        number
            .and_then(|number| KNOWN.get(usize::try_from(number).ok()?))
            .map_or(Unknown, |kind| *kind)
    }
}

/// One stream of a stripe.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stream {
    pub kind: StreamKind,
    pub column: u32,
    /// Counted from the start of the stripe.
    pub range: Range<u64>,
}

/// How one column is encoded in one stripe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    /// One of the constants below. Some writers store other numbers for structs.
    pub kind: u64,
    /// 0 for the original Bloom filters, and 1 for those that hash timestamps as UTC.
    pub bloom: u64,
}

impl Encoding {
    pub const DIRECT: u64 = 0;
    pub const DICTIONARY: u64 = 1;
    pub const DIRECT_V2: u64 = 2;
    pub const DICTIONARY_V2: u64 = 3;
}

message! {
    StoredStream {
        1 kind: u64 = uint64 usually,
        2 column: u64 = uint64 usually,
        3 length: u64 = uint64 usually,
    }
}

message! {
    StoredEncoding {
        1 kind: u64 = uint64 usually,
        2 dictionary_size: u64 = uint64 sometimes,
        3 bloom: u64 = uint64 sometimes,
    }
}

const STREAM: u32 = tag(1, DELIMITED);
const ENCODING: u32 = tag(2, DELIMITED);

/// Reads a decompressed stripe footer, handing over each stream and each column's encoding in
/// order. It allocates nothing.
///
/// `room` is the length of the stripe's indexes and data together. A footer stores no offsets, so
/// the streams are placed by adding up their lengths. Returns that sum, which equals `room` in the
/// files of every known writer.
#[inline]
pub fn scan_stripe_footer(
    footer: &[u8],
    column_count: u32,
    room: u64,
    mut on_stream: impl FnMut(Stream) -> Result<()>,
    mut on_encoding: impl FnMut(u32, Encoding),
) -> Result<u64> {
    let (mut fields, mut end, mut encodings) = (Scanner::new(footer), 0u64, 0);
    while let Some(found) = fields.tag()? {
        match found {
            STREAM => {
                let stored = StoredStream::parse(fields.message()?)?;
                let (start, column) = (end, stored.column.unwrap_or(0));
                end = start.saturating_add(stored.length.unwrap_or(0));
                ensure!(end <= room, BadOffset, "its streams run past the stripe's {room} bytes");
                ensure!(
                    column < column_count.into(),
                    Corrupt,
                    "a stream belongs to no column: {column}"
                );
                let kind = StreamKind::from_number(stored.kind);
                on_stream(Stream { kind, column: column as u32, range: start..end })?;
            }
            ENCODING if encodings < column_count => {
                let StoredEncoding { kind, bloom, .. } = StoredEncoding::parse(fields.message()?)?;
                on_encoding(
                    encodings,
                    Encoding { kind: kind.unwrap_or(0), bloom: bloom.unwrap_or(0) },
                );
                encodings += 1;
            }
            _ => fields.skip(found)?,
        }
    }
    ensure!(encodings == column_count, Corrupt, "{encodings} encodings for {column_count} columns");
    Ok(end)
}
