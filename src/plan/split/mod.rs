//! Cuts a file into splits: runs of consecutive stripes, each with a small tail that ORC's own
//! readers accept.
//!
//! [`Splits`] stores once what all splits of a file share, such as the schema, and a short run for
//! each. A [`Split`] joins the two into a tail for its worker, after checking that the file is
//! unchanged. `cut` makes the runs, `check` validates those that were received, and `scope` has
//! what a table's plan adds to them.

mod check;
mod cut;
mod scope;

use std::sync::{Arc, OnceLock};

use bytes::Bytes;

pub(crate) use check::Received;
pub(crate) use cut::{NUMBER_OF_ROWS, footer_without_stripes, without};
pub use scope::{RowRange, Scope};

use super::file_tail::{FOOTER, FileTail, put_field};
use crate::memory::{Gather, vec_of};
use crate::tail::{ContentVersion, Current, FileVersion, Tail};
use crate::{Result, ensure, error};

/// What `orcmeta_split_options_set` can change.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SplitSetting {
    /// The most bytes of the file in one split, unless it is a single stripe; 0 gives every stripe a
    /// split of its own. Default: 128 MiB.
    TargetBytes = 201,
    /// The most stripes in one split, which keeps its tail small. Default: 4,096.
    MaxStripes = 202,
    /// 1 gives every split the whole tail, with the file's statistics and user metadata.
    /// Default: 0. ACID files always get it.
    WholeTail = 203,
}

/// See [`SplitSetting`] for the numbers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SplitOptions {
    pub target_bytes: u64,
    pub max_stripes: u64,
    pub whole_tail: bool,
    /// Names the version of the file that the tail was read from, in a way that workers can learn
    /// cheaply: its ETag, say, or its length and modification time. May be empty.
    pub token: Bytes,
}

impl Default for SplitOptions {
    fn default() -> Self {
        Self { target_bytes: 128 << 20, max_stripes: 4096, whole_tail: false, token: Bytes::new() }
    }
}

impl SplitOptions {
    /// Changes the [`SplitSetting`] with this number, for bindings that have only numbers.
    pub fn set(&mut self, setting: u32, value: u64) -> Result<()> {
        use SplitSetting::*;
        match [TargetBytes, MaxStripes, WholeTail]
            .into_iter()
            .find(|&known| known as u32 == setting)
        {
            Some(TargetBytes) => self.target_bytes = value,
            Some(MaxStripes) => {
                ensure!(value > 0, InvalidArgument, "MaxStripes must be at least 1");
                self.max_stripes = value;
            }
            Some(WholeTail) => {
                ensure!(value <= 1, InvalidArgument, "WholeTail must be 0 or 1, not {value}");
                self.whole_tail = value == 1;
            }
            None => return Err(error!(InvalidArgument, "split setting {setting} is unknown")),
        }
        Ok(())
    }
}

/// Where a split lies in its file. Every value, and the end of every range, is below 2^63.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SplitRange {
    pub first_stripe: u64,
    pub stripe_count: u64,
    /// The byte range that the reader must be given along with the split's tail.
    pub offset: u64,
    pub length: u64,
    /// The number of rows in the file before it.
    pub first_row: u64,
    pub rows: u64,
}

/// What all splits of one file have in common.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Shared {
    pub(crate) planned: FileVersion,
    pub(crate) whole_tail: bool,
    /// Without stripes, unless it is whole.
    tail: FileTail,
    /// The serialized `tail`, whose fields point into it.
    pub(crate) encoded_tail: Bytes,
    /// Only if they come from a table's plan.
    pub(crate) scope: Option<Scope>,
}

/// What a split has of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Run {
    pub(crate) range: SplitRange,
    /// The fields to add to the shared footer.
    footer: Bytes,
    /// The rows to read, or none for all.
    rows: Option<Arc<Vec<RowRange>>>,
}

impl Run {
    /// The rows to read, or none for all.
    pub(crate) fn rows(&self) -> &[RowRange] {
        self.rows.as_ref().map_or(&[], |rows| rows)
    }
    fn heap_bytes(&self) -> usize {
        self.footer.len() + size_of_val(self.rows())
    }

    /// A serialized `FileTail` to merge into the shared one.
    pub(crate) fn own_tail(&self) -> Result<Bytes> {
        let mut out = Vec::new();
        if !self.footer.is_empty() {
            put_field(&mut out, FOOTER, &[&self.footer])?;
        }
        Ok(out.into())
    }
}

/// The splits of one file, in file order. They share one copy of the schema. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Splits {
    pub(crate) shared: Arc<Shared>,
    pub(crate) runs: Arc<Runs>,
}

/// The runs of one file, which clones of its [`Splits`] share.
#[derive(Debug, Default)]
pub(crate) struct Runs {
    list: Vec<Run>,
    /// What every page of them carries. It is kept, so that a page costs only its own runs.
    pub(crate) hash: OnceLock<u64>,
}

impl Runs {
    pub(crate) fn of(list: Vec<Run>) -> Arc<Self> {
        Arc::new(Self { list, hash: OnceLock::new() })
    }
}

impl std::ops::Deref for Runs {
    type Target = Vec<Run>;

    fn deref(&self) -> &Vec<Run> {
        &self.list
    }
}

impl PartialEq for Runs {
    fn eq(&self, other: &Self) -> bool {
        self.list == other.list
    }
}

impl Eq for Runs {}

impl Splits {
    /// Groups `stripes`, which are ascending indexes such as pruning gives, or all if `None`.
    ///
    /// The splits depend on the stripe statistics if `tail` has read those, and also if stripes are
    /// left out and it can read them: the stripes may have been chosen through another handle.
    pub fn plan(tail: &Tail, stripes: Option<&[u64]>, options: &SplitOptions) -> Result<Self> {
        let summary = tail.summary();
        let chosen = stripes.map_or(summary.stripe_count, |stripes| stripes.len() as u64);
        let is_readable = tail.source().is_some()
            && summary.stripe_statistics_length <= tail.options().max_streamed_bytes;
        let may_be_pruned =
            tail.has_read_statistics() || chosen < summary.stripe_count && is_readable;
        let version = match may_be_pruned && chosen > 0 && summary.stripe_statistics_length > 0 {
            true => FileVersion::of_statistics(tail, &options.token)?,
            false => FileVersion::of_footer(tail, &options.token)?,
        };
        Self::plan_on(version, tail, stripes, options)
    }

    /// The same for a planner that knows what its choice of stripes depends on. `version` stands in
    /// for the token of `options`. Nothing is read, so `tail` may come from a stored footer.
    pub fn plan_on(
        version: FileVersion,
        tail: &Tail,
        stripes: Option<&[u64]>,
        options: &SplitOptions,
    ) -> Result<Self> {
        cut::plan(version, tail, stripes, options)
    }

    /// Narrows the splits to `rows`, which are ascending and are the rows that they were cut for.
    pub(crate) fn narrow(&mut self, scope: Scope, mut rows: &[RowRange]) -> Result<()> {
        Arc::make_mut(&mut self.shared).scope = Some(scope);
        let runs = crate::memory::unshared(&mut self.runs, |runs| {
            Ok(Runs { list: runs.iter().cloned().try_vec()?, hash: OnceLock::new() })
        })?;
        for run in &mut runs.list {
            let end = run.range.first_stripe + run.range.stripe_count;
            let own = rows.split_off(..rows.partition_point(|range| range.stripe < end));
            run.rows = Some(Arc::new(vec_of(own.unwrap_or_default())?));
        }
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.runs.len()
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty()
    }

    pub fn ranges(&self) -> impl ExactSizeIterator<Item = SplitRange> {
        self.runs.iter().map(|run| run.range)
    }

    /// Split number `index`. It copies nothing.
    pub fn get(&self, index: usize) -> Result<Split> {
        let count = self.len();
        let run = self.runs.get(index);
        let run = run.ok_or_else(|| error!(OutOfRange, "there is no split {index} of {count}"))?;
        Ok(Split { shared: self.shared.clone(), run: run.clone() })
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Split> {
        self.runs.iter().map(|run| Split { shared: self.shared.clone(), run: run.clone() })
    }

    pub fn content_version(&self) -> ContentVersion {
        self.shared.planned.content
    }

    pub fn memory_bytes(&self) -> usize {
        self.shared.memory_bytes()
            + self.runs.capacity() * size_of::<Run>()
            + self.runs.iter().map(Run::heap_bytes).sum::<usize>()
    }
}

impl Shared {
    fn new(planned: FileVersion, whole_tail: bool, encoded_tail: Bytes) -> Result<Arc<Self>> {
        let tail = match encoded_tail.is_empty() {
            true => FileTail::default(),
            false => FileTail::decode(&encoded_tail)?,
        };
        Ok(Arc::new(Self { planned, whole_tail, tail, encoded_tail, scope: None }))
    }

    fn memory_bytes(&self) -> usize {
        size_of::<Self>() + self.planned.token.len() + self.encoded_tail.len()
    }
}

/// A run of consecutive stripes, with all that a worker needs to read them. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Split {
    pub(crate) shared: Arc<Shared>,
    pub(crate) run: Run,
}

impl Split {
    pub fn range(&self) -> SplitRange {
        self.run.range
    }

    /// Of the file that it was planned on. Its `file_length` is the logical one.
    pub fn content_version(&self) -> ContentVersion {
        self.shared.planned.content
    }

    /// The version of the file that it was planned on.
    pub fn file_version(&self) -> &FileVersion {
        &self.shared.planned
    }

    /// The [`SplitOptions::token`] that it was planned with, to pin reads to.
    pub fn token(&self) -> &[u8] {
        &self.shared.planned.token
    }

    /// The rows that a table's plan chose in it, ascending. A split that was cut from a list of stripes
    /// has none, and all of its rows are to be read.
    pub fn row_ranges(&self) -> &[RowRange] {
        self.run.rows()
    }

    /// How the table's plan that it comes from understood its file.
    pub fn scope(&self) -> Option<&Scope> {
        self.shared.scope.as_ref()
    }

    /// Whether its tail is the whole file's, as for an ACID file.
    pub fn has_whole_tail(&self) -> bool {
        self.shared.whole_tail
    }

    /// The number that the file's stripe number `stripe` has in [`Split::file_tail`]. Unless that is
    /// the whole file's, it lists only the split's stripes, after a placeholder for any earlier rows.
    pub fn stripe_in_tail(&self, stripe: u64) -> Result<u64> {
        let SplitRange { first_stripe, stripe_count, first_row, .. } = self.run.range;
        let is_inside = stripe.checked_sub(first_stripe).is_some_and(|place| place < stripe_count);
        ensure!(
            is_inside,
            OutOfRange,
            "stripe {stripe} is not among the split's {stripe_count} from stripe {first_stripe}"
        );
        Ok(match self.has_whole_tail() {
            true => stripe,
            false => stripe - first_stripe + u64::from(first_row > 0),
        })
    }

    /// The serialized `FileTail` to hand to an ORC reader, which must also be limited to the byte
    /// range in [`Split::range`]. Fails with `Changed` unless the file is the one it was planned on.
    pub fn file_tail(&self, current: Current<'_>) -> Result<Bytes> {
        self.shared.planned.check(current, self.run.range.stripe_count)?;
        match self.run.footer.is_empty() {
            true => Ok(self.shared.encoded_tail.clone()),
            false => self.shared.tail.encode(&self.run.footer),
        }
    }

    /// The heap memory that it keeps alive, most of which its siblings share.
    pub fn memory_bytes(&self) -> usize {
        self.shared.memory_bytes() + self.run.heap_bytes()
    }
}
