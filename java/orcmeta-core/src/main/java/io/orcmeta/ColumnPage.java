package io.orcmeta;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.util.Arrays;

/** A copy of consecutive columns of a schema, as {@code schema.rs} packs them. */
final class ColumnPage {
  /** The 32-bit numbers of each column. */
  static final int KIND = 0, PARENT = 1, NAME_END = 2, EXTRAS_END = 3;

  private static final int RECORD_BYTES = 16;

  private final int firstId;
  private final ByteBuffer packed;
  private final int extrasAt;
  private final int namesAt;

  ColumnPage(int firstId, byte[] bytes) {
    this.firstId = firstId;
    packed = Unpacker.wrap(bytes);
    namesAt = packed.getInt(bytes.length - 2 * Integer.BYTES);
    extrasAt = packed.getInt(bytes.length - Integer.BYTES);
  }

  int field(int id, int field) {
    return packed.getInt((id - firstId) * RECORD_BYTES + field * Integer.BYTES);
  }

  int nameLength(int id) {
    return field(id, NAME_END) - start(id, NAME_END);
  }

  String name(int id) {
    return new String(packed.array(), namesAt + start(id, NAME_END), nameLength(id), UTF_8);
  }

  byte[] nameBytes(int id) {
    return Arrays.copyOfRange(
        packed.array(), namesAt + start(id, NAME_END), namesAt + field(id, NAME_END));
  }

  /** The extras are children, a length, or a precision and a scale. */
  int extraCount(int id) {
    return field(id, EXTRAS_END) - start(id, EXTRAS_END);
  }

  int extra(int id, int index) {
    return packed.getInt(extrasAt + (start(id, EXTRAS_END) + index) * Integer.BYTES);
  }

  /** Where a column's name or extras start, which is where those of the one before it end. */
  private int start(int id, int endField) {
    return id == firstId ? 0 : field(id - 1, endField);
  }
}
