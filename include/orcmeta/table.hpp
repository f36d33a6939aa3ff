// Plans on a table, a file or a split, and the index of a table.
#ifndef ORCMETA_TABLE_HPP
#define ORCMETA_TABLE_HPP

#include "cache.hpp"
#include "plan.hpp"
#include "split.hpp"

namespace orcmeta {

namespace detail {

// Calls function(handle, keys, count, &error) with the C forms of `columns`.
template <class Function, class Handle>
Result<> call_with_keys(Function function, Handle* handle, const std::vector<ColumnKey>& columns) {
  std::vector<orcmeta_column_key> keys;
  keys.reserve(columns.size());
  for (const ColumnKey& column : columns) keys.push_back(column.get());
  return call(function, handle, keys.data(), keys.size());
}

}  // namespace detail

// A file of your listing, as an argument only: it borrows `path` and `token`.
inline orcmeta_listed_file listed_file(detail::Text path, uint64_t length, detail::Text token = {},
                                       int64_t modified_nanos = 0) noexcept {
  return {bytes(path), length, modified_nanos, bytes(token), nullptr, 0, false, {}, {}};
}

// One column of a table, or one field nested in a column.
struct TableColumn {
  ColumnKey name;
  // Such as "bigint" or "decimal(12,2)". If it is empty, each file's own type is used.
  std::string type = {};
  std::optional<int32_t> field_id = {};
  std::optional<uint32_t> position = {};
  bool is_partition = false;
};

class Table : public Owner<orcmeta_table, orcmeta_table_free> {
 public:
  using Owner::Owner;
  Table() noexcept : Owner(orcmeta_table_new()) {}

  // The local file at `path`, or all data files under the folder there.
  static Result<Table> of_path(const std::string& path) {
    Table table;
    return made(table, table.add_path(path));
  }
  static void of_path(detail::NullText) = delete;
  static Result<Table> of_files(Span<orcmeta_listed_file> files) {
    Table table;
    return made(table, table.add_files(files));
  }
  static Result<Table> of_tail(const Tail& tail) {
    Table table;
    return made(table, table.add_tail(tail));
  }
  // A split, with its file as that is now: at a local path, or as your store lists it.
  static Result<Table> of_split(const Split& split, const std::string& path) {
    return narrowed(of_path(path), split);
  }
  static void of_split(const Split&, detail::NullText) = delete;
  static Result<Table> of_split(const Split& split, const orcmeta_listed_file& file) {
    return narrowed(of_files({&file, 1}), split);
  }

  Result<> add_files(Span<orcmeta_listed_file> files) {
    return detail::call(orcmeta_table_add_files, get(), files.data(), files.size());
  }
  Result<> add_path(const std::string& path) {
    return detail::call(orcmeta_table_add_path, get(), path.c_str());
  }
  void add_path(detail::NullText) = delete;
  Result<> add_tail(const Tail& tail, const orcmeta_listed_file& file = {}) {
    return detail::call(orcmeta_table_add_tail, get(), tail.get(), &file);
  }
  Result<> set_split(const Split& split) {
    return detail::call(orcmeta_table_set_split, get(), split.get());
  }

  Result<> add_columns(const std::vector<TableColumn>& columns) {
    std::vector<orcmeta_table_column> raw;
    raw.reserve(columns.size());
    for (const auto& [name, type, id, position, is_partition] : columns) {
      raw.push_back({name.get(),
                     bytes(type),
                     id.value_or(0),
                     position.value_or(0),
                     id.has_value(),
                     position.has_value(),
                     is_partition,
                     {},
                     {}});
    }
    return detail::call(orcmeta_table_add_columns, get(), raw.data(), raw.size());
  }
  Result<> set_by_position(bool value = true) {
    return detail::call(orcmeta_table_set_by_position, get(), value);
  }
  Result<> set_index(detail::Text table_folder, detail::Text index_folder = {}) {
    return detail::call(orcmeta_table_set_index, get(), bytes(table_folder), bytes(index_folder));
  }
  Result<> set_options(const Options& options) {
    return detail::call(orcmeta_table_set_options, get(), options.get());
  }
  Result<> set_cache(const Cache& cache) {
    return detail::call(orcmeta_table_set_cache, get(), cache.get());
  }

  size_t size() const noexcept { return orcmeta_table_file_count(get()); }
  Result<Vector<orcmeta_listed_file>> files(uint64_t start = 0, uint64_t max = kAll) const& {
    return detail::page<orcmeta_listed_file>(start, max, size(), orcmeta_table_files, get());
  }
  void files(uint64_t = 0, uint64_t = 0) const&& = delete;
  // The path of file number `file`, or an empty one if there is no such file.
  std::string path(uint32_t file) const {
    orcmeta_listed_file listed{};
    size_t count = 0;
    orcmeta_table_files(get(), file, &listed, 1, &count, nullptr);
    return std::string(view(listed.path));
  }

 private:
  static Result<Table> made(Table& table, Result<> outcome) {
    if (!outcome) return std::move(outcome).error();
    return std::move(table);
  }
  static Result<Table> narrowed(Result<Table> table, const Split& split) {
    if (!table) return table;
    return made(table.value(), table->set_split(split));
  }
};

class Query : public Owner<orcmeta_query, orcmeta_query_free> {
 public:
  using Owner::Owner;
  Query() noexcept : Owner(orcmeta_query_new()) {}

  // The message's columns replace those of `table`.
  static Result<Query> decode(detail::Text message, Table& table) {
    return detail::make<Query>(orcmeta_query_decode, bytes(message), table.get());
  }
  Result<Buffer> encode(const Table& table = {}) const {
    return detail::make<Buffer>(orcmeta_query_encode, get(), table.get());
  }

  Result<> set(orcmeta_query_setting setting, uint64_t value) {
    return detail::call(orcmeta_query_set, get(), setting, value);
  }
  Result<> set_predicate(const Predicate& predicate) {
    return detail::call(orcmeta_query_set_predicate, get(), predicate.get());
  }
  Result<> set_columns(const std::vector<ColumnKey>& columns) {
    return detail::call_with_keys(orcmeta_query_set_columns, get(), columns);
  }
  Result<> set_splits(const SplitOptions& options = {}) {
    return detail::call(orcmeta_query_set_splits, get(), options.get());
  }
  Result<> add_aggregate(orcmeta_aggregate function, const ColumnKey& column) {
    const orcmeta_column_key key = column.get();
    return detail::call(orcmeta_query_add_aggregate, get(), function, &key);
  }
  Result<> set_order(const ColumnKey& column, bool descending = false) {
    const orcmeta_column_key key = column.get();
    return detail::call(orcmeta_query_set_order, get(), &key, descending);
  }
};

// An `index` is a place in files(), and not a file's number in the table.
class Plan : public Owner<orcmeta_plan, orcmeta_plan_free> {
 public:
  using Owner::Owner;

  // The plan, and a table of the files that it names, which its file numbers refer to.
  static Result<std::pair<Plan, Table>> decode(detail::Text message) {
    orcmeta_table* table = nullptr;
    auto plan = detail::make<Plan>(orcmeta_plan_decode, bytes(message), &table);
    if (!plan) return std::move(plan).error();
    return std::pair(std::move(plan).value(), Table(table));
  }
  Result<Buffer> encode(const Table& table) const {
    return detail::make<Buffer>(orcmeta_plan_encode, get(), table.get());
  }

  orcmeta_plan_info info() const& noexcept { return detail::or_zero(orcmeta_plan_get_info, get()); }
  void info() const&& = delete;
  // The number of files with rows to read.
  size_t size() const noexcept { return info().file_count; }
  size_t memory_bytes() const noexcept { return orcmeta_plan_memory_bytes(get()); }

  Result<Vector<orcmeta_planned_file>> files(uint64_t start = 0, uint64_t max = kAll) const& {
    return detail::page<orcmeta_planned_file>(start, max, size(), orcmeta_plan_files, get());
  }
  void files(uint64_t = 0, uint64_t = 0) const&& = delete;
  // One of files(), or zeros if there is no such file.
  orcmeta_planned_file file(size_t index) const& noexcept {
    orcmeta_planned_file planned{};
    size_t count = 0;
    orcmeta_plan_files(get(), index, &planned, 1, &count, nullptr);
    return planned;
  }
  void file(size_t) const&& = delete;

  Result<Vector<orcmeta_row_range>> row_ranges(size_t index) const {
    return all<orcmeta_row_range>(file(index).row_range_count, orcmeta_plan_row_ranges, index);
  }
  Result<Vector<orcmeta_range>> reads(size_t index) const {
    return all<orcmeta_range>(file(index).read_count, orcmeta_plan_reads, index);
  }
  Result<Splits> splits(size_t index) const {
    return detail::make<Splits>(orcmeta_plan_splits, get(), index);
  }

  Result<Vector<orcmeta_literal>> aggregates() const& {
    return all<orcmeta_literal>(info().aggregate_count, orcmeta_plan_aggregates);
  }
  void aggregates() const&& = delete;
  Result<Vector<orcmeta_ranked_stripe>> ranking(uint64_t start = 0, uint64_t max = kAll) const& {
    return detail::page<orcmeta_ranked_stripe>(start, max, info().ranked_stripe_count,
                                               orcmeta_plan_ranking, get());
  }
  void ranking(uint64_t = 0, uint64_t = 0) const&& = delete;
  Result<Vector<orcmeta_column_key>> absent_columns() const& {
    return all<orcmeta_column_key>(info().absent_column_count, orcmeta_plan_absent_columns);
  }
  void absent_columns() const&& = delete;
  Result<Vector<orcmeta_explanation>> explanation(uint64_t start = 0, uint64_t max = kAll) const& {
    return detail::page<orcmeta_explanation>(start, max, info().explanation_count,
                                             orcmeta_plan_explanation, get());
  }
  void explanation(uint64_t = 0, uint64_t = 0) const&& = delete;

  // These two need a plan of ORCMETA_DEPTH_DATA.
  Result<Vector<orcmeta_stripe>> stripes(size_t index) const {
    return all<orcmeta_stripe>(file(index).stripe_count, orcmeta_plan_stripes, index);
  }
  Result<> read(size_t index, uint64_t offset, void* buffer, size_t length) const {
    return detail::call(orcmeta_plan_copy_data, get(), index, offset, static_cast<uint8_t*>(buffer),
                        length);
  }

 private:
  template <class T, class Function, class... Arguments>
  Result<Vector<T>> all(size_t count, Function function, Arguments... arguments) const {
    return detail::page<T>(0, kAll, count, function, get(), arguments...);
  }
};

class IndexOptions : public detail::Settings<orcmeta_index_options, orcmeta_index_setting,
                                             orcmeta_index_options_new, orcmeta_index_options_set,
                                             orcmeta_index_options_free> {
 public:
  using Settings::Settings;

  Result<> set_columns(const std::vector<ColumnKey>& columns) {
    return detail::call_with_keys(orcmeta_index_options_set_columns, made(), columns);
  }
  Result<> set_bloom_filters(const std::vector<ColumnKey>& columns) {
    return detail::call_with_keys(orcmeta_index_options_set_bloom_filters, made(), columns);
  }
};

class IndexReport : public Owner<orcmeta_index_report, orcmeta_index_report_free> {
 public:
  using Owner::Owner;

  orcmeta_index_info info() const& noexcept {
    return detail::or_zero(orcmeta_index_report_get_info, get());
  }
  void info() const&& = delete;
};

// The making of a plan or an index. Threads may share one, so answers may come from any of them.
class Job : public Owner<orcmeta_job, orcmeta_job_free> {
 public:
  using Owner::Owner;

  static Result<Job> plan(const Table& table, const Query& query) {
    return detail::make<Job>(orcmeta_table_plan, table.get(), query.get());
  }
  static Result<Job> refresh_index(const Table& table, const IndexOptions& options = {}) {
    return detail::make<Job>(orcmeta_table_refresh_index, table.get(), options.get());
  }
  static Result<Job> build_index_part(const Table& table, const IndexOptions& options = {}) {
    return detail::make<Job>(orcmeta_table_build_index_part, table.get(), options.get());
  }
  static Result<Job> join_index(const Table& table, Span<orcmeta_bytes> parts) {
    return detail::make<Job>(orcmeta_table_join_index, table.get(), parts.data(), parts.size());
  }

  // At most `max` operations that it has not given before.
  Result<Vector<orcmeta_operation>> next(size_t max = 1024) const& {
    Vector<orcmeta_operation> batch(max);
    auto count = detail::fetch<size_t>(orcmeta_job_next, get(), batch.data(), max);
    if (!count) return std::move(count).error();
    batch.resize(count.value());
    return batch;
  }
  void next(size_t = 0) const&& = delete;
  bool is_done() const noexcept { return orcmeta_job_is_done(get()); }

  // Takes the string over; move it in to avoid a copy.
  Result<> answer(uint64_t id, std::string content = {}) const {
    auto* held = new std::string(std::move(content));
    return answer(id, *held, detail::destroy<std::string>, held);
  }
  void answer(uint64_t, detail::NullText) const = delete;
  // Uses `content` in place until release(context) is called.
  Result<> answer(uint64_t id, detail::Text content, orcmeta_release on_release,
                  void* context) const {
    return detail::call(orcmeta_job_answer, get(), id, bytes(content), on_release, context);
  }
  Result<> answer_locally(uint64_t id) const {
    return detail::call(orcmeta_job_answer_locally, get(), id);
  }
  Result<> fail(uint64_t id, orcmeta_status status, const std::string& message) const {
    return detail::call(orcmeta_job_fail, get(), id, status, message.c_str());
  }
  void fail(uint64_t, orcmeta_status, detail::NullText) const = delete;

  // Runs it on local files, and through the sources of open tails.
  Result<> run() const { return detail::call(orcmeta_job_run, get(), nullptr, nullptr); }
  // `perform(job, batch)` is given this job and a Span<orcmeta_operation>, and answers or fails
  // each before it returns. To stop the run it may throw, or return a status or a Result<>.
  template <class Perform>
  Result<> run(Perform&& perform) const {
    auto bound = [&](Span<orcmeta_operation> batch) { return perform(*this, batch); };
    orcmeta_perform forward = [](void* context, const orcmeta_job*, const orcmeta_operation* batch,
                                 size_t count, orcmeta_error** error) {
      return detail::reported(
          error, [&] { return (*static_cast<decltype(bound)*>(context))({batch, count}); });
    };
    return detail::call(orcmeta_job_run, get(), forward, &bound);
  }

  // The data files that the building of an index has read, and those that it has to.
  std::pair<uint64_t, uint64_t> progress() const noexcept {
    std::pair<uint64_t, uint64_t> files;
    orcmeta_job_progress(get(), &files.first, &files.second, nullptr);
    return files;
  }

  Result<Plan> finish_plan() const { return detail::make<Plan>(orcmeta_job_finish_plan, get()); }
  Result<IndexReport> finish_index() const {
    return detail::make<IndexReport>(orcmeta_job_finish_index, get());
  }
};

namespace detail {

template <class T, class... Perform>
Result<T> complete(Result<Job> job, Result<T> (Job::*finish)() const, Perform&... perform) {
  if (!job) return std::move(job).error();
  if (auto done = job->run(perform...); !done) return std::move(done).error();
  return (job.value().*finish)();
}

}  // namespace detail

// These two run a whole job: on local files, or with a `perform` as Job::run takes it.
template <class... Perform>
Result<Plan> plan(const Table& table, const Query& query, Perform&&... perform) {
  return detail::complete(Job::plan(table, query), &Job::finish_plan, perform...);
}

template <class... Perform>
Result<IndexReport> refresh_index(const Table& table, const IndexOptions& options = {},
                                  Perform&&... perform) {
  return detail::complete(Job::refresh_index(table, options), &Job::finish_index, perform...);
}

}  // namespace orcmeta

#endif  // ORCMETA_TABLE_HPP
