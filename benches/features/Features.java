import static java.nio.charset.StandardCharsets.UTF_8;

import io.orcmeta.*;
import io.orcmeta.bench.Jobs;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** The features of driver.cpp through the Java binding, with the same requests and CHECKs. */
public final class Features {
  private static final int PAGE_BYTES = 900 << 10;
  private static final ByteBuffer CHUNK = ByteBuffer.allocateDirect(PAGE_BYTES);
  private static final long SLOW_READ_NANOS = 20_000_000;

  /** Keeps the compiler from dropping the work behind a value. */
  static Object kept;

  /** What is timed. */
  private interface Job {
    long run() throws IOException;
  }

  private interface Work {
    long on(Tail tail) throws IOException;
  }

  /** The message is only lent. */
  private interface Emit {
    void accept(ByteBuffer message);
  }

  private interface Produce {
    void from(Tail tail, Emit emit) throws IOException;
  }

  private interface Consume {
    long on(List<ByteBuffer> messages) throws IOException;
  }

  private final Path file;
  private final String feature;
  private final int column;
  private final long low;
  private final long high;
  private final List<AutoCloseable> held = new ArrayList<>();
  private TailCache cache;
  private Tail loaded;

  // A feature is work on a tail, or else a job that opens none.
  private Work work;
  private Job job;

  /** {@code request} is MODE, FEATURE, COLUMN, LOW and HIGH. */
  private Features(Path file, String[] request) throws IOException {
    this.file = file;
    feature = request[1];
    column = Integer.parseInt(request[2]);
    low = Long.parseLong(request[3]);
    high = Long.parseLong(request[4]);
    work = work();
    job = work == null ? job() : null;
  }

  private Work work() throws IOException {
    return switch (feature) {
      case "open" -> tail -> 0;
      case "summary" -> tail -> tail.summary().rows();
      case "schema" -> Jobs::walkSchema;
      case "stripes" -> Jobs::listStripes;
      case "find-every-name" -> finding(loaded().schema().root().children());
      case "type-string" -> tail -> tail.schema().typeString().getBytes(UTF_8).length;
      case "file-statistics" -> tail -> counts(tail.fileStatistics());
      case "stripe-statistics" -> Jobs::allColumns;
      case "stored-statistics" -> Features::storedEntries;
      case "user-metadata" -> Features::userMetadata;
      case "compat" -> tail -> tail.compatibility().size();
      case "aggregate" ->
          tail -> (Long) tail.aggregate(Aggregate.MAX, ColumnRef.id(column)).orElseThrow();
      case "prune-sorted", "prune-integer" ->
          pruning(ColumnRef.id(column).equalTo(spread(1).get(0)));
      case "prune-string" -> pruning(ColumnRef.id(column).atLeast("h"));
      case "prune-in-10000" -> pruning(ColumnRef.id(column).in(spread(10_000)));
      case "prune-tenth-of-columns" ->
          pruning(
              Predicate.allOf(
                  IntStream.iterate(1, id -> id <= column, id -> id + 10)
                      .mapToObj(id -> ColumnRef.id(id).isNotNull())
                      .toList()));
      case "plan-splits" -> Features::planSplits;
      case "encode-splits" -> producing(Features::splits);
      case "export-file-tail" -> tail -> tail.fileTail().length == 0 ? 1 : 0;
      case "send" -> producing(Features::send);
      default -> view("encode-").map(view -> producing(pages(view))).orElse(null);
    };
  }

  private Job job() throws IOException {
    return switch (feature) {
      case "decode-splits" -> consuming(Features::splits, Features::decodeSplits);
      case "import-file-tail" ->
          consuming(
              (tail, emit) -> emit.accept(ByteBuffer.wrap(tail.fileTail())),
              tails -> rows(Tail.fromFileTail(tails.get(0).array(), OpenOptions.DEFAULTS)));
      case "receive" -> consuming(Features::send, Features::receive);
      case "cache-hit" -> {
        loaded();
        yield () -> rows(cache.open(file));
      }
      case "chunk" -> () -> chunk(message -> {});
      case "assemble" -> consuming((tail, emit) -> chunk(emit), Features::assemble);
      default -> {
        Optional<View> view = view("decode-");
        yield view.isEmpty() ? null : consuming(pages(view.get()), this::join);
      }
    };
  }

  private Optional<View> view(String prefix) {
    return Optional.ofNullable(
        switch (feature.startsWith(prefix) ? feature.substring(prefix.length()) : "") {
          case "summary" -> View.summary();
          case "schema" -> View.schema();
          case "stripes" -> View.stripes();
          case "user-metadata" -> View.userMetadata();
          case "file-statistics" -> View.fileStatistics(null);
          case "stripe-statistics" -> View.stripeStatistics(null);
          case "stored-statistics" -> View.stripeStatistics(null).stored();
          default -> null;
        });
  }

  private Tail loaded() throws IOException {
    if (loaded == null) {
      held.add(cache = new TailCache(CacheOptions.DEFAULTS));
      held.add(loaded = cache.open(file));
    }
    return loaded;
  }

  private static long rows(Tail tail) {
    try (tail) {
      return tail.summary().rows();
    }
  }

  private static Work finding(List<Column> fields) {
    List<String> names = fields.stream().map(Column::name).toList();
    return tail -> {
      Column root = tail.schema().root();
      long check = 0;
      for (String name : names) check += root.child(name).id();
      return check;
    };
  }

  private static long counts(Statistics table) throws IOException {
    try (table) {
      long[] check = {0};
      table.forEachColumn(column -> check[0] += Jobs.counts(column));
      return check[0];
    }
  }

  private static long storedEntries(Tail tail) throws IOException {
    long check = 0;
    try (StoredStatistics table = tail.storedStripeStatistics(null)) {
      for (int at = 0; at < table.columnCount(); at++) {
        for (int start = 0; start < table.size(); start += 256) {
          for (Optional<StoredEntry> entry : table.column(at, start, 256)) {
            kept = entry;
            check++;
          }
        }
      }
    }
    return check;
  }

  private static long userMetadata(Tail tail) throws IOException {
    long check = 0;
    for (var item : tail.userMetadata()) check += item.getValue().length;
    return check;
  }

  private List<Long> spread(int count) {
    long step = (high - low) / (count + 1);
    return LongStream.rangeClosed(1, count).mapToObj(at -> low + at * step).toList();
  }

  private Work pruning(Predicate predicate) throws IOException {
    PreparedPredicate prepared = predicate.prepare();
    held.add(prepared);
    return tail -> tail.prune(prepared).stripes().length;
  }

  private static long planSplits(Tail tail) throws IOException {
    try (Splits splits = tail.splits(SplitOptions.DEFAULTS)) {
      return splits.size();
    }
  }

  private static Work producing(Produce produce) {
    return tail -> {
      long[] size = {0};
      produce.from(tail, message -> size[0] += message.remaining());
      return size[0];
    };
  }

  private Job consuming(Produce produce, Consume consume) throws IOException {
    List<ByteBuffer> messages = new ArrayList<>();
    produce.from(
        loaded(),
        it ->
            messages.add(
                it.isDirect() ? ByteBuffer.allocateDirect(it.remaining()).put(it).flip() : it));
    return () -> consume.on(messages);
  }

  private static void splits(Tail tail, Emit emit) throws IOException {
    try (Splits splits = tail.splits(SplitOptions.DEFAULTS)) {
      for (int at = 0; at < splits.size(); at++)
        emit.accept(ByteBuffer.wrap(splits.get(at).encode()));
    }
  }

  private static long decodeSplits(List<ByteBuffer> messages) throws IOException {
    for (ByteBuffer message : messages) Split.decode(message.array());
    return messages.size();
  }

  private static Produce pages(View view) {
    return (tail, emit) -> {
      try (Pager pager = tail.pages(view, PageCursor.START)) {
        for (Optional<Page> page; (page = pager.next(PAGE_BYTES)).isPresent(); ) {
          emit.accept(ByteBuffer.wrap(page.get().message()));
        }
      }
    };
  }

  private long join(List<ByteBuffer> pages) throws IOException {
    try (ViewJoiner joiner = new ViewJoiner(OpenOptions.DEFAULTS)) {
      for (ByteBuffer page : pages) joiner.push(page.array());
      switch (feature) {
        case "decode-summary" -> joiner.summary();
        case "decode-schema" -> joiner.schema();
        case "decode-stripes" -> joiner.stripes();
        case "decode-user-metadata" -> joiner.userMetadata();
        case "decode-stored-statistics" -> joiner.storedStatistics().close();
        default -> joiner.statistics().close();
      }
    }
    return pages.size();
  }

  private static void send(Tail tail, Emit emit) throws IOException {
    try (Sender sender = tail.sender(true, SenderOptions.DEFAULTS)) {
      send(sender, emit);
    }
  }

  private static long send(Sender sender, Emit emit) throws IOException {
    for (long index = 0; index < sender.chunkCount(); index++) {
      sender.chunkInto(index, CHUNK.clear());
      emit.accept(CHUNK.flip());
    }
    return sender.chunkCount();
  }

  private static long receive(List<ByteBuffer> chunks) throws IOException {
    try (Receiver receiver = Receiver.inMemory()) {
      for (ByteBuffer chunk : chunks) receiver.push(chunk);
      try (Payload payload = receiver.finish()) {
        return rows(Tail.open(payload));
      }
    }
  }

  private long chunk(Emit emit) throws IOException {
    SenderOptions stored = SenderOptions.DEFAULTS.compression(SenderOptions.Compression.STORED);
    try (Sender sender = Sender.of(Source.of(file), stored)) {
      return send(sender, emit);
    }
  }

  private static long assemble(List<ByteBuffer> chunks) throws IOException {
    long length = 0;
    try (Assembler assembler = new Assembler(AssemblerOptions.DEFAULTS)) {
      for (ByteBuffer chunk : chunks) {
        for (Event event : assembler.push(chunk, null, 0)) {
          try (Payload payload = ((Event.Delivered) event).payload()) {
            length += payload.transfer().payloadSize();
          }
        }
      }
    }
    return length;
  }

  private long workOn(Tail tail) throws IOException {
    try (tail) {
      return work.on(tail);
    }
  }

  private long countSlowReads() throws IOException {
    long[] reads = {0};
    try (RandomAccessFile in = new RandomAccessFile(file.toFile(), "r")) {
      PositionalReader slow =
          (position, buffer, offset, length) -> {
            reads[0]++;
            LockSupport.parkNanos(SLOW_READ_NANOS);
            in.seek(position);
            in.readFully(buffer, offset, length);
          };
      workOn(Tail.open(Source.of(slow, in.length())));
    }
    return reads[0];
  }

  private long run(String mode) throws IOException {
    return switch (mode) {
      case "prepare" -> work == null && job == null ? 0 : 1;
      case "cold" -> work == null ? job.run() : workOn(Tail.open(file));
      case "warm" -> work.on(loaded());
      case "cached" -> {
        loaded();
        yield workOn(cache.open(file));
      }
      case "slow" -> countSlowReads();
      default -> throw new IllegalArgumentException(mode);
    };
  }

  public static void main(String[] arguments) throws Exception {
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    Features current = null;
    for (String line; (line = in.readLine()) != null; ) {
      String[] words = line.split(" ");
      Path file = Path.of(words[0]);
      String[] request = words[1].split(":");
      if (current != null && !(current.file.equals(file) && current.feature.equals(request[1]))) {
        for (AutoCloseable each : current.held) each.close();
        current = null;
      }
      long end = System.nanoTime() + (long) (Double.parseDouble(words[2]) * 1e6);
      long check;
      long least = Long.MAX_VALUE;
      do {
        long start = System.nanoTime();
        current = current == null ? new Features(file, request) : current;
        check = current.run(request[0]);
        least = Math.min(least, System.nanoTime() - start);
      } while (System.nanoTime() - end < 0);
      System.out.println(Long.toUnsignedString(check) + " " + least / 1e3);
    }
  }
}
