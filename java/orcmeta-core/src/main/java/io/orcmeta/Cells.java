package io.orcmeta;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Objects;

/**
 * The memory behind some {@link ColumnStatistics}, as {@code statistics.rs} lays it out: a copy, or
 * the library's own on loan.
 */
final class Cells {
  private static final int MARKS_BYTES = 5;

  final int size;
  final ByteBuffer headers;
  final ByteBuffer values;
  private final ByteBuffer marks;
  private final boolean lent;

  // Only the borrower can find itself here, and it is the borrower that ends the loan. So no thread
  // passes the check and reads afterwards, though the check is a plain read that loops can hoist.
  Thread borrower;

  /** A copy. */
  Cells(int size, byte[] packed) {
    this.size = size;
    headers = values = marks = Unpacker.wrap(packed);
    lent = false;
  }

  /** A loan to this thread. */
  Cells(int size, byte[] headers, ByteBuffer values, ByteBuffer marks) {
    this.size = size;
    this.headers = Unpacker.wrap(headers);
    this.values = values.order(ByteOrder.nativeOrder());
    this.marks = marks;
    lent = true;
    borrower = Thread.currentThread();
  }

  /** Entry {@code index} of the marks from {@code start}. A value is read only after its mark. */
  int mark(int start, int index) {
    if (lent && borrower != Thread.currentThread()) {
      throw new IllegalStateException(
          "a column from forEachColumn is valid only during that call, on its thread; column()"
              + " gives a copy");
    }
    return marks.get(start + Objects.checkIndex(index, size) * MARKS_BYTES);
  }
}
