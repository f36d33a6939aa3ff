//! The root: the one object of an index that is ever replaced. It names the segments and says where
//! each of their pieces lies, so a plan goes from it straight to the bytes that it needs.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;

use super::encoding::{CHECKSUM_BYTES, Input, Output, at_most, seal, unseal, word_at};
use super::filters::{MAX_SLAB_FILTERS, Shape, Slab};
use crate::memory::{Gather, Grow, filled, reserve};
use crate::orc::Footer;
use crate::orc::bloom::BloomFilter;
use crate::tail::{Calendar, Options, Schema, TRUST_VERSION};
use crate::{Result, ensure, error};

const MAGIC: &[u8; 8] = b"ORCINDEX";
const SCHEMA_VERSION: u64 = 1;

pub(super) const ROOT_NAME: &str = "_root";
pub(super) const MAX_ROOT_BYTES: usize = 256 << 20;
const MAX_SEGMENT_BYTES: usize = 1 << 30;
pub(super) const MAX_PAGE_FILES: usize = 4096;
pub(super) const MAX_PAGE_STRIPES: usize = 1 << 17;
/// The most pieces in all segments together, and the most unused objects.
const MAX_PIECES: usize = 1 << 24;

/// A schema, and the columns of it whose statistics a page holds.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(super) struct Layout {
    /// An ORC footer that has only its types.
    pub(super) types: Bytes,
    /// Ascending.
    pub(super) columns: Vec<u32>,
}

impl Layout {
    pub(super) fn schema(&self, options: &Options) -> Result<Schema> {
        let columns = Footer::scan(&self.types)?.types.count as u64;
        at_most(columns, options.max_columns.try_into().unwrap_or(usize::MAX), "columns")?;
        Schema::from_footer(&self.types, options).map_err(|error| error.within("schema"))
    }
}

/// One of the separately read parts of a page. Columns go by their position in [`Layout::columns`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Piece {
    Entries,
    Footers,
    FileCells(usize),
    StripeCells(usize),
}

impl Piece {
    /// Its place among the pieces of its page.
    pub(super) fn number(self) -> usize {
        match self {
            Self::Entries => 0,
            Self::Footers => 1,
            Self::FileCells(position) => 2 + 2 * position,
            Self::StripeCells(position) => 3 + 2 * position,
        }
    }
}

/// A few hundred files of one schema.
#[derive(Clone)]
pub(super) struct Page {
    pub(super) layout: Arc<Layout>,
    pub(super) files: usize,
    pub(super) stripes: usize,
    /// The offset and length of each piece, in the order of [`Piece::number`].
    pub(super) pieces: Vec<[u32; 2]>,
}

impl Page {
    /// Where a piece lies in the segment, with its checksum.
    pub(super) fn range(&self, piece: Piece) -> Range<u64> {
        let [offset, length] = self.pieces[piece.number()].map(u64::from);
        offset..offset + length
    }
}

/// An immutable object that holds pages and their Bloom filters.
#[derive(Clone)]
pub(super) struct Segment {
    /// The hash of its bytes before their checksums were filled in.
    pub(super) id: u128,
    pub(super) length: u64,
    /// The hash of its bytes as they are stored.
    pub(super) checksum: u64,
    pub(super) pages: Vec<Page>,
    pub(super) slabs: Vec<Slab>,
}

impl Segment {
    pub(super) fn name(&self) -> String {
        format!("_{:032x}.segment", self.id)
    }

    /// The seed of the checksum of the piece at `offset`. With it, a whole piece fails its checksum
    /// in any other place or segment.
    pub(super) fn seed(&self, offset: u64) -> u64 {
        self.id as u64 ^ offset
    }

    pub(super) fn files(&self) -> usize {
        self.pages.iter().map(|page| page.files).sum()
    }

    fn encode(&self, layouts: &HashMap<&Layout, u64>, out: &mut Output) -> Result<()> {
        let Self { id, length, checksum, pages, slabs } = self;
        for number in [*id as u64, (id >> 64) as u64, *length, *checksum, pages.len() as u64] {
            out.number(number)?;
        }
        for page in pages {
            for number in [layouts[&*page.layout], page.files as u64, page.stripes as u64] {
                out.number(number)?;
            }
            out.numbers(page.pieces.iter().map(|piece| piece[0].into()))?;
            out.numbers(page.pieces.iter().map(|piece| piece[1].into()))?;
        }
        out.number(slabs.len() as u64)?;
        for &Slab { shape, filters, set_bits, offset } in slabs {
            let shape = [shape.column, shape.hashing, shape.rounds, shape.bits].map(u64::from);
            for number in shape.into_iter().chain([filters as u64, set_bits, offset]) {
                out.number(number)?;
            }
        }
        Ok(())
    }

    /// `room` is the number of pieces that the root may still have.
    fn decode(input: &mut Input, layouts: &[Arc<Layout>], room: &mut usize) -> Result<Self> {
        let id = u128::from(input.number()?) | u128::from(input.number()?) << 64;
        let length = input.count(MAX_SEGMENT_BYTES, "bytes in a segment")? as u64;
        let checksum = input.number()?;
        let check = |offset: u64, bytes: u64| {
            let fits = bytes >= CHECKSUM_BYTES as u64 && offset.saturating_add(bytes) <= length;
            ensure!(fits, BadOffset, "a segment of {length} bytes has no {bytes} at {offset}");
            Result::Ok([offset as u32, bytes as u32])
        };
        let pages = list(input, |input| {
            let number = input.number()?;
            let layout = layouts.get(number as usize).cloned();
            let layout = layout.ok_or_else(|| error!(Corrupt, "there is no layout {number}"))?;
            let files = input.count(MAX_PAGE_FILES, "files in a page")?;
            let stripes = input.count(MAX_PAGE_STRIPES, "stripes in a page")?;
            let count = Piece::FileCells(layout.columns.len()).number();
            let [offsets, lengths] = input.lists(count)?;
            // Pieces do not overlap, so each takes at least the bytes of its checksum.
            let most = (*room).min(length as usize / CHECKSUM_BYTES);
            *room -= at_most(count as u64, most, "pieces")?;
            let mut pieces = filled([0; 2], count)?;
            for (number, piece) in pieces.iter_mut().enumerate() {
                *piece = check(offsets.get(number), lengths.get(number))?;
            }
            Ok(Page { layout, files, stripes, pieces })
        })?;
        let slabs = list(input, |input| {
            let mut small = |what| input.count(u32::MAX as usize, what).map(|count| count as u32);
            let (column, hashing) = (small("columns")?, small("kinds of hashing")?);
            let (rounds, bits) = (small("rounds")?, small("bits")?);
            let filters = input.count(MAX_SLAB_FILTERS, "filters")?;
            ensure!(
                (1..=BloomFilter::MAX_ROUNDS).contains(&rounds) && bits.is_multiple_of(64),
                Corrupt,
                "a Bloom filter cannot have {rounds} hash functions and {bits} bits"
            );
            let shape = Shape { column, hashing, rounds, bits };
            let slab = Slab { shape, filters, set_bits: input.number()?, offset: input.number()? };
            check(slab.offset, slab.stored_bytes()).map(|_| slab)
        })?;
        Ok(Self { id, length, checksum, pages, slabs })
    }
}

/// A count, and then that many items. Each takes bytes, so the input bounds what is allocated.
fn list<T>(input: &mut Input, mut item: impl FnMut(&mut Input) -> Result<T>) -> Result<Vec<T>> {
    let mut items = Vec::new();
    for _ in 0..input.count(MAX_PIECES, "items")? {
        items.try_push(item(input)?)?;
    }
    Ok(items)
}

/// The name under which a local object is written before it gets its own.
pub(in crate::table) fn temporary_name(random: u64) -> String {
    format!("_{random:032x}.partial")
}

/// Whether an object with this name is an index's own. No other is ever changed or removed.
pub(in crate::table) fn is_index_name(name: &[u8]) -> bool {
    let is_numbered = |suffix: &[u8]| {
        let number = name.strip_prefix(b"_").and_then(|name| name.strip_suffix(suffix));
        number.is_some_and(|digits| digits.len() == 32 && digits.iter().all(u8::is_ascii_hexdigit))
    };
    name == ROOT_NAME.as_bytes() || is_numbered(b".segment") || is_numbered(b".partial")
}

#[derive(Clone)]
pub(super) struct Root {
    /// The calendar under which the statistics were trusted.
    pub(super) calendar: Calendar,
    /// A hash of the options that chose the columns and filters.
    pub(super) choice: u64,
    pub(super) segments: Vec<Segment>,
    /// The objects that this root no longer uses, and since when, in seconds from 1970.
    pub(super) unused: Vec<(String, u64)>,
}

impl Root {
    pub(super) fn layouts(&self) -> impl Iterator<Item = &Layout> {
        self.segments.iter().flat_map(|segment| &segment.pages).map(|page| &*page.layout)
    }

    pub(super) fn encode(&self) -> Result<Bytes> {
        let mut out = Output::default();
        out.raw(MAGIC)?;
        for number in [SCHEMA_VERSION, TRUST_VERSION.into(), self.calendar as u64, self.choice] {
            out.number(number)?;
        }
        let (mut numbers, mut layouts) = (HashMap::new(), Vec::new());
        for layout in self.layouts() {
            numbers.try_reserve(1)?;
            reserve(&mut layouts, 1)?;
            numbers.entry(layout).or_insert_with(|| {
                layouts.push(layout);
                layouts.len() as u64 - 1
            });
        }
        out.number(layouts.len() as u64)?;
        for Layout { types, columns } in layouts {
            out.bytes(types)?;
            out.number(columns.len() as u64)?;
            out.numbers(columns.iter().map(|&id| id.into()))?;
        }
        out.number(self.segments.len() as u64)?;
        self.segments.iter().try_for_each(|segment| segment.encode(&numbers, &mut out))?;
        out.number(self.unused.len() as u64)?;
        for (name, since) in &self.unused {
            out.bytes(name.as_bytes())?;
            out.number(*since)?;
        }
        out.raw(&[0; CHECKSUM_BYTES])?;
        seal(&mut out.0, 0);
        let pages = self.segments.iter().flat_map(|segment| &segment.pages);
        at_most(pages.map(|page| page.pieces.len() as u64).sum(), MAX_PIECES, "pieces")
            .and_then(|_| at_most(out.0.len() as u64, MAX_ROOT_BYTES, "bytes in the root"))
            .map_err(|error| error.within("index fewer columns"))?;
        Ok(out.0.into())
    }

    pub(super) fn decode(bytes: Bytes) -> Result<Self> {
        ensure!(bytes.starts_with(MAGIC), Corrupt, "it is not the root of an orcmeta index");
        // The version is checked before the checksum. A later version may place its checksum
        // elsewhere, and should be reported as unsupported and not as damaged.
        let version = word_at(&bytes, MAGIC.len());
        ensure!(
            version <= SCHEMA_VERSION,
            Unsupported,
            "its schema_version is {version}, and this release reads {SCHEMA_VERSION}"
        );
        let mut input = Input(unseal(bytes, 0)?);
        input.raw(MAGIC.len() as u64)?;
        ensure!(input.number()? == SCHEMA_VERSION, Corrupt, "it has no schema_version");
        let trust = input.number()?;
        ensure!(
            trust == u64::from(TRUST_VERSION),
            Unsupported,
            "it was built under version {trust} of the trust rules, and this release has {TRUST_VERSION}"
        );
        let calendar = Calendar::from_number(input.count(2, "calendars")? as u32);
        let choice = input.number()?;
        let layouts = list(&mut input, |input| {
            let types = input.bytes()?;
            // Each column takes at least one byte of `types`, which bounds their count.
            let count = input.count(types.len(), "columns")?;
            let columns = input.numbers(count)?.iter().map(|id| id as u32).try_vec()?;
            ensure!(columns.is_sorted_by(|a, b| a < b), Corrupt, "its columns do not ascend");
            Ok(Arc::new(Layout { types, columns }))
        })?;
        let mut room = MAX_PIECES;
        let segments = list(&mut input, |input| Segment::decode(input, &layouts, &mut room))?;
        let unused = list(&mut input, |input| {
            let name = input.bytes()?;
            crate::memory::check_name(&name, "the name of an object")?;
            Ok((String::from_utf8_lossy(&name).into_owned(), input.number()?))
        })?;
        Ok(Self { calendar, choice, segments, unused })
    }
}
