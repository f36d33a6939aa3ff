package io.orcmeta;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.AbstractList;
import java.util.Objects;
import java.util.RandomAccess;

/** Stripes in one array, each made into an object only when it is asked for. */
final class StripeList extends AbstractList<Stripe> implements RandomAccess {
  static final int STRIPE_BYTES = 48;

  /** A loop over these takes half as long as one over a {@code ByteBuffer}. */
  private static final VarHandle LONGS =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.nativeOrder());

  private final byte[] packed;
  private final int size;

  StripeList(byte[] packed) {
    this.packed = packed;
    size = packed.length / STRIPE_BYTES;
  }

  @Override
  public int size() {
    return size;
  }

  @Override
  public Stripe get(int index) {
    return stripe(packed, Objects.checkIndex(index, size));
  }

  static Stripe stripe(byte[] packed, int index) {
    int at = index * STRIPE_BYTES;
    return new Stripe(
        (long) LONGS.get(packed, at),
        (long) LONGS.get(packed, at + 8),
        (long) LONGS.get(packed, at + 16),
        (long) LONGS.get(packed, at + 24),
        (long) LONGS.get(packed, at + 32),
        (long) LONGS.get(packed, at + 40));
  }
}
