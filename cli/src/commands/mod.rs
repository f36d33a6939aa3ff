//! One module for each command, with its `Arguments` and `run(arguments, out)`.

pub mod assemble;
pub mod chunk;
pub mod compat;
pub mod completions;
pub mod downgrade;
pub mod dump;
mod gate;
pub mod index;
pub mod info;
pub mod prune;
pub mod recover;
pub mod schema;
pub mod splits;
pub mod stats;
pub mod stripes;
pub mod verify;
