//! Keeps a few codec contexts for reuse, because creating one costs more than reading a small tail.

use std::sync::Mutex;

use libdeflater::Decompressor;
use zstd::zstd_safe::{CCtx, DCtx};

use crate::{Result, error};

/// One set of contexts, which one caller uses at a time. Each is created when it is first needed.
#[derive(Default)]
pub(crate) struct Contexts {
    pub(crate) deflate: Option<Decompressor>,
    pub(crate) zstd_compressor: Option<CCtx<'static>>,
    pub(crate) zstd_decompressor: Option<DCtx<'static>>,
}

#[repr(align(128))]
struct Slot(Mutex<Option<Contexts>>);

/// Holds at most one set per slot, however many threads call. Nobody ever waits for a lock, so a
/// `fork` while another thread is inside costs the child one slot and nothing else.
static POOL: [Slot; 16] = [const { Slot(Mutex::new(None)) }; 16];

/// Runs `work` on idle contexts, or on fresh ones if all are busy.
pub(crate) fn with_contexts<R>(work: impl FnOnce(&mut Contexts) -> R) -> R {
    // Nothing else refers to the unload hook, so without this a static link would drop it.
    std::hint::black_box(&ON_UNLOAD);
    match POOL.iter().find_map(|slot| slot.0.try_lock().ok()) {
        Some(mut slot) => work(slot.get_or_insert_default()),
        None => work(&mut Contexts::default()),
    }
}

/// The zstd context in `slot`, which is made on first use.
pub(crate) fn zstd_context<T>(slot: &mut Option<T>, create: fn() -> Option<T>) -> Result<&mut T> {
    if slot.is_none() {
        *slot = create();
    }
    slot.as_mut().ok_or_else(|| error!(OutOfMemory, "cannot allocate a zstd context"))
}

/// The loader calls this when the library is unloaded or the process ends. Without it, every
/// `dlclose` would leak the idle contexts.
#[allow(unsafe_code)]
#[used]
#[cfg_attr(target_os = "linux", unsafe(link_section = ".fini_array"))]
static ON_UNLOAD: extern "C" fn() = free_idle_contexts;

extern "C" fn free_idle_contexts() {
    POOL.iter().filter_map(|slot| slot.0.try_lock().ok()).for_each(|mut slot| *slot = None);
}
