import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.sql.Timestamp;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TimeZone;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.ql.exec.vector.BytesColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.ColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.DecimalColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.DoubleColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.ListColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.LongColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.MapColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.MultiValuedColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.StructColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.TimestampColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.UnionColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.VectorizedRowBatch;
import org.apache.hadoop.hive.ql.io.sarg.PredicateLeaf;
import org.apache.hadoop.hive.ql.io.sarg.SearchArgument;
import org.apache.hadoop.hive.ql.io.sarg.SearchArgumentFactory;
import org.apache.hadoop.hive.serde2.io.HiveDecimalWritable;
import org.apache.orc.OrcFile;
import org.apache.orc.Reader;
import org.apache.orc.RecordReader;
import org.apache.orc.TypeDescription;

/**
 * Shows what the ORC reader on the class path does with each file named on standard input.
 *
 * <p>It reads every row, then pushes down {@code column = value} for values that it saw and {@code
 * column IS NULL}, and compares the matches. Each answer is a line of tab-separated fields: {@code
 * throws EXCEPTION}, {@code reads ROWS DIGEST SKIPPED}, or {@code loses ROWS DIGEST PREDICATES}.
 * SKIPPED lists the columns in which pushdown saved reading rows for every value.
 */
public final class Probe {
  private static final int PROBED_COLUMNS = 40;
  private static final long PRIME = 1_000_003;
  private static final Object NULL = new Object();
  private static final Object RETURNED = new Object();

  private Probe() {}

  public static void main(String[] arguments) throws Exception {
    Configuration conf = new Configuration();
    FileSystem files = FileSystem.getLocal(conf).getRaw();
    BufferedReader paths =
        new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    for (String path; (path = paths.readLine()) != null; ) {
      String answer;
      try {
        OrcFile.ReaderOptions options = OrcFile.readerOptions(conf).filesystem(files);
        answer = probe(OrcFile.createReader(new Path(path), options));
      } catch (Exception | LinkageError | AssertionError failure) {
        StringBuilder text = new StringBuilder("throws\t");
        for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
          StackTraceElement[] trace = cause.getStackTrace();
          text.append(cause).append(trace.length > 0 ? " at " + trace[0] : "").append("; ");
        }
        answer = text.toString().replace('\n', ' ');
      }
      System.out.println(answer);
    }
  }

  /** The values to look for in one top-level column. */
  private static final class Sought {
    final Set<Object> values = new LinkedHashSet<>();
    Comparable<Object> least;
    Comparable<Object> greatest;
    Object last;
    final int first;

    Sought(long rows) {
      first = rows < 100 ? 16 : 3;
    }

    @SuppressWarnings("unchecked")
    void add(Object value) {
      if (value == NULL || values.size() < first) {
        values.add(value);
      }
      if (value != NULL) {
        last = value;
        least = least == null || least.compareTo(value) > 0 ? (Comparable<Object>) value : least;
        greatest =
            greatest == null || greatest.compareTo(value) < 0
                ? (Comparable<Object>) value
                : greatest;
      }
    }

    Set<Object> all() {
      values.addAll(Arrays.asList(least, greatest, last));
      values.remove(null);
      return values;
    }
  }

  private static String probe(Reader reader) throws Exception {
    TypeDescription schema = reader.getSchema();
    boolean struct = schema.getCategory() == TypeDescription.Category.STRUCT;
    List<TypeDescription> fields = struct ? schema.getChildren() : List.of();
    Map<Integer, Sought> samples = new HashMap<>();
    // In an ACID file, readers take names and projections to be those of the nested row.
    boolean acid = struct && schema.getFieldNames().contains("originalTransaction");
    for (int field = 0; field < fields.size() && samples.size() < PROBED_COLUMNS; field++) {
      boolean plainName = schema.getFieldNames().get(field).matches("\\w+");
      if (!acid && plainName && leafType(fields.get(field)) != null) {
        samples.put(field, new Sought(reader.getNumberOfRows()));
      }
    }

    long rows = 0;
    long digest = 0;
    VectorizedRowBatch batch = schema.createRowBatch();
    RecordReader records = reader.rows();
    while (records.nextBatch(batch)) {
      rows += batch.size;
      for (int row = 0; row < batch.size; row++) {
        for (int field = 0; field < fields.size(); field++) {
          digest = digest * PRIME + digest(fields.get(field), batch.cols[field], row);
          if (samples.containsKey(field)) {
            samples.get(field).add(value(fields.get(field), batch.cols[field], row));
          }
        }
      }
    }
    records.close();

    List<String> losses = new ArrayList<>();
    List<String> skipped = new ArrayList<>();
    for (Map.Entry<Integer, Sought> entry : samples.entrySet()) {
      int field = entry.getKey();
      Set<Object> sought = entry.getValue().all();
      Map<Object, Long> expected = count(reader, field, sought, null);
      String name = schema.getFieldNames().get(field);
      skipped.add(name);
      for (Object value : sought) {
        String shown = name + " = " + (value == NULL ? "NULL" : value);
        shown = shown.substring(0, Math.min(60, shown.length())).replaceAll("[^ -~]", "?");
        try {
          SearchArgument search = search(name, fields.get(field), value);
          Map<Object, Long> found = count(reader, field, Set.of(value), search);
          if (value != NULL && found.getOrDefault(RETURNED, 0L) == rows) {
            skipped.remove(name);
          }
          if (!found.get(value).equals(expected.get(value))) {
            losses.add(shown);
            break;
          }
        } catch (Exception | AssertionError failure) {
          losses.add(shown + " throws " + failure.toString().replace('\n', ' '));
          break;
        }
      }
    }
    return losses.isEmpty()
        ? "reads\t" + rows + "\t" + digest + "\t" + String.join(",", skipped)
        : "loses\t" + rows + "\t" + digest + "\t" + String.join("; ", losses);
  }

  /** How often each sought value occurs in the rows returned, and how many were RETURNED. */
  private static Map<Object, Long> count(
      Reader reader, int field, Set<Object> sought, SearchArgument search) throws Exception {
    TypeDescription schema = reader.getSchema();
    TypeDescription type = schema.getChildren().get(field);
    boolean[] include = new boolean[schema.getMaximumId() + 1];
    include[0] = true;
    include[type.getId()] = true;
    Reader.Options options = new Reader.Options().include(include);
    if (search != null) {
      String[] names = new String[include.length];
      names[type.getId()] = schema.getFieldNames().get(field);
      options.searchArgument(search, names);
    }
    Map<Object, Long> counts = new HashMap<>();
    sought.forEach(value -> counts.put(value, 0L));
    VectorizedRowBatch batch = schema.createRowBatch();
    RecordReader records = reader.rows(options);
    while (records.nextBatch(batch)) {
      counts.merge(RETURNED, (long) batch.size, Long::sum);
      for (int row = 0; row < batch.size; row++) {
        counts.computeIfPresent(value(type, batch.cols[field], row), (value, seen) -> seen + 1);
      }
    }
    records.close();
    return counts;
  }

  private static SearchArgument search(String name, TypeDescription type, Object value) {
    SearchArgument.Builder builder = SearchArgumentFactory.newBuilder().startAnd();
    PredicateLeaf.Type leaf = leafType(type);
    if (value == NULL) {
      return builder.isNull(name, leaf).end().build();
    }
    Object literal =
        switch (leaf) {
          case BOOLEAN -> (Long) value != 0;
          case DATE -> localMidnight((Long) value);
          case DECIMAL -> new HiveDecimalWritable(((BigDecimal) value).toPlainString());
          default -> value;
        };
    return builder.equals(name, leaf, literal).end().build();
  }

  private static java.sql.Date localMidnight(long day) {
    long millis = day * 86_400_000;
    return new java.sql.Date(millis - TimeZone.getDefault().getOffset(millis));
  }

  private static PredicateLeaf.Type leafType(TypeDescription type) {
    return switch (type.getCategory().name()) {
      case "BOOLEAN" -> PredicateLeaf.Type.BOOLEAN;
      case "BYTE", "SHORT", "INT", "LONG" -> PredicateLeaf.Type.LONG;
      case "FLOAT", "DOUBLE" -> PredicateLeaf.Type.FLOAT;
      case "STRING", "VARCHAR" -> PredicateLeaf.Type.STRING;
      case "DATE" -> PredicateLeaf.Type.DATE;
      case "DECIMAL" -> PredicateLeaf.Type.DECIMAL;
      case "TIMESTAMP", "TIMESTAMP_INSTANT" -> PredicateLeaf.Type.TIMESTAMP;
      default -> null;
    };
  }

  private static long digest(TypeDescription type, ColumnVector vector, int position) {
    int row = vector.isRepeating ? 0 : position;
    if (!vector.noNulls && vector.isNull[row]) {
      return 1;
    }
    List<TypeDescription> types = type.getChildren();
    long digest = 2;
    if (vector instanceof StructColumnVector struct) {
      for (int field = 0; field < types.size(); field++) {
        digest = digest * PRIME + digest(types.get(field), struct.fields[field], row);
      }
    } else if (vector instanceof UnionColumnVector union) {
      digest = digest(types.get(union.tags[row]), union.fields[union.tags[row]], row);
    } else if (vector instanceof MultiValuedColumnVector many) {
      ColumnVector[] children =
          many instanceof MapColumnVector map
              ? new ColumnVector[] {map.keys, map.values}
              : new ColumnVector[] {((ListColumnVector) many).child};
      for (int item = 0; item < many.lengths[row]; item++) {
        for (int child = 0; child < children.length; child++) {
          int at = (int) many.offsets[row] + item;
          digest = digest * PRIME + digest(types.get(child), children[child], at);
        }
      }
    } else if (vector instanceof BytesColumnVector bytes) {
      for (int at = 0; at < bytes.length[row]; at++) {
        digest = digest * PRIME + bytes.vector[row][bytes.start[row] + at];
      }
    } else {
      Object value = value(type, vector, row);
      digest = value instanceof Timestamp time ? time.toInstant().hashCode() : value.hashCode();
    }
    return digest;
  }

  private static Object value(TypeDescription type, ColumnVector vector, int position) {
    int row = vector.isRepeating ? 0 : position;
    if (!vector.noNulls && vector.isNull[row]) {
      return NULL;
    }
    return switch (leafType(type)) {
      case FLOAT -> ((DoubleColumnVector) vector).vector[row] + 0.0; // In SQL, -0 is 0.
      case STRING -> {
        BytesColumnVector bytes = (BytesColumnVector) vector;
        yield bytes.length[row] == 0
            ? ""
            : new String(
                bytes.vector[row], bytes.start[row], bytes.length[row], StandardCharsets.UTF_8);
      }
      case DECIMAL -> {
        HiveDecimalWritable decimal = ((DecimalColumnVector) vector).vector[row];
        yield decimal.getHiveDecimal().bigDecimalValue().stripTrailingZeros();
      }
      case TIMESTAMP -> {
        Timestamp time = new Timestamp(((TimestampColumnVector) vector).time[row]);
        time.setNanos(((TimestampColumnVector) vector).nanos[row]);
        yield time;
      }
      default -> ((LongColumnVector) vector).vector[row];
    };
  }
}
