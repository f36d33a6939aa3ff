import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Times whole queries in one Spark session, in turns: alone, with the extension, and with the
 * extension and an index. Each figure is the best of its turns. A filter gets as many rounds of
 * turns as fit into its seconds, and at least two.
 *
 * <p>Spark lists a table once, when its DataFrame is made, and equally in all three cases. That
 * time is not in a query's, and is printed beside it.
 *
 * <p>Usage: {@code SparkScans LAKE EVENTS INDEXES SECONDS}
 */
public final class SparkScans {
  private static final int ALONE = 0, TAILS = 1, INDEX = 2;

  /** A quick case is repeated within its turn, until the turn has taken this many milliseconds. */
  private static final double TURN_MS = 300;

  private final SparkSession spark;
  private final String name;
  private final List<Dataset<Row>> frames = new ArrayList<>();
  private double listingMs = Double.MAX_VALUE;

  private SparkScans(SparkSession spark, String name, String table, String indexes, String schema) {
    this.spark = spark;
    this.name = name;
    for (String index : List.of(indexes + "/none", indexes + "/" + name)) {
      long start = System.nanoTime();
      frames.add(spark.read().schema(schema).option("orcmeta.index", index).orc(table));
      listingMs = Math.min(listingMs, (System.nanoTime() - start) / 1e6);
    }
  }

  public static void main(String[] arguments) {
    int seconds = Integer.parseInt(arguments[3]);
    SparkSession spark =
        SparkSession.builder()
            .master("local[*]")
            .config("spark.sql.extensions", "io.orcmeta.spark.OrcMetaExtensions")
            .config("spark.sql.warehouse.dir", arguments[2] + "/warehouse")
            .config("spark.log.level", "ERROR")
            .config("spark.ui.enabled", false)
            .getOrCreate();
    System.out.printf(
        "%n### Spark %s on %d cores%n%n",
        spark.version(), spark.sparkContext().defaultParallelism());
    System.out.println(
        "| Table | Filter | Rounds | Listing, ms | Alone, ms | With tails, ms | Speed-up"
            + " | With the index, ms | Speed-up |\n"
            + "| --- | --- | --- | --- | --- | --- | --- | --- | --- |");
    String schema = "event_id long, user_id long, status int";
    var events = new SparkScans(spark, "events", arguments[1], arguments[2], schema);
    events.compare("user_id = 1234567", "event_id", seconds);
    // Neither of these can skip anything. The second makes the planner look for Bloom filters.
    events.compare("event_id >= 0", "user_id", seconds);
    events.compare("status = 200", "user_id", seconds);
    var lake = new SparkScans(spark, "lake", arguments[0], arguments[2], "id long, customer long");
    lake.compare("id between 30000000 and 30100000", "customer", 0);
    // Nothing can be skipped in these 2,000 files. All 20,000 would leave time for too few turns.
    lake.compare("dt < '2024-02-10' and id >= 0", "customer", 2 * seconds);
    spark.stop();
  }

  private void compare(String filter, String column, int seconds) {
    double[] best = new double[3];
    Arrays.fill(best, Double.MAX_VALUE);
    Row expected = null;
    long end = System.nanoTime() + seconds * 1_000_000_000L;
    int round = 0;
    for (; round < 2 || System.nanoTime() < end; round++) {
      for (int turn = 0; turn < best.length; turn++) {
        // The order changes, so that no case always runs on the warmer JVM.
        int who = round % 2 == 0 ? turn : best.length - 1 - turn;
        spark.conf().set("spark.orcmeta.enabled", who != ALONE);
        Dataset<Row> table = frames.get(who == INDEX ? 1 : 0);
        for (double spent = 0; spent < TURN_MS; ) {
          long start = System.nanoTime();
          Row answer =
              table
                  .where(filter)
                  .selectExpr("count(*)", "max(" + column + ")")
                  .collectAsList()
                  .get(0);
          double ms = (System.nanoTime() - start) / 1e6;
          expected = expected == null ? answer : expected;
          if (!answer.equals(expected) || answer.getLong(0) == 0) {
            throw new IllegalStateException(filter + " gave " + expected + " and " + answer);
          }
          best[who] = Math.min(best[who], ms);
          spent += ms;
        }
      }
    }
    System.out.printf(
        "| `%s` | `%s` | %d | %,.0f | %,.0f | %,.0f | %.2f | %,.0f | %.2f |%n",
        name,
        filter,
        round,
        listingMs,
        best[ALONE],
        best[TAILS],
        best[ALONE] / best[TAILS],
        best[INDEX],
        best[ALONE] / best[INDEX]);
  }
}
