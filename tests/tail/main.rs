//! Opening tails and reading their views.

#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod batches;
mod c_abi;
mod opening;
mod scan;
mod trust;
mod views;
