//! Servers to test, a blocking client with gRPC's default limits, and files to serve.

use std::collections::HashMap;
use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use orcmeta::proto::{self, Chunk, StreamOrcFooterRequest};
use orcmeta::transfer::{Progress, Receiver};
use prost::Message;
use serde_json::Value;
use tempfile::TempDir;
use tokio::runtime::Runtime;
use tonic::transport::{Channel, Endpoint};
use tonic::{Code, IntoRequest, Status, Streaming};
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use crate::common::craft::Craft;
use crate::common::{data, orcmeta};
use stubs::orc_metadata_service_client::OrcMetadataServiceClient;

#[allow(clippy::all, dead_code)]
mod stubs {
    include!(concat!(env!("OUT_DIR"), "/orcmeta.v1.rs"));
}

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

/// A child process that ends with its test.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Server {
    pub address: SocketAddr,
    pub process: Process,
    log: JoinHandle<Vec<Value>>,
}

impl Server {
    pub fn start(root: impl AsRef<Path>, arguments: &[&str]) -> Self {
        Self::of(orcmeta().arg("serve").arg("--root").arg(root.as_ref()).args(arguments))
    }

    pub fn of(serve: &mut Command) -> Self {
        serve.args(["--listen", "127.0.0.1:0"]).stderr(Stdio::piped());
        let mut process = Process(serve.spawn().unwrap());
        let lines = BufReader::new(process.0.stderr.take().unwrap()).lines().map(Result::unwrap);
        let mut lines = lines.map(|line| serde_json::from_str::<Value>(&line).expect(&line));
        let address = lines.next().unwrap()["address"].as_str().unwrap().parse().unwrap();
        Self { address, process, log: thread::spawn(|| lines.collect()) }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.address)
    }

    /// A connection of its own, whose small window lets the server get no whole chunk ahead.
    pub fn client(&self) -> Client {
        let endpoint =
            Endpoint::from_shared(self.url()).unwrap().initial_stream_window_size(256 << 10);
        Client(RUNTIME.block_on(endpoint.connect()).unwrap())
    }

    /// The reply to an HTTP/1 request, with its head.
    pub fn http(&self, request: &str, header: &str) -> String {
        http(self.address, request, header)
    }

    /// By name and labels, without the prefix `orcmeta_`.
    pub fn metric(&self, name: &str) -> f64 {
        metrics(self.address).get(&format!("orcmeta_{name}")).copied().unwrap_or(0.0)
    }

    /// The number after `name` in the server's `/proc/PID/FILE`.
    pub fn vital(&self, file: &str, name: &str) -> u64 {
        let text = fs::read_to_string(format!("/proc/{}/{file}", self.process.0.id())).unwrap();
        text.split_once(name).unwrap().1.split_whitespace().next().unwrap().parse().unwrap()
    }

    /// The most memory that was ever resident, in bytes.
    pub fn peak_bytes(&self) -> f64 {
        self.vital("status", "VmHWM:") as f64 * 1024.0
    }

    pub fn terminate(&self) {
        let kill = format!("kill -TERM {}", self.process.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    /// Waits for a clean exit, and gives the log after its first line.
    pub fn finish(mut self) -> Vec<Value> {
        eventually(|| self.process.0.try_wait().unwrap().is_some());
        assert!(self.process.0.wait().unwrap().success());
        self.log.join().unwrap()
    }
}

fn http(address: SocketAddr, request: &str, header: &str) -> String {
    let mut socket = TcpStream::connect(address).unwrap();
    socket.write_all(format!("{request} HTTP/1.0\r\n{header}\r\n").as_bytes()).unwrap();
    io::read_to_string(socket).unwrap()
}

pub fn metrics(address: SocketAddr) -> HashMap<String, f64> {
    let reply = http(address, "GET /metrics", "");
    let lines =
        reply.split_once("\r\n\r\n").unwrap().1.lines().filter(|line| !line.starts_with('#'));
    let samples = lines.map(|line| line.rsplit_once(' ').unwrap());
    samples.map(|(name, value)| (name.into(), value.parse().unwrap())).collect()
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        thread::sleep(Duration::from_millis(20));
    }
}

#[derive(Clone)]
pub struct Client(pub Channel);

macro_rules! calls {
    ($($name:ident = $method:ident($request:ident) -> $reply:ty;)*) => {$(
        pub fn $name(&self, request: impl IntoRequest<proto::$request>) -> Result<$reply, Status> {
            Ok(RUNTIME.block_on(self.stub().$method(request))?.into_inner())
        }
    )*};
}

impl Client {
    pub fn stub(&self) -> OrcMetadataServiceClient<Channel> {
        OrcMetadataServiceClient::new(self.0.clone())
    }

    calls! {
        schema = get_orc_schema(GetOrcSchemaRequest) -> proto::ViewReply;
        stripes = get_orc_stripe_index(GetOrcStripeIndexRequest) -> proto::ViewReply;
        statistics = get_orc_statistics(GetOrcStatisticsRequest) -> proto::ViewReply;
        user_metadata = get_orc_user_metadata(GetOrcUserMetadataRequest) -> proto::ViewReply;
        plan = plan_orc_scan(PlanOrcScanRequest) -> proto::PlanOrcScanReply;
        table = plan_orc_table(PlanOrcTableRequest) -> proto::PlanOrcTableReply;
        list = list_orc_files(ListOrcFilesRequest) -> proto::ListOrcFilesReply;
        full = get_orc_full_metadata(GetOrcFullMetadataRequest) -> proto::GetOrcFullMetadataReply;
        stream = stream_orc_footer(StreamOrcFooterRequest) -> Streaming<Chunk>;
    }

    pub fn schema_of(&self, path: &str) -> Result<proto::ViewReply, Status> {
        self.schema(request!(GetOrcSchemaRequest { path: path }))
    }

    /// The whole payload of one stream.
    pub fn tail(&self, request: StreamOrcFooterRequest) -> Result<Vec<u8>, Status> {
        let mut receiver = Receiver::new();
        receive(&mut self.stream(request)?, &mut receiver, usize::MAX)?;
        Ok(payload(receiver))
    }

    pub fn is_serving(&self, service: &str) -> bool {
        let request = HealthCheckRequest { service: service.into() };
        let reply = RUNTIME.block_on(HealthClient::new(self.0.clone()).check(request));
        reply.is_ok_and(|reply| reply.into_inner().status == 1)
    }
}

/// A request with these fields, and defaults for the others.
macro_rules! request {
    ($kind:ident { $($field:ident: $value:expr),* $(,)? }) => {
        orcmeta::proto::$kind { $($field: $value.into(),)* ..Default::default() }
    };
}
pub(crate) use request;

/// Feeds at most `most` chunks to `receiver`, none of which it may have seen before.
pub fn receive(
    chunks: &mut Streaming<Chunk>,
    receiver: &mut Receiver,
    most: usize,
) -> Result<(), Status> {
    for _ in 0..most {
        let Some(chunk) = RUNTIME.block_on(chunks.message())? else { break };
        assert_ne!(receiver.push(&chunk.encode_to_vec()).unwrap(), Progress::Duplicate);
    }
    Ok(())
}

pub fn payload(mut receiver: Receiver) -> Vec<u8> {
    receiver.finish().unwrap().bytes().unwrap().to_vec()
}

/// Asserts a failure with `code`, and gives its message.
#[track_caller]
pub fn refused<T>(result: Result<T, Status>, code: Code) -> String {
    let Err(status) = result else { panic!("the call succeeded") };
    assert_eq!(status.code(), code, "{status}");
    status.message().into()
}

pub fn data_folder() -> std::path::PathBuf {
    data("decimals").parent().unwrap().into()
}

/// A file whose stripe statistics are `megabytes` of noise, and its tail. Its footer is the same
/// for every seed.
pub fn noisy_file(megabytes: usize, seed: u64) -> (Vec<u8>, Vec<u8>) {
    let (path, mut noise) = (data("codec_zstd"), vec![0; 1_000_000]);
    fastrand::Rng::with_seed(seed).fill(&mut noise);
    let craft = Craft::of(&path);
    let footer = crate::common::craft::block(&craft.footer.encode_to_vec(), true);
    let file = craft.with_sections(&noise.repeat(megabytes), &footer);
    let tail = file[craft.body.len()..].to_vec();
    (file, tail)
}

/// A root that holds a [`noisy_file`] as `big.orc`, and that file's tail.
pub fn noisy_root(megabytes: usize) -> (TempDir, Vec<u8>) {
    let (root, (file, tail)) = (TempDir::new().unwrap(), noisy_file(megabytes, 1));
    replace(&root.path().join("big.orc"), &file);
    (root, tail)
}

pub fn replace(path: &Path, bytes: &[u8]) {
    let new = path.with_extension("new");
    fs::write(&new, bytes).unwrap();
    fs::rename(new, path).unwrap();
}

/// Passes one connection on to a server, and holds back all it sends after the first `bytes`.
pub struct Relay {
    pub url: String,
    held: mpsc::Receiver<TcpStream>,
}

impl Relay {
    pub fn new(server: SocketAddr, bytes: u64) -> Self {
        let (listener, (hold, held)) = (TcpListener::bind("127.0.0.1:0").unwrap(), mpsc::channel());
        let url = format!("http://{}", listener.local_addr().unwrap());
        thread::spawn(move || {
            let (mut client, server) =
                (listener.accept().unwrap().0, TcpStream::connect(server).unwrap());
            let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            thread::spawn(move || io::copy(&mut from, &mut to));
            assert_eq!(io::copy(&mut server.take(bytes), &mut client).unwrap(), bytes);
            hold.send(client).unwrap();
        });
        Self { url, held }
    }

    /// Waits until it holds bytes back, runs `meanwhile`, and ends the connection.
    pub fn cut_after(self, meanwhile: impl FnOnce()) {
        let client = self.held.recv_timeout(Duration::from_secs(120)).unwrap();
        meanwhile();
        client.shutdown(Shutdown::Write).unwrap();
    }
}
