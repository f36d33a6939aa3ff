package io.orcmeta;

import java.util.Optional;

/** The size of a table of statistics, and the stripes that it covers unless it is of the file. */
record Extent(int columnCount, int size, Optional<Range> stripes) {
  static Extent unpack(byte[] packed) {
    Unpacker in = new Unpacker(packed);
    int columnCount = in.integer();
    int size = in.integer();
    if (!in.flag()) {
      return new Extent(columnCount, size, Optional.empty());
    }
    long first = in.number();
    return new Extent(columnCount, size, Optional.of(new Range(first, first + size)));
  }
}
