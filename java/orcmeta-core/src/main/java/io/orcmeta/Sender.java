package io.orcmeta;

import java.io.IOException;
import java.nio.BufferOverflowException;
import java.nio.ByteBuffer;
import java.nio.ReadOnlyBufferException;
import java.util.List;
import java.util.Objects;

/** Cuts one payload into chunk messages, any of which can be made at any time. */
public final class Sender extends Handle {
  private final Transfer transfer;
  private final List<Range> wanted;
  private final int maxChunkBytes;
  private final long memoryBytes;

  /** Takes chunks, and may keep them. */
  @FunctionalInterface
  public interface ChunkConsumer {
    void accept(long index, byte[] message) throws IOException;
  }

  Sender(long address) {
    super(address);
    Unpacker in = new Unpacker(call(Native::senderDescribe));
    transfer = new Transfer(in);
    wanted = in.list(Unpacker::range);
    maxChunkBytes = in.integer();
    memoryBytes = in.number();
  }

  /** Starts a transfer, reading all of {@code source} once to hash it. */
  public static Sender of(Source source, SenderOptions options) throws IOException {
    return new Sender(source.lend(at -> Native.senderNew(at, null, options.packed)));
  }

  /**
   * Continues the transfer of {@code cursor}.
   *
   * @throws OrcMetaException.Changed unless {@code source} has the same bytes
   */
  public static Sender resume(Source source, ChunkCursor cursor, SenderOptions options)
      throws IOException {
    return new Sender(source.lend(at -> Native.senderNew(at, cursor.encoded, options.packed)));
  }

  public Transfer transfer() {
    return transfer;
  }

  public long chunkCount() {
    return transfer.chunkCount();
  }

  /** The chunks to send: all, or those that the cursor of a resumed transfer asked for. */
  public List<Range> wanted() {
    return wanted;
  }

  /** No chunk of this transfer is longer. */
  public int maxChunkBytes() {
    return maxChunkBytes;
  }

  /** Chunk {@code index}, as an encoded {@code orcmeta.v1.Chunk}. */
  public byte[] chunk(long index) throws IOException {
    return call(at -> Native.senderChunk(at, checked(index)));
  }

  /**
   * Puts chunk {@code index} at the position of {@code out}, and moves that past it. It is made in
   * place in a direct buffer, so one such buffer serves any transfer without a copy.
   *
   * @throws BufferOverflowException if fewer than {@link #maxChunkBytes} remain
   */
  public void chunkInto(long index, ByteBuffer out) throws IOException {
    int start = out.position();
    int room = out.remaining();
    if (out.isReadOnly()) {
      throw new ReadOnlyBufferException();
    } else if (room < maxChunkBytes) {
      throw new BufferOverflowException();
    } else if (out.isDirect()) {
      Region.accessible(out);
      out.position(
          start + call(at -> Native.senderChunkInto(at, checked(index), out, start, room)));
    } else {
      out.put(chunk(index));
    }
  }

  /**
   * Hands over each wanted chunk, in order and on this thread. The first exception ends the call.
   */
  public void send(ChunkConsumer consumer) throws IOException {
    Native.Callback deliver = consumer::accept;
    run(at -> Native.senderSend(at, deliver));
  }

  /** A cursor for the wanted chunks from index {@code next} on. */
  public ChunkCursor cursor(long next) {
    return new ChunkCursor(
        new Unpacker(call(at -> Native.senderCursor(at, Math.toIntExact(next)))));
  }

  /** A new sender of just the chunks that {@code request} asks for, without hashing again. */
  public Sender answer(ChunkCursor request) throws OrcMetaException {
    return new Sender(call(at -> Native.senderAnswer(at, request.encoded)));
  }

  /** The native memory that this holds, without its source. */
  public long memoryBytes() {
    return memoryBytes;
  }

  private int checked(long index) {
    return Math.toIntExact(Objects.checkIndex(index, chunkCount()));
  }
}
