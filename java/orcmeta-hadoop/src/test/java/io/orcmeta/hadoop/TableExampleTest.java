package io.orcmeta.hadoop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.orcmeta.ColumnRef;
import io.orcmeta.FilePlan;
import io.orcmeta.IndexOptions;
import io.orcmeta.IndexReport;
import io.orcmeta.Job;
import io.orcmeta.ListedFile;
import io.orcmeta.Plan;
import io.orcmeta.Predicate;
import io.orcmeta.Query;
import io.orcmeta.Split;
import io.orcmeta.SplitOptions;
import io.orcmeta.Table;
import io.orcmeta.Verdict;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.LocatedFileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.ql.exec.vector.LongColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.VectorizedRowBatch;
import org.apache.orc.OrcFile;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What {@code docs/java-tables.md} shows, on two partitions whose ids run from 0 to 999. */
class TableExampleTest {
  private final Configuration conf = new Configuration();
  private byte[] content;

  @TempDir java.nio.file.Path directory;

  @BeforeEach
  void write() throws IOException {
    String root = System.getProperty("orcmeta.root");
    content = Files.readAllBytes(java.nio.file.Path.of(root, "tests/data/indexed/groups.orc"));
    for (String day : List.of("day=2024-01-01", "day=2024-01-02")) {
      Files.write(Files.createDirectory(directory.resolve(day)).resolve("a.orc"), content);
    }
  }

  @Test
  void aLocalTableIsPlanned() throws IOException {
    long rows = 0;
    Predicate day = ColumnRef.name("day").equalTo("2024-01-02");
    Predicate ids = ColumnRef.name("id").in(new long[] {17, 730});
    try (Table table = Table.of(directory);
        Plan plan = table.plan(Query.where(day.and(ids)).columns("id", "tags")).run()) {
      for (FilePlan file : plan.files()) {
        System.out.println(file.file().path() + ": " + file.rows() + " in " + file.reads());
        rows += file.rowCount();
      }
    }
    assertEquals(200, rows);
  }

  private CompletableFuture<ByteBuffer> get(String path, String etag, long start, long length) {
    return CompletableFuture.supplyAsync(() -> ByteBuffer.wrap(content, (int) start, (int) length));
  }

  @Test
  void anAsynchronousClientDoesTheReads() throws IOException {
    List<ListedFile> listing = List.of(new ListedFile("s3://b/t/a", content.length, null, "e"));
    Query query = Query.where(ColumnRef.name("id").equalTo(730));
    Job.AsyncStore client =
        it -> get(it.path(), it.etag(), it.range().start(), it.range().length());
    try (Table table = Table.of(listing);
        Plan plan = table.plan(query).run(client, 64)) {
      assertEquals(100, plan.files().get(0).rowCount());
    }
  }

  private List<FilePlan> coordinate(FileSystem fs, Path folder) throws IOException {
    Query query = Query.where(ColumnRef.name("id").atLeast(250)).columns("id");
    List<LocatedFileStatus> listing = new ArrayList<>();
    for (var files = fs.listFiles(folder, true); files.hasNext(); ) {
      listing.add(files.next());
    }
    try (HadoopTable table = HadoopTable.of(fs, folder, listing)) {
      IndexReport report = table.refreshIndex(IndexOptions.DEFAULTS);
      System.out.println("the index covers " + report.covered() + " files");
      try (Plan plan = table.plan(query.splits(SplitOptions.DEFAULTS))) {
        return plan.files();
      }
    }
  }

  private long work(Path path, Split split) throws IOException {
    long count = 0;
    Query late = Query.where(ColumnRef.name("id").lessThan(620));
    try (PlannedRows rows = OrcReaders.rows(path, split, late, OrcFile.readerOptions(conf))) {
      VectorizedRowBatch batch = rows.schema().createRowBatch();
      while (rows.nextBatch(batch)) {
        count += rows.batchVerdict() == Verdict.ALL ? batch.size : countMatches(batch);
      }
    }
    return count;
  }

  private static long countMatches(VectorizedRowBatch batch) {
    long[] ids = ((LongColumnVector) batch.cols[0]).vector;
    return Arrays.stream(ids, 0, batch.size).filter(id -> id >= 250 && id < 620).count();
  }

  @Test
  void workersReadThePlannedRows() throws IOException {
    long count = 0;
    for (FilePlan file : coordinate(FileSystem.getLocal(conf), new Path(directory.toUri()))) {
      for (Split split : file.splits()) {
        count += work(new Path(file.file().path()), split);
      }
    }
    assertEquals(2 * 370, count);
  }
}
