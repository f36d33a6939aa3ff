//! Every expected verdict here is what the real reader did; `peers.rs` runs them.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use orcmeta::Status;
use orcmeta::compat::{Cause, Downgrade, Reader, Verdict, report};
use orcmeta::source::{ReadAt, Source};
use orcmeta::tail::{Options, Tail};
use orcmeta::verify::check_structure;

use crate::common::craft::Craft;
use crate::common::{Run, corpus, open, orcmeta};
use crate::{file, lines, list, text};

/// One letter for each reader, oldest first: reads, unknown, wrong results, fails.
fn verdicts(tail: &Tail) -> String {
    report(tail, &Reader::ALL).unwrap().iter().map(|report| &report.verdict.name()[..1]).collect()
}

fn with_version(name: &str, version: u32) -> Tail {
    let mut craft = Craft::of(&file(name));
    craft.postscript.writer_version = Some(version);
    craft.open().unwrap()
}

#[test]
fn a_new_writer_version_names_the_exception_and_the_cure() {
    let printed = orcmeta()
        .arg("compat")
        .arg(file("flink_strings_snappy"))
        .args(["--reader", "hive-2.1"])
        .exits(1)
        .stdout;
    assert!(
        printed.contains("ArrayIndexOutOfBoundsException: 9 in OrcFile$WriterVersion.from"),
        "{printed}"
    );
    assert!(printed.contains("orcmeta downgrade SRC DST --reader hive-2.1"), "{printed}");
}

#[test]
fn a_downgrade_is_offered_as_the_cure_unless_it_would_be_refused() {
    for (name, is_offered) in
        [("timestamps", true), ("bloom_bigint", true), ("long_strings", false)]
    {
        let report =
            report(&Tail::open_path(file(name), &Options::default()).unwrap(), &[Reader::Hive21]);
        let findings = &report.unwrap()[0].findings;
        assert_eq!(findings.len(), 2, "{name}");
        assert!(findings.iter().all(|it| it.remedy.contains("orcmeta downgrade") == is_offered));
    }
}

#[test]
fn each_reader_rejects_its_own_writer_versions() {
    for (version, expected) in [
        (4, "rrrrrr"),
        (5, "frrrrr"),
        (7, "ffrrrr"),
        (12, "ffrfrr"),
        (15, "ffrrfr"),
        (u32::MAX, "fffrrr"),
    ] {
        assert_eq!(verdicts(&with_version("strings", version)), expected, "version {version}");
    }
}

#[test]
fn what_a_file_holds_decides_each_verdict_and_its_cause() {
    for (name, expected, reader, cause) in [
        ("codec_lz4", "ffffrr", Reader::Hive21, Cause::Codec),
        ("codec_zstd", "ffffrr", Reader::Hive31, Cause::Codec),
        ("codec_brotli", "fffffr", Reader::Orc16, Cause::Codec),
        ("codec_zlib", "ffffrr", Reader::Hive31, Cause::Type),
        ("geospatial", "fffffr", Reader::Orc16, Cause::Type),
        ("encrypted_columns", "wwwwuu", Reader::Hive31, Cause::Encryption),
        ("timestamps", "wwrrrr", Reader::Hive21, Cause::Timestamps),
        ("long_minimum_in_row_group", "wwwwrr", Reader::Hive31, Cause::Strings),
        ("bloom_bigint", "frrrrr", Reader::Hive21, Cause::BloomFilter),
        ("bloom_string", "urrrrr", Reader::Hive21, Cause::BloomFilter),
        ("old_dates_proleptic", "wwwwrr", Reader::Hive23, Cause::Calendar),
        ("nan_later", "wwwwrr", Reader::Orc12, Cause::Statistics),
        ("negative_zero", "wwwwww", Reader::Orc23, Cause::Statistics),
        ("string_bytes", "wwwwww", Reader::Orc23, Cause::Strings),
    ] {
        let tail = with_version(name, 4);
        assert_eq!(verdicts(&tail), expected, "{name}");
        assert_eq!(report(&tail, &[reader]).unwrap()[0].findings[0].cause, cause, "{name}");
    }
    for harmless in ["long_maximum_in_row_group", "timestamps_all_null"] {
        assert_eq!(verdicts(&with_version(harmless, 4)), "rrrrrr", "{harmless}");
    }
}

#[test]
fn negative_nanos_make_every_java_reader_throw() {
    let tail = open("faults/pyarrow-before-1970");
    assert_eq!(verdicts(&tail), "ffffff");
    let finding = &report(&tail, &[Reader::CURRENT]).unwrap()[0].findings[0];
    assert_eq!(
        (finding.cause, finding.column, finding.stripe),
        (Cause::Timestamps, Some(1), Some(0))
    );
    // ORC C++ stores a time before 1970 as Java does, unless its caller splits it as pyarrow does.
    assert!(verdicts(&open("faults/cpp-berlin-epoch")).ends_with('r'));
}

#[test]
fn a_future_format_is_refused_by_readers_that_check_it() {
    let mut craft = Craft::of(&file("strings"));
    (craft.postscript.version, craft.postscript.writer_version) = (vec![0, 13], Some(4));
    assert_eq!(verdicts(&craft.open().unwrap()), "uuffff");
}

#[test]
fn a_tail_without_its_file_is_never_said_to_read() {
    let bytes = fs::read(file("strings")).unwrap();
    let tail =
        Tail::open_suffix(bytes[3..].to_vec().into(), bytes.len() as u64, &Options::default())
            .unwrap();
    assert_eq!(verdicts(&tail), "ffuuuu");
    assert_eq!(Downgrade::plan(&tail, Reader::Hive21).err().unwrap().status(), Status::Unavailable);
}

#[test]
fn all_readers_together_cost_two_reads_a_stripe_or_one_for_many_small_ones() {
    struct Counted(Vec<u8>, AtomicU64);
    impl ReadAt for Counted {
        fn read_at(&self, offset: u64, buffer: &mut [u8]) -> orcmeta::Result<()> {
            self.1.fetch_add(1, Ordering::Relaxed);
            buffer.copy_from_slice(&self.0[offset as usize..][..buffer.len()]);
            Ok(())
        }
    }
    let counted = Arc::new(Counted(fs::read(file("codec_zlib")).unwrap(), AtomicU64::new(0)));
    let source = Source::from_reader(counted.clone(), counted.0.len() as u64);
    let cost = |remote_read_bytes| {
        let tail =
            Tail::open(&source, &Options { remote_read_bytes, ..Options::default() }).unwrap();
        counted.1.store(0, Ordering::Relaxed);
        (verdicts(&tail), counted.1.load(Ordering::Relaxed))
    };
    let (apart, together) = (cost(100), cost(1 << 20));
    assert_eq!((apart.1, together.1), (2 * 4, 1));
    assert_eq!(apart.0, together.0);
}

#[test]
fn readers_are_found_however_their_names_are_typed() {
    for name in ["hive-2.1", "Hive 2.1", "HIVE2.1.1", "hive_2.1"] {
        assert_eq!(name.parse::<Reader>().unwrap(), Reader::Hive21);
    }
    assert_eq!("orc-core-1.2.3".parse::<Reader>().unwrap(), Reader::Orc12);
    let refusal = orcmeta().args(["compat", "x", "--reader", "hive-2.2"]).exits(2).stderr;
    assert!(refusal.contains("hive-2.1, orc-1.2"), "{refusal}");
}

#[test]
fn the_gate_passes_a_tree_only_if_every_file_is_confirmed() {
    let folder = tempfile::tempdir().unwrap();
    let gate = |more: &[&str], code| {
        orcmeta()
            .arg("compat")
            .arg(folder.path())
            .args(["--reader", "orc-2.3"])
            .args(more)
            .exits(code)
    };
    assert!(gate(&[], 1).stderr.contains("no data files"));
    fs::copy(file("strings"), folder.path().join("a")).unwrap();
    fs::write(folder.path().join("empty"), "").unwrap();
    fs::write(folder.path().join("_SUCCESS"), "{}").unwrap();
    gate(&[], 0);
    fs::copy(file("encrypted_columns"), folder.path().join("b")).unwrap();
    gate(&[], 1);
    gate(&["--allow-unknown"], 0);
    fs::write(folder.path().join("c"), "id,name\n").unwrap();
    gate(&["--allow-unknown"], 1);
}

#[test]
fn every_corpus_file_gets_a_verdict_from_every_reader() {
    let files = corpus();
    let (reports, _) = lines(orcmeta().arg("compat").args(&files));
    assert_eq!(reports.len(), files.len());
    for (report, file) in reports.iter().zip(files) {
        assert_eq!(Path::new(text(&report["path"])), file);
        assert_eq!(list(&report["readers"]).len(), Reader::ALL.len());
        for reader in list(&report["readers"]) {
            assert_eq!(reader["verdict"] == "reads", list(&reader["findings"]).is_empty());
        }
    }
}

#[test]
fn damage_anywhere_gives_an_answer_or_an_error() {
    let (mut random, mut errors) = (fastrand::Rng::with_seed(8), 0);
    for name in ["codec_none", "bloom_bigint_original", "writer_go_none"] {
        let sound = fs::read(file(name)).unwrap();
        for _ in 0..500 {
            let mut bytes = sound.clone();
            for _ in 0..3 {
                bytes[random.usize(..sound.len())] = random.u8(..);
            }
            if let Ok(tail) = Tail::open(&Source::from_bytes(bytes), &Options::default()) {
                let problems = check_structure(&tail).unwrap();
                if let Err(error) = report(&tail, &Reader::ALL) {
                    errors += 1;
                    let in_bloom_filter = name.starts_with("bloom");
                    assert!(
                        in_bloom_filter || problems.iter().any(|problem| problem.is_damage),
                        "{name}: {error}"
                    );
                }
            }
        }
    }
    assert!(errors > 50, "only {errors} changes were noticed");
}

#[test]
fn indexes_past_a_limit_are_refused_by_its_name() {
    let options = Options { max_streamed_bytes: 1000, ..Options::default() };
    let error =
        report(&Tail::open_path(file("codec_zlib"), &options).unwrap(), &Reader::ALL).unwrap_err();
    assert!(
        error.status() == Status::LimitExceeded && error.reason().contains("max_streamed_bytes"),
        "{error}"
    );
    assert_eq!(report(&open("codec_zlib"), &[Reader::CURRENT]).unwrap()[0].verdict, Verdict::Reads);
}
