package io.orcmeta;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Optional;
import java.util.OptionalInt;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TailTest {
  private static final Path SIMPLE = Fixtures.file("block_padding");

  @TempDir Path folder;

  @Test
  void everyKindOfSourceGivesTheSameTail() throws IOException {
    Path file = Fixtures.file("stripes_1000");
    byte[] bytes = Files.readAllBytes(file);
    ByteBuffer padded =
        ByteBuffer.allocate(bytes.length + 20)
            .position(3)
            .slice()
            .position(4)
            .put(bytes)
            .flip()
            .position(4);
    try (Tail expected = Tail.open(file);
        FileChannel channel = FileChannel.open(file)) {
      for (Source source :
          List.of(
              Source.of(file),
              Source.of(bytes),
              Source.of(padded),
              Source.of(padded.asReadOnlyBuffer()),
              Source.of(channel.map(FileChannel.MapMode.READ_ONLY, 0, bytes.length)),
              Source.of(
                  (at, into, offset, length) ->
                      System.arraycopy(bytes, (int) at, into, offset, length),
                  bytes.length))) {
        try (Tail tail = Tail.open(source, OpenOptions.DEFAULTS.firstReadBytes(512))) {
          assertEquals(Description.of(expected), Description.of(tail));
        }
      }
      byte[] suffix = expected.storedBytes(true);
      assertArrayEquals(
          Arrays.copyOfRange(bytes, bytes.length - suffix.length, bytes.length), suffix);
      try (Tail tail = Tail.openSuffix(suffix, bytes.length, OpenOptions.DEFAULTS);
          Tail bare = Tail.fromFileTail(tail.fileTail(), OpenOptions.DEFAULTS)) {
        assertEquals(Description.of(expected), Description.of(tail));
        assertEquals(expected.stripes(), bare.stripes());
        assertThrows(OrcMetaException.Unavailable.class, () -> bare.stripeStatistics(1));
      }
    }
  }

  @Test
  void aCallerCanDoTheReadingItself() throws IOException {
    byte[] bytes = Files.readAllBytes(Fixtures.file("stripes_1000"));
    OpenOptions options = OpenOptions.DEFAULTS.firstReadBytes(512);
    try (Tail tail = drive(TailRequest.open(bytes.length, options), bytes)) {
      assertFalse(tail.holdsStatistics());
      assertEquals(
          Status.NEEDS_READ,
          assertThrows(OrcMetaException.class, () -> tail.stripeStatistics(1)).status());
      drive(TailRequest.statistics(tail), bytes).close();
      assertEquals(9991, tail.stripeStatistics(1).max().getLong(999));
    }
  }

  private static Tail drive(TailRequest request, byte[] file) throws IOException {
    try (request) {
      for (Optional<Range> next; (next = request.wanted()).isPresent(); ) {
        request.supply(
            Arrays.copyOfRange(file, (int) next.get().start(), (int) next.get().end()), "v1");
      }
      return request.finish();
    }
  }

  @Test
  void failuresHaveTheirOwnTypes() throws IOException {
    Path missing = folder.resolve("missing.orc");
    assertTrue(
        assertThrows(OrcMetaException.NotFound.class, () -> Tail.open(missing))
            .getMessage()
            .contains("missing.orc"));
    assertThrows(OrcMetaException.Empty.class, () -> Tail.open(Source.of(new byte[0])));
    assertThrows(
        OrcMetaException.Malformed.class,
        () -> Tail.open(Source.of("id,name\n1,a\n".getBytes(UTF_8))));
    assertThrows(
        OrcMetaException.LimitExceeded.class,
        () -> Tail.open(SIMPLE, OpenOptions.DEFAULTS.maxStripes(3)));
    assertThrows(
        IllegalArgumentException.class, () -> Tail.open(SIMPLE, OpenOptions.DEFAULTS.threads(0)));
    assertThrows(
        IllegalArgumentException.class, () -> Tail.openSuffix(null, 1, OpenOptions.DEFAULTS));
    try (Tail tail = Tail.open(SIMPLE)) {
      assertThrows(IndexOutOfBoundsException.class, () -> tail.stripes(5, 1));
      assertThrows(IllegalArgumentException.class, () -> tail.stripes(-1, 1));
      assertThrows(IndexOutOfBoundsException.class, () -> tail.stripeStatistics(4));
      assertThrows(IllegalArgumentException.class, () -> tail.stripeStatistics(-1));
      assertThrows(
          IllegalArgumentException.class,
          () -> tail.splits(new long[] {-1}, SplitOptions.DEFAULTS));
      assertTrue(
          assertThrows(OrcMetaException.NotFound.class, () -> tail.schema().find("列😀"))
              .getMessage()
              .contains("列😀"));
    }
  }

  @Test
  void whatAReaderThrowsReachesTheCaller() {
    IOException refusal = new IOException("access denied");
    Source failing =
        Source.of(
            (at, into, offset, length) -> {
              throw refusal;
            },
            1000);
    assertSame(refusal, assertThrows(IOException.class, () -> Tail.open(failing)));
  }

  @Test
  void aReplacedFileIsNotMixedWithItsOldTail() throws IOException {
    Path file = Files.copy(Fixtures.file("stripes_1000"), folder.resolve("a.orc"));
    try (Tail tail = Tail.open(file)) {
      Files.copy(SIMPLE, file, StandardCopyOption.REPLACE_EXISTING);
      assertThrows(OrcMetaException.Changed.class, () -> tail.stripeStatistics(1));
    }
  }

  @Test
  void aFileOpensWhateverBytesItsNameHas() throws IOException {
    Path file = Files.copy(SIMPLE, Path.of(URI.create(folder.toUri() + "%E6%95%B0+%20%FF%25.orc")));
    try (Tail tail = Tail.open(file)) {
      assertEquals(400, tail.summary().rows());
    }
    assertEquals(file, Unpacker.path(Packer.path(file)));
  }

  @Test
  void aTypeOfAnUnknownKindKeepsItsChildren() throws IOException {
    // struct<x:KIND 99<int,string>>, with no stripes and no compression.
    String types = "2208080c1201011a0178" + "2206086312020203" + "22020803" + "22020807";
    byte[] file = HexFormat.of().parseHex("4f5243" + types + "081a82f403034f5243" + "09");
    try (Tail tail = Tail.open(Source.of(file))) {
      Column unknown = tail.schema().find("x");
      assertEquals(TypeKind.UNKNOWN, unknown.kind());
      assertEquals(
          List.of(TypeKind.INT, TypeKind.STRING),
          unknown.children().stream().map(Column::kind).toList());
    }
  }

  @Test
  void columnsAreFoundByPathAndFieldId() throws IOException {
    try (Tail tail = Tail.open(SIMPLE);
        Tail iceberg = Fixtures.open("type_attributes")) {
      Schema schema = tail.schema();
      assertEquals(schema.column(3), schema.find("SCORE"));
      assertEquals("name", schema.root().child("name").path());
      assertFalse(schema.isAcid() || schema.root().isPositional());
      assertEquals(new Range(1, 3), tail.stripesForRows(new Range(199, 201)));
      assertEquals(2, iceberg.schema().findFieldId(102).id());
      assertEquals(OptionalInt.of(102), iceberg.schema().column(2).fieldId());
    }
  }

  @Test
  void anUnknownValueCannotBeMistakenForZero() throws IOException {
    try (Tail tail = Fixtures.open("nan_later")) {
      Values max = tail.stripeStatistics(1).max();
      assertEquals(3.0, max.getDouble(0));
      assertEquals(Mark.UNKNOWN, max.mark(1));
      assertThrows(NoSuchElementException.class, () -> max.getDouble(1));
      assertThrows(IllegalStateException.class, () -> max.getLong(0));
      assertThrows(IndexOutOfBoundsException.class, () -> max.getDouble(4));
    }
  }

  @Test
  void columnsOfATableCanBeReadInAnyOrder() throws IOException {
    try (Tail tail = Fixtures.open("wide_2000_columns");
        Statistics table = tail.stripeStatistics(null, 1, 5)) {
      assertEquals(Optional.of(new Range(1, 2)), table.stripes());
      for (int id : new int[] {1500, 1501, 1502, 7, 2000, 1}) {
        assertEquals(1_000_000 + 10 * (id - 1), table.column(id).min().getLong(0));
      }
    }
  }

  @Test
  void storedEntriesComeInPages() throws IOException {
    try (Tail tail = Fixtures.open("stripes_1000");
        StoredStatistics table = tail.storedStripeStatistics(new int[] {1, 0}, 990, 100)) {
      assertArrayEquals(new int[] {1, 0}, table.columnIds());
      assertEquals(Optional.of(new Range(990, 1000)), table.stripes());
      List<Optional<StoredEntry>> last = table.column(0, 8, 5);
      assertEquals(2, last.size());
      assertEquals(9991, last.get(1).orElseThrow().integers().orElseThrow().max().orElseThrow());
      assertThrows(IndexOutOfBoundsException.class, () -> table.column(2));
      assertThrows(IndexOutOfBoundsException.class, () -> table.column(0, 11, 1));
    }
  }

  @Test
  void theReportNamesWhatAnOldReaderWouldThrow() throws IOException {
    try (Tail tail = Fixtures.open("flink_strings_snappy")) {
      Compatibility old = tail.compatibility(List.of("hive-2.1")).get(0);
      assertEquals(Compatibility.Verdict.FAILS, old.verdict());
      assertEquals(Compatibility.Cause.WRITER_VERSION, old.findings().get(0).cause());
      assertTrue(old.findings().get(0).exception().orElseThrow().contains("ArrayIndexOutOfBounds"));
      List<Compatibility> all = tail.compatibility();
      assertEquals(Compatibility.Verdict.READS, all.get(all.size() - 1).verdict());
      assertThrows(OrcMetaException.NotFound.class, () -> tail.compatibility(List.of("hive-0")));
    }
  }

  @Test
  void aSerializedPageCursorContinuesOnAnotherTailOfTheSameContentOnly() throws Exception {
    byte[] cursor;
    try (Tail tail = Fixtures.open("stripes_1000");
        Pager pager = tail.pages(View.stripes().range(100, 800), PageCursor.START)) {
      cursor = Fixtures.serialize(pager.next(2048).orElseThrow().next().orElseThrow());
    }
    PageCursor revived = (PageCursor) Fixtures.deserialize(cursor);
    try (Tail tail = Fixtures.open("stripes_1000");
        Tail other = Tail.open(SIMPLE);
        Pager pager = tail.pages(View.stripes(), revived);
        ViewJoiner rest =
            ViewJoiner.ofPage(pager.next(1 << 20).orElseThrow().message(), OpenOptions.DEFAULTS)) {
      assertTrue(rest.items().start() > 100);
      assertEquals(tail.stripes().subList((int) rest.items().start(), 900), rest.stripes());
      assertThrows(OrcMetaException.Changed.class, () -> other.pages(View.stripes(), revived));
    }
  }

  /** The ordinals of these enums are the library's numbers. */
  @Test
  void enumsListWhatTheHeaderDoes() throws IOException {
    String header = Files.readString(Fixtures.ROOT.resolve("include/orcmeta.h"));
    Map<String, Class<? extends Enum<?>>> enums =
        Map.of(
            "status",
            Status.class,
            "codec",
            Codec.class,
            "calendar",
            Calendar.class,
            "type",
            TypeKind.class,
            "mark",
            Mark.class,
            "nulls",
            Nulls.class,
            "value_kind",
            ValueKind.class,
            "aggregate",
            Aggregate.class);
    Map<String, Class<? extends Enum<?>>> all = new HashMap<>(enums);
    all.putAll(
        Map.of(
            "reason",
            Pruning.Reason.class,
            "verdict",
            Compatibility.Verdict.class,
            "cause",
            Compatibility.Cause.class));
    all.forEach(
        (name, type) -> {
          int start = header.indexOf("enum orcmeta_" + name + "\n");
          String body = header.substring(start, header.indexOf("\n};", start));
          List<String> constants =
              java.util.regex.Pattern.compile("(\\w+) = \\d+,")
                  .matcher(body)
                  .results()
                  .map(it -> it.group(1))
                  .toList();
          assertEquals(constants.size(), type.getEnumConstants().length, name);
          for (Enum<?> constant : type.getEnumConstants()) {
            assertTrue(
                constants.get(constant.ordinal()).endsWith("_" + constant), name + " " + constant);
          }
        });
  }
}
