import static java.nio.charset.StandardCharsets.UTF_8;

import io.orcmeta.Aggregate;
import io.orcmeta.ColumnRef;
import io.orcmeta.FilePlan;
import io.orcmeta.IndexOptions;
import io.orcmeta.Plan;
import io.orcmeta.Query;
import io.orcmeta.Table;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;

/** The planner's jobs through the Java binding. benches/tables/planner.py describes them. */
public final class Planner {
  private Planner() {}

  private static long run(Path path, String[] job) throws IOException {
    try (Table table = Table.of(path)) {
      if (job[0].equals("index")) {
        return table.refreshIndex(IndexOptions.DEFAULTS).run().covered();
      }
      ColumnRef column = ColumnRef.name(job[1]);
      long low = Long.parseLong(job[2]);
      long high = Long.parseLong(job[3]);
      Query query = Query.where(low == high ? column.equalTo(low) : column.between(low, high));
      query = job[0].equals("reads") ? query.columns(job[1]) : query;
      query = job[0].equals("aggregate") ? query.aggregate(Aggregate.MAX, column) : query;
      try (Plan plan = table.plan(query).run()) {
        return plan.files().stream().mapToLong(FilePlan::rowCount).sum();
      }
    }
  }

  public static void main(String[] arguments) throws IOException {
    BufferedReader in = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = in.readLine()) != null; ) {
      String[] words = line.split(" ");
      long end = System.nanoTime() + (long) (Double.parseDouble(words[2]) * 1e6);
      long check;
      long least = Long.MAX_VALUE;
      do {
        long start = System.nanoTime();
        check = run(Path.of(words[0]), words[1].split(","));
        least = Math.min(least, System.nanoTime() - start);
      } while (System.nanoTime() - end < 0);
      System.out.println(check + " " + least / 1e3);
    }
  }
}
