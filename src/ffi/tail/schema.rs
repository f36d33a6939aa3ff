//! The C calls that walk a schema, and find its columns by name, path or field id.

use super::orcmeta_tail;
use super::user_metadata::orcmeta_pair;
use crate::ffi::boundary::{borrow, fill, give, guard, page_start, release, store};
use crate::ffi::buffer::{orcmeta_buffer, orcmeta_bytes};
use crate::ffi::error::orcmeta_error;
use crate::tail::{Column, NO_COLUMN, Schema, TypeKind};
use crate::{Status, error};

/// In place of a column id: the parent of the root, or the column of a finding that concerns none.
pub const ORCMETA_NO_COLUMN: u32 = 0xffff_ffff;
// The header's generator copies literals only.
const _: () = assert!(ORCMETA_NO_COLUMN == NO_COLUMN);

/// A file's type tree. Column 0 is the root, and a child's id is above its parent's. Immutable.
pub struct orcmeta_schema(pub(in crate::ffi) Schema);

/// One node of the type tree.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct orcmeta_column {
    /// The stored field name, which need not be UTF-8; empty unless the parent is a struct.
    pub name: orcmeta_bytes,
    /// The coordinate system of a geometry or geography.
    pub crs: orcmeta_bytes,
    /// `child_count` column ids.
    pub children: *const u32,
    pub child_count: u32,
    pub id: u32,
    /// `ORCMETA_NO_COLUMN` for the root.
    pub parent: u32,
    pub attribute_count: u32,
    /// Of a char or varchar, in characters.
    pub max_length: u32,
    /// Of a decimal; 38 and 10 if the file stores none.
    pub precision: u32,
    pub scale: u32,
    /// Of a geography: 0 spherical, 1 Vincenty, 2 Thomas, 3 Andoyer, 4 Karney.
    pub edge_algorithm: u32,
    pub kind: TypeKind,
    /// Whether it or an ancestor is encrypted.
    pub encrypted: bool,
    pub reserved: [u8; 22],
}

impl From<Column<'_>> for orcmeta_column {
    #[inline]
    fn from(column: Column<'_>) -> Self {
        let ((precision, scale), spatial) = (column.precision_and_scale(), column.spatial());
        Self {
            name: column.name().into(),
            crs: spatial.map(|spatial| spatial.0).into(),
            children: column.child_ids().as_ptr(),
            child_count: column.child_ids().len() as u32,
            id: column.id(),
            parent: column.parent().map_or(ORCMETA_NO_COLUMN, Column::id),
            attribute_count: column.attribute_count(),
            max_length: column.max_length(),
            precision,
            scale,
            edge_algorithm: spatial.map_or(0, |spatial| spatial.1),
            kind: column.kind(),
            encrypted: column.is_encrypted(),
            reserved: [0; 22],
        }
    }
}

/// Gives the file's schema. A tail decodes it once, on the first call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_tail_schema(
    tail: *const orcmeta_tail,
    out_schema: *mut *mut orcmeta_schema,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            give(
                out_schema,
                "out_schema",
                orcmeta_schema(borrow(tail, "tail")?.0.schema()?.clone()),
            )
        })
    }
}

/// Returns the number of columns, the root included; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_schema_column_count(schema: *const orcmeta_schema) -> u32 {
    // SAFETY: the header's conventions.
    unsafe { schema.as_ref() }.map_or(0, |schema| schema.0.len() as u32)
}

/// Fills `out` with the columns, from the one whose id is `start`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_schema_columns(
    schema: *const orcmeta_schema,
    start: u64,
    out: *mut orcmeta_column,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let schema = &borrow(schema, "schema")?.0;
            let start = page_start(start, schema.len(), "columns")? as u32;
            fill(out, capacity, out_count, schema.columns(start).map(orcmeta_column::from))
        })
    }
}

/// Fills `out` with one column's attributes, in file order.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_schema_attributes(
    schema: *const orcmeta_schema,
    column: u32,
    start: u64,
    out: *mut orcmeta_pair,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let column = borrow(schema, "schema")?.0.column(column)?;
            let start = page_start(start, column.attribute_count() as usize, "attributes")?;
            fill(out, capacity, out_count, column.attributes().skip(start).map(orcmeta_pair::from))
        })
    }
}

/// Finds the child of `parent` with this name: an exact match, or else the only one in another
/// letter case. A list's child is `_elem`, a map's are `_key` and `_value`, and a union's are
/// numbered.
///
/// Returns `ORCMETA_NOT_FOUND` or `ORCMETA_AMBIGUOUS` unless there is exactly one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_schema_find_child(
    schema: *const orcmeta_schema,
    parent: u32,
    name: orcmeta_bytes,
    out_column: *mut u32,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let found = borrow(schema, "schema")?.0.column(parent)?.child(name.get("name")?)?;
            store(out_column, "out_column", found.id())
        })
    }
}

/// Finds the column at a dotted path from the root, such as `address.city`; each name matches as in
/// `orcmeta_schema_find_child`. Backticks or double quotes enclose a name that holds dots, and are
/// doubled inside it. A path that leads nowhere is tried once more as the name of a top-level
/// field.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_schema_find_path(
    schema: *const orcmeta_schema,
    path: orcmeta_bytes,
    out_column: *mut u32,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let found = borrow(schema, "schema")?.0.find(path.get("path")?)?;
            store(out_column, "out_column", found.id())
        })
    }
}

/// Finds the column whose `iceberg.id` attribute is `field_id`, or returns `ORCMETA_NOT_FOUND`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_schema_find_field_id(
    schema: *const orcmeta_schema,
    field_id: i32,
    out_column: *mut u32,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let found = borrow(schema, "schema")?.0.find_field_id(field_id)?;
            store(out_column, "out_column", found.id())
        })
    }
}

/// Stores the Iceberg field id of `column`, which is its `iceberg.id` attribute. Returns
/// `ORCMETA_NOT_FOUND` if it has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_schema_field_id(
    schema: *const orcmeta_schema,
    column: u32,
    out_field_id: *mut i32,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let found = borrow(schema, "schema")?.0.column(column)?.field_id();
            let found = found.ok_or_else(|| error!(NotFound, "column {column} has no field id"))?;
            store(out_field_id, "out_field_id", found)
        })
    }
}

/// Gives the ORC type string of `column`, such as `struct<id:bigint>`; column 0 gives the whole
/// schema.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_schema_type_string(
    schema: *const orcmeta_schema,
    column: u32,
    out_text: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let text = borrow(schema, "schema")?.0.column(column)?.try_type_string()?;
            give(out_text, "out_text", orcmeta_buffer(text.into()))
        })
    }
}

/// Gives the path that `orcmeta_schema_find_path` resolves to `column`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_schema_path(
    schema: *const orcmeta_schema,
    column: u32,
    out_text: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let text = borrow(schema, "schema")?.0.column(column)?.try_path()?;
            give(out_text, "out_text", orcmeta_buffer(text.into()))
        })
    }
}

/// Says whether the file is one of Hive's transactional tables, whose user columns are under `row`;
/// false for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_schema_is_acid(schema: *const orcmeta_schema) -> bool {
    // SAFETY: the header's conventions.
    unsafe { schema.as_ref() }.is_some_and(|schema| schema.0.is_acid())
}

/// Returns the heap memory that `schema` keeps alive; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_schema_memory_bytes(schema: *const orcmeta_schema) -> usize {
    // SAFETY: the header's conventions.
    unsafe { schema.as_ref() }.map_or(0, |schema| schema.0.memory_bytes())
}

/// Frees `schema`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_schema_free(schema: *mut orcmeta_schema) {
    // SAFETY: the header's conventions.
    unsafe { release(schema) }
}
