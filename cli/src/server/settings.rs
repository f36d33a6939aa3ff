//! The arguments of `orcmeta serve`, and the rule on who may listen where.

use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clap::builder::RangedU64ValueParser;
use orcmeta::tail::Options;
use orcmeta::transfer::DEFAULT_MAX_MESSAGE_BYTES;
use orcmeta_lake::s3;
use tokio_rustls::TlsAcceptor;
use tracing::level_filters::LevelFilter;

use super::budget::{self, Budget, MIN_BESIDE_CACHE};
use super::views::MIN_MESSAGE_BYTES;
use super::{Admission, Metrics, Paged, Root, State, Workers, tls};
use crate::failure::{Failure, Outcome};
use crate::input::Limits;
use crate::network::{describe, read_text, read_tokens};
use crate::typed;

/// How long a job may run before it has to move to the long lane. On S3 most of that is waiting.
const LOCAL_SLICE: Duration = Duration::from_millis(50);
const S3_SLICE: Duration = Duration::from_millis(500);

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder or s3://BUCKET/PREFIX that the paths of requests are relative to
    #[arg(long, value_name = "DIR", value_hint = clap::ValueHint::DirPath)]
    root: PathBuf,
    /// Any address but loopback needs TLS, and tokens or client certificates. Port 0 picks one
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:50051")]
    listen: String,
    /// Of the JSON lines on standard error: error, warn, info, or debug for a line a call
    #[arg(long, value_name = "LEVEL", default_value = "info")]
    pub log_level: LevelFilter,

    /// The server's certificate chain, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_key", help_heading = "Security")]
    tls_cert: Option<PathBuf>,
    /// Its private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert", help_heading = "Security")]
    tls_key: Option<PathBuf>,
    /// Accept only clients with a certificate from these authorities, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert", help_heading = "Security")]
    client_ca: Option<PathBuf>,
    /// Accept only calls with one of this file's bearer tokens, one to a line
    #[arg(long, value_name = "FILE", help_heading = "Security")]
    token_file: Option<PathBuf>,

    /// All the memory of the server [default: 1792MiB and the cache, within 3/4 of the machine or container]
    #[arg(long, value_name = "SIZE", value_parser = typed::size, help_heading = "Limits")]
    memory_bytes: Option<u64>,
    /// The part of it for cached tails, and for what is kept of tables [default: 256MiB, within 1/4 of it]
    #[arg(long, value_name = "SIZE", value_parser = typed::size, help_heading = "Limits")]
    cache_bytes: Option<u64>,
    /// No reply or chunk is larger
    #[arg(long, value_name = "SIZE", default_value_t = DEFAULT_MAX_MESSAGE_BYTES, value_parser = message_size, help_heading = "Limits")]
    max_message_bytes: usize,
    /// Calls at once, other than streams. Half of them may be long [default: 4096, fewer with less memory]
    #[arg(long, value_name = "N", value_parser = places(), help_heading = "Limits")]
    max_calls: Option<usize>,
    /// Streams at once
    #[arg(long, value_name = "N", default_value_t = 128, value_parser = places(), help_heading = "Limits")]
    max_streams: usize,
    /// Open connections. More wait to be accepted [default: 4096, fewer with less memory]
    #[arg(long, value_name = "N", value_parser = places(), help_heading = "Limits")]
    max_connections: Option<usize>,
    /// Threads for long calls, with as many again for quick ones [default: 2 for each core; 8 for each with an S3 root]
    #[arg(long, value_name = "N", value_parser = places(), help_heading = "Limits")]
    workers: Option<usize>,
    /// How long a call may take to its first message, and a client to read one message
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = seconds, help_heading = "Limits")]
    call_timeout: Duration,
    /// How long running calls get to finish after SIGTERM
    #[arg(long, value_name = "SECONDS", default_value = "25", value_parser = seconds, help_heading = "Limits")]
    pub drain_timeout: Duration,
    #[command(flatten)]
    limits: Limits,
}

fn places() -> RangedU64ValueParser<usize> {
    (1..=1_000_000).into()
}

fn message_size(text: &str) -> Result<usize, String> {
    let size = typed::size(text)?;
    let fits = (MIN_MESSAGE_BYTES as u64..=1 << 30).contains(&size);
    fits.then_some(size as usize)
        .ok_or_else(|| format!("expected {MIN_MESSAGE_BYTES} bytes to 1GiB"))
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number =
        text.trim_end_matches('s').parse().ok().filter(|number| (0.0..=1e6).contains(number));
    number.map(Duration::from_secs_f64).ok_or("expected a number of seconds, at most 1000000")
}

impl Arguments {
    pub(super) fn address(&self) -> Outcome<SocketAddr> {
        let bad = |cause: &dyn std::fmt::Display| {
            Failure::usage(format_args!(
                "--listen {:?} is not a usable HOST:PORT: {cause}",
                self.listen
            ))
        };
        let addresses = self.listen.to_socket_addrs().map_err(|cause| bad(&cause))?;
        let address =
            addresses.min_by_key(SocketAddr::is_ipv6).ok_or_else(|| bad(&"no address"))?;
        let guarded =
            self.tls_cert.is_some() && (self.token_file.is_some() || self.client_ca.is_some());
        if !guarded && !address.ip().to_canonical().is_loopback() {
            return Err(Failure::usage(format_args!(
                "{address} is not a loopback address, so it needs TLS (--tls-cert and --tls-key) \
                 and either --token-file or --client-ca"
            )));
        }
        Ok(address)
    }

    pub(super) fn tls(&self) -> Outcome<Option<TlsAcceptor>> {
        let (Some(chain), Some(key)) = (&self.tls_cert, &self.tls_key) else { return Ok(None) };
        let authorities = self.client_ca.as_deref().map(read_text).transpose()?;
        let tls = tls::acceptor(&read_text(chain)?, &read_text(key)?, authorities.as_deref());
        tls.map(Some).map_err(|cause| {
            let cause = describe(&*cause);
            Failure::failed(format_args!("the TLS certificate or key is unusable: {cause}"))
        })
    }

    pub(super) fn budget(&self) -> Outcome<Budget> {
        let size = |given: Option<u64>| given.map(|it| usize::try_from(it).unwrap_or(usize::MAX));
        let given = (size(self.memory_bytes), size(self.cache_bytes));
        Budget::new(given, self.max_message_bytes, budget::available_bytes()).ok_or_else(|| {
            let mib = MIN_BESIDE_CACHE >> 20;
            Failure::usage(format_args!("--memory-bytes must leave {mib}MiB beside the cache"))
        })
    }

    pub(super) fn state(&self, budget: Budget) -> Outcome<State> {
        let (per_core, slice) =
            if s3::is_url(&self.root) { (8, S3_SLICE) } else { (2, LOCAL_SLICE) };
        let workers = self.workers.unwrap_or(per_core * orcmeta_lake::cores());
        // Under this limit the library decodes fewer statistics at a time, where a call that outgrew
        // the budget would be refused. A list that grows takes up to twice what it holds.
        let mut limits = Options::default();
        limits.max_result_bytes = limits.max_result_bytes.min(budget.large_work() as u64 / 4);
        let (limits, paged) =
            (self.limits.applied_to(limits)?, Arc::new(Paged::new(budget.paged())));
        let root = Root::new(&self.root, budget.cache as u64, limits, paged.clone())?;
        Ok(State {
            tables: root.tables(),
            root,
            admission: Admission::new(
                self.max_connections.unwrap_or(budget.places()),
                self.max_calls.unwrap_or(budget.places()),
                self.max_streams,
                budget.messages(),
            ),
            workers: Workers::new(workers, slice, budget)?,
            budget,
            metrics: Metrics::default(),
            paged,
            tokens: self.token_file.as_deref().map(read_tokens).transpose()?.unwrap_or_default(),
            max_message_bytes: self.max_message_bytes.min(budget.largest_message()),
            call_timeout: self.call_timeout,
        })
    }
}
