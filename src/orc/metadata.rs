//! Cuts the stripe statistics, arriving in pieces of any size, into one message per stripe.

use std::ops::{ControlFlow, Range};

use super::scan::{DELIMITED, Malformed, Scanner, tag};
use crate::memory::reserve;
use crate::{Result, ensure};

const ENTRY: u32 = tag(1, DELIMITED);
/// A tag and a length, or a tag and a number, never take more.
const LONGEST_HEAD: usize = 20;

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
    /// One for each piece in which a field starts.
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
    let mut read = || match fields.tag()?.ok_or(Malformed::Overrun)? {
        found @ 8.. if found & 7 == DELIMITED => Ok((fields.uint64()?, found == ENTRY)),
        found => fields.skip(found).map(|()| (0, false)),
    };
    match read() {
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

    /// Takes the piece stored at `offset` and visits each wanted entry that it completes.
    /// Breaks once `stop_at` entries are complete.
    #[inline]
    pub(crate) fn feed(
        &mut self,
        offset: u64,
        piece: &[u8],
        stop_at: u64,
        visit: &mut dyn FnMut(u64, Scanner<'_>) -> Result<()>,
    ) -> Result<ControlFlow<()>> {
        let (mut position, mut noted) = (0, false);
        loop {
            if self.missing > 0 || self.keep {
                let available =
                    (piece.len() - position).min(self.missing.try_into().unwrap_or(usize::MAX));
                let (start, end) = (position, position + available);
                (position, self.missing) = (end, self.missing - available as u64);
                if self.keep && (self.missing > 0 || !self.carry.is_empty()) {
                    reserve(&mut self.carry, available)?;
                    self.carry.extend_from_slice(&piece[start..end]);
                }
                if self.missing > 0 {
                    return Ok(ControlFlow::Continue(()));
                }
                if std::mem::take(&mut self.keep) {
                    let whole = self.carry.is_empty();
                    visit(
                        self.count - 1,
                        if whole {
                            Scanner::within(piece, start, end)
                        } else {
                            Scanner::new(&self.carry)
                        },
                    )?;
                    self.carry.clear();
                }
            }
            if self.count >= stop_at {
                return Ok(ControlFlow::Break(()));
            }
            if position == piece.len() {
                return Ok(ControlFlow::Continue(()));
            }
            if !noted && self.carry.is_empty() {
                self.note(Resume { piece: offset, skip: position as u64, entry: self.count });
                noted = true;
            }
            let Some((length, body, is_entry)) = self.next_head(piece, position)? else {
                return Ok(ControlFlow::Continue(()));
            };
            (position, self.missing) = (position + length, body);
            if is_entry {
                let limit = self.max_entry_bytes;
                ensure!(
                    body <= limit,
                    LimitExceeded,
                    "stripe {} declares {body} bytes, more than max_stripe_statistics_bytes, {limit}",
                    self.count
                );
                self.keep = self.wanted.contains(&self.count);
                self.count += 1;
            }
        }
    }

    /// Tiny blocks or huge entries must not make the list outgrow the stripes it indexes.
    fn note(&mut self, resume: Resume) {
        if self
            .resumes
            .last()
            .is_none_or(|last| resume.entry > last.entry && resume.piece >= last.piece + 1024)
        {
            self.resumes.push(resume);
        }
    }

    /// As [`head`], joining the carried start of a head to the piece; the length counts in the piece.
    #[inline(always)]
    fn next_head(&mut self, piece: &[u8], position: usize) -> Result<Option<(usize, u64, bool)>> {
        let carried = self.carry.len();
        if carried == 0
            && let Some(found) = head(piece, position)?
        {
            return Ok(Some(found));
        }
        self.carry.extend(piece[position..].iter().take(LONGEST_HEAD));
        let Some((length, body, is_entry)) = head(&self.carry, 0)? else { return Ok(None) };
        self.carry.clear();
        Ok(Some((length - carried, body, is_entry)))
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
