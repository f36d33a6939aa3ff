package io.orcmeta.spark;

import java.io.Serializable;
import org.apache.hadoop.conf.Configuration;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.execution.datasources.FileStatusWithMetadata;
import org.apache.spark.sql.execution.datasources.PartitionedFile;
import org.apache.spark.sql.execution.datasources.orc.OrcFileFormat;
import org.apache.spark.sql.sources.Filter;
import org.apache.spark.sql.types.StructType;
import scala.Function1;
import scala.Option;
import scala.collection.Iterator;
import scala.collection.immutable.Map;

/**
 * Spark's ORC format, whose reader is given only the part of each split that has planned stripes.
 * The stripes travel with their file, so a task receives only its own.
 */
final class SkippingOrcFormat extends OrcFileFormat {
  private static final long serialVersionUID = 1;
  private static final String STRIPES = "orcmeta.stripes";

  /** Notes the stripes to read of {@code file}, as ascending pairs of start and end. */
  static FileStatusWithMetadata withStripes(FileStatusWithMetadata file, long[] ranges) {
    return file.metadata().isEmpty()
        ? new FileStatusWithMetadata(file.fileStatus(), new Map.Map1<>(STRIPES, ranges))
        : file;
  }

  @Override
  public Function1<PartitionedFile, Iterator<InternalRow>> buildReaderWithPartitionValues(
      SparkSession session,
      StructType data,
      StructType partitions,
      StructType required,
      scala.collection.Seq<Filter> filters,
      Map<String, String> options,
      Configuration hadoop) {
    return reader(session, data, partitions, required, filters, options, hadoop);
  }

  /** This is the form that overrides Spark's method under Scala 2.13. */
  public Function1<PartitionedFile, Iterator<InternalRow>> buildReaderWithPartitionValues(
      SparkSession session,
      StructType data,
      StructType partitions,
      StructType required,
      scala.collection.immutable.Seq<Filter> filters,
      Map<String, String> options,
      Configuration hadoop) {
    return reader(session, data, partitions, required, filters, options, hadoop);
  }

  private static Reader reader(Object... arguments) {
    return new Reader(Scala.call(new OrcFileFormat(), "buildReaderWithPartitionValues", arguments));
  }

  /** ORC reads the stripes that start within a split, so a narrower split adds no stripe. */
  private record Reader(Function1<PartitionedFile, Iterator<InternalRow>> plain)
      implements Function1<PartitionedFile, Iterator<InternalRow>>, Serializable {
    @Override
    public Iterator<InternalRow> apply(PartitionedFile split) {
      Option<Object> noted = split.otherConstantMetadataColumnValues().get(STRIPES);
      if (noted.isEmpty()) {
        return plain.apply(split);
      }
      long[] ranges = (long[]) noted.get();
      long start = Long.MAX_VALUE;
      long end = 0;
      for (int i = 0; i < ranges.length; i += 2) {
        long from = Math.max(ranges[i], split.start());
        long to = Math.min(ranges[i + 1], split.start() + split.length());
        if (from < to) {
          start = Math.min(start, from);
          end = to;
        }
      }
      if (start >= end) {
        return scala.collection.JavaConverters.asScalaIterator(
            java.util.Collections.emptyIterator());
      }
      return plain.apply(
          split.copy(
              split.partitionValues(),
              split.filePath(),
              start,
              end - start,
              split.locations(),
              split.modificationTime(),
              split.fileSize(),
              split.otherConstantMetadataColumnValues()));
    }
  }
}
