package io.orcmeta.hadoop;

import static io.orcmeta.hadoop.FileSystems.etagOf;

import io.orcmeta.ContentVersion;
import io.orcmeta.ListedFile;
import io.orcmeta.OpenOptions;
import io.orcmeta.OrcMetaException;
import io.orcmeta.PositionalReader;
import io.orcmeta.Range;
import io.orcmeta.Source;
import io.orcmeta.Split;
import io.orcmeta.SplitOptions;
import io.orcmeta.Status;
import io.orcmeta.Table;
import io.orcmeta.Tail;
import io.orcmeta.TailCache;
import java.io.EOFException;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.AccessDeniedException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.hadoop.fs.FSDataInputStream;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;

/**
 * One version of an ORC file on any Hadoop file system. Neither it nor its tails hold a stream
 * open, and a read after the file was replaced fails with {@link OrcMetaException.Changed}.
 */
public final class HadoopFile {
  /** Ends the name of the side file in which a streaming writer says how much has been flushed. */
  public static final String FLUSH_LENGTH_SUFFIX = "_flush_length";

  private static final String FLUSHED = "flushed:";

  private final FileSystem fileSystem;
  private final FileStatus status;
  private final OptionalLong flushed;

  private HadoopFile(FileSystem fileSystem, FileStatus status, OptionalLong flushed) {
    this.fileSystem = fileSystem;
    this.status = status;
    this.flushed = flushed;
  }

  /** The file as it is now, up to the last length in its side file if it has one. */
  public static HadoopFile of(FileSystem fileSystem, Path path) throws IOException {
    // In this order, a writer that finishes meanwhile cannot leave us with a length from before.
    OptionalLong flushed = flushedLength(fileSystem, path);
    return new HadoopFile(fileSystem, requireFile(fileSystem.getFileStatus(path)), flushed);
  }

  /** The file as {@code status} saw it, which saves a request. Its side file is looked for. */
  public static HadoopFile of(FileSystem fileSystem, FileStatus status) throws IOException {
    return new HadoopFile(
        fileSystem, requireFile(status), flushedLength(fileSystem, status.getPath()));
  }

  private static FileStatus requireFile(FileStatus status) throws FileNotFoundException {
    if (status.isDirectory()) {
      throw new FileNotFoundException(status.getPath() + " is a directory");
    }
    return status;
  }

  /**
   * One file for each status, as {@code listing} saw it. Only the side files that are in the
   * listing are read, so this usually takes no request.
   */
  public static List<HadoopFile> listed(
      FileSystem fileSystem, Collection<? extends FileStatus> listing) throws IOException {
    Set<Path> sides = new HashSet<>();
    for (FileStatus status : listing) {
      if (status.getPath().getName().endsWith(FLUSH_LENGTH_SUFFIX)) {
        sides.add(status.getPath());
      }
    }
    List<HadoopFile> files = new ArrayList<>(listing.size());
    for (FileStatus status : listing) {
      Path path = status.getPath();
      boolean isOpen = !sides.isEmpty() && sides.contains(sideFileOf(path));
      files.add(
          isOpen ? of(fileSystem, path) : new HadoopFile(fileSystem, status, OptionalLong.empty()));
    }
    return files;
  }

  public Path path() {
    return status.getPath();
  }

  /** The logical length. */
  public long length() {
    return flushed.orElse(status.getLen());
  }

  /**
   * Names this version by its length, modification time and ETag, for {@link SplitOptions#version}.
   */
  public String version() {
    return flushed.isPresent() ? FLUSHED + length() : versionOf(status);
  }

  public Tail open() throws IOException {
    return open(OpenOptions.DEFAULTS);
  }

  public Tail open(OpenOptions options) throws IOException {
    OpenOptions bounded = flushed.isPresent() ? options.length(length()) : options;
    return isLocal()
        ? Tail.open(localPath(), bounded)
        : Tail.open(Source.of(new Reads(), length()), bounded);
  }

  /** Opens through {@code cache}. A file that is still being written is not kept. */
  public Tail open(TailCache cache) throws IOException {
    if (flushed.isPresent()) {
      return open(cache.openOptions());
    }
    return isLocal()
        ? cache.open(localPath())
        : cache.open(path().toString(), version(), this::open);
  }

  FileStatus status() {
    return status;
  }

  /** A growing file's version says so, which lets a worker accept that it has become longer. */
  ListedFile asListed() {
    Instant modified = Instant.ofEpochMilli(status.getModificationTime());
    String etag = flushed.isPresent() ? version() + ":" + modified : etagOf(status);
    return new ListedFile(path().toString(), length(), modified, etag, flushed.isPresent(), null);
  }

  /** The file of {@code split} as it is now. */
  static HadoopFile of(FileSystem fileSystem, Path path, Split split) throws IOException {
    long length = split.contentVersion().fileLength();
    FileStatus status = fileSystem.getFileStatus(path);
    boolean mayGrow = split.version().startsWith(FLUSHED) || status.getLen() != length;
    return new HadoopFile(
        fileSystem, status, mayGrow ? OptionalLong.of(length) : OptionalLong.empty());
  }

  /**
   * The serialized tail of {@code split}. Fails with {@link OrcMetaException.Changed} unless all
   * that it was planned on is unchanged in this file.
   */
  byte[] fileTail(Split split) throws IOException {
    String version = split.version();
    if (version.equals(asListed().version())) {
      return split.fileTail(version);
    } else if (isLocal()) {
      return split.fileTail(localPath());
    } else if (version.equals(versionOf(status))) {
      return split.fileTail(version);
    }
    try (Tail now = reopen(version)) {
      return split.fileTail(now);
    }
  }

  /** The table of {@code split}, which {@link #fileTail} has accepted. */
  Table tableOf(Split split) throws IOException {
    return isLocal() && split.version().isEmpty()
        ? Table.of(localPath(), split)
        : Table.of(new ListedFile(path().toString(), length(), null, split.version()), split);
  }

  byte[] read(Range range) throws IOException {
    try (FSDataInputStream in = openStream()) {
      return read(in, range);
    } catch (IOException e) {
      throw explained(e);
    }
  }

  /** An object store that is given the status need not ask for it again. */
  private FSDataInputStream openStream() throws IOException {
    var opening = FileSystems.ableToOpen(fileSystem, path()).openFile(path());
    opening.opt("fs.option.openfile.read.policy", "random");
    // S3A before Hadoop 3.3.5 knows the policy only by this name.
    opening.opt("fs.s3a.experimental.input.fadvise", "random");
    if (flushed.isEmpty()) {
      opening.withFileStatus(status);
    }
    return FileSystems.await(opening.build());
  }

  /** Each store has its own exception for a replaced file, so its status is asked instead. */
  private IOException explained(IOException failure) {
    try {
      boolean isChanged = failure instanceof EOFException || flushed.isEmpty() && hasOtherStatus();
      return isChanged ? changed(failure) : failure;
    } catch (IOException e) {
      return failure;
    }
  }

  static byte[] read(FSDataInputStream in, Range range) throws IOException {
    byte[] bytes = new byte[Math.toIntExact(range.length())];
    in.readFully(range.start(), bytes);
    return bytes;
  }

  /** Fails if the file was replaced, unless it is growing or its reads were pinned to an ETag. */
  void requireSameStatus() throws IOException {
    if (flushed.isEmpty() && !FileSystems.pinsReads(fileSystem, status) && hasOtherStatus()) {
      throw changed(null);
    }
  }

  /** An ETag decides alone, since a listing may give times more finely than a status does. */
  private boolean hasOtherStatus() throws IOException {
    FileStatus now = fileSystem.getFileStatus(path());
    boolean haveEtags = !etagOf(status).isEmpty() && !etagOf(now).isEmpty();
    // Spark's listings drop the ETag, and S3 gives a single object's time in whole seconds.
    long unit = etagOf(now).isEmpty() ? 1 : 1000;
    return now.getLen() != status.getLen()
        || (haveEtags
            ? !etagOf(now).equals(etagOf(status))
            : now.getModificationTime() / unit != status.getModificationTime() / unit);
  }

  /**
   * Fails with {@link OrcMetaException.Changed} unless the file at {@code path} is one that had
   * this {@link #version} and content, and ends in the bytes {@code stored} if there are any. Where
   * its status cannot tell, its tail is read and compared.
   */
  static void requireUnchanged(
      FileSystem fileSystem, Path path, String version, ContentVersion content, byte[] stored)
      throws IOException {
    FileStatus status = fileSystem.getFileStatus(path);
    HadoopFile file = new HadoopFile(fileSystem, status, OptionalLong.of(content.fileLength()));
    if (!file.isLocal() && version.equals(versionOf(file.status))) {
      return;
    }
    try (Tail now = file.reopen(version)) {
      if (!now.contentVersion().equals(content)
          || stored.length > 0 && !Arrays.equals(stored, now.storedBytes(true))) {
        throw file.changed(null);
      }
    }
  }

  /** Opens a file that was whole ORC under {@code version}, so that any damage means a change. */
  private Tail reopen(String version) throws IOException {
    if (status.getLen() != length() && !version.startsWith(FLUSHED)) {
      throw changed(null);
    }
    try {
      return open();
    } catch (OrcMetaException.Malformed | OrcMetaException.Unsupported | EOFException e) {
      throw changed(e);
    }
  }

  /**
   * The library tells a local file's generations apart far more finely than Hadoop's status can.
   */
  private boolean isLocal() {
    return FileSystems.isLocal(fileSystem);
  }

  private java.nio.file.Path localPath() {
    return java.nio.file.Path.of(path().toUri().getPath());
  }

  private OrcMetaException changed(Exception cause) {
    OrcMetaException changed =
        OrcMetaException.of(Status.CHANGED, path() + " has been modified or replaced");
    changed.initCause(cause);
    return changed;
  }

  private static String versionOf(FileStatus status) {
    return status.getLen() + ":" + status.getModificationTime() + ":" + etagOf(status);
  }

  private static Path sideFileOf(Path path) {
    return FileSystems.withSuffix(path, FLUSH_LENGTH_SUFFIX);
  }

  private static OptionalLong flushedLength(FileSystem fileSystem, Path path) throws IOException {
    Path side = sideFileOf(path);
    // It is read to its end, because HDFS does not report the whole length of an open file.
    try (InputStream in = FileSystems.ableToOpen(fileSystem, side).open(side)) {
      byte[] values = in.readAllBytes();
      int count = values.length / Long.BYTES;
      long last = count == 0 ? 0 : ByteBuffer.wrap(values).getLong((count - 1) * Long.BYTES);
      if (last < 0) {
        throw OrcMetaException.of(Status.BAD_OFFSET, side + " holds the length " + last);
      }
      return OptionalLong.of(last);
    } catch (FileNotFoundException | AccessDeniedException e) {
      // S3 denies access to a missing object unless the caller may also list the bucket.
      return OptionalLong.empty();
    }
  }

  /** The reads of one tail. Each opens the file, and makes sure that it is the same one. */
  private final class Reads implements PositionalReader {
    private static final int WITNESS_BYTES = 4096;

    /** The end of a growing file's footer, which stands in for its ever-changing status. */
    private byte[] witness;

    @Override
    public synchronized void readFully(long position, byte[] buffer, int offset, int length)
        throws IOException {
      try (FSDataInputStream in = openStream()) {
        in.readFully(position, buffer, offset, length);
        if (flushed.isPresent()) {
          compareWitness(in);
        }
      } catch (IOException e) {
        throw explained(e);
      }
      requireSameStatus();
    }

    private void compareWitness(FSDataInputStream in) throws IOException {
      byte[] now = new byte[(int) Math.min(WITNESS_BYTES, length())];
      in.readFully(length() - now.length, now);
      if (witness != null && !Arrays.equals(witness, now)) {
        throw changed(null);
      }
      witness = now;
    }
  }
}
