//! Ordered parallel work on threads that end before the call returns.

use std::collections::VecDeque;
use std::ops::ControlFlow::{self, Break, Continue};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use crate::{Result, ensure, error};

pub(crate) const MOST: usize = 64;

/// Checks that a caller's `threads` option is in range.
pub(crate) fn checked(threads: u64) -> Result<usize> {
    ensure!(
        (1..=MOST as u64).contains(&threads),
        InvalidArgument,
        "Threads must be 1 to {MOST}, not {threads}"
    );
    Ok(threads as usize)
}

/// Runs `work` on each job that `next` gives, and hands the outputs to `consume` in job order.
///
/// `threads` counts the calling thread, which alone runs `next` and `consume`, and works whenever
/// `ahead` jobs are unconsumed. Outputs are reused, so `work` overwrites what it finds. The first
/// break or error in job order ends the run.
pub fn in_order<Job: Send, Out: Default + Send>(
    threads: usize,
    ahead: usize,
    mut next: impl FnMut() -> Result<Option<Job>>,
    work: impl Fn(Job, &mut Out) -> Result<()> + Sync,
    mut consume: impl FnMut(&mut Out) -> Result<ControlFlow<()>>,
) -> Result<()> {
    if threads <= 1 {
        let mut out = Out::default();
        while let Some(job) = next()? {
            work(job, &mut out)?;
            if consume(&mut out)?.is_break() {
                break;
            }
        }
        return Ok(());
    }
    let queue = Queue {
        jobs: VecDeque::new(),
        outputs: VecDeque::new(),
        consumed: 0,
        spare: Vec::new(),
        idle: 0,
        open: true,
    };
    let team = Team { queue: Mutex::new(queue), changed: Condvar::new(), work };
    let outcome = thread::scope(|scope| {
        let _closer = Closer(&team);
        for _ in 1..threads {
            // Where the process may not start a thread, the others do its share.
            let _ =
                thread::Builder::new().name("orcmeta".into()).spawn_scoped(scope, || team.help());
        }
        let end = loop {
            let job = match next() {
                Ok(Some(job)) => job,
                end => break end.map(drop),
            };
            if team.lead(Some(job), ahead.max(threads), &mut consume)?.is_break() {
                return Ok(());
            }
        };
        // The jobs before a failure of `next` are finished first, and one of them may end the run.
        if team.lead(None, 0, &mut consume)?.is_break() { Ok(()) } else { end }
    });
    // The error may have been made on another thread.
    outcome.inspect_err(crate::cancel::note)
}

struct Queue<Job, Out> {
    /// Submitted and not yet started; they are the last of `outputs`.
    jobs: VecDeque<Job>,
    /// One entry for each job not yet consumed; `None` until it is done.
    outputs: VecDeque<Option<Result<Out>>>,
    consumed: usize,
    spare: Vec<Out>,
    /// How many threads are waiting. It is counted because a wake-up costs a system call even if
    /// nobody waits.
    idle: usize,
    open: bool,
}

struct Team<Job, Out, Work> {
    queue: Mutex<Queue<Job, Out>>,
    changed: Condvar,
    work: Work,
}

type Locked<'a, Job, Out> = MutexGuard<'a, Queue<Job, Out>>;

impl<Job, Out, Work> Team<Job, Out, Work> {
    fn lock(&self) -> Locked<'_, Job, Out> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn announce(&self, queue: &Queue<Job, Out>) {
        if queue.idle > 0 {
            self.changed.notify_all();
        }
    }
}

impl<Job, Out: Default, Work: Fn(Job, &mut Out) -> Result<()>> Team<Job, Out, Work> {
    /// Queues `job`, then consumes and works until at most `ahead` jobs are unconsumed.
    fn lead(
        &self,
        job: Option<Job>,
        ahead: usize,
        consume: &mut impl FnMut(&mut Out) -> Result<ControlFlow<()>>,
    ) -> Result<ControlFlow<()>> {
        let mut queue = self.lock();
        if let Some(job) = job {
            queue.jobs.push_back(job);
            queue.outputs.push_back(None);
            self.announce(&queue);
        }
        while queue.outputs.len() > ahead {
            let Some(output) = queue.outputs.front_mut().and_then(Option::take) else {
                queue = self.work_or_wait(queue);
                continue;
            };
            queue.outputs.pop_front();
            queue.consumed += 1;
            drop(queue);
            let mut output = output?;
            if consume(&mut output)?.is_break() {
                return Ok(Break(()));
            }
            queue = self.lock();
            queue.spare.push(output);
        }
        Ok(Continue(()))
    }

    fn help(&self) {
        let _closer = Closer(self);
        let mut queue = self.lock();
        while queue.open {
            queue = self.work_or_wait(queue);
        }
    }

    fn work_or_wait<'a>(&'a self, mut queue: Locked<'a, Job, Out>) -> Locked<'a, Job, Out> {
        let number = queue.consumed + queue.outputs.len() - queue.jobs.len();
        let Some(job) = queue.jobs.pop_front() else {
            queue.idle += 1;
            queue = self.changed.wait(queue).unwrap_or_else(PoisonError::into_inner);
            queue.idle -= 1;
            return queue;
        };
        let mut out = queue.spare.pop().unwrap_or_default();
        drop(queue);
        let result = (self.work)(job, &mut out);
        let mut queue = self.lock();
        let place = number - queue.consumed;
        queue.outputs[place] = Some(result.map(|()| out));
        self.announce(&queue);
        queue
    }
}

/// Releases the other threads when one leaves, even by a panic.
struct Closer<'a, Job, Out, Work>(&'a Team<Job, Out, Work>);

impl<Job, Out, Work> Drop for Closer<'_, Job, Out, Work> {
    fn drop(&mut self) {
        let mut queue = self.0.lock();
        queue.open = false;
        if thread::panicking() {
            for output in &mut queue.outputs {
                *output = Some(Err(error!(Internal, "a worker thread panicked")));
            }
        }
        self.0.announce(&queue);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Status;

    fn squares(threads: usize, fail_at: u64, stop_at: usize) -> (Vec<u64>, Result<()>) {
        let (mut jobs, mut seen) = (0..500u64, Vec::new());
        let work = |job: u64, out: &mut u64| {
            ensure!(job != fail_at, Corrupt, "job {job}");
            *out = job * job;
            Ok(())
        };
        let result = in_order(
            threads,
            4,
            || Ok(jobs.next()),
            work,
            |out| {
                seen.push(*out);
                Ok(if seen.len() == stop_at {
                    ControlFlow::Break(())
                } else {
                    ControlFlow::Continue(())
                })
            },
        );
        (seen, result)
    }

    #[test]
    fn outputs_arrive_in_job_order_until_the_end_a_stop_or_an_error() {
        let first = |count: u64| (0..count).map(|n| n * n).collect::<Vec<_>>();
        for threads in [1, 2, 7] {
            assert_eq!(squares(threads, u64::MAX, 0), (first(500), Ok(())));
            assert_eq!(squares(threads, u64::MAX, 33), (first(33), Ok(())));
            let (seen, result) = squares(threads, 77, 0);
            assert_eq!((seen, result.unwrap_err().status()), (first(77), Status::Corrupt));
        }
    }
}
