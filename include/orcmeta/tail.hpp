// Opening a tail and reading its views.
#ifndef ORCMETA_TAIL_HPP
#define ORCMETA_TAIL_HPP

#include <cstring>

#include "base.hpp"

inline bool operator==(const orcmeta_content_version& a,
                       const orcmeta_content_version& b) noexcept {
  return std::memcmp(a.bytes, b.bytes, sizeof a.bytes) == 0;
}

inline bool operator!=(const orcmeta_content_version& a,
                       const orcmeta_content_version& b) noexcept {
  return !(a == b);
}

namespace orcmeta {

// A content version as bytes to send, and back.
inline std::string encode_content_version(const orcmeta_content_version& version) {
  return std::string(view({version.bytes, sizeof version.bytes}));
}

inline Result<orcmeta_content_version> decode_content_version(detail::Text encoded) {
  return detail::fetch<orcmeta_content_version>(orcmeta_content_version_decode, bytes(encoded));
}

class Options : public detail::Settings<orcmeta_options, orcmeta_setting, orcmeta_options_new,
                                        orcmeta_options_set, orcmeta_options_free> {
 public:
  using Settings::Settings;
};

// Column ids to choose, as an argument only: it borrows them.
class Columns {
 public:
  Columns(const uint32_t* ids, size_t count) noexcept : ids_(ids), count_(count) {}
  template <class Allocator>
  Columns(const std::vector<uint32_t, Allocator>& ids) noexcept : Columns(ids.data(), ids.size()) {}
  Columns(std::initializer_list<uint32_t> ids) noexcept : Columns(ids.begin(), ids.size()) {}
  static Columns all() noexcept { return Columns(nullptr, ORCMETA_ALL_COLUMNS); }

  const uint32_t* data() const noexcept { return ids_; }
  size_t size() const noexcept { return count_; }

 private:
  const uint32_t* ids_;
  size_t count_;
};

class Schema : public Owner<orcmeta_schema, orcmeta_schema_free> {
 public:
  using Owner::Owner;

  uint32_t size() const noexcept { return orcmeta_schema_column_count(get()); }
  bool is_acid() const noexcept { return orcmeta_schema_is_acid(get()); }
  size_t memory_bytes() const noexcept { return orcmeta_schema_memory_bytes(get()); }

  Result<Vector<orcmeta_column>> columns(uint64_t start = 0, uint64_t max = kAll) const& {
    return detail::page<orcmeta_column>(start, max, size(), orcmeta_schema_columns, get());
  }
  Result<size_t> columns(uint64_t start, orcmeta_column* out, size_t capacity) const& {
    return detail::fetch<size_t>(orcmeta_schema_columns, get(), start, out, capacity);
  }
  template <class... Arguments>
  void columns(Arguments...) const&& = delete;

  Result<Vector<orcmeta_pair>> attributes(const orcmeta_column& column) const& {
    return detail::page<orcmeta_pair>(0, kAll, column.attribute_count, orcmeta_schema_attributes,
                                      get(), column.id);
  }
  void attributes(const orcmeta_column&) const&& = delete;

  Result<uint32_t> find(detail::Text path) const {
    return detail::fetch<uint32_t>(orcmeta_schema_find_path, get(), bytes(path));
  }
  Result<uint32_t> find_child(uint32_t parent, detail::Text name) const {
    return detail::fetch<uint32_t>(orcmeta_schema_find_child, get(), parent, bytes(name));
  }
  Result<uint32_t> find_field_id(int32_t field_id) const {
    return detail::fetch<uint32_t>(orcmeta_schema_find_field_id, get(), field_id);
  }
  Result<int32_t> field_id(uint32_t column) const {
    return detail::fetch<int32_t>(orcmeta_schema_field_id, get(), column);
  }
  Result<std::string> type_string(uint32_t column = 0) const {
    return detail::text(orcmeta_schema_type_string, get(), column);
  }
  Result<std::string> path(uint32_t column) const {
    return detail::text(orcmeta_schema_path, get(), column);
  }
};

// The string bound at `span`, one of `column.min.spans` or `column.max.spans`.
inline std::string_view view(const orcmeta_column_statistics& column, orcmeta_span span) noexcept {
  return view({column.heap + span.offset, span.length});
}

class Statistics : public Owner<orcmeta_statistics, orcmeta_statistics_free> {
 public:
  using Owner::Owner;

  orcmeta_extent extent() const noexcept { return orcmeta_statistics_extent(get()); }
  size_t memory_bytes() const noexcept { return orcmeta_statistics_memory_bytes(get()); }

  Result<Vector<orcmeta_column_statistics>> columns(uint64_t start = 0,
                                                    uint64_t max = kAll) const& {
    return detail::page<orcmeta_column_statistics>(start, max, extent().column_count,
                                                   orcmeta_statistics_columns, get());
  }
  Result<size_t> columns(uint64_t start, orcmeta_column_statistics* out, size_t capacity) const& {
    return detail::fetch<size_t>(orcmeta_statistics_columns, get(), start, out, capacity);
  }
  template <class... Arguments>
  void columns(Arguments...) const&& = delete;
};

class StoredStatistics : public Owner<orcmeta_stored_statistics, orcmeta_stored_statistics_free> {
 public:
  using Owner::Owner;

  orcmeta_extent extent() const noexcept { return orcmeta_stored_statistics_extent(get()); }
  size_t memory_bytes() const noexcept { return orcmeta_stored_statistics_memory_bytes(get()); }

  Result<Vector<uint32_t>> columns() const {
    return detail::page<uint32_t>(0, kAll, extent().column_count, orcmeta_stored_statistics_columns,
                                  get());
  }
  Result<Vector<orcmeta_stored_entry>> entries(uint32_t position, uint64_t start = 0,
                                               uint64_t max = kAll) const& {
    return detail::page<orcmeta_stored_entry>(start, max, extent().length,
                                              orcmeta_stored_statistics_entries, get(), position);
  }
  Result<size_t> entries(uint32_t position, uint64_t start, orcmeta_stored_entry* out,
                         size_t capacity) const& {
    return detail::fetch<size_t>(orcmeta_stored_statistics_entries, get(), position, start, out,
                                 capacity);
  }
  template <class... Arguments>
  void entries(Arguments...) const&& = delete;
};

class UserMetadata : public Owner<orcmeta_user_metadata, orcmeta_user_metadata_free> {
 public:
  using Owner::Owner;

  uint32_t size() const noexcept { return orcmeta_user_metadata_count(get()); }
  size_t memory_bytes() const noexcept { return orcmeta_user_metadata_memory_bytes(get()); }

  Result<Vector<orcmeta_pair>> items(uint64_t start = 0, uint64_t max = kAll) const& {
    return detail::page<orcmeta_pair>(start, max, size(), orcmeta_user_metadata_items, get());
  }
  template <class... Arguments>
  void items(Arguments...) const&& = delete;

  Result<std::string_view> find(detail::Text key) const& {
    return detail::fetch<std::string_view, orcmeta_bytes>(orcmeta_user_metadata_find, get(),
                                                          bytes(key));
  }
  void find(detail::Text) const&& = delete;
};

class Tail : public Owner<orcmeta_tail, orcmeta_tail_free> {
 public:
  using Owner::Owner;

  static Result<Tail> open(const std::string& path, const Options& options = {}) {
    return detail::make<Tail>(orcmeta_tail_open_path, path.c_str(), options.get());
  }
  static void open(detail::NullText, const Options& = {}) = delete;
  static Result<Tail> open(const Source& source, const Options& options = {}) {
    return detail::make<Tail>(orcmeta_tail_open, source.get(), options.get());
  }
  static Result<Tail> open_suffix(detail::Text suffix, uint64_t file_length,
                                  const Options& options = {}) {
    return detail::make<Tail>(orcmeta_tail_open_suffix, bytes(suffix), file_length, options.get());
  }

  Result<Tail> share() const { return detail::make<Tail>(orcmeta_tail_share, get()); }
  size_t memory_bytes() const noexcept { return orcmeta_tail_memory_bytes(get()); }
  bool holds_statistics() const noexcept { return orcmeta_tail_holds_statistics(get()); }
  Result<Buffer> stored_bytes(bool with_statistics = true) const {
    return detail::make<Buffer>(orcmeta_tail_stored_bytes, get(), with_statistics);
  }

  orcmeta_summary summary() const noexcept { return detail::or_zero(orcmeta_tail_summary, get()); }
  // Empty if the file stores none.
  std::string software_version() const {
    return std::string(view(orcmeta_tail_software_version(get())));
  }
  orcmeta_content_version content_version() const noexcept {
    return detail::or_zero(orcmeta_tail_content_version, get());
  }
  Result<Schema> schema() const { return detail::make<Schema>(orcmeta_tail_schema, get()); }
  Result<UserMetadata> user_metadata() const {
    return detail::make<UserMetadata>(orcmeta_tail_user_metadata, get());
  }

  Result<Vector<orcmeta_stripe>> stripes(uint64_t start = 0, uint64_t max = kAll) const {
    return detail::page<orcmeta_stripe>(start, max, summary().stripe_count, orcmeta_tail_stripes,
                                        get());
  }
  Result<size_t> stripes(uint64_t start, orcmeta_stripe* out, size_t capacity) const {
    return detail::fetch<size_t>(orcmeta_tail_stripes, get(), start, out, capacity);
  }
  Result<orcmeta_range> stripes_for_rows(orcmeta_range rows) const {
    return detail::fetch<orcmeta_range>(orcmeta_tail_stripes_for_rows, get(), rows);
  }

  Result<Statistics> file_statistics(Columns columns = Columns::all()) const {
    return detail::make<Statistics>(orcmeta_tail_file_statistics, get(), columns.data(),
                                    columns.size());
  }
  Result<Statistics> stripe_statistics(Columns columns = Columns::all(), uint64_t start = 0,
                                       uint64_t max = kAll) const {
    return detail::make<Statistics>(orcmeta_tail_stripe_statistics, get(), columns.data(),
                                    columns.size(), start, max);
  }
  Result<StoredStatistics> stored_file_statistics(Columns columns = Columns::all()) const {
    return detail::make<StoredStatistics>(orcmeta_tail_stored_file_statistics, get(),
                                          columns.data(), columns.size());
  }
  Result<StoredStatistics> stored_stripe_statistics(Columns columns = Columns::all(),
                                                    uint64_t start = 0, uint64_t max = kAll) const {
    return detail::make<StoredStatistics>(orcmeta_tail_stored_stripe_statistics, get(),
                                          columns.data(), columns.size(), start, max);
  }
};

class Request : public Owner<orcmeta_request, orcmeta_request_free> {
 public:
  using Owner::Owner;

  static Result<Request> open(uint64_t file_length, const Options& options = {}) {
    return detail::make<Request>(orcmeta_request_open, file_length, options.get());
  }
  static Result<Request> statistics(const Tail& tail) {
    return detail::make<Request>(orcmeta_request_statistics, tail.get());
  }

  // The range to read next, if there is one.
  std::optional<orcmeta_range> wanted() const noexcept {
    const auto range = detail::or_zero(orcmeta_request_wanted, get());
    return range.length ? std::optional(range) : std::nullopt;
  }
  Result<> supply(detail::Text data, detail::Text token = {}) {
    return detail::call(orcmeta_request_supply, get(), bytes(data), bytes(token));
  }
  Result<Tail> finish() const { return detail::make<Tail>(orcmeta_request_finish, get()); }
};

}  // namespace orcmeta

#endif  // ORCMETA_TAIL_HPP
