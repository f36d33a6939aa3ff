//! The threads that talk to the network, and how blocking code waits for them.

use std::cell::RefCell;
use std::error::Error as StdError;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};

use once_cell::race::OnceBox;
use orcmeta::{Error, Result, error};
use tokio::runtime::{Builder, Runtime};
use tokio_util::sync::CancellationToken;

/// A value of which each process has its own.
///
/// A child of `fork` has none of its parent's threads, shares its sockets, and may find a lock held
/// for good. So it starts from a new value, and neither uses nor drops the one that it inherited.
pub(crate) struct PerProcess<T>(OnceBox<Owned<T>>);

struct Owned<T> {
    process: u32,
    value: T,
    /// That of a descendant. Setting it takes no lock, so a `fork` at any moment leaves it usable.
    next: PerProcess<T>,
}

impl<T: Default> PerProcess<T> {
    pub const fn new() -> Self {
        Self(OnceBox::new())
    }

    pub fn get(&self) -> &T {
        let process = std::process::id();
        let fresh = || Box::new(Owned { process, value: T::default(), next: Self::new() });
        let owned = self.0.get_or_init(fresh);
        // An ancestor that has ended may have had this process's id, so only the last entry counts.
        let is_own = owned.process == process && owned.next.0.get().is_none();
        if is_own { &owned.value } else { owned.next.get() }
    }
}

/// The process's one runtime, started on first use.
pub fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: PerProcess<OnceLock<Result<Runtime>>> = PerProcess::new();
    let runtime = RUNTIME.get().get_or_init(|| {
        // ring has no post-quantum key exchange, but unlike aws-lc it builds in seconds.
        #[allow(deprecated)]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let runtime = Builder::new_multi_thread().enable_all().build();
        runtime.map_err(|cause| Error::io("cannot start the network threads", &cause))
    });
    runtime.as_ref().map_err(Error::clone)
}

/// How many threads can compute at once.
pub fn cores() -> usize {
    // Counting them takes a dozen system calls.
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

thread_local! {
    static INTERRUPT: RefCell<Interrupt> = RefCell::default();
}

/// Lets one thread end another's work, when nobody wants the result any more.
#[derive(Clone, Default)]
pub struct Interrupt {
    token: CancellationToken,
    is_raised_from_within: Arc<AtomicBool>,
}

impl Interrupt {
    /// Runs `work`. When this interrupt is raised, its waits for the network fail at once with
    /// `Cancelled`, and its calls of the library soon after.
    pub fn watch<T>(self, work: impl FnOnce() -> T) -> T {
        struct Restore(Interrupt);
        impl Drop for Restore {
            fn drop(&mut self) {
                INTERRUPT.set(self.0.clone());
            }
        }
        let _restore = Restore(INTERRUPT.replace(self.clone()));
        orcmeta::cancellable(&|| self.is_raised(), work)
    }

    /// Fails if the interrupt that this thread watches has been raised. Long work that never waits
    /// for the network calls it now and then.
    pub fn check() -> Result<()> {
        if INTERRUPT.with_borrow(Self::is_raised) { Err(given_up()) } else { Ok(()) }
    }

    fn is_raised(&self) -> bool {
        self.is_raised_from_within.load(Relaxed) || self.token.is_cancelled()
    }

    /// Raises the interrupt on the thread that watches it. It wakes nobody, so even an allocator may
    /// call it.
    pub fn raise_from_within(&self) {
        self.is_raised_from_within.store(true, Relaxed);
    }

    /// A guard that raises the interrupt when it is dropped.
    pub fn raise_on_drop(&self) -> impl Send + use<> {
        self.token.clone().drop_guard()
    }
}

/// Blocks until `work` is done or this thread's [`Interrupt`] is raised.
pub(crate) fn wait<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    Interrupt::check()?;
    let token = INTERRUPT.with_borrow(|it| it.token.clone());
    let done = runtime()?.block_on(token.run_until_cancelled(work));
    done.unwrap_or_else(|| Err(given_up()))
}

fn given_up() -> Error {
    error!(Cancelled, "the work was given up, because its caller has gone")
}

/// An error's text, followed by its first cause if that adds to it.
pub fn describe(error: &(dyn StdError + 'static)) -> String {
    let text = error.to_string();
    match std::iter::successors(error.source(), |&cause| cause.source()).last() {
        Some(cause) if !text.contains(&cause.to_string()) => format!("{text}: {cause}"),
        _ => text,
    }
}
