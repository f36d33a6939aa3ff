//! A table as pyarrow's users see it: its files, with one list of columns that no filter changes.
//!
//! That list needs the schema of every file, which the index gives or else the file's tail. Local
//! tails are read by several threads, each of which takes a *share* of the files as a table of its
//! own. The same is done for planning, which is sound because every share is told the same columns.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use orcmeta::plan::{Column, PartitionValue, TableColumn, Term, ValueType};
use orcmeta::table::index::{self, Location};
use orcmeta::table::listing::ListedFile;
use orcmeta::table::{self, Merged, Query, Table, partition_values, same_name};
use orcmeta::tail::{Cache, CacheOptions, NO_COLUMN, Schema, TypeKind};
use orcmeta::{Result, ensure, error};
use orcmeta_lake::{IndexPlace, Interrupt, index_location, list, refresh_index, resolve, run, s3};
use pyo3::prelude::*;

use crate::arrow::ArrowType;
use crate::call::{Index, in_parallel, interruptibly, raise};
use crate::plan::Plan;
use crate::terms::{self, Step};

/// The most files in a share, which keeps threads evenly busy.
const SHARE_FILES: usize = 256;

/// A table's files, and how they are divided between threads.
struct Files {
    all: Arc<Table>,
    /// Only the `key=value` folders beneath this one are partitions.
    root: Vec<u8>,
    index: Option<Location>,
    threads: usize,
}

/// Some files by their numbers, and whether the index covers them.
type Share = (Vec<u32>, bool);

impl Files {
    fn list(path: &Path, place: &IndexPlace, threads: usize) -> Result<Self> {
        let path = resolve(path)?;
        let listing = list(&path, |_| true);
        let is_file = matches!(&listing.files[..], [only] if only.as_path() == path);
        if is_file && listing.files[0].length == 0 {
            return Err(error!(Empty, "the file is empty").at(&path));
        }
        let mut all = Table::of_files(listing.into_files()?)?;
        if let Some(file) = all.files().iter().find(|file| file.is_superseded) {
            return Err(not_for_hive().at(file.as_path()));
        }
        // Reading checks that a file's identity is as it was listed, so a later write must change it.
        let newest = all.files().iter().max_by_key(|file| file.changed_nanos);
        newest.and_then(ListedFile::identity).inspect(|identity| identity.wait_until_settled());
        // A tail is needed for its schema, for the plan and for reading, and is requested only once.
        all.cache = s3::is_url(&path).then(|| Cache::new(&CacheOptions::default())).transpose()?;
        let root = index_location(&path, &IndexPlace::Usual)?.map(|usual| usual.table.into());
        let index = index_location(&path, place)?.filter(|_| !is_file);
        Ok(Self { all: all.into(), root: root.unwrap_or_default(), index, threads })
    }

    fn get(&self, number: u32) -> &ListedFile {
        &self.all.files()[number as usize]
    }

    fn is_remote(&self) -> bool {
        self.all.cache.is_some()
    }

    fn partition(&self, number: u32) -> Vec<PartitionValue> {
        partition_values(self.get(number).path.strip_prefix(&*self.root).unwrap_or_default())
    }

    /// One job has many requests to S3 under way, so only local files are divided.
    fn shares(&self, numbers: &[u32]) -> Vec<Share> {
        let local = numbers.len().div_ceil(4 * self.threads).min(SHARE_FILES);
        let size = if self.is_remote() { numbers.len() } else { local };
        numbers.chunks(size.max(1)).map(|share| (share.into(), false)).collect()
    }

    fn table(&self, (numbers, is_indexed): &Share) -> Result<Table> {
        let mut table = Table::of_files(numbers.iter().map(|&it| self.get(it).clone()).collect())?;
        table.index = self.index.clone().filter(|_| *is_indexed);
        table.cache = self.all.cache.clone();
        for (own, &number) in (0..).zip(numbers).filter(|_| self.root.contains(&b'=')) {
            table.set_partition(own, self.partition(number))?;
        }
        Ok(table)
    }
}

fn not_for_hive() -> orcmeta::Error {
    error!(Unsupported, "it is of a Hive ACID table, whose current rows only Hive can tell")
}

/// The distinct schemas that have been seen, each with the newest file that has it.
#[derive(Default)]
struct Seen(Vec<(u32, Schema)>);

impl Seen {
    /// Whether one of them has a top-level column of this name.
    fn have(&self, name: &[u8]) -> bool {
        self.0.iter().any(|(_, it)| it.column(0).is_ok_and(|root| root.child(name).is_ok()))
    }

    /// Adds what was `found` of the files with these `numbers`.
    fn add(&mut self, files: &Files, numbers: &[u32], found: table::Schemas) {
        let age = |&number: &u32| (files.get(number).modified_nanos, number);
        let mut newest = vec![None; found.found.len()];
        for (number, place) in numbers.iter().zip(found.of_files) {
            if let Some(place) = place {
                newest[place as usize] = newest[place as usize].max(Some(age(number)));
            }
        }
        for (schema, (_, number)) in found.found.into_iter().zip(newest.into_iter().flatten()) {
            let is_same = |known: &Schema| {
                known.columns(0).map(|it| it.message()).eq(schema.columns(0).map(|it| it.message()))
            };
            match self.0.iter_mut().find(|(_, known)| is_same(known)) {
                Some((known, _)) => *known = std::cmp::max_by_key(*known, number, age),
                None => self.0.push((number, schema)),
            }
        }
    }
}

struct Inner {
    files: Files,
    /// Every file is in one of these.
    shares: Vec<Share>,
    schemas: Seen,
    merged: Merged,
    /// The values of each distinct folder, and for each file its place among those.
    partitions: Vec<Vec<PartitionValue>>,
    partition_of: Arc<[u32]>,
}

impl Inner {
    /// If the caller has the `names` of the columns, and the newest file has them all, no other file is
    /// asked for its schema.
    fn open(files: Files, names: Option<Vec<String>>, interrupt: &Interrupt) -> Result<Self> {
        let all: Vec<_> = (0..files.all.files().len() as u32).collect();
        let (mut schemas, mut unindexed, mut indexed) = (Seen::default(), all.clone(), Vec::new());
        if files.index.is_some() {
            let found = run(table::schemas(files.table(&(all.clone(), true))?.into(), 0), |_| {})?;
            (indexed, unindexed) =
                all.iter().partition(|&&it| found.of_files[it as usize].is_some());
            schemas.add(&files, &all, found);
        }
        let mut shares = files.shares(&unindexed);
        let ask =
            |share: &Share| run(table::schemas(files.table(share)?.into(), usize::MAX), |_| {});
        let learn = |schemas: &mut Seen, asked: &[Share]| {
            let found = in_parallel(asked, files.threads, interrupt, ask)?;
            asked.iter().zip(found).for_each(|(share, found)| schemas.add(&files, &share.0, found));
            Result::Ok(())
        };
        let mut knows_enough = false;
        let newest = unindexed.iter().max_by_key(|&&number| files.get(number).modified_nanos);
        if let Some((names, &newest)) = names.as_ref().zip(newest) {
            learn(&mut schemas, &files.shares(&[newest]))?;
            let keys = files.partition(newest);
            let is_key = |name: &[u8]| keys.iter().any(|key| same_name(&key.name, name));
            knows_enough =
                names.iter().map(String::as_bytes).all(|name| is_key(name) || schemas.have(name));
        }
        if !knows_enough {
            learn(&mut schemas, &shares)?;
        }
        // Even an index that covers nothing is planned with, because that reports what is wrong with it.
        shares.splice(..0, files.index.is_some().then_some((indexed, true)));

        let seen = Vec::from_iter(schemas.0.iter().map(|(number, it)| (files.get(*number), it)));
        for (file, schema) in &seen {
            check_readable(schema).map_err(|error| error.at(file.as_path()))?;
        }
        let merged = table::merge(&seen)?;
        let (mut partitions, mut partition_of) = (Vec::new(), Vec::new());
        for folder in files.all.files().chunk_by(|a, b| folder_of(a) == folder_of(b)) {
            partitions.push(files.partition(partition_of.len() as u32));
            partition_of.extend(folder.iter().map(|_| partitions.len() as u32 - 1));
        }
        let partition_of = partition_of.into();
        let mut this = Self { files, shares, schemas, merged, partitions, partition_of };
        this.add_other_columns(names.unwrap_or_default());
        Ok(this)
    }

    /// Adds the caller's `names` and the keys of partitions, where no file that was seen has them.
    fn add_other_columns(&mut self, names: Vec<String>) {
        let (all, mut seen) = (self.partitions.iter().flatten(), HashSet::new());
        let keys = Vec::from_iter(all.map(|it| &it.name[..]).filter(|&key| seen.insert(key)));
        let is_key = |name: &[u8]| keys.iter().any(|key| same_name(key, name));
        // As in Hive, the caller's order says which column is meant by `_col0`, `_col1` and so on.
        let is_positional =
            |(_, it): &(u32, Schema)| it.column(0).is_ok_and(|it| it.is_positional());
        // Hive also writes empty files of no columns, which say nothing about that.
        let by_position = self.schemas.0.iter().filter(|(_, it)| it.len() > 1).all(is_positional);
        let stored = names.iter().map(String::as_bytes).filter(|name| !is_key(name));
        let stored = stored.zip(0..).map(|(name, place)| (name, by_position.then_some(place)));
        for (name, position) in stored.chain(keys.iter().map(|&key| (key, None))) {
            if !self.merged.columns.iter().any(|column| same_name(&column.name.text(), name)) {
                self.merged.push(name, None, position);
            }
        }
    }

    /// The column's value in each partition that has it as a key. Of two such folders the inner counts.
    fn values_of(
        &self,
        column: &TableColumn,
    ) -> impl Iterator<Item = Option<&PartitionValue>> + use<'_> {
        let name = column.name.text();
        self.partitions.iter().map(move |it| it.iter().rfind(|it| same_name(&it.name, &name)))
    }

    fn plan(
        &self,
        query: &Query,
        types: &HashMap<usize, String>,
        interrupt: &Interrupt,
    ) -> Result<table::Plan> {
        let mut columns = self.merged.columns.clone();
        for (place, column) in columns.iter_mut().enumerate() {
            column.is_partition = self.values_of(column).all(|value| value.is_some());
            let given = types.get(&place).map(|text| ValueType::parse(text.as_bytes()));
            column.value_type = given.transpose()?;
        }
        // A share whose files all lack a struct must still know that the table has its fields.
        let tested = query.predicate.terms()?.iter().filter_map(Term::column);
        let nested: HashSet<_> = tested.filter(|it| matches!(it, Column::Path(_))).collect();
        columns.extend(nested.into_iter().cloned().map(TableColumn::from));
        let plan_share = |share: &Share| {
            let mut table = self.files.table(share)?;
            table.columns = columns.clone();
            let mut plan = run(table::plan(table, query.clone()), |_| {})?;
            plan.files.iter_mut().for_each(|file| file.file = share.0[file.file as usize]);
            Ok(plan)
        };
        let mut whole = table::Plan::default();
        for plan in in_parallel(&self.shares, self.files.threads, interrupt, plan_share)? {
            whole.files.extend(plan.files);
            whole.index.problems.extend(plan.index.problems);
        }
        whole.files.sort_unstable_by_key(|file| file.file);
        Ok(whole)
    }
}

fn folder_of(file: &ListedFile) -> &[u8] {
    &file.path[..file.path.iter().rposition(|&byte| byte == b'/').unwrap_or(0)]
}

/// Fails unless the rows of a file with this schema are rows of its table.
pub fn check_readable(schema: &Schema) -> Result<()> {
    if schema.is_acid() {
        return Err(not_for_hive());
    }
    let kind = schema.column(0).map_or(TypeKind::Struct, |root| root.kind());
    ensure!(kind == TypeKind::Struct, Unsupported, "it holds one {}, not columns", kind.name());
    Ok(())
}

/// A column's name, its type in each schema that has it with a file of that schema, and its values by
/// the numbers of the partitions that have it as a key.
type Described = (String, Vec<(ArrowType, OsString)>, HashMap<usize, Option<Vec<u8>>>);

#[pyclass(frozen, module = "orcmeta._native")]
pub struct Dataset(Arc<Inner>);

#[pymethods]
impl Dataset {
    #[new]
    fn open(
        py: Python<'_>,
        path: PathBuf,
        index: Index,
        names: Option<Vec<String>>,
        threads: usize,
    ) -> PyResult<Self> {
        interruptibly(py, move |interrupt| {
            let files = Files::list(&path, &index.into(), threads.max(1))?;
            Inner::open(files, names, interrupt).map(|inner| Self(inner.into()))
        })
    }

    fn is_remote(&self) -> bool {
        self.0.files.is_remote()
    }

    fn columns(&self) -> Vec<Described> {
        let Inner { files, schemas, merged, .. } = &*self.0;
        let describe = |(place, column): (usize, &TableColumn)| {
            let types = schemas.0.iter().zip(&merged.ids).filter_map(|((file, schema), ids)| {
                let id = *ids.get(place).filter(|&&id| id != NO_COLUMN)?;
                Some((ArrowType(schema.clone(), id), files.get(*file).as_path().into()))
            });
            let values = self.0.values_of(column).enumerate();
            let values = values.filter_map(|(number, it)| Some((number, it?.value.clone())));
            (String::from_utf8_lossy(&column.name.text()).into(), types.collect(), values.collect())
        };
        merged.columns.iter().enumerate().map(describe).collect()
    }

    /// Plans reading `columns` under a filter. `types` has the ORC type that each column of the filter
    /// is compared as. Both name columns by their places among [`Self::columns`].
    fn plan(
        &self,
        py: Python<'_>,
        columns: Vec<usize>,
        filter: Vec<Step<'_>>,
        types: HashMap<usize, String>,
    ) -> PyResult<Plan> {
        let (query, inner) = (Query::from(terms::predicate(filter)?), self.0.clone());
        let plan = interruptibly(py, move |interrupt| inner.plan(&query, &types, interrupt))?;
        let columns = self.0.merged.choose(columns).map_err(raise)?.into();
        let (table, partition_of) = (self.0.files.all.clone(), self.0.partition_of.clone());
        Ok(Plan { table, plan, columns, partition_of })
    }
}

/// The folder of the index, its counts in the order of `orcmeta.IndexReport`, and its problems.
#[pyfunction]
pub fn build_index(
    py: Python<'_>,
    path: PathBuf,
    index: Index,
) -> PyResult<(OsString, [u64; 5], Vec<String>)> {
    let (location, report) = interruptibly(py, move |_| {
        refresh_index(&path, &index.into(), &index::Options::default(), || {})
    })?;
    let counts = [report.covered, report.added, report.unsuitable, report.unreadable, report.bytes];
    let folder = std::os::unix::ffi::OsStringExt::from_vec(location.folder.into());
    Ok((folder, counts, report.problems.iter().map(ToString::to_string).collect()))
}
