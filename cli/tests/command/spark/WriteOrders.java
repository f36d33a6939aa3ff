import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.orc.OrcFile;
import org.apache.orc.Reader;
import org.apache.orc.StripeInformation;
import org.apache.orc.TypeDescription;
import org.apache.orc.impl.RecordReaderImpl;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Writes FOLDER/orders with Spark, and FOLDER/figures.json with what Spark then says of it. */
public final class WriteOrders {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String COLUMNS =
      "id customer quantity amount status note remark placed paid score address.city address.zip"
          + " coupon";

  private WriteOrders() {}

  /** The orders of one day. From day 3 on, two columns are wider and two are new. */
  private static Dataset<Row> orders(SparkSession spark, int day) {
    boolean isNew = day >= 3;
    String select =
        """
        SELECT id,
          CASE WHEN id IN (1700, 5995) THEN 12345 ELSE 2 * pmod(hash(id), 25000) END
            + 0L AS customer,
          CAST(CASE WHEN id %% 11 > 0 THEN id %% 7 * %s END AS %s) AS quantity,
          CAST(pmod(hash(id, 1), 100000) / 100 - 25 AS %s) AS amount,
          elt(CAST(id %% 4 AS INT) + 1, 'NEW', 'PAID', 'SENT', NULL) AS status,
          elt(CAST(id %% 3 AS INT) + 1, '+1 spare', '=SUM(A1,"2")', NULL) AS note,
          CASE WHEN id = 3100 THEN repeat('z', 1100) WHEN id %% 50 = 0 THEN 'rush' END AS remark,
          TIMESTAMP_NTZ '2026-12-31 00:00:00.25' + make_dt_interval(0, 0, 0, id * 57.6) AS placed,
          CASE WHEN id %% 4 > 0 THEN timestamp_seconds(1798675500 + id * 57) END AS paid,
          CASE WHEN id = 2000 THEN double('NaN') ELSE id %% 90 / 8D END AS score,
          named_struct('city', elt(CAST(id %% 3 AS INT) + 1, 'Bern', 'Oslo', 'Z\u00fcrich')%s) AS address,
          array(concat('t', id %% 5)) AS tags,%s
          DATE '2026-12-31' + %d AS dt,
          CASE WHEN id %% 30 < 20 THEN 'eu' WHEN id %% 30 < 29 THEN '=us' END AS region
        FROM range(%d, %d, 1, 1)\
        """
            .formatted(
                isNew ? "1000000000" : "1",
                isNew ? "BIGINT" : "INT",
                isNew ? "DECIMAL(12,2)" : "DECIMAL(10,2)",
                isNew ? ", 'zip', CAST(1000 + id % 13 AS INT)" : "",
                isNew ? " CASE WHEN id % 9 = 0 THEN concat('C', id % 100) END AS coupon," : "",
                day,
                day * 1500,
                (day + 1) * 1500);
    return spark.sql(select);
  }

  private static void write(SparkSession spark, Path table) throws IOException {
    spark.conf().set("spark.sql.orc.columnarWriterBatchSize", 100);
    spark.conf().set("spark.sql.files.maxRecordsPerFile", 600);
    for (int day = 1; day <= 4; day++) {
      orders(spark, day)
          .sortWithinPartitions("dt", "region", "id")
          .write()
          .mode("append")
          .option("orc.stripe.row.count", 300)
          .option("orc.row.index.stride", 1000)
          .option("orc.bloom.filter.columns", day == 1 ? "customer" : "customer,status")
          .partitionBy("dt", "region")
          .orc(table.toString());
    }
    // One partition has a file without rows, and one has only a marker.
    Dataset<Row> none = orders(spark, 5).drop("dt", "region").limit(0);
    none.write().orc(table.resolve("dt=2027-01-05/region=eu").toString());
    Path emptied = Files.createDirectories(table.resolve("dt=2027-01-06/region=eu"));
    Files.createFile(emptied.resolve("_SUCCESS"));
    for (Path checksum : endingIn(table, ".crc")) {
      Files.delete(checksum);
    }
  }

  private static List<Path> endingIn(Path folder, String ending) throws IOException {
    try (Stream<Path> all = Files.walk(folder)) {
      return all.filter(path -> path.toString().endsWith(ending)).sorted().toList();
    }
  }

  private static ArrayNode rows(Dataset<Row> result) throws IOException {
    ArrayNode rows = JSON.createArrayNode();
    for (String row : result.toJSON().collectAsList()) {
      rows.add(JSON.readTree(row));
    }
    return rows;
  }

  /** The stripes and streams of one file, as the ORC reader within Spark finds them. */
  private static ObjectNode layout(SparkSession spark, Path table, Path file) throws IOException {
    ObjectNode layout = JSON.createObjectNode().put("path", table.relativize(file).toString());
    layout.put("schema", spark.read().orc(file.toString()).schema().catalogString());
    ArrayNode stripes = layout.putArray("stripe_rows");
    ObjectNode columns = layout.putObject("stream_bytes");
    var path = new org.apache.hadoop.fs.Path(file.toString());
    try (Reader reader = OrcFile.createReader(path, OrcFile.readerOptions(new Configuration()));
        RecordReaderImpl rows = (RecordReaderImpl) reader.rows()) {
      TypeDescription root = reader.getSchema();
      for (StripeInformation stripe : reader.getStripes()) {
        stripes.add(stripe.getNumberOfRows());
        for (var stream : rows.readStripeFooter(stripe).getStreamsList()) {
          String name = "";
          for (int field = 0; field < root.getChildren().size(); field++) {
            if (root.getChildren().get(field).getId() <= stream.getColumn()) {
              name = root.getFieldNames().get(field);
            }
          }
          String kind =
              switch (stream.getKind()) {
                case ROW_INDEX -> "row_index";
                case BLOOM_FILTER, BLOOM_FILTER_UTF8 -> "bloom_filter";
                default -> "data";
              };
          ObjectNode own = columns.withObjectProperty(name);
          own.put(kind, own.path(kind).asLong() + stream.getLength());
        }
      }
    }
    return layout;
  }

  private static JsonNode figures(SparkSession spark, Path table) throws IOException {
    String relative = "regexp_extract(%s, 'dt=.*', 0) AS path";
    spark
        .read()
        .schema(orders(spark, 5).schema())
        .orc(table.toString())
        .selectExpr("*", relative.formatted("url_decode(_metadata.file_path)"))
        .createOrReplaceTempView("orders");
    spark.read().format("binaryFile").load(table.toString()).createOrReplaceTempView("files");
    List<String> aggregates = new ArrayList<>(List.of("count(*) AS rows"));
    for (String column : COLUMNS.split(" ")) {
      String each =
          "count(@) AS `@_values`, count_if(@ IS NULL) AS `@_nulls`,"
              + " string(min(@)) AS `@_min`, string(max(@)) AS `@_max`";
      aggregates.add(each.replace("@", column));
    }
    String ofRows = String.join(", ", aggregates) + " FROM orders";
    String ofFiles =
        "count(*) AS files, count_if(length < 8192) AS small_files, sum(length) AS bytes FROM"
            + " files";
    ObjectNode figures = JSON.createObjectNode();
    for (String keys : List.of("", "dt", "dt, region")) {
      String select = keys.isEmpty() ? "SELECT " : "SELECT " + keys + ", ";
      String group = keys.isEmpty() ? "" : " GROUP BY " + keys + " ORDER BY " + keys;
      ObjectNode by = figures.putObject(keys.isEmpty() ? "table" : "by " + keys);
      by.set("rows", rows(spark.sql(select + ofRows + group)));
      by.set("files", rows(spark.sql(select + ofFiles + group)));
    }
    // Within a file `id` rises, and every stripe but the last has 300 rows.
    String stripes =
        """
        SELECT path, stripe, count(*) AS rows, min(id) AS id_min, max(id) AS id_max,
          min(customer) AS customer_min, max(customer) AS customer_max,
          bool_or(customer = 12345) AS has_12345
        FROM (SELECT *, (row_number() OVER (PARTITION BY path ORDER BY id) - 1) DIV 300 AS stripe
          FROM orders)
        GROUP BY path, stripe ORDER BY path, stripe\
        """;
    figures.set("stripes", rows(spark.sql(stripes)));
    ArrayNode files = figures.putArray("files");
    for (Path file : endingIn(table, ".orc")) {
      files.add(layout(spark, table, file));
    }
    return figures;
  }

  public static void main(String[] arguments) throws IOException {
    Path folder = Path.of(arguments[0]).toAbsolutePath();
    SparkSession spark = LocalSpark.start("local[1]");
    spark.conf().set("spark.sql.codegen.wholeStage", false);
    write(spark, folder.resolve("orders"));
    JsonNode figures = figures(spark, folder.resolve("orders"));
    Files.writeString(folder.resolve("figures.json"), figures + "\n");
    spark.stop();
  }
}
