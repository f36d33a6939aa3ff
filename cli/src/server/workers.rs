//! The threads that do all work which follows the input, and whose turn it is.
//!
//! Neither the time nor the memory of a job is known before it runs. So every job begins in the
//! quick lane, with the memory that its thread has. It leases more as it allocates, and moves to
//! the long lane when its time slice is over. It is stopped if it cannot get the memory at once, or
//! if the long lane is full and another job needs its place. That frees all that it holds. It then
//! waits for the long lane and for memory, and starts again.
//!
//! Thus a small job waits only for time slices. No running job waits for memory, so there is no
//! deadlock. And memory goes to those who wait in order, so the largest job gets its turn too.

use std::cell::RefCell;
use std::fmt;
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use orcmeta_lake::Interrupt;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::{Mutex, Semaphore};
use tokio::time::timeout;
use tonic::Status;

use super::admission::{Limit, Place};
use super::budget::{self, Budget, Lease, Pool};
use super::metrics::write_value;
use super::refusal::Refusal;
use crate::allocator;

/// There is a thread for each place in the two lanes, and a third for a job that is slow to stop.
const THREADS_PER_WORKER: usize = 3;
/// How often in a time slice a quick job is looked at.
const TICKS: u32 = 4;
/// A job that was stopped for memory starts again with this many times what it had reached.
const GROWTH: usize = 3;
/// Memory is leased in steps of at least this size.
const STEP_BYTES: usize = 1 << 20;

/// What the calls of one method on one connection share. Only the first of them stands in a lane's
/// queue, so connections and methods take turns however many calls each has.
#[derive(Default)]
pub struct Line {
    quick: Mutex<()>,
    long: Mutex<()>,
}

pub struct Workers {
    quick: Limit,
    /// Counts the jobs that wait for the quick lane.
    queued: Limit,
    long: Limit,
    slice: Duration,
    /// Only its blocking threads are used.
    threads: &'static Runtime,
    /// Counts those of them that are running a job.
    busy: Limit,
    /// What a job may take without a lease.
    own_bytes: usize,
    memory: Pool,
    restarts: AtomicU64,
}

/// Work for a call.
pub trait Job<T>: Send + Sync {
    fn run(&self) -> Result<T, Refusal>;

    /// What the call is about, for the log.
    fn path(&self) -> String;
}

/// How one attempt at a job ended.
enum Attempt<T> {
    Done(Result<T, Status>),
    Stopped { peak_bytes: usize },
}

impl Workers {
    pub fn new(count: usize, slice: Duration, budget: Budget) -> orcmeta::Result<Self> {
        let threads = (THREADS_PER_WORKER * count).min(allocator::MAX_METERS / 2);
        let runtime = Builder::new_current_thread()
            .max_blocking_threads(threads)
            .thread_name("orcmeta-worker")
            .build();
        let runtime =
            runtime.map_err(|cause| orcmeta::Error::io("cannot start the workers", &cause))?;
        Ok(Self {
            quick: Limit::new(count),
            queued: Limit::new(Semaphore::MAX_PERMITS),
            long: Limit::new(count),
            slice,
            // Dropping it would wait for a worker that hangs on its storage.
            threads: Box::leak(Box::new(runtime)),
            busy: Limit::new(threads),
            own_bytes: budget.small_work() / threads,
            memory: Pool::new(budget.large_work()),
            restarts: AtomicU64::new(0),
        })
    }

    /// Runs `job` on a thread that may block, in its turn and perhaps more than once. `admit` decides
    /// whether it may wait for the long lane. If the call ends, the job stops or never starts.
    ///
    /// A job that is told to stop may still give its result. So before it trusts or keeps one that a
    /// failed read could have made incomplete, it calls [`Interrupt::check`].
    pub async fn run<T: Send + 'static, P>(
        &self,
        line: &Line,
        admit: impl FnOnce() -> Result<P, Status>,
        job: Arc<dyn Job<T>>,
    ) -> Result<T, Status> {
        let mut long = None;
        let queued = self.queued.places.try_acquire();
        let quick = take_turn(&line.quick, &self.quick).await?;
        drop(queued);
        let begun = Arc::new(OnceLock::new());
        let (stop, first) = self.start(job.clone(), None, begun.clone());
        let mut first = pin!(first);
        let ended = loop {
            if let Ok(attempt) = timeout(self.slice / TICKS, &mut first).await {
                break Some(attempt);
            }
            // Jobs that are slow to stop may have all the threads, and waiting for one is not running.
            if begun.get().is_none_or(|begun| begun.elapsed() < self.slice) {
                continue;
            }
            long = self.long.places.clone().try_acquire_owned().ok();
            if long.is_some() || self.queued.taken() > 0 {
                break None;
            }
        };
        drop(quick);
        let _stop = long.is_some().then_some(stop);
        let mut attempt = match ended {
            Some(attempt) => attempt,
            None => first.await,
        };
        let (mut admit, mut _admitted, mut wanted) = (Some(admit), None, 0);
        loop {
            let peak_bytes = match attempt {
                Attempt::Done(result) => return result,
                Attempt::Stopped { peak_bytes } => peak_bytes,
            };
            if long.is_none() {
                _admitted = admit.take().map(|admit| admit()).transpose()?;
                long = Some(take_turn(&line.long, &self.long).await?);
            }
            if peak_bytes > self.own_bytes {
                wanted = wanted.max(GROWTH * peak_bytes);
            }
            let lease = self.memory.lease(wanted).await;
            self.restarts.fetch_add(1, Relaxed);
            let (_stop, next) = self.start(job.clone(), lease, Arc::default());
            attempt = next.await;
        }
    }

    /// Runs `job` once and for at most a time slice, if a worker has nothing else to do.
    pub fn run_if_idle(&self, job: Arc<dyn Job<()>>) {
        let (place, slice) = (self.long.places.clone().try_acquire_owned(), self.slice);
        if let (Ok(place), Ok(network)) = (place, orcmeta_lake::runtime()) {
            let (stop, attempt) = self.start(job, None, Arc::default());
            network.spawn(async move {
                let _held = (place, stop);
                let _ = timeout(slice, attempt).await;
            });
        }
    }

    /// Starts an attempt at `job`, which stops when the first value is dropped. `begun` is set when it
    /// has a thread.
    fn start<T: Send + 'static>(
        &self,
        job: Arc<dyn Job<T>>,
        lease: Option<Lease>,
        begun: Arc<OnceLock<Instant>>,
    ) -> (impl Send + use<T>, impl Future<Output = Attempt<T>> + use<T>) {
        let interrupt = Interrupt::default();
        let (stop, busy) = (interrupt.raise_on_drop(), self.busy.clone());
        let (own_bytes, pool, lease) = (self.own_bytes, self.memory.clone(), RefCell::new(lease));
        let room = Room { own_bytes, pool, lease, interrupt: interrupt.clone() };
        let running = self.threads.spawn_blocking(move || {
            begun.get_or_init(Instant::now);
            let _busy = busy.places.try_acquire();
            interrupt.watch(move || room.attempt(&*job))
        });
        (stop, async { running.await.unwrap_or_else(|_| Attempt::Done(Err(broken()))) })
    }

    pub fn write_metrics(&self, out: &mut String) -> fmt::Result {
        let restarts = self.restarts.load(Relaxed) as usize;
        for (name, help, value) in [
            ("busy_workers", "Threads that are reading or decoding.", self.busy.taken()),
            ("work_bytes", "The memory leased to large work.", self.memory.leased()),
            ("restarts_total", "Work that waited for its turn and began again.", restarts),
        ] {
            write_value(out, name, help, value)?;
        }
        Ok(())
    }
}

async fn take_turn(line: &Mutex<()>, lane: &Limit) -> Result<Place, Status> {
    let _first_in_line = line.lock().await;
    lane.places.clone().acquire_owned().await.map_err(|_| broken())
}

pub fn broken() -> Status {
    Status::internal("a fault in orcmeta; the server's log has more")
}

/// The memory of one attempt.
struct Room {
    own_bytes: usize,
    pool: Pool,
    lease: RefCell<Option<Lease>>,
    interrupt: Interrupt,
}

impl Room {
    fn attempt<T>(&self, job: &dyn Job<T>) -> Attempt<T> {
        let run = || Interrupt::check().map_err(Refusal::from).and_then(|()| job.run());
        let (result, peaks) = allocator::metered(&|bytes| self.grow_to(bytes), run);
        let peak_bytes = peaks.needed;
        if peaks.allocated > allocator::KEPT_FREE_BYTES {
            allocator::release_free_pages();
        }
        let refusal = match result {
            Ok(result) => return Attempt::Done(Ok(result)),
            Err(_) if peak_bytes > self.own_bytes + self.pool.size() => {
                budget::exceeded("the call", self.pool.size()).into()
            }
            Err(_) if Interrupt::check().is_err() => return Attempt::Stopped { peak_bytes },
            Err(refusal) => refusal,
        };
        Attempt::Done(Err(refusal.report(&job.path())))
    }

    /// Leases what is missing of `bytes`, or else tells the job to stop. The allocator calls this.
    fn grow_to(&self, bytes: usize) {
        let mut lease = self.lease.borrow_mut();
        let leased = lease.as_ref().map_or(0, |lease| lease.num_permits() * 1024);
        let missing = bytes.saturating_sub(self.own_bytes + leased);
        if missing > 0 {
            match (self.pool.try_lease(missing.max(STEP_BYTES)), &mut *lease) {
                (None, _) => self.interrupt.raise_from_within(),
                (Some(more), Some(lease)) => lease.merge(more),
                (more, None) => *lease = more,
            }
        }
    }
}

/// Counts something that other work has made against this job, which holds it in memory even if a
/// cache lets it go.
pub fn share(bytes: usize) -> orcmeta::Result<()> {
    allocator::count_shared(bytes);
    Interrupt::check()
}

/// Makes sure of `bytes` for a step that cannot be stopped halfway.
pub fn make_room(bytes: usize) -> orcmeta::Result<()> {
    allocator::announce(bytes);
    Interrupt::check()
}
