package io.orcmeta.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.orcmeta.Column;
import io.orcmeta.ColumnStatistics;
import io.orcmeta.Mark;
import io.orcmeta.OrcMetaException;
import io.orcmeta.Statistics;
import io.orcmeta.Stripe;
import io.orcmeta.Summary;
import io.orcmeta.Tail;
import io.orcmeta.TypeKind;
import io.orcmeta.Values;
import io.orcmeta.hadoop.HadoopFile;
import java.io.IOException;
import java.io.Serializable;
import java.time.DateTimeException;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.StructType;

/** Turns one file into its rows of the DataFrame. */
record FileRows(boolean perStripe, List<String> columns) implements Serializable {
  static final StructType SCHEMA =
      StructType.fromDDL(
          """
          path string, stripe bigint, offset bigint, rows bigint, bytes bigint, stripes bigint,
          tail_bytes bigint, schema string, codec string, writer string, writer_version bigint,
          software_version string,
          bounds map<string, struct<type: string, min: string, max: string, exact: boolean, values: bigint>>,
          error string
          """);

  List<Row> of(Entry entry, Configuration hadoop) {
    if (entry.error() != null) {
      return List.of(without(entry, null, entry.error()));
    }
    try {
      FileSystem fileSystem = entry.path().getFileSystem(hadoop);
      try {
        return of(entry.file(fileSystem));
      } catch (OrcMetaException.Changed sinceTheListing) {
        return of(HadoopFile.of(fileSystem, entry.path()));
      }
    } catch (OrcMetaException.Empty e) {
      return List.of(without(entry, 0L, null));
    } catch (IOException | IllegalArgumentException | DateTimeException e) {
      return List.of(without(entry, null, e.toString()));
    }
  }

  private List<Row> of(HadoopFile file) throws IOException {
    try (Tail tail = file.open()) {
      return of(file.path().toString(), tail);
    }
  }

  /** The row of a file that has no tail: its rows, bytes and stripes are all {@code count}. */
  private static Row without(Entry entry, Long count, String error) {
    return RowFactory.create(
        entry.path().toString(),
        null,
        null,
        count,
        count,
        count,
        null,
        null,
        null,
        null,
        null,
        null,
        null,
        error);
  }

  private List<Row> of(String path, Tail tail) throws IOException {
    Summary file = tail.summary();
    // This also validates the stripes, so that both kinds of DataFrame agree on which files are
    // bad.
    List<Stripe> stripes = tail.stripes();
    boolean split = perStripe && !stripes.isEmpty();
    List<Bounds> bounds = bounds(tail, split);
    String schema = tail.schema().typeString();
    String codec = file.codec().name().toLowerCase(Locale.ROOT);
    String writer = file.writerName().orElse("writer " + file.writerId());
    List<Row> rows = new ArrayList<>();
    for (int index = 0; index < (split ? stripes.size() : 1); index++) {
      Map<String, Row> cells = new HashMap<>();
      for (Bounds column : bounds) {
        cells.put(column.name, column.row(index));
      }
      Stripe stripe = split ? stripes.get(index) : null;
      rows.add(
          RowFactory.create(
              path,
              split ? Long.valueOf(index) : null,
              split ? Long.valueOf(stripe.offset()) : null,
              split ? stripe.rows() : file.rows(),
              split ? stripe.length() : file.fileLength(),
              split ? 1L : file.stripeCount(),
              file.fileLength() - file.tailOffset(),
              schema,
              codec,
              writer,
              file.writerVersion(),
              file.softwareVersion().orElse(null),
              scala.collection.JavaConverters.mapAsScalaMap(cells),
              null));
    }
    return rows;
  }

  private List<Bounds> bounds(Tail tail, boolean ofStripes) throws IOException {
    Map<String, Column> found = new LinkedHashMap<>();
    for (String name : columns) {
      try {
        found.put(name, tail.schema().find(name));
      } catch (OrcMetaException.NotFound absent) {
        // Files of one table often lack a column that was added later.
      }
    }
    if (found.isEmpty()) {
      return List.of();
    }
    int[] ids = found.values().stream().mapToInt(Column::id).sorted().distinct().toArray();
    List<Bounds> bounds = new ArrayList<>();
    try (Statistics table = ofStripes ? tail.stripeStatistics(ids) : tail.fileStatistics(ids)) {
      for (Map.Entry<String, Column> it : found.entrySet()) {
        Column column = it.getValue();
        bounds.add(
            new Bounds(
                it.getKey(),
                column.kind(),
                column.typeString(),
                table.column(Arrays.binarySearch(ids, column.id()))));
      }
    }
    return bounds;
  }

  /** One column's trusted bounds, as text that Spark can cast to the column's type. */
  private record Bounds(String name, TypeKind kind, String type, ColumnStatistics statistics) {
    Row row(int index) {
      String min = text(statistics.min(), index);
      String max = text(statistics.max(), index);
      boolean exact =
          min != null
              && max != null
              && statistics.min().mark(index) == Mark.EXACT
              && statistics.max().mark(index) == Mark.EXACT;
      return RowFactory.create(type, min, max, exact, statistics.count().get(index).orElse(null));
    }

    private String text(Values values, int index) {
      if (values.mark(index) != Mark.EXACT && values.mark(index) != Mark.BOUND) {
        return null;
      }
      return switch (kind) {
        case BOOLEAN -> String.valueOf(values.getLong(index) != 0);
        case DECIMAL -> values.getDecimal(index).toPlainString();
        case TIMESTAMP ->
            LocalDateTime.ofInstant(values.getInstant(index), ZoneOffset.UTC).toString();
        case STRING, VARCHAR, CHAR -> {
          // Bytes that are not UTF-8 would turn into another value, which may not bound the rows.
          String text = values.getString(index);
          yield Arrays.equals(text.getBytes(UTF_8), values.getBytes(index)) ? text : null;
        }
        default -> values.get(index).orElseThrow().toString();
      };
    }
  }
}
