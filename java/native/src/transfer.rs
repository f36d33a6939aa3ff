//! The native methods behind Java's senders, receivers, payloads and chunk cursors.

use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use orcmeta::source::Source;
use orcmeta::tail::{Options, Tail};
use orcmeta::transfer::{
    Chunk, ChunkCursor, Payload, Receiver, Sender, SenderOptions, SenderSetting, Sink, Transfer,
};
use orcmeta::{Result, error};

use crate::array::Array;
use crate::boundary::{Exclusive, Handle};
use crate::jvm::{Buffer, Callback, Global};
use crate::pack::{Packer, Unpacker};

// `SenderOptions.java` gives these numbers to the options that are bytes.
const MESSAGE_ID: u32 = 0;
const CONTENT_VERSION: u32 = 1;
const ATTRIBUTE: u32 = 2;
/// The only setting that may be negative.
const ZSTD_LEVEL: u32 = SenderSetting::ZstdLevel as u32;

from_java! {
    // Each setting is a number that names it, then its value.
    SenderOptions: Array = |env, raw| {
        let packed = env.read(raw)?;
        let (mut input, mut options) = (Unpacker(&packed), Self::default());
        while !input.is_empty() {
            match input.number()? as u32 {
                MESSAGE_ID => options.set_message_id(input.bytes()?),
                CONTENT_VERSION => options.set_content_version(input.bytes()?),
                ATTRIBUTE => options.set_attribute(input.bytes()?, input.bytes()?),
                ZSTD_LEVEL => options.set(ZSTD_LEVEL, input.signed()? as u64),
                setting => options.set(setting, input.number()?),
            }?;
        }
        Ok(options)
    };
    ChunkCursor: Array = |env, raw| Self::decode(&env.read(raw)?);
}

fn pack_transfer(out: &mut Packer, transfer: &Transfer) {
    out.bytes(transfer.message_id())
        .bytes(transfer.digest().to_be_bytes())
        .numbers([transfer.payload_size(), transfer.chunk_size(), transfer.chunk_count().into()])
        .bytes(transfer.content_version())
        .pairs(transfer.attributes());
}

pub fn pack_runs(out: &mut Packer, runs: &[Range<u32>]) {
    out.list(runs, |out, run| _ = out.number(run.start).number(run.end));
}

pub fn pack_cursor(out: &mut Packer, cursor: &ChunkCursor) {
    pack_transfer(out.bytes(cursor.encode()), cursor.transfer());
    pack_runs(out, cursor.missing());
}

fn packed_cursor(cursor: &ChunkCursor) -> Packer {
    Packer::with(|out| pack_cursor(out, cursor))
}

pub fn pack_payload(out: &mut Packer, payload: Payload) {
    pack_transfer(out, payload.transfer());
    out.optional_bytes(payload.path().map(|path| path.as_os_str().as_bytes()))
        .signed(Handle::new(payload).0);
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
    fn chunkDescribe(_, message: Vec<u8>) -> Packer {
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

    fn tailSender(_, tail: &Tail, with_statistics: bool, options: SenderOptions) -> Handle {
        tail.sender(with_statistics, &options).map(Handle::new)
    }

    fn tailResumeSender(_, tail: &Tail, cursor: ChunkCursor, options: SenderOptions) -> Handle {
        tail.resume_sender(&cursor, &options).map(Handle::new)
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

    fn senderChunkInto(env, sender: &Sender, index: u32, direct: Buffer, offset: u32, room: u32) -> i32 {
        let out = env.direct(direct, offset, room)?;
        // SAFETY: `Sender.chunkInto` passes a writable buffer, which its caller leaves alone meanwhile.
        Ok(sender.chunk_into_uninit(index, unsafe { &mut *out })? as i32)
    }

    fn senderSend(env, sender: &Sender, callback: Callback) -> () {
        sender.send(|index, chunk| {
            env.call_back(callback.0, index.into(), || env.array(chunk), |_| Ok(()))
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

    fn receiverToCallback(env, callback: Callback) -> Handle {
        Ok(Exclusive::handle(Receiver::to_sink(Box::new(CallbackSink(env.keep(callback.0)?)))))
    }

    fn receiverPush(env, receiver: &Exclusive<Receiver>, array: Array, direct: Buffer, offset: u32, length: u32) -> i32 {
        // SAFETY: the receiver keeps no reference to it.
        let message = unsafe { env.region(array, direct, offset, length) }?;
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

    fn tailFromPayload(_, payload: &Payload, options: Options) -> Handle {
        Tail::from_payload(payload, &options).map(Handle::new)
    }
}
