package io.orcmeta;

import java.io.IOException;
import java.util.Optional;

/** Makes the pages of one view. It keeps what it has decoded for the pages that follow. */
public final class Pager extends Handle {
  Pager(long address) {
    super(address);
  }

  /** The next {@code orcmeta.v1.Page}, in at most {@code maxBytes}; empty after the last. */
  public synchronized Optional<Page> next(int maxBytes) throws IOException {
    byte[] message = call(at -> Native.pagerNext(at, maxBytes));
    return message == null
        ? Optional.empty()
        : Optional.of(new Page(message, PageCursor.ofNullable(call(Native::pagerCursor))));
  }

  /** The native memory that this holds, without its tail. */
  public synchronized long memoryBytes() {
    return call(Native::pagerMemory);
  }
}
