//! Views and plans, against what ORC's Java reader says of the same files.

use std::fs;

use bytes::Bytes;
use orcmeta::plan::Splits;
use orcmeta::proto::page::View;
use orcmeta::proto::plan_orc_scan_request::Filter;
use orcmeta::proto::statistics_view::Form;
use orcmeta::proto::{Page, PlanOrcScanRequest, SplitOptions, ViewReply};
use orcmeta::tail::Options;
use orcmeta::wire::{Joiner, SplitPages};
use prost::Message;
use tempfile::TempDir;
use tonic::{Code, Status};

use crate::common::craft::Craft;
use crate::common::{corpus, data, expected};
use crate::harness::{Client, Server, data_folder, eventually, refused, replace, request};

const SMALL: u32 = 4096;
/// Stripe i of this file has the ids 10i and 10i + 1.
const THOUSAND: &str = "stripes_1000.orc";

fn decoded(page: &Bytes) -> Page {
    Page::decode(page.clone()).unwrap()
}

/// All pages of a view, each within `bound`, and their number.
fn join(bound: u32, mut call: impl FnMut(Bytes) -> Result<ViewReply, Status>) -> (Joiner, usize) {
    let (mut joiner, mut pages) = (Joiner::new(&Options::default()), 0);
    while !joiner.is_complete() {
        let reply = call(Bytes::copy_from_slice(joiner.next_cursor())).unwrap();
        assert!(reply.encoded_len() <= bound as usize);
        assert!(reply.version.starts_with(&decoded(&reply.page).content_version));
        joiner.push(&reply.page).unwrap();
        pages += 1;
    }
    (joiner, pages)
}

fn plan(clients: &[Client], mut request: PlanOrcScanRequest) -> (Splits, usize) {
    let mut pages = SplitPages::default();
    for (count, client) in (1..).zip(clients.iter().cycle()) {
        let reply = client.plan(request.clone()).unwrap();
        assert!(reply.encoded_len() <= SMALL as usize);
        let page = reply.page.unwrap();
        pages.add(&page).unwrap();
        if page.next_cursor.is_empty() {
            return (pages.finish().unwrap(), count);
        }
        request.cursor = page.next_cursor;
    }
    unreachable!()
}

fn sql(text: &str) -> Option<Filter> {
    Some(Filter::Sql(text.into()))
}

#[test]
fn corpus_files_are_served_in_bounded_pages() {
    let (server, mut served) = (Server::start("/", &["--max-message-bytes", "32KiB"]), 0);
    let client = server.client();
    for file in corpus() {
        let (want, absolute) = (expected(&file), fs::canonicalize(&file).unwrap());
        let (Some(stripes), path) = (want["stripes"].as_array(), &absolute.to_str().unwrap()[1..])
        else {
            continue;
        };
        if want["file_length"] != fs::metadata(&file).unwrap().len() {
            continue;
        }
        let Some(View::Summary(summary)) =
            decoded(&client.schema_of(path).expect(path).summary).view
        else {
            panic!()
        };
        assert_eq!(summary.stripe_count, stripes.len() as u64, "{path}");
        let (schema, _) = join(32 << 10, |cursor| {
            client.schema(request!(GetOrcSchemaRequest { path: path, cursor: cursor }))
        });
        assert_eq!(schema.items().end, u64::from(summary.column_count), "{path}");
        let (index, _) = join(32 << 10, |cursor| {
            client.stripes(request!(GetOrcStripeIndexRequest { path: path, cursor: cursor }))
        });
        let offsets = index.stripes().unwrap().iter().map(|stripe| stripe.offset);
        assert!(
            stripes.iter().map(|stripe| stripe["offset"].as_u64().unwrap()).eq(offsets),
            "{path}"
        );
        let (items, _) = join(32 << 10, |cursor| {
            client.user_metadata(request!(GetOrcUserMetadataRequest { path: path, cursor: cursor }))
        });
        assert_eq!(
            items.items().end as usize,
            want["user_metadata"].as_array().unwrap().len(),
            "{path}"
        );
        served += 1;
    }
    assert!(served >= 40, "only {served} files");
}

#[test]
fn a_schema_larger_than_the_bound_comes_in_pages() {
    let (server, path) = (Server::start(data_folder(), &[]), "wide_2000_columns.orc");
    let client = server.client();
    let (joiner, pages) = join(SMALL, |cursor| {
        client.schema(request!(GetOrcSchemaRequest {
            path: path,
            cursor: cursor,
            max_message_bytes: SMALL
        }))
    });
    assert!(pages > 3);
    let want = expected(&data("wide_2000_columns"));
    assert_eq!(joiner.schema().unwrap().type_string(), want["schema"].as_str().unwrap().as_bytes());
    let too_small = request!(GetOrcSchemaRequest { path: path, max_message_bytes: 100u32 });
    assert!(refused(client.schema(too_small), Code::InvalidArgument).contains("at least 4096"));
}

#[test]
fn a_repeated_schema_request_gets_the_same_reply_within_its_own_bound() {
    let (root, mut craft) = (TempDir::new().unwrap(), Craft::of(&data("decimals")));
    craft.footer.types[0].field_names.iter_mut().take(2).for_each(|name| {
        *name = [&name[..], &[b'x'; 2500]].concat().into();
    });
    replace(&root.path().join("a.orc"), &craft.bytes());
    let server = Server::start(&root, &[]);
    let client = server.client();
    let first = client.schema_of("a.orc").unwrap();
    assert!(first.encoded_len() > SMALL as usize);
    for _ in 0..3 {
        assert_eq!(client.schema_of("a.orc").unwrap(), first);
        join(SMALL, |cursor| {
            client.schema(request!(GetOrcSchemaRequest {
                path: "a.orc",
                cursor: cursor,
                max_message_bytes: SMALL
            }))
        });
    }
    replace(&root.path().join("a.orc"), &fs::read(data("decimals")).unwrap());
    for _ in 0..3 {
        assert!(client.schema_of("a.orc").unwrap().encoded_len() < 2500);
    }
}

#[test]
fn a_cached_stripe_index_follows_its_file_and_counts_as_one_hit() {
    let root = TempDir::new().unwrap();
    let server = Server::start(&root, &[]);
    let client = server.client();
    for name in ["stripes_1000", "decimals", "wide_2000_columns"] {
        replace(&root.path().join("a.orc"), &fs::read(data(name)).unwrap());
        let count = expected(&data(name))["stripes"].as_array().unwrap().len();
        for _ in 0..3 {
            let reply = client.stripes(request!(GetOrcStripeIndexRequest { path: "a.orc" }));
            assert_eq!(decoded(&reply.unwrap().page).count, count as u64, "{name}");
        }
    }
    assert_eq!(["cache_misses_total", "cache_hits_total"].map(|n| server.metric(n)), [3.0, 6.0]);
}

#[test]
fn statistics_are_those_of_the_chosen_columns_and_stripes() {
    let server = Server::start(data_folder(), &[]);
    let client = server.client();
    let minima = |request| {
        let (View::StripeStatistics(view) | View::FileStatistics(view)) =
            decoded(&client.statistics(request).unwrap().page).view.unwrap()
        else {
            panic!()
        };
        assert_eq!(view.column_ids, [1]);
        let Some(Form::Trusted(cells)) = view.form else { panic!() };
        cells.min.unwrap().integers
    };
    let by_name = request!(GetOrcStatisticsRequest {
        path: THOUSAND,
        columns: ["ID".to_owned()],
        start: 7u64,
        max: 3u64
    });
    assert_eq!(minima(by_name), [70, 80, 90]);
    assert_eq!(
        minima(request!(GetOrcStatisticsRequest {
            path: THOUSAND,
            column_ids: [1],
            start: 998u64
        })),
        [9980, 9990]
    );
    assert_eq!(
        minima(request!(GetOrcStatisticsRequest {
            path: THOUSAND,
            column_ids: [1],
            whole_file: true
        })),
        [0]
    );
    let stored = client
        .statistics(request!(GetOrcStatisticsRequest { path: THOUSAND, stored: true }))
        .unwrap();
    assert!(
        matches!(decoded(&stored.page).view, Some(View::StripeStatistics(view)) if matches!(view.form, Some(Form::Stored(_))))
    );
    refused(
        client.statistics(request!(GetOrcStatisticsRequest {
            path: THOUSAND,
            columns: ["other".to_owned()]
        })),
        Code::NotFound,
    );
    refused(
        client.stripes(request!(GetOrcStripeIndexRequest { path: THOUSAND, start: 1001u64 })),
        Code::OutOfRange,
    );
    refused(
        client.stripes(request!(GetOrcStripeIndexRequest { path: THOUSAND, cursor: "nonsense" })),
        Code::InvalidArgument,
    );
}

#[test]
fn a_plan_is_paged_by_whichever_replica_is_asked() {
    let servers = [(); 2].map(|()| Server::start(data_folder(), &[]));
    let clients = servers.each_ref().map(Server::client);
    let options = SplitOptions { max_stripes: Some(1), ..Default::default() };
    let asked = request!(PlanOrcScanRequest {
        path: THOUSAND,
        filter: sql("id between 1001 and 5000"),
        options: options,
        max_message_bytes: SMALL
    });
    let (splits, pages) = plan(&clients, asked.clone());
    assert!(pages > 3);
    assert!(splits.ranges().map(|range| range.first_stripe).eq(100..=500));

    let cursor = clients[0].plan(asked.clone()).unwrap().page.unwrap().next_cursor;
    let other = PlanOrcScanRequest { cursor, filter: sql("id > 5000"), ..asked };
    assert!(clients[1].plan(other).is_err());

    let (all, _) =
        plan(&clients, request!(PlanOrcScanRequest { path: THOUSAND, max_message_bytes: SMALL }));
    assert_eq!(all.ranges().map(|range| range.rows).sum::<u64>(), 2000);
    refused(
        clients[0].plan(request!(PlanOrcScanRequest { path: THOUSAND, filter: sql("id >") })),
        Code::InvalidArgument,
    );
}

#[test]
fn a_kept_plan_is_not_served_for_a_file_that_was_replaced() {
    let root = TempDir::new().unwrap();
    fs::copy(data("stripes_1000"), root.path().join(THOUSAND)).unwrap();
    let server = Server::start(&root, &[]);
    let options = SplitOptions { max_stripes: Some(1), ..Default::default() };
    let asked =
        request!(PlanOrcScanRequest { path: THOUSAND, options: options, max_message_bytes: SMALL });
    let cursor = server.client().plan(asked.clone()).unwrap().page.unwrap().next_cursor;
    let second = PlanOrcScanRequest { cursor, ..asked };
    assert!(server.client().plan(second.clone()).unwrap().page.unwrap().position > 0);
    fs::remove_file(root.path().join(THOUSAND)).unwrap();
    fs::copy(data("block_padding"), root.path().join(THOUSAND)).unwrap();
    refused(server.client().plan(second), Code::Aborted);
}

#[test]
fn paging_goes_on_at_another_replica_when_one_is_killed() {
    // Each has its own copy, as on two machines.
    let roots = [(); 2].map(|()| TempDir::new().unwrap());
    let [first, second] = roots.each_ref().map(|root| {
        fs::copy(data("stripes_1000"), root.path().join(THOUSAND)).unwrap();
        Server::start(root, &[])
    });
    let (clients, mut first, mut calls) = ([first.client(), second.client()], Some(first), 0);
    let (joiner, pages) = join(SMALL, |cursor| {
        calls += 1;
        first.take_if(|_| calls == 4);
        let asked = request!(GetOrcStripeIndexRequest {
            path: THOUSAND,
            cursor: cursor,
            max_message_bytes: SMALL
        });
        clients[0].stripes(asked.clone()).or_else(|_| clients[1].stripes(asked))
    });
    let want = expected(&data("stripes_1000"));
    let offsets =
        want["stripes"].as_array().unwrap().iter().map(|stripe| stripe["offset"].as_u64().unwrap());
    assert!(joiner.stripes().unwrap().iter().map(|stripe| stripe.offset).eq(offsets));
    eventually(|| {
        second.metric(r#"calls_total{method="GetOrcStripeIndex",code="Ok"}"#) == (pages - 3) as f64
    });
}

#[test]
fn a_version_holds_until_what_the_reply_rests_on_changes() {
    let (root, mut craft) = (TempDir::new().unwrap(), Craft::of(&data("stripes_1000")));
    let (file, path) = (root.path().join("a.orc"), "a.orc");
    replace(&file, &craft.bytes());
    let server = Server::start(&root, &[]);
    let client = server.client();
    let schema = |known: &Bytes| {
        client
            .schema(request!(GetOrcSchemaRequest { path: path, if_none_match: known.clone() }))
            .unwrap()
    };
    let plan = |known: &Bytes| {
        client
            .plan(request!(PlanOrcScanRequest {
                path: path,
                filter: sql("id = 5000"),
                if_none_match: known.clone()
            }))
            .unwrap()
    };
    let statistics = |known: &Bytes, cursor: &Bytes| {
        client.statistics(request!(GetOrcStatisticsRequest {
            path: path,
            if_none_match: known.clone(),
            cursor: cursor.clone(),
            max_message_bytes: SMALL
        }))
    };
    let none = &Bytes::new();
    let (old_schema, old_plan, old_page) =
        (schema(none).version, plan(none).version, statistics(none, none).unwrap());
    let cursor = decoded(&old_page.page).next_cursor;
    assert_eq!(
        schema(&old_schema),
        ViewReply { version: old_schema.clone(), not_modified: true, ..Default::default() }
    );
    assert!(
        plan(&old_plan).not_modified && statistics(&old_page.version, none).unwrap().not_modified
    );
    assert!(!statistics(&old_page.version, &cursor).unwrap().page.is_empty());

    // In place, and with the same size, inode and footer.
    craft.statistics.swap(500, 501);
    fs::write(&file, craft.bytes()).unwrap();
    assert!(schema(&old_schema).not_modified);
    assert_eq!(plan(&old_plan).page.unwrap().runs[0].first_stripe, 501);
    assert!(!statistics(&old_page.version, none).unwrap().not_modified);
    assert!(refused(statistics(none, &cursor), Code::Aborted).contains("changed"));

    replace(&file, &fs::read(data("decimals")).unwrap());
    assert!(!schema(&old_schema).not_modified);
    assert!(refused(statistics(none, &cursor), Code::Aborted).contains("changed"));
    fs::remove_file(&file).unwrap();
    refused(client.schema_of(path), Code::NotFound);
}

#[test]
fn a_file_that_is_still_written_ends_where_its_side_file_says() {
    let (root, flushed) = (TempDir::new().unwrap(), fs::read(data("decimals")).unwrap());
    fs::write(root.path().join("a.orc"), [&flushed[..], b"half a stripe"].concat()).unwrap();
    let server = Server::start(&root, &[]);
    let client = server.client();
    refused(client.schema_of("a.orc"), Code::FailedPrecondition);
    let lengths = [0, flushed.len() as u64].map(u64::to_be_bytes);
    fs::write(root.path().join("a.orc_flush_length"), lengths.as_flattened()).unwrap();
    for _ in 0..2 {
        let summary = decoded(&client.schema_of("a.orc").unwrap().summary).view;
        assert!(
            matches!(summary, Some(View::Summary(it)) if it.file_length == flushed.len() as u64)
        );
    }
    assert_eq!(server.metric("cache_hits_total"), 1.0);
    let tail = client.tail(request!(StreamOrcFooterRequest { path: "a.orc" })).unwrap();
    assert!(flushed.ends_with(&tail));
}

#[test]
fn full_metadata_comes_whole_or_names_the_streaming_call() {
    let server = Server::start(data_folder(), &[]);
    let client = server.client();
    let plain = client.full(request!(GetOrcFullMetadataRequest { path: THOUSAND })).unwrap();
    assert_eq!((decoded(&plain.stripes).count, decoded(&plain.schema).count), (1000, 2));
    assert!(plain.file_statistics.is_empty() && plain.stripe_statistics.is_empty());
    let all = request!(GetOrcFullMetadataRequest { path: THOUSAND, include_statistics: true });
    let whole = client.full(all.clone()).unwrap();
    assert_eq!(decoded(&whole.stripe_statistics).count, 1000);
    for max_message_bytes in [SMALL, whole.encoded_len() as u32 - 1] {
        let tight = orcmeta::proto::GetOrcFullMetadataRequest { max_message_bytes, ..all.clone() };
        assert!(refused(client.full(tight), Code::FailedPrecondition).contains("StreamOrcFooter"));
    }
}
