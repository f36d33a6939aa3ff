//! The trusted statistics of a stripe's row groups, under the same rules as those of stripes.

use super::counts::Level;
use super::decode::Decoder;
use super::trust::Trust;
use super::{Nulls, Statistics, ValueKind};
use crate::orc::statistics::Entry;
use crate::orc::{BATCH, Message, RowIndexEntry, Scanner};
use crate::tail::{Column, Tail, TypeKind};
use crate::{Result, ensure};

impl Tail {
    /// Whether any statistic of `column` can be believed, so that its row index is worth reading.
    pub(crate) fn trusts_statistics_of(&self, column: Column<'_>) -> bool {
        Trust::of(self.summary(), self.options().calendar).vouches_for(column)
    }

    /// The statistics in the row index `entries` of `column`, for a stripe of `rows` rows in groups
    /// of `stride`. The column is `under_nulls` if any ancestor may be null in that stripe.
    ///
    /// It fails if the entries cannot be of groups of that size, since bounds that are true of
    /// other rows would drop the wrong ones.
    pub(crate) fn group_statistics(
        &self,
        column: Column<'_>,
        entries: &[RowIndexEntry<'_>],
        stride: u64,
        rows: u64,
        under_nulls: bool,
    ) -> Result<Statistics> {
        // Values that a writer left beneath null parents are in the column's streams too, and push
        // later values into other row groups.
        let trust = Trust::of(self.summary(), self.options().calendar);
        ensure!(
            !(trust.counts_hidden_values && under_nulls && column.depth() >= 3),
            Corrupt,
            "its writer may have stored values beneath null parents"
        );
        let mut ancestors = std::iter::successors(column.parent(), |above| above.parent());
        let is_per_row = ancestors.all(|above| above.kind() == TypeKind::Struct);
        let (level, parent) = match (is_per_row, under_nulls) {
            (true, false) => (Level::Row, Nulls::None),
            (true, true) => (Level::Row, Nulls::Unknown),
            // Inside lists and maps, a count of zero means that the group has no elements.
            (false, _) => (Level::Nested, Nulls::All),
        };
        let mut decoder = Decoder::of_one(self, column, level, parent, entries.len())?;
        for (first, batch) in (0..).step_by(BATCH).zip(entries.chunks(BATCH)) {
            let (mut fields, mut sizes) = ([Scanner::default(); BATCH], [0; BATCH]);
            for (lane, entry) in batch.iter().enumerate() {
                fields[lane] = entry.after_positions();
                sizes[lane] = stride.min(rows - (first + lane) as u64 * stride);
            }
            decoder.decode(&mut fields[..batch.len()], RowIndexEntry::STATISTICS, &sizes, first)?;
        }
        let mut table = decoder.finish();
        // A count that the rules did not believe may be one that contradicts the size of its group.
        let marks = table.column(0).marks.iter().enumerate().filter(|_| is_per_row);
        for (group, _) in marks.filter(|(_, marks)| !marks.count.limits_rows()) {
            let stored = entries[group].after_positions().find(RowIndexEntry::STATISTICS)?;
            let Entry { values, has_null, .. } = Entry::<()>::parse(stored.unwrap_or_default())?;
            let size = stride.min(rows - group as u64 * stride);
            let least = if has_null == Some(false) && !under_nulls { size } else { 0 };
            ensure!(
                values.is_none_or(|count| (least..=size).contains(&count)),
                Corrupt,
                "the count of row group {group} does not fit its {size} rows"
            );
        }
        let trust = Trust::of(self.summary(), self.options().calendar);
        if trust.counts_hidden_values && column.depth() > 2 && under_nulls {
            let kind = ValueKind::of(column.kind());
            let mut cells = table.slots(kind, 0, 0, entries.len());
            (0..entries.len()).for_each(|group| cells.at(kind, group).allow_for_hidden_values());
        }
        Ok(table)
    }
}
