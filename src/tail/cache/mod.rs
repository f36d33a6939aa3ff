//! Keeps open tails in a bounded cache that checks, on every lookup, that its answer is still
//! current.
//!
//! [`Cache`] is the interface. An `entry` is one tail with the identity or token that it was loaded
//! under. The `store` finds entries by key, lets one thread at a time load a key, and evicts
//! entries to stay within the bounds.

mod entry;
mod store;

use std::fmt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use entry::{Entry, Version};
use store::Store;

use super::{Options, Tail};
use crate::source::FileIdentity;
use crate::{Result, ensure, error};

/// What `orcmeta_cache_options_set` can change.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheSetting {
    /// The memory of all kept tails, with what they have decoded since. Default: 256 MiB.
    MaxBytes = 101,
    /// Default: 100,000.
    MaxEntries = 102,
    /// How long after its load a tail may be served. Default: 0, for no limit.
    TtlMillis = 103,
    /// 1 keeps the columns that planning decodes with their tail. Default: 1.
    KeepColumns = 104,
}

/// See [`CacheSetting`] for each field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CacheOptions {
    pub max_bytes: u64,
    pub max_entries: u64,
    pub ttl: Option<Duration>,
    pub keep_columns: bool,
    /// How tails are opened. Its `keep_columns` is ignored, and it may not have a `length`.
    pub tail: Options,
}

impl Default for CacheOptions {
    fn default() -> Self {
        Self {
            max_bytes: 256 << 20,
            max_entries: 100_000,
            ttl: None,
            keep_columns: true,
            tail: Options::default(),
        }
    }
}

impl CacheOptions {
    /// Changes the [`CacheSetting`] with this number, for bindings that have only numbers.
    pub fn set(&mut self, setting: u32, value: u64) -> Result<()> {
        use CacheSetting::*;
        let known = [MaxBytes, MaxEntries, TtlMillis, KeepColumns];
        match known.into_iter().find(|&known| known as u32 == setting) {
            Some(MaxBytes) => self.max_bytes = value,
            Some(MaxEntries) => self.max_entries = value,
            Some(TtlMillis) => self.ttl = (value > 0).then(|| Duration::from_millis(value)),
            Some(KeepColumns) => {
                ensure!(value <= 1, InvalidArgument, "KeepColumns must be 0 or 1, not {value}");
                self.keep_columns = value == 1;
            }
            None => return Err(error!(InvalidArgument, "cache setting {setting} is unknown")),
        }
        Ok(())
    }
}

/// What a cache has done since it was made, and what it holds now.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheCounters {
    /// Lookups answered without a load of their own, waiting for another's included.
    pub hits: u64,
    /// Loads, failed ones included, and insertions.
    pub misses: u64,
    /// Tails dropped, or never kept, to stay within the bounds.
    pub evictions: u64,
    /// Tails dropped because their time was up.
    pub expirations: u64,
    /// Tails dropped because their file had changed or gone, or the caller removed them.
    pub invalidations: u64,
    pub entries: u64,
    pub bytes: u64,
    pub reserved: [u64; 5],
}

/// Open tails by path or key. It is cheap to clone, and may be shared between threads.
///
/// A tail that it hands out stays usable after it is evicted, and then no longer counts.
#[derive(Clone)]
pub struct Cache(Arc<Store>);

impl Cache {
    pub fn new(options: &CacheOptions) -> Result<Self> {
        ensure!(
            options.tail.length.is_none(),
            InvalidArgument,
            "a logical length belongs to one file, not to a cache; set it in that file's loader"
        );
        let tail = Options { keep_columns: options.keep_columns, ..options.tail };
        Ok(Self(Arc::new(Store::new(CacheOptions { tail, ..*options }))))
    }

    pub fn options(&self) -> &CacheOptions {
        &self.0.options
    }

    /// The tail of the local file that is at `path` now. A hit costs one `stat` call, and on a
    /// network or FUSE file system an `open` too.
    pub fn open_path(&self, path: impl AsRef<Path>) -> Result<Tail> {
        let path = path.as_ref();
        let (key, version) = (path_key(path), self.identify(path)?);
        if let Some(tail) = self.0.get(key, version).or_else(|| self.0.get_verified(key, version)) {
            return Ok(tail);
        }
        self.0.load(key, version, || Entry::open(key, path, self.options()))
    }

    /// The same if the `stat` call is all that it takes. It neither reads nor waits for a load.
    pub fn get_path(&self, path: impl AsRef<Path>) -> Result<Option<Tail>> {
        let path = path.as_ref();
        Ok(self.0.get(path_key(path), self.identify(path)?))
    }

    fn identify<'a>(&self, path: &'a Path) -> Result<Version<'a>> {
        // NFS also caches that a file is missing, so a failure is confirmed by opening it.
        let identity = FileIdentity::glance(path).map_or_else(|| FileIdentity::of(path), Ok);
        let identity = identity.inspect_err(|_| _ = self.remove(path_key(path)))?;
        Ok(Version::File(path, identity))
    }

    /// The tail kept under `key` if it was loaded under `token`, which names the file's current
    /// version, such as its ETag. Otherwise `load` opens that version on the calling thread, while
    /// other lookups of `key` wait. A failure is not kept: the next in line runs its own `load`.
    pub fn get_or_load(
        &self,
        key: &[u8],
        token: &[u8],
        load: impl FnOnce(&Options) -> Result<Tail>,
    ) -> Result<Tail> {
        let version = Version::token(token)?;
        if let Some(tail) = self.0.get(key, version) {
            return Ok(tail);
        }
        let options = self.options();
        self.0.load(key, version, || Entry::adopt(key, token, &load(&options.tail)?, options))
    }

    /// The same without loading or waiting, for a caller with asynchronous reads of its own.
    pub fn get(&self, key: &[u8], token: &[u8]) -> Result<Option<Tail>> {
        Ok(self.0.get(key, Version::token(token)?))
    }

    /// Keeps `tail` under `key` and `token`. Go on with the returned handle: it shares the bytes of
    /// `tail`, has the cache's options, and is the one whose decoded columns are kept.
    pub fn insert(&self, key: &[u8], token: &[u8], tail: &Tail) -> Result<Tail> {
        Version::token(token)?;
        Ok(self.0.insert(Entry::adopt(key, token, tail, self.options()))?.tail.clone())
    }

    /// The token of the tail kept under `key`, for a conditional request such as `If-None-Match`.
    pub fn token(&self, key: &[u8]) -> Option<Vec<u8>> {
        self.0.find(key)?.token().map(Vec::from)
    }

    /// Drops what is kept under `key`, which for a local file is its path. Says whether there was any.
    pub fn remove(&self, key: &[u8]) -> bool {
        self.0.find(key).is_some_and(|entry| self.0.discard(&entry))
    }

    /// Keeps `bytes` of its bound free until the next call, for a caller that has one budget for this
    /// cache and for something of its own. Tails are evicted at once if they have to be.
    pub fn lend(&self, bytes: u64) {
        self.0.lend(bytes);
    }

    pub fn clear(&self) {
        self.0.clear();
    }

    pub fn counters(&self) -> CacheCounters {
        self.0.counters()
    }

    /// The heap memory behind the cache and the tails that it keeps.
    pub fn memory_bytes(&self) -> usize {
        size_of::<Store>() + self.counters().bytes as usize
    }
}

impl fmt::Debug for Cache {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Cache").field(&self.counters()).finish()
    }
}

fn path_key(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}
