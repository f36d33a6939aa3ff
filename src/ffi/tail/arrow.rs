//! The schema as an `ArrowSchema`, and statistics as an `ArrowArray` with one.
//!
//! All nodes of one export live in one arena, which goes when the last of them is released. A consumer
//! may move any child out and release it at another time, on another thread.

use std::ffi::{c_char, c_void};
use std::ptr;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::schema::orcmeta_schema;
use super::statistics::orcmeta_statistics;
use crate::ffi::boundary::{borrow, guard, output};
use crate::ffi::error::orcmeta_error;
use crate::memory::reserve;
use crate::tail::{ArrowBatch, ArrowField, Column, Schema, Statistics};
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

/// As `arrow.h` declares it.
#[repr(C)]
pub struct ArrowArray {
    length: i64,
    null_count: i64,
    offset: i64,
    n_buffers: i64,
    n_children: i64,
    buffers: *const *const c_void,
    children: *mut *mut ArrowArray,
    dictionary: *mut ArrowArray,
    release: Option<unsafe extern "C" fn(*mut ArrowArray)>,
    private_data: *mut c_void,
}

/// The members that Arrow's two structs have in common.
struct Links<N> {
    n_children: i64,
    children: *mut *mut N,
    dictionary: *mut N,
    release: Option<unsafe extern "C" fn(*mut N)>,
    private_data: *mut c_void,
}

trait Node: Sized {
    fn links(&self) -> Links<Self>;
    fn mark_released(&mut self);
}

macro_rules! node {
    ($type:ty) => {
        impl Node for $type {
            fn links(&self) -> Links<Self> {
                let Self { n_children, children, dictionary, release, private_data, .. } = *self;
                Links { n_children, children, dictionary, release, private_data }
            }

            fn mark_released(&mut self) {
                self.release = None;
            }
        }
    };
}

node!(ArrowSchema);
node!(ArrowArray);

/// Only `unreleased` is touched once the nodes are handed out; the rest just owns their memory.
struct Arena<N> {
    unreleased: AtomicUsize,
    nodes: Vec<N>,
    /// One for each node, in the same order, which makes every list of children a slice.
    pointers: Vec<*mut N>,
    /// Owns the text or the buffers that the nodes point to.
    _contents: Box<dyn std::any::Any>,
}

/// Puts a node for each of `fields` into a new arena, and gives the first. `make` is given the
/// field's position, and may point into the heap memory of `contents`.
fn hand_out<N: Node>(
    fields: &[ArrowField<'_>],
    contents: Box<dyn std::any::Any>,
    make: impl Fn(usize, Links<N>) -> N,
) -> Result<N> {
    let (mut nodes, mut pointers) = (Vec::new(), Vec::new());
    reserve(&mut nodes, fields.len())?;
    reserve(&mut pointers, fields.len())?;
    let arena =
        Arena::<N> { unreleased: fields.len().into(), nodes, pointers, _contents: contents };
    let private_data = Box::into_raw(Box::new(arena));
    // SAFETY: the box was just made, and nobody else has the pointer yet.
    let Arena { nodes, pointers, .. } = unsafe { &mut *private_data };
    // Both lists have their full capacity, so neither moves as it fills.
    let (first_node, first_pointer) = (nodes.as_mut_ptr(), pointers.as_mut_ptr());
    for (index, field) in fields.iter().enumerate() {
        let dictionary = field.dictionary().map(|place| first_node.wrapping_add(place));
        let links = Links {
            n_children: if dictionary.is_some() { 0 } else { field.children.len() as i64 },
            children: first_pointer.wrapping_add(field.children.start),
            dictionary: dictionary.unwrap_or(ptr::null_mut()),
            release: Some(release_subtree::<N>),
            private_data: private_data.cast(),
        };
        pointers.push(first_node.wrapping_add(index));
        nodes.push(make(index, links));
    }
    // SAFETY: there is always a root. Nothing refers to its place in the arena, so this is a move.
    Ok(unsafe { first_node.read() })
}

/// Releases `root` and those of its descendants that have not been moved out.
unsafe extern "C" fn release_subtree<N: Node>(root: *mut N) {
    // SAFETY: Arrow's contract gives the caller sole use of `root`, which is one of ours and not yet
    // released, and of its descendants. The arena lives until this call has counted them off.
    unsafe {
        let (arena, mut released) = ((*root).links().private_data, 0);
        // The children that are still to come on each level. A release cannot fail, so its memory
        // follows only the depth, which has a small limit.
        let (mut open, mut next) = (Vec::<&[*mut N]>::new(), Some(root));
        loop {
            while open.pop_if(|children| children.is_empty()).is_some() {}
            let Some(node) = next.take().or_else(|| open.last_mut()?.split_off_first().copied())
            else {
                break;
            };
            let links = (*node).links();
            match links.release {
                None => {}
                // The consumer has put a node of its own in this place.
                Some(release) if links.private_data != arena => release(node),
                Some(_) => {
                    if links.n_children > 0 {
                        open.push(std::slice::from_raw_parts(
                            links.children,
                            links.n_children as usize,
                        ));
                    }
                    next = Some(links.dictionary).filter(|node| !node.is_null());
                    (*node).mark_released();
                    released += 1;
                }
            }
        }
        let arena = arena.cast::<Arena<N>>();
        if (*arena).unreleased.fetch_sub(released, Ordering::AcqRel) == released {
            drop(Box::from_raw(arena));
        }
    }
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

/// An export that is released when it is dropped, unless a consumer has moved it out. Its address is
/// that of Arrow's struct.
#[repr(C)]
pub struct Unclaimed<N>(N, fn(&mut N));

// SAFETY: an arena is only read once it is handed out, and any thread may release its nodes.
unsafe impl<N> Send for Unclaimed<N> {}

impl<N> Unclaimed<N> {
    /// Leaves the release to whoever gets the struct.
    pub fn into_raw(self) -> N {
        // SAFETY: `self` is not dropped, so this is a move.
        unsafe { ptr::read(&std::mem::ManuallyDrop::new(self).0) }
    }
}

impl<N> Drop for Unclaimed<N> {
    fn drop(&mut self) {
        (self.1)(&mut self.0);
    }
}

fn unclaimed<N: Node>(root: N) -> Unclaimed<N> {
    // SAFETY: a consumer that has moved the struct out has cleared its `release`.
    Unclaimed(root, |root| root.links().release.into_iter().for_each(|it| unsafe { it(root) }))
}

/// The type of `column`, as `orcmeta_schema_export_arrow` gives it. For bindings written in Rust.
pub fn export_type(schema: &Schema, column: u32) -> Result<Unclaimed<ArrowSchema>> {
    export_fields(&schema.arrow_fields(column)?, schema)
}

fn export_fields(fields: &[ArrowField<'_>], schema: &Schema) -> Result<Unclaimed<ArrowSchema>> {
    let (mut text, mut places) = (Vec::new(), Vec::new());
    reserve(&mut places, fields.len())?;
    for field in fields {
        let format = append(&mut text, &[field.format.as_bytes(), b"\0"])?;
        let name = append(&mut text, &[field.name.as_bytes(), b"\0"])?;
        let metadata = field.column.map(|id| append_metadata(&mut text, schema.column(id)?));
        places.push((format, name, metadata.transpose()?));
    }
    let start = text.as_ptr().cast::<c_char>();
    let root = hand_out(fields, Box::new(text), |index, links| {
        let Links { n_children, children, dictionary, release, private_data } = links;
        let (format, name, metadata) = places[index];
        ArrowSchema {
            format: start.wrapping_add(format),
            name: start.wrapping_add(name),
            metadata: metadata.map_or(ptr::null(), |place| start.wrapping_add(place)),
            flags: if fields[index].nullable { NULLABLE } else { 0 },
            n_children,
            children,
            dictionary,
            release,
            private_data,
        }
    });
    root.map(unclaimed)
}

/// The record batch that `orcmeta_statistics_export_arrow` gives. For bindings written in Rust.
pub fn export_statistics(
    statistics: &Statistics,
    schema: &Schema,
) -> Result<(Unclaimed<ArrowArray>, Unclaimed<ArrowSchema>)> {
    let ArrowBatch { fields, values } = statistics.to_arrow(schema)?;
    let (mut addresses, mut shapes) = (Vec::<*const c_void>::new(), Vec::new());
    reserve(&mut addresses, values.iter().map(|node| node.buffers.len()).sum())?;
    reserve(&mut shapes, values.len())?;
    for node in &values {
        let counts = [node.length, node.null_count, node.buffers.len()].map(|count| count as i64);
        shapes.push((counts, addresses.len()));
        let address = |it: &Vec<u128>| if it.is_empty() { ptr::null() } else { it.as_ptr().cast() };
        addresses.extend(node.buffers.iter().map(address));
    }
    let start = addresses.as_ptr();
    let array = hand_out(&fields, Box::new((values, addresses)), |index, links| {
        let Links { n_children, children, dictionary, release, private_data } = links;
        let ([length, null_count, n_buffers], first_buffer) = shapes[index];
        ArrowArray {
            length,
            null_count,
            offset: 0,
            n_buffers,
            n_children,
            buffers: start.wrapping_add(first_buffer),
            children,
            dictionary,
            release,
            private_data,
        }
    });
    Ok((unclaimed(array?), export_fields(&fields, schema)?))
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
            out.write(export_type(schema, column)?.into_raw());
            Ok(())
        })
    }
}

/// Exports `statistics` as an Arrow record batch into `*out_array` and `*out_schema`. Both are then
/// yours to release through their own `release` callbacks, and depend on no handle.
///
/// The batch has a row for each stripe, or one for the file, and a struct for each column, named by
/// its path in `schema`, which must be the file's. The struct has `count`, `min`, `max` and `sum`,
/// which are null where they are unknown, and then `nulls`, `count_mark`, `min_mark`, `max_mark` and
/// `sum_mark` as dictionaries of words. A value that its Arrow type cannot hold is unknown: a string
/// that is not UTF-8, or a time outside the years 1677 to 2262.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_statistics_export_arrow(
    statistics: *const orcmeta_statistics,
    schema: *const orcmeta_schema,
    out_array: *mut ArrowArray,
    out_schema: *mut ArrowSchema,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (table, schema) = (borrow(statistics, "statistics")?, borrow(schema, "schema")?);
            let out_array = output(out_array, "out_array")?;
            let out_schema = output(out_schema, "out_schema")?;
            let (array, fields) = export_statistics(&table.0, &schema.0)?;
            out_array.write(array.into_raw());
            out_schema.write(fields.into_raw());
            Ok(())
        })
    }
}
