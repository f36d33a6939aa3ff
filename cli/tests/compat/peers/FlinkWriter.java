import java.io.File;
import java.nio.charset.StandardCharsets;
import java.sql.Timestamp;
import java.util.Properties;
import java.util.StringJoiner;
import org.apache.flink.api.common.serialization.BulkWriter;
import org.apache.flink.core.fs.local.LocalDataOutputStream;
import org.apache.flink.orc.vector.Vectorizer;
import org.apache.flink.orc.writer.OrcBulkWriterFactory;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.hive.ql.exec.vector.BytesColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.LongColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.TimestampColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.VectorizedRowBatch;

/**
 * Usage: FlinkWriter FOLDER ROWS. Writes two files as a Flink file sink does: {@code strings.orc},
 * and {@code events.orc} with timestamps, Bloom filters and several stripes.
 */
public final class FlinkWriter {
  private static final int COLUMNS = 12;

  private FlinkWriter() {}

  private static final class Strings extends Vectorizer<Integer> {
    private static final long serialVersionUID = 1;

    Strings(String schema) {
      super(schema);
    }

    @Override
    public void vectorize(Integer number, VectorizedRowBatch batch) {
      int row = batch.size++;
      for (int column = 0; column < COLUMNS; column++) {
        String value = "c" + column + "-" + (100_000 + number);
        ((BytesColumnVector) batch.cols[column])
            .setVal(row, value.getBytes(StandardCharsets.UTF_8));
      }
    }
  }

  /**
   * Only Bloom filters can find an id, a day or a text, since each row group has their full range.
   */
  private static final class Events extends Vectorizer<Integer> {
    private static final long serialVersionUID = 1;

    Events() {
      super("struct<id:bigint,day:date,name:string,city:string,ts:timestamp>");
    }

    @Override
    public void vectorize(Integer number, VectorizedRowBatch batch) {
      int row = batch.size++;
      long scattered = (number * 7919L + 50_000) % 100_003;
      ((LongColumnVector) batch.cols[0]).vector[row] = scattered - 1000;
      ((LongColumnVector) batch.cols[1]).vector[row] = scattered;
      // The cities are ASCII at first, so that only some stripes can keep their filters.
      String[] texts = {"n" + scattered, (number < 12_000 ? "a" : "\u00e9") + scattered};
      for (int text = 0; text < texts.length; text++) {
        ((BytesColumnVector) batch.cols[2 + text])
            .setVal(row, texts[text].getBytes(StandardCharsets.UTF_8));
      }
      Timestamp time = new Timestamp(1_700_000_000_000L + number * 3_600_000L);
      time.setNanos(number * 1001);
      ((TimestampColumnVector) batch.cols[4]).set(row, time);
      for (int column : new int[] {2, 4}) {
        batch.cols[column].noNulls = false;
        batch.cols[column].isNull[row] = number % 11 == 5;
      }
    }
  }

  public static void main(String[] arguments) throws Exception {
    StringJoiner schema = new StringJoiner(",", "struct<", ">");
    for (int column = 0; column < COLUMNS; column++) {
      schema.add("_col" + column + ":string");
    }
    Properties properties = new Properties();
    properties.setProperty("orc.compress", "SNAPPY");
    properties.setProperty("orc.compress.size", "5242880");
    properties.setProperty("orc.stripe.size", "5242880");
    properties.setProperty("orc.block.size", "5242880");
    properties.setProperty("orc.buffer.size.enforce", "true");
    int rows = Integer.parseInt(arguments[1]);
    write(new File(arguments[0], "strings.orc"), new Strings(schema.toString()), properties, rows);

    properties.setProperty("orc.compress.size", "4096");
    properties.setProperty("orc.stripe.size", "65536");
    properties.setProperty("orc.row.index.stride", "1000");
    properties.setProperty("orc.bloom.filter.columns", "*");
    write(new File(arguments[0], "events.orc"), new Events(), properties, rows);
  }

  private static void write(File file, Vectorizer<Integer> columns, Properties properties, int rows)
      throws Exception {
    OrcBulkWriterFactory<Integer> factory =
        new OrcBulkWriterFactory<>(columns, properties, new Configuration());
    try (LocalDataOutputStream out = new LocalDataOutputStream(file)) {
      BulkWriter<Integer> writer = factory.create(out);
      for (int number = 0; number < rows; number++) {
        writer.addElement(number);
      }
      writer.finish();
    }
  }
}
