package io.orcmeta.hadoop;

import java.io.File;
import java.io.IOException;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;

/** A real name node and data node, on loopback. */
@Tag("long")
class HdfsTest extends FileSystemContract {
  private static MiniDFSCluster cluster;
  private static int files;

  @BeforeAll
  static void start(@TempDir File folder) throws IOException {
    cluster = new MiniDFSCluster.Builder(new Configuration(), folder).numDataNodes(1).build();
    cluster.waitActive();
  }

  @AfterAll
  static void stop() {
    cluster.shutdown();
  }

  /** Usage: {@code FOLDER COMMAND...}. Runs the command while ORCMETA_HDFS names such a cluster. */
  public static void main(String[] arguments) throws Exception {
    start(new File(arguments[0]));
    ProcessBuilder command = new ProcessBuilder(List.of(arguments).subList(1, arguments.length));
    command.environment().put("ORCMETA_HDFS", cluster.getURI().toString());
    int status;
    try {
      status = command.inheritIO().start().waitFor();
    } finally {
      stop();
    }
    System.exit(status);
  }

  @Override
  FileSystem fileSystem() throws IOException {
    return cluster.getFileSystem();
  }

  @Override
  Path newPath() {
    return new Path("/" + files++ + "/a.orc");
  }
}
