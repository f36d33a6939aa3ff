package io.orcmeta;

/** A part of a tail to send as pages. Where a method takes column ids, null stands for all. */
public final class View {
  private final int kind;
  private final long start;
  private final long max;
  private final boolean stored;
  final int[] columns;

  private View(int kind, long start, long max, boolean stored, int[] columns) {
    this.kind = kind;
    this.start = start;
    this.max = max;
    this.stored = stored;
    this.columns = columns;
  }

  public static View summary() {
    return whole(0, null);
  }

  public static View schema() {
    return whole(1, null);
  }

  public static View stripes() {
    return whole(2, null);
  }

  public static View fileStatistics(int[] columns) {
    return whole(3, columns);
  }

  public static View stripeStatistics(int[] columns) {
    return whole(4, columns);
  }

  public static View userMetadata() {
    return whole(5, null);
  }

  /** At most {@code max} of its stripes or user metadata items, from {@code start}. */
  public View range(long start, long max) {
    return new View(kind, start, max, stored, columns);
  }

  /** Its statistics as the file has them, not in their trusted form. */
  public View stored() {
    return new View(kind, start, max, true, columns);
  }

  byte[] packed() {
    return new Packer().number(kind).number(start).number(max).number(stored ? 1 : 0).finish();
  }

  private static View whole(int kind, int[] columns) {
    return new View(kind, 0, Long.MAX_VALUE, false, columns == null ? null : columns.clone());
  }
}
