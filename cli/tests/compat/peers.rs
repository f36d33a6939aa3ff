//! The report and the copies, held against real readers, Flink's real writer and orc-tools.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use orcmeta::compat::{Finding, Reader, Report, Verdict, report};
use orcmeta::orc::Codec;
use orcmeta::tail::{Options, Tail};

use crate::common::{Run, corpus, orcmeta};
use crate::downgrade::downgrade;
use crate::{edited, file};

fn java(profile: &str, class: &str) -> Command {
    let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/compat/peers/run"));
    command.args([profile, class]);
    command
}

/// What a reader did with a file; `peers/Probe.java` describes it.
#[derive(Debug)]
struct Seen {
    outcome: String,
    /// Their count and digest, unless it threw.
    rows: Option<(u64, i64)>,
    detail: String,
}

fn probe(reader: Reader, files: &[PathBuf]) -> Vec<Seen> {
    probe_in(reader, ["UTC", "UTF-8"], files)
}

fn probe_in(reader: Reader, [zone, charset]: [&str; 2], files: &[PathBuf]) -> Vec<Seen> {
    let mut names: File = tempfile::tempfile().unwrap();
    files.iter().for_each(|file| writeln!(names, "{}", file.display()).unwrap());
    names.rewind().unwrap();
    let locale = [("PEER_ZONE", zone), ("PEER_CHARSET", charset)];
    let printed = java(reader.name(), "Probe").envs(locale).stdin(names).text();
    let parse = |line: &str| {
        let fields: Vec<_> = line.split('\t').collect();
        let rows = (fields[0] != "throws")
            .then(|| (fields[1].parse().unwrap(), fields[2].parse().unwrap()));
        Seen {
            outcome: fields[0].into(),
            rows,
            detail: fields[if rows.is_some() { 3 } else { 1 }].into(),
        }
    };
    let seen: Vec<_> = printed.lines().map(parse).collect();
    assert_eq!(seen.len(), files.len());
    seen
}

fn open(file: &Path) -> Tail {
    Tail::open_path(file, &Options::default()).unwrap()
}

#[test]
#[ignore = "needs Flink, Hive and orc-core: make test-compat-flink"]
fn what_flink_writes_kills_hive_2_1_until_it_is_downgraded() {
    let folder = tempfile::tempdir().unwrap();
    let [strings, events] = ["strings.orc", "events.orc"].map(|name| folder.path().join(name));
    let mut writer = java("flink", "FlinkWriter");
    writer.arg(folder.path()).arg("25000").env("PEER_ZONE", "America/Los_Angeles").exits(0);
    let written = open(&strings).summary().clone();
    assert_eq!(
        (written.codec, written.block_size, written.writer_version),
        (Codec::Snappy, Some(5 << 20), 7)
    );
    assert!(open(&events).summary().stripe_count > 2);

    let warning =
        orcmeta().arg("compat").arg(&strings).args(["--reader", "hive-2.1"]).exits(1).stdout;
    assert!(warning.contains("ArrayIndexOutOfBoundsException: 7 in OrcFile$WriterVersion.from"));
    // Each file, its rows, and the columns by which Hive 2.1 and the current reader skip rows in its copy.
    let cases = [
        (strings, 25_000, [&["_col0", "_col11"][..]; 2]),
        (events, 25_000, [&["id", "name", "ts"], &["id", "name"]]),
        (file("faults/flink-with-timestamp"), 3000, [&[]; 2]),
    ];
    let mut files = Vec::new();
    for (number, (source, ..)) in cases.iter().enumerate() {
        let copy = folder.path().join(format!("copy-{number}.orc"));
        downgrade(source, &copy, "hive-2.1").exits(0);
        files.extend([source.clone(), copy]);
    }

    for locale in
        [["UTC", "UTF-8"], ["Pacific/Kiritimati", "US-ASCII"], ["Etc/GMT+12", "ISO-8859-1"]]
    {
        let [old, current] =
            [Reader::Hive21, Reader::CURRENT].map(|it| probe_in(it, locale, &files));
        println!("{locale:?}\nHive 2.1.1: {old:#?}\norc-core 2.3.0: {current:#?}");
        for ((old, current), (_, rows, skipping)) in
            old.chunks(2).zip(current.chunks(2)).zip(&cases)
        {
            // Java 8 words the same exception as "ArrayIndexOutOfBoundsException: 7".
            assert!(
                old[0].detail.starts_with("java.lang.ArrayIndexOutOfBoundsException: Index 7 ")
            );
            assert!(old[0].detail.contains("OrcFile$WriterVersion.from"));
            assert_eq!(current[0].rows.unwrap().0, *rows);
            for (copy, skipping) in [&old[1], &current[1]].into_iter().zip(skipping) {
                assert_eq!((copy.outcome.as_str(), copy.rows), ("reads", current[0].rows));
                let skipped: Vec<_> = copy.detail.split(',').collect();
                assert!(skipping.iter().all(|it| skipped.contains(it)), "{skipping:?}: {copy:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs orc-tools: make test-compat-recover"]
fn a_cut_file_of_any_codec_is_recovered_as_orc_tools_recovers_it() {
    let folder = tempfile::tempdir().unwrap();
    let [cut, theirs, ours] = ["cut", "theirs", "ours"].map(|name| folder.path().join(name));
    [&cut, &theirs, &ours].iter().for_each(|folder| fs::create_dir(folder).unwrap());
    let flushes = java("orc-2.3,orc-tools", "Flushes").arg("write").arg(folder.path()).text();
    let (mut random, mut cases) = (fastrand::Rng::with_seed(17), Vec::new());
    for line in flushes.lines() {
        let (codec, ends) = line.split_once(' ').unwrap();
        let ends: Vec<usize> = ends.split(' ').map(|end| end.parse().unwrap()).collect();
        let whole = fs::read(folder.path().join(codec)).unwrap();
        let near = ends.iter().flat_map(|end| [end - 20, end - 1, *end, end + 1]);
        let anywhere = std::iter::repeat_with(|| random.usize(3..whole.len())).take(20);
        for (number, length) in near.chain(anywhere).chain([whole.len() - 1]).enumerate() {
            let name = format!("{codec}-{number}");
            // The side file is missing, up to date, or one flush behind.
            let flushed = ends.iter().filter(|&&end| end <= length).count();
            let side = ends[..flushed.saturating_sub(number % 3 / 2)].iter();
            let side = Vec::from_iter(side.flat_map(|&end| (end as u64).to_be_bytes()));
            for place in [&cut, &theirs] {
                fs::write(place.join(&name), &whole[..length]).unwrap();
                if number % 3 > 0 {
                    fs::write(place.join(format!("{name}_flush_length")), &side).unwrap();
                }
            }
            cases.push((name, ends[..flushed].last().copied()));
        }
    }

    let mut recover = java("orc-2.3,orc-tools", "Flushes");
    recover.arg("recover").arg(folder.path().join("backup"));
    let rows = recover.args(cases.iter().map(|(name, _)| theirs.join(name))).text();
    assert_eq!((flushes.lines().count(), rows.lines().count()), (7, cases.len()));
    for ((name, flushed), rows) in cases.iter().zip(rows.lines()) {
        let mut recover = orcmeta();
        recover.arg("recover").args([cut.join(name), ours.join(name)]).arg("--json");
        let Some(flushed) = *flushed else {
            // Here orc-tools puts a file without columns in place of the damaged one.
            assert!(recover.exits(1).stderr.contains("no whole footer") && rows == "0", "{name}");
            continue;
        };
        let found = recover.json();
        assert_eq!(
            (found["rows"].to_string(), &found["saved_bytes"]),
            (rows.into(), &flushed.into())
        );
        assert!(
            fs::read(ours.join(name)).unwrap() == fs::read(theirs.join(name)).unwrap(),
            "{name}"
        );
    }
    println!(
        "{} cut files, {} of them recoverable",
        cases.len(),
        fs::read_dir(ours).unwrap().count()
    );
}

/// Whether the reader threw one of the classes, with the words, that `finding` announces.
fn threw(finding: &Finding, seen: &Seen) -> bool {
    finding.exception.iter().flat_map(|text| text.split(" or ")).any(|text| {
        let (class, words) = text.split_once([':', ' ']).unwrap_or((text, ""));
        let words =
            if text.contains(" in ") || text.contains(" while ") { "" } else { words.trim() };
        seen.detail.contains(class) && seen.detail.contains(words)
    })
}

/// `truth` is what the current reader made of the file.
fn agrees(report: &Report, seen: &Seen, truth: &Seen) -> bool {
    let is_right = seen.outcome == "reads" && (seen.rows == truth.rows || truth.rows.is_none());
    match report.verdict {
        Verdict::Reads => is_right,
        Verdict::Fails => report.findings.iter().any(|finding| threw(finding, seen)),
        Verdict::WrongResults => !is_right,
        Verdict::Unknown => true,
    }
}

/// Files on the edges of the reader table, most with the writer version lowered regardless.
fn edge_files(folder: &Path) -> Vec<PathBuf> {
    let samples =
        fs::read_dir(file("strings").parent().unwrap()).unwrap().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        samples.filter(|path| path.extension().is_some_and(|end| end == "orc")).collect();
    files.push(file("faults/pyarrow-before-1970"));
    let made = [
        "codec_lz4",
        "codec_zlib",
        "encrypted_columns",
        "geospatial",
        "long_strings",
        "nan_later",
        "negative_zero",
        "string_bytes",
    ];
    let lowered = files.iter().cloned().chain(made.map(file)).map(|path| (path, 4));
    let versions =
        (5..=16).chain([i32::MAX as u32, u32::MAX]).map(|version| (file("strings"), version));
    for (path, version) in lowered.chain(versions).collect::<Vec<_>>() {
        let name = format!("{version}-{}", path.file_name().unwrap().display());
        files.push(edited(&path, folder, &name, |craft| {
            craft.postscript.writer_version = Some(version)
        }));
    }
    for writer in 1..=6 {
        files.push(edited(&file("strings"), folder, &format!("writer-{writer}"), |craft| {
            (craft.footer.writer, craft.postscript.writer_version) = (Some(writer), Some(4));
        }));
    }
    files.push(edited(&file("strings"), folder, "format-0.13", |craft| {
        craft.postscript.version = vec![0, 13]
    }));
    files
}

#[test]
#[ignore = "needs six Java readers: make test-compat-readers"]
fn every_reader_does_what_the_report_says_and_reads_every_copy() {
    let folder = tempfile::tempdir().unwrap();
    let (corpus, edges) = (corpus(), edge_files(folder.path()));
    let mut files = [&corpus[..], &edges].concat();
    // Each copy's position in `files`, that of its source, and the reader it was made for.
    let mut copies = Vec::new();
    for source in 0..files.len() {
        for reader in [Reader::Hive21, Reader::Orc12] {
            let copy = folder.path().join(format!("{source}-{reader}.orc"));
            let run = downgrade(&files[source], &copy, reader.name()).output().unwrap();
            // A copy that equals its source, or the one for the other reader, is probed only once.
            let is_copy = |other: &PathBuf| fs::read(other).unwrap() == fs::read(&copy).unwrap();
            if run.status.success() && !is_copy(&files[source]) {
                if files.last().is_some_and(is_copy) {
                    copies.push((files.len() - 1, source, reader));
                    continue;
                }
                copies.push((files.len(), source, reader));
                files.push(copy);
            }
        }
    }

    let reports: Vec<_> =
        files.iter().map(|file| report(&open(file), &Reader::ALL).unwrap()).collect();
    let seen = Reader::ALL.map(|reader| probe(reader, &files));
    let (truth, mut disagreements) = (&seen[Reader::CURRENT as usize], Vec::new());
    for (reader, seen) in Reader::ALL.into_iter().zip(&seen) {
        let mut tally = BTreeMap::<_, usize>::new();
        for (index, file) in files.iter().enumerate() {
            let report = &reports[index][reader as usize];
            *tally.entry(report.verdict.name()).or_default() += usize::from(index < corpus.len());
            if !agrees(report, &seen[index], &truth[index]) {
                disagreements.push(format!(
                    "{}: {report:?}, but {:?}",
                    file.display(),
                    seen[index]
                ));
            }
        }
        println!("{reader} on {} corpus files: {tally:?}", corpus.len());
        // An unknown verdict cannot disagree, so it must stay the exception.
        if tally.get("unknown").is_some_and(|unknown| unknown * 6 > corpus.len()) {
            disagreements.push(format!("{reader}: too much is unknown"));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));

    let of_corpus =
        copies.iter().filter(|it| it.1 < corpus.len() && it.2 == Reader::Hive21).count();
    println!("{} more files, and {} downgraded copies", edges.len(), copies.len());
    println!("{of_corpus} of the copies are of corpus files, for hive-2.1");
    assert!(copies.len() > 20);
    for (copy, source, old) in copies {
        for reader in [old, Reader::CURRENT] {
            assert_eq!(
                reports[copy][reader as usize].verdict,
                Verdict::Reads,
                "{:?}",
                files[source]
            );
            let seen = &seen[reader as usize][copy];
            assert_eq!(
                (seen.outcome.as_str(), seen.rows),
                ("reads", truth[source].rows),
                "{reader}: {:?}",
                files[source]
            );
        }
    }
}
