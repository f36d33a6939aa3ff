//! The native methods that describe a table and start queries on it.

use std::path::PathBuf;
use std::sync::Arc;

use orcmeta::plan::{Aggregate, PartitionValue, Predicate, Split, TableColumn};
use orcmeta::table::index::Location;
use orcmeta::table::listing::{ListedFile, is_data};
use orcmeta::table::{self, Order, Query, Table};
use orcmeta::tail::{Cache, Options, Tail};
use orcmeta::{Result, error};
use prost::Message;

use crate::boundary::{Exclusive, Handle};
use crate::job::HeldJob;
use crate::pack::{Packer, Unpacker};
use crate::plan::{column, columns};
use crate::split::split_options;
use crate::table_plan::Planned;

/// Jobs and plans share the table as it was when they began. A later change makes a copy.
pub type HeldTable = Exclusive<Arc<Table>>;

fn change(held: &HeldTable, how: impl FnOnce(&mut Table) -> Result<()>) -> Result<()> {
    how(Arc::make_mut(&mut *held.get()?))
}

fn unpack_file(input: &mut Unpacker<'_>) -> Result<ListedFile> {
    Ok(ListedFile {
        path: input.bytes()?.into(),
        length: input.number()?,
        modified_nanos: input.optional(Unpacker::signed)?,
        token: input.bytes()?.into(),
        is_growing: input.flag()?,
        ..ListedFile::default()
    })
}

fn unpack_partition_value(input: &mut Unpacker<'_>) -> Result<PartitionValue> {
    let name = input.bytes()?.into();
    Ok(PartitionValue { name, value: input.optional(Unpacker::bytes)?.map(Vec::from) })
}

pub fn pack_partition(out: &mut Packer, values: &[PartitionValue]) {
    out.list(values, |out, it| _ = out.bytes(&it.name).optional_bytes(it.value.as_ref()));
}

pub fn pack_file(out: &mut Packer, table: &Table, number: u32) {
    let file = &table.files()[number as usize];
    out.bytes(&file.path)
        .number(file.length)
        .optional(file.modified_nanos, |out, nanos| _ = out.signed(nanos))
        .bytes(&file.token)
        .number(file.is_growing);
    pack_partition(out, &table.partition(number));
}

/// Whether no name on the way from `folder` to the file at `path` is hidden or that of a marker.
fn is_data_under(folder: &[u8], path: &[u8]) -> bool {
    let mut names = path.rsplit(|&byte| byte == b'/');
    match path.strip_prefix(folder).filter(|rest| rest.starts_with(b"/")) {
        Some(rest) => rest.split(|&byte| byte == b'/').all(is_data),
        None => names.next().is_some_and(is_data),
    }
}

/// Pairs of setting and value. Those that are no `QuerySetting` are listed in `Query.java`.
fn unpack_query(packed: &[u8]) -> Result<Query> {
    let (mut input, mut query) = (Unpacker(packed), Query::default());
    while !input.is_empty() {
        match input.number()? {
            0 => query = Query::decode(input.bytes()?, &mut Table::default())?,
            1 => query.columns = Some(columns(&mut input)?),
            2 => query.splits = Some(split_options(input.bytes()?)?),
            3 => {
                let function = Aggregate::from_number(input.number()? as u32)?;
                query.aggregates.get_or_insert_default().push((function, column(input.bytes()?)?));
            }
            4 => {
                let column = column(input.bytes()?)?;
                query.order = Some(Order { column, descending: input.flag()? });
            }
            setting => query.set(setting as u32, input.number()?)?,
        }
    }
    Ok(query)
}

natives! {
    fn tableNew(_) -> Handle {
        Ok(HeldTable::handle(Arc::default()))
    }

    // With a folder, the files that are hidden beneath it are left out.
    fn tableAdd(_, held: &HeldTable, files: Vec<u8>, folder: Option<Vec<u8>>) -> () {
        let folder = folder.as_deref().map(|folder| folder.strip_suffix(b"/").unwrap_or(folder));
        let mut input = Unpacker(&files);
        change(held, |table| {
            while !input.is_empty() {
                let file = unpack_file(&mut input)?;
                let partition = input.optional(|input| input.list(unpack_partition_value))?;
                if folder.is_none_or(|folder| is_data_under(folder, &file.path)) {
                    let number = table.add_file(file)?;
                    partition.map_or(Ok(()), |values| table.set_partition(number, values))?;
                }
            }
            Ok(())
        })
    }

    fn tableAddLocal(_, held: &HeldTable, path: PathBuf) -> () {
        change(held, |table| table.add_local(&path))
    }

    fn tableSetTail(_, held: &HeldTable, file: u32, tail: &Tail) -> () {
        change(held, |table| table.set_tail(file, tail.clone()))
    }

    fn tableSetSplit(_, held: &HeldTable, split: Split) -> () {
        change(held, |table| table.set_split(split))
    }

    // A column replaces one of the same name, such as a split has brought along.
    fn tableAddColumns(_, held: &HeldTable, columns: Vec<u8>) -> () {
        let columns = Unpacker(&columns).list(|input| {
            let message = Message::decode(input.bytes()?);
            TableColumn::from_message(&message.map_err(|cause| error!(Internal, "{cause}"))?)
        })?;
        change(held, |table| {
            table.columns.retain(|old| columns.iter().all(|new| new.name != old.name));
            table.columns.extend(columns);
            Ok(())
        })
    }

    fn tableSetByPosition(_, held: &HeldTable, by_position: bool) -> () {
        Arc::make_mut(&mut *held.get()?).by_position = by_position;
        Ok(())
    }

    fn tableSetIndex(_, held: &HeldTable, root: Option<Vec<u8>>, folder: Option<Vec<u8>>) -> () {
        let index = root.map(|root| match folder {
            Some(folder) => Location { table: root.into(), folder: folder.into() },
            None => Location::within(&root),
        });
        Arc::make_mut(&mut *held.get()?).set_index(index);
        Ok(())
    }

    fn tableSetOptions(_, held: &HeldTable, options: Options) -> () {
        Arc::make_mut(&mut *held.get()?).options = options;
        Ok(())
    }

    fn tableSetCache(_, held: &HeldTable, cache: &Cache) -> () {
        Arc::make_mut(&mut *held.get()?).cache = Some(cache.clone());
        Ok(())
    }

    fn tableSize(_, held: &HeldTable) -> usize {
        Ok(held.get()?.files().len())
    }

    fn tableFiles(_, held: &HeldTable, start: u32) -> Packer {
        let table = held.get()?;
        let numbers = start..table.files().len() as u32;
        Packer::page(numbers, |out, number| {
            pack_file(out, &table, number);
            Ok(())
        })
    }

    fn listedFileVersion(_, file: Vec<u8>) -> Vec<u8> {
        Ok(unpack_file(&mut Unpacker(&file))?.version())
    }

    fn queryNew(_, settings: Vec<u8>, predicate: Option<Vec<u8>>) -> Handle {
        let mut query = unpack_query(&settings)?;
        if let Some(predicate) = predicate {
            query.predicate = Predicate::decode(&predicate)?.into();
        }
        Ok(Handle::new(query))
    }

    fn queryWithPrepared(_, settings: Vec<u8>, predicate: &Arc<Predicate>) -> Handle {
        Ok(Handle::new(Query { predicate: predicate.clone(), ..unpack_query(&settings)? }))
    }

    fn queryEncode(_, query: &Query, held: &HeldTable) -> Vec<u8> {
        query.encode(&*held.get()?)
    }

    fn queryDecode(_, encoded: Vec<u8>, held: &HeldTable) -> () {
        change(held, |table| Query::decode(&encoded, table).map(drop))
    }

    fn tablePlan(_, held: &HeldTable, query: &Query) -> Handle {
        let table = held.get()?.clone();
        let job = table::plan(table.clone(), query.clone());
        Ok(HeldJob::handle(job, Default::default(), move |out, plan| {
            out.signed(Handle::new(Planned { plan, table }).0);
        }))
    }
}
