//! The command, run as its users run it.

#[path = "../common/mod.rs"]
mod common;

mod census;
mod deep;
mod dump;
mod faults;
mod index;
mod info;
mod manual;
mod paths;
mod row_groups;
mod sql;
mod tables;
mod terminal;
mod transfer;
mod views;

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::process::Command;

use common::Run;
use serde_json::Value;
use tempfile::TempDir;

/// `orcmeta NAME FILE OPTIONS...`.
fn command(name: &str, file: impl AsRef<OsStr>, options: &[&str]) -> Command {
    let mut command = common::orcmeta();
    command.arg(name).arg(file).args(options);
    command
}

/// The same, with room for every row of a table on one line.
fn wide(name: &str, file: impl AsRef<OsStr>, options: &[&str]) -> Command {
    let mut command = command(name, file, options);
    command.env("COLUMNS", "1000000");
    command
}

/// The JSON of `orcmeta prune PATH --where SQL OPTIONS...`, and its warnings.
#[track_caller]
fn pruned(path: impl AsRef<OsStr>, sql: &str, options: &[&str]) -> (Value, String) {
    let printed = command("prune", path, &["--json", "--where", sql]).args(options).exits(0);
    (serde_json::from_str(&printed.stdout).unwrap(), printed.stderr)
}

/// A folder with a copy of each test file under the path before it.
fn table(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (path, name) in files {
        let file = folder.path().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::copy(common::data(name), file).unwrap();
    }
    folder
}

/// The planned files, each by its path under `root` and with its row ranges.
fn planned(report: &Value, root: impl AsRef<Path>) -> Value {
    let files = report["files"].as_array().unwrap().iter().map(|file| {
        let path = Path::new(file["path"].as_str().unwrap()).strip_prefix(&root).unwrap();
        (path.to_str().unwrap().to_owned(), file["row_ranges"].clone())
    });
    Value::Object(files.collect())
}

/// What `pointer` leads to in each item of a list.
fn each(list: &Value, pointer: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).cloned()).collect()
}

/// The words of the one line that has `word` among them.
fn line_with<'a>(text: &'a str, word: &str) -> Vec<&'a str> {
    let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
    let mut found: Vec<_> = lines.filter(|words| words.contains(&word)).collect();
    assert_eq!(found.len(), 1, "{word} in\n{text}");
    found.remove(0)
}
