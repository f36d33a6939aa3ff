//! Accepts a bounded number of connections, with or without TLS, each of which the server can cut.

use std::io::{self, IoSlice};
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::task::{Context, Poll};
use std::time::Duration;

use futures_util::task::AtomicWaker;
use futures_util::{Stream, StreamExt, stream};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tonic::transport::server::Connected;

use super::admission::{Admission, Place};
use super::budget::Pool;
use super::metrics::Method;
use super::workers::Line;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(10);

/// The other end of a connection. Each request carries it.
pub struct Peer {
    pub address: SocketAddr,
    /// The part of the server's memory for messages that this connection may take.
    pub messages: Pool,
    backlogs: [Backlog; Method::COUNT],
    is_cut: AtomicBool,
    reader: AtomicWaker,
}

/// One connection's calls of one method.
#[derive(Default)]
pub struct Backlog {
    pub line: Line,
    pub calls: AtomicUsize,
    /// The last of them to end took long.
    pub is_slow: AtomicBool,
}

impl Peer {
    pub fn backlog(&self, method: Method) -> &Backlog {
        &self.backlogs[method.index()]
    }

    /// Ends the connection, and with it every reply that waits to be sent on it.
    pub fn cut(&self) {
        self.is_cut.store(true, Ordering::Release);
        self.reader.wake();
    }
}

trait Socket: AsyncRead + AsyncWrite + Send {}
impl<T: AsyncRead + AsyncWrite + Send> Socket for T {}

pub struct Connection {
    socket: Pin<Box<dyn Socket>>,
    peer: Arc<Peer>,
    _place: Place,
}

/// Clients that find no place wait in the kernel's queue.
pub fn connections(
    listener: TcpListener,
    tls: Option<TlsAcceptor>,
    admission: &Admission,
) -> impl Stream<Item = io::Result<Connection>> + use<> {
    let (places, message_bytes) =
        (admission.connections.places.clone(), admission.messages.size() / 2);
    let accepted = stream::unfold((listener, places), |(listener, places)| async {
        let place = places.clone().acquire_owned().await.ok()?;
        loop {
            match listener.accept().await {
                Ok(accepted) => break Some(((accepted, place), (listener, places))),
                Err(cause) => {
                    // Out of descriptors, most likely, which trying again at once would not mend.
                    tracing::warn!(%cause, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    });
    let greeted = accepted.map(move |((socket, address), _place)| {
        let greeting = tokio::spawn(greet(socket, tls.clone()));
        async move {
            let socket = greeting.await.ok()?.ok()?;
            let (messages, (backlogs, is_cut, reader)) =
                (Pool::new(message_bytes), Default::default());
            let peer = Arc::new(Peer { address, messages, backlogs, is_cut, reader });
            Some(Ok(Connection { socket, peer, _place }))
        }
    });
    greeted.buffer_unordered(usize::MAX).filter_map(std::future::ready)
}

async fn greet(socket: TcpStream, tls: Option<TlsAcceptor>) -> io::Result<Pin<Box<dyn Socket>>> {
    socket.set_nodelay(true)?;
    Ok(match tls {
        Some(tls) => Box::pin(timeout(HANDSHAKE_TIMEOUT, tls.accept(socket)).await??),
        None => Box::pin(socket),
    })
}

impl Connection {
    fn uncut(self: Pin<&mut Self>) -> io::Result<Pin<&mut dyn Socket>> {
        match self.peer.is_cut.load(Ordering::Acquire) {
            true => Err(io::ErrorKind::ConnectionAborted.into()),
            false => Ok(self.get_mut().socket.as_mut()),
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
        self.uncut()?.poll_read(cx, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.uncut()?.poll_write(cx, bytes)
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        parts: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.uncut()?.poll_write_vectored(cx, parts)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.uncut()?.poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.uncut()?.poll_shutdown(cx)
    }
}
