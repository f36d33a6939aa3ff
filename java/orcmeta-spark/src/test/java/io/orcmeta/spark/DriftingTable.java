package io.orcmeta.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HexFormat;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.TimeZone;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.orc.TypeDescription;

/** Makes a table of awkward values whose files disagree on its columns, and filters for it. */
final class DriftingTable {
  /** A column as the table declares it, and the types that files have for it, the usual first. */
  private record Column(String name, String type, String... stored) {}

  /** Spark checks the kinds of timestamp by position, so the first three never move. */
  private static final List<Column> COLUMNS =
      List.of(
          new Column("k", "bigint", "bigint"),
          new Column("ts", "timestamp", "timestamp", "timestamp", "date"),
          new Column("ntz", "timestamp_ntz", "bigint"),
          new Column("i", "int", "int", "tinyint", "bigint", "double"),
          new Column("l", "bigint", "bigint", "int", "string"),
          new Column("d", "double", "double", "float", "int"),
          new Column("f", "float", "float", "double"),
          new Column("m", "decimal(12,3)", "decimal(12,3)", "decimal(8,1)", "decimal(14,5)"),
          new Column("s", "string", "string", "varchar(3)", "char(4)", "int"),
          new Column("c", "char(4)", "string", "char(4)"),
          new Column("b", "boolean", "boolean"),
          new Column("day", "date", "date", "timestamp"),
          new Column("bin", "binary", "binary"),
          new Column("usual", "int default 7", "int"),
          new Column(
              "st",
              "struct<x:bigint,`y.z`:string>",
              "struct<x:bigint,`y.z`:string>",
              "struct<`y.z`:string,X:int>",
              "struct<`y.z`:string>"));

  private static final List<Long> INTEGERS =
      List.of(
          Long.MIN_VALUE,
          -2147483649L,
          -2147483648L,
          -129L,
          -128L,
          -1L,
          0L,
          1L,
          2L,
          7L,
          10L,
          127L,
          128L,
          16777217L,
          2147483647L,
          4294967297L,
          9007199254740993L,
          Long.MAX_VALUE);
  private static final List<String> DOUBLES =
      words("-Infinity -1e300 -1.5 -0.0 0.0 4.9e-324 0.1 1 1.5 7 16777217 1e300 Infinity NaN");
  private static final List<String> DECIMALS =
      words("-9999999.9 -1.5 -0.0005 0 0.00049 0.001 0.1 1 1.0005 1.5 7 100 1000 9999999.9");
  private static final List<String> DAYS =
      words(
          "0001-01-01 1500-03-01 1582-10-04 1582-10-15 1899-12-31 1969-12-31 1970-01-01 2024-03-10"
              + " 2024-10-06 9999-12-31");

  /** Most lie around the changes of the clocks in Los Angeles and on Lord Howe Island. */
  private static final List<String> TIMES =
      words(
          """
          1500-03-01T12:00:00 1883-11-18T12:03:00 1899-12-31T23:59:59 1969-12-31T23:59:59.5
          1970-01-01T00:00:00 2024-01-15T08:00:00.000000999 2024-01-15T08:00:00.000001
          2024-03-10T01:59:59.999999999 2024-03-10T02:00:00 2024-03-10T02:30:00 2024-03-10T03:00:00
          2024-03-10T03:30:00 2024-04-07T01:15:00 2024-04-07T01:45:00 2024-04-07T02:00:00
          2024-07-01T00:00:00.1234567 2024-10-06T01:59:59 2024-10-06T02:15:00 2024-10-06T02:30:00
          2024-11-03T00:59:59 2024-11-03T01:30:00 2024-11-03T02:00:00 2262-04-12T00:00:00
          9999-12-31T23:59:59.999999
          """);

  private static final List<byte[]> TEXTS =
      Stream.concat(
              Stream.of(
                      "",
                      " ",
                      "10",
                      "2",
                      "A",
                      "a",
                      "a\0",
                      "a ",
                      "a   ",
                      "ab",
                      "abcde",
                      "z".repeat(1100),
                      "é",
                      "\ufffd",
                      "😀")
                  .map(text -> text.getBytes(UTF_8)),
              Stream.of(new byte[] {-1, 'a'}))
          .toList();
  private static final List<String> WRITER_ZONES =
      List.of("UTC", "America/Los_Angeles", "Australia/Lord_Howe", "Asia/Kolkata");

  static final int FILES = 10;
  static final String DEFINITION =
      COLUMNS.stream().map(it -> it.name + " " + it.type).collect(Collectors.joining(", "));

  private final Random random;
  private boolean drifts;

  DriftingTable(long seed) {
    random = new Random(seed);
  }

  /** Writes the files. Unless the table {@code drifts}, they all have the usual schema. */
  void write(Path folder, boolean drifts) throws IOException {
    this.drifts = drifts;
    TimeZone own = TimeZone.getDefault();
    try {
      for (int file = 0; file < FILES; file++) {
        TimeZone.setDefault(TimeZone.getTimeZone(any(WRITER_ZONES)));
        writeFile(folder.resolve(file + ".orc"), file, schema());
      }
    } finally {
      TimeZone.setDefault(own);
    }
  }

  private TypeDescription schema() {
    boolean isNameless = drifts && oneIn(6);
    boolean hasFieldIds = drifts && oneIn(4);
    List<Column> columns = new ArrayList<>(COLUMNS);
    if (isNameless) {
      columns = columns.subList(0, random.nextInt(8, columns.size() + 1));
    } else if (drifts) {
      Collections.shuffle(columns.subList(3, columns.size()), random);
    }
    TypeDescription schema = TypeDescription.createStruct();
    for (Column column : columns) {
      int position = schema.getChildren().size();
      boolean varies = drifts && position > 0;
      TypeDescription type =
          TypeDescription.fromString(
              varies && oneIn(2) ? any(List.of(column.stored)) : column.stored[0]);
      if (column.name.equals("ntz")) {
        type.setAttribute("spark.sql.catalyst.type", column.type);
      }
      if (hasFieldIds) {
        type.setAttribute("iceberg.id", String.valueOf(position + 1));
      }
      String name = varies && oneIn(6) ? column.name.toUpperCase(Locale.ROOT) : column.name;
      name = varies && oneIn(8) ? "former_" + name : name;
      schema.addField(isNameless ? "_col" + position : name, type);
    }
    return schema;
  }

  /** A file takes each column's values from a few neighbours, so that filters can rule it out. */
  private void writeFile(Path path, int file, TypeDescription schema) throws IOException {
    Map<TypeDescription, int[]> habits = new IdentityHashMap<>();
    Map<String, String> settings =
        Map.of(
            "orc.bloom.filter.columns",
            oneIn(2) ? "*" : "",
            "orc.proleptic.gregorian",
            String.valueOf(oneIn(2)));
    ScanInputs.write(
        path,
        schema,
        settings,
        3,
        (column, stripe, row) -> {
          if (column.getId() == 1) {
            return file * 100 + stripe * 10 + row;
          }
          int[] habit =
              habits.computeIfAbsent(
                  column, it -> new int[] {random.nextInt(999), random.nextInt(8)});
          if (habit[1] == 0 && stripe > 0 || habit[1] == 1 && oneIn(3)) {
            return null;
          }
          List<?> values = valuesOf(column);
          return values.get((habit[0] + stripe + (habit[1] > 5 ? row % 2 : 0)) % values.size());
        });
  }

  private static List<?> valuesOf(TypeDescription column) {
    return switch (column.getCategory()) {
      case BOOLEAN -> List.of(0, 0, 0, 1, 1, 1);
      case BYTE -> INTEGERS.stream().filter(it -> it == it.byteValue()).toList();
      case INT -> INTEGERS.stream().filter(it -> it == it.intValue()).toList();
      case LONG -> INTEGERS;
      case FLOAT, DOUBLE -> DOUBLES;
      case DECIMAL ->
          DECIMALS.stream().filter(it -> new BigDecimal(it).scale() <= column.getScale()).toList();
      case DATE -> DAYS;
      case TIMESTAMP -> TIMES.stream().map(it -> it.replace('T', ' ')).toList();
      default -> TEXTS;
    };
  }

  /** A filter in SQL. Its timestamps lie at or next to {@code instants}, in microseconds. */
  String filter(int depth, List<Long> instants) {
    if (depth == 0 || oneIn(2)) {
      return (oneIn(6) ? "not " : "") + "(" + condition(instants) + ")";
    }
    String both =
        filter(depth - 1, instants) + (oneIn(2) ? " and " : " or ") + filter(depth - 1, instants);
    return (oneIn(4) ? "not " : "") + "(" + both + ")";
  }

  private String condition(List<Long> instants) {
    String name = any(words("k ts ts ts ntz i l d f m s s c b day bin usual st.x st.`y.z`"));
    String value = literal(name, instants);
    return switch (random.nextInt(16)) {
      case 0 -> (oneIn(5) ? "st" : name) + " is null";
      case 1 -> (oneIn(5) ? "st" : name) + " is not null";
      case 2 -> name + " between " + value + " and " + literal(name, instants);
      case 3, 4 -> {
        // Spark turns a list of more than ten values into a set. Its own pushdown, which is on for
        // tables that do not drift, fails on a NULL in the list.
        Stream<String> others =
            Stream.generate(() -> drifts && oneIn(20) ? "null" : literal(name, instants));
        String list = others.limit(oneIn(3) ? 20 : 1).collect(Collectors.joining(", "));
        yield name + " in (" + value + ", " + list + ")";
      }
      case 5 -> "startswith(s, " + literal("s", instants) + ")";
      case 6 ->
          any(
              List.of(
                  "hash(" + name + ") > 0",
                  "b",
                  "i > l",
                  "string(i) < '2'",
                  "date(ts) = date'2024-03-10'",
                  "i < 1.5"));
      case 7 -> value + any(List.of(" < ", " >= ", " = ")) + name;
      default -> name + " " + any(words("= = <=> <> < <= > >=")) + " " + value;
    };
  }

  private String literal(String column, List<Long> instants) {
    String hex = "x'" + HexFormat.of().formatHex(any(TEXTS)) + "'";
    return switch (column) {
      case "k" -> String.valueOf(random.nextInt(FILES) * 100 + random.nextInt(25));
      case "ts" -> "timestamp_micros(" + (any(instants) + any(List.of(0, 0, 0, -1, 1))) + ")";
      case "ntz" -> "timestamp_ntz'1970-01-01 00:00:00.00000" + random.nextInt(10) + "'";
      case "d" -> "double('" + any(DOUBLES) + "')";
      case "f" -> (oneIn(4) ? "double('" : "float('") + any(DOUBLES) + "')";
      case "m" -> any(DECIMALS);
      case "s", "st.`y.z`" -> "string(" + hex + ")";
      case "c" -> any(List.of("'a'", "'a '", "'ab'", "''", "'10'"));
      case "b" -> String.valueOf(oneIn(2));
      case "day" -> "date'" + any(DAYS) + "'";
      case "bin" -> hex;
      default -> oneIn(5) ? "7" : any(INTEGERS).toString();
    };
  }

  private static List<String> words(String text) {
    return List.of(text.strip().split("\\s+"));
  }

  boolean oneIn(int cases) {
    return random.nextInt(cases) == 0;
  }

  private <T> T any(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }
}
