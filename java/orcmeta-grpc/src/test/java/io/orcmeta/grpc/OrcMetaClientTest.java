package io.orcmeta.grpc;

import static io.orcmeta.testing.Server.DATA;
import static java.nio.file.StandardCopyOption.REPLACE_EXISTING;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.net.httpserver.HttpServer;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.Status;
import io.orcmeta.CacheOptions;
import io.orcmeta.ChunkCursor;
import io.orcmeta.OrcMeta;
import io.orcmeta.OrcMetaException;
import io.orcmeta.Query;
import io.orcmeta.Range;
import io.orcmeta.Sender;
import io.orcmeta.SenderOptions;
import io.orcmeta.Tail;
import io.orcmeta.testing.Child;
import io.orcmeta.testing.Server;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** Against two replicas of {@code orcmeta serve}. */
class OrcMetaClientTest {
  private static final String FILE = "file.orc";
  private static final Path WIDE = DATA.resolve("wide_2000_columns.orc");
  private static final Path LONG = DATA.resolve("stripes_1000.orc");

  @TempDir Path root;
  private Server serverA;
  private Server serverB;
  private Tap a;
  private Tap b;
  private OrcMetaClient client;
  private long handles;

  @BeforeEach
  void start() throws Exception {
    handles = OrcMeta.openHandles();
    replaceWith(WIDE);
    serverA = Server.start(root);
    serverB = Server.start(root);
    a = new Tap(serverA);
    b = new Tap(serverB);
    client = builder().replica(a).replica(b).build();
  }

  @AfterEach
  void stop() throws Exception {
    for (AutoCloseable each : List.of(client, a, b, serverA, serverB)) {
      each.close();
    }
    assertEquals(handles, OrcMeta.openHandles());
  }

  @Test
  void oneCallGivesTheLastBytesOfTheFile() throws IOException {
    assertTailOf(WIDE, client.tail(FILE));
    assertTrue(a.chunks.get() > 5);
    try (Tail footer = client.footer(FILE);
        Tail local = Tail.open(WIDE)) {
      assertEquals(local.stripes(), footer.stripes());
      assertFalse(footer.holdsStatistics());
    }
  }

  @Test
  void theOtherReplicaSendsJustWhatAKilledOneHadNot() throws IOException {
    killAfterTwoChunks();
    assertTailOf(WIDE, client.tail(FILE));

    ChunkCursor cursor = ChunkCursor.decode(b.requests.get(0).getCursor().toByteArray());
    long count = cursor.transfer().chunkCount();
    assertEquals(List.of(new Range(a.chunks.get(), count)), cursor.missing());
    assertEquals(count, a.chunks.get() + b.chunks.get());

    // The next call starts at the replica that works, which knows the version too.
    assertTailOf(WIDE, client.tail(FILE));
    assertEquals(1, a.requests.size());
    assertEquals(count, a.chunks.get() + b.chunks.get());
  }

  @Test
  void aDamagedChunkAloneIsAskedForAgain() throws IOException {
    a.action = (count, chunk) -> chunk[chunk.length / 2] ^= (byte) (count == 2 ? 1 : 0);
    assertTailOf(WIDE, client.tail(FILE));
    assertEquals(1, b.chunks.get());
  }

  @Test
  void aFileReplacedInMidStreamIsFetchedAnew() throws IOException {
    a.action =
        (count, chunk) -> {
          if (count == 2) {
            serverA.close();
            replaceWith(LONG);
          }
        };
    assertTailOf(LONG, client.tail(FILE));
    assertFalse(b.requests.get(0).getCursor().isEmpty());
  }

  @Test
  void aCachedTailIsServedOnlyWhileItIsCurrent() throws IOException {
    assertTailOf(WIDE, client.tail(FILE));
    int chunks = a.chunks.get();
    assertTailOf(WIDE, client.tail(FILE));
    assertEquals(List.of(2, chunks), List.of(a.requests.size(), a.chunks.get()));

    replaceWith(LONG);
    assertTailOf(LONG, client.tail(FILE));

    Files.delete(root.resolve(FILE));
    assertThrows(OrcMetaException.NotFound.class, () -> client.tail(FILE));
    assertEquals(0, client.cacheCounters().entries());
  }

  @Test
  void aCachedFooterDoesNotPassForATail() throws IOException {
    client.footer(FILE).close();
    assertTailOf(WIDE, client.tail(FILE));
  }

  @Test
  void aTailTooLargeForTheCacheIsStillReturned() throws IOException {
    try (var small = builder().replica(a).cache(CacheOptions.DEFAULTS.maxBytes(100)).build()) {
      assertTailOf(WIDE, small.tail(FILE));
      assertTailOf(WIDE, small.tail(FILE));
    }
  }

  @Test
  void aReferenceGivesItsOwnContentOrNothing() throws IOException {
    ChunkCursor reference;
    try (Tail tail = Tail.open(WIDE);
        Sender sender = tail.sender(true, SenderOptions.DEFAULTS.maxMessageBytes(4000))) {
      reference = sender.cursor(0);
      assertThrows(IllegalArgumentException.class, () -> client.tail(FILE, sender.cursor(1)));
    }
    killAfterTwoChunks();
    assertTailOf(WIDE, client.tail(FILE, reference));
    replaceWith(LONG);
    assertThrows(OrcMetaException.Changed.class, () -> client.tail(FILE, reference));
  }

  @Test
  void badFilesFailAsLocalOnesDoAndAreNotTriedAgain() throws IOException {
    Files.createFile(root.resolve("empty.orc"));
    Files.writeString(root.resolve("text.orc"), "no ORC file, but long enough to be one");
    assertThrows(OrcMetaException.Empty.class, () -> client.tail("empty.orc"));
    assertThrows(OrcMetaException.Malformed.class, () -> client.tail("text.orc"));
    var missing = assertThrows(OrcMetaException.NotFound.class, () -> client.tail("none.orc"));
    assertTrue(missing.getMessage().startsWith("none.orc: "), missing.getMessage());
    assertEquals(List.of(3, 0), List.of(a.requests.size(), b.requests.size()));
  }

  @Test
  void aTailPastTheLimitIsRefused() {
    try (var small = builder().replica(a).maxTailBytes(5000).build()) {
      assertThrows(OrcMetaException.LimitExceeded.class, () -> small.tail(FILE));
    }
  }

  @Test
  void aServerThatComesBackWithinTheDeadlineAnswers() throws Exception {
    serverA.close();
    serverB.close();
    var call = new FutureTask<>(() -> client.tail(FILE));
    new Thread(call).start();
    Child.await(() -> "retries", () -> a.requests.size() >= 3);
    serverA = Server.startAt(serverA.address(), root);
    assertTailOf(WIDE, call.get());
  }

  @Test
  void withNoServerTheDeadlineEndsTheCall() {
    serverA.close();
    try (var hasty = builder().replica(a).deadline(Duration.ofSeconds(1)).build()) {
      var failure = assertThrows(ServiceException.class, () -> hasty.tail(FILE));
      assertEquals(Status.Code.DEADLINE_EXCEEDED, failure.code());
    }
    // Pauses of at least 25, 50, 100, 200, 400 and 800 ms leave room for no more.
    assertTrue(a.requests.size() <= 6, a.requests.size() + " attempts");
  }

  @Test
  void anInterruptEndsACallThatOnlyTheCacheCouldAnswer() throws IOException {
    client.tail(FILE).close();
    serverA.close();
    serverB.close();
    Thread.currentThread().interrupt();
    assertThrows(InterruptedIOException.class, () -> client.tail(FILE));
    assertTrue(Thread.interrupted());
  }

  @Test
  void aSilentReplicaIsPassedOver() throws IOException {
    try (var silent = new ServerSocket(0, 10, InetAddress.getByName("127.0.0.1"));
        var impatient =
            builder()
                .replica("127.0.0.1:" + silent.getLocalPort(), InsecureChannelCredentials.create())
                .replica(b)
                .patience(Duration.ofMillis(200))
                .build()) {
      assertTailOf(WIDE, impatient.tail(FILE));
    }
  }

  @Test
  void aTokenOpensAGuardedServer(@TempDir Path secrets) throws Exception {
    Path tokens = Files.writeString(secrets.resolve("tokens"), "a-token-for-this-test-alone\n");
    try (Server guarded = Server.start(root, "--token-file", tokens.toString());
        Tap tap = new Tap(guarded);
        var with = builder().replica(tap).token(Files.readString(tokens)).build();
        var without = builder().replica(tap).build()) {
      var refusal = assertThrows(ServiceException.class, () -> without.tail(FILE));
      assertEquals(Status.Code.UNAUTHENTICATED, refusal.code());
      assertEquals(1, tap.requests.size());
      assertTailOf(WIDE, with.tail(FILE));
    }
  }

  @Test
  void aKeyThatS3DeniesIsNotAskedForAgain() throws Exception {
    var s3 = HttpServer.create(new InetSocketAddress("127.0.0.1", 0), 0);
    s3.createContext(
        "/",
        exchange -> {
          exchange.sendResponseHeaders(403, -1);
          exchange.close();
        });
    s3.start();
    String endpoint = "http://127.0.0.1:" + s3.getAddress().getPort();
    try (Server denied = Server.startOnS3(endpoint, "s3://bucket/lake");
        Tap tap = new Tap(denied);
        var once = builder().replica(tap).build()) {
      for (Executable call :
          List.<Executable>of(
              () -> once.tail(FILE), () -> once.list("t"), () -> once.plan("t", Query.ALL_ROWS))) {
        var refusal = assertThrows(ServiceException.class, call);
        assertEquals(Status.Code.PERMISSION_DENIED, refusal.code());
      }
      assertEquals(3, tap.calls.get());
    } finally {
      s3.stop(0);
    }
  }

  @Test
  void aChannelThatIsShutDownIsNotWaitedFor() {
    var channel = Grpc.newChannelBuilder(serverA.address(), InsecureChannelCredentials.create());
    try (var stranded = builder().replica(channel.build().shutdown()).build()) {
      var failure = assertThrows(ServiceException.class, () -> stranded.tail(FILE));
      assertEquals(Status.Code.UNAVAILABLE, failure.code());
    }
  }

  @Test
  void theExampleGetsPastADeadReplica() throws Exception {
    replaceWith(LONG);
    serverA.close();
    try (Child example = Child.java("FetchTail", serverA.address(), serverB.address(), FILE)) {
      assertTrue(example.finish().contains("1000 stripes"));
    }
  }

  private static OrcMetaClient.Builder builder() {
    Duration ample = Duration.ofMinutes(3);
    return OrcMetaClient.builder().maxMessageBytes(4096).deadline(ample).patience(ample);
  }

  private void killAfterTwoChunks() {
    a.action =
        (count, chunk) -> {
          if (count == 2) {
            serverA.close();
          }
        };
  }

  private void replaceWith(Path file) throws IOException {
    Files.move(Files.copy(file, root.resolve("new")), root.resolve(FILE), REPLACE_EXISTING);
  }

  static void assertTailOf(Path file, Tail received) throws IOException {
    try (received;
        Tail local = Tail.open(file)) {
      byte[] all = Files.readAllBytes(file);
      int start = all.length - local.storedBytes(true).length;
      assertArrayEquals(Arrays.copyOfRange(all, start, all.length), received.storedBytes(true));
      assertEquals(local.stripes(), received.stripes());
    }
  }
}
