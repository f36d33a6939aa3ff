package io.orcmeta.hadoop;

import io.orcmeta.Fetched;
import io.orcmeta.Range;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.orc.CompressionKind;
import org.apache.orc.DataReader;
import org.apache.orc.OrcProto;
import org.apache.orc.Reader;
import org.apache.orc.StripeInformation;
import org.apache.orc.impl.BufferChunk;
import org.apache.orc.impl.BufferChunkList;
import org.apache.orc.impl.InStream;
import org.apache.orc.impl.OrcCodecPool;

/** Serves ORC Java the bytes that a plan has fetched. The readers of all its stripes share one. */
final class FetchedData implements DataReader {
  private final Fetched fetched;
  private final List<Range> reads;
  private final CompressionKind codec;
  private final InStream.StreamOptions compression;

  FetchedData(Fetched fetched, List<Range> reads, Reader reader) {
    this.fetched = fetched;
    this.reads = reads;
    codec = reader.getCompressionKind();
    compression =
        InStream.options()
            .withCodec(OrcCodecPool.getCodec(codec))
            .withBufferSize(reader.getCompressionSize());
  }

  /** The bytes that were not planned stay zero. They are never decoded. */
  private ByteBuffer bytes(long start, int length) {
    byte[] bytes = new byte[length];
    for (Range read : reads) {
      long from = Math.max(start, read.start());
      long to = Math.min(start + length, read.end());
      if (from < to) {
        fetched.read(from, bytes, (int) (from - start), (int) (to - from));
      }
    }
    return ByteBuffer.wrap(bytes);
  }

  /**
   * ORC Java throws if it loads the indexes of a column with a Bloom filter and has no search
   * argument. So the filters are given the one kind of index stream that it passes over.
   */
  @Override
  public OrcProto.StripeFooter readStripeFooter(StripeInformation stripe) throws IOException {
    int length = Math.toIntExact(stripe.getFooterLength());
    ByteBuffer stored = bytes(stripe.getOffset() + stripe.getLength() - length, length);
    InStream in = InStream.create("footer", new BufferChunk(stored, 0), 0, length, compression);
    // No class of protobuf may be named here, because Spark's ORC has them in another package.
    var footer = OrcProto.StripeFooter.parseFrom(in).toBuilder();
    for (OrcProto.Stream.Builder stream : footer.getStreamsBuilderList()) {
      if (stream.getKind() == OrcProto.Stream.Kind.BLOOM_FILTER
          || stream.getKind() == OrcProto.Stream.Kind.BLOOM_FILTER_UTF8) {
        stream.setKind(OrcProto.Stream.Kind.DICTIONARY_COUNT);
      }
    }
    return footer.build();
  }

  /**
   * ORC Java can seek to the very end of a chunk only if no other is linked after it, and a group
   * of nulls may start there. No stream spans a gap, so the links are cut at gaps.
   */
  @Override
  public BufferChunkList readFileData(BufferChunkList chunks, boolean forceDirect) {
    for (BufferChunk chunk = chunks.get(), next; chunk != null; chunk = next) {
      next = (BufferChunk) chunk.next;
      chunk.setChunk(bytes(chunk.getOffset(), chunk.getLength()));
      if (next != null && next.getOffset() != chunk.getEnd()) {
        chunk.next = null;
      }
    }
    return chunks;
  }

  @Override
  public InStream.StreamOptions getCompressionOptions() {
    return compression;
  }

  /** Gives the codec back, after the last stripe. */
  void release() {
    OrcCodecPool.returnCodec(codec, compression.getCodec());
  }

  @Override
  public DataReader clone() {
    return this;
  }

  @Override
  public boolean isTrackingDiskRanges() {
    return false;
  }

  @Override
  @Deprecated
  public void releaseBuffer(ByteBuffer buffer) {}

  @Override
  public void releaseAllBuffers() {}

  @Override
  public void open() {}

  @Override
  public void close() {}
}
