package io.orcmeta.spark;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Path;
import java.sql.Timestamp;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.hive.common.type.HiveDecimal;
import org.apache.hadoop.hive.ql.exec.vector.BytesColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.ColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.DecimalColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.DoubleColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.LongColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.StructColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.TimestampColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.VectorizedRowBatch;
import org.apache.orc.CompressionKind;
import org.apache.orc.OrcFile;
import org.apache.orc.TypeDescription;
import org.apache.orc.Writer;

/** Writes small files with ORC Java, which is much quicker than a Spark job for each. */
final class ScanInputs {
  private static final Configuration HADOOP = new Configuration();

  /** Gives a value that is written as its text, or null. Any other value makes a struct present. */
  interface Values {
    Object at(TypeDescription column, int stripe, int row);
  }

  private ScanInputs() {}

  /** Writes {@code stripes} of four rows each, with the given settings of ORC. */
  static void write(
      Path file, TypeDescription schema, Map<String, String> settings, int stripes, Values values)
      throws IOException {
    Configuration hadoop = new Configuration(HADOOP);
    settings.forEach(hadoop::set);
    OrcFile.WriterOptions options =
        OrcFile.writerOptions(hadoop)
            .fileSystem(FileSystem.getLocal(HADOOP).getRawFileSystem())
            .setSchema(schema)
            .compress(CompressionKind.NONE)
            .bufferSize(4096)
            .rowIndexStride(1000)
            .overwrite(true);
    try (Writer writer =
        OrcFile.createWriter(new org.apache.hadoop.fs.Path(file.toString()), options)) {
      for (int stripe = 0; stripe < stripes; stripe++) {
        VectorizedRowBatch batch = schema.createRowBatch(4);
        for (; batch.size < 4; batch.size++) {
          set(batch.cols, schema.getChildren(), stripe, batch.size, values);
        }
        writer.addRowBatch(batch);
        // This is the only public way to end a stripe.
        if (stripe + 1 < stripes) {
          writer.writeIntermediateFooter();
        }
      }
    }
  }

  private static void set(
      ColumnVector[] vectors, List<TypeDescription> columns, int stripe, int row, Values values) {
    for (int i = 0; i < vectors.length; i++) {
      TypeDescription column = columns.get(i);
      Object value = values.at(column, stripe, row);
      String text = String.valueOf(value);
      if (value == null) {
        vectors[i].noNulls = false;
        vectors[i].isNull[row] = true;
      } else if (vectors[i] instanceof StructColumnVector it) {
        set(it.fields, column.getChildren(), stripe, row, values);
      } else if (vectors[i] instanceof LongColumnVector it) {
        boolean isDate = column.getCategory() == TypeDescription.Category.DATE;
        it.vector[row] = isDate ? LocalDate.parse(text).toEpochDay() : Long.parseLong(text);
      } else if (vectors[i] instanceof DoubleColumnVector it) {
        it.vector[row] = Double.parseDouble(text);
      } else if (vectors[i] instanceof DecimalColumnVector it) {
        it.set(row, HiveDecimal.create(text));
      } else if (vectors[i] instanceof TimestampColumnVector it) {
        it.set(row, Timestamp.valueOf(text));
      } else {
        byte[] bytes = value instanceof byte[] raw ? raw : text.getBytes(UTF_8);
        ((BytesColumnVector) vectors[i]).setRef(row, bytes, 0, bytes.length);
      }
    }
  }
}
