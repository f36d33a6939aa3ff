//! The process's allocator: the system's, with a meter that holds a piece of work to a memory
//! budget.
//!
//! What a call takes cannot be told from its request: a file of a kilobyte may decompress to
//! gigabytes. So the server measures it. Every block ends in a tag that names the work that
//! allocated it, and counts against that work until some thread frees it. No allocation is ever
//! refused, since most code cannot survive that. Work that has outgrown its memory is told to stop
//! instead.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::{AtomicIsize, AtomicU32, Ordering::Relaxed};

/// How many pieces of work can be metered at once.
pub const MAX_METERS: usize = 4096;

/// Names a piece of work. 0 is the tag of blocks that no meter counts.
type Tag = u32;

/// The bytes that one piece of work holds. Each has its own cache line.
#[repr(align(64))]
struct Account {
    tag: AtomicU32,
    bytes: AtomicIsize,
}

static ACCOUNTS: [Account; MAX_METERS] =
    [const { Account { tag: AtomicU32::new(0), bytes: AtomicIsize::new(0) } }; MAX_METERS];

fn account(tag: Tag) -> &'static Account {
    &ACCOUNTS[tag as usize % MAX_METERS]
}

/// Is told how many bytes the work needs, whenever that is more than before. It runs inside the
/// allocator, so it must not allocate, block or panic.
type OnPeak<'a> = dyn Fn(usize) + 'a;

/// The most bytes that a piece of work had at any one time.
#[derive(Clone, Copy, Default)]
pub struct Peaks {
    pub allocated: usize,
    /// With what it shared and what it announced.
    pub needed: usize,
}

struct Meter<'a> {
    tag: Tag,
    /// What it holds of other work's blocks.
    shared: Cell<usize>,
    peaks: Cell<Peaks>,
    on_peak: &'a OnPeak<'a>,
}

thread_local! {
    static METER: Cell<*const Meter<'static>> = const { Cell::new(ptr::null()) };
}

impl Meter<'_> {
    /// Notes that the work has allocated `more` bytes, and that it is about to allocate `announced`.
    fn count(&self, more: usize, announced: usize) {
        let before = account(self.tag).bytes.fetch_add(more as isize, Relaxed);
        let (allocated, old) = (before.max(0) as usize + more, self.peaks.get());
        let needed = old.needed.max(allocated + self.shared.get() + announced);
        self.peaks.set(Peaks { allocated: allocated.max(old.allocated), needed });
        if needed > old.needed {
            (self.on_peak)(needed);
        }
    }
}

impl Drop for Meter<'_> {
    fn drop(&mut self) {
        METER.set(ptr::null());
        account(self.tag).tag.store(0, Relaxed);
    }
}

fn with_meter<T>(work: impl FnOnce(&Meter<'_>) -> T) -> Option<T> {
    // SAFETY: a meter is this thread's only while `metered` keeps it alive.
    unsafe { METER.get().as_ref() }.map(work)
}

/// Runs `work` and measures what it allocates on this thread.
pub fn metered<T>(on_peak: &OnPeak<'_>, work: impl FnOnce() -> T) -> (T, Peaks) {
    static LAST_TAG: AtomicU32 = AtomicU32::new(0);
    let tag = loop {
        let tag = LAST_TAG.fetch_add(1, Relaxed);
        if tag != 0 && account(tag).tag.compare_exchange(0, tag, Relaxed, Relaxed).is_ok() {
            break tag;
        }
    };
    account(tag).bytes.store(0, Relaxed);
    let meter = Meter { tag, shared: Cell::new(0), peaks: Cell::default(), on_peak };
    METER.set(ptr::from_ref(&meter).cast());
    (work(), meter.peaks.get())
}

/// Counts `bytes` that other work allocated against this thread's work, which keeps them in memory.
pub fn count_shared(bytes: usize) {
    with_meter(|meter| {
        meter.shared.set(meter.shared.get() + bytes);
        meter.count(0, 0);
    });
}

/// Tells this thread's meter ahead of time of a step that takes up to `bytes` and cannot be stopped.
pub fn announce(bytes: usize) {
    with_meter(|meter| meter.count(0, bytes));
}

struct Tagging;

#[global_allocator]
static ALLOCATOR: Tagging = Tagging;

/// The layout of a block of `size` bytes and its tag, unless that is too large to exist.
fn with_tag(size: usize, layout: Layout) -> Option<Layout> {
    Layout::from_size_align(size + size_of::<Tag>(), layout.align()).ok()
}

/// Counts a new `block` against this thread's work, and tags it.
///
/// # Safety
/// `block` is null, or has room for a tag after its first `size` bytes.
unsafe fn charge(block: *mut u8, size: usize) -> *mut u8 {
    if !block.is_null() {
        let tag = with_meter(|meter| {
            meter.count(size, 0);
            meter.tag
        });
        // SAFETY: the caller vouches for the room.
        unsafe { block.add(size).cast::<Tag>().write_unaligned(tag.unwrap_or(0)) };
    }
    block
}

/// Takes `size` bytes off the account of the work `tag`, if that is still running.
fn credit(tag: Tag, size: usize) {
    if tag != 0 && account(tag).tag.load(Relaxed) == tag {
        account(tag).bytes.fetch_sub(size as isize, Relaxed);
    }
}

// SAFETY: every block is the system's, with the same alignment and the tag's bytes more. A block that
// exists was allocated with its `with_tag` layout, and has had its tag written.
#[allow(clippy::undocumented_unsafe_blocks, reason = "the comment above covers all four")]
unsafe impl GlobalAlloc for Tagging {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(whole) = with_tag(layout.size(), layout) else { return ptr::null_mut() };
        unsafe { charge(System.alloc(whole), layout.size()) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let Some(whole) = with_tag(layout.size(), layout) else { return ptr::null_mut() };
        unsafe { charge(System.alloc_zeroed(whole), layout.size()) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        let size = layout.size();
        unsafe {
            credit(block.add(size).cast::<Tag>().read_unaligned(), size);
            System.dealloc(block, with_tag(size, layout).unwrap_unchecked());
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let (size, Some(new)) = (layout.size(), with_tag(new_size, layout)) else {
            return ptr::null_mut();
        };
        unsafe {
            let tag = block.add(size).cast::<Tag>().read_unaligned();
            let moved =
                System.realloc(block, with_tag(size, layout).unwrap_unchecked(), new.size());
            if !moved.is_null() {
                credit(tag, size);
            }
            charge(moved, new_size)
        }
    }
}

/// How much freed memory glibc keeps in each of its arenas, which threads share.
pub const KEPT_FREE_BYTES: usize = 16 << 20;

/// Has glibc keep some freed memory. Otherwise it gives that of one page of a view back to the
/// kernel, and getting it again for the next takes longer than filling it.
pub fn keep_freed_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes only numbers, and `main` calls this before any other thread exists.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, KEPT_FREE_BYTES as i32 / 2);
        libc::mallopt(libc::M_TRIM_THRESHOLD, KEPT_FREE_BYTES as i32);
    }
}

/// Bounds the freed memory that all threads together keep. Call it before other threads exist.
#[allow(unused_variables, reason = "only glibc keeps memory for threads")]
pub fn keep_at_most(bytes: usize) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes only numbers.
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, (bytes / KEPT_FREE_BYTES).clamp(1, 256) as i32);
    }
}

/// Gives the kernel the free pages that lie between blocks in use, which glibc otherwise keeps.
pub fn release_free_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes only a number, and any thread may call it.
    unsafe {
        libc::malloc_trim(0);
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;

    use super::*;

    const MIB: usize = 1 << 20;

    fn peak_mib(work: impl FnOnce()) -> usize {
        metered(&|_| {}, work).1.allocated / MIB
    }

    #[test]
    fn a_block_counts_against_the_work_that_allocated_it_until_any_thread_frees_it() {
        let block = |mib| black_box(vec![0u8; mib * MIB]);
        assert_eq!(peak_mib(|| (0..9).for_each(|_| drop(block(2)))), 2);
        let freed_elsewhere = |block| std::thread::spawn(|| drop(block)).join().unwrap();
        assert_eq!(peak_mib(|| (0..9).for_each(|_| freed_elsewhere(block(2)))), 2);
        let (mut blocks, foreign) = (Vec::new(), metered(&|_| {}, || block(5)).0);
        let freeing_gains_nothing = || {
            blocks.push(block(3));
            drop(foreign);
            blocks.push(block(3));
        };
        assert_eq!(peak_mib(freeing_gains_nothing), 6);
        assert_eq!(peak_mib(|| block(1).reserve_exact(3 * MIB)), 4);
    }
}
