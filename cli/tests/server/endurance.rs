//! The server under a long or heavy load. `make test-long` runs these against an optimized build.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use orcmeta::proto::SplitOptions;
use tempfile::TempDir;
use tonic::{Code, Request, Status};

use crate::common::{FakeS3, data, orcmeta};
use crate::harness::*;
use crate::load::deaf_client;
use crate::worst::{self, MIB};

fn serve() -> Command {
    let mut command = env::var_os("ORCMETA_COMMAND").map_or_else(orcmeta, Command::new);
    command.env_clear().args(["serve", "--root"]);
    command
}

/// How the calls of each kind have ended.
#[derive(Default)]
struct Tally(Mutex<BTreeMap<(String, String), usize>>);

impl Tally {
    fn add<T>(&self, kind: &str, outcome: &Result<T, Status>) {
        let code = outcome.as_ref().map_or_else(Status::code, |_| Code::Ok);
        assert!(!matches!(code, Code::Internal), "{kind}: {:?}", outcome.as_ref().err());
        *self.0.lock().unwrap().entry((kind.into(), format!("{code:?}"))).or_default() += 1;
    }

    fn print(&self) {
        self.0.lock().unwrap().iter().for_each(|((kind, code), n)| println!("{kind}: {n} {code}"));
    }

    fn successes(&self) -> usize {
        self.0.lock().unwrap().iter().filter(|(key, _)| key.1 == "Ok").map(|(_, n)| n).sum()
    }
}

fn until<T>(end: Instant, message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.set_timeout(end.saturating_duration_since(Instant::now()));
    request
}

#[test]
#[ignore = "takes a minute and 2 GiB: make test-service-memory"]
fn a_hundred_clients_of_the_worst_files_keep_the_server_within_its_budget() {
    let files = [
        ("footer", worst::long_footer(255 * MIB)),
        ("bound", worst::long_bounds(2, 127 * MIB)),
        ("bounds", worst::long_bounds(500, MIB)),
        ("columns", worst::many_columns(999_999)),
        ("stripes", worst::many_stripes(2_000_000)),
        ("attributes", worst::many_attributes(250 * MIB)),
    ];
    // There are three copies of each, which is more than the cache holds.
    let root = TempDir::new().unwrap();
    for ((name, bytes), copy) in files.iter().flat_map(|file| [0, 1, 2].map(|copy| (file, copy))) {
        fs::create_dir_all(root.path().join(name)).unwrap();
        fs::write(root.path().join(format!("{name}/{copy}")), bytes).unwrap();
    }
    fs::copy(data("decimals"), root.path().join("small")).unwrap();
    let server = Server::of(serve().arg(root.path()));
    let (watcher, tally) = (server.client(), Tally::default());
    watcher.schema_of("small").unwrap();

    let end = Instant::now() + Duration::from_secs(60);
    let ask = |client: &Client, random: &mut fastrand::Rng| {
        let folder = files[random.usize(..files.len())].0;
        let path = &format!("{folder}/{}", random.u8(..3));
        let one_each = SplitOptions { max_stripes: Some(1), ..Default::default() };
        macro_rules! call {
            ($method:ident, $request:expr) => {
                tally.add(stringify!($method), &client.$method(until(end, $request)))
            };
        }
        match random.u8(..9) {
            0 => call!(schema, request!(GetOrcSchemaRequest { path: path })),
            1 => call!(statistics, request!(GetOrcStatisticsRequest { path: path })),
            2 => call!(user_metadata, request!(GetOrcUserMetadataRequest { path: path })),
            3 => call!(full, request!(GetOrcFullMetadataRequest { path: path })),
            4 => call!(stream, request!(StreamOrcFooterRequest { path: path })),
            5 => call!(plan, worst::pruning(path)),
            6 => call!(plan, request!(PlanOrcScanRequest { path: path, options: one_each })),
            7 => call!(plan, worst::empty_terms(path)),
            _ => call!(table, request!(PlanOrcTableRequest { path: folder, sql: "c1 IS NULL" })),
        }
    };
    let (mut checks, mut slowest) = (0, Duration::ZERO);
    thread::scope(|scope| {
        for seed in 0..100 {
            let (client, ask) = (server.client(), &ask);
            scope.spawn(move || {
                let mut random = fastrand::Rng::with_seed(seed);
                while Instant::now() < end {
                    ask(&client, &mut random);
                    thread::sleep(Duration::from_millis(200));
                }
            });
        }
        for deaf in [(); 4].map(|()| deaf_client(&server)) {
            for mut stub in [(); 100].map(|()| deaf.stub()) {
                let page = request!(GetOrcUserMetadataRequest { path: "footer/0" });
                RUNTIME.spawn(async move { stub.get_orc_user_metadata(until(end, page)).await });
            }
        }
        while let start = Instant::now()
            && start < end
        {
            assert!(watcher.is_serving(""));
            watcher.schema_of("small").unwrap();
            (checks, slowest) = (checks + 1, slowest.max(start.elapsed()));
            thread::sleep(Duration::from_millis(200));
        }
    });
    tally.print();
    let (peak, budget) = (server.peak_bytes(), server.metric("memory_budget_bytes"));
    println!(
        "{checks} health checks and small schemas answered, the slowest pair in {slowest:.1?}"
    );
    println!("peak resident memory: {:.0} of {:.0} MiB", peak / MIB as f64, budget / MIB as f64);
    assert!(peak <= budget && tally.successes() > 0);
    let held = ["active_calls", "busy_workers", "work_bytes"];
    println!("{held:?} as the clients leave: {:?}", held.map(|name| server.metric(name)));
    eventually(|| held.iter().all(|name| server.metric(name) == 0.0));
}

/// Resident KiB other than the program itself, which the kernel may drop, and open descriptors.
fn vitals(server: &Server) -> [u64; 2] {
    let descriptors = fs::read_dir(format!("/proc/{}/fd", server.process.0.id())).unwrap();
    [server.vital("status", "RssAnon:"), descriptors.count() as u64]
}

#[test]
#[ignore = "takes ten minutes: make test-service-soak"]
fn ten_minutes_of_table_plans_end_with_level_memory_and_descriptors() {
    const FILES: usize = 24;
    let (root, s3, tally) = (TempDir::new().unwrap(), FakeS3::start(), Tally::default());
    let contents = ["codec_zlib", "codec_zstd", "codec_none"].map(|it| fs::read(data(it)).unwrap());
    let write = |file: usize, version: usize| {
        let (path, bytes) = (format!("t/day={}/{file}.orc", file % 4), &contents[version % 3]);
        fs::create_dir_all(root.path().join(&path).parent().unwrap()).unwrap();
        // A listing passes over a name that starts with a dot.
        fs::write(root.path().join(".new"), bytes).unwrap();
        fs::rename(root.path().join(".new"), root.path().join(&path)).unwrap();
        s3.put(&path, bytes);
    };
    (0..FILES).for_each(|file| write(file, file));
    s3.put("slow/fine.orc", &contents[0]);
    s3.put("slow/stall.orc", &contents[0]);
    // The caches are small, so that they are full long before the end.
    let small = ["--cache-bytes", "2MiB"];
    let local = Server::of(serve().arg(root.path()).args(small));
    let remote = Server::of(serve().arg("s3://b").args(small).envs(s3.variables()));
    let servers = [("folder", &local), ("S3", &remote)];

    let start = Instant::now();
    let (end, mut samples) = (start + Duration::from_secs(600), [Vec::new(), Vec::new()]);
    let paced = |pause: u64, step: &mut dyn FnMut(usize)| {
        for round in (0..).take_while(|_| Instant::now() < end) {
            step(round);
            thread::sleep(Duration::from_millis(pause));
        }
    };
    let plan = |kind: &str, server: &Server, path: &str, round: usize, patience: u64| {
        // Small messages leave most plans waiting for pages that are never fetched.
        let request = request!(PlanOrcTableRequest {
            path: path,
            sql: format!("day <> {} AND i32 > 0", round % 8),
            max_message_bytes: 4096u32
        });
        let end = Instant::now() + Duration::from_millis(patience);
        tally.add(kind, &server.client().table(until(end, request)));
    };
    thread::scope(|scope| {
        scope.spawn(|| paced(300, &mut |round| write(round * 7 % FILES, round / FILES)));
        for (name, server) in servers {
            scope.spawn(move || paced(400, &mut |round| plan(name, server, "t", round, 30_000)));
        }
        // One caller gives up at once, and the other waits until the server does.
        for patience in [700, 100_000] {
            let stalled = move |round| plan("S3, stalled", servers[1].1, "slow", round, patience);
            scope.spawn(move || paced(500, &mut { stalled }));
        }
        paced(1000, &mut |_| {
            s3.state().requests.clear();
            (0..2).for_each(|at| samples[at].push(vitals(servers[at].1)));
        });
    });
    tally.print();
    assert!(tally.successes() > 500);
    for ((name, server), samples) in servers.into_iter().zip(samples) {
        let median = |tenth: usize, which: usize| {
            let minute = &samples[samples.len() * tenth / 10..samples.len() * (tenth + 1) / 10];
            let mut values = Vec::from_iter(minute.iter().map(|sample| sample[which]));
            values.sort_unstable();
            values[values.len() / 2]
        };
        let [kib, descriptors] =
            [0, 1].map(|which| [0, 1, 2, 3, 4, 5, 6, 7, 8, 9].map(|at| median(at, which)));
        println!("{name}, by minute: resident KiB {kib:?}, descriptors {descriptors:?}");
        assert!(kib[9] <= kib[4] + 1024 && descriptors[9] <= descriptors[4] + 8);
        let held = ["active_calls", "busy_workers", "work_bytes", "message_bytes"];
        eventually(|| held.iter().all(|name| server.metric(name) == 0.0));
    }
}
