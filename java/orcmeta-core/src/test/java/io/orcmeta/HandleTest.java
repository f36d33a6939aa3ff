package io.orcmeta;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import java.lang.ref.WeakReference;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(300)
class HandleTest {
  @Test
  void useAfterCloseThrowsAndCopiesLiveOn() throws IOException {
    Tail tail = Fixtures.open("block_padding");
    Schema schema = tail.schema();
    Column id = schema.column(1);
    List<Stripe> stripes = tail.stripes();
    Statistics table = tail.stripeStatistics(null);
    ColumnStatistics names = table.column(2);
    try (Tail shared = tail.share()) {
      tail.close();
      tail.close();
      table.close();
      assertThrows(IllegalStateException.class, tail::summary);
      assertThrows(IllegalStateException.class, tail::schema);
      assertThrows(IllegalStateException.class, () -> schema.find("id"));
      assertThrows(IllegalStateException.class, () -> schema.column(1));
      assertThrows(IllegalStateException.class, () -> table.column(2));
      assertEquals(400, shared.summary().rows());
    }
    assertEquals("id", id.name());
    assertEquals(300, stripes.get(3).firstRow());
    assertEquals("d099", names.max().getString(3));
  }

  @Test
  void closeDuringACallThrowsAndTheCallGoesOn() throws IOException {
    Sender sender =
        Sender.of(Source.of(new byte[5000]), SenderOptions.DEFAULTS.maxMessageBytes(1024));
    List<Exception> refusals = new ArrayList<>();
    sender.send(
        (index, chunk) -> refusals.add(assertThrows(IllegalStateException.class, sender::close)));
    assertEquals(sender.chunkCount(), refusals.size());
    sender.close();
    assertThrows(IllegalStateException.class, () -> sender.chunk(0));
  }

  @Test
  void aLentColumnIsReadableOnlyDuringItsLoanAndOnItsThread() throws IOException {
    List<ColumnStatistics> columns = new ArrayList<>();
    try (Tail tail = Fixtures.open("block_padding");
        Statistics table = tail.stripeStatistics(new int[] {2})) {
      Consumer<ColumnStatistics> visitor =
          column -> {
            columns.add(column);
            Values max = column.max();
            assertThrows(IllegalStateException.class, table::close);
            assertEquals("d099", max.getString(3));
            var elsewhere =
                CompletableFuture.runAsync(
                    () -> max.getString(3), task -> new Thread(task).start());
            assertInstanceOf(
                IllegalStateException.class,
                assertThrows(CompletionException.class, elsewhere::join).getCause());
          };
      table.forEachColumn(visitor);
      assertThrows(
          ArithmeticException.class,
          () ->
              table.forEachColumn(
                  visitor.andThen(
                      column -> {
                        throw new ArithmeticException();
                      })));
    }
    assertEquals(2, columns.size());
    for (ColumnStatistics column : columns) {
      assertThrows(IllegalStateException.class, () -> column.max().getString(3));
      assertThrows(IllegalStateException.class, () -> column.count().getLong(3));
      assertThrows(IllegalStateException.class, () -> column.nulls(3));
    }
  }

  @Test
  void aSinkCannotReenterItsReceiver() throws IOException {
    AtomicReference<Receiver> self = new AtomicReference<>();
    try (Sender sender = Sender.of(Source.of(new byte[10]), SenderOptions.DEFAULTS);
        Receiver receiver = Receiver.toSink((offset, piece) -> self.get().isComplete())) {
      self.set(receiver);
      assertThrows(IllegalArgumentException.class, () -> receiver.push(sender.chunk(0)));
    }
  }

  @Test
  void racingCallsAndClosesGiveRightAnswersOrThrow() throws Exception {
    ExecutorService pool = Executors.newFixedThreadPool(3);
    try {
      for (int round = 0; round < 100; round++) {
        Tail tail = Fixtures.open("stripes_1000");
        CountDownLatch started = new CountDownLatch(1);
        Callable<Object> reader =
            () -> {
              try {
                for (int i = 0; i < 5; i++) {
                  started.countDown();
                  assertEquals(9990, tail.stripeStatistics(1).min().getLong(999));
                }
              } catch (IllegalStateException e) {
                assertEquals("this Tail is closed", e.getMessage());
              }
              return null;
            };
        List<Future<Object>> readers =
            List.of(pool.submit(reader), pool.submit(reader), pool.submit(reader));
        started.await();
        while (!tail.isClosed()) {
          try {
            tail.close();
          } catch (IllegalStateException inUse) {
            Thread.yield();
          }
        }
        for (Future<Object> result : readers) {
          result.get();
        }
      }
    } finally {
      pool.shutdown();
    }
  }

  @Test
  void aForgottenHandleIsCountedAndLetsGoOfItsSource() throws Exception {
    long leaked = OrcMeta.leakedHandles();
    WeakReference<byte[]> source = openAndForget();
    Fixtures.collectUntil(() -> source.get() == null && OrcMeta.leakedHandles() > leaked);
    assertEquals(leaked + 1, OrcMeta.leakedHandles());
    assertEquals(0, OrcMeta.openHandles());
  }

  private static WeakReference<byte[]> openAndForget() throws IOException {
    byte[] bytes = Files.readAllBytes(Fixtures.file("block_padding"));
    Tail.open(Source.of(bytes));
    return new WeakReference<>(bytes);
  }
}
