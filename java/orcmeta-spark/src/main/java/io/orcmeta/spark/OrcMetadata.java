package io.orcmeta.spark;

import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * The metadata of every ORC file under some paths or globs, as a DataFrame. Executors list the
 * folders and read the tails. A file or folder that cannot be read becomes a row with an {@code
 * error}. If columns are chosen, a first job finds their types while the DataFrame is made.
 */
public final class OrcMetadata {
  private OrcMetadata() {}

  /** One row for each file, with the file's bounds of {@code columns}, which are dotted paths. */
  public static Dataset<Row> files(SparkSession spark, List<String> paths, List<String> columns) {
    return scan(spark, paths, new FileRows(false, List.copyOf(columns)));
  }

  /** One row for each stripe, and one with a null {@code stripe} for each file that has none. */
  public static Dataset<Row> stripes(SparkSession spark, List<String> paths, List<String> columns) {
    return scan(spark, paths, new FileRows(true, List.copyOf(columns)));
  }

  /** Usage: {@code files|stripes OUTPUT PATH [COLUMN...]}. Writes the DataFrame as Parquet. */
  public static void main(String[] arguments) {
    if (arguments.length < 3 || !Set.of("files", "stripes").contains(arguments[0])) {
      System.err.println("usage: OrcMetadata files|stripes OUTPUT PATH [COLUMN...]");
      System.exit(2);
    }
    List<String> columns = List.of(Arrays.copyOfRange(arguments, 3, arguments.length));
    SparkSession spark = SparkSession.builder().appName("orcmeta").getOrCreate();
    FileRows rows = new FileRows(arguments[0].equals("stripes"), columns);
    scan(spark, List.of(arguments[2]), rows).write().parquet(arguments[1]);
  }

  private static Dataset<Row> scan(SparkSession spark, List<String> paths, FileRows rows) {
    Cluster cluster = new Cluster(spark);
    List<Entry> roots =
        paths.stream().flatMap(path -> Entry.named(path, cluster.hadoop).stream()).toList();
    JavaRDD<byte[]> files = cluster.list(roots).repartition(cluster.tasks);
    Dataset<Row> text = read(spark, cluster, files, rows);
    if (rows.columns().isEmpty()) {
      return text;
    }
    Dataset<Row> ofFiles = read(spark, cluster, files, new FileRows(false, rows.columns()));
    return TypedBounds.addTo(text, ofFiles, rows.columns());
  }

  private static Dataset<Row> read(
      SparkSession spark, Cluster cluster, JavaRDD<byte[]> files, FileRows rows) {
    var settings = cluster.shared;
    return spark.createDataFrame(
        files
            .flatMap(batch -> Batches.unpack(batch, Entry.class).iterator())
            .flatMap(entry -> rows.of(entry, settings.value().value()).iterator()),
        FileRows.SCHEMA);
  }
}
