//! Loads `orcmeta serve` from this machine: the rate of cached calls, memory under many streams,
//! and overload. It takes under a minute.

use std::collections::BTreeMap;
use std::fs;
use std::time::Duration;

use futures_util::future::join_all;
use tokio::time::{Instant, sleep, sleep_until};
use tonic::Status;

use crate::calls::health;
use crate::harness::{Client, RUNTIME, Server, request};
use crate::serve;

const SECOND: Duration = Duration::from_secs(1);

async fn schema(client: Client) -> Result<(), Status> {
    client
        .stub()
        .get_orc_schema(request!(GetOrcSchemaRequest { path: "typical-zstd.orc" }))
        .await
        .map(drop)
}

/// One column in every stripe, which takes decompressing all the statistics.
async fn statistics(client: Client) -> Result<(), Status> {
    let request = request!(GetOrcStatisticsRequest { path: "big-zstd.orc", column_ids: [1] });
    client.stub().get_orc_statistics(request).await.map(drop)
}

async fn stream(client: Client, path: &str) -> u64 {
    let chunks =
        client.stub().stream_orc_footer(request!(StreamOrcFooterRequest { path: path })).await;
    let (mut chunks, mut bytes) = (chunks.unwrap().into_inner(), 0);
    while let Some(chunk) = chunks.message().await.unwrap() {
        bytes += chunk.length;
    }
    bytes
}

/// Calls a second, with `callers` that each wait for a reply before the next call.
async fn rate<F>(client: &Client, callers: usize, call: fn(Client) -> F) -> f64
where
    F: Future<Output = Result<(), Status>> + Send + 'static,
{
    let start = Instant::now();
    let caller = |client: Client| async move {
        let mut count = 0.0;
        while start.elapsed() < SECOND {
            call(client.clone()).await.unwrap();
            count += 1.0;
        }
        count
    };
    let counts = join_all((0..callers).map(|_| tokio::spawn(caller(client.clone())))).await;
    counts.into_iter().map(Result::unwrap).sum::<f64>() / start.elapsed().as_secs_f64()
}

/// Starts calls at a fixed rate, whatever becomes of them, and says how they ended.
async fn offer<F>(client: &Client, rate: f64, seconds: f64, call: fn(Client) -> F) -> String
where
    F: Future<Output = Result<(), Status>> + Send + 'static,
{
    let (start, mut calls) = (Instant::now(), Vec::new());
    for index in 0..(rate * seconds) as u32 {
        sleep_until(start + SECOND.mul_f64(f64::from(index) / rate)).await;
        let (began, call) = (Instant::now(), call(client.clone()));
        calls.push(tokio::spawn(async move {
            (call.await.map_err(|status| status.code()), began.elapsed())
        }));
    }
    let mut ends = BTreeMap::<_, Vec<_>>::new();
    for (end, took) in join_all(calls).await.into_iter().map(Result::unwrap) {
        ends.entry(format!("{:?}", end.err().unwrap_or(tonic::Code::Ok))).or_default().push(took);
    }
    let ends = ends.into_iter().map(|(code, mut times)| {
        times.sort();
        let (median, longest) = (times[times.len() / 2], times[times.len() - 1]);
        format!("{} {code} (median {median:.1?}, longest {longest:.1?})", times.len())
    });
    ends.collect::<Vec<_>>().join(", ")
}

/// What the server and this process have used of the processor, in Linux's ticks of 10 ms.
fn ticks(server: &Server) -> [f64; 2] {
    [server.process.0.id(), std::process::id()].map(|id| {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).unwrap();
        let times = stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2);
        times.map(|ticks| ticks.parse::<f64>().unwrap()).sum()
    })
}

fn cached_calls(root: &str) {
    let server = serve(root, &[]);
    let client = server.client();
    for callers in [1, 64] {
        let (mut best, mut calls, mut used) = ([0f64; 2], [0.0; 2], [[0.0; 2]; 2]);
        for kind in [0, 1].repeat(4) {
            let (before, start) = (ticks(&server), Instant::now());
            let rate = match kind {
                0 => RUNTIME.block_on(rate(&client, callers, health)),
                _ => RUNTIME.block_on(rate(&client, callers, schema)),
            };
            best[kind] = best[kind].max(rate);
            calls[kind] += rate * start.elapsed().as_secs_f64();
            let after = ticks(&server);
            used[kind] = [0, 1].map(|side| used[kind][side] + after[side] - before[side]);
        }
        println!("{callers} at once: schema at {:.0}% of health", 100.0 * best[1] / best[0]);
        for (kind, name) in ["health", "GetOrcSchema on typical"].iter().enumerate() {
            let [server, client] = used[kind].map(|ticks| ticks * 1e4 / calls[kind]);
            println!(
                "  {name}: {:.0}/s; processor time a call: server {server:.0} us, client {client:.0} us",
                best[kind]
            );
        }
    }
}

fn many_streams(root: &str, path: &'static str) {
    let server = serve(root, &["--cache-bytes", "16MiB"]);
    let (clients, other) = ((0..100).map(|_| server.client()).collect::<Vec<_>>(), server.client());
    let start = Instant::now();
    let streams = clients.into_iter().map(|client| {
        RUNTIME
            .spawn(async move { stream(client.clone(), path).await + stream(client, path).await })
    });
    let all = RUNTIME.spawn(join_all(streams.collect::<Vec<_>>()));
    let (mut calls, mut longest) = (0, Duration::ZERO);
    while !all.is_finished() {
        let began = Instant::now();
        RUNTIME.block_on(schema(other.clone())).unwrap();
        (calls, longest) = (calls + 1, longest.max(began.elapsed()));
        RUNTIME.block_on(async { sleep(SECOND / 100).await });
    }
    let bytes: u64 = RUNTIME.block_on(all).unwrap().into_iter().map(Result::unwrap).sum();
    println!(
        "100 clients streaming {path} twice: {:.0} MB/s, peak memory {:.0} MB (target: 17 of cache + 256); \
         all {calls} schema calls succeeded, the slowest in {longest:.1?}",
        bytes as f64 / 1e6 / start.elapsed().as_secs_f64(),
        server.peak_bytes() / 1e6,
    );
}

fn overload(root: &str) {
    let server = serve(root, &[]);
    let client = server.client();
    RUNTIME.block_on(async {
        let most = rate(&client, 8, statistics).await.max(rate(&client, 8, statistics).await);
        println!("GetOrcStatistics on big sustains {most:.0}/s");
        let (heavy, light) = tokio::join!(
            offer(&client, 10.0 * most, 5.0, statistics),
            offer(&client, 50.0, 5.0, schema)
        );
        println!("  ten times that for 5 s: {heavy}\n  schema calls meanwhile: {light}");
        println!(
            "  then half of it for 3 s: {}",
            offer(&client, most / 2.0, 3.0, statistics).await
        );
    });
    println!("  peak memory {:.0} MB", server.peak_bytes() / 1e6);
}

pub fn run(root: &str) {
    cached_calls(root);
    many_streams(root, "big-zstd.orc");
    many_streams(root, "big-none.orc");
    overload(root);
}
