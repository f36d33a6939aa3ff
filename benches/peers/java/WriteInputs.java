import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.Random;
import java.util.StringJoiner;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.common.type.HiveDecimal;
import org.apache.hadoop.hive.ql.exec.vector.BytesColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.ColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.DecimalColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.DoubleColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.LongColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.StructColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.TimestampColumnVector;
import org.apache.orc.CompressionKind;
import org.apache.orc.OrcFile;
import org.apache.orc.TypeDescription;
import org.apache.orc.Writer;

/** Writes benchmark files with ORC Java: its block sizes, its codecs, and unusual schemas. */
public final class WriteInputs {
  private static final int ROWS = 8;
  private static final int BLOCK = 256 << 10;
  private static final int FLINK_BLOCK = 5 << 20;
  private static final String[] MIXED = {
    "bigint", "timestamp", "double", "string", "decimal(18,2)", "int", "string", "date", "float"
  };
  private static final String[] STRINGS = {"string"};

  private static long seed;

  private WriteInputs() {}

  /** Every tenth column is a bigint, as job c expects; {@code extra} follows the last. */
  private static String schema(int columns, String[] kinds, String extra) {
    var fields = new StringJoiner(",", "struct<", extra + ">");
    for (int i = 1; i <= columns; i++) {
      fields.add("field_" + i + ":" + (i % 10 == 0 ? "bigint" : kinds[(i % 10 - 1) % kinds.length]));
    }
    return fields.toString();
  }

  private static String nested(int depth) {
    return "struct<id:int,label:string,inner:".repeat(depth) + "double" + ">".repeat(depth);
  }

  private static void fill(ColumnVector column, TypeDescription type, Random random, int stripe) {
    for (int row = 0; row < ROWS; row++) {
      if (column instanceof LongColumnVector longs) {
        boolean wide = type.getCategory() == TypeDescription.Category.LONG;
        longs.vector[row] = wide ? random.nextLong(1L << 40) : 19_000 + stripe + random.nextInt(900);
      } else if (column instanceof DoubleColumnVector doubles) {
        doubles.vector[row] = random.nextGaussian() * 100;
      } else if (column instanceof DecimalColumnVector decimals) {
        decimals.set(row, HiveDecimal.create(random.nextInt(10_000_000), 2));
      } else if (column instanceof TimestampColumnVector times) {
        times.time[row] = 1_700_000_000_000L + stripe * 60_000L + random.nextInt(60) * 1000L;
        times.nanos[row] = random.nextInt(1_000_000_000);
      } else if (column instanceof BytesColumnVector bytes) {
        String text = "item/" + Long.toString(random.nextLong(1L << 50), 36).repeat(1 + random.nextInt(4));
        bytes.setVal(row, text.getBytes(StandardCharsets.UTF_8));
      }
    }
    if (column instanceof StructColumnVector struct) {
      for (int i = 0; i < struct.fields.length; i++) {
        fill(struct.fields[i], type.getChildren().get(i), random, stripe);
      }
    }
  }

  private static void write(String path, String schema, int stripes, CompressionKind codec, int block)
      throws IOException {
    var conf = new Configuration();
    conf.setInt("orc.stripe.row.count", ROWS); // A stripe ends after every batch.
    var type = TypeDescription.fromString(schema);
    var options = OrcFile.writerOptions(conf).setSchema(type).compress(codec).overwrite(true);
    options.bufferSize(block).enforceBufferSize().fileSystem(FileSystem.getLocal(conf).getRaw());

    var random = new Random(seed);
    try (Writer writer = OrcFile.createWriter(new Path(path + ".orc"), options)) {
      var batch = type.createRowBatch(ROWS);
      for (int stripe = 0; stripe < stripes; stripe++) {
        batch.reset();
        for (int i = 0; i < batch.numCols; i++) {
          fill(batch.cols[i], type.getChildren().get(i), random, stripe);
        }
        batch.size = ROWS;
        writer.addRowBatch(batch);
      }
    }
  }

  public static void main(String[] args) throws IOException {
    String folder = args[0] + "/";
    seed = Long.parseLong(args[1]);
    write(folder + "flink-snappy", schema(12, STRINGS, ""), 6, CompressionKind.SNAPPY, FLINK_BLOCK);
    write(folder + "flink-zlib", schema(20, MIXED, ""), 30, CompressionKind.ZLIB, FLINK_BLOCK);
    write(folder + "mixed-lz4", schema(80, MIXED, ""), 60, CompressionKind.LZ4, BLOCK);
    write(folder + "mixed-lzo", schema(80, MIXED, ""), 60, CompressionKind.LZO, BLOCK);
    write(folder + "strings-zstd", schema(60, STRINGS, ""), 150, CompressionKind.ZSTD, BLOCK);
    write(folder + "nested-zlib", schema(10, MIXED, ",tree:" + nested(60)), 40, CompressionKind.ZLIB, BLOCK);
    write(folder + "long-zstd", schema(10, MIXED, ""), 3000, CompressionKind.ZSTD, BLOCK);
  }
}
