//! Puts many interleaved transfers together, within bounds, and reports whatever it gives up.

use std::collections::BTreeMap;
use std::iter;
use std::path::PathBuf;

use super::chunk::Claim;
use super::cursor::shortened;
use super::ledger::Ledger;
use super::pending::{Key, Moment, Pending, PendingTable, Remembered};
use super::scratch::Scratch;
use super::{
    AssemblerOptions, Chunk, ChunkCursor, Commit, Counters, Event, Events, Failure, MAX_ID_BYTES,
    Outcome, Position, Progress, Reason, Receiver, Sink, Ticket, Transfer, spill,
};
use crate::memory::Gather;
use crate::{Error, Result, Status, ensure, error};

/// Called at the first chunk of each transfer. `None` keeps the payload in memory; an error rejects
/// the transfer.
pub type SinkChooser = Box<dyn FnMut(&Transfer) -> Result<Option<Box<dyn Sink>>> + Send + Sync>;

/// Turns chunks of many transfers into [`Event`]s. Times are milliseconds on any one clock.
#[derive(Default)]
pub struct Assembler {
    options: AssemblerOptions,
    chooser: Option<SinkChooser>,
    pending: PendingTable,
    scratch: Scratch,
    remembered: Remembered,
    ledger: Ledger,
    unacknowledged: BTreeMap<Ticket, Unacknowledged>,
    tickets: u64,
    totals: Counters,
}

struct Unacknowledged {
    holds: Vec<Position>,
    /// The finished transfer that this ticket reported. It is forgotten if the ticket's partition
    /// is revoked, so that it can be delivered again.
    key: Option<Key>,
}

impl Assembler {
    pub fn new(options: AssemblerOptions) -> Self {
        Self { options, ..Self::default() }
    }

    /// Sends payloads of more than `threshold` bytes to files in `folder`, in place of any sink
    /// chooser, and keeps the scratch file there. It removes what killed processes left in
    /// `folder`.
    pub fn spill_to(&mut self, folder: impl Into<PathBuf>, threshold: u64) {
        let folder = self.scratch.folder.insert(folder.into()).clone();
        spill::remove_abandoned(&folder);
        self.set_sink_chooser(spill::chooser(folder, threshold, self.options.temporary_files));
    }

    /// Lets payloads go to sinks.
    pub fn set_sink_chooser(&mut self, chooser: SinkChooser) {
        self.chooser = Some(chooser);
    }

    /// Takes an encoded chunk and returns what came of it, which is often nothing. A bad message
    /// is an event. An error means that the message was not taken: too many tickets are
    /// unacknowledged, neither memory nor the scratch file has room, or the offset is impossible.
    pub fn push(
        &mut self,
        message: &[u8],
        position: Option<Position>,
        now: u64,
    ) -> Result<Vec<Event>> {
        let mut events = Vec::new();
        self.push_into(message, position, now, &mut events).map(|()| events)
    }

    pub(crate) fn push_into(
        &mut self,
        message: &[u8],
        position: Option<Position>,
        now: u64,
        events: &mut dyn Events,
    ) -> Result<()> {
        self.park_excess()?;
        let mut claim = Claim::default();
        let verdict = claim.verify(message);
        let key = Key::of(&claim.transfer);
        self.remembered.make_room()?;
        self.pending.make_room(&key)?;
        let settled = position.map_or(Ok(false), |position| self.read(position))?;
        self.totals.chunks += 1;
        match verdict {
            Err(_) if settled => self.totals.replayed += 1,
            Err(error) => events.add(self.damaged(key, &claim.transfer, position, error)),
            Ok(_) if settled && self.pending.get(&key).is_none() => self.totals.replayed += 1,
            Ok(_) if self.remembered.contains(&key) => self.totals.duplicate += 1,
            Ok(hash) => self.accept(key, &claim.into_chunk(hash), position, now, events),
        }
        Ok(())
    }

    /// Notes a record that is no chunk and that the caller deals with itself. `None` means that a
    /// checkpoint counts it as dealt with already.
    pub fn track(&mut self, position: Position) -> Result<Option<Ticket>> {
        if self.read(position)? {
            self.totals.replayed += 1;
            return Ok(None);
        }
        self.ledger.hold(position);
        Ok(Some(self.ticket(vec![position], None)))
    }

    /// Gives up the transfers that have had no new chunk for `expiry_millis`. Nothing expires
    /// unless this or [`Self::expire_partition`] is called. Where memory is short, they give up
    /// nothing yet.
    pub fn expire(&mut self, now: u64) -> Vec<Event> {
        let mut events = Vec::new();
        self.expire_into(None, now, &mut events).map_or(Vec::new(), |()| events)
    }

    /// As [`Self::expire`], within one partition: for a caller that has read further in some
    /// partitions than in others.
    pub fn expire_partition(&mut self, partition: u64, now: u64) -> Vec<Event> {
        let mut events = Vec::new();
        self.expire_into(Some(partition), now, &mut events).map_or(Vec::new(), |()| events)
    }

    /// Asks for just the missing chunks of each transfer that has had no new one for `idle_millis`.
    pub fn resend_requests(&self, now: u64, idle_millis: u64) -> Vec<ChunkCursor> {
        self.idle_cursors(now, idle_millis).collect()
    }

    pub(crate) fn idle_cursors(
        &self,
        now: u64,
        idle_millis: u64,
    ) -> impl Iterator<Item = ChunkCursor> {
        let idle = self.pending.idle(now, idle_millis);
        idle.filter_map(|(_, pending)| pending.receiver.cursor())
    }

    /// Says that the caller has dealt with an event or record for good. Doing so twice, or after
    /// its partition was revoked, does nothing.
    pub fn acknowledge(&mut self, ticket: Ticket) -> Result<()> {
        let issued = (1..=self.tickets).contains(&ticket.0);
        ensure!(issued, InvalidArgument, "this assembler has issued no ticket {}", ticket.0);
        if let Some(entry) = self.unacknowledged.remove(&ticket) {
            self.ledger.release(&entry.holds);
        }
        Ok(())
    }

    /// What is safe to commit. `None` for a partition that was neither read nor restored.
    pub fn commit(&self, partition: u64) -> Option<Commit> {
        self.ledger.commit(partition)
    }

    /// The partitions that have something to commit.
    pub fn partitions(&self) -> impl ExactSizeIterator<Item = u64> {
        self.ledger.partitions()
    }

    /// Starts a partition from a stored checkpoint, and returns the offset that it belongs to.
    /// Reading from an earlier offset sets the checkpoint aside.
    pub fn restore(&mut self, partition: u64, checkpoint: &[u8]) -> Result<u64> {
        self.ledger.restore(partition, checkpoint)
    }

    /// Forgets a partition, before a seek or when another consumer takes it over. Whoever reads it
    /// next finds its open transfers again from the last commit, so only those that also had chunks
    /// elsewhere are reported.
    ///
    /// # Panics
    /// If memory is short. Nothing has changed then.
    pub fn revoke(&mut self, partition: u64) -> Vec<Event> {
        let mut events = Vec::new();
        self.revoke_into(partition, &mut events).map_or_else(|error| panic!("{error}"), |()| events)
    }

    pub(crate) fn revoke_into(&mut self, partition: u64, events: &mut dyn Events) -> Result<()> {
        let inside = self.pending.stalest_first().filter(|(_, pending)| pending.is_in(partition));
        let keys = inside.map(|(key, _)| key).try_vec()?;
        events.make_room(keys.len())?;
        self.ledger.forget(partition);
        self.unacknowledged.retain(|_, entry| {
            let before = entry.holds.len();
            entry.holds.retain(|hold| hold.partition != partition);
            // If the partition comes back, its payloads must be delivered again.
            if let Some(key) = entry.key.filter(|_| entry.holds.len() < before) {
                self.remembered.forget(&key);
            }
            !entry.holds.is_empty()
        });
        for key in keys {
            let Some(mut pending) = self.pending.take(&key) else { continue };
            pending.holds.retain(|hold| hold.partition != partition);
            if pending.untagged || !pending.holds.is_empty() {
                let error = error!(Incomplete, "partition {partition} was revoked");
                self.give_up(*pending, Reason::Revoked, error, events);
            }
        }
        Ok(())
    }

    pub fn counters(&self) -> Counters {
        Counters {
            pending_transfers: self.pending.len() as u64,
            pending_bytes: self.pending.bytes(),
            remembered: self.remembered.len() as u64,
            unacknowledged: self.unacknowledged.len() as u64,
            ..self.totals
        }
    }

    /// About how much heap memory this holds.
    pub fn memory_bytes(&self) -> usize {
        let ticket = 2 * size_of::<(Ticket, Unacknowledged)>() + size_of::<Position>();
        self.pending.memory_bytes()
            + self.remembered.memory_bytes()
            + self.ledger.memory_bytes()
            + self.unacknowledged.len() * ticket
    }

    fn read(&mut self, position: Position) -> Result<bool> {
        let most = self.options.max_unacknowledged;
        ensure!(
            self.unacknowledged.len() < most,
            LimitExceeded,
            "{most} events and records are waiting to be acknowledged (max_unacknowledged)"
        );
        self.ledger.read(position)
    }

    fn accept(
        &mut self,
        key: Key,
        chunk: &Chunk<'_>,
        position: Option<Position>,
        now: u64,
        events: &mut dyn Events,
    ) {
        let moment = Moment { millis: now, serial: self.totals.chunks };
        let known = self.pending.take(&key);
        let is_new = known.is_none();
        let mut pending = known.unwrap_or_else(|| {
            let (receiver, holds) = (Receiver::new(), Vec::new());
            Box::new(Pending {
                receiver,
                began: moment,
                progressed: moment,
                last_index: None,
                holds,
                untagged: false,
            })
        });
        let opened = match is_new {
            true => self.open(chunk.transfer()).map(|receiver| pending.receiver = receiver),
            false => Ok(()),
        };
        let progress = opened.and_then(|()| pending.receiver.push_chunk(chunk));
        // Even a duplicate counts as progress, unless it repeats the chunk just before it. A
        // producer that starts over sends duplicates first, and its transfer must not expire
        // meanwhile.
        if pending.last_index.replace(chunk.index()) != Some(chunk.index()) {
            pending.progressed = Moment { millis: now.max(pending.progressed.millis), ..moment };
        }
        match position {
            None => pending.untagged |= progress != Ok(Progress::Duplicate),
            Some(position) if pending.is_in(position.partition) => {}
            Some(position) => {
                self.ledger.hold(position);
                pending.holds.push(position);
            }
        }
        let finished = match progress {
            Ok(Progress::Complete) => pending.receiver.finish(),
            Ok(progress) => {
                self.totals.duplicate += u64::from(progress == Progress::Duplicate);
                self.pending.insert(key, pending);
                return self.make_room(events);
            }
            Err(error) => Err(error),
        };
        match finished {
            Ok(payload) => {
                let millis = pending.progressed.millis - pending.began.millis;
                let totals = &mut self.totals;
                totals.completed += 1;
                totals.assembly_millis_total = totals.assembly_millis_total.saturating_add(millis);
                totals.assembly_millis_max = totals.assembly_millis_max.max(millis);
                events.add(self.event(Outcome::Delivered(payload), pending.holds, Some(key)));
                self.supersede(key, pending.began, events);
            }
            Err(error) => {
                // A transfer that is past a limit is remembered, so that its other chunks are
                // dropped as duplicates and not reported again.
                let for_good = error.status() == Status::LimitExceeded;
                let failure = dropped(chunk.transfer(), &pending.receiver, Reason::Rejected, error);
                events.add(self.event(failure, pending.holds, for_good.then_some(key)));
            }
        }
    }

    fn open(&mut self, transfer: &Transfer) -> Result<Receiver> {
        let AssemblerOptions { max_payload_bytes, max_pending_bytes, .. } = self.options;
        let check = |what: &str, size: u64, name: &str, limit: u64| -> Result<()> {
            ensure!(
                size <= limit,
                LimitExceeded,
                "a {what} of {size} bytes is past {name}, {limit}"
            );
            Ok(())
        };
        check("payload", transfer.payload_size(), "max_payload_bytes", max_payload_bytes)?;
        check("chunk", transfer.chunk_size(), "max_pending_bytes", max_pending_bytes)?;
        let sink = self.chooser.as_mut().map_or(Ok(None), |choose| choose(transfer))?;
        if sink.is_none() {
            check("payload", transfer.payload_size(), "max_pending_bytes", max_pending_bytes)?;
        }
        let receiver = sink.map_or_else(Receiver::new, Receiver::to_sink);
        Ok(receiver.with_max_memory_bytes(max_pending_bytes).among_others())
    }

    /// Gets back within the bounds after a chunk. A transfer that is in a log is evicted only under
    /// the caller's own `max_pending_transfers`, since a commit would pass it. If only such
    /// transfers are left and they cannot be parked, the next push fails instead.
    fn make_room(&mut self, events: &mut dyn Events) {
        let most = self.options.max_pending_transfers;
        if self.pending.len() > most {
            let stalest = self.pending.stalest_first().next().map(|(key, _)| key);
            let error = error!(LimitExceeded, "past max_pending_transfers, {most}");
            let _ = self.drop_all(stalest.as_slice(), Reason::Evicted, &error, events);
        }
        while let Err(error) = self.park_excess()
            && let Some(key) = self.pending.to_evict()
        {
            if self.drop_all(&[key], Reason::Evicted, &error, events).is_err() {
                break;
            }
        }
    }

    /// Moves the stalest transfers to the scratch file until the rest fit `max_pending_bytes`.
    fn park_excess(&mut self) -> Result<()> {
        let AssemblerOptions { max_pending_bytes: most, max_scratch_bytes, .. } = self.options;
        while self.pending.bytes() > most {
            let Some((key, mut pending)) = self.pending.take_to_park() else {
                return Err(error!(
                    LimitExceeded,
                    "keeping track of {} transfers takes more than max_pending_bytes, {most}",
                    self.pending.len()
                ));
            };
            let parked = pending.receiver.park(&self.scratch, max_scratch_bytes);
            self.pending.insert(key, pending);
            parked.map_err(|error| error.within(format_args!("past max_pending_bytes, {most}")))?;
        }
        Ok(())
    }

    /// Gives up the transfers with the id of `key` that had stopped before that one began. One that
    /// overlaps it is another sender's, and may still finish.
    fn supersede(&mut self, key: Key, began: Moment, events: &mut dyn Events) {
        let others = self.pending.with_id_of(key);
        let stopped = others.filter(|(_, other)| other.progressed.serial < began.serial);
        // Where memory is short, they stay until they expire.
        if let Ok(keys @ [_, ..]) = stopped.map(|(key, _)| key).try_vec().as_deref() {
            let error = error!(Incomplete, "a later transfer with this id was delivered");
            let _ = self.drop_all(keys, Reason::Superseded, &error, events);
        }
    }

    /// Expires the transfers of one partition, or (`None`) all.
    pub(crate) fn expire_into(
        &mut self,
        partition: Option<u64>,
        now: u64,
        events: &mut dyn Events,
    ) -> Result<()> {
        let expiry = self.options.expiry_millis;
        let is_chosen = |pending: &Pending| partition.is_none_or(|chosen| pending.is_in(chosen));
        let idle = self.pending.idle(now, expiry).filter(|(_, pending)| is_chosen(pending));
        let keys = idle.map(|(key, _)| key).try_vec()?;
        if keys.is_empty() {
            return Ok(());
        }
        let error = error!(Incomplete, "no new chunk came for {expiry} ms (expiry_millis)");
        self.drop_all(&keys, Reason::Expired, &error, events)
    }

    /// Gives up all of these transfers, or fails and gives up none.
    fn drop_all(
        &mut self,
        keys: &[Key],
        reason: Reason,
        error: &Error,
        events: &mut dyn Events,
    ) -> Result<()> {
        events.make_room(keys.len())?;
        for key in keys {
            if let Some(pending) = self.pending.take(key) {
                self.give_up(*pending, reason, error.clone(), events);
            }
        }
        Ok(())
    }

    /// Always adds an event: a transfer is pending only once a chunk has described it.
    fn give_up(&mut self, pending: Pending, reason: Reason, error: Error, events: &mut dyn Events) {
        if let Some(transfer) = pending.receiver.transfer() {
            let failure = dropped(transfer, &pending.receiver, reason, error);
            events.add(self.event(failure, pending.holds, None));
        }
    }

    fn damaged(
        &mut self,
        key: Key,
        claimed: &Transfer,
        position: Option<Position>,
        error: Error,
    ) -> Event {
        let receiver = self.pending.get(&key).map(|pending| &pending.receiver);
        let id = &claimed.0.message_id;
        let failure = Failure {
            reason: Reason::Damaged,
            error,
            message_id: id.slice(..id.len().min(MAX_ID_BYTES)),
            missing: receiver.map_or_else(Vec::new, |known| shortened(known.missing_runs())),
            resend: receiver.and_then(Receiver::cursor),
        };
        position.inspect(|position| self.ledger.hold(*position));
        self.event(Outcome::Failed(failure), position.into_iter().collect(), None)
    }

    /// Makes the event for `outcome`. Its ticket takes over `holds`, and later chunks of the
    /// transfer `remember` count as duplicates.
    fn event(&mut self, outcome: Outcome, holds: Vec<Position>, remember: Option<Key>) -> Event {
        if let Outcome::Failed(failure) = &outcome {
            self.totals.count(failure.reason);
        }
        let ticket = self.ticket(holds, remember);
        if let Some(key) = remember {
            self.remembered.insert(key, ticket.0, self.options.max_remembered);
        }
        Event { ticket, outcome }
    }

    fn ticket(&mut self, holds: Vec<Position>, key: Option<Key>) -> Ticket {
        self.tickets += 1;
        if !holds.is_empty() {
            self.unacknowledged.insert(Ticket(self.tickets), Unacknowledged { holds, key });
        }
        Ticket(self.tickets)
    }
}

/// The report of a transfer whose chunks are thrown away.
fn dropped(transfer: &Transfer, receiver: &Receiver, reason: Reason, error: Error) -> Outcome {
    let all = || iter::once(0..transfer.chunk_count());
    Outcome::Failed(Failure {
        reason,
        error,
        message_id: transfer.0.message_id.clone(),
        missing: receiver
            .transfer()
            .map_or_else(|| all().collect(), |_| shortened(receiver.missing_runs())),
        resend: Some(ChunkCursor::new(transfer, all())),
    })
}
