import com.google.common.base.Preconditions;
import com.google.protobuf.ByteString;
import io.grpc.Grpc;
import io.grpc.TlsChannelCredentials;
import io.orcmeta.ColumnRef;
import io.orcmeta.Plan;
import io.orcmeta.Query;
import io.orcmeta.SplitJoiner;
import io.orcmeta.Tail;
import io.orcmeta.grpc.OrcMetaClient;
import io.orcmeta.grpc.ServiceException;
import io.orcmeta.v1.OrcMetadataServiceGrpc;
import io.orcmeta.v1.PlanOrcScanRequest;
import java.io.File;

/** Uses the client and the generated stubs over TLS. Usage: Tour HOST:PORT CERTIFICATES */
public final class Tour {
  private static final String FILE = "stripes_1000.orc";

  public static void main(String[] arguments) throws Exception {
    System.out.println(jarOf(ByteString.class) + " " + jarOf(Preconditions.class));
    String server = arguments[0];
    File folder = new File(arguments[1]);
    var anonymous = TlsChannelCredentials.newBuilder().trustManager(new File(folder, "ca.pem"));
    try (var client = OrcMetaClient.builder().replica(server, anonymous.build()).build()) {
      client.tail(FILE).close();
    } catch (ServiceException e) {
      System.out.println("without a certificate: " + e.code());
    }

    var tls =
        anonymous
            .keyManager(new File(folder, "client.pem"), new File(folder, "client.key"))
            .build();
    try (var client = OrcMetaClient.builder().replica(server, tls).build();
        Tail tail = client.tail(FILE);
        Plan plan = client.plan(FILE, Query.where(ColumnRef.name("id").equalTo(5000)))) {
      System.out.println(tail.stripes().size() + " stripes in " + client.list(FILE).get(0).path());
      System.out.println("stripe " + plan.files().get(0).stripes()[0] + " is planned");
    }

    var channel = Grpc.newChannelBuilder(server, tls).build();
    try (var joiner = new SplitJoiner()) {
      var request = PlanOrcScanRequest.newBuilder().setPath(FILE).setSql("id < 200").build();
      var reply = OrcMetadataServiceGrpc.newBlockingStub(channel).planOrcScan(request);
      joiner.push(reply.getPage().toByteArray());
      joiner.finish().close();
      // Printing a message goes through protobuf's reflection.
      reply.toString().lines().filter(it -> it.startsWith("kept_")).forEach(System.out::println);
    } finally {
      channel.shutdownNow();
    }
  }

  private static String jarOf(Class<?> type) {
    return new File(type.getProtectionDomain().getCodeSource().getLocation().getPath()).getName();
  }
}
