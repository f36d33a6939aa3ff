//! The service and its clients, as processes on loopback.

mod census;
#[path = "../common/mod.rs"]
mod common;
mod confinement;
mod endurance;
mod fuse;
mod harness;
mod load;
mod operation;
mod peers;
mod s3;
mod security;
mod spellings;
mod streams;
mod tables;
mod views;
mod worst;
