//! `orcmeta serve`: serves the library's views and plans over gRPC. Replicas share no state.
//!
//! `listener` accepts connections, and each request passes `gate`, which checks its token and asks
//! `admission` whether there is room for it. `service` then hands the call to `workers`, which run
//! it within the memory `budget`. The replies are made by `views`, `plans`, `stream` and `tables`,
//! from the files under the served `root`. `refusal` turns failures into gRPC statuses.

mod admission;
mod ahead;
mod budget;
mod folder;
mod framed;
mod gate;
mod generation;
mod listener;
mod metrics;
mod paged;
mod plans;
mod recent;
mod refusal;
mod root;
mod service;
mod settings;
mod stream;
mod tables;
mod tls;
mod views;
mod workers;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use orcmeta::Error;
use tokio::net::TcpSocket;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::oneshot;
use tokio_rustls::TlsAcceptor;
use tonic::service::Routes;
use tonic::transport::Server;
use tonic_health::ServingStatus;
use tonic_health::pb::health_server::HealthServer;
use tonic_health::server::{HealthReporter, HealthService};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::failure::{Failure, Outcome};
use crate::network::{self, describe};
use admission::Admission;
use budget::Budget;
use metrics::{Metrics, write_value};
use paged::Paged;
use root::Root;
pub use settings::Arguments;
use tables::Tables;
use workers::Workers;

/// For health checks and reflection, whose requests hold one name.
const MAX_NAME_REQUEST_BYTES: usize = 4 << 10;
const MAX_CALLS_PER_CONNECTION: u32 = 1024;
const PING_INTERVAL: Duration = Duration::from_secs(60);

/// What all calls share.
pub struct State {
    root: Root,
    admission: Admission,
    workers: Workers,
    budget: Budget,
    metrics: Metrics,
    paged: Arc<Paged>,
    tables: Tables,
    /// None means that no token is needed.
    tokens: Vec<String>,
    max_message_bytes: usize,
    call_timeout: Duration,
}

impl State {
    fn metrics_text(&self) -> String {
        let mut text = String::new();
        // Writing to a string cannot fail.
        let _ = self.metrics.write(&mut text);
        let _ = self.admission.write_metrics(&mut text);
        let _ = self.workers.write_metrics(&mut text);
        for (name, help, bytes) in [
            ("memory_budget_bytes", "The bound on the server's memory.", self.budget.total),
            ("paged_bytes", "The memory of what is being fetched in pages.", self.paged.bytes()),
        ] {
            let _ = write_value(&mut text, name, help, bytes);
        }
        let _ = self.root.write_metrics(&mut text);
        let _ = self.tables.write_metrics(&mut text);
        text
    }
}

pub fn run(arguments: Arguments) -> Outcome {
    let address = arguments.address()?;
    let server = Server::builder()
        .accept_http1(true)
        .max_concurrent_streams(MAX_CALLS_PER_CONNECTION)
        // A client that cancels all its calls at once is no reason to close its connection.
        .http2_max_pending_accept_reset_streams(Some(MAX_CALLS_PER_CONNECTION as usize))
        .http2_keepalive_interval(Some(PING_INTERVAL));
    let (budget, tls) = (arguments.budget()?, arguments.tls()?);
    crate::allocator::keep_at_most(budget.freed());
    let runtime = network::runtime()?;
    let state = Arc::new(arguments.state(budget)?);
    tracing_subscriber::fmt()
        .json()
        .flatten_event(true)
        .with_target(false)
        .with_max_level(arguments.log_level)
        .with_writer(std::io::stderr)
        .log_internal_errors(false)
        .finish()
        .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), arguments.log_level))
        .init();
    runtime.block_on(serve(server, address, tls, state, arguments.drain_timeout))
}

async fn serve(
    server: Server,
    address: SocketAddr,
    tls: Option<TlsAcceptor>,
    state: Arc<State>,
    drain: Duration,
) -> Outcome {
    let mut stop = Stop::new().map_err(|cause| Error::io("cannot watch for signals", &cause))?;
    let listen = || {
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        Ok((socket.local_addr()?, socket.listen(1024)?))
    };
    let (address, listener) =
        listen().map_err(|cause| Error::io(&format!("cannot listen on {address}"), &cause))?;
    let mut health = HealthReporter::new();
    health.set_service_status(service::NAME, ServingStatus::Serving).await;
    let connections = listener::connections(listener, tls, &state.admission);
    let memory_bytes = state.budget.total;
    let gate = gate::Gate { routes: routes(&health)?, state };
    let (start_draining, draining) = oneshot::channel::<()>();
    let serving = server.serve_with_incoming_shutdown(gate, connections, async {
        let _ = draining.await;
    });
    tracing::info!(%address, version = env!("CARGO_PKG_VERSION"), memory_bytes, "listening");
    let patience = async {
        stop.wait().await;
        tracing::info!("draining");
        for service in ["", service::NAME] {
            health.set_service_status(service, ServingStatus::NotServing).await;
            // This ends the calls that watch it, which would otherwise outlast the drain.
            health.clear_service_status(service).await;
        }
        drop(start_draining);
        let _ = tokio::time::timeout(drain, stop.wait()).await;
    };
    tokio::select! {
        served = serving => served.map_err(|cause| Failure::failed(describe(&cause)))?,
        () = patience => tracing::warn!("ending the calls that are left"),
    }
    tracing::info!("stopped");
    Ok(())
}

/// The services other than our own.
fn routes(health: &HealthReporter) -> Outcome<Routes> {
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(orcmeta::proto::DESCRIPTORS)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
    };
    let v1 = reflection().build_v1().map_err(Failure::failed)?;
    let v1alpha = reflection().build_v1alpha().map_err(Failure::failed)?;
    let health = HealthServer::new(HealthService::from_health_reporter(health.clone()));
    Ok(Routes::new(health.max_decoding_message_size(MAX_NAME_REQUEST_BYTES))
        .add_service(v1.max_decoding_message_size(MAX_NAME_REQUEST_BYTES))
        .add_service(v1alpha.max_decoding_message_size(MAX_NAME_REQUEST_BYTES))
        .prepare())
}

/// SIGTERM and SIGINT.
struct Stop(Signal, Signal);

impl Stop {
    fn new() -> std::io::Result<Self> {
        Ok(Self(signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?))
    }

    async fn wait(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}
