//! User metadata. A value too long for a page of its own is cut.

use bytes::Bytes;

use super::check::{bounded, lengths, limited};
use super::{Body, Filled, Place, VARINT_BYTES, field_bytes, too_large};
use crate::memory::reserve;
use crate::orc::messages::Pair;
use crate::proto::{Page, UserMetadataView};
use crate::tail::{Options, Tail, UserMetadata};
use crate::{Quoted, Result, ensure};

pub(super) fn fill(tail: &Tail, from: Place, end: u64, mut room: usize) -> Result<Filled> {
    let (footer, mut after) = (tail.footer_bytes(), from);
    let mut view = UserMetadataView { first_value_offset: from.within, ..Default::default() };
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
        let frame = field_bytes(name) + size_of::<u64>() + 1 + VARINT_BYTES;
        let fits = frame + rest.len() <= room;
        if !fits && !view.keys.is_empty() {
            break;
        }
        if !fits && frame >= room {
            return Err(too_large(format_args!("the key {}", Quoted(key)), frame + 1));
        }
        let piece = &rest[..rest.len().min(room - frame)];
        view.keys.push(footer.slice_ref(name));
        view.values.push(footer.slice_ref(piece));
        view.value_lengths.push(value.len() as u64);
        if !fits {
            after.within += piece.len() as u64;
            break;
        }
        (after, room) = (Place::before(after.item + 1), room - frame - piece.len());
    }
    Ok(Filled { count: view.keys.len() as u64, body: Body::UserMetadata(view), after })
}

/// Returns where the page begins and where the next one must.
pub(super) fn check(
    view: &UserMetadataView,
    page: &Page,
    options: &Options,
) -> Result<(Place, Place)> {
    lengths(
        page.count,
        &[
            ("keys", view.keys.len()),
            ("values", view.values.len()),
            ("value_lengths", view.value_lengths.len()),
        ],
    )?;
    let first_length = view.value_lengths.first().copied().unwrap_or(0);
    let offset =
        bounded("first_value_offset", view.first_value_offset, 0..=first_length.saturating_sub(1))?;
    let begins = Place { item: page.start, within: offset };
    let (mut after, limit) = (begins, options.max_footer_bytes.into());
    for (at, (piece, &length)) in view.values.iter().zip(&view.value_lengths).enumerate() {
        let field = format_args!("value_lengths[{at}]");
        limited(field, length, limit, "max_footer_bytes")?;
        let (have, may_continue) =
            (after.within + piece.len() as u64, at + 1 == view.values.len() && !piece.is_empty());
        bounded(field, length, have..=if may_continue { limit } else { have })?;
        after = if have == length {
            Place::before(after.item + 1)
        } else {
            Place { within: have, ..after }
        };
    }
    Ok((begins, after))
}

/// Checks that a value which continues on `view` is as long as the page before said.
pub(super) fn check_seam(earlier: &UserMetadataView, view: &UserMetadataView) -> Result<()> {
    match (earlier.value_lengths.last(), view.value_lengths.first()) {
        (Some(&then), Some(&now)) if view.first_value_offset > 0 => {
            bounded("value_lengths[0]", now, then..=then).map(drop)
        }
        _ => Ok(()),
    }
}

pub(super) fn join<'a>(
    views: impl Iterator<Item = &'a UserMetadataView>,
    options: &Options,
) -> Result<UserMetadata> {
    let (mut items, mut cut, mut total) = (Vec::<Pair>::new(), Vec::new(), 0);
    for view in views {
        reserve(&mut items, view.keys.len())?;
        for (at, piece) in view.values.iter().enumerate() {
            let length = view.value_lengths[at];
            if cut.is_empty() {
                total += view.keys[at].len() as u64 + length;
                limited(
                    "the size of all items",
                    total,
                    options.max_footer_bytes.into(),
                    "max_footer_bytes",
                )?;
                items.push(Pair { key: Some(view.keys[at].clone()), value: Some(piece.clone()) });
            }
            if piece.len() as u64 != length {
                let missing = length as usize - cut.len();
                reserve(&mut cut, missing)?;
                cut.extend_from_slice(piece);
                if let Some(item) = items.last_mut().filter(|_| piece.len() == missing) {
                    item.value = Some(Bytes::from(std::mem::take(&mut cut)));
                }
            }
        }
    }
    UserMetadata::from_items(items)
}
