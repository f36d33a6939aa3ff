//! Reads a data file, and takes from it what the index holds.
//!
//! That goes in two steps, because Bloom filters can be thousands of times larger than a tail. The
//! first step learns how large they are, so that a refresh can bound how many it reads at once.

use std::ops::Range;
use std::sync::Arc;

use super::Options;
use super::encoding::Output;
use super::entry::Entry;
use super::filters::{Run, Shape, number_of};
use super::footers::StoredTail;
use super::root::Layout;
use super::writer::{Cells, Record};
use crate::cancel::unless_damaged;
use crate::memory::{Gather, Grow, reserve, trim, vec_of};
use crate::orc::Footer;
use crate::plan::bloom::Hashing;
use crate::plan::row_groups::Groups;
use crate::plan::{Column, layout};
use crate::table::inside::footer_of;
use crate::table::job::Io;
use crate::table::listing::ListedFile;
use crate::table::open::OpenFile;
use crate::tail::{self, Schema, Statistics, Stripe, Tail, TypeKind};
use crate::{Result, Status, ensure};

/// How many columns are held unless the caller chooses.
const DEFAULT_COLUMNS: usize = 256;
/// A file whose statistics or stripes take more than these is not held. Reading such a tail costs
/// more than the round trip that the index would save.
const MAX_FILE_BYTES: u64 = 8 << 20;
const MAX_FILE_STRIPES: u64 = 1 << 16;
/// A file whose Bloom filters take more bytes or runs than these is held without them.
pub(super) const MAX_FILTER_BYTES: u64 = 64 << 20;
const MAX_FILTER_RUNS: usize = 1 << 18;
/// Most tails are smaller, and a refresh may read a million of them.
const FIRST_READ_BYTES: u64 = 16 << 10;
const GAP_BYTES: u64 = 64 << 10;

/// A file whose tail has been read, and whose Bloom filters have not.
pub(super) struct Survey {
    record: Record,
    /// The file and the columns whose filters to read, if there are any.
    rest: Option<(Box<OpenFile>, Vec<u32>)>,
    /// The most bytes of filters that are held of this file.
    allowance: u64,
    /// About how much memory reading them will take.
    pub(super) weight: u64,
}

impl Survey {
    /// Reads the file's tail. `None` means that the file is unsuitable for an index.
    pub(super) async fn begin(
        io: &Io,
        file: (u32, &ListedFile),
        entry: Entry,
        options: &Options,
    ) -> Result<Option<Self>> {
        match Self::read_tail(io, file, entry, options).await {
            Err(error) if error.status() == Status::LimitExceeded => Ok(None),
            outcome => outcome,
        }
    }

    async fn read_tail(
        io: &Io,
        listed: (u32, &ListedFile),
        entry: Entry,
        options: &Options,
    ) -> Result<Option<Self>> {
        let tail_options = tail::Options {
            length: None,
            keep_columns: false,
            first_read_bytes: options.tail.first_read_bytes.or(Some(FIRST_READ_BYTES)),
            max_result_bytes: options.tail.max_result_bytes.min(MAX_FILE_BYTES),
            max_stripes: options.tail.max_stripes.min(MAX_FILE_STRIPES),
            ..options.tail
        };
        let mut file = OpenFile::through(io, listed, &tail_options).await?;
        let tail = file.tail.clone();
        // The planner needs an ACID file's whole tail. An encrypted file's schema depends on more
        // than its types. File statistics say nothing of rows that the footer does not count.
        if tail.schema()?.is_acid()
            || tail.summary().encrypted
            || tail.rows_in_stripes()? != tail.summary().rows
            || tail.rows_before_split() > 0
        {
            return Ok(None);
        }
        file.load_statistics().await?;
        let record = record(&tail, entry, options)?;

        let (mut columns, allowance) = match options.bloom_filters {
            Some(_) => (ids(&options.bloom_filters, tail.schema()?).try_vec()?, MAX_FILTER_BYTES),
            // Filters are limited to twice the file's length. Even a file of a few rows has filters
            // of full size, which only compression makes small, and the index holds them
            // decompressed.
            None => (
                vec_of(&record.layout.columns)?,
                MAX_FILTER_BYTES.min(listed.1.length.saturating_mul(2)),
            ),
        };
        columns.sort_unstable();
        columns.dedup();
        // The last stripe shows which columns have filters. Its footer nearly always comes with the
        // tail, so that seldom costs a read.
        let stripes = tail.stripes(0, u64::MAX)?;
        let last = &stripes[stripes.len().saturating_sub(1)..];
        columns = streams(&mut file, last, &columns).await?.iter().map(|it| it.column).try_vec()?;
        // At the usual 1% of false matches, a filter takes a little over a byte for each row.
        let decompressed = tail.summary().rows.saturating_mul(2 * columns.len() as u64);
        let stored = stripes.iter().map(|stripe| stripe.index_length).sum::<u64>();
        let weight = if columns.is_empty() {
            0
        } else {
            allowance.min(decompressed) + allowance.min(stored)
        };
        let rest = (!columns.is_empty()).then(|| (Box::new(file), columns));
        Ok(Some(Self { record, rest, allowance, weight }))
    }

    /// Reads the file's Bloom filters, if it has any.
    pub(super) async fn finish(mut self) -> Result<Record> {
        let Some((mut file, columns)) = self.rest else { return Ok(self.record) };
        let stripes = file.tail.stripes(0, u64::MAX)?;
        let streams = streams(&mut file, &stripes, &columns).await?;
        let stored =
            streams.iter().map(|stream| stream.range.end - stream.range.start).sum::<u64>();
        if stored > self.allowance || streams.len() > MAX_FILTER_RUNS {
            return Ok(self.record);
        }
        file.fetch(
            streams.iter().map(|stream| stream.range.clone()).try_vec()?,
            Vec::new(),
            GAP_BYTES,
        )
        .await?;
        let (mut runs, mut bytes) = (Vec::new(), 0);
        for stream in &streams {
            let Some(run) = unless_damaged(stream.run(&mut file))? else { continue };
            bytes += run.bytes.len() as u64;
            if bytes > self.allowance {
                return Ok(self.record);
            }
            runs.try_push(run)?;
        }
        self.record.filters = runs;
        Ok(self.record)
    }
}

/// A stream of trusted Bloom filters.
struct Stream {
    stripe: usize,
    groups: Groups,
    column: u32,
    hashing: Hashing,
    range: Range<u64>,
}

/// Reads the footers of `stripes`, to find the trusted filters of `columns`, which are sorted ids.
async fn streams(file: &mut OpenFile, stripes: &[Stripe], columns: &[u32]) -> Result<Vec<Stream>> {
    let tail = file.tail.clone();
    let (summary, schema, mut found) = (tail.summary(), tail.schema()?, Vec::new());
    let grouped = |(number, stripe)| Some((number, stripe, Groups::of(summary, stripe)?));
    let mut stripes = stripes.iter().enumerate().filter_map(grouped).try_vec()?;
    let footer_bytes = stripes.iter().map(|(_, stripe, _)| stripe.footer_length).sum::<u64>();
    stripes.retain(|_| !columns.is_empty() && footer_bytes <= MAX_FILTER_BYTES);
    let footers = stripes.iter().map(|(_, stripe, _)| footer_of(stripe)).try_vec()?;
    // Small stripes would be read whole if their footers were joined across gaps.
    file.fetch(footers, Vec::new(), 0).await?;
    for (number, stripe, groups) in stripes {
        let footer = file.contents(&footer_of(stripe));
        let parsed =
            footer.and_then(|footer| layout::Layout::parse(&footer, summary, stripe, columns));
        let Some(parsed) = unless_damaged(parsed)? else { continue };
        for &column in columns {
            if let Some((range, hashing)) = parsed.trusted_filters(summary, schema.column(column)?)
            {
                found.try_push(Stream { stripe: number, groups, column, hashing, range })?;
            }
        }
    }
    Ok(found)
}

impl Stream {
    fn run(&self, file: &mut OpenFile) -> Result<Run> {
        let contents = file.contents(&self.range)?;
        let (mut shape, mut bytes) = (None, Output::default());
        for filter in self.groups.filters(&contents)? {
            let (hashing, bits) = (number_of(self.hashing), 8 * filter.bits().len() as u32);
            let own = Shape { column: self.column, hashing, rounds: filter.rounds(), bits };
            ensure!(*shape.get_or_insert(own) == own, Unsupported, "the filters differ in shape");
            let start = bytes.0.len();
            bytes.raw(filter.bits())?;
            // A blank filter proves nothing, so it is stored with every bit set, which lets every
            // value pass.
            if filter.is_blank() {
                bytes.0[start..].fill(u8::MAX);
            }
        }
        let shape = shape.ok_or_else(|| crate::error!(Unavailable, "the stripe has no rows"))?;
        trim(&mut bytes.0);
        Ok(Run { stripe: self.stripe, shape, bytes: bytes.0.into() })
    }
}

fn record(tail: &Tail, entry: Entry, options: &Options) -> Result<Record> {
    let (layout, stored) = (layout(tail.schema()?, options)?, StoredTail::of(tail)?);
    let bytes = (stored.len() + layout.types.len()) as u64;
    ensure!(bytes <= MAX_FILE_BYTES, LimitExceeded, "the footer is too large for an index");
    let all_of = |table: Statistics| Cells { range: 0..table.len(), table: Arc::new(table) };
    Ok(Record {
        entry,
        rows: tail.summary().rows,
        tail: stored,
        file: all_of(tail.file_statistics(Some(&layout.columns))?),
        stripes: all_of(tail.stripe_statistics(Some(&layout.columns), 0, u64::MAX)?),
        layout: Arc::new(layout),
        filters: Vec::new(),
    })
}

/// The ids of those among `columns` that the schema has.
fn ids<'a>(columns: &'a Option<Vec<Column>>, schema: &'a Schema) -> impl Iterator<Item = u32> {
    columns.iter().flatten().filter_map(|column| Some(column.find(schema).ok()?.id()))
}

fn layout(schema: &Schema, options: &Options) -> Result<Layout> {
    let mut types = Output::default();
    // A parent comes before its children, so one pass finds the columns with a value for each row.
    let mut is_per_row = Vec::new();
    reserve(&mut is_per_row, schema.len())?;
    for column in schema.columns(0) {
        crate::plan::put_field(&mut types.0, Footer::TYPES, &[column.message()])?;
        is_per_row.push(column.parent().map_or(column.id() == 0, |parent| {
            parent.kind() == TypeKind::Struct && is_per_row[parent.id() as usize]
        }));
    }
    let by_default = if options.columns.is_some() { 0 } else { DEFAULT_COLUMNS };
    let per_row = (0..schema.len() as u32).filter(|&id| is_per_row[id as usize]);
    let named = ids(&options.columns, schema).chain(ids(&options.bloom_filters, schema));
    let mut columns = per_row.take(by_default).chain(named).try_vec()?;
    columns.sort_unstable();
    columns.dedup();
    Ok(Layout { types: types.0.into(), columns })
}
