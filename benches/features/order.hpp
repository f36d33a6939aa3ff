// A job of the feature drivers: "MODE:FEATURE:COLUMN:LOW:HIGH". The numbers are the column that the
// feature works on and the range of its values, which driver.cpp chooses for all drivers.
#ifndef ORCMETA_BENCH_ORDER_HPP
#define ORCMETA_BENCH_ORDER_HPP

#include <algorithm>
#include <optional>
#include <sstream>

#include "../drivers/protocol.hpp"

struct Choice {
  uint32_t column = 0;
  int64_t low = 0, high = 0;
};

struct Order {
  std::string text, mode, feature;
  std::optional<Choice> choice;

  // A loop repeats one job, and pays for parsing it once.
  void parse(const std::string& job) {
    if (job == text) return;
    std::string spaced = text = job;
    std::replace(spaced.begin(), spaced.end(), ':', ' ');
    std::istringstream words(spaced);
    Choice given;
    words >> mode >> feature >> given.column >> given.low >> given.high;
    choice = words ? std::optional(given) : std::nullopt;
  }
};

#endif  // ORCMETA_BENCH_ORDER_HPP
