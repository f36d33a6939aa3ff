package io.orcmeta.kafka;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.orcmeta.PositionalReader;
import io.orcmeta.Source;
import io.orcmeta.testing.Child;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RoundRobinPartitioner;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.RecordTooLargeException;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a producer learns of a topic, with and without the permission to read its settings. */
class TopicTest extends BrokerFixture {
  private static final byte[] LARGE = noise(1, 3_000_000);

  @Test
  @Tag("every-client")
  void thePermissionsOfAProducerAreEnoughAtAnySize() throws Exception {
    useTopic(3, Map.of());
    var producer = writer(true);
    int partition = producer.send(record("k", new byte[10])).get().partition();
    assertEquals(partition, producer.send(record("k", LARGE)).get().partition());
    assertEquals(partition, producer.send(record("k", LARGE)).get().partition());

    var consumer = consumer();
    for (Message message : take(consumer, 3).subList(1, 3)) {
      assertArrayEquals(utf8("k"), message.key());
      assertArrayEquals(LARGE, message.value());
    }
    // Only the first large message began with a trial.
    assertEquals(1, metric(consumer.metrics(), "duplicate-total"));
  }

  @Test
  void aMessageThatBeganWithATrialKeepsItsKeyAsADeadLetter() throws Exception {
    var failing = new AtomicLong();
    PositionalReader cut =
        (position, into, offset, length) -> {
          // After the pass that hashes the value, it gives only the first chunk.
          if (failing.getAndAdd(length) >= LARGE.length && position > 0) {
            throw new IOException("cut");
          }
          System.arraycopy(LARGE, (int) position, into, offset, length);
        };
    try (var producer = writer(true)) {
      failure(
          producer.send(
              new ProducerRecord<>(topic, utf8("k"), null), Source.of(cut, LARGE.length)));
    }
    var hasty = ConsumerOptions.DEFAULTS.expiry(Duration.ofMillis(400));
    idleUntil(consumer(letters::add, hasty), () -> !letters.isEmpty());
    assertArrayEquals(utf8("k"), letters.get(0).key());
  }

  @Test
  void withoutThePermissionAPartitionerOfOnesOwnNeedsThePartition() throws Exception {
    var producer = writer(true, "partitioner.class", RoundRobinPartitioner.class);
    Throwable cause = failure(producer.send(record("k", LARGE)));
    assertTrue(cause.getMessage().contains("DescribeConfigs"), cause.toString());
    producer.send(new ProducerRecord<>(topic, 0, utf8("k"), LARGE)).get();
    assertArrayEquals(LARGE, take(consumer(), 1).get(0).value());
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @Tag("every-client")
  void aCompactedTopicTakesOrdinaryRecordsAndNoChunk(boolean denied) throws Exception {
    for (String policy : List.of("compact", "delete,compact")) {
      useTopic(1, Map.of("cleanup.policy", policy));
      var producer = writer(denied);
      producer.send(record("k", utf8("small"))).get();
      Throwable cause = failure(producer.send(record("k", LARGE)));
      assertTrue(cause.getMessage().contains("only a message's last chunk"), cause.toString());
      producer.send(record("k", null)).get();
      assertEquals(2, broker.end(first));
    }
  }

  @Test
  void oneRefusedRecordDoesNotKeepSmallerOnesFromACompactedTopic() throws Exception {
    useTopic(1, Map.of("cleanup.policy", "compact", "max.message.bytes", "500000"));
    var producer = writer(true);
    assertInstanceOf(
        RecordTooLargeException.class, failure(producer.send(record("k", new byte[600_000]))));
    assertEquals(0, producer.send(record("k", new byte[400_000])).get().offset());
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  @Tag("every-client")
  void aLoweredLimitFailsOneSendAndIsThenKnown(boolean denied) throws Exception {
    var producer = writer(denied);
    producer.send(record("learns the limit", LARGE)).get();
    var lower =
        new AlterConfigOp(new ConfigEntry("max.message.bytes", "100000"), AlterConfigOp.OpType.SET);
    var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    broker.admin.incrementalAlterConfigs(Map.of(resource, List.of(lower))).all().get();
    var plain = closedLater(broker.plainProducer());
    Child.await(
        () -> "the lower limit", () -> !succeeds(plain.send(record("k", new byte[200_000]))));

    // Its first chunk is too large, and its last would fit.
    byte[] value = noise(4, 950_000);
    assertInstanceOf(RecordTooLargeException.class, failure(producer.send(record("k", value))));
    producer.flush();
    long last = producer.send(record("k", value)).get().offset();
    assertEquals(1, metric(producer.metrics(), "failed-total"));
    var consumer = consumer();
    Child.await(
        () -> "the second attempt",
        () -> {
          for (Message message : consumer.poll(MOMENT)) {
            if (message.offset() == last) {
              assertArrayEquals(value, message.value());
              return true;
            }
          }
          return false;
        });
  }

  @Test
  @Tag("every-client")
  void withoutThePermissionOnlyTheFirstRecordPastTheLimitFails() throws Exception {
    useTopic(1, Map.of("max.message.bytes", "20000"));
    var producer = writer(true);
    assertInstanceOf(
        RecordTooLargeException.class, failure(producer.send(record("k", noise(0, 800_000)))));
    // Each is less than half of the one before, so it passes a guess that has only been halved.
    List<byte[]> values =
        Stream.of(390_000, 150_000, 60_000, 25_000, 3000).map(it -> noise(it, it)).toList();
    var sent = values.stream().map(value -> producer.send(record("k", value))).toList();
    for (Future<?> each : sent) {
      each.get();
    }
    List<Message> received = take(consumer(), values.size());
    for (int i = 0; i < values.size(); i++) {
      assertArrayEquals(values.get(i), received.get(i).value());
    }
  }

  @Test
  void aMessageOfWhichOnlyTheLastChunkIsLeftBecomesADeadLetter() throws Exception {
    // Compaction leaves the same, if it is turned on after the message was sent.
    var producer = writer(true);
    long last = producer.send(record("k", LARGE)).get().offset();
    broker.admin.deleteRecords(Map.of(first, RecordsToDelete.beforeOffset(last))).all().get();
    var hasty = ConsumerOptions.DEFAULTS.expiry(Duration.ofMillis(400));
    idleUntil(consumer(letters::add, hasty), () -> !letters.isEmpty());
    assertArrayEquals(utf8("k"), letters.get(0).key());
  }

  @Test
  @Timeout(300)
  void onlyALargeMessageWaitsForTheSettingsAndOnlyForMaxBlock() throws Exception {
    var producer =
        writer(
            false, "max.block.ms", 200, "metadata.max.age.ms", 0, "delivery.timeout.ms", 3_600_000);
    Child.await(() -> "a first send", () -> succeeds(producer.send(record("k", utf8("small")))));
    Future<?> small =
        broker.whileFrozen(
            () -> {
              // An answer that was on its way may let one through.
              Child.await(
                  () -> "a send that gives up",
                  () -> producer.send(record("k", LARGE)).isCompletedExceptionally());
              Throwable cause = failure(producer.send(record("k", LARGE)));
              assertInstanceOf(TimeoutException.class, cause);
              assertTrue(cause.getMessage().contains("within max.block.ms"), cause.toString());
              return producer.send(record("k", utf8("small")));
            });
    small.get();
  }

  private LargeMessageProducer writer(boolean denied, Object... more) throws Exception {
    Object[] user = denied ? broker.onlyWriterOf(topic) : new Object[0];
    return producer(Stream.concat(Stream.of(user), Stream.of(more)).toArray());
  }

  private ProducerRecord<byte[], byte[]> record(String key, byte[] value) {
    return new ProducerRecord<>(topic, utf8(key), value);
  }

  private static boolean succeeds(Future<?> sent) throws InterruptedException {
    try {
      return sent.get() != null;
    } catch (ExecutionException e) {
      return false;
    }
  }
}
