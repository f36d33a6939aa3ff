package io.orcmeta;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.util.NoSuchElementException;
import java.util.Optional;

/**
 * One statistic of one column, with a value for each stripe. A typed getter throws {@link
 * NoSuchElementException} where the value is not known, so that nobody mistakes it for zero, and
 * {@link IllegalStateException} if the values are of another kind.
 */
public final class Values {
  private static final Mark[] MARKS = Mark.values();

  private final ColumnStatistics column;
  private final Cells cells;
  private final ValueKind kind;
  private final int valuesAt;
  private final int marksAt;

  Values(ColumnStatistics column, ValueKind kind, int valuesAt, int marksAt) {
    this.column = column;
    cells = column.cells;
    this.kind = kind;
    this.valuesAt = valuesAt;
    this.marksAt = marksAt;
  }

  public Mark mark(int index) {
    return MARKS[cells.mark(marksAt, index)];
  }

  public boolean isKnown(int index) {
    return cells.mark(marksAt, index) != 0;
  }

  /** A count, an integer, a length, a boolean as 0 or 1, or a date as days since 1970-01-01. */
  public long getLong(int index) {
    return word(kind == ValueKind.DATE ? kind : ValueKind.INTEGER, index, 8, 0);
  }

  public double getDouble(int index) {
    return Double.longBitsToDouble(word(ValueKind.DOUBLE, index, 8, 0));
  }

  public BigDecimal getDecimal(int index) {
    long low = word(ValueKind.DECIMAL, index, 16, 0);
    return Unpacker.decimal(low, word(ValueKind.DECIMAL, index, 16, 8), column.scale());
  }

  public LocalDate getDate(int index) {
    return LocalDate.ofEpochDay(word(ValueKind.DATE, index, 8, 0));
  }

  /** A wall-clock time is given as if it were in UTC. */
  public Instant getInstant(int index) {
    long seconds = word(ValueKind.TIMESTAMP, index, 16, 0);
    return Instant.ofEpochSecond(seconds, word(ValueKind.TIMESTAMP, index, 16, 8));
  }

  /** A string's bytes. They order as unsigned, which is not the order of {@link String}. */
  public byte[] getBytes(int index) {
    int at = locate(ValueKind.STRING, index, 8);
    byte[] bytes = new byte[cells.values.getInt(at + Integer.BYTES)];
    column.strings.get(cells.values.getInt(at), bytes);
    return bytes;
  }

  /** For display: a bound that was cut short need not be valid UTF-8. */
  public String getString(int index) {
    return new String(getBytes(index), UTF_8);
  }

  /**
   * The value, if it is known, as a {@link Long}, {@link Double}, {@link BigDecimal}, {@link
   * LocalDate}, {@link Instant} or {@code byte[]}.
   */
  public Optional<Object> get(int index) {
    if (!isKnown(index)) {
      return Optional.empty();
    }
    return Optional.of(
        switch (kind) {
          case DOUBLE -> getDouble(index);
          case DECIMAL -> getDecimal(index);
          case DATE -> getDate(index);
          case TIMESTAMP -> getInstant(index);
          case STRING -> getBytes(index);
          default -> getLong(index);
        });
  }

  private long word(ValueKind wanted, int index, int width, int offset) {
    return cells.values.getLong(locate(wanted, index, width) + offset);
  }

  private int locate(ValueKind wanted, int index, int width) {
    if (!isKnown(index) || kind != wanted) {
      throw refusal(wanted, index);
    }
    return valuesAt + index * width;
  }

  private RuntimeException refusal(ValueKind wanted, int index) {
    return isKnown(index)
        ? new IllegalStateException("these values are " + kind + ", not " + wanted)
        : new NoSuchElementException("column " + column.id() + " has no known value at " + index);
  }
}
