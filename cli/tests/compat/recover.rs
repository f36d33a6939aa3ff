//! Cut files. `peers.rs` compares more of them with orc-tools.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use orcmeta::Status;
use orcmeta::orc::messages::PostScript;
use orcmeta::recover::last_whole_footer;
use orcmeta::source::{ReadAt, Source};
use orcmeta::tail::{Options, Tail};
use prost::Message;
use serde_json::json;

use crate::common::{Run, corpus, expected, orcmeta};
use crate::downgrade::names;
use crate::file;

/// The writer of this file was killed after flushing a footer of 200 rows that ends at `FLUSHED`.
pub const KILLED: &str = "faults/killed-after-flush";
pub const FLUSHED: usize = 1579;

fn recover(source: &Path, destination: &Path) -> Command {
    let mut command = orcmeta();
    command.arg("recover").arg(source).arg(destination);
    command
}

/// The length and the rows of what can be saved.
fn saved(bytes: &[u8]) -> Result<(usize, u64), Status> {
    let found = last_whole_footer(&Source::from_bytes(bytes.to_vec()), &Options::default());
    found.map(|found| (found.length as usize, found.rows)).map_err(|error| error.status())
}

#[test]
fn the_rows_up_to_the_last_footer_are_saved_whatever_the_side_file_says() {
    let whole = fs::read(file(KILLED)).unwrap();
    for side in [None, Some(0), Some(FLUSHED as u64), Some(1 << 20)] {
        let folder = tempfile::tempdir().unwrap();
        let [source, copy] = ["source", "copy"].map(|name| folder.path().join(name));
        fs::write(&source, &whole).unwrap();
        if let Some(length) = side {
            fs::write(folder.path().join("source_flush_length"), length.to_be_bytes()).unwrap();
        }
        let before = names(folder.path());
        let printed = recover(&source, &copy).arg("--dry-run").text();
        assert!(
            printed.contains("200 rows saved") && printed.contains("700 bytes left"),
            "{printed}"
        );
        assert_eq!(names(folder.path()), before);

        let result = recover(&source, &copy).arg("--json").json();
        let figures = json!([result["rows"], result["saved_bytes"], result["left_bytes"]]);
        assert_eq!(figures, json!([200, FLUSHED, whole.len() - FLUSHED]));
        assert_eq!(fs::read(&copy).unwrap(), whole[..FLUSHED]);
        assert_eq!(fs::read(&source).unwrap(), whole);
        assert_eq!(names(folder.path()).len(), before.len() + 1);
        orcmeta().args(["verify", "--rows"]).arg(&copy).exits(0);
    }
}

#[test]
fn commands_that_find_a_file_cut_point_to_recover() {
    let folder = tempfile::tempdir().unwrap();
    let behind = folder.path().join("behind");
    fs::copy(file(KILLED), &behind).unwrap();
    fs::write(folder.path().join("behind_flush_length"), 5000u64.to_be_bytes()).unwrap();
    for path in [&file(KILLED), &behind, folder.path()] {
        for command in ["info", "verify"] {
            let printed = orcmeta().arg(command).arg(path).exits(1);
            assert!(format!("{printed:?}").contains("`orcmeta recover`"), "{command}: {printed:?}");
        }
    }
}

#[test]
fn nothing_is_written_over_a_file_or_for_one_without_a_footer() {
    let folder = tempfile::tempdir().unwrap();
    let (source, copy) = (folder.path().join("source"), folder.path().join("copy"));
    let whole = fs::read(file(KILLED)).unwrap();
    for (bytes, destination, cause) in [
        (&whole[..], &source, "exists already"),
        (&whole[..100], &copy, "no whole footer"),
        (b"", &copy, "empty"),
        (b"PAR1 and so on PAR1", &copy, "Parquet"),
    ] {
        fs::write(&source, bytes).unwrap();
        let refusal = recover(&source, destination).exits(1).stderr;
        assert!(refusal.contains(cause), "{refusal}");
        assert_eq!(
            (names(folder.path()), &fs::read(&source).unwrap()[..]),
            (vec!["source".into()], bytes)
        );
    }
    assert!(recover(folder.path(), Path::new("copy")).exits(1).stderr.contains("a directory"));
}

#[test]
fn a_file_cut_anywhere_is_called_truncated_and_gives_its_last_flush() {
    let path = file("streaming_appended");
    let (whole, tail) = (fs::read(&path).unwrap(), expected(&path));
    // A gap between two stripes, as ORC Java lists them, holds a flushed tail.
    let (mut flushes, mut end, mut rows) = (Vec::new(), 3, 0);
    for stripe in crate::list(&tail["stripes"]) {
        let number = |name: &str| stripe[name].as_u64().unwrap();
        flushes.extend((number("offset") > end).then_some((number("offset") as usize, rows)));
        end = ["offset", "index_length", "data_length", "footer_length"].map(number).iter().sum();
        rows += number("rows");
    }
    flushes.push((whole.len(), rows));
    assert!(flushes.len() > 2);
    for cut in 3..=whole.len() {
        let last = flushes.iter().rfind(|flush| flush.0 <= cut).copied();
        assert_eq!(saved(&whole[..cut]), last.ok_or(Status::Truncated), "cut at {cut}");
        if last.is_none_or(|last| last.0 < cut) {
            let opened =
                Tail::open(&Source::from_bytes(whole[..cut].to_vec()), &Options::default());
            assert!(opened.is_err_and(|it| it.reason().contains("recover")), "cut at {cut}");
        }
    }
}

#[test]
fn a_cancelled_search_does_not_call_the_file_truncated() {
    let whole = fs::read(file("codec_zstd")).unwrap();
    assert_eq!(orcmeta::cancellable(&|| true, || saved(&whole)), Err(Status::Cancelled));
}

#[test]
fn a_whole_file_is_saved_whole() {
    for path in corpus() {
        let (whole, rows) = (fs::read(&path).unwrap(), expected(&path)["rows"].as_u64().unwrap());
        assert_eq!(saved(&whole), Ok((whole.len(), rows)), "{path:?}");
    }
}

#[test]
fn data_that_looks_like_a_footer_is_passed_over() {
    let killed = fs::read(file(KILLED)).unwrap();
    let others = ["zero_rows", "merged", "codec_zstd", "streaming_appended"];
    let mut values = Vec::from(others.map(|name| fs::read(file(name)).unwrap()));
    // The file's own footer describes stripes that are really there, but it lies in another place.
    values.extend([killed[..FLUSHED].to_vec(), killed[FLUSHED - 400..FLUSHED].to_vec()]);
    for value in values {
        for rest in [&b""[..], b"more data"] {
            assert_eq!(saved(&[&killed, &value, rest].concat()), Ok((FLUSHED, 200)));
        }
    }
    // This footer is in its place, but a crash has left zeros where its last stripe was.
    let mut holed = fs::read(file("streaming_appended")).unwrap();
    let last = &expected(&file("streaming_appended"))["stripes"][3];
    let number = |name: &str| last[name].as_u64().unwrap() as usize;
    let length = number("index_length") + number("data_length") + number("footer_length");
    holed[number("offset")..][..length].fill(0);
    assert!(saved(&holed).unwrap().0 <= number("offset"));
}

#[test]
fn a_footer_is_found_wherever_the_reads_of_a_long_file_meet() {
    let flushed = &fs::read(file(KILLED)).unwrap()[..FLUSHED];
    let mut bytes = [flushed, &[0; 4 << 20]].concat();
    for _ in 0..10 {
        assert_eq!(saved(&bytes), Ok((FLUSHED, 200)));
        bytes.pop();
    }
}

#[test]
fn false_postscripts_that_all_claim_a_long_footer_cost_linear_reads() {
    struct Counted(Vec<u8>, AtomicU64);
    impl ReadAt for Counted {
        fn read_at(&self, offset: u64, buffer: &mut [u8]) -> orcmeta::Result<()> {
            self.1.fetch_add(buffer.len() as u64, Relaxed);
            buffer.copy_from_slice(&self.0[offset as usize..][..buffer.len()]);
            Ok(())
        }
    }
    let postscript = PostScript {
        footer_length: Some(5 << 20),
        magic: Some("ORC".into()),
        ..Default::default()
    };
    let false_end = [postscript.encode_to_vec(), vec![postscript.encoded_len() as u8]].concat();
    let bytes =
        [fs::read(file(KILLED)).unwrap(), vec![0; 6 << 20], false_end.repeat(20_000)].concat();
    let counted = Arc::new(Counted(bytes, AtomicU64::new(0)));
    let source = Source::from_reader(counted.clone(), counted.0.len() as u64);
    let found = last_whole_footer(&source, &Options::default()).unwrap();
    assert!(found.length == FLUSHED as u64 && found.unchecked > 0);
    // Reading each footer would take 100 GB.
    assert!(counted.1.load(Relaxed) < 128 << 20);
}
