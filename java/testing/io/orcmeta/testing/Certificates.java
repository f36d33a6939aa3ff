package io.orcmeta.testing;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A folder of certificates and their keys, which {@code openssl} makes. */
public record Certificates(Path folder) {
  /** Makes "ca", which signs "server" and "client", and starts a server that trusts only "ca". */
  public Server startServer(Path root) throws Exception {
    make("ca", null);
    make("server", "ca");
    make("client", "ca");
    return Server.start(
        root,
        "--tls-cert",
        path("server.pem"),
        "--tls-key",
        path("server.key"),
        "--client-ca",
        path("ca.pem"));
  }

  /** Writes NAME.pem and NAME.key. Without a signer, the certificate is an authority. */
  public void make(String name, String signer) throws Exception {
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

  private String path(String name) {
    return folder.resolve(name).toString();
  }
}
