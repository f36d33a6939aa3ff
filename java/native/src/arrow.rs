//! The schema and statistics through the Arrow C Data Interface, into structs that Java has
//! allocated.

use std::sync::Arc;

use orcmeta::ffi::tail::arrow::{Unclaimed, export_statistics, export_type};
use orcmeta::tail::Statistics;
use orcmeta::{Result, ensure};

use crate::boundary::AnyHandle;
use crate::schema::schema_of;

fn place<N>(address: i64) -> Result<*mut N> {
    let place = std::ptr::with_exposed_provenance_mut::<N>(address as usize);
    let is_plausible = !place.is_null() && place.is_aligned();
    ensure!(is_plausible, InvalidArgument, "{address} is not the address of an Arrow struct");
    Ok(place)
}

fn hand_over<N>(export: Unclaimed<N>, place: *mut N) {
    // SAFETY: the Java methods require the address of a struct of this kind from their callers.
    unsafe { place.write(export.into_raw()) }
}

natives! {
    fn schemaExportArrow(_, owner: AnyHandle<'_>, id: u32, address: i64) -> () {
        hand_over(export_type(schema_of(owner)?, id)?, place(address)?);
        Ok(())
    }

    fn statisticsExportArrow(
        _, table: &Arc<Statistics>, owner: AnyHandle<'_>, array_address: i64, schema_address: i64
    ) -> () {
        let places = (place(array_address)?, place(schema_address)?);
        let (array, fields) = export_statistics(table, schema_of(owner)?)?;
        hand_over(array, places.0);
        hand_over(fields, places.1);
        Ok(())
    }
}
