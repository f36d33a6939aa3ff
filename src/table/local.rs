//! Does a job's operations on local files.

mod audience;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use bytes::Bytes;

pub(super) use audience::Audience;

use super::index::temporary_name;
use super::{Action, Operation};
use crate::source::Source;
use crate::{Error, Result, ensure};

/// Does one operation, on the local file at its path unless it has a source of its own.
pub fn perform(Operation { object, action, .. }: &Operation) -> Result<Bytes> {
    let path = Path::new(OsStr::from_bytes(&object.path));
    let failed = |action: &str, cause: io::Error| Error::io(action, &cause).at(path);
    match (action, &object.source) {
        (Action::Read(range), Some(source)) => source.with_reader(|file| file.read(range.clone())),
        (Action::Read(range), None) => Source::with_path(path, false, |file| {
            let listed = object.identity.filter(|_| !object.is_growing);
            let is_as_listed = listed.is_none() || file.source().identity() == listed;
            ensure!(is_as_listed, Changed, "the file was modified or replaced after it was listed");
            file.read(range.clone())
        }),
        (Action::ReadAll { limit }, _) => {
            Source::with_path(path, false, |file| file.read(0..file.source().len().min(*limit)))
        }
        (Action::Write(bytes), _) => replace(path, bytes, object.audience.as_deref())
            .map(|()| Bytes::new())
            .map_err(|cause| failed("cannot write the file", cause)),
        (Action::Delete, _) => match fs::remove_file(path) {
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                Err(failed("cannot remove the file", cause))
            }
            _ => Ok(Bytes::new()),
        },
        (Action::List, _) => names(path).map_err(|cause| failed("cannot list the folder", cause)),
    }
}

/// Writes under another name and renames. Nothing is synced, because an index that a power cut
/// has damaged fails its checksums and is mended like any other.
fn replace(path: &Path, bytes: &[u8], audience: Option<&Audience>) -> io::Result<()> {
    let folder = path.parent().ok_or(ErrorKind::InvalidInput)?;
    fs::create_dir_all(folder)?;
    let random = getrandom::u64().map_err(|cause| io::Error::other(cause.to_string()))?;
    let temporary = folder.join(temporary_name(random));
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&temporary)?;
    let written = audience
        .map_or(Ok(()), |audience| audience.admit(&file, folder))
        .and_then(|()| file.write_all(bytes))
        .and_then(|()| fs::rename(&temporary, path));
    written.inspect_err(|_| _ = fs::remove_file(&temporary))
}

fn names(folder: &Path) -> io::Result<Bytes> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        // No file's name is longer than this.
        names.try_reserve(libc::PATH_MAX as usize)?;
        names.extend_from_slice(entry?.file_name().as_bytes());
        names.push(b'\n');
    }
    Ok(names.into())
}
