package io.orcmeta.grpc;

import io.orcmeta.testing.Server;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;

/** A TCP proxy on loopback, whose connections can stop forwarding and yet stay open. */
final class Proxy implements AutoCloseable {
  /** One connection. Once it has used up its allowance, it drops what either side sends. */
  static final class Link {
    /** How many more bytes of the server's it forwards. */
    final AtomicLong allowance;

    volatile boolean closedByClient;

    private Link(long bytes) {
      allowance = new AtomicLong(bytes);
    }
  }

  final List<Link> links = new CopyOnWriteArrayList<>();

  /** The allowance of each connection from now on. */
  volatile long allowance = Long.MAX_VALUE;

  private final InetAddress loopback = InetAddress.getByName("127.0.0.1");
  private final ServerSocket listener = new ServerSocket(0, 50, loopback);
  private final List<Socket> sockets = new CopyOnWriteArrayList<>();

  Proxy(Server server) throws IOException {
    int port = Integer.parseInt(server.address().split(":")[1]);
    inBackground(
        () -> {
          while (true) {
            join(listener.accept(), new Socket(loopback, port));
          }
        });
  }

  String address() {
    return "127.0.0.1:" + listener.getLocalPort();
  }

  /** Silences the connections that are open now, as a firewall does when it forgets them. */
  void forget() {
    links.forEach(link -> link.allowance.set(0));
  }

  @Override
  public void close() throws IOException {
    listener.close();
    for (Socket socket : sockets) {
      socket.close();
    }
  }

  private void join(Socket client, Socket server) {
    sockets.addAll(List.of(client, server));
    Link link = new Link(allowance);
    links.add(link);
    inBackground(
        () -> {
          byte[] bytes = new byte[8192];
          try {
            for (int count; (count = client.getInputStream().read(bytes)) >= 0; ) {
              server.getOutputStream().write(bytes, 0, link.allowance.get() > 0 ? count : 0);
            }
          } finally {
            link.closedByClient = true;
          }
          return null;
        });
    inBackground(
        () -> {
          byte[] bytes = new byte[8192];
          for (int count; (count = server.getInputStream().read(bytes)) >= 0; ) {
            long allowed = Math.max(0, link.allowance.getAndAdd(-count));
            client.getOutputStream().write(bytes, 0, (int) Math.min(count, allowed));
          }
          return null;
        });
  }

  /** Each task ends with an exception when its socket is closed, which the future swallows. */
  private static void inBackground(Callable<Void> task) {
    new Thread(new FutureTask<>(task)).start();
  }
}
