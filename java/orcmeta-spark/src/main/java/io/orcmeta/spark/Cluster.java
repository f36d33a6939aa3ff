package io.orcmeta.spark;

import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.SerializableConfiguration;

/** A session's executors, and the Hadoop settings with which they reach its files. */
final class Cluster {
  private static final int TASKS_PER_CORE = 4;
  private static final int FILES_PER_BATCH = 256;

  final JavaSparkContext context;
  final Configuration hadoop;
  final Broadcast<SerializableConfiguration> shared;

  /** Enough tasks to keep every core busy until nearly the end. */
  final int tasks;

  Cluster(SparkSession spark) {
    context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    hadoop = spark.sessionState().newHadoopConf();
    shared = context.broadcast(new SerializableConfiguration(hadoop));
    tasks = Math.max(1, context.defaultParallelism()) * TASKS_PER_CORE;
  }

  /**
   * The files at and beneath {@code roots}, as {@link Batches} of {@link Entry}. The driver lists
   * only until there is enough to share among the tasks.
   */
  JavaRDD<byte[]> list(List<Entry> roots) {
    List<Entry> entries = roots;
    while (entries.size() < tasks && entries.stream().anyMatch(Entry::isFolder)) {
      entries = entries.stream().flatMap(entry -> entry.expand(hadoop).stream()).toList();
    }
    Broadcast<SerializableConfiguration> settings = shared;
    return context
        .parallelize(Batches.cut(entries, tasks), tasks)
        .flatMap(
            batch -> {
              List<Entry> files =
                  Batches.unpack(batch, Entry.class).stream()
                      .flatMap(entry -> entry.files(settings.value().value()).stream())
                      .toList();
              return Batches.cut(files, TASKS_PER_CORE + files.size() / FILES_PER_BATCH).iterator();
            });
  }
}
