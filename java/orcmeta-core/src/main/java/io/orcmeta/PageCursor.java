package io.orcmeta;

import java.io.Serializable;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.Optional;

/** Where a page starts. Any process that sees the same content continues from it, and checks it. */
public final class PageCursor implements Serializable {
  private static final long serialVersionUID = 1;

  /** Asks for the first page. Its encoding is empty. */
  public static final PageCursor START = new PageCursor(new byte[0]);

  final byte[] encoded;

  private PageCursor(byte[] encoded) {
    this.encoded = encoded;
  }

  public static PageCursor of(byte[] encoded) {
    return new PageCursor(encoded.clone());
  }

  /** Takes over the library's array, which is null after the last page. */
  static Optional<PageCursor> ofNullable(byte[] encoded) {
    return encoded == null ? Optional.empty() : Optional.of(new PageCursor(encoded));
  }

  public byte[] encode() {
    return encoded.clone();
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof PageCursor that && Arrays.equals(encoded, that.encoded);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(encoded);
  }

  @Override
  public String toString() {
    return "PageCursor[" + HexFormat.of().formatHex(encoded) + "]";
  }
}
