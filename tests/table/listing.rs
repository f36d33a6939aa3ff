//! Listing local folders. The expected ACID folders are those that Hive's `AcidUtils` documents.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::Mutex;

use orcmeta::Status;
use orcmeta::source::FileIdentity;
use orcmeta::table::listing::{AcidPart, ListedFile, Listing, list};
use tempfile::{TempDir, tempdir};

/// A folder with a file of four bytes at each name, or a folder if the name ends in a slash.
fn tree(names: &[impl AsRef<str>]) -> TempDir {
    let root = tempdir().unwrap();
    for name in names.iter().map(AsRef::as_ref) {
        let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
        fs::create_dir_all(root.path().join(folder)).unwrap();
        if !file.is_empty() {
            fs::write(root.path().join(name), b"data").unwrap();
        }
    }
    root
}

/// The listing, which must not depend on the number of threads.
fn listing(root: &Path) -> Listing {
    let listing = list(root, 1, |_| true).unwrap();
    assert_eq!(list(root, 5, |_| true).unwrap(), listing);
    listing
}

fn names<'a>(root: &TempDir, files: impl IntoIterator<Item = &'a ListedFile>) -> Vec<&'a str> {
    let name = |file: &'a ListedFile| file.as_path().strip_prefix(root).unwrap().to_str().unwrap();
    files.into_iter().map(name).collect()
}

#[test]
fn data_files_come_sorted_by_path_with_their_identity() {
    let mut data: Vec<_> = (0..700).map(|number| format!("wide/{number}")).collect();
    data.extend(["_day=2/c", "a-b/x", "a.orc", "a/b/c/d", "a0"].map(String::from));
    data.extend(["status=PAID_SUCCESS/a", "JOB_SUCCESS/a", "kind=x.crc/a"].map(String::from));
    let litter = ["_SUCCESS", "_temporary/0/d", ".hive-staging/e", "a/.b.crc", "a_$folder$", "e/"];
    let root = tree(&[&data[..], &litter.map(String::from)].concat());
    fs::write(root.path().join("empty"), b"").unwrap();
    data.sort();

    let listing = listing(root.path());
    assert_eq!(listing.files.len(), data.len() + 1);
    assert_eq!(list(&root.path().join(""), 1, |_| true).unwrap(), listing);
    let files = listing.into_files().unwrap();
    assert_eq!(names(&root, &files), data);
    for file in &files {
        assert_eq!(file.identity(), Some(FileIdentity::of(file.as_path()).unwrap()));
    }
    assert_eq!(list(files[0].as_path(), 1, |_| false).unwrap().files, files[..1]);
}

#[test]
fn a_refused_folder_is_not_entered() {
    let root = tree(&["y=1/m=1/a", "y=1/m=2/b", "y=2/m=1/c", "_temporary/d"]);
    let asked = Mutex::new(Vec::new());
    let keep = |path: &[u8]| {
        let name = &path[root.path().as_os_str().len()..];
        asked.lock().unwrap().push(String::from_utf8(name.to_vec()).unwrap());
        !name.ends_with(b"=2")
    };
    assert_eq!(names(&root, &list(root.path(), 3, keep).unwrap().files), ["y=1/m=1/a"]);
    let mut asked = asked.into_inner().unwrap();
    asked.sort();
    assert_eq!(asked, ["/y=1", "/y=1/m=1", "/y=1/m=2", "/y=2"]);
}

#[test]
fn links_lead_to_each_file_once() {
    let data: Vec<_> = (0..6).map(|number| format!("d{number}/file")).collect();
    let (root, outside) = (tree(&data), tree(&["one", "deep/two"]));
    let link = |target: &Path, name: &str| symlink(target, root.path().join(name)).unwrap();
    for (from, to) in (0..36).map(|pair| (pair / 6, pair % 6)) {
        link(format!("../d{to}").as_ref(), &format!("d{from}/a-link-to-{to}"));
    }
    link("d3/file".as_ref(), "alias");
    link(&outside.path().join("one"), "e-file");
    link(&outside.path().join("deep"), "f");
    link(outside.path(), "g");
    link(outside.path(), "h");
    fs::hard_link(root.path().join("d0/file"), root.path().join("hard")).unwrap();

    let files = listing(root.path()).into_files().unwrap();
    assert_eq!(names(&root, &files[..6]), data);
    assert_eq!(names(&root, &files[6..]), ["f/two", "g/one", "hard"]);
}

#[test]
fn an_unreadable_place_is_reported_and_fails_a_plan() {
    let root = tree(&["a"]);
    for name in ["dangling", "_hidden", "b_flush_length"] {
        symlink("nowhere", root.path().join(name)).unwrap();
    }
    let listing = listing(root.path());
    assert_eq!((names(&root, &listing.files), listing.unreadable.len()), (vec!["a"], 1));
    assert!(listing.into_files().unwrap_err().to_string().contains("dangling"));
    let absent = list(&root.path().join("absent"), 1, |_| true).unwrap().into_files();
    assert_eq!(absent.unwrap_err().status(), Status::NotFound);
}

#[test]
fn a_side_file_gives_the_length_of_an_open_file() {
    let root = tree(&["closed", "open", "unflushed", "gone_flush_length"]);
    let lengths = [&1u64.to_be_bytes()[..], &3u64.to_be_bytes(), b"torn"].concat();
    fs::write(root.path().join("open_flush_length"), lengths).unwrap();
    fs::write(root.path().join("unflushed_flush_length"), b"").unwrap();
    let files = listing(root.path()).files;
    let lengths: Vec<_> = files.iter().map(|file| (file.length, file.is_growing)).collect();
    assert_eq!(lengths, [(4, false), (3, true), (0, true)]);
    assert_eq!(listing(files[1].as_path()).files, files[1..2]);
}

#[test]
fn later_bases_and_wider_deltas_supersede_older_acid_folders() {
    let current = [
        "a/base_0000010_v0000031/bucket_00000",
        "a/delete_delta_0000011_0000014/bucket_00000",
        "a/delete_delta_0000015_0000015_0001/bucket_00000",
        "a/delta_0000011_0000014/bucket_00000",
        "a/delta_0000015_0000015_0000/bucket_00000",
        "a/delta_0000015_0000015_0001/bucket_00000",
        "a/delta_0000016_0000016/bucket_00000",
        // Without a base, the files from before the table was transactional still count.
        "b/000000_0",
        "b/delta_0000001_0000001_0000/bucket_00000",
        "d/base_10000002/bucket_00000",
        // These only look like Hive's folders.
        "e/base_1/x",
        "e/base_20240105/x",
        "e/base_20240106/x",
        "e/x",
    ];
    let superseded = [
        "a/000000_0",
        "a/HIVE_UNION_SUBDIR_1/000000_0",
        "a/base_0000005/bucket_00000",
        "a/base_0000010_v0000030/bucket_00000",
        "a/delete_delta_0000012_0000012_0000/bucket_00000",
        "a/delta_0000006_0000010/bucket_00000",
        "a/delta_0000010_0000010_0000/bucket_00000",
        "a/delta_0000014_0000014_0000/bucket_00000",
        "a/delta_0000016_0000016_0000/bucket_00000",
        "c/delta_0000001_0000001_0000/000000_0",
        "d/base_10000001/bucket_00000",
    ];
    let root = tree(&[&current[..], &superseded, &["c/base_0000002/"]].concat());
    let files = listing(root.path()).into_files().unwrap();
    let (old, new): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.is_superseded);
    assert_eq!(names(&root, old), superseded);
    assert_eq!(names(&root, new.clone()), current);
    use AcidPart::*;
    let parts = [0, 1, 3, 7, 9, 11].map(|index| new[index].acid_part());
    assert_eq!(parts, [Some(Base), Some(DeleteDelta), Some(Delta), None, Some(Base), None]);
}
