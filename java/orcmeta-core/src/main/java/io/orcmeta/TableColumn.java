package io.orcmeta;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Serializable;

/**
 * What a table says of one of its columns, or of a field nested in one. Immutable: each method
 * returns a changed copy.
 */
public final class TableColumn implements Serializable {
  private static final long serialVersionUID = 1;

  /** An {@code orcmeta.v1.TableColumn}. */
  final byte[] encoded;

  private TableColumn(byte[] encoded) {
    this.encoded = encoded;
  }

  /** The column that predicates call {@code name}, which is a name or for a nested field a path. */
  public static TableColumn of(ColumnRef name) {
    return new TableColumn(new ProtoWriter().bytes(1, name.encoded).finish());
  }

  /** A top-level column and its {@link #type}. */
  public static TableColumn of(String name, String type) {
    return of(ColumnRef.name(name)).type(type);
  }

  /** The type that engines read it as, such as {@code bigint} or {@code decimal(12,2)}. */
  public TableColumn type(String type) {
    return with(new ProtoWriter().bytes(2, type.getBytes(UTF_8)));
  }

  /** Its Iceberg field id, by which it is found in every file that has such ids. */
  public TableColumn fieldId(int id) {
    int zigzag = id << 1 ^ id >> 31;
    return with(new ProtoWriter().varint(3, Integer.toUnsignedLong(zigzag)));
  }

  /** Its place among the top-level columns, from 0, for files without real names. */
  public TableColumn position(int position) {
    return with(new ProtoWriter().varint(4, ColumnRef.notNegative(position)));
  }

  /** Takes its values from partitions alone, even where a file has a column of this name. */
  public TableColumn partition() {
    return with(new ProtoWriter().varint(5, 1));
  }

  /**
   * Makes filters on it and its fields unknown in files where readers differ on what it holds: in
   * ACID files, where two fields have its name in different letter case, and where Spark's {@code
   * timestamp_ntz} is to be read as a timestamp.
   */
  public TableColumn cautious() {
    return with(new ProtoWriter().varint(6, 1));
  }

  private TableColumn with(ProtoWriter field) {
    return new TableColumn(new Packer().append(encoded).append(field.finish()).finish());
  }
}
