package io.orcmeta;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Collectors;

/**
 * A file's columns. Column 0 is the root, and a child's id is above its parent's.
 *
 * <p>Kinds, names, parents, children and sizes are copied to the Java heap in one step and outlive
 * the tail or view that they came from. Look-ups, type strings, paths and attributes ask the
 * library, so they need it open.
 */
public final class Schema {
  private static final int HEADER_BYTES = 8;
  private static final int RECORD_BYTES = 24;

  final Handle owner;
  private final ByteBuffer packed;
  private final int size;
  private final int childrenAt;
  private final int namesAt;
  private volatile Map<Integer, Details> details;

  /** The 32-bit numbers that {@code schema.rs} packs for each column. */
  static final int KIND = 0, PARENT = 1, NAME_END = 2, CHILDREN_END = 3, SIZE = 4, SCALE = 5;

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
    packed = Unpacker.wrap(owner.call(Native::schemaColumns));
    size = packed.getInt(0);
    childrenAt = HEADER_BYTES + size * RECORD_BYTES;
    namesAt = childrenAt + packed.getInt(4) * Integer.BYTES;
  }

  /** The number of columns, the root included. */
  public int size() {
    return size;
  }

  public Column column(int id) {
    return new Column(this, Objects.checkIndex(id, size));
  }

  public Column root() {
    return column(0);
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

  int field(int id, int field) {
    return packed.getInt(HEADER_BYTES + id * RECORD_BYTES + field * Integer.BYTES);
  }

  /** Where a column's name or children start, which is where those of the one before it end. */
  int start(int id, int endField) {
    return id == 0 ? 0 : field(id - 1, endField);
  }

  int child(int index) {
    return packed.getInt(childrenAt + index * Integer.BYTES);
  }

  String name(int start, int length) {
    return new String(packed.array(), namesAt + start, length, UTF_8);
  }

  byte[] nameBytes(int start, int length) {
    return Arrays.copyOfRange(packed.array(), namesAt + start, namesAt + start + length);
  }

  Details details(int id) {
    if (details == null) {
      details =
          new Unpacker(owner.call(Native::schemaDetails))
              .list(in -> Map.entry(in.integer(), Details.unpack(in))).stream()
                  .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
    }
    return details.getOrDefault(id, Details.NONE);
  }
}
