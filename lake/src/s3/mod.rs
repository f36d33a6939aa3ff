//! Reads, lists and writes objects on S3, given `s3://` URLs.
//!
//! `bucket` reads objects pinned to their ETag, `listing` lists a table, and `upload` writes
//! objects of any size. `credentials` and `profile` choose how to sign in, and `transport` is the
//! HTTP layer beneath them all.

mod bucket;
mod credentials;
mod listing;
mod profile;
mod transport;
mod upload;

use std::collections::BTreeMap;
use std::env;
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use orcmeta::source::Source;
use orcmeta::{Error, Result, error};

use crate::runtime::PerProcess;

pub use bucket::{Bucket, Object};
pub(crate) use listing::is_prefix;
pub use listing::list;
pub use upload::Upload;

/// Hadoop writes the scheme as `s3a`, and used to write `s3n`.
pub(crate) fn is_scheme(scheme: &str) -> bool {
    ["s3", "s3a", "s3n"].iter().any(|known| scheme.eq_ignore_ascii_case(known))
}

/// What follows the scheme of an S3 URL.
fn after_scheme(url: &Path) -> Option<&str> {
    let (scheme, rest) = url.to_str()?.split_once("://")?;
    is_scheme(scheme).then_some(rest)
}

pub fn is_url(path: &Path) -> bool {
    after_scheme(path).is_some()
}

pub(crate) fn malformed_url() -> Error {
    error!(InvalidArgument, "not a URL of the form s3://BUCKET/KEY")
}

/// The bucket that `url` names, whose connections all callers share, and the key within it. As in
/// Hadoop, doubled slashes count as one, and the key has none at its ends.
pub fn locate(url: &Path) -> Result<(Bucket, String)> {
    static BUCKETS: PerProcess<Mutex<BTreeMap<String, Bucket>>> = PerProcess::new();
    let mut names = after_scheme(url).unwrap_or_default().split('/');
    let name = names.next().filter(|name| !name.is_empty()).ok_or_else(malformed_url)?;
    let key = names.filter(|name| !name.is_empty()).collect::<Vec<_>>().join("/");
    let mut buckets = BUCKETS.get().lock().unwrap_or_else(PoisonError::into_inner);
    if !buckets.contains_key(name) {
        let variables = env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        buckets.insert(name.to_owned(), Bucket::new(name, variables)?);
    }
    Ok((buckets[name].clone(), key))
}

/// The start of the keys under the folder `key`.
pub fn prefix(key: &str) -> String {
    if key.is_empty() { String::new() } else { format!("{key}/") }
}

/// How the URLs that a listing of the folder `url` gives begin.
pub(crate) fn folder_url(url: &Path) -> Result<String> {
    locate(url).map(|(bucket, key)| bucket.url(&prefix(&key)))
}

/// The object as it is now. Reading it after it was replaced fails with `Changed`.
pub(crate) fn source(url: &Path) -> Result<Source> {
    let open = locate(url).and_then(|(bucket, key)| bucket.open(&key));
    open.map(Object::into_source).map_err(|error| error.at(url))
}
