package io.orcmeta;

import java.time.Duration;
import java.util.Objects;

/** The bounds of a {@link TailCache}. Immutable: each method returns a changed copy. */
public final class CacheOptions {
  public static final CacheOptions DEFAULTS = new CacheOptions(new byte[0], OpenOptions.DEFAULTS);

  final byte[] packed;
  final OpenOptions open;

  private CacheOptions(byte[] packed, OpenOptions open) {
    this.packed = packed;
    this.open = open;
  }

  /** The native memory of all kept tails, with what they have decoded since. Default: 256 MiB. */
  public CacheOptions maxBytes(long bytes) {
    return with(101, bytes);
  }

  /** Default: 100,000. */
  public CacheOptions maxEntries(long count) {
    return with(102, count);
  }

  /** How long after its load a tail may be served. By default, and for zero, there is no limit. */
  public CacheOptions timeToLive(Duration time) {
    return with(103, time.plusNanos(time.isNegative() ? -999_999 : 999_999).toMillis());
  }

  /** Whether the columns that planning decodes stay with their tail. Default: true. */
  public CacheOptions keepColumns(boolean keep) {
    return with(104, keep ? 1 : 0);
  }

  /** How tails are opened. */
  public CacheOptions open(OpenOptions options) {
    return new CacheOptions(packed, Objects.requireNonNull(options, "options"));
  }

  private CacheOptions with(int setting, long value) {
    return new CacheOptions(
        new Packer().append(packed).number(setting).number(value).finish(), open);
  }
}
