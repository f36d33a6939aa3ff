//! Real clients of `orcmeta serve` on this machine. With the folder of generated inputs as its
//! argument it loads the server; with none or with `--planner`, it is a driver for `benches/features.py`.

mod calls;
#[path = "../../cli/tests/common/mod.rs"]
mod common;
mod driver;
#[allow(dead_code)]
#[path = "../../cli/tests/server/harness.rs"]
mod harness;
mod load;
mod planner;

use std::env;
use std::process::Command;

use harness::Server;

/// `ORCMETA_COMMAND` names another build of the server.
fn serve(root: &str, arguments: &[&str]) -> Server {
    let mut command = env::var_os("ORCMETA_COMMAND").map_or_else(common::orcmeta, Command::new);
    // The driver's allocator settings are not the server's.
    command.env_remove("MALLOC_MMAP_THRESHOLD_").env_remove("MALLOC_TRIM_THRESHOLD_");
    Server::of(command.args(["serve", "--root", root]).args(arguments))
}

fn main() {
    match env::args().nth(1) {
        Some(flag) if flag == "--planner" => planner::run(),
        Some(inputs) => load::run(&inputs),
        None => driver::run(),
    }
}
