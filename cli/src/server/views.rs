//! Answers requests for views, keeping each reply within its size limit. All of it may block.

use bytes::Bytes;
use orcmeta::proto::{self, ViewReply};
use orcmeta::tail::Tail;
use orcmeta::transfer::ChunkCursor;
use orcmeta::wire::{Form, MIN_PAGE_BYTES, Pager, View};
use orcmeta::{Error, Result, Status, ensure, error};

use super::refusal::Refusal;
use super::{State, framed};

pub const MIN_MESSAGE_BYTES: usize = 4096;
/// More than a reply takes beside its pages.
const FRAME_BYTES: usize = 128;

/// What a request says of its reply, whatever it asks for.
pub struct Terms {
    pub if_none_match: Bytes,
    pub max_message_bytes: usize,
    pub cursor: Bytes,
}

impl Terms {
    /// The terms of a request that asks for `asked` bytes a message of a server that allows `most`.
    pub fn new(if_none_match: &Bytes, asked: u32, most: usize, cursor: &Bytes) -> Result<Self> {
        let asked = if asked == 0 { most } else { asked as usize };
        ensure!(
            asked >= MIN_MESSAGE_BYTES,
            InvalidArgument,
            "max_message_bytes must be 0 or at least {MIN_MESSAGE_BYTES}, not {asked}"
        );
        // Cursors of every kind are sealed alike. Later on, a broken one would pass for a bad file.
        if !cursor.is_empty()
            && let Err(error) = ChunkCursor::decode(cursor)
            && error.status() != Status::InvalidArgument
        {
            return Err(clients_fault(error));
        }
        // "Not modified" in place of a later page would look like the end of the view.
        let if_none_match = if cursor.is_empty() { if_none_match.clone() } else { Bytes::new() };
        Ok(Self { if_none_match, max_message_bytes: asked.min(most), cursor: cursor.clone() })
    }

    pub fn room(&self) -> usize {
        self.max_message_bytes - FRAME_BYTES
    }
}

pub fn clients_fault(error: Error) -> Error {
    Error::new(Status::InvalidArgument, error.reason())
}

/// The content version does not cover the stripe statistics, so what rests on those names them too.
pub fn version(tail: &Tail, with_statistics: bool) -> Result<Bytes> {
    let mut version = tail.content_version().to_bytes().to_vec();
    if with_statistics {
        version.extend(tail.statistics_digest()?.to_le_bytes());
    }
    Ok(version.into())
}

/// In a request, a `max` of 0 means no limit.
pub fn at_most(max: u64) -> u64 {
    if max == 0 { u64::MAX } else { max }
}

/// A reply with one page of a view.
#[derive(Clone)]
pub struct Made {
    pub frame: Bytes,
    /// Empty if no page follows.
    pub next_cursor: Bytes,
}

pub fn of_file(
    state: &State,
    path: &str,
    view: View,
    terms: &Terms,
) -> std::result::Result<Bytes, Refusal> {
    let file = state.root.open(path)?;
    let made = page(&file.tail, view, terms)?;
    state.root.keep_for_next_page(&file, made.next_cursor.is_empty())?;
    Ok(made.frame)
}

pub fn page(tail: &Tail, view: View, terms: &Terms) -> Result<Made> {
    let version = version(tail, matches!(view, View::StripeStatistics { .. }))?;
    let mut reply =
        ViewReply { not_modified: version == terms.if_none_match, version, ..Default::default() };
    let mut next_cursor = Bytes::new();
    if !reply.not_modified {
        if view == View::Schema && terms.cursor.is_empty() {
            reply.summary = tail.encode_page(View::Summary, &[], terms.room() - MIN_PAGE_BYTES)?;
        }
        let mut pager = Pager::new(tail, view, &terms.cursor)?;
        reply.page = pager.next_page(terms.room() - reply.summary.len())?.unwrap_or_default();
        next_cursor = Bytes::copy_from_slice(pager.next_cursor());
    }
    Ok(Made { frame: framed::frame(&reply), next_cursor })
}

pub fn statistics(tail: &Tail, request: &proto::GetOrcStatisticsRequest) -> Result<View> {
    let mut ids = request.column_ids.clone();
    for path in &request.columns {
        ids.push(tail.schema()?.find(path.as_bytes())?.id());
    }
    let columns = Some(ids).filter(|ids| !ids.is_empty());
    let form = if request.stored { Form::Stored } else { Form::Trusted };
    let (start, max) = (request.start, at_most(request.max));
    Ok(match request.whole_file {
        true => View::FileStatistics { columns, form },
        false => View::StripeStatistics { columns, form, start, max },
    })
}

pub fn full(
    tail: &Tail,
    with_statistics: bool,
    terms: &Terms,
) -> Result<proto::GetOrcFullMetadataReply> {
    let version = version(tail, with_statistics)?;
    if version == terms.if_none_match {
        return Ok(proto::GetOrcFullMetadataReply {
            version,
            not_modified: true,
            ..Default::default()
        });
    }
    let too_large = || {
        error!(
            LimitExceeded,
            "the metadata does not fit in one message of {} bytes; call StreamOrcFooter, or page \
             through the views",
            terms.max_message_bytes
        )
    };
    let mut room = terms.room();
    let mut whole = |view| -> Result<Bytes> {
        let paged = Pager::new(tail, view, &[]).and_then(|mut pager| {
            Ok(pager.next_page(room.max(MIN_PAGE_BYTES))?.filter(|_| pager.is_finished()))
        });
        let page = match paged {
            Err(error) if error.status() == Status::LimitExceeded => None,
            page => page?,
        };
        let page = page.filter(|page| page.len() <= room).ok_or_else(too_large)?;
        room -= page.len();
        Ok(page)
    };
    let (start, max, form) = (0, u64::MAX, Form::Trusted);
    let mut reply = proto::GetOrcFullMetadataReply {
        version,
        summary: whole(View::Summary)?,
        schema: whole(View::Schema)?,
        stripes: whole(View::Stripes { start, max })?,
        user_metadata: whole(View::UserMetadata { start, max })?,
        ..Default::default()
    };
    if with_statistics {
        reply.file_statistics = whole(View::FileStatistics { columns: None, form })?;
        reply.stripe_statistics =
            whole(View::StripeStatistics { columns: None, form, start, max })?;
    }
    Ok(reply)
}
