// Jobs a, b and d on an open tail, through orcmeta.hpp. Each returns its CHECK.
#ifndef ORCMETA_BENCH_JOBS_HPP
#define ORCMETA_BENCH_JOBS_HPP

#include <array>
#include <orcmeta.hpp>

#include "protocol.hpp"

// Calls `visit` on every item of a view, fetching them a page at a time.
template <class Item, class Fetch, class Visit>
void for_each(uint64_t total, Fetch fetch, Visit visit) {
  std::array<Item, 256> page;
  for (uint64_t start = 0; start < total; start += page.size()) {
    const size_t count = fetch(start, page.data(), page.size()).value();
    for (size_t i = 0; i < count; ++i) visit(page[i]);
  }
}

inline uint64_t walk_schema(const orcmeta::Tail& tail) {
  const auto schema = tail.schema().value();
  uint64_t check = tail.summary().rows;
  for_each<orcmeta_column>(
      schema.size(), [&](auto... page) { return schema.columns(page...); },
      [&](const orcmeta_column& column) {
        keep(column.kind);
        check += column.name.length;
      });
  return check;
}

inline uint64_t list_stripes(const orcmeta::Tail& tail) {
  uint64_t check = 0;
  for_each<orcmeta_stripe>(
      tail.summary().stripe_count, [&](auto... page) { return tail.stripes(page...); },
      [&](const orcmeta_stripe& stripe) {
        check += stripe.offset + stripe.index_length + stripe.data_length + stripe.footer_length +
                 stripe.rows;
      });
  return check;
}

inline uint64_t integer_bounds(const orcmeta_column_statistics& column) {
  uint64_t check = 0;
  for (size_t i = 0; i < column.length; ++i) {
    if (column.marks[i].min != ORCMETA_MARK_EXACT) continue;
    check += uint64_t(column.min.integers[i]) + uint64_t(column.max.integers[i]);
  }
  return check;
}

// The call decodes every value of every column; CHECK folds the counts and the integer bounds.
inline uint64_t all_columns(const orcmeta::Tail& tail) {
  const auto statistics = tail.stripe_statistics().value();
  uint64_t check = 0;
  for_each<orcmeta_column_statistics>(
      statistics.extent().column_count, [&](auto... page) { return statistics.columns(page...); },
      [&](const orcmeta_column_statistics& column) {
        for (size_t i = 0; i < column.length; ++i) check += column.counts[i];
        if (column.kind == ORCMETA_VALUE_KIND_INTEGER) check += integer_bounds(column);
      });
  return check;
}

#endif  // ORCMETA_BENCH_JOBS_HPP
