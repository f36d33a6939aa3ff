//! Tables: planning many files at once, with and without an index.

#[path = "../common/mod.rs"]
mod common;

mod binding;
mod index;
mod listing;
mod row_groups;
mod support;
mod workers;
