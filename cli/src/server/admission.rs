//! The bounds on the calls and messages that the server has at once. Past them it sheds calls with
//! `UNAVAILABLE`.

use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::time::Duration;

use orcmeta::tail::Tail;
use tokio::sync::{Notify, OwnedSemaphorePermit, Semaphore};
use tokio::time::{sleep, timeout};
use tonic::Status;

use super::budget::{self, Lease, Pool};
use super::listener::Peer;
use super::metrics::write_value;
use super::refusal::Refusal;

/// A message up to this size needs no lease. The number of calls bounds their memory.
pub const SMALL_MESSAGE_BYTES: usize = 16 << 10;
/// While calls are being shed, a client has this many times less time for a message.
const HASTE: u32 = 10;

pub type Place = OwnedSemaphorePermit;

/// A number of places.
#[derive(Clone)]
pub struct Limit {
    pub places: Arc<Semaphore>,
    size: usize,
}

impl Limit {
    pub fn new(size: usize) -> Self {
        Self { places: Arc::new(Semaphore::new(size)), size }
    }

    pub fn taken(&self) -> usize {
        self.size - self.places.available_permits()
    }
}

pub struct Admission {
    pub connections: Limit,
    calls: Limit,
    streams: Limit,
    /// Calls that had to wait for the long lane. The other half of the calls is left to quick ones.
    jobs: Limit,
    /// Health checks and watches, beyond the few that each connection may always have.
    checks: Limit,
    pub messages: Pool,
    /// By the address of the tail's footer.
    pins: Mutex<HashMap<usize, Weak<Pin>>>,
    shed: AtomicU64,
    /// Notified whenever a call is shed for want of something that a stalled client may be holding.
    shortage: Notify,
}

/// The memory of a large message, out of the server's share and out of its connection's part of that.
pub type MessageRoom = Option<[Lease; 2]>;

/// A tail that streams are sending from memory. It is counted once, however many they are.
pub struct Pin {
    _tail: Tail,
    _lease: Lease,
}

impl Admission {
    pub fn new(connections: usize, calls: usize, streams: usize, message_bytes: usize) -> Self {
        Self {
            connections: Limit::new(connections),
            calls: Limit::new(calls),
            streams: Limit::new(streams),
            jobs: Limit::new(calls.div_ceil(2)),
            checks: Limit::new(calls),
            messages: Pool::new(message_bytes),
            pins: Mutex::default(),
            shed: AtomicU64::new(0),
            shortage: Notify::new(),
        }
    }

    pub fn shed(&self, of: &str) -> Status {
        self.shed.fetch_add(1, Relaxed);
        Status::unavailable(format!("the server is at its limit of {of}; try again shortly"))
    }

    fn shed_for_shortage(&self, of: &str) -> Status {
        self.shortage.notify_waiters();
        self.shed(of)
    }

    pub fn admit_call(&self) -> Result<Place, Status> {
        self.calls.places.clone().try_acquire_owned().map_err(|_| self.shed_for_shortage("calls"))
    }

    pub fn admit_stream(&self) -> Result<Place, Status> {
        let place = self.streams.places.clone().try_acquire_owned();
        place.map_err(|_| self.shed_for_shortage("streams"))
    }

    pub fn admit_job(&self) -> Result<Place, Status> {
        self.jobs.places.clone().try_acquire_owned().map_err(|_| self.shed("waiting work"))
    }

    pub fn admit_check(&self) -> Result<Place, Status> {
        self.checks.places.clone().try_acquire_owned().map_err(|_| self.shed("health checks"))
    }

    pub fn admit_message(&self, peer: &Peer, bytes: usize) -> Result<MessageRoom, Status> {
        if bytes <= SMALL_MESSAGE_BYTES {
            return Ok(None);
        }
        let own = peer.messages.try_lease(bytes);
        let own = own.ok_or_else(|| self.shed("memory for one connection's messages"))?;
        let shared = self.messages.try_lease(bytes);
        Ok(Some([own, shared.ok_or_else(|| self.shed_for_shortage("memory for messages"))?]))
    }

    pub fn pin(&self, tail: &Tail) -> Result<Arc<Pin>, Refusal> {
        let mut pins = self.pins.lock().unwrap_or_else(PoisonError::into_inner);
        let address = tail.footer_bytes().as_ptr().addr();
        if let Some(pin) = pins.get(&address).and_then(Weak::upgrade) {
            return Ok(pin);
        }
        pins.retain(|_, pin| pin.strong_count() > 0);
        // The rest stays free for chunks and for other replies.
        let most = self.messages.size() / 8 * 7;
        if tail.memory_bytes() > most {
            return Err(budget::exceeded("streaming this tail", most).into());
        }
        let lease = self.messages.try_lease(tail.memory_bytes());
        let _lease = lease.ok_or_else(|| self.shed_for_shortage("memory for streams"))?;
        let pin = Arc::new(Pin { _tail: tail.clone(), _lease });
        pins.insert(address, Arc::downgrade(&pin));
        Ok(pin)
    }

    /// Ends when a client has had long enough to send or read one message: after `limit`, or sooner
    /// if others are refused meanwhile.
    pub async fn patience(&self, limit: Duration) {
        let until_others_suffer = async {
            sleep(limit / HASTE).await;
            self.shortage.notified().await;
        };
        let _ = timeout(limit, until_others_suffer).await;
    }

    pub fn write_metrics(&self, out: &mut String) -> fmt::Result {
        write_value(out, "shed_total", "Calls refused at a limit.", self.shed.load(Relaxed))?;
        for (name, help, limit) in [
            ("connections", "Open connections, and the one being awaited.", &self.connections),
            ("active_calls", "Calls in progress, other than streams.", &self.calls),
            ("active_streams", "Streams in progress.", &self.streams),
            ("jobs", "Long calls that had to wait for a worker.", &self.jobs),
        ] {
            write_value(out, name, help, limit.taken())?;
        }
        let help = "The memory of large messages, and of the tails that streams are sending.";
        write_value(out, "message_bytes", help, self.messages.leased())
    }
}
