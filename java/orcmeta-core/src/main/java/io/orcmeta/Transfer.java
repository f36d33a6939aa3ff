package io.orcmeta;

import java.util.Arrays;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The description of one transfer, as each of its chunks carries it. */
public final class Transfer {
  private final byte[] messageId;
  private final String digest;
  private final long payloadSize;
  private final long chunkSize;
  private final long chunkCount;
  private final byte[] contentVersion;
  private final List<Map.Entry<String, byte[]>> attributes;

  Transfer(Unpacker in) {
    messageId = in.bytes();
    digest = HexFormat.of().formatHex(in.bytes());
    payloadSize = in.number();
    chunkSize = in.number();
    chunkCount = in.number();
    contentVersion = in.bytes();
    attributes = in.pairs();
  }

  public byte[] messageId() {
    return messageId.clone();
  }

  /** In hexadecimal. It covers the payload, its chunk size, content version and attributes. */
  public String digest() {
    return digest;
  }

  public long payloadSize() {
    return payloadSize;
  }

  /** The payload bytes in every chunk but the last. */
  public long chunkSize() {
    return chunkSize;
  }

  /** At least 1, even for an empty payload. */
  public long chunkCount() {
    return chunkCount;
  }

  /** What the sender called the content; empty if it did not say. */
  public byte[] contentVersion() {
    return contentVersion.clone();
  }

  /** A copy of the attributes, in the order in which they were set. */
  public Map<String, byte[]> attributes() {
    Map<String, byte[]> copy = new LinkedHashMap<>();
    attributes.forEach(pair -> copy.putIfAbsent(pair.getKey(), pair.getValue().clone()));
    return copy;
  }

  public Optional<byte[]> attribute(String name) {
    return attributes.stream()
        .filter(pair -> pair.getKey().equals(name))
        .findFirst()
        .map(pair -> pair.getValue().clone());
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Transfer that
        && Arrays.equals(messageId, that.messageId)
        && digest.equals(that.digest);
  }

  @Override
  public int hashCode() {
    return 31 * Arrays.hashCode(messageId) + digest.hashCode();
  }

  @Override
  public String toString() {
    return "Transfer[id=%s, bytes=%s, chunks=%s]"
        .formatted(HexFormat.of().formatHex(messageId), payloadSize, chunkCount);
  }
}
