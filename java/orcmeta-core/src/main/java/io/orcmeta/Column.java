package io.orcmeta;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/** One node of a {@link Schema}'s type tree. */
public final class Column {
  private final Schema schema;
  private final int id;
  private final ColumnPage page;

  /**
   * What a geometry or geography declares.
   *
   * @param edgeAlgorithm a geography's, by ORC's number
   */
  public record Spatial(String coordinateSystem, int edgeAlgorithm) {}

  Column(Schema schema, int id, ColumnPage page) {
    this.schema = schema;
    this.id = id;
    this.page = page;
  }

  public int id() {
    return id;
  }

  public TypeKind kind() {
    return TypeKind.of(page.field(id, ColumnPage.KIND) & 0xff);
  }

  /** The field name; empty unless the parent is a struct. */
  public String name() {
    return page.name(id);
  }

  /** The field name as stored, which need not be UTF-8. */
  public byte[] nameBytes() {
    return page.nameBytes(id);
  }

  /** The length of {@link #nameBytes}. */
  public int nameLength() {
    return page.nameLength(id);
  }

  /** Empty for the root, and for a type that nothing refers to. */
  public Optional<Column> parent() {
    int parent = page.field(id, ColumnPage.PARENT);
    return parent < 0 ? Optional.empty() : Optional.of(schema.column(parent));
  }

  public List<Column> children() {
    return new IndexedList<>(
        hasLength() || kind() == TypeKind.DECIMAL ? 0 : page.extraCount(id),
        index -> schema.column(page.extra(id, index)));
  }

  /**
   * The child with this name: an exact match, or else the only one in another letter case. A list's
   * child is {@code _elem}, a map's are {@code _key} and {@code _value}, a union's are numbered.
   */
  public Column child(String name) throws OrcMetaException {
    return schema.column(schema.owner.call(at -> Native.schemaChild(at, id, name.getBytes(UTF_8))));
  }

  /** Of a char or varchar, in characters; otherwise 0. */
  public int maxLength() {
    return hasLength() ? page.extra(id, 0) : 0;
  }

  /** Of a decimal; otherwise 0. */
  public int precision() {
    return kind() == TypeKind.DECIMAL ? page.extra(id, 0) : 0;
  }

  /** Of a decimal; otherwise 0. */
  public int scale() {
    return kind() == TypeKind.DECIMAL ? page.extra(id, 1) : 0;
  }

  /** Whether it or an ancestor is encrypted, so that its plain statistics are of masked values. */
  public boolean isEncrypted() {
    return page.field(id, ColumnPage.KIND) >> 8 != 0;
  }

  /** Keys and values in file order. */
  public List<Map.Entry<String, String>> attributes() {
    return schema.details(id).attributes();
  }

  /** Its {@code iceberg.id} attribute. */
  public OptionalInt fieldId() {
    return schema.details(id).fieldId();
  }

  public Optional<Spatial> spatial() {
    return schema.details(id).spatial();
  }

  /**
   * Whether it is a struct whose fields are all {@code _colN}, and so match a table's by position.
   */
  public boolean isPositional() {
    return schema.owner.call(at -> Native.schemaIsPositional(at, id));
  }

  /** Such as {@code array<string>}. */
  public String typeString() {
    return new String(schema.owner.call(at -> Native.schemaTypeString(at, id)), UTF_8);
  }

  /** What {@link Schema#find} resolves to this column; empty for the root. */
  public String path() {
    return new String(schema.owner.call(at -> Native.schemaPath(at, id)), UTF_8);
  }

  private boolean hasLength() {
    return kind() == TypeKind.CHAR || kind() == TypeKind.VARCHAR;
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Column column && column.schema == schema && column.id == id;
  }

  @Override
  public int hashCode() {
    return id;
  }

  @Override
  public String toString() {
    return "Column[id=" + id + ", name=" + name() + ", kind=" + kind() + "]";
  }
}
