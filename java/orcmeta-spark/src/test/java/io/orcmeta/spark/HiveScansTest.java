package io.orcmeta.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Spark reads a Hive table with its own reader, from a metastore that lives in this process. */
class HiveScansTest {
  @TempDir Path folder;

  @Test
  void aPartitionedTableOfNamelessFilesIsSkippedIn() throws IOException {
    Path table = folder.resolve("table");
    for (int file = 0; file < 6; file++) {
      Path path = table.resolve("p=" + file / 2 + "/00000" + file + "_0");
      OrcMetaExtensionsTest.write(path, "_col0:int,_col1:int", file);
    }
    Scans.index(table);
    System.setProperty("derby.stream.error.file", folder.resolve("derby.log").toString());
    SparkSession spark =
        Scans.session(folder)
            .config(
                "spark.hadoop.javax.jdo.option.ConnectionURL", "jdbc:derby:memory:hive;create=true")
            .config("spark.hadoop.hive.exec.scratchdir", folder.resolve("scratch").toString())
            .enableHiveSupport()
            .getOrCreate();
    try {
      spark.sql(
          "create external table t (id bigint, twice int) partitioned by (p int) stored as orc location '%s'"
              .formatted(table));
      spark.sql("alter table t recover partitions");
      Scans scans = Scans.compare(spark, "select id from t where p > 0 and twice = 622");
      assertEquals(List.of("311"), scans.rows());
      assertEquals(3, scans.skipped());
      assertEquals(4, scans.sum("orcmetaIndexedFiles"));
    } finally {
      spark.stop();
    }
  }
}
