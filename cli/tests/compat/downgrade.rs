use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use orcmeta::Status;
use orcmeta::compat::{Downgrade, Reader};
use orcmeta::tail::{Options, Tail};
use walkdir::WalkDir;

use crate::common::{Run, orcmeta};
use crate::{edited, file};

pub fn downgrade(source: &Path, destination: &Path, reader: &str) -> Command {
    let mut command = orcmeta();
    command.arg("downgrade").arg(source).arg(destination).args(["--reader", reader]);
    command
}

pub fn names(folder: &Path) -> Vec<String> {
    let entries = WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter();
    entries
        .map(|entry| entry.unwrap().path().strip_prefix(folder).unwrap().to_str().unwrap().into())
        .collect()
}

/// A partitioned table, with what writers leave beside the data.
pub fn table(folder: &Path) -> PathBuf {
    let table = folder.join("table");
    for partition in ["day=1", "day=2", "day=3", "_temporary"] {
        fs::create_dir_all(table.join(partition)).unwrap();
    }
    fs::copy(file("strings"), table.join("day=1/part-0")).unwrap();
    fs::copy(file("flink_strings_snappy"), table.join("day=2/part-0")).unwrap();
    for (name, content) in [
        ("_SUCCESS", "{}"),
        ("day=1/.part-0.crc", "crc"),
        ("day=2/.part-1.inprogress", "ORC"),
        ("day=2/part-2", ""),
        ("_temporary/part-0", "ORC"),
    ] {
        fs::write(table.join(name), content).unwrap();
    }
    table
}

#[test]
fn the_copy_differs_in_one_byte_and_passes_the_report() {
    let folder = tempfile::tempdir().unwrap();
    for name in [
        "flink_strings_snappy",
        "unknown_fields",
        "streaming_appended",
        "long_maximum_in_row_group",
    ] {
        let (before, copy) = (fs::read(file(name)).unwrap(), folder.path().join(name));
        downgrade(&file(name), &copy, "hive-2.1").exits(0);
        let after = fs::read(&copy).unwrap();
        let changes: Vec<_> = before.iter().zip(&after).filter(|(old, new)| old != new).collect();
        assert_eq!((changes, after.len()), (vec![(&9, &4)], before.len()), "{name}");
        orcmeta().arg("compat").arg(&copy).exits(0);
        orcmeta().args(["verify", "--rows"]).arg(&copy).exits(0);
    }
}

#[test]
fn a_file_that_the_reader_reads_already_is_copied_as_it_is() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("copy");
    let result = downgrade(&file("strings"), &copy, "hive-3.1").arg("--json").json();
    assert_eq!(result["files"][0]["to_version"], 9);
    assert_eq!(fs::read(copy).unwrap(), fs::read(file("strings")).unwrap());
}

#[test]
fn whatever_could_fail_or_lose_rows_is_refused_with_its_reason() {
    let folder = tempfile::tempdir().unwrap();
    let cpp = edited(&file("strings"), folder.path(), "cpp", |craft| {
        (craft.footer.writer, craft.postscript.writer_version) = (Some(1), Some(6));
    });
    for (source, reason) in [
        (cpp, "from ORC C++"),
        (file("faults/cpp-merged-by-java"), "was merged"),
        (file("writer_orc_rust_none"), "from orc-rust"),
        (file("unknown_writer_version_99"), "newer than any known"),
        (file("encrypted_columns"), "is encrypted"),
        (file("codec_lz4"), "no lz4 codec"),
        (file("geospatial"), "of type geometry"),
        (file("tiny_fraction_before_1970"), "one second early"),
        (file("long_strings"), "minimum too long"),
        (file("long_minimum_in_row_group"), "minimum too long"),
        (file("old_dates_proleptic"), "proleptic"),
        (file("nan_first"), "NaN"),
    ] {
        let refusal = downgrade(&source, &folder.path().join("copy"), "hive-2.1").exits(1).stderr;
        assert!(refusal.contains(reason), "{reason}: {refusal}");
        assert_eq!(names(folder.path()), ["cpp"]);
    }
}

#[test]
fn a_tree_keeps_its_shape_markers_and_privacy_but_not_stale_checksums() {
    let folder = tempfile::tempdir().unwrap();
    let (table, copy) = (table(folder.path()), folder.path().join("copy"));
    fs::set_permissions(table.join("day=1/part-0"), Permissions::from_mode(0o600)).unwrap();
    downgrade(&table, &copy, "hive-2.1").arg("--dry-run").exits(0);
    assert!(!copy.exists());

    let printed = downgrade(&table, &copy, "hive-2.1").exits(0);
    assert!(
        printed.stdout.contains("2 files lowered") && printed.stderr.contains("_temporary"),
        "{printed:?}"
    );
    assert_eq!(
        names(&copy),
        ["_SUCCESS", "day=1", "day=1/part-0", "day=2", "day=2/part-0", "day=2/part-2", "day=3"]
    );
    assert_eq!(
        fs::metadata(copy.join("day=1/part-0")).unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(fs::read(table.join("day=1/part-0")).unwrap(), fs::read(file("strings")).unwrap());
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    orcmeta().arg("compat").arg(&copy).exits(0);
}

#[test]
fn one_refused_file_stops_the_whole_tree_and_all_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let table = table(folder.path());
    fs::copy(file("nan_first"), table.join("day=3/part-0")).unwrap();
    fs::write(table.join("day=1/part-0_flush_length"), 0u64.to_be_bytes()).unwrap();
    symlink("gone", table.join("day=3/part-1")).unwrap();
    let refusal = downgrade(&table, &folder.path().join("copy"), "hive-2.1").exits(1).stderr;
    for expected in ["day=3/part-0", "still being written", "day=3/part-1", "3 files refused"] {
        assert!(refusal.contains(expected), "{refusal}");
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn nothing_is_overwritten_and_nothing_is_written_into_the_source() {
    let folder = tempfile::tempdir().unwrap();
    let (table, link, dangling) =
        (table(folder.path()), folder.path().join("link"), folder.path().join("dangling"));
    symlink(&table, &link).unwrap();
    symlink("nowhere", &dangling).unwrap();
    let (part, before) = (table.join("day=1/part-0"), names(folder.path()));
    for (source, destination, reason) in [
        (&part, part.clone(), "exists already"),
        (&part, dangling, "exists already"),
        (&table, table.clone(), "exists already"),
        (&table, table.join("copy"), "inside the source"),
        (&table, link.join("day=3/copy"), "inside the source"),
    ] {
        assert!(downgrade(source, &destination, "hive-2.1").exits(1).stderr.contains(reason));
    }
    assert_eq!(names(folder.path()), before);
    assert_eq!(fs::read(part).unwrap(), fs::read(file("strings")).unwrap());
}

#[test]
fn a_run_killed_while_it_writes_leaves_nothing_under_the_final_name() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("copy");
    for source in [file("flink_strings_snappy"), table(folder.path())] {
        // The kernel kills it with SIGXFSZ when a file passes 1 KiB, which the tree's second does.
        let run = downgrade(&source, &copy, "hive-2.1");
        let mut limited = Command::new("bash");
        limited
            .args(["-c", r#"ulimit -c 0 -f 1; exec "$@""#, "-"])
            .arg(run.get_program())
            .args(run.get_args());
        assert!(limited.output().unwrap().status.signal().is_some());
        assert!(!copy.exists());
    }
    assert!(names(folder.path()).iter().any(|name| name.ends_with("copy/day=1/part-0")));
    downgrade(&folder.path().join("table"), &copy, "hive-2.1").exits(0);
}

#[test]
fn a_source_replaced_after_it_was_checked_is_not_copied() {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("source");
    for name in ["strings", "timestamps"] {
        fs::copy(file(name), &source).unwrap();
        let tail = Tail::open_path(&source, &Options::default()).unwrap();
        let plan = Downgrade::plan(&tail, Reader::Hive21).unwrap();
        fs::copy(file("bloom_string"), &source).unwrap();
        assert_eq!(plan.write_to(&mut Vec::new()).unwrap_err().status(), Status::Changed);
    }
}
