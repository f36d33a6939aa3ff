//! Serves the line protocol of `benches/drivers/protocol.hpp` with one caller, whose server's root is
//! the file's folder or bucket. The modes of a job:
//!
//! | Mode | Does |
//! | --- | --- |
//! | prepare | CHECK is 1 if the service offers the feature |
//! | connect | Only starts the server of `cold` |
//! | cold | Calls a server whose cache holds nothing |
//! | cached | Calls a server whose cache holds the tail |
//! | wire | The floor: a health call for each call, and the replies' bytes through a socket |

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Instant;

use tokio::runtime::{Builder, Runtime};
use tonic::transport::Endpoint;

use crate::calls::{Feature, Traffic, health};
use crate::harness::{Client, Server};

pub struct Connection {
    pub root: String,
    pub client: Client,
    _server: Server,
}

impl Connection {
    pub fn new(runtime: &Runtime, root: &str, arguments: &[&str]) -> Self {
        let _server = crate::serve(root, arguments);
        let endpoint = Endpoint::from_shared(_server.url()).unwrap();
        let client = Client(runtime.block_on(endpoint.connect()).unwrap());
        runtime.block_on(health(client.clone())).unwrap();
        Self { root: root.into(), client, _server }
    }
}

/// Both ends of a connection in one thread, so that nothing waits to be woken.
struct Loopback(TcpStream, TcpStream, Vec<u8>);

impl Loopback {
    fn new() -> io::Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let near = TcpStream::connect(listener.local_addr()?)?;
        near.set_nodelay(true)?;
        Ok(Self(near, listener.accept()?.0, vec![0; 60 << 10]))
    }

    /// The last few bytes travel with the health call.
    fn carry(&mut self, mut bytes: usize) -> io::Result<()> {
        while bytes > 4096 {
            let piece = &mut self.2[..bytes.min(60 << 10)];
            self.0.write_all(piece)?;
            self.1.read_exact(piece)?;
            bytes -= piece.len();
        }
        Ok(())
    }
}

/// Repeats `job` for `budget_ms`, and at least `fewest` times. Prints its CHECK and its shortest time.
pub fn answer(budget_ms: &str, fewest: usize, mut job: impl FnMut() -> u64) {
    let (budget, start) = (budget_ms.parse::<f64>().unwrap() / 1e3, Instant::now());
    let (mut check, mut times) = (0, Vec::new());
    while times.len() < fewest || start.elapsed().as_secs_f64() < budget {
        let begin = Instant::now();
        check = job();
        times.push(begin.elapsed());
    }
    println!("{check} {}", times.iter().min().unwrap().as_secs_f64() * 1e6);
}

pub fn run() {
    let runtime = Builder::new_current_thread().enable_all().build().unwrap();
    let (mut loopback, mut connections) = (Loopback::new().unwrap(), [None, None]);
    let mut traffic = Traffic::default();
    for line in io::stdin().lines().map(Result::unwrap) {
        let [file, job, budget] = line.split(' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let words: Vec<_> = job.split(':').collect();
        let (mode, (root, path)) = (words[0], file.rsplit_once('/').unwrap());
        let feature = Feature::named(words[1], [2, 3, 4].map(|at| words[at].parse().unwrap()));
        let (Some(feature), false) = (&feature, mode == "prepare") else {
            println!("{} 0", u8::from(feature.is_some()));
            continue;
        };
        let is_cold = matches!(mode, "cold" | "connect");
        let connection: &mut Option<Connection> = &mut connections[usize::from(is_cold)];
        connection.take_if(|connection| connection.root != root);
        let arguments = if is_cold { &["--cache-bytes", "0"][..] } else { &[] };
        let client =
            &connection.get_or_insert_with(|| Connection::new(&runtime, root, arguments)).client;
        let mut once = async || match mode {
            "connect" => 0,
            "wire" => {
                for _ in 0..traffic.calls {
                    health(client.clone()).await.unwrap();
                }
                loopback.carry(traffic.bytes).map(|()| 0).unwrap()
            }
            _ => {
                traffic = Traffic::default();
                feature.run(client, path, &mut traffic).await
            }
        };
        // The first run may be the one that fills the cache.
        let fewest = if mode == "cached" { 2 } else { 1 };
        answer(budget, fewest, || runtime.block_on(once()));
    }
}
