//! The ways in which people spell paths.

use std::fs;

use tempfile::{TempDir, tempdir};

use crate::command;
use crate::common::{FakeS3, Run, data, orcmeta};

const NAMES: [&str; 5] =
    ["d=1/a b.orc", "d=1/deep/c.orc", "d=2/a.orc", "d=[3]/a", "_temporary/a.orc"];

/// The same table in a local folder and at `s3://b/t`.
fn table() -> (TempDir, FakeS3) {
    let (folder, s3, bytes) =
        (tempdir().unwrap(), FakeS3::start(), fs::read(data("merged")).unwrap());
    for name in NAMES {
        let file = folder.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, &bytes).unwrap();
        s3.put(&format!("t/{name}"), &bytes);
    }
    s3.put("t/d=4/", b"");
    (folder, s3)
}

#[test]
fn urls_and_quoted_patterns_name_what_the_clean_path_does() {
    let (folder, s3) = table();
    let local = folder.path().display();
    let roots = [format!("{local}"), format!("file:{local}"), format!("file://{local}")];
    for root in roots.iter().map(String::as_str).chain(["s3://b/t", "s3n://b/t", "s3://b//t"]) {
        let run = |name, rest: &str| {
            let mut command = command(name, format!("{root}/{rest}"), &["--json"]);
            command.env_clear().envs(s3.variables());
            command
        };
        for (rest, files) in [
            ("", 4),
            ("*", 4),
            ("d=1/*.orc", 1),
            ("d={1,2}", 3),
            ("d=[2-9]/*", 1),
            ("**/*.orc", 3),
            ("d=[3]", 1),
            ("d=1/a b.orc", 1),
        ] {
            let info = run("info", rest).json();
            assert_eq!([&info["files"], &info["rows"]], [files, files * 400], "{root}/{rest}");
        }
        assert_eq!(run("stripes", "d=2/*").json()["rows"], 400);
        assert!(run("stripes", "d=?").exits(1).stderr.contains("matches 3 files"));
        assert!(run("info", "x*").exits(1).stderr.contains("no data file matches"));
        let stderr = run("stripes", "d=1").exits(1).stderr;
        assert!(
            stderr.contains("a directory, not") || stderr.contains("a prefix, not"),
            "{stderr}"
        );
    }
    let escaped = format!("file://{local}/d=1/a%20b.orc");
    assert!(command("info", escaped, &[]).text().contains("\nSchema\n"));
    let relative = command("info", "d=*/a*", &["--json"]).current_dir(&folder).json();
    assert_eq!(relative["files"], 3);
}

#[test]
fn a_shells_expansion_counts_no_hidden_folder_and_no_file_twice() {
    let (folder, _) = table();
    let mut info = orcmeta();
    info.current_dir(&folder).args(["info", "--json", "_temporary", "d=1", "./d=1/deep", "d=2"]);
    assert_eq!(info.json()["files"], 3);
}

#[test]
fn what_is_not_supported_is_named() {
    for (path, cause) in [
        ("hdfs://namenode/t", "hdfs: URLs are not supported"),
        ("dbfs:/t", "dbfs: URLs are not supported"),
        ("-", "standard input is not supported"),
        ("file://data/t", "write file:///PATH"),
        ("s3:/b/t", "s3://BUCKET/KEY"),
    ] {
        for name in ["info", "schema", "compat"] {
            let stderr = command(name, path, &[]).exits(1).stderr;
            assert!(stderr.contains(cause), "{name} {path}: {stderr}");
        }
    }
}

#[test]
fn a_file_of_another_format_is_named_with_its_size() {
    // DWRF's postscript has a footer of 9 bytes, zlib, blocks of 256 KiB, writer version 1 and a cache.
    let dwrf = b"ORC a footer\x08\x09\x10\x01\x18\x80\x80\x10\x20\x01\x28\x03\x30\x00\x0e";
    let folder = tempdir().unwrap();
    let file = folder.path().join("part-0");
    for (bytes, cause) in [
        (&dwrf[..], "it ends like a DWRF file"),
        (b"PAR1 and so on PAR1", "it ends like a Parquet file"),
        (b"PARE and so on PARE", "it ends like a Parquet file"),
        (b"id,name\n1,a\n", "neither end has the magic"),
    ] {
        fs::write(&file, bytes).unwrap();
        for name in ["info", "schema", "verify"] {
            let printed = format!("{:?}", command(name, &file, &[]).exits(1));
            let size = format!("it has {} bytes", bytes.len());
            assert!(printed.contains(cause) && printed.contains(&size), "{name}: {printed}");
            assert!(!printed.contains("damaged"), "{name}: {printed}");
        }
    }
}

#[test]
fn a_profile_in_the_home_folder_gives_the_keys() {
    let (home, s3) = table();
    fs::create_dir(home.path().join(".aws")).unwrap();
    let keys = "[lake]\naws_access_key_id = id\naws_secret_access_key = secret\n";
    fs::write(home.path().join(".aws/credentials"), keys).unwrap();
    let mut info = command("info", "s3://b/t", &["--json"]);
    info.env_clear().env("HOME", home.path()).env("AWS_PROFILE", "lake");
    assert_eq!(info.env("AWS_ENDPOINT_URL", &s3.endpoint).json()["files"], 4);
}
