package io.orcmeta.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;

/**
 * Adds the structs {@code min} and {@code max}, which hold each column's bounds in its own type.
 */
final class TypedBounds {
  private static final int MOST_DIGITS = 38;
  private static final Pattern DECIMAL = Pattern.compile("decimal\\((\\d+),(\\d+)\\)");

  /** The integer types from the narrowest, and the digits of each. */
  private static final List<String> INTEGERS = List.of("tinyint", "smallint", "int", "bigint");

  private static final List<Integer> DIGITS = List.of(3, 5, 10, 19);

  /** ORC's types that Spark calls otherwise. An ORC timestamp is a wall-clock time. */
  private static final Map<String, String> SPARK_NAMES =
      Map.of("timestamp", "timestamp_ntz", "timestamp with local time zone", "timestamp");

  private static final Set<String> OTHER_ORDERED =
      Set.of("boolean", "float", "double", "string", "date", "timestamp", "timestamp_ntz");

  private TypedBounds() {}

  /**
   * Casts the text in the bounds of {@code rows}. It reads all {@code files} now, for the types.
   */
  static Dataset<Row> addTo(Dataset<Row> rows, Dataset<Row> files, List<String> columns) {
    List<Row> found =
        files
            .selectExpr("explode(bounds)")
            .selectExpr("key", "value.type")
            .distinct()
            .collectAsList();
    List<Column> minima = new ArrayList<>();
    List<Column> maxima = new ArrayList<>();
    // Spark cannot write a struct whose fields differ only in letter case.
    Set<String> seen = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    for (String name : columns.stream().filter(seen::add).toList()) {
      String type =
          commonType(
              found.stream()
                  .filter(row -> row.getString(0).equals(name))
                  .map(row -> row.getString(1))
                  .toList());
      minima.add(bound(name, "min", type));
      maxima.add(bound(name, "max", type));
    }
    return rows.withColumn("min", functions.struct(minima.toArray(Column[]::new)))
        .withColumn("max", functions.struct(maxima.toArray(Column[]::new)));
  }

  /** The name is spelled in hex, so that none of its characters can mean anything in SQL. */
  private static Column bound(String name, String end, String type) {
    String key = "string(x'" + HexFormat.of().formatHex(name.getBytes(UTF_8)) + "')";
    String cast = "try_cast(try_element_at(bounds, " + key + ")." + end + " as " + type + ")";
    return functions.expr(type == null ? "string(null)" : cast).as(name);
  }

  /** The narrowest Spark type that holds every value of these ORC types in order, or null. */
  static String commonType(Collection<String> orcTypes) {
    Set<String> types =
        orcTypes.stream()
            .map(type -> type.matches("(var)?char\\b.*") ? "string" : type)
            .map(type -> SPARK_NAMES.getOrDefault(type, type))
            .collect(Collectors.toSet());
    if (types.isEmpty()) {
      return null;
    } else if (types.size() == 1 && OTHER_ORDERED.containsAll(types)) {
      return types.iterator().next();
    } else if (types.equals(Set.of("float", "double"))) {
      return "double";
    } else if (INTEGERS.containsAll(types)) {
      return INTEGERS.get(types.stream().mapToInt(INTEGERS::indexOf).max().orElseThrow());
    }
    int whole = 0;
    int scale = 0;
    for (String type : types) {
      Matcher decimal = DECIMAL.matcher(type);
      if (decimal.matches()) {
        int own = Integer.parseInt(decimal.group(2));
        whole = Math.max(whole, Integer.parseInt(decimal.group(1)) - own);
        scale = Math.max(scale, own);
      } else if (INTEGERS.contains(type)) {
        whole = Math.max(whole, DIGITS.get(INTEGERS.indexOf(type)));
      } else {
        return null;
      }
    }
    return whole + scale > MOST_DIGITS ? null : "decimal(" + (whole + scale) + "," + scale + ")";
  }
}
