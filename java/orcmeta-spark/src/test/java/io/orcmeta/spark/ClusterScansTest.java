package io.orcmeta.spark;

import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.orc.TypeDescription;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The executor is a process of its own, in a zone that the driver is not told of. It has our
 * classes only from the bundle, which Spark ships as it does for {@code --jars}.
 */
class ClusterScansTest {
  @TempDir Path folder;

  private static String sparksOwnJars() {
    return Stream.of(System.getProperty("java.class.path").split(File.pathSeparator))
        .filter(entry -> !Path.of(entry).normalize().startsWith(LocalCluster.ROOT.resolve("java")))
        .collect(joining(File.pathSeparator));
  }

  @Test
  void timestampsAreFoundInTheExecutorsZone() throws IOException {
    Path table = folder.resolve("table");
    for (int month = 1; month <= 4; month++) {
      String start = "2024-0" + month + "-";
      ScanInputs.write(
          table.resolve(month + ".orc"),
          TypeDescription.fromString("struct<time:timestamp>"),
          Map.of(),
          3,
          (column, stripe, row) -> start + stripe + "5 12:00:0" + row);
    }
    Scans.index(table);
    Files.createDirectories(Path.of(System.getenv("SPARK_HOME"), "jars"));
    SparkSession spark =
        Scans.session(folder)
            .master("local-cluster[1,1,1024]")
            .config("spark.jars", System.getProperty("orcmeta.bundle"))
            .config("spark.executor.extraClassPath", sparksOwnJars())
            .config("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
            .config("spark.executorEnv.TZ", "GMT+14")
            .config("spark.sql.orc.filterPushdown", false)
            .getOrCreate();
    try {
      spark.read().orc(table.toString()).createOrReplaceTempView("t");
      Scans scans = Scans.compare(spark, "select 1 from t where time = '2024-02-14 22:00:01Z'");
      assertEquals(List.of("1"), scans.rows());
      assertEquals(3, scans.skipped());
      assertEquals(4, scans.sum("numOutputRows"));
    } finally {
      spark.stop();
    }
  }
}
