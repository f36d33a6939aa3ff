import static org.apache.spark.sql.functions.count;
import static org.apache.spark.sql.functions.lit;
import static org.apache.spark.sql.functions.max;
import static org.apache.spark.sql.functions.min;

import java.io.BufferedReader;
import java.io.InputStreamReader;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Spark's side of `make bench-stats`. It lists the table once. Then, for each column name on
 * standard input, it prints the rows, the minimum, the maximum and the microseconds that they took.
 */
public final class PeerSpark {
  private PeerSpark() {}

  public static void main(String[] arguments) throws Exception {
    SparkSession spark = LocalSpark.start("local[*]");
    Dataset<Row> table = spark.read().orc(arguments[0]);
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in));
    for (String column; (column = lines.readLine()) != null; ) {
      long start = System.nanoTime();
      Row figures = table.agg(count(lit(1)), min(column), max(column)).first();
      System.out.println(figures.mkString(" ") + " " + (System.nanoTime() - start) / 1000);
    }
    spark.stop();
  }
}
