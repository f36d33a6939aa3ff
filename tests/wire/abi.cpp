// Usage: abi VECTORS FILE
//
// Pages and tail transfers through the C ABI: the golden vectors in both directions, and every kind
// of bad offset put into them.
#include <cstring>
#include <fstream>
#include <iostream>
#include <iterator>
#include <orcmeta.hpp>

using namespace orcmeta;

#define CHECK(condition) check(static_cast<bool>(condition), __LINE__, #condition)

namespace {

constexpr uint64_t kLargest = INT64_MAX;
std::string folder;
int checks = 0;

void check(bool holds, int line, const std::string& what) {
  ++checks;
  if (holds) return;
  std::cerr << "abi.cpp:" << line << ": " << what << '\n';
  std::exit(1);
}

std::string read(const std::string& name) {
  std::ifstream file(folder + "/" + name, std::ios::binary);
  check(file.is_open(), __LINE__, name);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::string golden(const std::string& name) { return read(name + ".bin"); }

Joiner joined(std::initializer_list<const char*> names) {
  Joiner joiner = Joiner::create().value();
  for (const char* name : names) joiner.push(golden(name)).value();
  return joiner;
}

std::string last_page(Result<Pager> pager) {
  std::string page = pager->next().value().str();
  CHECK(pager->is_finished() && pager->next_cursor().empty());
  CHECK(pager->next().status() == ORCMETA_OUT_OF_RANGE);
  return page;
}

void views_encode_to_the_vectors(const Tail& tail) {
  CHECK(last_page(Pager::summary(tail)) == golden("summary"));
  CHECK(last_page(Pager::schema(tail)) == golden("schema"));
  CHECK(last_page(Pager::stripes(tail)) == golden("stripes"));
  CHECK(last_page(Pager::file_statistics(tail, {7, 2}, Form::kStored)) ==
        golden("stored-file-statistics"));
  CHECK(last_page(Pager::stripe_statistics(tail, {7, 2}, Form::kStored, 1)) ==
        golden("stored-stripe-statistics"));
  CHECK(last_page(Pager::stripe_statistics(tail, Columns::all(), Form::kTrusted, 0, kAll,
                                           golden("page-cursor"))) ==
        golden("stripe-statistics-2"));
  CHECK(last_page(Pager::file_statistics(tail, Columns::all(), Form::kTrusted,
                                         joined({"file-statistics-1"}).next_cursor())) ==
        golden("file-statistics-2"));
  CHECK(last_page(Pager::user_metadata(tail, 0, kAll, joined({"user-metadata-1"}).next_cursor())) ==
        golden("user-metadata-2"));

  Pager pager = Pager::stripe_statistics(tail).value();
  const std::string first = pager.next(ORCMETA_MIN_PAGE_BYTES).value().str();
  CHECK(first.size() <= ORCMETA_MIN_PAGE_BYTES && !pager.is_finished() && pager.memory_bytes() > 0);
  CHECK(!pager.next_cursor().empty() &&
        pager.next_cursor() == Joiner::of_page(first).value().next_cursor());
}

void the_vectors_decode_to_what_a_tail_gives(const Tail& tail) {
  const Joiner one = joined({"summary"});
  const orcmeta_summary summary = one.summary().value();
  CHECK(summary.file_length == kLargest && summary.rows == kLargest);
  CHECK(summary.tail_offset == tail.summary().tail_offset &&
        one.software_version().value() == "2.1.3" && tail.software_version() == "2.1.3");
  CHECK(one.content_version().value() == tail.content_version());

  const Schema schema = joined({"schema"}).schema().value();
  CHECK(schema.type_string().value() == tail.schema().value().type_string().value());
  CHECK(schema.find_field_id(258).value() == 2);

  const auto stripes = joined({"stripes"}).stripes().value();
  CHECK(stripes.size() == 3 && stripes[2].offset == 0x0102030405060708);
  CHECK(!std::memcmp(stripes.data(), tail.stripes().value().data(), 3 * sizeof(orcmeta_stripe)));

  const Statistics both =
      joined({"stripe-statistics-1", "stripe-statistics-2"}).statistics().value();
  const auto columns = both.columns().value();
  CHECK(columns[2].max.integers[1] == (int64_t{1} << 53) + 1 &&
        columns[2].min.integers[2] == INT64_MIN);
  CHECK(columns[4].min.decimals[0].high == -2 && columns[6].min.timestamps[0].nanos == 123456789);
  CHECK(view(columns[7], columns[7].max.spans[0]) == "żółw");
  const Joiner alone = Joiner::of_page(golden("stripe-statistics-2")).value();
  CHECK(alone.items().start == 2 && alone.statistics().value().extent().length == 1);

  const Joiner stored = joined({"stored-stripe-statistics"});
  CHECK((stored.stored_statistics().value().columns().value() == Vector<uint32_t>{7, 2}));
  CHECK(stored.statistics().status() == ORCMETA_INVALID_ARGUMENT && stored.memory_bytes() > 0);

  const UserMetadata sent = tail.user_metadata().value();
  const UserMetadata got = joined({"user-metadata-1", "user-metadata-2"}).user_metadata().value();
  CHECK(got.size() == 2 && got.find("long").value() == sent.find("long").value());
  CHECK(stored.is_complete() && !joined({"user-metadata-1"}).is_complete());
  CHECK(joined({"user-metadata-1"}).user_metadata().status() == ORCMETA_INCOMPLETE);
}

std::string little_endian(uint64_t value) {
  std::string out;
  for (int shift = 0; shift < 64; shift += 8) out += static_cast<char>(value >> shift);
  return out;
}

// Puts `bad` in place of the 8 bytes `at` in `page`, and returns the error, which must name
// `field`.
std::string refuse_at(const std::string& page, size_t at, uint64_t bad, const std::string& field,
                      orcmeta_status status = ORCMETA_BAD_OFFSET) {
  check(at + 8 <= page.size(), __LINE__, field + " is not in the page");
  Joiner joiner = Joiner::create().value();
  const Result<> pushed = joiner.push(std::string(page).replace(at, 8, little_endian(bad)));
  check(pushed.status() == status, __LINE__, field + ": status " + std::to_string(pushed.status()));
  const std::string message = pushed.error().message();
  check(message.find("page: " + field) != std::string::npos, __LINE__, field + ": " + message);
  CHECK(joiner.push(page));
  return message;
}

// The same for the first value in a vector that is `good` and follows `key`.
std::string refuse(const char* name, const std::string& key, uint64_t good, uint64_t bad,
                   const std::string& field, orcmeta_status status = ORCMETA_BAD_OFFSET) {
  const std::string page = golden(name);
  const size_t at = std::min(page.find(key + little_endian(good)), page.size());
  return refuse_at(page, at + key.size(), bad, field, status);
}

bool blames_byte_order(const std::string& message) {
  return message.find("with its bytes swapped it would be valid") != std::string::npos;
}

void refuse_swapped(const char* name, const std::string& key, uint64_t good,
                    const std::string& field, orcmeta_status status = ORCMETA_BAD_OFFSET) {
  const std::string message = refuse(name, key, good, __builtin_bswap64(good), field, status);
  check(blames_byte_order(message), __LINE__, message);
}

// In a file of ordinary size, every swapped number of every stripe is caught.
void swapped_stripes_are_refused_by_name(const Tail& tail) {
  const std::string page = last_page(Pager::stripes(tail));
  const auto stripes = tail.stripes().value();
  const std::pair<std::string, uint64_t orcmeta_stripe::*> lists[] = {
      {"offsets", &orcmeta_stripe::offset},
      {"index_lengths", &orcmeta_stripe::index_length},
      {"data_lengths", &orcmeta_stripe::data_length},
      {"footer_lengths", &orcmeta_stripe::footer_length},
      {"rows", &orcmeta_stripe::rows},
      {"first_rows", &orcmeta_stripe::first_row}};
  CHECK(stripes.size() > 2 && stripes.size() < 16);
  // The lists end the page, each after a byte of key and a byte of length.
  size_t list = page.size() - 6 * (2 + 8 * stripes.size());
  for (const auto& [name, member] : lists) {
    // Nothing follows the last stripe to show up its row count, and the first starts at row 0.
    for (size_t at = name == "first_rows"; at < stripes.size() - (name == "rows"); ++at) {
      const uint64_t swapped = __builtin_bswap64(stripes[at].*member);
      const std::string field = name == "rows" ? name : name + "[" + std::to_string(at) + "]";
      CHECK(blames_byte_order(refuse_at(page, list + 2 + 8 * at, swapped, field)));
    }
    list += 2 + 8 * stripes.size();
  }
}

void bad_offsets_are_refused_by_name(const Tail& tail) {
  const auto stripes = tail.stripes().value();
  const orcmeta_stripe first = stripes[0], second = stripes[1], last = stripes[2];
  const orcmeta_summary file = tail.summary();
  const uint64_t negative = -1;

  refuse("stripes", "", last.offset, negative, "offsets[2] is 18446744073709551615 (-1 if signed)");
  CHECK(
      !blames_byte_order(refuse("stripes", "", second.index_length, negative, "index_lengths[1]")));
  refuse("stripes", "", second.data_length, negative, "data_lengths[1]");
  refuse("stripes", "", second.footer_length, negative, "footer_lengths[1]");
  refuse("stripes", "", last.rows, negative, "rows[2]");
  refuse("stripes", "", last.first_row, negative, "first_rows[2]");
  refuse("stripes", "", file.tail_offset, negative, "tail_offset");
  refuse("summary", "\x11", file.rows, negative, "rows");
  refuse("summary", "", file.unclaimed_bytes, negative, "unclaimed_bytes");
  refuse("stripe-statistics-1", "", second.rows, negative, "counts[1]");
  refuse("user-metadata-1", "", 800, negative, "value_lengths[0]");

  // Overflowing: each value is below 2^63, and a sum is not.
  refuse("stripes", "", last.data_length, kLargest, "data_lengths[2]");
  refuse("stripes", "", last.rows, last.rows + 1, "rows[2]");
  refuse("summary", "", file.footer_length, kLargest, "footer_length");

  // Overlapping, by one byte and by one row.
  const uint64_t first_end =
      first.offset + first.index_length + first.data_length + first.footer_length;
  refuse("stripes", "", second.offset, first_end - 1, "offsets[1]");
  refuse("stripes", "", last.offset, 0, "offsets[2]");
  refuse("stripes", "", last.first_row, last.first_row - 1, "first_rows[2]");

  // Past the end, by one byte or item.
  refuse("stripes", "", last.offset, file.tail_offset + 1, "offsets[2]");
  refuse("stripes", "", last.footer_length, last.footer_length + file.unclaimed_bytes + 1,
         "footer_lengths[2]");
  refuse("stripes", "", file.tail_offset, kLargest, "tail_offset");
  refuse("stripes", "\x39", 3, 4, "count");
  refuse("summary", "\x09", kLargest, kLargest - 1, "file_length");
  refuse("summary", "", file.postscript_length, file.postscript_length + 1, "postscript_length");

  refuse_swapped("stripes", "", last.footer_length, "footer_lengths[2]");
  refuse_swapped("stripes", "", last.first_row, "first_rows[2]");
  refuse_swapped("stripes", "\x39", 3, "count");
  refuse_swapped("stripes", "\x29", 3, "view_end", ORCMETA_LIMIT_EXCEEDED);
  refuse_swapped("summary", "\x09", kLargest, "file_length");
  refuse_swapped("summary", "", file.footer_length, "footer_length");
  refuse_swapped("summary", "", file.row_index_stride, "row_index_stride");
  refuse_swapped("user-metadata-1", "", 800, "value_lengths[0]", ORCMETA_LIMIT_EXCEEDED);
}

void a_tail_travels_and_resumes(const Tail& tail) {
  Receiver receiver = Receiver::create().value();
  receiver.push(golden("chunk-1")).value();
  const Sender rest = resume_tail(tail, golden("chunk-cursor")).value();
  rest.send([&](uint32_t, std::string_view chunk) { return receiver.push(chunk).status(); })
      .value();
  const Tail copy = open_tail(receiver.finish().value()).value();
  CHECK(last_page(Pager::stripe_statistics(copy)) == last_page(Pager::stripe_statistics(tail)));

  const std::string sent(view(rest.transfer().info().content_version));
  orcmeta_content_version version = decode_content_version(sent).value();
  CHECK(version == tail.content_version() && encode_content_version(version) == sent);
  CHECK(decode_content_version(sent + "x").status() == ORCMETA_INVALID_ARGUMENT);
  CHECK(send_tail_from(tail, StripeStatistics::kWith, 1, version).value().wanted().value().empty());
  version.bytes[10] ^= 1;
  CHECK(version != tail.content_version());
  CHECK(send_tail_from(tail, StripeStatistics::kWith, 1, version).status() == ORCMETA_CHANGED);

  Receiver second = Receiver::create().value();
  second.push(send_tail(tail, StripeStatistics::kWithout).value().chunk(0).value()).value();
  const Tail footer = open_tail(second.finish().value()).value();
  CHECK(footer.summary().rows == kLargest);
  CHECK(Pager::stripe_statistics(footer).status() == ORCMETA_UNAVAILABLE);
}

// The bounds of this file's strings take more than the smallest page.
void a_page_that_is_too_small_says_what_it_needs() {
  const auto tail = Tail::open("tests/data/long_strings.orc").value();
  auto pager = Pager::file_statistics(tail).value();
  int refusals = 0;
  while (!pager.is_finished()) {
    const auto page = pager.next(ORCMETA_MIN_PAGE_BYTES);
    if (page) continue;
    const size_t needed = page.error().needed_bytes();
    CHECK(!pager.next(needed - 1) && pager.next(needed).value().size() <= needed);
    ++refusals;
  }
  CHECK(refusals > 0 && pager.next().error().needed_bytes() == 0);
}

void bad_arguments_are_refused(const Tail& tail) {
  const auto invalid = ORCMETA_INVALID_ARGUMENT;
  CHECK(Pager::schema(Tail()).status() == invalid && Pager().next().status() == invalid);
  CHECK(Pager::file_statistics(tail, {1}, static_cast<Form>(2)).status() == invalid);
  CHECK(Pager::file_statistics(tail, Columns(nullptr, 1)).status() == invalid);
  CHECK(Pager::schema(tail, "no cursor").status() == ORCMETA_CORRUPT);
  CHECK(Joiner().push("").status() == invalid && Joiner().schema().status() == invalid);
  CHECK(Joiner::of_page("no page").status() == ORCMETA_CORRUPT);
  CHECK(Joiner::create().value().content_version().status() == ORCMETA_INCOMPLETE);
  CHECK(send_tail(Tail()).status() == invalid && open_tail(Payload()).status() == invalid);

  // A missing output must not cost a page.
  Pager pager = Pager::summary(tail).value();
  CHECK(orcmeta_pager_next(pager.get(), 4096, nullptr, nullptr) == invalid);
  CHECK(pager.next().value().str() == golden("summary"));
}

}  // namespace

int main(int, char** arguments) {
  folder = arguments[1];
  const Tail tail = Tail::open_suffix(read("sample.tail"), kLargest).value();
  views_encode_to_the_vectors(tail);
  the_vectors_decode_to_what_a_tail_gives(tail);
  bad_offsets_are_refused_by_name(tail);
  swapped_stripes_are_refused_by_name(Tail::open(arguments[2]).value());
  a_tail_travels_and_resumes(tail);
  a_page_that_is_too_small_says_what_it_needs();
  bad_arguments_are_refused(tail);
  std::cout << "pages through the C ABI: " << checks << " checks passed\n";
}
