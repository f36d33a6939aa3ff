package io.orcmeta.spark;

import io.orcmeta.hadoop.HadoopFile;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * A file or folder that a listing has found.
 *
 * @param statuses its own, and then that of its side file if the listing had one
 * @param isNamed whether it was found by its name, so that no side file has been looked for
 * @param error why it cannot be listed, or null
 */
record Entry(List<FileStatus> statuses, boolean isNamed, String error) implements Serializable {
  /** What is at {@code name}, or else what matches it as a glob. Finding nothing is an error. */
  static List<Entry> named(String name, Configuration hadoop) {
    Path path = new Path(name);
    try {
      FileSystem fileSystem = path.getFileSystem(hadoop);
      try {
        return List.of(named(fileSystem.getFileStatus(path)));
      } catch (FileNotFoundException absent) {
        List<Entry> matches = matching(fileSystem, fileSystem.makeQualified(path));
        if (matches.isEmpty()) {
          throw absent;
        }
        return matches;
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
  }

  static Entry named(FileStatus status) {
    return new Entry(List.of(status), true, null);
  }

  /** From its first wildcard on, a glob passes over the same names as a listing does. */
  private static List<Entry> matching(FileSystem fileSystem, Path glob) throws IOException {
    Path fixed = glob;
    for (Path above = glob; above != null; above = above.getParent()) {
      fixed = above.getName().matches(".*[*?\\[{].*") ? above.getParent() : fixed;
    }
    int depth = fixed.depth();
    FileStatus[] matches = depth < glob.depth() ? fileSystem.globStatus(glob) : null;
    return Stream.of(matches == null ? new FileStatus[0] : matches)
        .filter(
            match ->
                Stream.iterate(match.getPath(), above -> above.depth() > depth, Path::getParent)
                    .allMatch(above -> isData(above.getName())))
        .distinct()
        .map(Entry::named)
        .toList();
  }

  Path path() {
    return statuses.get(0).getPath();
  }

  boolean isFolder() {
    return error == null && statuses.get(0).isDirectory();
  }

  /** The file as it was listed. */
  HadoopFile file(FileSystem fileSystem) throws IOException {
    return isNamed
        ? HadoopFile.of(fileSystem, statuses.get(0))
        : HadoopFile.listed(fileSystem, statuses).get(0);
  }

  /** Itself, or all that is beneath it. */
  List<Entry> files(Configuration hadoop) {
    List<Entry> files = new ArrayList<>();
    for (Deque<Entry> rest = new ArrayDeque<>(List.of(this)); !rest.isEmpty(); ) {
      for (Entry entry : rest.pop().expand(hadoop)) {
        (entry.isFolder() ? rest : files).add(entry);
      }
    }
    return files;
  }

  /** Itself, or what is directly in it. */
  List<Entry> expand(Configuration hadoop) {
    if (!isFolder()) {
      return List.of(this);
    }
    Map<String, FileStatus> byName = new HashMap<>();
    try {
      for (FileStatus status : path().getFileSystem(hadoop).listStatus(path())) {
        byName.put(status.getPath().getName(), status);
      }
    } catch (IOException e) {
      return List.of(new Entry(statuses, isNamed, e.toString()));
    }
    List<Entry> entries = new ArrayList<>();
    for (String name : byName.keySet().stream().filter(Entry::isData).sorted().toList()) {
      FileStatus own = byName.get(name);
      FileStatus side = byName.get(name + HadoopFile.FLUSH_LENGTH_SUFFIX);
      entries.add(new Entry(side == null ? List.of(own) : List.of(own, side), false, null));
    }
    return entries;
  }

  /** Hadoop's hidden names and side files are not data, but a partition such as _day=1 is. */
  private static boolean isData(String name) {
    boolean hidden = name.startsWith(".") || name.startsWith("_") && !name.contains("=");
    boolean checksum = name.endsWith(".crc") && !name.contains("=");
    boolean marker = name.endsWith(HadoopFile.FLUSH_LENGTH_SUFFIX) || name.endsWith("_$folder$");
    return !hidden && !checksum && !marker;
  }
}
