//! The version of a file that a plan was made on, and whether the file is still that version.
//!
//! An unchanged identity or token shows that every byte is unchanged. Without one, a file is
//! accepted only if all that the plan depends on, its [`Basis`], is read again and found equal. So
//! a copy of a file passes, and a rewrite that keeps the footer but moves rows between stripes does
//! not.

use std::path::Path;

use bytes::Bytes;

use super::{ContentVersion, Options, Tail};
use crate::source::{FileIdentity, Source};
use crate::{Quoted, Result, Status, ensure, error};

/// The longest version token that a split carries.
pub const MAX_TOKEN_BYTES: usize = 1024;

/// The parts of a file that a plan depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// Release 1.0 did not record it. Its plans may depend on stripe statistics that nothing names.
    Unrecorded,
    /// The length, footer and postscript, which the content version covers.
    Footer,
    /// Those, and the stripe statistics that have this [`Tail::statistics_digest`].
    Statistics(u128),
    /// Also bytes inside stripes, such as row indexes and Bloom filters. No digest covers those, so
    /// only an unchanged identity or token shows such a plan to be current.
    Stripes,
}

/// All that a plan needs to know of its file, to tell later whether the file has changed. It is a
/// plain value, which may be stored and rebuilt.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileVersion {
    pub content: ContentVersion,
    pub basis: Basis,
    /// The planner's name for this version, such as an ETag. May be empty.
    pub token: Bytes,
    /// The [`FileIdentity::stamp`] of a local file, if no other content can have had that identity.
    pub stamp: Option<[u8; 16]>,
    /// The file was opened at a logical length, so appending to it is not a change.
    pub may_grow: bool,
}

/// What a worker knows of the file as it is now.
#[derive(Clone, Copy, Debug)]
pub enum Current<'a> {
    /// What would be [`FileVersion::token`] today.
    Token(&'a [u8]),
    /// The file's tail as it is today. Its stripe statistics are read if the plan depends on them.
    Tail(&'a Tail),
    /// A local file. Its identity settles it if this is the very file that was planned on; for a
    /// copy, or a file that has been touched since, its tail is read and compared.
    Path(&'a Path),
    /// The file's content version today. The caller answers for the stripe statistics.
    Content(ContentVersion),
}

impl FileVersion {
    /// For a plan made from the footer of `tail` alone.
    pub fn of_footer(tail: &Tail, token: &Bytes) -> Result<Self> {
        Self::new(tail, token, Basis::Footer, false)
    }

    /// For a plan made from the stripe statistics too, which are read if they have not been hashed.
    pub fn of_statistics(tail: &Tail, token: &Bytes) -> Result<Self> {
        Self::new(tail, token, Basis::Statistics(tail.statistics_digest()?), false)
    }

    /// For a plan that will read inside stripes. Call it before those reads: such a plan needs the
    /// identity of a local file, so it sleeps for a tick of the file's clock if the file is that
    /// new.
    pub fn of_stripes(tail: &Tail, token: &Bytes) -> Result<Self> {
        Self::new(tail, token, Basis::Stripes, true)
    }

    fn new(tail: &Tail, token: &Bytes, basis: Basis, waits: bool) -> Result<Self> {
        ensure!(
            token.len() <= MAX_TOKEN_BYTES,
            LimitExceeded,
            "the version token has {} bytes, more than {MAX_TOKEN_BYTES}",
            token.len()
        );
        Ok(Self {
            content: tail.content_version(),
            basis,
            token: token.clone(),
            stamp: crate::cancel::without_setbacks(|| Ok(settled_stamp(tail, waits)))?,
            may_grow: tail.options().length.is_some(),
        })
    }

    /// Fails with `Changed` unless all that the plan depends on is shown to be unchanged. The plan
    /// reads `stripes_read` stripes: if that is all of them, no statistic has left a row out.
    pub fn check(&self, current: Current<'_>, stripes_read: u64) -> Result<()> {
        match current {
            Current::Token(now) => self.check_token(now),
            Current::Tail(now) => self.check_tail(now, stripes_read),
            Current::Path(path) => {
                self.check_path(path, stripes_read).map_err(|error| error.at(path))
            }
            Current::Content(now) => {
                ensure!(self.content == now, Changed, "{MODIFIED}");
                ensure!(self.basis != Basis::Stripes, Changed, "{NEEDS_IDENTITY}");
                Ok(())
            }
        }
    }

    fn check_token(&self, now: &[u8]) -> Result<()> {
        ensure!(
            !self.token.is_empty(),
            InvalidArgument,
            "the split was planned without a version token; give the file's path or its tail"
        );
        ensure!(
            *self.token == *now,
            Changed,
            "the split was planned on version {} of the file, which is now {}",
            Quoted(&self.token),
            Quoted(now)
        );
        Ok(())
    }

    fn check_tail(&self, now: &Tail, stripes_read: u64) -> Result<()> {
        ensure!(self.content == now.content_version(), Changed, "{MODIFIED}");
        let identity = now.source().and_then(Source::identity);
        if identity.is_some_and(|identity| self.stamp == Some(identity.stamp())) {
            return Ok(());
        }
        let summary = now.summary();
        match self.basis {
            Basis::Footer => {}
            Basis::Statistics(then) => ensure!(
                then == now.statistics_digest()?,
                Changed,
                "{MODIFIED}: its footer is the same, but its stripe statistics are not"
            ),
            Basis::Stripes => return Err(error!(Changed, "{NEEDS_IDENTITY}")),
            Basis::Unrecorded => ensure!(
                summary.stripe_statistics_length == 0 || stripes_read == summary.stripe_count,
                Changed,
                "the file may have been rewritten, and a split from orcmeta 1.0 cannot show that its \
                 stripe statistics are unchanged; plan it again"
            ),
        }
        Ok(())
    }

    fn check_path(&self, path: &Path, stripes_read: u64) -> Result<()> {
        let (identity, then) = (FileIdentity::of(path)?, self.content.file_length);
        if self.stamp == Some(identity.stamp()) {
            return Ok(());
        }
        let now = identity.size;
        ensure!(
            now == then || self.may_grow && now > then,
            Changed,
            "the file had {then} bytes when the split was planned, and now has {now}"
        );
        match Tail::open_path(path, &Options { length: Some(then), ..Options::default() }) {
            Ok(tail) => self.check_tail(&tail, stripes_read),
            Err(error) => match error.status() {
                Status::Io | Status::NotFound | Status::LimitExceeded => Err(error),
                _ if error.is_setback() => Err(error),
                _ => Err(error!(Changed, "{MODIFIED}: {}", error.reason())),
            },
        }
    }
}

const MODIFIED: &str = "the file was modified or replaced after the split was planned";
const NEEDS_IDENTITY: &str = "the split depends on the indexes inside its stripes, and only an \
    unchanged identity or version token shows those to be unchanged; plan it again";

/// The stamp of the tail's local file, if no other content can have had its identity.
fn settled_stamp(tail: &Tail, waits: bool) -> Option<[u8; 16]> {
    let generation = tail.source()?.generation()?;
    let identity = generation.identity();
    if !generation.is_settled() {
        match waits {
            true => identity.wait_until_settled(),
            false => identity.is_settled().then_some(())?,
        }
        // The tail was read too soon for the identity to vouch for it, so it is compared once more.
        tail.verify_source().ok()?;
    }
    Some(identity.stamp())
}
