package io.orcmeta.spark;

import static io.orcmeta.spark.SkippingRule.LOG;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.execution.datasources.FileIndex;
import org.apache.spark.sql.execution.datasources.FileStatusWithMetadata;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.PartitionDirectory;
import org.apache.spark.sql.execution.metric.SQLMetric;
import org.apache.spark.sql.execution.metric.SQLMetrics;
import org.apache.spark.sql.internal.SessionState;
import org.apache.spark.sql.types.StructType;
import scala.Option;
import scala.collection.immutable.Seq;

/** Spark's own listing for one scan, without the files that cannot pass the scan's filters. */
final class SkippingFileIndex implements FileIndex {
  private final HadoopFsRelation relation;
  private final FileIndex plain;
  private final List<Attribute> columns;
  private final List<Expression> filters;
  private final boolean isPartial;
  private final SQLMetric skipped;
  private final SQLMetric indexed;
  private final SQLMetric opened;
  private final SQLMetric bytesLeft;

  /**
   * @param columns those of the scan's output that come from the files
   * @param isPartial whether Spark may read only some of the files that it lists
   */
  SkippingFileIndex(
      HadoopFsRelation relation,
      List<Attribute> columns,
      List<Expression> filters,
      boolean isPartial) {
    this.relation = relation;
    this.plain = relation.location();
    this.columns = columns;
    this.filters = filters;
    this.isPartial = isPartial;
    SparkContext context = relation.sparkSession().sparkContext();
    skipped = SQLMetrics.createMetric(context, "orcmeta: files skipped");
    indexed = SQLMetrics.createMetric(context, "orcmeta: files planned from the index");
    opened = SQLMetrics.createMetric(context, "orcmeta: files planned from their tails");
    bytesLeft = SQLMetrics.createSizeMetric(context, "orcmeta: size of stripes left", -1);
  }

  Map<String, SQLMetric> metrics() {
    return Map.of(
        "orcmetaSkippedFiles", skipped,
        "orcmetaIndexedFiles", indexed,
        "orcmetaOpenedFiles", opened,
        "orcmetaBytesLeft", bytesLeft);
  }

  @Override
  public scala.collection.Seq<PartitionDirectory> listFiles(
      scala.collection.Seq<Expression> partitionFilters,
      scala.collection.Seq<Expression> dataFilters) {
    return skip(Scala.list(plain, "listFiles", partitionFilters, dataFilters));
  }

  /** This is the form that Spark calls under Scala 2.13. */
  public Seq<PartitionDirectory> listFiles(
      Seq<Expression> partitionFilters, Seq<Expression> dataFilters) {
    return skip(Scala.list(plain, "listFiles", partitionFilters, dataFilters));
  }

  private Seq<PartitionDirectory> skip(List<PartitionDirectory> listed) {
    try {
      return Scala.seq(plan(listed));
    } catch (IOException | RuntimeException | LinkageError e) {
      LOG.warn("orcmeta cannot plan the scan of {}, so it skips nothing", name(), e);
      return Scala.seq(listed);
    }
  }

  private List<PartitionDirectory> plan(List<PartitionDirectory> listed) throws IOException {
    SessionState session = relation.sparkSession().sessionState();
    Configuration hadoop = session.newHadoopConfWithOptions(relation.options());
    ScanFilter filter = new ScanFilter(relation, hadoop, columns, filters);
    List<List<FileStatusWithMetadata>> folders =
        listed.stream().map(it -> Scala.<FileStatusWithMetadata>list(it, "files")).toList();
    List<FileStatus> files =
        folders.stream().flatMap(List::stream).map(FileStatusWithMetadata::fileStatus).toList();
    if (filter.isUnknown() || files.isEmpty()) {
      return listed;
    }
    ScanPlanner planner = new ScanPlanner(relation, hadoop, filter, isPartial);
    planner.plan(files);

    List<PartitionDirectory> kept = new ArrayList<>();
    long keptFiles = 0;
    long keptBytes = 0;
    for (int i = 0; i < listed.size(); i++) {
      List<FileStatusWithMetadata> left = new ArrayList<>();
      for (FileStatusWithMetadata file : folders.get(i)) {
        long[] stripes = planner.stripes(file.fileStatus());
        if (stripes == null || stripes.length > 0) {
          left.add(stripes == null ? file : SkippingOrcFormat.withStripes(file, stripes));
          keptBytes += planner.bytesLeft(file.fileStatus());
        }
      }
      if (!left.isEmpty()) {
        kept.add(Scala.call(listed.get(i), "copy", listed.get(i).values(), Scala.seq(left)));
        keptFiles += left.size();
      }
    }
    skipped.set(files.size() - keptFiles);
    indexed.set(planner.indexed());
    opened.set(planner.opened());
    bytesLeft.set(keptBytes);
    LOG.info(
        "orcmeta skips {} of {} files of {}; it planned {} from the index and {} from their tails",
        skipped.value(),
        files.size(),
        name(),
        indexed.value(),
        opened.value());
    return kept;
  }

  private Object name() {
    return rootPaths().headOption().getOrElse(() -> "no path");
  }

  /** The narrower type makes the compiler write this method for both versions of Scala. */
  @Override
  public Seq<Path> rootPaths() {
    return Scala.seq(Scala.list(plain, "rootPaths"));
  }

  @Override
  public String[] inputFiles() {
    return plain.inputFiles();
  }

  @Override
  public void refresh() {
    plain.refresh();
  }

  @Override
  public long sizeInBytes() {
    return plain.sizeInBytes();
  }

  @Override
  public StructType partitionSchema() {
    return plain.partitionSchema();
  }

  @Override
  public Option<Object> metadataOpsTimeNs() {
    return plain.metadataOpsTimeNs();
  }

  /** Spark reuses the results of equal scans. It compares their filters itself. */
  @Override
  public boolean equals(Object other) {
    return other instanceof SkippingFileIndex it && plain.equals(it.plain);
  }

  @Override
  public int hashCode() {
    return plain.hashCode();
  }
}
