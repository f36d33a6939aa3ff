package io.orcmeta;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Every corpus file gives Java what it gives C, and what ORC's own reader found in it. */
class CorpusTest {
  private static final String CORPUS = "io.orcmeta.Fixtures#corpus";

  @ParameterizedTest
  @MethodSource(CORPUS)
  void trustedValuesAreThoseOfTheCAbi(Path file) throws Exception {
    String program = Fixtures.ROOT.resolve("target/java/describe").toString();
    List<String> expected = Fixtures.run(List.of(program, file.toString())).lines().toList();
    try (Tail tail = Tail.open(file)) {
      org.junit.jupiter.api.Assertions.assertIterableEquals(expected, Description.of(tail));
    }
  }

  @ParameterizedTest
  @MethodSource(CORPUS)
  void storedValuesAreThoseThatOrcJavaParsed(Path file) throws Exception {
    JsonObject expected;
    try (InputStream in = new GZIPInputStream(Files.newInputStream(Path.of(file + ".json.gz")))) {
      expected = JsonParser.parseString(new String(in.readAllBytes(), UTF_8)).getAsJsonObject();
    }
    // A footer without a row count has as many rows as its stripes.
    if (expected.get("rows").getAsLong() == 0) {
      long rows = 0;
      for (JsonElement stripe : expected.getAsJsonArray("stripes")) {
        rows += stripe.getAsJsonObject().get("rows").getAsLong();
      }
      expected.addProperty("rows", rows);
    }
    try (Tail tail = Tail.open(file)) {
      JsonObject actual = new Gson().toJsonTree(dump(tail)).getAsJsonObject();
      expected
          .keySet()
          .forEach(key -> assertEquals(exact(expected.get(key)), exact(actual.get(key)), key));
    }
  }

  @ParameterizedTest
  @MethodSource(CORPUS)
  void viewsSurviveBeingPaged(Path file) throws Exception {
    try (Tail tail = Tail.open(file);
        ViewJoiner summary = join(tail, View.summary());
        ViewJoiner schema = join(tail, View.schema());
        ViewJoiner stripes = join(tail, View.stripes());
        ViewJoiner ofFile = join(tail, View.fileStatistics(null));
        ViewJoiner ofStripes = join(tail, View.stripeStatistics(null));
        ViewJoiner stored = join(tail, View.fileStatistics(null).stored());
        ViewJoiner metadata = join(tail, View.userMetadata())) {
      Description joined = new Description().add(summary.summary()).add(schema.schema());
      joined.add(stripes.stripes()).add(ofFile.statistics()).add(ofStripes.statistics());
      assertEquals(Description.of(tail), joined.lines);
      assertEquals(tail.schema().typeString(), schema.schema().typeString());
      assertEquals(entries(tail.storedFileStatistics(null)), entries(stored.storedStatistics()));
      assertEquals(pairs(tail.userMetadata()), pairs(metadata.userMetadata()));
      assertEquals(Optional.of(tail.contentVersion()), stripes.contentVersion());
    }
  }

  private static ViewJoiner join(Tail tail, View view) throws IOException {
    ViewJoiner joiner = new ViewJoiner(OpenOptions.DEFAULTS);
    try (Pager pager = tail.pages(view, PageCursor.START)) {
      while (joiner.next().isPresent()) {
        Page page = pager.next(16 << 10).orElseThrow();
        assertTrue(page.message().length <= 16 << 10);
        joiner.push(page.message());
        assertEquals(page.next(), joiner.next());
      }
      assertEquals(Optional.empty(), pager.next(16 << 10));
    }
    return joiner;
  }

  /** Gson would compare large numbers as doubles. */
  private static Object exact(JsonElement element) {
    if (element.isJsonArray()) {
      return element.getAsJsonArray().asList().stream().map(CorpusTest::exact).toList();
    } else if (element.isJsonObject()) {
      Map<String, Object> members = new TreeMap<>();
      element.getAsJsonObject().asMap().forEach((key, value) -> members.put(key, exact(value)));
      return members;
    }
    boolean isNumber = element.getAsJsonPrimitive().isNumber();
    return isNumber ? element.getAsBigInteger().longValue() : element.toString();
  }

  private static Map<String, Object> dump(Tail tail) throws IOException {
    Summary s = tail.summary();
    return object(
        "file_length",
        s.fileLength(),
        "rows",
        s.rows(),
        "compression",
        s.codec().name().toLowerCase(Locale.ROOT),
        "compression_block_size",
        s.blockSize(),
        "format_version",
        s.formatVersion(),
        "writer_id",
        s.writerId(),
        "writer_version",
        s.writerVersion(),
        "software_version",
        s.softwareVersion(),
        "row_index_stride",
        s.rowIndexStride(),
        "schema",
        tail.schema().typeString(),
        "user_metadata",
        pairs(tail.userMetadata()),
        "stripes",
        tail.stripes().stream().map(CorpusTest::stripe).toList(),
        "file_statistics",
        entries(tail.storedFileStatistics(null)).get(0),
        "stripe_statistics",
        entries(tail.storedStripeStatistics(null)).stream().filter(it -> !it.isEmpty()).toList());
  }

  private static Object stripe(Stripe it) {
    return object(
        "offset",
        it.offset(),
        "index_length",
        it.indexLength(),
        "data_length",
        it.dataLength(),
        "footer_length",
        it.footerLength(),
        "rows",
        it.rows());
  }

  private static List<?> pairs(List<Map.Entry<String, byte[]>> items) {
    return items.stream()
        .map(it -> object("name", it.getKey(), "value_hex", it.getValue()))
        .toList();
  }

  /** The entries of each stripe. Closes {@code table}. */
  private static List<List<Object>> entries(StoredStatistics table) throws IOException {
    List<List<Object>> stripes = new ArrayList<>();
    try (table) {
      while (stripes.size() < table.size()) {
        stripes.add(new ArrayList<>());
      }
      for (int position = 0; position < table.columnCount(); position++) {
        List<Optional<StoredEntry>> column = table.column(position);
        for (int index = 0; index < table.size(); index++) {
          column.get(index).map(CorpusTest::entry).ifPresent(stripes.get(index)::add);
        }
      }
    }
    return stripes;
  }

  private static Object entry(StoredEntry e) {
    return object(
        "values",
        e.values(),
        "has_null",
        e.hasNull(),
        "bytes_on_disk",
        e.bytesOnDisk(),
        "int",
        e.integers().map(it -> object("min", it.min(), "max", it.max(), "sum", it.sum())),
        "double",
        e.doubles().map(it -> object("min", it.min(), "max", it.max(), "sum", it.sum())),
        "string",
        e.strings()
            .map(
                it ->
                    object(
                        "min_hex",
                        it.min(),
                        "max_hex",
                        it.max(),
                        "lower_bound_hex",
                        it.lowerBound(),
                        "upper_bound_hex",
                        it.upperBound(),
                        "sum",
                        it.sum())),
        "bucket",
        e.buckets().map(it -> object("counts", it.trueCount().stream().boxed().toList())),
        "decimal",
        e.decimals().map(it -> object("min", it.min(), "max", it.max(), "sum", it.sum())),
        "date",
        e.dates().map(it -> object("min", it.min(), "max", it.max())),
        "binary",
        e.binaries().map(it -> object("sum", it.sum())),
        "timestamp",
        e.timestamps()
            .map(
                it ->
                    object(
                        "min",
                        it.min(),
                        "max",
                        it.max(),
                        "min_utc",
                        it.minUtc(),
                        "max_utc",
                        it.maxUtc(),
                        "min_nanos",
                        it.minNanos(),
                        "max_nanos",
                        it.maxNanos())),
        "collection",
        e.collections()
            .map(
                it ->
                    object(
                        "min_children",
                        it.min(),
                        "max_children",
                        it.max(),
                        "total_children",
                        it.total())));
  }

  /** Keys and values in turn. What is absent is left out. */
  private static Map<String, Object> object(Object... members) {
    Map<String, Object> object = new TreeMap<>();
    for (int i = 0; i < members.length; i += 2) {
      String key = (String) members[i];
      plain(members[i + 1]).ifPresent(value -> object.put(key, value));
    }
    return object;
  }

  private static Optional<?> plain(Object value) {
    if (value instanceof Optional<?> optional) {
      return optional.flatMap(CorpusTest::plain);
    } else if (value instanceof OptionalLong number) {
      return number.stream().boxed().findAny();
    } else if (value instanceof OptionalDouble number) {
      return number.stream()
          .mapToLong(Double::doubleToRawLongBits)
          .mapToObj(HexFormat.of()::toHexDigits)
          .findAny();
    }
    return Optional.of(value instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : value);
  }
}
