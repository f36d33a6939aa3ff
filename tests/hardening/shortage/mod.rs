//! Fails each large allocation in turn, in every C call. The call must then give
//! `ORCMETA_OUT_OF_MEMORY`, leak nothing, and in the end give on the same handles what it gives when
//! nothing fails. An allocation that cannot fail aborts the test; `RUST_BACKTRACE=1` shows which.

/// Evaluates the arguments of a C function once, and gives a closure that calls it with them and with
/// the further arguments that are named.
macro_rules! bound {
    ($function:ident($($done:ident)*;) $($more:ident)*) => {
        // SAFETY: the tests pass live handles, and arrays of the lengths that they give.
        move |$($more,)*| unsafe { $function($($done,)* $($more),*) }
    };
    ($function:ident($($done:ident)*; $next:expr $(, $rest:expr)*) $($more:ident)*) => {{
        let argument = $next;
        bound!($function($($done)* argument; $($rest),*) $($more)*)
    }};
}

/// Makes a call that returns a status, and takes `out_error` last.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        attempt(stringify!($function), false, &mut bound!($function(; $($argument),*) error))
    };
}

/// Makes a call that stores a value, and gives that value.
macro_rules! get {
    ($function:ident($($argument:expr),*)) => {{
        let mut out = std::mem::MaybeUninit::uninit();
        call!($function($($argument,)* out.as_mut_ptr()));
        // SAFETY: the call has succeeded.
        unsafe { out.assume_init() }
    }};
}

/// Makes a call that gives a handle, and changes no other.
macro_rules! make {
    ($function:ident($($argument:expr),*)) => {{
        let (mut made, call) = (Handle(null_mut()), bound!($function(; $($argument),*) out error));
        attempt(stringify!($function), true, &mut |error| {
            made = Handle(null_mut());
            call(&raw mut made.0, error)
        });
        made
    }};
}

/// Makes a call that cannot fail.
macro_rules! ask {
    ($function:ident($($argument:expr),*)) => {
        heap::failing(&mut Some(0), bound!($function(; $($argument),*)))
    };
}

mod tables;
mod tails;
mod transfers;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::path::Path;
use std::ptr::null_mut;
use std::sync::{LazyLock, Mutex};

use orcmeta::Status;
use orcmeta::ffi::plan::predicate::{orcmeta_column_key, orcmeta_key};
use orcmeta::ffi::{self, buffer::*, error::*};
use xxhash_rust::xxh3::Xxh3Default;

use crate::heap;

/// So many items of four bytes make a large allocation.
const MANY: usize = heap::LARGE / 4 + 100;

/// The calls in which an allocation has failed.
static SHORT: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());

thread_local! {
    /// Whether allocations are to fail, the calls in which they did, and a hash of the results.
    static RUN: RefCell<(bool, Vec<&'static str>, Xxh3Default)> = RefCell::default();
}

/// Makes `call` until it succeeds, with its first large allocation failing, then its second, and so
/// on. A call may also do without the memory. If it `is_repeatable`, the later ones then fail too.
fn attempt(
    name: &'static str,
    is_repeatable: bool,
    call: &mut dyn FnMut(*mut *mut orcmeta_error) -> Status,
) {
    let (mut number, mut restarts) = (RUN.with_borrow(|run| run.0).then_some(0), 0);
    loop {
        let (mut until_failure, mut error, before) = (number, null_mut(), heap::live());
        let status = heap::failing(&mut until_failure, || call(&mut error));
        let (error, has_failed) = (Handle(error), number.is_some() && until_failure.is_none());
        // SAFETY: the message lives as long as its error.
        let message = unsafe { CStr::from_ptr(orcmeta_error_message(error.0)) };
        assert!(
            status == Status::Ok || has_failed && status == Status::OutOfMemory,
            "{name}: {message:?}"
        );
        drop(error);
        if has_failed {
            note_shortage(name);
        }
        if status == Status::Ok && !(has_failed && is_repeatable) {
            return;
        }
        // What a handle has kept is not allocated again, which changes the numbers of the rest.
        let has_kept = status != Status::Ok && heap::live() > before + heap::LARGE as isize / 2;
        (number, restarts) =
            if has_kept { (Some(0), restarts + 1) } else { (number.map(|it| it + 1), restarts) };
        assert!(restarts < 50, "{name} keeps more memory each time that it fails");
    }
}

fn note_shortage(name: &'static str) {
    RUN.with_borrow_mut(|(_, names, _)| {
        if !names.contains(&name) {
            names.push(name);
        }
    });
}

/// Adds a result to those that must not depend on failures.
fn see(result: &[u8]) {
    RUN.with_borrow_mut(|run| run.2.update(result));
}

/// Runs `calls` without failures and with them.
fn check(calls: &dyn Fn()) {
    let results = [false, true].map(|fails| {
        RUN.set((fails, Vec::with_capacity(200), Xxh3Default::new()));
        let before = heap::live();
        calls();
        assert_eq!(heap::live(), before, "memory has leaked");
        let (_, names, results) = RUN.take();
        SHORT.lock().unwrap().extend(names);

        results.digest()
    });
    assert_eq!(results[0], results[1], "a failure has changed a later result");
}

trait Free: Sized {
    const FREE: unsafe extern "C" fn(*mut Self);
}

macro_rules! handles {
    ($($($module:ident)::+: $($kind:ident $free:ident),+;)+) => {$(
        const _: () = {
            use ffi::$($module)::+::*;
            $(impl Free for $kind {
                const FREE: unsafe extern "C" fn(*mut Self) = $free;
            })+
        };
    )+};
}

handles! {
    buffer: orcmeta_buffer orcmeta_buffer_free;
    compat: orcmeta_compat orcmeta_compat_free;
    error: orcmeta_error orcmeta_error_free;
    source: orcmeta_source orcmeta_source_free;
    plan::aggregate: orcmeta_answer orcmeta_answer_free;
    plan::predicate: orcmeta_predicate orcmeta_predicate_free;
    plan::prune: orcmeta_pruning orcmeta_pruning_free;
    plan::split: orcmeta_split orcmeta_split_free;
    plan::splits: orcmeta_splits orcmeta_splits_free, orcmeta_split_pages orcmeta_split_pages_free,
        orcmeta_split_options orcmeta_split_options_free;
    table::description: orcmeta_table orcmeta_table_free;
    table::index: orcmeta_index_options orcmeta_index_options_free,
        orcmeta_index_report orcmeta_index_report_free;
    table::job: orcmeta_job orcmeta_job_free;
    table::plan: orcmeta_plan orcmeta_plan_free;
    table::query: orcmeta_query orcmeta_query_free;
    tail::cache: orcmeta_cache orcmeta_cache_free;
    tail::open: orcmeta_tail orcmeta_tail_free;
    tail::request: orcmeta_request orcmeta_request_free;
    tail::schema: orcmeta_schema orcmeta_schema_free;
    tail::statistics: orcmeta_statistics orcmeta_statistics_free;
    tail::stored: orcmeta_stored_statistics orcmeta_stored_statistics_free;
    tail::user_metadata: orcmeta_user_metadata orcmeta_user_metadata_free;
    transfer::assembler: orcmeta_assembler orcmeta_assembler_free;
    transfer::description: orcmeta_chunk_cursor orcmeta_chunk_cursor_free;
    transfer::events: orcmeta_events orcmeta_events_free;
    transfer::options: orcmeta_sender_options orcmeta_sender_options_free;
    transfer::receiver: orcmeta_receiver orcmeta_receiver_free, orcmeta_payload orcmeta_payload_free;
    transfer::sender: orcmeta_sender orcmeta_sender_free;
    wire::joiner: orcmeta_joiner orcmeta_joiner_free;
    wire::pager: orcmeta_pager orcmeta_pager_free;
}

struct Handle<T: Free>(*mut T);

impl<T: Free> Drop for Handle<T> {
    fn drop(&mut self) {
        // SAFETY: it holds NULL or a live handle.
        unsafe { T::FREE(self.0) }
    }
}

impl Handle<orcmeta_buffer> {
    /// The contents, which count as a result.
    fn bytes(&self) -> orcmeta_bytes {
        let bytes = ask!(orcmeta_buffer_bytes(self.0));
        see(slice(&bytes));
        bytes
    }
}

fn bytes(slice: &[u8]) -> orcmeta_bytes {
    slice.into()
}

fn slice(bytes: &orcmeta_bytes) -> &[u8] {
    // SAFETY: the tests keep the owner of the bytes alive.
    unsafe { bytes.get("bytes") }.unwrap()
}

fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_encoded_bytes()).unwrap()
}

fn key(kind: orcmeta_key, number: usize, text: &[u8]) -> orcmeta_column_key {
    orcmeta_column_key { kind: kind as u32, number: number as u32, text: text.into() }
}

/// A cursor or a checkpoint with a large field that no release knows.
fn padded(sealed: orcmeta_bytes) -> Vec<u8> {
    let (body, trailer) = slice(&sealed).split_last_chunk::<9>().unwrap();
    let body = [body, &crate::common::craft::field(100, noise(heap::LARGE))].concat();
    [&body[..], &trailer[..1], &xxhash_rust::xxh3::xxh3_64(&body).to_le_bytes()].concat()
}

/// Text that hardly compresses.
fn noise(length: usize) -> &'static [u8] {
    static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let mut random = fastrand::Rng::with_seed(1);
        (0..64 * MANY).map(|_| random.alphanumeric() as u8).collect()
    });
    &NOISE[..length]
}

/// The calls that allocate nothing large.
const SMALL: &str = include_str!("small_calls.txt");

#[test]
fn every_large_allocation_of_every_c_call_may_fail() {
    // This makes it before any memory is counted.
    noise(0);
    std::thread::scope(|scope| {
        for part in [tails::check_all, tables::check_all, transfers::check_all] {
            scope.spawn(part);
        }
    });
    let header = include_str!("../../../include/orcmeta.h");
    let declarations = header
        .lines()
        .filter(|line| line.starts_with(char::is_alphabetic) && !line.starts_with("typedef"));
    let names = declarations.filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next());
    let exported: BTreeSet<_> = names.filter(|name| name.starts_with("orcmeta_")).collect();
    let small = Vec::from_iter(
        SMALL.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace),
    );
    let is_small =
        |name: &&str| small.iter().any(|end| name == end || name.ends_with(&format!("_{end}")));
    let short = SHORT.lock().unwrap();
    assert!(short.is_subset(&exported), "the header was misread");
    let wrong =
        Vec::from_iter(exported.iter().filter(|name| short.contains(*name) == is_small(name)));
    assert!(
        wrong.is_empty(),
        "each must either meet a failure here or be in small_calls.txt: {wrong:#?}"
    );
}
