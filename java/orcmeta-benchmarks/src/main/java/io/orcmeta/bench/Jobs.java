package io.orcmeta.bench;

import io.orcmeta.ColumnStatistics;
import io.orcmeta.OpenOptions;
import io.orcmeta.Schema;
import io.orcmeta.Statistics;
import io.orcmeta.Tail;
import io.orcmeta.ValueKind;
import io.orcmeta.Values;
import java.io.IOException;
import java.nio.file.Path;

/** Jobs a to d through the binding, with the same CHECK as every other driver. */
public final class Jobs {
  private Jobs() {}

  /** A job such as "c2" allows two threads. */
  static long run(Path file, String job) throws IOException {
    OpenOptions options =
        job.endsWith("2") ? OpenOptions.DEFAULTS.threads(2) : OpenOptions.DEFAULTS;
    try (Tail tail = Tail.open(file, options)) {
      return switch (job.charAt(0)) {
        case 'a' -> walkSchema(tail);
        case 'b' -> listStripes(tail);
        case 'c' -> oneColumn(tail);
        default -> allColumns(tail);
      };
    }
  }

  public static long walkSchema(Tail tail) throws IOException {
    Schema schema = tail.schema();
    long check = tail.summary().rows();
    for (int id = 0; id < schema.size(); id++) {
      check += schema.column(id).nameLength();
    }
    return check;
  }

  public static long listStripes(Tail tail) throws IOException {
    long[] check = {0};
    tail.forEachStripe(stripe -> check[0] += stripe.end() + stripe.rows());
    return check[0];
  }

  private static long oneColumn(Tail tail) throws IOException {
    int id = Math.max(tail.schema().root().children().size() / 20, 1) * 10;
    return integerBounds(tail.stripeStatistics(id));
  }

  /** Every value of every column is decoded; CHECK folds counts and integer bounds. */
  public static long allColumns(Tail tail) throws IOException {
    long[] check = {0};
    try (Statistics table = tail.stripeStatistics()) {
      table.forEachColumn(
          column ->
              check[0] +=
                  counts(column)
                      + (column.kind() == ValueKind.INTEGER ? integerBounds(column) : 0));
    }
    return check[0];
  }

  public static long counts(ColumnStatistics column) {
    Values counts = column.count();
    long check = 0;
    for (int i = 0; i < column.size(); i++) {
      check += counts.isKnown(i) ? counts.getLong(i) : 0;
    }
    return check;
  }

  private static long integerBounds(ColumnStatistics column) {
    Values min = column.min();
    Values max = column.max();
    long check = 0;
    for (int i = 0; i < column.size(); i++) {
      check += min.isKnown(i) ? min.getLong(i) + max.getLong(i) : 0;
    }
    return check;
  }
}
