package io.orcmeta.grpc;

import com.google.protobuf.ByteString;
import io.grpc.Channel;
import io.grpc.ChannelCredentials;
import io.grpc.Grpc;
import io.grpc.ManagedChannel;
import io.orcmeta.CacheOptions;
import io.orcmeta.ChunkCursor;
import io.orcmeta.ListedFile;
import io.orcmeta.OpenOptions;
import io.orcmeta.OrcMetaException;
import io.orcmeta.Payload;
import io.orcmeta.Plan;
import io.orcmeta.Query;
import io.orcmeta.Range;
import io.orcmeta.Table;
import io.orcmeta.Tail;
import io.orcmeta.TailCache;
import io.orcmeta.v1.PlanOrcTableRequest;
import io.orcmeta.v1.StreamOrcFooterRequest;
import io.orcmeta.v1.TableQuery;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;

/**
 * Gets tails, and plans of tables, from {@code orcmeta serve}. One call reassembles and verifies a
 * tail of any size, and when a stream breaks it asks the next replica for just what is missing.
 * Threads may share a client. Each tail that it returns must be closed, and outlives the client.
 */
public final class OrcMetaClient implements AutoCloseable {
  private final List<ManagedChannel> owned = new ArrayList<>();
  private final Replicas replicas;
  private final TailCache cache;
  private final OpenOptions open;
  private final int maxMessageBytes;
  private final long maxTailBytes;
  private volatile boolean closed;

  private OrcMetaClient(Builder builder) {
    open = builder.open;
    maxMessageBytes = builder.maxMessageBytes;
    maxTailBytes = builder.maxTailBytes;
    cache = new TailCache(builder.cache.open(open));
    try {
      List<Channel> channels = builder.replicas.stream().map(it -> it.apply(owned)).toList();
      replicas = new Replicas(channels, builder.token, builder.deadline, builder.patience);
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  public static Builder builder() {
    return new Builder();
  }

  /**
   * The current tail of the file at {@code path} under the servers' root, with its stripe
   * statistics. A cached one is returned only after a server has confirmed its version.
   *
   * @throws OrcMetaException for a file that is missing or bad
   * @throws ServiceException if the call is refused, or no replica answers within the deadline
   */
  public Tail tail(String path) throws IOException {
    return cached("tail:" + path, request(path));
  }

  /** As {@link #tail(String)}, without the stripe statistics, which are most of a large tail. */
  public Tail footer(String path) throws IOException {
    return cached("footer:" + path, request(path).setOmitStatistics(true));
  }

  /**
   * The very tail that {@code reference} names, which is {@code cursor(0)} of a tail's sender. It
   * is not cached.
   *
   * @throws OrcMetaException.Changed if the file now has other content
   */
  public Tail tail(String path, ChunkCursor reference) throws IOException {
    if (!reference.missing().equals(List.of(new Range(0, reference.transfer().chunkCount())))) {
      throw new IllegalArgumentException("a reference asks for every chunk, unlike " + reference);
    }
    var request = request(path).setCursor(ByteString.copyFrom(reference.encode())).build();
    try (Download download = new Download(replicas, request, maxTailBytes);
        Payload payload = waitFor(download::run).orElseThrow()) {
      return Tail.open(payload, open);
    }
  }

  /**
   * Has a server list and plan the table in the folder {@code path}, or the file there. The plan's
   * paths are relative to the servers' root. Close it after use.
   *
   * @throws OrcMetaException if the query does not fit the table, or one of its files is bad
   * @throws ServiceException if the call is refused, or not answered within the deadline
   */
  public Plan plan(String path, Query query) throws IOException {
    try (Table unknown = new Table()) {
      return plan(path, query, unknown);
    }
  }

  /** The same, with the columns that {@code described} was given. Its files are not used. */
  public Plan plan(String path, Query query, Table described) throws IOException {
    TableQuery encoded = TableQuery.parseFrom(query.encode(described));
    return waitFor(() -> pages(path).plan(PlanOrcTableRequest.newBuilder().setQuery(encoded)));
  }

  /**
   * The data files at or under {@code path}, sorted by their paths from the servers' root.
   *
   * @throws OrcMetaException if nothing is there, or a part of it cannot be listed
   */
  public List<ListedFile> list(String path) throws IOException {
    return waitFor(pages(path)::list);
  }

  public TailCache.Counters cacheCounters() {
    return cache.counters();
  }

  /** Frees the cache and shuts down the channels that the client made. Call it after all others. */
  @Override
  public void close() {
    closed = true;
    owned.forEach(ManagedChannel::shutdownNow);
    cache.close();
  }

  private void checkOpen() {
    if (closed) {
      throw new IllegalStateException("this OrcMetaClient is closed");
    }
  }

  private TablePages pages(String path) {
    checkOpen();
    return new TablePages(replicas, path, maxMessageBytes);
  }

  private StreamOrcFooterRequest.Builder request(String path) {
    checkOpen();
    return StreamOrcFooterRequest.newBuilder().setPath(path).setMaxMessageBytes(maxMessageBytes);
  }

  private Tail cached(String key, StreamOrcFooterRequest.Builder request) throws IOException {
    Optional<String> version = cache.version(key);
    // Holding it keeps it from being evicted while the server is asked.
    try (Tail held = version.isEmpty() ? null : cache.get(key, version.get()).orElse(null)) {
      if (held != null) {
        request.setIfNoneMatch(ByteString.copyFrom(HexFormat.of().parseHex(version.get())));
      }
      try (Download download = new Download(replicas, request.build(), maxTailBytes);
          Payload payload = waitFor(download::run).orElse(null)) {
        return payload == null ? held.share() : keep(key, download.version(), payload);
      }
    } catch (OrcMetaException e) {
      cache.remove(key);
      throw e;
    }
  }

  private Tail keep(String key, Optional<byte[]> version, Payload payload) throws IOException {
    try (Tail tail = Tail.open(payload, open)) {
      // A proxy may have dropped the header.
      return version.isEmpty()
          ? tail.share()
          : cache.put(key, HexFormat.of().formatHex(version.get()), tail);
    }
  }

  private interface Wait<T> {
    T run() throws IOException, InterruptedException;
  }

  private static <T> T waitFor(Wait<T> wait) throws IOException {
    try {
      return wait.run();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException("interrupted while waiting for a server");
    }
  }

  /** Needs at least one replica. They are tried in the order in which they were added. */
  public static final class Builder {
    /** Each gives a channel, and adds it to the list if the client must shut it down. */
    private final List<Function<List<ManagedChannel>, Channel>> replicas = new ArrayList<>();

    private String token;
    private Duration deadline = Duration.ofMinutes(1);
    private Duration patience = Duration.ofSeconds(10);
    private CacheOptions cache = CacheOptions.DEFAULTS;
    private OpenOptions open = OpenOptions.DEFAULTS;
    private int maxMessageBytes = 4 << 20;
    private long maxTailBytes = 1 << 30;

    private Builder() {}

    /** Adds a server by its gRPC target, such as {@code host:port}. */
    public Builder replica(String target, ChannelCredentials credentials) {
      replicas.add(
          owned -> {
            ManagedChannel channel = Grpc.newChannelBuilder(target, credentials).build();
            owned.add(channel);
            return channel;
          });
      return this;
    }

    /** Adds a server by a channel that stays the caller's to shut down. */
    public Builder replica(Channel channel) {
      Objects.requireNonNull(channel, "channel");
      replicas.add(owned -> channel);
      return this;
    }

    /** One line of the servers' {@code --token-file}. White space around it is ignored. */
    public Builder token(String token) {
      if (!token.strip().matches("[ -~]+")) {
        throw new IllegalArgumentException("a token is one line of printable ASCII");
      }
      this.token = token.strip();
      return this;
    }

    /** For a whole call, with all its attempts. Default: 1 minute. */
    public Builder deadline(Duration deadline) {
      this.deadline = positive("deadline", deadline);
      return this;
    }

    /**
     * How long a replica may be silent before its connection is left and the next is asked. It
     * doubles within a call each time that it runs out. Default: 10 seconds.
     */
    public Builder patience(Duration patience) {
      this.patience = positive("patience", patience);
      return this;
    }

    public Builder cache(CacheOptions options) {
      cache = Objects.requireNonNull(options, "options");
      return this;
    }

    /** How tails are opened, whatever the cache's options say. */
    public Builder open(OpenOptions options) {
      open = Objects.requireNonNull(options, "options");
      return this;
    }

    /** Bounds each chunk and page, as the server's own bound does. Default: 4 MiB. */
    public Builder maxMessageBytes(int bytes) {
      if (bytes < 4096) {
        throw new IllegalArgumentException("maxMessageBytes must be at least 4096, not " + bytes);
      }
      maxMessageBytes = bytes;
      return this;
    }

    /** Bounds one tail as it is stored. Default: 1 GiB. */
    public Builder maxTailBytes(long bytes) {
      if (bytes < 1) {
        throw new IllegalArgumentException("maxTailBytes must be positive, not " + bytes);
      }
      maxTailBytes = bytes;
      return this;
    }

    public OrcMetaClient build() {
      if (replicas.isEmpty()) {
        throw new IllegalStateException("a client needs at least one replica");
      }
      return new OrcMetaClient(this);
    }

    private static Duration positive(String name, Duration time) {
      if (time.isNegative() || time.isZero()) {
        throw new IllegalArgumentException("the " + name + " must be positive, not " + time);
      }
      return time;
    }
  }
}
