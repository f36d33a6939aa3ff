package io.orcmeta;

import java.nio.ByteBuffer;

/**
 * One column's trusted statistics: an entry for each stripe that was asked for, or a single one for
 * the file. It is an immutable copy that outlives what it came from, unless {@link
 * Statistics#forEachColumn} lends it.
 */
public final class ColumnStatistics {
  private static final ValueKind[] KINDS = ValueKind.values();
  private static final Nulls[] NULLS = Nulls.values();

  /** The 32-bit numbers that {@code statistics.rs} packs for each column. */
  private static final int ID = 0,
      KIND = 1,
      SCALE = 2,
      COUNT = 3,
      MIN = 4,
      MAX = 5,
      SUM = 6,
      MARKS = 7;

  private static final int HEADER_BYTES = 32;

  /** It follows the marks of the count, minimum, maximum and sum. */
  private static final int NULLS_MARK = 4;

  final Cells cells;
  final ByteBuffer strings;
  private final int headerAt;

  ColumnStatistics(Cells cells, int index, ByteBuffer strings) {
    this.cells = cells;
    this.strings = strings;
    headerAt = index * HEADER_BYTES;
  }

  static boolean hasStrings(Cells cells, int index) {
    return new ColumnStatistics(cells, index, null).kind() == ValueKind.STRING;
  }

  /** The column's id in the schema. */
  public int id() {
    return header(ID);
  }

  public ValueKind kind() {
    return KINDS[header(KIND)];
  }

  /** The number of entries. Index 0 is the first stripe that was asked for. */
  public int size() {
    return cells.size;
  }

  /** The values that are not null. */
  public Values count() {
    return values(ValueKind.INTEGER, COUNT);
  }

  public Values min() {
    return values(boundKind(), MIN);
  }

  public Values max() {
    return values(boundKind(), MAX);
  }

  public Values sum() {
    ValueKind kind = kind();
    boolean ownKind = kind == ValueKind.DOUBLE || kind == ValueKind.DECIMAL;
    return values(ownKind ? kind : ValueKind.INTEGER, SUM);
  }

  public Nulls nulls(int index) {
    return NULLS[cells.mark(header(MARKS) + NULLS_MARK, index)];
  }

  int scale() {
    return header(SCALE);
  }

  private ValueKind boundKind() {
    ValueKind kind = kind();
    return kind == ValueKind.BOOLEAN || kind == ValueKind.COLLECTION ? ValueKind.INTEGER : kind;
  }

  private Values values(ValueKind kind, int field) {
    return new Values(this, kind, header(field), header(MARKS) + field - COUNT);
  }

  private int header(int field) {
    return cells.headers.getInt(headerAt + field * Integer.BYTES);
  }
}
