package io.orcmeta.kafka;

import static io.orcmeta.kafka.LogClock.wall;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.orcmeta.Sender;
import io.orcmeta.SenderOptions;
import io.orcmeta.Source;
import io.orcmeta.Tail;
import io.orcmeta.kafka.Topic.Compaction;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AdminClientConfig;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.InvalidRecordException;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Metric;
import org.apache.kafka.common.MetricName;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.errors.InterruptException;
import org.apache.kafka.common.errors.InvalidTopicException;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.header.internals.RecordHeader;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.utils.Utils;

/**
 * Sends values of any size. One that fits a record goes as an ordinary record, and any other as
 * chunks in one partition, each with the message's key and headers. Threads may share a producer.
 *
 * <p>A {@code send} returns once Kafka's buffer has taken the whole value, so it blocks for one
 * that is larger than {@code buffer.memory}. Its future gives the metadata of the last record when
 * every one is acknowledged, and fails as soon as one is not. Actions chained to it may run on
 * Kafka's I/O thread, and must neither block nor send.
 */
public final class LargeMessageProducer implements AutoCloseable {
  /** For a value, its key and its headers together. */
  private static final int MAX_RECORD_BYTES = 900 << 10;

  /** Whatever the topic's limit is taken to be, the broker is left to judge a record this small. */
  private static final int MIN_RECORD_BYTES = 512;

  /** More than Kafka's framing of a batch and our header take. */
  private static final int FRAMING_BYTES = 1024;

  private final LongAdder acknowledged = new LongAdder();
  private final LongAdder failed = new LongAdder();
  private final LongAdder chunks = new LongAdder();
  private final SenderOptions options;
  private final int maxRequestBytes;
  private final boolean ownPartitioner;
  private final boolean hashesKeys;
  private final ProducerConfig config;
  private final Producer<byte[], byte[]> kafka;
  private final Gauges gauges;
  private final Admin admin;
  private final Map<String, Topic> topics = new ConcurrentHashMap<>();

  /** Takes the settings of a {@link KafkaProducer}, and leaves compression to those. */
  public LargeMessageProducer(Map<String, ?> settings) {
    this(settings, SenderOptions.DEFAULTS.compression(SenderOptions.Compression.STORED));
  }

  /** Makes chunks with {@code options}, but chooses their size and message ids itself. */
  public LargeMessageProducer(Map<String, ?> settings, SenderOptions options) {
    Map<String, Object> all = new HashMap<>(settings);
    all.put(ProducerConfig.KEY_SERIALIZER_CLASS_CONFIG, ByteArraySerializer.class);
    all.put(ProducerConfig.VALUE_SERIALIZER_CLASS_CONFIG, ByteArraySerializer.class);
    config = new ProducerConfig(all);
    if (config.getString(ProducerConfig.ACKS_CONFIG).equals("0")) {
      throw new ConfigException("acks", "0", "a send succeeds only when it is acknowledged");
    }
    this.options = options;
    long buffer = config.getLong(ProducerConfig.BUFFER_MEMORY_CONFIG);
    maxRequestBytes = (int) Math.min(buffer, config.getInt(ProducerConfig.MAX_REQUEST_SIZE_CONFIG));
    ownPartitioner = config.getClass(ProducerConfig.PARTITIONER_CLASS_CONFIG) != null;
    hashesKeys =
        !ownPartitioner && !config.getBoolean(ProducerConfig.PARTITIONER_IGNORE_KEYS_CONFIG);
    kafka = new KafkaProducer<>(all, new ByteArraySerializer(), new ByteArraySerializer());
    Gauges made = null;
    try {
      gauges = made = new Gauges("kafka.producer", "value.serializer", config, kafka.metrics());
      gauges.add("acknowledged-total", "Messages acknowledged in full", acknowledged::sum);
      gauges.add("failed-total", "Messages whose send failed", failed::sum);
      gauges.add("chunks-total", "Chunks sent", chunks::sum);
      Map<String, Object> forAdmin = new HashMap<>(all);
      forAdmin.remove(AdminClientConfig.RETRIES_CONFIG);
      admin = Admin.create(forAdmin);
    } catch (RuntimeException e) {
      kafka.close();
      Optional.ofNullable(made).ifPresent(Gauges::close);
      throw e;
    }
  }

  /** Sends a record. Its key, its value and the values of its headers may be null. */
  public CompletableFuture<RecordMetadata> send(ProducerRecord<byte[], byte[]> record) {
    return send(record, record.value() == null ? 0 : record.value().length, bytesOf(record));
  }

  /** Sends {@code value}, which need not fit in memory, as the value of a record that has none. */
  public CompletableFuture<RecordMetadata> send(ProducerRecord<byte[], Void> record, Source value) {
    return send(record, Long.MAX_VALUE, chosen -> Sender.of(value, chosen));
  }

  /** Sends a tail with its stripe statistics, for {@link Message#tail} to open. */
  public CompletableFuture<RecordMetadata> send(ProducerRecord<byte[], Void> record, Tail value) {
    return send(record, Long.MAX_VALUE, chosen -> value.sender(true, chosen));
  }

  /** Waits until every send that has returned is complete. */
  public void flush() {
    kafka.flush();
  }

  /** Kafka's own metrics, and those whose names start with {@code orcmeta-}. */
  public Map<MetricName, ? extends Metric> metrics() {
    return gauges.all();
  }

  /** Waits until every send is complete. */
  @Override
  public void close() {
    try (gauges) {
      kafka.close();
    } finally {
      // No send is waiting for the answer to a question that is still open.
      admin.close(Duration.ZERO);
    }
  }

  private interface Cutter {
    Sender cut(SenderOptions options) throws IOException;
  }

  private static Cutter bytesOf(ProducerRecord<byte[], byte[]> record) {
    return chosen -> Sender.of(Source.of(record.value()), chosen);
  }

  private CompletableFuture<RecordMetadata> send(
      ProducerRecord<byte[], ?> record, long size, Cutter cutter) {
    if (record.headers().lastHeader(Envelope.CHUNK_HEADER) != null) {
      throw new IllegalArgumentException("the header " + Envelope.CHUNK_HEADER + " is reserved");
    }
    var result = new CompletableFuture<RecordMetadata>();
    var counted =
        result.whenComplete((done, error) -> (error == null ? acknowledged : failed).increment());
    try {
      new Dispatch(record, result).send(size, cutter);
    } catch (IOException | KafkaException e) {
      result.completeExceptionally(e);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      result.completeExceptionally(e);
    }
    return counted;
  }

  private static int length(byte[] bytes) {
    return bytes == null ? 0 : bytes.length;
  }

  /** One message on its way. */
  private final class Dispatch {
    private final ProducerRecord<byte[], ?> record;
    private final CompletableFuture<RecordMetadata> result;
    private final Topic topic;
    private final List<Header> headers;

    /** What the key and the application's headers take in each record. */
    private final long envelopeBytes;

    private final AtomicLong waiting = new AtomicLong(1);
    private Integer partition;

    /** From when {@code max.block.ms} counts, for all the waits to learn about the topic. */
    private long start = wall();

    Dispatch(ProducerRecord<byte[], ?> record, CompletableFuture<RecordMetadata> result) {
      this.record = record;
      this.result = result;
      topic = topics.computeIfAbsent(record.topic(), name -> new Topic(name, admin, config));
      headers = new ArrayList<>(Arrays.asList(record.headers().toArray()));
      partition = record.partition();
      long bytes = length(record.key());
      for (Header header : headers) {
        // Each of the two has a length of up to five bytes before it.
        bytes += 10 + length(header.key().getBytes(UTF_8)) + length(header.value());
      }
      envelopeBytes = bytes;
    }

    void send(long size, Cutter cutter) throws IOException, InterruptedException {
      if (!topic.wasConsulted() && size > MIN_RECORD_BYTES - envelopeBytes) {
        // This creates the topic where brokers do that on first use.
        kafka.partitionsFor(record.topic());
        try {
          topic.consult(start);
        } catch (KafkaException unanswered) {
          // An ordinary record can go without the settings, and any other asks again.
        }
      }
      if (!fitsOneRecord(size)) {
        topic.consult(start);
      }
      boolean sent = false;
      while (!sent) {
        sent =
            fitsOneRecord(size)
                ? sendWhole(record.timestamp(), (byte[]) record.value())
                : sendInChunks(cutter);
      }
    }

    /**
     * Sends a message that takes one record. If its size is in doubt, this waits for the broker,
     * and returns false after a refusal, so that the message can still go in its turn as chunks.
     */
    private boolean sendWhole(Long timestamp, byte[] value) throws InterruptedException {
      if (!isInDoubt(recordBytes(value)) || topic.compaction() == Compaction.ON) {
        put(timestamp, value, this::settle);
        return true;
      }
      var answer = new CompletableFuture<RecordMetadata>();
      put(
          timestamp,
          value,
          (metadata, error) -> {
            if (error == null) {
              topic.accepted(recordBytes(value));
              answer.complete(metadata);
            } else {
              answer.completeExceptionally(error);
            }
          });
      try {
        topic.await(answer, start);
      } catch (ExecutionException e) {
        if (e.getCause() instanceof RecordTooLargeException) {
          return false;
        }
      } catch (TimeoutException e) {
        // The record is on its way, and its future will tell how it fared.
      }
      answer.whenComplete(this::settle);
      return true;
    }

    private int recordBytes(byte[] value) {
      return (int) envelopeBytes + length(value);
    }

    private boolean isInDoubt(int bytes) {
      return bytes > MIN_RECORD_BYTES && topic.isInDoubt(bytes);
    }

    private boolean fitsOneRecord(long size) {
      // A compacted topic takes no chunks, so a mere guess must not keep a record from it.
      boolean brokerJudges = topic.isGuessed() && topic.compaction() == Compaction.ON;
      int limit = recordLimit(brokerJudges ? Integer.MAX_VALUE : topic.maxBatchBytes());
      return size <= limit - envelopeBytes;
    }

    private int recordLimit(int maxBatchBytes) {
      int limit = Math.min(maxRequestBytes, maxBatchBytes) - FRAMING_BYTES;
      return Math.max(MIN_RECORD_BYTES, Math.min(MAX_RECORD_BYTES, limit));
    }

    /**
     * False if nothing was sent because the broker refused a record, which tells more of the topic.
     */
    private boolean sendInChunks(Cutter cutter) throws IOException, InterruptedException {
      int limit = recordLimit(topic.maxBatchBytes());
      if (envelopeBytes > limit / 2) {
        throw new RecordTooLargeException(
            "the key and headers take %d bytes, more than half of a record of %d"
                .formatted(envelopeBytes, limit));
      }
      byte[] id = UUID.randomUUID().toString().getBytes(UTF_8);
      SenderOptions chosen = options.messageId(id).maxMessageBytes(limit - (int) envelopeBytes);
      // Chunks are stamped with the time they are sent, so the message's own travels inside.
      if (record.timestamp() != null) {
        byte[] timestamp = record.timestamp().toString().getBytes(UTF_8);
        chosen = chosen.attribute(Envelope.TIMESTAMP_ATTRIBUTE, timestamp);
      }
      if (partition == null && record.key() != null && hashesKeys) {
        int count = kafka.partitionsFor(record.topic()).size();
        partition = Utils.toPositive(Utils.murmur2(record.key())) % count;
      }
      headers.add(new RecordHeader(Envelope.CHUNK_HEADER, id));
      long beforeCutting = wall();
      try (Sender sender = cutter.cut(chosen)) {
        // Reading and hashing a large value is no wait for the broker.
        start += wall() - beforeCutting;
        if (sender.chunkCount() == 1) {
          chunks.increment();
          return sendWhole(null, sender.chunk(0));
        }
        Compaction compaction = topic.compaction();
        if (compaction == Compaction.ON) {
          throw new InvalidTopicException(
              "topic %s is compacted, and compaction would keep only a message's last chunk"
                  .formatted(record.topic()));
        }
        boolean needsTrial = compaction == Compaction.UNKNOWN || isInDoubt(limit);
        if (needsTrial && !passesTrial(sender.chunk(0), limit)) {
          return false;
        }
        waiting.set(sender.chunkCount());
        sender.send((index, chunk) -> putChunk(chunk));
        return true;
      } finally {
        headers.remove(headers.size() - 1);
      }
    }

    /**
     * Stands in for the topic's settings where the producer may not read them. It sends a copy of
     * the first chunk without its key: a compacted topic refuses that, and consumers drop the
     * duplicate.
     */
    private boolean passesTrial(byte[] chunk, int limit) throws InterruptedException {
      if (partition == null && record.key() != null && ownPartitioner) {
        throw new KafkaException(
            topic.cannotLearn(
                "with a key and a partitioner.class, a large message needs either a partition or"
                    + " the DescribeConfigs permission"));
      }
      var sent =
          kafka.send(
              new ProducerRecord<>(record.topic(), partition, null, null, chunk, headers),
              (metadata, error) -> {
                if (error == null) {
                  topic.found(Compaction.OFF);
                  topic.accepted(limit);
                } else if (error instanceof InvalidRecordException) {
                  topic.found(Compaction.ON);
                }
                noteRefusal(error, chunk);
              });
      chunks.increment();
      try {
        partition = topic.await(sent, start).partition();
        return true;
      } catch (ExecutionException e) {
        Throwable cause = e.getCause();
        if (cause instanceof InvalidRecordException
            || (cause instanceof RecordTooLargeException && limit > MIN_RECORD_BYTES)) {
          return false;
        }
        throw cause instanceof KafkaException known ? known : new KafkaException(cause);
      }
    }

    private void noteRefusal(Exception error, byte[] value) {
      if (error instanceof RecordTooLargeException) {
        topic.refused(recordBytes(value));
      }
    }

    private void putChunk(byte[] chunk) {
      if (result.isDone()) {
        throw new KafkaException("an earlier chunk failed");
      }
      var sent = put(null, chunk, this::settle);
      chunks.increment();
      // Only the acknowledgement tells what Kafka's partitioner, or the application's, has chosen.
      if (partition == null) {
        try {
          partition = sent.get().partition();
        } catch (ExecutionException e) {
          throw new KafkaException(e.getCause());
        } catch (InterruptedException e) {
          throw new InterruptException(e);
        }
      }
    }

    private Future<RecordMetadata> put(Long timestamp, byte[] value, Callback then) {
      return kafka.send(
          new ProducerRecord<>(record.topic(), partition, timestamp, record.key(), value, headers),
          (metadata, error) -> {
            noteRefusal(error, value);
            then.onCompletion(metadata, error);
          });
    }

    /** Takes the broker's answer for one of the message's records. */
    private void settle(RecordMetadata metadata, Throwable error) {
      if (error != null) {
        result.completeExceptionally(error);
      } else if (waiting.decrementAndGet() == 0) {
        result.complete(metadata);
      }
    }
  }
}
