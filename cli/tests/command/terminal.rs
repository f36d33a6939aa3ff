//! Manners: pipes, exit codes, completions, and text from files that would steer a terminal.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::FromRawFd;
use std::process::Command;
use std::ptr::{null, null_mut};

use orcmeta::orc::messages::Pair;
use tempfile::tempdir;

use crate::common::craft::{Craft, field, number};
use crate::common::{Run, data, orcmeta};
use crate::{command, table};

const READERS: [&str; 6] = ["dump", "info", "schema", "stripes", "stats", "splits"];

#[test]
fn a_closed_pipe_ends_every_command_quietly() {
    let mut commands = vec![command("completions", "bash", &[])];
    for name in READERS {
        for file in ["merged", "wide_2000_columns", "stripes_1000"] {
            commands
                .extend([&[][..], &["--json"]].map(|options| command(name, data(file), options)));
        }
    }
    let tree = table(&[("dt=1/a", "merged"), ("dt=2/b", "codec_zstd")]);
    for name in ["info", "schema", "stats", "splits", "compat", "verify"] {
        for options in [&[][..], &["--json"], &["--jsonl"], &["--csv"]] {
            commands.push(command(name, tree.path(), options));
        }
    }
    commands.push(command("prune", tree.path(), &["--where", "id > 0", "--paths"]));
    for mut command in commands {
        let (_, writer) = io::pipe().unwrap();
        assert_eq!(command.stdout(writer).exits(0).stderr, "");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_a_failure() {
    for name in READERS {
        let full = File::create("/dev/full").unwrap();
        let printed = command(name, data("merged"), &["--json"]).stdout(full).exits(1);
        assert!(printed.stderr.contains("cannot write the output"), "{printed:?}");
    }
}

#[test]
fn bad_usage_exits_with_2_on_standard_error() {
    for words in [
        &[][..],
        &["dump"],
        &["dmup", "a"],
        &["dump", "a", "--jsn"],
        &["chunk", "a"],
        &["assemble", "--out", "a"],
        &["info"],
        &["dump", "a", "--length", "9", "--server", "http://127.0.0.1:1"],
        &["chunk", "a", "--out", "b", "--whole", "--server", "http://127.0.0.1:1"],
    ] {
        let printed = orcmeta().args(words).exits(2);
        assert!(printed.stdout.is_empty() && printed.stderr.contains("Usage"), "{words:?}");
    }
}

#[test]
fn completions_know_the_commands_and_their_options() {
    for shell in ["bash", "ZSH", "fish"] {
        let script = command("completions", shell, &[]).text();
        assert!(script.contains("assemble") && script.contains("max-message-bytes"), "{shell}");
    }
}

#[test]
fn text_from_a_file_cannot_steer_the_terminal() {
    const TEXT: &str = "a\x1b[2J\r\n\x7f\u{9b}\u{202e}b";
    let (folder, mut craft) = (tempdir().unwrap(), Craft::of(&data("merged")));
    let pair = Pair { key: Some(TEXT.into()), value: Some(TEXT.into()) };
    craft.footer.types[0].field_names[1] = TEXT.into();
    craft.footer.types[0].field_names[2] = vec![b'x', 0xff].into();
    craft.footer.types[1].attributes.push(pair.clone());
    craft.footer.metadata.push(pair);
    craft.footer.software_version = Some(TEXT.into());
    let bounds = [field(1, TEXT.as_bytes()), field(2, TEXT.as_bytes())].concat();
    craft.footer.statistics[2] = [number(1, 400), field(4, &bounds)].concat().into();
    let file = folder.path().join(TEXT);
    fs::write(&file, craft.bytes()).unwrap();

    let harmless = |text: &str| !text.contains(['\x1b', '\r', '\x7f', '\u{9b}', '\u{202e}']);
    for (name, path) in [
        ("dump", &*file),
        ("info", &file),
        ("info", folder.path()),
        ("schema", &file),
        ("stats", &file),
    ] {
        let text = command(name, path, &[]).text();
        assert!(harmless(&text) && text.contains(r"a\x1b[2J\r\n\x7f\u{9b}\u{202e}b"), "{text}");
        assert!(harmless(&command(name, path, &["--json"]).text()));
    }
    for options in
        [&["schema"][..], &["stats"], &["stats", "--by=file", "-c=*"], &["stats", "--sizes"]]
    {
        for format in [None, Some("--json"), Some("--jsonl"), Some("--csv")] {
            assert!(harmless(&orcmeta().args(options).arg(folder.path()).args(format).text()));
        }
    }
    assert!(command("schema", &file, &[]).text().contains(r"x\xff"));
    assert_eq!(command("schema", &file, &["--json"]).json()["columns"][2]["name"], TEXT);
    assert!(harmless(&command("dump", file.join("absent"), &[]).exits(1).stderr));
}

#[test]
fn wide_characters_keep_a_table_aligned() {
    let text = command("schema", data("field_names"), &["-c", "姓名,with space"]).text();
    assert_eq!(text, "id  column        type\n 3  `姓名`        int\n 2  `with space`  int\n");
}

/// What `command` prints on a terminal of 80 columns.
fn on_terminal(mut command: Command) -> String {
    let size = libc::winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
    let (mut screen, mut terminal) = (0, 0);
    // SAFETY: the pointers are valid for the call, and nothing else owns the two new descriptors.
    let (mut screen, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut screen, &mut terminal, null_mut(), null(), &size), 0);
        (File::from_raw_fd(screen), File::from_raw_fd(terminal))
    };
    // The output is small enough to wait in the terminal until the command has ended.
    command.stdout(terminal.try_clone().unwrap()).exits(0);
    (&terminal).write_all(b"\0").unwrap();
    let mut text = Vec::new();
    BufReader::new(&mut screen).read_until(0, &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn only_a_terminal_gets_long_values_cut_and_two_schemas_never_look_the_same() {
    let root = crate::census::jobs::copy();
    let orders = root.path().join("orders");
    let remarks = || command("stats", &orders, &["-c", "remark"]);
    let (piped, shown) = (remarks().text(), on_terminal(remarks()));
    assert!(piped.contains(&"z".repeat(1000)) && !piped.contains('…'), "{piped}");
    assert!(
        shown.contains("z…") && shown.lines().all(|line| line.chars().count() <= 80),
        "{shown}"
    );

    assert!(
        on_terminal(command("stats", &orders, &["-c", "remark", "--full"]))
            .contains(&"z".repeat(1000))
    );

    let info = || command("info", &orders, &["--top", "2"]);
    let (piped, shown) = (info().text(), on_terminal(info()));
    assert!(piped.contains("coupon:string>") && piped.contains("tags:array<string>>"), "{piped}");
    assert!(shown.contains("…,quantity:bigint") && shown.contains("…,quantity:int"), "{shown}");
}
