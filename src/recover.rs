//! Finds the last whole footer of a file that was cut short.
//!
//! A streaming writer flushes a complete tail now and then, and goes on writing stripes after it.
//! If the writer dies, the bytes up to the end of its last tail are a valid file. Every postscript
//! ends in the same six bytes, so the file is searched for those from its end.
//!
//! Rows can hold those bytes too, even as part of a whole ORC file in a binary column. A footer
//! gives offsets from the start of its own file, so it counts only if its last stripe is really
//! there and ends where its tail begins. The C ABI does not reach this module.

use std::cell::Cell;
use std::ops::Range;

use bytes::Bytes;
use memchr::memmem;

use crate::orc::{MAGIC, PostScript, scan_stripe_footer};
use crate::source::{Reader, Source};
use crate::tail::{Options, Tail};
use crate::{Result, Status, ensure, error};

/// The last field of a postscript: its tag, its length and the magic.
const ENDING: &[u8] = b"\x82\xf4\x03\x03ORC";
/// A postscript and its length byte never take more.
const LONGEST_POSTSCRIPT: u64 = 256;
/// How much of the file is searched at a time.
const WINDOW: u64 = 4 << 20;
/// Reads up to this size are not charged to the search's budget.
const SMALL_READ: u64 = 4 << 10;
/// The search's budget is twice the file's length plus this many bytes.
const SPARE_BUDGET: u64 = 64 << 20;

/// What can be saved of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Recovery {
    /// The first `length` bytes of the file are a valid ORC file.
    pub length: u64,
    pub rows: u64,
    pub stripes: u64,
    /// How many later postscripts could not be checked, because their footers are past a limit or
    /// the file holds too many false ones. If one of them is real, it has more rows.
    pub unchecked: u64,
}

/// Finds the longest start of `file` that is a whole ORC file. The work is linear in the file's
/// length.
///
/// Fails with `Truncated` if the file holds no whole footer.
pub fn last_whole_footer(file: &Source, options: &Options) -> Result<Recovery> {
    let options = Options { length: None, ..*options };
    file.with_reader(|reader| {
        if !reader.read(0..file.len().min(MAGIC.len() as u64))?.starts_with(MAGIC) {
            // Opening fails with an error that says what the file is instead. It succeeds for an
            // ORC file without rows, which may lack the header.
            Tail::open(file, &options)?;
        }
        let budget = Cell::new(file.len().saturating_mul(2).saturating_add(SPARE_BUDGET));
        Search { reader, options, window: (0, Bytes::new()), clean_from: 0, budget, unchecked: 0 }
            .run(file.len())
    })
}

struct Search<'a> {
    reader: &'a Reader<'a>,
    options: Options,
    /// The bytes that are being searched, and their offset.
    window: (u64, Bytes),
    /// Where the next candidate postscript, further back in the window, ends; 0 if there is none. A
    /// read that starts here or later crosses no other candidate, and is not charged to `budget`.
    clean_from: u64,
    /// The bytes that large reads before `clean_from` may still take. False postscripts could all
    /// claim the same long stretch as their footer, so this is what keeps the search linear.
    budget: Cell<u64>,
    unchecked: u64,
}

impl Search<'_> {
    fn run(&mut self, length: u64) -> Result<Recovery> {
        self.move_window(length)?;
        // The file's own end is tried first, since format 0.11 has no magic there.
        let mut next = Some(length);
        while let Some(end) = next {
            next = self.ending_before(end);
            self.clean_from = next.unwrap_or(0);
            match self.whole_file(end) {
                Ok(found) => return Ok(found),
                Err(error) if error.is_failed_read() || error.is_setback() => return Err(error),
                Err(error) if error.status() == Status::LimitExceeded => self.unchecked += 1,
                Err(_) => {}
            }
            while next.is_none() && self.window.0 > 0 {
                // Windows overlap, so that an ending which one cuts in two is whole in the next.
                self.move_window(end.min(self.window.0 + ENDING.len() as u64))?;
                next = self.ending_before(end);
            }
        }
        ensure!(
            self.unchecked == 0,
            LimitExceeded,
            "no whole footer was found, but {} could not be checked within max_footer_bytes and \
             the other limits",
            self.unchecked
        );
        Err(error!(
            Truncated,
            "none of its {length} bytes can be recovered: no whole footer was flushed before the cut"
        ))
    }

    fn move_window(&mut self, end: u64) -> Result<()> {
        let start = end.saturating_sub(WINDOW);
        self.window = (start, self.reader.read(start..end)?);
        Ok(())
    }

    /// The last offset before `end` at which the window has a postscript's ending and its length
    /// byte.
    fn ending_before(&self, end: u64) -> Option<u64> {
        let (start, bytes) = &self.window;
        let before = &bytes[..bytes.len().min(end.saturating_sub(start + 2) as usize)];
        memmem::rfind(before, ENDING).map(|found| start + (found + ENDING.len() + 1) as u64)
    }

    fn read(&self, range: Range<u64>) -> Result<Bytes> {
        let (length, (start, window)) = (range.end - range.start, &self.window);
        let limit = self.options.max_footer_bytes;
        ensure!(length <= limit.into(), LimitExceeded, "more than max_footer_bytes");
        if length > SMALL_READ && range.start < self.clean_from {
            let left = self.budget.get().checked_sub(length);
            self.budget
                .set(left.ok_or_else(|| error!(LimitExceeded, "too many false postscripts"))?);
        }
        match range.start >= *start && range.end <= start + window.len() as u64 {
            true => Ok(window.slice((range.start - start) as usize..(range.end - start) as usize)),
            false => self.reader.read(range),
        }
    }

    /// Where the tail that ends at `end` starts, and where its footer does.
    fn offsets(&self, end: u64) -> Result<(u64, u64)> {
        let last = self.read(end.saturating_sub(LONGEST_POSTSCRIPT)..end)?;
        let postscript = last
            .split_last()
            .and_then(|(&length, before)| before.get(before.len().checked_sub(length.into())?..));
        let postscript = postscript.ok_or_else(|| error!(Truncated, "no postscript"))?;
        let [tail, _, footer] =
            PostScript::scan(postscript)?.offsets(end - 1 - postscript.len() as u64)?;
        Ok((tail, footer))
    }

    /// Checks that the first `end` bytes are a whole file.
    fn whole_file(&self, end: u64) -> Result<Recovery> {
        let (mut tail_offset, footer_offset) = self.offsets(end)?;
        let tail = Tail::open_suffix(self.read(footer_offset..end)?, end, &self.options)?;
        let (rows, stripes) = (tail.rows_in_stripes()?, tail.summary().stripe_count);
        let last = tail.stripes(stripes.saturating_sub(1), 1)?.pop();
        let stripes_end = last.map_or(MAGIC.len() as u64, |stripe| stripe.end());
        // A writer that flushes a tail and then closes the file writes two tails in a row.
        if tail_offset > stripes_end {
            tail_offset = self.offsets(tail_offset)?.0;
        }
        // Hive writes no header to a file without rows.
        let is_adjacent = tail_offset == stripes_end || tail_offset == 0 && stripes == 0;
        ensure!(is_adjacent, BadOffset, "the footer belongs to another file");
        let columns = tail.schema()?.len() as u32;
        if let Some(stripe) = last.filter(|stripe| stripe.rows > 0) {
            let room = stripe.index_length + stripe.data_length;
            let stored = self.read(stripe.offset + room..stripe.end())?;
            let limit = self.options.max_footer_bytes.into();
            let footer = tail.compression().decompress(&stored, limit, 1)?;
            let length = scan_stripe_footer(&footer, columns, room, |_| Ok(()), |_, _| ())?;
            ensure!(length == room, BadOffset, "the last stripe is not what the footer describes");
        }
        Ok(Recovery { length: end, rows, stripes, unchecked: self.unchecked })
    }
}
