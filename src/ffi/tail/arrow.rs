//! The schema as an `ArrowSchema`.
//!
//! All nodes of one export live in one arena, which goes when the last of them is released. A consumer
//! may move any child out and release it at another time, on another thread.

use std::ffi::{c_char, c_void};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::schema::orcmeta_schema;
use crate::ffi::boundary::{borrow, guard, output};
use crate::ffi::error::orcmeta_error;
use crate::memory::reserve;
use crate::tail::{Column, Schema};
use crate::{Result, Status, error};

const NULLABLE: i64 = 2;

/// As `arrow.h` declares it.
#[repr(C)]
pub struct ArrowSchema {
    format: *const c_char,
    name: *const c_char,
    metadata: *const c_char,
    flags: i64,
    n_children: i64,
    children: *mut *mut ArrowSchema,
    dictionary: *mut ArrowSchema,
    release: Option<unsafe extern "C" fn(*mut ArrowSchema)>,
    private_data: *mut c_void,
}

/// Only `unreleased` is touched once the nodes are handed out; the rest just owns their memory.
#[derive(Default)]
struct Arena {
    unreleased: AtomicUsize,
    text: Vec<u8>,
    nodes: Vec<ArrowSchema>,
    /// One for each node, in the same order, which makes every list of children a slice.
    pointers: Vec<*mut ArrowSchema>,
}

/// Appends `pieces` and returns where they start.
fn append(text: &mut Vec<u8>, pieces: &[&[u8]]) -> Result<usize> {
    let start = text.len();
    for piece in pieces {
        reserve(text, piece.len())?;
        text.extend_from_slice(piece);
    }
    Ok(start)
}

/// Appends a count, then a length and the bytes of each key and value, in native byte order.
fn append_metadata(text: &mut Vec<u8>, column: Column<'_>) -> Result<usize> {
    let length = |bytes: &[u8]| match i32::try_from(bytes.len()) {
        Ok(length) => Ok(length.to_ne_bytes()),
        Err(_) => Err(error!(Unsupported, "an attribute is longer than Arrow allows")),
    };
    // Some consumers read the count in place.
    append(text, &[&[0; 4][..text.len().wrapping_neg() % 4]])?;
    let (start, mut count) = (append(text, &[&[0; 4]])?, 0i32);
    column.arrow_metadata(|key, value| {
        count += 1;
        append(text, &[&length(key)?, key, &length(value)?, value]).map(drop)
    })?;
    text[start..start + 4].copy_from_slice(&count.to_ne_bytes());
    Ok(start)
}

fn export(schema: &Schema, root: u32) -> Result<ArrowSchema> {
    let (fields, mut arena, mut places) =
        (schema.arrow_fields(root)?, Arena::default(), Vec::new());
    reserve(&mut places, fields.len())?;
    reserve(&mut arena.nodes, fields.len())?;
    reserve(&mut arena.pointers, fields.len())?;
    for field in &fields {
        let text = &mut arena.text;
        let format = append(text, &[field.format.as_bytes(), b"\0"])?;
        let name = append(text, &[field.name.as_bytes(), b"\0"])?;
        let metadata = field.column.map(|id| append_metadata(text, schema.column(id)?));
        places.push((format, name, metadata.transpose()?));
    }
    arena.unreleased = fields.len().into();
    let private_data = Box::into_raw(Box::new(arena));
    // SAFETY: the box was just made, and nobody else has the pointer yet.
    let Arena { text, nodes, pointers, .. } = unsafe { &mut *private_data };
    // Both lists have their full capacity, so neither moves as it fills.
    let (text, first_node, first_pointer) =
        (text.as_ptr().cast::<c_char>(), nodes.as_mut_ptr(), pointers.as_mut_ptr());
    for (index, (field, (format, name, metadata))) in fields.iter().zip(places).enumerate() {
        pointers.push(first_node.wrapping_add(index));
        nodes.push(ArrowSchema {
            format: text.wrapping_add(format),
            name: text.wrapping_add(name),
            metadata: metadata.map_or(ptr::null(), |start| text.wrapping_add(start)),
            flags: if field.nullable { NULLABLE } else { 0 },
            n_children: field.children.len() as i64,
            children: first_pointer.wrapping_add(field.children.start),
            dictionary: ptr::null_mut(),
            release: Some(release_subtree),
            private_data: private_data.cast(),
        });
    }
    // SAFETY: there is always a root. Nothing refers to its place in the arena, so this is a move.
    Ok(unsafe { first_node.read() })
}

/// Releases `root` and those of its descendants that have not been moved out.
unsafe extern "C" fn release_subtree(root: *mut ArrowSchema) {
    // SAFETY: Arrow's contract gives the caller sole use of `root`, which is one of ours and not yet
    // released, and of its descendants. The arena lives until this call has counted them off.
    unsafe {
        let (arena, mut pending, mut released) = ((*root).private_data, vec![root], 0);
        while let Some(node) = pending.pop() {
            match (*node).release {
                None => {}
                // The consumer has put a node of its own in this place.
                Some(release) if (*node).private_data != arena => release(node),
                Some(_) => {
                    let (children, count) = ((*node).children, (*node).n_children as usize);
                    pending.extend((0..count).map(|index| *children.add(index)));
                    (*node).release = None;
                    released += 1;
                }
            }
        }
        let arena = arena.cast::<Arena>();
        if (*arena).unreleased.fetch_sub(released, Ordering::AcqRel) == released {
            drop(Box::from_raw(arena));
        }
    }
}

/// Exports the type of `column` (0 for the whole schema) into `*out`, which is then yours to
/// release through its own `release` callback. It does not depend on `schema`.
///
/// Types are those that Arrow's ORC reader gives; a geometry or geography is `geoarrow.wkb`. A
/// field's metadata has its column id as `ORC:column_id`, an Iceberg id as `PARQUET:field_id`, and
/// its ORC attributes. In names, NUL and bytes that are not UTF-8 become U+FFFD. A type that Arrow
/// cannot express gives `ORCMETA_UNSUPPORTED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_schema_export_arrow(
    schema: *const orcmeta_schema,
    column: u32,
    out: *mut ArrowSchema,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (schema, out) = (&borrow(schema, "schema")?.0, output(out, "out")?);
            out.write(export(schema, column)?);
            Ok(())
        })
    }
}
