// Splits, serialized tails and Arrow exports: what a planner hands to readers.
#ifndef ORCMETA_SPLIT_HPP
#define ORCMETA_SPLIT_HPP

#include "tail.hpp"

namespace orcmeta {

class SplitOptions : public detail::Settings<orcmeta_split_options, orcmeta_split_setting,
                                             orcmeta_split_options_new, orcmeta_split_options_set,
                                             orcmeta_split_options_free> {
 public:
  using Settings::Settings;

  Result<> set_token(detail::Text token) {
    return detail::call(orcmeta_split_options_set_token, made(), bytes(token));
  }
};

class Split : public Owner<orcmeta_split, orcmeta_split_free> {
 public:
  using Owner::Owner;

  static Result<Split> decode(detail::Text message) {
    return detail::make<Split>(orcmeta_split_decode, bytes(message));
  }
  Result<Buffer> encode() const { return detail::make<Buffer>(orcmeta_split_encode, get()); }
  size_t memory_bytes() const noexcept { return orcmeta_split_memory_bytes(get()); }

  orcmeta_split_info info() const noexcept {
    return detail::or_zero(orcmeta_split_get_info, get());
  }
  std::string token() const { return std::string(view(orcmeta_split_token(get()))); }
  orcmeta_split_range range() const noexcept { return info().range; }

  // What a table's plan chose within it. Its column ids point into the split.
  orcmeta_split_scope scope() const& noexcept {
    return detail::or_zero(orcmeta_split_get_scope, get());
  }
  void scope() const&& = delete;
  Result<Vector<orcmeta_row_range>> row_ranges(uint64_t start = 0, uint64_t max = kAll) const {
    return detail::page<orcmeta_row_range>(start, max, scope().row_range_count,
                                           orcmeta_split_row_ranges, get());
  }
  // The index that a reader opened with the split's tail has for the file's stripe number `stripe`.
  Result<uint64_t> stripe_in_tail(uint64_t stripe) const {
    return detail::fetch<uint64_t>(orcmeta_split_stripe_in_tail, get(), stripe);
  }

  // Its str() is for orc::ReaderOptions::setSerializedFileTail. A stale split gives
  // ORCMETA_CHANGED.
  Result<Buffer> file_tail_for_path(const std::string& path) const {
    return detail::make<Buffer>(orcmeta_split_file_tail_for_path, get(), path.c_str());
  }
  void file_tail_for_path(detail::NullText) const = delete;
  Result<Buffer> file_tail_for_token(detail::Text token) const {
    return detail::make<Buffer>(orcmeta_split_file_tail_for_token, get(), bytes(token));
  }
  Result<Buffer> file_tail_for_tail(const Tail& current) const {
    return detail::make<Buffer>(orcmeta_split_file_tail_for_tail, get(), current.get());
  }
  // It cannot see a change to the stripe statistics alone, which file_tail_for_tail does.
  Result<Buffer> file_tail_for_version(const orcmeta_content_version& version) const {
    return detail::make<Buffer>(orcmeta_split_file_tail_for_version, get(), &version);
  }
};

class Splits : public Owner<orcmeta_splits, orcmeta_splits_free> {
 public:
  using Owner::Owner;

  static Result<Splits> of(const Tail& tail, Span<uint64_t> stripes,
                           const SplitOptions& options = {}) {
    return detail::make<Splits>(orcmeta_tail_splits, tail.get(), stripes.data(), stripes.size(),
                                options.get());
  }
  static Result<Splits> of_all(const Tail& tail, const SplitOptions& options = {}) {
    return of(tail, {nullptr, ORCMETA_ALL_STRIPES}, options);
  }

  size_t size() const noexcept { return orcmeta_splits_count(get()); }
  size_t memory_bytes() const noexcept { return orcmeta_splits_memory_bytes(get()); }

  Result<Split> at(size_t index) const {
    return detail::make<Split>(orcmeta_splits_get, get(), index);
  }
  Result<Vector<orcmeta_split_range>> ranges(uint64_t start = 0, uint64_t max = kAll) const {
    return detail::page<orcmeta_split_range>(start, max, size(), orcmeta_splits_ranges, get());
  }
  Result<Buffer> page(detail::Text cursor, size_t max_message_bytes = ORCMETA_DEFAULT_PAGE_BYTES,
                      uint64_t max_splits = kAll) const {
    return detail::make<Buffer>(orcmeta_splits_page, get(), bytes(cursor), max_message_bytes,
                                max_splits);
  }
};

class SplitPages : public Owner<orcmeta_split_pages, orcmeta_split_pages_free> {
 public:
  using Owner::Owner;
  SplitPages() noexcept : Owner(orcmeta_split_pages_new()) {}

  Result<> push(detail::Text page) {
    return detail::call(orcmeta_split_pages_push, get(), bytes(page));
  }
  bool is_complete() const noexcept { return orcmeta_split_pages_is_complete(get()); }
  std::string next_cursor() const {
    return std::string(view(orcmeta_split_pages_next_cursor(get())));
  }
  Result<Splits> finish() const { return detail::make<Splits>(orcmeta_split_pages_finish, get()); }
  size_t memory_bytes() const noexcept { return orcmeta_split_pages_memory_bytes(get()); }
};

inline Result<Buffer> export_file_tail(const Tail& tail) {
  return detail::make<Buffer>(orcmeta_tail_export_file_tail, tail.get());
}

inline Result<Tail> open_file_tail(detail::Text file_tail, const Options& options = {}) {
  return detail::make<Tail>(orcmeta_tail_open_file_tail, bytes(file_tail), options.get());
}

// `*out` is then released through its own callback, as arrow::ImportSchema does.
inline Result<> export_arrow(const Schema& schema, ArrowSchema* out, uint32_t column = 0) {
  return detail::call(orcmeta_schema_export_arrow, schema.get(), column, out);
}

// A record batch of statistics, for arrow::ImportRecordBatch. `schema` is that of their file.
inline Result<> export_arrow(const Statistics& statistics, const Schema& schema,
                             ArrowArray* out_array, ArrowSchema* out_schema) {
  return detail::call(orcmeta_statistics_export_arrow, statistics.get(), schema.get(), out_array,
                      out_schema);
}

}  // namespace orcmeta

#endif  // ORCMETA_SPLIT_HPP
