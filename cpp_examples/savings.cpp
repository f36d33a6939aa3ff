// Plans one query on the table `orders` to ever greater depth, and shows how much is left to read
// after each level.
#include <cstdio>
#include <orcmeta.hpp>

namespace {

struct Left {
  uint64_t rows = 0, bytes = 0;
};

// Without columns a plan stops at whole stripes. With them it names byte ranges inside stripes.
Left plan(const orcmeta::Table& table, const orcmeta::Predicate& filter, orcmeta_depth depth,
          const std::vector<orcmeta::ColumnKey>& columns = {}) {
  orcmeta::Query query;
  query.set_predicate(filter).value();
  query.set(ORCMETA_QUERY_SETTING_DEPTH, depth).value();
  if (!columns.empty()) query.set_columns(columns).value();
  // Near ranges are usually read as one, which in files this small would join them all.
  query.set(ORCMETA_QUERY_SETTING_GAP_BYTES, 0).value();
  const auto planned = orcmeta::plan(table, query).value();

  Left left;
  for (size_t index = 0; index < planned.size(); ++index) {
    left.rows += planned.file(index).row_count;
    if (columns.empty()) left.bytes += planned.file(index).stripe_bytes;
    for (const orcmeta_range& read : planned.reads(index).value()) left.bytes += read.length;
  }
  return left;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: savings cpp_examples/orders");
  const auto table = orcmeta::Table::of_path(argv[1]).value();
  orcmeta::PredicateBuilder terms;
  const auto everything = terms.build().value();
  const auto day = terms.equal("day", "2027-01-03").build().value();
  const auto filter =
      terms.equal("day", "2027-01-03").between("id", 22600, 22700).all_of(2).build().value();

  const Left whole = plan(table, everything, ORCMETA_DEPTH_FILES);
  const auto show = [&](const char* level, Left left) {
    std::printf("%-16s %6ju %8ju %6.1f%%\n", level, uintmax_t{left.rows}, uintmax_t{left.bytes},
                100.0 - 100.0 * left.bytes / whole.bytes);
  };
  std::puts("SELECT amount FROM orders WHERE day = '2027-01-03' AND id BETWEEN 22600 AND 22700\n");
  std::puts("Left to read       Rows    Bytes   Saved");
  show("whole table", whole);
  show("partitions", plan(table, day, ORCMETA_DEPTH_FILES));
  show("files", plan(table, filter, ORCMETA_DEPTH_FILES));
  show("stripes", plan(table, filter, ORCMETA_DEPTH_STRIPES));
  show("row groups", plan(table, filter, ORCMETA_DEPTH_ROW_GROUPS, {orcmeta::ColumnKey::id(0)}));
  show("columns", plan(table, filter, ORCMETA_DEPTH_ROW_GROUPS, {"id", "amount"}));
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
