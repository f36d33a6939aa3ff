package io.orcmeta.hadoop;

import static io.orcmeta.hadoop.FileSystemContract.fixture;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcmeta.ColumnRef;
import io.orcmeta.IndexOptions;
import io.orcmeta.OrcMetaException;
import io.orcmeta.Plan;
import io.orcmeta.Query;
import io.orcmeta.Tail;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.file.AccessDeniedException;
import java.util.List;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.util.VersionInfo;
import org.apache.orc.OrcFile;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Hadoop's own S3A against a real S3 server. */
@Tag("peer")
class S3aTest {
  private static S3Server server;
  private static FileSystem s3;

  @BeforeAll
  static void start(@TempDir java.nio.file.Path folder) throws Exception {
    server = new S3Server(folder);
    s3 = server.client("owner");
  }

  @AfterAll
  static void stop() throws IOException {
    try {
      s3.close();
    } finally {
      server.close();
    }
  }

  private static Path put(String key, byte[] content) throws IOException {
    Path path = new Path("s3a://lake/" + key);
    try (OutputStream out = s3.create(path, true)) {
      out.write(content);
    }
    return path;
  }

  private static List<String> requestsOf(Executable work) throws Throwable {
    server.requests.clear();
    work.execute();
    return List.copyOf(server.requests);
  }

  private static long rows(HadoopFile file) throws IOException {
    try (Tail tail = file.open()) {
      return tail.summary().rows();
    }
  }

  private static HadoopTable table(Path folder) throws IOException {
    return HadoopTable.of(s3, folder, List.of(s3.listStatus(folder)));
  }

  @ParameterizedTest
  @ValueSource(strings = {"merged", "stripes_1000", "wide_2000_columns"})
  void aColdOpenTakesNoMoreRequestsThanOrcJavas(String name) throws Throwable {
    // Each open has a file of its own, since some of S3A's streams keep what they have read.
    for (int copy = 0; copy < 4; copy++) {
      put(name + "/" + copy, fixture(name));
    }
    FileStatus[] files = s3.listStatus(new Path("/" + name));
    var options = OrcFile.readerOptions(s3.getConf()).filesystem(s3);
    List<String> theirs =
        requestsOf(() -> OrcFile.createReader(files[0].getPath(), options).close());
    List<String> ours = requestsOf(() -> rows(HadoopFile.of(s3, files[1].getPath())));
    List<String> ofStatus = requestsOf(() -> rows(HadoopFile.of(s3, files[2])));
    List<String> listed = requestsOf(() -> rows(HadoopFile.listed(s3, List.of(files)).get(3)));
    String all =
        "Hadoop %s, %s: ORC Java %s, by path %s, by status %s, listed %s"
            .formatted(VersionInfo.getVersion(), name, theirs, ours, ofStatus, listed);
    System.out.println(all);
    assertTrue(ours.size() <= theirs.size(), all);
    assertEquals(ours.size() - 1, ofStatus.size(), all);
    assertEquals(List.of("GET"), listed.stream().distinct().toList(), all);
  }

  @Test
  void aFileOpensWithoutTheRightToListTheBucket() throws IOException {
    Path path = put("unlisted/a.orc", fixture("stripes_1000"));
    server.deniesMissingObjects = true;
    try (FileSystem reader = server.client("reader")) {
      assertThrows(AccessDeniedException.class, () -> reader.listStatus(path.getParent()));
      assertEquals(2000, rows(HadoopFile.of(reader, path)));
      assertThrows(AccessDeniedException.class, () -> HadoopFile.of(reader, path.suffix("x")));
    } finally {
      server.deniesMissingObjects = false;
    }
  }

  @Test
  void aNameWithAColonOpensAndHasASideFile() throws IOException {
    Path path = put("colon/10:30.orc", fixture("streaming_appended"));
    assertEquals(400, rows(HadoopFile.of(s3, path)));
    int flushed = fixture("streaming_open").length;
    put("colon/10:30.orc_flush_length", ByteBuffer.allocate(8).putLong(flushed).array());
    assertEquals(200, rows(HadoopFile.of(s3, path)));
    try (HadoopTable table = table(path.getParent())) {
      assertEquals(flushed, table.table().files().get(0).length());
    }
  }

  /** The two objects have one length, and most likely one time, which S3 gives in seconds. */
  @ParameterizedTest
  @ValueSource(strings = {"server", "none"})
  void aReplacedObjectIsNoticedByItsEtag(String mode) throws IOException {
    Path path = put("replaced/" + mode, fixture("faults/rewrite-before"));
    try (FileSystem client = server.client("owner", "fs.s3a.change.detection.mode", mode)) {
      HadoopFile file = HadoopFile.of(client, path);
      put("replaced/" + mode, fixture("faults/rewrite-after"));
      assertThrows(OrcMetaException.Changed.class, file::open);
    }
  }

  /** Spark lists files so: without their ETags, and with the times of the store's listing. */
  @Test
  void aStatusWithoutItsEtagIsComparedInWholeSeconds() throws IOException {
    Path path = put("stripped/a.orc", fixture("stripes_1000"));
    FileStatus own = s3.getFileStatus(path);
    long second = own.getModificationTime() / 1000 * 1000;
    FileStatus same = new FileStatus(own.getLen(), false, 1, 1, second + 999, path);
    assertEquals(2000, rows(HadoopFile.of(s3, same)));
    FileStatus older = new FileStatus(own.getLen(), false, 1, 1, second - 1, path);
    assertThrows(OrcMetaException.Changed.class, HadoopFile.of(s3, older)::open);
  }

  @Test
  void anIndexIsWrittenRefreshedAndUsed() throws IOException {
    Path folder = put("table/a.orc", fixture("indexed/groups")).getParent();
    for (String next : List.of("b.orc", "c.orc")) {
      put("table/" + next, fixture("merged"));
      try (HadoopTable table = table(folder)) {
        assertEquals(List.of(), table.refreshIndex(IndexOptions.DEFAULTS).problems());
      }
    }
    Query query = Query.where(ColumnRef.name("id").equalTo(730));
    try (HadoopTable table = table(folder);
        Plan plan = table.plan(query)) {
      assertEquals(new Plan.IndexUse(3, List.of()), plan.index());
      assertEquals(100, plan.files().get(0).rowCount());
    }
  }
}
