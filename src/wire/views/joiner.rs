//! Checks pages as they arrive, and joins them into the views that a tail gives.

use std::ops::Range;
use std::sync::Arc;

use super::check::{self, Checked};
use super::page::{self, Body, Page};
use super::{Form, Kind, Place};
use super::{schema, statistics, stripes, summary, user_metadata};
use crate::memory::vec_of;
use crate::proto::SummaryView;
use crate::schema_version::check_version;
use crate::tail::{
    AnyStatistics, ContentVersion, Options, Schema, Statistics, StoredStatistics, Stripe, Summary,
    UserMetadata,
};
use crate::{Error, Result, ensure, error};

/// Takes the pages of one view in order, up to `max_result_bytes` of them. Its memory follows what
/// has arrived, never a size that a page merely declares.
#[derive(Default)]
pub struct Joiner {
    options: Options,
    last: Option<Last>,
    /// Of all pages so far.
    bytes: u64,
    // Only the part for the kind of view ever holds anything.
    summary: SummaryView,
    schema: schema::Joined,
    stripes: stripes::Joined,
    statistics: statistics::Joined,
    user_metadata: user_metadata::Joined,
}

/// What the next page must agree with.
struct Last {
    view: Identity,
    version: ContentVersion,
    statistics_digest: Option<[u8; 16]>,
    after: Place,
    next_cursor: Vec<u8>,
}

/// What tells the views of one file apart.
#[derive(PartialEq)]
struct Identity {
    kind: Kind,
    items: Range<u64>,
    columns: Option<(u32, Form)>,
}

impl Joiner {
    /// The limits of `options` apply as they do to a tail.
    pub fn new(options: &Options) -> Self {
        Self { options: *options, ..Self::default() }
    }

    /// Takes any one page of stripes or statistics as a whole view of just what it holds.
    pub fn of_page(page: &[u8], options: &Options) -> Result<Self> {
        let mut joiner = Self::new(options);
        joiner.take(page, true).map(|()| joiner)
    }

    /// Takes the next encoded `orcmeta.v1.Page`. One of other content fails with `Changed`, and one
    /// of another view or out of turn with `InvalidArgument`. A failure changes nothing.
    pub fn push(&mut self, page: &[u8]) -> Result<()> {
        self.take(page, false)
    }

    fn take(&mut self, bytes: &[u8], alone: bool) -> Result<()> {
        page::read(bytes, self.options.max_result_bytes - self.bytes, |mut page| {
            check_version("page", page.head.schema_version)?;
            let name = page.head.kind.name();
            let within = |error: Error| error.within(format_args!("{name} page"));
            let mut checked = check::page(&page, &self.options).map_err(within)?;
            if alone {
                stand_alone(&mut page, &mut checked);
            }
            let last = self.check_turn(&page, &checked)?;
            self.join(page).map_err(within)?;
            (self.last, self.bytes) = (Some(last), self.bytes + bytes.len() as u64);
            if self.is_complete() {
                self.user_metadata.finish();
            }
            Ok(())
        })
    }

    /// Returns what the page after this one must agree with.
    fn check_turn(&self, Page { head, body }: &Page<'_>, checked: &Checked) -> Result<Last> {
        ensure!(!self.is_complete(), InvalidArgument, "the view has all its pages already");
        let columns = match body {
            Body::Statistics(view) => Some((view.view_columns, view.form())),
            _ => None,
        };
        let this = Last {
            view: Identity { kind: head.kind, items: head.view_start..head.view_end, columns },
            version: checked.version,
            statistics_digest: head.statistics_digest.try_into().ok(),
            after: checked.after,
            next_cursor: vec_of(head.next_cursor)?,
        };
        let mut expected = Place::before(head.view_start);
        if let Some(last) = &self.last {
            let (then, now) = (last.version, this.version);
            ensure!(
                then == now,
                Changed,
                "the page is of version {now}, and those before it of {then}"
            );
            ensure!(
                last.view == this.view,
                InvalidArgument,
                "the page is of another view than those before it"
            );
            ensure!(
                last.statistics_digest == this.statistics_digest,
                Changed,
                "the page is of other stripe statistics than those before it"
            );
            expected = last.after;
        }
        let Place { item, within } = checked.begins;
        ensure!(
            checked.begins == expected,
            InvalidArgument,
            "the page is out of turn: it starts at item {item} + {within}, and the next is {} + {}",
            expected.item,
            expected.within
        );
        Ok(this)
    }

    fn join(&mut self, Page { head, body }: Page<'_>) -> Result<()> {
        let limit = self.options.max_result_bytes;
        match body {
            Body::Summary(view) => self.summary = view,
            Body::Schema(view) => self.schema.push(&view)?,
            Body::Stripes(view) => self.stripes.push(&view, &head, limit)?,
            Body::Statistics(view) => self.statistics.push(&view, &head, limit)?,
            Body::UserMetadata(view) => self.user_metadata.push(&view, &self.options)?,
        }
        Ok(())
    }

    pub fn is_complete(&self) -> bool {
        self.last.as_ref().is_some_and(|last| last.after == Place::before(last.view.items.end))
    }

    /// What to ask for the next page with; empty before the first page and after the last.
    pub fn next_cursor(&self) -> &[u8] {
        self.last.as_ref().map_or(&[], |last| &last.next_cursor)
    }

    /// `None` before the first page.
    pub fn content_version(&self) -> Option<ContentVersion> {
        self.last.as_ref().map(|last| last.version)
    }

    /// The items of the whole view, such as its stripes' numbers; empty before the first page.
    pub fn items(&self) -> Range<u64> {
        self.last.as_ref().map_or(0..0, |last| last.view.items.clone())
    }

    /// The heap memory that this holds, or shares with the views that it gave out.
    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>()
            + self.schema.memory_bytes()
            + self.stripes.stripes.capacity() * size_of::<Stripe>()
            + self.statistics.memory_bytes()
            + self.user_metadata.memory_bytes()
    }

    /// Fails unless the pages are all of a view of one of `kinds`.
    fn expect_whole(&self, kinds: &[Kind], wanted: &str) -> Result<()> {
        let last = self.last.as_ref().ok_or_else(|| error!(Incomplete, "no page has arrived"))?;
        let name = last.view.kind.name();
        ensure!(
            kinds.contains(&last.view.kind),
            InvalidArgument,
            "the pages are of {name}, not of {wanted}"
        );
        ensure!(
            self.is_complete(),
            Incomplete,
            "the pages of {name} from item {} on are missing",
            last.after.item
        );
        Ok(())
    }

    fn expect(&self, kind: Kind) -> Result<()> {
        self.expect_whole(&[kind], kind.name())
    }

    pub fn summary(&self) -> Result<Summary> {
        self.expect(Kind::Summary)?;
        summary::join(&self.summary)
    }

    pub fn schema(&self) -> Result<Schema> {
        self.expect(Kind::Schema)?;
        self.schema.schema(&self.options).map_err(|error| error.within("schema"))
    }

    /// The stripes numbered [`Joiner::items`].
    pub fn stripes(&self) -> Result<&[Stripe]> {
        self.expect(Kind::Stripes).map(|()| &self.stripes.stripes[..])
    }

    /// At most `max` of [`Joiner::stripes`], from stripe number `start`.
    pub fn stripes_from(&self, start: u64, max: usize) -> Result<&[Stripe]> {
        let (stripes, items) = (self.stripes()?, self.items());
        ensure!(
            (items.start..=items.end).contains(&start),
            OutOfRange,
            "cannot start at {start}: the pages hold stripes {items:?}"
        );
        let rest = &stripes[(start - items.start) as usize..];
        Ok(&rest[..rest.len().min(max)])
    }

    pub fn user_metadata(&self) -> Result<UserMetadata> {
        self.expect(Kind::UserMetadata)?;
        self.user_metadata.user_metadata()
    }

    /// Trusted statistics, of the file or of stripes.
    pub fn statistics(&self) -> Result<Arc<Statistics>> {
        match self.table()? {
            Some(AnyStatistics::Trusted(table)) => Ok(table.clone()),
            _ => {
                Err(error!(InvalidArgument, "the pages do not hold the trusted form of statistics"))
            }
        }
    }

    /// Stored statistics, of the file or of stripes.
    pub fn stored_statistics(&self) -> Result<Arc<StoredStatistics>> {
        match self.table()? {
            Some(AnyStatistics::Stored(table)) => Ok(table.clone()),
            _ => {
                Err(error!(InvalidArgument, "the pages do not hold the stored form of statistics"))
            }
        }
    }

    fn table(&self) -> Result<Option<&AnyStatistics>> {
        self.expect_whole(&[Kind::FileStatistics, Kind::StripeStatistics], "statistics")?;
        Ok(self.statistics.table.as_ref())
    }
}

/// Makes a checked page of stripes or statistics a whole view of what it holds.
fn stand_alone(Page { head, body }: &mut Page<'_>, checked: &mut Checked) {
    match body {
        Body::Statistics(view) => view.stand_alone(),
        Body::Stripes(_) => {}
        _ => return,
    }
    (head.view_start, head.view_end) = (head.start, head.start + head.count);
    (checked.begins, checked.after) =
        (Place::before(head.view_start), Place::before(head.view_end));
}
