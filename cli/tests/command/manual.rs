//! The sessions in the manual are what the command prints.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use crate::common::{Run, data};

#[test]
fn the_manual_shows_real_output() {
    let folder = crate::census::jobs::copy();
    fs::create_dir(folder.path().join("tests")).unwrap();
    std::os::unix::fs::symlink(data("merged").parent().unwrap(), folder.path().join("tests/data"))
        .unwrap();
    let programs = Path::new(env!("CARGO_BIN_EXE_orcmeta")).parent().unwrap();
    let path = format!("{}:{}", programs.display(), env::var("PATH").unwrap());

    let pages = [
        include_str!("../../../docs/command.md"),
        include_str!("../../../docs/command-tables.md"),
        include_str!("../../../docs/compatibility.md"),
        include_str!("../../../docs/planning.md"),
    ];
    let sessions = pages.iter().flat_map(|page| page.split("```console").skip(1));
    let steps: Vec<_> = sessions
        .flat_map(|session| session.split("\n```").next().unwrap().split("\n$ ").skip(1))
        .collect();
    assert!(!steps.is_empty());
    for step in steps {
        let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
        let mut shell = Command::new("sh");
        shell
            .args(["-c", line])
            .current_dir(folder.path())
            .env("PATH", &path)
            .env_remove("CLICOLOR_FORCE")
            .env_remove("COLUMNS");
        assert_eq!(shell.text().trim_end(), shown.trim_end(), "{line}");
    }
}
