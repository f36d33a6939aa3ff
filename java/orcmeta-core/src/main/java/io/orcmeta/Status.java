package io.orcmeta;

/** Why a call failed. The ordinals are the numbers of the C ABI's {@code orcmeta_status}. */
public enum Status {
  OK,
  INVALID_ARGUMENT,
  OUT_OF_RANGE,
  /** No such file, column or key. */
  NOT_FOUND,
  IO,
  /** The file has no bytes. */
  EMPTY,
  NOT_ORC,
  TRUNCATED,
  CORRUPT,
  BAD_OFFSET,
  /** A format version, codec or message version that this release does not know. */
  UNSUPPORTED,
  LIMIT_EXCEEDED,
  /** The content is no longer the one that was opened, planned on or partly sent. */
  CHANGED,
  /** A chunk or payload fails its checksum. */
  DAMAGED,
  /** Chunks or reads are still missing. */
  INCOMPLETE,
  /** The stripe statistics are not loaded; see {@link TailRequest#statistics}. */
  NEEDS_READ,
  /** The answer is not in the metadata, or not provably exact. */
  UNAVAILABLE,
  BUFFER_TOO_SMALL,
  /** A name or literal can be read in more than one way. */
  AMBIGUOUS,
  /** Native memory could not be allocated. */
  OUT_OF_MEMORY,
  /** A fault in orcmeta itself. */
  INTERNAL,
  /** The work was told to stop, as a server does when its caller has gone. */
  CANCELLED;

  private static final Status[] ALL = values();

  static Status of(int number) {
    return number < ALL.length ? ALL[number] : INTERNAL;
  }
}
