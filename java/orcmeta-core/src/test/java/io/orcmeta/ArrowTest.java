package io.orcmeta;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.io.IOException;
import org.apache.arrow.c.ArrowArray;
import org.apache.arrow.c.ArrowSchema;
import org.apache.arrow.c.CDataDictionaryProvider;
import org.apache.arrow.c.Data;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.memory.RootAllocator;
import org.apache.arrow.vector.FieldVector;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.arrow.vector.complex.StructVector;
import org.apache.arrow.vector.types.pojo.ArrowType;
import org.apache.arrow.vector.types.pojo.Field;
import org.junit.jupiter.api.Test;

/** Arrow's Java library imports what is exported. Closing its allocator finds what it leaks. */
class ArrowTest {
  @Test
  void theSchemaOutlivesItsTail() throws IOException {
    try (BufferAllocator allocator = new RootAllocator();
        ArrowSchema exported = ArrowSchema.allocateNew(allocator)) {
      try (Tail tail = Fixtures.open("codec_none")) {
        tail.schema().exportArrow(0, exported.memoryAddress());
        assertThrows(IllegalArgumentException.class, () -> tail.schema().exportArrow(0, 0));
      }
      Field price = Data.importSchema(allocator, exported, null).findField("price");
      assertEquals(new ArrowType.Decimal(10, 2, 128), price.getType());
      assertEquals("12", price.getMetadata().get("ORC:column_id"));
    }
  }

  @Test
  void statisticsAreARecordBatch() throws IOException {
    try (BufferAllocator allocator = new RootAllocator();
        ArrowArray array = ArrowArray.allocateNew(allocator);
        ArrowSchema type = ArrowSchema.allocateNew(allocator);
        CDataDictionaryProvider words = new CDataDictionaryProvider()) {
      try (Tail tail = Fixtures.open("stripes_1000");
          Statistics statistics = tail.stripeStatistics()) {
        statistics.exportArrow(tail.schema(), array.memoryAddress(), type.memoryAddress());
      }
      try (VectorSchemaRoot batch = Data.importVectorSchemaRoot(allocator, array, type, words)) {
        assertEquals(1000, batch.getRowCount());
        StructVector id = (StructVector) batch.getVector("id");
        // Stripe n of this file holds 10 n and 10 n + 1.
        assertEquals(5000L, id.getChild("min").getObject(500));
        assertEquals(2L, id.getChild("count").getObject(500));
        FieldVector marks = id.getChild("min_mark");
        FieldVector names = words.lookup(marks.getField().getDictionary().getId()).getVector();
        assertEquals("exact", names.getObject((Byte) marks.getObject(500)).toString());
      }
    }
  }
}
