//! Describing a table: its files, its columns and where its index is.

use std::ffi::c_char;
use std::ptr;
use std::sync::Arc;

use crate::ffi::boundary::{
    array, borrow, borrow_mut, c_path, check_reserved, fill_page, guard, into_handle, release,
};
use crate::ffi::buffer::orcmeta_bytes;
use crate::ffi::error::orcmeta_error;
use crate::ffi::plan::predicate::orcmeta_column_key;
use crate::ffi::plan::split::orcmeta_split;
use crate::ffi::tail::cache::orcmeta_cache;
use crate::ffi::tail::{orcmeta_options, orcmeta_tail};
use crate::memory::{Grow, collected, copied, unshared};
use crate::plan::{PartitionValue, TableColumn, ValueType};
use crate::table::Table;
use crate::table::index::Location;
use crate::table::listing::ListedFile;
use crate::{Result, Status};

/// The files to plan on, numbered in the order in which they were added. A single file is a table
/// of one file, and so is a split on its worker. A job sees the table as it was when the job began.
pub struct orcmeta_table(pub(in crate::ffi) Arc<Table>);

impl orcmeta_table {
    /// The table to change, which is copied first if a job still uses it.
    ///
    /// # Safety
    /// The header's conventions.
    pub(in crate::ffi) unsafe fn changed<'a>(table: *mut Self) -> Result<&'a mut Table> {
        // SAFETY: the caller's promise.
        unshared(&mut unsafe { borrow_mut(table, "table") }?.0, Table::try_clone)
    }
}

/// The value that a partition column has in all rows of a file.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct orcmeta_partition_value {
    pub name: orcmeta_bytes,
    /// As text without escapes, such as `2024-01-05`.
    pub value: orcmeta_bytes,
    pub is_null: bool,
    /// It has no meaning, and only aligns what follows.
    pub padding: [u8; 7],
}

/// A data file, as the caller's listing saw it. Zero what you do not know. The cache, the index and
/// splits recognize the file by its token, or else by its length and time.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct orcmeta_listed_file {
    /// A path or URL, which comes back in operations and errors.
    pub path: orcmeta_bytes,
    pub length: u64,
    /// When it was last written, in nanoseconds since 1970.
    pub modified_nanos: i64,
    /// Its ETag or version.
    pub token: orcmeta_bytes,
    /// With NULL, its partition values are those of the `key=value` folders in `path`.
    pub partition: *const orcmeta_partition_value,
    pub partition_count: usize,
    /// A writer may still append to it, and `length` is the flushed length.
    pub is_growing: bool,
    /// It has no meaning, and only aligns what follows.
    pub padding: [u8; 7],
    pub reserved: [u64; 3],
}

type Described = (ListedFile, Option<Vec<PartitionValue>>);

impl orcmeta_listed_file {
    /// # Safety
    /// Its pointers are readable.
    unsafe fn get(&self) -> Result<Described> {
        check_reserved(&self.reserved, "a listed file")?;
        // SAFETY: the caller's promise.
        unsafe {
            let file = ListedFile {
                path: self.path.to_name("path")?,
                length: self.length,
                modified_nanos: (self.modified_nanos != 0).then_some(self.modified_nanos),
                token: self.token.to_name("token")?,
                is_growing: self.is_growing,
                ..ListedFile::default()
            };
            let values = array(self.partition, self.partition_count, "partition")?.iter();
            let values = collected(values.map(|given| {
                let value = (!given.is_null).then(|| given.value.to_name("partition.value"));
                Ok(PartitionValue {
                    name: given.name.to_name("partition.name")?,
                    value: value.transpose()?,
                })
            }))?;
            file.check()?;
            crate::table::check_partition(&values)?;
            Ok((file, (!self.partition.is_null()).then_some(values)))
        }
    }
}

impl From<&ListedFile> for orcmeta_listed_file {
    fn from(file: &ListedFile) -> Self {
        Self {
            path: file.path[..].into(),
            length: file.length,
            modified_nanos: file.modified_nanos.unwrap_or(0),
            token: file.token[..].into(),
            partition: ptr::null(),
            partition_count: 0,
            is_growing: file.is_growing,
            padding: [0; 7],
            reserved: [0; 3],
        }
    }
}

/// One column of a table, or one field nested in a column. Zero what you do not know.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct orcmeta_table_column {
    /// What queries call it: an `ORCMETA_KEY_NAME`, or for a nested field an `ORCMETA_KEY_PATH`.
    pub name: orcmeta_column_key,
    /// The type that the engine reads it as, such as `bigint` or `decimal(12,2)`.
    pub type_name: orcmeta_bytes,
    /// Its Iceberg field id, by which it is found in every file that has such ids.
    pub field_id: i32,
    /// Its place among the top-level columns, by which it is found in files without real names.
    pub position: u32,
    pub has_field_id: bool,
    pub has_position: bool,
    /// Its values come from partitions alone, even if a file has a column of this name.
    pub is_partition: bool,
    /// It has no meaning, and only aligns what follows.
    pub padding: [u8; 5],
    pub reserved: [u64; 2],
}

impl orcmeta_table_column {
    /// # Safety
    /// Its pointers are readable.
    unsafe fn get(&self) -> Result<TableColumn> {
        check_reserved(&self.reserved, "a table's column")?;
        // SAFETY: the caller's promise.
        let (name, type_name) = unsafe { (self.name.get()?, self.type_name.get("type_name")?) };
        let column = TableColumn {
            name,
            value_type: (!type_name.is_empty()).then(|| ValueType::parse(type_name)).transpose()?,
            field_id: self.has_field_id.then_some(self.field_id),
            position: self.has_position.then_some(self.position),
            is_partition: self.is_partition,
            is_cautious: false,
        };
        column.check().map(|()| column)
    }
}

fn add(table: &mut Table, (file, partition): Described) -> Result<u32> {
    let number = table.add_file(file)?;
    partition.map_or(Ok(()), |values| table.set_partition(number, values))?;
    Ok(number)
}

/// Makes a table with no files.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_table_new() -> *mut orcmeta_table {
    into_handle(orcmeta_table(Arc::default()))
}

/// Adds copies of `files`, or none if one is invalid. A job asks the caller for their bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_table_add_files(
    table: *mut orcmeta_table,
    files: *const orcmeta_listed_file,
    file_count: usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let files =
                collected(array(files, file_count, "files")?.iter().map(|file| file.get()))?;
            let table = orcmeta_table::changed(table)?;
            table.make_room(files.len())?;
            files.into_iter().try_for_each(|file| add(table, file).map(drop))
        })
    }
}

/// Adds the local file at `path`, or all data files under the folder there, sorted by path. Hidden
/// and empty files are passed over, and a place that cannot be listed fails the call. The index
/// of the first folder is used, unless `orcmeta_table_set_index` says otherwise.
///
/// A plan reads these files itself, but its job still asks for the index, and a job that builds an
/// index asks for the files too. `orcmeta_job_run` with no callback does all of that.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_table_add_path(
    table: *mut orcmeta_table,
    path: *const c_char,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || orcmeta_table::changed(table)?.add_local(c_path(path, "path")?)) }
}

/// Adds a file whose `tail` is open already, so that it is not read again. `file` gives its path,
/// version and partition values, and may be NULL. The length is the tail's. The table keeps the
/// tail alive. A job that builds an index does not use the tail, and asks for the file by its path.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_table_add_tail(
    table: *mut orcmeta_table,
    tail: *const orcmeta_tail,
    file: *const orcmeta_listed_file,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (table, tail) = (orcmeta_table::changed(table)?, &borrow(tail, "tail")?.0);
            let mut file = file.as_ref().map(|file| file.get()).transpose()?.unwrap_or_default();
            file.0.length = tail.summary().file_length;
            let number = add(table, file)?;
            table.set_tail(number, tail.clone())
        })
    }
}

/// Makes a table of one file stand for just `split`. Add that file first, as it is now: plans then
/// give `ORCMETA_CHANGED` unless the split is still valid for it. The table takes over the columns
/// and partition values that the split was planned with. A query on it cannot ask for splits.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_table_set_split(
    table: *mut orcmeta_table,
    split: *const orcmeta_split,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            orcmeta_table::changed(table)?.set_split(borrow(split, "split")?.0.clone())
        })
    }
}

/// Declares some of the table's columns, or none if the call fails. Any other column that a query
/// names is merged from the files: by field id where they have such ids, and else by name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_table_add_columns(
    table: *mut orcmeta_table,
    columns: *const orcmeta_table_column,
    column_count: usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let columns = array(columns, column_count, "columns")?.iter();
            orcmeta_table::changed(table)?
                .columns
                .try_extend(collected(columns.map(|column| column.get()))?)
        })
    }
}

/// Sets whether columns with a position are found by it in every file, whatever the file calls
/// them. By default that is so only in files whose columns are all called `_colN`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_table_set_by_position(
    table: *mut orcmeta_table,
    value: bool,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || orcmeta_table::changed(table).map(|table| table.by_position = value))
    }
}

/// Says where the table's index is, or is to be built. `table_folder` is spelled as the paths of
/// the files begin. An empty `index_folder` means `_orcmeta` within that. If both are empty no
/// index is used, not even that of a folder added later. A missing, stale or damaged index costs a
/// plan time, and never rows.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_table_set_index(
    table: *mut orcmeta_table,
    table_folder: orcmeta_bytes,
    index_folder: orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let folders = (
                &table_folder.to_name("table_folder")?[..],
                &index_folder.to_name("index_folder")?[..],
            );
            orcmeta_table::changed(table)?.set_index(match folders {
                ([], []) => None,
                (table, []) => Some(Location::within(table)),
                (table, index) => Some(Location { table: copied(table)?, folder: copied(index)? }),
            });
            Ok(())
        })
    }
}

/// Sets how the files' tails are opened, unless the table has a cache, which has its own options.
/// `ORCMETA_SETTING_THREADS` also applies to later calls of `orcmeta_table_add_path`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_table_set_options(
    table: *mut orcmeta_table,
    options: *const orcmeta_options,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            orcmeta_table::changed(table)
                .map(|table| table.options = orcmeta_options::or_default(options))
        })
    }
}

/// Makes plans keep tails, and what they read inside stripes, in `cache`. NULL means no cache. The
/// table keeps the cache alive.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_table_set_cache(
    table: *mut orcmeta_table,
    cache: *const orcmeta_cache,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            orcmeta_table::changed(table)
                .map(|table| table.cache = cache.as_ref().map(|cache| cache.0.clone()))
        })
    }
}

/// Returns the number of files; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_table_file_count(table: *const orcmeta_table) -> usize {
    // SAFETY: the header's conventions.
    unsafe { table.as_ref() }.map_or(0, |table| table.0.files().len())
}

/// Fills `out` with the files from number `start`, without their partition values. Their bytes are
/// valid until the table is changed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_table_files(
    table: *const orcmeta_table,
    start: u64,
    out: *mut orcmeta_listed_file,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            fill_page(borrow(table, "table")?.0.files(), "files", start, out, capacity, out_count)
        })
    }
}

/// Frees `table`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_table_free(table: *mut orcmeta_table) {
    // SAFETY: the header's conventions.
    unsafe { release(table) }
}
