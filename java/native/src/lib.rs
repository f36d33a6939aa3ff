//! The native methods of `io.orcmeta.Native`. They convert and call the library; nothing more.
//!
//! Objects cross as handles, and values in bulk as arrays, most in the layouts of [`pack`]. No Java
//! class is cached here, so a class loader that is discarded can be collected.

#[macro_use]
mod jvm;
#[macro_use]
mod boundary;

mod array;
mod arrow;
mod assembler;
mod cache;
mod compat;
mod index;
mod job;
mod pack;
mod plan;
mod schema;
mod signature;
mod source;
mod split;
mod statistics;
mod stored;
mod stripes;
mod table;
mod table_plan;
mod tail;
mod transfer;
mod views;

use array::Array;
use boundary::Held;

natives! {
    fn version(env) -> Array {
        env.array(env!("CARGO_PKG_VERSION").as_bytes())
    }

    fn signatures(_) -> Vec<u8> {
        Ok(signature::all())
    }

    fn free(_, address: i64) -> () {
        // SAFETY: `Handle` frees an address that it got from here once, when no call is using it.
        drop(unsafe { Box::from_raw(address as *mut Held) });
        Ok(())
    }
}
