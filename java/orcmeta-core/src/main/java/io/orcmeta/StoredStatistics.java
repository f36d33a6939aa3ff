package io.orcmeta;

import java.util.List;
import java.util.Optional;

/**
 * The statistics of chosen columns exactly as stored, over a run of stripes or for the file. They
 * are for dumps: never plan on them. The table lies in native memory.
 */
public final class StoredStatistics extends StatisticsTable {

  StoredStatistics(long address) {
    super(address, Native::storedExtent);
  }

  /** The id in the schema of the column at each position. */
  public int[] columnIds() {
    return call(Native::storedColumnIds);
  }

  /** A copy of the entries of the column at {@code position}, each empty if the file has none. */
  public List<Optional<StoredEntry>> column(int position) throws OrcMetaException {
    return column(position, 0, size());
  }

  /** The same, for at most {@code max} entries from index {@code start}. */
  public List<Optional<StoredEntry>> column(int position, int start, int max)
      throws OrcMetaException {
    byte[] packed = call(at -> Native.storedEntries(at, position, start, max));
    return new IndexedList<>(new Unpacker(packed).integer(), index -> entry(packed, index));
  }

  /** The native memory that this holds. */
  public long memoryBytes() {
    return call(Native::storedMemory);
  }

  private static Optional<StoredEntry> entry(byte[] packed, int index) {
    int start = new Unpacker(packed, (1 + index) * Long.BYTES).integer();
    return new StoredEntryReader(new Unpacker(packed, start)).entry();
  }
}
