package io.orcmeta.grpc;

import static io.orcmeta.grpc.OrcMetaClientTest.assertTailOf;
import static io.orcmeta.testing.Server.DATA;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.grpc.InsecureChannelCredentials;
import io.grpc.Status;
import io.orcmeta.ChunkCursor;
import io.orcmeta.testing.Child;
import io.orcmeta.testing.Server;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Against a server behind a proxy that stops forwarding. */
class SilenceTest {
  private static final String FILE = "wide_2000_columns.orc";
  private static final Path WIDE = DATA.resolve(FILE);

  private Server server;
  private Proxy proxy;

  @BeforeEach
  void start() throws Exception {
    server = Server.start(DATA);
    proxy = new Proxy(server);
  }

  @AfterEach
  void stop() throws IOException {
    proxy.close();
    server.close();
  }

  @Test
  void anotherReplicaResumesAStreamThatGoesSilent() throws Exception {
    // A JVM's first call loads so many classes that it could use up the patience.
    try (var first = builder().build()) {
      first.footer(FILE).close();
    }
    proxy.allowance = 16_000;
    try (Tap other = new Tap(server);
        var client = builder().replica(other).patience(Duration.ofSeconds(3)).build()) {
      assertTailOf(WIDE, client.tail(FILE));
      ChunkCursor cursor = ChunkCursor.decode(other.requests.get(0).getCursor().toByteArray());
      assertTrue(other.chunks.get() < cursor.transfer().chunkCount());
    }
  }

  @Test
  void aTailComesWholeThoughEveryConnectionGoesSilentPartWay() throws Exception {
    proxy.allowance = 16_000;
    try (var client = builder().patience(Duration.ofMillis(200)).build()) {
      assertTailOf(WIDE, client.tail(FILE));
      assertTrue(proxy.links.size() > 1);
    }
  }

  @Test
  void callsThatWaitTogetherShareANewConnectionAndTheOldOneIsClosed() throws Exception {
    var threads = Executors.newCachedThreadPool();
    try (var client = builder().build()) {
      client.list(FILE);
      proxy.forget();
      Callable<String> list = () -> client.list(FILE).get(0).path();
      for (var listed : threads.invokeAll(Collections.nCopies(32, list))) {
        assertEquals(FILE, listed.get());
      }
      // On a slow machine, a new connection may pass for a silent one too.
      assertTrue(proxy.links.size() < 8, proxy.links.size() + " connections");
      Child.await(() -> "the end of the old connection", () -> proxy.links.get(0).closedByClient);
    } finally {
      threads.shutdown();
    }
  }

  @Test
  void callsWithADeadlineShorterThanThePatienceMoveOnToo() throws Exception {
    proxy.allowance = 0;
    try (Tap other = new Tap(server);
        var client = builder().replica(other).deadline(Duration.ofMillis(400)).build()) {
      Child.await(
          () -> "a call to the other replica",
          () -> {
            try {
              client.footer(FILE).close();
            } catch (ServiceException e) {
              assertEquals(Status.Code.DEADLINE_EXCEEDED, e.code());
            }
            return other.calls.get() > 0;
          });
    }
  }

  private OrcMetaClient.Builder builder() {
    return OrcMetaClient.builder()
        .replica(proxy.address(), InsecureChannelCredentials.create())
        .maxMessageBytes(4096)
        .patience(Duration.ofSeconds(1))
        .deadline(Duration.ofMinutes(2));
  }
}
