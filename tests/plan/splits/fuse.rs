//! Changes are noticed on a file system whose `stat` is out of date.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use orcmeta::Status;
use orcmeta::plan::Current;
use orcmeta::tail::{Cache, CacheOptions, Options, Tail};

use super::versions::{first_of, long_rewrite, rewrite, status, thousand};
use crate::common;
use crate::common::fuse::Mount;
use crate::common::rewrites::{overwrite, settle};

#[test]
#[ignore = "needs bindfs and /dev/fuse: make test-fuse"]
fn the_cache_notices_a_change_that_stat_does_not_show() {
    let (mount, [before, after]) = (Mount::new(&[]), rewrite());
    let (behind, path) = (mount.behind.join("part.orc"), mount.mounted.join("part.orc"));
    let cache = Cache::new(&CacheOptions::default()).unwrap();
    let longer = fs::read(common::data("stripes_1000")).unwrap();
    for (bytes, stripe) in [(&before, 0), (&after, 1), (&longer, 100), (&before, 0)] {
        fs::write(&behind, bytes).unwrap();
        settle(&behind);
        let tail = cache.open_path(&path).unwrap();
        assert_eq!(thousand(&tail), [stripe]);
        assert!(cache.open_path(&path).unwrap().is_same_handle(&tail));
    }
    assert_eq!((cache.counters().hits, cache.counters().misses), (4, 4));
    fs::remove_file(&behind).unwrap();
    assert_eq!(cache.open_path(&path).unwrap_err().status(), Status::NotFound);
}

#[test]
#[ignore = "needs bindfs and /dev/fuse: make test-fuse"]
fn a_split_and_an_open_tail_notice_a_change_that_stat_does_not_show() {
    let (mount, [before, after]) = (Mount::new(&[]), long_rewrite());
    let (behind, path) = (mount.behind.join("part.orc"), mount.mounted.join("part.orc"));
    fs::write(&behind, &before).unwrap();
    settle(&behind);
    let tail = Tail::open_path(&path, &Options::default()).unwrap();
    let split = first_of(&tail, Some(&thousand(&tail)));
    assert_eq!(status(&split, Current::Path(&path)), Status::Ok);

    let modified = |path| fs::metadata(path).unwrap().modified().unwrap();
    let seen = modified(&path);
    fs::write(&behind, &after).unwrap();
    assert!(modified(&path) == seen && modified(&behind) != seen, "stat is not out of date");
    assert_eq!(status(&split, Current::Path(&path)), Status::Changed);
    assert_eq!(tail.stripe_statistics(None, 0, 1).unwrap_err().status(), Status::Changed);
}

#[test]
#[ignore = "needs bindfs and /dev/fuse: make test-fuse"]
fn a_rewrite_between_pruning_and_splitting_is_noticed_although_the_identity_stays() {
    // A time in the future, shown as the ctime too, stands for a tick that has not ended yet.
    let (mount, [before, after]) = (Mount::new(&["--ctime-from-mtime"]), long_rewrite());
    let (behind, path) = (mount.behind.join("part.orc"), mount.mounted.join("part.orc"));
    fs::write(&behind, &before).unwrap();
    let later = SystemTime::now() + Duration::from_secs(3600);
    File::options().write(true).open(&behind).unwrap().set_modified(later).unwrap();

    let tail = Tail::open_path(&path, &Options::default()).unwrap();
    let kept = thousand(&tail);
    overwrite(&behind, &after);
    assert_eq!(status(&first_of(&tail, Some(&kept)), Current::Path(&path)), Status::Changed);
}
