//! Runs work on a table while leaving its I/O to the caller.
//!
//! A [`Job`] names every operation that it wants now, in any number of files, and takes the answers
//! in any order. So the round trips of a plan follow its depth and not its size, and an engine's
//! own asynchronous client can do them. [`Job::run`] does them on local files.
//!
//! The work is written as `async` functions that await an [`Io`]. That only lets the compiler build
//! the state machine: there is no runtime, and the work advances within [`Job::next`].

use std::collections::{HashMap, VecDeque};
use std::future::poll_fn;
use std::ops::Range;
use std::pin::Pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Wake, Waker};

use bytes::Bytes;

use super::local::Audience;
use crate::memory::{Gather, reserve};
use crate::source::{FileIdentity, Source};
use crate::{Error, Result, cancel, ensure, error};

/// A data file, or an object of an index.
#[derive(Clone, Default)]
pub struct Object {
    /// A data file's path as it was listed, or the index's folder followed by `/` and a name.
    pub path: Bytes,
    /// The version that the listing gave, such as an ETag, to pin reads to. It may be empty.
    pub token: Bytes,
    /// A data file's number in the table's listing.
    pub file: Option<u32>,
    /// The identity that a local data file was listed with, to pin reads to.
    pub identity: Option<FileIdentity>,
    /// A writer may append to the data file, and that is no change.
    pub is_growing: bool,
    /// The source of a tail that the caller opened, from which [`Job::run`] reads.
    pub(super) source: Option<Source>,
    /// Who may read the object, if [`Job::run`] writes it.
    pub(super) audience: Option<Arc<Audience>>,
}

impl Object {
    /// Whether it is read through the source of a tail that the caller opened.
    pub fn has_source(&self) -> bool {
        self.source.is_some()
    }

    /// The object with this `name` in an index's `folder`.
    pub fn in_folder(folder: &[u8], name: &str) -> Self {
        let folder = folder.strip_suffix(b"/").unwrap_or(folder);
        Self { path: [folder, b"/", name.as_bytes()].concat().into(), ..Self::default() }
    }
}

/// What to do with an [`Object`]. Only the building of an index writes, deletes and lists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Action {
    /// Answer with exactly these bytes.
    Read(Range<u64>),
    /// Answer with the whole object, or fail with `NotFound`. No more than `limit` bytes are of
    /// use.
    ReadAll { limit: u64 },
    /// Replace the object, so that readers see either all of the old or all of the new one.
    Write(Bytes),
    /// Remove the object. It is no failure if it is not there.
    Delete,
    /// Answer with the names of the objects directly in this folder, hidden ones too, each followed
    /// by a line feed. If this fails, what interrupted refreshes left behind is not removed.
    List,
}

/// One thing that a job wants done. Its `id` goes back with the answer.
#[derive(Clone)]
pub struct Operation {
    pub id: u64,
    pub object: Object,
    pub action: Action,
}

/// An operation that has been asked for, until the work has taken its answer.
struct Slot {
    /// The number of bytes that the answer must have, if that is known.
    length: Option<u64>,
    answer: Option<Result<Bytes>>,
    waker: Option<Waker>,
}

#[derive(Default)]
struct Exchange {
    /// Operations that the caller has not been given yet. The latest come first, so that files
    /// which have been begun are finished, and their memory freed, before others are begun.
    wanted: VecDeque<Operation>,
    slots: HashMap<u64, Slot>,
    last_id: u64,
}

/// The side of a job that its work sees. Cheap to clone.
#[derive(Clone, Default)]
pub(super) struct Io(Arc<Mutex<Exchange>>);

impl Io {
    fn lock(&self) -> MutexGuard<'_, Exchange> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Asks for `action` at once, and not only when the result is awaited. So asking for several
    /// and then awaiting each puts all of them in one batch.
    pub(super) fn ask(
        &self,
        object: &Object,
        action: Action,
    ) -> impl Future<Output = Result<Bytes>> + Send + use<> {
        let length = match &action {
            Action::Read(range) => Some(range.end - range.start),
            _ => None,
        };
        let mut exchange = self.lock();
        exchange.last_id += 1;
        let id = exchange.last_id;
        let room = exchange.slots.try_reserve(1).and_then(|()| exchange.wanted.try_reserve(1));
        if room.is_ok() {
            exchange.slots.insert(id, Slot { length, answer: None, waker: None });
            exchange.wanted.push_front(Operation { id, object: object.clone(), action });
        }
        let ticket = room.map(|()| Ticket { io: self.clone(), id }).map_err(Error::from);
        poll_fn(move |context| ticket.as_ref().map_err(Error::clone)?.poll(context))
    }

    /// The bytes of all `ranges`, which are asked for in one batch.
    pub(super) async fn read(&self, object: &Object, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        // Asked for last to first, they reach the caller in the order of the file.
        let ask = |range: &Range<u64>| self.ask(object, Action::Read(range.clone()));
        let (asked, mut answers) = (ranges.iter().rev().map(ask).try_vec()?, Vec::new());
        reserve(&mut answers, asked.len())?;
        for answer in asked.into_iter().rev() {
            answers.push(answer.await?);
        }
        Ok(answers)
    }
}

/// The claim to one answer. Dropping it withdraws the operation, and a late answer is ignored.
struct Ticket {
    io: Io,
    id: u64,
}

impl Ticket {
    fn poll(&self, context: &Context<'_>) -> Poll<Result<Bytes>> {
        let mut exchange = self.io.lock();
        let Some(slot) = exchange.slots.get_mut(&self.id) else { return Poll::Pending };
        slot.waker = Some(context.waker().clone());
        let answer = slot.answer.take().map(|answer| answer.inspect_err(cancel::note));
        answer.map_or(Poll::Pending, Poll::Ready)
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        // The slot may hold the caller's bytes, whose release must not run under the lock.
        let _slot = { self.io.lock().slots.remove(&self.id) };
    }
}

/// Set when polling the work again may advance it.
struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Relaxed);
    }
}

type Work<T> = Pin<Box<dyn Future<Output = Result<T>> + Send>>;

enum State<T> {
    /// The work has not begun, or has been given up and will begin again.
    Idle,
    Working(Work<T>),
    Done(T),
    Failed(Error),
}

/// Work that gives a `T`, and the operations that it still needs. Dropping it cancels it.
///
/// A call that fails with `OutOfMemory` or `Cancelled` frees all that the work held. The next call
/// begins the work again, and answers to earlier operations are dropped.
pub struct Job<T> {
    begin: Box<dyn Fn(Io) -> Work<T> + Send>,
    io: Io,
    woken: Arc<Woken>,
    state: State<T>,
}

impl<T> Job<T> {
    pub(super) fn new<F>(work: impl Fn(Io) -> F + Send + 'static) -> Self
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        Self {
            begin: Box::new(move |io| Box::pin(work(io))),
            io: Io::default(),
            woken: Arc::new(Woken(true.into())),
            state: State::Idle,
        }
    }

    /// Gives up the work so far, unless it is done, for a caller that has lost some operations.
    pub fn restart(&mut self) {
        if !self.is_done() {
            self.state = State::Idle;
            let _withdrawn = std::mem::take(&mut self.io.lock().wanted);
        }
    }

    /// Works as far as the answers so far allow, and gives at most `max` operations that it has not
    /// given before. If there are none, the job either [is done](Job::is_done) or awaits answers.
    pub fn next(&mut self, max: usize) -> Result<Vec<Operation>> {
        self.advance()?;
        let mut exchange = self.io.lock();
        let Exchange { wanted, slots, .. } = &mut *exchange;
        let mut batch = Vec::new();
        reserve(&mut batch, max.min(wanted.len()))?;
        let all = std::iter::from_fn(|| wanted.pop_front());
        batch.extend(all.filter(|operation| slots.contains_key(&operation.id)).take(max));
        Ok(batch)
    }

    fn advance(&mut self) -> Result<()> {
        if let State::Idle = self.state {
            self.state = State::Working((self.begin)(self.io.clone()));
            self.woken.0.store(true, Relaxed);
        }
        let waker = Waker::from(self.woken.clone());
        while let State::Working(work) = &mut self.state
            && self.woken.0.swap(false, Relaxed)
        {
            let poll = || match cancel::check()
                .map(|()| work.as_mut().poll(&mut Context::from_waker(&waker)))?
            {
                Poll::Ready(result) => result.map(Some),
                Poll::Pending => Ok(None),
            };
            match cancel::without_setbacks(poll) {
                Ok(None) => {}
                Ok(Some(result)) => self.state = State::Done(result),
                Err(error) if error.is_setback() => {
                    self.restart();
                    return Err(error);
                }
                Err(error) => self.state = State::Failed(error),
            }
        }
        match &self.state {
            State::Failed(error) => Err(error.clone()),
            _ => Ok(()),
        }
    }

    /// Takes the outcome of operation `id`, without copying its bytes. A write or a deletion that
    /// succeeded is answered with no bytes. An error goes to the work, which for a data file fails
    /// the job with that error's message and the file's path.
    pub fn answer(&mut self, id: u64, outcome: Result<Bytes>) -> Result<()> {
        let mut exchange = self.io.lock();
        ensure!(
            (1..=exchange.last_id).contains(&id),
            InvalidArgument,
            "there is no operation {id}"
        );
        let Some(slot) = exchange.slots.get_mut(&id).filter(|slot| slot.answer.is_none()) else {
            return Ok(());
        };
        slot.answer = Some(match (&outcome, slot.length) {
            (Ok(bytes), Some(length)) if bytes.len() as u64 != length => Err(error!(
                Truncated,
                "{length} bytes were asked for, but {} supplied",
                bytes.len()
            )),
            _ => outcome.clone(),
        });
        let waker = slot.waker.take();
        drop(exchange);
        waker.into_iter().for_each(Waker::wake);
        Ok(())
    }

    /// Whether the last call of [`Job::next`] ended the work.
    pub fn is_done(&self) -> bool {
        matches!(self.state, State::Done(_) | State::Failed(_))
    }

    /// The result. Fails with `Incomplete` while operations are still unanswered.
    pub fn finish(mut self) -> Result<T> {
        self.advance()?;
        match self.state {
            State::Done(result) => Ok(result),
            _ => Err(error!(Incomplete, "the job still needs answers to its operations")),
        }
    }

    /// Finishes the job by having `perform` do its operations, one after another.
    pub fn run_with(mut self, mut perform: impl FnMut(&Operation) -> Result<Bytes>) -> Result<T> {
        while let Some(operation) = self.next(1)?.pop() {
            self.answer(operation.id, perform(&operation))?;
        }
        self.finish()
    }

    /// Finishes the job on local files, and through the sources of tails that the caller opened.
    pub fn run(self) -> Result<T> {
        self.run_with(super::local::perform)
    }
}
