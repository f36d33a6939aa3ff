package io.orcmeta.hadoop;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcmeta.CacheOptions;
import io.orcmeta.ColumnRef;
import io.orcmeta.FilePlan;
import io.orcmeta.IndexOptions;
import io.orcmeta.IndexReport;
import io.orcmeta.OpenOptions;
import io.orcmeta.OrcMetaException;
import io.orcmeta.Plan;
import io.orcmeta.Query;
import io.orcmeta.Split;
import io.orcmeta.SplitOptions;
import io.orcmeta.Splits;
import io.orcmeta.Tail;
import io.orcmeta.TailCache;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.hive.ql.exec.vector.LongColumnVector;
import org.apache.orc.OrcFile;
import org.apache.orc.Reader;
import org.junit.jupiter.api.Test;

/** What must hold on every file system. */
abstract class FileSystemContract {
  abstract FileSystem fileSystem() throws IOException;

  /** A file in a fresh folder. */
  abstract Path newPath();

  static byte[] fixture(String name) throws IOException {
    return Files.readAllBytes(
        java.nio.file.Path.of(System.getProperty("orcmeta.root"), "tests/data", name + ".orc"));
  }

  private HadoopFile write(Path path, String fixture, long modified) throws IOException {
    try (OutputStream out = fileSystem().create(path, true)) {
      out.write(fixture(fixture));
    }
    fileSystem().setTimes(path, modified, -1);
    return HadoopFile.of(fileSystem(), path);
  }

  private Reader reader(Path path, Split split) throws IOException {
    return OrcReaders.open(
        path, split, OrcFile.readerOptions(fileSystem().getConf()).filesystem(fileSystem()));
  }

  /** The ids, which are in the first column, of the planned rows of {@code split}. */
  private List<Long> ids(Path path, Split split) throws IOException {
    List<Long> ids = new ArrayList<>();
    var options = OrcFile.readerOptions(fileSystem().getConf()).filesystem(fileSystem());
    try (PlannedRows rows = OrcReaders.rows(path, split, options)) {
      for (var batch = rows.schema().createRowBatch(); rows.nextBatch(batch); ) {
        for (int row = 0; row < batch.size; row++) {
          ids.add(((LongColumnVector) batch.cols[0]).vector[row]);
        }
      }
    }
    return ids;
  }

  private HadoopTable table(Path folder) throws IOException {
    List<FileStatus> listing = new ArrayList<>(List.of(fileSystem().listStatus(folder)));
    for (int at = 0; at < listing.size(); at++) {
      if (listing.get(at).isDirectory()) {
        listing.addAll(List.of(fileSystem().listStatus(listing.get(at).getPath())));
      }
    }
    listing.removeIf(FileStatus::isDirectory);
    return HadoopTable.of(fileSystem(), folder, listing);
  }

  private static Query lookUp(long id) {
    return Query.where(ColumnRef.name("id").equalTo(id)).splits(SplitOptions.DEFAULTS);
  }

  /**
   * Checks that the plan of {@code id} is the hundred rows around it, in the file at {@code path}.
   */
  private Split assertFinds(Path folder, long id, Path path, long covered) throws IOException {
    try (HadoopTable table = table(folder);
        Plan plan = table.plan(lookUp(id))) {
      assertEquals(new Plan.IndexUse(covered, List.of()), plan.index());
      assertEquals(1, plan.files().size());
      FilePlan file = plan.files().get(0);
      assertEquals(fileSystem().makeQualified(path), new Path(file.file().path()));
      List<Long> ids = ids(path, file.splits().get(0));
      assertEquals(List.of(100, (int) id % 100), List.of(ids.size(), ids.indexOf(id)));
      return file.splits().get(0);
    }
  }

  private IndexReport refresh(Path folder) throws IOException {
    try (HadoopTable table = table(folder)) {
      return table.refreshIndex(IndexOptions.DEFAULTS.keepUnused(Duration.ZERO));
    }
  }

  @Test
  void aTableIsPlannedWithAndWithoutItsIndex() throws IOException {
    Path folder = newPath();
    Path one = write(new Path(folder, "k=1/a.orc"), "indexed/groups", 1000).path();
    Path other = write(new Path(folder, "k=2/b.orc"), "merged", 1000).path();
    write(new Path(folder, "_temporary/c.orc"), "merged", 1000);
    fileSystem().create(new Path(folder, "_SUCCESS")).close();
    List<FileStatus> shallow = List.of(fileSystem().listStatus(folder));
    assertThrows(
        IllegalArgumentException.class, () -> HadoopTable.of(fileSystem(), folder, shallow));
    Split split = assertFinds(folder, 730, one, 0);
    assertEquals(500, new Rows().add(reader(one, split), null).count());

    assertEquals(2, refresh(folder).added());
    assertFinds(folder, 730, one, 2);
    assertFinds(folder, 3050, other, 2);

    write(one, "merged", 2000);
    write(other, "indexed/groups", 2000);
    assertThrows(OrcMetaException.Changed.class, () -> ids(one, split));
    assertFinds(folder, 730, other, 0);
    IndexReport report = refresh(folder);
    assertEquals(List.of(2L, List.of()), List.of(report.added(), report.problems()));
    assertFinds(folder, 730, other, 2);
    FileStatus[] index = fileSystem().listStatus(new Path(folder, "_orcmeta"));
    assertEquals(report.bytes(), List.of(index).stream().mapToLong(FileStatus::getLen).sum());
  }

  @Test
  void aFileThatWasReplacedOrRemovedSinceTheListingFailsThePlan() throws IOException {
    Path path = write(new Path(newPath(), "a.orc"), "indexed/groups", 1000).path();
    try (HadoopTable table = table(path.getParent())) {
      for (String other : List.of("indexed/groups", "merged", "stripes_1000")) {
        write(path, other, 2000);
        assertThrows(OrcMetaException.Changed.class, () -> table.plan(lookUp(730)), other);
      }
      fileSystem().delete(path, false);
      Exception e = assertThrows(OrcMetaException.NotFound.class, () -> table.plan(lookUp(730)));
      assertTrue(e.getMessage().contains("a.orc"), e.getMessage());
    }
  }

  @Test
  void anIndexIsNoMoreReadableThanItsFiles() throws IOException {
    Path folder = newPath();
    int count = 0;
    for (int[] modes : new int[][] {{0644, 0755, 0644}, {0644, 0750, 0640}, {0600, 0755, 0600}}) {
      Path path = write(new Path(folder, "k=" + count++ + "/a.orc"), "merged", 1000).path();
      fileSystem().setPermission(path, new FsPermission((short) modes[0]));
      fileSystem().setPermission(path.getParent(), new FsPermission((short) modes[1]));
      refresh(folder);
      for (FileStatus object : fileSystem().listStatus(new Path(folder, "_orcmeta"))) {
        assertEquals(modes[2], object.getPermission().toShort(), object.toString());
      }
    }
  }

  private static Split lastSplit(HadoopFile file, Tail tail) throws IOException {
    try (Splits splits = tail.splits(SplitOptions.DEFAULTS.version(file.version()).maxStripes(1))) {
      return splits.get(splits.size() - 1);
    }
  }

  @Test
  void aSplitOfAReplacedFileIsRefusedAndOneOfACopyIsNot() throws IOException {
    Path path = newPath();
    HadoopFile file = write(path, "timestamps_shanghai", 1000);
    try (Tail tail = file.open()) {
      Split split = lastSplit(file, tail);
      assertEquals(split.range().rows(), new Rows().add(reader(path, split), null).count());
      write(path, "timestamps_shanghai", 2000);
      assertEquals(split.range().rows(), new Rows().add(reader(path, split), null).count());

      byte[] sameLength = fixture("timestamps_shanghai");
      sameLength[sameLength.length - 40] ^= 1;
      try (OutputStream out = fileSystem().create(path, true)) {
        out.write(sameLength);
      }
      assertThrows(OrcMetaException.Changed.class, () -> reader(path, split));
      write(path, "merged", 1000);
      assertThrows(OrcMetaException.Changed.class, () -> reader(path, split));
      OrcFile.ReaderOptions options =
          OrcFile.readerOptions(fileSystem().getConf()).filesystem(fileSystem());
      assertThrows(
          OrcMetaException.Changed.class,
          () -> OrcReaders.open(path, tail, file.version(), options));
    }
  }

  /** The two files have one length and footer, but x = 1000 is in another stripe. */
  @Test
  void aRewriteThatKeepsTheFooterIsRefused() throws IOException {
    Path path = newPath();
    HadoopFile file = write(path, "faults/rewrite-before", 1000);
    OrcFile.ReaderOptions options =
        OrcFile.readerOptions(fileSystem().getConf()).filesystem(fileSystem());
    try (Tail tail = file.open();
        Splits splits =
            tail.splits(new long[] {0}, SplitOptions.DEFAULTS.version(file.version()))) {
      Split split = splits.get(0);
      try (Tail copy = write(path, "faults/rewrite-before", 2000).open()) {
        assertEquals(2, new Rows().add(reader(path, split), null).count());
        assertArrayEquals(split.fileTail(file.version()), split.fileTail(copy));
        OrcReaders.open(path, tail, file.version(), options).close();
      }
      try (Tail rewritten = write(path, "faults/rewrite-after", 3000).open()) {
        assertEquals(tail.contentVersion(), rewritten.contentVersion());
        assertThrows(OrcMetaException.Changed.class, () -> split.fileTail(rewritten));
      }
      assertThrows(OrcMetaException.Changed.class, () -> reader(path, split));
      assertThrows(
          OrcMetaException.Changed.class,
          () -> OrcReaders.open(path, tail, file.version(), options));
    }
  }

  @Test
  void statisticsAreNotReadFromAReplacedFile() throws IOException {
    Path path = newPath();
    HadoopFile file = write(path, "stripes_1000", 1000);
    try (Tail first = file.open(OpenOptions.DEFAULTS.firstReadBytes(512));
        Tail second = file.open(OpenOptions.DEFAULTS.firstReadBytes(512))) {
      assertEquals(9991, first.stripeStatistics(1).max().getLong(999));
      write(path, "wide_2000_columns", 2000);
      assertThrows(OrcMetaException.Changed.class, () -> second.stripeStatistics(1));
    }
  }

  @Test
  void aStatusThatTheCallerHasIsUsed() throws IOException {
    Path path = write(newPath(), "stripes_1000", 1000).path();
    FileStatus status = fileSystem().getFileStatus(path);
    try (Tail tail = HadoopFile.of(fileSystem(), status).open()) {
      assertEquals(2000, tail.summary().rows());
    }
    write(path, "merged", 2000);
    assertEquals(fixture("stripes_1000").length, HadoopFile.of(fileSystem(), status).length());
    FileStatus folder = fileSystem().getFileStatus(path.getParent());
    assertThrows(FileNotFoundException.class, () -> HadoopFile.of(fileSystem(), folder));
  }

  @Test
  void theCacheFollowsTheFile() throws IOException {
    Path path = newPath();
    try (TailCache cache = new TailCache(CacheOptions.DEFAULTS)) {
      write(path, "merged", 1000).open(cache).close();
      try (Tail tail = write(path, "stripes_1000", 2000).open(cache)) {
        assertEquals(2000, tail.summary().rows());
        assertEquals(1, cache.counters().entries());
      }
    }
  }

  @Test
  void anOpenFileEndsAtItsLastCompleteFlushLength() throws IOException {
    Path path = newPath();
    byte[] whole = fixture("streaming_appended");
    int flushed = fixture("streaming_open").length;
    try (FSDataOutputStream data = fileSystem().create(path);
        FSDataOutputStream side = fileSystem().create(path.suffix("_flush_length"))) {
      data.write(whole, 0, flushed + 100);
      data.hflush();
      side.hflush();
      assertThrows(OrcMetaException.Empty.class, () -> HadoopFile.of(fileSystem(), path).open());
      side.writeLong(0);
      side.writeLong(flushed);
      side.write(new byte[] {0, 0, 0});
      side.hflush();

      HadoopFile file = HadoopFile.of(fileSystem(), path);
      CacheOptions strict = CacheOptions.DEFAULTS.open(OpenOptions.DEFAULTS.maxStripes(1));
      try (TailCache cache = new TailCache(strict)) {
        assertThrows(OrcMetaException.LimitExceeded.class, () -> file.open(cache));
      }
      try (Tail tail = file.open(OpenOptions.DEFAULTS.firstReadBytes(300))) {
        Split split = lastSplit(file, tail);
        Split ofTable = assertFinds(path.getParent(), 1050, path, 0);
        data.write(whole, flushed + 100, whole.length - flushed - 100);
        data.hflush();
        assertEquals(200, tail.summary().rows());
        assertEquals(1099, tail.stripeStatistics(1).max().getLong(1));
        assertEquals(100, new Rows().add(reader(path, split), null).count());
        assertEquals(100, ids(path, split).size());
        assertEquals(ids(path, split), ids(path, ofTable));
      }
    }
    fileSystem().delete(path.suffix("_flush_length"), false);
    try (Tail tail = HadoopFile.of(fileSystem(), path).open()) {
      assertEquals(400, tail.summary().rows());
    }
  }

  @Test
  void aMissingFileIsNamed() {
    Path path = newPath();
    assertTrue(
        assertThrows(FileNotFoundException.class, () -> HadoopFile.of(fileSystem(), path))
            .getMessage()
            .contains(path.getName()));
  }
}
