//! One S3 bucket, and objects in it that are pinned to their ETag.

use std::error::Error as StdError;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::aws::AmazonS3;
use object_store::client::HttpError;
use object_store::path::Path;
use object_store::{
    GetOptions, GetRange, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig, RetryError,
};
use orcmeta::source::{ReadAt, Source};
use orcmeta::table::{Action, Operation};
use orcmeta::{Error, Quoted, Result, ensure, error};

use super::credentials;
use super::transport::{Connector, is_busy};
use crate::runtime::wait;
use crate::{Interrupt, describe};

/// The end of an object that comes with its length and ETag. It holds all but the largest tails.
const SUFFIX_BYTES: u64 = 256 << 10;

#[derive(Clone)]
pub struct Bucket {
    name: Arc<str>,
    pub(super) store: AmazonS3,
    /// The process that the connections belong to.
    process: u32,
}

impl Bucket {
    /// Takes the endpoint, region and credentials from environment `variables`, and from the AWS
    /// profile that they lead to. It sends nothing.
    pub(super) fn new(
        name: &str,
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self> {
        // These are the retries of broken connections and server faults, which are few so that a
        // wrong endpoint is reported at once. The transport waits much longer for a busy server.
        let retries = RetryConfig {
            max_retries: 3,
            retry_timeout: Duration::from_secs(30),
            ..RetryConfig::default()
        };
        let store = credentials::builder(variables)?
            .with_bucket_name(name)
            .with_retry(retries)
            .with_http_connector(Connector)
            .with_disable_bulk_delete(true)
            .build()
            .map_err(|cause| error!(InvalidArgument, "the S3 settings are unusable: {cause}"))?;
        Ok(Self { name: name.into(), store, process: std::process::id() })
    }

    /// The URL of `key`, as listings spell it.
    pub fn url(&self, key: &str) -> String {
        format!("s3://{}/{key}", self.name)
    }

    /// Learns an object's length, ETag and last bytes from one request.
    pub fn open(&self, key: &str) -> Result<Object> {
        let object = self.open_if_changed(key, None)?;
        object.ok_or_else(|| {
            error!(Io, "S3 answered \"not modified\" to a request without a condition")
        })
    }

    /// As [`Self::open`], but `None` if the object still has the ETag `known`.
    pub fn open_if_changed(&self, key: &str, known: Option<&str>) -> Result<Option<Object>> {
        let path = parse(key)?;
        let options = GetOptions {
            range: Some(GetRange::Suffix(SUFFIX_BYTES)),
            if_none_match: known.map(str::to_owned),
            ..GetOptions::default()
        };
        let fetch = async {
            let reply = self.store.get_opts(&path, options).await?;
            Ok((reply.meta.size, reply.meta.e_tag.clone(), reply.bytes().await?))
        };
        let (length, etag, suffix) = match wait(async { Ok(fetch.await) })? {
            Ok(found) => found,
            Err(object_store::Error::NotModified { .. }) => return Ok(None),
            // No range of an empty object can be satisfied, and servers say so in different ways.
            Err(cause @ object_store::Error::Generic { .. }) if !is_outage(&cause) => {
                let empty = self.head(key).ok().filter(|object| object.size == 0);
                (0, empty.ok_or_else(|| failure(cause))?.e_tag, Bytes::new())
            }
            Err(cause) => return Err(failure(cause)),
        };
        let etag =
            etag.ok_or_else(|| error!(Io, "S3 sent no ETag, so reads could mix two versions"))?;
        let (bucket, key) = (self.clone(), key.to_owned());
        Ok(Some(Object { bucket, key, length, etag, suffix: Mutex::new(suffix) }))
    }

    pub(super) fn head(&self, key: &str) -> Result<ObjectMeta> {
        wait(async { self.store.head(&parse(key)?).await.map_err(failure) })
    }

    /// Fills `buffer` from the version `etag` of an object, or from any version if that is empty.
    async fn fill(&self, key: &str, etag: &str, offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        if buffer.is_empty() {
            return Ok(());
        }
        let etag = Some(etag).filter(|etag| !etag.is_empty());
        let options = GetOptions {
            range: Some((offset..offset.saturating_add(buffer.len() as u64)).into()),
            if_match: etag.map(str::to_owned),
            ..GetOptions::default()
        };
        let changed = || error!(Changed, "the object was replaced or removed after it was opened");
        let failed = |cause| match cause {
            object_store::Error::Precondition { .. } => changed(),
            object_store::Error::NotFound { .. } if etag.is_some() => changed(),
            _ => failure(cause),
        };
        let reply = self.store.get_opts(&parse(key)?, options).await.map_err(failed)?;
        // Not every server that speaks S3 honours If-Match, or quotes an ETag in its listings.
        let sent = reply.meta.e_tag.as_deref().unwrap_or_default();
        if etag.is_some_and(|etag| etag.trim_matches('"') != sent.trim_matches('"')) {
            return Err(changed());
        }
        let mut pieces = reply.into_stream();
        while let Some(piece) = pieces.try_next().await.map_err(failed)? {
            let room = buffer.split_off_mut(..piece.len());
            room.ok_or_else(|| error!(Io, "S3 sent more bytes than were asked for"))?
                .copy_from_slice(&piece);
        }
        ensure!(buffer.is_empty(), Io, "S3 sent fewer bytes than were asked for");
        Ok(())
    }

    /// The whole object, or its first `limit` bytes if it has more.
    pub(super) async fn read(&self, key: &str, limit: u64) -> Result<Bytes> {
        let reply = self.store.get(&parse(key)?).await.map_err(failure)?;
        let (mut buffer, mut filled) = (zeroed(reply.meta.size.min(limit))?, 0);
        let mut pieces = reply.into_stream();
        while filled < buffer.len() {
            let piece = pieces.try_next().await.map_err(failure)?;
            let piece = piece.ok_or_else(|| error!(Io, "S3 sent only part of the object"))?;
            let count = piece.len().min(buffer.len() - filled);
            buffer[filled..filled + count].copy_from_slice(&piece[..count]);
            filled += count;
        }
        Ok(buffer.into())
    }

    /// The buffer that `operation` reads a range into. It is allocated apart from the request, so that
    /// it counts against the thread that asks and not against a network thread.
    pub(crate) fn buffer_for(operation: &Operation) -> Result<Vec<u8>> {
        match &operation.action {
            Action::Read(range) => zeroed(range.end.saturating_sub(range.start)),
            _ => Ok(Vec::new()),
        }
    }

    /// Does a job's `operation` on the object `key`, with what [`Self::buffer_for`] gave.
    pub(crate) async fn perform(
        &self,
        key: &str,
        operation: &Operation,
        mut buffer: Vec<u8>,
    ) -> Result<Bytes> {
        let done = match &operation.action {
            Action::Read(range) => {
                let etag = String::from_utf8_lossy(&operation.object.token);
                self.fill(key, &etag, range.start, &mut buffer).await?;
                return Ok(buffer.into());
            }
            Action::ReadAll { limit } => return self.read(key, *limit).await,
            Action::Write(bytes) => {
                self.store.put(&parse(key)?, bytes.clone().into()).await.map(drop)
            }
            Action::Delete => match self.store.delete(&parse(key)?).await {
                Err(object_store::Error::NotFound { .. }) => Ok(()),
                done => done,
            },
            Action::List => {
                let found = self.store.list_with_delimiter(Some(&parse(key)?)).await;
                let objects = found.map_err(failure)?.objects;
                let names = objects.iter().filter_map(|object| object.location.filename());
                return Ok(names.flat_map(|name| [name, "\n"]).collect::<String>().into());
            }
        };
        done.map(|()| Bytes::new()).map_err(failure)
    }
}

/// One version of an object.
pub struct Object {
    bucket: Bucket,
    key: String,
    length: u64,
    etag: String,
    /// The last bytes, which came with the length. The first read takes them.
    suffix: Mutex<Bytes>,
}

impl Object {
    pub fn etag(&self) -> &str {
        &self.etag
    }

    pub fn into_source(self) -> Source {
        let length = self.length;
        Source::from_reader(Arc::new(self), length)
    }
}

impl ReadAt for Object {
    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let suffix =
            std::mem::take(&mut *self.suffix.lock().unwrap_or_else(PoisonError::into_inner));
        let start = offset.checked_sub(self.length.saturating_sub(suffix.len() as u64));
        match start.and_then(|start| suffix.get(start as usize..)?.get(..buffer.len())) {
            Some(bytes) => buffer.copy_from_slice(bytes),
            // An object that was opened before a `fork` is read over this process's own connections.
            None if self.bucket.process != std::process::id() => {
                let (bucket, _) = super::locate(self.bucket.url("").as_ref())?;
                wait(bucket.fill(&self.key, &self.etag, offset, buffer))?
            }
            None => wait(self.bucket.fill(&self.key, &self.etag, offset, buffer))?,
        }
        Ok(())
    }
}

fn zeroed(length: u64) -> Result<Vec<u8>> {
    let buffer = usize::try_from(length).map_err(drop).and_then(bytemuck::try_zeroed_vec);
    // The server interrupts work that has outgrown its memory. Unwritten pages still cost nothing.
    Interrupt::check()?;
    buffer.map_err(|()| error!(OutOfMemory, "cannot allocate {length} bytes"))
}

pub(super) fn parse(key: &str) -> Result<Path> {
    ensure!(!key.is_empty(), InvalidArgument, "a bucket, not an object");
    Path::parse(key).ok().filter(|path| path.as_ref() == key).ok_or_else(|| {
        error!(
            InvalidArgument,
            "an S3 key cannot be read if it holds \"//\", a control character, or a part that is \
             \".\" or \"..\""
        )
    })
}

/// The first error of type `E` among those that led to `cause`.
fn behind<E: StdError + 'static>(cause: &object_store::Error) -> Option<&E> {
    let mut causes = std::iter::successors(cause.source(), |&cause| cause.source());
    causes.find_map(|cause| cause.downcast_ref())
}

/// Whether the connection failed or the server stayed busy, so that asking again would only wait.
fn is_outage(cause: &object_store::Error) -> bool {
    behind::<HttpError>(cause).is_some()
        || behind(cause).and_then(RetryError::status).is_some_and(is_busy)
}

/// Only an `Io` failure that is no denial repeats what the server said, which may name the endpoint
/// and the bucket.
pub(super) fn failure(cause: object_store::Error) -> Error {
    match behind(&cause).and_then(RetryError::status).map(|status| status.as_u16()) {
        Some(404) => error!(NotFound, "no such object"),
        Some(401 | 403) => {
            Error::denied("S3 denies permission: check the credentials and the bucket's policy")
        }
        _ => error!(Io, "the request to S3 failed: {}", Quoted(describe(&cause).as_bytes())),
    }
}
