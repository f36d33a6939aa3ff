//! Makes the pages of one view, from its beginning or from a cursor.

use std::ops::Range;

use bytes::Bytes;

use super::page::{FRAME_BYTES, MAX_PAGE_BYTES, Progress};
use super::statistics::Cutter;
use super::{Form, Kind, MIN_PAGE_BYTES, View};
use super::{schema, stripes, summary, user_metadata};
use crate::proto::{PageCursor, cursor::Position};
use crate::tail::{Tail, clamp_range};
use crate::transfer::sealed::open_cursor;
use crate::{Result, ensure, error};

/// Makes the pages of one view. It keeps what it has decoded for the pages that follow, and nothing
/// that a cursor cannot bring back.
pub struct Pager {
    tail: Tail,
    kind: Kind,
    statistics: Option<Cutter>,
    progress: Progress,
}

impl Pager {
    /// Starts at the beginning of `view` or, unless `cursor` is empty, where that says.
    ///
    /// A cursor brings its own range, in place of the view's. It fails with `Changed` if it is from
    /// other content, and with `InvalidArgument` if it is from another view, form or choice of
    /// columns.
    pub fn new(tail: &Tail, view: View, cursor: &[u8]) -> Result<Self> {
        let resumed = if cursor.is_empty() { None } else { Some(open(tail, cursor)?) };
        let (summary, all) = (tail.summary(), (0, u64::MAX));
        let (kind, (start, max), chosen) = match view {
            View::Summary => (Kind::Summary, all, None),
            View::Schema => (Kind::Schema, all, None),
            View::Stripes { start, max } => (Kind::Stripes, (start, max), None),
            View::UserMetadata { start, max } => (Kind::UserMetadata, (start, max), None),
            View::FileStatistics { columns, form } => {
                (Kind::FileStatistics, all, Some((columns, form)))
            }
            View::StripeStatistics { columns, form, start, max } => {
                (Kind::StripeStatistics, (start, max), Some((columns, form)))
            }
        };
        let (items, noun) = match kind {
            Kind::Summary | Kind::FileStatistics => (1, "items"),
            Kind::Schema => (summary.column_count.into(), "columns"),
            Kind::Stripes | Kind::StripeStatistics => (summary.stripe_count, "stripes"),
            Kind::UserMetadata => (summary.user_metadata_count.into(), "user metadata items"),
        };
        let mut fresh = PageCursor {
            content_version: Bytes::copy_from_slice(&tail.content_version().to_bytes()),
            view: kind as u32,
            ..Default::default()
        };
        let mut statistics = None;
        if let Some((columns, form)) = chosen {
            let (of_file, resumed) = (kind == Kind::FileStatistics, resumed.as_ref());
            let cutter = Cutter::new(tail, columns, form, of_file, resumed)?;
            (fresh.stored, fresh.columns_hash) = (form == Form::Stored, cutter.columns_hash());
            statistics = Some(cutter);
        }
        if kind == Kind::StripeStatistics {
            fresh.statistics_digest =
                Bytes::copy_from_slice(&tail.statistics_digest()?.to_le_bytes());
        }
        let cursor = match resumed {
            Some(resumed) => check_resumed(&resumed, &fresh, kind, items).map(|()| resumed)?,
            None => {
                let Range { start, end } = clamp_range(start, max, items, noun)?;
                PageCursor { view_start: start, view_end: end, next: start, ..fresh }
            }
        };
        let progress = Progress { cursor, sealed: Vec::new(), finished: false };
        Ok(Self { tail: tail.clone(), kind, statistics, progress })
    }

    /// The next encoded `orcmeta.v1.Page`, of at most `max_bytes`; `None` after the last. An empty
    /// view has one. After `LimitExceeded` for something indivisible, call it with more room.
    pub fn next_page(&mut self, max_bytes: usize) -> Result<Option<Bytes>> {
        if self.is_finished() {
            return Ok(None);
        }
        self.make_page(max_bytes).map(Some)
    }

    /// Whether the last page has been made.
    pub fn is_finished(&self) -> bool {
        self.progress.finished
    }

    /// The cursor in the page made last; empty before the first page and after the last.
    pub fn next_cursor(&self) -> &[u8] {
        &self.progress.sealed
    }

    /// The heap memory that this holds, without its tail.
    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.statistics.as_ref().map_or(0, Cutter::memory_bytes)
    }

    fn make_page(&mut self, max_bytes: usize) -> Result<Bytes> {
        ensure!(
            max_bytes >= MIN_PAGE_BYTES,
            InvalidArgument,
            "a page needs at least {MIN_PAGE_BYTES} bytes, not {max_bytes}"
        );
        let (tail, room) = (&self.tail, max_bytes.min(MAX_PAGE_BYTES) - FRAME_BYTES);
        let progress = &mut self.progress;
        match (&mut self.statistics, self.kind) {
            (Some(cutter), _) => cutter.fill(tail, progress, room),
            (None, Kind::Schema) => schema::fill(tail, progress, room),
            (None, Kind::Stripes) => stripes::fill(tail, progress, room),
            (None, Kind::UserMetadata) => user_metadata::fill(tail, progress, room),
            (None, _) => summary::fill(tail, progress, room),
        }
    }
}

impl Tail {
    /// One page of `view`, as [`Pager::new`] and [`Pager::next_page`] make it.
    pub fn encode_page(&self, view: View, cursor: &[u8], max_bytes: usize) -> Result<Bytes> {
        Pager::new(self, view, cursor)?.make_page(max_bytes)
    }
}

fn open(tail: &Tail, cursor: &[u8]) -> Result<PageCursor> {
    let Position::Page(cursor) = open_cursor(cursor)? else {
        return Err(error!(InvalidArgument, "the cursor does not belong to the pages of a view"));
    };
    tail.expect_version(&cursor.content_version)?;
    Ok(cursor)
}

fn check_resumed(cursor: &PageCursor, fresh: &PageCursor, kind: Kind, items: u64) -> Result<()> {
    let name = kind.name();
    ensure!(
        cursor.view == fresh.view,
        InvalidArgument,
        "the cursor belongs to another view than {name}"
    );
    ensure!(
        (cursor.stored, cursor.columns_hash) == (fresh.stored, fresh.columns_hash),
        InvalidArgument,
        "the cursor belongs to other columns, or to the other form of statistics"
    );
    ensure!(
        cursor.statistics_digest == fresh.statistics_digest,
        Changed,
        "the file's stripe statistics changed since the cursor was made"
    );
    let PageCursor { view_start, view_end, next, within, .. } = *cursor;
    let (ranged, divisible) = match kind {
        Kind::Summary | Kind::Schema => (false, false),
        Kind::Stripes => (true, false),
        Kind::FileStatistics => (false, true),
        Kind::StripeStatistics => (true, true),
        Kind::UserMetadata => (true, next < view_end),
    };
    let inside = (view_start..view_end).contains(&next) || (view_start, view_end) == (next, next);
    ensure!(
        inside
            && view_end <= items
            && (ranged || (view_start, view_end) == (0, items))
            && (divisible || within == 0),
        Corrupt,
        "the cursor points outside the {name} view"
    );
    Ok(())
}
