//! Writes objects of any size, so that none is seen before its writer says so.
//!
//! S3 cannot rename, but the parts of a multipart upload stay hidden until the upload is completed.
//! So all files of a table can be sent first, and then be made to appear together.

use std::io::{self, Write};

use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path;
use object_store::{MultipartId, ObjectStoreExt};
use orcmeta::{Result, Status};

use super::bucket::{failure, parse};
use super::{Bucket, prefix};
use crate::runtime::wait;

/// S3 takes parts from 5 MiB up.
const SMALLEST_PART: u64 = 8 << 20;
/// S3 takes 10,000 parts. Half of them are left for an object that is longer than expected.
const EXPECTED_PARTS: u64 = 5_000;

/// An object that is being written. It holds one part in memory, and dropping it unpublished removes
/// the parts that were sent.
pub struct Upload {
    bucket: Bucket,
    path: Path,
    part_bytes: usize,
    buffer: Vec<u8>,
    id: Option<MultipartId>,
    parts: Vec<PartId>,
    /// S3 has been asked to show the object, and may have done so even if the request failed.
    may_be_shown: bool,
}

impl Bucket {
    /// Starts an object of about `expected_bytes`. It sends nothing yet.
    pub fn upload(&self, key: &str, expected_bytes: u64) -> Result<Upload> {
        Ok(Upload {
            bucket: self.clone(),
            path: parse(key)?,
            part_bytes: SMALLEST_PART.max(expected_bytes / EXPECTED_PARTS) as usize,
            buffer: Vec::new(),
            id: None,
            parts: Vec::new(),
            may_be_shown: false,
        })
    }

    /// Whether an object has this key or lies under it. The marker of an empty folder does not count.
    pub fn is_taken(&self, key: &str) -> Result<bool> {
        let folder = prefix(key);
        if self.objects(&folder, 2)?.iter().any(|(found, _)| *found != folder) {
            return Ok(true);
        }
        match (!key.is_empty()).then(|| self.head(key)) {
            Some(Err(error)) if error.status() != Status::NotFound => Err(error),
            found => Ok(matches!(found, Some(Ok(_)))),
        }
    }
}

impl Upload {
    /// Sends all that has been written, and still hides it. Nothing may be written afterwards.
    pub fn stage(&mut self) -> Result<()> {
        if self.buffer.is_empty() { Ok(()) } else { self.send_part() }
    }

    /// Makes the object appear.
    pub fn publish(&mut self) -> Result<()> {
        if self.id.is_some() {
            self.stage()?;
        }
        self.may_be_shown = true;
        let (store, path) = (&self.bucket.store, &self.path);
        wait(async {
            match &self.id {
                Some(id) => store.complete_multipart(path, id, self.parts.clone()).await,
                None => store.put(path, std::mem::take(&mut self.buffer).into()).await,
            }
            .map_err(failure)
        })?;
        self.id = None;
        Ok(())
    }

    /// Deletes the object if it may have appeared.
    pub fn withdraw(&self) -> Result<()> {
        if !self.may_be_shown {
            return Ok(());
        }
        match wait(async { Ok(self.bucket.store.delete(&self.path).await) })? {
            Err(object_store::Error::NotFound { .. }) => Ok(()),
            deleted => deleted.map_err(failure),
        }
    }

    fn send_part(&mut self) -> Result<()> {
        let (store, path) = (&self.bucket.store, &self.path);
        let id = match &self.id {
            Some(id) => id,
            None => {
                self.id.insert(wait(async { store.create_multipart(path).await.map_err(failure) })?)
            }
        };
        let sent =
            store.put_part(path, id, self.parts.len(), std::mem::take(&mut self.buffer).into());
        self.parts.push(wait(async { sent.await.map_err(failure) })?);
        Ok(())
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.buffer.len() == self.part_bytes {
            self.send_part().map_err(io::Error::other)?;
        }
        let taken = bytes.len().min(self.part_bytes - self.buffer.len());
        self.buffer.extend_from_slice(&bytes[..taken]);
        Ok(taken)
    }

    /// Only whole parts can be sent early, so this does nothing.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        if let Some(id) = &self.id {
            // If this fails, the parts stay hidden, and the bucket's lifecycle rules remove them.
            let _ = wait(async { Ok(self.bucket.store.abort_multipart(&self.path, id).await) });
        }
    }
}
