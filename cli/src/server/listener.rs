//! Accepts a bounded number of connections, each of which the server can cut.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::task::AtomicWaker;
use futures_util::{Stream, stream};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpListener;
use tokio::net::tcp::OwnedReadHalf;
use tokio::sync::Semaphore;
use tonic::transport::server::Connected;

use super::outbox::Outbox;

/// The other end of a connection. Each request carries it.
pub struct Peer {
    pub address: SocketAddr,
    is_cut: AtomicBool,
    reader: AtomicWaker,
}

impl Peer {
    /// Ends the connection, and with it every reply that waits to be sent on it.
    pub fn cut(&self) {
        self.is_cut.store(true, Ordering::Release);
        self.reader.wake();
    }
}

pub struct Connection {
    inbox: OwnedReadHalf,
    outbox: Outbox,
    peer: Arc<Peer>,
}

/// Clients that find no place wait in the kernel's queue.
pub fn connections(
    listener: TcpListener,
    places: Arc<Semaphore>,
) -> impl Stream<Item = io::Result<Connection>> {
    stream::unfold((listener, places), |(listener, places)| async {
        let place = places.clone().acquire_owned().await.ok()?;
        let (stream, address) = loop {
            match listener.accept().await {
                Ok(accepted) => break accepted,
                Err(cause) => {
                    // Out of descriptors, most likely, which trying again at once would not mend.
                    tracing::warn!(%cause, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        };
        let peer = Arc::new(Peer { address, is_cut: false.into(), reader: AtomicWaker::new() });
        let connection = stream.set_nodelay(true).map(|()| {
            let (inbox, outgoing) = stream.into_split();
            Connection { inbox, outbox: Outbox::new(outgoing, place), peer }
        });
        Some((connection, (listener, places)))
    })
}

impl Connection {
    fn uncut(self: Pin<&mut Self>) -> io::Result<&mut Self> {
        match self.peer.is_cut.load(Ordering::Acquire) {
            true => Err(io::ErrorKind::ConnectionAborted.into()),
            false => Ok(self.get_mut()),
        }
    }
}

impl Connected for Connection {
    type ConnectInfo = Arc<Peer>;

    fn connect_info(&self) -> Arc<Peer> {
        self.peer.clone()
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.peer.reader.register(cx.waker());
        Pin::new(&mut self.uncut()?.inbox).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.uncut()?.outbox.poll_write(cx, parts)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(self.uncut().map(drop))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.uncut()?.outbox.poll_shutdown(cx).map(Ok)
    }
}
