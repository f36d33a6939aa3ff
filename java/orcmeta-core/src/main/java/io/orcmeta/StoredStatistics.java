package io.orcmeta;

import java.util.List;
import java.util.Optional;

/**
 * The statistics of chosen columns exactly as stored, over a run of stripes or for the file. They
 * are for dumps: never plan on them. The table lies in native memory.
 */
public final class StoredStatistics extends Handle {
  private final Extent extent;

  StoredStatistics(long address) {
    super(address);
    extent = Extent.unpack(call(Native::storedExtent));
  }

  public int columnCount() {
    return extent.columnCount();
  }

  /** The entries in each column. */
  public int size() {
    return extent.size();
  }

  /** The stripes covered; empty for the statistics of the file. */
  public Optional<Range> stripes() {
    return extent.stripes();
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
