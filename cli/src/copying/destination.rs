//! Checks where a copy is to go: the place must be free, and outside the source.

use std::path::{self, Path, PathBuf};

use orcmeta::{Error, Result, ensure, error};
use orcmeta_lake::s3::{self, Bucket};

use super::Item;

pub enum Destination {
    /// An absolute path.
    Local(PathBuf),
    /// A bucket, and a key or a prefix without its slash.
    S3(Bucket, String),
}

impl Destination {
    /// Checks the place that was `given` for the copy of `source`, which is a file unless it `is_tree`.
    pub fn check(source: &Path, is_tree: bool, given: &Path) -> Result<Self> {
        let check = || {
            let place = orcmeta_lake::resolve(given)?;
            let mut names_folder = place.as_os_str().as_encoded_bytes().ends_with(b"/");
            let (destination, is_taken, is_inside) = if s3::is_url(&place) {
                let (bucket, key) = s3::locate(&place)?;
                let is_inside = s3::locate(source).is_ok_and(|(source, root)| {
                    is_tree && bucket.url(&key).starts_with(&source.url(&s3::prefix(&root)))
                });
                names_folder |= key.is_empty();
                let is_taken = bucket.is_taken(&key)?;
                (Self::S3(bucket, key), is_taken, is_inside)
            } else {
                let path = in_real_folder(&place)?;
                let is_inside = source.canonicalize().is_ok_and(|source| path.starts_with(source));
                let is_taken = path.symlink_metadata().is_ok();
                (Self::Local(path), is_taken, is_inside)
            };
            ensure!(!is_taken, Io, "it exists already, and is never overwritten");
            ensure!(!names_folder || is_tree, Io, "the source is a file, so name a file to write");
            ensure!(!is_inside, Io, "it lies inside the source, which is never altered");
            Ok(destination)
        };
        check().map_err(|error: Error| error.at(given))
    }

    /// Creates all of `items` or none: a table that lacks some files has lost rows just as a cut file
    /// has. A folder comes before what it holds.
    pub fn write(&self, items: &[Item]) -> Result<()> {
        match self {
            Self::Local(path) => super::local::write(items, path),
            Self::S3(bucket, key) => super::s3::write(items, bucket, key),
        }
    }
}

/// `path` with the links in its folder resolved. Its last name need not exist.
fn in_real_folder(path: &Path) -> Result<PathBuf> {
    let cannot = |cause| Error::io("cannot use its directory", &cause);
    let absolute = path::absolute(path).map_err(cannot)?;
    let parts = absolute.parent().zip(absolute.file_name());
    let (folder, name) = parts.ok_or_else(|| error!(Io, "it names no new file or directory"))?;
    Ok(folder.canonicalize().map_err(cannot)?.join(name))
}
