package io.orcmeta.grpc;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcmeta.Tail;
import io.orcmeta.testing.Certificates;
import io.orcmeta.testing.Child;
import io.orcmeta.testing.Server;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Compiles and runs a program with a cluster's libraries ahead of ours, as a cluster has them. */
class ClassPathTest {
  private static final Path SHADED = Path.of(System.getProperty("shaded.jar"));
  private static final Path TOUR = SHADED.resolveSibling("test-classes/Tour.java");

  @TempDir static Path folder;
  private static Server server;

  @BeforeAll
  static void start() throws Exception {
    server = new Certificates(folder).startServer(Server.DATA);
  }

  @AfterAll
  static void stop() {
    server.close();
  }

  /** The oldest versions that it supports, those of Spark 4.1, and the newest. */
  @ParameterizedTest
  @CsvSource({
    "protobuf-java-3.25.0, guava-27.0-jre, gson-2.8.9 netty-all-4.1.50.Final",
    "protobuf-java-4.33.0, guava-33.4.8-jre, netty-common-4.2.7.Final netty-transport-4.2.7.Final",
    "protobuf-java-4.37.1, guava-33.8.0-jre, netty-common-4.2.7.Final netty-transport-4.2.7.Final"
  })
  void thePlainJarWorksWithTheClustersLibraries(String protobuf, String guava, String others)
      throws Exception {
    String peers = String.join(" ", protobuf, guava, others);
    assertTour(TOUR, peers, System.getProperty("java.class.path"), protobuf, guava);
  }

  @Test
  void theShadedJarWorksBesideTheOldestLibrariesOfSparkAndHadoop() throws Exception {
    String source =
        Files.readString(TOUR)
            .replaceAll("import (io\\.grpc|com\\.google)", "import io.orcmeta.shaded.$1");
    Path core = Path.of(Tail.class.getProtectionDomain().getCodeSource().getLocation().toURI());
    String own = SHADED.getFileName().toString().replace(".jar", "");
    assertTour(
        Files.writeString(folder.resolve("Tour.java"), source),
        "protobuf-java-2.5.0 guava-14.0.1 gson-2.2.4 netty-all-4.1.50.Final",
        SHADED + File.pathSeparator + core,
        own,
        own);
  }

  @Test
  void theShadedJarHasNoClassOrServiceUnderAnotherProjectsName() throws Exception {
    try (var jar = new ZipFile(SHADED.toFile())) {
      var foreign =
          jar.stream()
              .map(ZipEntry::getName)
              .filter(name -> name.matches(".*\\.class|META-INF/services/.+"))
              .filter(name -> !name.matches("(META-INF/services/)?io.orcmeta.*"));
      assertEquals(List.of(), foreign.toList());
    }
  }

  private static void assertTour(
      Path source, String peers, String ours, String protobufFrom, String guavaFrom)
      throws Exception {
    List<String> classPath = new ArrayList<>();
    for (String peer : peers.split(" ")) {
      Path jar = SHADED.resolveSibling("peers/" + peer + ".jar");
      assertTrue(Files.exists(jar), jar + " is missing");
      classPath.add(jar.toString());
    }
    classPath.add(ours);
    List<String> command = Child.jvm(String.join(File.pathSeparator, classPath));
    command.addAll(List.of(source.toString(), server.address(), folder.toString()));
    try (Child tour = new Child(command)) {
      // Each stripe of the file has ten rows. Any warning would show among these lines.
      assertEquals(
          List.of(
              protobufFrom + ".jar " + guavaFrom + ".jar",
              "without a certificate: UNAVAILABLE",
              "1000 stripes in stripes_1000.orc",
              "stripe 500 is planned",
              "kept_stripes: 20"),
          tour.finish());
    }
  }
}
