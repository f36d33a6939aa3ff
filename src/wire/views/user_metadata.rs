//! Writes, checks and joins the pages of user metadata. A value that is too long for one page
//! continues on the next.

use bytes::Bytes;

use super::check::{bounded, lengths, limited};
use super::encoding::{Field, Strings, Usual, VARINT_BYTES, Word};
use super::page::{Head, Progress};
use super::{Place, too_large};
use crate::memory::{Grow, reserve, trim};
use crate::orc::Footer;
use crate::protobuf::{field_bytes, put_bytes, put_length, try_put_bytes};
use crate::tail::{Options, Tail, UserMetadata};
use crate::{Quoted, Result, ensure};

pub(super) fn fill(tail: &Tail, progress: &mut Progress, mut room: usize) -> Result<Bytes> {
    let (from, end) = (progress.place(), progress.cursor.view_end);
    let (mut keys, mut values, mut value_lengths) = (Vec::new(), Vec::new(), Vec::<Word>::new());
    let mut after = from;
    for (key, value) in
        tail.user_metadata()?.items(from.item as usize).take((end - from.item) as usize)
    {
        ensure!(
            after.within == 0 || after.within < value.len() as u64,
            Corrupt,
            "the cursor points past the end of a value"
        );
        let (name, rest) =
            (if after.within == 0 { key } else { &[] }, &value[after.within as usize..]);
        let frame = field_bytes(1, name.len()) + size_of::<Word>() + 1 + VARINT_BYTES;
        let fits = frame + rest.len() <= room;
        if !fits && !keys.is_empty() {
            break;
        }
        if !fits && frame >= room {
            return Err(too_large(format_args!("the key {}", Quoted(key)), frame + 1));
        }
        let piece = &rest[..rest.len().min(room - frame)];
        try_put_bytes(&mut keys, 1, name)?;
        try_put_bytes(&mut values, 2, piece)?;
        value_lengths.try_push((value.len() as u64).to_le_bytes())?;
        if !fits {
            after.within += piece.len() as u64;
            break;
        }
        (after, room) = (Place::before(after.item + 1), room - frame - piece.len());
    }
    let view = [
        Field::Encoded(&keys),
        Field::Encoded(&values),
        Field::Bytes(3, value_lengths.as_flattened()),
        Field::Fixed(4, from.within),
    ];
    progress.page(value_lengths.len() as u64, after, &view)
}

/// A `UserMetadataView`.
pub(super) struct Lists<'a> {
    keys: Strings<'a>,
    values: Strings<'a>,
    value_lengths: &'a [Word],
    first_value_offset: u64,
}

impl<'a> Lists<'a> {
    pub(super) fn read(view: &'a [u8]) -> Option<Self> {
        Usual::read(view, |fields| {
            let keys = fields.strings(1, 0)?;
            let (values, value_lengths) = (fields.strings(2, keys.len())?, fields.words(3)?);
            Some(Self { keys, values, value_lengths, first_value_offset: fields.fixed(4)? })
        })
    }

    fn value_lengths(&self) -> impl DoubleEndedIterator<Item = u64> {
        self.value_lengths.iter().copied().map(u64::from_le_bytes)
    }

    /// Returns where the page begins and where the next one must.
    pub(super) fn check(&self, head: &Head<'_>, options: &Options) -> Result<(Place, Place)> {
        lengths(
            head.count,
            &[
                ("keys", self.keys.len()),
                ("values", self.values.len()),
                ("value_lengths", self.value_lengths.len()),
            ],
        )?;
        let last_byte = self.value_lengths().next().unwrap_or(0).saturating_sub(1);
        let offset = bounded("first_value_offset", self.first_value_offset, 0..=last_byte)?;
        let begins = Place { item: head.start, within: offset };
        let (mut after, limit) = (begins, options.max_footer_bytes.into());
        for (at, length) in self.value_lengths().enumerate() {
            let (field, piece) = (format_args!("value_lengths[{at}]"), self.values.get(at));
            limited(field, length, limit, "max_footer_bytes")?;
            let have = after.within + piece.len() as u64;
            let may_continue = at + 1 == self.values.len() && !piece.is_empty();
            bounded(field, length, have..=if may_continue { limit } else { have })?;
            after = if have == length {
                Place::before(after.item + 1)
            } else {
                Place { within: have, ..after }
            };
        }
        Ok((begins, after))
    }
}

/// The items of the pages so far, as a file's footer would hold them.
#[derive(Default)]
pub(super) struct Joined {
    footer: Vec<u8>,
    /// The same, once it has every item.
    whole: Bytes,
    /// Of all whole keys and values.
    declared_bytes: u64,
    last_length: u64,
}

impl Joined {
    /// Adds a checked page, if a value that continues on it is as long as the page before said.
    pub(super) fn push(&mut self, view: &Lists<'_>, options: &Options) -> Result<()> {
        let begins = |at: usize| at > 0 || view.first_value_offset == 0;
        let mut declared = self.declared_bytes;
        for (at, length) in view.value_lengths().enumerate() {
            match begins(at) {
                true => declared += view.keys.get(at).len() as u64 + length,
                false => {
                    _ = bounded("value_lengths[0]", length, self.last_length..=self.last_length)?
                }
            }
        }
        let limit = options.max_footer_bytes.into();
        limited("the size of all items", declared, limit, "max_footer_bytes")?;
        let framing = view.keys.len() * (2 * VARINT_BYTES + 1);
        reserve(&mut self.footer, view.keys.bytes.len() + view.values.bytes.len() + framing)?;
        for (at, length) in view.value_lengths().enumerate() {
            if begins(at) {
                let key = view.keys.get(at);
                let pair = field_bytes(1, key.len()) + field_bytes(2, length as usize);
                put_length(&mut self.footer, Footer::USER_METADATA, pair);
                put_bytes(&mut self.footer, 1, key);
                put_length(&mut self.footer, 2, length as usize);
            }
            self.footer.extend_from_slice(view.values.get(at));
            self.last_length = length;
        }
        self.declared_bytes = declared;
        Ok(())
    }

    pub(super) fn finish(&mut self) {
        trim(&mut self.footer);
        self.whole = std::mem::take(&mut self.footer).into();
    }

    pub(super) fn user_metadata(&self) -> Result<UserMetadata> {
        UserMetadata::from_footer(&self.whole)
    }

    pub(super) fn memory_bytes(&self) -> usize {
        self.footer.capacity() + self.whole.len()
    }
}
