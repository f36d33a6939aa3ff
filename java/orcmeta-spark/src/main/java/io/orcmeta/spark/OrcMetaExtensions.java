package io.orcmeta.spark;

import org.apache.spark.sql.SparkSessionExtensions;
import org.apache.spark.sql.SparkSessionExtensionsProvider;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.ColumnarRule;
import org.apache.spark.sql.execution.SparkPlan;
import scala.runtime.BoxedUnit;

/**
 * Makes Spark's own ORC scans skip the files and stripes that cannot match their filters. Name it
 * in {@code spark.sql.extensions}.
 */
public final class OrcMetaExtensions implements SparkSessionExtensionsProvider {
  @Override
  public BoxedUnit apply(SparkSessionExtensions extensions) {
    // This is the last hook that sees every physical plan, with or without adaptive execution.
    // Spark and other extensions have by then made all their choices on the plain scans.
    extensions.injectColumnar(
        session ->
            new ColumnarRule() {
              @Override
              public Rule<SparkPlan> postColumnarTransitions() {
                return new SkippingRule();
              }
            });
    return BoxedUnit.UNIT;
  }
}
