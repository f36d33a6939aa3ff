package io.orcmeta.grpc;

import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.MetadataUtils;
import io.orcmeta.v1.StreamOrcFooterRequest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Servers with the same files, and the terms on which they are called. */
final class Replicas {
  private static final Metadata.Key<String> AUTHORIZATION =
      Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);

  final long patienceNanos;

  /** Where the next call starts: the one that answered last, unless it has since gone silent. */
  volatile int preferred;

  private final List<Replica> all = new ArrayList<>();
  private final String token;
  private final long deadlineNanos;

  Replicas(List<Channel> channels, String token, Duration deadline, Duration patience) {
    this.token = token;
    deadlineNanos = TimeUnit.NANOSECONDS.convert(deadline);
    patienceNanos = TimeUnit.NANOSECONDS.convert(patience);
    for (Channel channel : channels) {
      int index = all.size();
      all.add(new Replica(channel, patienceNanos, () -> passOver(index)));
    }
  }

  Replica get(int replica) {
    return all.get(replica);
  }

  int count() {
    return all.size();
  }

  /** Ours, or that of the gRPC call that this thread is serving if it comes sooner. */
  Deadline newDeadline() {
    Deadline own = Deadline.after(deadlineNanos, TimeUnit.NANOSECONDS);
    Deadline inherited = Context.current().getDeadline();
    return inherited == null ? own : own.minimum(inherited);
  }

  ChunkStream call(int replica, StreamOrcFooterRequest request, Deadline deadline) {
    CallOptions options = options(deadline, request.getMaxMessageBytes());
    return new ChunkStream(get(replica), options, headers(), request);
  }

  /** Starts a call that has one reply. */
  <Q, R> Future<R> call(
      int replica, MethodDescriptor<Q, R> method, Q request, Deadline deadline, int maxBytes) {
    Channel channel =
        ClientInterceptors.intercept(
            get(replica), MetadataUtils.newAttachHeadersInterceptor(headers()));
    return ClientCalls.futureUnaryCall(
        channel.newCall(method, options(deadline, maxBytes)), request);
  }

  private Metadata headers() {
    Metadata metadata = new Metadata();
    if (token != null) {
      metadata.put(AUTHORIZATION, "Bearer " + token);
    }
    return metadata;
  }

  private static CallOptions options(Deadline deadline, int maxBytes) {
    return CallOptions.DEFAULT.withDeadline(deadline).withMaxInboundMessageSize(maxBytes);
  }

  /** Calls whose deadline is shorter than the patience would never get to another replica. */
  private void passOver(int silent) {
    if (preferred == silent) {
      preferred = (silent + 1) % count();
    }
  }
}
