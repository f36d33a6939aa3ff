//! A column's row index in one stripe. For each row group it has the group's statistics, and the
//! positions at which the group starts in the column's streams.

use super::in_place::Message;
use super::scan::{Scan, Scanner};
use super::statistics::Stored;

/// The entries of a decompressed row index, in order. It allocates nothing.
#[derive(Clone, Copy)]
pub struct RowIndex<'a>(Scanner<'a>);

impl<'a> RowIndex<'a> {
    pub fn new(stream: &'a [u8]) -> Self {
        Self(Scanner::new(stream))
    }
}

impl<'a> Iterator for RowIndex<'a> {
    type Item = Scan<RowIndexEntry<'a>>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let found = self.0.find(1).inspect_err(|_| self.0 = Scanner::default());
        Some(found.transpose()?.map(RowIndexEntry))
    }
}

/// What a row index says of one row group.
#[derive(Clone, Copy)]
pub struct RowIndexEntry<'a>(Scanner<'a>);

impl<'a> RowIndexEntry<'a> {
    const POSITIONS: u32 = 1;
    /// The number of the field that holds the statistics.
    pub const STATISTICS: u32 = 2;

    /// Hands over the positions, which are one flat list for all of the column's streams.
    #[inline]
    pub fn positions(self, mut each: impl FnMut(u64)) -> Scan<()> {
        let mut fields = self.0;
        while let Some(tag) = fields.tag()? {
            match tag >> 3 {
                Self::POSITIONS => fields.numbers(tag, |number| {
                    each(number);
                    Scan::Ok(())
                })?,
                _ => fields.skip(tag)?,
            }
        }
        Ok(())
    }

    /// The statistics as they are stored, if there are any.
    pub fn statistics(self) -> Scan<Option<Stored<'a>>> {
        let (mut fields, mut stored) = (self.0, None::<Stored<'a>>);
        while let Some(part) = fields.find(Self::STATISTICS)? {
            stored.get_or_insert_default().merge(part)?;
        }
        Ok(stored)
    }

    /// The entry's fields, from the statistics on if only the usual list of positions precedes
    /// them.
    #[inline]
    pub(crate) fn after_positions(self) -> Scanner<'a> {
        let mut fields = self.0;
        fields.short(super::scan::tag(Self::POSITIONS, super::scan::DELIMITED));
        fields
    }
}
