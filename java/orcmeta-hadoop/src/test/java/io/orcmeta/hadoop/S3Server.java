package io.orcmeta.hadoop;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.orcmeta.testing.Child;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;

/** SeaweedFS on loopback, behind a relay that notes each request. Its bucket is {@code lake}. */
final class S3Server implements AutoCloseable {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
  private static final Pattern REQUEST = Pattern.compile("(GET|HEAD|PUT|POST|DELETE) /\\S* HTTP/1");
  private static final String IDENTITIES =
      """
      {"identities": [
        {"name": "owner", "actions": ["Admin", "Read", "Write", "List"],
         "credentials": [{"accessKey": "owner", "secretKey": "secret"}]},
        {"name": "reader", "actions": ["Read"],
         "credentials": [{"accessKey": "reader", "secretKey": "secret"}]}]}
      """;

  /** The method of each request so far. */
  final List<String> requests = new CopyOnWriteArrayList<>();

  /** Answers 403 in place of 404, as Amazon S3 does for a caller without s3:ListBucket. */
  volatile boolean deniesMissingObjects;

  private final ServerSocket relay = new ServerSocket(0, 64, LOOPBACK);
  private final Child weed;
  private final int port;

  S3Server(Path folder) throws Exception {
    String program = System.getenv("ORCMETA_WEED");
    List<String> command = new ArrayList<>(List.of("env", "-i", "-C", folder.toString()));
    command.add(Objects.requireNonNull(program, "ORCMETA_WEED must name SeaweedFS's program"));
    String fixed =
        """
        -logtostderr server -dir=. -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.peers=none
        -master.telemetry=false -master.volumeSizeLimitMB=64 -volume.max=20
        -volume.minFreeSpace=1MiB -filer.localSocket=filer.sock -s3 -s3.config=users.json
        -s3.localSocket=s3.sock -s3.port.iceberg=0
        """;
    command.addAll(List.of(fixed.split("\\s")));
    List<ServerSocket> held = new ArrayList<>();
    for (String server : List.of("s3", "master", "volume", "filer")) {
      for (String flag : List.of(".port=", ".port.grpc=")) {
        held.add(new ServerSocket(0, 1, LOOPBACK));
        command.add("-" + server + flag + held.get(held.size() - 1).getLocalPort());
      }
    }
    port = held.get(0).getLocalPort();
    for (ServerSocket socket : held) {
      socket.close();
    }
    Files.writeString(folder.resolve("users.json"), IDENTITIES);
    weed = new Child(command);
    try {
      weed.awaitLine("Start Seaweed S3 API Server");
      makeBucket(held.get(6).getLocalPort());
    } catch (Exception | AssertionError e) {
      close();
      throw e;
    }
    inBackground(this::accept);
  }

  private static void makeBucket(int filerPort) throws Exception {
    // A bucket is a folder of the filer.
    URI bucket = URI.create("http://127.0.0.1:" + filerPort + "/buckets/lake/");
    HttpRequest make = HttpRequest.newBuilder(bucket).POST(BodyPublishers.noBody()).build();
    assertEquals(
        201, HttpClient.newHttpClient().send(make, BodyHandlers.discarding()).statusCode());
  }

  /** A new S3A client for {@code user}, with further settings as pairs of name and value. */
  FileSystem client(String user, String... settings) throws IOException {
    Configuration conf = new Configuration();
    conf.set("fs.s3a.endpoint", "http://127.0.0.1:" + relay.getLocalPort());
    conf.set("fs.s3a.endpoint.region", "us-east-1");
    conf.set("fs.s3a.path.style.access", "true");
    conf.set("fs.s3a.bucket.probe", "0");
    conf.set("fs.s3a.fast.upload.buffer", "array");
    conf.set(
        "fs.s3a.aws.credentials.provider", "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider");
    conf.set("fs.s3a.access.key", user);
    conf.set("fs.s3a.secret.key", "secret");
    for (int at = 0; at < settings.length; at += 2) {
      conf.set(settings[at], settings[at + 1]);
    }
    return FileSystem.newInstance(URI.create("s3a://lake/"), conf);
  }

  private void accept() throws IOException {
    while (true) {
      Socket client = relay.accept();
      Socket server = new Socket(LOOPBACK, port);
      inBackground(() -> pass(client, server, this::noted));
      inBackground(() -> pass(server, client, this::answered));
    }
  }

  private String noted(String sent) {
    REQUEST.matcher(sent).results().forEach(request -> requests.add(request.group(1)));
    return sent;
  }

  private String answered(String reply) {
    return deniesMissingObjects ? reply.replace("HTTP/1.1 404", "HTTP/1.1 403") : reply;
  }

  /** On loopback, the first line of a request or of a reply arrives in one piece. */
  private static void pass(Socket from, Socket to, UnaryOperator<String> look) throws IOException {
    try (from;
        to) {
      to.setTcpNoDelay(true);
      byte[] buffer = new byte[1 << 16];
      for (int count; (count = from.getInputStream().read(buffer)) > 0; ) {
        String text = look.apply(new String(buffer, 0, count, ISO_8859_1));
        to.getOutputStream().write(text.getBytes(ISO_8859_1));
      }
    }
  }

  private interface Work {
    void run() throws IOException;
  }

  private static void inBackground(Work work) {
    HadoopStore.THREADS.execute(
        () -> {
          try {
            work.run();
          } catch (IOException closed) {
            // Each task ends when one of its sockets is closed.
          }
        });
  }

  @Override
  public void close() throws IOException {
    weed.close();
    relay.close();
  }
}
