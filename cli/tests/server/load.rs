//! The memory budget, whose turn it is, and work that nobody waits for any more.

use std::fs;
use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;
use orcmeta::proto::{Page, SplitOptions};
use prost::Message;
use tempfile::TempDir;
use tonic::transport::Endpoint;
use tonic::{Code, Request};

use crate::common::craft::Craft;
use crate::common::{FakeS3, Run, data, orcmeta};
use crate::harness::*;
use crate::worst::{self, MIB};

/// It leaves 56 MiB for large work, and 24 MiB for messages.
const SMALL_BUDGET: [&str; 4] = ["--memory-bytes", "144MiB", "--cache-bytes", "16MiB"];

/// A root with `files`, and `small.orc`.
fn root_with(files: &[(&str, &[u8])]) -> TempDir {
    let root = TempDir::new().unwrap();
    fs::copy(data("decimals"), root.path().join("small.orc")).unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(root.path().join(name), bytes).unwrap());
    root
}

#[test]
fn large_calls_take_turns_within_the_budget_and_all_succeed() {
    let (names, file) =
        (Vec::from_iter((0..16).map(|n| n.to_string())), worst::long_footer(24 * MIB));
    let root = root_with(&Vec::from_iter(names.iter().map(|name| (&name[..], &file[..]))));
    let server = Server::start(
        &root,
        &[&SMALL_BUDGET[..], &["--workers", "16", "--call-timeout", "1000"]].concat(),
    );
    std::thread::scope(|scope| {
        for name in &names {
            scope.spawn(|| server.client().schema_of(name).unwrap());
        }
    });
    assert!(server.peak_bytes() <= server.metric("memory_budget_bytes"), "{}", server.peak_bytes());
    eventually(|| server.metric("work_bytes") == 0.0);
}

#[test]
fn a_call_that_could_never_fit_is_refused_before_it_takes_the_memory() {
    let (footer, bounds) = (worst::long_footer(250 * MIB), worst::long_bounds(1, 120 * MIB));
    let root = root_with(&[("footer", &footer), ("bounds", &bounds)]);
    let server = Server::start(&root, &SMALL_BUDGET);
    let client = server.client();
    for result in [
        client.schema_of("footer").map(drop),
        client.plan(worst::pruning("bounds")).map(drop),
        client.table(request!(PlanOrcTableRequest { path: "footer" })).map(drop),
        client.plan(worst::empty_terms("small.orc")).map(drop),
    ] {
        assert!(refused(result, Code::FailedPrecondition).contains("--memory-bytes"));
    }
    assert!(server.peak_bytes() <= server.metric("memory_budget_bytes"), "{}", server.peak_bytes());
    client.schema_of("small.orc").unwrap();
}

#[test]
fn the_limits_of_the_library_and_the_budget_are_options() {
    let server = Server::start(data_folder(), &["--limit", "max_stripes=999"]);
    let refusal = refused(server.client().schema_of("stripes_1000.orc"), Code::FailedPrecondition);
    assert!(refusal.contains("max_stripes, 999"));
    let tight = ["serve", "--root", "absent", "--memory-bytes", "1GiB", "--cache-bytes", "1GiB"];
    assert!(orcmeta().args(tight).exits(2).stderr.contains("beside the cache"));
}

#[test]
fn long_calls_keep_no_small_one_waiting_and_stop_when_their_callers_go() {
    // A plan decompresses 15 GiB, and reads the file as it goes.
    let file = worst::long_bounds(15_000, MIB / 2);
    let root = root_with(&[("long", &file)]);
    let server = Server::start(&root, &["--workers", "1", "--call-timeout", "1000"]);
    let client = server.client();
    let calls = [(); 4].map(|()| {
        let mut stub = client.stub();
        RUNTIME.spawn(async move { stub.plan_orc_scan(worst::pruning("long")).await })
    });
    // Each lane runs one of them.
    eventually(|| server.metric("jobs") == 2.0);
    client.plan(request!(PlanOrcScanRequest { path: "small.orc" })).unwrap();
    client.schema_of("small.orc").unwrap();
    assert!(client.is_serving("") && calls.iter().all(|call| !call.is_finished()));

    calls.iter().for_each(|call| call.abort());
    eventually(|| server.metric("active_calls") + server.metric("busy_workers") == 0.0);
    assert!(server.vital("io", "rchar:") < file.len() as u64, "a plan went on to its end");
}

#[test]
fn stalled_objects_keep_no_other_waiting_and_expired_calls_never_start() {
    let (s3, mut serve) = (FakeS3::start(), orcmeta());
    s3.put("a.orc", &fs::read(data("decimals")).unwrap());
    serve.env_clear().envs(s3.variables());
    let server = Server::of(serve.args(["serve", "--root", "s3://b", "--workers", "1"]));
    let client = server.client();
    let stall = |number: usize, timeout| {
        let path = format!("stall-{number}");
        let (mut stub, mut request) =
            (client.stub(), Request::new(request!(GetOrcSchemaRequest { path: path })));
        request.set_timeout(timeout);
        RUNTIME.spawn(async move { stub.get_orc_schema(request).await })
    };
    let patient = [0, 1, 2].map(|number| stall(number, Duration::from_secs(1000)));
    eventually(|| server.metric("jobs") == 1.0);
    server.client().schema_of("a.orc").unwrap();
    assert!(patient.iter().all(|call| !call.is_finished()));

    // They expire before a time slice ends, so only those that find the quick lane free can start.
    let hasty = (100..200).map(|number| stall(number, Duration::from_millis(200)));
    assert!(RUNTIME.block_on(join_all(hasty)).into_iter().all(|call| call.unwrap().is_err()));
    patient.iter().for_each(|call| call.abort());
    eventually(|| server.metric("active_calls") + server.metric("busy_workers") == 0.0);
    assert!(s3.state().requests.len() < 50, "{:?}", s3.state().requests);
}

#[test]
fn callers_that_wait_for_one_stalled_read_do_not_use_up_the_threads() {
    let (s3, mut serve) = (FakeS3::start(), orcmeta());
    s3.put("small", &fs::read(data("decimals")).unwrap());
    s3.put("footer", &worst::many_stripes(30_000));
    s3.put("statistics", &noisy_file(1, 1).0);
    s3.state().stalls_pinned_reads = true;
    serve.env_clear().envs(s3.variables());
    let server = Server::of(serve.args(["serve", "--root", "s3://b", "--workers", "1"]));
    let client = server.client();
    for path in ["footer", "statistics"] {
        let calls = [(); 5].map(|()| {
            let (mut stub, request) =
                (client.stub(), request!(GetOrcStatisticsRequest { path: path }));
            RUNTIME.spawn(async move { stub.get_orc_statistics(request).await })
        });
        eventually(|| server.metric("jobs") == 3.0);
        client.schema_of("small").unwrap();
        assert!(calls.iter().all(|call| !call.is_finished()), "{path}");
        calls.iter().for_each(|call| call.abort());
        eventually(|| server.metric("jobs") + server.metric("busy_workers") == 0.0);
    }
}

#[test]
fn a_burst_of_small_calls_is_not_refused() {
    let server = Server::start(data_folder(), &[]);
    let calls = [(); 5].map(|()| server.client()).into_iter().flat_map(|client| {
        [(); 120].map(|()| {
            let (mut stub, small) =
                (client.stub(), request!(GetOrcSchemaRequest { path: "decimals.orc" }));
            RUNTIME.spawn(async move { stub.get_orc_schema(small).await.unwrap() })
        })
    });
    assert!(RUNTIME.block_on(join_all(calls)).iter().all(Result::is_ok));
}

/// A connection that accepts no byte of any reply.
pub fn deaf_client(server: &Server) -> Client {
    let endpoint = Endpoint::from_shared(server.url()).unwrap().initial_stream_window_size(0);
    Client(RUNTIME.block_on(endpoint.connect()).unwrap())
}

#[test]
fn replies_that_nobody_reads_are_bounded_and_give_way_to_others() {
    let root = root_with(&[("value", &worst::long_footer(2 * MIB))]);
    // The test gives up before a whole timeout has passed.
    let server = Server::start(&root, &[&SMALL_BUDGET[..], &["--call-timeout", "150"]].concat());
    let page = || request!(GetOrcUserMetadataRequest { path: "value" });
    let flood = |client: &Client, shed: f64| {
        for _ in 0..20 {
            let mut stub = client.stub();
            RUNTIME.spawn(async move { stub.get_orc_user_metadata(page()).await });
        }
        eventually(|| server.metric("shed_total") >= shed);
    };
    // One connection gets half of the memory for messages, which is 13 pages.
    let (reader, deaf) = (server.client(), [(); 3].map(|()| deaf_client(&server)));
    flood(&deaf[0], 7.0);
    reader.user_metadata(page()).unwrap();
    flood(&deaf[1], 14.0);
    flood(&deaf[2], 33.0);
    assert!(server.metric("message_bytes") <= (24 * MIB) as f64);
    reader.schema_of("small.orc").unwrap();
    eventually(|| reader.user_metadata(page()).is_ok());
}

#[test]
fn a_page_that_was_made_ahead_is_the_same_and_is_not_served_for_another_file() {
    let mut craft = Craft::of(&data("stripes_1000"));
    let root = root_with(&[("a.orc", &craft.bytes())]);
    let servers = [(); 2].map(|()| Server::start(&root, &[]));
    let page = |server: &Server, cursor: &Bytes| {
        let mut request =
            request!(GetOrcStatisticsRequest { path: "a.orc", cursor: cursor.clone() });
        request.max_message_bytes = 4096;
        server.client().statistics(request).map(|reply| Page::decode(reply.page).unwrap())
    };
    let mut cursor = Bytes::new();
    for is_expected in [false, true] {
        cursor = page(&servers[0], &cursor).unwrap().next_cursor;
        assert_eq!(servers[0].metric("paged_bytes") > 0.0, is_expected);
    }
    let third = page(&servers[0], &cursor).unwrap();
    assert_eq!(third, page(&servers[1], &cursor).unwrap());
    craft.statistics.swap(0, 999);
    replace(&root.path().join("a.orc"), &craft.bytes());
    refused(page(&servers[0], &third.next_cursor), Code::Aborted);
}

#[test]
fn a_tail_that_is_not_cached_is_read_once_for_all_its_pages() {
    let root = root_with(&[("a.orc", &fs::read(data("stripes_1000")).unwrap())]);
    let server = Server::start(&root, &["--cache-bytes", "0"]);
    let (client, path, max_message_bytes) = (server.client(), "a.orc", 4096u32);
    let statistics = |cursor: Bytes| {
        let request = request!(GetOrcStatisticsRequest {
            path: path,
            cursor: cursor,
            max_message_bytes: max_message_bytes
        });
        client.statistics(request).map(|reply| Page::decode(reply.page).unwrap().next_cursor)
    };
    let plan = |cursor: Bytes| {
        let request = request!(PlanOrcScanRequest {
            path: path,
            cursor: cursor,
            max_message_bytes: max_message_bytes,
            options: SplitOptions { max_stripes: Some(1), ..Default::default() }
        });
        client.plan(request).map(|reply| reply.page.unwrap().next_cursor)
    };
    for next in [&statistics as &dyn Fn(_) -> _, &plan] {
        let (before, mut cursor, mut pages) =
            (server.metric("cache_misses_total"), Bytes::new(), 0);
        while pages == 0 || !cursor.is_empty() {
            (cursor, pages) = (next(cursor).unwrap(), pages + 1);
        }
        assert!(pages > 5);
        assert_eq!(server.metric("cache_misses_total") - before, 1.0);
        assert_eq!(server.metric("paged_bytes"), 0.0);
    }
    let cursors = [statistics(Bytes::new()).unwrap(), plan(Bytes::new()).unwrap()];
    replace(&root.path().join(path), &fs::read(data("decimals")).unwrap());
    refused(statistics(cursors[0].clone()), Code::Aborted);
    refused(plan(cursors[1].clone()), Code::Aborted);
}
