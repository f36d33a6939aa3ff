//! The allocator of these tests. For each thread it counts memory, and fails a chosen allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::{Cell, RefCell};

/// The tests fail allocations of more than this size. That is below the size that `docs/limits.md` names,
/// so that their inputs can be small.
pub const LARGE: usize = 32 << 10;

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

thread_local! {
    static LIVE: Cell<isize> = const { Cell::new(0) };
    static PEAK: Cell<isize> = const { Cell::new(0) };
    /// How many large allocations succeed before one fails, if one is to fail.
    static UNTIL_FAILURE: Cell<Option<usize>> = const { Cell::new(None) };
    /// The sizes of the large allocations so far, each with how often it came.
    static SIZES: RefCell<[(usize, usize); 256]> = const { RefCell::new([(0, 0); 256]) };
}

/// Whether the work has made many large allocations of just this size. They are the rounds of a loop,
/// and failing every one would take the square of the time.
fn is_repetition(size: usize) -> bool {
    SIZES.with_borrow_mut(|sizes| {
        let place = sizes.iter_mut().find(|(known, count)| *known == size || *count == 0);
        place.is_some_and(|place| {
            *place = (size, place.1 + 1);
            place.1 > 8
        })
    })
}

/// Counts a block that changes from `old` to `new` bytes, unless this is the allocation that fails.
fn admit(old: usize, new: usize) -> bool {
    if new > LARGE
        && UNTIL_FAILURE.get().is_some()
        && !is_repetition(new)
        && let Some(left) = UNTIL_FAILURE.take()
    {
        UNTIL_FAILURE.set(left.checked_sub(1));
        if left == 0 {
            return false;
        }
    }
    LIVE.set(LIVE.get() + new as isize - old as isize);
    PEAK.set(PEAK.get().max(LIVE.get()));
    true
}

// SAFETY: every call is passed on to the system's allocator, or fails.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        if admit(0, layout.size()) { unsafe { System.alloc(layout) } } else { std::ptr::null_mut() }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        match admit(0, layout.size()) {
            // SAFETY: the caller's promise.
            true => unsafe { System.alloc_zeroed(layout) },
            false => std::ptr::null_mut(),
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match admit(layout.size(), size) {
            // SAFETY: the caller's promise.
            true => unsafe { System.realloc(block, layout, size) },
            false => std::ptr::null_mut(),
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        admit(layout.size(), 0);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Runs `work`, in which one large allocation fails after `until_failure` have succeeded. That counts
/// down, and is `None` once the failure has happened.
pub fn failing<T>(until_failure: &mut Option<usize>, work: impl FnOnce() -> T) -> T {
    UNTIL_FAILURE.set(*until_failure);
    SIZES.with_borrow_mut(|sizes| {
        sizes.iter_mut().take_while(|it| it.1 > 0).for_each(|it| it.1 = 0)
    });
    let result = work();
    *until_failure = UNTIL_FAILURE.take();
    result
}

/// The bytes that this thread has allocated and not freed.
pub fn live() -> isize {
    LIVE.get()
}

/// The result of `work`, and the most memory that it held at one time.
pub fn peak_of<T>(work: impl FnOnce() -> T) -> (T, usize) {
    let before = live();
    PEAK.set(before);
    (work(), (PEAK.get() - before) as usize)
}
