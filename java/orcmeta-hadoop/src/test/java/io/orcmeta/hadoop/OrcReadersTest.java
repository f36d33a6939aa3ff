package io.orcmeta.hadoop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcmeta.Column;
import io.orcmeta.ColumnStatistics;
import io.orcmeta.Split;
import io.orcmeta.SplitOptions;
import io.orcmeta.Splits;
import io.orcmeta.Tail;
import io.orcmeta.ValueKind;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Optional;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FilterFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hive.ql.io.sarg.PredicateLeaf;
import org.apache.hadoop.hive.ql.io.sarg.SearchArgument;
import org.apache.hadoop.hive.ql.io.sarg.SearchArgumentFactory;
import org.apache.orc.OrcFile;
import org.apache.orc.OrcUtils;
import org.apache.orc.Reader;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** ORC Java reads the same rows through our tails as through an ordinary open. */
class OrcReadersTest {
  private static final Configuration CONF = new Configuration();

  /** ORC Java 1.9 itself can read neither Brotli nor geospatial types. */
  private static final boolean IS_ORC_2 = !OrcUtils.getOrcVersion().startsWith("1.");

  private static FileSystem fileSystem;
  private static int searchesThatSkipped;

  @BeforeAll
  static void hideThatFilesAreLocal() throws IOException {
    fileSystem = new FilterFileSystem(FileSystem.getLocal(CONF).getRaw());
  }

  @AfterAll
  static void searchArgumentsHadAnEffect() {
    assertTrue(searchesThatSkipped >= 10, searchesThatSkipped + " searches skipped rows");
  }

  static List<Path> corpus() throws IOException {
    return filesIn(
        System.getenv()
            .getOrDefault("ORCMETA_CORPUS", System.getProperty("orcmeta.root") + "/tests/data"));
  }

  static List<Path> filesIn(String folder) throws IOException {
    try (var files = Files.walk(java.nio.file.Path.of(folder))) {
      return files
          .filter(file -> file.toString().endsWith(".orc"))
          .filter(file -> Files.exists(java.nio.file.Path.of(file + ".json.gz")))
          .filter(file -> IS_ORC_2 || !file.getFileName().toString().matches(".*(brotli|geo).*"))
          .sorted()
          .map(file -> new Path(file.toUri()))
          .toList();
    }
  }

  private static OrcFile.ReaderOptions options() {
    return OrcFile.readerOptions(CONF).filesystem(fileSystem);
  }

  @ParameterizedTest
  @MethodSource("corpus")
  void allSplitsGiveTheRowsOfAnOrdinaryOpen(Path path) throws IOException {
    Rows all = ordinary(path, null);
    HadoopFile file = HadoopFile.of(fileSystem, path);
    try (Tail tail = file.open()) {
      long stripes = Math.max(1, tail.summary().stripeCount() / 7);
      SplitOptions small = SplitOptions.DEFAULTS.version(file.version()).maxStripes(stripes);
      assertEquals(all.toString(), throughSplits(path, tail, small, null));
      Optional<SearchArgument> search = upperHalf(tail);
      if (search.isPresent()) {
        Rows found = ordinary(path, search.get());
        searchesThatSkipped += found.count() < all.count() ? 1 : 0;
        assertEquals(found.toString(), throughSplits(path, tail, small, search.get()));
        Reader whole = OrcReaders.open(path, tail, file.version(), options());
        assertEquals(found.toString(), new Rows().add(whole, search.get()).toString());
      }
    }
  }

  @Test
  void aWholeTailBringsItsStripeStatistics() throws IOException {
    Path path = new Path(System.getProperty("orcmeta.root"), "tests/data/codec_zlib.orc");
    OrcFile.ReaderOptions options = options();
    try (Tail tail = HadoopFile.of(fileSystem, path).open();
        Reader ours = OrcReaders.open(path, tail, "", options);
        Reader ordinary = OrcFile.createReader(path, options())) {
      assertNull(options.getOrcTail());
      assertEquals(
          ordinary.getStripeStatistics().get(3).getColumn(4),
          ours.getStripeStatistics().get(3).getColumn(4));
      assertEquals(4, ours.getStripeStatistics().size());
    }
  }

  private static Rows ordinary(Path path, SearchArgument search) throws IOException {
    return new Rows().add(OrcFile.createReader(path, options()), search);
  }

  private static String throughSplits(
      Path path, Tail tail, SplitOptions options, SearchArgument search) throws IOException {
    Rows rows = new Rows();
    try (Splits splits = tail.splits(options)) {
      for (Split split : splits.toList()) {
        rows.add(OrcReaders.open(path, Split.decode(split.encode()), options()), search);
      }
    }
    return rows.toString();
  }

  /** Asks for the upper half of the range of a top-level integer, or else for a field's nulls. */
  private static Optional<SearchArgument> upperHalf(Tail tail) throws IOException {
    if (tail.schema().size() == 0) {
      return Optional.empty();
    }
    List<Column> fields =
        tail.schema().root().children().stream()
            .filter(field -> field.name().matches("[a-zA-Z_]\\w*"))
            .toList();
    for (Column field : fields) {
      ColumnStatistics it = tail.fileStatistics(field.id());
      if (it.kind() == ValueKind.INTEGER && it.min().isKnown(0) && it.max().isKnown(0)) {
        long middle = it.min().getLong(0) / 2 + it.max().getLong(0) / 2;
        return Optional.of(
            SearchArgumentFactory.newBuilder()
                .startNot()
                .lessThan(field.name(), PredicateLeaf.Type.LONG, middle)
                .end()
                .build());
      }
    }
    return fields.stream()
        .findFirst()
        .map(
            field ->
                SearchArgumentFactory.newBuilder()
                    .isNull(field.name(), PredicateLeaf.Type.STRING)
                    .build());
  }
}
