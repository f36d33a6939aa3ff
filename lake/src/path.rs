//! Turns the many ways in which people and engines spell a path into a local path or an S3 URL.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use orcmeta::{Result, ensure, error};
use percent_encoding::percent_decode;

use crate::s3;

/// The local path or S3 URL that `typed` stands for.
///
/// A `file:` URL becomes a path. Other schemes, and `-` for standard input, are refused by name,
/// unless a local file is really called so.
pub fn resolve(typed: &Path) -> Result<PathBuf> {
    let text = bytes(typed);
    let scheme = scheme(text);
    if scheme.is_none() && text != b"-" || s3::is_url(typed) || exists(typed) {
        return Ok(typed.to_owned());
    }
    let resolved = match scheme {
        None => Err(error!(
            Unsupported,
            "standard input is not supported, because an ORC file is read from its end; name a file"
        )),
        Some(scheme) if scheme.eq_ignore_ascii_case("file") => local(&text[b"file:".len()..]),
        Some(scheme) if s3::is_scheme(scheme) => Err(s3::malformed_url()),
        Some(scheme) => Err(error!(
            Unsupported,
            "{scheme}: URLs are not supported; give a local path, such as that of a mount, or an \
             s3:// URL"
        )),
    };
    resolved.map_err(|error| error.at(typed))
}

/// The scheme of a text that starts like `hdfs:/`.
fn scheme(text: &[u8]) -> Option<&str> {
    let is_letter = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let (scheme, rest) = text.split_at(text.iter().take_while(is_letter).count());
    let is_url = scheme.first()?.is_ascii_alphabetic() && rest.starts_with(b":/");
    str::from_utf8(scheme).ok().filter(|_| is_url)
}

/// The path in what follows `file:`.
fn local(rest: &[u8]) -> Result<PathBuf> {
    let path = rest.strip_prefix(b"//localhost").or(rest.strip_prefix(b"//")).unwrap_or(rest);
    ensure!(
        path.starts_with(b"/"),
        InvalidArgument,
        "after \"file://\" comes a host, which cannot be reached; write file:///PATH"
    );
    // Hadoop prints paths as they are, and Spark's `input_file_name()` with URL escapes.
    let (plain, decoded) = (from_bytes(path), percent_decode(path).collect::<Vec<_>>());
    let decoded = from_bytes(&decoded);
    Ok(if !exists(plain) && exists(decoded) { decoded } else { plain }.to_owned())
}

fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub(crate) fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

pub(crate) fn from_bytes(path: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(path))
}
