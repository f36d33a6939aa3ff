package io.orcmeta;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;

/** The methods of the crate in {@code java/native}, under the names of the files that hold them. */
final class Native {
  static {
    NativeLoader.load();
    NativeLoader.checkVersion(new String(version(), UTF_8));
  }

  /** Is handed a fresh array, to fill or to keep. */
  interface Callback {
    void accept(long number, byte[] bytes) throws IOException;
  }

  private Native() {}

  /** The native library calls this to throw. */
  static void fail(int number, byte[] text) throws OrcMetaException {
    Status status = Status.of(number);
    String message = new String(text, UTF_8);
    switch (status) {
      case INVALID_ARGUMENT -> throw new IllegalArgumentException(message);
      case OUT_OF_RANGE -> throw new IndexOutOfBoundsException(message);
      default -> throw OrcMetaException.of(status, message);
    }
  }

  // assembler.rs

  static native long assemblerNew(byte[] options);

  static native byte[] assemblerPush(
      long assembler,
      byte[] array,
      ByteBuffer direct,
      int start,
      int length,
      boolean positioned,
      long partition,
      long offset,
      long now)
      throws OrcMetaException;

  static native long assemblerTrack(long assembler, long partition, long offset)
      throws OrcMetaException;

  static native byte[] assemblerExpire(long assembler, long now);

  static native byte[] assemblerExpirePartition(long assembler, long partition, long now);

  static native byte[] assemblerResendRequests(long assembler, long now, long idle);

  static native void assemblerAcknowledge(long assembler, long ticket);

  static native byte[] assemblerCommit(long assembler, long partition);

  static native byte[] assemblerPartitions(long assembler);

  static native long assemblerRestore(long assembler, long partition, byte[] checkpoint)
      throws OrcMetaException;

  static native byte[] assemblerRevoke(long assembler, long partition);

  static native byte[] assemblerCounters(long assembler);

  static native long assemblerMemory(long assembler);

  // cache.rs

  static native long cacheNew(byte[] settings, byte[] tail);

  static native long cacheOpenPath(long cache, byte[] path) throws OrcMetaException;

  static native long cacheGetOrLoad(long cache, byte[] key, byte[] token, Callback load)
      throws IOException;

  static native long cacheGet(long cache, byte[] key, byte[] token) throws OrcMetaException;

  static native long cachePut(long cache, byte[] key, byte[] token, long tail)
      throws OrcMetaException;

  static native byte[] cacheToken(long cache, byte[] key);

  static native boolean cacheRemove(long cache, byte[] key);

  static native void cacheClear(long cache);

  static native byte[] cacheCounters(long cache);

  static native long cacheMemory(long cache);

  // compat.rs

  static native byte[] compatReaders();

  static native byte[] tailCompatibility(long tail, byte[] names) throws IOException;

  // index.rs

  static native byte[] indexFolder(long table);

  static native long indexRefresh(long table, byte[] options) throws OrcMetaException;

  static native long indexBuild(long table, byte[] options) throws OrcMetaException;

  static native long indexMissing(long table, byte[] options) throws OrcMetaException;

  static native long indexJoin(long table, byte[] parts, byte[] options) throws OrcMetaException;

  // job.rs

  static native byte[] jobNext(long job, int max) throws IOException;

  static native void jobAnswer(
      long job, long id, byte[] array, ByteBuffer direct, int offset, int length, boolean keep)
      throws OrcMetaException;

  static native void jobFail(long job, long id, int status, byte[] message);

  static native boolean jobIsDone(long job);

  static native void jobRunLocally(long job) throws IOException;

  static native byte[] jobFinish(long job) throws IOException;

  static native byte[] jobProgress(long job);

  // lib.rs

  static native byte[] version();

  static native byte[] signatures();

  static native void free(long address);

  // plan.rs

  static native byte[] predicateNormalize(byte[] encoded) throws OrcMetaException;

  static native long predicatePrepare(byte[] encoded) throws OrcMetaException;

  static native long predicateMemory(long predicate);

  static native long[] tailPrune(long tail, byte[] predicate, boolean explain) throws IOException;

  static native long[] tailPrunePrepared(long tail, long predicate, boolean explain)
      throws IOException;

  static native byte[] pruningEncode(long[] packed);

  static native long[] pruningDecode(byte[] encoded) throws OrcMetaException;

  static native long tailCountRows(long tail) throws OrcMetaException;

  static native byte[] tailAggregate(long tail, int function, byte[] column) throws IOException;

  static native byte[] aggregateDecode(byte[] encoded) throws OrcMetaException;

  // schema.rs

  static native int schemaSize(long owner) throws OrcMetaException;

  static native byte[] schemaColumns(long owner, int start, int max);

  static native byte[] schemaDetails(long owner);

  static native int schemaFind(long owner, byte[] path) throws OrcMetaException;

  static native int schemaFindFieldId(long owner, int fieldId) throws OrcMetaException;

  static native int schemaChild(long owner, int id, byte[] name) throws OrcMetaException;

  static native byte[] schemaTypeString(long owner, int id);

  static native byte[] schemaPath(long owner, int id);

  static native boolean schemaIsAcid(long owner);

  static native void schemaExportArrow(long owner, int id, long address) throws OrcMetaException;

  static native boolean schemaIsPositional(long owner, int id);

  // source.rs

  static native long sourceOfPath(byte[] path) throws IOException;

  static native long sourceOfArray(byte[] array, int offset, long length);

  static native long sourceOfCallback(Callback callback, long length);

  // split.rs

  static native long tailSplits(long tail, long[] stripes, byte[] options) throws IOException;

  static native byte[] splitsRanges(long splits);

  static native byte[] splitsEncode(long splits, int index) throws OrcMetaException;

  static native byte[] splitsDescribe(long splits, int index);

  static native byte[] splitsPage(long splits, byte[] cursor, int maxBytes) throws OrcMetaException;

  static native long splitsMemory(long splits);

  static native byte[] splitDescribe(byte[] split) throws OrcMetaException;

  static native byte[] splitTailByToken(byte[] split, byte[] token) throws OrcMetaException;

  static native byte[] splitTailByContent(byte[] split, byte[] version) throws OrcMetaException;

  static native byte[] splitTailByTail(byte[] split, long current) throws IOException;

  static native byte[] splitTailByPath(byte[] split, byte[] path) throws OrcMetaException;

  static native long splitPagesNew();

  static native void splitPagesPush(long pages, byte[] page) throws OrcMetaException;

  static native byte[] splitPagesCursor(long pages);

  static native long splitPagesFinish(long pages) throws OrcMetaException;

  // statistics.rs

  static native long tailFileStatistics(long tail, int[] columns) throws OrcMetaException;

  static native long tailStripeStatistics(long tail, int[] columns, long start, long max)
      throws IOException;

  static native byte[] statisticsExtent(long table);

  static native byte[] statisticsCopy(long table, int start, int budget) throws OrcMetaException;

  static native byte[] statisticsStrings(long table) throws OrcMetaException;

  static native byte[] statisticsLend(long table, ByteBuffer[] buffers) throws OrcMetaException;

  static native long statisticsMemory(long table);

  static native void statisticsExportArrow(long table, long owner, long array, long schema)
      throws OrcMetaException;

  // stored.rs

  static native long tailStoredFileStatistics(long tail, int[] columns) throws OrcMetaException;

  static native long tailStoredStripeStatistics(long tail, int[] columns, long start, long max)
      throws IOException;

  static native byte[] storedExtent(long table);

  static native int[] storedColumnIds(long table);

  static native byte[] storedEntries(long table, int position, int start, int max)
      throws OrcMetaException;

  static native long storedMemory(long table);

  // stripes.rs

  static native byte[] tailStripes(long tail, long start, long max) throws OrcMetaException;

  static native void tailStripesInto(long tail, long start, int count, byte[] out)
      throws OrcMetaException;

  static native long tailStripeCount(long tail);

  static native byte[] tailStripesForRows(long tail, long start, long end) throws OrcMetaException;

  static native byte[] joinerStripes(long joiner) throws OrcMetaException;

  // table.rs

  static native long tableNew();

  static native void tableAdd(long table, byte[] files, byte[] folder) throws OrcMetaException;

  static native void tableAddLocal(long table, byte[] path) throws OrcMetaException;

  static native void tableSetTail(long table, int file, long tail);

  static native void tableSetSplit(long table, byte[] split) throws OrcMetaException;

  static native void tableAddColumns(long table, byte[] columns) throws OrcMetaException;

  static native void tableSetByPosition(long table, boolean byPosition);

  static native void tableSetIndex(long table, byte[] root, byte[] folder);

  static native void tableSetOptions(long table, byte[] options);

  static native void tableSetCache(long table, long cache);

  static native long tableSize(long table);

  static native byte[] tableFiles(long table, int start);

  static native byte[] listedFileVersion(byte[] file);

  static native long queryNew(byte[] settings, byte[] predicate) throws OrcMetaException;

  static native long queryWithPrepared(byte[] settings, long predicate) throws OrcMetaException;

  static native byte[] queryEncode(long query, long table) throws OrcMetaException;

  static native void queryDecode(byte[] encoded, long table) throws OrcMetaException;

  static native long tablePlan(long table, long query);

  // table_plan.rs

  static native byte[] planSummary(long plan);

  static native byte[] planEncode(long plan) throws OrcMetaException;

  static native long planDecode(byte[] encoded) throws OrcMetaException;

  static native long planMemory(long plan);

  static native byte[] planPath(long plan, int file);

  static native byte[] planFiles(long plan, long start) throws OrcMetaException;

  static native byte[] planRanking(long plan, long start);

  static native byte[] planExplanation(long plan, long start);

  static native byte[] planFetched(long plan, int file);

  static native void planRead(
      long plan, int file, long position, byte[] into, int offset, int length);

  // tail.rs

  static native long tailOpenPath(byte[] path, byte[] options) throws OrcMetaException;

  static native long tailOpen(long source, byte[] options) throws IOException;

  static native long tailOpenSuffix(byte[] suffix, long fileLength, byte[] options)
      throws OrcMetaException;

  static native long tailShare(long tail);

  static native byte[] tailSummary(long tail);

  static native byte[] tailContentVersion(long tail);

  static native byte[] tailUserMetadata(long tail) throws OrcMetaException;

  static native byte[] tailFileTail(long tail) throws OrcMetaException;

  static native long tailFromFileTail(byte[] bytes, byte[] options) throws OrcMetaException;

  static native byte[] tailStoredBytes(long tail, boolean withStatistics) throws IOException;

  static native boolean tailHoldsStatistics(long tail);

  static native long tailMemory(long tail);

  static native long requestOpen(long fileLength, byte[] options) throws OrcMetaException;

  static native long requestStatistics(long tail) throws OrcMetaException;

  static native byte[] requestWanted(long request);

  static native void requestSupply(long request, byte[] bytes, byte[] token)
      throws OrcMetaException;

  static native long requestFinish(long request) throws OrcMetaException;

  // transfer.rs

  static native byte[] chunkDescribe(byte[] message) throws OrcMetaException;

  static native byte[] cursorDescribe(byte[] cursor) throws OrcMetaException;

  static native long senderNew(long source, byte[] cursor, byte[] options) throws IOException;

  static native long tailSender(long tail, boolean withStatistics, byte[] options)
      throws IOException;

  static native long tailResumeSender(long tail, byte[] cursor, byte[] options) throws IOException;

  static native byte[] senderDescribe(long sender);

  static native byte[] senderChunk(long sender, int index) throws IOException;

  static native int senderChunkInto(long sender, int index, ByteBuffer direct, int offset, int room)
      throws IOException;

  static native void senderSend(long sender, Callback callback) throws IOException;

  static native byte[] senderCursor(long sender, int next);

  static native long senderAnswer(long sender, byte[] request) throws OrcMetaException;

  static native long receiverInMemory(long maxMemoryBytes);

  static native long receiverToFile(byte[] path) throws OrcMetaException;

  static native long receiverToCallback(Callback callback);

  static native int receiverPush(
      long receiver, byte[] array, ByteBuffer direct, int offset, int length) throws IOException;

  static native boolean receiverIsComplete(long receiver);

  static native long receiverChunks(long receiver);

  static native byte[] receiverCursor(long receiver);

  static native byte[] receiverFinish(long receiver) throws OrcMetaException;

  static native long receiverMemory(long receiver);

  static native byte[] payloadBytes(long payload) throws OrcMetaException;

  static native long payloadMemory(long payload);

  static native long tailFromPayload(long payload, byte[] options) throws OrcMetaException;

  // views.rs

  static native long pagerNew(long tail, byte[] packed, int[] columns, byte[] cursor)
      throws IOException;

  static native byte[] pagerNext(long pager, int maxBytes) throws IOException;

  static native byte[] pagerCursor(long pager);

  static native long pagerMemory(long pager);

  static native long joinerNew(byte[] options);

  static native long joinerOfPage(byte[] page, byte[] options) throws OrcMetaException;

  static native void joinerPush(long joiner, byte[] page) throws OrcMetaException;

  static native byte[] joinerCursor(long joiner);

  static native byte[] joinerContentVersion(long joiner);

  static native byte[] joinerItems(long joiner);

  static native byte[] joinerSummary(long joiner) throws OrcMetaException;

  static native byte[] joinerUserMetadata(long joiner) throws OrcMetaException;

  static native long joinerStatistics(long joiner) throws OrcMetaException;

  static native long joinerStoredStatistics(long joiner) throws OrcMetaException;

  static native long joinerMemory(long joiner);
}
