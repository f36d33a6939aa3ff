//! Does the operations of the library's jobs concurrently, on local files and on S3.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::thread;

use bytes::Bytes;
use orcmeta::table::{self, Action, Job, Operation};
use orcmeta::{Result, Status, error};
use tokio::task::JoinSet;

use crate::path::from_bytes;
use crate::runtime::wait;
use crate::s3::Bucket;
use crate::{cores, runtime, s3};

/// The most requests to S3 that are under way at once.
const IN_FLIGHT: usize = 64;
/// No further request starts while those under way ask for this much.
const IN_FLIGHT_BYTES: u64 = 256 << 20;
/// How many operations are taken from a job at a time.
const BATCH: usize = 256;
/// Starting a thread costs about as much as this many reads from the page cache.
const OPERATIONS_PER_THREAD: usize = 16;
/// No further answer is recorded once those so far take this much.
const RECORDED_BYTES: usize = 256 << 20;

/// Finishes `job`. `progress` is told of each operation when it is done.
pub fn run<T>(job: Job<T>, mut progress: impl FnMut(&Operation)) -> Result<T> {
    Answers::default().finish(job, |_, operation, _| progress(operation))
}

/// What one job has read, for a later job that would read the same.
#[derive(Default)]
pub(crate) struct Answers {
    outcomes: HashMap<Question, Result<Bytes>>,
    bytes: usize,
    pub performer: Option<Arc<Perform>>,
}

/// An object's path and token, and the ends of the range to read unless it is read whole.
type Question = (Bytes, Bytes, Option<(u64, u64)>);

fn question(Operation { object, action, .. }: &Operation) -> Option<Question> {
    let range = match action {
        Action::Read(range) => Some((range.start, range.end)),
        Action::ReadAll { .. } => None,
        _ => return None,
    };
    Some((object.path.clone(), object.token.clone(), range))
}

impl Answers {
    /// Finishes `job` as [`Self::replay`] does, and keeps what it reads.
    pub fn record<T>(&mut self, job: Job<T>) -> Result<T> {
        self.finish(job, |this, operation, outcome| {
            // That there is no index is an answer too. Other failures may pass.
            let is_lasting =
                outcome.as_ref().err().is_none_or(|it| it.status() == Status::NotFound);
            if let Some(question) = question(operation)
                && is_lasting
                && this.bytes < RECORDED_BYTES
            {
                this.bytes += outcome.as_ref().map_or(0, Bytes::len);
                this.outcomes.insert(question, outcome.clone());
            }
        })
    }

    /// Finishes `job`, doing only the operations whose answers have not been recorded.
    pub fn replay<T>(&mut self, job: Job<T>) -> Result<T> {
        self.finish(job, |_, _, _| {})
    }

    fn finish<T>(
        &mut self,
        mut job: Job<T>,
        mut note: impl FnMut(&mut Self, &Operation, &Result<Bytes>),
    ) -> Result<T> {
        let (mut performer, own) = (Performer::default(), self.performer.clone());
        loop {
            let (mut batch, mut has_replayed) = (Vec::new(), false);
            for operation in job.next(BATCH.saturating_sub(performer.waiting.len()))? {
                let known = (!self.outcomes.is_empty()).then(|| question(&operation)).flatten();
                match known.and_then(|question| self.outcomes.get(&question)) {
                    Some(outcome) => {
                        job.answer(operation.id, outcome.clone())?;
                        has_replayed = true;
                    }
                    None => batch.push(operation),
                }
            }
            let is_done = job.is_done();
            let mut deliver = |operation: &Operation, outcome| {
                note(self, operation, &outcome);
                job.answer(operation.id, outcome)
            };
            let has_delivered = match own.as_deref() {
                _ if is_done => return job.finish(),
                Some(perform) if !batch.is_empty() => {
                    perform(batch, &mut deliver).map(|()| true)?
                }
                _ => performer.step(batch, &mut deliver)?,
            };
            if !has_delivered && !has_replayed {
                return job.finish();
            }
        }
    }
}

/// Does `operations` in no particular order, and hands each outcome to `deliver` as it arrives.
///
/// A read from S3 fails with `Changed` unless the object still has the ETag that is its token.
/// `deliver` runs on the calling thread. If it fails, the remaining operations are given up.
pub fn perform_all(
    mut operations: Vec<Operation>,
    mut deliver: impl FnMut(&Operation, Result<Bytes>) -> Result<()>,
) -> Result<()> {
    let mut performer = Performer::default();
    while performer.step(std::mem::take(&mut operations), &mut deliver)? {}
    Ok(())
}

/// Takes the outcome of one operation.
pub type Deliver<'a> = dyn FnMut(&Operation, Result<Bytes>) -> Result<()> + 'a;

/// Does a batch of operations and delivers every outcome, as [`perform_all`] does.
pub type Perform = dyn Fn(Vec<Operation>, &mut Deliver<'_>) -> Result<()> + Send + Sync;

/// The operations on S3 that are not yet done. Dropping it gives them up.
#[derive(Default)]
struct Performer {
    waiting: VecDeque<Operation>,
    running: JoinSet<(Operation, Result<Bytes>)>,
    running_bytes: u64,
}

impl Performer {
    /// Takes on `batch` and delivers at least one outcome. It gives false if there was none left.
    fn step(&mut self, mut batch: Vec<Operation>, deliver: &mut Deliver<'_>) -> Result<bool> {
        let (whole, ranges): (Vec<_>, Vec<_>) = batch
            .extract_if(.., |operation| is_on_s3(operation))
            .partition(|operation| matches!(operation.action, Action::ReadAll { .. }));
        self.waiting.extend(ranges);
        while self.running.len() < IN_FLIGHT
            && self.running_bytes < IN_FLIGHT_BYTES
            && let Some(operation) = self.waiting.pop_front()
        {
            self.running_bytes += weight(&operation);
            let buffer = Bucket::buffer_for(&operation)?;
            let request = async move {
                let outcome = perform_on_s3(&operation, buffer).await;
                (operation, outcome)
            };
            self.running.spawn_on(request, runtime()?.handle());
        }
        if !batch.is_empty() || !whole.is_empty() {
            // Only its reply tells the size of a whole object, so this thread reads that itself.
            for operation in &whole {
                let outcome = wait(async { Ok(perform_on_s3(operation, Vec::new()).await) })?;
                deliver(operation, outcome)?;
            }
            return perform_locally(&batch, deliver).map(|()| true);
        }
        if self.running.is_empty() {
            return Ok(false);
        }
        let done = wait(async { Ok(self.running.join_next().await) })?.and_then(|done| done.ok());
        let (operation, outcome) =
            done.ok_or_else(|| error!(Internal, "a request to S3 panicked"))?;
        self.running_bytes -= weight(&operation);
        deliver(&operation, outcome).map(|()| true)
    }
}

async fn perform_on_s3(operation: &Operation, buffer: Vec<u8>) -> Result<Bytes> {
    let url = from_bytes(&operation.object.path);
    let (bucket, key) = s3::locate(url).map_err(|error| error.at(url))?;
    bucket.perform(&key, operation, buffer).await.map_err(|error| error.at(url))
}

/// The tail that a caller opened is read through its own source, which is pinned to its version.
fn is_on_s3(Operation { object, .. }: &Operation) -> bool {
    s3::is_url(from_bytes(&object.path)) && !(object.has_source() && object.token.is_empty())
}

fn weight(operation: &Operation) -> u64 {
    match &operation.action {
        Action::Read(range) => range.end.saturating_sub(range.start).min(IN_FLIGHT_BYTES),
        _ => 0,
    }
}

fn perform_locally(batch: &[Operation], deliver: &mut Deliver<'_>) -> Result<()> {
    let helpers = match batch.len() / OPERATIONS_PER_THREAD {
        0 => 0,
        most => most.min(cores() - 1),
    };
    let next = AtomicUsize::new(0);
    let perform_next = || batch.get(next.fetch_add(1, Relaxed)).map(|it| (it, table::perform(it)));
    thread::scope(|scope| {
        // The helpers stop when `outcomes` is dropped, as it is when `deliver` fails.
        let (sender, outcomes) = mpsc::sync_channel(BATCH);
        for sender in vec![sender; helpers] {
            let help = move || while perform_next().is_some_and(|it| sender.send(it).is_ok()) {};
            // Without the thread, the others take its share.
            let _ = thread::Builder::new().spawn_scoped(scope, help);
        }
        while let Some((operation, outcome)) =
            outcomes.try_recv().ok().or_else(perform_next).or_else(|| outcomes.recv().ok())
        {
            deliver(operation, outcome)?;
        }
        Ok(())
    })
}
