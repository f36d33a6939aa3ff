package io.orcmeta.grpc;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ForwardingClientCall.SimpleForwardingClientCall;
import io.grpc.ForwardingClientCallListener.SimpleForwardingClientCallListener;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.orcmeta.testing.Server;
import io.orcmeta.v1.StreamOrcFooterRequest;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;

/** A channel to a server that shows what passes, and lets a test act as each chunk arrives. */
final class Tap extends Channel implements AutoCloseable {
  interface Action {
    void on(int count, byte[] chunk) throws Exception;
  }

  final List<StreamOrcFooterRequest> requests = new CopyOnWriteArrayList<>();
  final AtomicInteger calls = new AtomicInteger();
  final AtomicInteger chunks = new AtomicInteger();
  volatile Action action = (count, chunk) -> {};
  private final ManagedChannel channel;

  Tap(Server server) {
    // The small window keeps the server from sending the whole of a tail ahead of its reader.
    channel =
        NettyChannelBuilder.forTarget(server.address())
            .usePlaintext()
            .flowControlWindow(8 << 10)
            .build();
  }

  @Override
  public <Q, R> ClientCall<Q, R> newCall(MethodDescriptor<Q, R> method, CallOptions options) {
    return new SimpleForwardingClientCall<>(channel.newCall(method, options)) {
      @Override
      public void sendMessage(Q request) {
        calls.incrementAndGet();
        if (request instanceof StreamOrcFooterRequest forTail) {
          requests.add(forTail);
        }
        super.sendMessage(request);
      }

      @Override
      public void start(Listener<R> listener, Metadata headers) {
        super.start(
            new SimpleForwardingClientCallListener<>(listener) {
              @Override
              public void onMessage(R chunk) {
                try {
                  action.on(chunks.incrementAndGet(), (byte[]) chunk);
                } catch (Exception e) {
                  throw new AssertionError(e);
                }
                super.onMessage(chunk);
              }
            },
            headers);
      }
    };
  }

  @Override
  public String authority() {
    return channel.authority();
  }

  @Override
  public void close() {
    channel.shutdownNow();
  }
}
