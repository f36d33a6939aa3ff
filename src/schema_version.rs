//! The major version of every message that the library writes.

use crate::{Result, ensure};

pub const SCHEMA_VERSION: u32 = 1;

/// Refuses a message without a version, and one of a version that this release does not know.
pub(crate) fn check_version(what: &str, version: u32) -> Result<()> {
    ensure!(
        version != 0,
        Corrupt,
        "the bytes are not a {what}, or a cut one: they have no schema_version"
    );
    ensure!(
        version == SCHEMA_VERSION,
        Unsupported,
        "the {what} has schema_version {version}, and this release reads version {SCHEMA_VERSION}"
    );
    Ok(())
}
