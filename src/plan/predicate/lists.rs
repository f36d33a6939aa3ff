//! Keeps the sorted ranges of a predicate's long IN lists. One predicate is bound to many files,
//! and each list is then sorted only once.

use std::sync::OnceLock;

use crate::Result;
use crate::memory::{Gather, Grow};
use crate::plan::prune::{Accepted, Subject};
use crate::tail::TypeKind;

/// The length from which a list's ranges are kept. Sorting a shorter one again costs less than
/// opening a file.
pub(super) const LONG: usize = 32;

/// All that a list's ranges depend on: its column, and whether it is negated.
type Use = (Subject, bool);
type Kept = OnceLock<(Use, Accepted)>;

/// The long lists of a predicate, by the index of their terms, ascending. Each keeps the ranges
/// from its first use.
#[derive(Clone, Debug, Default)]
pub(in crate::plan) struct LongLists(Vec<(usize, Kept)>);

/// The kept ranges are derived from the terms, so they play no part when predicates are compared.
impl PartialEq for LongLists {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl LongLists {
    /// Notes that the latest `term` is a list of `length` literals.
    pub(super) fn note(&mut self, term: usize, length: usize) -> Result<()> {
        if length < LONG { Ok(()) } else { self.0.try_push((term, Kept::new())) }
    }

    pub(super) fn try_clone(&self) -> Result<Self> {
        self.0.iter().cloned().try_vec().map(Self)
    }

    pub(super) fn forget_from(&mut self, term: usize) {
        self.0.retain(|list| list.0 < term);
    }

    /// The values of `subject` that `term` accepts: as kept, or from `make`.
    pub(in crate::plan) fn values(
        &self,
        term: usize,
        mut subject: Subject,
        negated: bool,
        make: impl FnOnce() -> Result<Accepted>,
    ) -> Result<Accepted> {
        let Ok(at) = self.0.binary_search_by_key(&term, |list| list.0) else { return make() };
        // A column that was widened over time has the same ranges in its old and its new files.
        subject.value_type.precision = 0;
        if matches!(subject.value_type.kind, TypeKind::Byte | TypeKind::Short | TypeKind::Int) {
            subject.value_type.kind = TypeKind::Long;
        }
        let (kept, now) = (&self.0[at].1, (subject, negated));
        match kept.get() {
            Some((then, values)) if *then == now => Ok(values.clone()),
            _ => make().inspect(|values| _ = kept.set((now, values.clone()))),
        }
    }

    pub(super) fn memory_bytes(&self) -> usize {
        let kept = self.0.iter().filter_map(|list| list.1.get());
        size_of_val(&*self.0) + kept.map(|(_, values)| values.memory_bytes()).sum::<usize>()
    }
}
