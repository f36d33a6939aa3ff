// Tables, jobs, plans and the index through the C and C++ interfaces. Run it from the project's
// root. Expected values are those of the README.md in tests/data/indexed and tests/data/drift.
#undef NDEBUG
#include <cassert>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <map>
#include <orcmeta.hpp>
#include <thread>

using namespace orcmeta;
namespace fs = std::filesystem;
using Rows = std::vector<std::pair<uint64_t, uint64_t>>;

// Two stripes of 500 rows in groups of 100. Column 1, `id`, is the row's number.
static const std::string kGroups = "tests/data/indexed/groups.orc";

static std::string contents(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

static bool has(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

static Query where(PredicateBuilder& terms) {
  Query query;
  query.set_predicate(terms.build().value()).value();
  return query;
}

static Query ids(int first, int last) {
  return where(PredicateBuilder().between("id", first, last));
}

// The rows of `ranges` with neighbours joined: all of them, or only those that all match.
static Rows rows(const Vector<orcmeta_row_range>& ranges, bool only_all_match = false) {
  Rows joined;
  for (const orcmeta_row_range& range : ranges) {
    if (only_all_match && !range.all_match) continue;
    if (joined.empty() || joined.back().second != range.first_row) {
      joined.emplace_back(range.first_row, 0);
    }
    joined.back().second = range.end_row;
  }
  return joined;
}

static Rows rows(const Table& table, const Query& query) {
  const auto made = plan(table, query).value();
  return made.size() == 0 ? Rows() : rows(made.row_ranges(0).value());
}

// An object store in memory, which answers each batch last to first.
struct Store {
  std::map<std::string, std::string> objects;
  std::vector<size_t> batches;
  size_t data_reads = 0;

  Store(std::initializer_list<const char*> paths) {
    for (const char* path : paths) objects[path] = contents(kGroups);
  }

  Table table() const {
    Table made;
    for (const auto& [path, content] : objects) {
      if (!has(path, "/_")) made.add_files({listed_file(path, content.size(), "v1")}).value();
    }
    return made;
  }

  void operator()(const Job& job, Span<orcmeta_operation> batch) {
    batches.push_back(batch.size());
    for (size_t index = batch.size(); index-- > 0;) perform(job, batch[index]).value();
  }

  Result<> perform(const Job& job, const orcmeta_operation& wanted) {
    const std::string path(view(wanted.path));
    assert((wanted.file == ORCMETA_NO_FILE) == has(path, "/_"));
    assert(view(wanted.token) == (wanted.file == ORCMETA_NO_FILE ? "" : "v1"));
    data_reads += wanted.file != ORCMETA_NO_FILE;
    std::string answer;
    if (wanted.action == ORCMETA_ACTION_WRITE) {
      objects[path] = view(wanted.data);
    } else if (wanted.action == ORCMETA_ACTION_DELETE) {
      objects.erase(path);
    } else if (wanted.action == ORCMETA_ACTION_LIST) {
      for (const auto& object : objects) {
        if (has(object.first, path + "/")) answer += object.first.substr(path.size() + 1) + "\n";
      }
    } else if (objects.count(path) == 0) {
      return job.fail(wanted.id, ORCMETA_NOT_FOUND, "404 NoSuchKey");
    } else {
      answer = objects[path].substr(wanted.offset, wanted.length);
    }
    return job.answer(wanted.id, std::move(answer));
  }
};

static void a_file_is_planned_down_to_row_groups() {
  const auto table = Table::of_path(kGroups).value();
  assert(table.size() == 1 && table.path(0) == kGroups && table.path(1).empty());
  assert(table.files().value().at(0).length == fs::file_size(kGroups));

  auto query = ids(150, 420);
  query.set_columns({"maybe", "id"}).value();
  const auto made = plan(table, query).value();
  const auto ranges = made.row_ranges(0).value();
  assert((rows(ranges) == Rows{{100, 500}} && rows(ranges, true) == Rows{{200, 400}}));
  const orcmeta_planned_file file = made.files().value().at(0);
  assert(file.file == 0 && file.row_count == 400 && file.stripe_count == 1);
  assert(file.column_count == 2 && file.column_ids[0] == 3 && file.column_ids[1] == 1);
  const orcmeta_stripe stripe = Tail::open(kGroups).value().stripes().value().at(0);
  const auto reads = made.reads(0).value();
  assert(!reads.empty() && reads[0].start >= stripe.offset);
  assert(reads.back().start + reads.back().length <= stripe.offset + file.stripe_bytes);
  assert(file.stripe_bytes == stripe.index_length + stripe.data_length + stripe.footer_length);

  assert(made.row_ranges(1).status() == ORCMETA_OUT_OF_RANGE && made.memory_bytes() > 0);
  assert(made.files(2).status() == ORCMETA_OUT_OF_RANGE);
  assert(made.splits(0).status() == ORCMETA_UNAVAILABLE);
  assert(made.stripes(0).status() == ORCMETA_UNAVAILABLE);

  query.set(ORCMETA_QUERY_SETTING_DEPTH, ORCMETA_DEPTH_STRIPES).value();
  assert((rows(table, query) == Rows{{0, 500}}));
  assert(query.set(ORCMETA_QUERY_SETTING_DEPTH, 9).status() == ORCMETA_INVALID_ARGUMENT);
  assert((rows(Table::of_tail(Tail::open(kGroups).value()).value(), ids(0, 5)) == Rows{{0, 100}}));
}

static void plain_lists_and_elements_choose_row_groups() {
  const auto table = Table::of_path(kGroups).value();
  PredicateBuilder terms;
  assert((rows(table, where(terms.in_integers("id", {5, 950}))) == Rows{{0, 100}, {900, 1000}}));
  assert((rows(table, where(terms.in_doubles("id", {250.0, 5e3}))) == Rows{{200, 300}}));
  assert(rows(table, where(terms.in_integers("id", {}))).empty());
  terms.in_strings("m._key", {bytes("k7"), bytes("x")}).any_element();
  assert((rows(table, where(terms)) == Rows{{700, 800}}));
  assert(terms.in_integers("id", {nullptr, 1}).build().status() == ORCMETA_INVALID_ARGUMENT);
}

static void a_query_keeps_the_predicate_as_it_was_given() {
  auto predicate = PredicateBuilder().less("id", 100).build().value();
  Query query;
  query.set_predicate(predicate).value();
  const orcmeta_term negation = {ORCMETA_TERM_KIND_NOT, 0, {}, nullptr, 0, {}};
  assert(orcmeta_predicate_push(predicate.get(), &negation, 1, nullptr) == ORCMETA_OK);
  const auto table = Table::of_path(kGroups).value();
  assert((rows(table, query) == Rows{{0, 100}}));
  query.set_predicate(predicate).value();
  assert((rows(table, query) == Rows{{100, 1000}}));

  assert(PredicateBuilder().unknown().unknown().build().status() == ORCMETA_INVALID_ARGUMENT);
  auto unjoined = PredicateBuilder().unknown().build().value();
  const orcmeta_term second{ORCMETA_TERM_KIND_UNKNOWN, 0, {}, nullptr, 0, {}};
  assert(orcmeta_predicate_push(unjoined.get(), &second, 1, nullptr) == ORCMETA_OK);
  assert(query.set_predicate(unjoined).status() == ORCMETA_INVALID_ARGUMENT);
}

static void a_plan_adds_up_ranks_and_explains() {
  const auto table = Table::of_path(kGroups).value();
  auto query = ids(150, 999);
  query.add_aggregate(ORCMETA_AGGREGATE_MIN, "id").value();
  query.add_aggregate(ORCMETA_AGGREGATE_COUNT, "maybe").value();
  const auto counted = plan(table, query).value();
  const auto values = counted.aggregates().value();
  assert(counted.info().counted_rows == 800 && values.size() == 2);
  assert(values[0].value.integer == 200 && values[1].value.integer == 790);
  assert((rows(counted.row_ranges(0).value()) == Rows{{100, 200}}));

  Query top;
  top.set_order("id", true).value();
  const auto ranked = plan(table, top).value();
  const auto ranking = ranked.ranking().value();
  assert(ranking.size() == 2 && ranking[0].stripe == 1 && ranking[0].has_bound);
  assert(ranking[0].bound.value.integer == 999 && ranking[1].bound.value.integer == 499);

  query = ids(0, 5);
  query.set(ORCMETA_QUERY_SETTING_EXPLAIN, 1).value();
  const auto explained = plan(table, query).value();
  const auto lines = explained.explanation().value();
  const auto group = std::find_if(lines.begin(), lines.end(),
                                  [](const auto& line) { return line.first_row == 300; });
  assert(group != lines.end() && group->end_row == 400 && group->has_stripe && group->stripe == 0);
  assert(group->reason == ORCMETA_REASON_OUTSIDE_BOUNDS && view(group->column) == "id");
  assert(group->min.value.integer == 300 && group->max.value.integer == 399);

  const auto missing = plan(table, where(PredicateBuilder().is_null("gone")));
  assert(missing.status() == ORCMETA_NOT_FOUND && has(missing.error().message(), "gone"));
  const auto absent =
      plan(table, where(PredicateBuilder().is_null("gone").absent_columns_are_null())).value();
  assert(view(absent.absent_columns().value().at(0).text) == "gone");
}

static void declared_columns_are_found_by_field_id_and_position() {
  Table table;
  for (const std::string name : {"unnamed", "before_rename", "after_rename"}) {
    table.add_path("tests/data/drift/" + name + ".orc").value();
  }
  table.add_columns({{"cost", "bigint", 2, 1}}).value();
  const auto made = plan(table, where(PredicateBuilder().in_integers("cost", {50, 250}))).value();
  assert(made.size() == 2 && made.file(0).file == 0 && made.file(1).file == 1);
  assert(made.info().table_file_count == 3);
  assert(table.add_columns({{"other", "no such type"}}).status() == ORCMETA_INVALID_ARGUMENT);

  auto named = Table::of_path("tests/data/drift/hive.orc").value();
  named.add_columns({{"cost", "", {}, 1}}).value();
  named.set_by_position().value();
  assert((rows(named, where(PredicateBuilder().equal("cost", 150))) == Rows{{0, 10}}));
  assert(rows(named, where(PredicateBuilder().equal("cost", 15))).empty());
}

static void the_reads_of_all_files_come_in_one_batch() {
  Store store{"t/day=1/a", "t/day=2/a", "t/day=3/a"};
  auto table = store.table();
  const orcmeta_partition_value values[] = {{bytes("day"), bytes("9"), false, {}},
                                            {bytes("day"), {}, true, {}}};
  for (const auto& value : values) {
    auto file = listed_file("t/day=1/a", fs::file_size(kGroups), "v1");
    file.partition = &value, file.partition_count = 1;
    table.add_files({file}).value();
  }
  const auto cache = Cache::create().value();
  table.set_cache(cache).value();
  const auto query = where(PredicateBuilder().greater("day", 1).equal("id", 7).all_of(2));
  const auto made = plan(table, query, store).value();
  assert(made.size() == 3 && made.file(0).file == 1 && made.file(2).file == 3);
  assert(store.batches.at(0) == 3 && made.file(2).row_count == 100);

  store.batches.clear();
  assert(plan(table, query, store).value().size() == 3 && store.batches.empty());
  const auto nulls = plan(table, where(PredicateBuilder().is_null("day")), store).value();
  assert(nulls.size() == 1 && nulls.file(0).file == 4);

  auto invalid = listed_file("b", 1);
  invalid.reserved[2] = 1;
  assert(table.add_files({listed_file("a", 1), invalid}).status() == ORCMETA_INVALID_ARGUMENT);
  assert(table.size() == 5);
}

static void a_job_takes_lent_answers_from_any_thread_and_releases_each_once() {
  Store store{"a", "b", "c"};
  const std::string content = contents(kGroups);
  int lent = 0, released = 0;
  const orcmeta_release count = [](void* counter) { ++*static_cast<int*>(counter); };
  {
    // The job outlives its table and its query.
    const auto job = Job::plan(store.table(), ids(0, 5)).value();
    assert(job.finish_plan().status() == ORCMETA_INCOMPLETE);
    assert(job.finish_index().status() == ORCMETA_INVALID_ARGUMENT);
    while (!job.is_done()) {
      std::vector<std::thread> threads;
      const auto batch = job.next(2).value();
      for (const orcmeta_operation& read : batch) {
        const auto part = std::string_view(content).substr(read.offset, read.length);
        threads.emplace_back([&, part] { job.answer(read.id, part, count, &released).value(); });
        ++lent;
      }
      for (auto& thread : threads) thread.join();
      if (!batch.empty()) assert(job.answer(batch[0].id).status() == ORCMETA_INVALID_ARGUMENT);
    }
    assert(job.finish_plan().value().size() == 3);
    assert(job.finish_plan().status() == ORCMETA_INVALID_ARGUMENT);
    assert(job.answer(12345, "x", count, &released).status() == ORCMETA_INVALID_ARGUMENT);
  }
  assert(lent >= 3 && released == lent + 1);

  // Freeing a job with operations outstanding cancels it.
  const auto cancelled = Job::plan(store.table(), {}).value();
  assert(cancelled.next().value().size() == 3 && !cancelled.is_done());
}

static void a_failed_operation_carries_the_callers_message() {
  Store store{"t/a"};
  const auto table = store.table();
  auto failure = [&](auto perform) { return plan(table, {}, perform).error(); };
  using Batch = Span<orcmeta_operation>;

  auto error = failure([](const Job& job, Batch batch) {
    return job.fail(batch[0].id, ORCMETA_IO, "503 SlowDown\n\x1b[2J");
  });
  assert(error.status() == ORCMETA_IO && has(error.message(), "t/a"));
  assert(has(error.message(), "503 SlowDown\\n\\u{1b}[2J"));
  error =
      failure([](const Job& job, Batch all) { return job.fail(all[0].id, ORCMETA_CHANGED, ""); });
  assert(error.status() == ORCMETA_CHANGED);
  error = failure([](const Job& job, Batch batch) { return job.answer(batch[0].id, "short"); });
  assert(error.status() == ORCMETA_TRUNCATED);
  error = failure([](const Job&, Batch) { throw std::runtime_error("cancelled"); });
  assert(error.status() == ORCMETA_IO && has(error.message(), "cancelled"));
  assert(failure([](const Job&, Batch) {}).status() == ORCMETA_INCOMPLETE);
  error = failure([](const Job& job, Batch all) {
    assert(orcmeta_job_fail(job.get(), all[0].id, ORCMETA_CHANGED, nullptr, nullptr) == ORCMETA_OK);
  });
  assert(error.status() == ORCMETA_CHANGED);
}

static void a_job_runs_again_after_its_callback_has_cancelled_it() {
  Store store{"t/a", "t/b"};
  const auto job = Job::plan(store.table(), {}).value();
  orcmeta_perform cancel = [](auto...) -> int32_t { return ORCMETA_CANCELLED; };
  assert(orcmeta_job_run(job.get(), cancel, nullptr, nullptr) == ORCMETA_CANCELLED);
  job.run(store).value();
  const auto plan = job.finish_plan().value();
  assert(plan.size() == 2 && plan.file(0).column_ids == nullptr);
}

static void a_bad_setting_or_column_is_refused_when_it_is_given() {
  IndexOptions options;
  const auto refused = options.set(ORCMETA_INDEX_SETTING_SEGMENT_BYTES, 1);
  assert(has(refused.error().message(), "1 KiB to 256 MiB"));
  orcmeta_table_column column{};
  column.name.kind = ORCMETA_KEY_ID;
  assert(orcmeta_table_add_columns(Store{"t/a"}.table().get(), &column, 1, nullptr) ==
         ORCMETA_INVALID_ARGUMENT);
}

static void a_failed_source_carries_the_callers_message() {
  auto failure = [](auto read) {
    return Tail::open(Source::from_callback(1000, read).value()).error();
  };
  auto error = failure([](auto...) -> orcmeta_status { throw std::runtime_error("503 SlowDown"); });
  assert(error.status() == ORCMETA_IO && has(error.message(), "503 SlowDown"));
  error = failure([](auto...) -> Result<> { return Error(ORCMETA_CHANGED, "412 \"v2\""); });
  assert(error.status() == ORCMETA_CHANGED && has(error.message(), "412 \"v2\""));
  error = failure([](auto...) { return ORCMETA_CORRUPT; });
  assert(error.status() == ORCMETA_IO && has(error.message(), "returned 8"));
  assert(failure([](auto...) -> int { throw 1; }).status() == ORCMETA_IO);
}

static void a_worker_prunes_its_split_again_and_reads_the_fetched_bytes() {
  Store store{"t/a"};
  auto query = ids(650, 999);
  query.set_columns({"sparse"}).value();
  query.set_splits().value();
  const auto message =
      plan(store.table(), query, store).value().splits(0).value().at(0).value().encode().value();
  const auto split = Split::decode(message.view()).value();
  assert((rows(split.row_ranges().value()) == Rows{{600, 1000}}));
  assert(split.scope().column_count == 1 && split.scope().column_ids[0] == 2);

  const std::string content = contents(kGroups);
  const auto table = Table::of_split(split, listed_file("t/a", content.size(), "v1")).value();
  auto late = ids(0, 720);
  late.set(ORCMETA_QUERY_SETTING_DEPTH, ORCMETA_DEPTH_DATA).value();
  const auto made = plan(table, late, store).value();
  assert((rows(made.row_ranges(0).value()) == Rows{{600, 800}}));
  assert(made.stripes(0).value().at(0).first_row == 500);
  assert(made.file(0).file_length == content.size());
  const auto reads = made.reads(0).value();
  assert(!reads.empty() && made.memory_bytes() > reads[0].length);
  for (const orcmeta_range& range : reads) {
    std::string fetched(range.length, '?');
    made.read(0, range.start, fetched.data(), fetched.size()).value();
    assert(fetched == content.substr(range.start, range.length));
  }
  assert(count_rows(open_file_tail(view(made.file(0).file_tail)).value()).value() == 500);

  const auto replaced = Table::of_split(split, listed_file("t/a", content.size(), "v2")).value();
  assert(plan(replaced, {}, store).status() == ORCMETA_CHANGED);
  assert(Table().set_split(split).status() == ORCMETA_INVALID_ARGUMENT);
}

static void a_split_says_how_its_tail_numbers_stripes() {
  const std::string path = "tests/data/block_padding.orc";
  const auto tail = Tail::open(path).value();
  const auto stripes = tail.stripes().value();
  for (uint64_t whole_tail : {0, 1}) {
    SplitOptions options;
    options.set(ORCMETA_SPLIT_SETTING_WHOLE_TAIL, whole_tail).value();
    const auto splits = Splits::of(tail, {0, 2, 3}, options).value();
    for (uint64_t stripe : {0, 2, 3}) {
      const auto split = splits.at(stripe > 0).value();
      const auto own = open_file_tail(split.file_tail_for_path(path).value().str()).value();
      const uint64_t number = split.stripe_in_tail(stripe).value();
      assert(own.stripes().value().at(number).offset == stripes[stripe].offset);
      assert(split.stripe_in_tail(1).status() == ORCMETA_OUT_OF_RANGE);
      assert(split.row_ranges().value().empty() && split.scope().column_ids == nullptr);
    }
    assert((rows(Table::of_split(splits.at(1).value(), path).value(), {}) == Rows{{200, 400}}));
  }
}

static void queries_and_plans_travel_as_messages() {
  Store store{"t/day=1/a", "t/day=2/a"};
  Table declared;
  declared.add_columns({{"key", "bigint", {}, 0}}).value();
  declared.set_by_position().value();
  const auto sent = where(PredicateBuilder().equal("day", 2).equal("key", 777).all_of(2));
  auto table = store.table();
  const auto query = Query::decode(sent.encode(declared).value().str(), table).value();
  const auto message = plan(table, query, store).value().encode(table).value();

  const auto [made, files] = Plan::decode(message.view()).value();
  assert(made.size() == 1 && files.path(made.file(0).file) == "t/day=2/a");
  assert((rows(made.row_ranges(0).value()) == Rows{{700, 800}}));
  assert(!Plan::decode(message.view().substr(0, message.size() / 2)));
  assert(!Query::decode("\xff", table) && !made.encode(Table()));
}

static void an_index_is_built_joined_and_used_over_the_callers_io() {
  Store store{"t/a", "t/b", "t/c"};
  auto table = store.table();
  assert(Job::refresh_index(table).status() == ORCMETA_INVALID_ARGUMENT);
  table.set_index("t").value();
  IndexOptions options;
  options.set_columns({"id"}).value();
  options.set_bloom_filters({}).value();
  options.set(ORCMETA_INDEX_SETTING_KEEP_UNUSED_SECONDS, 0).value();
  const auto job = Job::refresh_index(table, options).value();
  job.run(store).value();
  const auto report = job.finish_index().value();
  assert(report.info().covered == 3 && report.info().added == 3 && job.progress().first == 3);

  auto query = ids(0, 5);
  query.set(ORCMETA_QUERY_SETTING_DEPTH, ORCMETA_DEPTH_STRIPES).value();
  store.data_reads = 0;
  auto made = plan(table, query, store).value();
  assert(made.size() == 3 && made.info().indexed_file_count == 3 && store.data_reads == 0);

  store.objects.at("t/_orcmeta/_root").back() ^= 1;
  made = plan(table, query, store).value();
  assert(made.size() == 3 && made.info().indexed_file_count == 0 && made.info().problem_count == 1);
  assert(*orcmeta_error_message(made.info().problems[0]) != '\0');

  std::vector<IndexReport> reports;
  std::vector<orcmeta_bytes> parts;
  for (const char* path : {"t/a", "t/c"}) {
    auto share = Table::of_files({listed_file(path, fs::file_size(kGroups), "v1")}).value();
    share.set_index("t", "other/_index").value();
    const auto building = Job::build_index_part(share).value();
    building.run(store).value();
    parts.push_back(reports.emplace_back(building.finish_index().value()).info().part);
  }
  table.set_index("t", "other/_index").value();
  Job::join_index(table, parts).value().run(store).value();
  made = plan(table, query, store).value();
  assert(made.size() == 3 && made.info().indexed_file_count == 2);
}

static void a_local_folder_is_listed_and_indexed() {
  const std::string folder = "target/table/abi-folder";
  fs::remove_all(folder);
  for (const char* day : {"/day=1", "/day=2"}) {
    fs::create_directories(folder + day);
    fs::copy_file(kGroups, folder + day + "/a.orc");
  }
  std::ofstream(folder + "/_SUCCESS") << "done";
  const auto table = Table::of_path(folder).value();
  const auto report = refresh_index(table).value();
  assert(table.size() == 2 && report.info().covered == 2 && report.info().problem_count == 0);

  const auto made = plan(table, ids(0, 5), [](const Job& job, Span<orcmeta_operation> batch) {
                      for (const auto& wanted : batch) job.answer_locally(wanted.id).value();
                    }).value();
  assert(made.size() == 2 && made.info().indexed_file_count == 2 && made.file(1).row_count == 100);

  Table without;
  without.set_index("").value();
  without.add_path(folder).value();
  const auto direct = plan(without, ids(0, 5)).value();
  assert(direct.size() == 2 && direct.info().indexed_file_count == 0);
  fs::remove_all(folder);
  assert(Table::of_path(folder).status() == ORCMETA_NOT_FOUND);
}

static void empty_owners_are_refused() {
  const Plan none;
  assert(none.size() == 0 && none.memory_bytes() == 0 && none.file(0).row_count == 0);
  assert(none.row_ranges(0).status() == ORCMETA_INVALID_ARGUMENT);
  assert(Job().is_done() && Job().run().status() == ORCMETA_INVALID_ARGUMENT);
  assert(plan(Table(nullptr), {}).status() == ORCMETA_INVALID_ARGUMENT);
  assert(plan({}, Query(nullptr)).status() == ORCMETA_INVALID_ARGUMENT);
  assert(plan({}, {}).value().size() == 0);
}

int main() {
  a_file_is_planned_down_to_row_groups();
  plain_lists_and_elements_choose_row_groups();
  a_query_keeps_the_predicate_as_it_was_given();
  a_plan_adds_up_ranks_and_explains();
  declared_columns_are_found_by_field_id_and_position();
  the_reads_of_all_files_come_in_one_batch();
  a_job_takes_lent_answers_from_any_thread_and_releases_each_once();
  a_failed_operation_carries_the_callers_message();
  a_job_runs_again_after_its_callback_has_cancelled_it();
  a_bad_setting_or_column_is_refused_when_it_is_given();
  a_failed_source_carries_the_callers_message();
  a_worker_prunes_its_split_again_and_reads_the_fetched_bytes();
  a_split_says_how_its_tail_numbers_stripes();
  queries_and_plans_travel_as_messages();
  an_index_is_built_joined_and_used_over_the_callers_io();
  a_local_folder_is_listed_and_indexed();
  empty_owners_are_refused();
}
