//! One file of a plan as a message: its listing, what to read of it, and why.

use std::ops::Range;

use super::in_range;
use crate::memory::{Gather, check_name, collected, copied, vec_of};
use crate::plan::{Literal, RowRange, Splits};
use crate::proto::{self, planned_file};
use crate::table::listing::ListedFile;
use crate::table::{Explanation, FilePlan};
use crate::wire::plan::reason_from_message;
use crate::wire::{MIN_RANGE_BYTES, check_room, decode_lists, split};
use crate::{Result, ensure, error};

/// The least that an explanation takes: its key, its length and its reason.
const MIN_EXPLANATION_BYTES: u64 = 4;

impl ListedFile {
    /// Without the inode and ctime, which mean nothing on another machine.
    pub fn to_message(&self) -> proto::ListedFile {
        let Self { length, modified_nanos, is_growing, is_superseded, .. } = *self;
        let (path, token) = (self.path.clone().into(), self.token.clone().into());
        proto::ListedFile { path, length, token, modified_nanos, is_growing, is_superseded }
    }

    pub fn from_message(message: &proto::ListedFile) -> Result<Self> {
        let proto::ListedFile { modified_nanos, is_growing, is_superseded, .. } = *message;
        check_name(&message.path, "a path")?;
        check_name(&message.token, "a version token")?;
        Ok(Self {
            path: message.path.to_vec(),
            length: in_range("length", message.length)?,
            token: message.token.to_vec(),
            modified_nanos,
            is_growing,
            is_superseded,
            ..Self::default()
        })
    }
}

/// `plan` is `None` for a file that is only explained.
pub(super) fn to_message(
    listed: &ListedFile,
    plan: Option<&FilePlan>,
    explanation: &[Explanation],
) -> Result<proto::PlannedFile> {
    let nothing = FilePlan::default();
    let FilePlan { rows, column_ids, reads, splits, stripe_bytes, .. } = plan.unwrap_or(&nothing);
    Ok(proto::PlannedFile {
        file: Some(listed.to_message()),
        row_ranges: rows.iter().map(RowRange::to_message).try_vec()?,
        column_ids: vec_of(column_ids)?,
        read_offsets: reads.iter().map(|read| read.start).try_vec()?,
        read_lengths: reads.iter().map(|read| read.end - read.start).try_vec()?,
        stripe_bytes: *stripe_bytes,
        splits: splits.as_ref().map(Splits::to_message).transpose()?,
        explanation: collected(explanation.iter().map(Explanation::to_message))?,
    })
}

/// Decodes a `PlannedFile`, once it is clear that its lists take memory in proportion to its bytes.
pub(super) fn parse(bytes: &[u8]) -> Result<proto::PlannedFile> {
    check_room(bytes, &[&[2]], MIN_RANGE_BYTES, "row ranges")?;
    check_room(bytes, &[&[8]], MIN_EXPLANATION_BYTES, "explanations")?;
    split::check_size(bytes, &[&[7], &[1]], &[&[7], &[3]])?;
    // Splits keep parts of these bytes alive, so each file has a copy of its own.
    decode_lists("file of a plan", bytes)
}

/// What to read of the file, which gets the number `file`, or `None` if it is only explained.
pub(super) fn plan_from_message(
    file: u32,
    message: &proto::PlannedFile,
) -> Result<Option<FilePlan>> {
    let mut plan = FilePlan::default();
    plan.file = file;
    plan.rows = rows_from_message(&message.row_ranges)?;
    plan.column_ids = vec_of(&message.column_ids)?.into();
    plan.reads = reads_from_message(&message.read_offsets, &message.read_lengths)?;
    plan.stripe_bytes = in_range("stripe_bytes", message.stripe_bytes)?;
    if let Some(planned_file::Splits { file, shared_tail, runs }) = &message.splits {
        let splits = Splits::from_parts(file.as_ref(), shared_tail.clone(), runs)?;
        ensure!(
            splits.runs.iter().all(|run| !run.rows().is_empty())
                && splits.runs.iter().flat_map(|run| run.rows()).eq(&plan.rows),
            Corrupt,
            "its splits do not have just its row ranges"
        );
        plan.splits = Some(splits);
    }
    let is_explained = plan.reads.is_empty() && !message.explanation.is_empty();
    ensure!(!plan.rows.is_empty() || is_explained, Corrupt, "it has no row ranges");
    Ok((!plan.rows.is_empty()).then_some(plan))
}

fn rows_from_message(ranges: &[proto::RowRange]) -> Result<Vec<RowRange>> {
    let (mut stripe, mut row) = (0, 0);
    let checked = ranges.iter().map(|range| {
        ensure!(
            range.stripe >= stripe && (row..range.end_row).contains(&range.first_row),
            BadOffset,
            "its row ranges are empty, overlap or are out of order"
        );
        (stripe, row) = (in_range("stripe", range.stripe)?, in_range("end_row", range.end_row)?);
        Ok(RowRange::from_message(range))
    });
    collected(checked)
}

fn reads_from_message(offsets: &[u64], lengths: &[u64]) -> Result<Vec<Range<u64>>> {
    ensure!(offsets.len() == lengths.len(), Corrupt, "its lists of reads differ in length");
    let mut end = 0;
    let checked = offsets.iter().zip(lengths).map(|(&offset, &length)| {
        ensure!(offset >= end, BadOffset, "its reads overlap or are out of order");
        end = in_range("the end of a read", offset.saturating_add(length))?;
        Ok(offset..end)
    });
    collected(checked)
}

impl Explanation {
    fn to_message(&self) -> Result<planned_file::Explanation> {
        let rows = self.rows.clone().unwrap_or_default();
        Ok(planned_file::Explanation {
            stripe: self.stripe,
            first_row: rows.start,
            end_row: rows.end,
            column: self.column.as_deref().map(copied).transpose()?,
            is_absent: self.is_absent,
            min: self.min.as_ref().map(Literal::try_to_message).transpose()?,
            max: self.max.as_ref().map(Literal::try_to_message).transpose()?,
            reason: self.reason as i32,
        })
    }

    pub(super) fn from_message(file: u32, message: &planned_file::Explanation) -> Result<Self> {
        let rows = message.first_row..in_range("end_row", message.end_row)?;
        if rows.start > rows.end || rows.end > 0 && message.stripe.is_none() {
            return Err(error!(BadOffset, "an explanation's rows are not those of a row group"));
        }
        Ok(Self {
            file,
            stripe: message.stripe.map(|stripe| in_range("stripe", stripe)).transpose()?,
            rows: (rows.end > 0).then_some(rows),
            column: message.column.as_deref().map(vec_of).transpose()?,
            is_absent: message.is_absent,
            min: message.min.as_ref().map(Literal::checked).transpose()?,
            max: message.max.as_ref().map(Literal::checked).transpose()?,
            reason: reason_from_message(message.reason)?,
        })
    }
}
