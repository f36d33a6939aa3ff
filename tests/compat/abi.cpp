// The compatibility report through the C and C++ interfaces. Run it from the project's root.
#undef NDEBUG
#include <cassert>
#include <orcmeta.hpp>

using orcmeta::Compat;
using orcmeta::Tail;
using orcmeta::view;

static Tail open(const std::string& name) {
  return Tail::open("tests/data/" + name + ".orc").value();
}

static void a_report_outlives_its_tail_and_lists_every_reader() {
  auto report = Compat::of(open("flink_strings_snappy")).value();
  auto readers = report.readers().value();
  assert(readers.size() == 6 && report.memory_bytes() > 0);
  assert(view(readers[0].name) == "hive-2.1" && view(readers[0].release) == "Hive 2.1.1");
  assert(readers[0].verdict == ORCMETA_VERDICT_FAILS && readers[0].finding_count == 1);
  assert(readers[5].verdict == ORCMETA_VERDICT_READS && report.findings(5).value().empty());

  auto finding = report.findings(0).value()[0];
  assert(finding.cause == ORCMETA_CAUSE_WRITER_VERSION && !finding.needs_pushdown);
  assert(finding.column == ORCMETA_NO_COLUMN && finding.stripe == UINT64_MAX);
  assert(view(finding.exception).find("ArrayIndexOutOfBounds") != std::string_view::npos);
}

static void lost_rows_come_with_their_place_and_no_exception() {
  auto report = Compat::of(open("long_strings"), "Hive 3.1").value();
  auto finding = report.findings(0).value().at(0);
  assert(finding.verdict == ORCMETA_VERDICT_WRONG_RESULTS && finding.needs_pushdown);
  assert(finding.column == 1 && finding.stripe == 0 && finding.exception.data == nullptr);
}

static void misuse_gives_a_status() {
  auto tail = open("codec_zstd");
  assert(Compat::of(tail, "hive-9").status() == ORCMETA_NOT_FOUND);
  assert(Compat::of(Tail()).status() == ORCMETA_INVALID_ARGUMENT);
  assert(orcmeta_tail_compat(tail.get(), nullptr, nullptr, nullptr) == ORCMETA_INVALID_ARGUMENT);

  auto report = Compat::of(tail, "orc-2.3").value();
  assert(report.findings(1).status() == ORCMETA_OUT_OF_RANGE);
  orcmeta_compat_reader reader;
  size_t count = 9;
  assert(orcmeta_compat_readers(report.get(), 1, &reader, 1, &count, nullptr) == ORCMETA_OK);
  assert(count == 0);
  assert(orcmeta_compat_readers(report.get(), 2, &reader, 1, &count, nullptr) ==
         ORCMETA_OUT_OF_RANGE);
  assert(orcmeta_compat_reader_count(nullptr) == 0);
  orcmeta_compat_free(nullptr);
}

int main() {
  a_report_outlives_its_tail_and_lists_every_reader();
  lost_rows_come_with_their_place_and_no_exception();
  misuse_gives_a_status();
}
