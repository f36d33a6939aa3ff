package io.orcmeta;

import java.io.IOException;

/**
 * A failure that the library reports. Those that callers commonly tell apart have a subclass.
 * Mistakes of the calling code are {@link IllegalArgumentException} and {@link
 * IndexOutOfBoundsException} instead, and what a callback throws comes back as it is.
 */
public class OrcMetaException extends IOException {
  private static final long serialVersionUID = 1;

  private final Status status;

  private OrcMetaException(Status status, String message) {
    super(message);
    this.status = status;
  }

  /** An exception of the subclass that goes with {@code status}. */
  public static OrcMetaException of(Status status, String message) {
    return switch (status) {
      case NOT_FOUND -> new NotFound(message);
      case EMPTY -> new Empty(message);
      case NOT_ORC, TRUNCATED, CORRUPT, BAD_OFFSET -> new Malformed(status, message);
      case UNSUPPORTED -> new Unsupported(message);
      case LIMIT_EXCEEDED -> new LimitExceeded(message);
      case CHANGED -> new Changed(message);
      case DAMAGED -> new Damaged(message);
      case INCOMPLETE -> new Incomplete(message);
      case NEEDS_READ, UNAVAILABLE -> new Unavailable(status, message);
      default -> new OrcMetaException(status, message);
    };
  }

  public Status status() {
    return status;
  }

  /** No such file, column or key. */
  public static final class NotFound extends OrcMetaException {
    private static final long serialVersionUID = 1;

    private NotFound(String message) {
      super(Status.NOT_FOUND, message);
    }
  }

  /** The file has no bytes. ORC Java takes that for an empty table. */
  public static final class Empty extends OrcMetaException {
    private static final long serialVersionUID = 1;

    private Empty(String message) {
      super(Status.EMPTY, message);
    }
  }

  /** The bytes are not ORC, end early, cannot be decoded or hold an impossible offset. */
  public static final class Malformed extends OrcMetaException {
    private static final long serialVersionUID = 1;

    private Malformed(Status status, String message) {
      super(status, message);
    }
  }

  /** A format version, codec or message version that this release does not know. */
  public static final class Unsupported extends OrcMetaException {
    private static final long serialVersionUID = 1;

    private Unsupported(String message) {
      super(Status.UNSUPPORTED, message);
    }
  }

  /** The input is past a limit, which the message names. */
  public static final class LimitExceeded extends OrcMetaException {
    private static final long serialVersionUID = 1;

    private LimitExceeded(String message) {
      super(Status.LIMIT_EXCEEDED, message);
    }
  }

  /** The content is no longer the one that was opened, planned on or partly sent. */
  public static final class Changed extends OrcMetaException {
    private static final long serialVersionUID = 1;

    private Changed(String message) {
      super(Status.CHANGED, message);
    }
  }

  /** A chunk or payload fails its checksum. */
  public static final class Damaged extends OrcMetaException {
    private static final long serialVersionUID = 1;

    private Damaged(String message) {
      super(Status.DAMAGED, message);
    }
  }

  /** Chunks or reads are still missing. */
  public static final class Incomplete extends OrcMetaException {
    private static final long serialVersionUID = 1;

    private Incomplete(String message) {
      super(Status.INCOMPLETE, message);
    }
  }

  /** The answer is not in what this object holds. */
  public static final class Unavailable extends OrcMetaException {
    private static final long serialVersionUID = 1;

    private Unavailable(Status status, String message) {
      super(status, message);
    }
  }
}
