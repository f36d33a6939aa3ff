// Usage: pages FILE...
//
// Times each view through pages of the default size, beside reading it directly: made by one pager,
// made by a new pager for each cursor, and joined. Each figure is the least of five runs.
#include <chrono>
#include <functional>
#include <orcmeta.hpp>

using namespace orcmeta;

static double least_milliseconds(const std::function<void()>& job) {
  std::chrono::duration<double, std::milli> least = std::chrono::hours(1);
  for (int run = 0; run < 5; ++run) {
    const auto start = std::chrono::steady_clock::now();
    job();
    least = std::min<decltype(least)>(least, std::chrono::steady_clock::now() - start);
  }
  return least.count();
}

static void measure(const char* name, const std::function<void()>& direct,
                    const std::function<Result<Pager>(std::string_view)>& start,
                    const std::function<void(const Joiner&)>& take) {
  std::vector<Buffer> pages;
  const double one_pager = least_milliseconds([&] {
    pages.clear();
    for (Pager pager = start({}).value(); !pager.is_finished();)
      pages.push_back(pager.next().value());
  });
  const double by_cursors = least_milliseconds([&] {
    std::string cursor;
    do {
      Pager pager = start(cursor).value();
      pager.next().value();
      cursor = pager.next_cursor();
    } while (!cursor.empty());
  });
  const double joining = least_milliseconds([&] {
    Joiner joiner = Joiner::create().value();
    for (const Buffer& page : pages) joiner.push(page.view()).value();
    take(joiner);
  });
  size_t size = 0;
  for (const Buffer& page : pages) size += page.view().size();
  std::printf("  %-20s %6zu %9.2f %9.2f %10.2f %11.2f %9.2f\n", name, pages.size(), size / 1e6,
              least_milliseconds(direct), one_pager, by_cursors, joining);
}

int main(int argc, char** argv) {
  for (int at = 1; at < argc; ++at) {
    const Tail tail = Tail::open(argv[at]).value();
    std::printf("%s\n  %-20s %6s %9s %9s %10s %11s %9s\n", argv[at], "view", "pages", "MB",
                "direct ms", "pager ms", "cursors ms", "join ms");
    measure(
        "schema", [&] { Tail::open(argv[at]).value().schema().value(); },
        [&](auto cursor) { return Pager::schema(tail, cursor); },
        [](const Joiner& joiner) { joiner.schema().value(); });
    measure(
        "stripes", [&] { tail.stripes().value(); },
        [&](auto cursor) { return Pager::stripes(tail, 0, kAll, cursor); },
        [](const Joiner& joiner) { joiner.stripes().value(); });
    const auto statistics = [&](Form form) {
      return [&tail, form](auto cursor) {
        return Pager::stripe_statistics(tail, Columns::all(), form, 0, kAll, cursor);
      };
    };
    measure(
        "trusted statistics", [&] { tail.stripe_statistics().value(); }, statistics(Form::kTrusted),
        [](const Joiner& joiner) { joiner.statistics().value(); });
    measure(
        "stored statistics", [&] { tail.stored_stripe_statistics().value(); },
        statistics(Form::kStored),
        [](const Joiner& joiner) { joiner.stored_statistics().value(); });
  }
}
