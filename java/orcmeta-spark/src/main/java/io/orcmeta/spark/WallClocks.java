package io.orcmeta.spark;

import io.orcmeta.ColumnRef;
import io.orcmeta.Predicate;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.IntSummaryStatistics;
import java.util.TimeZone;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.spark.SparkContext;

/**
 * Turns bounds on Spark's timestamps, which are instants, into bounds on the wall clocks that ORC
 * stores. The reader converts a wall clock in the default zone of its JVM, whatever the session's
 * zone is. Near a change of that zone's offset it may use the offset from either side.
 *
 * @param zone that of the JVMs that read the files, or null if it may be any
 */
record WallClocks(TimeZone zone) {
  private static final Pattern ZONE_OPTION =
      Pattern.compile("(?:^|\\s)-Duser\\.timezone=([\\w/+:-]+)(?=\\s|$)");

  /** Spark moves times before 1900 to another calendar and to other offsets as it reads them. */
  private static final Instant FIRST_PLAIN = Instant.parse("1901-01-01T00:00:00Z");

  /** No zone is as much as a day from UTC, so offsets further away than this cannot matter. */
  private static final int NEAR_HOURS = 72;

  /** Executors need not have the driver's zone, so theirs is known only if an option sets it. */
  static WallClocks ofExecutors(SparkContext context) {
    return context.isLocal()
        ? new WallClocks(TimeZone.getDefault())
        : ofOptions(context.getConf().get("spark.executor.extraJavaOptions", ""));
  }

  static WallClocks ofOptions(String javaOptions) {
    var found = ZONE_OPTION.matcher(javaOptions).results().toList();
    boolean isClear = found.size() == 1 && javaOptions.split("user\\.timezone", -1).length == 2;
    return new WallClocks(isClear ? TimeZone.getTimeZone(found.get(0).group(1)) : null);
  }

  Predicate atLeast(ColumnRef column, long micros) {
    Instant time = Instant.EPOCH.plus(micros, ChronoUnit.MICROS);
    return time.isBefore(FIRST_PLAIN)
        ? column.isNotNull()
        : column.atLeast(wallClock(time, offsetsNear(time).getMin()));
  }

  Predicate atMost(ColumnRef column, long micros) {
    // Spark drops the nanoseconds that a file has beyond the microsecond.
    Instant time = Instant.EPOCH.plus(micros, ChronoUnit.MICROS).plusNanos(999);
    time = time.isBefore(FIRST_PLAIN) ? FIRST_PLAIN : time;
    return column.atMost(wallClock(time, offsetsNear(time).getMax()));
  }

  private IntSummaryStatistics offsetsNear(Instant time) {
    IntStream millis =
        zone == null
            ? IntStream.of(-12, 14).map(hours -> hours * 3_600_000)
            : IntStream.rangeClosed(-NEAR_HOURS, NEAR_HOURS)
                .map(hours -> zone.getOffset(time.plus(Duration.ofHours(hours)).toEpochMilli()));
    return millis.summaryStatistics();
  }

  private static LocalDateTime wallClock(Instant time, int offsetMillis) {
    return LocalDateTime.ofInstant(time.plusMillis(offsetMillis), ZoneOffset.UTC);
  }
}
