//! Builds a copy in a hidden directory beside its destination, and only then gives it its name.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use orcmeta::{Error, Result};

use super::{Content, Item, in_parallel, jobs};

pub(super) fn write(items: &[Item], destination: &Path) -> Result<()> {
    let failed = |cause: io::Error| Error::io("cannot write the copy", &cause).at(destination);
    let folder = destination.parent().unwrap_or(destination);
    let staging = tempfile::Builder::new()
        .prefix(".orcmeta-")
        .suffix(".part")
        .tempdir_in(folder)
        .map_err(failed)?;
    let root = staging.path().join("copy");
    let place = |item: &Item| root.iter().chain(&item.name).collect::<PathBuf>();
    // The copy is open to nobody who could not read a local source.
    let mode = |item: &Item, default| {
        fs::metadata(&item.source).map_or(default, |found| found.permissions().mode() & 0o777)
    };
    let (folders, files): (Vec<_>, Vec<_>) =
        items.iter().partition(|item| matches!(item.content, Content::Folder));
    for item in &folders {
        let mode = mode(item, 0o777) | 0o700;
        fs::DirBuilder::new().mode(mode).create(place(item)).map_err(failed)?;
    }
    let jobs = files.first().map_or(1, |item| jobs(&item.source));
    in_parallel(jobs, files.into_iter(), |item| {
        let file =
            File::options().write(true).create_new(true).mode(mode(item, 0o666)).open(place(item));
        let mut file = BufWriter::new(file.map_err(failed)?);
        item.write_to(&mut file)?;
        file.flush().and_then(|()| file.get_ref().sync_all()).map_err(failed)
    })?;
    // Some file systems cannot sync a directory; their files are in place all the same.
    let sync = |folder: &Path| _ = File::open(folder).and_then(|folder| folder.sync_all());
    folders.into_iter().for_each(|item| sync(&place(item)));
    // Neither replaces what appeared meanwhile: renaming a directory fails unless that is empty.
    match root.is_dir() {
        true => fs::rename(&root, destination).map_err(failed)?,
        false => tempfile::TempPath::try_from_path(&root)
            .map_err(failed)?
            .persist_noclobber(destination)
            .map_err(|failure| failed(failure.error))?,
    }
    sync(folder);
    Ok(())
}
