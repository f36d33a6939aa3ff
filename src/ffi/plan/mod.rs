//! Predicates, pruning, aggregates and splits.

// The header lists functions in the order of these modules.
pub mod predicate;

pub mod prune;

pub mod aggregate;

pub mod splits;

pub mod split;
