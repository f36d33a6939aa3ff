//! A table's plan, cut into parts that pyarrow can read side by side.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;

use orcmeta::plan::RowRange;
use orcmeta::table::{self, Chosen, FilePlan, Table};
use orcmeta::tail::NO_COLUMN;
use orcmeta_lake::{Planned, Request, run};
use pyo3::prelude::*;

use crate::call::{Index, interruptibly, raise};
use crate::dataset::check_readable;

/// A part takes about this many bytes of its file, unless it is a single stripe.
const PART_BYTES: u64 = 4 << 20;

#[pyclass(frozen, module = "orcmeta._native")]
pub struct Plan {
    pub table: Arc<Table>,
    pub plan: table::Plan,
    /// The columns to read. A plan of SQL is not for reading, and has neither these nor partitions.
    pub columns: Arc<Chosen>,
    /// For each file of the table, the number of its partition.
    pub partition_of: Arc<[u32]>,
}

impl Plan {
    fn path_of(&self, file: &FilePlan) -> &OsStr {
        self.table.files()[file.file as usize].as_path().as_os_str()
    }
}

/// A stripe, and the first row and the one after the last.
type Rows = (u64, u64, u64);

/// The place of a file in the plan, and the ends of a run of its row ranges.
type Place = (usize, usize, usize);

#[pymethods]
impl Plan {
    /// What was wrong with the index.
    fn problems(&self) -> Vec<String> {
        self.plan.index.problems.iter().map(ToString::to_string).collect()
    }

    /// Each file's path and row ranges.
    fn files(&self) -> Vec<(&OsStr, Vec<Rows>)> {
        let rows = |it: &RowRange| (it.stripe, it.first_row, it.end_row);
        let files = self.plan.files.iter();
        files.map(|file| (self.path_of(file), file.rows.iter().map(rows).collect())).collect()
    }

    /// For each part: its place, its file's path and partition, and about how many bytes it takes.
    fn parts(&self) -> Vec<(Place, &OsStr, u32, u64)> {
        let mut parts = Vec::new();
        for (place, file) in self.plan.files.iter().enumerate() {
            let stripes =
                Vec::from_iter(file.rows.chunk_by(|one, other| one.stripe == other.stripe));
            let stripe_bytes = (file.stripe_bytes / stripes.len() as u64).max(1);
            let (partition, mut start) = (self.partition_of[file.file as usize], 0);
            for run in stripes.chunks((PART_BYTES / stripe_bytes).max(1) as usize) {
                let end = start + run.iter().map(|ranges| ranges.len()).sum::<usize>();
                let bytes = run.len() as u64 * stripe_bytes;
                parts.push(((place, start, end), self.path_of(file), partition, bytes));
                start = end;
            }
        }
        parts
    }

    /// Reads the part at `place`.
    fn extract(&self, py: Python<'_>, place: Place) -> PyResult<Extract> {
        let file = &self.plan.files[place.0];
        let (rows, columns) = (&file.rows[place.1..place.2], self.columns.clone());
        let copy = || {
            let job = table::extract(self.table.clone(), file.file, rows.into(), columns);
            let table::Extract { bytes, schema, column_ids, rows } = run(job, |_| {})?;
            check_readable(&schema).map_err(|error| error.at(self.path_of(file).as_ref()))?;
            let name = |&id: &u32| (id != NO_COLUMN).then(|| id.to_string());
            let names = column_ids.iter().map(name).collect();
            orcmeta::Result::Ok(Extract { bytes, names, rows })
        };
        py.detach(copy).map_err(raise)
    }
}

/// Some stripes as an ORC file of their own.
#[pyclass(frozen, module = "orcmeta._native")]
pub struct Extract {
    bytes: Vec<u8>,
    /// What it calls each of the plan's columns, unless it lacks it.
    #[pyo3(get)]
    names: Vec<Option<String>>,
    #[pyo3(get)]
    rows: u64,
}

#[pymethods]
impl Extract {
    /// The address and the length of the file, which stay valid as long as this object.
    fn memory(&self) -> (usize, usize) {
        (self.bytes.as_ptr().expose_provenance(), self.bytes.len())
    }
}

/// The plan of an SQL condition, and the parts of it that prune nothing.
#[pyfunction]
pub fn plan_sql(
    py: Python<'_>,
    path: PathBuf,
    sql: Option<String>,
    index: Index,
) -> PyResult<(Plan, Vec<String>)> {
    let request = Request { sql, index: index.into(), ..Request::default() };
    let planned = interruptibly(py, move |_| orcmeta_lake::plan(&path, &request))?;
    let Planned { table, plan, unknown, .. } = planned;
    Ok((Plan { table, plan, columns: Arc::default(), partition_of: Arc::default() }, unknown))
}
