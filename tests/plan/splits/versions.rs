//! A split hands over its tail only for the version of the file that it was planned on.

use std::fs;

use orcmeta::Status;
use orcmeta::plan::{
    Column, Comparison, Current, Literal, Predicate, Split, SplitOptions, Splits, Term, prune,
};
use orcmeta::source::Source;
use orcmeta::tail::{Basis, FileVersion, Options, Request, Tail};

use super::cut;
use crate::common;
use crate::common::craft::Craft;
use crate::common::rewrites::{overwrite, settle, twins};

fn shipped(tail: &Tail) -> Split {
    Split::decode(&cut(tail, 1).get(1).unwrap().encode().unwrap()).unwrap()
}

pub fn status(split: &Split, current: Current<'_>) -> Status {
    split.file_tail(current).map_or_else(|error| error.status(), |_| Status::Ok)
}

#[test]
fn another_token_or_content_version_is_changed() {
    let (tail, other) = (common::open("codec_none"), common::open("codec_zlib"));
    let split = shipped(&tail);
    assert_eq!(status(&split, Current::Token(b"v1")), Status::Ok);
    assert_eq!(status(&split, Current::Token(b"v2")), Status::Changed);
    assert_eq!(status(&split, Current::Token(b"")), Status::Changed);
    assert_eq!(status(&split, Current::Content(tail.content_version())), Status::Ok);
    assert_eq!(status(&split, Current::Content(other.content_version())), Status::Changed);
}

#[test]
fn no_token_does_not_match_no_token() {
    let tail = common::open("codec_none");
    let split = Splits::plan(&tail, None, &SplitOptions::default()).unwrap().get(0).unwrap();
    assert_eq!(status(&split, Current::Token(b"")), Status::InvalidArgument);
    let long = SplitOptions { token: vec![b'x'; 1025].into(), ..Default::default() };
    assert_eq!(Splits::plan(&tail, None, &long).unwrap_err().status(), Status::LimitExceeded);
}

#[test]
fn a_file_overwritten_with_the_same_length_and_mtime_is_changed() {
    let (folder, [first, second]) = (tempfile::tempdir().unwrap(), twins());
    let path = folder.path().join("part.orc");
    for wait in [true, false, false, false] {
        fs::write(&path, &first).unwrap();
        if wait {
            settle(&path);
        }
        let split = shipped(&Tail::open_path(&path, &Options::default()).unwrap());
        assert_eq!(status(&split, Current::Path(&path)), Status::Ok);
        for other in [&second[..], &vec![0; first.len()], &first[..100]] {
            overwrite(&path, other);
            assert_eq!(status(&split, Current::Path(&path)), Status::Changed);
        }
        fs::remove_file(&path).unwrap();
        assert_eq!(status(&split, Current::Path(&path)), Status::NotFound);
    }
}

#[test]
fn a_copy_is_the_same_version() {
    let folder = tempfile::tempdir().unwrap();
    let copy = folder.path().join("copy.orc");
    fs::copy(common::data("codec_zstd"), &copy).unwrap();
    assert_eq!(status(&shipped(&common::open("codec_zstd")), Current::Path(&copy)), Status::Ok);
}

#[cfg(target_os = "linux")]
#[test]
fn checking_the_very_same_file_reads_none_of_it() {
    let reads = || {
        let mut counters = [0; 512];
        let mut file = fs::File::open("/proc/thread-self/io").unwrap();
        let length = std::io::Read::read(&mut file, &mut counters).unwrap();
        let text = str::from_utf8(&counters[..length]).unwrap();
        text.lines().find_map(|line| line.strip_prefix("syscr: ")?.parse::<u64>().ok()).unwrap()
    };
    let path = common::data("codec_zstd");
    settle(&path);
    let split = shipped(&common::open("codec_zstd"));
    let before = reads();
    assert_eq!(status(&split, Current::Path(&path)), Status::Ok);
    assert_eq!(reads() - before, 1, "only the counters themselves are read");
}

#[test]
fn appending_is_a_change_unless_the_plan_had_a_logical_length() {
    let (open, grown) = (common::data("streaming_open"), common::data("streaming_appended"));
    let length = Some(fs::metadata(&open).unwrap().len());
    let flushed = Tail::open_path(&open, &Options { length, ..Options::default() }).unwrap();
    assert_eq!(status(&shipped(&flushed), Current::Path(&grown)), Status::Ok);
    let whole = common::open("streaming_open");
    assert_eq!(status(&shipped(&whole), Current::Path(&grown)), Status::Changed);
}

/// Two files of one length and footer. The row with x = 1000 is in stripe 0, and then in stripe 1.
pub fn rewrite() -> [Vec<u8>; 2] {
    ["faults/rewrite-before", "faults/rewrite-after"]
        .map(|name| fs::read(common::data(name)).unwrap())
}

/// The same for a file whose stripe statistics are too long for the first read.
pub fn long_rewrite() -> [Vec<u8>; 2] {
    let mut craft = Craft::of(&common::data("stripes_1000"));
    let before = craft.bytes();
    craft.statistics.swap(100, 101);
    [before, craft.bytes()]
}

/// The stripes in which the first column may be 1000.
pub fn thousand(tail: &Tail) -> Vec<u64> {
    let term = Term::Compare(Column::Id(1), Comparison::Equal, Literal::Integer(1000));
    prune(tail, &Predicate::new([term]).unwrap()).unwrap().stripes
}

pub fn first_of(tail: &Tail, stripes: Option<&[u64]>) -> Split {
    let options = SplitOptions { max_stripes: 1, ..SplitOptions::default() };
    let splits = Splits::plan(tail, stripes, &options).unwrap();
    Split::decode(&splits.get(0).unwrap().encode().unwrap()).unwrap()
}

fn in_memory(bytes: &[u8]) -> Tail {
    Tail::open(&Source::from_bytes(bytes.to_vec()), &Options::default()).unwrap()
}

#[test]
fn a_rewrite_that_keeps_the_footer_is_changed_and_a_copy_is_not() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("part.orc");
    let open = || Tail::open_path(&path, &Options::default()).unwrap();
    for [before, after] in [rewrite(), long_rewrite()] {
        assert_eq!(in_memory(&before).content_version(), in_memory(&after).content_version());
        assert_ne!(thousand(&in_memory(&before)), thousand(&in_memory(&after)));
        for wait in [true, false] {
            fs::write(&path, &before).unwrap();
            if wait {
                settle(&path);
            }
            let (tail, other) = (open(), open());
            let kept = thousand(&tail);
            // The last stands for a planner that cuts every stripe and then sends only some splits.
            let splits = [
                first_of(&tail, Some(&kept)),
                first_of(&other, Some(&kept)),
                first_of(&tail, None),
            ];
            for (now, expected) in [(&after, Status::Changed), (&before, Status::Ok)] {
                overwrite(&path, now);
                for split in &splits {
                    assert_eq!(status(split, Current::Path(&path)), expected);
                    assert_eq!(status(split, Current::Tail(&in_memory(now))), expected);
                }
            }
        }
    }
}

#[test]
fn a_tail_without_its_statistics_cannot_vouch_for_them() {
    let [bytes, _] = long_rewrite();
    let (tail, length) = (in_memory(&bytes), bytes.len() as u64);
    let split = first_of(&tail, Some(&thousand(&tail)));
    let bare = Tail::from_file_tail(&tail.file_tail().unwrap(), &Options::default()).unwrap();
    assert_eq!(status(&split, Current::Tail(&bare)), Status::Unavailable);

    let answer = |mut request: Request| {
        while let Some(range) = request.wanted() {
            request.supply(&bytes[range.start as usize..range.end as usize], b"").unwrap();
        }
        request.finish().unwrap()
    };
    let options = Options { first_read_bytes: Some(256), ..Options::default() };
    let requested = answer(Request::open(length, &options).unwrap());
    assert_eq!(status(&split, Current::Tail(&requested)), Status::NeedsRead);
    answer(Request::statistics(&requested).unwrap());
    assert_eq!(status(&split, Current::Tail(&requested)), Status::Ok);
}

#[test]
fn splits_that_no_statistic_can_have_chosen_depend_on_the_footer_alone() {
    let [before, after] = long_rewrite();
    let tail = in_memory(&before);
    let bare = Tail::from_file_tail(&tail.file_tail().unwrap(), &Options::default()).unwrap();
    for split in [first_of(&tail, None), first_of(&bare, Some(&[7]))] {
        assert_eq!(split.file_version().basis, Basis::Footer);
        assert_eq!(status(&split, Current::Tail(&in_memory(&after))), Status::Ok);
    }
}

fn planned_on(version: FileVersion, tail: &Tail, stripes: Option<&[u64]>) -> Split {
    let splits = Splits::plan_on(version, tail, stripes, &SplitOptions::default()).unwrap();
    Split::decode(&splits.get(0).unwrap().encode().unwrap()).unwrap()
}

#[test]
fn a_split_that_depends_on_indexes_needs_the_same_identity_or_token() {
    let (folder, [bytes, _]) = (tempfile::tempdir().unwrap(), rewrite());
    let path = folder.path().join("part.orc");
    fs::write(&path, &bytes).unwrap();
    let tail = Tail::open_path(&path, &Options::default()).unwrap();
    let split = planned_on(FileVersion::of_stripes(&tail, &"v1".into()).unwrap(), &tail, None);
    for current in [Current::Path(&path), Current::Tail(&tail), Current::Token(b"v1")] {
        assert_eq!(status(&split, current), Status::Ok);
    }
    overwrite(&path, &bytes);
    let (copy, content) = (in_memory(&bytes), tail.content_version());
    for current in [Current::Path(&path), Current::Tail(&copy), Current::Content(content)] {
        assert_eq!(status(&split, current), Status::Changed);
    }

    let later = orcmeta::proto::SplitFile { basis: 99, ..split.file_version().to_message() };
    assert_eq!(FileVersion::from_message(&later).as_ref(), Ok(split.file_version()));
}

#[test]
fn a_split_of_the_first_release_is_accepted_only_where_it_cannot_miss_a_row() {
    let (folder, [before, after]) = (tempfile::tempdir().unwrap(), rewrite());
    let path = folder.path().join("part.orc");
    fs::write(&path, &before).unwrap();
    settle(&path);
    let tail = Tail::open_path(&path, &Options::default()).unwrap();
    let version = FileVersion::of_footer(&tail, &"".into()).unwrap();
    let version = FileVersion { basis: Basis::Unrecorded, ..version };
    let part = planned_on(version.clone(), &tail, Some(&thousand(&tail)));
    assert_eq!(status(&part, Current::Path(&path)), Status::Ok);
    overwrite(&path, &after);
    assert_eq!(status(&part, Current::Path(&path)), Status::Changed);
    assert_eq!(status(&planned_on(version, &tail, None), Current::Path(&path)), Status::Ok);
}
