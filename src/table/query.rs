//! What a caller asks of a table.

use std::sync::Arc;

use crate::memory::Gather;
use crate::plan::{Aggregate, Column, Predicate, SplitOptions};
use crate::{Result, ensure, error};

/// How far down a plan goes. Each depth costs more round trips than the one before it.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Depth {
    /// Partition values and the statistics of whole files.
    Files = 1,
    /// Also the statistics of stripes. Nothing but tails and the table's index is read.
    Stripes = 2,
    /// Also row indexes and Bloom filters. If columns are chosen, the plan has their byte ranges.
    RowGroups = 3,
    /// The plan also fetches those byte ranges and holds them for a reader. Unless columns are
    /// chosen, it fetches all.
    Data = 4,
}

/// What `orcmeta_query_set` can change.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QuerySetting {
    /// An `orcmeta_depth`. Default: row groups.
    Depth = 601,
    /// Byte ranges of a file that lie at most this far apart are read as one, and so are those of
    /// one column in a stripe that lie at most eight times as far apart. Default: 16 KiB.
    GapBytes = 602,
    /// The most files that are being planned at one time, which bounds memory. Default: 4,096.
    MaxOpenFiles = 603,
    /// 1 says why each file, stripe and row group stayed or went. Default: 0.
    Explain = 604,
    /// 1 counts the matching rows, as any aggregate also does. Default: 0.
    CountRows = 605,
}

/// A filter, and what to work out for the rows that pass it.
#[derive(Clone, Debug)]
pub struct Query {
    /// It names the table's columns. On a split, give none to keep the split's rows as they are, or
    /// any predicate to prune them further.
    pub predicate: Arc<Predicate>,
    /// The columns to read, each with all that it holds. `Column::Id(0)` stands for every column.
    pub columns: Option<Vec<Column>>,
    /// Cuts each file's rows into splits. Their token is the file's [version](super::listing::ListedFile::version).
    pub splits: Option<SplitOptions>,
    /// With `Some`, zones that match whole are counted and added up where their statistics are exact,
    /// and the plan's rows are only those that are still to scan.
    pub aggregates: Option<Vec<(Aggregate, Column)>>,
    /// Ranks the stripes that stay by their bounds, for a top-N query.
    pub order: Option<Order>,
    pub depth: Depth,
    pub gap_bytes: u64,
    pub max_open_files: usize,
    pub explain: bool,
}

/// The column that a top-N query sorts by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    pub column: Column,
    pub descending: bool,
}

impl Default for Query {
    fn default() -> Self {
        Self {
            predicate: Arc::default(),
            columns: None,
            splits: None,
            aggregates: None,
            order: None,
            depth: Depth::RowGroups,
            gap_bytes: 16 << 10,
            max_open_files: 4096,
            explain: false,
        }
    }
}

impl From<Predicate> for Query {
    fn from(predicate: Predicate) -> Self {
        Self { predicate: Arc::new(predicate), ..Self::default() }
    }
}

impl Query {
    /// As `clone`, but lack of memory is an error.
    pub(crate) fn try_clone(&self) -> Result<Self> {
        let Self { predicate, columns, splits, aggregates, order, .. } = self;
        Ok(Self {
            predicate: predicate.clone(),
            columns: columns.as_ref().map(|all| all.iter().cloned().try_vec()).transpose()?,
            splits: splits.clone(),
            aggregates: aggregates.as_ref().map(|all| all.iter().cloned().try_vec()).transpose()?,
            order: order.clone(),
            ..*self
        })
    }
    /// Changes the [`QuerySetting`] with this number, for bindings that have only numbers.
    pub fn set(&mut self, setting: u32, value: u64) -> Result<()> {
        use QuerySetting as S;
        let known = [S::Depth, S::GapBytes, S::MaxOpenFiles, S::Explain, S::CountRows];
        let setting = known
            .into_iter()
            .find(|&known| known as u32 == setting)
            .ok_or_else(|| error!(InvalidArgument, "query setting {setting} is unknown"))?;
        let between = |least: u64, most: u64| {
            let fits = (least..=most).contains(&value);
            ensure!(fits, InvalidArgument, "{setting:?} must be {least} to {most}, not {value}");
            Result::Ok(value as usize)
        };
        match setting {
            S::Depth => {
                let depths = [Depth::Files, Depth::Stripes, Depth::RowGroups, Depth::Data];
                self.depth = depths[between(1, 4)? - 1];
            }
            S::GapBytes => self.gap_bytes = value,
            S::MaxOpenFiles => self.max_open_files = between(1, u32::MAX.into())?,
            S::Explain => self.explain = between(0, 1)? == 1,
            S::CountRows if between(0, 1)? == 1 => _ = self.aggregates.get_or_insert_default(),
            S::CountRows => _ = self.aggregates.take_if(|aggregates| aggregates.is_empty()),
        }
        Ok(())
    }
}
