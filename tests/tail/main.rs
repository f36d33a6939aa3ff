//! Opening tails, reading their views, and caching them.

#[path = "../common/mod.rs"]
mod common;

mod arrow;
mod bad_input;
mod batches;
mod c_abi;
mod cache;
mod opening;
mod scan;
mod trust;
mod views;
