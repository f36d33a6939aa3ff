//! The `compat`, `downgrade`, `recover` and `verify` commands.

#[path = "../common/mod.rs"]
mod common;

mod downgrade;
mod on_s3;
mod peers;
mod recover;
mod report;
mod rewrite;
mod verify;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use common::craft::Craft;
use serde_json::Value;

/// `data/NAME.orc`, or the file of that name in the project's `tests/data`.
fn file(name: &str) -> PathBuf {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/compat/data/{name}.orc"));
    if own.exists() { own } else { common::data(name) }
}

/// Writes `folder/name`: the file `source` with its tail changed by `edit`.
fn edited(source: &Path, folder: &Path, name: &str, edit: impl FnOnce(&mut Craft)) -> PathBuf {
    let (mut craft, path) = (Craft::of(source), folder.join(name));
    edit(&mut craft);
    fs::write(&path, craft.bytes()).unwrap();
    path
}

/// The JSON lines of a run, and whether it passed.
fn lines(command: &mut Command) -> (Vec<Value>, bool) {
    let output = command.arg("--json").output().unwrap();
    assert!(matches!(output.status.code(), Some(0 | 1)), "{output:?}");
    let text = String::from_utf8(output.stdout).unwrap();
    (
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect(),
        output.status.success(),
    )
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}
