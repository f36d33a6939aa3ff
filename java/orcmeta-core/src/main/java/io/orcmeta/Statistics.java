package io.orcmeta;

import java.nio.ByteBuffer;
import java.util.Objects;
import java.util.function.Consumer;

/**
 * Trusted statistics of chosen columns, over a run of stripes or for the file. The table lies in
 * native memory: {@link #forEachColumn} reads it there, and {@link #column} copies from it.
 */
public final class Statistics extends StatisticsTable {
  /** How far to copy ahead for a caller that goes through the columns in order. */
  private static final int RUN_BYTES = 32 << 10;

  private volatile Run run = new Run(0, 0, null);
  private volatile ByteBuffer strings;

  private record Run(int start, int end, Cells cells) {}

  Statistics(long address) {
    super(address, Native::statisticsExtent);
  }

  /** A copy of the column at {@code position} in the order they were asked for. */
  public ColumnStatistics column(int position) throws OrcMetaException {
    Objects.checkIndex(position, columnCount());
    Run current = run;
    if (position < current.start || position >= current.end || isClosed()) {
      int budget = position == current.end ? RUN_BYTES : 0;
      byte[] packed = call(at -> Native.statisticsCopy(at, position, budget));
      Cells cells = new Cells(size(), packed);
      int count = cells.headers.getInt(packed.length - Integer.BYTES);
      run = current = new Run(position, position + count, cells);
    }
    int index = position - current.start;
    if (strings == null && ColumnStatistics.hasStrings(current.cells, index)) {
      strings = ByteBuffer.wrap(call(Native::statisticsStrings));
    }
    return new ColumnStatistics(current.cells, index, strings);
  }

  /**
   * Visits every column in order, without copying any. The columns and their {@link Values} can be
   * read on this thread until this call returns, and throw {@link IllegalStateException} otherwise.
   */
  public void forEachColumn(Consumer<ColumnStatistics> visitor) throws OrcMetaException {
    run(
        at -> {
          ByteBuffer none = ByteBuffer.allocate(0);
          ByteBuffer[] lent = {none, none, none};
          byte[] headers = Native.statisticsLend(at, lent);
          Cells cells = new Cells(size(), headers, lent[0], lent[1]);
          try {
            for (int position = 0; position < columnCount(); position++) {
              visitor.accept(new ColumnStatistics(cells, position, lent[2]));
            }
          } finally {
            // No call here, since one could overflow the stack and leave the loan open.
            cells.borrower = null;
          }
        });
  }

  /**
   * Exports a copy as a record batch through the Arrow C Data Interface, with a row for each stripe
   * or one for the file, and a struct for each column. Importing it, as Arrow's {@code
   * Data.importVectorSchemaRoot} does, takes it over.
   *
   * <p>The addresses must be those of an empty {@code ArrowArray} and an empty {@code ArrowSchema}
   * struct, as their {@code memoryAddress()} gives them; any other number may crash the JVM.
   *
   * @param schema that of the file, which gives the names and the types
   */
  public void exportArrow(Schema schema, long arrayAddress, long schemaAddress)
      throws OrcMetaException {
    run(
        table ->
            schema.owner.run(
                owner -> Native.statisticsExportArrow(table, owner, arrayAddress, schemaAddress)));
  }

  /** The native memory that this holds. */
  public long memoryBytes() {
    return call(Native::statisticsMemory);
  }
}
