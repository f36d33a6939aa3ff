//! Reads protobuf messages in place, without copying, for the footer and the statistics, where
//! speed matters. [`super::messages`] has owned forms for code that builds or edits messages.
//!
//! A message is declared once and can then be read two ways: in one straight run when it has the
//! shape that writers usually give it, and field by field otherwise.

use super::scan::{Scan, Scanner};

/// A message whose fields borrow from the input.
pub trait Message<'a>: Default {
    /// Reads `fields`, in any order, over `self`: protobuf merges a message that occurs twice.
    fn merge(&mut self, fields: Scanner<'a>) -> Scan<()>;

    /// Reads the usual fields in their usual order, or gives up.
    fn read_run(run: &mut Run<'a>) -> Option<Self>;

    #[inline(always)]
    fn parse(fields: Scanner<'a>) -> Scan<Self> {
        in_usual_shape(fields).map_or_else(|| in_any_shape(fields), Ok)
    }

    /// As [`Message::parse`], but lends the message to `visit`, which spares moving a large one.
    #[inline(never)]
    fn lend<T>(fields: Scanner<'a>, visit: impl FnOnce(&Self) -> T) -> Scan<T> {
        match &in_usual_shape(fields) {
            Some(usual) => Ok(visit(usual)),
            None => in_any_shape(fields).as_ref().map(visit).map_err(|&cause| cause),
        }
    }

    /// Fails as [`Message::parse`] does, and is far quicker than dropping what that gives.
    #[inline(always)]
    fn check(fields: Scanner<'a>) -> Scan<()> {
        Self::lend(fields, |_| ())
    }
}

#[inline(always)]
fn in_usual_shape<'a, M: Message<'a>>(fields: Scanner<'a>) -> Option<M> {
    let (mut run, end) = fields.run()?;
    M::read_run(&mut run).filter(|_| run.position() == end)
}

#[inline(never)]
fn in_any_shape<'a, M: Message<'a>>(fields: Scanner<'a>) -> Scan<M> {
    let mut message = M::default();
    message.merge(fields).map(|()| message)
}

/// Reads the fields of a message in one straight run. It ignores where the message ends, which is
/// checked once, afterwards. Each method reads one field with a one-byte tag, and returns `None` if
/// the bytes are not as expected, so that the caller reads field by field instead.
pub struct Run<'a> {
    buffer: &'a [u8],
    /// The bytes from `start`. Its fixed size lets the compiler drop the bounds check of each
    /// field.
    window: &'a [u8; 64],
    start: usize,
    read: usize,
}

impl<'a> Run<'a> {
    #[inline(always)]
    pub(super) fn new(buffer: &'a [u8], start: usize) -> Option<Self> {
        Some(Self { buffer, window: buffer.get(start..)?.first_chunk()?, start, read: 0 })
    }

    /// The offset of the next byte in the buffer.
    #[inline(always)]
    pub(super) fn position(&self) -> usize {
        self.start + self.read
    }

    #[inline(always)]
    pub(super) fn has(&self, tag: u32) -> bool {
        self.window.get(self.read) == Some(&(tag as u8))
    }

    /// If `tag` is next, steps past it and returns the `N` bytes that follow, without consuming
    /// them.
    #[inline(always)]
    fn after<const N: usize>(&mut self, tag: u32) -> Option<&'a [u8; N]> {
        let bytes = self.window.get(self.read + 1..self.read + 1 + N).filter(|_| self.has(tag))?;
        self.read += 1;
        bytes.first_chunk()
    }

    /// Reads a varint whose length seldom changes, such as a count or an offset. It branches on
    /// each byte: the processor predicts those branches, and can start on the next field early.
    #[inline(always)]
    pub(super) fn steady(&mut self, tag: u32) -> Option<u64> {
        self.has(tag).then(|| self.read += 1)?;
        self.number()
    }

    #[inline(always)]
    fn number(&mut self) -> Option<u64> {
        let mut value = 0;
        if self.read > self.window.len() - 6 {
            return None;
        }
        for index in 0..6 {
            let byte = self.window[self.read + index];
            value |= u64::from(byte & 0x7f) << (7 * index);
            if byte < 0x80 {
                self.read += index + 1;
                return Some(value);
            }
        }
        None
    }

    /// A length, flag or kind that takes one byte.
    #[inline(always)]
    pub(super) fn small(&mut self, tag: u32) -> Option<u8> {
        let &[value @ ..0x80] = self.after(tag)? else { return None };
        self.read += 1;
        Some(value)
    }

    /// A number of any length, such as a bound or a sum, read with no branch on that length.
    #[inline(always)]
    pub(super) fn varying(&mut self, tag: u32) -> Option<u64> {
        const DIGITS: u64 = 0x7f7f_7f7f_7f7f_7f7f;
        let &[ref word @ .., ninth, tenth] = self.after::<10>(tag)?;
        let word = u64::from_le_bytes(*word);
        // Adding one carries through every byte that continues, up to the first that does not.
        let (ones, carried) = (word | DIGITS, (word | DIGITS).wrapping_add(1));
        let (length, top) = match (carried, ninth, tenth) {
            (1.., ..) => (carried.trailing_zeros() as usize / 8 + 1, 0),
            (_, ..0x80, _) => (9, u64::from(ninth) << 56),
            (_, _, ..2) => (10, u64::from(ninth & 0x7f) << 56 | u64::from(tenth) << 63),
            _ => return None,
        };
        self.read += length;
        // Squeezes out the continuation bits. Each step joins neighbouring groups of value bits by
        // moving the lower one up.
        let bits = word & DIGITS & (ones ^ carried);
        let bits = bits + (bits & 0x00ff_00ff_00ff_00ff);
        let bits = bits + (bits & 0x0000_ffff_0000_ffff) * 3;
        Some(top | bits >> 32 << 25 | u64::from(bits as u32 >> 3))
    }

    #[inline(always)]
    pub(super) fn double(&mut self, tag: u32) -> Option<f64> {
        let bytes = self.after(tag)?;
        self.read += 8;
        Some(f64::from_le_bytes(*bytes))
    }

    #[inline(always)]
    pub(super) fn bytes(&mut self, tag: u32) -> Option<&'a [u8]> {
        let length = usize::from(self.small(tag)?);
        let (bytes, rest) = self.buffer.get(self.position()..)?.split_at_checked(length)?;
        (self.window, self.start, self.read) = (rest.first_chunk()?, self.position() + length, 0);
        Some(bytes)
    }

    /// A packed list of one number.
    #[inline(always)]
    pub(super) fn single(&mut self, tag: u32) -> Option<u64> {
        let length = self.small(tag)?;
        let end = self.read + usize::from(length);
        self.number().filter(|_| self.read == end)
    }

    #[inline(always)]
    pub(super) fn nested<M: Message<'a>>(&mut self, tag: u32) -> Option<M> {
        let length = self.small(tag)?;
        let end = self.position() + usize::from(length);
        M::read_run(self).filter(|_| self.position() == end)
    }
}

#[inline(always)]
pub(super) fn unzigzag(value: u64) -> i64 {
    (value >> 1) as i64 ^ -(value as i64 & 1)
}

/// Declares a message of optional scalars, numbered below 16, as `number name: type = protobuf
/// type`. A field is `usually`, `sometimes` or `rarely` present. The type `small` is a `uint32` that
/// is usually below 128.
macro_rules! message {
    ($(#[$doc:meta])* $name:ident $(<$life:lifetime>)? { $($number:literal $field:ident: $type:ty = $scalar:ident $often:ident,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        pub struct $name $(<$life>)? {
            $(pub $field: Option<$type>,)+
        }

        impl<'a> Message<'a> for $name $(<$life>)? {
            fn merge(&mut self, mut fields: Scanner<'a>) -> Scan<()> {
                while let Some(found) = fields.tag()? {
                    $(if found == message!(@tag $number $scalar) {
                        self.$field = Some(message!(@read $scalar, fields.uint64()?, fields.uint64()?, fields.double()?, fields.bytes()?, fields.uint32()?));
                        continue;
                    })+
                    fields.skip(found)?;
                }
                Ok(())
            }

            #[inline(always)]
            fn read_run(run: &mut Run<'a>) -> Option<Self> {
                Some(Self {$($field: {
                    let tag = message!(@tag $number $scalar);
                    match message!(@expect $often, run.has(tag)) {
                        true => Some(message!(@read $scalar, run.steady(tag)?, run.varying(tag)?, run.double(tag)?, run.bytes(tag)?, run.small(tag)?.into())),
                        false => None,
                    }
                },)+})
            }
        }
    };
    (@tag $number:literal double) => { $crate::orc::scan::tag($number, $crate::orc::scan::FIXED64) };
    (@tag $number:literal bytes) => { $crate::orc::scan::tag($number, $crate::orc::scan::DELIMITED) };
    (@tag $number:literal $varint:ident) => { $crate::orc::scan::tag($number, $crate::orc::scan::VARINT) };
    (@expect usually, $next:expr) => { true };
    (@expect sometimes, $next:expr) => { $next };
    (@expect rarely, $next:expr) => { false };
    (@read uint64, $steady:expr, $($rest:expr),+) => { $steady };
    (@read uint32, $steady:expr, $($rest:expr),+) => { $steady as u32 };
    (@read int32, $steady:expr, $($rest:expr),+) => { $steady as i32 };
    (@read sint32, $steady:expr, $($rest:expr),+) => { $crate::orc::in_place::unzigzag(($steady as u32).into()) as i32 };
    (@read sint64, $steady:expr, $varying:expr, $($rest:expr),+) => { $crate::orc::in_place::unzigzag($varying) };
    (@read double, $steady:expr, $varying:expr, $double:expr, $($rest:expr),+) => { $double };
    (@read bytes, $steady:expr, $varying:expr, $double:expr, $bytes:expr, $small:expr) => { $bytes };
    (@read small, $steady:expr, $varying:expr, $double:expr, $bytes:expr, $small:expr) => { $small };
}

pub(super) use message;
