package io.orcmeta.hadoop;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.io.UncheckedIOException;
import java.lang.reflect.Method;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.apache.hadoop.fs.ChecksumFileSystem;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.FilterFileSystem;
import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Options;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/** What differs among Hadoop's file systems, and among its releases from 3.3.0 on. */
final class FileSystems {
  /**
   * Hadoop 3.3.2 added the interface EtagSource, with getEtag. Before that, only the statuses of
   * S3A had an ETag, behind getETag.
   */
  private static final ClassValue<Optional<Method>> ETAG_GETTERS =
      new ClassValue<>() {
        @Override
        protected Optional<Method> computeValue(Class<?> status) {
          return Stream.<Class<?>>iterate(status, Objects::nonNull, Class::getSuperclass)
              .flatMap(type -> Stream.concat(Stream.of(type.getInterfaces()), Stream.of(type)))
              .filter(type -> type.getSimpleName().equals("EtagSource") || isOfS3a(type))
              .flatMap(type -> Stream.of(type.getMethods()))
              .filter(method -> method.getName().equalsIgnoreCase("getEtag"))
              .findFirst();
        }
      };

  private FileSystems() {}

  private static boolean isOfS3a(Class<?> type) {
    return type.getPackageName().equals("org.apache.hadoop.fs.s3a");
  }

  /** The ETag in {@code status}, or an empty string. */
  static String etagOf(FileStatus status) {
    Optional<Method> getter = ETAG_GETTERS.get(status.getClass());
    try {
      return getter.isEmpty() ? "" : Objects.toString(getter.get().invoke(status), "");
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException("cannot get the ETag of " + status.getPath(), e);
    }
  }

  /**
   * Whether a stream that was opened with {@code status} fails if the file has been replaced. S3A
   * promises that unless it is told not to. Other stores may ignore the status that they are given.
   */
  static boolean pinsReads(FileSystem fileSystem, FileStatus status) {
    return isOfS3a(fileSystem.getClass())
        && !etagOf(status).isEmpty()
        && Set.of("server", "client").contains(changeDetection(fileSystem, "mode", "server"))
        && changeDetection(fileSystem, "source", "etag").equals("etag");
  }

  private static String changeDetection(FileSystem fileSystem, String setting, String usual) {
    return fileSystem.getConf().getTrimmed("fs.s3a.change.detection." + setting, usual);
  }

  /** Whether others see an object only once it is whole. Renaming one there would copy it. */
  static boolean publishesOnClose(FileSystem fileSystem) {
    return isOfS3a(fileSystem.getClass());
  }

  static boolean isLocal(FileSystem fileSystem) {
    Class<?> type = fileSystem.getClass();
    return type == LocalFileSystem.class || type == RawLocalFileSystem.class;
  }

  /** {@code status} with its mode and group. For a local file, Hadoop would run ls to get them. */
  static FileStatus withMode(FileSystem fileSystem, FileStatus status) throws IOException {
    if (!isLocal(fileSystem)) {
      return status;
    }
    var local = java.nio.file.Path.of(status.getPath().toUri().getPath());
    PosixFileAttributes it = Files.readAttributes(local, PosixFileAttributes.class);
    FsPermission mode = FsPermission.valueOf("-" + PosixFilePermissions.toString(it.permissions()));
    return new FileStatus(0, false, 0, 0, 0, 0, mode, null, it.group().getName(), status.getPath());
  }

  /** The same files, without Hadoop's checksums in side files. */
  static FileSystem withoutChecksums(FileSystem fileSystem) {
    return fileSystem instanceof ChecksumFileSystem it ? it.getRawFileSystem() : fileSystem;
  }

  /** Hadoop cannot name the checksum file of a name with a colon, and then fails to open it. */
  static FileSystem ableToOpen(FileSystem fileSystem, Path path) {
    return path.getName().contains(":") ? withoutChecksums(fileSystem) : fileSystem;
  }

  /** As {@link Path#suffix}, which would take a name with a colon for a URI. */
  static Path withSuffix(Path path, String suffix) {
    URI uri = path.toUri();
    return new Path(uri.getScheme(), uri.getAuthority(), uri.getPath() + suffix);
  }

  /** Renames onto a file that may exist. HDFS does it in one step. */
  static void renameOver(FileSystem fileSystem, Path from, Path to) throws IOException {
    // Hadoop 3.3.0 offers this kind of rename only to subclasses.
    new FilterFileSystem(fileSystem) {
      void renameOver() throws IOException {
        rename(from, to, Options.Rename.OVERWRITE);
      }
    }.renameOver();
  }

  /** Waits for {@code future}, and throws its failure as it is. */
  static <T> T await(Future<T> future) throws IOException {
    try {
      return future.get();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting for the file system");
    } catch (ExecutionException e) {
      Throwable cause = e.getCause();
      if (cause instanceof UncheckedIOException it) {
        throw it.getCause();
      } else if (cause instanceof RuntimeException it) {
        throw it;
      } else if (cause instanceof Error it) {
        throw it;
      }
      throw cause instanceof IOException it ? it : new IOException(cause);
    }
  }
}
