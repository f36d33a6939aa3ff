//! Wraps JNI's references, exceptions and callbacks in safe calls.

use std::cell::Cell;
use std::ptr;

use jni_sys::{JNI_OK, JNI_VERSION_1_8, JNIEnv, JavaVM, jclass, jint, jobject, jthrowable, jvalue};
use orcmeta::{Error, Result, ensure, error};

use crate::array::Array;
use crate::signature::{ACCEPT, FAIL};

macro_rules! jni {
    ($env:expr, $function:ident $(, $argument:expr)*) => {
        ((**$env.0).v1_6.$function)($env.0 $(, $argument)*)
    };
}

thread_local! {
    /// What Java threw during the native call now running, as a local reference of that call. No
    /// exception is left pending, because the library may go on after a failed callback.
    static THROWN: Cell<jthrowable> = const { Cell::new(ptr::null_mut()) };
}

/// This thread's way into the JVM, during one native call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env(pub *mut JNIEnv);

/// A reference to a Java object, or null, that lasts for the native call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Object(pub jobject);

impl Object {
    pub const NULL: Self = Self(ptr::null_mut());

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }
}

/// A `ByteBuffer`, or null.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Buffer(pub Object);

/// A `ByteBuffer[]`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Buffers(pub Object);

/// A `Native.Callback`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Callback(pub Object);

impl Env {
    /// Runs the body of a native method of `class`, and throws if it fails: what Java threw
    /// meanwhile, if anything, and otherwise the error.
    pub fn run<T>(self, class: jclass, body: impl FnOnce() -> Result<T>) -> Option<T> {
        let outer = THROWN.replace(ptr::null_mut());
        let result = body();
        let thrown = THROWN.replace(outer);
        result.map_err(|error| self.throw(class, thrown, &error)).ok()
    }

    #[cold]
    fn throw(self, class: jclass, thrown: jthrowable, error: &Error) {
        // SAFETY: no exception is pending, the references are live, and the arguments match the
        // signature. Each step that fails leaves an exception of its own.
        unsafe {
            if !thrown.is_null() {
                jni!(self, Throw, thrown);
                return;
            }
            let text = error.to_string();
            let text = &text.as_bytes()[..text.len().min(1 << 20)];
            let message = jni!(self, NewByteArray, text.len() as jint);
            if message.is_null() {
                return;
            }
            jni!(self, SetByteArrayRegion, message, 0, text.len() as jint, text.as_ptr().cast());
            let fail =
                jni!(self, GetStaticMethodID, class, FAIL.name.as_ptr(), FAIL.descriptor.as_ptr());
            if !fail.is_null() {
                let arguments = [jvalue { i: error.status() as jint }, jvalue { l: message }];
                jni!(self, CallStaticVoidMethodA, class, fail, arguments.as_ptr());
            }
        }
    }

    /// Turns a pending exception into an error, and keeps it for [`Self::run`].
    pub fn check(self) -> Result<()> {
        // SAFETY: these functions may be called while an exception is pending.
        unsafe {
            if !jni!(self, ExceptionCheck) {
                return Ok(());
            }
            if THROWN.get().is_null() {
                THROWN.set(jni!(self, ExceptionOccurred));
            }
            jni!(self, ExceptionClear);
        }
        Err(error!(Io, "Java code threw an exception"))
    }

    /// What the JVM has just allocated, which is null if it could not.
    pub fn created(self, object: Object) -> Result<Object> {
        if object.is_null() {
            self.check()?;
            return Err(error!(OutOfMemory, "cannot allocate on the Java heap"));
        }
        Ok(object)
    }

    /// Ends a local reference early, as a loop of callbacks must.
    ///
    /// # Safety
    /// The reference is not used again.
    unsafe fn release(self, object: Object) {
        // SAFETY: the caller vouches for it.
        unsafe { jni!(self, DeleteLocalRef, object.0) }
    }

    /// Calls `void accept(long, byte[])` of a `Native.Callback` with a fresh array, which `make`
    /// builds and `then` may read afterwards.
    pub fn call_back(
        self,
        callback: Object,
        number: u64,
        make: impl FnOnce() -> Result<Array>,
        then: impl FnOnce(Array) -> Result<()>,
    ) -> Result<()> {
        ensure!(!callback.is_null(), InvalidArgument, "a callback is null");
        let array = make()?;
        // SAFETY: the references are live until released, and the arguments match the signature.
        unsafe {
            let class = jni!(self, GetObjectClass, callback.0);
            let method =
                jni!(self, GetMethodID, class, ACCEPT.name.as_ptr(), ACCEPT.descriptor.as_ptr());
            if !method.is_null() {
                let arguments = [jvalue { j: number as i64 }, jvalue { l: array.0.0 }];
                jni!(self, CallVoidMethodA, callback.0, method, arguments.as_ptr());
            }
            let result = self.check().and_then(|()| then(array));
            self.release(Object(class));
            self.release(array.0);
            result
        }
    }

    pub fn keep(self, object: Object) -> Result<Global> {
        ensure!(!object.is_null(), InvalidArgument, "an argument is null");
        let mut vm = ptr::null_mut();
        // SAFETY: `vm` is writable and the reference is live.
        let object = unsafe {
            ensure!(jni!(self, GetJavaVM, &mut vm) == JNI_OK, Internal, "there is no JVM");
            Object(jni!(self, NewGlobalRef, object.0))
        };
        ensure!(!object.is_null(), OutOfMemory, "cannot allocate a JNI reference");
        Ok(Global { vm, object })
    }
}

/// Keeps a Java object alive beyond one call.
pub struct Global {
    vm: *mut JavaVM,
    object: Object,
}

// SAFETY: a JVM and a global reference are valid on every thread.
unsafe impl Send for Global {}
// SAFETY: as above.
unsafe impl Sync for Global {}

impl Global {
    /// The object, on a thread that Java has called the library from.
    pub fn get(&self) -> Result<(Env, Object)> {
        let mut env = ptr::null_mut();
        // SAFETY: the JVM outlives its references, and `env` is writable.
        let status = unsafe { ((**self.vm).v1_2.GetEnv)(self.vm, &mut env, JNI_VERSION_1_8) };
        ensure!(status == JNI_OK, Internal, "Java was called back on a thread of the library");
        Ok((Env(env.cast()), self.object))
    }
}

impl Drop for Global {
    fn drop(&mut self) {
        if let Ok((env, object)) = self.get() {
            // SAFETY: this is the reference's only owner.
            unsafe { jni!(env, DeleteGlobalRef, object.0) }
        }
    }
}
