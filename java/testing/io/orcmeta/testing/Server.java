package io.orcmeta.testing;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A running {@code orcmeta serve}, from the debug build, on loopback. */
public record Server(Child process, String address) implements AutoCloseable {
  public static final Path REPOSITORY = Path.of(System.getProperty("orcmeta.root"));
  public static final Path DATA = REPOSITORY.resolve("tests/data");

  public static Server start(Path root, String... options) throws Exception {
    return startAt("127.0.0.1:0", root, options);
  }

  public static Server startAt(String address, Path root, String... options) throws Exception {
    return launch(List.of(), address, root.toString(), options);
  }

  /** Serves a bucket of the S3 server at {@code endpoint}. */
  public static Server startOnS3(String endpoint, String root) throws Exception {
    String keys = "AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test";
    String launcher = "env -i " + keys + " AWS_ENDPOINT_URL=" + endpoint;
    return launch(List.of(launcher.split(" ")), "127.0.0.1:0", root);
  }

  private static Server launch(
      List<String> launcher, String address, String root, String... options) throws Exception {
    List<String> command = new ArrayList<>(launcher);
    command.add(REPOSITORY.resolve("target/debug/orcmeta").toString());
    command.addAll(List.of("serve", "--root", root, "--listen", address));
    command.addAll(List.of(options));
    Child process = new Child(command);
    String line = process.awaitLine("\"listening\"");
    return new Server(process, line.replaceAll(".*(127\\.0\\.0\\.1:\\d+).*", "$1"));
  }

  /** Kills it. */
  @Override
  public void close() {
    process.close();
  }
}
