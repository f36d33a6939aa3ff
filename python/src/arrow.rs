//! Hands the library's schemas and statistics to Python through Arrow's PyCapsule interface.

use std::ffi::c_char;

use orcmeta::ffi::tail::arrow::{export_statistics, export_type};
use orcmeta::tail::{Schema, Statistics};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::call::raise;

type Capsule<'py> = Bound<'py, PyCapsule>;

/// The type of one column of a schema.
#[pyclass(frozen, module = "orcmeta._native")]
pub struct ArrowType(pub Schema, pub u32);

#[pymethods]
impl ArrowType {
    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Capsule<'py>> {
        let exported = export_type(&self.0, self.1).map_err(raise)?;
        PyCapsule::new_with_value(py, exported, c"arrow_schema")
    }
}

/// Statistics, and the schema of their file.
#[pyclass(frozen, module = "orcmeta._native")]
pub struct ArrowStatistics(pub Statistics, pub Schema);

#[pymethods]
impl ArrowStatistics {
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Capsule<'py>, Capsule<'py>)> {
        // The interface lets a producer pass over the request.
        drop(requested_schema);
        let (array, schema) = py.detach(|| export_statistics(&self.0, &self.1)).map_err(raise)?;
        let schema = PyCapsule::new_with_value(py, schema, c"arrow_schema")?;
        Ok((schema, PyCapsule::new_with_value(py, array, c"arrow_array")?))
    }
}

/// The keys and values of an exported schema's metadata. pyarrow gives only one value for each key.
#[pyfunction]
pub fn metadata_pairs(schema: Capsule<'_>) -> PyResult<Vec<(Vec<u8>, Vec<u8>)>> {
    let schema = schema.pointer_checked(Some(c"arrow_schema"))?.cast::<*const c_char>();
    // SAFETY: a capsule of this name holds an `ArrowSchema`, whose third member is its metadata: NULL,
    // or a count and then the length and the bytes of each key and value.
    unsafe {
        let mut rest = schema.add(2).read().cast::<u8>();
        if rest.is_null() {
            return Ok(Vec::new());
        }
        let count = rest.cast::<i32>().read_unaligned();
        rest = rest.add(size_of::<i32>());
        let mut text = || {
            let (length, start) = (rest.cast::<i32>().read_unaligned(), rest.add(size_of::<i32>()));
            rest = start.add(length as usize);
            std::slice::from_raw_parts(start, length as usize).to_vec()
        };
        Ok((0..count).map(|_| (text(), text())).collect())
    }
}
