//! The postscript: the uncompressed message that says where the rest of the tail is.

use super::scan::{DELIMITED, Scan, Scanner, VARINT};
use super::{Codec, Compression};
use crate::{Result, ensure, error};

/// The first bytes of every ORC file, and the last of every postscript since format 0.12.
pub const MAGIC: &[u8] = b"ORC";

const DEFAULT_BLOCK_SIZE: u64 = 256 << 10;
/// A block header has 23 bits for the length.
const MAX_BLOCK_SIZE: u64 = (1 << 23) - 1;

/// The fields of a postscript, as stored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PostScript {
    pub footer_length: Option<u64>,
    pub codec: u32,
    pub block_size: Option<u64>,
    /// Major and minor; 0.11 if none is stored.
    pub format_version: [u32; 2],
    pub metadata_length: u64,
    pub writer_version: u32,
    pub encrypted_statistics_length: u64,
    pub has_magic: bool,
}

impl PostScript {
    pub fn scan(bytes: &[u8]) -> Scan<Self> {
        let (mut this, mut fields, mut version_parts) = (Self::default(), Scanner::new(bytes), 0);
        while let Some(found) = fields.tag()? {
            match (found >> 3, found & 7) {
                (1, VARINT) => this.footer_length = Some(fields.uint64()?),
                (2, VARINT) => this.codec = fields.uint32()?,
                (3, VARINT) => this.block_size = Some(fields.uint64()?),
                (4, _) => fields.numbers(found, |part| {
                    if let Some(slot) = this.format_version.get_mut(version_parts) {
                        *slot = part as u32;
                    }
                    version_parts += 1;
                    Scan::Ok(())
                })?,
                (5, VARINT) => this.metadata_length = fields.uint64()?,
                (6, VARINT) => this.writer_version = fields.uint32()?,
                (7, VARINT) => this.encrypted_statistics_length = fields.uint64()?,
                (8000, DELIMITED) => this.has_magic = fields.bytes()? == MAGIC,
                _ => fields.skip(found)?,
            }
        }
        if version_parts == 0 {
            this.format_version = [0, 11];
        }
        Ok(this)
    }

    /// Whether `bytes` are the postscript of DWRF, Meta's fork of ORC, whose files start with the
    /// same magic. It holds only numbers, in fields 1 to 6, and field 4 is one number where ORC has
    /// a list.
    pub fn is_dwrf(bytes: &[u8]) -> bool {
        const LAST_CODEC: u64 = 6;
        let (mut fields, mut seen) = (Scanner::new(bytes), 0u32);
        while let Ok(Some(found)) = fields.tag() {
            match (found >> 3, found & 7, fields.uint64()) {
                (2, _, Ok(codec)) if codec > LAST_CODEC => return false,
                (field @ 1..=6, VARINT, Ok(_)) if seen >> field == 0 => seen |= 1 << field,
                _ => return false,
            }
        }
        let required = 1 << 1 | 1 << 2 | 1 << 4;
        fields.is_finished() && seen & required == required
    }

    /// How the other sections are compressed. Refuses a format or codec that we do not know.
    pub fn compression(&self) -> Result<Compression> {
        let [major, minor] = self.format_version;
        ensure!(major <= 1, Unsupported, "ORC format version {major}.{minor} is newer than 1.x");
        let codec = Codec::from_number(self.codec)
            .ok_or_else(|| error!(Unsupported, "compression codec {} is unknown", self.codec))?;
        let block_size = match codec {
            Codec::None => DEFAULT_BLOCK_SIZE,
            _ => self.block_size.unwrap_or(DEFAULT_BLOCK_SIZE),
        };
        ensure!(
            (1..=MAX_BLOCK_SIZE).contains(&block_size),
            Corrupt,
            "the compression block size is {block_size}, but ORC allows 1 to {MAX_BLOCK_SIZE}"
        );
        Ok(Compression { codec, block_size: block_size as usize })
    }

    /// Where the tail, the stripe statistics and the footer start, given where this postscript
    /// does.
    pub fn offsets(&self, postscript_offset: u64) -> Result<[u64; 3]> {
        let before = |end: u64, length: u64, name: &str| {
            end.checked_sub(length).ok_or_else(|| {
                error!(
                    BadOffset,
                    "the postscript's {name} is {length}, but only {end} bytes come before it"
                )
            })
        };
        let footer = before(postscript_offset, self.footer_length.unwrap_or(0), "footer_length")?;
        let metadata = before(footer, self.metadata_length, "metadata_length")?;
        let tail = before(metadata, self.encrypted_statistics_length, "stripe_statistics_length")?;
        Ok([tail, metadata, footer])
    }
}
