//! What `downgrade` and `recover` share: a source that is only read, and a copy that appears whole
//! or not at all, each on a local disk or on S3.

mod destination;
mod local;
mod s3;
pub mod tree;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::thread;

use orcmeta::Result;
use orcmeta::compat::Downgrade;
use orcmeta::source::Source;

pub use destination::Destination;

/// How many files are worked on at once where each waits for S3. Each holds about 16 MiB.
const S3_JOBS: usize = 8;

/// One thing to create.
pub struct Item {
    pub source: PathBuf,
    /// Relative to the destination, and empty for the destination itself.
    pub name: PathBuf,
    pub content: Content,
}

pub enum Content {
    Folder,
    Bytes(Source),
    Downgraded(Downgrade),
}

impl Item {
    fn write_to(&self, out: &mut dyn Write) -> Result<()> {
        let written = match &self.content {
            Content::Folder => Ok(()),
            Content::Bytes(bytes) => bytes.write_to(out),
            Content::Downgraded(copy) => copy.write_to(out),
        };
        written.map_err(|error| error.at(&self.source))
    }
}

/// How many files to work on at once, if they are read from `source`.
pub fn jobs(source: &Path) -> usize {
    if orcmeta_lake::s3::is_url(source) { S3_JOBS } else { 1 }
}

/// The results of `work` on all `items`, in their order. After a failure no more work is begun.
pub fn in_parallel<I: Send, T: Send>(
    jobs: usize,
    items: impl ExactSizeIterator<Item = I> + Send,
    work: impl Fn(I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (threads, done) = (jobs.min(items.len()), Mutex::new(Vec::new()));
    let waiting = Mutex::new(Some(items.enumerate()));
    let lock = || waiting.lock().unwrap_or_else(PoisonError::into_inner);
    let take = || lock().as_mut()?.next();
    let worker = || {
        while let Some((position, item)) = take() {
            let result = work(item).inspect_err(|_| *lock() = None);
            done.lock().unwrap_or_else(PoisonError::into_inner).push((position, result));
        }
    };
    thread::scope(|scope| {
        // A thread that cannot be started leaves its share to the others.
        (1..threads).for_each(|_| drop(thread::Builder::new().spawn_scoped(scope, worker)));
        worker();
    });
    let mut done = done.into_inner().unwrap_or_else(PoisonError::into_inner);
    done.sort_by_key(|&(position, _)| position);
    done.into_iter().map(|(_, result)| result).collect()
}
