package io.orcmeta.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.orcmeta.ColumnRef;
import io.orcmeta.Predicate;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.LocalDateTime;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.orc.TypeDescription;
import org.apache.spark.SparkException;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.streaming.Trigger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** In these tables, row r of stripe s of file f has the id 100 f + 10 s + r. */
class OrcMetaExtensionsTest {
  @TempDir static Path home;
  private static SparkSession first;

  @TempDir Path folder;
  private SparkSession spark;

  /** Local files under another scheme. It notes which of them the extension opens. */
  public static final class FarFileSystem extends RawLocalFileSystem {
    static final Set<String> PLANNED = ConcurrentHashMap.newKeySet();

    @Override
    public URI getUri() {
      return URI.create("far:///");
    }

    @Override
    public String getScheme() {
      return "far";
    }

    @Override
    public FSDataInputStream open(org.apache.hadoop.fs.Path path, int buffer) throws IOException {
      if (Thread.currentThread().getName().equals("orcmeta-io")
          && path.getName().endsWith(".orc")) {
        PLANNED.add(path.getName());
      }
      return super.open(path, buffer);
    }
  }

  @BeforeAll
  static void start() {
    first =
        Scans.session(home)
            .config("spark.hadoop.fs.far.impl", FarFileSystem.class.getName())
            // Whatever is not read is then the extension's doing.
            .config("spark.sql.orc.filterPushdown", false)
            .getOrCreate();
  }

  @AfterAll
  static void stop() {
    first.stop();
  }

  @BeforeEach
  void forget() {
    spark = first.newSession();
    SparkSession.setActiveSession(spark);
    FarFileSystem.PLANNED.clear();
  }

  static void write(Path file, String schema, int number) throws IOException {
    ScanInputs.write(
        file,
        TypeDescription.fromString("struct<" + schema + ">"),
        Map.of("orc.bloom.filter.columns", "*"),
        3,
        (column, stripe, row) -> (100 * number + 10 * stripe + row) * column.getId());
  }

  /** Writes files whose column {@code twice} is even, four to each partition {@code p}. */
  private void writeFiles(int count) throws IOException {
    for (int file = 0; file < count; file++) {
      write(folder.resolve("p=" + file / 4 + "/" + file + ".orc"), "id:int,twice:int", file);
    }
  }

  private void view(String path) {
    spark.read().orc(path).createOrReplaceTempView("t");
  }

  private Scans expect(long skipped, String sql, String... rows) {
    Scans scans = Scans.compare(spark, sql);
    assertEquals(List.of(rows), scans.rows());
    assertEquals(skipped, scans.skipped(), sql);
    return scans;
  }

  @Test
  void filesAndStripesAreSkippedAndTheMetricsSaySo() throws IOException {
    writeFiles(8);
    view(folder.toString());
    spark.conf().set("spark.sql.codegen.factoryMode", "FALLBACK");
    Scans scans = expect(7, "select id, p from t where id between 511 and 512", "511 1", "512 1");
    assertEquals(4, scans.sum("numOutputRows"));
    assertEquals(1, scans.sum("numFiles"));
    assertEquals(8, scans.sum("orcmetaOpenedFiles"));
    assertTrue(scans.sum("orcmetaBytesLeft") < scans.sum("filesSize") / 3);
    assertTrue(scans.plan().toString().contains("SkippingFileIndex"));
    // Only the Bloom filters know that no value is odd.
    expect(8, "select count(*) from t where twice = 1023", "0");
    expect(3, "select id from t where p = 0 and (id = 101 or id = 501)", "101");
    expect(0, "select id from t where id = 101 or id % 1000 = 501", "101", "501");
  }

  @Test
  void eachStripeIsReadOnceHoweverSparkCutsTheFile() throws IOException {
    write(folder.resolve("0.orc"), "id:int", 0);
    view(folder.toString());
    spark.conf().set("spark.sql.files.maxPartitionBytes", Files.size(folder.resolve("0.orc")) / 9);
    Scans scans = expect(0, "select id from t where id < 1 or id > 22", "0", "23");
    assertEquals(8, scans.sum("numOutputRows"));
  }

  @Test
  void theIndexServesUnchangedFilesAndDamageCostsNoRows() throws IOException {
    writeFiles(8);
    Scans.index(folder);
    view(folder + "/p=1");
    assertEquals(4, expect(3, "select id from t where id = 511", "511").sum("orcmetaIndexedFiles"));

    write(folder.resolve("p=0/0.orc"), "id:bigint", 5);
    write(folder.resolve("p=0/new.orc"), "id:int", 5);
    view(folder.toString());
    String sql = "select id from t where id = 511";
    Scans scans = expect(6, sql, "511", "511", "511");
    assertEquals(7, scans.sum("orcmetaIndexedFiles"));
    assertEquals(2, scans.sum("orcmetaOpenedFiles"));

    Path elsewhere = Files.move(folder.resolve("_orcmeta"), folder.resolve("_moved"));
    spark
        .read()
        .option("orcmeta.index", elsewhere.toString())
        .orc(folder.toString())
        .createOrReplaceTempView("t");
    assertEquals(7, Scans.run(spark, sql, true).sum("orcmetaIndexedFiles"));
    try (Stream<Path> objects = Files.list(elsewhere)) {
      for (Path object : objects.toList()) {
        Files.writeString(object, "damaged");
      }
    }
    assertEquals(9, expect(6, sql, "511", "511", "511").sum("orcmetaOpenedFiles"));
  }

  @Test
  void aLargeTableOfSmallFilesIsPlannedWithAndWithoutAnIndex() throws IOException {
    writeFiles(2);
    for (int copy = 0; copy < 1100; copy++) {
      Files.copy(folder.resolve("p=0/0.orc"), folder.resolve("p=0/copy" + copy));
    }
    view(folder.toString());
    for (String source : List.of("orcmetaOpenedFiles", "orcmetaIndexedFiles")) {
      Scans scans = Scans.run(spark, "select id from t where id = 111", true);
      assertEquals(List.of("111"), scans.rows());
      assertEquals(1101, scans.skipped());
      assertEquals(1102, scans.sum(source));
      Scans.index(folder);
    }
  }

  @Test
  void distantTailsAreReadOnlyWhileThatPays() throws IOException {
    writeFiles(40);
    view("far:" + folder);
    assertEquals(
        List.of("480"), Scans.run(spark, "select count(*) from t where id >= 0", true).rows());
    assertEquals(32, FarFileSystem.PLANNED.size());
    assertEquals(39, Scans.run(spark, "select id from t where id = 511", true).skipped());
    // Only its Bloom filter would rule out the last file, and distant ones are not read.
    assertEquals(39, Scans.run(spark, "select id from t where twice = 1023", true).skipped());

    FarFileSystem.PLANNED.clear();
    expect(0, "select id from t where id = 511 and p = 1", "511");
    assertEquals(0, Scans.run(spark, "select id from t where id > 5 limit 1", true).skipped());
    Scans.index(folder);
    assertEquals(39, Scans.run(spark, "select id from t where id = 511 limit 1", true).skipped());
    assertEquals(Set.of(), FarFileSystem.PLANNED);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void reuseSubqueriesAndDynamicPruningStillWork(boolean isAdaptive) throws IOException {
    writeFiles(8);
    view(folder.toString());
    spark.conf().set("spark.sql.adaptive.enabled", isAdaptive);
    String sums = "select sum(id) from t where id between %d01 and %<d02 group by p";
    Scans same = expect(7, sums.formatted(1) + " union all " + sums.formatted(1), "203", "203");
    assertTrue(same.plan().toString().contains("ReusedExchange"));
    expect(14, sums.formatted(1) + " union all " + sums.formatted(2), "203", "403");
    expect(0, "select id from t where id = (select max(id) from t where id < 200)", "123");

    Scans joined =
        Scans.compare(
            spark,
            "select /*+ broadcast(b) */ a.id from t a join t b on a.p = b.p"
                + " where b.id = 500 and a.id in (1, 401)");
    assertEquals(List.of("401"), joined.rows());
    assertEquals(1, joined.scans().get(0).metrics().apply("numFiles").value());
  }

  @Test
  void catalogTablesWithPartitionsAndBucketsAreSkippedIn() throws IOException {
    writeFiles(8);
    Scans.index(folder);
    spark.sql(
        "create table parts (id int, p int) using orc partitioned by (p) location '"
            + folder
            + "'");
    spark.sql("alter table parts recover partitions");
    Scans scans = expect(3, "select id from parts where p > 0 and id = 511", "511");
    assertEquals(4, scans.sum("orcmetaIndexedFiles"));

    spark.sql("create table buckets (id int, v int) using orc clustered by (id) into 2 buckets");
    spark.sql("insert into buckets select id, id from range(0, 10, 1, 1)");
    spark.sql("insert into buckets select id, 100 + id from range(0, 10, 1, 1)");
    String sql = "select id, count(*) from buckets where v > 107 group by id";
    scans = Scans.compare(spark, sql);
    assertEquals(List.of("8 1", "9 1"), scans.rows());
    assertTrue(scans.skipped() >= 2 && scans.scans().get(0).bucketedScan());
  }

  @Test
  void aCachedFilterDoesNotNarrowOtherQueries() throws IOException {
    writeFiles(2);
    view(folder.toString());
    spark.sql("cache table few as select * from t where id = 101");
    expect(0, "select id from few", "101");
    expect(0, "select count(*) from t", "24");
    spark.sql("uncache table few");
  }

  @Test
  void metadataColumnsAreUnchanged() throws IOException {
    write(folder.resolve("a.orc"), "id:int,file_size:int", 0);
    write(folder.resolve("b.orc"), "id:int,file_size:int", 1);
    spark.sql("create table meta using orc location '" + folder + "'");
    expect(1, "select _metadata.file_name from meta where id = 111", "b.orc");
    expect(0, "select _metadata.file_block_start from meta where id = 111", "0");
    expect(0, "select input_file_block_start() from meta where id = 111", "0");
    expect(1, "select id from meta where _metadata.file_size > 300 and file_size = 222", "111");
  }

  @Test
  void columnsAreFoundAsSparkFindsThem() throws IOException {
    write(folder.resolve("b=1/0.orc"), "a:int", 0);
    spark.read().schema("a int, b int").orc(folder + "/b=1").createOrReplaceTempView("t");
    expect(0, "select count(*) from t where b is null", "12");

    write(folder.resolve("swapped/0.orc"), "b:int,a:int", 1);
    spark
        .read()
        .schema("a int, b int")
        .option("orc.force.positional.evolution", true)
        .orc(folder + "/swapped")
        .createOrReplaceTempView("t");
    expect(0, "select b from t where a = 101", "202");
    expect(1, "select b from t where a = 202");

    spark.conf().set("spark.sql.caseSensitive", true);
    spark.read().schema("A int").orc(folder + "/swapped").createOrReplaceTempView("t");
    expect(0, "select count(*) from t where A is null", "12");
  }

  @Test
  void aFileWithTheColumnsOfAnAcidFileStaysWhateverItsName() {
    spark
        .sql(
            "select 0 operation, 5L originalTransaction, 1 bucket, 0L rowId,"
                + " 5L currentTransaction, named_struct('id', 7) row")
        .write()
        .orc(folder + "/t");
    view(folder + "/t");
    expect(0, "select * from t where currentTransaction = 5", "0 5 1 0 5 [7]");
    spark.read().schema("id int").orc(folder + "/t").createOrReplaceTempView("t");
    // Spark does not look for the column under `row`, so the file must be left to it.
    assertEquals(1, spark.sql("select * from t where id is null").rdd().getNumPartitions());
  }

  @Test
  void aFileStaysIfTwoOfItsFieldsDifferOnlyInLetterCase() throws IOException {
    write(folder.resolve("twins.orc"), "st:struct<x:int,X:int>", 1);
    write(folder.resolve("plain.orc"), "st:struct<x:int>", 5);
    spark.read().schema("st struct<x:int>").orc(folder.toString()).createOrReplaceTempView("t");
    // Spark reads the last of the two, whose values are three times the ids.
    expect(1, "select st.x from t where st.x = 303", "303");
    Scans.index(folder);
    assertEquals(
        2, expect(1, "select st.x from t where st.x = 303", "303").sum("orcmetaIndexedFiles"));
  }

  @Test
  void sparkStillRefusesToReadOneKindOfTimestampAsTheOther() {
    spark.sql("select timestamp_ntz'2024-01-01 00:00:00' ts").write().orc(folder + "/t");
    spark.read().schema("ts timestamp").orc(folder + "/t").createOrReplaceTempView("t");
    String sql = "select 1 from t where ts > timestamp'2030-01-01 00:00:00'";
    assertThrows(Exception.class, () -> Scans.run(spark, sql, false));
    assertThrows(Exception.class, () -> Scans.run(spark, sql, true));
  }

  /**
   * Spark keeps one file's search argument for a next file that yields none. Each of these files
   * has the filter's column in a type that suits the literals, and so yields its own.
   */
  @Test
  void driftingSchemasGiveTheSameRowsWithSparksPushdown() throws IOException {
    spark.conf().set("spark.sql.orc.filterPushdown", true);
    write(folder.resolve("0.orc"), "id:int", 0);
    write(folder.resolve("1.orc"), "id:bigint,added:int", 1);
    write(folder.resolve("2.orc"), "added:int,id:smallint", 2);
    write(folder.resolve("3.orc"), "id:int,dropped:string", 3);
    spark.read().schema("id long, added int").orc(folder.toString()).createOrReplaceTempView("t");
    expect(2, "select * from t where id in (1, 402)", "1 null", "402 201");
    expect(3, "select * from t where id between 122 and 299", "122 244", "123 246");
    expect(3, "select id from t where id > 322 and id < 400", "323");
  }

  @Test
  void mergedSchemasAreSkippedIn() throws IOException {
    write(folder.resolve("0.orc"), "id:int", 0);
    write(folder.resolve("1.orc"), "id:int,added:int", 1);
    spark.read().option("mergeSchema", true).orc(folder.toString()).createOrReplaceTempView("t");
    expect(1, "select id from t where added = 202", "101");
    expect(1, "select count(*) from t where added is null", "12");
  }

  @Test
  void aStreamGivesTheRowsThatMatch() throws Exception {
    writeFiles(3);
    spark
        .readStream()
        .schema("id int")
        .orc(folder + "/p=0")
        .where("id in (1, 201)")
        .writeStream()
        .format("memory")
        .queryName("streamed")
        .trigger(Trigger.AvailableNow())
        .start()
        .awaitTermination();
    expect(0, "select id from streamed", "1", "201");
  }

  @Test
  void aCollatedColumnIsNotJudgedByItsBytes() {
    assumeFalse(spark.version().startsWith("3."), "Spark 4 brought collations");
    spark.sql("select 'a' s").write().orc(folder + "/t");
    view(folder + "/t");
    expect(0, "select s from t where s collate utf8_lcase = 'A'", "a");
  }

  @ParameterizedTest
  @ValueSource(strings = {"basePath", "orcmeta.index"})
  void anOptionLeadsToTheIndexOfATableWithAnotherLayout(String option) throws IOException {
    write(folder.resolve("2024/01/0.orc"), "id:int", 0);
    write(folder.resolve("2024/02/1.orc"), "id:int", 1);
    Scans.index(folder);
    spark
        .read()
        .option(option, option.equals("basePath") ? folder.toString() : folder + "/_orcmeta")
        .orc(folder + "/2024/*")
        .createOrReplaceTempView("t");
    assertEquals(2, expect(1, "select id from t where id = 101", "101").sum("orcmetaIndexedFiles"));
  }

  @Test
  void oneBadDistantFileLeavesOnlyItsPartWhole() throws IOException {
    write(folder.resolve("0.orc"), "id:int", 0);
    List<String> names = IntStream.range(1, 400).mapToObj(copy -> copy + ".orc").toList();
    for (String name : names) {
      Files.copy(folder.resolve("0.orc"), folder.resolve(name));
    }
    view("far:" + folder);
    // A filter that skips nothing shows which files are the sample.
    spark.sql("select id from t where id >= 0").rdd().getNumPartitions();
    assertEquals(32, FarFileSystem.PLANNED.size());
    var others = names.stream().filter(name -> !FarFileSystem.PLANNED.contains(name));
    Files.delete(folder.resolve(others.findFirst().orElseThrow()));
    spark.conf().set("spark.sql.files.ignoreMissingFiles", true);
    long skipped = Scans.run(spark, "select id from t where id = 511", true).skipped();
    assertTrue(skipped >= 400 - 256, skipped + " files were skipped");
  }

  @Test
  void listsAndMapsAreTestedForNull() {
    spark.sql("select array(1) a, map(1, 2) m").write().orc(folder + "/t");
    view(folder + "/t");
    assertEquals(
        0, Scans.compare(spark, "select 1 from t where a is null or m is null").sum("numFiles"));
    assertEquals(List.of("1"), Scans.compare(spark, "select 1 from t where a = array(1)").rows());
  }

  @Test
  void filesThatCannotBeReadAreLeftToSpark() throws IOException {
    writeFiles(3);
    Files.writeString(folder.resolve("p=0/1.orc"), "This is not an ORC file.");
    spark.read().schema("id int").orc(folder.toString()).createOrReplaceTempView("t");
    String sql = "select id from t where id = 1";
    assertThrows(SparkException.class, () -> Scans.run(spark, sql, true));
    spark.conf().set("spark.sql.files.ignoreCorruptFiles", true);
    expect(1, sql, "1");
    Files.delete(folder.resolve("p=0/1.orc"));
    spark.conf().set("spark.sql.files.ignoreCorruptFiles", false);
    assertThrows(SparkException.class, () -> Scans.run(spark, sql, true));
    spark.conf().set("spark.sql.files.ignoreMissingFiles", true);
    expect(1, sql, "1");
  }

  @Test
  void aFailureOfThePlannerLeavesTheQueryAsItWas() throws IOException {
    writeFiles(2);
    spark
        .read()
        .option("orc.force.positional.evolution.level", 2)
        .orc(folder.toString())
        .createOrReplaceTempView("t");
    expect(0, "select id from t where id = 1", "1");
    spark
        .read()
        .option("orcmeta.index", "nowhere://index")
        .orc(folder.toString())
        .createOrReplaceTempView("t");
    assertEquals(List.of("1"), Scans.compare(spark, "select id from t where id = 1").rows());
  }

  @Test
  void theSecondVersionOfTheSourceRunsUntouched() throws IOException {
    writeFiles(2);
    spark.conf().set("spark.sql.sources.useV1SourceList", "");
    view(folder.toString());
    assertEquals(List.of(), expect(0, "select id from t where id = 1", "1").scans());
  }

  @Test
  void executorsMayBeInAnyZoneUnlessAnOptionNamesIt() throws IOException {
    ColumnRef time = ColumnRef.name("time");
    long noon = Instant.parse("2024-01-15T12:00:00Z").getEpochSecond() * 1_000_000;
    Map<String, String> earliest =
        Map.of(
            "-Xss4m -Duser.timezone=Asia/Kolkata", "2024-01-15T17:30",
            "", "2024-01-15T00:00",
            "-Duser.timezone=UTC -Duser.timezone='Etc/GMT+5'", "2024-01-15T00:00");
    for (var it : earliest.entrySet()) {
      Predicate expected = time.atLeast(LocalDateTime.parse(it.getValue()));
      Predicate actual = WallClocks.ofOptions(it.getKey()).atLeast(time, noon);
      assertTrue(Arrays.equals(expected.encode(), actual.encode()), it.getKey());
    }
  }
}
