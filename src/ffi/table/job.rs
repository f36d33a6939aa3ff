//! Jobs: the work of a plan or an index, and the operations that it asks the caller for.

use std::collections::HashMap;
use std::ffi::{c_char, c_void};
use std::sync::{Mutex, MutexGuard};

use bytes::Bytes;

use crate::ffi::boundary::{borrow, c_string, guard, output, output_array, release, store};
use crate::ffi::buffer::orcmeta_bytes;
use crate::ffi::error::{callback_outcome, callers_error, orcmeta_error};
use crate::ffi::source::{Context, orcmeta_release};
use crate::memory::Gather;
use crate::table::index::{Progress, Report};
use crate::table::{self, Action, Job, Operation, Plan};
use crate::{Result, Status, ensure, error};

/// The `file` of an operation on an index.
pub const ORCMETA_NO_FILE: u32 = 0xffff_ffff;

/// The making of a plan or an index. It names all the operations that it wants now, in any number
/// of files, and takes the answers in any order, so round trips do not grow with the table.
///
/// Either call `orcmeta_job_run`, or loop: take operations with `orcmeta_job_next`, and give each
/// to `orcmeta_job_answer` or `orcmeta_job_fail`, until `orcmeta_job_is_done`. Then take the result
/// with `orcmeta_job_finish_plan` or `orcmeta_job_finish_index`, and free the job.
///
/// Threads may share a job, so answers may come from wherever the reads complete. A call waits
/// while another thread works in the job. Freeing it cancels it, but first stop all that may still
/// answer it or use the bytes of its operations.
///
/// After `ORCMETA_OUT_OF_MEMORY` or `ORCMETA_CANCELLED`, the next call begins the work again. You
/// may still answer the operations that you have taken, but need not.
pub struct orcmeta_job {
    state: Mutex<State>,
    progress: Progress,
}

struct State {
    work: Work,
    /// The operations that the caller has not answered yet, whose bytes it may still be using.
    taken: HashMap<u64, Operation>,
}

pub(super) enum Work {
    Plan(Job<Plan>),
    Index(Job<Report>),
    Part(Job<(Bytes, Report)>),
    /// The result has been taken.
    Finished,
}

/// Evaluates `$call` on the job of any kind in `$work`, or else `$finished`.
macro_rules! on_job {
    ($work:expr, $job:ident => $call:expr, $finished:expr) => {
        match $work {
            Work::Plan($job) => $call,
            Work::Index($job) => $call,
            Work::Part($job) => $call,
            Work::Finished => $finished,
        }
    };
}

impl Work {
    fn next(&mut self, max: usize) -> Result<Vec<Operation>> {
        on_job!(self, job => job.next(max), Ok(Vec::new()))
    }

    fn restart(&mut self) {
        on_job!(self, job => job.restart(), ())
    }

    fn is_done(&self) -> bool {
        on_job!(self, job => job.is_done(), true)
    }

    fn check_done(&self) -> Result<()> {
        ensure!(self.is_done(), Incomplete, "the job still needs answers to its operations");
        Ok(())
    }
}

impl orcmeta_job {
    pub(super) fn new(work: Work, progress: Progress) -> Self {
        Self { state: Mutex::new(State { work, taken: HashMap::new() }), progress }
    }

    fn lock(&self) -> Result<MutexGuard<'_, State>> {
        self.state.lock().map_err(|_| error!(Internal, "an earlier call on this job panicked"))
    }

    fn next(&self, max: usize) -> Result<Vec<Operation>> {
        let mut state = self.lock()?;
        let batch = state.work.next(max)?;
        state.taken.try_reserve(batch.len()).inspect_err(|_| state.work.restart())?;
        state.taken.extend(batch.iter().map(|operation| (operation.id, operation.clone())));
        Ok(batch)
    }

    fn answer(&self, id: u64, outcome: Result<Bytes>) -> Result<()> {
        let mut state = self.lock()?;
        state.taken.remove(&id).ok_or_else(|| not_awaited(id))?;
        on_job!(&mut state.work, job => job.answer(id, outcome), Ok(()))
    }

    /// Forgets operations that never reached the caller. The work begins again, and asks for them anew.
    fn take_back(&self, batch: &[Operation]) {
        if let Ok(mut state) = self.lock() {
            batch.iter().for_each(|operation| _ = state.taken.remove(&operation.id));
            state.work.restart();
        }
    }

    /// Takes out the work, which must be done, and must be of the kind that gives a plan or not.
    pub(super) fn finish(&self, is_plan: bool) -> Result<Work> {
        let work = &mut self.lock()?.work;
        ensure!(!matches!(work, Work::Finished), InvalidArgument, "the job is finished already");
        ensure!(
            matches!(work, Work::Plan(_)) == is_plan,
            InvalidArgument,
            "the job makes {}",
            if is_plan { "an index, not a plan" } else { "a plan, not an index" }
        );
        work.next(0)?;
        work.check_done()?;
        Ok(std::mem::replace(work, Work::Finished))
    }
}

fn not_awaited(id: u64) -> crate::Error {
    error!(InvalidArgument, "operation {id} was never given out, or has been answered")
}

/// What an operation asks for. A plan only reads.
#[repr(u32)]
#[derive(Clone, Copy)]
pub enum orcmeta_action {
    /// Answer with exactly the `length` bytes from `offset`.
    Read = 1,
    /// Answer with the whole object, or fail with `ORCMETA_NOT_FOUND`. No more than `length` bytes
    /// are of use.
    ReadAll = 2,
    /// Replace the object by `data`, so that readers see all of the old or all of the new one.
    /// Answer with no bytes.
    Write = 3,
    /// Remove the object if it is there. Answer with no bytes.
    Delete = 4,
    /// Answer with the names of the objects directly in this folder, hidden ones too, each followed
    /// by a line feed.
    List = 5,
}

/// One thing that a job wants done. Its bytes are valid until it is answered or the job is freed.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct orcmeta_operation {
    /// It goes back with the answer.
    pub id: u64,
    pub action: orcmeta_action,
    /// The data file's number in the table, or `ORCMETA_NO_FILE`.
    pub file: u32,
    /// The data file's path as it was listed, or a path in the index's folder.
    pub path: orcmeta_bytes,
    /// The token that the file was listed with, if any. Pin the read to it, and fail with
    /// `ORCMETA_CHANGED` if the store has another version.
    pub token: orcmeta_bytes,
    pub offset: u64,
    pub length: u64,
    pub data: orcmeta_bytes,
    pub reserved: [u64; 2],
}

impl From<&Operation> for orcmeta_operation {
    fn from(Operation { id, object, action }: &Operation) -> Self {
        use orcmeta_action as A;
        let (action, range, data) = match action {
            Action::Read(range) => (A::Read, range.clone(), None),
            Action::ReadAll { limit } => (A::ReadAll, 0..*limit, None),
            Action::Write(data) => (A::Write, 0..0, Some(&data[..])),
            Action::Delete => (A::Delete, 0..0, None),
            Action::List => (A::List, 0..0, None),
        };
        Self {
            id: *id,
            action,
            file: object.file.unwrap_or(ORCMETA_NO_FILE),
            path: object.path[..].into(),
            token: object.token[..].into(),
            offset: range.start,
            length: range.end - range.start,
            data: data.into(),
            reserved: [0; 2],
        }
    }
}

/// Does a batch of `operations`, best all at once, and answers or fails each of them on `job`
/// before it returns `ORCMETA_OK`. The array is valid only during the call.
///
/// Any other status stops the run, with the error that it may store in `*out_error`, as an
/// `orcmeta_read` does. The status counts as for `orcmeta_error_new`, except that
/// `ORCMETA_CANCELLED` is kept. The next call on the job begins its work again.
pub type orcmeta_perform = Option<
    unsafe extern "C" fn(
        context: *mut c_void,
        job: *const orcmeta_job,
        operations: *const orcmeta_operation,
        operation_count: usize,
        out_error: *mut *mut orcmeta_error,
    ) -> i32,
>;

/// Works as far as the answers so far allow, and fills `out` with operations that it has not given
/// before. If there are none, the job either is done or awaits answers. Once the work has failed,
/// this gives its error: for a data file, the file's path and the message of `orcmeta_job_fail`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_job_next(
    job: *const orcmeta_job,
    out: *mut orcmeta_operation,
    capacity: usize,
    out_count: *mut usize,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (slots, out_count) =
                (output_array(out, capacity, "out")?, output(out_count, "out_count")?);
            let batch = borrow(job, "job")?.next(capacity)?;
            slots.iter_mut().zip(&batch).for_each(|(slot, wanted)| _ = slot.write(wanted.into()));
            out_count.write(batch.len());
            Ok(())
        })
    }
}

/// Answers operation `id` with `bytes`. If `release` is NULL they are copied. Otherwise they are
/// used in place and must stay unchanged until `release(context)` is called, which must not call
/// the job. A plan or a cache may keep them beyond the job. An answer that the job no longer needs
/// is dropped.
///
/// Each operation takes one answer; a second gives `ORCMETA_INVALID_ARGUMENT`. Bytes of the wrong
/// length are accepted here, and count as a read that failed with `ORCMETA_TRUNCATED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_job_answer(
    job: *const orcmeta_job,
    id: u64,
    bytes: orcmeta_bytes,
    release: orcmeta_release,
    context: *mut c_void,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    let context = Context { pointer: context, release };
    // SAFETY: the header's conventions.
    unsafe { guard(out_error, || borrow(job, "job")?.answer(id, Ok(context.lend(bytes)?))) }
}

/// Reports that operation `id` has failed, with a `status` and `message` as for
/// `orcmeta_error_new`. Retry before you call this: a data file that cannot be read fails a plan.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_job_fail(
    job: *const orcmeta_job,
    id: u64,
    status: i32,
    message: *const c_char,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let error = callers_error(status, c_string(message, "message").unwrap_or_default());
            borrow(job, "job")?.answer(id, Err(error))
        })
    }
}

/// Does operation `id` on the local file at its path, or through the source of the file's open
/// tail, and answers it. It serves a table whose index is local and whose files are not, say. It
/// checks no token. If the operation fails, that is its answer, and this call succeeds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_job_answer_locally(
    job: *const orcmeta_job,
    id: u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let job = borrow(job, "job")?;
            let operation = job.lock()?.taken.get(&id).cloned().ok_or_else(|| not_awaited(id))?;
            match table::perform(&operation) {
                Err(error) if error.is_setback() => Err(error),
                outcome => job.answer(id, outcome),
            }
        })
    }
}

/// Says whether the last call of `orcmeta_job_next` or `orcmeta_job_run` ended the work, well or
/// not; true for NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_job_is_done(job: *const orcmeta_job) -> bool {
    // SAFETY: the header's conventions.
    unsafe { job.as_ref() }.and_then(|job| job.lock().ok()).is_none_or(|state| state.work.is_done())
}

/// Runs the job to its end, and hands `perform` each batch of all that the job wants at that time.
/// If `perform` is NULL, every operation is done as by `orcmeta_job_answer_locally`. Operations
/// that are left unanswered give `ORCMETA_INCOMPLETE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_job_run(
    job: *const orcmeta_job,
    perform: orcmeta_perform,
    context: *mut c_void,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions; `batch` outlives the callback.
    unsafe {
        guard(out_error, || {
            let job = borrow(job, "job")?;
            loop {
                let batch = job.next(if perform.is_some() { usize::MAX } else { 1 })?;
                match (batch.first(), perform) {
                    (None, _) => return job.lock()?.work.check_done(),
                    (Some(only), None) => job.answer(only.id, table::perform(only))?,
                    (_, Some(perform)) => {
                        let shown = batch.iter().map(orcmeta_operation::from).try_vec();
                        let shown = shown.inspect_err(|_| job.take_back(&batch))?;
                        let (outcome, code) = callback_outcome(
                            |error| perform(context, job, shown.as_ptr(), shown.len(), error),
                            |code| format!("the perform callback returned {code}"),
                        );
                        if let Err(error) = outcome {
                            job.lock()?.work.restart();
                            ensure!(
                                code != Status::Cancelled as i32,
                                Cancelled,
                                "{}",
                                error.reason()
                            );
                            return Err(error);
                        }
                    }
                }
            }
        })
    }
}

/// Stores how many data files the building of an index has read, and how many it has to. The second
/// is 0 until the old index has been compared with the table, and both stay 0 for a plan. It never
/// waits, so another thread may call it during `orcmeta_job_run`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_job_progress(
    job: *const orcmeta_job,
    out_done: *mut u64,
    out_total: *mut u64,
    out_error: *mut *mut orcmeta_error,
) -> Status {
    // SAFETY: the header's conventions.
    unsafe {
        guard(out_error, || {
            let (done, total) = borrow(job, "job")?.progress.files();
            let out_done = output(out_done, "out_done")?;
            store(out_total, "out_total", total).map(|()| _ = out_done.write(done))
        })
    }
}

/// Frees `job`; NULL is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn orcmeta_job_free(job: *mut orcmeta_job) {
    // SAFETY: the header's conventions.
    unsafe { release(job) }
}
