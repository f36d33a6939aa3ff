//! The native methods that read a table's finished plan. Long lists cross to Java in pages of a few
//! megabytes.

use std::sync::Arc;

use orcmeta::plan::RowRange;
use orcmeta::table::{Explanation, Fetched, FilePlan, Plan, Ranked, Table};
use orcmeta::{Result, error};

use crate::array::Array;
use crate::boundary::Handle;
use crate::pack::Packer;
use crate::plan::{pack_literal, pack_optional_literal};
use crate::split::described;
use crate::stripes::bytes_of;
use crate::table::pack_file;

/// A plan, and the table whose files it names by their numbers.
pub struct Planned {
    pub plan: Plan,
    pub table: Arc<Table>,
}

impl Planned {
    fn fetched(&self, file: u32) -> Result<&Fetched> {
        let place = self.plan.files.binary_search_by_key(&file, |plan| plan.file);
        place.ok().and_then(|place| self.plan.files[place].fetched()).ok_or_else(|| {
            error!(InvalidArgument, "the plan has no bytes of file {file}; it needs Depth.DATA")
        })
    }
}

pub fn pack_rows(out: &mut Packer, rows: &[RowRange]) {
    out.list(rows, |out, it| {
        out.numbers([it.stripe, it.first_row, it.end_row, it.verdict as u64]);
    });
}

/// `NO_COLUMN` becomes -1 as a Java `int`.
pub fn pack_ids(out: &mut Packer, ids: &[u32]) {
    out.list(ids, |out, &id| _ = out.number(id));
}

fn pack_file_plan(out: &mut Packer, table: &Table, plan: &FilePlan) -> Result<()> {
    pack_file(out.number(plan.file), table, plan.file);
    pack_rows(out, &plan.rows);
    pack_ids(out, &plan.column_ids);
    out.list(&plan.reads, |out, read| _ = out.numbers([read.start, read.end]));
    out.number(plan.stripe_bytes).count(plan.splits.as_ref().map_or(0, |splits| splits.len()));
    for split in plan.splits.iter().flat_map(|splits| splits.iter()) {
        out.bytes(split.encode()?).bytes(described(&split).as_bytes());
    }
    Ok(())
}

fn pack_ranked(out: &mut Packer, it: &Ranked) -> Result<()> {
    out.number(it.file).number(it.stripe).number(it.may_have_nulls).number(it.bound.is_some());
    pack_optional_literal(out, &it.bound)
}

fn pack_explanation(out: &mut Packer, it: &Explanation) -> Result<()> {
    out.number(it.file)
        .optional(it.stripe, |out, stripe| _ = out.number(stripe))
        .optional(it.rows.as_ref(), |out, rows| _ = out.numbers([rows.start, rows.end]))
        .optional_bytes(it.column.as_ref())
        .number(it.is_absent);
    pack_optional_literal(out, &it.min)?;
    pack_optional_literal(out, &it.max)?;
    out.number(it.reason as u32);
    Ok(())
}

natives! {
    fn planSummary(_, planned: &Planned) -> Packer {
        let (plan, mut out) = (&planned.plan, Packer::with_capacity(256));
        out.number(plan.file_count)
            .list(&plan.absent_columns, |out, column| _ = out.bytes(column.text()))
            .number(plan.index.covered)
            .list(&plan.index.problems, |out, problem| _ = out.bytes(problem.to_string()))
            .number(plan.aggregates.is_some());
        if let Some(aggregates) = &plan.aggregates {
            out.number(aggregates.rows).count(aggregates.values.len());
            aggregates.values.iter().try_for_each(|value| pack_literal(&mut out, value))?;
        }
        Ok(out)
    }

    fn planEncode(_, planned: &Planned) -> Vec<u8> {
        planned.plan.encode(planned.table.files())
    }

    fn planDecode(_, encoded: Vec<u8>) -> Handle {
        let (plan, files) = Plan::decode(&encoded)?;
        Ok(Handle::new(Planned { plan, table: Table::of_files(files)?.into() }))
    }

    fn planMemory(_, planned: &Planned) -> usize {
        Ok(planned.plan.memory_bytes())
    }

    fn planPath(env, planned: &Planned, file: u32) -> Array {
        let found = planned.table.files().get(file as usize);
        env.array(&found.ok_or_else(|| error!(OutOfRange, "the plan has no file {file}"))?.path)
    }

    fn planFiles(_, planned: &Planned, start: u64) -> Packer {
        let files = planned.plan.files.iter().skip(start as usize);
        Packer::page(files, |out, file| pack_file_plan(out, &planned.table, file))
    }

    fn planRanking(_, planned: &Planned, start: u64) -> Packer {
        Packer::page(planned.plan.ranking.iter().skip(start as usize), pack_ranked)
    }

    fn planExplanation(_, planned: &Planned, start: u64) -> Packer {
        Packer::page(planned.plan.explanation.iter().skip(start as usize), pack_explanation)
    }

    fn planFetched(_, planned: &Planned, file: u32) -> Packer {
        let fetched = planned.fetched(file)?;
        Ok(Packer::with(|out| _ = out.bytes(&fetched.file_tail).bytes(bytes_of(&fetched.stripes))))
    }

    fn planRead(env, planned: &Planned, file: u32, position: u64, into: Array, offset: u32, length: u32) -> () {
        // The bytes pass through a buffer that stays in the processor's cache.
        const STEP: usize = 32 << 10;
        let (fetched, length) = (planned.fetched(file)?, length as usize);
        let mut buffer = vec![0; length.min(STEP)];
        for done in (0..length).step_by(STEP) {
            let part = &mut buffer[..STEP.min(length - done)];
            fetched.read(position + done as u64, part);
            env.write(into, offset as usize + done, part)?;
        }
        Ok(())
    }
}
