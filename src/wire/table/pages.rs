//! A table's plan in pages of a bounded size.
//!
//! The plan is encoded once, and a page is a stretch of those bytes, so all pages together cost
//! what the plan does. A page ends where an element does, and so is a small plan itself. Only an
//! element that is larger than a page, such as a file with very many row ranges, goes in fragments.

use bytes::Bytes;
use prost::Message;

use super::plan::{Encoder, MAX_PROBLEMS};
use crate::memory::{Grow, trim};
use crate::proto::{self, cursor::Position};
use crate::schema_version::{SCHEMA_VERSION, check_version};
use crate::table::Plan;
use crate::table::listing::ListedFile;
use crate::transfer::sealed::{open_cursor, seal_cursor};
use crate::wire::{MIN_PAGE_BYTES, decode_lists, limit_count};
use crate::{Result, ensure, error};

/// More than the key and length of a page's `part` or `fragment` can take.
const CONTENTS_FRAMING_BYTES: usize = 11;

/// An encoded plan, from which any page can be taken. Threads may share it.
#[derive(Clone)]
pub struct PlanPager {
    bytes: Bytes,
    /// Where each element ends in `bytes`.
    ends: std::sync::Arc<Vec<usize>>,
    plan_hash: u64,
    index: Option<proto::IndexUse>,
}

impl PlanPager {
    /// `files` is the listing that `plan` was made from, as for [`Plan::encode`].
    pub fn new(plan: &Plan, files: &[ListedFile]) -> Result<Self> {
        let Encoder { mut bytes, ends, hasher } = Encoder::of(plan, files, None)?;
        trim(&mut bytes);
        let (plan_hash, index) = (hasher.digest(), plan.index.to_message());
        Ok(Self { bytes: bytes.into(), ends: ends.into(), plan_hash, index })
    }

    /// The page at `cursor`, which is empty for the first. It takes at most `max_bytes` when
    /// encoded. Any planner that arrives at the same plan continues from its `next_cursor`, and any
    /// other fails with `Changed`.
    pub fn page_at(&self, cursor: &[u8], max_bytes: usize) -> Result<proto::TablePlanPage> {
        ensure!(
            max_bytes >= MIN_PAGE_BYTES,
            InvalidArgument,
            "a page must be allowed at least {MIN_PAGE_BYTES} bytes, not {max_bytes}"
        );
        let (start, length) = (self.position_of(cursor)?, self.bytes.len());
        let mut index = self.index.clone().filter(|_| start == 0);
        if let Some(index) = &mut index {
            while index.encoded_len() > max_bytes / 2 && index.problems.pop().is_some() {}
        }
        let mut page = proto::TablePlanPage {
            plan_hash: self.plan_hash,
            plan_length: length as u64,
            position: start as u64,
            index,
            // Every cursor of this plan is as long as this one.
            next_cursor: self.cursor_at(length),
            schema_version: SCHEMA_VERSION,
            ..Default::default()
        };
        let limit = start.saturating_add(max_bytes - page.encoded_len() - CONTENTS_FRAMING_BYTES);
        let passed = self.ends.partition_point(|&end| end <= start);
        let fitting = self.ends.partition_point(|&end| end <= limit);
        let is_at_element = start == self.ends[..passed].last().copied().unwrap_or(0);
        let (contents, end) = match is_at_element && fitting > passed {
            true => (&mut page.part, self.ends[fitting - 1]),
            false => (&mut page.fragment, self.ends[passed].min(limit)),
        };
        *contents = self.bytes.slice(start..end);
        page.next_cursor = if end < length { self.cursor_at(end) } else { Bytes::new() };
        Ok(page)
    }

    /// The same as an encoded `orcmeta.v1.TablePlanPage`, and the cursor of the next page, which is
    /// empty after the last.
    pub fn encoded_page_at(&self, cursor: &[u8], max_bytes: usize) -> Result<(Vec<u8>, Bytes)> {
        let page = self.page_at(cursor, max_bytes)?;
        Ok((crate::lists::encode(&page, 0)?, page.next_cursor))
    }

    fn cursor_at(&self, position: usize) -> Bytes {
        let cursor =
            proto::TablePlanCursor { plan_hash: self.plan_hash, position: position as u64 };
        seal_cursor(Position::TablePlan(cursor)).into()
    }

    fn position_of(&self, cursor: &[u8]) -> Result<usize> {
        if cursor.is_empty() {
            return Ok(0);
        }
        let Position::TablePlan(proto::TablePlanCursor { plan_hash, position }) =
            open_cursor(cursor)?
        else {
            return Err(error!(InvalidArgument, "the cursor is not one of a table's plan"));
        };
        ensure!(
            plan_hash == self.plan_hash,
            Changed,
            "the cursor is of another plan: the table or the query has changed since the first page"
        );
        let length = self.bytes.len() as u64;
        ensure!(position < length, OutOfRange, "the plan ends before position {position}");
        Ok(position as usize)
    }

    pub fn memory_bytes(&self) -> usize {
        let index = self.index.as_ref().map_or(0, Message::encoded_len);
        self.bytes.len() + self.ends.capacity() * size_of::<usize>() + index
    }
}

/// Puts the pages of a [`PlanPager`] together again. A page that it refuses changes nothing.
#[derive(Default)]
pub struct PlanJoiner {
    /// The first page's `plan_hash` and `plan_length`.
    plan: Option<(u64, u64)>,
    bytes: Vec<u8>,
    index: Option<proto::IndexUse>,
    next_cursor: Bytes,
}

impl PlanJoiner {
    /// Takes the next page. Fails with `Changed` if it is of another plan than the first.
    pub fn add(&mut self, page: &proto::TablePlanPage) -> Result<()> {
        check_version("page of a plan", page.schema_version)?;
        let plan = (page.plan_hash, page.plan_length);
        ensure!(
            self.plan.is_none_or(|first| first == plan),
            Changed,
            "the page belongs to another version of the table, or to another query"
        );
        let (expected, position) = (self.bytes.len() as u64, page.position);
        ensure!(
            position == expected,
            InvalidArgument,
            "the page starts at position {position}, but {expected} comes next"
        );
        ensure!(
            page.part.is_empty() != page.fragment.is_empty(),
            Corrupt,
            "a page must have either a part or a fragment"
        );
        let contents = if page.part.is_empty() { &page.fragment } else { &page.part };
        let end = position + contents.len() as u64;
        ensure!(
            end <= page.plan_length && (end == page.plan_length) == page.next_cursor.is_empty(),
            Corrupt,
            "the page goes past the plan's end, or its cursor disagrees with what is left"
        );
        self.bytes.try_append(contents)?;
        self.next_cursor = page.next_cursor.clone();
        if self.plan.replace(plan).is_none() {
            self.index = page.index.clone();
        }
        Ok(())
    }

    /// The same for an encoded `orcmeta.v1.TablePlanPage`.
    pub fn add_encoded(&mut self, page: &[u8]) -> Result<()> {
        limit_count(page, &[&[6], &[2]], MAX_PROBLEMS as u64, "problems of an index")?;
        self.add(&decode_lists("page of a plan", page)?)
    }

    /// What to ask for next, which is empty at first, or `None` once all pages are there.
    pub fn next_cursor(&self) -> Option<&[u8]> {
        (self.plan.is_none() || !self.next_cursor.is_empty()).then_some(&self.next_cursor)
    }

    /// What [`Plan::decode`] gives. Fails with `Incomplete` if pages are missing.
    pub fn finish(&self) -> Result<(Plan, Vec<ListedFile>)> {
        ensure!(
            self.next_cursor().is_none(),
            Incomplete,
            "the pages from position {} are missing",
            self.bytes.len()
        );
        let (mut plan, files) = Plan::decode(&self.bytes)?;
        if let Some(index) = &self.index {
            plan.set_index(&crate::lists::encode(index, 0)?)?;
        }
        Ok((plan, files))
    }

    pub fn memory_bytes(&self) -> usize {
        self.bytes.capacity() + self.next_cursor.len()
    }
}
