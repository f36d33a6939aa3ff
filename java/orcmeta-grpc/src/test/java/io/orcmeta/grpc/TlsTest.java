package io.orcmeta.grpc;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.grpc.ChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import io.grpc.Status;
import io.grpc.TlsChannelCredentials;
import io.orcmeta.Tail;
import io.orcmeta.testing.Certificates;
import io.orcmeta.testing.Server;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Against a server that wants a certificate signed by "ca", which has signed its own too. */
class TlsTest {
  private static final String FILE = "stripes_1000.orc";

  @TempDir static Path folder;
  private static Server server;

  @BeforeAll
  static void start() throws Exception {
    var certificates = new Certificates(folder);
    certificates.make("other", null);
    certificates.make("stranger", "other");
    server = certificates.startServer(Server.DATA);
  }

  @AfterAll
  static void stop() {
    server.close();
  }

  @Test
  void aTrustedClientGetsItsTail() throws IOException {
    try (OrcMetaClient client = builder(server, tls("ca", "client")).build();
        Tail tail = client.tail(FILE)) {
      assertEquals(9991, tail.stripeStatistics(1).max().getLong(999));
    }
  }

  @Test
  void nothingPassesUnlessEachTrustsTheOtherAndTheMessageSaysWhy() throws Exception {
    assertRefused(server, tls("other", "client"), "certification path");
    assertRefused(server, tls("ca", "stranger"), "ALERT");
    assertRefused(server, tls("ca", null), "CERTIFICATE_REQUIRED");
    assertRefused(server, InsecureChannelCredentials.create(), "SETTINGS");
    try (Server plain = Server.start(Server.DATA)) {
      assertRefused(plain, tls("ca", "client"), "not an SSL/TLS record");
    }
  }

  @Test
  void aReplicaThatIsNotTrustedIsPassedOver() throws IOException {
    var both =
        builder(server, tls("other", "client")).replica(server.address(), tls("ca", "client"));
    try (OrcMetaClient client = both.build();
        Tail tail = client.tail(FILE)) {
      assertEquals(1000, tail.stripes().size());
    }
  }

  private static void assertRefused(Server by, ChannelCredentials credentials, String cause) {
    try (OrcMetaClient client = builder(by, credentials).build()) {
      var refusal = assertThrows(ServiceException.class, () -> client.tail(FILE));
      assertNotEquals(Status.Code.DEADLINE_EXCEEDED, refusal.code(), refusal.getMessage());
      assertTrue(refusal.getMessage().contains(cause), refusal.getMessage());
    }
  }

  private static OrcMetaClient.Builder builder(Server first, ChannelCredentials credentials) {
    return OrcMetaClient.builder().replica(first.address(), credentials);
  }

  private static ChannelCredentials tls(String authority, String name) throws IOException {
    var tls =
        TlsChannelCredentials.newBuilder()
            .trustManager(folder.resolve(authority + ".pem").toFile());
    if (name != null) {
      tls.keyManager(
          folder.resolve(name + ".pem").toFile(), folder.resolve(name + ".key").toFile());
    }
    return tls.build();
  }
}
