//! Files that change in ways that are hard to notice.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use orcmeta::source::FileIdentity;

use super::craft::Craft;
use super::data;

/// Two files of one length whose footers differ: their writers are 0 and 1.
pub fn twins() -> [Vec<u8>; 2] {
    let mut craft = Craft::of(&data("codec_none"));
    let twins = [0, 1].map(|writer| {
        craft.footer.writer = Some(writer);
        craft.bytes()
    });
    assert_eq!(twins[0].len(), twins[1].len());
    twins
}

/// Writes over the file in place, and gives it its modification time back.
pub fn overwrite(path: &Path, bytes: &[u8]) {
    let modified = fs::metadata(path).unwrap().modified().unwrap();
    fs::write(path, bytes).unwrap();
    File::options().write(true).open(path).unwrap().set_modified(modified).unwrap();
}

/// Waits until any further write must change the file's identity.
pub fn settle(path: &Path) {
    while !FileIdentity::of(path).unwrap().is_settled() {
        std::thread::sleep(Duration::from_millis(5));
    }
}
