//! Groups stripes into runs, and cuts the file's tail down to what a reader needs for each.

use bytes::Bytes;

use super::{Run, Shared, SplitOptions, SplitRange, Splits};
use crate::memory::{copied, reserve};

use crate::orc::{Footer, Malformed, Scanner};
use crate::plan::file_tail::{FileTail, put_field};
use crate::protobuf::{WireType, key, uint64};
use crate::tail::{FileVersion, Stripe, Tail};
use crate::{Result, ensure, error};

const METADATA_LENGTH: u32 = 5;
const HEADER_LENGTH: u32 = 1;
const CONTENT_LENGTH: u32 = 2;
pub(crate) const NUMBER_OF_ROWS: u32 = 6;
const STRIPE_OFFSET: u32 = 1;
const STRIPE_ROWS: u32 = 5;
const STRIPE_ENCRYPTION_ID: u32 = 6;
const STRIPE_KEYS: u32 = 7;
/// Decoding this many unwanted stripes costs about as much as starting again after them.
const LONGEST_SKIP: u64 = 64;

pub(super) fn plan(
    planned: FileVersion,
    tail: &Tail,
    stripes: Option<&[u64]>,
    options: &SplitOptions,
) -> Result<Splits> {
    ensure!(
        tail.rows_before_split() == 0,
        Unavailable,
        "this is the tail of a split, which cannot be split again; plan on the file's own tail"
    );
    let mut ranges = Vec::new();
    for_each_chosen(tail, stripes, |index, stripe| group(&mut ranges, index, stripe, options))?;
    // Hive's readers look up transactions in the user metadata, and stripes by their position.
    let whole_tail = options.whole_tail || tail.schema()?.is_acid();
    let encoded_tail = match (ranges.is_empty(), whole_tail) {
        (true, _) => Bytes::new(),
        (false, true) => tail.file_tail()?,
        (false, false) => common_part(tail)?.encode(&[])?,
    };
    let (mut runs, mut entries) = (Vec::new(), Entries::new(tail));
    reserve(&mut runs, ranges.len())?;
    let (mut bytes, limit) = (0, tail.options().max_result_bytes);
    for range in ranges {
        let footer = if whole_tail { Bytes::new() } else { entries.footer_of(range)? };
        // Each run repeats the encryption keys that it inherits.
        bytes += (size_of::<Run>() + footer.len()) as u64;
        crate::cancel::check()?;
        ensure!(
            bytes <= limit,
            LimitExceeded,
            "the splits take more than max_result_bytes, {limit}"
        );
        runs.push(Run { range, footer, rows: None });
    }
    Ok(Splits {
        shared: Shared::new(planned, whole_tail, encoded_tail)?,
        runs: super::Runs::of(runs),
    })
}

fn for_each_chosen(
    tail: &Tail,
    stripes: Option<&[u64]>,
    mut visit: impl FnMut(u64, Stripe) -> Result<()>,
) -> Result<()> {
    let mut scan = |start: u64, count: u64, is_chosen: &mut dyn FnMut(u64) -> bool| {
        let (mut index, mut outcome) = (start, Ok(()));
        tail.for_each_stripe(start, count, |stripe| {
            if outcome.is_ok() && is_chosen(index) {
                outcome = visit(index, stripe);
            }
            index += 1;
        })?;
        outcome
    };
    let count = tail.summary().stripe_count;
    let Some(stripes) = stripes else { return scan(0, count, &mut |_| true) };
    if let Some([before, after]) = stripes.array_windows().find(|[before, after]| before >= after) {
        return Err(error!(InvalidArgument, "stripes must ascend, but {after} follows {before}"));
    }
    if let Some(&last) = stripes.last() {
        ensure!(last < count, OutOfRange, "there is no stripe {last}: the file has {count}");
    }
    stripes.chunk_by(|before, after| after - before <= LONGEST_SKIP).try_for_each(|near| {
        let mut wanted = near.iter().peekable();
        let count = near[near.len() - 1] + 1 - near[0];
        scan(near[0], count, &mut |index| wanted.next_if_eq(&&index).is_some())
    })
}

/// Adds a stripe to the last run, or starts a new run with it. A run may have no gaps, because
/// readers number rows by adding up the stripes that they see.
fn group(
    ranges: &mut Vec<SplitRange>,
    index: u64,
    stripe: Stripe,
    options: &SplitOptions,
) -> Result<()> {
    if let Some(open) = ranges.last_mut()
        && open.first_stripe + open.stripe_count == index
        && open.stripe_count < options.max_stripes
        && stripe.end() - open.offset <= options.target_bytes
    {
        open.add(stripe);
        return Ok(());
    }
    reserve(ranges, 1)?;
    ranges.push(SplitRange::of(index, stripe));
    Ok(())
}

impl SplitRange {
    pub(super) fn of(index: u64, stripe: Stripe) -> Self {
        let Stripe { offset, first_row, rows, .. } = stripe;
        Self {
            first_stripe: index,
            stripe_count: 1,
            offset,
            length: stripe.length(),
            first_row,
            rows,
        }
    }

    pub(super) fn add(&mut self, stripe: Stripe) {
        self.stripe_count += 1;
        self.length = stripe.end() - self.offset;
        self.rows += stripe.rows;
    }
}

/// The tail without stripes, statistics and user metadata. Everything else stays, known or not:
/// without the writer, its version, the calendar or the encryption, readers return wrong rows.
fn common_part(tail: &Tail) -> Result<FileTail> {
    // The length of the stripe statistics is set to zero. ORC C++ would otherwise judge a split's
    // stripes by the statistics of the file's first ones.
    let mut postscript = without(tail.postscript_bytes(), &[METADATA_LENGTH])?;
    uint64::encode(METADATA_LENGTH, &0, &mut postscript);
    let footer = footer_without_stripes(tail)?;
    Ok(FileTail { postscript: postscript.into(), footer: footer.into(), ..FileTail::of(tail) })
}

/// The footer of [`common_part`], to which some stripes and their row count can be added.
pub(crate) fn footer_without_stripes(tail: &Tail) -> Result<Vec<u8>> {
    let dropped = [
        Footer::STRIPES,
        Footer::STATISTICS,
        Footer::USER_METADATA,
        HEADER_LENGTH,
        CONTENT_LENGTH,
        NUMBER_OF_ROWS,
    ];
    without(tail.footer_bytes(), &dropped)
}

/// A copy of a protobuf message, less the fields with the `dropped` numbers.
pub(crate) fn without(message: &[u8], dropped: &[u32]) -> Result<Vec<u8>> {
    let (mut fields, mut kept) = (Scanner::new(message), Vec::new());
    // Neighbours are copied together.
    let (mut start, mut end) = (0, 0);
    loop {
        let tag = fields.tag()?;
        match tag {
            Some(tag @ 8..) if tag & 7 == 2 => _ = fields.message()?,
            Some(tag) => fields.skip(tag)?,
            None => {}
        }
        if tag.is_none_or(|tag| dropped.contains(&(tag >> 3))) {
            if start < end {
                reserve(&mut kept, end - start)?;
                kept.extend_from_slice(&message[start..end]);
            }
            start = fields.position();
        }
        end = fields.position();
        if tag.is_none() {
            return Ok(kept);
        }
    }
}

/// Walks the footer's stripe entries once, from each run to the next.
struct Entries<'a> {
    tail: &'a Tail,
    fields: Scanner<'a>,
    index: u64,
    /// What the last entry was encrypted under. An entry without an id has the one after its
    /// predecessor's, and one without keys has its predecessor's.
    encryption_id: u64,
    /// The fields that hold the keys, encoded.
    keys: Vec<u8>,
    entry_has_keys: bool,
    scratch: Vec<u8>,
}

impl<'a> Entries<'a> {
    fn new(tail: &'a Tail) -> Self {
        let fields = tail.footer().stripes.fields(tail.footer_bytes());
        let (keys, scratch) = (Vec::new(), Vec::new());
        Self { tail, fields, index: 0, encryption_id: 0, keys, entry_has_keys: false, scratch }
    }

    #[inline(always)]
    fn next(&mut self) -> Result<&'a [u8]> {
        let entry = self.fields.find(Footer::STRIPES)?.ok_or(Malformed::Overrun)?.rest();
        if self.tail.summary().encrypted {
            self.note_encryption(entry)?;
        }
        self.index += 1;
        Ok(entry)
    }

    #[cold]
    fn note_encryption(&mut self, entry: &[u8]) -> Result<()> {
        let mut fields = Scanner::new(entry);
        (self.encryption_id, self.entry_has_keys) = (self.encryption_id.wrapping_add(1), false);
        while let Some(tag) = fields.tag()? {
            if tag == key(STRIPE_ENCRYPTION_ID, WireType::Varint) {
                self.encryption_id = fields.uint64()?;
            } else if tag == key(STRIPE_KEYS, WireType::LengthDelimited) {
                if !std::mem::replace(&mut self.entry_has_keys, true) {
                    self.keys.clear();
                }
                put_field(&mut self.keys, STRIPE_KEYS, &[fields.bytes()?])?;
            } else {
                fields.skip(tag)?;
            }
        }
        Ok(())
    }

    /// The stripes and the row count of the run's footer.
    fn footer_of(&mut self, range: SplitRange) -> Result<Bytes> {
        let mut first = self.next()?;
        while self.index <= range.first_stripe {
            first = self.next()?;
        }
        let mut footer = std::mem::take(&mut self.scratch);
        footer.clear();
        // The run's first stripe may have inherited its encryption id and keys from stripes that
        // the split leaves out, so they are written explicitly.
        let (mut id, mut keys) = (Vec::new(), &[][..]);
        if self.tail.summary().encrypted {
            uint64::encode(STRIPE_ENCRYPTION_ID, &self.encryption_id, &mut id);
        }
        if range.first_row > 0 {
            ensure!(
                range.offset > 0,
                BadOffset,
                "stripe {} starts at offset 0, yet rows come before it",
                range.first_stripe
            );
            // An empty stripe outside the byte range stands for the rows before the run, so that
            // row numbers stay the file's. ORC Java wants keys on the first entry, even this one.
            let mut filler = Vec::new();
            uint64::encode(STRIPE_OFFSET, &0, &mut filler);
            uint64::encode(STRIPE_ROWS, &range.first_row, &mut filler);
            put_field(&mut footer, Footer::STRIPES, &[&filler, &self.keys])?;
        } else if !self.entry_has_keys {
            keys = &self.keys;
        }
        put_field(&mut footer, Footer::STRIPES, &[first, &id, keys])?;
        let (start, mut usual_length) = (self.fields, 0);
        for _ in 1..range.stripe_count {
            usual_length += 2 + self.next()?.len();
        }
        // If the remaining entries are adjacent, and their keys and lengths are encoded in the
        // shortest way, they are copied in one piece.
        let mut rest = Scanner::new(&start.rest()[..self.fields.position() - start.position()]);
        if rest.rest().len() == usual_length {
            reserve(&mut footer, usual_length)?;
            footer.extend_from_slice(std::mem::take(&mut rest).rest());
        }
        while let Some(entry) = rest.find(Footer::STRIPES)? {
            put_field(&mut footer, Footer::STRIPES, &[entry.rest()])?;
        }
        reserve(&mut footer, 11)?;
        uint64::encode(NUMBER_OF_ROWS, &(range.first_row + range.rows), &mut footer);
        self.scratch = footer;
        copied(&self.scratch)
    }
}
