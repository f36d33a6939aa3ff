//! What this library takes Java's methods to be. The JVM links them by name alone, so a wrong type
//! would go unnoticed until it corrupts memory. `SignatureTest.java` compares these with the
//! classes.

use std::ffi::CStr;

use crate::array::Array;
use crate::jvm::{Buffer, Buffers, Callback};

/// A type in which a value crosses between Java and Rust.
pub trait JavaType {
    /// The JVM's name for it.
    const DESCRIPTOR: &str;
}

macro_rules! java_types {
    ($($type:ty = $descriptor:literal;)*) => {$(
        impl JavaType for $type {
            const DESCRIPTOR: &str = $descriptor;
        }
    )*};
}

java_types! {
    () = "V";
    bool = "Z";
    i32 = "I";
    i64 = "J";
    Array<u8> = "[B";
    Array<u32> = "[I";
    Array<u64> = "[J";
    Buffer = "Ljava/nio/ByteBuffer;";
    Buffers = "[Ljava/nio/ByteBuffer;";
    Callback = "Lio/orcmeta/Native$Callback;";
}

/// A Java method that this library calls.
pub struct Method {
    pub name: &'static CStr,
    pub descriptor: &'static CStr,
}

/// A static method of `Native`.
pub const FAIL: Method = Method { name: c"fail", descriptor: c"(I[B)V" };
/// The method of a `Native.Callback`.
pub const ACCEPT: Method = Method { name: c"accept", descriptor: c"(J[B)V" };

/// A line for each native method, and then for each method that this library calls.
pub fn all() -> Vec<u8> {
    let natives = [
        crate::SIGNATURES,
        crate::arrow::SIGNATURES,
        crate::assembler::SIGNATURES,
        crate::cache::SIGNATURES,
        crate::compat::SIGNATURES,
        crate::index::SIGNATURES,
        crate::job::SIGNATURES,
        crate::plan::SIGNATURES,
        crate::schema::SIGNATURES,
        crate::source::SIGNATURES,
        crate::split::SIGNATURES,
        crate::statistics::SIGNATURES,
        crate::stored::SIGNATURES,
        crate::stripes::SIGNATURES,
        crate::table::SIGNATURES,
        crate::table_plan::SIGNATURES,
        crate::tail::SIGNATURES,
        crate::transfer::SIGNATURES,
        crate::views::SIGNATURES,
    ];
    let mut lines = natives.concat().concat().into_bytes();
    for (owner, Method { name, descriptor }) in [("static Native.", FAIL), ("Callback.", ACCEPT)] {
        lines.extend([owner.as_bytes(), name.to_bytes(), descriptor.to_bytes(), b"\n"].concat());
    }
    lines
}
