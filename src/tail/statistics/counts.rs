//! Decides which stored counts and null flags to believe. Every rule on those is here.

use super::{Mark, Nulls};
use crate::orc::statistics::Entry;

/// Where a column sits, as far as its count depends on that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Root,
    /// Only structs are above it, so it has one value or null per row.
    Row,
    Nested,
}

/// How far a writer's counts can be relied on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Counts {
    /// The counts are never used as values, but one that contradicts the rows still discredits its
    /// whole entry.
    Doubted,
    /// They hold where the null flag agrees with them.
    Believed,
    /// They hold even with no null flag beside them, as Trino and Presto write them.
    Sufficient,
}

/// How an entry's count compares with the rows of its stripe or file.
struct Count {
    none: bool,
    all: bool,
    more: bool,
}

/// The count's mark and the nulls, or `None` if the entry contradicts the rows so that none of it
/// holds.
type Verdict = Option<(Mark, Nulls)>;

/// Judges an entry's count and null flag against each other and against the nulls of its parent. A
/// `parent` of `All` also stands for lists and maps that are all empty.
const fn verdict(level: Level, count: Count, has_null: Option<bool>, parent: Nulls) -> Verdict {
    let (flagged, cleared) = (matches!(has_null, Some(true)), matches!(has_null, Some(false)));
    let (per_row, parent_full) = (!matches!(level, Level::Nested), matches!(parent, Nulls::None));
    // Without a row index, Java writes zero counts for stripes that have rows. That shows in the
    // root, whose count must equal the rows.
    if matches!(level, Level::Root) && !count.all || per_row && count.more {
        return None;
    }
    Some(match (per_row, count.all, count.none) {
        (true, true, _) if flagged => (Mark::Unknown, Nulls::Unknown),
        (true, true, _) if cleared && parent_full => (Mark::Exact, Nulls::None),
        (true, true, _) => (Mark::Exact, Nulls::Unknown),
        (_, _, true) if flagged || matches!(parent, Nulls::All) => (Mark::Exact, Nulls::All),
        (_, _, true) => return None,
        // Fewer values than rows contradict a false `has_null` only if the parent has no nulls,
        // because Java leaves the flag false for rows that an ancestor made null.
        (true, ..) if cleared && parent_full => (Mark::Unknown, Nulls::Unknown),
        (true, ..) => (Mark::Exact, Nulls::Some),
        _ if flagged && parent_full => (Mark::Exact, Nulls::Some),
        _ => (Mark::Exact, Nulls::Unknown),
    })
}

/// A table of every [`verdict`] for one level. Which entries have nulls is unpredictable, so a
/// lookup is faster than branches.
pub(super) struct Judge([Verdict; 128]);

impl Judge {
    pub(super) fn of(level: Level, counts: Counts) -> &'static Self {
        const fn each(level: Level) -> [Judge; 3] {
            use Counts::*;
            [Judge::new(level, Doubted), Judge::new(level, Believed), Judge::new(level, Sufficient)]
        }
        static ALL: [[Judge; 3]; 3] = [each(Level::Root), each(Level::Row), each(Level::Nested)];
        &ALL[level as usize][counts as usize]
    }

    const fn new(level: Level, counts: Counts) -> Self {
        let (mut verdicts, mut case) = ([None; 128], 0);
        while case < verdicts.len() {
            let count = Count { none: case & 1 != 0, all: case & 2 != 0, more: case & 4 != 0 };
            let has_null = match (case & 16 != 0, counts, level) {
                (true, ..) => Some(case & 8 != 0),
                // The count stands in for the flag: fewer values than rows means nulls.
                (_, Counts::Sufficient, Level::Root | Level::Row) => Some(!count.all),
                (_, Counts::Sufficient, Level::Nested) if count.none => Some(true),
                _ => None,
            };
            let parent = [Nulls::Unknown, Nulls::None, Nulls::Some, Nulls::All][case >> 5];
            verdicts[case] = match (verdict(level, count, has_null, parent), counts) {
                (Some(_), Counts::Doubted) => Some((Mark::Unknown, Nulls::Unknown)),
                (found, _) => found,
            };
            case += 1;
        }
        Self(verdicts)
    }

    /// The count, which is zero where its mark is unknown, with its [`Verdict`].
    #[inline(always)]
    pub(super) fn counts<T>(
        &self,
        entry: &Entry<T>,
        rows: u64,
        parent: Nulls,
    ) -> Option<(u64, Mark, Nulls)> {
        let count = entry.values.filter(|&count| count <= i64::MAX as u64)?;
        let case = usize::from(count == 0)
            + 2 * usize::from(count == rows)
            + 4 * usize::from(count > rows)
            + entry.has_null.map_or(0, |has_null| 16 + 8 * usize::from(has_null))
            + 32 * parent as usize;
        let (mark, nulls) = self.0[case]?;
        Some((if mark == Mark::Exact { count } else { 0 }, mark, nulls))
    }
}
