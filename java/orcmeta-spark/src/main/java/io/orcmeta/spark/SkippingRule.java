package io.orcmeta.spark;

import java.lang.reflect.Field;
import java.util.List;
import java.util.Set;
import org.apache.spark.sql.catalyst.expressions.Attribute;
import org.apache.spark.sql.catalyst.expressions.DynamicPruningExpression;
import org.apache.spark.sql.catalyst.expressions.Expression;
import org.apache.spark.sql.catalyst.expressions.InputFileBlockLength;
import org.apache.spark.sql.catalyst.expressions.InputFileBlockStart;
import org.apache.spark.sql.catalyst.expressions.Literal;
import org.apache.spark.sql.catalyst.plans.physical.SinglePartition$;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.FileSourceScanExec;
import org.apache.spark.sql.execution.LimitExec;
import org.apache.spark.sql.execution.SparkPlan;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat;
import org.apache.spark.sql.execution.exchange.Exchange;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gives each filtered ORC scan a {@link SkippingFileIndex} and a {@link SkippingOrcFormat}. The
 * plan keeps its shape and its filters, and nothing is read until Spark asks for the scan's files.
 */
final class SkippingRule extends Rule<SparkPlan> {
  static final Logger LOG = LoggerFactory.getLogger(OrcMetaExtensions.class);
  static final String ENABLED = "spark.orcmeta.enabled";

  /** These fields of {@code _metadata} change when fewer files make Spark cut smaller splits. */
  private static final Set<String> SPLIT_FIELDS = Set.of("file_block_start", "file_block_length");

  @Override
  public SparkPlan apply(SparkPlan plan) {
    try {
      boolean isOff = conf().getConfString(ENABLED, "true").trim().equalsIgnoreCase("false");
      return isOff ? plan : rewrite(plan, false);
    } catch (RuntimeException | LinkageError e) {
      LOG.warn("orcmeta cannot change this plan, so it skips nothing", e);
      return plan;
    }
  }

  private static SparkPlan rewrite(SparkPlan plan, boolean underLimit) {
    if (plan instanceof FileSourceScanExec scan) {
      return suits(scan) ? skipping(scan, underLimit) : scan;
    } else if (Scala.<Expression>list(plan, "expressions").stream()
        .anyMatch(expression -> expression.exists(SkippingRule::describesSplit))) {
      return plan;
    }
    boolean limits = plan instanceof LimitExec || underLimit && !(plan instanceof Exchange);
    return plan.mapChildren(child -> rewrite(child, limits));
  }

  /** These functions give the same as the {@link #SPLIT_FIELDS}. */
  private static boolean describesSplit(Expression expression) {
    return expression instanceof InputFileBlockStart || expression instanceof InputFileBlockLength;
  }

  private static boolean suits(FileSourceScanExec scan) {
    // A subclass may read other rows than those that the statistics describe.
    return scan.relation().fileFormat().getClass() == OrcFileFormat.class
        && !Scala.list(scan, "dataFilters").isEmpty()
        // Spark has then counted the files, and the rest of the plan relies on there being one
        // task.
        && scan.outputPartitioning() != SinglePartition$.MODULE$
        && Scala.<Attribute>list(scan, "fileConstantMetadataColumns").stream()
            .noneMatch(column -> SPLIT_FIELDS.contains(column.name()));
  }

  private static SparkPlan skipping(FileSourceScanExec scan, boolean underLimit) {
    HadoopFsRelation plain = scan.relation();
    List<Attribute> output = Scala.list(scan, "output");
    boolean isPartial =
        underLimit
            || scan.optionalBucketSet().isDefined()
            || Scala.<Expression>list(scan, "partitionFilters").stream()
                .anyMatch(SkippingRule::prunesLater);
    SkippingFileIndex index =
        new SkippingFileIndex(
            plain,
            output.subList(0, scan.requiredSchema().length()),
            Scala.list(scan, "dataFilters"),
            isPartial);
    HadoopFsRelation relation =
        new HadoopFsRelation(
            index,
            plain.partitionSchema(),
            plain.dataSchema(),
            plain.bucketSpec(),
            new SkippingOrcFormat(),
            plain.options(),
            plain.sparkSession());
    // The scan's constructor differs between releases of Spark.
    Object[] arguments = new Object[scan.productArity()];
    for (int i = 0; i < arguments.length; i++) {
      arguments[i] = scan.productElement(i) == plain ? relation : scan.productElement(i);
    }
    FileSourceScanExec copy = (FileSourceScanExec) scan.makeCopy(arguments);
    addMetrics(copy, index);
    return copy;
  }

  private static boolean prunesLater(Expression filter) {
    return filter instanceof DynamicPruningExpression it && !(it.child() instanceof Literal);
  }

  /**
   * Spark has no way to add a metric to a scan, and a node of our own above it would hide the scan
   * from whatever matches on plans. So this extends the scan's lazily made map before its first
   * use.
   */
  private static void addMetrics(FileSourceScanExec scan, SkippingFileIndex index) {
    try {
      Field field = FileSourceScanExec.class.getDeclaredField("driverMetrics");
      field.setAccessible(true);
      Object metrics = scan.driverMetrics();
      for (var metric : index.metrics().entrySet()) {
        metrics = Scala.call(metrics, "updated", metric.getKey(), metric.getValue());
      }
      field.set(scan, metrics);
    } catch (ReflectiveOperationException e) {
      LOG.warn("orcmeta cannot add its metrics to the scans of this Spark", e);
    }
  }
}
