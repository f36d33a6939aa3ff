package io.orcmeta;

import static io.orcmeta.Verdict.ALL;
import static io.orcmeta.Verdict.SOME;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The rows of these files are described in {@code tests/data/indexed} and {@code drift}. */
class TableTest {
  private static final Path GROUPS = Fixtures.file("indexed/groups");
  private static final ColumnRef ID = ColumnRef.name("id");

  @TempDir Path folder;

  private static List<FilePlan> files(Table table, Query query) throws IOException {
    try (Plan plan = table.plan(query).run()) {
      return plan.files();
    }
  }

  private static List<RowRange> rows(Predicate predicate) throws IOException {
    try (Table table = Table.of(GROUPS)) {
      return files(table, Query.where(predicate)).stream().flatMap(f -> f.rows().stream()).toList();
    }
  }

  private static List<String> names(List<FilePlan> files) {
    return files.stream().map(it -> Path.of(it.file().path()).getFileName().toString()).toList();
  }

  private void copy(String fixture, String to) throws IOException {
    Files.createDirectories(folder.resolve(to).getParent());
    Files.copy(Fixtures.file(fixture), folder.resolve(to));
  }

  @Test
  void rowGroupsHaveVerdicts() throws IOException {
    assertEquals(
        List.of(
            new RowRange(0, 200, 300, SOME),
            new RowRange(0, 300, 500, ALL),
            new RowRange(1, 500, 600, SOME)),
        rows(ID.between(250, 520)));
  }

  @Test
  void listsComeFromArraysAndElementsAreTested() throws IOException {
    List<RowRange> ends = List.of(new RowRange(0, 0, 100, SOME), new RowRange(1, 900, 1000, SOME));
    assertEquals(ends, rows(ID.in(new long[] {5, 950, 1L << 40})));
    assertEquals(ends, rows(ID.in(new int[] {5, 950})));
    assertEquals(ends, rows(ID.in(new double[] {5, 950, 1e6})));
    assertEquals(
        ends, rows(Predicate.anyElement(ColumnRef.path("m._key").in(new String[] {"k0", "k9"}))));
  }

  @Test
  void theExplanationNamesBloomFilters() throws IOException {
    Query query = Query.where(ColumnRef.name("sparse").equalTo(730 * 7919 % 100003)).explain(true);
    try (Table table = Table.of(GROUPS);
        Plan plan = table.plan(query).run()) {
      assertTrue(plan.files().get(0).rows().contains(new RowRange(1, 700, 800, SOME)));
      Plan.Explanation first =
          plan.explanation().stream().filter(it -> it.rows().isPresent()).findFirst().orElseThrow();
      long max = IntStream.range(0, 100).map(r -> r * 7919 % 100003).max().orElseThrow();
      assertEquals(
          new Plan.Explanation(
              0,
              OptionalLong.of(0),
              Optional.of(new Range(0, 100)),
              Optional.of("sparse"),
              false,
              Optional.of(0L),
              Optional.of(max),
              Pruning.Reason.NOT_IN_FILTER),
          first);
      assertFalse(first.reason().keeps());
      assertEquals(GROUPS.toString(), plan.path(first.file()));
    }
  }

  @Test
  void aggregatesLeaveTheRowsToScanAndStripesAreRanked() throws IOException {
    Query query = Query.where(ID.atLeast(250)).aggregate(Aggregate.MAX, ID);
    try (Table table = Table.of(GROUPS);
        Plan counted = table.plan(query.splits(SplitOptions.DEFAULTS)).run();
        Plan ranked = table.plan(Query.ALL_ROWS.orderBy(ID, true)).run();
        Plan all = table.plan(Query.ALL_ROWS.countRows()).run()) {
      assertEquals(
          Optional.of(new Plan.Aggregates(700, List.of(Optional.of(999L)))), counted.aggregates());
      Split rest = counted.files().get(0).splits().get(0);
      assertEquals(List.of(new RowRange(0, 200, 300, SOME)), rest.rowRanges());
      assertTrue(rest.isRemainder());
      assertEquals(
          List.of(
              new Plan.Ranked(0, 1, Optional.of(999L), false, false),
              new Plan.Ranked(0, 0, Optional.of(499L), false, false)),
          ranked.ranking());
      assertEquals(1000, all.aggregates().orElseThrow().rows());
      assertEquals(List.of(), all.files());
    }
  }

  @Test
  void aWorkerPrunesItsSplitAgainAndIsServedTheFilesBytes() throws Exception {
    Split split;
    try (Table table = Table.of(GROUPS)) {
      Query query = Query.where(ID.atLeast(600)).columns("maybe", "id");
      Split planned = files(table, query.splits(SplitOptions.DEFAULTS)).get(0).splits().get(0);
      split = (Split) Fixtures.deserialize(Fixtures.serialize(planned));
    }
    assertEquals(List.of(new RowRange(1, 600, 1000, ALL)), split.rowRanges());
    assertEquals(Optional.of(List.of(3, 1)), split.columnIds());
    try (Tail own = Tail.fromFileTail(split.fileTail(GROUPS), OpenOptions.DEFAULTS);
        Table table = Table.of(GROUPS, split);
        PreparedPredicate late = ID.lessThan(650).prepare();
        Plan plan = table.plan(Query.where(late).depth(Depth.DATA).gapBytes(0)).run()) {
      Stripe stripe = own.stripes().get((int) split.firstStripeInTail());
      assertEquals(split.range().offset(), stripe.offset());
      FilePlan file = plan.files().get(0);
      assertEquals(List.of(new RowRange(1, 600, 700, SOME)), file.rows());
      Fetched fetched = plan.fetched(file);
      assertEquals(List.of(stripe), fetched.stripes());
      assertEquals(stripe.end(), file.reads().get(file.reads().size() - 1).end());
      assertTrue(plan.memoryBytes() >= file.reads().stream().mapToLong(Range::length).sum());
      byte[] bytes = Files.readAllBytes(GROUPS);
      for (Range read : file.reads()) {
        byte[] served = new byte[(int) read.length()];
        fetched.read(read.start(), served, 0, served.length);
        assertArrayEquals(Arrays.copyOfRange(bytes, (int) read.start(), (int) read.end()), served);
      }
    }
  }

  @Test
  void anOpenTailIsReadThroughItsOwnSource() throws IOException {
    byte[] bytes = Files.readAllBytes(GROUPS);
    Source source =
        Source.of((at, to, i, n) -> System.arraycopy(bytes, (int) at, to, i, n), bytes.length);
    try (Tail tail = Tail.open(source, OpenOptions.DEFAULTS.firstReadBytes(300));
        Table table = Table.of(tail);
        Job<Plan> job = table.plan(Query.where(ID.equalTo(730)))) {
      assertEquals(List.of(), job.next(10));
      try (Plan plan = job.finish()) {
        assertEquals(List.of(new RowRange(1, 700, 800, SOME)), plan.files().get(0).rows());
      }
    }
  }

  @Test
  void declaredColumnsBindByFieldIdAndPosition() throws IOException {
    TableColumn amount = TableColumn.of("amount", "bigint").fieldId(2).position(1);
    Query query = Query.where(ColumnRef.name("amount").in(new int[] {50, 250}));
    try (Table table = Table.of(Fixtures.ROOT.resolve("tests/data/drift/unnamed.orc"))) {
      for (String name : List.of("hive", "before_rename", "after_rename")) {
        table.add(Fixtures.file("drift/" + name));
      }
      List<FilePlan> files =
          files(table.columns(List.of(amount)), query.columns("amount", "extra"));
      assertEquals(List.of("unnamed.orc", "before_rename.orc"), names(files));
      assertEquals(List.of(2, -1), files.get(1).columnIds());
      Predicate unknown = ColumnRef.name("nowhere").isNull();
      assertThrows(OrcMetaException.NotFound.class, () -> files(table, Query.where(unknown)));
    }
  }

  @Test
  void partitionValuesComeFromPathsOrFromTheCaller() throws IOException {
    copy("merged", "day=a%2Fb/one.orc");
    copy("merged", "day=__HIVE_DEFAULT_PARTITION__/two.orc");
    ColumnRef day = ColumnRef.name("day");
    try (Table listed = Table.of(folder);
        Table given = new Table()) {
      FilePlan one = files(listed, Query.where(day.equalTo("a/b"))).get(0);
      assertEquals(Map.of("day", "a/b"), one.file().partition());
      assertEquals(List.of("two.orc"), names(files(listed, Query.where(day.isNull()))));

      Map<String, String> none = Collections.singletonMap("day", null);
      given.add(List.of(one.file(), one.file().withPartition(none)));
      List<FilePlan> nulls = files(given, Query.where(day.isNull()).splits(SplitOptions.DEFAULTS));
      assertEquals(List.of(1), nulls.stream().map(FilePlan::number).toList());
      assertEquals(none, nulls.get(0).splits().get(0).partition());
      assertEquals(one.file().version(), nulls.get(0).splits().get(0).version());
    }
  }

  @Test
  void aLongListingCrossesWholeWithoutItsHiddenFiles() throws IOException {
    String root = "s3://bucket/_stage/" + "t".repeat(1000);
    List<ListedFile> files =
        IntStream.range(0, 5000)
            .mapToObj(n -> new ListedFile(root + "/" + n, n, Instant.ofEpochSecond(-n, n), "e" + n))
            .toList();
    List<ListedFile> hidden =
        List.of("/_SUCCESS", "/_orcmeta/x", "/.1.crc").stream()
            .map(name -> new ListedFile(root + name, 9, null, ""))
            .toList();
    try (Table table = new Table()) {
      table.addListing(root, hidden).addListing(root + "/", files);
      assertEquals(files.stream().map(it -> it.withPartition(Map.of())).toList(), table.files());
    }
  }

  @Test
  void queriesAndPlansTravel() throws Exception {
    Query query = Query.where(ColumnRef.name("key").equalTo(730)).splits(SplitOptions.DEFAULTS);
    try (Table sender = new Table().byPosition(true);
        Table receiver = Table.of(GROUPS)) {
      sender.columns(List.of(TableColumn.of(ColumnRef.name("key")).position(0)));
      Query arrived = (Query) Fixtures.deserialize(Fixtures.serialize(query));
      arrived = Query.decode(arrived.encode(sender), receiver).columns("key");
      try (Plan plan = receiver.plan(arrived).run();
          Plan back = Plan.decode(plan.encode())) {
        assertEquals(List.of(new RowRange(1, 700, 800, SOME)), back.files().get(0).rows());
        assertEquals(plan.files(), back.files());
        byte[] cut = Arrays.copyOf(plan.encode(), 20);
        assertThrows(OrcMetaException.class, () -> Plan.decode(cut));
      }
    }
  }

  @Test
  void anIndexIsRefreshedAndJoined() throws IOException {
    copy("drift/hive", "a.orc");
    copy("drift/after_rename", "b.orc");
    try (Table table = Table.of(folder)) {
      assertEquals(2, table.refreshIndex(IndexOptions.DEFAULTS).run().added());
    }
    copy("drift/text", "c.orc");
    Query query = Query.where(ID.atLeast(35));
    try (Table table = Table.of(folder)) {
      try (Plan plan = table.plan(query).run()) {
        assertEquals(new Plan.IndexUse(2, List.of()), plan.index());
        assertEquals(List.of("b.orc", "c.orc"), names(plan.files()));
      }
      IndexReport report = table.refreshIndex(IndexOptions.DEFAULTS).run();
      assertEquals(List.of(3L, 1L), List.of(report.covered(), report.added()));

      String elsewhere = folder + "/_elsewhere";
      IndexOptions ids = IndexOptions.DEFAULTS.columns(List.of(ID)).bloomFilters(List.of());
      try (Table one = Table.of(folder.resolve("a.orc")).index(folder.toString(), elsewhere);
          Table other = Table.of(folder.resolve("c.orc")).index(folder.toString(), elsewhere)) {
        List<IndexPart> parts =
            List.of(one.buildIndexPart(ids).run(), other.buildIndexPart(ids).run());
        assertEquals(
            2, table.index(folder.toString(), elsewhere).joinIndex(parts, ids).run().added());
        assertEquals(List.of(1), table.unindexedFiles(ids).run());
      }
      try (Plan joined = table.plan(query).run();
          Plan direct = table.withoutIndex().plan(query).run()) {
        assertEquals(List.of(2L, 0L), List.of(joined.index().covered(), direct.index().covered()));
        assertEquals(List.of("b.orc", "c.orc"), names(joined.files()));
      }
      assertThrows(IllegalArgumentException.class, () -> table.refreshIndex(ids));
      assertEquals(Optional.empty(), table.add(folder).indexFolder());
    }
  }
}
