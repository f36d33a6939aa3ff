package io.orcmeta.grpc;

import io.grpc.Context;
import io.grpc.Deadline;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusException;
import io.orcmeta.OrcMetaException;
import java.io.IOException;
import java.security.cert.CertificateException;
import java.util.BitSet;
import java.util.EnumSet;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;

/** The attempts of one call: which replica is next, when to pause, and when to give up. */
final class Attempts {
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

  /**
   * How Netty reports that the server refuses our certificate, or that only one side speaks TLS.
   * The types of these exceptions do not tell them from a handshake that was cut off.
   */
  private static final Pattern REFUSED_HANDSHAKE =
      Pattern.compile(
          "alert.*(certificate|unknown_ca|decrypt_error)|certificate_required"
              + "|not an SSL/TLS record|frame was not SETTINGS",
          Pattern.CASE_INSENSITIVE);

  final Deadline deadline;

  /** The one to ask now. */
  int replica;

  /** How long it may be silent. */
  long patienceNanos;

  private final Replicas replicas;
  private final String path;

  /** The replicas that this call does not ask again, because they would fail in the same way. */
  private final BitSet barred = new BitSet();

  private long pause = FIRST_PAUSE_MILLIS;
  private int fruitless;
  private Status last;

  Attempts(Replicas replicas, String path) {
    this.replicas = replicas;
    this.path = path;
    deadline = replicas.newDeadline();
    replica = replicas.preferred;
    patienceNanos = replicas.patienceNanos;
  }

  void succeeded() {
    replicas.preferred = replica;
  }

  /** Moves on to the next replica, with a pause after each round that has brought nothing new. */
  void failed(Status status, boolean broughtMore) throws ServiceException, InterruptedException {
    // The attempt that the deadline cuts short says least about what is wrong.
    last = last != null && deadline.isExpired() ? last : status;
    Replica asked = replicas.get(replica);
    if (asked.isShutDown() || isRefusedHandshake(status.getCause())) {
      barred.set(replica);
      // Otherwise the channel would answer the next call with this failure, without trying.
      asked.leaveConnection();
    } else {
      asked.skipBackoff();
    }
    int left = replicas.count() - barred.cardinality();
    if (left == 0) {
      throw new ServiceException(path, status);
    }
    do {
      replica = (replica + 1) % replicas.count();
    } while (barred.get(replica));
    if (broughtMore) {
      pause = FIRST_PAUSE_MILLIS;
      fruitless = 0;
    } else if (++fruitless % left == 0) {
      // Clients that were shed together should not all come back together.
      long millis = ThreadLocalRandom.current().nextLong(pause / 2, pause * 3 / 2);
      TimeUnit.NANOSECONDS.sleep(
          Math.min(millis * 1_000_000, deadline.timeRemaining(TimeUnit.NANOSECONDS)));
      pause = Math.min(2 * pause, LONGEST_PAUSE_MILLIS);
    }
    if (deadline.isExpired()) {
      String why = "the last attempt ended with " + ServiceException.describe(last);
      throw new ServiceException(path, Status.Code.DEADLINE_EXCEEDED, why, last.getCause());
    } else if (Context.current().isCancelled()) {
      throw new ServiceException(
          path, Status.CANCELLED.withDescription("the caller's context was cancelled"));
    }
  }

  /** The failure of a replica that was silent for too long. Perhaps every one needs that long. */
  Status silence() {
    patienceNanos = Math.min(patienceNanos, Long.MAX_VALUE / 2) * 2;
    return Status.UNAVAILABLE.withDescription("the server has gone silent");
  }

  /** Returns a failure that is worth another attempt, and throws any other. */
  Status judge(StatusException end) throws IOException {
    Status status = end.getStatus();
    String number = end.getTrailers() == null ? null : end.getTrailers().get(LIBRARY_STATUS);
    if (status.getCode() == Status.Code.UNAVAILABLE
        || number == null && BROKEN.contains(status.getCode())) {
      return status;
    } else if (status.getCode() == Status.Code.PERMISSION_DENIED) {
      // The library calls this an I/O error, which callers could take for a passing one.
      throw new ServiceException(path, status);
    }
    for (io.orcmeta.Status cause : io.orcmeta.Status.values()) {
      if (Integer.toString(cause.ordinal()).equals(number)) {
        throw OrcMetaException.of(cause, path + ": " + status.getDescription());
      }
    }
    throw new ServiceException(path, status);
  }

  private static boolean isRefusedHandshake(Throwable cause) {
    return cause != null
        && (cause instanceof CertificateException
            || REFUSED_HANDSHAKE.matcher(String.valueOf(cause.getMessage())).find()
            || isRefusedHandshake(cause.getCause()));
  }
}
