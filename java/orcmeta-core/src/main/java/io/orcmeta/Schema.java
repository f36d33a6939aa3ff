package io.orcmeta;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Collectors;

/**
 * A file's columns. Column 0 is the root, and a child's id is above its parent's.
 *
 * <p>It needs the tail or joiner that it came from open, and copies only the parts that are read. A
 * {@link Column}'s id, kind, name and sizes stay readable after that is closed.
 */
public final class Schema {
  private static final int PAGE_COLUMNS = 256;

  final Handle owner;
  private final int size;

  // They are immutable, so a race at worst copies one twice.
  private final ColumnPage[] pages;
  private volatile Map<Integer, Details> details;

  record Details(
      List<Map.Entry<String, String>> attributes,
      OptionalInt fieldId,
      Optional<Column.Spatial> spatial) {
    static final Details NONE = new Details(List.of(), OptionalInt.empty(), Optional.empty());

    static Details unpack(Unpacker in) {
      return new Details(
          in.list(pair -> Map.entry(pair.text(), pair.text())),
          in.optionalInteger(),
          in.optional(it -> new Column.Spatial(it.text(), it.integer())));
    }
  }

  Schema(Handle owner) throws OrcMetaException {
    this.owner = owner;
    size = owner.call(Native::schemaSize);
    pages = new ColumnPage[(size - 1) / PAGE_COLUMNS + 1];
  }

  /** The number of columns, the root included. */
  public int size() {
    return size;
  }

  public Column column(int id) {
    int number = Objects.checkIndex(id, size) / PAGE_COLUMNS;
    ColumnPage page = pages[number];
    return new Column(this, id, page == null || owner.isClosed() ? copyPage(number) : page);
  }

  public Column root() {
    return column(0);
  }

  /**
   * Exports the type of a column, or with 0 the whole schema, through the Arrow C Data Interface.
   * The export does not need this schema open. Importing it, as Arrow's {@code Data.importSchema}
   * does, releases it.
   *
   * @param address that of an empty {@code ArrowSchema} struct, as its {@code memoryAddress()}
   *     gives it; any other number may crash the JVM
   */
  public void exportArrow(int column, long address) throws OrcMetaException {
    owner.run(at -> Native.schemaExportArrow(at, Objects.checkIndex(column, size), address));
  }

  /** Every column, by id. */
  public List<Column> columns() {
    return new IndexedList<>(size, this::column);
  }

  /**
   * The column at a dotted path from the root, such as {@code address.city} or {@code tags._elem}.
   * Backticks enclose a name that holds dots. Letter case counts only where it tells fields apart.
   */
  public Column find(String path) throws OrcMetaException {
    return column(owner.call(at -> Native.schemaFind(at, path.getBytes(UTF_8))));
  }

  /** The column whose {@code iceberg.id} attribute is {@code fieldId}. */
  public Column findFieldId(int fieldId) throws OrcMetaException {
    return column(owner.call(at -> Native.schemaFindFieldId(at, fieldId)));
  }

  /** Such as {@code struct<id:bigint>}, as ORC Java spells it; empty if there are no types. */
  public String typeString() {
    return size == 0 ? "" : root().typeString();
  }

  /** Whether this is a transactional file of Hive's, with the user's columns under {@code row}. */
  public boolean isAcid() {
    return owner.call(Native::schemaIsAcid);
  }

  private ColumnPage copyPage(int number) {
    int start = number * PAGE_COLUMNS;
    byte[] packed = owner.call(at -> Native.schemaColumns(at, start, PAGE_COLUMNS));
    return pages[number] = new ColumnPage(start, packed);
  }

  Details details(int id) {
    if (details == null || owner.isClosed()) {
      details =
          new Unpacker(owner.call(Native::schemaDetails))
              .list(in -> Map.entry(in.integer(), Details.unpack(in))).stream()
                  .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
    }
    return details.getOrDefault(id, Details.NONE);
  }
}
