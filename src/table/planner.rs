//! Plans a query on a table: from a listing to files, stripes, row ranges and the bytes to read.
//!
//! Partition values drop files before any is opened. The rest are planned side by side, each by
//! [`file`](super::file), so the job names the reads of all of them at once. A file is bound as
//! soon as its tail is there, unless it has field ids or no real names: then the table's newest
//! files are asked first what the query's names mean.

use std::hash::Hash;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::future::try_join;
use futures_util::stream::{self, FuturesUnordered, StreamExt};
use xxhash_rust::xxh3::{Xxh3Default, xxh3_128};

use super::binding::{Binder, Bound};
use super::file::FilePlanner;
use super::indexed::Indexed;
use super::job::{Io, Job};
use super::names::{Found, Names, Question, is_positional};
use super::open::OpenFile;
use super::output::Output;
use super::partition::Partitions;
use super::schemas::FILES_AT_ONCE;
use super::{Plan, Query, Table};
use crate::memory::{Gather, Grow};
use crate::plan::prune::Zones;
use crate::plan::{Column, Predicate};
use crate::sort::sort_by_key;
use crate::tail::{Schema, Tail};
use crate::{Error, Result, cancel, ensure, error};

/// Starts planning `query` on `table`. [`Job::run`] finishes it where the files are local.
///
/// The job fails with a file's path if that file cannot be read, and with `NotFound` if the query
/// names a column that no file has.
pub fn plan(table: impl Into<Arc<Table>>, query: Query) -> Job<Plan> {
    let (table, query) = (table.into(), Arc::new(query));
    Job::new(move |io| {
        let (table, query) = (table.clone(), query.clone());
        async move {
            let mut planner = Planner::new(io, table, query.try_clone()?)?;
            // Aggregates without a filter are answered by the statistics of whole files.
            let Query { aggregates, predicate, .. } = &planner.query;
            let reads_ahead = aggregates.is_none() || predicate.leaves()?.next().is_some();
            planner.index = Indexed::open(&planner.io, &planner.table, reads_ahead).await?;
            planner.run().await
        }
    })
}

/// What the planning of all files shares.
pub(super) struct Planner {
    pub io: Io,
    pub table: Arc<Table>,
    pub query: Query,
    pub partitions: Partitions,
    pub index: Indexed,
    /// Tells a worker whether its predicate is the one that its split was planned with.
    pub filter_hash: u64,
    /// The files advance one at a time within a job. The locks only let the job move between
    /// threads.
    binder: Mutex<Binder>,
    output: Mutex<Output>,
    survey: Mutex<Survey>,
}

/// How far the table's files have been asked what the query's names mean.
#[derive(Default)]
struct Survey {
    /// The files that are yet to be asked, the newest last.
    unasked: Option<Vec<u32>>,
    /// The schema of some file, with real names if any has them.
    example: Option<Schema>,
}

impl Survey {
    fn note(&mut self, schema: &Schema) {
        self.example.take_if(|example| is_positional(example));
        self.example.get_or_insert_with(|| schema.clone());
    }
}

/// A file that cannot be bound until a question has been answered. It is closed meanwhile if too
/// much is open.
type Waiting = (u32, Option<OpenFile>, Question);

pub(super) fn locked<T>(value: &Mutex<T>) -> MutexGuard<'_, T> {
    value.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Planner {
    fn new(io: Io, table: Arc<Table>, mut query: Query) -> Result<Self> {
        table.check()?;
        let has_splits = query.splits.is_some() || table.split().is_some();
        let filter_hash = if has_splits { hash_of(&query.predicate)? } else { 0 };
        if let Some(shorter) = query.predicate.with_lists()? {
            query.predicate = Arc::new(shorter);
        }
        let names = Names::of_query(&query, &table.columns)?;
        let partitions = Partitions::of(&table, &names, &query.predicate)?;
        if query.aggregates.is_some() {
            let acid = table.files().iter().find(|file| file.acid_part().is_some());
            acid.map_or(Ok(()), |file| Err(acid_refusal().at(file.as_path())))?;
        }
        // If a path has one key twice, the inner folder counts. A partial listing may have skipped
        // the outer folder without seeing the inner one, so the whole listing is needed.
        ensure!(!table.is_partial || !partitions.repeats_key, Incomplete, "{NEEDS_WHOLE_LISTING}");
        let output = Mutex::new(Output::new(&query, table.tail_options().max_result_bytes)?);
        let binder = Mutex::new(Binder::new(names));
        Ok(Self {
            io,
            table,
            query,
            partitions,
            filter_hash,
            binder,
            output,
            index: Indexed::default(),
            survey: Mutex::default(),
        })
    }

    pub fn binder(&self) -> MutexGuard<'_, Binder> {
        locked(&self.binder)
    }

    pub fn output(&self) -> MutexGuard<'_, Output> {
        locked(&self.output)
    }

    async fn run(self) -> Result<Plan> {
        let files = (0..self.table.files().len() as u32).filter(|&file| !self.is_empty(file));
        let kept = files.clone().filter(|&file| self.partitions.may_match(file)).try_vec()?;
        let mut passed = files.filter(|&file| !self.partitions.may_match(file)).try_vec()?;
        self.plan_files(&kept).await?;

        // If a file has a column with the name of a partition key, engines disagree on which value
        // counts. So partition values rule files out only if at least one file has been opened, and
        // none of those opened has such a column.
        let has_passed = !passed.is_empty() || self.table.is_partial;
        if has_passed && !self.binder().has_sample && self.may_have_twin() {
            ensure!(!passed.is_empty(), Incomplete, "{NEEDS_WHOLE_LISTING}");
            let newest = passed.iter().copied().max_by_key(|&file| self.age_key(file));
            self.plan_files(newest.as_slice()).await?;
            passed.retain(|&file| Some(file) != newest);
            self.settle_passed(&passed).await?;
        } else if has_passed {
            self.settle_passed(&passed).await?;
        }

        let absent_columns = self.absent_columns().await?;
        self.binder().check_literals()?;
        let output = self.output.into_inner().unwrap_or_else(PoisonError::into_inner);
        let file_count = self.table.files().len() as u64;
        let index = std::mem::take(&mut *locked(&self.index.outcome));
        Ok(Plan { file_count, absent_columns, index, ..output.finish(&self.query)? })
    }

    /// Whether a file's column could stand in for a partition value that the predicate tests.
    fn may_have_twin(&self) -> bool {
        let names = &self.binder().names;
        let is_key = |number| self.table.is_partial || self.partitions.is_key(number);
        names.iter().enumerate().any(|(number, name)| is_key(number) && !name.is_partition_only())
    }

    /// Whether any file in the index, listed or not, has a column that is named like a key.
    fn index_has_twin(&self) -> bool {
        let binder = self.binder();
        let keys =
            binder.names.iter().enumerate().filter(|(number, _)| self.partitions.is_key(*number));
        keys.into_iter().any(|(_, name)| {
            let has_it = |schema| matches!(name.find(schema, false), Ok(Found::Column(_)));
            self.index.all_schemas.iter().any(has_it)
        })
    }

    /// Deals with the `files` that partition values ruled out. They are planned after all if some
    /// file has a column named like a partition key. Otherwise they are only explained, if the
    /// query asks for that.
    async fn settle_passed(&self, files: &[u32]) -> Result<()> {
        if self.binder().has_twin || self.index_has_twin() {
            ensure!(!self.table.is_partial, Incomplete, "{NEEDS_WHOLE_LISTING}");
            return self.plan_files(files).await;
        }
        for &file in files.iter().filter(|_| self.query.explain) {
            let program = self.partitions.outcome(file).program(&self.query.predicate)?;
            let causes = program.causes(Zones::new(&[]), 0)?;
            self.output().explain(self, None, (file, None, None), &causes, Zones::new(&[]), 0)?;
        }
        Ok(())
    }

    async fn plan_files(&self, files: &[u32]) -> Result<()> {
        let (covered, others) = self.index.divide(self, files).await?;
        let (returned, ()) = try_join(covered.plan(self), self.plan_directly(&others)).await?;
        self.plan_directly(&returned).await
    }

    /// Plans files by their own tails.
    async fn plan_directly(&self, files: &[u32]) -> Result<()> {
        let (mut files, mut waiting) = (files.iter().copied(), Vec::<Waiting>::new());
        loop {
            // Once a file has to wait, no more are begun, so that few are held in memory.
            let must_wait = AtomicBool::new(false);
            let reopened =
                std::mem::take(&mut waiting).into_iter().map(|(number, file, _)| (number, file));
            let unopened =
                std::iter::from_fn(|| (!must_wait.load(Relaxed)).then(|| files.next())?);
            let mut next = reopened.chain(unopened.map(|number| (number, None)));
            let (mut running, mut room) =
                (FuturesUnordered::new(), self.table.tail_options().max_result_bytes);
            loop {
                // A local file is planned to its end at once, so there is no point in beginning
                // two.
                while running.len() < self.query.max_open_files
                    && let Some((number, file)) = next.next()
                {
                    running.push(self.plan_file(number, file));
                    if self.table.files()[number as usize].node.is_some() {
                        break;
                    }
                }
                let Some(outcome) = running.next().await else { break };
                if let Some((number, file, question)) = outcome? {
                    let bytes = file.as_ref().map_or(0, |file| file.tail.memory_bytes() as u64);
                    room = room.saturating_sub(bytes);
                    waiting.try_push((number, file.filter(|_| room > 0), question))?;
                }
                must_wait.store(!waiting.is_empty(), Relaxed);
            }
            if waiting.is_empty() {
                return Ok(());
            }
            for question in [Question::FieldId, Question::Position] {
                if waiting.iter().any(|file| file.2 == question) {
                    self.ask(question, &waiting).await?;
                }
            }
        }
    }

    /// Plans one file, or gives it back if it has to wait.
    async fn plan_file(&self, number: u32, file: Option<OpenFile>) -> Result<Option<Waiting>> {
        let work = async {
            cancel::check()?;
            let file = match file {
                Some(file) => file,
                None => OpenFile::open(&self.io, &self.table, number).await?,
            };
            match self.bind(number, schema_hash(&file.tail), || file.tail.schema().cloned())? {
                Ok(bound) => FilePlanner::new(self, number, bound).plan(file).await.map(|()| None),
                Err(question) => Ok(Some((number, Some(file), question))),
            }
        };
        work.await.map_err(|error| self.in_file(number, error))
    }

    /// Whether file `number` has no bytes, so that it is passed over, as engines do.
    fn is_empty(&self, number: u32) -> bool {
        self.table.files()[number as usize].length == 0
            && self
                .table
                .extra(number)
                .is_none_or(|extra| extra.tail.is_none() && extra.split.is_none())
    }

    pub fn in_file(&self, number: u32, error: Error) -> Error {
        let file = &self.table.files()[number as usize];
        if file.path.is_empty() { error } else { error.at(file.as_path()) }
    }

    /// The query as it is bound to file `number`, or the question that has to be answered first.
    /// `hash` stands for the file's schema, which `schema` is asked for only if it is a new one.
    pub fn bind(
        &self,
        number: u32,
        hash: u128,
        schema: impl FnOnce() -> Result<Schema>,
    ) -> Result<std::result::Result<Arc<Bound>, Question>> {
        let key = (hash, self.partitions.id(number));
        if let Some(bound) = self.binder().get(key) {
            return Ok(Ok(bound));
        }
        let schema = schema()?;
        locked(&self.survey).note(&schema);
        if let Some(question) =
            Names::question_for(&schema).filter(|&question| self.is_open(question))
        {
            return Ok(Err(question));
        }
        ensure!(
            self.query.aggregates.is_none() || !schema.is_acid(),
            Unavailable,
            "{}",
            acid_refusal()
        );
        let outcome = self.partitions.outcome(number);
        self.binder().bind(key, &self.table, &self.query, &schema, outcome).map(Ok)
    }

    /// As [`Planner::bind`], but it waits for the answer to any question.
    pub async fn bind_now(&self, number: u32, hash: u128, schema: &Schema) -> Result<Arc<Bound>> {
        loop {
            let bound = self.bind(number, hash, || Ok(schema.clone()));
            match bound.map_err(|error| self.in_file(number, error))? {
                Ok(bound) => return Ok(bound),
                Err(question) => self.ask(question, &[]).await?,
            }
        }
    }

    /// Whether files that have not been asked yet may change the answer to `question`.
    fn is_open(&self, question: Question) -> bool {
        let has_asked_all = locked(&self.survey).unasked.as_ref().is_some_and(Vec::is_empty);
        // Partition keys are exempt: files seldom have such a column, so every file would be opened
        // in vain. A key's field id is still needed if some files lie outside its partitions.
        let is_exempt = |name| match question {
            Question::FieldId => self.partitions.is_key_everywhere(name),
            _ => self.partitions.is_key(name),
        };
        !has_asked_all && self.binder().names.is_open(question, is_exempt)
    }

    fn age_key(&self, number: u32) -> (Option<i64>, &[u8]) {
        self.table.files()[number as usize].age_key()
    }

    /// Asks the table's files, the newest first, until `question` is answered. One file nearly
    /// always does, so the batches start small. The files that are `open` are not read again.
    async fn ask(&self, question: Question, open: &[Waiting]) -> Result<()> {
        let mut batch_size = 1;
        while self.is_open(question) {
            ensure!(!self.table.is_partial, Incomplete, "{NEEDS_WHOLE_LISTING}");
            let batch = {
                let mut survey = locked(&self.survey);
                let unasked = match &mut survey.unasked {
                    Some(unasked) => unasked,
                    unset => {
                        let files = 0..self.table.files().len() as u32;
                        let mut files = files.filter(|&file| !self.is_empty(file)).try_vec()?;
                        sort_by_key(&mut files, |&file| self.age_key(file))?;
                        unset.insert(files)
                    }
                };
                unasked.drain(unasked.len().saturating_sub(batch_size)..).rev().try_vec()?
            };
            let read = |number: u32| self.schema_of(number, open);
            let mut schemas = stream::iter(batch).map(read).buffered(batch_size);
            while let Some(schema) = schemas.next().await.transpose()? {
                let mut binder = self.binder();
                binder.names.learn(&schema);
                binder.table_columns = None;
                drop(binder);
                locked(&self.survey).note(&schema);
            }
            batch_size = (batch_size * 16).min(self.query.max_open_files).min(FILES_AT_ONCE);
        }
        Ok(())
    }

    async fn schema_of(&self, number: u32, open: &[Waiting]) -> Result<Schema> {
        cancel::check()?;
        if let Some(schema) = self.index.schema(number) {
            return Ok(schema.clone());
        }
        let schema = match open.iter().find(|file| file.0 == number) {
            Some((_, Some(file), _)) => file.tail.schema().cloned(),
            _ => OpenFile::open(&self.io, &self.table, number)
                .await
                .and_then(|file| file.tail.schema().cloned()),
        };
        schema.map_err(|error| self.in_file(number, error))
    }

    /// The names that no file has. Unless the predicate reads those as NULL, the first is an error.
    async fn absent_columns(&self) -> Result<Vec<Column>> {
        // If every file has been bound, every file has been asked.
        let has_bound_all = !self.table.is_partial
            && (0..self.table.files().len() as u32).all(|file| self.partitions.may_match(file));
        if !has_bound_all {
            self.ask(Question::Existence, &[]).await?;
        }
        let (binder, survey) = (self.binder(), locked(&self.survey));
        let Some(example) = &survey.example else { return Ok(Vec::new()) };
        let names = binder.names.iter().enumerate();
        let absent =
            names.filter(|(number, name)| !name.exists && !self.partitions.is_key(*number));
        let mut columns = Vec::new();
        for (_, name) in absent {
            let may_be_null = self.query.predicate.absent_columns_are_null
                && name.key.check_absent(example).is_ok();
            if !may_be_null {
                let error = name.missing_from(example);
                return Err(if self.table.files().len() == 1 {
                    self.in_file(0, error)
                } else {
                    error
                });
            }
            columns.try_push(name.key.clone())?;
        }
        Ok(columns)
    }
}

const NEEDS_WHOLE_LISTING: &str = "the plan needs the files that the listing passed over; list all";

fn acid_refusal() -> Error {
    error!(
        Unavailable,
        "the rows of an ACID table are events, which other files may update or delete"
    )
}

/// Files whose stored types are the same bytes have the same hash.
pub(super) fn schema_hash(tail: &Tail) -> u128 {
    xxh3_128(tail.footer().types.fields(tail.footer_bytes()).rest())
}

fn hash_of(predicate: &Predicate) -> Result<u64> {
    let mut hasher = Xxh3Default::new();
    predicate.terms()?.hash(&mut hasher);
    Ok(hasher.digest())
}
