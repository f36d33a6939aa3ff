//! Finds the stripes of one file that may hold a row which matches a predicate.
//!
//! The modules below serve files, stripes and row groups alike. `bind` turns a predicate into a
//! `program`, which gives each such zone a verdict. A program joins conditions on single columns,
//! and `check` judges one of those by a zone's statistics. The values that pass it are worked out
//! by `accepted`, once `literal` has placed each literal among the column's values. `partition`
//! judges conditions on partition values instead.

mod accepted;
mod bind;
mod check;
mod literal;
mod partition;
mod program;
mod reason;
mod text_order;
mod verdict;

use std::ops::Range;

use super::Predicate;
use crate::memory::{Gather, Grow};
use crate::tail::{NO_COLUMN, Tail};
use crate::{Result, ensure};
pub(super) use accepted::Accepted;
pub(crate) use bind::{Leaf, Operand};
pub(crate) use check::{Bounds, Check};
pub(super) use literal::Subject;
pub(crate) use partition::PartitionJudge;
pub(crate) use program::{Cause, Constant, Program, Zones};
pub use reason::{Finding, Reason};
pub use verdict::Verdict;

/// What statistics prove about a predicate.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pruning {
    /// The indexes of the stripes that may hold a matching row, ascending.
    pub stripes: Vec<u64>,
    /// The number of stripes in the file.
    pub stripe_count: u64,
    /// The file's own statistics ruled out every row, so those of its stripes were not read.
    pub ruled_out_by_file: bool,
    /// From [`explain`]: one to eight for every stripe, in the order of the stripes.
    pub findings: Vec<Finding>,
}

impl Pruning {
    pub fn memory_bytes(&self) -> usize {
        size_of::<Self>()
            + self.stripes.capacity() * size_of::<u64>()
            + self.findings.capacity() * size_of::<Finding>()
    }
}

/// The stripes that may hold a row for which `predicate` is true.
///
/// Fails with `NeedsRead` on a caller-driven tail whose stripe statistics are needed and not
/// loaded. If a tail came without them, only the file's statistics are used.
pub fn prune(tail: &Tail, predicate: &Predicate) -> Result<Pruning> {
    run(tail, predicate, false)
}

/// As [`prune`], and says why each stripe stayed or went.
pub fn explain(tail: &Tail, predicate: &Predicate) -> Result<Pruning> {
    run(tail, predicate, true)
}

fn run(tail: &Tail, predicate: &Predicate, explained: bool) -> Result<Pruning> {
    let program = Program::for_file(predicate, tail.schema()?)?;
    let stripe_count = tail.summary().stripe_count;
    let file = tail.file_statistics(Some(&program.columns))?;
    let file = file.columns(0).try_vec()?;
    // The file's statistics cover the rows that the footer counts, which must be all of them.
    let ruled_out_by_file = program.verdict(Zones::new(&file), 0)? == Verdict::None
        && tail.rows_in_stripes()? == tail.summary().rows;
    let mut pruning = Pruning { stripe_count, ruled_out_by_file, ..Pruning::default() };
    let (placeholders, limit) =
        (u64::from(tail.rows_before_split() > 0), tail.options().max_result_bytes);
    // Adds those of `stripes` that stay, and starts anew at stripe 0. `zones` has their statistics;
    // without it, the verdict on the file holds for each.
    let mut add = |stripes: Range<u64>, zones: Option<Zones<'_>>| {
        let (first, judged) = (stripes.start, stripes.start.max(placeholders)..stripes.end);
        if first == 0 {
            pruning.stripes.clear();
            pruning.findings.clear();
        }
        let cells = (judged.start - first) as usize..(judged.end - first) as usize;
        match zones {
            Some(zones) => program.judge(zones, cells, |cell, verdict| match verdict {
                Verdict::None => Ok(()),
                _ => pruning.stripes.try_push(first + cell as u64),
            })?,
            None if ruled_out_by_file => {}
            None => pruning.stripes.try_extend(judged)?,
        }
        for stripe in stripes.take_while(|_| explained) {
            let only = |reason| vec![Cause { column: NO_COLUMN, term: None, reason }];
            let mut causes = match zones {
                _ if stripe < placeholders => only(Reason::NoRows),
                Some(zones) => program.causes(zones, (stripe - first) as usize)?,
                None if ruled_out_by_file => program.causes(Zones::new(&file), 0)?,
                None => only(Reason::NoStatistics),
            };
            causes.dedup_by_key(|cause| (cause.column, cause.reason));
            let finding = |Cause { column, reason, .. }| Finding { stripe, column, reason };
            pruning.findings.try_extend(causes.into_iter().map(finding))?;
            let fits = size_of_val(&*pruning.findings) as u64 <= limit;
            ensure!(
                fits,
                LimitExceeded,
                "the explanation takes more than max_result_bytes, {limit}"
            );
        }
        Ok(())
    };
    let is_judged = !ruled_out_by_file
        && tail.for_each_batch_or_again(&program.columns, &mut |stripes, columns| {
            add(stripes, Some(Zones::new(columns)))
        })?;
    if !is_judged {
        add(0..stripe_count, None)?;
    }
    Ok(pruning)
}
