//! Listings and operations on S3, against a server of our own on loopback.

mod fake;

use std::fs;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use fake::{FakeS3, State};
use orcmeta::table::index::{Location, Options, refresh};
use orcmeta::table::listing::ListedFile;
use orcmeta::table::{Action, Object, Operation};
use orcmeta::{Result, Status, error};
use orcmeta_lake::{folder_as_listed, list, perform_all, run};

/// The process's one server, emptied, for one test at a time.
fn s3() -> MutexGuard<'static, FakeS3> {
    static S3: LazyLock<Mutex<FakeS3>> = LazyLock::new(|| {
        let s3 = FakeS3::start();
        let ambient = std::env::vars().map(|(name, _)| name);
        // SAFETY: every test calls this first, so no other thread reads the environment now.
        unsafe {
            ambient.for_each(|name| std::env::remove_var(name));
            s3.variables().into_iter().for_each(|(name, value)| std::env::set_var(name, value));
        }
        s3.into()
    });
    let s3 = S3.lock().unwrap_or_else(PoisonError::into_inner);
    *s3.state() = State { page_size: 1000, ..State::default() };
    s3
}

fn keys(files: &[ListedFile]) -> Vec<&str> {
    files.iter().map(|file| &str::from_utf8(&file.path).unwrap()["s3://b/".len()..]).collect()
}

fn files(url: &str, keep: impl Fn(&[u8]) -> bool + Sync) -> Vec<ListedFile> {
    list(url.as_ref(), keep).into_files().unwrap()
}

#[test]
fn any_tree_is_listed_as_its_local_copy_is_whatever_the_size_of_a_page() {
    let (s3, mut random) = (s3(), fastrand::Rng::with_seed(7));
    let folders = ["d=1", "d=10", "d=11", "d=2", "d=é", "d=è", "a b+c", "_temporary", "_p=1", "a"];
    let folders =
        [&folders[..], &["base_0000001", "base_0000002", "delta_0000002_0000002"]].concat();
    let names = ["a.orc", "d=1.orc", "b", "b_flush_length", "_SUCCESS", ".b.crc", "z"];
    for round in 0..25 {
        let local = tempfile::tempdir().unwrap();
        s3.state().objects.clear();
        s3.put("t-other/a.orc", b"outside");
        for _ in 0..1 + round * 6 {
            let mut path: Vec<_> =
                (0..random.usize(..4)).map(|_| *random.choice(&folders).unwrap()).collect();
            fs::create_dir_all(local.path().join(path.join("/"))).unwrap();
            path.push(random.choice(names).unwrap());
            let bytes = random.u64(1..8).to_be_bytes();
            fs::write(local.path().join(path.join("/")), bytes).unwrap();
            s3.put(&format!("t/{}", path.join("/")), &bytes);
        }
        s3.state().page_size = [2, 5, 20, 1000][round % 4];
        let facts = |root: &str| -> Vec<_> {
            let fact = |file: ListedFile| {
                let name = String::from_utf8(file.path[root.len()..].into()).unwrap();
                (name, file.length, file.is_growing, file.is_superseded)
            };
            files(root, |folder| !folder.ends_with(b"/d=11")).into_iter().map(fact).collect()
        };
        assert_eq!(facts("s3://b/t"), facts(local.path().to_str().unwrap()), "round {round}");
    }
}

#[test]
fn a_listing_costs_requests_by_its_pages_and_not_by_its_partitions() {
    let s3 = s3();
    for file in 0..1000 {
        s3.put(&format!("t/day={:03}/{}", file / 2, file % 2), b"x");
    }
    let requests = |keep: fn(&[u8]) -> bool, count| {
        s3.state().requests.clear();
        assert_eq!(files("s3://b/t", keep).len(), count);
        s3.state().requests.len()
    };
    assert_eq!(requests(|_| true, 1000), 1);
    // One page to learn that there are more, two of the 500 names, and one for each hundred days.
    s3.state().page_size = 250;
    assert_eq!(requests(|_| true, 1000), 1 + 2 + 5);
    assert_eq!(requests(|folder| folder.ends_with(b"=321"), 2), 1 + 2 + 1);
    assert!(s3.state().requests[3].ends_with("prefix=t/day=321/"));
}

#[test]
fn markers_are_no_files_and_an_odd_key_hides_no_other() {
    let s3 = s3();
    for marker in ["t", "t/", "t/d=1/", "t/d=2", "t/d=3_$folder$", "t/d=4//"] {
        s3.put(marker, b"");
    }
    for key in ["t/d=2/a", "t/_temporary//b", "t/e//c", "t/z"] {
        s3.put(key, b"x");
    }
    for url in ["s3://b/t", "s3://b//t", "S3N://b/t//", "s3a://b/t/"] {
        let listing = list(url.as_ref(), |_| true);
        assert_eq!(keys(&listing.files), ["t/d=2/a", "t/z"], "{url}");
        let [(place, error)] = &listing.unreadable[..] else { panic!("{listing:?}") };
        assert!(place == b"s3://b/t/e//c" && error.reason().contains("\"//\""));
    }
    assert_eq!(files("s3://b/t/d=1", |_| true), []);
    assert_eq!(keys(&files("s3://b//t/d=*", |_| true)), ["t/d=2/a"]);
    let status = |url: &str| list(url.as_ref(), |_| true).into_files().unwrap_err().status();
    assert_eq!(["s3://b/u", "s3://b/u.orc", "s3://b/t/y*"].map(status), [Status::NotFound; 3]);
    assert!(list("s3://b/forbidden".as_ref(), |_| true).into_files().unwrap_err().is_denied());
}

fn operation(path: &[u8], token: &[u8], action: Action) -> Operation {
    let mut object = Object::default();
    (object.path, object.token) = (Bytes::copy_from_slice(path), Bytes::copy_from_slice(token));
    Operation { id: 0, object, action }
}

fn outcome(operation: Operation) -> Result<Bytes> {
    let mut outcome = Err(error!(Internal, "no outcome"));
    let keep = |_: &Operation, delivered| {
        outcome = delivered;
        Ok(())
    };
    perform_all(vec![operation], keep).unwrap();
    outcome
}

#[test]
fn reads_run_side_by_side_and_are_pinned_to_the_listed_version() {
    let (s3, local) = (s3(), tempfile::tempdir().unwrap());
    let bytes: Vec<u8> = (0..=255).collect();
    s3.put("t/a", &bytes);
    fs::write(local.path().join("a"), &bytes).unwrap();
    let both = ["s3://b/t", local.path().to_str().unwrap()].map(|it| files(it, |_| true).remove(0));
    let read = |id: u64| {
        let file = &both[id as usize % 2];
        Operation { id, ..operation(&file.path, &file.token, Action::Read(id..id + 3)) }
    };
    s3.state().requests.clear();
    s3.state().gather = 32;
    let mut ids = Vec::new();
    let check = |operation: &Operation, outcome: Result<Bytes>| {
        assert_eq!(outcome?, bytes[operation.id as usize..][..3]);
        ids.push(operation.id);
        Ok(())
    };
    perform_all((0..250).map(read).collect(), check).unwrap();
    ids.sort_unstable();
    assert_eq!(ids, Vec::from_iter(0..250));

    s3.put("t/a", &[0; 256]);
    assert_eq!(outcome(read(0)).unwrap_err().status(), Status::Changed);
}

#[test]
fn objects_are_written_read_listed_and_deleted() {
    let s3 = s3();
    let act = |action| outcome(operation(b"s3://b/t/_orcmeta/root", b"", action));
    let listed = || outcome(operation(b"s3://b/t/_orcmeta", b"", Action::List)).unwrap();
    assert_eq!(act(Action::ReadAll { limit: 9 }).unwrap_err().status(), Status::NotFound);
    assert_eq!(listed(), "");
    s3.state().slow_downs = 5;
    act(Action::Write("bytes".into())).unwrap();
    assert_eq!([9, 2].map(|limit| act(Action::ReadAll { limit }).unwrap()), ["bytes", "by"]);
    s3.put("t/_orcmeta/deeper/other", b"x");
    assert_eq!(listed(), "root\n");
    for _ in 0..2 {
        act(Action::Delete).unwrap();
    }
    assert_eq!(listed(), "");
}

#[test]
fn a_job_runs_to_its_end_on_s3_and_on_local_files() {
    let (s3, local) = (s3(), tempfile::tempdir().unwrap());
    let bytes = include_bytes!("../../../tests/data/merged.orc");
    for file in 0..300 {
        s3.put(&format!("t/{file}.orc"), bytes);
        fs::write(local.path().join(format!("{file}.orc")), bytes).unwrap();
    }
    let refreshed = |table: &str| {
        let location = Location::within(&folder_as_listed(table.as_ref()).unwrap());
        let mut operations = 0;
        let job = refresh(&location, files(table, |_| true), Options::default());
        let report = run(job, |_| operations += 1).unwrap();
        assert!(report.problems.is_empty() && operations > report.added, "{report:?}");
        (report.covered, report.added)
    };
    assert_eq!(["s3://b/t", "s3a://b//t/"].map(refreshed), [(300, 300), (300, 0)]);
    let local = local.path().display();
    assert_eq!(refreshed(&format!("file:{local}")).0, 300);
}
