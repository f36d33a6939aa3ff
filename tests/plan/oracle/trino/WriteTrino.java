import static io.trino.spi.type.BigintType.BIGINT;
import static io.trino.spi.type.BooleanType.BOOLEAN;
import static io.trino.spi.type.DateType.DATE;
import static io.trino.spi.type.DoubleType.DOUBLE;
import static io.trino.spi.type.IntegerType.INTEGER;
import static io.trino.spi.type.RealType.REAL;
import static io.trino.spi.type.SmallintType.SMALLINT;
import static io.trino.spi.type.TimestampType.TIMESTAMP_NANOS;
import static io.trino.spi.type.TimestampWithTimeZoneType.TIMESTAMP_TZ_NANOS;
import static io.trino.spi.type.TinyintType.TINYINT;
import static io.trino.spi.type.VarbinaryType.VARBINARY;
import static io.trino.spi.type.VarcharType.VARCHAR;

import io.airlift.slice.Slices;
import io.trino.orc.*;
import io.trino.orc.OrcWriterOptions.WriterIdentification;
import io.trino.orc.metadata.CompressionKind;
import io.trino.orc.metadata.OrcType;
import io.trino.spi.PageBuilder;
import io.trino.spi.block.BlockBuilder;
import io.trino.spi.type.*;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.*;
import java.util.stream.IntStream;

/**
 * Usage: WriteTrino FOLDER. Writes each NAME.rows of generate.py with Trino's writer: as trino_NAME.orc,
 * and as trino-legacy_NAME.orc in the mode that poses as an old ORC Java.
 */
public final class WriteTrino {
  private static final int STRIDE = 1000;
  private static final BigInteger SECOND = BigInteger.TEN.pow(9);
  private static final RowType CHILD = RowType.from(List.of(RowType.field("word", VARCHAR), RowType.field("x", DOUBLE)));
  private static final RowType PARENT = RowType.from(List.of(RowType.field("n", INTEGER), RowType.field("child", CHILD)));
  private static final List<Type> TYPES = List.of(BOOLEAN, TINYINT, SMALLINT, INTEGER, BIGINT, REAL, DOUBLE, VARCHAR,
      VARCHAR, VarcharType.createVarcharType(6), VARBINARY, DecimalType.createDecimalType(18, 2),
      DecimalType.createDecimalType(38, 10), DATE, TIMESTAMP_NANOS, TIMESTAMP_TZ_NANOS, PARENT);
  private static final List<String> NAMES = IntStream.range(0, TYPES.size()).mapToObj(at -> "c" + at).toList();
  /** The positions in a run of the two strings that can be long, and of the nested values. */
  private static final int TEXT = 8, N = 17, WORD = 18, X = 19, HAS_PARENT = 20, HAS_CHILD = 21;

  public static void main(String[] args) throws Exception {
    try (var inputs = Files.newDirectoryStream(Path.of(args[0]), "*.rows")) {
      for (Path rows : inputs) {
        write(rows, "trino", WriterIdentification.TRINO);
        write(rows, "trino-legacy", WriterIdentification.LEGACY_HIVE_COMPATIBLE);
      }
    }
  }

  @SuppressWarnings("deprecation") // The other sink needs one of Trino's file systems.
  private static void write(Path source, String prefix, WriterIdentification id) throws Exception {
    List<List<String[]>> stripes = Files.readAllLines(source).stream().skip(1).map(WriteTrino::rows).toList();
    int stripeRows = stripes.get(0).size();
    var options = new OrcWriterOptions().withWriterIdentification(id).withStripeMaxRowCount(stripeRows)
        .withRowGroupMaxRowCount(STRIDE).withBloomFilterColumns(Set.copyOf(NAMES));
    Path file = source.resolveSibling(prefix + "_" + source.getFileName().toString().replace(".rows", ".orc"));
    try (var writer = new OrcWriter(OutputStreamOrcDataSink.create(Files.newOutputStream(file)), NAMES, TYPES,
        OrcType.createRootOrcType(NAMES, TYPES), CompressionKind.ZLIB, options, Map.of(), false,
        OrcWriteValidation.OrcWriteValidationMode.BOTH, new OrcWriterStats())) {
      for (List<String[]> rows : stripes) {
        var page = new PageBuilder(TYPES);
        for (int start = 0; start < rows.size(); start += STRIDE) {
          List<String[]> group = rows.subList(start, Math.min(start + STRIDE, rows.size()));
          for (int column : new int[] {TEXT, WORD}) addEmptyMinimum(group, column);
          for (String[] row : group) append(page, row);
        }
        writer.write(page.build());
      }
    }
  }

  private static List<String[]> rows(String stripe) {
    List<String[]> rows = new ArrayList<>();
    for (String run : stripe.split(";")) {
      // Trino throws as it shortens a run of U+D7FF, which no character follows directly.
      String[] tokens = run.replace("ed9fbf", "ed9fbe").split(",");
      for (int row = Integer.parseInt(tokens[0]); row > 0; row--) rows.add(tokens.clone());
    }
    return rows;
  }

  /**
   * The maximum of a long run of U+10FFFF is the empty string, and Trino throws unless the minimum of that row group
   * is empty too. So the first such value in a group becomes the empty string.
   */
  private static void addEmptyMinimum(List<String[]> group, int column) {
    group.stream()
        .filter(row -> column == TEXT || !row[HAS_PARENT].equals("null") && !row[HAS_CHILD].equals("null"))
        .filter(row -> row[column].startsWith("f48fbfbff48fbfbf")).findFirst().ifPresent(row -> row[column] = "");
  }

  private static void append(PageBuilder page, String[] row) {
    page.declarePosition();
    for (int at = 0; at < N - 1; at++) append(page.getBlockBuilder(at), TYPES.get(at), row[at + 1]);
    BlockBuilder parents = page.getBlockBuilder(N - 1);
    if (row[HAS_PARENT].equals("null")) {
      parents.appendNull();
      return;
    }
    BlockBuilder parent = parents.beginBlockEntry();
    append(parent, INTEGER, row[N]);
    if (row[HAS_CHILD].equals("null")) {
      parent.appendNull();
    } else {
      BlockBuilder child = parent.beginBlockEntry();
      append(child, VARCHAR, row[WORD]);
      append(child, DOUBLE, row[X]);
      parent.closeEntry();
    }
    parents.closeEntry();
  }

  private static void append(BlockBuilder block, Type type, String token) {
    TypeUtils.writeNativeValue(type, block, token.equals("null") ? null : value(type, token));
  }

  private static Object value(Type type, String token) {
    if (type instanceof VarcharType || type == VARBINARY) return Slices.wrappedBuffer(HexFormat.of().parseHex(token));
    BigInteger number = new BigInteger(token);
    if (type == BOOLEAN) return number.signum() != 0;
    if (type == DOUBLE) return Double.longBitsToDouble(number.longValue());
    if (type == REAL) return (long) Float.floatToIntBits((float) Double.longBitsToDouble(number.longValue()));
    if (type instanceof DecimalType decimal && !decimal.isShort()) return Int128.valueOf(number);
    long nanos = number.mod(SECOND).longValue();
    long seconds = number.subtract(number.mod(SECOND)).divide(SECOND).longValue();
    if (type == TIMESTAMP_NANOS) return new LongTimestamp(seconds * 1_000_000 + nanos / 1000, (int) (nanos % 1000 * 1000));
    if (type == TIMESTAMP_TZ_NANOS) {
      return LongTimestampWithTimeZone.fromEpochSecondsAndFraction(seconds, nanos * 1000, TimeZoneKey.UTC_KEY);
    }
    return number.longValue();
  }
}
