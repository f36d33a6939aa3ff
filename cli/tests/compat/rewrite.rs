//! Downgraded copies whose indexes and tail are written anew. `peers.rs` gives them to real readers.

use std::fs;
use std::path::Path;

use bytes::Bytes;
use orcmeta::compat::{Downgrade, Reader, Verdict, report};
use orcmeta::orc::bloom::BloomFilters;
use orcmeta::orc::statistics::{Stored, Timestamps};
use orcmeta::orc::{RowIndex, StreamKind, scan_stripe_footer};
use orcmeta::source::Source;
use orcmeta::tail::{Options, Tail};
use orcmeta::verify::check_structure;

use crate::common::{Run, corpus, orcmeta};
use crate::downgrade::downgrade;
use crate::{edited, file};

const HOUR: i64 = 3_600_000;

struct File {
    bytes: Bytes,
    tail: Tail,
}

impl File {
    fn of(bytes: Vec<u8>) -> Self {
        let bytes = Bytes::from(bytes);
        let tail = Tail::open(&Source::from_bytes(bytes.clone()), &Options::default()).unwrap();
        Self { bytes, tail }
    }

    fn at(path: &Path) -> Self {
        Self::of(fs::read(path).unwrap())
    }

    /// The copy for Hive 2.1, if there is one and its indexes are rewritten.
    fn rewritten(&self) -> Option<Self> {
        let plan =
            Downgrade::plan(&self.tail, Reader::Hive21).ok().filter(|it| it.rewrites_indexes())?;
        let mut bytes = Vec::new();
        plan.write_to(&mut bytes).unwrap();
        Some(Self::of(bytes))
    }

    /// Every stream of every stripe, as it is stored.
    fn streams(&self) -> Vec<(StreamKind, u32, Bytes)> {
        let mut streams = Vec::new();
        for stripe in self.tail.stripes(0, u64::MAX).unwrap() {
            let stored = self.bytes.slice(stripe.offset as usize..stripe.end() as usize);
            let room = stripe.index_length + stripe.data_length;
            let footer = self.plain(&stored.slice(room as usize..));
            let add = |found: orcmeta::orc::Stream| {
                let range = found.range.start as usize..found.range.end as usize;
                streams.push((found.kind, found.column, stored.slice(range)));
                Ok(())
            };
            scan_stripe_footer(&footer, self.tail.summary().column_count, room, add, |_, _| ())
                .unwrap();
        }
        streams
    }

    fn plain(&self, stored: &Bytes) -> Bytes {
        self.tail.compression().decompress(stored, u64::MAX, 1).unwrap()
    }

    fn of_kind(&self, kind: StreamKind) -> Vec<Bytes> {
        self.streams().iter().filter(|it| it.0 == kind).map(|it| self.plain(&it.2)).collect()
    }

    /// The timestamp bounds of every row group and stripe, and of the file.
    fn times(&self) -> Vec<Timestamps> {
        let mut times = Vec::new();
        let mut add = |entry: Stored<'_>| times.extend(entry.typed.timestamps);
        for index in self.of_kind(StreamKind::RowIndex) {
            RowIndex::new(&index).for_each(|it| add(it.unwrap().statistics().unwrap().unwrap()));
        }
        let stripes = self.tail.for_each_stored_stripe(0..u64::MAX, |_, mut columns| {
            columns.try_for_each(|entry| entry.map(&mut add))
        });
        stripes.unwrap();
        self.tail.stored_file_columns().for_each(|entry| add(entry.unwrap()));
        times
    }
}

#[test]
fn the_flink_file_gets_a_copy_with_all_its_rows() {
    let folder = tempfile::tempdir().unwrap();
    let (source, copy) = (file("faults/flink-with-timestamp"), folder.path().join("copy"));
    let result = downgrade(&source, &copy, "hive-2.1").arg("--json").json();
    let done = &result["files"][0];
    assert!(
        done["from_version"] == 7 && done["to_version"] == 4 && done["indexes_rewritten"] == true
    );
    orcmeta().arg("compat").arg(&copy).exits(0);
    orcmeta().args(["verify", "--rows"]).arg(&copy).exits(0);
    assert_eq!(orcmeta().arg("info").arg(&copy).arg("--json").json()["rows"], 3000);
}

#[test]
fn every_data_stream_is_copied_untouched_and_the_copy_is_sound() {
    let own = ["timestamps", "bloom_bigint", "bloom_string_original", "millis_before_1970"];
    let own = own.map(|name| (file(name), true));
    for (path, must_be) in corpus().into_iter().map(|path| (path, false)).chain(own) {
        let source = File::at(&path);
        let Some(copy) = source.rewritten() else {
            assert!(!must_be, "{path:?}");
            continue;
        };
        let [before, after] = [&source, &copy].map(|file| {
            let is_data = |kind| (kind as u32) < StreamKind::RowIndex as u32;
            Vec::from_iter(file.streams().into_iter().filter(|stream| is_data(stream.0)))
        });
        assert!(before == after, "{path:?}");
        assert!(check_structure(&copy.tail).unwrap().iter().all(|it| !it.is_damage), "{path:?}");
        let reports = report(&copy.tail, &[Reader::Hive21, Reader::CURRENT]).unwrap();
        assert!(reports.iter().all(|it| it.verdict == Verdict::Reads), "{path:?}: {reports:?}");
        assert!(copy.rewritten().is_none(), "{path:?}");
    }
}

#[test]
fn the_bounds_for_old_readers_hold_the_rows_in_every_zone() {
    let source = File::at(&file("timestamps"));
    let (before, after) = (source.times(), source.rewritten().unwrap().times());
    assert_eq!((before.len(), after.len()), (5, 5));
    for (before, after) in before.into_iter().zip(after) {
        // A wall clock occurs 14 hours earlier in Kiritimati than in UTC, and 12 later on Baker Island.
        let early = before.min_utc.unwrap() - after.min.unwrap();
        let late = after.max.unwrap() - before.max_utc.unwrap();
        assert!(
            (14 * HOUR..48 * HOUR).contains(&early) && (12 * HOUR + 1..48 * HOUR).contains(&late)
        );
        assert_eq!(Timestamps { min: None, max: None, ..after }, before);
    }
}

#[test]
fn bounds_that_may_be_from_cudf_are_removed_and_not_widened() {
    let folder = tempfile::tempdir().unwrap();
    // A release that is too new for version 7 shows a merge, and cuDF writes that version.
    let merged = edited(&file("timestamps"), folder.path(), "merged", |craft| {
        craft.postscript.writer_version = Some(7);
    });
    assert_eq!(File::at(&merged).rewritten().unwrap().times(), []);
}

#[test]
fn a_bloom_filter_is_kept_only_where_every_reader_hashes_as_its_writer_did() {
    let bits = |file: &File, kind| {
        let streams = file.of_kind(kind);
        let filters = streams.iter().flat_map(|stream| BloomFilters::new(stream));
        Vec::from_iter(filters.map(Result::unwrap).map(|it| (it.rounds(), it.bits().to_vec())))
    };
    for (name, is_kept) in [
        ("bloom_bigint", true),
        ("bloom_bigint_original", true),
        ("bloom_ascii", true),
        ("bloom_string", false),
        ("bloom_string_original", false),
        ("bloom_decimal", false),
        ("bloom_timestamp", false),
    ] {
        let source = File::at(&file(name));
        let (copy, mut expected) =
            (source.rewritten().unwrap(), bits(&source, StreamKind::BloomFilterUtf8));
        assert_eq!(expected.len(), 3, "{name}");
        expected.retain(|_| is_kept);
        assert!(bits(&copy, StreamKind::BloomFilter) == expected, "{name}");
        assert!(copy.of_kind(StreamKind::BloomFilterUtf8).is_empty(), "{name}");
    }
    // This reader knows today's filters.
    let plan = Downgrade::plan(&File::at(&file("bloom_string")).tail, Reader::Orc12).unwrap();
    assert!(!plan.rewrites_indexes());
}

#[test]
fn damage_anywhere_gives_a_copy_or_an_error() {
    let mut random = fastrand::Rng::with_seed(17);
    for name in ["bloom_ascii", "bloom_timestamp"] {
        let sound = fs::read(file(name)).unwrap();
        let copies = (0..300).filter(|_| {
            let mut bytes = sound.clone();
            bytes[random.usize(..sound.len())] = random.u8(..);
            let tail = Tail::open(&Source::from_bytes(bytes), &Options::default());
            let plan = tail.and_then(|tail| Downgrade::plan(&tail, Reader::Hive21));
            plan.and_then(|plan| plan.write_to(&mut Vec::new())).is_ok()
        });
        assert!((1..300).contains(&copies.count()), "{name}");
    }
}
