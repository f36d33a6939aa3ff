package io.orcmeta.hadoop;

import io.orcmeta.IndexOptions;
import io.orcmeta.IndexReport;
import io.orcmeta.Job;
import io.orcmeta.ListedFile;
import io.orcmeta.Plan;
import io.orcmeta.Query;
import io.orcmeta.Table;
import java.io.IOException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * A table on any Hadoop file system, as one listing saw it. A job that has read a file which was
 * replaced since the listing fails with {@link io.orcmeta.OrcMetaException.Changed}.
 */
public final class HadoopTable implements AutoCloseable {
  private final FileSystem fileSystem;
  private final Map<String, HadoopFile> files;
  private final Table table;

  private HadoopTable(FileSystem fileSystem, Map<String, HadoopFile> files, Table table) {
    this.fileSystem = fileSystem;
    this.files = files;
    this.table = table;
  }

  /**
   * The table in {@code folder}, with its index in the usual place if it has one.
   *
   * @param listing the files beneath the folder, at any depth. Markers and hidden names are passed
   *     over, and a file whose {@code _flush_length} side file is listed ends where that says.
   * @throws IllegalArgumentException if the listing has a folder that may hold data
   */
  public static HadoopTable of(
      FileSystem fileSystem, Path folder, Collection<? extends FileStatus> listing)
      throws IOException {
    String root = fileSystem.makeQualified(folder).toString();
    Map<String, HadoopFile> files = new HashMap<>();
    List<ListedFile> listed = new ArrayList<>();
    List<ListedFile> folders = new ArrayList<>();
    for (HadoopFile file : HadoopFile.listed(fileSystem, listing)) {
      ListedFile it = file.asListed();
      (file.status().isDirectory() ? folders : listed).add(it);
      files.put(it.path(), file);
    }
    try (Table unlisted = new Table()) {
      if (unlisted.addListing(root, folders).size() > 0) {
        throw new IllegalArgumentException(
            unlisted.files().get(0).path() + " is a folder; list the files in it instead");
      }
    }
    Table table = new Table();
    try {
      return new HadoopTable(fileSystem, files, table.addListing(root, listed).index(root));
    } catch (IOException | RuntimeException e) {
      table.close();
      throw e;
    }
  }

  /**
   * The table of exactly these files, in their order, for an engine that has chosen them and that
   * handles partitions itself. Names and folders mean nothing here, and it has no index yet.
   */
  public static HadoopTable ofFiles(FileSystem fileSystem, List<? extends FileStatus> chosen)
      throws IOException {
    Map<String, HadoopFile> files = new HashMap<>();
    List<ListedFile> listed = new ArrayList<>();
    for (FileStatus status : chosen) {
      HadoopFile file = HadoopFile.listed(fileSystem, List.of(status)).get(0);
      ListedFile it = file.asListed().withPartition(Map.of());
      listed.add(it);
      files.put(it.path(), file);
    }
    return new HadoopTable(fileSystem, files, Table.of(listed));
  }

  /** The table itself, to give columns, a cache or another index folder. Add no files to it. */
  public Table table() {
    return table;
  }

  public Plan plan(Query query) throws IOException {
    return run(table.plan(query));
  }

  /**
   * Plans without opening a data file. If the index does not suffice there is no plan, and {@code
   * needed} gets the numbers of files that would have to be opened: not always all of them, and at
   * most {@link Query#maxOpenFiles}.
   */
  public Optional<Plan> planFromIndex(Query query, BitSet needed) throws IOException {
    return new HadoopStore(fileSystem, files, table).runOnIndex(table.plan(query), needed);
  }

  /** Builds the index or brings it up to date. Only those who may read every file can read it. */
  public IndexReport refreshIndex(IndexOptions options) throws IOException {
    return run(table.refreshIndex(options));
  }

  /** Does any job of {@link #table}, with up to 32 operations at once on shared daemon threads. */
  public <T> T run(Job<T> job) throws IOException {
    return run(job, HadoopStore.THREADS, HadoopStore.IN_FLIGHT);
  }

  /** The same, with up to {@code inFlight} tasks on {@code executor}. */
  public <T> T run(Job<T> job, Executor executor, int inFlight) throws IOException {
    return new HadoopStore(fileSystem, files, table).run(job, executor, inFlight);
  }

  @Override
  public void close() {
    table.close();
  }
}
