//! Opens one file, wherever it is stored.

use std::path::Path;

use orcmeta::source::Source;
use orcmeta::table::listing::{FLUSH_LENGTH_SUFFIX, ListedFile, flushed_length};
use orcmeta::tail::{Options, Tail};
use orcmeta::{Error, Result, Status, error};

use crate::{is_pattern, list, only_match, resolve, s3};

const RECOVER: &str = "`orcmeta recover`";

/// The tail of the file at `path`. Unless `options` give a length, a local file that is still being
/// written ends where its side file says.
pub fn open(path: &Path, options: &Options) -> Result<Tail> {
    with_one_file(path, |file| {
        let has_side_file = options.length.is_none() && !s3::is_url(file);
        open_up_to(file, if has_side_file { flushed_length(file)? } else { None }, options)
    })
}

/// The tail of the file with exactly this name, and on S3 the ETag that it was read under.
pub(crate) fn with_token(file: &Path, options: &Options) -> Result<(Tail, Vec<u8>)> {
    if !s3::is_url(file) {
        return Ok((open(file, options)?, Vec::new()));
    }
    let opened = s3::locate(file).and_then(|(bucket, key)| bucket.open(&key)).and_then(|object| {
        let etag = object.etag().into();
        Ok((Tail::open(&object.into_source(), options)?, etag))
    });
    opened.map_err(|error| error.at(file))
}

/// The tail of a listed file. The listing has shown whether it has a side file, so none is sought.
pub fn open_listed(file: &ListedFile, options: &Options) -> Result<Tail> {
    if file.length == 0 {
        return Err(error!(Empty, "the file is empty").at(file.as_path()));
    }
    open_up_to(file.as_path(), file.is_growing.then_some(file.length), options)
}

/// All bytes of the file at `path` as it is now. Reading them after a change fails with `Changed`.
pub fn source(path: &Path) -> Result<Source> {
    with_one_file(
        path,
        |file| if s3::is_url(file) { s3::source(file) } else { Source::from_path(file) },
    )
}

fn open_up_to(file: &Path, flushed: Option<u64>, options: &Options) -> Result<Tail> {
    let options = Options { length: flushed.or(options.length), ..*options };
    let opened = match s3::is_url(file) {
        true => Tail::open(&s3::source(file)?, &options).map_err(|error| error.at(file)),
        false => Tail::open_path(file, &options),
    };
    let Some(length) = flushed else { return opened };
    let place = format_args!("up to byte {length}, as its {FLUSH_LENGTH_SUFFIX} file says");
    opened.map_err(|error| match error.within(place) {
        // The file has lost bytes that its writer had flushed.
        error if error.status() == Status::Truncated && !error.reason().contains(RECOVER) => {
            let remedy = "copies it up to its last whole footer";
            error!(Truncated, "{}; {RECOVER} {remedy}", error.reason()).at(file)
        }
        error => error,
    })
}

/// Runs `work` on the file that `path` names, or else on the only one that it matches as a pattern.
fn with_one_file<T>(path: &Path, work: impl Fn(&Path) -> Result<T>) -> Result<T> {
    let path = resolve(path)?;
    let absent = match work(&path) {
        Err(error) if error.status() == Status::NotFound => error,
        done => return done,
    };
    if !is_pattern(&path) {
        return Err(if s3::is_prefix(&path) { is_a_prefix().at(&path) } else { absent });
    }
    work(only_match(&path, list(&path, |_| true))?.ok_or(absent)?.as_path())
}

fn is_a_prefix() -> Error {
    error!(InvalidArgument, "a prefix, not an object; name one of the objects under it")
}
