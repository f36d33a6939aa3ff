package io.orcmeta;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertIterableEquals;

import java.io.IOException;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A tail's values as lines of text, in the form that {@code describe.cpp} prints. */
final class Description {
  final List<String> lines = new ArrayList<>();

  static List<String> of(Tail tail) throws IOException {
    List<Stripe> stripes = new ArrayList<>();
    tail.forEachStripe(stripes::add);
    assertEquals(stripes, tail.stripes());
    Description out = new Description().add(tail.summary()).add(tail.schema()).add(stripes);
    return out.add(tail.fileStatistics()).add(tail.stripeStatistics()).lines;
  }

  Description add(Summary s) {
    line(
        "summary",
        s.fileLength(),
        s.rows(),
        s.stripeCount(),
        s.columnCount(),
        s.codec(),
        s.blockSize().orElse(0),
        s.writerId(),
        s.writerVersion(),
        s.rowIndexStride(),
        s.calendar(),
        s.encrypted(),
        s.tailOffset(),
        s.encryptedStatisticsLength(),
        s.stripeStatisticsLength(),
        s.footerLength(),
        s.postscriptLength(),
        s.unclaimedBytes());
    return this;
  }

  Description add(Schema schema) {
    for (Column c : schema.columns()) {
      Column.Spatial spatial = c.spatial().orElse(new Column.Spatial("", 0));
      line(
          "column",
          c.id(),
          c.kind(),
          c.nameBytes(),
          c.parent().map(Column::id).orElse(-1),
          c.maxLength(),
          c.precision(),
          c.scale(),
          c.isEncrypted(),
          spatial.coordinateSystem().getBytes(UTF_8),
          spatial.edgeAlgorithm());
      c.children().forEach(child -> line("child", child.id()));
      c.attributes()
          .forEach(
              it -> line("attribute", it.getKey().getBytes(UTF_8), it.getValue().getBytes(UTF_8)));
    }
    return this;
  }

  Description add(List<Stripe> stripes) {
    for (Stripe it : stripes) {
      line(
          "stripe",
          it.offset(),
          it.indexLength(),
          it.dataLength(),
          it.footerLength(),
          it.rows(),
          it.firstRow());
    }
    return this;
  }

  /** Closes {@code table}, whose columns must be the same whether they are lent or copied. */
  Description add(Statistics table) throws IOException {
    try (table) {
      Description lent = new Description();
      Description copied = new Description();
      table.forEachColumn(lent::add);
      for (int position = 0; position < table.columnCount(); position++) {
        copied.add(table.column(position));
      }
      assertIterableEquals(copied.lines, lent.lines);
      lines.addAll(lent.lines);
    }
    return this;
  }

  private void add(ColumnStatistics c) {
    for (int i = 0; i < c.size(); i++) {
      line(
          "cell",
          c.id(),
          c.kind(),
          c.nulls(i),
          c.count().mark(i),
          c.count().get(i).orElse(0),
          value(c.min(), i),
          value(c.max(), i),
          value(c.sum(), i));
    }
  }

  private static String value(Values values, int index) {
    return values.mark(index).ordinal() + ":" + text(values.get(index).orElse(""));
  }

  private void line(Object... fields) {
    lines.add(Stream.of(fields).map(field -> text(field) + " ").collect(Collectors.joining()));
  }

  private static String text(Object value) {
    if (value instanceof Enum<?> constant) {
      return text(constant.ordinal());
    } else if (value instanceof Boolean flag) {
      return flag ? "1" : "0";
    } else if (value instanceof byte[] bytes) {
      return "x" + HexFormat.of().formatHex(bytes);
    } else if (value instanceof Double number) {
      return text(Double.doubleToRawLongBits(number));
    } else if (value instanceof LocalDate date) {
      return text(date.toEpochDay());
    } else if (value instanceof Instant time) {
      return time.getEpochSecond() + "," + time.getNano();
    } else if (value instanceof BigDecimal decimal) {
      BigInteger unscaled = decimal.unscaledValue();
      return unscaled.shiftRight(64)
          + ","
          + Long.toUnsignedString(unscaled.longValue())
          + ","
          + decimal.scale();
    }
    return value.toString();
  }
}
