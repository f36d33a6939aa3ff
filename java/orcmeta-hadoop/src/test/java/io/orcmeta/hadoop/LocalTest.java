package io.orcmeta.hadoop;

import static org.junit.jupiter.api.Assertions.assertEquals;

import io.orcmeta.Plan;
import io.orcmeta.Query;
import io.orcmeta.Tail;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LocalTest extends FileSystemContract {
  @TempDir java.nio.file.Path folder;

  @Override
  FileSystem fileSystem() throws IOException {
    return FileSystem.getLocal(new Configuration()).getRaw();
  }

  @Override
  Path newPath() {
    return new Path(folder.toString(), "a 100%.orc");
  }

  @Test
  void aNameMayHaveAColon() throws IOException {
    FileSystem checksummed = FileSystem.getLocal(new Configuration());
    java.nio.file.Path file =
        Files.write(folder.resolve("10:30.orc"), fixture("streaming_appended"));
    Path path = new Path(file.toUri());
    try (Tail tail = HadoopFile.of(checksummed, path).open()) {
      assertEquals(400, tail.summary().rows());
    }
    byte[] flushed = ByteBuffer.allocate(8).putLong(fixture("streaming_open").length).array();
    Files.write(folder.resolve("10:30.orc_flush_length"), flushed);
    var listing = List.of(checksummed.listStatus(path.getParent()));
    try (HadoopTable table = HadoopTable.of(checksummed, path.getParent(), listing);
        Plan plan = table.plan(Query.ALL_ROWS)) {
      assertEquals(200, plan.files().get(0).rowCount());
    }
  }
}
