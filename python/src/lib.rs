//! The module `orcmeta._native`, which converts values and calls the library. The Python package
//! around it has what concerns pyarrow: its types, its filters, and reading the rows.

mod arrow;
mod call;
mod dataset;
mod file;
mod plan;
mod terms;

use pyo3::prelude::*;

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<arrow::ArrowType>()?;
    module.add_class::<arrow::ArrowStatistics>()?;
    module.add_class::<dataset::Dataset>()?;
    module.add_class::<file::File>()?;
    module.add_class::<plan::Plan>()?;
    module.add_class::<plan::Extract>()?;
    module.add_function(wrap_pyfunction!(arrow::metadata_pairs, module)?)?;
    module.add_function(wrap_pyfunction!(plan::plan_sql, module)?)?;
    module.add_function(wrap_pyfunction!(dataset::build_index, module)?)
}
