package io.orcmeta;

import java.util.AbstractList;
import java.util.Objects;
import java.util.RandomAccess;

/** Stripes in one array, each made into an object only when it is asked for. */
final class StripeList extends AbstractList<Stripe> implements RandomAccess {
  static final int WORDS = 6;

  private final long[] packed;
  private final int size;

  StripeList(long[] packed) {
    this.packed = packed;
    size = packed.length / WORDS;
  }

  @Override
  public int size() {
    return size;
  }

  @Override
  public Stripe get(int index) {
    return stripe(packed, Objects.checkIndex(index, size));
  }

  static Stripe stripe(long[] packed, int index) {
    int at = index * WORDS;
    return new Stripe(
        packed[at], packed[at + 1], packed[at + 2], packed[at + 3], packed[at + 4], packed[at + 5]);
  }
}
