//! Senders, receivers and assemblers, with large payloads, many chunks and many transfers.

use std::ffi::c_void;
use std::ptr::{null, null_mut};

use orcmeta::ffi::source::*;
use orcmeta::ffi::tail::{open::*, summary::*};
use orcmeta::ffi::transfer::{assembler::*, commits::*, description::*, events::*};
use orcmeta::ffi::transfer::{options::*, receiver::*, sender::*};
use orcmeta::ffi::wire::shipment::*;
use orcmeta::source::Source;
use orcmeta::transfer::{Sender, SenderOptions, SenderSetting};

use super::*;
use crate::inputs::{self, Shape};

pub fn check_all() {
    let payload = noise(4 * MANY * 16);
    let file = tempfile::NamedTempFile::new().unwrap();
    inputs::write(file.path(), payload);
    orcmeta::source::FileIdentity::of(file.path()).unwrap().wait_until_settled();
    for max_message_bytes in [200, 3 * heap::LARGE] {
        check(&|| one_transfer(&c_path(file.path()), payload, max_message_bytes));
    }
    let (folder, shape) = (
        tempfile::tempdir().unwrap(),
        Shape { name: |_| noise(20 * MANY).into(), ..Shape::default() },
    );
    let path = folder.path().join("a.orc");
    inputs::write(&path, &shape.file());
    check(&|| a_tail(&c_path(&path)));
    check(&many_transfers);
    check(&|| assembled(payload));
}

fn options(max_message_bytes: usize) -> Handle<orcmeta_sender_options> {
    let (options, long) = (Handle(orcmeta_sender_options_new()), noise(heap::LARGE + 1));
    for text in [long, b"1"] {
        call!(orcmeta_sender_options_set_message_id(options.0, bytes(text)));
        call!(orcmeta_sender_options_set_content_version(options.0, bytes(text)));
        call!(orcmeta_sender_options_set_attribute(options.0, bytes(b"a"), bytes(text)));
    }
    call!(orcmeta_sender_options_set(
        options.0,
        SenderSetting::MaxMessageBytes as u32,
        max_message_bytes as u64
    ));
    options
}

/// Sends the odd chunks first, and then those that the receiver asks for.
fn receive(sender: &Handle<orcmeta_sender>) -> (Handle<orcmeta_payload>, Handle<orcmeta_buffer>) {
    unsafe extern "C" fn ignore(_: *mut c_void, _: u32, _: orcmeta_bytes) -> i32 {
        0
    }
    let deliver: orcmeta_deliver = Some(ignore);
    call!(orcmeta_sender_send(sender.0, deliver, null_mut()));
    let (receiver, transfer) =
        (make!(orcmeta_receiver_create(null())), ask!(orcmeta_sender_transfer(sender.0)));
    let count = get!(orcmeta_transfer_get_info(transfer)).chunk_count;
    let mut chunk = vec![0; ask!(orcmeta_sender_max_chunk_bytes(sender.0))];
    let mut push = |index| {
        let length = get!(orcmeta_sender_chunk(sender.0, index, chunk.as_mut_ptr(), chunk.len()));
        get!(orcmeta_receiver_push(receiver.0, bytes(&chunk[..length])));
    };
    (1..count).step_by(2).for_each(&mut push);
    get!(orcmeta_receiver_missing(receiver.0, 0, null_mut(), 0));
    let cursor = make!(orcmeta_receiver_cursor(receiver.0));
    (0..count).step_by(2).for_each(&mut push);
    let payload = Handle(get!(orcmeta_receiver_finish(receiver.0)));
    see(slice(&ask!(orcmeta_payload_bytes(payload.0))));
    (payload, cursor)
}

/// Sends the file at `path`, which holds `payload`.
fn one_transfer(path: &CStr, payload: &[u8], max_message_bytes: usize) {
    let source = make!(orcmeta_source_from_path(path.as_ptr()));
    let options = options(max_message_bytes);
    let sender = make!(orcmeta_sender_create(source.0, options.0));
    let (received, cursor) = receive(&sender);
    assert_eq!(slice(&ask!(orcmeta_payload_bytes(received.0))), payload);
    make!(orcmeta_sender_resume(source.0, cursor.bytes(), options.0));
    let cursor = padded(cursor.bytes());
    make!(orcmeta_sender_answer(sender.0, bytes(&cursor)));
    make!(orcmeta_chunk_cursor_decode(bytes(&cursor)));
}

fn a_tail(path: &CStr) {
    let (tail, options) = (make!(orcmeta_tail_open_path(path.as_ptr(), null())), options(256));
    let (payload, cursor) = receive(&make!(orcmeta_tail_sender(tail.0, true, options.0)));
    let version = get!(orcmeta_tail_content_version(tail.0));
    make!(orcmeta_tail_open_payload(payload.0, null()));
    make!(orcmeta_tail_resume_sender(tail.0, cursor.bytes(), options.0));
    make!(orcmeta_tail_sender_from(tail.0, true, 1, &version, options.0));
}

fn sender(id: usize, payload: &[u8], max_message_bytes: usize) -> Sender {
    let (message_id, max_message_bytes) = (id.to_string().into(), Some(max_message_bytes));
    let options = SenderOptions { message_id, max_message_bytes, ..SenderOptions::default() };
    Sender::new(Source::from_bytes(payload.to_vec()), &options).unwrap()
}

/// Each way of giving up many transfers reports every one of them.
fn many_transfers() {
    const COUNT: usize = 1100;
    let (assembler, payload) = (make!(orcmeta_assembler_create(null())), noise(200));
    let push = |id, index, partition: Option<u64>| {
        let chunk = sender(id, payload, 256).chunk(index).unwrap();
        let position = partition.map(|partition| orcmeta_position { partition, offset: id as u64 });
        let position = position.as_ref().map_or(null(), std::ptr::from_ref);
        Handle(get!(orcmeta_assembler_push(assembler.0, bytes(&chunk), position, 0)))
    };
    let expect_all = |events| assert_eq!(ask!(orcmeta_events_count(events)), COUNT);
    let ends: [&dyn Fn() -> *mut orcmeta_events; 3] = [
        &|| get!(orcmeta_assembler_expire(assembler.0, u64::MAX)),
        &|| get!(orcmeta_assembler_expire_partition(assembler.0, 1, u64::MAX)),
        &|| get!(orcmeta_assembler_revoke(assembler.0, 1)),
    ];
    for end in ends {
        (0..COUNT).for_each(|id| _ = (push(id, 0, None), push(id, 0, Some(1))));
        expect_all(make!(orcmeta_assembler_resend_requests(assembler.0, 1, 0)).0);
        expect_all(Handle(end()).0);
    }
    let _ = push(0, 0, Some(2));
    let mut offset = 0;
    let checkpoint = make!(orcmeta_assembler_commit(assembler.0, 2, &raw mut offset));
    let checkpoint = padded(checkpoint.bytes());
    assert_eq!(get!(orcmeta_assembler_restore(assembler.0, 3, bytes(&checkpoint))), offset);
    for id in 0..COUNT {
        let events = [0, 1].map(|index| push(id, index, None));
        assert_eq!(ask!(orcmeta_events_count(events[1].0)), 1);
    }
}

/// A transfer for which there is no memory is reported as rejected, and may be sent again.
fn assembled(payload: &[u8]) {
    let sender = sender(0, payload, 3 * heap::LARGE);
    let chunks =
        Vec::from_iter((0..sender.chunk_count()).rev().map(|index| sender.chunk(index).unwrap()));
    for number in 0.. {
        let (assembler, mut until_failure) =
            (make!(orcmeta_assembler_create(null())), Some(number));
        let mut statuses = Vec::new();
        for chunk in chunks.iter().chain(&chunks) {
            let mut events = Handle(null_mut());
            // SAFETY: the handle is live, and the events are read only if there are any.
            unsafe {
                let push = || {
                    orcmeta_assembler_push(
                        assembler.0,
                        bytes(chunk),
                        null(),
                        0,
                        &mut events.0,
                        null_mut(),
                    )
                };
                assert_eq!(heap::failing(&mut until_failure, push), Status::Ok);
                statuses.extend(orcmeta_events_array(events.0).as_ref().map(|event| event.status));
            }
        }
        if until_failure.is_some() {
            return assert!(number > 0 && statuses == [Status::Ok]);
        }
        assert_eq!(statuses, [Status::OutOfMemory, Status::Ok]);
    }
}
