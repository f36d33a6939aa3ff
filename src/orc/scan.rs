//! Reads the fields of a protobuf message without copying or allocating.

use super::in_place::{Message, Run};
use crate::{Error, error};

/// Why bytes are not a protobuf message.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Malformed {
    Overrun,
    Varint,
    Tag,
}

pub type Scan<T> = Result<T, Malformed>;

impl From<Malformed> for Error {
    #[cold]
    fn from(cause: Malformed) -> Self {
        let cause = match cause {
            Malformed::Overrun => "a field runs past the end of its message",
            Malformed::Varint => "a number is longer than 64 bits",
            Malformed::Tag => "a field has an impossible tag",
        };
        error!(Corrupt, "malformed protobuf: {cause}")
    }
}

pub(super) const VARINT: u32 = 0;
pub(super) const FIXED64: u32 = 1;
pub(super) const DELIMITED: u32 = 2;
const GROUP_START: u32 = 3;
const GROUP_END: u32 = 4;
const FIXED32: u32 = 5;

pub(super) const fn tag(field: u32, wire_type: u32) -> u32 {
    field << 3 | wire_type
}

/// A position in one message. It keeps the whole enclosing buffer for [`Run`]. A number may step
/// past `end`; the next [`Scanner::tag`] reports that.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scanner<'a> {
    buffer: &'a [u8],
    position: usize,
    end: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(message: &'a [u8]) -> Self {
        Self::within(message, 0, message.len())
    }

    /// The message at `start..end` of `buffer`.
    #[inline(always)]
    pub fn within(buffer: &'a [u8], start: usize, end: usize) -> Self {
        Self { buffer, position: start, end }
    }

    /// The offset of the next byte in the enclosing buffer.
    #[inline(always)]
    pub fn position(&self) -> usize {
        self.position
    }

    /// The `N` bytes of the enclosing buffer that start where `part` does, if `part` is no longer
    /// than that and the buffer has them. Copying a fixed size avoids a branch on a length that is
    /// hard to predict.
    #[inline(always)]
    pub fn padded<const N: usize>(&self, part: &[u8]) -> Option<&'a [u8; N]> {
        let start = part.as_ptr().addr().wrapping_sub(self.buffer.as_ptr().addr());
        self.buffer.get(start..)?.first_chunk().filter(|_| part.len() <= N)
    }

    /// The length of a message that has not been read yet.
    #[inline(always)]
    pub(crate) fn len(&self) -> usize {
        self.end - self.position
    }

    /// What is left of the message.
    #[inline(always)]
    pub fn rest(&self) -> &'a [u8] {
        self.buffer.get(self.position..self.end).unwrap_or_default()
    }

    /// Whether the whole message has been read, and no more.
    pub(crate) fn is_finished(&self) -> bool {
        self.position == self.end
    }

    #[inline(always)]
    fn at_end(&self) -> Scan<bool> {
        match self.position >= self.end {
            true if self.position > self.end => Err(Malformed::Overrun),
            at_end => Ok(at_end),
        }
    }

    /// The next field's number and wire type, or `None` at the end of the message.
    #[inline(always)]
    pub fn tag(&mut self) -> Scan<Option<u32>> {
        if self.at_end()? {
            return Ok(None);
        }
        u32::try_from(self.uint64()?).map(Some).map_err(|_| Malformed::Tag)
    }

    #[inline(always)]
    pub fn uint64(&mut self) -> Scan<u64> {
        let (value, length) = match *self.buffer.get(self.position..).unwrap_or_default() {
            [low @ ..0x80, ..] => (low.into(), 1),
            [low, high @ ..0x80, ..] => (u64::from(low & 0x7f) | u64::from(high) << 7, 2),
            ref longer => varint(longer)?,
        };
        self.position += length;
        Ok(value)
    }

    #[inline(always)]
    pub fn uint32(&mut self) -> Scan<u32> {
        Ok(self.uint64()? as u32)
    }

    #[inline(always)]
    pub fn double(&mut self) -> Scan<f64> {
        let bytes = self.rest().first_chunk().ok_or(Malformed::Overrun)?;
        self.position += 8;
        Ok(f64::from_le_bytes(*bytes))
    }

    /// A length-delimited field.
    #[inline(always)]
    pub fn message(&mut self) -> Scan<Self> {
        let length = self.uint64()?;
        let start = self.position;
        match length.checked_add(start as u64) {
            Some(end) if end <= self.end as u64 => self.position = end as usize,
            _ => return Err(Malformed::Overrun),
        }
        Ok(Self::within(self.buffer, start, self.position))
    }

    #[inline(always)]
    pub fn bytes(&mut self) -> Scan<&'a [u8]> {
        Ok(self.message()?.rest())
    }

    /// The numbers of a repeated field, whether `tag` announces one or a packed run.
    #[inline]
    pub fn numbers<E: From<Malformed>>(
        &mut self,
        tag: u32,
        mut each: impl FnMut(u64) -> Result<(), E>,
    ) -> Result<(), E> {
        // A single number is read as a run of one. With only one call, `each` is inlined.
        let start = self.position;
        let mut run = match tag & 7 {
            VARINT => self.uint64().map(|_| Self::within(self.buffer, start, self.position))?,
            DELIMITED => self.message()?,
            _ => return Ok(self.skip(tag)?),
        };
        while !run.at_end()? {
            each(run.uint64()?)?;
        }
        Ok(())
    }

    /// The next occurrence of the length-delimited `field`, passing over all other fields.
    #[inline(always)]
    pub fn find(&mut self, field: u32) -> Scan<Option<Self>> {
        if let Some(found) = self.short(tag(field, DELIMITED)) {
            return Ok(Some(found));
        }
        let Some((start, end)) = self.search(field)? else {
            self.position = self.end;
            return Ok(None);
        };
        self.position = end;
        Ok(Some(Self::within(self.buffer, start, end)))
    }

    /// In each of `messages`, passes over `count` occurrences of the length-delimited `field`, or
    /// as many as there are. A field can be found only once the length of the one before it is
    /// loaded, so four messages are stepped through together, which lets the processor overlap
    /// those loads.
    #[inline(never)]
    pub(crate) fn pass_each(messages: &mut [Self], field: u32, count: u32) -> Scan<()> {
        let (fours, others) = messages.as_chunks_mut::<4>();
        for four in fours {
            let (mut rests, mut left) = (four.map(|message| message.rest()), count);
            while left > 0
                && let [Some(a), Some(b), Some(c), Some(d)] =
                    rests.map(|rest| after_short(rest, tag(field, DELIMITED)))
            {
                (rests, left) = ([a, b, c, d], left - 1);
            }
            for (message, rest) in four.iter_mut().zip(rests) {
                message.position += message.rest().len() - rest.len();
                message.pass(field, left)?;
            }
        }
        others.iter_mut().try_for_each(|message| message.pass(field, count))
    }

    #[inline(always)]
    fn pass(&mut self, field: u32, mut count: u32) -> Scan<()> {
        while count > 0 {
            count -= self.pass_short(tag(field, DELIMITED), count, false).0;
            if count == 0 || self.find(field)?.is_none() {
                break;
            }
            count -= 1;
        }
        Ok(())
    }

    /// Passes over at most `most` fields that [`Scanner::short`] would take. Returns their number
    /// and where the last starts. With `alike`, it guesses that each field is as long as the one
    /// before, so that the processor can go on without waiting for each length to load.
    #[inline(always)]
    pub(super) fn pass_short(&mut self, tag: u32, most: u32, alike: bool) -> (u32, usize) {
        let message = self.rest();
        let (mut rest, mut left, mut length) = (message, most, 0);
        while left > 0
            && let Some(after) = after_short(rest, tag)
        {
            let head = rest.first_chunk::<2>();
            (length, rest, left) = (rest.len() - after.len(), after, left - 1);
            while alike && left > 0 && rest.len() >= length && rest.first_chunk() == head {
                (rest, left) = (&rest[length..], left - 1);
            }
        }
        self.position += message.len() - rest.len();
        (most - left, self.position - length)
    }

    /// The next field, if it is length-delimited with this one-byte `tag` and under 128 bytes.
    #[inline(always)]
    pub(super) fn short(&mut self, tag: u32) -> Option<Self> {
        let (start, bytes) = (self.position + 2, self.buffer.get(self.position..)?);
        let &[found, length @ ..0x80] = bytes.first_chunk()? else { return None };
        let end = start + usize::from(length);
        if u32::from(found) != tag || tag >= 0x80 || end > self.end {
            return None;
        }
        self.position = end;
        Some(Self::within(self.buffer, start, end))
    }

    #[inline(never)]
    fn search(mut self, field: u32) -> Scan<Option<(usize, usize)>> {
        while let Some(found) = self.tag()? {
            if found == tag(field, DELIMITED) {
                return self.message().map(|message| Some((message.position, message.end)));
            }
            self.skip(found)?;
        }
        Ok(None)
    }

    /// The buffer from here on, and where the message ends.
    #[inline(always)]
    pub(super) fn run(&self) -> Option<(Run<'a>, usize)> {
        Some((Run::new(self.buffer, self.position)?, self.end))
    }

    /// Decodes the next field, if it is `field` and has its usual shape; otherwise nothing is
    /// consumed. Once this is inlined, the compiler knows which fields of the result are present
    /// and can drop the caller's checks.
    #[inline(always)]
    pub fn usual<M: Message<'a>>(&mut self, field: u32) -> Option<M> {
        let (mut run, end) = self.run()?;
        let message = run.nested(tag(field, DELIMITED)).filter(|_| run.position() <= end)?;
        self.position = run.position();
        Some(message)
    }

    /// Passes over the value that `tag` announces.
    #[inline(always)]
    pub fn skip(&mut self, tag: u32) -> Scan<()> {
        // The helper gets a copy of the scanner, so that the caller's own can stay in registers in
        // a hot loop.
        self.position = self.position_after(tag)?;
        Ok(())
    }

    #[inline(never)]
    fn position_after(mut self, mut tag: u32) -> Scan<usize> {
        let mut open_groups = 0usize;
        loop {
            match tag & 7 {
                _ if tag < 8 => return Err(Malformed::Tag),
                VARINT => _ = self.uint64()?,
                FIXED64 => self.position += 8,
                DELIMITED => _ = self.message()?,
                FIXED32 => self.position += 4,
                GROUP_START => open_groups += 1,
                GROUP_END if open_groups > 0 => open_groups -= 1,
                _ => return Err(Malformed::Tag),
            }
            if open_groups == 0 {
                return self.at_end().map(|_| self.position);
            }
            tag = self.tag()?.ok_or(Malformed::Overrun)?;
        }
    }
}

/// What follows the first of `fields`, if [`Scanner::short`] would take it.
#[inline(always)]
fn after_short(fields: &[u8], tag: u32) -> Option<&[u8]> {
    let (&[found, length @ ..0x80], rest) = fields.split_first_chunk()? else { return None };
    rest.get(usize::from(length)..).filter(|_| u32::from(found) == tag && tag < 0x80)
}

/// The number at the start of `bytes`, and its length.
#[cold]
#[inline(never)]
fn varint(bytes: &[u8]) -> Scan<(u64, usize)> {
    let mut value = 0;
    for (index, &byte) in bytes.iter().enumerate() {
        if index == 9 && byte > 1 {
            return Err(Malformed::Varint);
        }
        value |= u64::from(byte & 0x7f) << (7 * index);
        if byte < 0x80 {
            return Ok((value, index + 1));
        }
    }
    Err(Malformed::Overrun)
}
