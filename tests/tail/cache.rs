//! The cache is never stale, and never past its bounds.

use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::time::Duration;
use std::{fs, thread};

use orcmeta::source::{ReadAt, Source};
use orcmeta::tail::{Cache, CacheOptions, Options, Request, Tail};
use orcmeta::{Result, Status, error};

use crate::common::rewrites::{overwrite, settle, twins};
use crate::common::{self, craft::Craft};

fn cache(max_bytes: u64, max_entries: u64) -> Cache {
    Cache::new(&CacheOptions { max_bytes, max_entries, ..Default::default() }).unwrap()
}

fn roomy() -> Cache {
    Cache::new(&CacheOptions::default()).unwrap()
}

fn load(cache: &Cache, key: &str, file: &str) -> Tail {
    let open = |options: &Options| Tail::open_path(common::data(file), options);
    cache.get_or_load(key.as_bytes(), b"v1", open).unwrap()
}

fn holds(cache: &Cache, key: &str) -> bool {
    cache.token(key.as_bytes()).is_some()
}

#[test]
fn a_second_lookup_is_a_hit_even_just_after_the_file_was_written() {
    let (folder, cache) = (tempfile::tempdir().unwrap(), roomy());
    let path = folder.path().join("part.orc");
    fs::write(&path, &twins()[0]).unwrap();
    let first = cache.open_path(&path).unwrap();
    assert!(cache.open_path(&path).unwrap().is_same_handle(&first));
    settle(&path);
    assert!(cache.open_path(&path).unwrap().is_same_handle(&first));
    assert!(cache.get_path(&path).unwrap().unwrap().is_same_handle(&first));
    assert_eq!((cache.counters().hits, cache.counters().misses), (3, 1));
}

#[test]
fn a_file_overwritten_with_the_same_length_and_mtime_is_never_answered_from_the_cache() {
    let (folder, cache, twins) = (tempfile::tempdir().unwrap(), roomy(), twins());
    let path = folder.path().join("part.orc");
    fs::write(&path, &twins[1]).unwrap();
    // Most rounds follow each other within one tick of the file system's clock.
    for round in 0..500 {
        overwrite(&path, &twins[round % 2]);
        if round % 100 < 2 {
            settle(&path);
        }
        assert!(cache.get_path(&path).unwrap().is_none(), "round {round}");
        assert_eq!(cache.open_path(&path).unwrap().summary().writer_id as usize, round % 2);
    }
    let counters = cache.counters();
    assert_eq!((counters.hits, counters.misses, counters.invalidations), (0, 500, 499));
}

#[test]
fn a_change_to_the_stripe_statistics_alone_is_noticed() {
    let (folder, cache) = (tempfile::tempdir().unwrap(), roomy());
    let (path, mut craft) =
        (folder.path().join("part.orc"), Craft::of(&common::data("stripes_1000")));
    let first = craft.bytes();
    craft.statistics.swap(500, 501);
    let files = [first, craft.bytes()];
    fs::write(&path, &files[1]).unwrap();
    for round in 0..100 {
        overwrite(&path, &files[round % 2]);
        cache.open_path(&path).unwrap();
    }
    assert_eq!(cache.counters().hits, 0);
}

#[test]
fn a_file_that_is_renamed_over_or_removed_leaves_the_cache() {
    let (folder, cache, twins) = (tempfile::tempdir().unwrap(), roomy(), twins());
    let (path, other) = (folder.path().join("part.orc"), folder.path().join("other.orc"));
    fs::write(&path, &twins[0]).unwrap();
    fs::write(&other, &twins[1]).unwrap();
    settle(&other);
    assert_eq!(cache.open_path(&path).unwrap().summary().writer_id, 0);
    fs::rename(&other, &path).unwrap();
    assert_eq!(cache.open_path(&path).unwrap().summary().writer_id, 1);
    fs::remove_file(&path).unwrap();
    assert_eq!(cache.open_path(&path).unwrap_err().status(), Status::NotFound);
    assert_eq!((cache.counters().entries, cache.counters().bytes), (0, 0));
}

#[test]
fn a_key_is_answered_only_under_the_token_that_it_was_loaded_with() {
    let cache = roomy();
    let first = load(&cache, "key", "codec_none");
    assert!(cache.get(b"key", b"v1").unwrap().unwrap().is_same_handle(&first));
    let second = cache.get_or_load(b"key", b"v2", |_| Ok(common::open("zero_rows"))).unwrap();
    assert_eq!((second.summary().rows, cache.token(b"key")), (0, Some(b"v2".into())));
    assert!(cache.get(b"key", b"v1").unwrap().is_none());
    assert_eq!(cache.get(b"key", b"").unwrap_err().status(), Status::InvalidArgument);
}

#[test]
fn concurrent_misses_make_one_load() {
    let (cache, loads, start) = (roomy(), AtomicU64::new(0), Barrier::new(8));
    let slow = |_: &Options| {
        loads.fetch_add(1, SeqCst);
        thread::sleep(Duration::from_millis(50));
        Ok(common::open("codec_none"))
    };
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                start.wait();
                cache.get_or_load(b"key", b"v1", slow).unwrap()
            });
        }
    });
    assert_eq!((loads.load(SeqCst), cache.counters().misses, cache.counters().hits), (1, 1, 7));
}

#[test]
fn a_load_holds_up_no_other_key_and_its_failure_is_not_kept() {
    let cache = roomy();
    let failed = cache.get_or_load(b"key", b"v1", |_| {
        load(&cache, "other", "codec_none");
        Err(error!(Io, "timed out"))
    });
    assert_eq!(failed.unwrap_err().status(), Status::Io);
    let panics = || cache.get_or_load(b"key", b"v1", |_| panic!("a loader's own fault"));
    assert!(thread::scope(|scope| scope.spawn(panics).join().is_err()));
    assert_eq!(load(&cache, "key", "codec_none").summary().rows, 400);
}

#[test]
fn the_entry_bound_evicts_what_has_not_been_used() {
    let cache = cache(u64::MAX, 3);
    for key in ["hot", "a", "b", "hot", "c", "hot", "d", "hot", "e"] {
        load(&cache, key, "codec_none");
        assert!(cache.counters().entries <= 3);
    }
    assert!(holds(&cache, "hot") && holds(&cache, "e") && !holds(&cache, "a"));
    assert_eq!((cache.counters().evictions, cache.counters().hits), (3, 3));
    cache.clear();
    assert_eq!((cache.counters().entries, cache.counters().bytes), (0, 0));
}

#[test]
fn a_tail_that_could_never_fit_is_returned_and_evicts_nothing() {
    let cache = cache(20_000, 10);
    load(&cache, "small", "zero_columns");
    assert_eq!(load(&cache, "large", "wide_2000_columns").summary().column_count, 2001);
    assert!(holds(&cache, "small") && !holds(&cache, "large"));
}

#[test]
fn decoded_columns_are_kept_and_counted_and_make_room_for_themselves() {
    let measured = roomy();
    let tail = load(&measured, "a", "stripes_1000");
    let (opened, own) = (measured.counters().bytes, tail.memory_bytes());
    tail.column_statistics(&[1]).unwrap();
    let grown = measured.counters().bytes;
    assert!(grown - opened >= 1000 * 16);
    assert_eq!(grown - opened, (tail.memory_bytes() - own) as u64);
    load(&measured, "a", "stripes_1000").column_statistics(&[1]).unwrap();
    assert_eq!(measured.counters().bytes, grown);

    let cache = cache(grown + opened - 1, 10);
    let [_, second] = ["a", "b"].map(|key| load(&cache, key, "stripes_1000"));
    assert_eq!(cache.counters().entries, 2);
    second.column_statistics(&[1]).unwrap();
    assert!(!holds(&cache, "a") && holds(&cache, "b"));
    assert_eq!(cache.counters().bytes, grown);
}

#[test]
fn one_tail_in_two_caches_is_counted_by_each_as_it_grows_there() {
    let (first, second) = (roomy(), roomy());
    let tail = second.insert(b"key", b"v1", &load(&first, "key", "stripes_1000")).unwrap();
    let before = second.counters().bytes;
    tail.column_statistics(&[1]).unwrap();
    assert!(second.counters().bytes > before && first.counters().bytes == before);
}

#[test]
fn statistics_that_the_caller_has_read_stay_with_the_inserted_tail() {
    let file = fs::read(common::data("stripes_1000")).unwrap();
    let run = |mut request: Request| {
        while let Some(range) = request.wanted() {
            request.supply(&file[range.start as usize..range.end as usize], b"v1").unwrap();
        }
        request.finish().unwrap()
    };
    let options = Options { first_read_bytes: Some(256), ..Options::default() };
    let (tail, cache) = (run(Request::open(file.len() as u64, &options).unwrap()), roomy());
    assert!(!cache.insert(b"key", b"v1", &tail).unwrap().holds_statistics());
    run(Request::statistics(&tail).unwrap());
    cache.insert(b"key", b"v1", &tail).unwrap();
    cache.get(b"key", b"v1").unwrap().unwrap().column_statistics(&[1]).unwrap();
    assert_eq!(cache.counters().entries, 1);
}

#[test]
fn a_tail_is_loaded_again_when_its_time_is_up() {
    for (ttl, loads) in [(Duration::from_millis(1), 2), (Duration::MAX, 1)] {
        let cache = Cache::new(&CacheOptions { ttl: Some(ttl), ..Default::default() }).unwrap();
        load(&cache, "key", "codec_none");
        thread::sleep(Duration::from_millis(2));
        load(&cache, "key", "codec_none");
        assert_eq!((cache.counters().misses, cache.counters().expirations), (loads, loads - 1));
    }
}

#[test]
fn an_evicted_source_is_released_and_may_call_the_cache() {
    struct Object(Vec<u8>, Cache, Arc<AtomicU64>);
    impl ReadAt for Object {
        fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
            buffer.copy_from_slice(&self.0[offset as usize..][..buffer.len()]);
            Ok(())
        }
    }
    impl Drop for Object {
        fn drop(&mut self) {
            assert!(!self.1.remove(b"absent") && self.1.counters().entries <= 1);
            self.2.fetch_add(1, SeqCst);
        }
    }
    let (cache, released, [file, _]) = (cache(u64::MAX, 1), Arc::new(AtomicU64::new(0)), twins());
    for (key, token) in [(b"a", b"1"), (b"a", b"2"), (b"b", b"1")] {
        let object = Arc::new(Object(file.clone(), cache.clone(), released.clone()));
        let source = Source::from_reader(object, file.len() as u64);
        cache.get_or_load(key, token, |options| Tail::open(&source, options)).unwrap();
    }
    assert_eq!(released.load(SeqCst), 2);
    cache.clear();
    assert_eq!(released.load(SeqCst), 3);
}

#[test]
fn bounds_and_versions_hold_while_threads_load_grow_and_remove() {
    let (cache, files) = (cache(250_000, 4), ["codec_none", "stripes_1000"]);
    let work = |seed| {
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..1000 {
            let (key, file) = ([random.u8(..8)], random.usize(..2));
            let open = |_: &Options| Ok(common::open(files[file]));
            let tail = cache.get_or_load(&key, files[file].as_bytes(), open).unwrap();
            assert_eq!(tail.summary().stripe_count, [4, 1000][file]);
            match random.u8(..4) {
                0 => _ = cache.remove(&key),
                _ => _ = tail.column_statistics(&[random.u32(..2)]).unwrap(),
            }
            let counters = cache.counters();
            assert!(counters.bytes <= 250_000 && counters.entries <= 4, "{counters:?}");
        }
    };
    thread::scope(|scope| (0..4).for_each(|seed| _ = scope.spawn(move || work(seed))));
    let counters = cache.counters();
    assert_eq!(counters.hits + counters.misses, 4000);
    assert_eq!(counters.misses, counters.entries + counters.evictions + counters.invalidations);
    cache.clear();
    assert_eq!(cache.counters().bytes, 0);
}

#[test]
fn unusable_options_are_refused() {
    let tail = Options { length: Some(100), ..Options::default() };
    let error = Cache::new(&CacheOptions { tail, ..Default::default() }).unwrap_err();
    assert_eq!(error.status(), Status::InvalidArgument);
    assert_eq!(CacheOptions::default().set(99, 1).unwrap_err().status(), Status::InvalidArgument);
}
