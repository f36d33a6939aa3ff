//! How arguments, results, handles and panics cross between Java and Rust.

use std::any::Any;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, TryLockError};

use orcmeta::{Result, ensure, error};

use crate::array::{Array, Element};
use crate::jvm::{Buffer, Buffers, Callback, Env};
use crate::pack::Packer;

/// Declares static methods of `io.orcmeta.Native`. A body returns a `Result`, and its first
/// parameter is the [`Env`]. Each module uses it once, and is listed in [`crate::signature`].
macro_rules! natives {
    ($(fn $name:ident($env:pat $(, $argument:ident: $type:ty)* $(,)?) -> $result:ty $body:block)*) => {
      /// Each method as `name(parameters)result` and a line feed, in the JVM's notation for types.
      pub const SIGNATURES: &[&str] = &[$(
          stringify!($name), "(",
          $(<<$type as $crate::boundary::FromJava>::Raw as $crate::signature::JavaType>::DESCRIPTOR,)*
          ")",
          <<$result as $crate::boundary::ToJava>::Raw as $crate::signature::JavaType>::DESCRIPTOR,
          "\n",
      )*];
      $(
        #[unsafe(export_name = concat!("Java_io_orcmeta_Native_", stringify!($name)))]
        #[allow(non_snake_case, clippy::too_many_arguments)]
        unsafe extern "system" fn $name(
            env: $crate::jvm::Env,
            class: jni_sys::jclass,
            $($argument: <$type as $crate::boundary::FromJava>::Raw,)*
        ) -> <$result as $crate::boundary::ToJava>::Raw {
            use $crate::boundary::ToJava;
            fn body($env: $crate::jvm::Env $(, $argument: $type)*) -> orcmeta::Result<$result> $body
            let call = || {
                // SAFETY: `Native.java` declares the same parameters, and its callers keep every
                // handle open until the call returns.
                body(env $(, unsafe { <$type as $crate::boundary::FromJava>::from_java(env, $argument) }?)*)?.to_java(env)
            };
            env.run(class, || $crate::boundary::without_panic(call)).unwrap_or(<$result>::FAILED)
        }
      )*
    };
}

pub fn without_panic<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Err(error!(Internal, "a fault in orcmeta: {text}"))
    })
}

/// What the address in a Java `Handle` points to.
pub type Held = Box<dyn Any + Send + Sync>;

/// A new handle, which Java must free.
pub struct Handle(pub i64);

impl Handle {
    pub fn new(value: impl Any + Send + Sync) -> Self {
        Self(Box::into_raw(Box::<Held>::new(Box::new(value))) as i64)
    }
}

/// An object that changes. Java serializes its callers, so only a callback can find it in use.
pub struct Exclusive<T>(Mutex<T>);

impl<T: Send + 'static> Exclusive<T> {
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn handle(value: T) -> Handle {
        Handle::new(Self::new(value))
    }

    pub fn get(&self) -> Result<MutexGuard<'_, T>> {
        self.0.try_lock().map_err(|cause| match cause {
            TryLockError::WouldBlock => error!(InvalidArgument, "a callback used its own caller"),
            TryLockError::Poisoned(_) => error!(Internal, "an earlier fault left this unusable"),
        })
    }
}

pub trait FromJava: Sized {
    type Raw;

    /// # Safety
    /// `raw` is an argument of the running native call, of the Java type that `Self` stands for.
    unsafe fn from_java(env: Env, raw: Self::Raw) -> Result<Self>;
}

pub trait ToJava {
    type Raw;
    /// What is returned beside an exception.
    const FAILED: Self::Raw;

    fn to_java(self, env: Env) -> Result<Self::Raw>;
}

macro_rules! from_java {
    ($($type:ty: $java:ty = |$env:pat_param, $raw:ident| $value:expr;)*) => {$(
        impl $crate::boundary::FromJava for $type {
            type Raw = $java;

            unsafe fn from_java($env: $crate::jvm::Env, $raw: $java) -> orcmeta::Result<Self> {
                $value
            }
        }
    )*};
}

macro_rules! to_java {
    ($($type:ty: $java:ty, $failed:expr, |$env:pat_param, $value:pat_param| $raw:expr;)*) => {$(
        impl ToJava for $type {
            type Raw = $java;
            const FAILED: $java = $failed;

            fn to_java(self, $env: Env) -> Result<$java> {
                let $value = self;
                $raw
            }
        }
    )*};
}

pub fn unsigned(value: i64) -> Result<u64> {
    ensure!(value >= 0, InvalidArgument, "{value} is negative");
    Ok(value as u64)
}

from_java! {
    bool: bool = |_, raw| Ok(raw);
    i32: i32 = |_, raw| Ok(raw);
    i64: i64 = |_, raw| Ok(raw);
    u32: i32 = |_, raw| Ok(unsigned(raw.into())? as u32);
    u64: i64 = |_, raw| unsigned(raw);
    Buffer: Buffer = |_, raw| Ok(raw);
    Buffers: Buffers = |_, raw| Ok(raw);
    Callback: Callback = |_, raw| Ok(raw);
    Array: Array = |_, raw| Ok(raw);
    Vec<u8>: Array = |env, raw| env.read(raw);
    Vec<u32>: Array<u32> = |env, raw| all_unsigned(env.read(raw)?, |value| (value as i32).into());
    Vec<u64>: Array<u64> = |env, raw| all_unsigned(env.read(raw)?, |value| value as i64);
    PathBuf: Array = |env, raw| Ok(path(env.read(raw)?));
}

fn all_unsigned<T: Copy>(values: Vec<T>, signed: impl Fn(T) -> i64) -> Result<Vec<T>> {
    values.iter().try_for_each(|&value| unsigned(signed(value)).map(drop))?;
    Ok(values)
}

/// Java's null is `None`.
impl<T> FromJava for Option<Vec<T>>
where
    Vec<T>: FromJava<Raw = Array<T>>,
{
    type Raw = Array<T>;

    unsafe fn from_java(env: Env, raw: Array<T>) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        (!raw.0.is_null()).then(|| unsafe { Vec::from_java(env, raw) }).transpose()
    }
}

pub fn path(bytes: Vec<u8>) -> PathBuf {
    OsString::from_vec(bytes).into()
}

/// The object behind a handle, of whatever type.
#[derive(Clone, Copy)]
pub struct AnyHandle<'a>(&'a Held);

impl<'a> AnyHandle<'a> {
    pub fn downcast<T: Any>(self) -> Option<&'a T> {
        self.0.downcast_ref()
    }

    pub fn get<T: Any>(self) -> Result<&'a T> {
        self.downcast().ok_or_else(|| error!(Internal, "a handle is of the wrong type"))
    }
}

impl FromJava for AnyHandle<'_> {
    type Raw = i64;

    unsafe fn from_java(_: Env, address: i64) -> Result<Self> {
        // SAFETY: the address came from `Handle::new` and is not freed during the call.
        let held = unsafe { (address as *const Held).as_ref() };
        held.map(Self).ok_or_else(|| error!(Internal, "a handle is null"))
    }
}

impl<T: Any> FromJava for &T {
    type Raw = i64;

    unsafe fn from_java(env: Env, address: i64) -> Result<Self> {
        // SAFETY: the caller's promise is the same.
        unsafe { AnyHandle::from_java(env, address) }?.get()
    }
}

to_java! {
    (): (), (), |_, ()| Ok(());
    bool: bool, false, |_, value| Ok(value);
    i32: i32, 0, |_, value| Ok(value);
    i64: i64, 0, |_, value| Ok(value);
    u64: i64, 0, |_, value| Ok(value as i64);
    usize: i64, 0, |_, value| Ok(value as i64);
    Handle: i64, 0, |_, handle| Ok(handle.0);
    Packer: Array, Array::NULL, |env, packer| env.array(packer.as_bytes());
}

impl<T> ToJava for Array<T> {
    type Raw = Self;
    const FAILED: Self = Self::NULL;

    fn to_java(self, _: Env) -> Result<Self> {
        Ok(self)
    }
}

impl<T: Element> ToJava for Vec<T> {
    type Raw = Array<T>;
    const FAILED: Array<T> = Array::NULL;

    fn to_java(self, env: Env) -> Result<Array<T>> {
        env.array(&self)
    }
}

/// `None` is Java's null.
impl<T: ToJava<Raw = Array>> ToJava for Option<T> {
    type Raw = Array;
    const FAILED: Array = Array::NULL;

    fn to_java(self, env: Env) -> Result<Array> {
        self.map_or(Ok(Array::NULL), |value| value.to_java(env))
    }
}
