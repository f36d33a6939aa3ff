//! Cuts the stripe statistics, arriving in pieces of any size, into one message per stripe.

use std::mem;
use std::ops::{ControlFlow, Range};

use super::scan::{DELIMITED, Malformed, Scanner, tag};
use crate::memory::Grow;
use crate::{Result, ensure};

const ENTRY: u32 = tag(1, DELIMITED);
/// The most bytes in the *head* of a field: its tag, and its length or its number.
const LONGEST_HEAD: usize = 20;

/// The most entries that are visited together.
pub(crate) const BATCH: usize = 32;

/// A callback for a batch of consecutive entries, one for each stripe. It is given the position of
/// the first.
pub(crate) type Visit<'a> = dyn FnMut(u64, &mut [Scanner<'_>]) -> Result<()> + 'a;

/// A place where a later scan can start.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Resume {
    /// The stored offset of a piece.
    pub(crate) piece: u64,
    /// How far into that piece a field starts.
    pub(crate) skip: u64,
    /// The number of entries before that field.
    pub(crate) entry: u64,
}

/// The state between pieces. Only an entry that is wanted and spans pieces is ever copied.
pub(crate) struct Entries {
    wanted: Range<u64>,
    max_entry_bytes: u64,
    /// Entries begun so far.
    pub(crate) count: u64,
    /// Places where a later scan can start: at most one for each piece.
    pub(crate) resumes: Vec<Resume>,
    /// The start of an unfinished head (if `missing` is 0) or of a wanted entry.
    carry: Vec<u8>,
    /// Bytes of the current field still to come; they are kept if `keep`.
    missing: u64,
    keep: bool,
}

/// The length of the head at `start`, the length of the body after it, and whether it is an entry.
/// `None` if `bytes` ends within the head.
#[inline(always)]
fn head(bytes: &[u8], start: usize) -> Result<Option<(usize, u64, bool)>> {
    let mut fields = Scanner::within(bytes, start, bytes.len());
    let read = match fields.tag() {
        Ok(Some(found @ 8..)) if found & 7 == DELIMITED => {
            fields.uint64().map(|body| (body, found == ENTRY))
        }
        Ok(Some(found)) => fields.skip(found).map(|()| (0, false)),
        Ok(None) => Err(Malformed::Overrun),
        Err(cause) => Err(cause),
    };
    match read {
        Ok((body, is_entry)) => Ok(Some((fields.position() - start, body, is_entry))),
        Err(Malformed::Overrun) if bytes.len() - start < LONGEST_HEAD => Ok(None),
        Err(cause) => Err(cause.into()),
    }
}

impl Entries {
    pub(crate) fn new(from: Resume, wanted: Range<u64>, max_entry_bytes: u64) -> Self {
        Self {
            wanted,
            max_entry_bytes,
            count: from.entry,
            resumes: Vec::new(),
            carry: Vec::new(),
            missing: from.skip,
            keep: false,
        }
    }

    /// Takes the piece stored at `offset` and visits the wanted entries that it completes.
    /// Breaks once `stop_at` entries are complete.
    pub(crate) fn feed(
        &mut self,
        offset: u64,
        piece: &[u8],
        stop_at: u64,
        visit: &mut Visit<'_>,
    ) -> Result<ControlFlow<()>> {
        let Some(mut position) = self.finish_field(piece)? else {
            return Ok(ControlFlow::Continue(()));
        };
        let carried = mem::take(&mut self.carry);
        let (mut batch, mut held) = ([Scanner::default(); BATCH], 0);
        let mut first = self.count;
        if mem::take(&mut self.keep) {
            (batch[0], held, first) = (Scanner::new(&carried), 1, first - 1);
        }
        if position < piece.len() {
            self.note(Resume { piece: offset, skip: position as u64, entry: self.count })?;
        }
        while self.count < stop_at
            && position < piece.len()
            && let Some((length, body, is_entry)) = head(piece, position)?
        {
            position += length;
            let keep = self.begin(body, is_entry)?;
            if body > (piece.len() - position) as u64 {
                (self.missing, self.keep) = (body - (piece.len() - position) as u64, keep);
                break;
            }
            let start = position;
            position += body as usize;
            if keep {
                if held == BATCH {
                    visit(first, &mut batch)?;
                    held = 0;
                }
                if held == 0 {
                    first = self.count - 1;
                }
                batch[held] = Scanner::within(piece, start, position);
                held += 1;
            }
        }
        if held > 0 {
            visit(first, &mut batch[..held])?;
        }
        self.carry = carried;
        self.carry.clear();
        if self.count >= stop_at && self.missing == 0 {
            return Ok(ControlFlow::Break(()));
        }
        if self.missing == 0 || self.keep {
            self.carry.try_append(&piece[position..])?;
        }
        Ok(ControlFlow::Continue(()))
    }

    /// Counts a field whose head has been read, and returns whether it is wanted.
    #[inline(always)]
    fn begin(&mut self, body: u64, is_entry: bool) -> Result<bool> {
        let (index, limit) = (self.count, self.max_entry_bytes);
        ensure!(
            !is_entry || body <= limit,
            LimitExceeded,
            "stripe {index} declares {body} bytes, more than max_stripe_statistics_bytes, {limit}"
        );
        self.count += u64::from(is_entry);
        Ok(is_entry && self.wanted.contains(&index))
    }

    /// Goes on with a field that an earlier piece began. Returns where in `piece` it ends, if it
    /// does.
    fn finish_field(&mut self, piece: &[u8]) -> Result<Option<usize>> {
        let mut start = 0;
        if self.missing == 0 && !self.carry.is_empty() {
            let carried = self.carry.len();
            self.carry.try_append(&piece[..piece.len().min(LONGEST_HEAD)])?;
            let Some((length, body, is_entry)) = head(&self.carry, 0)? else { return Ok(None) };
            self.carry.clear();
            (start, self.missing, self.keep) =
                (length - carried, body, self.begin(body, is_entry)?);
        }
        let length = self.missing.min((piece.len() - start) as u64);
        let end = start + length as usize;
        self.missing -= length;
        if self.keep {
            self.carry.try_append(&piece[start..end])?;
        }
        Ok((self.missing == 0).then_some(end))
    }

    /// Records a place to resume at, unless it is close to the last one. Otherwise tiny blocks or
    /// huge entries could make the list longer than the list of stripes.
    fn note(&mut self, resume: Resume) -> Result<()> {
        if self
            .resumes
            .last()
            .is_none_or(|last| resume.entry > last.entry && resume.piece >= last.piece + 1024)
        {
            self.resumes.try_push(resume)?;
        }
        Ok(())
    }

    /// Checks that the last piece ended between fields.
    pub(crate) fn finish(&self) -> Result<()> {
        ensure!(
            self.missing == 0 && self.carry.is_empty(),
            Truncated,
            "the section ends inside a field"
        );
        Ok(())
    }
}
