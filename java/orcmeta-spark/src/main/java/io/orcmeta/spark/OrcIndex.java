package io.orcmeta.spark;

import io.orcmeta.ColumnRef;
import io.orcmeta.IndexOptions;
import io.orcmeta.IndexPart;
import io.orcmeta.IndexReport;
import io.orcmeta.ListedFile;
import io.orcmeta.hadoop.HadoopTable;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.Serializable;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.SparkSession;

/**
 * Builds a table's index, or brings it up to date, on any Hadoop file system. Executors list the
 * folders and read the new and changed files. The driver holds the listing, compares it with the
 * index, and joins the executors' parts. A job may be killed, or run beside another.
 */
public final class OrcIndex {
  /** A segment holds this many files, so a longer task would gain nothing. */
  private static final int MOST_FILES_PER_TASK = 65_536;

  private static final String USAGE =
      """
      usage: OrcIndex TABLE [--index FOLDER] [--columns A,B] \
      [--bloom-filters A,B | --no-bloom-filters]\
      """;

  private OrcIndex() {}

  /** Refreshes the index in {@code table/_orcmeta}, with the default columns. */
  public static IndexReport refresh(SparkSession spark, String table) throws IOException {
    return refresh(spark, table, null, IndexOptions.DEFAULTS);
  }

  /**
   * Refreshes the index of the table in the folder {@code table}. A file that cannot be read is
   * left out and counted in the report. A folder that cannot be listed fails the job.
   *
   * @param indexFolder on any file system; null for {@code table/_orcmeta}
   */
  public static IndexReport refresh(
      SparkSession spark, String table, String indexFolder, IndexOptions options)
      throws IOException {
    Cluster cluster = new Cluster(spark);
    Path path = new Path(table);
    FileStatus root = path.getFileSystem(cluster.hadoop).getFileStatus(path);
    if (!root.isDirectory()) {
      throw new FileNotFoundException(table + " is a file, and only a table's folder has an index");
    }
    Place place = new Place(root.getPath().toString(), qualified(indexFolder, cluster.hadoop));
    Map<String, Entry> files = list(cluster, root);
    try (HadoopTable whole = place.open(files.values(), cluster.hadoop)) {
      List<ListedFile> listed = whole.table().files();
      List<Entry> missing =
          whole.run(whole.table().unindexedFiles(options)).stream()
              .map(number -> files.get(listed.get(number).path()))
              .toList();
      return whole.run(whole.table().joinIndex(build(cluster, place, missing, options), options));
    }
  }

  private static String qualified(String folder, Configuration hadoop) throws IOException {
    if (folder == null) {
      return null;
    }
    Path path = new Path(folder);
    return path.getFileSystem(hadoop).makeQualified(path).toString();
  }

  /** The table's files by path. In that order, plans match them with the index most quickly. */
  private static Map<String, Entry> list(Cluster cluster, FileStatus root) throws IOException {
    Map<String, Entry> files = new TreeMap<>();
    for (byte[] batch : cluster.list(List.of(Entry.named(root))).collect()) {
      for (Entry entry : Batches.unpack(batch, Entry.class)) {
        if (entry.error() != null) {
          throw new IOException("cannot list " + entry.path() + ": " + entry.error());
        }
        files.put(entry.path().toString(), entry);
      }
    }
    return files;
  }

  /** Has the executors index {@code files}. Each task gives one part. */
  private static List<IndexPart> build(
      Cluster cluster, Place place, List<Entry> files, IndexOptions options) {
    if (files.isEmpty()) {
      return List.of();
    }
    int tasks = Math.max(cluster.tasks, 1 + files.size() / MOST_FILES_PER_TASK);
    List<byte[]> shares = Batches.cut(files, tasks);
    var settings = cluster.shared;
    List<IndexPart> parts = new ArrayList<>();
    cluster
        .context
        .parallelize(shares, shares.size())
        .map(
            share -> {
              List<Entry> own = Batches.unpack(share, Entry.class);
              try (HadoopTable part = place.open(own, settings.value().value())) {
                return Batches.pack(List.of(part.run(part.table().buildIndexPart(options))));
              }
            })
        .collect()
        .forEach(part -> parts.addAll(Batches.unpack(part, IndexPart.class)));
    return parts;
  }

  /** Where the table is, and its index unless that is in the usual place. */
  private record Place(String table, String index) implements Serializable {
    HadoopTable open(Collection<Entry> files, Configuration hadoop) throws IOException {
      Path folder = new Path(table);
      List<FileStatus> listing = files.stream().flatMap(file -> file.statuses().stream()).toList();
      HadoopTable opened = HadoopTable.of(folder.getFileSystem(hadoop), folder, listing);
      if (index != null) {
        opened.table().index(table, index);
      }
      return opened;
    }
  }

  /** Takes the options of {@code orcmeta index}, and fails if any file could not be read. */
  public static void main(String[] arguments) throws IOException {
    List<String> tables = new ArrayList<>();
    String index = null;
    IndexOptions options = IndexOptions.DEFAULTS;
    for (Deque<String> rest = new ArrayDeque<>(List.of(arguments)); !rest.isEmpty(); ) {
      String word = rest.pop();
      switch (word) {
        case "--index" -> index = valueOf(word, rest);
        case "-c", "--columns" -> options = options.columns(columns(valueOf(word, rest)));
        case "--bloom-filters" -> options = options.bloomFilters(columns(valueOf(word, rest)));
        case "--no-bloom-filters" -> options = options.bloomFilters(List.of());
        default -> {
          require(!word.startsWith("-"), "there is no option " + word);
          tables.add(word);
        }
      }
    }
    require(tables.size() == 1, "name one table");
    SparkSession spark = SparkSession.builder().appName("orcmeta index").getOrCreate();
    IndexReport report = refresh(spark, tables.get(0), index, options);
    System.out.printf(
        "The index covers %d files, and takes %d bytes. %d new or changed files had to be read.%n",
        report.covered(), report.bytes(), report.added());
    report.problems().forEach(System.err::println);
    if (report.unreadable() > 0) {
      throw new IOException(report.unreadable() + " files could not be read, and were left out");
    }
  }

  private static String valueOf(String option, Deque<String> rest) {
    require(!rest.isEmpty(), option + " needs a value");
    return rest.pop();
  }

  /** Splits at the commas that no backticks enclose. */
  private static List<ColumnRef> columns(String list) {
    return Pattern.compile("(`[^`]*`|[^,])+")
        .matcher(list)
        .results()
        .map(name -> ColumnRef.path(name.group().strip()))
        .toList();
  }

  private static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new IllegalArgumentException(otherwise + "\n" + USAGE);
    }
  }
}
