//! Limits, deadlines, draining, metrics and logs.

use std::net::TcpStream;
use std::time::Duration;

use futures_util::stream;
use orcmeta::proto::{GetOrcSchemaRequest, StreamOrcFooterRequest, ViewReply};
use orcmeta::transfer::Receiver;
use tokio::task::JoinHandle;
use tonic::{Code, Request, Status};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use crate::harness::*;

fn big() -> StreamOrcFooterRequest {
    request!(StreamOrcFooterRequest { path: "big.orc" })
}

/// A call whose request never arrives, so it keeps its place.
fn unfinished_call(client: &Client) -> JoinHandle<Result<tonic::Response<ViewReply>, Status>> {
    let mut grpc = tonic::client::Grpc::new(client.0.clone());
    RUNTIME.spawn(async move {
        let method = "/orcmeta.v1.OrcMetadataService/GetOrcSchema".parse().unwrap();
        let request = Request::new(stream::pending::<GetOrcSchemaRequest>());
        grpc.ready().await.unwrap();
        grpc.client_streaming(request, method, tonic_prost::ProstCodec::default()).await
    })
}

#[test]
fn streams_past_the_limit_are_shed_until_one_is_cancelled() {
    let (root, tail) = noisy_root(4);
    let server = Server::start(&root, &["--max-streams", "2"]);
    let client = server.client();
    let (first, _second) = (client.stream(big()).unwrap(), client.stream(big()).unwrap());
    assert!(refused(client.stream(big()), Code::Unavailable).contains("try again"));
    assert_eq!(server.metric("shed_total"), 1.0);
    client.schema_of("big.orc").unwrap();
    drop(first);
    eventually(|| server.metric("active_streams") == 1.0);
    assert!(client.tail(big()).unwrap() == tail);
    eventually(|| {
        server.metric(r#"calls_total{method="StreamOrcFooter",code="Cancelled"}"#) == 1.0
    });
}

#[test]
fn calls_past_the_limit_are_shed_but_health_is_answered() {
    let server = Server::start(data_folder(), &["--max-calls", "1", "--call-timeout", "1000"]);
    let client = server.client();
    let _stuck = unfinished_call(&client);
    eventually(|| server.metric("active_calls") == 1.0);
    refused(client.schema_of("decimals.orc"), Code::Unavailable);
    assert!(client.is_serving("") && client.is_serving("orcmeta.v1.OrcMetadataService"));
}

#[test]
fn one_connection_cannot_watch_health_without_end_or_keep_another_from_checking() {
    let server = Server::start(data_folder(), &["--max-calls", "2"]);
    let mut health = HealthClient::new(server.client().0);
    let watches = [(); 12].map(|()| RUNTIME.block_on(health.watch(HealthCheckRequest::default())));
    assert_eq!(watches.iter().filter(|watch| watch.is_ok()).count(), 8 + 2);
    assert!(server.client().is_serving(""));
    server.client().schema_of("decimals.orc").unwrap();
}

#[test]
fn a_call_that_never_gets_going_loses_its_place() {
    let server = Server::start(data_folder(), &["--call-timeout", "0.2"]);
    refused(RUNTIME.block_on(unfinished_call(&server.client())).unwrap(), Code::DeadlineExceeded);
    eventually(|| server.metric("active_calls") == 0.0);
}

#[test]
fn a_client_that_stops_reading_loses_its_connection() {
    let (root, _) = noisy_root(4);
    let (server, mut stalled) = (Server::start(&root, &["--call-timeout", "0.5"]), None);
    eventually(|| {
        stalled = server.client().stream(big()).ok();
        stalled.is_some()
    });
    eventually(|| server.metric("active_streams") == 0.0);
    assert!(receive(&mut stalled.unwrap(), &mut Receiver::new(), usize::MAX).is_err());
}

#[test]
fn a_stream_ends_at_its_deadline() {
    let (root, _) = noisy_root(4);
    let (server, mut chunks) = (Server::start(&root, &[]), None);
    let (client, deadline) = (server.client(), Duration::from_millis(500));
    eventually(|| {
        let mut request = Request::new(big());
        request.set_timeout(deadline);
        chunks = client.stream(request).ok();
        chunks.is_some()
    });
    std::thread::sleep(deadline);
    refused(
        receive(&mut chunks.unwrap(), &mut Receiver::new(), usize::MAX),
        Code::DeadlineExceeded,
    );
}

#[test]
fn sigterm_lets_running_streams_finish() {
    let (root, tail) = noisy_root(4);
    let server = Server::start(&root, &["--drain-timeout", "1000"]);
    let (client, mut receiver) = (server.client(), Receiver::new());
    let watch =
        RUNTIME.block_on(HealthClient::new(client.0.clone()).watch(HealthCheckRequest::default()));
    let mut health = watch.unwrap().into_inner();
    let mut next_health =
        || RUNTIME.block_on(health.message()).unwrap().map(|reply| reply.status().as_str_name());
    assert_eq!(next_health(), Some("SERVING"));
    let mut chunks = client.stream(big()).unwrap();
    server.terminate();
    assert_eq!((next_health(), next_health()), (Some("NOT_SERVING"), None));
    eventually(|| TcpStream::connect(server.address).is_err());
    receive(&mut chunks, &mut receiver, usize::MAX).unwrap();
    assert!(payload(receiver) == tail);
    let log = server.finish();
    assert!(log.iter().map(|line| &line["message"]).eq(["draining", "stopped"]), "{log:?}");
}

#[test]
fn a_drain_does_not_wait_for_ever() {
    let (root, _) = noisy_root(4);
    let server = Server::start(&root, &["--drain-timeout", "0.1"]);
    let _stalled = server.client().stream(big()).unwrap();
    server.terminate();
    assert!(server.finish().iter().any(|line| line["level"] == "WARN"));
}

#[test]
fn calls_show_in_metrics_and_in_the_log() {
    let server = Server::start(data_folder(), &["--log-level", "debug"]);
    let client = server.client();
    for _ in 0..3 {
        client.schema_of("decimals.orc").unwrap();
    }
    refused(client.schema_of("a\"\n\u{1b}[2J\u{9b}"), Code::NotFound);
    eventually(|| server.metric(r#"call_seconds_count{method="GetOrcSchema"}"#) == 4.0);
    assert_eq!(server.metric(r#"call_seconds_bucket{method="GetOrcSchema",le="+Inf"}"#), 4.0);
    eventually(|| server.metric(r#"calls_total{method="GetOrcSchema",code="NotFound"}"#) == 1.0);
    assert_eq!(
        (server.metric("cache_misses_total"), server.metric("cache_hits_total")),
        (1.0, 2.0)
    );
    server.terminate();
    let log = server.finish();
    assert_eq!(log.iter().filter(|line| line["method"] == "GetOrcSchema").count(), 4);
    let path = log.iter().find_map(|line| line["path"].as_str()).unwrap();
    assert!(path.contains("[2J") && !path.contains(char::is_control), "{path}");
}
