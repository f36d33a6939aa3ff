//! Generates the gRPC client, which uses the library's messages.

use std::error::Error;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=../proto");
    let descriptors = protox::compile(["orcmeta/v1/service.proto"], ["../proto"])?;
    let stubs = tonic_prost_build::configure().extern_path(".orcmeta.v1", "::orcmeta::proto");
    Ok(stubs.build_server(false).build_transport(false).compile_fds(descriptors)?)
}
