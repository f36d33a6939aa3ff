import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.apache.orc.OrcFile;

/**
 * Usage: Merge FOLDER RELEASE. Joins files of each writer in FOLDER with the `mergeFiles` of the ORC
 * Java on the class path, which stamps its own id and release on them.
 */
public final class Merge {
  private static final String FIRST = "_awkward_2.orc";

  public static void main(String[] args) throws Exception {
    Path folder = Path.of(args[0]);
    List<String> writers = new ArrayList<>();
    try (var files = Files.newDirectoryStream(folder, "*" + FIRST)) {
      for (Path file : files) writers.add(file.getFileName().toString().replace(FIRST, ""));
    }
    int merged = 0;
    for (String writer : writers) {
      String output = "merged-by-" + args[1] + "-from-" + writer;
      List<String> parts = List.of("awkward_2", "awkward_4", "ordinary_5", "awkward_5", "awkward_3");
      if (merge(folder, output + "_awkward_parts", writer, parts)) merged++;
      merge(folder, output + "_ordinary_parts", writer, List.of("ordinary_2", "ordinary_3", "ordinary_4"));
      merge(folder, output + "_awkward_zoned", writer, List.of("awkward_1_zoned_Amsterdam", "awkward_1"));
    }
    System.out.printf("ORC Java %s merged the files of %d of %d writers%n", args[1], merged, writers.size());
    if (merged == 0) throw new IOException("nothing was merged");
  }

  /** Returns false if this release cannot merge them. */
  private static boolean merge(Path folder, String output, String writer, List<String> parts) throws Exception {
    var inputs = parts.stream().map(part -> folder.resolve(writer + "_" + part + ".orc")).filter(Files::exists)
        .map(Merge::hadoop).toList();
    Path file = folder.resolve(output + ".orc");
    try {
      if (!OrcFile.mergeFiles(hadoop(file), Write.options(), inputs).isEmpty()) return true;
    } catch (IOException refusal) {
      // Old releases refuse types that they lack, and all refuse Trino's entries without bounds.
    }
    Files.deleteIfExists(file);
    return false;
  }

  private static org.apache.hadoop.fs.Path hadoop(Path file) {
    return new org.apache.hadoop.fs.Path(file.toUri());
  }
}
