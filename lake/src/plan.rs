//! Plans a query on whatever a path stands for: the whole way from a path and SQL to a [`Plan`].
//!
//! The listing leaves out the partitions that cannot match. If the planner turns out to need their
//! files, the table is listed whole and planned again.
//!
//! Most SQL can be read without knowing the table's columns. For the rest, such as `o.id`, the
//! index and the newest file are asked, and all files only to show that a name is absent. The plan
//! is given those answers again, so asking costs no request that the plan would have made as well.

use std::path::Path;
use std::sync::Arc;

use orcmeta::plan::{Column, TableColumn};
use orcmeta::table::listing::ListedFile;
use orcmeta::table::{self, FolderFilter, Plan, Query, Schemas, Table};
use orcmeta::tail::{Cache, Options, Tail};
use orcmeta::{Error, Result, Status};

use crate::index::{self, IndexPlace};
use crate::path::bytes;
use crate::perform::{Answers, Perform};
use crate::sql::{self, Filter, Found};
use crate::whereabouts::Whereabouts;
use crate::{list, open, resolve, s3};

/// What to plan, and how to read the table.
#[derive(Clone, Default)]
pub struct Request {
    pub query: Query,
    /// A WHERE clause, which takes the place of the query's predicate.
    pub sql: Option<String>,
    /// In `sql`, a column that no file has reads as NULL, and is no error.
    pub absent_as_null: bool,
    /// What is known of the table's columns, as [`sql::table_columns`] reads it from text.
    pub columns: Vec<TableColumn>,
    /// See [`Table::by_position`].
    pub by_position: bool,
    pub index: IndexPlace,
    pub options: Options,
    pub cache: Option<Cache>,
    /// Does the planner's operations, for a caller with its own way to the files.
    pub performer: Option<Arc<Perform>>,
}

/// A plan, and what it was made of.
pub struct Planned {
    /// The plan names files by their numbers in this table.
    pub table: Arc<Table>,
    /// With the predicate that the SQL came to.
    pub query: Query,
    pub plan: Plan,
    /// The conditions of the SQL that prune nothing.
    pub unknown: Vec<String>,
    /// The file's tail, if the path names one file and not a folder or a pattern.
    pub tail: Option<Tail>,
}

/// Why there is no plan, or no index.
#[derive(Clone, Debug)]
pub enum PlanError {
    /// The query cannot be read, or does not fit the table's columns.
    Query(Error),
    /// The table cannot be listed, or one of its files cannot be read.
    Table(Error),
}

impl From<Error> for PlanError {
    fn from(error: Error) -> Self {
        Self::Table(error)
    }
}

impl From<PlanError> for Error {
    fn from(failure: PlanError) -> Self {
        let (PlanError::Query(error) | PlanError::Table(error)) = failure;
        error
    }
}

type Outcome<T> = std::result::Result<T, PlanError>;

/// Plans `request` on a file, a folder, an S3 object or prefix, or a pattern.
pub fn plan(path: &Path, request: &Request) -> Outcome<Planned> {
    let path = resolve(path)?;
    let whereabouts = Whereabouts::of(&path)?;
    let plan_one = || {
        let (tail, token) = open::with_token(&path, &request.options)?;
        let file = ListedFile { path: bytes(&path).into(), token, ..ListedFile::default() };
        plan_tail(file, tail, &whereabouts, request)
    };
    // On S3 only a request can tell an object from a prefix, so the likelier one is tried first.
    if !s3::is_url(&path) {
        if path.metadata().is_ok_and(|found| !found.is_dir()) {
            return plan_one();
        }
    } else if bytes(&path).ends_with(b".orc") {
        match plan_one() {
            Err(PlanError::Table(error))
                if matches!(error.status(), Status::NotFound | Status::Empty) => {}
            planned => return planned,
        }
    }
    let mut is_one_file = false;
    let planned = plan_listed(request, |keep_folder| {
        let listing = list(&path, |folder| keep_folder(&whereabouts.in_full(folder)));
        is_one_file = matches!(&listing.files[..], [only] if only.as_path() == path);
        let mut table =
            Table::of_files(if is_one_file { Vec::new() } else { listing.into_files()? })?;
        table.index = index::location(&path, &request.index)?.filter(|_| !is_one_file);
        whereabouts.give_partitions(&mut table).map(|()| table)
    });
    if is_one_file { plan_one() } else { planned }
}

/// Plans `request` on one file whose `tail` is open. Nothing inside its stripes can be read if the
/// tail has no source, so the query's depth must then end at stripes.
pub fn plan_file(file: ListedFile, tail: Tail, request: &Request) -> Outcome<Planned> {
    plan_tail(file, tail, &Whereabouts::default(), request)
}

fn plan_tail(
    file: ListedFile,
    tail: Tail,
    whereabouts: &Whereabouts,
    request: &Request,
) -> Outcome<Planned> {
    let file = ListedFile { length: tail.summary().file_length, ..file };
    let planned = plan_listed(request, |_| {
        let mut table = Table::of_files(vec![file.clone()])?;
        table.set_tail(0, tail.clone())?;
        whereabouts.give_partitions(&mut table).map(|()| table)
    })?;
    Ok(Planned { tail: Some(tail), ..planned })
}

/// Plans `request` on a table that the caller lists, as a server does within its root.
///
/// `list` gives a table with its files and the place of its index, if it may have one. It should leave
/// out the folders that its argument refuses, and is called again if the plan needs those after all.
pub fn plan_listed(
    request: &Request,
    mut list: impl FnMut(&(dyn Fn(&[u8]) -> bool + Sync)) -> Result<Table>,
) -> Outcome<Planned> {
    let mut flow = Flow::new(request);
    flow.read_sql(None)?;
    let folders = FolderFilter::new(flow.query.predicate.clone(), &request.columns);
    let folders = folders.map_err(PlanError::Query)?;
    let table = list(&|folder| folders.keeps(folder))?;
    match flow.plan(table, folders.has_refused()) {
        Err(PlanError::Table(error)) if error.status() == Status::Incomplete => {
            flow.plan(list(&|_| true)?, false)
        }
        planned => planned,
    }
}

/// One request on its way to a plan.
struct Flow<'a> {
    request: &'a Request,
    query: Query,
    unknown: Vec<String>,
    /// Some conditions of the SQL are left out of `query` until more is known of the columns.
    needs_columns: bool,
    answers: Answers,
}

impl<'a> Flow<'a> {
    fn new(request: &'a Request) -> Self {
        let (query, unknown, mut answers) = (request.query.clone(), Vec::new(), Answers::default());
        answers.performer = request.performer.clone();
        Self { request, query, unknown, needs_columns: false, answers }
    }

    /// Reads the SQL with what is known of the table so far.
    fn read_sql(&mut self, known: Option<(&Table, &Schemas)>) -> Outcome<()> {
        let Some(text) = &self.request.sql else { return Ok(()) };
        let columns = |column: &Column| {
            declared(&self.request.columns, column)
                .or_else(|| known.map(|(table, schemas)| merged(table, schemas, column)))
                .unwrap_or(Found::NotYetKnown)
        };
        let Filter { predicate, unknown, needs_columns } =
            sql::parse_for(text, &columns, self.request.absent_as_null)
                .map_err(PlanError::Query)?;
        (self.query.predicate, self.unknown) = (Arc::new(predicate), unknown);
        self.needs_columns = needs_columns;
        Ok(())
    }

    fn plan(&mut self, mut table: Table, is_partial: bool) -> Outcome<Planned> {
        let Request { columns, by_position, options, cache, .. } = self.request;
        (table.columns, table.by_position) = (columns.clone(), *by_position);
        (table.options, table.cache, table.is_partial) = (*options, cache.clone(), is_partial);
        let table = Arc::new(table);
        for most_files in [1, usize::MAX] {
            if self.needs_columns {
                let schemas = self.answers.record(table::schemas(table.clone(), most_files))?;
                self.read_sql(Some((&table, &schemas)))?;
            }
        }
        if self.needs_columns {
            return Err(orcmeta::error!(
                Incomplete,
                "a column may be in a folder that was skipped"
            )
            .into());
        }
        let plan = self.answers.replay(table::plan(table.clone(), self.query.clone()));
        let plan = plan.map_err(|error| blame(error, &table))?;
        let (query, unknown) = (self.query.clone(), self.unknown.clone());
        Ok(Planned { table, query, plan, unknown, tail: None })
    }
}

/// What the caller has said of `column`, if that includes its type.
fn declared(columns: &[TableColumn], column: &Column) -> Option<Found> {
    let steps = column.steps();
    let is_it = |declared: &&TableColumn| {
        let own = declared.name.steps();
        own.len() == steps.len() && own.iter().zip(&steps).all(|(a, b)| a.eq_ignore_ascii_case(b))
    };
    columns.iter().find(is_it)?.value_type.map(Found::of_type)
}

/// What the files and partitions that have been seen say of `column`.
fn merged(table: &Table, schemas: &Schemas, column: &Column) -> Found {
    let in_files = schemas.found.iter().map(|schema| Found::in_schema(schema, column));
    let in_files = in_files.filter(|found| *found != Found::Absent);
    match in_files.reduce(|one, other| if one == other { one } else { Found::Untyped }) {
        _ if is_partition_key(table, column) => Found::Untyped,
        Some(found) => found,
        None if schemas.is_complete && !table.is_partial => Found::Absent,
        None => Found::NotYetKnown,
    }
}

fn is_partition_key(table: &Table, column: &Column) -> bool {
    let [name] = &column.steps()[..] else { return false };
    let mut first = 0;
    let folders = table.files().chunk_by(|a, b| a.as_path().parent() == b.as_path().parent());
    folders.into_iter().any(|files| {
        let values = table.partition(first);
        first += files.len() as u32;
        values.iter().any(|value| value.name.eq_ignore_ascii_case(name))
    })
}

/// Whose fault it is that the planner failed.
pub(crate) fn blame(error: Error, table: &Table) -> PlanError {
    let has_vanished =
        |file: &ListedFile| !table.is_confined && file.node.is_some() && !file.as_path().exists();
    match error.status() {
        Status::NotFound if table.files().iter().any(has_vanished) => PlanError::Table(error),
        Status::NotFound | Status::InvalidArgument | Status::Ambiguous => PlanError::Query(error),
        _ => PlanError::Table(error),
    }
}
