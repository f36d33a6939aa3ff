//! The library leaves nothing behind in its host: no memory after `dlclose`, and no advice on the
//! allocator's addresses. Each test runs in a process of its own, because it looks at the whole process.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::ffi::{CString, c_char, c_void};
use std::mem::transmute;
use std::ptr::{null, null_mut};
use std::{env, fs};

use orcmeta::source::Source;

use crate::common::child::{as_child, run_child};
use crate::common::data;

#[test]
fn loading_and_unloading_the_library_leaks_nothing() {
    type Open =
        unsafe extern "C" fn(*const c_char, *const c_void, *mut *mut c_void, *mut c_void) -> i32;
    type Free = unsafe extern "C" fn(*mut c_void);
    if as_child().is_none() {
        return run_child(&env::temp_dir(), None);
    }
    let c_path = |path: std::path::PathBuf| {
        CString::new(path.into_os_string().into_encoded_bytes()).unwrap()
    };
    let library = c_path(env::current_exe().unwrap().with_file_name("liborcmeta.so"));
    let files = ["codec_zstd", "codec_zlib"].map(data).map(c_path);
    // SAFETY: the two functions have these types, and are not used once the library is closed.
    let cycle = || unsafe {
        let handle = libc::dlopen(library.as_ptr(), libc::RTLD_NOW);
        assert!(!handle.is_null());
        let open =
            transmute::<*mut c_void, Open>(libc::dlsym(handle, c"orcmeta_tail_open_path".as_ptr()));
        let free =
            transmute::<*mut c_void, Free>(libc::dlsym(handle, c"orcmeta_tail_free".as_ptr()));
        for file in &files {
            let mut tail = null_mut();
            assert_eq!(open(file.as_ptr(), null(), &mut tail, null_mut()), 0);
            free(tail);
        }
        libc::dlclose(handle);
        assert!(libc::dlopen(library.as_ptr(), libc::RTLD_NOW | libc::RTLD_NOLOAD).is_null());
        libc::mallinfo().uordblks
    };
    // The first cycles fill the loader's and the allocator's own caches.
    let in_use = Vec::from_iter((0..30).map(|_| cycle()));
    assert!(in_use[29] <= in_use[19], "{in_use:?}");
}

#[test]
fn huge_pages_are_asked_for_only_on_a_mapping_that_ends_with_its_block() {
    if as_child().is_none() {
        return run_child(&env::temp_dir(), None);
    }
    let advised = || {
        let maps = fs::read_to_string("/proc/self/smaps").unwrap();
        maps.lines().filter(|line| line.starts_with("VmFlags:") && line.contains(" hg")).count()
    };
    let (file, length) = (tempfile::NamedTempFile::new().unwrap(), 40 << 20);
    file.as_file().set_len(length).unwrap();
    let source = Source::from_path(file.path()).unwrap();
    let read = || source.with_reader(|reader| reader.read(0..length)).unwrap();
    let (before, block) = (advised(), read());
    let has_huge_pages = fs::exists("/sys/kernel/mm/transparent_hugepage").unwrap();
    assert_eq!(advised(), before + usize::from(has_huge_pages));
    drop(block);
    assert_eq!(advised(), before);

    // SAFETY: this only makes `malloc` serve large blocks from memory that it keeps, as jemalloc does.
    unsafe { libc::mallopt(libc::M_MMAP_MAX, 0) };
    let _block = read();
    assert_eq!(advised(), before);
}
