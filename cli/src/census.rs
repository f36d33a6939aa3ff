//! What `stats` and `schema` share when they are asked about a table: the arguments of a census,
//! and what is said about any census.

use std::io;

use orcmeta::Status;
use orcmeta::plan::{Column, PartitionValue};
use orcmeta::table::census::{Census, Group, Question};
use orcmeta::table::same_name;
use orcmeta::tail::{Options, Tail};
use serde::Serialize;
use serde_json::Value;

use crate::failure::{Failure, Outcome, warn};
use crate::input::Input;
use crate::output::Out;
use crate::output::text::{self, counted};
use crate::planning::{self, IndexChoice};

/// `#[command(flatten)]` it.
#[derive(clap::Args)]
#[command(mut_arg("file", planning::file_or_table))]
pub struct Subject {
    #[command(flatten)]
    pub input: Input,
    /// Only these columns and what is beneath them: names, dotted paths or ids, between commas
    #[arg(short, long, visible_alias = "column", value_name = "NAMES")]
    pub columns: Vec<String>,
    #[command(flatten)]
    index: IndexChoice,
}

/// What a path has turned out to be.
pub enum Found {
    File(Tail),
    Table(Census),
}

impl Subject {
    /// The file's tail or, if the path names a table, the answer to `question`.
    pub fn find(&self, options: Options, question: Question) -> Outcome<Found> {
        if self.input.is_local_folder() {
            return self.census(question).map(Found::Table);
        }
        // On S3 and through a server, only a request can tell a file from a folder.
        let error = match self.input.open_part(false, options) {
            Ok(tail) => return Ok(Found::File(tail)),
            Err(error) => error,
        };
        if !matches!(
            error.status(),
            Status::InvalidArgument | Status::Ambiguous | Status::NotFound | Status::Empty
        ) || !self.input.may_be_table()
        {
            return Err(error.into());
        }
        // Where there is no table either, what is wrong with the file is the better explanation.
        match self.census(question) {
            Err(Failure::Library(none)) if none.status() == Status::NotFound => Err(error.into()),
            Ok(census) if census.totals().files == 0 => Err(error.into()),
            census => census.map(Found::Table),
        }
    }

    /// Answers `question` about the chosen columns, unless it names its own. It warns of whatever made
    /// the answer other than expected.
    pub fn census(&self, mut question: Question) -> Outcome<Census> {
        if question.columns.is_empty() {
            let chosen = planning::columns(&self.columns)?;
            question.columns = chosen.filter(|it| !it.contains(&Column::Id(0))).unwrap_or_default();
        }
        let census = self.input.census(question, &self.index.place())?;
        planning::warn_of_index(&census.index);
        if census.is_acid {
            warn(format_args!(
                "in an ACID table, rows are counted as written, taking every write as committed: \
                 deleted rows are not taken off, and {} left out",
                counted(census.superseded_files, "superseded file"),
            ));
        }
        Ok(census)
    }
}

/// The members that the JSON of every census has.
#[derive(Serialize)]
pub struct Head {
    pub files: u64,
    bytes: u64,
    rows: u64,
    rows_mark: &'static str,
    stripes: u64,
    superseded_files: u64,
    indexed_files: u64,
    index_problems: Vec<String>,
}

impl Head {
    pub fn of(census: &Census) -> Self {
        let totals = census.totals();
        Self {
            files: totals.files,
            bytes: totals.bytes,
            rows: totals.rows,
            rows_mark: rows_mark(census),
            stripes: totals.stripes,
            superseded_files: census.superseded_files,
            indexed_files: census.index.covered,
            index_problems: census.index.problems.iter().map(ToString::to_string).collect(),
        }
    }

    /// Says how much of the table its index covered.
    pub fn print_coverage(&self, out: &mut Out) -> io::Result<()> {
        planning::print_coverage(out, self.indexed_files, self.files)
    }
}

pub fn rows_mark(census: &Census) -> &'static str {
    if census.is_acid { "bound" } else { "exact" }
}

/// The partition keys of all groups, each once in any letter case.
pub struct Keys<'a>(Vec<&'a [u8]>);

impl<'a> Keys<'a> {
    pub fn of(census: &'a Census) -> Self {
        let mut keys = Vec::<&[u8]>::new();
        for value in census.groups.iter().flat_map(|group| &group.partition) {
            if !keys.iter().any(|key| same_name(key, &value.name)) {
                keys.push(&value.name[..]);
            }
        }
        Self(keys)
    }

    pub fn titles(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|key| String::from_utf8_lossy(key).into_owned())
    }

    /// The keys, and then the `others` members of a record. A key that is named like one of those
    /// gets `partition_` before it.
    pub fn before(&self, others: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
        let others = Vec::from_iter(others.into_iter().map(|name| name.to_string()));
        let is_taken = |key: &str| others.iter().any(|name| name.eq_ignore_ascii_case(key));
        let keys =
            self.titles().map(|key| if is_taken(&key) { format!("partition_{key}") } else { key });
        keys.chain(others.iter().cloned()).collect()
    }

    /// The group's value of each key. `None` is NULL, or a key that its folders lack.
    pub fn values<'b>(&self, group: &'b Group) -> impl Iterator<Item = Option<&'b [u8]>> {
        self.0.iter().map(|&key| {
            group.partition.iter().rfind(|it| same_name(&it.name, key))?.value.as_deref()
        })
    }

    /// The same as the start of a record.
    pub fn record(&self, group: &Group) -> Vec<Value> {
        self.values(group).map(|value| value.map_or(Value::Null, string)).collect()
    }
}

/// Bytes as a JSON string.
pub fn string(bytes: &[u8]) -> Value {
    String::from_utf8_lossy(bytes).into()
}

/// A partition value for people.
pub fn shown(value: Option<&[u8]>) -> String {
    value.map_or("NULL".into(), |value| text::escaped(value).into())
}

/// Such as `dt=2027-01-01/region=NULL`.
pub fn label(partition: &[PartitionValue]) -> String {
    let step =
        |it: &PartitionValue| format!("{}={}", text::escaped(&it.name), shown(it.value.as_deref()));
    Vec::from_iter(partition.iter().map(step)).join("/")
}
