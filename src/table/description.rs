//! A table as the caller describes it: its files, and what is known of its columns.

use std::collections::BTreeMap;
use std::path::Path;

use super::index::Location;
use super::listing::{self, ListedFile};
use crate::memory::{Gather, Grow, check_name, reserve};
use crate::plan::{PartitionValue, Split, TableColumn};
use crate::tail::{Cache, Options, Tail};
use crate::{Result, ensure};

/// The files to plan on. A single file is a table of one file, and so is a split on its worker.
#[derive(Clone, Default)]
pub struct Table {
    /// A plan names files by their numbers in this list.
    files: Vec<ListedFile>,
    extras: BTreeMap<u32, Extra>,
    /// Any column that a query names and that is not among these is merged from the files.
    pub columns: Vec<TableColumn>,
    /// Columns with a position are found by it in every file, whatever the file calls them.
    pub by_position: bool,
    /// The listing passed over the folders that [`FolderFilter`](super::FolderFilter) refused. If
    /// the plan turns out to need their files after all, it fails with `Incomplete`.
    pub is_partial: bool,
    /// The planner opens no local file itself, and names those reads as operations too. The caller
    /// pins each to its [`Object::identity`](super::Object::identity), once that is settled.
    pub is_confined: bool,
    /// Where the table's index is, if it may have one.
    pub index: Option<Location>,
    /// `set_index` has been called, so `add_local` leaves `index` alone even if there is none.
    is_index_chosen: bool,
    /// How tails are opened, unless there is a cache, which has options of its own.
    pub options: Options,
    /// Keeps tails, and what planning reads inside stripes, for the next plan.
    pub cache: Option<Cache>,
}

/// What the caller gave of a file beyond its listing.
#[derive(Clone, Default)]
pub(super) struct Extra {
    pub partition: Option<Vec<PartitionValue>>,
    pub tail: Option<Tail>,
    pub split: Option<Split>,
}

impl Table {
    /// The most files in a table.
    pub const MAX_FILES: usize = 100_000_000;

    /// The table of the files in a listing.
    pub fn of_files(files: Vec<ListedFile>) -> Result<Self> {
        check_count(files.len())?;
        files.iter().try_for_each(ListedFile::check)?;
        Ok(Self { files, ..Self::default() })
    }

    /// As `clone`, but lack of memory is an error.
    pub(crate) fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            files: self.files.iter().cloned().try_vec()?,
            extras: self.extras.clone(),
            columns: self.columns.iter().cloned().try_vec()?,
            index: self.index.clone(),
            cache: self.cache.clone(),
            ..*self
        })
    }

    /// Afterwards, there is room for this many more files.
    pub(crate) fn make_room(&mut self, files: usize) -> Result<()> {
        check_count(self.files.len() + files)?;
        reserve(&mut self.files, files)
    }

    pub fn files(&self) -> &[ListedFile] {
        &self.files
    }

    /// Adds a file and gives its number. Its partition values are those of the `key=value` folders
    /// in its path.
    pub fn add_file(&mut self, file: ListedFile) -> Result<u32> {
        file.check()?;
        self.make_room(1)?;
        self.files.push(file);
        Ok(self.files.len() as u32 - 1)
    }

    /// Adds the local file at `path`, or all data files under the folder there. The planner reads
    /// local files itself. Unless an index or none has been chosen, the folder's own is used.
    pub fn add_local(&mut self, path: &Path) -> Result<()> {
        let files = listing::list(path, self.options.threads, |_| true)?.into_files()?;
        self.make_room(files.len())?;
        if self.index.is_none() && !self.is_index_chosen && path.is_dir() {
            self.index = Some(Location::within(path.as_os_str().as_encoded_bytes()));
        }

        self.files.extend(files);
        Ok(())
    }

    /// Chooses the table's index, or that it uses none, whatever folders are added later.
    pub fn set_index(&mut self, index: Option<Location>) {
        (self.index, self.is_index_chosen) = (index, true);
    }

    /// Gives file `number` these partition values, in place of those in its path.
    pub fn set_partition(&mut self, number: u32, values: Vec<PartitionValue>) -> Result<()> {
        check_partition(&values)?;
        self.extra_mut(number)?.partition = Some(values);
        Ok(())
    }

    /// Gives file `number` a tail that is open already.
    pub fn set_tail(&mut self, number: u32, tail: Tail) -> Result<()> {
        self.extra_mut(number)?.tail = Some(tail);
        Ok(())
    }

    /// Makes a table of one file stand for just a split of that file, which must have been listed
    /// as it is now. Plans then fail with `Changed` unless the split is still valid.
    pub fn set_split(&mut self, split: Split) -> Result<()> {
        let count = self.files.len();
        ensure!(count == 1, InvalidArgument, "a split needs a table of one file, not of {count}");
        if let Some(scope) = split.scope() {
            // The split's columns go first, because of two columns with one name the first is used,
            // and that must be the planner's.
            self.columns.try_extend(scope.columns.iter().cloned())?;
            self.columns.rotate_right(scope.columns.len());
            self.by_position |= scope.by_position;
            self.extra_mut(0)?.partition.get_or_insert_with(|| scope.partition.clone());
        }
        self.extra_mut(0)?.split = Some(split);
        Ok(())
    }

    fn extra_mut(&mut self, number: u32) -> Result<&mut Extra> {
        let count = self.files.len();
        ensure!((number as usize) < count, OutOfRange, "there is no file {number} of {count}");
        Ok(self.extras.entry(number).or_default())
    }

    pub(super) fn extra(&self, number: u32) -> Option<&Extra> {
        self.extras.get(&number)
    }

    pub(super) fn split(&self) -> Option<&Split> {
        self.extra(0)?.split.as_ref()
    }

    /// The options that tails are opened with.
    pub fn tail_options(&self) -> &Options {
        self.cache.as_ref().map_or(&self.options, |cache| &cache.options().tail)
    }

    pub(super) fn check(&self) -> Result<()> {
        let is_alone = self.files.len() == 1 || self.split().is_none();
        ensure!(is_alone, InvalidArgument, "a split needs a table of one file");
        let is_confined_split = self.is_confined && self.split().is_some();
        ensure!(!is_confined_split, InvalidArgument, "a confined table cannot be a split");
        self.columns.iter().try_for_each(TableColumn::check)
    }
}

fn check_count(files: usize) -> Result<()> {
    let most = Table::MAX_FILES;
    ensure!(files <= most, LimitExceeded, "a table may have at most {most} files");
    Ok(())
}

/// Fails if one file has too many partition values, or too long ones.
pub(crate) fn check_partition(values: &[PartitionValue]) -> Result<()> {
    const MOST: usize = 4096;
    ensure!(values.len() <= MOST, LimitExceeded, "a file may have at most {MOST} partition values");
    let mut texts = values.iter().flat_map(|it| [&it.name].into_iter().chain(&it.value));
    texts.try_for_each(|text| check_name(text, "a partition value"))
}

impl ListedFile {
    /// Sorts files from the oldest to the newest. Without times, later paths count as newer.
    pub(super) fn age_key(&self) -> (Option<i64>, &[u8]) {
        (self.modified_nanos, &self.path)
    }

    /// Fails if its path or its token is too long.
    pub(crate) fn check(&self) -> Result<()> {
        const MOST: usize = 16 << 10;
        ensure!(self.path.len() <= MOST, LimitExceeded, "a path may have at most {MOST} bytes");
        check_name(&self.token, "a version token")
    }

    /// What names this version of the file in splits and caches: its token, or else its length and
    /// modification time. It is empty if the listing has neither, and for a local file, which is
    /// known by its identity.
    pub fn version(&self) -> Vec<u8> {
        match self.modified_nanos {
            Some(modified) if self.token.is_empty() && self.node.is_none() => {
                format!("{}-{modified}", self.length).into()
            }
            _ => self.token.clone(),
        }
    }
}
