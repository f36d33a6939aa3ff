package io.orcmeta;

import java.util.Optional;

/** Chosen columns in native memory, with an entry for each stripe of a run or one for the file. */
public abstract sealed class StatisticsTable extends Handle permits Statistics, StoredStatistics {
  private final int columnCount;
  private final int size;
  private final Range stripes;

  StatisticsTable(long address, Call<byte[], RuntimeException> extent) {
    super(address);
    Unpacker in = new Unpacker(call(extent));
    columnCount = in.integer();
    size = in.integer();
    stripes = in.flag() ? in.range() : null;
  }

  public final int columnCount() {
    return columnCount;
  }

  /** The entries in each column. */
  public final int size() {
    return size;
  }

  /** The stripes covered; empty for the statistics of the file. */
  public final Optional<Range> stripes() {
    return Optional.ofNullable(stripes);
  }
}
