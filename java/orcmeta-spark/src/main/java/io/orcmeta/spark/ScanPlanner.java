package io.orcmeta.spark;

import static io.orcmeta.spark.SkippingRule.LOG;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import io.orcmeta.Depth;
import io.orcmeta.FilePlan;
import io.orcmeta.ListedFile;
import io.orcmeta.Plan;
import io.orcmeta.Query;
import io.orcmeta.Split;
import io.orcmeta.SplitOptions;
import io.orcmeta.Table;
import io.orcmeta.hadoop.HadoopTable;
import java.io.IOException;
import java.net.URI;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.SparkContext;
import org.apache.spark.sql.catalyst.util.CaseInsensitiveMap$;
import org.apache.spark.sql.execution.datasources.HadoopFsRelation;
import scala.Option;

/**
 * Has the library plan the files of one scan, as far as that takes less time than it saves.
 *
 * <p>The table's index is always asked. The tails of other files have to be read on the driver,
 * while Spark would read them on all its cores at once. So a sample is planned first, and the rest
 * only if the sample shows that enough is skipped. A file that is not planned stays whole.
 */
final class ScanPlanner {
  /** The option of a reader or table that names an index outside the table's folder. */
  private static final String INDEX_OPTION = "orcmeta.index";

  /** The number of files that the driver reads at once, so a sample takes as long as one file. */
  private static final int SAMPLE = 32;

  /** Spark opens each split twice, which takes at least twice as long as planning a file. */
  private static final int SPLIT_COST = 2;

  /** A sample may take a twentieth of the time in which Spark opens all splits. */
  private static final int SAMPLE_SHARE = 20;

  /** Handing more files than this to the library takes longer than asking if there is an index. */
  private static final int MANY_FILES = 1000;

  /** Spark takes longer to open a file of this size than to read it. */
  private static final long SMALL_FILE_BYTES = 1 << 20;

  /** If the index lacks this many files, it is passed over. This bounds the driver's memory. */
  private static final int MOST_UNINDEXED = 1 << 16;

  /** Local files are planned in about this many parts, which the driver's cores share. */
  private static final int LOCAL_PARTS = 16;

  /** Other files are planned this many at a time, so one bad file leaves only that many whole. */
  private static final int DISTANT_PART = 8 * SAMPLE;

  private static final long[] NO_STRIPES = {};
  private static final SplitOptions RUNS = SplitOptions.DEFAULTS.targetBytes(Long.MAX_VALUE);

  private final HadoopFsRelation relation;
  private final Configuration hadoop;
  private final ScanFilter filter;
  private final boolean isPartial;
  private final SparkContext context;
  private final long splitBytes;
  private final Map<FileStatus, long[]> stripes =
      Collections.synchronizedMap(new IdentityHashMap<>());
  private final AtomicInteger opened = new AtomicInteger();
  private int indexed;
  private FileSystem fileSystem;

  /** A scan {@code isPartial} if a limit, or pruning that comes later, may spare it most files. */
  ScanPlanner(
      HadoopFsRelation relation, Configuration hadoop, ScanFilter filter, boolean isPartial) {
    this.relation = relation;
    this.hadoop = hadoop;
    this.filter = filter;
    this.isPartial = isPartial;
    context = relation.sparkSession().sparkContext();
    splitBytes = relation.sparkSession().sessionState().conf().filesMaxPartitionBytes();
  }

  void plan(List<FileStatus> files) throws IOException {
    Path folder = tableFolder(files);
    fileSystem = folder.getFileSystem(hadoop);
    URI home = folder.toUri();
    planFromTails(planFromIndex(folder, files.stream().filter(it -> suits(it, home)).toList()));
  }

  /** The stripes to read as ascending pairs of start and end, or null to read the whole file. */
  long[] stripes(FileStatus file) {
    return stripes.get(file);
  }

  long bytesLeft(FileStatus file) {
    long[] ranges = stripes(file);
    long bytes = ranges == null ? file.getLen() : 0;
    for (int i = 0; ranges != null && i < ranges.length; i += 2) {
      bytes += ranges[i + 1] - ranges[i];
    }
    return bytes;
  }

  /** The number of files that were planned from the index. */
  int indexed() {
    return indexed;
  }

  /** The number of files that were planned from their own bytes. */
  int opened() {
    return opened.get();
  }

  /** The folder that the paths in the table's index are relative to. */
  private Path tableFolder(List<FileStatus> files) throws IOException {
    Path index = option(INDEX_OPTION);
    if (index != null && index.equals(usualIndex(index.getParent()))) {
      String prefix = index.getParent().toString();
      String inside = prefix.endsWith("/") ? prefix : prefix + "/";
      if (files.stream().anyMatch(file -> file.getPath().toString().startsWith(inside))) {
        return index.getParent();
      }
    }
    Path base = option("basePath");
    return base != null ? base : usualFolder(files);
  }

  /** The folder above the partitions that most of the scan's paths lie in. */
  private Path usualFolder(List<FileStatus> files) {
    Set<Path> paths = files.stream().map(FileStatus::getPath).collect(toSet());
    Map<Path, Long> folders =
        Scala.<Path>list(relation.location(), "rootPaths").stream()
            .map(root -> abovePartitions(paths.contains(root) ? root.getParent() : root))
            .collect(groupingBy(folder -> folder, LinkedHashMap::new, counting()));
    return Collections.max(folders.entrySet(), Map.Entry.comparingByValue()).getKey();
  }

  private static Path abovePartitions(Path folder) {
    return folder.getName().contains("=") ? abovePartitions(folder.getParent()) : folder;
  }

  /** The path in an option of the reader or table, or null if there is no such option. */
  private Path option(String name) throws IOException {
    Option<String> given = CaseInsensitiveMap$.MODULE$.apply(relation.options()).get(name);
    if (given.isEmpty()) {
      return null;
    }
    Path path = new Path(given.get());
    return path.getFileSystem(hadoop).makeQualified(path);
  }

  /** Where {@code table} has its index unless an option says otherwise. It is null for null. */
  private static Path usualIndex(Path table) throws IOException {
    if (table == null) {
      return null;
    }
    try (Table empty = new Table().index(table.toString())) {
      return new Path(empty.indexFolder().orElseThrow());
    }
  }

  private static boolean suits(FileStatus file, URI home) {
    URI uri = file.getPath().toUri();
    return file.getLen() > 0
        && Objects.equals(uri.getScheme(), home.getScheme())
        && Objects.equals(uri.getAuthority(), home.getAuthority());
  }

  /** Plans the files that the index describes as they are now, and gives the others. */
  private List<FileStatus> planFromIndex(Path folder, List<FileStatus> files) throws IOException {
    Query query = query(Depth.STRIPES, files).maxOpenFiles(MOST_UNINDEXED);
    Path index = Objects.requireNonNullElse(option(INDEX_OPTION), usualIndex(folder));
    if (files.size() > MANY_FILES && !index.getFileSystem(hadoop).exists(index)) {
      return files;
    }
    List<FileStatus> others = new ArrayList<>();
    while (!files.isEmpty()) {
      BitSet needed = new BitSet();
      try (HadoopTable table = HadoopTable.ofFiles(fileSystem, files)) {
        filter.declare(table.table()).index(folder.toString(), index.toString());
        Optional<Plan> whole = table.planFromIndex(query, needed);
        if (whole.isPresent()) {
          take(whole.get(), files);
          indexed = files.size();
          break;
        }
      }
      if (needed.cardinality() >= MOST_UNINDEXED) {
        needed.set(0, files.size());
      }
      needed.stream().mapToObj(files::get).forEach(others::add);
      needed.flip(0, files.size());
      files = needed.stream().mapToObj(files::get).toList();
    }
    return others;
  }

  private void planFromTails(List<FileStatus> files) {
    // On one machine the library reads a local tail in a hundredth of the time that Spark takes.
    boolean isLocal = context.isLocal() && fileSystem.getUri().getScheme().equals("file");
    long cores = Math.max(1, context.defaultParallelism());
    long allSplits = files.stream().mapToLong(this::splits).sum();
    if (!isLocal && (isPartial || SPLIT_COST * allSplits < SAMPLE_SHARE * cores)) {
      return;
    }
    List<FileStatus> sample = new ArrayList<>();
    List<FileStatus> rest = new ArrayList<>();
    for (int i = 0; i < files.size(); i++) {
      ((long) i * SAMPLE >= (long) sample.size() * files.size() ? sample : rest).add(files.get(i));
    }
    open(sample, isLocal);
    long saved = sample.stream().mapToLong(this::skippedSplits).sum();
    boolean pays;
    if (isPartial) {
      pays = sample.stream().allMatch(file -> bytesLeft(file) == 0);
    } else {
      // For each sample's worth of files, the driver spends the time that one file takes.
      pays = isLocal ? saved > 0 : SPLIT_COST * saved > cores;
    }
    if (pays) {
      open(rest, isLocal);
    }
  }

  private long splits(FileStatus file) {
    return (file.getLen() - 1) / splitBytes + 1;
  }

  private long skippedSplits(FileStatus file) {
    return (long) (splits(file) * (1 - (double) bytesLeft(file) / file.getLen()));
  }

  private void open(List<FileStatus> files, boolean isLocal) {
    if (files.isEmpty()) {
      return;
    }
    // Of all that lies inside stripes, only Bloom filters often rule out a whole stripe. They take
    // two more reads for each stripe, which are cheap only on the driver's own disk.
    Query query = query(isLocal && filter.hasLookups() ? Depth.ROW_GROUPS : Depth.STRIPES, files);
    int size = isLocal ? files.size() / LOCAL_PARTS + 1 : DISTANT_PART;
    IntStream parts = IntStream.range(0, (files.size() + size - 1) / size);
    (isLocal ? parts.parallel() : parts)
        .mapToObj(part -> files.subList(part * size, Math.min(files.size(), (part + 1) * size)))
        .forEach(part -> openPart(part, query, isLocal));
  }

  /** Plans files from their own bytes. If one of them cannot be read, they all stay whole. */
  private void openPart(List<FileStatus> files, Query query, boolean isLocal) {
    try {
      take(isLocal ? planLocally(files, query) : planThroughHadoop(files, query), files);
      opened.addAndGet(files.size());
    } catch (IOException e) {
      LOG.warn("orcmeta leaves {} files to Spark: {}", files.size(), e.toString());
    }
  }

  private Plan planLocally(List<FileStatus> files, Query query) throws IOException {
    List<ListedFile> listed = new ArrayList<>();
    for (FileStatus file : files) {
      String path = file.getPath().toUri().getPath();
      Instant modified = Instant.ofEpochMilli(file.getModificationTime());
      listed.add(new ListedFile(path, file.getLen(), modified, "", false, Map.of()));
    }
    try (Table table = Table.of(listed)) {
      return filter.declare(table).plan(query.maxOpenFiles(1)).run();
    }
  }

  private Plan planThroughHadoop(List<FileStatus> files, Query query) throws IOException {
    try (HadoopTable table = HadoopTable.ofFiles(fileSystem, files)) {
      filter.declare(table.table());
      return table.plan(query.maxOpenFiles(4 * SAMPLE));
    }
  }

  /** For many small files, finding out where their stripes lie takes longer than it saves. */
  private Query query(Depth depth, List<FileStatus> files) {
    Query query = filter.query().depth(depth);
    long bytes = files.stream().mapToLong(FileStatus::getLen).sum();
    return files.size() > MANY_FILES && bytes / files.size() < SMALL_FILE_BYTES
        ? query
        : query.splits(RUNS);
  }

  /** Notes what {@code plan} leaves of each of its table's {@code files}, and closes it. */
  private void take(Plan plan, List<FileStatus> files) throws IOException {
    try (plan) {
      plan.index().problems().forEach(it -> LOG.warn("orcmeta finds the index damaged: {}", it));
      long[][] left = new long[files.size()][];
      Arrays.fill(left, NO_STRIPES);
      for (FilePlan file : plan.files()) {
        left[file.number()] = file.splits().isEmpty() ? null : ranges(file.splits());
      }
      for (int i = 0; i < left.length; i++) {
        stripes.put(files.get(i), left[i]);
      }
    }
  }

  private static long[] ranges(List<Split> splits) {
    return splits.stream()
        .map(Split::range)
        .flatMapToLong(it -> LongStream.of(it.offset(), it.offset() + it.length()))
        .toArray();
  }
}
