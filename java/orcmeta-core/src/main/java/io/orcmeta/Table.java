package io.orcmeta;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/**
 * The files to plan on, and what is known of their columns. A single file is a table of one file,
 * and so is a split on its worker. Plans name files by their places in {@link #files}.
 *
 * <p>The methods that change a table return it. Jobs and plans keep the table as it was when they
 * began, and outlive it.
 */
public final class Table extends Handle {
  /** A listing crosses to the library in parts of about this size. */
  private static final int PART_BYTES = 4 << 20;

  /** A table with no files yet. */
  public Table() {
    super(() -> Native.tableNew());
  }

  /** A new table of what {@link #add(Path)} finds. */
  public static Table of(Path local) throws IOException {
    return filled(table -> table.add(local));
  }

  /** A new table of exactly these files. */
  public static Table of(Collection<ListedFile> files) throws IOException {
    return filled(table -> table.add(files));
  }

  /** A new table of one file, whose tail is open. It is read through that tail's source. */
  public static Table of(Tail tail) throws IOException {
    ListedFile file = new ListedFile("", tail.summary().fileLength(), null, "");
    return filled(table -> table.add(file, tail));
  }

  /**
   * A new table of the rows of {@code split}, with the columns and partition values that it was
   * planned with. Plans fail with {@link OrcMetaException.Changed} unless it is still valid.
   *
   * @param now the split's file as it is now
   */
  public static Table of(ListedFile now, Split split) throws IOException {
    return filled(table -> table.add(List.of(now)).narrowTo(split));
  }

  /** The same, for a split that was planned on a local file. */
  public static Table of(Path local, Split split) throws IOException {
    return filled(table -> table.add(local).narrowTo(split));
  }

  private static Table filled(Filler filler) throws IOException {
    Table table = new Table();
    try {
      filler.fill(table);
      return table;
    } catch (IOException | RuntimeException e) {
      table.close();
      throw e;
    }
  }

  private interface Filler {
    void fill(Table table) throws IOException;
  }

  private void narrowTo(Split split) throws OrcMetaException {
    run(at -> Native.tableSetSplit(at, split.encode()));
  }

  /**
   * Adds a local file, or all data files under a local folder. The library reads those itself. The
   * index of the first folder is used, unless another or none has been chosen.
   */
  public synchronized Table add(Path local) throws OrcMetaException {
    run(at -> Native.tableAddLocal(at, Packer.path(local)));
    return this;
  }

  /** Adds exactly these files, in their order. */
  public Table add(Collection<ListedFile> files) throws OrcMetaException {
    return addInParts(files, null);
  }

  /**
   * Adds the data files among all that a listing of {@code folder} found. Markers, and whatever has
   * a hidden name beneath that folder, are passed over.
   */
  public Table addListing(String folder, Collection<ListedFile> found) throws OrcMetaException {
    return addInParts(found, folder.getBytes(UTF_8));
  }

  private synchronized Table addInParts(Collection<ListedFile> files, byte[] folder)
      throws OrcMetaException {
    for (var rest = files.iterator(); rest.hasNext(); ) {
      Packer part = new Packer();
      while (rest.hasNext() && part.size() < PART_BYTES) {
        rest.next().pack(part);
      }
      run(at -> Native.tableAdd(at, part.finish(), folder));
    }
    return this;
  }

  /** Adds a file whose tail is open already. The table keeps the tail, which may be closed. */
  public synchronized Table add(ListedFile file, Tail tail) throws OrcMetaException {
    int number = size();
    tail.run(
        open -> {
          add(List.of(file));
          run(at -> Native.tableSetTail(at, number, open));
        });
    return this;
  }

  /** Declares columns. Any other that a query names is merged from the files. */
  public synchronized Table columns(Collection<TableColumn> columns) throws OrcMetaException {
    Packer packed = new Packer().number(columns.size());
    columns.forEach(column -> packed.bytes(column.encoded));
    run(at -> Native.tableAddColumns(at, packed.finish()));
    return this;
  }

  /** Whether columns with a position are found by it in every file, whatever it calls them. */
  public synchronized Table byPosition(boolean byPosition) {
    run(at -> Native.tableSetByPosition(at, byPosition));
    return this;
  }

  /**
   * Uses the index in the usual place, {@code tableFolder/_orcmeta}, if there is one.
   *
   * @param tableFolder spelled as the paths of the table's files begin
   */
  public synchronized Table index(String tableFolder) {
    run(at -> Native.tableSetIndex(at, tableFolder.getBytes(UTF_8), null));
    return this;
  }

  /** The same, for an index in any other folder. */
  public synchronized Table index(String tableFolder, String indexFolder) {
    run(at -> Native.tableSetIndex(at, tableFolder.getBytes(UTF_8), indexFolder.getBytes(UTF_8)));
    return this;
  }

  /** Plans from the files alone, even those of a folder that is added later. */
  public synchronized Table withoutIndex() {
    run(at -> Native.tableSetIndex(at, null, null));
    return this;
  }

  /** The folder in which plans look for an index. */
  public synchronized Optional<String> indexFolder() {
    return Optional.ofNullable(call(Native::indexFolder)).map(path -> new String(path, UTF_8));
  }

  /** How tails are opened, unless there is a cache, which has options of its own. */
  public synchronized Table options(OpenOptions options) {
    run(at -> Native.tableSetOptions(at, options.packed));
    return this;
  }

  /** Keeps tails, and what planning reads inside stripes, for the next plan. */
  public synchronized Table cache(TailCache cache) {
    run(at -> cache.run(it -> Native.tableSetCache(at, it)));
    return this;
  }

  /** The number of files. */
  public synchronized int size() {
    return call(Native::tableSize).intValue();
  }

  /** A copy of the listing. */
  public synchronized List<ListedFile> files() {
    return Unpacker.pages(start -> call(at -> Native.tableFiles(at, start)), ListedFile::unpack);
  }

  /**
   * Starts planning. The job fails with a file's path if that file cannot be read, and with {@link
   * OrcMetaException.NotFound} if the query names a column that no file has.
   */
  public synchronized Job<Plan> plan(Query query) throws OrcMetaException {
    Objects.requireNonNull(query, "query");
    long job = call(at -> query.lend(it -> Native.tablePlan(at, it)));
    return new Job<>(job, in -> new Plan(in.number()));
  }

  /**
   * Starts building the table's {@link #index}, or bringing it up to date. Only new and changed
   * files are read. The job may be abandoned at any time, and several may run at once.
   */
  public synchronized Job<IndexReport> refreshIndex(IndexOptions options) throws OrcMetaException {
    return new Job<>(call(at -> Native.indexRefresh(at, options.packed)), IndexReport::unpack);
  }

  /**
   * Starts finding the files that a refresh would read, by their places in {@link #files}. Other
   * machines can then share them among calls of {@link #buildIndexPart}.
   */
  public synchronized Job<List<Integer>> unindexedFiles(IndexOptions options)
      throws OrcMetaException {
    long job = call(at -> Native.indexMissing(at, options.packed));
    return new Job<>(job, in -> in.list(Unpacker::integer));
  }

  /**
   * Starts indexing this table's files as one part of a larger table. Plans use the part only after
   * {@link #joinIndex}, which must follow within {@link IndexOptions#keepUnused}.
   */
  public synchronized Job<IndexPart> buildIndexPart(IndexOptions options) throws OrcMetaException {
    long job = call(at -> Native.indexBuild(at, options.packed));
    return new Job<>(job, in -> new IndexPart(in.bytes(), IndexReport.unpack(in)));
  }

  /**
   * Starts a refresh of the whole table's index that reads no data file. It takes new and changed
   * files from {@code parts}, which were built for the index's folder with equal options.
   */
  public synchronized Job<IndexReport> joinIndex(Collection<IndexPart> parts, IndexOptions options)
      throws OrcMetaException {
    Packer packed = new Packer().number(parts.size());
    parts.forEach(part -> packed.bytes(part.encoded()));
    List<IndexReport> reports = parts.stream().map(IndexPart::report).toList();
    long job = call(at -> Native.indexJoin(at, packed.finish(), options.packed));
    return new Job<>(job, in -> IndexReport.unpack(in).including(reports));
  }
}
