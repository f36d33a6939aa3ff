//! The cache of open tails.

use std::ffi::c_char;
use std::ptr;

use super::{orcmeta_options, orcmeta_tail};
use crate::Status;
use crate::ffi::boundary::{
    borrow, borrow_mut, c_path, give, guard, into_handle, output, release, store,
};
use crate::ffi::buffer::{orcmeta_buffer, orcmeta_bytes};
use crate::ffi::error::orcmeta_error;
use crate::ffi::source::orcmeta_source;
use crate::tail::{Cache, CacheCounters, CacheOptions, Tail};

/// The bounds of a cache: see `orcmeta_cache_setting`.
pub struct orcmeta_cache_options(CacheOptions);

/// Open tails by path or key, each checked against its file's current version on every lookup.
/// Threads may share it, and concurrent misses of one key make one load. A tail that it hands out
/// is yours to free, and stays usable after it is evicted or the cache is freed.
pub struct orcmeta_cache(pub(in crate::ffi) Cache);

/// Makes options with the default settings.
#[unsafe(no_mangle)]
pub extern "C" fn orcmeta_cache_options_new() -> *mut orcmeta_cache_options {
    into_handle(orcmeta_cache_options(CacheOptions::default()))
}

/// Changes one `orcmeta_cache_setting`. An unknown setting or unusable value gives
/// `ORCMETA_INVALID_ARGUMENT`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_cache_options_set(
    options: *mut orcmeta_cache_options,
    setting: u32,
    value: u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || borrow_mut(options, "options")?.0.set(setting, value)) }
}

/// Frees `options`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_cache_options_free(options: *mut orcmeta_cache_options) {
    // SAFETY: the header's conventions.
    unsafe { release(options) }
}

/// Makes an empty cache that opens tails with `tail_options`. Among those,
/// `ORCMETA_SETTING_KEEP_COLUMNS` is ignored and `ORCMETA_SETTING_LENGTH` is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_cache_create(
    options: *const orcmeta_cache_options,
    tail_options: *const orcmeta_options,
    out_cache: *mut *mut orcmeta_cache,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let bounds = options.as_ref().map_or_else(CacheOptions::default, |options| options.0);
            let tail = orcmeta_options::or_default(tail_options);
            give(
                out_cache,
                "out_cache",
                orcmeta_cache(Cache::new(&CacheOptions { tail, ..bounds })?),
            )
        })
    }
}

/// Gives the tail of the local file that is at `path` now, from the cache if it is there. A hit
/// costs one `stat` call, which must find the same device, inode, size, mtime and ctime as the load
/// did. On a network or FUSE file system, where `stat` may be out of date, the file is also opened
/// to learn them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_cache_open_path(
    cache: *const orcmeta_cache,
    path: *const c_char,
    out_tail: *mut *mut orcmeta_tail,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let tail = borrow(cache, "cache")?.0.open_path(c_path(path, "path")?)?;
            give(out_tail, "out_tail", orcmeta_tail(tail))
        })
    }
}

/// Gives the tail that is kept under `key`, if it was loaded under `token`. Otherwise it opens and
/// keeps the one in `source`, which is read only then. `token` names the version of the file in
/// `source`, as an ETag does, and may not be empty. The tail keeps its source for later reads of
/// its stripe statistics, by any thread and any later query, so a callback must not depend on this
/// one.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_cache_open(
    cache: *const orcmeta_cache,
    key: orcmeta_bytes,
    token: orcmeta_bytes,
    source: *const orcmeta_source,
    out_tail: *mut *mut orcmeta_tail,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (key, token) = (key.get("key")?, token.get("token")?);
            let (cache, source) = (&borrow(cache, "cache")?.0, &borrow(source, "source")?.0);
            let tail = cache.get_or_load(key, token, |options| Tail::open(source, options))?;
            give(out_tail, "out_tail", orcmeta_tail(tail))
        })
    }
}

/// Gives the tail that is kept under `key` and `token`, without reading or waiting. On a miss it
/// succeeds and stores NULL in `*out_tail`. Open the tail yourself then, with a request for
/// example, and pass it to `orcmeta_cache_insert`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_cache_lookup(
    cache: *const orcmeta_cache,
    key: orcmeta_bytes,
    token: orcmeta_bytes,
    out_tail: *mut *mut orcmeta_tail,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (key, token) = (key.get("key")?, token.get("token")?);
            let out_tail = output(out_tail, "out_tail")?;
            let tail = borrow(cache, "cache")?.0.get(key, token)?;
            out_tail.write(tail.map(orcmeta_tail).map_or(ptr::null_mut(), into_handle));
            Ok(())
        })
    }
}

/// Keeps `tail` under `key` and `token`. Go on with `*out_tail`: it shares the bytes of `tail`, has
/// the cache's options, and is the one whose statistics and decoded columns are kept.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_cache_insert(
    cache: *const orcmeta_cache,
    key: orcmeta_bytes,
    token: orcmeta_bytes,
    tail: *const orcmeta_tail,
    out_tail: *mut *mut orcmeta_tail,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (key, token) = (key.get("key")?, token.get("token")?);
            let out_tail = output(out_tail, "out_tail")?;
            let kept = borrow(cache, "cache")?.0.insert(key, token, &borrow(tail, "tail")?.0)?;
            out_tail.write(into_handle(orcmeta_tail(kept)));
            Ok(())
        })
    }
}

/// Gives the token of the tail kept under `key`, for a conditional request such as `If-None-Match`.
/// It is empty if there is none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_cache_token(
    cache: *const orcmeta_cache,
    key: orcmeta_bytes,
    out_token: *mut *mut orcmeta_buffer,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let token = borrow(cache, "cache")?.0.token(key.get("key")?).unwrap_or_default();
            give(out_token, "out_token", orcmeta_buffer(token.into()))
        })
    }
}

/// Drops whatever is kept under `key`. The key of a local file is its path, as it was given.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_cache_remove(
    cache: *const orcmeta_cache,
    key: orcmeta_bytes,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            borrow(cache, "cache")?.0.remove(key.get("key")?);
            Ok(())
        })
    }
}

/// Drops every tail.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_cache_clear(
    cache: *const orcmeta_cache,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            borrow(cache, "cache")?.0.clear();
            Ok(())
        })
    }
}

/// Stores the cache's counters as they are now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_cache_get_counters(
    cache: *const orcmeta_cache,
    out_counters: *mut CacheCounters,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            store(out_counters, "out_counters", borrow(cache, "cache")?.0.counters())
        })
    }
}

/// Returns the heap memory of the cache and the tails that `cache` keeps; 0 for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_cache_memory_bytes(cache: *const orcmeta_cache) -> usize {
    // SAFETY: the header's conventions.
    unsafe { cache.as_ref() }.map_or(0, |cache| cache.0.memory_bytes())
}

/// Frees `cache`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_cache_free(cache: *mut orcmeta_cache) {
    // SAFETY: the header's conventions.
    unsafe { release(cache) }
}
