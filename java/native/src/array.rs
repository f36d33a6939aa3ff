//! Java's arrays and direct buffers. No array is ever pinned, so the collector never waits for the
//! library.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::{ptr, slice};

use bytemuck::Pod;
use jni_sys::{jint, jobject};
use orcmeta::{Result, ensure, error};

use crate::jvm::{Buffer, Buffers, Env, Object};

/// The longest array that HotSpot allocates.
const MAX_LENGTH: usize = i32::MAX as usize - 8;

/// A reference to a `byte[]`, `int[]` or `long[]`, or null, that lasts for the native call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Array<T = u8>(pub Object, PhantomData<T>);

impl<T> Array<T> {
    pub const NULL: Self = Self::of(Object::NULL);

    pub const fn of(object: Object) -> Self {
        Self(object, PhantomData)
    }
}

/// The JNI functions for one type of element, whose safety rules are JNI's.
pub trait Element: Pod {
    unsafe fn allocate(env: Env, length: jint) -> jobject;
    unsafe fn get(env: Env, array: jobject, start: jint, count: jint, out: *mut Self);
    unsafe fn set(env: Env, array: jobject, start: jint, values: &[Self]);
}

macro_rules! elements {
    ($($type:ty: $new:ident, $get:ident, $set:ident;)*) => {$(
        impl Element for $type {
            unsafe fn allocate(env: Env, length: jint) -> jobject {
                // SAFETY: the caller vouches for it.
                unsafe { jni!(env, $new, length) }
            }

            unsafe fn get(env: Env, array: jobject, start: jint, count: jint, out: *mut Self) {
                // SAFETY: as above.
                unsafe { jni!(env, $get, array, start, count, out.cast()) }
            }

            unsafe fn set(env: Env, array: jobject, start: jint, values: &[Self]) {
                // SAFETY: as above.
                unsafe { jni!(env, $set, array, start, values.len() as jint, values.as_ptr().cast()) }
            }
        }
    )*};
}

elements! {
    u8: NewByteArray, GetByteArrayRegion, SetByteArrayRegion;
    u32: NewIntArray, GetIntArrayRegion, SetIntArrayRegion;
    u64: NewLongArray, GetLongArrayRegion, SetLongArrayRegion;
}

fn check_range(offset: usize, count: usize, length: usize) -> Result<()> {
    let end = offset.saturating_add(count);
    ensure!(end <= length, OutOfRange, "elements {offset}..{end} lie outside {length}");
    Ok(())
}

fn check_length(length: usize) -> Result<()> {
    ensure!(
        length <= MAX_LENGTH,
        LimitExceeded,
        "{length} elements do not fit a Java array or buffer; ask for less at a time"
    );
    Ok(())
}

impl Env {
    pub fn length<T>(self, array: Array<T>) -> Result<usize> {
        ensure!(!array.0.is_null(), InvalidArgument, "an argument is null");
        // SAFETY: it is a live array.
        Ok(unsafe { jni!(self, GetArrayLength, array.0.0) } as usize)
    }

    pub fn read_into(self, array: Array, offset: usize, out: &mut [u8]) -> Result<()> {
        check_range(offset, out.len(), self.length(array)?)?;
        // SAFETY: the range lies in both the array and `out`.
        unsafe { u8::get(self, array.0.0, offset as jint, out.len() as jint, out.as_mut_ptr()) };
        Ok(())
    }

    /// A copy of all of `array`.
    pub fn read<T: Element>(self, array: Array<T>) -> Result<Vec<T>> {
        let length = self.length(array)?;
        // SAFETY: that is its length.
        unsafe { self.read_range(array, 0, length) }
    }

    /// # Safety
    /// The range lies in the array.
    unsafe fn read_range<T: Element>(
        self,
        array: Array<T>,
        offset: usize,
        count: usize,
    ) -> Result<Vec<T>> {
        let mut values = Vec::new();
        values
            .try_reserve_exact(count)
            .map_err(|_| error!(OutOfMemory, "cannot allocate {} bytes", count * size_of::<T>()))?;
        // SAFETY: there is room for the values, and all of them are written.
        unsafe {
            T::get(self, array.0.0, offset as jint, count as jint, values.as_mut_ptr());
            values.set_len(count);
        }
        Ok(values)
    }

    pub fn write(self, array: Array, offset: usize, values: &[u8]) -> Result<()> {
        check_range(offset, values.len(), self.length(array)?)?;
        // SAFETY: the range lies in the array.
        unsafe { u8::set(self, array.0.0, offset as jint, values) };
        Ok(())
    }

    pub fn new_array<T: Element>(self, length: usize) -> Result<Array<T>> {
        check_length(length)?;
        // SAFETY: the length is not negative.
        self.created(Object(unsafe { T::allocate(self, length as jint) })).map(Array::of)
    }

    /// A new array with these values.
    pub fn array<T: Element>(self, values: &[T]) -> Result<Array<T>> {
        let array = self.new_array(values.len())?;
        // SAFETY: the array has that length.
        unsafe { T::set(self, array.0.0, 0, values) };
        Ok(array)
    }

    /// Starts a new `byte[]` of `length`.
    pub fn filler(self, length: usize) -> Result<Filler> {
        Ok(Filler { env: self, array: self.new_array(length)?, length, at: 0, staged: Vec::new() })
    }

    /// Stores a direct buffer over `length` bytes from `start` at `buffers[index]`.
    ///
    /// # Safety
    /// Java never writes through the buffer, and reads only what is alive.
    pub unsafe fn lend(
        self,
        buffers: Buffers,
        index: usize,
        start: usize,
        length: usize,
    ) -> Result<()> {
        check_length(length)?;
        let start = ptr::with_exposed_provenance_mut(start);
        // SAFETY: the caller vouches for it.
        unsafe {
            let buffer = Object(jni!(self, NewDirectByteBuffer, start, length as i64));
            jni!(self, SetObjectArrayElement, buffers.0.0, index as jint, self.created(buffer)?.0);
        }
        self.check()
    }

    /// Part of a direct buffer, which its owner neither frees nor touches during the native call.
    /// Pooled buffers, such as Netty's, are not cleared, so its bytes may never have been written.
    pub fn direct(
        self,
        Buffer(buffer): Buffer,
        offset: u32,
        length: u32,
    ) -> Result<*mut [MaybeUninit<u8>]> {
        ensure!(!buffer.is_null(), InvalidArgument, "an argument is null");
        // SAFETY: the reference is live.
        let (start, capacity) = unsafe {
            let start = jni!(self, GetDirectBufferAddress, buffer.0).cast::<MaybeUninit<u8>>();
            (start, jni!(self, GetDirectBufferCapacity, buffer.0))
        };
        check_range(offset as usize, length as usize, capacity.max(0) as usize)?;
        let start =
            if length == 0 { ptr::dangling_mut() } else { start.wrapping_add(offset as usize) };
        ensure!(!start.is_null(), InvalidArgument, "the buffer is not direct");
        Ok(ptr::slice_from_raw_parts_mut(start, length as usize))
    }

    /// The bytes of a Java `Region`: a copy of those in an array, or else a direct buffer's own.
    ///
    /// # Safety
    /// The result is dropped before the native call returns.
    pub unsafe fn region<'a>(
        self,
        array: Array,
        direct: Buffer,
        offset: u32,
        length: u32,
    ) -> Result<Cow<'a, [u8]>> {
        if array.0.is_null() {
            let bytes = self.direct(direct, offset, length)?;
            // SAFETY: the call's reference keeps the buffer alive, and a message fills this part.
            return Ok(unsafe { slice::from_raw_parts(bytes.cast::<u8>(), bytes.len()) }.into());
        }
        check_range(offset as usize, length as usize, self.length(array)?)?;
        // SAFETY: the range was just checked.
        unsafe { self.read_range(array, offset as usize, length as usize) }.map(Cow::Owned)
    }
}

/// Fills a `byte[]` from front to back. Small pieces gather in a buffer that stays in the
/// processor's cache, and large ones go straight in.
pub struct Filler {
    env: Env,
    array: Array,
    length: usize,
    at: usize,
    staged: Vec<u8>,
}

impl Filler {
    const STAGED_BYTES: usize = 8 << 10;

    #[inline(always)]
    pub fn put<T: Pod>(&mut self, values: &[T]) {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        if bytes.len() <= self.staged.capacity() - self.staged.len() {
            self.staged.extend_from_slice(bytes);
        } else {
            self.overflow(bytes);
        }
    }

    fn overflow(&mut self, bytes: &[u8]) {
        self.flush();
        if bytes.len() > Self::STAGED_BYTES / 4 {
            self.write(bytes);
        } else {
            self.staged.reserve(Self::STAGED_BYTES.min(self.length - self.at));
            self.staged.extend_from_slice(bytes);
        }
    }

    fn flush(&mut self) {
        let staged = std::mem::take(&mut self.staged);
        self.write(&staged);
        self.staged = staged;
        self.staged.clear();
    }

    fn write(&mut self, bytes: &[u8]) {
        assert!(bytes.len() <= self.length - self.at, "an array was sized too small");
        if !bytes.is_empty() {
            // SAFETY: the range lies in the array.
            unsafe { u8::set(self.env, self.array.0.0, self.at as jint, bytes) };
            self.at += bytes.len();
        }
    }

    pub fn finish(mut self) -> Array {
        self.flush();
        self.array
    }
}
