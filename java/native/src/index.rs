//! The jobs that build, refresh and join the index of a table.

use std::time::Duration;

use orcmeta::table::Table;
use orcmeta::table::index::{self, Location, Options, Report};
use orcmeta::{Result, error};

use crate::boundary::Handle;
use crate::job::HeldJob;
use crate::pack::{Packer, Unpacker};
use crate::plan::columns;
use crate::table::HeldTable;

fn location(table: &Table) -> Result<&Location> {
    let missing = || error!(InvalidArgument, "the table has not been told where its index is");
    table.index.as_ref().ok_or_else(missing)
}

/// Pairs of setting and value, as `IndexOptions.java` numbers them. Tails are opened as plans open
/// them, since an index serves only plans with its own calendar.
fn unpack_options(packed: &[u8], table: &Table) -> Result<Options> {
    let tail = *table.tail_options();
    let (mut input, mut options) = (Unpacker(packed), Options { tail, ..Options::default() });
    while !input.is_empty() {
        match input.number()? {
            1 => options.columns = Some(columns(&mut input)?),
            2 => options.bloom_filters = Some(columns(&mut input)?),
            3 => options.segment_bytes = input.number()?,
            4 => options.keep_unused = Duration::from_secs(input.number()?),
            other => return Err(error!(Internal, "index setting {other} is unknown")),
        }
    }
    Ok(options)
}

fn pack_report(out: &mut Packer, it: Report) {
    out.numbers([it.covered, it.added, it.unsuitable, it.unreadable, it.segments, it.bytes])
        .list(&it.problems, |out, problem| _ = out.bytes(problem.to_string()));
}

natives! {
    fn indexFolder(_, held: &HeldTable) -> Option<Vec<u8>> {
        Ok(held.get()?.index.as_ref().map(|location| location.folder.to_vec()))
    }

    fn indexRefresh(_, held: &HeldTable, options: Vec<u8>) -> Handle {
        let table = held.get()?;
        let options = unpack_options(&options, &table)?;
        let job = index::refresh(location(&table)?, table.files().to_vec(), &options);
        Ok(HeldJob::handle(job, options.progress, pack_report))
    }

    fn indexBuild(_, held: &HeldTable, options: Vec<u8>) -> Handle {
        let table = held.get()?;
        let options = unpack_options(&options, &table)?;
        let job = index::build(location(&table)?, table.files().to_vec(), &options);
        Ok(HeldJob::handle(job, options.progress, |out, (part, report)| {
            pack_report(out.bytes(part), report);
        }))
    }

    fn indexMissing(_, held: &HeldTable, options: Vec<u8>) -> Handle {
        let table = held.get()?;
        let options = unpack_options(&options, &table)?;
        let job = index::missing(location(&table)?, table.files().to_vec(), &options);
        Ok(HeldJob::handle(job, options.progress, |out, files| {
            out.list(files, |out, file| _ = out.number(file));
        }))
    }

    fn indexJoin(_, held: &HeldTable, parts: Vec<u8>, options: Vec<u8>) -> Handle {
        let table = held.get()?;
        let (options, files) = (unpack_options(&options, &table)?, table.files().to_vec());
        let parts = Unpacker(&parts).list(|input| Ok(input.bytes()?.to_vec().into()))?;
        let job = index::refresh_from_parts(location(&table)?, files, parts, &options);
        Ok(HeldJob::handle(job, options.progress, pack_report))
    }
}
