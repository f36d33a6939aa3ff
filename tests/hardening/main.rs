//! Damaged and extreme input, little memory, small stacks, many threads and `fork`.

#[path = "../common/mod.rs"]
mod common;

mod bounds;
mod damage;
mod guest;
mod heap;
mod host;
mod inputs;
mod limits;
mod replay;
mod shortage;
mod targets;
