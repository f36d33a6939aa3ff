package io.orcmeta.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.orcmeta.IndexOptions;
import io.orcmeta.Table;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.adaptive.AdaptiveSparkPlanExec;
import org.apache.spark.sql.execution.adaptive.QueryStageExec;

/** What a query gave, and what its scans did. */
record Scans(List<String> rows, SparkPlan plan) {
  /** A session with the extension that spends little time on anything but reading. */
  static SparkSession.Builder session(Path folder) {
    return SparkSession.builder()
        .master("local[1]")
        .config("spark.sql.extensions", "io.orcmeta.spark.OrcMetaExtensions")
        .config("spark.sql.codegen.factoryMode", "NO_CODEGEN")
        .config("spark.sql.shuffle.partitions", 2)
        .config("spark.sql.sources.parallelPartitionDiscovery.threshold", 1000)
        .config("spark.sql.warehouse.dir", folder.resolve("warehouse").toString())
        .config("spark.broadcast.compress", false)
        .config("spark.log.level", "ERROR")
        .config("spark.ui.enabled", false);
  }

  /**
   * Runs {@code sql} without the extension and with it, requires equal rows, and gives the last.
   */
  static Scans compare(SparkSession spark, String sql) {
    Scans without = run(spark, sql, false);
    assertEquals(0, without.skipped());
    Scans with = run(spark, sql, true);
    assertEquals(without.rows, with.rows, sql);
    return with;
  }

  static Scans run(SparkSession spark, String sql, boolean isEnabled) {
    spark.conf().set("spark.orcmeta.enabled", isEnabled);
    Dataset<Row> query = spark.sql(sql);
    List<String> rows =
        query.collectAsList().stream().map(it -> it.mkString(" ")).sorted().toList();
    return new Scans(rows, query.queryExecution().executedPlan());
  }

  static void index(Path folder) throws IOException {
    try (Table table = Table.of(folder)) {
      table.refreshIndex(IndexOptions.DEFAULTS).run();
    }
  }

  long skipped() {
    return sum("orcmetaSkippedFiles");
  }

  /** The total of a metric over all scans. */
  long sum(String metric) {
    return scans().stream()
        .map(scan -> scan.metrics().get(metric))
        .mapToLong(it -> it.isEmpty() ? 0 : it.get().value())
        .sum();
  }

  /** The scans that ran, apart from those in subqueries. */
  List<FileSourceScanExec> scans() {
    List<FileSourceScanExec> scans = new ArrayList<>();
    collect(plan, scans);
    return scans;
  }

  private static void collect(SparkPlan plan, List<FileSourceScanExec> scans) {
    if (plan instanceof FileSourceScanExec scan) {
      scans.add(scan);
    } else if (plan instanceof AdaptiveSparkPlanExec adaptive) {
      collect(adaptive.executedPlan(), scans);
    } else if (plan instanceof QueryStageExec stage) {
      collect(stage.plan(), scans);
    } else {
      Scala.<SparkPlan>list(plan, "children").forEach(child -> collect(child, scans));
    }
  }
}
