package io.orcmeta.hadoop;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.orcmeta.Handle;
import io.orcmeta.Job;
import io.orcmeta.Operation;
import io.orcmeta.OrcMetaException;
import io.orcmeta.Table;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.ByteBuffer;
import java.security.PrivilegedAction;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.security.UserGroupInformation;

/** Does the operations of one job on a Hadoop file system. */
final class HadoopStore implements Job.Store {
  static final int IN_FLIGHT = 32;

  /** A thread is started when none is idle, and ends after a minute without work. */
  static final Executor THREADS =
      Executors.newCachedThreadPool(
          task -> {
            Thread thread = new Thread(task, "orcmeta-io");
            thread.setDaemon(true);
            return thread;
          });

  private final FileSystem fileSystem;
  private final Map<String, HadoopFile> files;
  private final Table table;
  private final Set<HadoopFile> read = ConcurrentHashMap.newKeySet();
  private IndexAudience audience;

  /** The keys of {@code files} are the paths in the listing of {@code table}. */
  HadoopStore(FileSystem fileSystem, Map<String, HadoopFile> files, Table table) {
    this.fileSystem = fileSystem;
    this.files = files;
    this.table = table;
  }

  /** Does {@code job}, and then makes sure that the files that it has read are the listed ones. */
  <T> T run(Job<T> job, Executor threads, int inFlight) throws IOException {
    T result;
    Executor executor = asCurrentUser(threads);
    try {
      result = job.run(this, executor, inFlight);
    } catch (OrcMetaException.Malformed | OrcMetaException.Unsupported e) {
      // A file that was replaced looks damaged where its old tail should be.
      requireUnchanged(executor, inFlight);
      throw e;
    }
    // An index believes an entry only while a listing shows the old file, so it needs no check.
    if (result instanceof Handle plan) {
      try {
        requireUnchanged(executor, inFlight);
      } catch (IOException | RuntimeException e) {
        plan.close();
        throw e;
      }
    }
    return result;
  }

  /** Does {@code job} until it wants data files, whose numbers it then adds to {@code needed}. */
  <T> Optional<T> runOnIndex(Job<T> job, BitSet needed) throws IOException {
    try (job) {
      Executor executor = asCurrentUser(THREADS);
      Job.AsyncStore store =
          operation -> {
            CompletableFuture<ByteBuffer> answer = new CompletableFuture<>();
            try {
              if (operation.file().isPresent()) {
                needed.set(operation.file().getAsInt());
                job.next(Integer.MAX_VALUE).forEach(other -> other.file().ifPresent(needed::set));
                answer.cancel(false);
              } else {
                answer.completeAsync(() -> performUnchecked(operation), executor);
              }
            } catch (IOException e) {
              answer.completeExceptionally(e);
            }
            return answer;
          };
      return Optional.of(job.run(store, IN_FLIGHT));
    } catch (OrcMetaException e) {
      if (needed.isEmpty()) {
        throw e;
      }
      return Optional.empty();
    }
  }

  private ByteBuffer performUnchecked(Operation operation) {
    try {
      return perform(operation);
    } catch (IOException e) {
      throw new CompletionException(e);
    }
  }

  /** A pooled thread would otherwise act as whichever user it was started for. */
  private static Executor asCurrentUser(Executor threads) throws IOException {
    UserGroupInformation user = UserGroupInformation.getCurrentUser();
    return task ->
        threads.execute(
            () ->
                user.doAs(
                    (PrivilegedAction<Void>)
                        () -> {
                          task.run();
                          return null;
                        }));
  }

  /** One look at each file after all of its reads costs less than one after each read. */
  private void requireUnchanged(Executor executor, int inFlight) throws IOException {
    Deque<CompletableFuture<Void>> checks = new ArrayDeque<>();
    for (HadoopFile file : read) {
      if (checks.size() == inFlight) {
        FileSystems.await(checks.remove());
      }
      checks.add(CompletableFuture.runAsync(() -> requireUnchanged(file), executor));
    }
    for (CompletableFuture<Void> check : checks) {
      FileSystems.await(check);
    }
  }

  private static void requireUnchanged(HadoopFile file) {
    try {
      file.requireSameStatus();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public ByteBuffer perform(Operation operation) throws IOException {
    if (operation.file().isPresent()) {
      HadoopFile file = files.get(operation.path());
      read.add(file);
      return ByteBuffer.wrap(file.read(operation.range()));
    }
    Path path = new Path(operation.path());
    FileSystem store = indexStore(path);
    return ByteBuffer.wrap(
        switch (operation.kind()) {
          case READ -> {
            try (FSDataInputStream in = store.open(path)) {
              yield HadoopFile.read(in, operation.range());
            }
          }
          case READ_ALL -> {
            try (InputStream in = store.open(path)) {
              yield in.readNBytes((int) Math.min(operation.range().end(), Integer.MAX_VALUE));
            }
          }
          case WRITE -> {
            replace(store, path, operation.content().array());
            yield new byte[0];
          }
          case DELETE -> {
            store.delete(path, false);
            yield new byte[0];
          }
          case LIST -> {
            StringBuilder names = new StringBuilder();
            for (FileStatus status : store.listStatus(path)) {
              names.append(status.getPath().getName()).append('\n');
            }
            yield names.toString().getBytes(UTF_8);
          }
        });
  }

  /**
   * An index may lie on another file system than its table. It has checksums of its own, and
   * Hadoop's side files would be stale once another program had refreshed it.
   */
  private FileSystem indexStore(Path path) throws IOException {
    URI uri = path.toUri();
    URI own = fileSystem.getUri();
    boolean isOwn =
        uri.getScheme() == null
            || uri.getScheme().equals(own.getScheme())
                && Objects.equals(uri.getAuthority(), own.getAuthority());
    FileSystem store = isOwn ? fileSystem : path.getFileSystem(fileSystem.getConf());
    return FileSystems.withoutChecksums(store);
  }

  /** Where a part could be seen, writes under a name that a later refresh removes, and renames. */
  private void replace(FileSystem store, Path path, byte[] content) throws IOException {
    if (FileSystems.publishesOnClose(store)) {
      try (OutputStream out = store.create(path, true)) {
        out.write(content);
      }
      return;
    }
    String number = UUID.randomUUID().toString().replace("-", "");
    Path temporary = new Path(path.getParent(), "_" + number + ".partial");
    try (OutputStream out =
        store.createFile(temporary).permission(IndexAudience.OWNER).recursive().build()) {
      out.write(content);
    }
    audience(store, store.makeQualified(path.getParent())).admit(temporary);
    FileSystems.renameOver(store, temporary, path);
  }

  private synchronized IndexAudience audience(FileSystem store, Path folder) throws IOException {
    if (audience == null) {
      var statuses = table.files().stream().map(it -> files.get(it.path()).status()).toList();
      audience = new IndexAudience(fileSystem, statuses, store, folder);
    }
    return audience;
  }
}
