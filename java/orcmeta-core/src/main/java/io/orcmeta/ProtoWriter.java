package io.orcmeta;

import java.util.Arrays;

/**
 * Writes the few protobuf fields that {@code plan.proto} has, so the jar needs no runtime for it.
 */
final class ProtoWriter {
  private byte[] out = new byte[16];
  private int length;

  ProtoWriter varint(int field, long value) {
    return raw(field << 3).raw(value);
  }

  ProtoWriter fixed64(int field, long value) {
    return raw(field << 3 | 1).littleEndian(value, Long.BYTES);
  }

  ProtoWriter fixed32(int field, int value) {
    return raw(field << 3 | 5).littleEndian(value, Integer.BYTES);
  }

  ProtoWriter bytes(int field, byte[] value) {
    return bytes(field, value, value.length);
  }

  ProtoWriter message(int field, ProtoWriter message) {
    return bytes(field, message.out, message.length);
  }

  byte[] finish() {
    return Arrays.copyOf(out, length);
  }

  private ProtoWriter bytes(int field, byte[] value, int count) {
    raw(field << 3 | 2).raw(count).reserve(count);
    System.arraycopy(value, 0, out, length, count);
    length += count;
    return this;
  }

  private ProtoWriter raw(long value) {
    for (; value >>> 7 != 0; value >>>= 7) {
      littleEndian(value | 0x80, 1);
    }
    return littleEndian(value, 1);
  }

  private ProtoWriter littleEndian(long value, int bytes) {
    reserve(bytes);
    for (int i = 0; i < bytes; i++) {
      out[length++] = (byte) (value >>> 8 * i);
    }
    return this;
  }

  private void reserve(int more) {
    if (more > out.length - length) {
      out = Arrays.copyOf(out, Math.max(Math.addExact(length, more), 2 * length));
    }
  }
}
