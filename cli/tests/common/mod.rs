//! Runs the built command: `orcmeta().arg("dump").arg(data("decimals")).arg("--json").json()`.

#![allow(dead_code, unused_imports)]

#[path = "../../../lake/tests/s3/fake.rs"]
mod fake_s3;
#[path = "../../../tests/common/mod.rs"]
mod files;

use std::process::Command;

pub use fake_s3::FakeS3;
pub use files::*;

/// The command, unaffected by the caller's terminal settings.
pub fn orcmeta() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_orcmeta"));
    command.env("NO_COLOR", "1").env_remove("CLICOLOR_FORCE").env_remove("COLUMNS");
    command
}

/// What a run printed.
#[derive(Debug)]
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

pub trait Run {
    /// Runs to the end and asserts the exit code.
    fn exits(&mut self, code: i32) -> Printed;

    /// The standard output of a successful run.
    fn text(&mut self) -> String {
        self.exits(0).stdout
    }

    /// The same, parsed. It does not add `--json`.
    fn json(&mut self) -> serde_json::Value {
        serde_json::from_str(&self.text()).unwrap()
    }
}

impl Run for Command {
    #[track_caller]
    fn exits(&mut self, code: i32) -> Printed {
        let output = self.output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{self:?}\n{stderr}");
        Printed { stdout, stderr }
    }
}
