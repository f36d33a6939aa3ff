//! `dump`, against what ORC Java parses.

use std::fs;

use serde_json::json;
use tempfile::tempdir;

use crate::common::craft::Craft;
use crate::common::{Run, corpus, data, expected};
use crate::{command, line_with};

#[test]
fn every_corpus_file_dumps_as_java_reads_it() {
    for file in corpus() {
        assert!(command("dump", &file, &["--json"]).json() == expected(&file), "{file:?}");
    }
}

#[test]
fn every_corpus_file_has_a_readable_dump_with_all_its_entries() {
    for file in corpus() {
        let (text, expected) = (crate::wide("dump", &file, &[]).text(), expected(&file));
        let stripes = expected["stripe_statistics"].as_array().unwrap();
        let entries: usize = stripes.iter().map(|stripe| stripe.as_array().unwrap().len()).sum();
        let (_, section) = text.split_once("\nStripe statistics, as stored\n").unwrap();
        assert_eq!(section.lines().count(), 1 + entries, "{file:?}");
    }
}

#[test]
fn a_dump_shows_a_missing_row_count_as_zero_where_info_adds_up_the_stripes() {
    let (folder, mut craft) = (tempdir().unwrap(), Craft::of(&data("merged")));
    craft.footer.number_of_rows = None;
    let file = folder.path().join("a.orc");
    fs::write(&file, craft.bytes()).unwrap();
    assert_eq!(command("dump", &file, &["--json"]).json()["rows"], 0);
    assert_eq!(line_with(&command("info", &file, &[]).text(), "400"), ["rows", "400"]);
}

#[test]
fn a_bad_file_exits_with_1_and_names_itself_and_the_cause() {
    let folder = tempdir().unwrap();
    let mut overlapping = Craft::of(&data("merged"));
    overlapping.footer.stripes[1].offset = Some(4);
    let mut looping = Craft::of(&data("merged"));
    looping.footer.types[0].subtypes[0] = 0;
    let whole = fs::read(data("merged")).unwrap();
    for (name, bytes, cause, commands) in [
        (
            "absent",
            None,
            "No such file",
            &["dump", "info", "schema", "stripes", "stats", "splits"][..],
        ),
        ("empty", Some(vec![]), "empty", &["dump", "schema", "stripes", "stats", "splits"]),
        ("text", Some(b"id,name\n1,a\n".to_vec()), "ORC", &["dump", "info", "schema"]),
        ("cut", Some(whole[..whole.len() - 9].to_vec()), "", &["dump", "info", "schema"]),
        (
            "overlapping",
            Some(overlapping.bytes()),
            "stripe 1",
            &["dump", "info", "stripes", "splits"],
        ),
        ("looping", Some(looping.bytes()), "schema", &["dump", "info", "schema", "stats"]),
    ] {
        let file = folder.path().join(format!("{}.orc", name.to_uppercase()));
        bytes.inspect(|bytes| fs::write(&file, bytes).unwrap());
        for &name in commands {
            let printed = command(name, &file, &[]).exits(1);
            let stderr = &printed.stderr;
            assert!(
                stderr.contains(file.to_str().unwrap()) && stderr.contains(cause),
                "{name}: {stderr}"
            );
            assert_eq!(printed.stdout, "", "{name} {file:?}");
        }
    }
}

#[test]
fn damaged_stripe_statistics_leave_no_well_formed_json() {
    let (folder, mut craft) = (tempdir().unwrap(), Craft::of(&data("stripes_1000")));
    craft.statistics[999].columns[1] = vec![0x12, 0x7f].into();
    let file = folder.path().join("a.orc");
    fs::write(&file, craft.bytes()).unwrap();
    let printed = command("dump", &file, &["--json"]).exits(1);
    assert!(printed.stderr.contains("stripe statistics"), "{printed:?}");
    assert!(serde_json::from_str::<serde_json::Value>(&printed.stdout).is_err());
}

#[test]
fn a_file_being_written_is_read_up_to_its_flushed_length() {
    let folder = tempdir().unwrap();
    let (file, side) =
        (folder.path().join("bucket_0"), folder.path().join("bucket_0_flush_length"));
    let (flushed, expected) =
        (fs::read(data("streaming_open")).unwrap(), expected(&data("streaming_open")));
    fs::write(&file, [&flushed[..], b"half a stripe"].concat()).unwrap();
    command("dump", &file, &["--json"]).exits(1);
    assert_eq!(
        command("dump", &file, &["--json", "--length", &flushed.len().to_string()]).json(),
        expected
    );

    let lengths = [&3u64.to_be_bytes()[..], &(flushed.len() as u64).to_be_bytes(), &[0, 0, 0]];
    fs::write(&side, lengths.concat()).unwrap();
    assert_eq!(command("dump", &file, &["--json"]).json(), expected);
    let info = command("info", folder.path(), &["--json"]).json();
    assert_eq!(json!([info["files"], info["rows"]]), json!([1, 200]));

    fs::write(&side, [0, 0]).unwrap();
    assert_eq!(command("info", folder.path(), &["--json"]).json()["empty_files"], 1);
    assert!(command("dump", &file, &[]).exits(1).stderr.contains("as its _flush_length file says"));
}

#[test]
fn a_limit_can_be_changed_by_the_name_that_its_error_gives() {
    let file = data("stripes_1000");
    assert!(
        command("dump", &file, &["--limit", "max_stripes=999"])
            .exits(1)
            .stderr
            .contains("max_stripes")
    );
    command("dump", &file, &["--limit", "Max-Stripes=1,000"]).exits(0);
    assert!(
        command("dump", &file, &["--limit", "stripes=1"]).exits(2).stderr.contains("max_stripes")
    );
}
