// The planner's jobs through orcmeta.hpp, and their floors. benches/tables/planner.py describes
// them.
#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>

#include <orcmeta.hpp>
#include <sstream>

#include "../drivers/protocol.hpp"

namespace {

int look_at(const char*, const struct stat*, int) { return 0; }

int read_end(const char* path, const struct stat* status, int kind) {
  if (kind != FTW_F) return 0;
  char end[8 << 10];
  const int file = open(path, O_RDONLY);
  const ssize_t count =
      pread(file, end, sizeof end, std::max<off_t>(status->st_size - off_t{sizeof end}, 0));
  return close(file) != 0 || count < 0;
}

}  // namespace

int main() {
  return serve([](const std::string& path, std::string job) -> uint64_t {
    std::replace(job.begin(), job.end(), ',', ' ');
    std::string kind, column;
    int64_t low, high;
    std::istringstream(job) >> kind >> column >> low >> high;
    if (kind == "list") return ftw(path.c_str(), look_at, 16);
    if (kind == "read-ends") return ftw(path.c_str(), read_end, 16);

    const auto table = orcmeta::Table::of_path(path).value();
    if (kind == "index") {
      const auto report = orcmeta::refresh_index(table).value();
      return report.info().covered;
    }
    orcmeta::PredicateBuilder terms;
    low == high ? terms.equal(column, low) : terms.between(column, low, high);
    orcmeta::Query query;
    query.set_predicate(terms.build().value()).value();
    if (kind == "reads") query.set_columns({column}).value();
    if (kind == "aggregate") query.add_aggregate(ORCMETA_AGGREGATE_MAX, column).value();
    const auto plan = orcmeta::plan(table, query).value();
    uint64_t rows = 0;
    for (const orcmeta_planned_file& file : plan.files().value()) rows += file.row_count;
    return rows;
  });
}
