package io.orcmeta.spark;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Lists of objects as byte arrays, which is how they travel in RDDs. A session may use Kryo, which
 * copes neither with records nor with Hadoop's statuses.
 */
final class Batches {
  private Batches() {}

  /** Cuts {@code items} into {@code count} runs of nearly one size, or fewer if they run out. */
  static List<byte[]> cut(List<? extends Serializable> items, int count) {
    List<byte[]> batches = new ArrayList<>();
    long size = items.size();
    for (long at = 0, runs = Math.min(size, count); at < runs; at++) {
      batches.add(pack(items.subList((int) (at * size / runs), (int) ((at + 1) * size / runs))));
    }
    return batches;
  }

  static byte[] pack(List<? extends Serializable> items) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
      out.writeObject(new ArrayList<>(items));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  static <T> List<T> unpack(byte[] batch, Class<T> type) {
    try (ObjectInputStream in = new ObjectInputStream(new ByteArrayInputStream(batch))) {
      return ((List<?>) in.readObject()).stream().map(type::cast).toList();
    } catch (IOException | ClassNotFoundException e) {
      throw new IllegalStateException("the driver and the executors have different classes", e);
    }
  }
}
