//! Scans the footer once, decoding its scalars and noting where each of its lists lies.

use super::in_place::{Message, Run, message};
use super::scan::{DELIMITED, Scan, Scanner, VARINT, tag};

/// Where the occurrences of one repeated field lie in the footer.
#[derive(Clone, Copy, Debug, Default)]
pub struct Repeated {
    pub count: usize,
    start: usize,
    last: usize,
    end: usize,
}

impl Repeated {
    /// The footer from the first occurrence to the last; read it with [`Scanner::find`].
    pub fn fields<'a>(&self, footer: &'a [u8]) -> Scanner<'a> {
        self.fields_from(footer, self.start)
    }

    /// The same from a position that an earlier scan reached.
    pub fn fields_from<'a>(&self, footer: &'a [u8], position: usize) -> Scanner<'a> {
        Scanner::within(footer, position, self.end)
    }

    /// The same from the last occurrence.
    pub fn last<'a>(&self, footer: &'a [u8]) -> Scanner<'a> {
        self.fields_from(footer, self.last)
    }

    /// Passes over the run of occurrences whose first tag, at `start`, has just been read.
    #[inline(always)]
    fn note_run(&mut self, start: usize, tag: u32, fields: &mut Scanner<'_>) -> Scan<()> {
        if self.count == 0 {
            self.start = start;
        }
        fields.message()?;
        let (more, last) = match tag >> 3 {
            Footer::STRIPES | Footer::TYPES => fields.pass_short(tag, u32::MAX, true),
            _ => fields.pass_short(tag, u32::MAX, false),
        };
        let (count, end) = (self.count + 1 + more as usize, fields.position());
        *self = Self { count, last: if more > 0 { last } else { start }, end, ..*self };
        Ok(())
    }
}

/// The scalars of a footer, and the places of its lists.
#[derive(Clone, Debug, Default)]
pub struct Footer {
    pub header_length: Option<u64>,
    pub content_length: Option<u64>,
    pub stripes: Repeated,
    pub types: Repeated,
    pub user_metadata: Repeated,
    pub rows: Option<u64>,
    pub statistics: Repeated,
    pub row_index_stride: u32,
    pub writer: u32,
    pub encryption: Repeated,
    pub calendar: u32,
    pub software_version: Option<std::ops::Range<usize>>,
}

impl Footer {
    pub const STRIPES: u32 = 3;
    pub const TYPES: u32 = 4;
    pub const USER_METADATA: u32 = 5;
    pub const STATISTICS: u32 = 7;
    pub const ENCRYPTION: u32 = 10;

    pub fn scan(bytes: &[u8]) -> Scan<Self> {
        let (mut footer, mut fields) = (Self::default(), Scanner::new(bytes));
        loop {
            let start = fields.position();
            let Some(found) = fields.tag()? else { return Ok(footer) };
            let list = match (found >> 3, found & 7) {
                (Self::STRIPES, DELIMITED) => &mut footer.stripes,
                (Self::TYPES, DELIMITED) => &mut footer.types,
                (Self::USER_METADATA, DELIMITED) => &mut footer.user_metadata,
                (Self::STATISTICS, DELIMITED) => &mut footer.statistics,
                (Self::ENCRYPTION, DELIMITED) => &mut footer.encryption,
                _ => {
                    footer.read_scalar(found, &mut fields)?;
                    continue;
                }
            };
            list.note_run(start, found, &mut fields)?;
        }
    }

    #[inline(always)]
    fn read_scalar(&mut self, found: u32, fields: &mut Scanner<'_>) -> Scan<()> {
        match (found >> 3, found & 7) {
            (1, VARINT) => self.header_length = Some(fields.uint64()?),
            (2, VARINT) => self.content_length = Some(fields.uint64()?),
            (6, VARINT) => self.rows = Some(fields.uint64()?),
            (8, VARINT) => self.row_index_stride = fields.uint32()?,
            (9, VARINT) => self.writer = fields.uint32()?,
            (11, VARINT) => self.calendar = fields.uint32()?,
            (12, DELIMITED) => {
                self.software_version = Some(fields.message()?.position()..fields.position())
            }
            _ => fields.skip(found)?,
        }
        Ok(())
    }

    /// Hands `each` the root column of every encrypted subtree.
    pub fn for_each_encrypted_root<E: From<super::Malformed>>(
        &self,
        bytes: &[u8],
        mut each: impl FnMut(u32) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut fields = self.encryption.fields(bytes);
        while let Some(mut encryption) = fields.find(Self::ENCRYPTION)? {
            while let Some(variant) = encryption.find(3)? {
                each(EncryptionVariant::parse(variant)?.root.unwrap_or(0))?;
            }
        }
        Ok(())
    }
}

message! {
    EncryptionVariant {
        1 root: u32 = uint32 usually,
    }
}

message! {
    StripeInformation {
        1 offset: u64 = uint64 usually,
        2 index_length: u64 = uint64 usually,
        3 data_length: u64 = uint64 usually,
        4 footer_length: u64 = uint64 usually,
        5 rows: u64 = uint64 usually,
    }
}

message! {
    /// An item of user metadata, or an attribute of a type.
    Pair<'a> {
        1 key: &'a [u8] = bytes usually,
        2 value: &'a [u8] = bytes usually,
    }
}

message! {
    /// The numbers of a `Type` message. Most types have nothing else.
    TypeNumbers {
        1 kind: u32 = small usually,
        4 max_length: u32 = uint32 sometimes,
        5 precision: u32 = small sometimes,
        6 scale: u32 = small sometimes,
    }
}

/// A `Type` message but for its lists.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TypeFields<'a> {
    pub numbers: TypeNumbers,
    pub attribute_count: u32,
    pub crs: Option<&'a [u8]>,
    pub algorithm: Option<u32>,
}

impl<'a> TypeFields<'a> {
    pub const ATTRIBUTES: u32 = 7;

    /// Reads a type, handing over each child's id and each field name, both in order. It stops
    /// early once it has counted more than `max_attributes`.
    #[inline(always)]
    pub fn scan<E: From<super::Malformed>>(
        mut fields: Scanner<'a>,
        max_attributes: u64,
        mut child: impl FnMut(u64) -> Result<(), E>,
        mut name: impl FnMut(Scanner<'a>),
    ) -> Result<Self, E> {
        let mut this = Self::default();
        while let Some(found) = fields.tag()? {
            match (found >> 3, found & 7) {
                (1, VARINT) => this.numbers.kind = Some(fields.uint32()?),
                (2, _) => fields.numbers(found, &mut child)?,
                (3, DELIMITED) => {
                    name(fields.message()?);
                    while let Some(next) = fields.short(tag(3, DELIMITED)) {
                        name(next);
                    }
                }
                (4, VARINT) => this.numbers.max_length = Some(fields.uint32()?),
                (5, VARINT) => this.numbers.precision = Some(fields.uint32()?),
                (6, VARINT) => this.numbers.scale = Some(fields.uint32()?),
                (Self::ATTRIBUTES, DELIMITED) => {
                    Pair::parse(fields.message()?)?;
                    this.attribute_count += 1;
                    if u64::from(this.attribute_count) > max_attributes {
                        break;
                    }
                }
                (8, DELIMITED) => this.crs = Some(fields.bytes()?),
                (9, VARINT) => this.algorithm = Some(fields.uint32()?),
                _ => fields.skip(found)?,
            }
        }
        Ok(this)
    }
}
