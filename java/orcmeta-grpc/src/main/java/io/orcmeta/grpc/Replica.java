package io.orcmeta.grpc;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ForwardingClientCall.SimpleForwardingClientCall;
import io.grpc.ForwardingClientCallListener.SimpleForwardingClientCallListener;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The channel to one server, which leaves a connection that has gone silent.
 *
 * <p>When a firewall forgets a connection or a machine loses power, nothing tells gRPC, and it goes
 * on sending every call there. So whenever a call is given up and no call has heard from the server
 * for the client's patience, the next call gets a new connection. That needs no keepalive pings,
 * for which many servers and proxies close a connection.
 */
final class Replica extends Channel {
  private final Channel channel;
  private final long patienceNanos;
  private final Runnable onSilence;

  /** When any call last heard from the server, or its connection was last left. */
  private final AtomicLong quietSince = new AtomicLong(System.nanoTime());

  Replica(Channel channel, long patienceNanos, Runnable onSilence) {
    this.channel = channel;
    this.patienceNanos = patienceNanos;
    this.onSilence = onSilence;
  }

  @Override
  public <Q, R> ClientCall<Q, R> newCall(MethodDescriptor<Q, R> method, CallOptions options) {
    return new SimpleForwardingClientCall<>(channel.newCall(method, options)) {
      @Override
      public void start(Listener<R> listener, Metadata headers) {
        super.start(watching(listener), headers);
      }

      @Override
      public void cancel(String why, Throwable cause) {
        // The listener hears of this on another thread, which may be after the next attempt began.
        leaveIfSilent();
        super.cancel(why, cause);
      }
    };
  }

  @Override
  public String authority() {
    return channel.authority();
  }

  boolean isShutDown() {
    return channel instanceof ManagedChannel managed && managed.isShutdown();
  }

  /** A channel's own pauses grow to two minutes, in which it would not see a server come back. */
  void skipBackoff() {
    if (channel instanceof ManagedChannel managed) {
      managed.resetConnectBackoff();
    }
  }

  /** Has the next call make a new connection. Calls that are under way keep the old one. */
  void leaveConnection() {
    if (channel instanceof ManagedChannel managed) {
      managed.enterIdle();
    }
  }

  private void leaveIfSilent() {
    long since = quietSince.get();
    long now = System.nanoTime();
    // Of many calls that give up together, only one may act, or each would open a connection.
    if (now - since >= patienceNanos && quietSince.compareAndSet(since, now)) {
      leaveConnection();
      onSilence.run();
    }
  }

  private <R> ClientCall.Listener<R> watching(ClientCall.Listener<R> listener) {
    return new SimpleForwardingClientCallListener<>(listener) {
      @Override
      public void onMessage(R message) {
        quietSince.set(System.nanoTime());
        super.onMessage(message);
      }

      @Override
      public void onClose(Status status, Metadata trailers) {
        switch (status.getCode()) {
          case CANCELLED, DEADLINE_EXCEEDED -> leaveIfSilent();
          default -> quietSince.set(System.nanoTime());
        }
        super.onClose(status, trailers);
      }
    };
  }
}
