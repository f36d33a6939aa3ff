//! How the library is called from Python: without the GIL, open to Ctrl-C, and with Python's
//! exceptions.

use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use orcmeta::{Error, Result, error};
use orcmeta_lake::{IndexPlace, Interrupt, PlanError};
use pyo3::prelude::*;

/// How long a signal may wait for its handler.
const SIGNAL_PAUSE: Duration = Duration::from_millis(20);

/// The exception for a failure, which `orcmeta._errors` chooses.
pub fn raise(failure: impl Into<PlanError>) -> PyErr {
    let failure = failure.into();
    let (is_query, error) = (matches!(failure, PlanError::Query(_)), Error::from(failure));
    let status = match error.status() {
        _ if is_query => "Query".to_owned(),
        _ if error.is_denied() => "Denied".to_owned(),
        status => format!("{status:?}"),
    };
    let path = error.path().map(|path| path.as_os_str());
    let details = (status, error.to_string(), error.reason(), path);
    Python::attach(|py| {
        let made =
            py.import("orcmeta._errors").and_then(|it| it.call_method1("of_status", details));
        made.map_or_else(|cause| cause, PyErr::from_value)
    })
}

/// Does `work` on a thread of its own, while this one runs Python's signal handlers. If one of them
/// raises, the work is interrupted and left to end by itself.
pub fn interruptibly<T: Send + 'static, E: Into<PlanError> + Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&Interrupt) -> std::result::Result<T, E> + Send + 'static,
) -> PyResult<T> {
    let (interrupt, (sender, mut outcome)) = (Interrupt::default(), mpsc::channel());
    let _interrupt_on_return = interrupt.raise_on_drop();
    let watched = move || _ = sender.send(interrupt.clone().watch(|| work(&interrupt)));
    thread::Builder::new().spawn(watched)?;
    loop {
        let outcome = &mut outcome;
        match py.detach(move || outcome.recv_timeout(SIGNAL_PAUSE)) {
            Ok(done) => return done.map_err(raise),
            Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            Err(RecvTimeoutError::Disconnected) => return Err(raise(panicked())),
        }
    }
}

fn panicked() -> Error {
    error!(Internal, "a thread of orcmeta panicked")
}

/// The results of `work` on each of `items`, in their order, from up to `threads` threads.
pub fn in_parallel<I: Sync, T: Send>(
    items: &[I],
    threads: usize,
    interrupt: &Interrupt,
    work: impl Fn(&I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let next = AtomicUsize::new(0);
    let share = || {
        let places = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        let step = |place: usize| {
            let done = work(&items[place]);
            // After a failure no further item is begun.
            (place, done.inspect_err(|_| next.store(items.len(), Relaxed)))
        };
        places.take_while(|&place| place < items.len()).map(step).collect::<Vec<_>>()
    };
    thread::scope(|scope| {
        // Without a helper, the other threads take its share.
        let help =
            |_| thread::Builder::new().spawn_scoped(scope, || interrupt.clone().watch(share));
        let helpers: Vec<_> = (1..threads.min(items.len())).flat_map(help).collect();
        let mut done = share();
        for helper in helpers {
            done.extend(helper.join().map_err(|_| panicked())?);
        }
        done.sort_unstable_by_key(|(place, _)| *place);
        done.into_iter().map(|(_, result)| result).collect()
    })
}

/// The `index` argument: whether to use the table's own index, or the folder of another.
#[derive(FromPyObject)]
pub enum Index {
    Own(bool),
    At(PathBuf),
}

impl From<Index> for IndexPlace {
    fn from(index: Index) -> Self {
        match index {
            Index::Own(true) => Self::Usual,
            Index::Own(false) => Self::Nowhere,
            Index::At(folder) => Self::At(folder),
        }
    }
}
