package io.orcmeta.grpc;

import com.google.protobuf.ByteString;
import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusException;
import io.orcmeta.ChunkCursor;
import io.orcmeta.OrcMetaException;
import io.orcmeta.Payload;
import io.orcmeta.Receiver;
import io.orcmeta.v1.StreamOrcFooterRequest;
import java.io.IOException;
import java.util.EnumSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Gets one tail's bytes, in as many attempts and from as many replicas as its deadline allows. */
final class Download implements AutoCloseable {
  private static final long FIRST_PAUSE_MILLIS = 50;
  private static final long LONGEST_PAUSE_MILLIS = 2000;
  private static final Metadata.Key<String> LIBRARY_STATUS =
      Metadata.Key.of("orcmeta-status", Metadata.ASCII_STRING_MARSHALLER);

  /** How a connection that breaks, or a proxy or server that gives up on a call, may show. */
  private static final Set<Status.Code> BROKEN =
      EnumSet.of(
          Status.Code.CANCELLED,
          Status.Code.DEADLINE_EXCEEDED,
          Status.Code.INTERNAL,
          Status.Code.UNKNOWN);

  private final Replicas replicas;
  private final StreamOrcFooterRequest first;
  private final long maxBytes;
  private final Deadline deadline;
  private Receiver receiver;
  private long patienceNanos;
  private Optional<byte[]> version = Optional.empty();

  Download(Replicas replicas, StreamOrcFooterRequest first, long maxBytes) {
    this.replicas = replicas;
    this.first = first;
    this.maxBytes = maxBytes;
    deadline = replicas.newDeadline();
    patienceNanos = replicas.patienceNanos;
    receiver = Receiver.inMemory(maxBytes);
  }

  /** The verified payload; empty if the request's {@code if_none_match} still holds. */
  Optional<Payload> run() throws IOException, InterruptedException {
    long pause = FIRST_PAUSE_MILLIS;
    long mostChunks = 0;
    int fruitless = 0;
    Status last = null;
    for (int replica = replicas.preferred; ; replica = (replica + 1) % replicas.count()) {
      Status status = attempt(replica);
      if (status.isOk()) {
        replicas.preferred = replica;
        return receiver.isComplete() ? Optional.of(receiver.finish()) : Optional.empty();
      }
      // The attempt that the deadline cuts short says least about what is wrong.
      last = last != null && deadline.isExpired() ? last : status;
      replicas.failed(replica);
      if (receiver.receivedChunks() > mostChunks) {
        mostChunks = receiver.receivedChunks();
        pause = FIRST_PAUSE_MILLIS;
        fruitless = 0;
      } else if (++fruitless % replicas.count() == 0) {
        // Clients that were shed together should not all come back together.
        long millis = ThreadLocalRandom.current().nextLong(pause / 2, pause * 3 / 2);
        TimeUnit.NANOSECONDS.sleep(
            Math.min(millis * 1_000_000, deadline.timeRemaining(TimeUnit.NANOSECONDS)));
        pause = Math.min(2 * pause, LONGEST_PAUSE_MILLIS);
      }
      if (deadline.isExpired()) {
        String why = "the last attempt ended with " + ServiceException.describe(last);
        throw new ServiceException(
            first.getPath(), Status.Code.DEADLINE_EXCEEDED, why, last.getCause());
      } else if (Context.current().isCancelled()) {
        throw failure(Status.CANCELLED.withDescription("the caller's context was cancelled"));
      }
    }
  }

  /** What the server calls the payload, for a later {@code if_none_match}. */
  Optional<byte[]> version() {
    return version;
  }

  @Override
  public void close() {
    receiver.close();
  }

  /** Returns a failure that is worth another attempt, and throws any other. */
  private Status attempt(int replica) throws IOException, InterruptedException {
    StreamOrcFooterRequest request = receiver.cursor().map(this::resumption).orElse(first);
    try (ChunkStream stream = replicas.call(replica, request, deadline)) {
      String problem = "the stream ended before the tail was whole";
      for (byte[] chunk; (chunk = next(stream)) != null; ) {
        try {
          receiver.push(chunk);
        } catch (OrcMetaException.Damaged e) {
          // The chunk stays missing, so the next attempt asks for it.
          problem = e.getMessage();
        }
      }
      version = stream.version();
      boolean current = stream.isNotModified() && !request.getIfNoneMatch().isEmpty();
      return receiver.isComplete() || current
          ? Status.OK
          : Status.DATA_LOSS.withDescription(problem);
    } catch (TimeoutException e) {
      // Perhaps every replica needs this long for the file.
      patienceNanos = Math.min(patienceNanos, Long.MAX_VALUE / 2) * 2;
      return Status.UNAVAILABLE.withDescription("the server has gone silent");
    } catch (OrcMetaException.Changed e) {
      return startOver(e.getMessage());
    } catch (StatusException e) {
      return judge(e);
    }
  }

  private byte[] next(ChunkStream stream)
      throws StatusException, TimeoutException, InterruptedException {
    try {
      return stream.next(patienceNanos);
    } catch (StatusException | TimeoutException e) {
      // How a stream ends after its last chunk does not matter.
      if (receiver.isComplete()) {
        return null;
      }
      throw e;
    }
  }

  private StreamOrcFooterRequest resumption(ChunkCursor cursor) {
    return first.toBuilder()
        .clearIfNoneMatch()
        .setCursor(ByteString.copyFrom(cursor.encode()))
        .build();
  }

  private Status judge(StatusException end) throws IOException {
    Status status = end.getStatus();
    String number = end.getTrailers().get(LIBRARY_STATUS);
    if (status.getCode() == Status.Code.ABORTED) {
      return startOver(status.getDescription());
    } else if (status.getCode() == Status.Code.UNAVAILABLE
        || number == null && BROKEN.contains(status.getCode())) {
      return status;
    }
    for (io.orcmeta.Status cause : io.orcmeta.Status.values()) {
      if (Integer.toString(cause.ordinal()).equals(number)) {
        throw OrcMetaException.of(cause, first.getPath() + ": " + status.getDescription());
      }
    }
    throw failure(status);
  }

  /** The file has changed. That ends the download only if the caller named the content. */
  private Status startOver(String why) throws OrcMetaException {
    if (!first.getCursor().isEmpty()) {
      throw OrcMetaException.of(io.orcmeta.Status.CHANGED, first.getPath() + ": " + why);
    }
    receiver.close();
    receiver = Receiver.inMemory(maxBytes);
    return Status.ABORTED.withDescription(why);
  }

  private ServiceException failure(Status status) {
    return new ServiceException(first.getPath(), status);
  }
}
