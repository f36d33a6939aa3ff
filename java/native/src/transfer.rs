//! Senders, receivers, assemblers and chunk cursors.

use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use orcmeta::source::Source;
use orcmeta::transfer::{
    Assembler, AssemblerOptions, Chunk, ChunkCursor, Compression, Event, Outcome, Payload,
    Position, Receiver, Sender, SenderOptions, Sink, Ticket, Transfer, spill_to,
};
use orcmeta::{Result, error};

use crate::boundary::{Exclusive, Handle, path, unsigned};
use crate::jvm::{Array, Global, Object};
use crate::pack::{Packer, Unpacker};

from_java! {
    // Each setting is a number that names it, then its value.
    SenderOptions: Array = |env, raw| {
        let packed = env.read(raw, 0, env.length(raw)?)?;
        let (mut input, mut options) = (Unpacker(&packed), Self::default());
        while !input.is_empty() {
            match input.number()? {
                0 => options.max_message_bytes = Some(input.number()? as usize),
                1 => {
                    let choices = [Compression::Auto, Compression::Stored, Compression::Zstd];
                    options.compression = choices[input.number()? as usize];
                }
                2 => options.zstd_level = input.signed()? as i32,
                3 => options.threads = input.number()? as usize,
                4 => options.message_id = input.bytes()?.to_vec().into(),
                5 => options.content_version = input.bytes()?.to_vec().into(),
                _ => options.attributes.set(input.text()?, input.bytes()?.to_vec()),
            }
        }
        Ok(options)
    };
    ChunkCursor: Array = |env, raw| Self::decode(&env.read(raw, 0, env.length(raw)?)?);
}

fn new_assembler(mut input: Unpacker<'_>) -> Result<Assembler> {
    let (mut options, mut spill) = (AssemblerOptions::default(), None);
    while !input.is_empty() {
        match (input.number()?, input.number()?) {
            (0, value) => options.max_pending_bytes = value,
            (1, value) => options.max_pending_transfers = value as usize,
            (2, value) => options.max_payload_bytes = value,
            (3, value) => options.max_remembered = value as usize,
            (4, value) => options.max_unacknowledged = value as usize,
            (5, value) => options.expiry_millis = value,
            (_, threshold) => spill = Some(spill_to(path(input.bytes()?.to_vec()), threshold)),
        }
    }
    let mut assembler = Assembler::new(options);
    if let Some(chooser) = spill {
        assembler.set_sink_chooser(chooser);
    }
    Ok(assembler)
}

fn pack_transfer(out: &mut Packer, transfer: &Transfer) {
    out.bytes(transfer.message_id())
        .bytes(transfer.digest().to_be_bytes())
        .numbers([transfer.payload_size(), transfer.chunk_size(), transfer.chunk_count().into()])
        .bytes(transfer.content_version())
        .pairs(transfer.attributes());
}

fn pack_runs(out: &mut Packer, runs: &[Range<u32>]) {
    out.list(runs, |out, run| _ = out.number(run.start).number(run.end));
}

fn pack_cursor(out: &mut Packer, cursor: &ChunkCursor) {
    pack_transfer(out.bytes(cursor.encode()), cursor.transfer());
    pack_runs(out, cursor.missing());
}

fn packed_cursor(cursor: &ChunkCursor) -> Packer {
    Packer::with(|out| pack_cursor(out, cursor))
}

fn pack_payload(out: &mut Packer, payload: Payload) {
    pack_transfer(out, payload.transfer());
    out.optional_bytes(payload.path().map(|path| path.as_os_str().as_bytes()))
        .signed(Handle::new(payload).0);
}

/// Null for none, which is what most chunks bring.
fn packed_events(events: Vec<Event>) -> Option<Packer> {
    let pack = |out: &mut Packer, event: Event| match event.outcome {
        Outcome::Delivered(payload) => {
            pack_payload(out.number(event.ticket.0).number(true), payload)
        }
        Outcome::Failed(failure) => {
            out.number(event.ticket.0)
                .number(false)
                .bytes(failure.reason.name())
                .number(failure.error.status() as u32)
                .bytes(failure.to_string())
                .bytes(&failure.message_id)
                .optional(failure.resend.as_ref(), pack_cursor);
            pack_runs(out, &failure.missing);
        }
    };
    (!events.is_empty()).then(|| Packer::with(|out| _ = out.list(events, pack)))
}

/// Java commits its own sink once `finish` has returned.
struct CallbackSink(Global);

impl Sink for CallbackSink {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let (env, callback) = self.0.get()?;
        env.call_back(callback, offset, || env.array(bytes), |_| Ok(()))
    }

    fn commit(&mut self) -> Result<()> {
        Ok(())
    }
}

/// A negative bound leaves the default.
fn bounded(receiver: Receiver, max_memory_bytes: i64) -> Handle {
    Exclusive::handle(match u64::try_from(max_memory_bytes) {
        Ok(bound) => receiver.with_max_memory_bytes(bound),
        Err(_) => receiver,
    })
}

natives! {
    fn chunkDescribe(env, message: Array, offset: u32, length: u32) -> Packer {
        let message = env.read(message, offset as usize, length as usize)?;
        let chunk = Chunk::decode(&message)?;
        Ok(Packer::with(|out| {
            pack_transfer(out, chunk.transfer());
            out.number(chunk.index())
                .numbers([chunk.offset(), chunk.length()])
                .number(chunk.is_compressed());
        }))
    }

    fn cursorDescribe(_, cursor: ChunkCursor) -> Packer {
        Ok(packed_cursor(&cursor))
    }

    fn senderNew(_, source: &Source, cursor: Option<Vec<u8>>, options: SenderOptions) -> Handle {
        let sender = match cursor {
            Some(cursor) => Sender::resume(source.clone(), &ChunkCursor::decode(&cursor)?, &options),
            None => Sender::new(source.clone(), &options),
        };
        sender.map(Handle::new)
    }

    fn senderDescribe(_, sender: &Sender) -> Packer {
        Ok(Packer::with(|out| {
            pack_transfer(out, sender.transfer());
            pack_runs(out, sender.wanted());
            out.count(sender.max_chunk_bytes()).count(sender.memory_bytes());
        }))
    }

    fn senderChunk(env, sender: &Sender, index: u32) -> Array {
        env.array(&sender.chunk(index)?)
    }

    fn senderSend(env, sender: &Sender, callback: Object) -> () {
        sender.send(|index, chunk| {
            env.call_back(callback, index.into(), || env.array(chunk), |_| Ok(()))
        })
    }

    fn senderCursor(_, sender: &Sender, next: u32) -> Packer {
        Ok(packed_cursor(&sender.cursor(next)?))
    }

    fn senderAnswer(_, sender: &Sender, request: ChunkCursor) -> Handle {
        sender.answer(&request).map(Handle::new)
    }

    fn receiverInMemory(_, max_memory_bytes: i64) -> Handle {
        Ok(bounded(Receiver::new(), max_memory_bytes))
    }

    fn receiverToFile(_, path: PathBuf) -> Handle {
        Receiver::to_file(path).map(Exclusive::handle)
    }

    fn receiverToCallback(env, callback: Object) -> Handle {
        Ok(Exclusive::handle(Receiver::to_sink(Box::new(CallbackSink(env.keep(callback)?)))))
    }

    fn receiverPush(env, receiver: &Exclusive<Receiver>, message: Array, offset: u32, length: u32) -> i32 {
        let message = env.read(message, offset as usize, length as usize)?;
        Ok(receiver.get()?.push(&message)? as i32)
    }

    fn receiverIsComplete(_, receiver: &Exclusive<Receiver>) -> bool {
        Ok(receiver.get()?.is_complete())
    }

    fn receiverChunks(_, receiver: &Exclusive<Receiver>) -> u64 {
        Ok(receiver.get()?.received_chunks().into())
    }

    fn receiverCursor(_, receiver: &Exclusive<Receiver>) -> Option<Packer> {
        Ok(receiver.get()?.cursor().as_ref().map(packed_cursor))
    }

    fn receiverFinish(_, receiver: &Exclusive<Receiver>) -> Packer {
        let payload = receiver.get()?.finish()?;
        Ok(Packer::with(|out| pack_payload(out, payload)))
    }

    fn receiverMemory(_, receiver: &Exclusive<Receiver>) -> usize {
        Ok(receiver.get()?.memory_bytes())
    }

    fn payloadBytes(env, payload: &Payload) -> Array {
        let bytes = payload.bytes();
        env.array(bytes.ok_or_else(|| error!(Unavailable, "the payload went to a file or a sink"))?)
    }

    fn payloadMemory(_, payload: &Payload) -> usize {
        Ok(payload.memory_bytes())
    }

    fn assemblerNew(_, options: Vec<u8>) -> Handle {
        new_assembler(Unpacker(&options)).map(Exclusive::handle)
    }

    fn assemblerPush(
        env,
        assembler: &Exclusive<Assembler>,
        message: Array,
        start: u32,
        length: u32,
        positioned: bool,
        partition: i64,
        offset: i64,
        now: u64,
    ) -> Option<Packer> {
        let message = env.read(message, start as usize, length as usize)?;
        let position = Position { partition: partition as u64, offset: unsigned(offset)? };
        Ok(packed_events(assembler.get()?.push(&message, positioned.then_some(position), now)?))
    }

    fn assemblerTrack(_, assembler: &Exclusive<Assembler>, partition: i64, offset: u64) -> i64 {
        let ticket = assembler.get()?.track(Position { partition: partition as u64, offset })?;
        Ok(ticket.map_or(-1, |ticket| ticket.0 as i64))
    }

    fn assemblerExpire(_, assembler: &Exclusive<Assembler>, now: u64) -> Option<Packer> {
        Ok(packed_events(assembler.get()?.expire(now)))
    }

    fn assemblerExpirePartition(_, assembler: &Exclusive<Assembler>, partition: i64, now: u64) -> Option<Packer> {
        Ok(packed_events(assembler.get()?.expire_partition(partition as u64, now)))
    }

    fn assemblerResendRequests(_, assembler: &Exclusive<Assembler>, now: u64, idle: u64) -> Packer {
        let requests = assembler.get()?.resend_requests(now, idle);
        Ok(Packer::with(|out| _ = out.list(&requests, pack_cursor)))
    }

    fn assemblerAcknowledge(_, assembler: &Exclusive<Assembler>, ticket: u64) -> () {
        assembler.get()?.acknowledge(Ticket(ticket))
    }

    fn assemblerCommit(_, assembler: &Exclusive<Assembler>, partition: i64) -> Option<Packer> {
        let commit = assembler.get()?.commit(partition as u64);
        Ok(commit.map(|it| Packer::with(|out| _ = out.number(it.offset).bytes(it.checkpoint))))
    }

    fn assemblerPartitions(_, assembler: &Exclusive<Assembler>) -> Packer {
        let assembler = assembler.get()?;
        Ok(Packer::with(|out| _ = out.list(assembler.partitions(), |out, it| _ = out.number(it))))
    }

    fn assemblerRestore(_, assembler: &Exclusive<Assembler>, partition: i64, checkpoint: Vec<u8>) -> u64 {
        assembler.get()?.restore(partition as u64, &checkpoint)
    }

    fn assemblerRevoke(_, assembler: &Exclusive<Assembler>, partition: i64) -> Option<Packer> {
        Ok(packed_events(assembler.get()?.revoke(partition as u64)))
    }

    fn assemblerCounters(_, assembler: &Exclusive<Assembler>) -> Packer {
        let it = assembler.get()?.counters();
        Ok(Packer::with(|out| {
            out.numbers([it.chunks, it.duplicate, it.replayed, it.completed])
                .numbers([it.damaged, it.expired, it.evicted, it.superseded, it.rejected, it.revoked])
                .numbers([it.assembly_millis_total, it.assembly_millis_max])
                .numbers([it.pending_transfers, it.pending_bytes, it.remembered, it.unacknowledged]);
        }))
    }

    fn assemblerMemory(_, assembler: &Exclusive<Assembler>) -> usize {
        Ok(assembler.get()?.memory_bytes())
    }
}
