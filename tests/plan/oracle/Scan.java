import java.io.*;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.hive.ql.exec.vector.*;
import org.apache.orc.*;
import org.apache.orc.Reader;

/**
 * Usage: Scan OUT FOLDER... Reads every row of every ORC file with ORC Java, and saves the columns
 * that no list, map or union encloses in the form that rows.rs describes.
 */
public final class Scan {
  private static final Configuration CONF = new Configuration();

  /** One column of one stripe: its distinct values, and which of them each row holds. */
  private static final class Column {
    final Map<Object, Integer> values = new LinkedHashMap<>();
    int[] codes;
  }

  static InMemoryKeystore keys() throws IOException {
    return new InMemoryKeystore().addKey("secret", EncryptionAlgorithm.AES_CTR_128, new byte[16]);
  }

  public static void main(String[] args) throws Exception {
    TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
    Path folder = Files.createDirectories(Path.of(args[0]));
    for (int i = 1; i < args.length; i++) {
      try (var files = Files.walk(Path.of(args[i]).toRealPath())) {
        for (Path file : files.filter(path -> path.toString().endsWith(".orc")).toList()) {
          if (file.startsWith(Path.of(args[i]).toRealPath().resolve("faults"))) continue;
          String name = file.getParent().getFileName() + "-" + file.getFileName() + ".scan";
          var stream = new BufferedOutputStream(Files.newOutputStream(folder.resolve(name)), 1 << 16);
          try (var out = new DataOutputStream(stream)) {
            scan(file, out);
          }
        }
      }
    }
  }

  private static void scan(Path file, DataOutputStream out) throws IOException {
    var options = OrcFile.readerOptions(CONF).filesystem(FileSystem.getLocal(CONF).getRawFileSystem())
        .useUTCTimestamp(true).convertToProlepticGregorian(true).setKeyProvider(keys());
    try (Reader reader = OrcFile.createReader(new org.apache.hadoop.fs.Path(file.toUri()), options)) {
      TypeDescription schema = reader.getSchema();
      List<TypeDescription> types = new ArrayList<>();
      list(schema, types);
      bytes(out, file.toString().getBytes(StandardCharsets.UTF_8));
      out.writeInt(types.size());
      for (TypeDescription type : types) {
        out.writeInt(type.getId());
        out.writeInt(type.getScale());
        bytes(out, type.getCategory().name().getBytes(StandardCharsets.UTF_8));
      }
      out.writeBoolean(org.apache.orc.impl.SchemaEvolution.checkAcidSchema(schema));
      out.writeInt(reader.getStripes().size());
      VectorizedRowBatch batch = schema.createRowBatch();
      try (RecordReader rows = reader.rows(reader.options())) {
        for (StripeInformation stripe : reader.getStripes()) {
          int count = (int) stripe.getNumberOfRows();
          Column[] columns = new Column[schema.getMaximumId() + 1];
          for (TypeDescription type : types) (columns[type.getId()] = new Column()).codes = new int[count];
          for (int done = 0; done < count; done += batch.size) {
            if (!rows.nextBatch(batch)) throw new EOFException("fewer rows than the stripe claims");
            boolean isStruct = schema.getCategory() == TypeDescription.Category.STRUCT;
            ColumnVector root = isStruct ? new StructColumnVector(batch.size, batch.cols) : batch.cols[0];
            for (int row = 0; row < batch.size; row++) add(schema, root, row, false, columns, done + row);
          }
          out.writeInt(count);
          for (TypeDescription type : types) save(columns[type.getId()], out);
        }
      }
    }
  }

  private static void list(TypeDescription type, List<TypeDescription> types) {
    types.add(type);
    if (type.getCategory() == TypeDescription.Category.STRUCT) {
      for (TypeDescription child : type.getChildren()) list(child, types);
    }
  }

  private static void add(TypeDescription type, ColumnVector vector, int row, boolean underNull,
      Column[] columns, int position) {
    int at = vector.isRepeating ? 0 : row;
    boolean isNull = underNull || (!vector.noNulls && vector.isNull[at]);
    Column column = columns[type.getId()];
    Object value = isNull ? null : value(type, vector, at);
    column.codes[position] = column.values.computeIfAbsent(value, _new -> column.values.size());
    if (vector instanceof StructColumnVector struct) {
      for (int i = 0; i < struct.fields.length; i++) {
        add(type.getChildren().get(i), struct.fields[i], row, isNull, columns, position);
      }
    }
  }

  private static Object value(TypeDescription type, ColumnVector vector, int at) {
    if (vector instanceof LongColumnVector longs) return longs.vector[at];
    if (vector instanceof DoubleColumnVector doubles) return doubles.vector[at];
    if (vector instanceof BytesColumnVector bytes) {
      return bytes.length[at] == 0 ? ByteBuffer.allocate(0)
          : ByteBuffer.wrap(Arrays.copyOfRange(bytes.vector[at], bytes.start[at], bytes.start[at] + bytes.length[at]));
    }
    if (vector instanceof DecimalColumnVector decimals) {
      return decimals.vector[at].getHiveDecimal().bigDecimalValue().setScale(type.getScale()).unscaledValue();
    }
    if (vector instanceof TimestampColumnVector times) {
      if (times.nanos[at] < 0) {
        // pyarrow's negative nanos make no java.sql.Timestamp, but the vector's two parts still add up.
        BigInteger millis = BigInteger.valueOf(times.time[at]).multiply(BigInteger.valueOf(1_000_000));
        return millis.add(BigInteger.valueOf(times.nanos[at] % 1_000_000));
      }
      BigInteger seconds = BigInteger.valueOf(Math.floorDiv(times.time[at], 1000L));
      return seconds.multiply(BigInteger.valueOf(1_000_000_000)).add(BigInteger.valueOf(times.nanos[at]));
    }
    return Boolean.TRUE;
  }

  private static void save(Column column, DataOutputStream out) throws IOException {
    out.writeInt(column.values.size());
    for (Object value : column.values.keySet()) {
      if (value instanceof Double real) {
        out.write('R');
        out.writeDouble(real);
      } else if (value instanceof Number number) {
        BigInteger whole = number instanceof BigInteger big ? big : BigInteger.valueOf(number.longValue());
        out.write('W');
        out.writeLong(whole.shiftRight(64).longValue());
        out.writeLong(whole.longValue());
      } else if (value instanceof ByteBuffer bytes) {
        out.write('B');
        bytes(out, bytes.array());
      } else {
        out.write(value == null ? 'N' : 'C');
      }
    }
    ByteBuffer codes = ByteBuffer.allocate(4 * column.codes.length);
    codes.asIntBuffer().put(column.codes);
    out.write(codes.array());
  }

  private static void bytes(DataOutputStream out, byte[] bytes) throws IOException {
    out.writeInt(bytes.length);
    out.write(bytes);
  }
}
