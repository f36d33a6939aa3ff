package io.orcmeta;

/**
 * A {@link Predicate} that the library has read and checked once, which saves doing so for each
 * file. That matters for one with hundreds of conditions or values.
 */
public final class PreparedPredicate extends Handle {
  PreparedPredicate(long address) {
    super(address);
  }

  /** The native memory that this holds. */
  public long memoryBytes() {
    return call(Native::predicateMemory);
  }
}
