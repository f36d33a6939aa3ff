//! Reads, plans on and ships the metadata of Apache ORC files and tables.
//!
//! Imports point one way: [`source`] <- [`orc`] <- [`tail`] <- [`plan`] <- [`table`] <- [`wire`] <-
//! `ffi`. [`compat`], [`recover`] and [`verify`] stand beside [`table`].
//! [`transfer`] moves bytes and knows nothing of ORC.

#![deny(unsafe_code)]

#[allow(unsafe_code)]
mod cancel;
pub mod compat;
mod error;
#[allow(unsafe_code, non_camel_case_types)]
pub mod ffi;
mod lists;
mod memory;
pub mod orc;
pub mod plan;
mod pool;
mod protobuf;
pub mod recover;
mod schema_version;
mod sort;
pub mod source;
pub mod table;
pub mod tail;
pub mod threads;
pub mod transfer;
pub mod verify;
pub mod wire;

pub use cancel::cancellable;
pub use error::{Error, Quoted, Result, Status};

/// Messages generated from `proto/orcmeta/v1`.
#[allow(clippy::all)]
pub mod proto {
    include!(concat!(env!("OUT_DIR"), "/orcmeta.v1.rs"));

    /// The encoded `FileDescriptorSet` of every `.proto` file, for gRPC reflection and stubs.
    pub const DESCRIPTORS: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/descriptors.bin"));
}
