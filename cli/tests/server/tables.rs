//! Tables through the service: plans, listings, what is kept, and what stays out of reach.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use orcmeta::plan::{Aggregate, Column, Current, SplitOptions};
use orcmeta::proto::{ListOrcFilesRequest, PlanOrcTableRequest};
use orcmeta::table::listing::ListedFile;
use orcmeta::table::{Depth, Order, Plan, Query, Table};
use orcmeta::wire::PlanJoiner;
use orcmeta_lake::Request;
use prost::Message;
use tempfile::TempDir;
use tonic::{Code, Status};

use crate::common::{FakeS3, Run, data, orcmeta};
use crate::harness::*;

const DAYS: usize = 4;
const FILES_A_DAY: usize = 25;
const PAGE_BYTES: u32 = 4096;

/// Two stripes of 500 rows in groups of 100, whose `id` is the row's number.
fn groups() -> Vec<u8> {
    fs::read(data("indexed/groups")).unwrap()
}

fn paths() -> impl Iterator<Item = String> {
    let of_day = |day| (0..FILES_A_DAY).map(move |file| format!("t/day={day}/part-{file:02}.orc"));
    (0..DAYS).flat_map(of_day)
}

fn write(root: &Path, path: &str, bytes: &[u8]) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::write(root.join(path), bytes).unwrap();
}

/// A root with the table `t`.
fn root() -> TempDir {
    let (root, file) = (TempDir::new().unwrap(), groups());
    paths().for_each(|path| write(root.path(), &path, &file));
    write(root.path(), "t/_SUCCESS", b"");
    root
}

fn build_index(root: &Path) {
    orcmeta().arg("index").arg(root.join("t")).exits(0);
}

fn with_splits() -> Query {
    let splits = Some(SplitOptions { target_bytes: 0, ..SplitOptions::default() });
    Query { splits, columns: Some(vec![Column::path("sparse")]), ..Query::default() }
}

fn question(path: &str, sql: &str, query: &Query) -> PlanOrcTableRequest {
    let query = query.to_message(&Table::default()).unwrap();
    request!(PlanOrcTableRequest {
        path: path,
        sql: sql,
        query: query,
        max_message_bytes: PAGE_BYTES
    })
}

/// Asks each of `clients` in turn for the pages that `joiner` lacks.
fn resume(
    clients: &[Client],
    mut request: PlanOrcTableRequest,
    mut joiner: PlanJoiner,
) -> Result<(Plan, Vec<ListedFile>), Status> {
    for client in clients.iter().cycle() {
        let Some(cursor) = joiner.next_cursor() else { break };
        request.cursor = cursor.to_vec().into();
        let reply = client.table(request.clone())?;
        assert!(reply.encoded_len() <= PAGE_BYTES as usize);
        joiner.add(&reply.page.unwrap()).unwrap();
    }
    Ok(joiner.finish().unwrap())
}

fn plan(
    server: &Server,
    path: &str,
    sql: &str,
    query: &Query,
) -> Result<(Plan, Vec<ListedFile>), Status> {
    resume(&[server.client()], question(path, sql, query), PlanJoiner::default())
}

/// What the library plans on the same files, with paths as a server names them.
fn local_plan(root: &Path, path: &str, sql: &str, query: &Query) -> (Plan, Vec<ListedFile>) {
    let request = Request { query: query.clone(), sql: Some(sql.into()), ..Request::default() };
    let planned = orcmeta_lake::plan(&root.join(path), &request).unwrap();
    let (plan, mut files) =
        Plan::decode(&planned.plan.encode(planned.table.files()).unwrap()).unwrap();
    files.iter_mut().for_each(|file| drop(file.path.drain(..=root.as_os_str().len())));
    (plan, files)
}

fn rows(plan: &Plan) -> Vec<Vec<(u64, u64)>> {
    let of_file = |file: &orcmeta::table::FilePlan| {
        file.rows.iter().map(|it| (it.first_row, it.end_row)).collect()
    };
    plan.files.iter().map(of_file).collect()
}

fn list(
    client: &Client,
    mut request: ListOrcFilesRequest,
) -> Result<(Vec<ListedFile>, Vec<String>), Status> {
    let (mut files, mut unreadable) = (Vec::new(), Vec::new());
    loop {
        let reply = client.list(request.clone())?;
        assert!(reply.encoded_len() <= PAGE_BYTES as usize);
        files.extend(reply.files.iter().map(|file| ListedFile::from_message(file).unwrap()));
        let text = |path: &[u8]| String::from_utf8(path.into()).unwrap();
        unreadable
            .extend(reply.unreadable.iter().map(|it| format!("{}: {}", text(&it.path), it.reason)));
        if reply.next_cursor.is_empty() {
            return Ok((files, unreadable));
        }
        request.cursor = reply.next_cursor;
    }
}

fn folder(path: &str) -> ListOrcFilesRequest {
    request!(ListOrcFilesRequest { path: path, max_message_bytes: PAGE_BYTES })
}

#[test]
fn plans_equal_the_librarys_own_with_and_without_an_index() {
    let root = root();
    let (server, id) = (Server::start(&root, &[]), || Column::path("id"));
    let aggregates = Some(vec![(Aggregate::Max, id())]);
    let order = Some(Order { column: id(), descending: true });
    let cases = [
        ("t", "day = 2 AND id BETWEEN 150 AND 220", with_splits()),
        ("t", "sparse = 7919", with_splits()),
        ("t", "t.id > 850 AND day <> 1", Query { explain: true, order, ..Query::default() }),
        ("t", "id >= 450", Query { aggregates, ..with_splits() }),
        ("t", "id < 5", Query { depth: Depth::Stripes, ..Query::default() }),
        ("t/day=3", "day = 0", Query::default()),
    ];
    for is_indexed in [false, true] {
        if is_indexed {
            build_index(root.path());
        }
        for (path, sql, query) in &cases {
            let remote = plan(&server, path, sql, query).unwrap();
            assert!(remote == local_plan(root.path(), path, sql, query), "{sql}, {is_indexed}");
        }
        let (plan, files) = plan(&server, "t", cases[0].1, &cases[0].2).unwrap();
        assert_eq!(rows(&plan), vec![[(100, 300)]; FILES_A_DAY]);
        assert_eq!(plan.index.covered, if is_indexed { FILES_A_DAY as u64 } else { 0 });
        // A worker that shares the file system accepts the splits, which depend on row indexes.
        let split = plan.files[0].splits.as_ref().unwrap().get(0).unwrap();
        split.file_tail(Current::Path(&root.path().join(files[0].as_path()))).unwrap();
    }
}

#[test]
fn replicas_with_their_own_copies_continue_each_others_pages() {
    let roots = [root(), root()];
    build_index(roots[1].path());
    let servers = roots.each_ref().map(|root| Server::start(root, &[]));
    let clients = servers.each_ref().map(Server::client);
    let request = question("t", "id = 777", &with_splits());
    let (plan, _) = resume(&clients, request, PlanJoiner::default()).unwrap();
    assert_eq!(rows(&plan), vec![[(700, 800)]; DAYS * FILES_A_DAY]);
    let calls = r#"calls_total{method="PlanOrcTable",code="Ok"}"#;
    assert!(servers.iter().all(|server| server.metric(calls) > 5.0));
}

#[test]
fn a_table_that_changes_between_pages_is_never_mixed() {
    let root = root();
    let [one, other] = [(); 2].map(|()| Server::start(&root, &[]));
    let before = plan(&one, "t", "id = 777", &with_splits()).unwrap();
    let request = question("t", "id = 777", &with_splits());
    let page = one.client().table(request.clone()).unwrap().page.unwrap();
    let begun = || {
        let mut joiner = PlanJoiner::default();
        joiner.add(&page).unwrap();
        joiner
    };
    let mut listing = folder("t");
    listing.cursor = one.client().list(listing.clone()).unwrap().next_cursor;
    write(root.path(), "t/day=0/a.orc", &groups());

    let message = refused(resume(&[other.client()], request.clone(), begun()), Code::Aborted);
    assert!(message.contains("has changed"), "{message}");
    refused(list(&other.client(), listing.clone()), Code::Aborted);
    // The replica that began them finishes them as they were.
    assert!(resume(&[one.client()], request, begun()).unwrap() == before);
    assert!(list(&one.client(), listing).is_ok());
    assert_eq!(plan(&one, "t", "id = 777", &with_splits()).unwrap().1.len(), before.1.len() + 1);
}

#[test]
fn a_second_plan_reads_only_the_files_that_have_changed() {
    let root = root();
    let server = Server::start(&root, &[]);
    let by_stripes = Query { depth: Depth::Stripes, ..with_splits() };
    let reads_of = |sql: &str, query: &Query, files: usize| {
        let before = server.metric("table_reads_total");
        assert_eq!(plan(&server, "t", sql, query).unwrap().1.len(), files, "{sql}");
        (server.metric("table_reads_total") - before) as usize
    };
    // Each of these files is small enough for one read.
    let all = DAYS * FILES_A_DAY;
    assert_eq!(reads_of("day = 1", &by_stripes, FILES_A_DAY), FILES_A_DAY);
    assert_eq!(reads_of("day = 2", &by_stripes, FILES_A_DAY), FILES_A_DAY);
    assert_eq!(reads_of("day = 1 AND id > 5", &by_stripes, FILES_A_DAY), 0);
    assert_eq!(reads_of("id > 5", &by_stripes, all), all - 2 * FILES_A_DAY);
    assert_eq!(reads_of("sparse < 0", &by_stripes, 0), 0);
    assert!(reads_of("id = 777", &with_splits(), all) > 0);
    assert_eq!(reads_of("id = 888", &with_splits(), all), 0);

    // The ids of this file are 40 to 49.
    write(root.path(), "t/day=3/part-00.orc", &fs::read(data("drift/text")).unwrap());
    fs::remove_file(root.path().join("t/day=3/part-01.orc")).unwrap();
    assert_eq!(reads_of("id = 777", &with_splits(), all - 2), 1);
}

#[test]
fn what_is_kept_of_tables_stays_within_the_caches_bound() {
    let root = root();
    for bound in [0, 30_000, 300_000] {
        let server = Server::start(&root, &["--cache-bytes", &bound.to_string()]);
        let used = || server.metric("cache_bytes") + server.metric("table_bytes");
        for _ in 0..2 {
            paths().take(50).for_each(|path| drop(server.client().schema_of(&path).unwrap()));
            assert!(used() <= bound as f64);
            let (plan, _) = plan(&server, "t", "id = 777", &with_splits()).unwrap();
            assert_eq!(rows(&plan), vec![[(700, 800)]; DAYS * FILES_A_DAY]);
            assert!(used() <= bound as f64);
            assert_eq!(server.metric("table_bytes") > 0.0, bound > 0);
        }
    }
}

#[test]
fn a_listing_equals_the_librarys_own() {
    let root = root();
    let at = |path: &str| root.path().join(path);
    for path in [
        "elsewhere/a.orc",
        "b.orc",
        "t/_tmp/a.orc",
        "t/open.orc",
        "t/base_0000002/bucket_00000",
        "t/base_0000001/bucket_00000",
    ] {
        write(root.path(), path, &groups());
    }
    write(root.path(), "t/empty.orc", b"");
    write(root.path(), "t/open.orc_flush_length", &100u64.to_be_bytes());
    let links = [
        ("../elsewhere", "linked"),
        ("../b.orc", "b.orc"),
        (".", "loop"),
        ("open.orc", "twin.orc"),
    ];
    links.iter().for_each(|(target, name)| symlink(target, at("t").join(name)).unwrap());
    let server = Server::start(&root, &[]);
    for path in ["t", "t/day=1/part-03.orc", "t/open.orc", ""] {
        let mut local = orcmeta_lake::list(&at(path), |_| true).files;
        for file in &mut local {
            file.path.drain(..=root.path().as_os_str().len());
            (file.node, file.changed_nanos) = (None, None);
        }
        assert!(!local.is_empty());
        assert_eq!(list(&server.client(), folder(path)).unwrap(), (local, Vec::new()), "{path}");
    }
    refused(list(&server.client(), folder("absent")), Code::NotFound);
    let bad = ListOrcFilesRequest { cursor: "x".into(), ..folder("t") };
    refused(list(&server.client(), bad), Code::InvalidArgument);
}

#[test]
fn no_path_link_or_index_leads_out_of_the_root() {
    let (root, outside) = (root(), root());
    let at = |path: &str| root.path().join(path);
    build_index(outside.path());
    symlink(outside.path().join("t"), at("out")).unwrap();
    symlink(outside.path().join("t/_orcmeta"), at("t/_orcmeta")).unwrap();
    let (server, query) = (Server::start(&root, &[]), Query::default());
    for path in ["..", "t/../..", "out", "out/day=1", outside.path().to_str().unwrap()] {
        refused(plan(&server, path, "", &query), Code::PermissionDenied);
        refused(list(&server.client(), folder(path)), Code::PermissionDenied);
    }
    let (planned, _) = plan(&server, "t", "id = 1", &query).unwrap();
    assert_eq!((planned.files.len(), planned.index.covered), (DAYS * FILES_A_DAY, 0));
    assert!(planned.index.problems[0].reason().contains("out of the root"));

    // Rows may lie behind a link, so it fails the plan and is not passed over.
    symlink(outside.path().join("t/day=0"), at("t/day=9")).unwrap();
    let message = refused(plan(&server, "t", "id = 1", &query), Code::PermissionDenied);
    assert!(
        message.starts_with("\"t/day=9\": ") && message.contains("out of the root"),
        "{message}"
    );
    let (files, unreadable) = list(&server.client(), folder("t")).unwrap();
    assert_eq!((files.len(), unreadable.len()), (DAYS * FILES_A_DAY, 1));
    assert!(unreadable[0].starts_with("t/day=9: "), "{unreadable:?}");
}

#[test]
fn a_bad_query_or_file_is_named_and_conditions_that_prune_nothing_are_reported() {
    let root = root();
    let (server, query) = (Server::start(&root, &[]), Query::default());
    let reply = server.client().table(question("t", "day = 1 AND hash(id) = 3", &query)).unwrap();
    assert_eq!((&reply.unknown[..], reply.unknown_count), (&["hash(id) = 3".to_owned()][..], 1));
    assert!(reply.skipped_folders && !reply.is_file);
    let many = vec!["hash(id) = 3"; 1000].join(" AND ");
    let reply = server.client().table(question("t/day=1/part-00.orc", &many, &query)).unwrap();
    assert!(
        reply.is_file && reply.unknown_count == 1000 && reply.encoded_len() <= PAGE_BYTES as usize
    );

    let fails = |path, sql, query: &Query, code| refused(plan(&server, path, sql, query), code);
    assert!(fails("t", "nothing = 1", &query, Code::InvalidArgument).contains("nothing"));
    fails("t", "id = = 1", &query, Code::InvalidArgument);
    fails("t", "", &Query { depth: Depth::Data, ..Query::default() }, Code::InvalidArgument);
    let predicate = orcmeta_lake::sql::parse("id = 1").unwrap().predicate.into();
    assert!(fails("t", "id = 1", &predicate, Code::InvalidArgument).contains("not both"));
    assert_eq!(rows(&plan(&server, "", "", &predicate).unwrap().0)[0], [(0, 100)]);
    fails("absent", "", &query, Code::NotFound);

    write(root.path(), "t/day=2/bad.orc", b"not an ORC file at all");
    let message = fails("t", "id = 1", &query, Code::FailedPrecondition);
    assert!(message.starts_with("\"t/day=2/bad.orc\": "), "{message}");
    assert_eq!(plan(&server, "t", "day = 1", &query).unwrap().1.len(), FILES_A_DAY);
}

#[test]
fn the_calls_need_the_token() {
    let (root, secrets) = (root(), TempDir::new().unwrap());
    write(secrets.path(), "tokens", b"a-token-that-is-long-enough\n");
    let tokens = secrets.path().join("tokens");
    let server = Server::start(&root, &["--token-file", tokens.to_str().unwrap()]);
    refused(plan(&server, "t", "", &Query::default()), Code::Unauthenticated);
    refused(list(&server.client(), folder("t")), Code::Unauthenticated);
}

#[test]
fn commands_print_the_same_of_a_table_through_replicas() {
    let root = root();
    let [down, server] = [(); 2].map(|()| Server::start(&root, &["--max-message-bytes", "4096"]));
    let replicas = format!("{},{}", down.url(), server.url());
    drop(down);
    let (file, sql) =
        ("t/day=1/part-07.orc", "day = 1 AND id BETWEEN 150 AND 220 AND hash(id) = 1");
    let commands: [&[&str]; 8] = [
        &["prune", "t", "--where", sql, "-c", "sparse", "--explain"],
        &["prune", "t", "--where", "absent IS NULL AND id = 1", "--absent-as-null"],
        &["prune", file, "--where", sql, "-c", "sparse", "--explain"],
        &["prune", file, "--where", "id < 0"],
        &["splits", "t", "--where", sql],
        &["splits", file],
        &["info", "t"],
        &["info", "t/day=1", file],
    ];
    let through = |arguments: &[&str]| {
        let mut command = orcmeta();
        command.args(arguments).args(["--json", "--server", &replicas]);
        command
    };
    for arguments in commands {
        let local = orcmeta().current_dir(&root).args(arguments).arg("--json").json();
        assert_eq!(through(arguments).json(), local, "{arguments:?}");
    }
    let rows = |arguments| through(arguments).json()["files"][0]["row_ranges"].to_string();
    assert_eq!(rows(commands[2]), "[[100,300]]");
    assert_eq!(rows(&["prune", file, "--where", sql, "--limit", "max_columns=99"]), "[[0,500]]");

    through(&["prune", "t", "--where", "nothing = 1"]).exits(2);
    through(&["prune", "t", "--where", "id = 1", "--no-index"]).exits(2);
    through(&["prune", "absent", "--where", "id = 1"]).exits(1);
}

fn on_s3(arguments: &[&str]) -> (FakeS3, Server) {
    let (s3, file, mut serve) = (FakeS3::start(), groups(), orcmeta());
    paths().for_each(|path| s3.put(&format!("lake/{path}"), &file));
    s3.put("lake-outside/a.orc", &file);
    serve.env_clear().envs(s3.variables()).args(["serve", "--root", "s3://b/lake"]);
    let server = Server::of(serve.args(arguments));
    (s3, server)
}

#[test]
fn on_s3_a_second_plan_costs_a_listing_and_a_look_for_the_index() {
    let (s3, server) = on_s3(&[]);
    let requests_of = |files: usize| {
        s3.state().requests.clear();
        let (plan, listed) = plan(&server, "t", "id = 777", &with_splits()).unwrap();
        assert_eq!(rows(&plan), vec![[(700, 800)]; files]);
        let split = plan.files[0].splits.as_ref().unwrap().get(0).unwrap();
        split.file_tail(Current::Token(&listed[0].token)).unwrap();
        s3.state().requests.clone()
    };
    let all = DAYS * FILES_A_DAY;
    assert!(requests_of(all).len() > all);
    let second = requests_of(all);
    assert!(second.len() == 2 && second[1].contains("/t/_orcmeta/"), "{second:?}");
    s3.put("lake/t/day=3/part-00.orc", &fs::read(data("drift/text")).unwrap());
    assert_eq!(requests_of(all - 1)[2..], ["GET /b/lake/t/day=3/part-00.orc"]);

    let (files, _) = list(&server.client(), folder("")).unwrap();
    assert!(
        files
            .iter()
            .map(|file| &file.path[..])
            .eq(paths().collect::<Vec<_>>().iter().map(String::as_bytes))
    );
    assert_eq!(list(&server.client(), folder("t/day=0/part-00.orc")).unwrap().0, files[..1]);
    assert_eq!(list(&server.client(), folder("t/day=0/*")).unwrap().0, files[..FILES_A_DAY]);
    refused(list(&server.client(), folder("{..,x}/lake-outside/*")), Code::NotFound);
    refused(list(&server.client(), folder("../lake-outside")), Code::PermissionDenied);
    s3.put("lake/t/forbidden.orc", b"ORC");
    let message = refused(plan(&server, "t", "", &Query::default()), Code::PermissionDenied);
    assert_eq!(message, "\"t/forbidden.orc\": the server may not read this file");
}

#[test]
fn a_plan_holds_no_worker_after_its_caller_has_gone() {
    let (s3, server) = on_s3(&["--workers", "1"]);
    s3.put("lake/t/day=0/a-stall.orc", &groups());
    let (client, stalls) =
        (server.client(), || s3.state().requests.iter().filter(|it| it.contains("stall")).count());
    let mut stub = client.stub();
    let call = RUNTIME
        .spawn(async move { stub.plan_orc_table(question("t", "", &Query::default())).await });
    eventually(|| stalls() > 0);
    assert!(client.is_serving(""));
    call.abort();

    assert_eq!(plan(&server, "t", "day = 1", &Query::default()).unwrap().1.len(), FILES_A_DAY);
    // A worker that waited for the stall to time out would have asked for that object again.
    assert_eq!(stalls(), 1);
}
