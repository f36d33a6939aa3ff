package io.orcmeta.spark;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import com.google.gson.Gson;
import com.google.gson.JsonObject;
import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.spark.sql.SparkSession;

/** A Spark master, two workers and their executor processes, on loopback. */
final class LocalCluster {
  static final Path ROOT = Path.of(System.getProperty("orcmeta.root")).normalize();
  static final Path DATA = ROOT.resolve("tests/data");

  private LocalCluster() {}

  /** What the command prints with {@code --json}. It must end with this exit {@code status}. */
  static JsonObject command(int status, String... arguments) throws Exception {
    List<String> words = new ArrayList<>(List.of(ROOT + "/target/debug/orcmeta"));
    words.addAll(List.of(arguments));
    words.add("--json");
    Process process = new ProcessBuilder(words).redirectError(Redirect.INHERIT).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertEquals(status, process.waitFor(), output);
    return new Gson().fromJson(output, JsonObject.class);
  }

  /** It uses Kryo, as many clusters do, which serializes less than Java does. */
  static SparkSession start() throws IOException {
    Path home = Path.of(System.getenv("SPARK_HOME"));
    Files.createDirectories(home.resolve("jars"));
    return SparkSession.builder()
        .master("local-cluster[2,1,1024]")
        .config("spark.executor.extraClassPath", System.getProperty("java.class.path"))
        .config("spark.executor.extraJavaOptions", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        .config("spark.serializer", "org.apache.spark.serializer.KryoSerializer")
        .config("spark.default.parallelism", 2)
        .config("spark.sql.shuffle.partitions", 2)
        .config("spark.sql.warehouse.dir", home.resolve("warehouse").toString())
        .config("spark.log.level", "ERROR")
        .config("spark.ui.enabled", false)
        .getOrCreate();
  }
}
