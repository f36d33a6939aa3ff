//! The C ABI. Comments on exported items become `include/orcmeta.h`, so they address C programmers.
//!
//! The rules for pointers, outputs and threads stand once, in `conventions.h`, and are the safety
//! contract of every export.

#![allow(clippy::missing_safety_doc)]

mod boundary;

// The header lists functions in the order of these modules.
pub mod version;

pub mod error;

pub mod cancel;

pub mod buffer;

pub mod source;

pub mod tail;

pub mod plan;

pub mod table;

pub mod compat;

pub mod wire;

pub mod transfer;
