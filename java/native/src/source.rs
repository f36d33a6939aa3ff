//! Lets the library read a Java source: a path, a buffer or a callback.

use std::sync::Arc;

use orcmeta::Result;
use orcmeta::source::{ReadAt, Source};

use crate::array::Array;
use crate::boundary::Handle;
use crate::jvm::{Callback, Global};

/// Part of a `byte[]`, read where it lies.
struct ArrayReader {
    array: Global,
    offset: usize,
}

impl ReadAt for ArrayReader {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let (env, array) = self.array.get()?;
        env.read_into(Array::of(array), self.offset + offset as usize, buffer)
    }
}

/// A `Native.Callback` that fills arrays. It is never shown native memory, which it might keep.
struct CallbackReader(Global);

impl ReadAt for CallbackReader {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let ((env, callback), length) = (self.0.get()?, buffer.len());
        let make = || env.new_array(length);
        env.call_back(callback, offset, make, |array| env.read_into(array, 0, buffer))
    }
}

natives! {
    fn sourceOfPath(_, path: std::path::PathBuf) -> Handle {
        Source::from_path(path).map(Handle::new)
    }

    fn sourceOfArray(env, array: Array, offset: u32, length: u64) -> Handle {
        let reader = ArrayReader { array: env.keep(array.0)?, offset: offset as usize };
        Ok(Handle::new(Source::from_reader(Arc::new(reader), length)))
    }

    fn sourceOfCallback(env, callback: Callback, length: u64) -> Handle {
        let reader = CallbackReader(env.keep(callback.0)?);
        Ok(Handle::new(Source::from_reader(Arc::new(reader), length)))
    }
}
