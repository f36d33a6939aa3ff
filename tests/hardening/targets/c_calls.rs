//! Any bytes as a sequence of C calls: handles made, used, passed as NULL and freed in any order.

use std::hint::black_box;
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use orcmeta::Status;
use orcmeta::ffi::plan::{predicate::*, prune::*, split::*, splits::*};
use orcmeta::ffi::table::{description::*, job::*, plan::*, query::*};
use orcmeta::ffi::tail::{arrow::*, cache::*, open::*, options::*, request::*, schema::*};
use orcmeta::ffi::tail::{statistics::*, stripes::*, summary::*};
use orcmeta::ffi::transfer::{assembler::*, commits::*, events::*, receiver::*, sender::*};
use orcmeta::ffi::wire::{joiner::*, pager::*, shipment::*, table::*};
use orcmeta::ffi::{buffer::*, error::*, source::*};
use orcmeta::table::listing::ListedFile;

use super::SAMPLE_FILE;

/// Up to three handles of one kind.
struct Handles<T>([*mut T; 3], unsafe extern "C" fn(*mut T));

impl<T> Handles<T> {
    fn new(free: unsafe extern "C" fn(*mut T)) -> Self {
        Self([null_mut(); 3], free)
    }

    /// Frees the handle in a slot, which others may have been made from, and keeps this one there.
    fn put(&mut self, slot: u8, handle: *mut T) {
        // SAFETY: a slot holds NULL or a live handle of this kind.
        unsafe { (self.1)(std::mem::replace(&mut self.0[usize::from(slot) % 3], handle)) }
    }
}

impl<T> Drop for Handles<T> {
    fn drop(&mut self) {
        (0..3).for_each(|slot| self.put(slot, null_mut()));
    }
}

/// Reads every byte, so that a sanitizer sees a dangling pointer.
fn copy(bytes: orcmeta_bytes) -> Vec<u8> {
    // SAFETY: what the library lends is readable while its handle lives.
    black_box(unsafe { bytes.get("bytes") }.unwrap().to_vec())
}

pub fn c_calls(data: &[u8]) {
    let (mut tails, mut options, mut requests) = (
        Handles::new(orcmeta_tail_free),
        Handles::new(orcmeta_options_free),
        Handles::new(orcmeta_request_free),
    );
    let (mut schemas, mut tables, mut caches) = (
        Handles::new(orcmeta_schema_free),
        Handles::new(orcmeta_statistics_free),
        Handles::new(orcmeta_cache_free),
    );
    let (mut senders, mut receivers, mut payloads) = (
        Handles::new(orcmeta_sender_free),
        Handles::new(orcmeta_receiver_free),
        Handles::new(orcmeta_payload_free),
    );
    let (mut pagers, mut joiners, mut plans) = (
        Handles::new(orcmeta_pager_free),
        Handles::new(orcmeta_joiner_free),
        Handles::new(orcmeta_splits_free),
    );
    let (mut splits, mut assemblers, mut batches) = (
        Handles::new(orcmeta_split_free),
        Handles::new(orcmeta_assembler_free),
        Handles::new(orcmeta_events_free),
    );
    let (mut sources, mut buffers) =
        (Handles::new(orcmeta_source_free), Handles::new(orcmeta_buffer_free));
    let (mut predicates, mut prunings) =
        (Handles::new(orcmeta_predicate_free), Handles::new(orcmeta_pruning_free));
    let (mut listings, mut queries, mut jobs, mut table_plans) = (
        Handles::new(orcmeta_table_free),
        Handles::new(orcmeta_query_free),
        Handles::new(orcmeta_job_free),
        Handles::new(orcmeta_plan_free),
    );
    // Whatever bytes one call gives out, any other may be given.
    let mut messages =
        [include_bytes!("../../wire/vectors/predicate.bin").to_vec(), Vec::new(), Vec::new()];

    for &[operation, slots, small, large] in data.as_chunks().0.iter().take(64) {
        let (slot, position) = (slots >> 4, usize::from(slots >> 4) % 3);
        let (small, large) = (
            u32::from(small),
            (u64::from(large & 3) << (large >> 2)).wrapping_sub((large & 3 == 0).into()),
        );
        let message = messages[usize::from(slots >> 2 & 3) % 3].clone();
        let message = orcmeta_bytes::from(&message[..]);
        macro_rules! any {
            ($handles:ident) => {
                $handles.0.get(usize::from(slots & 3)).copied().unwrap_or(null_mut())
            };
        }
        macro_rules! ok {
            ($function:ident($($argument:expr),*)) => {{
                let mut error = null_mut();
                let status = $function($($argument,)* &mut error);
                assert!(status != Status::Internal && status == orcmeta_error_status(error), "{:?}", std::ffi::CStr::from_ptr(orcmeta_error_message(error)));
                orcmeta_error_free(error);
                status == Status::Ok
            }};
        }
        macro_rules! get {
            ($function:ident($($argument:expr),*)) => {{
                let mut out = MaybeUninit::uninit();
                ok!($function($($argument,)* out.as_mut_ptr())).then(|| out.assume_init())
            }};
        }
        macro_rules! make {
            (messages, $($call:tt)+) => {
                if make!(buffers, $($call)+) {
                    messages[position] = copy(orcmeta_buffer_bytes(buffers.0[position]));
                }
            };
            ($handles:ident, $($call:tt)+) => {
                get!($($call)+).map(|handle| $handles.put(slot, handle)).is_some()
            };
        }
        macro_rules! page {
            ($function:ident($($argument:expr),*)) => {{
                let mut items = Vec::with_capacity(large as usize % 40);
                let count = get!($function($($argument,)* items.as_mut_ptr(), items.capacity()));
                items.set_len(count.unwrap_or(0));
                items
            }};
        }
        let key = orcmeta_bytes::from(&b"key"[..small as usize % 4]);
        // SAFETY: every handle is NULL or live, and every output is read only after a success.
        unsafe {
            match if operation < 192 { operation % 48 } else { 48 + operation % 16 } {
                0 => {
                    _ = make!(
                        sources,
                        orcmeta_source_from_buffer(SAMPLE_FILE.into(), None, null_mut())
                    )
                }
                1 => _ = make!(sources, orcmeta_source_from_buffer(message, None, null_mut())),
                2 => options.put(slot, orcmeta_options_new()),
                3 => _ = ok!(orcmeta_options_set(any!(options), small % 16, large)),
                4 => _ = make!(tails, orcmeta_tail_open(any!(sources), any!(options))),
                5 => _ = make!(tails, orcmeta_tail_open_suffix(message, large, any!(options))),
                6 => {
                    _ = make!(
                        requests,
                        orcmeta_request_open(SAMPLE_FILE.len() as u64, any!(options))
                    )
                }
                7 => _ = make!(requests, orcmeta_request_statistics(any!(tails))),
                8 => {
                    let range = get!(orcmeta_request_wanted(any!(requests))).unwrap_or_default();
                    let bytes = SAMPLE_FILE
                        .get(range.start as usize..(range.start + range.length) as usize);
                    _ = ok!(orcmeta_request_supply(any!(requests), bytes.into(), key));
                }
                9 => _ = make!(tails, orcmeta_request_finish(any!(requests))),
                10 => {
                    _ = get!(orcmeta_tail_summary(any!(tails)));
                    copy(orcmeta_tail_software_version(any!(tails)));
                }
                11 => _ = make!(schemas, orcmeta_tail_schema(any!(tails))),
                12 => page!(orcmeta_schema_columns(any!(schemas), small.into()))
                    .iter()
                    .for_each(|column| _ = copy(column.name)),
                13 => make!(messages, orcmeta_schema_path(any!(schemas), small)),
                14 => _ = get!(orcmeta_schema_find_path(any!(schemas), message)),
                15 => {
                    if let Some(mut arrow) = get!(orcmeta_schema_export_arrow(any!(schemas), small))
                    {
                        schemas.put(slot, null_mut());
                        // The Arrow specification puts `release` in the eighth word.
                        let release = (&raw const arrow)
                            .cast::<unsafe extern "C" fn(*mut ArrowSchema)>()
                            .add(7)
                            .read();
                        release(&mut arrow);
                    }
                }
                16 => _ = page!(orcmeta_tail_stripes(any!(tails), small.into())),
                17 => {
                    _ = get!(orcmeta_tail_stripes_for_rows(
                        any!(tails),
                        orcmeta_range { start: small.into(), length: large }
                    ))
                }
                18 => {
                    _ = make!(
                        tables,
                        orcmeta_tail_stripe_statistics(
                            any!(tails),
                            [small % 32, 8].as_ptr(),
                            2,
                            u64::from(small / 32),
                            large
                        )
                    )
                }
                19 => {
                    for column in
                        page!(orcmeta_statistics_columns(any!(tables), (small % 4).into()))
                    {
                        black_box(
                            std::slice::from_raw_parts(column.counts, column.length).to_vec(),
                        );
                    }
                }
                20 => _ = make!(caches, orcmeta_cache_create(null(), any!(options))),
                21 => {
                    _ = make!(tails, orcmeta_cache_open(any!(caches), key, message, any!(sources)))
                }
                22 => _ = make!(tails, orcmeta_cache_insert(any!(caches), key, key, any!(tails))),
                23 => _ = make!(predicates, orcmeta_predicate_decode(message)),
                24 => _ = make!(prunings, orcmeta_tail_explain(any!(tails), any!(predicates))),
                25 => {
                    _ = make!(
                        plans,
                        orcmeta_tail_splits(
                            any!(tails),
                            [u64::from(small % 5), large].as_ptr(),
                            2,
                            null()
                        )
                    )
                }
                26 => _ = make!(splits, orcmeta_splits_get(any!(plans), small as usize % 4)),
                27 => make!(messages, orcmeta_split_encode(any!(splits))),
                28 => _ = make!(splits, orcmeta_split_decode(message)),
                29 => make!(messages, orcmeta_tail_export_file_tail(any!(tails))),
                30 => _ = make!(tails, orcmeta_tail_open_file_tail(message, any!(options))),
                31 => _ = make!(senders, orcmeta_tail_sender(any!(tails), small % 2 == 0, null())),
                32 => _ = make!(senders, orcmeta_tail_resume_sender(any!(tails), message, null())),
                33 => {
                    let mut chunk =
                        vec![0; orcmeta_sender_max_chunk_bytes(any!(senders)) >> (large % 4 / 3)];
                    let length = get!(orcmeta_sender_chunk(
                        any!(senders),
                        small % 2,
                        chunk.as_mut_ptr(),
                        chunk.len()
                    ));
                    chunk.truncate(length.unwrap_or(0));
                    messages[position] = chunk;
                }
                34 => _ = make!(receivers, orcmeta_receiver_create(null())),
                35 => _ = get!(orcmeta_receiver_push(any!(receivers), message)),
                36 => make!(messages, orcmeta_receiver_cursor(any!(receivers))),
                37 => _ = make!(payloads, orcmeta_receiver_finish(any!(receivers))),
                38 => _ = make!(tails, orcmeta_tail_open_payload(any!(payloads), any!(options))),
                39 => {
                    _ = make!(
                        pagers,
                        orcmeta_tail_page_stripe_statistics(
                            any!(tails),
                            null(),
                            ORCMETA_ALL_COLUMNS as usize,
                            small % 3,
                            0,
                            large,
                            message
                        )
                    )
                }
                40 => make!(messages, orcmeta_pager_next(any!(pagers), large as usize)),
                41 => _ = make!(joiners, orcmeta_joiner_of_page(message, any!(options))),
                42 => _ = make!(tables, orcmeta_joiner_statistics(any!(joiners))),
                43 => _ = make!(assemblers, orcmeta_assembler_create(null())),
                44 => {
                    _ = make!(
                        batches,
                        orcmeta_assembler_push(
                            any!(assemblers),
                            message,
                            &orcmeta_position { partition: 0, offset: large },
                            small.into()
                        )
                    )
                }
                45 if orcmeta_events_count(any!(batches)) > 0 => {
                    let event = &*orcmeta_events_array(any!(batches));
                    copy(event.message_id);
                    _ = make!(payloads, orcmeta_payload_share(event.payload));
                    _ = ok!(orcmeta_assembler_acknowledge(any!(assemblers), &event.ticket, 1));
                }
                46 => make!(messages, orcmeta_assembler_commit(any!(assemblers), 0, &mut 0)),
                48 => {
                    listings.put(slot, orcmeta_table_new());
                    let length = SAMPLE_FILE.len() as u64;
                    let file = ListedFile { length, token: b"tag".into(), ..Default::default() };
                    _ = ok!(orcmeta_table_add_files(listings.0[position], &(&file).into(), 1));
                }
                49 => _ = ok!(orcmeta_table_add_tail(any!(listings), any!(tails), null())),
                50 => _ = ok!(orcmeta_table_set_split(any!(listings), any!(splits))),
                51 => {
                    _ = ok!(orcmeta_table_set_cache(any!(listings), any!(caches)));
                    _ = ok!(orcmeta_table_set_index(any!(listings), key, key));
                }
                52 => {
                    queries.put(slot, orcmeta_query_new());
                    _ = ok!(orcmeta_query_set_predicate(queries.0[position], any!(predicates)));
                }
                53 => _ = ok!(orcmeta_query_set(any!(queries), 601 + small % 6, large)),
                54 => {
                    let column = orcmeta_column_key { kind: 1, number: small / 8, text: key };
                    _ = match small % 8 {
                        0 | 1 => ok!(orcmeta_query_set_columns(any!(queries), &column, 1)),
                        2 => ok!(orcmeta_query_set_splits(any!(queries), null())),
                        3 => ok!(orcmeta_query_set_order(any!(queries), &column, large % 2 == 0)),
                        _ => ok!(orcmeta_query_add_aggregate(any!(queries), small % 4, &column)),
                    }
                }
                55 => make!(messages, orcmeta_query_encode(any!(queries), any!(listings))),
                56 => _ = make!(queries, orcmeta_query_decode(message, any!(listings))),
                57 => _ = make!(jobs, orcmeta_table_plan(any!(listings), any!(queries))),
                58 => {
                    for wanted in page!(orcmeta_job_next(any!(jobs))) {
                        copy(wanted.token);
                        let (job, id, start) = (any!(jobs), wanted.id, wanted.offset as usize);
                        let bytes = SAMPLE_FILE.get(start..start + wanted.length as usize);
                        _ = match small % 8 {
                            1 => ok!(orcmeta_job_answer(job, id, message, None, null_mut())),
                            2 => ok!(orcmeta_job_fail(job, id, small as i32 / 8, c"no".as_ptr())),
                            3 => false,
                            _ => ok!(orcmeta_job_answer(job, id, bytes.into(), None, null_mut())),
                        };
                    }
                }
                59 => _ = make!(table_plans, orcmeta_job_finish_plan(any!(jobs))),
                60 => {
                    let (plan, index) = (any!(table_plans), small as usize % 2);
                    for file in page!(orcmeta_plan_files(plan, 0)) {
                        copy(file.file_tail);
                    }
                    for line in page!(orcmeta_plan_explanation(plan, small.into())) {
                        copy(line.column);
                    }
                    _ = page!(orcmeta_plan_row_ranges(plan, index, 0));
                    _ = ok!(orcmeta_plan_copy_data(plan, index, large, [0; 64].as_mut_ptr(), 64));
                    _ = make!(plans, orcmeta_plan_splits(plan, index));
                }
                61 => make!(messages, orcmeta_plan_encode(any!(table_plans), any!(listings))),
                62 => {
                    let mut table = null_mut();
                    _ = make!(table_plans, orcmeta_plan_decode(message, &mut table));
                    listings.put(slot, table);
                }
                63 => _ = get!(orcmeta_split_stripe_in_tail(any!(splits), large)),
                _ => {
                    tails.put(slot, null_mut());
                    sources.put(slot, null_mut());
                    caches.put(slot, null_mut());
                    copy(orcmeta_payload_bytes(any!(payloads)));
                }
            }
        }
    }
}
