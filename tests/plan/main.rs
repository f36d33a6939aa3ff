//! Predicates, pruning, aggregates and splits.

#[path = "../common/mod.rs"]
mod common;

mod against_rows;
mod aggregates;
mod messages;
mod model;
mod planned_rows;
mod pruning;
mod random;
mod rows;
mod splits;
mod trusted_cells;
