package io.orcmeta.kafka;

import static io.orcmeta.kafka.LogClock.wall;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.config.TopicConfig;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TimeoutException;

/**
 * What a producer knows of one topic: how large a record may be, and whether it is compacted.
 *
 * <p>It asks for the topic's settings, again when they have aged or the broker has refused a
 * record. A producer that may not read them learns from the refusals alone.
 */
final class Topic {
  enum Compaction {
    UNKNOWN,
    ON,
    OFF
  }

  private final String name;
  private final Admin admin;
  private final long maxAgeMillis;
  private final long maxBlockMillis;

  /** The topic's {@code max.message.bytes}, or a guess at it. */
  private volatile int maxBatchBytes = Integer.MAX_VALUE;

  /** The largest record that the broker has taken since it refused one, if the limit is a guess. */
  private volatile int provenBytes = Integer.MAX_VALUE;

  private volatile boolean guessed = true;
  private volatile Compaction compaction = Compaction.UNKNOWN;
  private volatile boolean consulted;

  /** The latest question. All sends wait for the same, so one that gives up does not waste it. */
  private CompletableFuture<Void> question;

  private long askedAt;

  Topic(String name, Admin admin, ProducerConfig config) {
    this.name = name;
    this.admin = admin;
    maxAgeMillis = config.getLong(ProducerConfig.METADATA_MAX_AGE_CONFIG);
    maxBlockMillis = config.getLong(ProducerConfig.MAX_BLOCK_MS_CONFIG);
  }

  int maxBatchBytes() {
    return maxBatchBytes;
  }

  boolean isGuessed() {
    return guessed;
  }

  Compaction compaction() {
    return compaction;
  }

  void found(Compaction compaction) {
    this.compaction = compaction;
  }

  /** Whether a send has waited for the settings since the start or the last refusal. */
  boolean wasConsulted() {
    return consulted;
  }

  /** Whether the broker may refuse a record of {@code bytes} as it has refused a larger one. */
  boolean isInDoubt(int bytes) {
    return bytes > provenBytes;
  }

  /** The broker took a record of {@code bytes}. */
  synchronized void accepted(int bytes) {
    provenBytes = Math.max(provenBytes, bytes);
  }

  /** The broker found a record of {@code bytes} too large. */
  synchronized void refused(int bytes) {
    maxBatchBytes = Math.min(maxBatchBytes, bytes / 2);
    provenBytes = 0;
    guessed = true;
    question = null;
    consulted = false;
  }

  /**
   * Returns once what is known is recent, or the producer has been denied the settings. It throws
   * when {@code max.block.ms} have passed since {@code start}.
   */
  void consult(long start) throws InterruptedException {
    try {
      while (true) {
        try {
          await(ask(), start);
          return;
        } catch (ExecutionException e) {
          long left = maxBlockMillis - (wall() - start);
          // Brokers learn of a new topic at different times.
          if (!(e.getCause() instanceof RetriableException) || left <= 0) {
            throw new KafkaException(cannotLearn(e.getCause().toString()), e.getCause());
          }
          Thread.sleep(Math.min(left, 100));
        }
      }
    } finally {
      consulted = true;
    }
  }

  /** Waits for an answer about this topic until {@code max.block.ms} after {@code start}. */
  <T> T await(Future<T> answer, long start) throws ExecutionException, InterruptedException {
    try {
      return answer.get(maxBlockMillis - (wall() - start), TimeUnit.MILLISECONDS);
    } catch (java.util.concurrent.TimeoutException e) {
      throw new TimeoutException(cannotLearn("no answer within max.block.ms, " + maxBlockMillis));
    }
  }

  String cannotLearn(String cause) {
    return "cannot learn whether topic %s is compacted: %s".formatted(name, cause);
  }

  private synchronized CompletableFuture<Void> ask() {
    if (question == null
        || question.isCompletedExceptionally()
        || (question.isDone() && wall() - askedAt >= maxAgeMillis)) {
      var resource = new ConfigResource(ConfigResource.Type.TOPIC, name);
      var answer = admin.describeConfigs(List.of(resource)).values().get(resource);
      askedAt = wall();
      question = answer.toCompletionStage().toCompletableFuture().handle(this::learn);
    }
    return question;
  }

  private Void learn(Config config, Throwable error) {
    if (error instanceof AuthorizationException) {
      compaction = Compaction.UNKNOWN;
    } else if (error != null) {
      throw new CompletionException(error);
    } else {
      String policy = config.get(TopicConfig.CLEANUP_POLICY_CONFIG).value();
      found(policy.contains(TopicConfig.CLEANUP_POLICY_COMPACT) ? Compaction.ON : Compaction.OFF);
      maxBatchBytes = Integer.parseInt(config.get(TopicConfig.MAX_MESSAGE_BYTES_CONFIG).value());
      provenBytes = Integer.MAX_VALUE;
      guessed = false;
    }
    return null;
  }
}
