package io.orcmeta;

import java.nio.ByteBuffer;

/** Bytes for the library to read: part of an array or, if that is null, of a direct buffer. */
record Region(byte[] array, ByteBuffer direct, int offset, int length) {
  /** The remaining bytes of {@code buffer}, whose position is not moved. */
  static Region of(ByteBuffer buffer) {
    int length = buffer.remaining();
    if (buffer.isDirect()) {
      return new Region(null, accessible(buffer), buffer.position(), length);
    } else if (buffer.hasArray()) {
      return new Region(buffer.array(), null, buffer.arrayOffset() + buffer.position(), length);
    }
    byte[] copy = new byte[length];
    buffer.get(buffer.position(), copy);
    return new Region(copy, null, 0, length);
  }

  /** Throws if {@code direct} views a memory segment that is closed, which JNI does not notice. */
  static ByteBuffer accessible(ByteBuffer direct) {
    if (direct.hasRemaining()) {
      direct.get(direct.position());
    }
    return direct;
  }
}
