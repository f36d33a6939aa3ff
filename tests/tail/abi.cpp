// Views, options and lifetimes through the C++ owners. Run it from the project's root.
// Expected values are those of tests/data/README.md and the JSON beside each file.
#undef NDEBUG
#include <cassert>
#include <fstream>
#include <iterator>
#include <orcmeta.hpp>

using namespace orcmeta;

static Tail open(const std::string& name) {
  return Tail::open("tests/data/" + name + ".orc").value();
}

// The call compiles on a named `it` of this type, and not on a temporary one.
#define NEEDS_A_NAME(Type, call)                                                       \
  {                                                                                    \
    const auto use = [](auto&& it) -> decltype(void(call)) {};                         \
    static_assert(std::is_invocable_v<decltype(use), Type&>);                          \
    static_assert(!std::is_invocable_v<decltype(use), Type&&>, #call " would dangle"); \
  }
#define IT std::forward<decltype(it)>(it)

static void a_temporary_lends_nothing() {
  NEEDS_A_NAME(Result<Schema>, IT->size());
  NEEDS_A_NAME(std::string, Source::borrowing(IT));
  NEEDS_A_NAME(Buffer, IT.view());
  NEEDS_A_NAME(Schema, IT.columns());
  NEEDS_A_NAME(Schema, IT.attributes({}));
  NEEDS_A_NAME(Statistics, IT.columns());
  NEEDS_A_NAME(StoredStatistics, IT.entries(0));
  NEEDS_A_NAME(UserMetadata, IT.items());
  NEEDS_A_NAME(UserMetadata, IT.find(""));
  NEEDS_A_NAME(Literal, IT.get());
  NEEDS_A_NAME(ColumnKey, IT.get());
  NEEDS_A_NAME(Pruning, IT.stripes());
  NEEDS_A_NAME(Answer, IT.literal());
  NEEDS_A_NAME(Compat, IT.findings(0));
  NEEDS_A_NAME(Payload, IT.view());
  NEEDS_A_NAME(Sender, IT.transfer());
  NEEDS_A_NAME(Events, IT.begin());
}

static void what_a_tail_gives_outlives_it() {
  auto tail = open("user_metadata");
  const orcmeta_summary summary = tail.summary();
  const std::string writer = tail.software_version();
  const auto metadata = tail.user_metadata().value();
  const auto schema = tail.schema().value();
  const auto statistics = tail.file_statistics({2}).value();
  const auto stored = tail.stored_stripe_statistics({1}).value();
  const auto shared = tail.share().value();
  assert(shared.memory_bytes() == tail.memory_bytes() && tail.memory_bytes() > 0);
  tail = {};

  assert(summary.file_length == 1088 && writer == "2.3.0" && shared.summary().rows == 100);
  assert(metadata.size() == 3 && metadata.find("作者 \"quoted\"").value() == "张三");
  assert(metadata.find("empty").value().empty() && metadata.memory_bytes() > 256);
  assert(metadata.find("Empty").status() == ORCMETA_NOT_FOUND);
  assert(view(schema.columns(2, 1).value().at(0).name) == "name" && schema.memory_bytes() > 0);
  const auto names = statistics.columns().value().at(0);
  assert(view(names, names.max.spans[0]) == "a099" && statistics.memory_bytes() > 0);
  assert(stored.entries(0).value().at(0).int_sum == 4950 && stored.memory_bytes() > 0);
  assert(tail.summary().rows == 0 && tail.software_version().empty());
}

static void columns_are_found_by_name_and_field_id() {
  // struct<id:bigint,name:string,tags:array<string>>, where iceberg.id is 100 + column id.
  const auto schema = open("type_attributes").schema().value();
  assert(schema.find_child(0, "TAGS").value() == 3 && schema.find_child(3, "_elem").value() == 4);
  assert(schema.find_child(0, "_elem").status() == ORCMETA_NOT_FOUND);
  assert(schema.path(schema.find_field_id(104).value()).value() == "tags._elem");
  assert(schema.field_id(schema.find("tags._elem").value()).value() == 104);
  assert(open("codec_none").schema().value().field_id(1).status() == ORCMETA_NOT_FOUND);

  const auto columns = schema.columns().value();
  assert(columns[0].parent == ORCMETA_NO_COLUMN && columns[4].parent == 3 && !schema.is_acid());
  const auto attributes = schema.attributes(columns[2]).value();
  assert(std::count_if(attributes.begin(), attributes.end(), [](orcmeta_pair pair) {
           return view(pair.key) == "iceberg.id" && view(pair.value) == "102";
         }) == 1);
  // The low 32 bits of this are a valid start.
  assert(schema.columns(uint64_t{1} << 32).status() == ORCMETA_OUT_OF_RANGE);
}

static void the_stored_bytes_are_the_end_of_the_file() {
  std::ifstream in("tests/data/stripes_1000.orc", std::ios::binary);
  const std::string file(std::istreambuf_iterator<char>(in), {});
  const auto tail = open("stripes_1000");
  const orcmeta_summary summary = tail.summary();
  const std::string whole = tail.stored_bytes().value().str();
  const std::string footer = tail.stored_bytes(false).value().str();
  assert(whole == file.substr(summary.tail_offset));
  assert(footer == whole.substr(summary.stripe_statistics_length));
  assert(Tail::open_suffix(whole, file.size()).value().holds_statistics());
  assert(!Tail::open_suffix(footer, file.size()).value().holds_statistics());
}

static void a_status_has_the_name_of_its_constant() {
  const auto name = [](int32_t status) { return std::string(orcmeta_status_name(status)); };
  assert(name(ORCMETA_OK) == "OK" && name(ORCMETA_BUFFER_TOO_SMALL) == "BUFFER_TOO_SMALL");
  assert(name(-1) == "UNKNOWN" && name(1000) == "UNKNOWN");
}

static void rows_lead_to_their_stripes() {
  const auto tail = open("block_padding");
  const orcmeta_range stripes = tail.stripes_for_rows({199, 102}).value();
  assert(stripes.start == 1 && stripes.length == 3);
  assert(tail.stripes_for_rows({399, 2}).status() == ORCMETA_OUT_OF_RANGE);
  assert(tail.stripes(3, 9).value().size() == 1 && tail.stripes(3).value()[0].offset == 6144);
}

static void a_callback_is_released_with_the_last_tail_and_may_throw() {
  std::ifstream stream("tests/data/block_padding.orc", std::ios::binary);
  const std::string file(std::istreambuf_iterator<char>(stream), {});
  const auto is_up = std::make_shared<bool>(true);
  const auto open_remote = [&] {
    auto read_at = [&file, is_up](uint64_t offset, uint8_t* buffer, size_t length) {
      if (!*is_up) throw std::runtime_error("the store is down");
      file.copy(reinterpret_cast<char*>(buffer), length, offset);
      return ORCMETA_OK;
    };
    return Tail::open(Source::from_callback(file.size(), std::move(read_at)).value());
  };
  auto tail = open_remote().value();
  assert(tail.summary().rows == 400 && is_up.use_count() == 2);
  tail = {};
  *is_up = false;
  assert(open_remote().status() == ORCMETA_IO && is_up.use_count() == 1);
  assert(Tail::open(Source::borrowing(file).value()).value().summary().rows == 400);
}

template <class Setting>
static void accepts_only(uint32_t own, Result<> (*set)(Setting)) {
  const uint32_t firsts[] = {ORCMETA_SETTING_LENGTH,
                             ORCMETA_CACHE_SETTING_MAX_BYTES,
                             ORCMETA_SPLIT_SETTING_TARGET_BYTES,
                             ORCMETA_SENDER_SETTING_MAX_MESSAGE_BYTES,
                             ORCMETA_RECEIVER_SETTING_MAX_MEMORY_BYTES,
                             ORCMETA_ASSEMBLER_SETTING_MAX_PENDING_BYTES};
  for (uint32_t at = 0; at < std::size(firsts); ++at) {
    assert(set(Setting(firsts[at])).status() ==
           (at == own ? ORCMETA_OK : ORCMETA_INVALID_ARGUMENT));
  }
}

static void a_setting_of_other_options_is_refused() {
  accepts_only<orcmeta_setting>(0, [](auto it) { return Options().set(it, 1); });
  accepts_only<orcmeta_cache_setting>(1, [](auto it) { return CacheOptions().set(it, 1); });
  accepts_only<orcmeta_split_setting>(2, [](auto it) { return SplitOptions().set(it, 1); });
  accepts_only<orcmeta_sender_setting>(3, [](auto it) { return SenderOptions().set(it, 1); });
  accepts_only<orcmeta_receiver_setting>(4, [](auto it) { return ReceiverOptions().set(it, 1); });
  accepts_only<orcmeta_assembler_setting>(5, [](auto it) { return AssemblerOptions().set(it, 1); });
}

int main() {
  assert(check_version() && std::string(orcmeta_version()) == ORCMETA_VERSION);
  a_temporary_lends_nothing();
  what_a_tail_gives_outlives_it();
  columns_are_found_by_name_and_field_id();
  the_stored_bytes_are_the_end_of_the_file();
  a_status_has_the_name_of_its_constant();
  rows_lead_to_their_stripes();
  a_callback_is_released_with_the_last_tail_and_may_throw();
  a_setting_of_other_options_is_refused();
}
