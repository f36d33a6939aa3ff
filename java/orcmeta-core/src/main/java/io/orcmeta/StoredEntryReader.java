package io.orcmeta;

import io.orcmeta.StoredEntry.Binaries;
import io.orcmeta.StoredEntry.Buckets;
import io.orcmeta.StoredEntry.Children;
import io.orcmeta.StoredEntry.Dates;
import io.orcmeta.StoredEntry.Decimals;
import io.orcmeta.StoredEntry.Doubles;
import io.orcmeta.StoredEntry.Integers;
import io.orcmeta.StoredEntry.Strings;
import io.orcmeta.StoredEntry.Timestamps;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalLong;

/** Reads one entry as {@code stored.rs} packs it. */
final class StoredEntryReader {
  private final Unpacker in;
  private long present;

  StoredEntryReader(Unpacker in) {
    this.in = in;
    present = in.number();
  }

  Optional<StoredEntry> entry() {
    return Optional.ofNullable(has() ? fields() : null);
  }

  private StoredEntry fields() {
    return new StoredEntry(
        number(),
        Optional.ofNullable(has() ? in.flag() : null),
        number(),
        Optional.ofNullable(has() ? new Integers(number(), number(), number()) : null),
        Optional.ofNullable(has() ? new Doubles(real(), real(), real()) : null),
        Optional.ofNullable(
            has() ? new Strings(bytes(), bytes(), bytes(), bytes(), number()) : null),
        Optional.ofNullable(has() ? new Buckets(number()) : null),
        Optional.ofNullable(has() ? new Decimals(text(), text(), text()) : null),
        Optional.ofNullable(has() ? new Dates(number(), number()) : null),
        Optional.ofNullable(has() ? new Binaries(number()) : null),
        Optional.ofNullable(
            has()
                ? new Timestamps(number(), number(), number(), number(), number(), number())
                : null),
        Optional.ofNullable(has() ? new Children(number(), number(), number()) : null));
  }

  /** Whether the next part is there. */
  private boolean has() {
    boolean has = (present & 1) != 0;
    present >>>= 1;
    return has;
  }

  private OptionalLong number() {
    return has() ? OptionalLong.of(in.number()) : OptionalLong.empty();
  }

  private OptionalDouble real() {
    return has() ? OptionalDouble.of(Double.longBitsToDouble(in.number())) : OptionalDouble.empty();
  }

  private Optional<byte[]> bytes() {
    return has() ? Optional.of(in.bytes()) : Optional.empty();
  }

  private Optional<String> text() {
    return has() ? Optional.of(in.text()) : Optional.empty();
  }
}
