//! One kept tail, and whether it still describes its file.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use super::CacheOptions;
use crate::memory::{check_name, copied};
use crate::source::{FileIdentity, Generation};
use crate::tail::handle::{Origin, Parts};
use crate::tail::{Options, Tail};
use crate::{Result, ensure, error};

/// An entry's share of the store's maps, and its growth listener.
const BOOKKEEPING_BYTES: usize = 192;

/// What a lookup knows of the file as it is now.
#[derive(Clone, Copy)]
pub(super) enum Version<'a> {
    /// With what `stat` says of it.
    File(&'a Path, FileIdentity),
    Token(&'a [u8]),
}

impl<'a> Version<'a> {
    pub(super) fn token(token: &'a [u8]) -> Result<Self> {
        ensure!(
            !token.is_empty(),
            InvalidArgument,
            "the version token is empty; give the file's ETag, or anything that changes when it does"
        );
        check_name(token, "a version token").map(|()| Self::Token(token))
    }
}

/// What an entry was loaded under.
enum Proof {
    File {
        /// The version of the file. If that had just been written, it includes a digest of the
        /// whole stored tail.
        generation: Generation,
        /// The digest has matched at a time when the identity had settled, so from now on the
        /// identity is enough.
        settled: AtomicBool,
        /// `stat` can be believed. On a network or FUSE file system every lookup opens the file.
        on_this_machine: bool,
    },
    Token(Box<[u8]>),
}

pub(super) struct Entry {
    pub(super) key: Box<[u8]>,
    pub(super) tail: Tail,
    proof: Proof,
    expires: Option<Instant>,
    /// Whether it has been served since eviction last considered it, which earns it a second
    /// chance.
    pub(super) used: AtomicBool,
    /// Its turn in the eviction queue, or 0 when it is not kept. Changed only under the ledger's
    /// lock.
    pub(super) turn: AtomicU64,
}

/// A new handle on the bytes of `tail`, with the cache's options. Most tails are far smaller than
/// the first read that brought them, and those are copied so that the rest of that read is not
/// kept.
fn own_handle(tail: &Tail, options: &CacheOptions) -> Result<Tail> {
    let parts = tail.parts();
    let suffix = if parts.surplus > 0 { copied(&parts.suffix)? } else { parts.suffix.clone() };
    let moved = |part: &bytes::Bytes| match part
        .as_ptr()
        .addr()
        .checked_sub(parts.suffix.as_ptr().addr())
    {
        Some(start) if start + part.len() <= suffix.len() => {
            Ok(suffix.slice(start..start + part.len()))
        }
        // The room that it was decompressed into may be a good deal larger.
        _ if parts.surplus > 0 => copied(part),
        _ => Ok(part.clone()),
    };
    let parts = Parts {
        postscript: moved(&parts.postscript)?,
        footer: moved(&parts.footer)?,
        suffix,
        surplus: 0,
        token: parts.token.clone(),
        origin: match &parts.origin {
            Origin::Source(source) => Origin::Source(source.clone()),
            Origin::Caller => Origin::Caller,
            Origin::Detached => Origin::Detached,
        },
        ..*parts
    };
    let own = Tail::new(parts, &Options { length: tail.options().length, ..options.tail })?;
    if tail.holds_statistics() && !own.holds_statistics() {
        own.keep_statistics(&tail.read_stored_bytes(true)?);
    }
    Ok(own)
}

impl Entry {
    fn new(key: &[u8], tail: Tail, proof: Proof, options: &CacheOptions) -> Self {
        let expires = options.ttl.and_then(|ttl| Instant::now().checked_add(ttl));
        Self { key: key.into(), tail, proof, expires, used: false.into(), turn: 0.into() }
    }

    pub(super) fn open(key: &[u8], path: &Path, options: &CacheOptions) -> Result<Self> {
        let mut tail = Tail::open_path(path, &options.tail)?;
        if tail.parts().surplus > 0 {
            tail = own_handle(&tail, options)?;
        }
        let pinned = tail.source().and_then(|file| Some((file.generation()?.clone(), file)));
        let (mut generation, file) =
            pinned.ok_or_else(|| error!(Internal, "a tail opened by path has no identity"))?;
        let on_this_machine = file.is_on_this_machine();
        let settled = generation.is_settled();
        if !settled {
            let (summary, digest) = (tail.summary(), tail.stored_bytes(true)?.digest()?);
            generation.witness(summary.tail_offset..summary.file_length, || digest);
        }
        let proof = Proof::File { generation, settled: settled.into(), on_this_machine };
        Ok(Self::new(key, tail, proof, options))
    }

    /// An entry with a handle of its own on the bytes of `tail`: a handle reports its growth to one
    /// listener only, and `tail` may be in another cache, or in this one under another key.
    pub(super) fn adopt(
        key: &[u8],
        token: &[u8],
        tail: &Tail,
        options: &CacheOptions,
    ) -> Result<Self> {
        check_name(key, "a cache's key")?;
        Ok(Self::new(key, own_handle(tail, options)?, Proof::Token(token.into()), options))
    }

    pub(super) fn token(&self) -> Option<&[u8]> {
        match &self.proof {
            Proof::Token(token) => Some(token),
            Proof::File { .. } => None,
        }
    }

    pub(super) fn has_expired(&self) -> bool {
        self.expires.is_some_and(|expires| Instant::now() >= expires)
    }

    /// Whether it may answer a lookup, or `None` if only opening the file can tell.
    #[inline]
    pub(super) fn is_current(&self, version: Version<'_>) -> Option<bool> {
        match (&self.proof, version) {
            _ if self.has_expired() => Some(false),
            (Proof::Token(then), Version::Token(now)) => Some(**then == *now),
            (Proof::File { generation, settled, on_this_machine }, Version::File(_, now))
                if generation.identity() == now =>
            {
                (*on_this_machine && settled.load(Relaxed)).then_some(true)
            }
            _ => Some(false),
        }
    }

    /// The same, opening the file if need be.
    pub(super) fn verify(&self, version: Version<'_>) -> bool {
        self.is_current(version).unwrap_or_else(|| self.compare_file(version))
    }

    fn compare_file(&self, version: Version<'_>) -> bool {
        let (Proof::File { generation, settled, .. }, Version::File(path, _)) =
            (&self.proof, version)
        else {
            return false;
        };
        if settled.load(Relaxed) {
            return FileIdentity::of(path) == Ok(generation.identity());
        }
        let was_settled = generation.identity().is_settled();
        let same = generation.verify_path(path).is_ok();
        if same && was_settled {
            settled.store(true, Relaxed);
        }
        same
    }

    pub(super) fn memory_bytes(&self) -> u64 {
        // A tail opened by path has a copy of the path too.
        let names = self.key.len() + self.token().map_or(self.key.len(), <[u8]>::len);
        (size_of::<Self>() + BOOKKEEPING_BYTES + names + self.tail.memory_bytes()) as u64
    }
}
