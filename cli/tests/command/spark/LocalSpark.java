import java.util.TimeZone;
import org.apache.spark.sql.SparkSession;

/** Starts Spark within this process, on loopback and in UTC. */
final class LocalSpark {
  private LocalSpark() {}

  static SparkSession start(String master) {
    TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
    return SparkSession.builder()
        .master(master)
        .config("spark.ui.enabled", false)
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.sql.shuffle.partitions", 1)
        .config("spark.log.level", "ERROR")
        .getOrCreate();
  }
}
