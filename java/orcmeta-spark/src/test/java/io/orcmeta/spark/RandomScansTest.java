package io.orcmeta.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.TimeZone;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Random filters give the same rows with the extension as without it. */
class RandomScansTest {
  private static final int QUERIES = Integer.getInteger("spark.queries", 30);
  private static final long SEED = Long.getLong("spark.seed", 1);
  private static final int QUERIES_IN_JOB = 10;
  private static final int JOBS_ON_TABLE = 3;
  private static final TimeZone OWN_ZONE = TimeZone.getDefault();

  @TempDir static Path folder;
  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark =
        Scans.session(folder)
            .config("spark.sql.adaptive.enabled", false)
            .config("spark.sql.ansi.enabled", false)
            .config("spark.sql.session.timeZone", "Asia/Tokyo")
            .getOrCreate();
  }

  @AfterAll
  static void stop() {
    TimeZone.setDefault(OWN_ZONE);
    spark.stop();
  }

  @ParameterizedTest
  @ValueSource(strings = {"America/Los_Angeles", "Australia/Lord_Howe"})
  void theRowsAreTheSameAndMuchIsSkipped(String zone) throws IOException {
    TimeZone.setDefault(TimeZone.getTimeZone(zone));
    DriftingTable random = new DriftingTable(SEED + zone.hashCode());
    List<Long> instants = List.of();
    long files = 0;
    long skipped = 0;
    long indexed = 0;
    long matches = 0;
    for (int job = 0; job < QUERIES / QUERIES_IN_JOB; job++) {
      Path table = folder.resolve(zone + job / JOBS_ON_TABLE);
      if (job % JOBS_ON_TABLE == 0) {
        instants = create(random, table, job / JOBS_ON_TABLE % 4 < 3);
      } else if (job % JOBS_ON_TABLE == JOBS_ON_TABLE - 1) {
        Scans.index(table);
      }
      spark.conf().set("spark.sql.caseSensitive", random.oneIn(4));
      spark.conf().set("spark.sql.orc.enableVectorizedReader", !random.oneIn(5));
      spark.conf().set("spark.sql.readSideCharPadding", !random.oneIn(3));
      spark.conf().set("spark.sql.files.openCostInBytes", 0);
      spark.conf().set("spark.sql.files.maxPartitionBytes", random.oneIn(10) ? "16k" : "128m");
      Scans scans = compare(random, instants);
      files += scans.sum("numFiles") + scans.skipped();
      skipped += scans.skipped();
      indexed += scans.sum("orcmetaIndexedFiles");
      matches += scans.rows().size();
    }
    System.out.printf(
        "Spark %s in %s: %d queries gave the same %d rows and skipped %d of %d files%n",
        spark.version(), zone, QUERIES, matches, skipped, files);
    assertTrue(skipped > files / 5 && indexed > files / 8 && matches > 10L * QUERIES);
  }

  /** Makes the table {@code t} anew, and gives the timestamps that Spark reads in it. */
  private static List<Long> create(DriftingTable random, Path table, boolean drifts)
      throws IOException {
    random.write(table, drifts);
    spark.sql("drop table if exists t");
    spark.sql(
        "create table t (%s) using orc location '%s'".formatted(DriftingTable.DEFINITION, table));
    // Spark's own pushdown fails where a file's type does not suit a literal.
    spark.conf().set("spark.sql.orc.filterPushdown", !drifts);
    String sql = "select unix_micros(ts) from t where ts is not null";
    return Scans.run(spark, sql, false).rows().stream().distinct().map(Long::valueOf).toList();
  }

  private static Scans compare(DriftingTable random, List<Long> instants) {
    List<String> filters =
        Stream.generate(() -> random.filter(2, instants)).limit(QUERIES_IN_JOB).toList();
    String sql =
        IntStream.range(0, filters.size())
            .mapToObj(i -> "select " + i + ", k from t as t where " + filters.get(i))
            .collect(Collectors.joining(" union all "));
    Scans without = Scans.run(spark, sql, false);
    Scans with = Scans.run(spark, sql, true);
    for (int i = 0; i < filters.size(); i++) {
      assertEquals(rowsOf(without, i), rowsOf(with, i), filters.get(i));
    }
    return with;
  }

  private static List<String> rowsOf(Scans scans, int query) {
    return scans.rows().stream().filter(row -> row.startsWith(query + " ")).toList();
  }
}
