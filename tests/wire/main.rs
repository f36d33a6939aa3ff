//! Pages, tails in chunks, and the golden vectors. `abi.cpp` beside this file covers C and C++.

#[path = "../common/mod.rs"]
mod common;
mod exchange;
mod golden;
mod golden_census;
mod golden_service;
mod golden_tables;
mod pages;
mod refusals;
mod shipment;
mod support;
mod tables;
