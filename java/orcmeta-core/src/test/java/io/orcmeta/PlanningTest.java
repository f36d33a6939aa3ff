package io.orcmeta;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.EOFException;
import java.io.IOException;
import java.io.InvalidObjectException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * In the simple files, stripe s holds id = 1000s + r, names from the letter a + s, and score = 100s
 * + r/4.
 */
class PlanningTest {
  private static final ColumnRef ID = ColumnRef.path("id");

  @TempDir Path folder;

  private static void assertKeeps(String file, Predicate predicate, long... stripes)
      throws IOException {
    try (Tail tail = Fixtures.open(file);
        PreparedPredicate prepared = predicate.prepare()) {
      assertArrayEquals(stripes, tail.prune(predicate).stripes());
      assertArrayEquals(stripes, Pruning.decode(tail.prune(prepared).encode()).stripes());
      assertEquals(tail.explain(predicate).findings(), tail.explain(prepared).findings());
    }
  }

  private static void assertKeeps(Predicate predicate, long... stripes) throws IOException {
    assertKeeps("block_padding", predicate, stripes);
  }

  @Test
  void eachConditionKeepsTheStripesThatHoldItsRows() throws IOException {
    assertKeeps(ID.equalTo(1000), 1);
    assertKeeps(ID.notEqualTo(1000), 0, 1, 2, 3);
    assertKeeps(ID.lessThan(1000L), 0);
    assertKeeps(ID.atMost((short) 1000), 0, 1);
    assertKeeps(ID.greaterThan(2099), 3);
    assertKeeps(ID.atLeast(2099), 2, 3);
    assertKeeps(ID.between(-5, 1000), 0, 1);
    assertKeeps(ID.in(Arrays.asList(5, null, 3005)), 0, 3);
    assertKeeps(ID.isNull());
    assertKeeps(ID.isNotNull(), 0, 1, 2, 3);
    assertKeeps(ColumnRef.name("name").startsWith("c"), 2);
    assertKeeps(
        ID.lessThan(50)
            .or(ColumnRef.id(2).equalTo("d001"))
            .and(ColumnRef.position(0).atLeast(1000)),
        3);
    assertKeeps(ColumnRef.nameOrPosition("score", 0).lessThan(200.0).not(), 2, 3);
    assertKeeps(Predicate.unknown().not().and(ID.equalTo(1)), 0);
    assertKeeps(Predicate.anyOf(List.of()));
    assertKeeps(ColumnRef.path("absent").equalTo(1).absentColumnsAreNull());
    assertThrows(
        OrcMetaException.NotFound.class, () -> assertKeeps(ColumnRef.path("absent").isNull()));
  }

  @Test
  void eachClassOfValueIsALiteral() throws IOException {
    assertKeeps(ID.equalTo(new BigDecimal("2E+3")), 2);
    assertKeeps(ID.lessThan(BigInteger.TEN.pow(50).negate()));
    assertKeeps(ID.equalTo("3001"), 3);
    assertKeeps(ColumnRef.path("score").equalTo(100.25f), 1);
    assertKeeps(ColumnRef.path("name").equalTo("b050".getBytes(UTF_8)), 1);
    OpenOptions proleptic = OpenOptions.DEFAULTS.calendar(Calendar.PROLEPTIC);
    try (Tail dates = Tail.open(Fixtures.file("dates_proleptic"), proleptic)) {
      Predicate early = ColumnRef.position(0).atMost(LocalDate.of(1500, 3, 1));
      assertArrayEquals(new long[] {0, 1}, dates.prune(early).stripes());
    }
    assertKeeps(
        "timestamps_shanghai",
        ColumnRef.position(0).greaterThan(LocalDateTime.of(2000, 1, 1, 0, 0)),
        3);
    assertKeeps(
        "timestamps_shanghai",
        ColumnRef.position(1).greaterThan(OffsetDateTime.parse("2000-01-01T00:00+08:00")),
        3);
    assertThrows(IllegalArgumentException.class, () -> ID.equalTo(new java.util.Date()));
  }

  @Test
  void aLongChainOfConditionsNeedsNoStackAndCanBeSerialized() throws Exception {
    Predicate chain = ID.equalTo(3000);
    for (int i = 1; i < 30_000; i++) {
      chain = chain.or(ID.equalTo(-i));
    }
    assertKeeps((Predicate) Fixtures.deserialize(Fixtures.serialize(chain)), 3);
    assertKeeps(Predicate.decode(chain.encode()).or(ID.equalTo(0)), 0, 3);
    byte[] noTerms = new ProtoWriter().varint(15, 1).finish();
    assertKeeps(Predicate.decode(noTerms).and(ID.equalTo(0)), 0);
  }

  @Test
  void anExplanationCoversEveryStripe() throws IOException {
    try (Tail tail = Fixtures.open("block_padding")) {
      List<Pruning.Finding> findings =
          Pruning.decode(tail.explain(ID.lessThan(50)).encode()).findings();
      assertEquals(
          new Pruning.Finding(0, OptionalInt.of(1), Pruning.Reason.WITHIN_BOUNDS), findings.get(0));
      assertEquals(
          new Pruning.Finding(3, OptionalInt.of(1), Pruning.Reason.OUTSIDE_BOUNDS),
          findings.get(3));
      assertEquals(4, findings.size());
      Pruning none = Pruning.decode(tail.prune(ID.lessThan(0)).encode());
      assertTrue(none.ruledOutByFile());
      assertEquals(4, none.stripeCount());
    }
  }

  @Test
  void aggregatesAreExactOrRefused() throws IOException {
    try (Tail tail = Fixtures.open("block_padding");
        Tail nulls = Fixtures.open("all_null");
        Tail bare = Fixtures.open("writer_orc_rust_none")) {
      assertEquals(400, tail.countRows());
      assertEquals(Optional.of(400L), tail.aggregate(Aggregate.COUNT, ID));
      assertEquals(Optional.of(3099L), tail.aggregate(Aggregate.MAX, ID));
      assertEquals(Optional.of(600_000L + 4 * 4950), tail.aggregate(Aggregate.SUM, ID));
      assertEquals(Optional.of(324.75), tail.aggregate(Aggregate.MAX, ColumnRef.path("score")));
      assertArrayEquals(
          "a000".getBytes(UTF_8),
          (byte[]) tail.aggregate(Aggregate.MIN, ColumnRef.path("name")).orElseThrow());
      assertEquals(Optional.empty(), nulls.aggregate(Aggregate.MIN, ColumnRef.position(1)));
      assertThrows(OrcMetaException.Unavailable.class, () -> bare.aggregate(Aggregate.MIN, ID));
    }
  }

  @Test
  void aSplitTravelsAndIsRefusedForAnotherFile() throws Exception {
    Path file = Files.copy(Fixtures.file("block_padding"), folder.resolve("a.orc"));
    Split split;
    try (Tail tail = Tail.open(file);
        Splits splits =
            tail.splits(new long[] {0, 2, 3}, SplitOptions.DEFAULTS.version("etag-1"))) {
      assertEquals(List.of(0L, 200L), splits.ranges().stream().map(SplitRange::firstRow).toList());
      split = (Split) Fixtures.deserialize(Fixtures.serialize(splits.get(1)));
      assertEquals(splits.toList().get(1), split);
      assertEquals(tail.stripes().get(2).offset(), split.range().offset());
      assertArrayEquals(split.fileTail(file), split.fileTail(tail.contentVersion()));
    }
    assertArrayEquals(split.fileTail(file), split.fileTail("etag-1"));
    assertThrows(OrcMetaException.Changed.class, () -> split.fileTail("etag-2"));
    Files.copy(Fixtures.file("merged"), file, StandardCopyOption.REPLACE_EXISTING);
    assertThrows(OrcMetaException.Changed.class, () -> split.fileTail(file));

    byte[] damaged = Fixtures.serialize(split);
    damaged[damaged.length - 30] ^= 1;
    assertThrows(InvalidObjectException.class, () -> Fixtures.deserialize(damaged));
  }

  @Test
  void splitsSurviveBeingPaged() throws IOException {
    try (Tail tail = Fixtures.open("stripes_1000");
        Splits splits = tail.splits(SplitOptions.DEFAULTS.maxStripes(4));
        SplitJoiner joiner = new SplitJoiner()) {
      while (joiner.next().isPresent()) {
        assertThrows(OrcMetaException.Incomplete.class, joiner::finish);
        joiner.push(splits.page(joiner.next().get(), 4096).message());
      }
      try (Splits joined = joiner.finish()) {
        assertEquals(250, joined.size());
        assertEquals(splits.toList(), joined.toList());
      }
    }
  }

  @Test
  void theCacheNoticesAReplacedFile() throws IOException {
    Path file = Files.copy(Fixtures.file("block_padding"), folder.resolve("a.orc"));
    try (TailCache cache = new TailCache(CacheOptions.DEFAULTS.maxEntries(5))) {
      cache.open(file).close();
      Files.copy(Fixtures.file("stripes_1000"), file, StandardCopyOption.REPLACE_EXISTING);
      try (Tail tail = cache.open(file)) {
        assertEquals(2000, tail.summary().rows());
      }
      assertEquals(1, cache.counters().entries());
      assertTrue(cache.remove(file));
    }
  }

  @Test
  void theCacheLoadsOncePerVersionAndKeepsNoFailure() throws IOException {
    AtomicInteger loads = new AtomicInteger();
    TailCache.Loader loader =
        options -> {
          if (loads.incrementAndGet() == 1) {
            throw new EOFException();
          }
          return Tail.open(Fixtures.file("block_padding"), options);
        };
    try (TailCache cache = new TailCache(CacheOptions.DEFAULTS)) {
      assertThrows(EOFException.class, () -> cache.open("key", "v1", loader));
      cache.open("key", "v1", loader).close();
      try (Tail tail = cache.open("key", "v1", loader)) {
        assertEquals(2, loads.get());
        assertEquals(1, cache.counters().hits());
        assertEquals(Optional.empty(), cache.get("key", "v2"));
        cache.put("key", "v2", tail).close();
        assertEquals(Optional.of("v2"), cache.version("key"));
        cache.get("key", "v2").orElseThrow().close();
        cache.clear();
        assertEquals(Optional.empty(), cache.version("key"));
        assertEquals(400, tail.countRows());
      }
    }
  }
}
