//! From a request's path to its open tail, through the cache. Every request checks that the cached
//! tail is still that of the file.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use orcmeta::source::Source;
use orcmeta::tail::{Cache, CacheOptions, Options, Tail};
use orcmeta::{Result, Status};
use orcmeta_lake::s3::{self, Bucket};

use super::folder::{Barrier, Folder};
use super::generation::PinnedFile;
use super::metrics::write_value;
use super::paged::Paged;
use super::refusal::Refusal;
use super::tables::{Storage, Tables};
use super::workers::share;

const MAX_PATH_BYTES: usize = 4096;
/// How often a file is opened before its being replaced meanwhile is the client's concern.
pub const ATTEMPTS: usize = 3;

pub struct Root {
    place: Place,
    cache: Cache,
    paged: Arc<Paged>,
}

/// A file under the root, as it is now.
#[derive(Clone)]
pub struct Opened {
    pub tail: Tail,
    key: String,
    /// What the cache knows this version of the file by. On S3 it is the ETag.
    pub token: Vec<u8>,
}

enum Place {
    Folder(Arc<Folder>),
    /// The prefix is empty or ends in a slash.
    Bucket(Bucket, String),
}

impl Root {
    pub fn new(root: &Path, cache_bytes: u64, limits: Options, paged: Arc<Paged>) -> Result<Self> {
        let root = &orcmeta_lake::resolve(root)?;
        let (place, first_read_bytes, remote_read_bytes) = if s3::is_url(root) {
            let (bucket, key) = s3::locate(root)?;
            (Place::Bucket(bucket, s3::prefix(&key)), None, 32 << 20)
        } else {
            // The library takes confined reads for remote ones, and would make them needlessly large.
            (Place::Folder(Arc::new(Folder::new(root)?)), Some(8 << 10), 1 << 20)
        };
        let tail = Options { first_read_bytes, remote_read_bytes, ..limits };
        let options = CacheOptions { max_bytes: cache_bytes, tail, ..CacheOptions::default() };
        Ok(Self { place, cache: Cache::new(&options)?, paged })
    }

    /// The tables under this root, which share its cache's memory.
    pub fn tables(&self) -> Tables {
        let storage = match &self.place {
            Place::Folder(folder) => Storage::Folder(folder.clone()),
            Place::Bucket(bucket, prefix) => Storage::Bucket(bucket.url(prefix).into()),
        };
        Tables::new(storage, self.cache.clone(), self.paged.clone())
    }

    pub fn open(&self, path: &str) -> std::result::Result<Opened, Refusal> {
        let key = key(path)?;
        let mut attempts = 1..ATTEMPTS;
        loop {
            let opened = match &self.place {
                Place::Folder(folder) => self.open_file(folder, &key),
                Place::Bucket(bucket, prefix) => {
                    self.open_object(bucket, format!("{prefix}{key}")).map_err(Refusal::from)
                }
            };
            match opened {
                Err(Refusal::Library(error))
                    if error.status() == Status::Changed && attempts.next().is_some() => {}
                opened => return opened,
            }
        }
    }

    /// The ETag of `file`, which is empty for a local one.
    pub fn etag<'a>(&self, file: &'a Opened) -> &'a [u8] {
        if matches!(self.place, Place::Bucket(..)) { &file.token } else { &[] }
    }

    /// Keeps a tail that the cache does not hold for the next page of a reply, if there is one.
    pub fn keep_for_next_page(&self, file: &Opened, is_finished: bool) -> Result<()> {
        let key = file.key.as_bytes();
        if is_finished || self.cache.token(key).is_some_and(|token| token == file.token) {
            self.paged.finish::<Opened>(key);
            return Ok(());
        }
        self.paged.keep(key, Arc::new(file.clone()), file.tail.memory_bytes())
    }

    fn open_file(&self, folder: &Arc<Folder>, key: &str) -> std::result::Result<Opened, Refusal> {
        let now = PinnedFile::at(folder, key)?;
        Ok(self.load(key, now.generation.token(), now.flushed_length, || now.into_source())?)
    }

    fn open_object(&self, bucket: &Bucket, key: String) -> Result<Opened> {
        let paged = || Some(self.paged.get::<Opened>(key.as_bytes())?.token.clone());
        let known = self.cache.token(key.as_bytes()).or_else(paged);
        let known = known.and_then(|etag| String::from_utf8(etag).ok());
        let object = match bucket.open_if_changed(&key, known.as_deref())? {
            Some(object) => object,
            None => match self.find(&key, known.unwrap_or_default().as_bytes())? {
                Some(file) => return Ok(file),
                None => bucket.open(&key)?,
            },
        };
        self.load(&key, object.etag().into(), None, || object.into_source())
    }

    /// The version `token` of a file, if it is in memory.
    fn find(&self, key: &str, token: &[u8]) -> Result<Option<Opened>> {
        if let Some(tail) = self.cache.get(key.as_bytes(), token)? {
            share(tail.memory_bytes())?;
            return Ok(Some(Opened { tail, key: key.into(), token: token.into() }));
        }
        let paged = self.paged.get::<Opened>(key.as_bytes());
        Ok(paged.filter(|file| file.token == token).map(Arc::unwrap_or_clone))
    }

    fn load(
        &self,
        key: &str,
        token: Vec<u8>,
        length: Option<u64>,
        source: impl FnOnce() -> Source,
    ) -> Result<Opened> {
        if let Some(file) = self.find(key, &token)? {
            return Ok(file);
        }
        let mut is_own = false;
        let tail = self.cache.get_or_load(key.as_bytes(), &token, |options| {
            is_own = true;
            Tail::open(&source(), &Options { length, ..*options })
        })?;
        share(if is_own { 0 } else { tail.memory_bytes() })?;
        Ok(Opened { tail, key: key.into(), token })
    }

    pub fn write_metrics(&self, out: &mut String) -> fmt::Result {
        let cache = self.cache.counters();
        for (name, help, value) in [
            ("cache_hits_total", "Lookups that found the current tail.", cache.hits),
            ("cache_misses_total", "Tails read from storage.", cache.misses),
            ("cache_evictions_total", "Tails dropped to stay within the budget.", cache.evictions),
            (
                "cache_invalidations_total",
                "Tails dropped because their file changed.",
                cache.invalidations,
            ),
            ("cache_entries", "Cached tails.", cache.entries),
            ("cache_bytes", "Their memory.", cache.bytes),
        ] {
            write_value(out, name, help, value)?;
        }
        Ok(())
    }
}

/// The normalized path of a file, which the root itself is not.
fn key(path: &str) -> std::result::Result<String, Barrier> {
    Some(normalized(path)?).filter(|key| !key.is_empty()).ok_or(Barrier::Directory)
}

/// The path without its empty and `.` parts.
pub fn normalized(path: &str) -> std::result::Result<String, Barrier> {
    if path.len() > MAX_PATH_BYTES || path.contains('\0') {
        return Err(Barrier::Unusable("a path has at most 4096 bytes, none of them NUL"));
    }
    if path == "-" || path.contains("://") || path.starts_with("file:/") {
        return Err(Barrier::Unusable(
            "URLs and standard input are not supported; give a path relative to the server's root",
        ));
    }
    let names: Vec<_> = path.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    if path.starts_with('/') || names.contains(&"..") {
        return Err(Barrier::LeavesRoot);
    }
    Ok(names.join("/"))
}
