//! `s3://` against SeaweedFS, and against a server of our own for faults.
//! Every client has static keys and a loopback endpoint.

mod copies;
mod indexed_tables;
mod spark_table;

use std::fs;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Command, Stdio};

use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::{ObjectStoreExt, RetryConfig};
use orcmeta::transfer::Receiver;
use tempfile::TempDir;
use tonic::Code;

use crate::common::craft::Craft;
use crate::common::{FakeS3, Run, data, expected, orcmeta};
use crate::harness::*;
use crate::peers::peer;

const KEY_ID: &str = "test-key-id";
const SECRET: &str = "test-secret";

struct S3 {
    endpoint: String,
    metrics: SocketAddr,
    store: AmazonS3,
    _weed: Process,
    _folder: TempDir,
}

impl S3 {
    /// A server with one bucket, `lake`.
    fn start() -> Self {
        (0..3).find_map(|_| Self::try_start()).expect("weed ended at each of three starts")
    }

    /// `None` if the server ends at once, as it does when another test takes one of its ports first.
    fn try_start() -> Option<Self> {
        let folder = TempDir::new().unwrap();
        let identity = serde_json::json!({"identities": [{
            "name": "test",
            "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}],
            "actions": ["Admin", "Read", "Write", "List"],
        }]});
        fs::write(folder.path().join("s3.json"), identity.to_string()).unwrap();
        let mut weed = Command::new(peer("weed"));
        weed.current_dir(&folder).env_clear().stdout(Stdio::null()).stderr(Stdio::null());
        let fixed = "-logtostderr server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.config=s3.json \
                     -s3.port.iceberg=0 -master.peers=none -master.telemetry=false \
                     -master.volumeSizeLimitMB=256 -volume.max=20 -volume.minFreeSpace=1MiB \
                     -filer.localSocket=filer.sock -s3.localSocket=s3.sock";
        weed.args(fixed.split(' '));
        let flags = "s3.port metricsPort s3.port.grpc master.port master.port.grpc volume.port \
                     volume.port.grpc filer.port filer.port.grpc";
        let free: Vec<_> =
            flags.split(' ').map(|_| TcpListener::bind("127.0.0.1:0").unwrap()).collect();
        let addresses: Vec<_> = free.into_iter().map(|held| held.local_addr().unwrap()).collect();
        weed.args(
            flags.split(' ').zip(&addresses).map(|(flag, at)| format!("-{flag}={}", at.port())),
        );
        let mut weed = Process(weed.spawn().unwrap());
        let mut has_ended = || weed.0.try_wait().unwrap().is_some();
        eventually(|| has_ended() || TcpStream::connect(addresses[0]).is_ok());
        if has_ended() {
            return None;
        }
        #[allow(deprecated)]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let endpoint = format!("http://{}", addresses[0]);
        let store = AmazonS3Builder::new()
            .with_endpoint(&endpoint)
            .with_allow_http(true)
            .with_access_key_id(KEY_ID)
            .with_secret_access_key(SECRET)
            .with_bucket_name("lake")
            .with_retry(RetryConfig::default());
        Some(Self {
            endpoint,
            metrics: addresses[1],
            store: store.build().unwrap(),
            _weed: weed,
            _folder: folder,
        })
    }

    /// SeaweedFS makes the bucket on an administrator's first upload.
    fn put(&self, key: &str, bytes: Vec<u8>) {
        RUNTIME.block_on(self.store.put(&key.into(), bytes.into())).unwrap();
    }

    fn orcmeta(&self) -> Command {
        let mut command = orcmeta();
        command.env_clear().envs([
            ("AWS_ENDPOINT_URL", self.endpoint.as_str()),
            ("AWS_ACCESS_KEY_ID", KEY_ID),
            ("AWS_SECRET_ACCESS_KEY", SECRET),
        ]);
        command
    }

    /// The requests other than uploads that `work` makes, by the server's own counters.
    fn requests_of<T>(&self, work: impl FnOnce() -> T) -> u64 {
        let count = |uploads: bool| {
            let counters = metrics(self.metrics).into_iter().filter(|(name, _)| {
                name.starts_with("SeaweedFS_s3_request_total") && name.contains("PUT") == uploads
            });
            counters.map(|(_, count)| count as u64).sum::<u64>()
        };
        // A request is counted after its reply, so wait until a later one has been.
        let settled = || {
            let uploads = count(true);
            self.put("marker", vec![0]);
            eventually(|| count(true) > uploads);
            count(false)
        };
        let before = settled();
        work();
        settled() - before
    }
}

#[test]
#[ignore = "needs SeaweedFS: make test-service"]
fn s3_objects_are_read_in_few_requests_and_never_mixed() {
    let s3 = S3::start();
    let mut long_footer = Craft::of(&data("stripes_1000"));
    long_footer.footer.metadata.push(orcmeta::orc::messages::Pair {
        key: Some("k".into()),
        value: Some(vec![7; 1 << 20].into()),
    });
    s3.put("table/day=2024-01-01/a b+c.orc", fs::read(data("decimals")).unwrap());
    s3.put("table/long.orc", long_footer.bytes());
    s3.put("table/empty.orc", Vec::new());
    s3.put("table/_SUCCESS", Vec::new());
    s3.put("table-outside/a.orc", fs::read(data("decimals")).unwrap());
    commands_read_objects_and_prefixes(&s3);
    a_table_of_several_pages_is_listed_in_few_requests(&s3);
    cold_requests_take_at_most_two(&s3);
    a_replaced_object_is_noticed(&s3);
    failures_show_nothing_of_the_bucket(&s3);
    copies::a_table_is_downgraded_and_a_file_recovered(&s3);
}

#[test]
fn a_stalled_object_holds_no_worker_after_its_caller_has_gone() {
    let s3 = FakeS3::start();
    s3.put("table/a.orc", &fs::read(data("decimals")).unwrap());
    let mut serve = orcmeta();
    serve.env_clear().envs(s3.variables());
    let server = Server::of(serve.args(["serve", "--root", "s3://b/table", "--workers", "1"]));
    let (client, stall) = (server.client(), request!(GetOrcSchemaRequest { path: "stall" }));
    let mut stub = client.stub();
    let call = RUNTIME.spawn(async move { stub.get_orc_schema(stall).await });
    eventually(|| !s3.state().requests.is_empty());
    call.abort();

    client.schema_of("a.orc").unwrap();
    // A worker that waited for the stall to time out would have asked for that object again.
    assert_eq!(s3.state().requests.len(), 2);
    refused(client.schema_of("forbidden"), Code::PermissionDenied);
}

const SMALL: &str = "day=2024-01-01/a b+c.orc";

fn serve(command: &mut Command) -> Server {
    Server::of(command.args(["serve", "--root", "s3://lake/table"]))
}

fn commands_read_objects_and_prefixes(s3: &S3) {
    let dump = s3.orcmeta().args(["dump", "--json", &format!("s3://lake/table/{SMALL}")]).json();
    assert_eq!(dump["stripe_statistics"], expected(&data("decimals"))["stripe_statistics"]);
    assert_eq!(
        s3.requests_of(|| s3.orcmeta().args(["stripes", "s3://lake/table/long.orc"]).text()),
        2
    );
    let info = s3.orcmeta().args(["info", "--json", "s3://lake/table"]).json();
    let rows = expected(&data("decimals"))["rows"].as_u64().unwrap() + 2000;
    assert_eq!(info["rows"], rows, "{info}");
    assert!(
        s3.orcmeta()
            .args(["schema", "s3://lake/absent.orc"])
            .exits(1)
            .stderr
            .contains("no such object")
    );
}

fn a_table_of_several_pages_is_listed_in_few_requests(s3: &S3) {
    for file in 0..1100 {
        s3.put(&format!("many/day={}/{}", file / 10, file % 10), Vec::new());
    }
    s3.put("many/_temporary/0/a.orc", vec![1]);
    let info = |url| s3.orcmeta().args(["info", "--json", url]).json()["empty_files"].clone();
    // There are 110 partitions, whose numbers start with ten different digits.
    assert!(s3.requests_of(|| assert_eq!(info("s3://lake//many"), 1100)) <= 2 + 10);
    assert_eq!(info("s3://lake/many/day=1?/[0-4]"), 50);
}

fn cold_requests_take_at_most_two(s3: &S3) {
    for (path, cold) in [(SMALL, 1), ("long.orc", 2)] {
        let (one, other) = (serve(&mut s3.orcmeta()), serve(&mut s3.orcmeta()));
        let stripes =
            || other.client().stripes(request!(GetOrcStripeIndexRequest { path: path })).unwrap();
        assert_eq!(s3.requests_of(|| one.client().schema_of(path).unwrap()), cold);
        assert_eq!(s3.requests_of(stripes), cold);
        assert_eq!(s3.requests_of(stripes), 1);
        assert_eq!(other.metric("cache_misses_total"), 1.0);
    }
}

fn a_replaced_object_is_noticed(s3: &S3) {
    let server = serve(&mut s3.orcmeta());
    let (client, big) = (server.client(), || request!(StreamOrcFooterRequest { path: "big.orc" }));
    // This much is not kept in memory, so each chunk is a read of its own.
    s3.put("table/big.orc", noisy_file(34, 1).0);
    let (mut chunks, mut receiver) = (client.stream(big()).unwrap(), Receiver::new());
    receive(&mut chunks, &mut receiver, 2).unwrap();
    s3.put("table/big.orc", noisy_file(34, 2).0);
    assert!(
        refused(receive(&mut chunks, &mut receiver, usize::MAX), Code::Aborted)
            .contains("replaced")
    );
    for seed in [3, 4] {
        let (file, tail) = noisy_file(3, seed);
        s3.put("table/big.orc", file);
        assert!(client.tail(big()).unwrap() == tail);
    }
}

fn failures_show_nothing_of_the_bucket(s3: &S3) {
    let server = serve(&mut s3.orcmeta());
    let locked_out = serve(s3.orcmeta().env("AWS_SECRET_ACCESS_KEY", "wrong-secret"));
    for (server, path, code) in [
        (&server, "absent.orc", Code::NotFound),
        (&server, "empty.orc", Code::FailedPrecondition),
        (&server, "../table-outside/a.orc", Code::PermissionDenied),
        (&server, "%2e%2e/table-outside/a.orc", Code::NotFound),
        (&locked_out, SMALL, Code::PermissionDenied),
    ] {
        let message = refused(server.client().schema_of(path), code);
        for private in ["lake", "table", "127.0.0.1", "secret", KEY_ID] {
            assert!(!message.contains(private), "{message}");
        }
    }
}
