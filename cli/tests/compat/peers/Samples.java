import java.nio.charset.StandardCharsets;
import java.sql.Timestamp;
import java.time.LocalDate;
import java.util.function.IntFunction;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.common.type.HiveDecimal;
import org.apache.hadoop.hive.ql.exec.vector.BytesColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.ColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.DecimalColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.LongColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.TimestampColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.VectorizedRowBatch;
import org.apache.orc.OrcFile;
import org.apache.orc.TypeDescription;
import org.apache.orc.Writer;

/** Usage: Samples FOLDER. Writes the files of ../data, each with three row groups. */
public final class Samples {
  private static final String BLOOM = "orc.bloom.filter.columns=x";
  private static final String ORIGINAL = "orc.bloom.filter.write.version=original";
  private static String folder;

  private Samples() {}

  public static void main(String[] arguments) throws Exception {
    folder = arguments[0];
    IntFunction<Object> words = row -> row % 7 == 0 ? null : "caf\u00e9 " + row / 100;
    IntFunction<Object> times = row -> new Timestamp(1_700_000_000_000L + row / 100 * 1000);
    IntFunction<Object> prices = row -> HiveDecimal.create(row / 100 + ".50");
    write("strings", "string", words);
    write("bloom_string", "string", words, BLOOM);
    write("bloom_string_original", "string", words, BLOOM, ORIGINAL);
    write("bloom_ascii", "string", row -> "cafe " + row / 100, BLOOM);
    write("bloom_bigint", "bigint", row -> (long) row / 100, BLOOM);
    write("bloom_bigint_original", "bigint", row -> (long) row / 100, BLOOM, ORIGINAL);
    write("bloom_decimal", "decimal(10,2)", prices, BLOOM);
    write("bloom_timestamp", "timestamp", times, BLOOM);
    write("timestamps", "timestamp", times);
    write("timestamps_all_null", "timestamp", row -> null);
    // Old and new readers agree on a time before 1970 unless its fraction is under a millisecond.
    write("millis_before_1970", "timestamp", row -> before1970(row, 250_000_000));
    write("tiny_fraction_before_1970", "timestamp", row -> before1970(row, row == 2500 ? 250 : 0));
    // The stripe's bounds are short; only the last row group starts, or ends, with a long string.
    write("long_minimum_in_row_group", "string", row -> around(row, "m".repeat(2000), "n"));
    write("long_maximum_in_row_group", "string", row -> around(row, "m".repeat(2000), "l"));
    long day = LocalDate.of(1200, 1, 1).toEpochDay();
    write("old_dates_proleptic", "date", row -> day + row / 100, "orc.proleptic.gregorian=true");
  }

  private static Timestamp before1970(int row, int nanos) {
    Timestamp time = new Timestamp((row / 100 - 100) * 86_400_000L);
    time.setNanos(nanos);
    return time;
  }

  private static String around(int row, String last, String lastGroup) {
    return row == 2999 ? last : row >= 2000 ? lastGroup : row % 2 == 0 ? "a" : "z";
  }

  private static void write(
      String name, String type, IntFunction<Object> values, String... settings) throws Exception {
    Configuration conf = new Configuration();
    conf.set("orc.compress", "ZLIB");
    conf.set("orc.row.index.stride", "1000");
    for (String setting : settings) {
      conf.set(setting.split("=")[0], setting.split("=")[1]);
    }
    TypeDescription schema = TypeDescription.fromString("struct<x:" + type + ">");
    OrcFile.WriterOptions options =
        OrcFile.writerOptions(conf)
            .setSchema(schema)
            .fileSystem(FileSystem.getLocal(conf).getRaw())
            .overwrite(true);
    try (Writer writer = OrcFile.createWriter(new Path(folder, name + ".orc"), options)) {
      VectorizedRowBatch batch = schema.createRowBatch(3000);
      ColumnVector column = batch.cols[0];
      for (int row = 0; row < 3000; row++, batch.size++) {
        Object value = values.apply(row);
        if (value instanceof String text) {
          ((BytesColumnVector) column).setVal(row, text.getBytes(StandardCharsets.UTF_8));
        } else if (value instanceof Timestamp time) {
          ((TimestampColumnVector) column).set(row, time);
        } else if (value instanceof HiveDecimal decimal) {
          ((DecimalColumnVector) column).set(row, decimal);
        } else if (value instanceof Long number) {
          ((LongColumnVector) column).vector[row] = number;
        } else {
          column.noNulls = false;
          column.isNull[row] = true;
        }
      }
      writer.addRowBatch(batch);
    }
  }
}
