//! The native methods that drive a job: Java takes its operations in batches, and gives the answers
//! back one by one.

use bytes::Bytes;
use orcmeta::table::index::Progress;
use orcmeta::table::{Action, Job, Operation, perform};
use orcmeta::{Error, Result, Status, error};

use crate::array::Array;
use crate::boundary::{Exclusive, Handle};
use crate::jvm::{Buffer, Global};
use crate::pack::Packer;

/// A job of any kind of result.
trait AnyJob: Send {
    fn next(&mut self, max: usize) -> Result<Vec<Operation>>;
    fn answer(&mut self, id: u64, outcome: Result<Bytes>) -> Result<()>;
    fn is_done(&self) -> bool;
    fn finish(self: Box<Self>) -> Result<Packer>;
}

impl<T: Send, F: FnOnce(&mut Packer, T) + Send> AnyJob for (Job<T>, F) {
    fn next(&mut self, max: usize) -> Result<Vec<Operation>> {
        self.0.next(max)
    }

    fn answer(&mut self, id: u64, outcome: Result<Bytes>) -> Result<()> {
        self.0.answer(id, outcome)
    }

    fn is_done(&self) -> bool {
        self.0.is_done()
    }

    fn finish(self: Box<Self>) -> Result<Packer> {
        let (result, pack) = (self.0.finish()?, self.1);
        Ok(Packer::with(|out| pack(out, result)))
    }
}

pub struct HeldJob {
    /// `None` once it has given its result.
    job: Exclusive<Option<Box<dyn AnyJob>>>,
    /// Other threads read this while the job runs.
    progress: Progress,
}

impl HeldJob {
    /// Holds `job`, whose result `pack` will write for Java.
    pub fn handle<T: Send + 'static>(
        job: Job<T>,
        progress: Progress,
        pack: impl FnOnce(&mut Packer, T) + Send + 'static,
    ) -> Handle {
        Handle::new(Self { job: Exclusive::new(Some(Box::new((job, pack)))), progress })
    }

    fn with<T>(&self, call: impl FnOnce(&mut dyn AnyJob) -> Result<T>) -> Result<T> {
        call(self.job.get()?.as_deref_mut().ok_or_else(finished)?)
    }
}

fn finished() -> Error {
    error!(InvalidArgument, "the job has given its result already")
}

/// At most `max` operations for Java. Reads of a tail that the caller opened are done here, since
/// only the library knows that tail's source.
fn next_for_java(job: &mut dyn AnyJob, max: usize) -> Result<Vec<Operation>> {
    let mut for_java = Vec::new();
    loop {
        let (ours, theirs): (Vec<_>, Vec<_>) =
            job.next(max - for_java.len())?.into_iter().partition(|it| it.object.has_source());
        for_java.extend(theirs);
        if ours.is_empty() {
            return Ok(for_java);
        }
        ours.iter().try_for_each(|operation| job.answer(operation.id, perform(operation)))?;
    }
}

/// The kinds are numbered as `Operation.Kind` is.
fn pack_operation(out: &mut Packer, Operation { id, object, action }: Operation) {
    let (kind, range, content) = match action {
        Action::Read(range) => (0, range, Bytes::new()),
        Action::ReadAll { limit } => (1, 0..limit, Bytes::new()),
        Action::Write(content) => (2, 0..content.len() as u64, content),
        Action::Delete => (3, 0..0, Bytes::new()),
        Action::List => (4, 0..0, Bytes::new()),
    };
    out.numbers([id, kind, range.start, range.end])
        .bytes(object.path)
        .bytes(object.token)
        .optional(object.file, |out, file| _ = out.number(file))
        .bytes(content);
}

/// The bytes of a direct buffer, which stays alive for as long as the library uses them.
struct HandedOver {
    bytes: &'static [u8],
    _buffer: Global,
}

impl AsRef<[u8]> for HandedOver {
    fn as_ref(&self) -> &[u8] {
        self.bytes
    }
}

natives! {
    fn jobNext(_, held: &HeldJob, max: u32) -> Packer {
        let operations = held.with(|job| next_for_java(job, max as usize))?;
        Ok(Packer::with(|out| _ = out.list(operations, pack_operation)))
    }

    fn jobAnswer(env, held: &HeldJob, id: u64, array: Array, direct: Buffer, offset: u32, length: u32, keep: bool) -> () {
        // SAFETY: the bytes are copied here, or else the global reference keeps their buffer alive,
        // which the caller of `Job.handOver` has promised neither to change nor to free.
        let bytes = match unsafe { env.region(array, direct, offset, length) }? {
            std::borrow::Cow::Borrowed(bytes) if keep => {
                Bytes::from_owner(HandedOver { bytes, _buffer: env.keep(direct.0)? })
            }
            bytes => bytes.into_owned().into(),
        };
        held.with(|job| job.answer(id, Ok(bytes)))
    }

    fn jobFail(_, held: &HeldJob, id: u64, status: i32, message: Vec<u8>) -> () {
        let status = [Status::NotFound, Status::Changed].into_iter().find(|&it| it as i32 == status);
        let error = Error::new(status.unwrap_or(Status::Io), String::from_utf8_lossy(&message));
        held.with(|job| job.answer(id, Err(error)))
    }

    fn jobIsDone(_, held: &HeldJob) -> bool {
        Ok(held.job.get()?.as_ref().is_none_or(|job| job.is_done()))
    }

    fn jobRunLocally(_, held: &HeldJob) -> () {
        held.with(|job| {
            while let Some(operation) = job.next(1)?.pop() {
                job.answer(operation.id, perform(&operation))?;
            }
            Ok(())
        })
    }

    fn jobFinish(_, held: &HeldJob) -> Packer {
        held.with(|job| job.next(0))?;
        let incomplete = || error!(Incomplete, "the job still needs answers to its operations");
        held.job.get()?.take_if(|job| job.is_done()).ok_or_else(incomplete)?.finish()
    }

    fn jobProgress(_, held: &HeldJob) -> Packer {
        let (read, to_read) = held.progress.files();
        Ok(Packer::with(|out| _ = out.numbers([read, to_read])))
    }
}
