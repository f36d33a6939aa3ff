import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.hive.ql.exec.vector.BytesColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.LongColumnVector;
import org.apache.hadoop.hive.ql.exec.vector.VectorizedRowBatch;
import org.apache.orc.CompressionKind;
import org.apache.orc.OrcFile;
import org.apache.orc.Reader;
import org.apache.orc.TypeDescription;
import org.apache.orc.Writer;
import org.apache.orc.tools.FileDump;

/**
 * Writes files as a streaming writer does, and recovers cut ones with orc-tools.
 *
 * <p>{@code Flushes write FOLDER} writes a file for each codec, and prints its name and where each
 * flushed footer ends. {@code Flushes recover BACKUP FILE...} recovers each file in its place, and
 * prints how many rows it then has.
 */
public final class Flushes {
  private static final TypeDescription SCHEMA =
      TypeDescription.fromString("struct<id:bigint,text:string>");

  private Flushes() {}

  public static void main(String[] arguments) throws Exception {
    Configuration conf = new Configuration();
    // The usual local file system would write checksums beside the files.
    conf.setClass("fs.file.impl", RawLocalFileSystem.class, FileSystem.class);
    if (arguments[0].equals("write")) {
      for (CompressionKind codec : CompressionKind.values()) {
        write(new Path(arguments[1], codec.name()), codec, conf);
      }
      return;
    }
    List<String> files = List.of(arguments).subList(2, arguments.length);
    List<String> options =
        new ArrayList<>(List.of("--recover", "--skip-dump", "--backup-path", arguments[1]));
    options.addAll(files);
    FileDump.main(conf, options.toArray(String[]::new));
    for (String file : files) {
      try (Reader reader = OrcFile.createReader(new Path(file), OrcFile.readerOptions(conf))) {
        System.out.println(reader.getNumberOfRows());
      }
    }
  }

  private static void write(Path file, CompressionKind codec, Configuration conf) throws Exception {
    StringBuilder line = new StringBuilder(file.getName());
    OrcFile.WriterOptions options = OrcFile.writerOptions(conf).setSchema(SCHEMA).compress(codec);
    try (Writer writer = OrcFile.createWriter(file, options)) {
      for (int flush = 0; flush < 4; flush++) {
        VectorizedRowBatch batch = SCHEMA.createRowBatch();
        for (int row = 0; row < 100 + flush; row++, batch.size++) {
          ((LongColumnVector) batch.cols[0]).vector[row] = flush * 1000L + row * row;
          byte[] text = ("ORC " + row * 7919).getBytes(StandardCharsets.UTF_8);
          ((BytesColumnVector) batch.cols[1]).setVal(row, text);
        }
        writer.addRowBatch(batch);
        line.append(' ').append(writer.writeIntermediateFooter());
      }
    }
    System.out.println(line);
  }
}
