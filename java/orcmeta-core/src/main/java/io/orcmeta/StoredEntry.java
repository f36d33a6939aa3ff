package io.orcmeta;

import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalLong;

/**
 * One column's statistics in one stripe or in the file, exactly as stored, faults included. They
 * are for dumps: never plan on them. Unsigned fields above 2^63 - 1 show as negative.
 */
public record StoredEntry(
    OptionalLong values,
    Optional<Boolean> hasNull,
    OptionalLong bytesOnDisk,
    Optional<Integers> integers,
    Optional<Doubles> doubles,
    Optional<Strings> strings,
    Optional<Buckets> buckets,
    Optional<Decimals> decimals,
    Optional<Dates> dates,
    Optional<Binaries> binaries,
    Optional<Timestamps> timestamps,
    Optional<Children> collections) {

  public record Integers(OptionalLong min, OptionalLong max, OptionalLong sum) {}

  public record Doubles(OptionalDouble min, OptionalDouble max, OptionalDouble sum) {}

  public record Strings(
      Optional<byte[]> min,
      Optional<byte[]> max,
      Optional<byte[]> lowerBound,
      Optional<byte[]> upperBound,
      OptionalLong sum) {}

  public record Buckets(OptionalLong trueCount) {}

  public record Decimals(Optional<String> min, Optional<String> max, Optional<String> sum) {}

  /** Days since 1970-01-01. */
  public record Dates(OptionalLong min, OptionalLong max) {}

  public record Binaries(OptionalLong sum) {}

  /** Milliseconds since 1970-01-01; the nanos are within the millisecond, plus one. */
  public record Timestamps(
      OptionalLong min,
      OptionalLong max,
      OptionalLong minUtc,
      OptionalLong maxUtc,
      OptionalLong minNanos,
      OptionalLong maxNanos) {}

  /** Of each list or map. */
  public record Children(OptionalLong min, OptionalLong max, OptionalLong total) {}
}
