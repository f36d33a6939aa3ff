//! The process's allocator.

/// Has glibc keep up to 16 MiB of freed memory for each thread. Otherwise it gives that of one page
/// of a view back to the kernel, and getting it again for the next takes longer than filling it.
pub fn keep_freed_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes only numbers, and `main` calls this before any other thread exists.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 8 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 16 << 20);
    }
}
