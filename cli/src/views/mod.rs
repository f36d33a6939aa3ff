//! The parts of a tail as people read them, for the commands that show the same parts.

pub mod literal;
pub mod schema;
pub mod statistics;
pub mod stripes;
pub mod summary;

/// Rows that a long table holds before it prints them.
pub const ROWS_AT_ONCE: u64 = 100_000;
