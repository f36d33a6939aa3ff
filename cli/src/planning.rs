//! What `prune` and `splits` share: the arguments of a plan, and what is said about any plan.

use std::io::{self, Write};
use std::path::PathBuf;

use orcmeta::Quoted;
use orcmeta::plan::{Column, RowRange};
use orcmeta::table::listing::ListedFile;
use orcmeta::table::{Depth, FilePlan, IndexUse, Query};
use orcmeta_lake::{IndexPlace, Planned, Request, sql};
use serde::Serialize;

use crate::failure::{Failure, Outcome, warn};
use crate::input::Input;
use crate::output::text::{count, counted, escaped};
use crate::output::{Out, paragraph};

const HEADING: &str = "Planning";

/// `#[command(flatten)]` it.
#[derive(clap::Args)]
#[command(mut_arg("file", file_or_table))]
pub struct Planning {
    #[command(flatten)]
    pub input: Input,
    /// A SQL condition, such as "day >= '2024-01-05' AND city IN ('Oslo', 'Bern')"
    #[arg(long = "where", value_name = "SQL", allow_hyphen_values = true)]
    condition: Option<String>,
    /// Read a column that no file has as NULL, instead of failing
    #[arg(long, requires = "condition", help_heading = HEADING)]
    absent_as_null: bool,
    /// The types of some or all of the table's columns, such as "id bigint, dt date"
    #[arg(long, value_name = "COLUMNS", help_heading = HEADING)]
    schema: Option<String>,
    /// --schema lists the columns in their order, by which they are found whatever a file calls them
    #[arg(long, requires = "schema", help_heading = HEADING)]
    by_position: bool,
    /// How far down to plan
    #[arg(long, value_enum, ignore_case = true, default_value_t, help_heading = HEADING)]
    depth: TypedDepth,
    #[command(flatten)]
    index: IndexChoice,
}

/// Rewords the FILE argument for a command that takes a table too.
pub fn file_or_table(file: clap::Arg) -> clap::Arg {
    file.value_name("PATH")
        .value_hint(clap::ValueHint::AnyPath)
        .help("An ORC file or a table's folder: a path, a pattern or s3://BUCKET/KEY")
}

/// The arguments that say which index a table is read with.
#[derive(clap::Args)]
pub struct IndexChoice {
    /// Where the table's index is [default: TABLE/_orcmeta]
    #[arg(long, value_name = "FOLDER", help_heading = "Reading", conflicts_with = "server")]
    index: Option<PathBuf>,
    /// Read the files themselves, even if there is an index
    #[arg(long, conflicts_with = "index", help_heading = "Reading")]
    no_index: bool,
}

impl IndexChoice {
    pub fn place(&self) -> IndexPlace {
        if self.no_index { IndexPlace::Nowhere } else { index_place(&self.index) }
    }
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum TypedDepth {
    /// Partition values and the statistics of whole files
    #[value(alias = "file")]
    Files,
    /// Also the statistics of stripes, so that only tails are read
    #[value(alias = "stripe")]
    Stripes,
    /// Also row indexes and Bloom filters
    #[default]
    #[value(aliases = ["row-group", "row_groups", "rowgroups", "groups"])]
    RowGroups,
}

impl Planning {
    /// Plans `query` under the condition, and warns of whatever made the plan other than expected.
    pub fn plan(&self, query: Query) -> Outcome<Planned> {
        let depth = match self.depth {
            TypedDepth::Files => Depth::Files,
            TypedDepth::Stripes => Depth::Stripes,
            TypedDepth::RowGroups => Depth::RowGroups,
        };
        if query.columns.is_some() && depth < Depth::RowGroups {
            return Err(Failure::usage(
                "the bytes of columns are known only at --depth row-groups",
            ));
        }
        let columns = self.schema.as_deref().map(sql::table_columns).transpose();
        let mut columns =
            columns.map_err(|error| Failure::usage(error.within("--schema")))?.unwrap_or_default();
        let top_level = columns.iter_mut().filter(|column| column.name.steps().len() == 1);
        for (position, column) in (0..).zip(top_level) {
            column.position = self.by_position.then_some(position);
        }
        let planned = self.input.plan(Request {
            query: Query { depth, ..query },
            sql: self.condition.clone(),
            absent_as_null: self.absent_as_null,
            columns,
            by_position: self.by_position,
            index: self.index.place(),
            ..Request::default()
        })?;
        for condition in &planned.unknown {
            let condition = Quoted(condition.as_bytes());
            warn(format_args!("statistics cannot decide {condition}; it may be true for any row"));
        }
        let lacks = if planned.tail.is_some() { "the file has no" } else { "no file has a" };
        for column in &planned.plan.absent_columns {
            warn(format_args!("{lacks} column {}, so it reads as NULL", Quoted(&name(column))));
        }
        warn_of_index(&planned.plan.index);
        Ok(planned)
    }
}

pub fn warn_of_index(index: &IndexUse) {
    for problem in &index.problems {
        warn(format_args!(
            "part or all of the index was passed over: {problem}; `orcmeta index` mends it"
        ));
    }
}

/// Says how many of a table's `files` its index `covered`.
pub fn print_coverage(out: &mut Out, covered: u64, files: u64) -> io::Result<()> {
    match covered {
        0 => writeln!(out, "No file was covered by an index."),
        _ => writeln!(out, "The index covered {} of {}.", count(covered), counted(files, "file")),
    }
}

pub fn index_place(folder: &Option<PathBuf>) -> IndexPlace {
    folder.clone().map_or(IndexPlace::Usual, IndexPlace::At)
}

/// The columns that `lists` name. Each list holds paths, `#ID`s or `*`, between commas.
pub fn columns(lists: &[String]) -> Outcome<Option<Vec<Column>>> {
    let column = |name: &str| match name.strip_prefix('#').and_then(|id| id.parse().ok()) {
        _ if name == "*" => Column::Id(0),
        Some(id) => Column::Id(id),
        None => Column::path(name),
    };
    let mut columns = Vec::new();
    for list in lists {
        let before = columns.len();
        columns.extend(sql::column_names(list).map(column));
        if columns.len() == before {
            return Err(Failure::usage(format_args!("{list:?} names no column")));
        }
    }
    Ok(Some(columns).filter(|columns| !columns.is_empty()))
}

/// A column's name, without the quotes that a path needs around some.
pub fn name(column: &Column) -> Vec<u8> {
    match &column.steps()[..] {
        [only] => only.clone(),
        _ => column.text(),
    }
}

/// The members that the JSON of every plan has.
#[derive(Serialize)]
pub struct Circumstances<'a> {
    file_count: u64,
    skipped_folders: bool,
    indexed_files: u64,
    index_problems: Vec<String>,
    absent_columns: Vec<String>,
    unknown_conditions: &'a [String],
    #[serde(skip)]
    superseded_files: u64,
}

impl<'a> Circumstances<'a> {
    pub fn of(planned @ Planned { table, plan, unknown, .. }: &'a Planned) -> Self {
        let name = |column| String::from_utf8_lossy(&name(column)).into_owned();
        Self {
            file_count: plan.file_count,
            skipped_folders: table.is_partial,
            indexed_files: plan.index.covered,
            index_problems: plan.index.problems.iter().map(ToString::to_string).collect(),
            absent_columns: plan.absent_columns.iter().map(name).collect(),
            unknown_conditions: unknown,
            superseded_files: superseded_files(planned),
        }
    }

    /// Says how much of a table was listed, and how much of that its index covered.
    pub fn print(&self, out: &mut Out) -> io::Result<()> {
        if self.skipped_folders {
            writeln!(out, "Partitions that cannot match were not listed.")?;
        }
        if self.superseded_files > 0 {
            paragraph(out, &superseded_note(self.superseded_files))?;
        }
        print_coverage(out, self.indexed_files, self.file_count)
    }
}

/// How many of the planned files a later folder of their ACID table replaces.
pub fn superseded_files(planned: &Planned) -> u64 {
    files(planned).filter(|(listed, _)| listed.is_superseded).count() as u64
}

pub fn superseded_note(files: u64) -> String {
    let files = counted(files, "superseded file");
    format!("That includes {files}, which a later ACID folder replaces if it was committed.")
}

/// The path of a planned file for people, marked if the file is superseded.
pub fn shown_path(file: &ListedFile) -> String {
    [&*escaped(&file.path), if file.is_superseded { " (superseded)" } else { "" }].concat()
}

/// Each file that has rows to read, as it was listed and as it is planned.
pub fn files(planned: &Planned) -> impl Iterator<Item = (&ListedFile, &FilePlan)> {
    planned.plan.files.iter().map(|file| (&planned.table.files()[file.file as usize], file))
}

/// The `[first, end)` pairs of `rows`, with those that adjoin made one.
pub fn row_ranges(rows: &[RowRange]) -> Vec<[u64; 2]> {
    let runs = rows.chunk_by(|before, after| before.end_row == after.first_row);
    runs.map(|run| [run[0].first_row, run[run.len() - 1].end_row]).collect()
}

/// `7`, or `2-5` for a run that ends before 6.
pub fn span([first, end]: [u64; 2]) -> String {
    if end > first + 1 { format!("{first}-{}", end - 1) } else { first.to_string() }
}
