//! `downgrade` and `recover` from and to a server of our own on loopback.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::common::craft::Craft;
use crate::common::{FakeS3, Run, orcmeta};
use crate::downgrade::{downgrade, names, table};
use crate::file;
use crate::recover::{FLUSHED, KILLED};

fn run(s3: &FakeS3, name: &str, source: &str, destination: &str) -> Command {
    let mut command = orcmeta();
    command.env_clear().envs(s3.variables()).args([name, source, destination]);
    command.args(["--reader", "hive-2.1"].iter().filter(|_| name == "downgrade"));
    command
}

/// The objects under `prefix`, by the rest of their keys.
fn under(s3: &FakeS3, prefix: &str) -> BTreeMap<String, Vec<u8>> {
    let objects = s3.state().objects.clone().into_iter();
    objects.filter_map(|(key, bytes)| Some((key.strip_prefix(prefix)?.into(), bytes))).collect()
}

/// A server with a table at `s3://b/t`.
fn server() -> FakeS3 {
    let s3 = FakeS3::start();
    s3.put("t/_SUCCESS", b"");
    for name in ["a", "b", "c"] {
        s3.put(&format!("t/d=1/{name}"), &fs::read(file("timestamps")).unwrap());
    }
    s3
}

#[test]
fn a_tree_is_copied_alike_between_disks_and_buckets() {
    let (folder, s3) = (tempfile::tempdir().unwrap(), FakeS3::start());
    let (table, local) = (table(folder.path()), folder.path().join("local"));
    fs::copy(file("faults/flink-with-timestamp"), table.join("day=1/a b+c")).unwrap();
    for name in names(&table) {
        match fs::read(table.join(&name)) {
            Ok(bytes) => s3.put(&format!("t/{name}"), &bytes),
            Err(_) => s3.put(&format!("t/{name}/"), b""),
        }
    }
    s3.put("t/day=2", b"");
    s3.put("t-beside/x", b"not of the table");
    s3.state().page_size = 3;
    downgrade(&table, &local, "hive-2.1").exits(0);
    let files = |root: &Path| {
        let read = |name: String| fs::read(root.join(&name)).ok().map(|bytes| (name, bytes));
        BTreeMap::from_iter(names(root).into_iter().filter_map(read))
    };
    let (before, fetched) = (under(&s3, "t/"), folder.path().join("fetched"));

    let (from, to) = (format!("file://{}", table.display()), format!("file:{}", fetched.display()));
    run(&s3, "downgrade", &from, "s3://b/sent").exits(0);
    run(&s3, "downgrade", "s3://b/t", &to).exits(0);
    let printed = run(&s3, "downgrade", "s3a://b/t/", "s3n://b/t-copy/").exits(0);
    assert!(printed.stdout.contains("3 files lowered") && printed.stderr.contains("_temporary"));
    assert_eq!(names(&fetched), names(&local));
    assert!(
        [under(&s3, "sent/"), under(&s3, "t-copy/"), files(&fetched)]
            .iter()
            .all(|it| *it == files(&local))
    );
    assert!(under(&s3, "t/") == before && s3.state().uploads.is_empty());
    assert!(s3.state().requests.last().unwrap().starts_with("POST /b/t-copy/_SUCCESS?uploadId"));
}

#[test]
fn a_large_file_is_sent_in_parts() {
    let (s3, mut craft) = (FakeS3::start(), Craft::of(&file("strings")));
    craft.body.extend((0..9u32 << 18).flat_map(u32::to_le_bytes));
    s3.put("large", &craft.bytes());
    run(&s3, "downgrade", "s3://b/large", "s3://b/copy").exits(0);
    craft.postscript.writer_version = Some(4);
    assert!(s3.state().objects["copy"] == craft.bytes());
    assert_eq!(s3.state().requests.iter().filter(|it| it.contains("partNumber")).count(), 2);
}

#[test]
fn a_failed_copy_leaves_no_object_and_no_upload() {
    for refused in ["PUT /b/copy/d=1/b?part", "POST /b/copy/d=1/b?uploadId", "PUT /b/copy/_SUCCESS"]
    {
        let s3 = server();
        s3.state().refused = Some(refused.into());
        let failure = run(&s3, "downgrade", "s3://b/t", "s3://b/copy").exits(1).stderr;
        assert!(failure.contains("denies permission"), "{failure}");
        assert!(under(&s3, "copy").is_empty() && s3.state().uploads.is_empty(), "{refused}");
    }
}

#[test]
fn a_place_that_is_taken_or_a_tree_that_cannot_be_copied_is_refused_before_any_write() {
    let s3 = server();
    s3.put("open/a", &fs::read(file("strings")).unwrap());
    s3.put("open/a_flush_length", &[0; 8]);
    s3.put("odd/../_escaped", b"x");
    for (source, destination, cause) in [
        ("s3://b/t", "s3://b/open", "exists already"),
        ("s3://b/t/d=1/a", "s3://b/t/d=1/b", "exists already"),
        ("s3://b/t", "s3a://b/t/copy", "inside the source"),
        ("s3://b/t/d=1/a", "s3://b/copy/", "name a file"),
        ("s3://b/t", "hdfs://namenode/copy", "not supported"),
        ("s3://b/absent", "s3://b/copy", "no such object"),
        ("s3://b/open", "s3://b/copy", "still being written"),
        ("s3://b/open/a", "s3://b/copy", "still being written"),
        ("s3://b/odd", "s3://b/copy", "cannot be copied"),
    ] {
        let refusal = run(&s3, "downgrade", source, destination).exits(1).stderr;
        assert!(refusal.contains(cause), "{source} {destination}: {refusal}");
    }
    assert!(s3.state().requests.iter().all(|it| it.starts_with("GET") || it.starts_with("HEAD")));
}

#[test]
fn a_cut_object_is_recovered() {
    let (s3, whole) = (FakeS3::start(), fs::read(file(KILLED)).unwrap());
    s3.put("t/cut", &whole);
    assert!(run(&s3, "recover", "s3://b/t/cut", "s3://b/t/saved").text().contains("200 rows"));
    assert!(
        under(&s3, "t/")
            == [("cut".into(), whole.clone()), ("saved".into(), whole[..FLUSHED].into())].into()
    );
    assert!(run(&s3, "recover", "s3://b/t", "s3://b/copy").exits(1).stderr.contains("a prefix"));
}
