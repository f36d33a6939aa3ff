//! `chunk` and `assemble`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use orcmeta::orc::messages::PostScript;
use prost::Message;
use serde_json::json;
use tempfile::tempdir;

use crate::common::{Run, corpus, data, expected, orcmeta};
use crate::{command, each};

fn listed(folder: &Path) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

fn chunk(file: &Path, folder: &Path, options: &[&str]) -> Vec<PathBuf> {
    command("chunk", file, options).arg("--out").arg(folder).exits(0);
    listed(folder)
}

fn assemble(chunks: &[PathBuf], out: &Path) -> Command {
    let mut command = orcmeta();
    command.arg("assemble").args(chunks).arg("--out").arg(out);
    command
}

/// Where the tail and the footer start, by the specification.
fn starts(file: &[u8]) -> (usize, usize) {
    let end = file.len() - 1;
    let start = end - usize::from(file[end]);
    let postscript = PostScript::decode(&file[start..end]).unwrap();
    let footer = start - postscript.footer_length() as usize;
    (
        footer - (postscript.metadata_length() + postscript.stripe_statistics_length()) as usize,
        footer,
    )
}

#[test]
fn every_corpus_tail_arrives_bit_for_bit_and_dumps_the_same() {
    let mut random = fastrand::Rng::with_seed(2);
    for file in corpus() {
        let (folder, bytes) = (tempdir().unwrap(), fs::read(&file).unwrap());
        let [chunks, tail] = ["chunks", "tail"].map(|name| folder.path().join(name));
        let mut chunks = chunk(&file, &chunks, &["--max-message-bytes", "512"]);
        assert!(chunks.iter().all(|chunk| fs::metadata(chunk).unwrap().len() <= 512));
        chunks.push(chunks[0].clone());
        random.shuffle(&mut chunks);
        let length = assemble(&chunks, &tail).arg("--json").json()["tail_of"].to_string();
        assert!(fs::read(&tail).unwrap() == bytes[starts(&bytes).0..], "{file:?}");
        assert!(
            command("dump", &tail, &["--json", "--tail-of", &length]).json() == expected(&file),
            "{file:?}"
        );
    }
}

#[test]
fn any_file_travels_whole_within_the_default_bound() {
    let folder = tempdir().unwrap();
    let [file, chunks, out] = ["file", "chunks", "out"].map(|name| folder.path().join(name));
    let mut noise = vec![0; 2_000_000];
    fastrand::Rng::with_seed(3).fill(&mut noise);
    for (bytes, count) in [(noise, 3), (b"text".to_vec(), 1), (vec![], 1)] {
        fs::write(&file, &bytes).unwrap();
        let files = chunk(&file, &chunks, &["--whole"]);
        assert_eq!(files.len(), count);
        assert!(files.iter().all(|file| fs::metadata(file).unwrap().len() <= 900 << 10));
        assemble(std::slice::from_ref(&chunks), &out).exits(0);
        assert!(fs::read(&out).unwrap() == bytes);
    }
}

#[test]
fn compression_can_be_left_out() {
    let (folder, text) = (tempdir().unwrap(), "text".repeat(10_000));
    let [file, chunks] = ["file", "chunks"].map(|name| folder.path().join(name));
    fs::write(&file, &text).unwrap();
    let holds_text = |options| {
        let message = fs::read(&chunk(&file, &chunks, options)[0]).unwrap();
        String::from_utf8_lossy(&message).contains(&text)
    };
    assert!(holds_text(&["--whole", "--no-compression"]) && !holds_text(&["--whole"]));
}

#[test]
fn statistics_can_be_left_out() {
    let (folder, file) = (tempdir().unwrap(), data("codec_zlib"));
    let (out, bytes) = (folder.path().join("out"), fs::read(&file).unwrap());
    assemble(&chunk(&file, &folder.path().join("chunks"), &["--no-statistics"]), &out).exits(0);
    assert_eq!(fs::read(&out).unwrap(), bytes[starts(&bytes).1..]);
    let stats = || command("stats", &out, &["--tail-of", &bytes.len().to_string()]);
    assert_eq!(stats().text(), command("stats", &file, &[]).text());
    assert!(
        stats().args(["-s", "0"]).exits(1).stderr.contains("without its stored stripe statistics")
    );
}

#[test]
fn damaged_chunks_are_named_and_skipped() {
    let (folder, file) = (tempdir().unwrap(), data("stripes_1000"));
    let good = chunk(&file, &folder.path().join("chunks"), &["--max-message-bytes", "8k"]);
    let bad = ["flipped", "cut", "empty", "absent"].map(|name| folder.path().join(name));
    let mut message = fs::read(&good[2]).unwrap();
    fs::write(&bad[1], &message[..message.len() - 1]).unwrap();
    message[200] ^= 4;
    fs::write(&bad[0], &message).unwrap();
    fs::write(&bad[2], b"").unwrap();

    let (out, bytes) = (folder.path().join("out"), fs::read(&file).unwrap());
    let printed = assemble(&[&bad[..], &good].concat(), &out).arg("--json").exits(0);
    assert!(bad.iter().all(|file| printed.stderr.contains(file.to_str().unwrap())), "{printed:?}");
    let report: serde_json::Value = serde_json::from_str(&printed.stdout).unwrap();
    assert_eq!(each(&report["skipped"], "/path"), json!(bad));
    assert!(fs::read(out).unwrap() == bytes[starts(&bytes).0..]);
}

#[test]
fn missing_chunks_exit_with_1_and_leave_no_file() {
    let (folder, outputs) = (tempdir().unwrap(), tempdir().unwrap());
    let mut chunks = chunk(&data("stripes_1000"), folder.path(), &["--max-message-bytes", "8k"]);
    let out = outputs.path().join("out");
    chunks.remove(3);
    fs::write(&chunks[1], b"rubbish").unwrap();
    let printed = assemble(&chunks, &out).exits(1);
    assert!(
        printed.stderr.contains("000001.chunk") && printed.stderr.contains("missing 2 of"),
        "{printed:?}"
    );
    assemble(&chunks[1..2], &out).exits(1);
    assert_eq!(listed(outputs.path()), [] as [PathBuf; 0]);

    fs::write(&out, "precious").unwrap();
    assemble(&chunks, &out).exits(1);
    assert_eq!(fs::read_to_string(out).unwrap(), "precious");
}

#[test]
fn chunks_of_two_runs_mix_but_those_of_two_files_do_not() {
    let folder = tempdir().unwrap();
    let [one, two, other, out] =
        ["one", "two", "other", "out"].map(|name| folder.path().join(name));
    let [one, two] =
        [one, two].map(|to| chunk(&data("stripes_1000"), &to, &["--max-message-bytes", "8k"]));
    let other = chunk(&data("merged"), &other, &[]);
    for mixture in [[&other[..], &one].concat(), [&one[..], &other].concat()] {
        assert!(assemble(&mixture, &out).exits(1).stderr.contains("different transfers"));
        assert!(!out.exists());
    }
    assemble(&[&one[..2], &two[2..]].concat(), &out).exits(0);
}

#[test]
fn a_new_run_replaces_earlier_chunks_and_nothing_else() {
    let folder = tempdir().unwrap();
    assert!(chunk(&data("stripes_1000"), folder.path(), &["--max-message-bytes", "8k"]).len() > 2);
    let own = ["1.chunk", "notes"].map(|name| folder.path().join(name));
    own.iter().for_each(|file| fs::write(file, "mine").unwrap());
    let before = listed(folder.path());
    command("chunk", &own[1], &["--out"]).arg(folder.path()).exits(1);
    assert_eq!(listed(folder.path()), before);
    assert_eq!(
        chunk(&data("merged"), folder.path(), &[]),
        [&[folder.path().join("000000.chunk")], &own[..]].concat()
    );
}

#[test]
fn sizes_mean_the_same_however_they_are_typed() {
    let (folder, file) = (tempdir().unwrap(), data("wide_2000_columns"));
    let lengths = |size| {
        let chunks = chunk(&file, folder.path(), &["--max-message-bytes", size]);
        chunks.iter().map(|chunk| fs::metadata(chunk).unwrap().len()).collect::<Vec<_>>()
    };
    let plain = lengths("16384");
    assert!(plain.len() == 3 && plain[0] <= 16384);
    for size in [
        "16,384",
        "16_384",
        "16k",
        "16KB",
        "16 KiB",
        " 16Ki ",
        "16384 bytes",
        "0.015625M",
        ".015625mb",
    ] {
        assert_eq!(lengths(size), plain, "{size}");
    }
    for size in
        ["", "k", "16,38", "1,5k", "16kbit", "16.5", "1e4", "-1", "99999999P", "16中", "0", "20"]
    {
        command("chunk", &file, &[&format!("--max-message-bytes={size}"), "--out"])
            .arg(folder.path())
            .exits(2);
    }
}
