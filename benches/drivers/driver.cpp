// Jobs a to d through orcmeta.hpp and the shared library. A job such as "c2" allows two threads.
#include "jobs.hpp"

namespace {

uint64_t one_column(const orcmeta::Tail& tail) {
  const auto schema = tail.schema().value();
  orcmeta_column root;
  schema.columns(0, &root, 1).value();
  const auto statistics =
      tail.stripe_statistics({std::max(root.child_count / 20, 1u) * 10}).value();
  orcmeta_column_statistics column;
  statistics.columns(0, &column, 1).value();
  return integer_bounds(column);
}

}  // namespace

int main() {
  return serve([](const std::string& path, const std::string& job) {
    orcmeta::Options options;
    if (job.back() == '2') options.set(ORCMETA_SETTING_THREADS, 2).value();
    const auto tail = orcmeta::Tail::open(path, options).value();
    switch (job[0]) {
      case 'a':
        return walk_schema(tail);
      case 'b':
        return list_stripes(tail);
      case 'c':
        return one_column(tail);
      default:
        return all_columns(tail);
    }
  });
}
