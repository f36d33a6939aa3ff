//! The Python class that opens one file's tail and gives its views.

use std::path::PathBuf;

use orcmeta::tail::{Options, Stripe, Tail};
use orcmeta_lake::PlanError;
use pyo3::prelude::*;

use crate::arrow::{ArrowStatistics, ArrowType};
use crate::call::{interruptibly, raise};

#[pyclass(frozen, module = "orcmeta._native")]
pub struct File(Tail);

#[pymethods]
impl File {
    #[new]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        interruptibly(py, move |_| {
            let tail = orcmeta_lake::open(&path, &Options::default())?;
            // Damage is reported now, while the path is at hand to name it.
            let whole = tail.schema().and(tail.user_metadata()).and(tail.rows_in_stripes());
            whole.map(|_| Self(tail)).map_err(|error| error.at(&path))
        })
    }

    /// The file's length, rows and stripes, its codec, and its writer if that is known.
    fn summary(&self) -> (u64, u64, u64, &'static str, Option<&'static str>) {
        let it = self.0.summary();
        (it.file_length, it.rows, it.stripe_count, it.codec.name(), it.writer_name())
    }

    fn schema(&self) -> PyResult<ArrowType> {
        Ok(ArrowType(self.0.schema().map_err(raise)?.clone(), 0))
    }

    fn metadata(&self) -> PyResult<Vec<(&[u8], &[u8])>> {
        Ok(self.0.user_metadata().map_err(raise)?.items(0).collect())
    }

    /// A list for each member of a stripe, in the order in which `orcmeta.File.stripes` names them.
    fn stripes(&self, py: Python<'_>) -> PyResult<[Vec<u64>; 6]> {
        let stripes = py.detach(|| self.0.stripes(0, u64::MAX)).map_err(raise)?;
        let members: [fn(&Stripe) -> u64; 6] = [
            |it| it.first_row,
            |it| it.rows,
            |it| it.offset,
            |it| it.index_length,
            |it| it.data_length,
            |it| it.footer_length,
        ];
        Ok(members.map(|member| stripes.iter().map(member).collect()))
    }

    /// Of the columns at these paths, or else of all but a root that only holds the others.
    fn statistics(
        &self,
        py: Python<'_>,
        paths: Option<Vec<String>>,
        by_stripe: bool,
    ) -> PyResult<ArrowStatistics> {
        let (tail, schema) = (self.0.clone(), self.0.schema().map_err(raise)?.clone());
        let find = |path: &String| schema.find(path.as_bytes()).map(|column| column.id());
        let ids: Vec<_> = match paths {
            Some(paths) => {
                let found = paths.iter().map(find).collect::<Result<_, _>>();
                found.map_err(|error| raise(PlanError::Query(error)))?
            }
            None => {
                let is_table = |root: orcmeta::tail::Column<'_>| root.kind().is_compound();
                (schema.column(0).is_ok_and(is_table).into()..schema.len() as u32).collect()
            }
        };
        interruptibly(py, move |_| {
            let table = match by_stripe {
                true => tail.stripe_statistics(Some(&ids), 0, u64::MAX),
                false => tail.file_statistics(Some(&ids)),
            };
            table.map(|table| ArrowStatistics(table, schema))
        })
    }
}
