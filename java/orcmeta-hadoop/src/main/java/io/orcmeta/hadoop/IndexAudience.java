package io.orcmeta.hadoop;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.fs.CommonPathCapabilities;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.permission.FsAction;
import org.apache.hadoop.fs.permission.FsPermission;

/**
 * Who may read an index on a file system with permissions. It holds real values, so only those who
 * may read every file that it describes: everyone, one group, or else its owner alone.
 */
final class IndexAudience {
  static final FsPermission OWNER = new FsPermission((short) 0600);

  private final FileSystem store;
  private final boolean hasPermissions;
  private boolean isEveryone;
  private String group;

  /** Finds the readers of {@code files}, for an index in {@code folder} of {@code store}. */
  IndexAudience(FileSystem fileSystem, List<FileStatus> files, FileSystem store, Path folder)
      throws IOException {
    this.store = store;
    hasPermissions = hasPermissions(store, folder);
    isEveryone = hasPermissions && !files.isEmpty();
    isEveryone = isEveryone && hasPermissions(fileSystem, files.get(0).getPath());
    // The folders above the index guard it as they guard the files.
    Set<Path> seen = new HashSet<>();
    for (Path above = folder; above != null; above = above.getParent()) {
      seen.add(above);
    }
    for (int at = 0; at < files.size() && (isEveryone || group != null); at++) {
      try {
        narrow(FileSystems.withMode(fileSystem, files.get(at)), FsAction.READ);
        Path above = files.get(at).getPath().getParent();
        for (; above != null && seen.add(above); above = above.getParent()) {
          narrow(
              FileSystems.withMode(fileSystem, fileSystem.getFileStatus(above)), FsAction.EXECUTE);
        }
      } catch (FileNotFoundException | NoSuchFileException removed) {
        // Who could read it is no longer known, until the next refresh drops it.
        isEveryone = false;
        group = null;
      }
    }
    if (hasPermissions && !isEveryone) {
      closeOlderObjects(folder);
    }
  }

  private static boolean hasPermissions(FileSystem fileSystem, Path path) throws IOException {
    return fileSystem.hasPathCapability(path, CommonPathCapabilities.FS_PERMISSIONS);
  }

  /** An access control list may shut out anyone, whatever the mode says. */
  private void narrow(FileStatus status, FsAction needed) {
    FsPermission mode = status.getPermission();
    boolean admitsGroup = !status.hasAcl() && mode.getGroupAction().implies(needed);
    if (!admitsGroup || !mode.getOtherAction().implies(needed)) {
      boolean isSameGroup = isEveryone || status.getGroup().equals(group);
      group = admitsGroup && isSameGroup ? status.getGroup() : null;
      isEveryone = false;
    }
  }

  /** They may describe files that have since been closed to others. */
  private void closeOlderObjects(Path folder) throws IOException {
    for (FileStatus older : store.listStatus(folder, path -> path.getName().endsWith(".segment"))) {
      short mode = older.getPermission().toShort();
      short allowed = (short) (mode & modeFor(older));
      if (mode != allowed) {
        store.setPermission(older.getPath(), new FsPermission(allowed));
      }
    }
  }

  /** Opens a new object, which so far only its owner can read, to the audience. */
  void admit(Path object) throws IOException {
    if (isEveryone || group != null) {
      store.setPermission(object, new FsPermission(modeFor(store.getFileStatus(object))));
    }
  }

  private short modeFor(FileStatus object) {
    return (short) (isEveryone ? 0644 : object.getGroup().equals(group) ? 0640 : 0600);
  }
}
