package io.orcmeta.spark;

import static io.orcmeta.spark.LocalCluster.DATA;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonObject;
import io.orcmeta.ColumnRef;
import io.orcmeta.Depth;
import io.orcmeta.FilePlan;
import io.orcmeta.IndexOptions;
import io.orcmeta.IndexReport;
import io.orcmeta.Plan;
import io.orcmeta.Predicate;
import io.orcmeta.Query;
import io.orcmeta.Split;
import io.orcmeta.SplitOptions;
import io.orcmeta.hadoop.HadoopTable;
import io.orcmeta.hadoop.OrcReaders;
import io.orcmeta.hadoop.PlannedRows;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.orc.OrcFile;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The job on executor processes, on the real HDFS that ORCMETA_HDFS names and on local files. */
class OrcIndexTest {
  private static final ColumnRef ID = ColumnRef.name("id");
  private static final Configuration CONF = new Configuration();
  private static SparkSession spark;

  @TempDir java.nio.file.Path folder;

  @BeforeAll
  static void start() throws IOException {
    spark = LocalCluster.start();
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  private static byte[] fixture(String name) throws IOException {
    return Files.readAllBytes(DATA.resolve(name + ".orc"));
  }

  private static void write(Path path, byte[] content) throws IOException {
    try (OutputStream out = path.getFileSystem(CONF).create(path, true)) {
      out.write(content);
    }
  }

  private static List<FileStatus> listing(Path table) throws IOException {
    List<FileStatus> files = new ArrayList<>();
    for (FileStatus status : table.getFileSystem(CONF).listStatus(table)) {
      files.addAll(status.isDirectory() ? listing(status.getPath()) : List.of(status));
    }
    return files;
  }

  private static HadoopTable open(Path table) throws IOException {
    return HadoopTable.of(table.getFileSystem(CONF), table, listing(table));
  }

  /** Covered, added, unsuitable and unreadable files. */
  private static List<Long> counts(IndexReport it) {
    return List.of(it.covered(), it.added(), it.unsuitable(), it.unreadable());
  }

  /** All that an engine takes from a plan. */
  private static List<String> describe(Plan plan) throws IOException {
    List<String> files = new ArrayList<>();
    for (FilePlan it : plan.files()) {
      var splits = it.splits().stream().map(Split::range).toList();
      files.add(List.of(it.file(), it.rows(), it.columnIds(), it.reads(), splits).toString());
    }
    return files;
  }

  private static void assertSamePlans(Path table, long covered) throws IOException {
    Random random = new Random(covered);
    int selective = 0;
    try (HadoopTable indexed = open(table);
        HadoopTable direct = open(table)) {
      direct.table().withoutIndex();
      for (int round = 0; round < 12; round++) {
        long id = random.nextInt(120_000);
        Predicate filter =
            switch (round % 4) {
              case 0 -> ID.equalTo(id);
              case 1 -> ID.between(id, id + 7000);
              case 2 -> ColumnRef.name("name").equalTo("n" + id);
              default -> ID.lessThan(id).and(ColumnRef.name("day").equalTo(id % 6));
            };
        // At the depth of stripes, only an index has Bloom filters, so equality would differ there.
        Depth depth = round % 2 == 1 && round > 6 ? Depth.STRIPES : Depth.ROW_GROUPS;
        Query query = Query.where(filter).depth(depth).columns("id").splits(SplitOptions.DEFAULTS);
        try (Plan one = indexed.plan(query);
            Plan other = direct.plan(query)) {
          assertEquals(describe(other), describe(one), "round " + round);
          assertEquals(new Plan.IndexUse(covered, List.of()), one.index());
          selective += !one.files().isEmpty() && one.files().size() < covered / 2 ? 1 : 0;
        }
      }
    }
    assertTrue(selective >= 8, selective + " plans kept only some files");
  }

  @Test
  void onHdfsTheIndexGivesThePlansOfTheFilesThemselves() throws IOException {
    String hdfs = Objects.requireNonNull(System.getenv("ORCMETA_HDFS"), "set ORCMETA_HDFS");
    Path table = new Path(hdfs + "/" + folder.getFileName());
    FileSystem fileSystem = table.getFileSystem(CONF);
    spark
        .range(0, 120_000, 1, 4)
        .selectExpr("id", "concat('n', id) as name", "id div 1000 % 6 as day")
        .write()
        .partitionBy("day")
        .option("maxRecordsPerFile", 2000)
        .option("orc.row.index.stride", 1000)
        .option("orc.bloom.filter.columns", "name")
        .orc(table.toString());
    List<FileStatus> written =
        listing(table).stream().filter(it -> it.getPath().getName().endsWith(".orc")).toList();
    long files = written.size();
    write(new Path(table, "day=0/open"), fixture("streaming_appended"));
    byte[] flushed = ByteBuffer.allocate(8).putLong(fixture("streaming_open").length).array();
    write(new Path(table, "day=0/open_flush_length"), flushed);
    write(new Path(table, "day=0/empty"), new byte[0]);

    var onDriver = FileSystem.getGlobalStorageStatistics().get("DFSOpsCountStatistics");
    long opens = onDriver.getLong("op_open");
    assertEquals(List.of(files, files, 1L, 0L), counts(OrcIndex.refresh(spark, table.toString())));
    opens = onDriver.getLong("op_open") - opens;
    assertTrue(opens < files, "the driver opened " + opens + " objects for " + files + " files");
    assertSamePlans(table, files);

    write(written.get(0).getPath(), fixture("merged"));
    write(new Path(table, "day=9/late.orc"), fixture("indexed/groups"));
    write(new Path(table, "day=9/later.orc"), fixture("merged"));
    fileSystem.delete(written.get(1).getPath(), false);
    assertEquals(List.of(files + 1, 3L, 1L, 0L), counts(OrcIndex.refresh(spark, table.toString())));
    assertSamePlans(table, files + 1);

    // A file that looks unchanged is not read, or else its zeros would be noticed.
    FileStatus same = written.get(2);
    write(same.getPath(), new byte[(int) same.getLen()]);
    fileSystem.setTimes(same.getPath(), same.getModificationTime(), -1);
    assertEquals(List.of(files + 1, 0L, 1L, 0L), counts(OrcIndex.refresh(spark, table.toString())));
  }

  /** How many files the command's index covers, and how many it had to read. */
  private List<Integer> indexByCommand(String... options) throws Exception {
    var words = Stream.concat(Stream.of("index", folder.toString()), Stream.of(options));
    JsonObject report = LocalCluster.command(0, words.toArray(String[]::new));
    assertEquals("[]", report.get("problems").toString());
    return List.of(report.get("indexed_files").getAsInt(), report.get("read_files").getAsInt());
  }

  private void add(int first, int end) throws IOException {
    for (int at = first; at < end; at++) {
      var partition = Files.createDirectories(folder.resolve("at=10:0" + at % 3 + " 100%"));
      Files.write(partition.resolve(at + ".orc"), fixture(at == 0 ? "indexed/groups" : "merged"));
    }
  }

  @Test
  void theCommandAndTheJobUseAndRefreshEachOthersIndex() throws Exception {
    add(0, 20);
    assertEquals(20, OrcIndex.refresh(spark, folder.toString()).added());
    JsonObject plan = LocalCluster.command(0, "prune", folder.toString(), "--where", "id = 730");
    assertEquals(20, plan.get("indexed_files").getAsInt(), plan.toString());
    assertTrue(plan.toString().contains("\"row_ranges\":[[700,800]]"), plan.toString());
    add(20, 25);
    assertEquals(List.of(25, 5), indexByCommand());
    add(25, 27);
    assertEquals(List.of(27L, 2L, 0L, 0L), counts(OrcIndex.refresh(spark, folder.toString())));

    assertEquals(List.of(27, 27), indexByCommand("-c", "id", "--no-bloom-filters"));
    IndexOptions ids = IndexOptions.DEFAULTS.columns(List.of(ColumnRef.path("id")));
    IndexReport report =
        OrcIndex.refresh(spark, folder.toString(), null, ids.bloomFilters(List.of()));
    assertEquals(List.of(27L, 0L, 0L, 0L), counts(report));
  }

  @Test
  void theJobTakesTheCommandsOptionsAndFailsForAnUnreadableFile() throws Exception {
    add(0, 4);
    String index = folder + "/_elsewhere";
    var bad = Files.writeString(folder.resolve("notes.txt"), "not an ORC file");
    String[] arguments = {
      folder.toString(), "--index", index, "-c", "id,tags", "--no-bloom-filters"
    };
    assertEquals(
        "1 files could not be read, and were left out",
        assertThrows(IOException.class, () -> OrcIndex.main(arguments)).getMessage());
    assertThrows(FileNotFoundException.class, () -> OrcIndex.refresh(spark, bad.toString()));
    assertThrows(IllegalArgumentException.class, () -> OrcIndex.main(new String[] {"t", "-x"}));
    Files.delete(bad);
    assertEquals(
        List.of(4, 0), indexByCommand("--index", index, "-c", "id,tags", "--no-bloom-filters"));
  }

  /** Spark's ORC has protobuf in another package than the one that we compile against. */
  @Test
  void plannedRowsAreReadWithSparksOwnOrc() throws IOException {
    add(0, 1);
    try (HadoopTable table = open(new Path(folder.toString()));
        Plan plan = table.plan(Query.where(ID.equalTo(730)).splits(SplitOptions.DEFAULTS))) {
      FilePlan file = plan.files().get(0);
      Path path = new Path(file.file().path());
      try (PlannedRows rows =
          OrcReaders.rows(path, file.splits().get(0), OrcFile.readerOptions(CONF))) {
        var batch = rows.schema().createRowBatch();
        assertTrue(rows.nextBatch(batch));
        assertEquals(List.of(700L, 100), List.of(rows.batchFirstRow(), batch.size));
      }
    }
  }
}
