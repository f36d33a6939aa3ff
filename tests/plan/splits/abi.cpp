// Splits and the cache through the C and C++ interfaces. Run it from the project's root.
// Expected values are those of tests/data/README.md and the JSON beside each file.
#undef NDEBUG
#include <cassert>
#include <fstream>
#include <iterator>
#include <orcmeta.hpp>

using namespace orcmeta;

// Four stripes of 100 rows in 8,133 bytes. They start at 3, 2048, 4096 and 6144; the first has
// 1,390 bytes and the others 1,393.
static const std::string kPadded = "tests/data/block_padding.orc";
// Two stripes of 100 rows.
static const std::string kShort = "tests/data/streaming_open.orc";

static Source contents(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return Source::from_buffer({std::istreambuf_iterator<char>(file), {}}).value();
}

static bool is(orcmeta_split_range range, uint64_t first, uint64_t count, uint64_t offset,
               uint64_t end) {
  return range.first_stripe == first && range.stripe_count == count && range.offset == offset &&
         range.length == end - offset && range.first_row == 100 * first &&
         range.rows == 100 * count;
}

static void a_gap_between_kept_stripes_ends_a_split() {
  const auto tail = Tail::open(kPadded).value();
  const auto splits = Splits::of(tail, {0, 2, 3}).value();
  const auto ranges = splits.ranges().value();
  assert(ranges.size() == 2 && is(ranges[0], 0, 1, 3, 1393) && is(ranges[1], 2, 2, 4096, 7537));
  assert(is(splits.ranges(1, 1).value().at(0), 2, 2, 4096, 7537));
  assert(splits.ranges(2).value().empty() && splits.ranges(3).status() == ORCMETA_OUT_OF_RANGE);
  assert(splits.at(2).status() == ORCMETA_OUT_OF_RANGE && splits.memory_bytes() > 0);

  assert(Splits::of(tail, {}).value().size() == 0 && Splits::of(tail, {0, 2}).value().size() == 2);
  assert(is(Splits::of_all(tail).value().at(0).value().range(), 0, 4, 3, 7537));
}

static void a_split_hands_its_tail_over_only_for_the_planned_version() {
  const auto tail = Tail::open(kPadded).value(), other = Tail::open(kShort).value();
  SplitOptions options;
  options.set(ORCMETA_SPLIT_SETTING_TARGET_BYTES, 0).value();
  options.set_token("etag").value();
  const auto message = Splits::of_all(tail, options).value().at(2).value().encode().value();
  const auto split = Split::decode(message.view()).value();
  const orcmeta_split_info info = split.info();
  assert(is(info.range, 2, 1, 4096, 5489) && info.file_length == 8133 && !info.whole_tail);
  assert(info.content_version == tail.content_version() && split.token() == "etag");
  assert(split.memory_bytes() > 0);

  const auto file_tail = split.file_tail_for_path(kPadded).value();
  assert(split.file_tail_for_token("etag").value().str() == file_tail.view());
  assert(split.file_tail_for_version(info.content_version).value().str() == file_tail.view());
  assert(split.file_tail_for_tail(tail).value().str() == file_tail.view());
  assert(count_rows(open_file_tail(file_tail.view()).value()).value() == 100);
  const orcmeta_stripe own = open_file_tail(file_tail.view()).value().stripes().value().back();
  assert(own.offset == 4096 && own.first_row == 200 && own.rows == 100);

  assert(split.file_tail_for_path(kShort).status() == ORCMETA_CHANGED);
  assert(split.file_tail_for_token("other").status() == ORCMETA_CHANGED);
  assert(split.file_tail_for_version(other.content_version()).status() == ORCMETA_CHANGED);
  assert(split.file_tail_for_tail(other).status() == ORCMETA_CHANGED);
  assert(split.file_tail_for_tail(Tail()).status() == ORCMETA_INVALID_ARGUMENT);
  assert(Split::decode(message.view().substr(1)).status() == ORCMETA_CORRUPT);

  options.set(ORCMETA_SPLIT_SETTING_WHOLE_TAIL, 1).value();
  const auto whole = Splits::of_all(tail, options).value().at(2).value();
  assert(whole.info().whole_tail);
  assert(whole.file_tail_for_token("etag").value().str() == export_file_tail(tail).value().str());
}

static void pages_keep_to_both_of_their_bounds() {
  // Stripe s has two rows.
  const auto tail = Tail::open("tests/data/stripes_1000.orc").value();
  SplitOptions options;
  options.set(ORCMETA_SPLIT_SETTING_MAX_STRIPES, 1).value();
  const auto planned = Splits::of_all(tail, options).value();
  const auto count_pages = [&](size_t max_message_bytes, uint64_t max_splits) {
    SplitPages pages;
    size_t count = 0;
    for (; !pages.is_complete(); ++count) {
      assert(pages.finish().status() == ORCMETA_INCOMPLETE);
      const auto page = planned.page(pages.next_cursor(), max_message_bytes, max_splits).value();
      assert(page.size() <= max_message_bytes);
      pages.push(page.view()).value();
    }
    const auto splits = pages.finish().value();
    assert(pages.next_cursor().empty() && pages.memory_bytes() > 0);
    assert(splits.size() == 1000 && splits.at(999).value().range().first_row == 1998);
    return count;
  };
  assert(count_pages(1 << 20, 250) == 4 && count_pages(4096, kAll) > 4);
}

static void a_caller_with_its_own_reads_looks_up_and_inserts() {
  const auto cache = Cache::create().value();
  const size_t empty = cache.memory_bytes();
  assert(!cache.lookup("key", "v1").value() && cache.token("key").value().empty());

  assert(cache.insert("key", "v1", Tail::open(kPadded).value()).value().summary().rows == 400);
  assert(cache.lookup("key", "v1").value()->summary().rows == 400);
  assert(cache.token("key").value() == "v1" && cache.memory_bytes() > empty);
  assert(!cache.lookup("key", "v2").value());
  assert(cache.lookup("key", "").status() == ORCMETA_INVALID_ARGUMENT);

  const auto newer = cache.open("key", "v2", contents(kShort)).value();
  assert(cache.token("key").value() == "v2" && cache.counters().entries == 1);
  cache.remove("key").value();
  assert(!cache.lookup("key", "v2").value() && cache.memory_bytes() == empty);
  assert(newer.stripe_statistics({1}).value().extent().length == 2);
}

static void a_cache_keeps_to_its_options() {
  CacheOptions bounds;
  bounds.set(ORCMETA_CACHE_SETTING_MAX_ENTRIES, 1).value();
  const auto cache = Cache::create(bounds).value();
  assert(cache.open(kPadded).value().summary().rows == 400);
  assert(cache.open(kShort).value().summary().rows == 200);
  assert(cache.counters().entries == 1 && cache.counters().evictions == 1);
  cache.clear().value();
  assert(cache.counters().entries == 0 && cache.counters().bytes == 0);

  Options limits;
  limits.set(ORCMETA_SETTING_MAX_STRIPES, 3).value();
  const auto strict = Cache::create({}, limits).value();
  assert(strict.open(kShort) && strict.open(kPadded).status() == ORCMETA_LIMIT_EXCEEDED);
  limits.set(ORCMETA_SETTING_LENGTH, 100).value();
  assert(Cache::create({}, limits).status() == ORCMETA_INVALID_ARGUMENT);
}

static void empty_owners_give_a_status_or_zero() {
  assert(Cache().clear().status() == ORCMETA_INVALID_ARGUMENT && Cache().counters().hits == 0);
  assert(Splits::of_all(Tail()).status() == ORCMETA_INVALID_ARGUMENT && Splits().size() == 0);
  assert(Split().encode().status() == ORCMETA_INVALID_ARGUMENT);
  assert(Split().range().rows == 0 && Split().token().empty());
  assert(!SplitPages(nullptr).is_complete());
}

// Whether CALL compiles. It must use `it`, an lvalue of TYPE, so that a refusal is no hard error.
#define COMPILES(TYPE, CALL)                           \
  [](auto call) {                                      \
    return std::is_invocable_v<decltype(call), TYPE&>; \
  }([](auto& it) -> decltype(void(CALL)) {})
// FUNCTION takes text as its first argument, but neither 0 nor nullptr. Its other arguments follow,
// each after a comma.
#define TAKES_ONLY_TEXT(TYPE, FUNCTION, ...)                      \
  assert(COMPILES(TYPE, it.FUNCTION("a" __VA_ARGS__)));           \
  assert(COMPILES(TYPE, it.FUNCTION(std::string() __VA_ARGS__))); \
  assert(!COMPILES(TYPE, it.FUNCTION(0 __VA_ARGS__)));            \
  assert(!COMPILES(TYPE, it.FUNCTION(nullptr __VA_ARGS__)))

static void zero_and_nullptr_are_not_text() {
  TAKES_ONLY_TEXT(PredicateBuilder, equal, , 5);
  TAKES_ONLY_TEXT(PredicateBuilder, is_null, );
  TAKES_ONLY_TEXT(ColumnKey, name, );
  TAKES_ONLY_TEXT(Literal, number, );
  TAKES_ONLY_TEXT(Schema, find, );
  TAKES_ONLY_TEXT(Source, from_path, );
  TAKES_ONLY_TEXT(Source, from_buffer, );
  TAKES_ONLY_TEXT(Tail, open, );
  TAKES_ONLY_TEXT(Cache, open, );
  TAKES_ONLY_TEXT(Cache, lookup, , "etag");
  TAKES_ONLY_TEXT(Split, file_tail_for_path, );
  TAKES_ONLY_TEXT(Split, file_tail_for_token, );
  TAKES_ONLY_TEXT(Receiver, to_file, );
  TAKES_ONLY_TEXT(Receiver, push, );
  TAKES_ONLY_TEXT(Assembler, spill_to, , 1);
  assert(COMPILES(PredicateBuilder, it.equal("id", 0)));
  assert(!COMPILES(PredicateBuilder, it.equal("id", nullptr)));
  assert(!COMPILES(PredicateBuilder, it.starts_with("id", 0)));
  assert(!COMPILES(Request, it.supply("bytes", nullptr)));
  assert(!COMPILES(Compat, it.of(Tail(), 0)));
  assert(!COMPILES(Pager, it.stripes(Tail(), 0, 1, 0)));
  assert(COMPILES(Source, it.from_buffer({})) && COMPILES(Split, it.decode({})));
  assert(COMPILES(Split, it.decode({"bytes", 2})) &&
         COMPILES(Split, it.decode(std::string_view())));
}

int main() {
  zero_and_nullptr_are_not_text();
  a_gap_between_kept_stripes_ends_a_split();
  a_split_hands_its_tail_over_only_for_the_planned_version();
  pages_keep_to_both_of_their_bounds();
  a_caller_with_its_own_reads_looks_up_and_inserts();
  a_cache_keeps_to_its_options();
  empty_owners_give_a_status_or_zero();
}
