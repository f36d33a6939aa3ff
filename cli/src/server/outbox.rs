//! Gathers what a connection sends into large writes. HTTP/2 writes and flushes every reply over 256
//! bytes by itself, and every 16 KiB of a large one, and those system calls would take most of a
//! cached call's time.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::tcp::OwnedWriteHalf;
use tokio::sync::{Notify, OwnedSemaphorePermit, oneshot};

/// This much may wait, while as much again is being sent.
const MAX_BYTES: usize = 64 << 10;
/// How long the last bytes of a dropped connection may take, such as the reason for a TLS failure.
const LINGER: Duration = Duration::from_secs(1);

/// A task of its own sends whatever is written, so there is nothing to flush. Woken by the
/// connection's task, it runs right after that, on the same thread.
pub struct Outbox {
    shared: Arc<Shared>,
    /// The task and the outbox each see when the other has gone.
    task_ended: oneshot::Receiver<()>,
}

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    changed: Notify,
}

#[derive(Default)]
struct Queue {
    bytes: Vec<u8>,
    waiting_for_room: Option<Waker>,
    is_closed: bool,
}

impl Shared {
    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn close(&self) {
        let mut queue = self.queue();
        queue.is_closed = true;
        queue.waiting_for_room.take().into_iter().for_each(Waker::wake);
        self.changed.notify_one();
    }

    async fn send_until_closed(&self, mut socket: OwnedWriteHalf) -> io::Result<()> {
        loop {
            self.changed.notified().await;
            let (bytes, waiting, is_closed) = {
                let mut queue = self.queue();
                (std::mem::take(&mut queue.bytes), queue.waiting_for_room.take(), queue.is_closed)
            };
            waiting.into_iter().for_each(Waker::wake);
            socket.write_all(&bytes).await?;
            if is_closed {
                return Ok(());
            }
        }
    }
}

impl Outbox {
    /// The connection keeps its `place` as long as its socket.
    pub fn new(socket: OwnedWriteHalf, place: OwnedSemaphorePermit) -> Self {
        let (shared, (mut ended, task_ended)) = (Arc::new(Shared::default()), oneshot::channel());
        let outbox = Self { shared: shared.clone(), task_ended };
        tokio::spawn(async move {
            let abandoned = async {
                ended.closed().await;
                tokio::time::sleep(LINGER).await;
            };
            tokio::select! {
                biased;
                _ = shared.send_until_closed(socket) => {}
                () = abandoned => {}
            }
            shared.close();
            drop(place);
        });
        outbox
    }

    pub fn poll_write(&self, cx: &Context<'_>, parts: &[IoSlice<'_>]) -> Poll<io::Result<usize>> {
        let mut queue = self.shared.queue();
        let before = queue.bytes.len();
        if queue.is_closed {
            return Poll::Ready(Err(io::ErrorKind::BrokenPipe.into()));
        } else if before == MAX_BYTES {
            queue.waiting_for_room = Some(cx.waker().clone());
            return Poll::Pending;
        }
        queue.bytes.reserve_exact(MAX_BYTES - before);
        for part in parts {
            let room = MAX_BYTES - queue.bytes.len();
            queue.bytes.extend_from_slice(&part[..part.len().min(room)]);
        }
        self.shared.changed.notify_one();
        Poll::Ready(Ok(queue.bytes.len() - before))
    }

    /// Ready once all that was written is with the kernel, or cannot be sent.
    pub fn poll_shutdown(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        self.shared.close();
        match self.task_ended.is_terminated() {
            true => Poll::Ready(()),
            false => Pin::new(&mut self.task_ended).poll(cx).map(drop),
        }
    }
}

impl Drop for Outbox {
    fn drop(&mut self) {
        self.shared.close();
    }
}
