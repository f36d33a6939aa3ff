//! The native methods behind Java's `Assembler`, which turns interleaved chunks into payloads.

use orcmeta::Result;
use orcmeta::transfer::{Assembler, AssemblerOptions, Event, Outcome, Position, Ticket};

use crate::array::Array;
use crate::boundary::{Exclusive, Handle, path, unsigned};
use crate::jvm::Buffer;
use crate::pack::{Packer, Unpacker};
use crate::transfer::{pack_cursor, pack_payload, pack_runs};

/// `AssemblerOptions.java` gives this number to a threshold that is followed by a folder.
const SPILL_TO: u32 = 0;

fn new_assembler(mut input: Unpacker<'_>) -> Result<Assembler> {
    let (mut options, mut spill) = (AssemblerOptions::default(), None);
    while !input.is_empty() {
        match (input.number()? as u32, input.number()?) {
            (SPILL_TO, threshold) => spill = Some((path(input.bytes()?.to_vec()), threshold)),
            (setting, value) => options.set(setting, value)?,
        }
    }
    let mut assembler = Assembler::new(options);
    if let Some((folder, threshold)) = spill {
        assembler.spill_to(folder, threshold);
    }
    Ok(assembler)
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

natives! {
    fn assemblerNew(_, options: Vec<u8>) -> Handle {
        new_assembler(Unpacker(&options)).map(Exclusive::handle)
    }

    fn assemblerPush(
        env,
        assembler: &Exclusive<Assembler>,
        array: Array,
        direct: Buffer,
        start: u32,
        length: u32,
        positioned: bool,
        partition: i64,
        offset: i64,
        now: u64,
    ) -> Option<Packer> {
        // SAFETY: the assembler keeps no reference to it.
        let message = unsafe { env.region(array, direct, start, length) }?;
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
