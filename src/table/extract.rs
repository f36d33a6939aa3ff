//! Planned stripes as a small ORC file of their own, for readers that can only be given a whole
//! file.
//!
//! The copy has the stripes side by side and a footer that lists just those. The streams of other
//! columns keep their room but are not read, so they are zeros. A stripe's row count is cut to its
//! last planned row, where a reader then stops decoding. Each top-level column is named by its id,
//! because ORC C++ chooses columns by name and cannot tell the column `a.b` from the field `b` of
//! `a`.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use prost::Message;

use super::binding::opened_columns;
use super::inside::footer_of;
use super::job::Io;
use super::open::OpenFile;
use super::{Chosen, Job, Table};
use crate::cancel::unless_damaged;
use crate::memory::zeroed;
use crate::orc::messages::{PostScript, StripeInformation};
use crate::orc::{Codec, Compression, Footer};
use crate::plan::layout::Layout;
use crate::plan::reads::{add_whole_data, join_near};
use crate::plan::split::{NUMBER_OF_ROWS, footer_without_stripes, without};
use crate::plan::{RowRange, put_field};
use crate::protobuf::uint64;
use crate::tail::{Schema, Stripe, Tail, TypeKind};
use crate::{Error, Result, Status, ensure, error};

const MAGIC: &[u8] = b"ORC";
/// The field of ORC's `Type` message that has the names of a struct's fields.
const FIELD_NAMES: u32 = 3;
/// A stripe up to this size is read whole, which costs less than first finding its streams. Parts
/// of larger ones are read as one if they lie this near.
const NEAR_BYTES: u64 = 64 << 10;
/// The header of a compression block has 23 bits for its length.
const LONGEST_BLOCK: usize = (1 << 23) - 1;

/// What [`extract`] has made.
pub struct Extract {
    /// An ORC file, of which only the chosen columns can be read. Their names are their ids in
    /// decimal.
    pub bytes: Vec<u8>,
    /// That of the original.
    pub schema: Schema,
    /// The id of each chosen column, or `NO_COLUMN` if the file lacks it.
    pub column_ids: Vec<u32>,
    pub rows: u64,
}

/// Copies the stripes that `rows` lie in from file `number` of `table`, with the data of `columns`.
/// `rows` may be any run of the ranges of a [`FilePlan`](super::FilePlan). The copy holds each
/// stripe's rows from its first up to the last that is planned.
///
/// The job fails with `Changed` unless the file is still as it was listed.
pub fn extract(
    table: Arc<Table>,
    number: u32,
    rows: Vec<RowRange>,
    columns: Arc<Chosen>,
) -> Job<Extract> {
    Job::new(move |io| {
        let (table, rows, columns) = (table.clone(), rows.clone(), columns.clone());
        async move {
            let listed = table.files().get(number as usize);
            let listed = listed.ok_or_else(|| error!(OutOfRange, "there is no file {number}"))?;
            let copied = copy(&io, &table, number, &rows, &columns).await;
            let blame = |error: Error| match error.status() {
                Status::NotFound => error!(Changed, "the file was removed after it was listed"),
                _ => error,
            };
            copied.map_err(|error| blame(error).at(listed.as_path()))
        }
    })
}

async fn copy(
    io: &Io,
    table: &Table,
    number: u32,
    rows: &[RowRange],
    columns: &Chosen,
) -> Result<Extract> {
    let mut file = OpenFile::open(io, table, number).await?;
    let (tail, listed) = (file.tail.clone(), table.files()[number as usize].identity());
    let is_as_listed = listed.is_none() || tail.source().and_then(|it| it.identity()) == listed;
    ensure!(is_as_listed, Changed, "the file was modified or replaced after it was listed");

    let mut stripes = Vec::new();
    for ranges in rows.chunk_by(|one, other| one.stripe == other.stripe) {
        let RowRange { stripe: index, end_row, .. } = ranges[ranges.len() - 1];
        let stripe = tail.stripes(index, 1)?.pop();
        let stripe = stripe.filter(|it| (it.first_row..=it.first_row + it.rows).contains(&end_row));
        let stripe = stripe.ok_or_else(|| error!(OutOfRange, "stripe {index} has no such rows"))?;
        stripes.push(Stripe { rows: end_row - stripe.first_row, ..stripe });
    }
    let large = stripes.iter().filter(|stripe| stripe.length() > NEAR_BYTES);
    let footers = large.map(footer_of).filter(|range| file.is_readable(range)).collect();
    file.fetch(footers, Vec::new(), NEAR_BYTES).await?;
    let schema = tail.schema()?.clone();
    let column_ids = columns.ids_in(&schema)?;
    let ids = opened_columns(&schema, &column_ids)?;
    let parts = stripes.iter().map(|stripe| parts_of(&mut file, stripe, &ids));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    file.fetch(parts.concat(), Vec::new(), NEAR_BYTES).await?;

    let ending = ending(&tail, &stripes)?;
    let length = MAGIC.len() as u64 + stripes.iter().map(Stripe::length).sum::<u64>();
    let mut bytes = zeroed::<u8>(length + ending.len() as u64)?;
    bytes[..MAGIC.len()].copy_from_slice(MAGIC);
    bytes[length as usize..].copy_from_slice(&ending);
    let mut start = MAGIC.len() as u64;
    for (stripe, parts) in stripes.iter().zip(parts) {
        for part in parts {
            let [from, to] = [part.start, part.end].map(|at| (start + at - stripe.offset) as usize);
            file.pieces.copy_to(part.start, &mut bytes[from..to]);
        }
        start += stripe.length();
    }
    Ok(Extract { bytes, schema, column_ids, rows: row_count(&stripes) })
}

/// What a reader of the columns `ids` needs of `stripe`, if it starts at the first row.
fn parts_of(file: &mut OpenFile, stripe: &Stripe, ids: &[u32]) -> Result<Vec<Range<u64>>> {
    let mut layout = None;
    if stripe.length() > NEAR_BYTES {
        let footer = file.contents(&footer_of(stripe));
        let summary = file.tail.summary();
        layout = unless_damaged(footer.and_then(|it| Layout::parse(&it, summary, stripe, ids)))?;
    }
    let mut parts = vec![footer_of(stripe)];
    match layout {
        Some(layout) => {
            ids.iter().try_for_each(|&id| add_whole_data(&layout, id, false, &mut parts))?
        }
        None => parts.push(stripe.offset..stripe.end()),
    }
    join_near(&mut parts, 0);
    Ok(parts)
}

fn row_count(stripes: &[Stripe]) -> u64 {
    stripes.iter().map(|stripe| stripe.rows).sum()
}

/// The footer, the postscript and the last byte of a file that has just these `stripes`.
fn ending(tail: &Tail, stripes: &[Stripe]) -> Result<Vec<u8>> {
    let mut footer = without(&footer_without_stripes(tail)?, &[Footer::TYPES])?;
    for column in tail.schema()?.columns(0) {
        let mut message = Cow::from(column.message());
        if column.id() == 0 && column.kind() == TypeKind::Struct {
            message = without(&message, &[FIELD_NAMES])?.into();
            for id in column.child_ids() {
                put_field(message.to_mut(), FIELD_NAMES, &[id.to_string().as_bytes()])?;
            }
        }
        put_field(&mut footer, Footer::TYPES, &[&message])?;
    }
    let mut offset = MAGIC.len() as u64;
    for stripe in stripes {
        let entry = StripeInformation {
            offset: Some(offset),
            index_length: Some(stripe.index_length),
            data_length: Some(stripe.data_length),
            footer_length: Some(stripe.footer_length),
            number_of_rows: Some(stripe.rows),
            ..StripeInformation::default()
        };
        put_field(&mut footer, Footer::STRIPES, &[&entry.encode_to_vec()])?;
        offset += stripe.length();
    }
    uint64::encode(NUMBER_OF_ROWS, &row_count(stripes), &mut footer);

    let mut ending = stored(footer, tail.compression());
    let own = PostScript::decode(tail.postscript_bytes().clone())
        .map_err(|cause| error!(Corrupt, "postscript: {cause}"))?;
    let postscript = PostScript {
        footer_length: Some(ending.len() as u64),
        metadata_length: Some(0),
        stripe_statistics_length: None,
        magic: Some(MAGIC.into()),
        ..own
    };
    let postscript = postscript.encode_to_vec();
    let length = u8::try_from(postscript.len());
    ending.extend(postscript);
    ending.push(length.map_err(|_| error!(Corrupt, "the postscript is implausibly long"))?);
    Ok(ending)
}

/// `section` as a file of this `compression` may hold it: in blocks that are marked as not
/// compressed.
fn stored(section: Vec<u8>, compression: Compression) -> Vec<u8> {
    if compression.codec == Codec::None {
        return section;
    }
    let mut blocks = Vec::new();
    for block in section.chunks(compression.block_size.clamp(1, LONGEST_BLOCK)) {
        blocks.extend_from_slice(&(block.len() << 1 | 1).to_le_bytes()[..3]);
        blocks.extend_from_slice(block);
    }
    blocks
}
