//! What the client and the server share: the generated gRPC stubs, and the reading of tokens and
//! TLS identities from files.

use std::fs;
use std::path::Path;

use orcmeta::{Error, Result, ensure};
pub use orcmeta_lake::{describe, runtime};
use tonic::transport::Identity;

/// The client of `service.proto`, over the library's messages.
#[allow(clippy::all)]
pub mod stubs {
    include!(concat!(env!("OUT_DIR"), "/orcmeta.v1.rs"));
}

/// The trailer of a failed call that holds the number of the library's status.
pub const STATUS_TRAILER: &str = "orcmeta-status";

pub fn read_text(path: &Path) -> Result<String> {
    fs::read_to_string(path).map_err(|cause| Error::io("cannot read the file", &cause).at(path))
}

pub fn read_identity(certificate: &Path, key: &Path) -> Result<Identity> {
    Ok(Identity::from_pem(read_text(certificate)?, read_text(key)?))
}

/// The bearer tokens in a file, one to a line. There is at least one.
pub fn read_tokens(path: &Path) -> Result<Vec<String>> {
    let text = read_text(path)?;
    let tokens: Vec<_> = text.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let check = || {
        ensure!(!tokens.is_empty(), InvalidArgument, "the file holds no token");
        ensure!(
            tokens.iter().all(|token| token.bytes().all(|byte| byte.is_ascii_graphic())),
            InvalidArgument,
            "a token is one line of printable ASCII, without spaces"
        );
        Ok(())
    };
    check().map_err(|error: Error| error.at(path))?;
    Ok(tokens.into_iter().map(str::to_owned).collect())
}
