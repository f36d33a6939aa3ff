//! Takes a census of a table: a summary of what its files hold.
//!
//! It merges the files' schemas into the table's columns and notes how each schema differs. It adds
//! up rows, bytes and trusted statistics for the whole table, for each partition or for each file.
//! Like a plan it is a [`Job`](super::Job), takes what it can from the index, and reads the other
//! files.
//!
//! `reading` fetches what is needed of each file, `tally` adds that up, and `columns` merges the
//! schemas. `figures` has the arithmetic of counts and bounds, and [`Clustering`] is worked out
//! from a finished census.
//!
//! No C function reaches this module, so it is not in the shared library.

mod clustering;
mod columns;
mod figures;
mod reading;
mod tally;

pub use clustering::{Clustering, Overlap};
pub use figures::{Certainty, Extreme, Figures, Sizes, Values};
pub use reading::census;

use super::IndexUse;
use crate::plan::{Column, PartitionValue};

/// What a census is to find out. Files, bytes, rows and schemas are always counted.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Question {
    /// The columns to report on, each with the fields beneath it. None stands for all.
    pub columns: Vec<Column>,
    pub grouping: Grouping,
    /// A file of fewer bytes counts as small.
    pub small_bytes: u64,
    /// Fills in [`Figures::values`].
    pub values: bool,
    /// Fills in [`Figures::values`] and [`Figures::stripes`]. The grouping must be by file.
    pub stripes: bool,
    /// Fills in [`Figures::sizes`], for which the footer of every stripe is read.
    pub sizes: bool,
}

/// Which files are added up together.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Grouping {
    #[default]
    Table,
    /// Those with the same values of these partition keys, or with no key named, of all keys.
    Partition(Vec<Vec<u8>>),
    File,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Census {
    /// The chosen columns that have one value in each row, so none within a list or a map. A struct
    /// comes before its fields.
    pub columns: Vec<Field>,
    /// The distinct schemas, that of the newest file first.
    pub schemas: Vec<Variant>,
    /// Files in the order of the listing, or partitions in the order of their values.
    pub groups: Vec<Group>,
    /// Files of an ACID table that a later folder replaces. No other figure includes them.
    pub superseded_files: u64,
    /// The table has ACID files. Rows and values are then counted as they were written, although
    /// some may since have been deleted, so every figure about them is at best a bound.
    pub is_acid: bool,
    pub index: IndexUse,
}

/// A column of the table.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Field {
    /// As the newest file that has the column calls it.
    pub path: Vec<u8>,
    /// Its type in that file, unless another file has a wider one.
    pub type_name: Vec<u8>,
    /// It is a field of a struct that is among the census's columns too.
    pub is_nested: bool,
}

/// One of the schemas that the table's files have.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variant {
    pub type_string: Vec<u8>,
    pub differences: Vec<Difference>,
}

/// One way in which a schema differs from the table's columns.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Difference {
    /// Its place in [`Census::columns`].
    pub column: u32,
    pub drift: Drift,
    /// The type or the name that the schema has instead, or the name of the column that it follows.
    pub found: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Drift {
    Absent = 1,
    Type = 2,
    /// It has the same Iceberg field id under another name, or the name in another letter case.
    Name = 3,
    /// It follows a column that it precedes in the newest file, which misleads readers by position.
    Order = 4,
}

/// The sums over some files.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Group {
    /// The file's path, if the grouping is by file.
    pub path: Vec<u8>,
    /// The file's place in [`Census::schemas`], if the grouping is by file.
    pub schema: u32,
    /// The partition values that the files were grouped by, or all those of the one file.
    pub partition: Vec<PartitionValue>,
    pub totals: Totals,
    /// One for each of the census's columns, or none if the question asks for no figures.
    pub figures: Vec<Figures>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    pub files: u64,
    pub small_files: u64,
    pub bytes: u64,
    pub rows: u64,
    pub stripes: u64,
    /// This and the next two are counted only if the question asks for sizes.
    pub tail_bytes: u64,
    pub stripe_footer_bytes: u64,
    /// The streams of all columns, chosen or not.
    pub streams: Sizes,
}

impl Totals {
    /// A footer can claim any number of rows, so sums stop at the largest number.
    pub fn add(&mut self, other: &Self) {
        self.files += other.files;
        self.small_files += other.small_files;
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.rows = self.rows.saturating_add(other.rows);
        self.stripes = self.stripes.saturating_add(other.stripes);
        self.tail_bytes = self.tail_bytes.saturating_add(other.tail_bytes);
        self.stripe_footer_bytes =
            self.stripe_footer_bytes.saturating_add(other.stripe_footer_bytes);
        self.streams.add(&other.streams);
    }
}

impl Census {
    /// The sums over all groups.
    pub fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        self.groups.iter().for_each(|group| totals.add(&group.totals));
        totals
    }
}
