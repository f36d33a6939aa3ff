package io.orcmeta.spark;

import io.orcmeta.ColumnRef;
import io.orcmeta.Predicate;
import java.time.LocalDate;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;

/**
 * Makes conditions on one column from values in Spark's internal form. Each holds for at least the
 * rows for which Spark's does, or is null if nothing can be said.
 *
 * @param type the {@link #orcType} that Spark reads the column as
 * @param mayBeMissed whether Spark may read NULL where the library finds a value
 */
record ScanColumn(ColumnRef column, String type, boolean mayBeMissed, WallClocks clocks) {
  /** A longer list of times is replaced by the range that it spans. */
  private static final int MOST_TIMES = 100;

  /** The type that Spark asks ORC for, or null for one such as a string with a collation. */
  static String orcType(DataType type) {
    if (type instanceof StructType || type instanceof ArrayType || type instanceof MapType) {
      return type.typeName();
    }
    String name = type.catalogString();
    return switch (type.typeName()) {
      case "boolean", "byte", "short", "integer", "long", "float", "double" -> name;
      case "string", "binary", "date", "timestamp" -> name;
      case "timestamp_ntz" -> "bigint";
      default -> type instanceof DecimalType decimal && decimal.scale() >= 0 ? name : null;
    };
  }

  /** Whether a Bloom filter can answer {@link #among} for a column of this type. */
  static boolean isLookedUp(DataType type) {
    return !Set.of("boolean", "timestamp", "struct", "array", "map").contains(type.typeName());
  }

  Predicate isNull() {
    return mayBeMissed ? null : column.isNull();
  }

  Predicate isNotNull() {
    return column.isNotNull();
  }

  /** The rows that are among {@code values}, or with a false {@code outcome}, that are not. */
  Predicate among(List<?> values, boolean outcome) {
    // Some of Spark's code for long lists tells -0.0 from 0.0, which statistics do not.
    boolean isInexact = type.equals("timestamp") || type.equals("float") || type.equals("double");
    if (isCompound() || isInexact && !outcome) {
      return isNotNull();
    } else if (type.equals("timestamp") && values.size() > MOST_TIMES) {
      var span = values.stream().mapToLong(Long.class::cast).summaryStatistics();
      return between(span.getMin(), span.getMax());
    } else if (type.equals("timestamp")) {
      return Predicate.anyOf(values.stream().map(it -> between((Long) it, (Long) it)).toList());
    }
    Predicate in = column.in(values.stream().map(this::literal).toList());
    return outcome ? in : in.not();
  }

  /**
   * The rows below or above {@code value}, which is itself left out if the test {@code isStrict}.
   */
  Predicate beyond(Object value, boolean isBelow, boolean isStrict) {
    if (isCompound()) {
      return isNotNull();
    } else if (type.equals("timestamp")) {
      long micros = (Long) value;
      return isBelow
          ? clocks.atMost(column, isStrict ? Math.max(micros, Long.MIN_VALUE + 1) - 1 : micros)
          : clocks.atLeast(column, isStrict ? Math.min(micros, Long.MAX_VALUE - 1) + 1 : micros);
    }
    Object bound = literal(value);
    if (isBelow) {
      return isStrict ? column.lessThan(bound) : column.atMost(bound);
    }
    return isStrict ? column.greaterThan(bound) : column.atLeast(bound);
  }

  Predicate startsWith(Object prefix, boolean outcome) {
    Predicate starts = column.startsWith((byte[]) literal(prefix));
    return outcome ? starts : starts.not();
  }

  private Predicate between(long firstMicros, long lastMicros) {
    return clocks.atLeast(column, firstMicros).and(clocks.atMost(column, lastMicros));
  }

  private boolean isCompound() {
    return type.equals("struct") || type.equals("array") || type.equals("map");
  }

  private Object literal(Object value) {
    if (value instanceof UTF8String text) {
      return text.getBytes();
    } else if (value instanceof Decimal number) {
      return number.toJavaBigDecimal();
    }
    return type.equals("date") ? LocalDate.ofEpochDay((Integer) value) : value;
  }
}
