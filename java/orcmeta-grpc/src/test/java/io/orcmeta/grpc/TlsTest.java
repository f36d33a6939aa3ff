package io.orcmeta.grpc;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.grpc.ChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import io.grpc.TlsChannelCredentials;
import io.orcmeta.Tail;
import io.orcmeta.testing.Child;
import io.orcmeta.testing.Server;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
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
    certify("ca", null);
    certify("other", null);
    certify("server", "ca");
    certify("client", "ca");
    certify("stranger", "other");
    server =
        Server.start(
            Server.DATA,
            "--tls-cert",
            path("server.pem"),
            "--tls-key",
            path("server.key"),
            "--client-ca",
            path("ca.pem"));
  }

  @AfterAll
  static void stop() {
    server.close();
  }

  @Test
  void aTrustedClientGetsItsTail() throws IOException {
    try (OrcMetaClient client = client(tls("ca", "client"), Duration.ofMinutes(3));
        Tail tail = client.tail(FILE)) {
      assertEquals(9991, tail.stripeStatistics(1).max().getLong(999));
    }
  }

  @Test
  void nothingPassesUnlessEachTrustsTheOtherAndTheMessageSaysWhy() throws Exception {
    assertRefused(tls("other", "client"), "certification path");
    assertRefused(tls("ca", "stranger"), "ALERT");
    assertRefused(tls("ca", null), "CERTIFICATE_REQUIRED");
    assertRefused(InsecureChannelCredentials.create(), "SETTINGS");
  }

  /** On a slow machine a deadline may pass before any handshake has failed. */
  private static void assertRefused(ChannelCredentials credentials, String cause) {
    String message = "";
    for (int millis = 250; !message.contains(cause); millis *= 2) {
      assertTrue(millis < 40_000, message);
      try (OrcMetaClient client = client(credentials, Duration.ofMillis(millis))) {
        message = assertThrows(ServiceException.class, () -> client.tail(FILE)).getMessage();
      }
    }
  }

  private static OrcMetaClient client(ChannelCredentials credentials, Duration deadline) {
    return OrcMetaClient.builder()
        .replica(server.address(), credentials)
        .deadline(deadline)
        .build();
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

  private static void certify(String name, String signer) throws Exception {
    String request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1";
    List<String> command = new ArrayList<>(List.of(request.split(" ")));
    command.addAll(
        List.of(
            "-subj", "/CN=" + name, "-keyout", path(name + ".key"), "-out", path(name + ".pem")));
    if (signer != null) {
      command.addAll(List.of("-CA", path(signer + ".pem"), "-CAkey", path(signer + ".key")));
      command.addAll(
          List.of(
              "-addext", "basicConstraints=CA:FALSE", "-addext", "subjectAltName=IP:127.0.0.1"));
    }
    try (Child openssl = new Child(command)) {
      openssl.finish();
    }
  }

  private static String path(String name) {
    return folder.resolve(name).toString();
  }
}
