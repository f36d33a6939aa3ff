//! The `Page` message: what stands around a view's own fields, written and read.

use bytes::Bytes;
use prost::Message;

use super::encoding::{Field, Usual, encoded_length, put_fields};
use super::{Kind, Place, schema, statistics, stripes, user_metadata};
use crate::memory::{copied, reserve};
use crate::orc::{Scan, Scanner};
use crate::proto::{self, PageCursor, SummaryView, cursor::Position};
use crate::schema_version::{SCHEMA_VERSION, check_version};
use crate::transfer::sealed::seal_cursor;
use crate::wire::{count_at, decode_lists};
use crate::{Result, ensure, error};

/// Room for all of a page but its lists' elements: the header, the cursor, and each field's key and
/// length.
pub(super) const FRAME_BYTES: usize = 512;
/// Protobuf's own limit.
pub(super) const MAX_PAGE_BYTES: usize = i32::MAX as usize;

/// How far the paging of a view has got.
pub(super) struct Progress {
    /// Of the next page.
    pub cursor: PageCursor,
    /// The same, as the page made last carries it.
    pub sealed: Vec<u8>,
    pub finished: bool,
}

impl Progress {
    /// Where the next page begins.
    pub(super) fn place(&self) -> Place {
        Place { item: self.cursor.next, within: self.cursor.within }
    }

    /// Encodes the next page, which has `view` for `count` items and ends at `after`, and moves on.
    pub(super) fn page(&mut self, count: u64, after: Place, view: &[Field<'_>]) -> Result<Bytes> {
        let (next, within) = (after.item, after.within);
        let cursor = PageCursor { next, within, last_count: count, ..self.cursor.clone() };
        let finished = after == Place::before(cursor.view_end);
        let sealed =
            if finished { Vec::new() } else { seal_cursor(Position::Page(cursor.clone())) };
        let fields = [
            Field::Number(1, SCHEMA_VERSION),
            Field::Bytes(2, &cursor.content_version),
            Field::Bytes(3, &sealed),
            Field::Fixed(4, cursor.view_start),
            Field::Fixed(5, cursor.view_end),
            Field::Fixed(6, self.cursor.next),
            Field::Fixed(7, count),
            Field::Bytes(8, &cursor.statistics_digest),
            Field::Message(cursor.view, view),
        ];
        let mut page = Vec::new();
        reserve(&mut page, encoded_length(&fields))?;
        put_fields(&mut page, &fields);
        *self = Self { cursor, sealed, finished };
        Ok(page.into())
    }
}

/// What every page says, whatever its view.
pub(super) struct Head<'a> {
    pub schema_version: u32,
    pub content_version: &'a [u8],
    pub next_cursor: &'a [u8],
    pub view_start: u64,
    pub view_end: u64,
    pub start: u64,
    pub count: u64,
    pub statistics_digest: &'a [u8],
    pub kind: Kind,
}

#[allow(clippy::large_enum_variant)] // There is one at a time, on the stack.
pub(super) enum Body<'a> {
    Summary(SummaryView),
    Schema(schema::Lists<'a>),
    Stripes(stripes::Lists<'a>),
    Statistics(statistics::Lists<'a>),
    UserMetadata(user_metadata::Lists<'a>),
}

/// A page whose lists point into its bytes. Nothing in it has been checked.
pub(super) struct Page<'a> {
    pub head: Head<'a>,
    pub body: Body<'a>,
}

/// Lends `work` the page in `bytes`, which may take `room` bytes of memory to read. One of an
/// unusual shape is first rewritten by generated code, which knows all that protobuf allows.
pub(super) fn read(
    bytes: &[u8],
    room: u64,
    work: impl FnOnce(Page<'_>) -> Result<()>,
) -> Result<()> {
    #[derive(Message)]
    struct Versioned {
        #[prost(uint32, tag = "1")]
        schema_version: u32,
    }
    let length = bytes.len() as u64;
    ensure!(
        bytes.len() <= MAX_PAGE_BYTES,
        LimitExceeded,
        "a page of {length} bytes is past protobuf's limit, {MAX_PAGE_BYTES}"
    );
    // This bounds the memory of decoding. An element of a `repeated bytes` field takes at least two
    // bytes encoded, and at most one `Bytes` decoded. The elements are counted only if the worst
    // case does not fit.
    let with = |elements: u64| length + elements * size_of::<Bytes>() as u64;
    ensure!(
        with(length / 2) <= room || with(count_elements(bytes)?) <= room,
        LimitExceeded,
        "a page of {length} bytes takes the view past max_result_bytes"
    );
    let usual = |bytes| crate::cancel::without_setbacks(|| Ok(usual(bytes)));
    if let Some(page) = usual(bytes)? {
        return work(page);
    }
    let damaged = |cause| error!(Corrupt, "the bytes are not a page: {cause}");
    // A later version may give its fields other types.
    check_version("page", Versioned::decode(bytes).map_err(damaged)?.schema_version)?;
    let rewritten = crate::lists::encode(&decode_lists::<proto::Page>("page", bytes)?, 0)?;
    let unknown = || error!(Unsupported, "the page has no view that this release knows");
    work(usual(&rewritten)?.ok_or_else(unknown)?)
}

fn usual(bytes: &[u8]) -> Option<Page<'_>> {
    Usual::read(bytes, |fields| {
        let head = Head {
            schema_version: fields.number(1)?,
            content_version: fields.bytes(2)?,
            next_cursor: fields.bytes(3)?,
            view_start: fields.fixed(4)?,
            view_end: fields.fixed(5)?,
            start: fields.fixed(6)?,
            count: fields.fixed(7)?,
            statistics_digest: fields.bytes(8)?,
            kind: Kind::ALL.into_iter().find(|&kind| fields.has(kind as u32))?,
        };
        let view = fields.bytes(head.kind as u32)?;
        let body = match head.kind {
            Kind::Summary => Body::Summary(SummaryView::decode(copied(view).ok()?).ok()?),
            Kind::Schema => Body::Schema(schema::Lists::read(view)?),
            Kind::Stripes => Body::Stripes(stripes::Lists::read(view)?),
            Kind::FileStatistics | Kind::StripeStatistics => {
                Body::Statistics(statistics::Lists::read(view)?)
            }
            Kind::UserMetadata => Body::UserMetadata(user_metadata::Lists::read(view)?),
        };
        Some(Page { head, body })
    })
}

/// The elements in all `repeated bytes` fields of an encoded page.
fn count_elements(page: &[u8]) -> Scan<u64> {
    const PATHS: [&[&[u32]]; 4] = [
        &[&[10], &[4, 8, 12, 13]],
        &[&[12, 13], &[4], &[9, 10, 11], &[7]],
        &[&[12, 13], &[5], &[2]],
        &[&[14], &[1, 2]],
    ];
    PATHS.iter().map(|path| count_at(Scanner::new(page), path)).sum()
}
