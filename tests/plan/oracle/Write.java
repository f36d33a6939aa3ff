import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.TimeZone;
import java.util.function.UnaryOperator;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.hive.common.type.HiveDecimal;
import org.apache.hadoop.hive.ql.exec.vector.*;
import org.apache.orc.*;

/**
 * Usage: Write FOLDER PREFIX ZONE... Writes each NAME.rows of generate.py as PREFIX_NAME.orc, and
 * some of them again in each zone, with whichever release of ORC Java is on the class path.
 */
public final class Write {
  static final Configuration CONF = new Configuration();
  private static final BigInteger SECOND = BigInteger.TEN.pow(9);
  /** Releases before 1.6 have neither instants nor encryption, and some have no calendars. */
  private static final boolean IS_RECENT =
      Arrays.stream(TypeDescription.Category.values()).anyMatch(kind -> kind.name().equals("TIMESTAMP_INSTANT"));

  public static void main(String[] args) throws Exception {
    boolean isCurrent = args[1].equals("java");
    try (var inputs = Files.newDirectoryStream(Path.of(args[0]), "*.rows")) {
      for (Path rows : inputs) {
        String name = args[1] + "_" + rows.getFileName().toString().replace(".rows", "");
        write(rows, name, "UTC", options -> isCurrent ? options.setProlepticGregorian(true) : options);
        if (name.endsWith("_6")) write(rows, zoned(name, args[2]), args[2], options -> options);
        if (!name.endsWith("_1")) continue;
        for (String zone : Arrays.asList(args).subList(2, args.length)) {
          write(rows, zoned(name, zone), zone, options -> options);
        }
        write(rows, name + "_no_index", "UTC", options -> options.rowIndexStride(0).bloomFilterColumns(""));
        if (isCurrent) Current.write(rows, name);
      }
    }
    if (isCurrent) writeEvents(Path.of(args[0], "java_acid.orc"));
  }

  /** A class of its own, so that old releases never load the types that it needs. */
  private static final class Current {
    static void write(Path rows, String name) throws Exception {
      Write.write(rows, name + "_hybrid", "UTC", options -> options.setProlepticGregorian(false));
      var keys = Scan.keys();
      Write.write(rows, name + "_encrypted", "UTC", options -> options.setKeyProvider(keys)
          .encrypt("secret:i32,text,parent").masks("nullify:i32,parent;sha256:text"));
    }
  }

  private static String zoned(String name, String zone) {
    return name + "_zoned_" + zone.substring(zone.indexOf('/') + 1);
  }

  static OrcFile.WriterOptions options() throws Exception {
    return OrcFile.writerOptions(CONF).fileSystem(FileSystem.getLocal(CONF).getRawFileSystem());
  }

  private static Writer open(Path file, OrcFile.WriterOptions options) throws Exception {
    return OrcFile.createWriter(new org.apache.hadoop.fs.Path(file.toUri()), options);
  }

  private static void write(Path rows, String name, String zone,
      UnaryOperator<OrcFile.WriterOptions> tune) throws Exception {
    TimeZone.setDefault(TimeZone.getTimeZone(zone));
    List<String> lines = Files.readAllLines(rows);
    String types = IS_RECENT ? lines.get(0) : lines.get(0).replace(" with local time zone", "");
    TypeDescription schema = TypeDescription.fromString(types);
    var options = options().setSchema(schema).compress(CompressionKind.ZLIB).bufferSize(4096)
        .rowIndexStride(1000).bloomFilterColumns("*");
    try (Writer writer = open(rows.resolveSibling(name + ".orc"), tune.apply(options))) {
      VectorizedRowBatch batch = schema.createRowBatch();
      var parent = (StructColumnVector) batch.cols[batch.numCols - 1];
      var child = (StructColumnVector) parent.fields[1];
      var columns = new ArrayList<>(Arrays.asList(batch.cols).subList(0, batch.numCols - 1));
      columns.addAll(List.of(parent.fields[0], child.fields[0], child.fields[1], parent, child));
      for (String stripe : lines.subList(1, lines.size())) {
        for (String run : stripe.split(";")) {
          String[] tokens = run.split(",");
          int count = Integer.parseInt(tokens[0]);
          // A run of even length is given as repeating vectors, which writers treat apart.
          boolean repeats = count % 2 == 0;
          if (repeats || batch.size + count > batch.getMaxSize()) flush(writer, batch);
          for (int i = 0; i < columns.size(); i++) {
            columns.get(i).isRepeating = repeats;
            for (int row = 0; row < (repeats ? 1 : count); row++) {
              set(columns.get(i), batch.size + row, tokens[i + 1]);
            }
          }
          batch.size += count;
          if (repeats) flush(writer, batch);
        }
        flush(writer, batch);
        writer.writeIntermediateFooter();
      }
    }
  }

  private static void flush(Writer writer, VectorizedRowBatch batch) throws Exception {
    if (batch.size > 0) writer.addRowBatch(batch);
    batch.reset();
  }

  private static void set(ColumnVector column, int row, String token) {
    if (token.equals("null")) {
      column.noNulls = false;
      column.isNull[row] = true;
    } else if (column instanceof LongColumnVector longs) {
      if (longs instanceof DateColumnVector dates) dates.setUsingProlepticCalendar(true);
      longs.vector[row] = Long.parseLong(token);
    } else if (column instanceof DoubleColumnVector doubles) {
      doubles.vector[row] = Double.longBitsToDouble(Long.parseLong(token));
    } else if (column instanceof BytesColumnVector bytes) {
      byte[] value = HexFormat.of().parseHex(token);
      bytes.setRef(row, value, 0, value.length);
    } else if (column instanceof DecimalColumnVector decimals) {
      decimals.set(row, HiveDecimal.create(new BigDecimal(new BigInteger(token), decimals.scale)));
    } else if (column instanceof TimestampColumnVector times) {
      BigInteger time = new BigInteger(token);
      BigInteger nanos = time.mod(SECOND);
      times.setUsingProlepticCalendar(true);
      times.nanos[row] = nanos.intValue();
      times.time[row] = time.subtract(nanos).divide(SECOND).longValue() * 1000 + nanos.intValue() / 1_000_000;
    }
  }

  /** Stripes of two inserts, two updates, two deletes, an insert and a delete, and two inserts. */
  private static void writeEvents(Path file) throws Exception {
    var schema = TypeDescription.fromString("struct<operation:int,originalTransaction:bigint,"
        + "bucket:int,rowId:bigint,currentTransaction:bigint,row:struct<id:int,bucket:int>>");
    int[] operations = {0, 0, 1, 1, 2, 2, 0, 2, 0, 0};
    try (Writer writer = open(file, options().setSchema(schema))) {
      for (int i = 0; i < operations.length; i++) {
        VectorizedRowBatch batch = schema.createRowBatch(1);
        var row = (StructColumnVector) batch.cols[5];
        set(batch.cols[0], 0, "" + operations[i]);
        set(row, 0, operations[i] == 2 ? "null" : "");
        set(row.fields[0], 0, "" + i);
        set(row.fields[1], 0, "" + (100 + i));
        batch.size = 1;
        writer.addRowBatch(batch);
        if (i % 2 == 1) writer.writeIntermediateFooter();
      }
    }
  }
}
