package io.orcmeta.spark;

import static io.orcmeta.spark.LocalCluster.DATA;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.google.gson.JsonObject;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The DataFrames, on executor processes. */
class OrcMetadataTest {
  private static SparkSession spark;

  @TempDir Path folder;

  @BeforeAll
  static void start() throws IOException {
    spark = LocalCluster.start();
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  @Test
  void theTotalsOfTenThousandFilesAreThoseOfTheCommand() throws Exception {
    Path lake = folder.resolve("lake");
    List<Path> samples;
    try (Stream<Path> files = Files.list(DATA)) {
      samples = files.filter(file -> file.toString().endsWith(".orc")).sorted().toList();
    }
    for (int i = 0; i < 10_000; i++) {
      Path partition = Files.createDirectories(lake.resolve("_day=" + i % 25 + "/hour=" + i % 4));
      Files.copy(samples.get(i % samples.size()), partition.resolve("part " + i + "%.orc"));
    }
    Files.createFile(lake.resolve("empty"));
    Files.writeString(lake.resolve("notes.txt"), "not an ORC file");
    Files.writeString(lake.resolve("_SUCCESS"), "passed over");
    Files.copy(DATA.resolve("streaming_appended.orc"), lake.resolve("open"));
    Files.write(
        lake.resolve("open_flush_length"),
        ByteBuffer.allocate(8).putLong(Files.size(DATA.resolve("streaming_open.orc"))).array());

    JsonObject info = LocalCluster.command(1, "info", lake.toString());
    Stream<Long> totals =
        Stream.of("files", "rows", "stripes", "bytes", "empty_files")
            .map(it -> info.get(it).getAsLong());
    long bad = info.getAsJsonArray("bad_files").size();
    Row expected = RowFactory.create(Stream.concat(totals, Stream.of(bad)).toArray());
    assertEquals(10_001, expected.getLong(0));

    Row actual =
        OrcMetadata.files(spark, List.of(lake.toString()), List.of("id"))
            .selectExpr(
                "count(schema)",
                "sum(rows)",
                "sum(stripes)",
                "sum(bytes)",
                "count_if(bytes = 0)",
                "count(error)")
            .first();
    System.out.println("files, rows, stripes, bytes, empty, bad: " + actual + " and " + expected);
    assertEquals(expected, actual);
    assertEquals(
        expected.getLong(2),
        OrcMetadata.stripes(spark, List.of(lake.toString()), List.of())
            .where("stripe is not null")
            .count());
    assertFalse(
        Files.readString(Path.of("/proc/self/maps")).contains("liborcmeta_jni"),
        "the driver read a file");
  }

  @Test
  void stripesCarryTheBoundsOfTheColumnsThatTheFileHas() {
    Dataset<Row> stripes =
        OrcMetadata.stripes(
            spark, List.of(DATA + "/block_padding.orc"), List.of("id", "ID", "name", "absent"));
    assertEquals(
        RowFactory.create(100L, 2000L, "2099", "c000", true, 3, "ORC Java"),
        stripes
            .where("stripe = 2")
            .selectExpr(
                "rows",
                "bigint(bounds.id.min)",
                "bounds['ID'].max",
                "bounds.name.min",
                "bounds.name.exact",
                "size(bounds)",
                "writer")
            .first());
  }

  /** As text, the greatest id is 9999. */
  @Test
  void boundsHaveTheirOwnTypesAndAreThoseOfTheRows() {
    String[] fields = {
      "int(id) as id",
      "cast(id / 2 + 9.5 as decimal(12,2)) as price",
      "float(id / 3 + 1) as ratio",
      "id > 5 as flag",
      "concat('n', id) as `it's`",
      "date_add(date'1999-01-01', int(id % 5000)) as day",
      "timestamp_seconds(1700000000 + id * 60) as at"
    };
    spark.range(0, 10_000, 1, 1).selectExpr(fields).write().orc(folder + "/k=1");
    fields[0] = "id";
    spark.range(310_000, 320_000, 1, 1).selectExpr(fields).write().orc(folder + "/k=2");
    Dataset<Row> rows = spark.read().orc(folder + "/k=2");
    List<String> columns = List.of("id", "price", "ratio", "flag", "it's", "day", "at", "absent");
    rows = rows.union(spark.read().orc(folder + "/k=1"));
    // An ORC timestamp is the writer's wall-clock time.
    rows = rows.withColumn("at", rows.col("at").cast("timestamp_ntz"));
    Dataset<Row> stripes = OrcMetadata.stripes(spark, List.of(folder.toString()), columns);
    for (String end : List.of("min", "max")) {
      Stream<String> names = Stream.of(rows.columns());
      String[] ofRows = names.map(it -> end + "(`" + it + "`)").toArray(String[]::new);
      String[] ofBounds =
          Stream.of(ofRows).map(it -> it.replace("(", "(" + end + ".")).toArray(String[]::new);
      assertEquals(rows.selectExpr(ofRows).first(), stripes.selectExpr(ofBounds).first());
    }
    assertEquals(
        RowFactory.create(319_999L, "9999", 0L),
        stripes.selectExpr("max(max.id)", "max(bounds.id.max)", "count(max.absent)").first());
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "tinyint;int | int",
        "float;double | double",
        "varchar(3);string | string",
        "decimal(10,2);decimal(6,5) | decimal(13,5)",
        "bigint;decimal(5,2) | decimal(21,2)",
        "timestamp with local time zone | timestamp",
        "decimal(38,0);decimal(5,2) |",
        "bigint;double |",
        "int;string |",
        "array<int> |"
      })
  void filesThatDifferShareATypeOnlyIfItHoldsAllTheirValues(String types, String common) {
    assertEquals(common, TypedBounds.commonType(Arrays.asList(types.split(";"))));
  }

  private List<String> found(String glob) {
    Dataset<Row> files = OrcMetadata.files(spark, List.of(folder + glob), List.of());
    return files.collectAsList().stream()
        .map(row -> row.getString(0).substring(("file:" + folder + "/").length()))
        .sorted()
        .toList();
  }

  @Test
  void aGlobMatchesFilesAndFoldersButNoHiddenNames() throws IOException {
    for (String name : "d=1/a d=1/_SUCCESS d=2/b d=10/c _temporary/a d=[1]/e".split(" ")) {
      Files.createDirectories(folder.resolve(name).getParent());
      Files.copy(DATA.resolve("merged.orc"), folder.resolve(name));
    }
    assertEquals(List.of("d=1/a", "d=2/b"), found("/d=?"));
    assertEquals(List.of("d=1/a", "d=10/c"), found("/*/{a,c,_SUCCESS}"));
    assertEquals(List.of("_temporary/a"), found("/_temporary/*"));
    assertEquals(List.of("d=[1]/e"), found("/d=[1]"));
    assertThrows(UncheckedIOException.class, () -> found("/e=*"));
  }

  @Test
  void theJobWritesItsRows() {
    String output = folder.resolve("out").toString();
    OrcMetadata.main(new String[] {"files", output, DATA + "/nan_later.orc", "d"});
    assertEquals(
        RowFactory.create(12L, 4L), spark.read().parquet(output).select("rows", "stripes").first());
  }

  @Test
  void aMistypedRootIsAnErrorAndNotAnEmptyTable() {
    assertThrows(
        UncheckedIOException.class,
        () -> OrcMetadata.files(spark, List.of(folder + "/absent"), List.of()));
  }
}
