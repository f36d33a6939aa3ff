package io.orcmeta;

import java.io.Serializable;
import java.util.List;
import java.util.stream.Stream;

/**
 * What a refresh, a build or a join of an index has done.
 *
 * @param covered the files that the index now covers
 * @param added those among them that were new or changed, and so were read
 * @param unsuitable files that an index cannot hold, such as growing ones; plans read them directly
 * @param unreadable files that could not be read; a plan tries again, and fails if it cannot either
 * @param bytes the size of the whole index
 * @param problems the first few things that were wrong with data files or with the old index
 */
public record IndexReport(
    long covered,
    long added,
    long unsuitable,
    long unreadable,
    long segments,
    long bytes,
    List<String> problems)
    implements Serializable {
  private static final int MOST_PROBLEMS = 16;

  /** The report of a join, with what the builders of its {@code parts} found in the data files. */
  IndexReport including(List<IndexReport> parts) {
    return new IndexReport(
        covered,
        parts.stream().mapToLong(IndexReport::added).sum(),
        parts.stream().mapToLong(IndexReport::unsuitable).sum(),
        parts.stream().mapToLong(IndexReport::unreadable).sum(),
        segments,
        bytes,
        Stream.concat(Stream.of(this), parts.stream())
            .flatMap(report -> report.problems.stream())
            .limit(MOST_PROBLEMS)
            .toList());
  }

  static IndexReport unpack(Unpacker in) {
    return new IndexReport(
        in.number(),
        in.number(),
        in.number(),
        in.number(),
        in.number(),
        in.number(),
        in.list(Unpacker::text));
  }
}
