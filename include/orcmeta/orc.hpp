// Reads the rows of a plan with unmodified ORC C++.
//
// This header is optional, and orcmeta.hpp does not include it: it needs ORC C++'s headers and
// library. Since ORC C++ throws, so do these calls: its exceptions, and orcmeta::Exception.
#ifndef ORCMETA_ORC_HPP
#define ORCMETA_ORC_HPP

#include <orc/OrcFile.hh>

#include "table.hpp"

namespace orcmeta {

struct OrcOptions {
  uint64_t batch_rows = 4096;
  // For such things as the memory pool and the time zone. The plan sets the tail, the columns and
  // the range. Set no search argument and no prefetching: they read what was not fetched.
  orc::ReaderOptions file;
  orc::RowReaderOptions rows;
};

// The planned rows of one file, batch by batch. All their bytes are in memory before the first
// batch, so next() never waits for a read. For one thread at a time.
class OrcReader {
 public:
  // Reads planned file `index` of a plan of ORCMETA_DEPTH_DATA, which must outlive the reader.
  OrcReader(const Plan& plan, size_t index, const OrcOptions& options = {}) : options_(options) {
    open(plan, index);
  }
  OrcReader(Plan&&, size_t, const OrcOptions& = {}) = delete;

  // Fetches the rows of a split, in the columns that its query chose, or else in all. `file` is the
  // split's file as it is now: a local path, or a listed_file() to read through `perform`, which
  // gets whole batches of ranges as in Job::run. A `late_filter` prunes the rows further.
  template <class File, class... Perform>
  static OrcReader of_split(const Split& split, const File& file, const Predicate& late_filter = {},
                            const OrcOptions& options = {}, Perform&&... perform) {
    Query query;
    query.set(ORCMETA_QUERY_SETTING_DEPTH, ORCMETA_DEPTH_DATA).value();
    if (late_filter) query.set_predicate(late_filter).value();
    OrcReader reader(options);
    reader.own_plan_ = plan(Table::of_split(split, file).value(), query, perform...).value();
    if (reader.own_plan_.size() > 0) reader.open(reader.own_plan_, 0);
    return reader;
  }

  // Decodes the next batch, or says that there is none. The calls below need it to have succeeded.
  bool next() {
    if (range_ < ranges_.size() && end_row_ == ranges_[range_].end_row) ++range_;
    if (range_ == ranges_.size()) return false;
    const orcmeta_row_range& range = ranges_[range_];
    if (end_row_ <= range.first_row) enter(range);
    // ORC C++ fills a batch to its capacity, and the bytes after the range were not fetched.
    const uint64_t count = std::min(options_.batch_rows, range.end_row - end_row_);
    const uint64_t capacity = std::exchange(batch_->capacity, count);
    const bool has_rows = rows_->next(*batch_);
    batch_->capacity = capacity;
    if (!has_rows || batch_->numElements != count || rows_->getRowNumber() != end_row_) {
      throw orc::ParseError("ORC C++ did not give the planned rows from " +
                            std::to_string(end_row_));
    }
    end_row_ += count;
    return true;
  }

  // The same object holds every batch.
  orc::ColumnVectorBatch& batch() const noexcept { return *batch_; }
  // The type of batch(): the file's, with only the chosen columns. Valid until the next batch.
  const orc::Type& type() const { return rows_->getSelectedType(); }
  // The values of the query's column number `index` within batch(), or nullptr if the file lacks
  // it.
  orc::ColumnVectorBatch* column(size_t index) const { return columns_.at(index); }
  // The number in the file of the batch's first row. Its other rows follow without a gap.
  uint64_t first_row() const noexcept { return end_row_ - batch_->numElements; }
  // Every row of the batch passes the query's filter and any late one, so neither need be applied.
  bool all_match() const noexcept { return ranges_[range_].all_match; }

 private:
  class FetchedFile : public orc::InputStream {
   public:
    FetchedFile(const Plan& plan, size_t index)
        : plan_(plan.get()), index_(index), length_(plan.file(index).file_length) {}
    uint64_t getLength() const override { return length_; }
    // ORC C++ copies this much of a stream at a time, however little of it was planned.
    uint64_t getNaturalReadSize() const override { return 64 << 10; }
    const std::string& getName() const override { return name_; }
    void read(void* buffer, uint64_t length, uint64_t offset) override {
      detail::call(orcmeta_plan_copy_data, plan_, index_, offset, static_cast<uint8_t*>(buffer),
                   length)
          .value();
    }

   private:
    const orcmeta_plan* plan_;
    size_t index_;
    uint64_t length_;
    std::string name_ = "the fetched part of a planned file";
  };

  explicit OrcReader(const OrcOptions& options) : options_(options) {}

  void open(const Plan& plan, size_t index) {
    if (options_.batch_rows == 0) {
      throw Exception(Error(ORCMETA_INVALID_ARGUMENT, "batch_rows must be at least 1"));
    }
    stripes_ = plan.stripes(index).value();
    ranges_ = plan.row_ranges(index).value();
    const orcmeta_planned_file file = plan.file(index);
    const Span<uint32_t> ids(file.column_ids, file.column_count);
    std::list<uint64_t> present(ids.begin(), ids.end());
    present.remove(ORCMETA_NO_COLUMN);
    options_.rows.includeTypes(present);
    options_.file.setSerializedFileTail(std::string(view(file.file_tail)));
    file_ = orc::createReader(std::make_unique<FetchedFile>(plan, index), options_.file);
    start_at_stripe();
    batch_ = rows_->createRowBatch(options_.batch_rows);
    for (uint32_t id : ids) columns_.push_back(find(id, &type(), batch_.get()));
  }

  // Makes a row reader that begins at the current stripe. It has not read anything yet.
  void start_at_stripe() {
    const orcmeta_stripe& stripe = stripes_[stripe_];
    rows_ = file_->createRowReader(options_.rows.range(stripe.offset, UINT64_MAX - stripe.offset));
    end_row_ = stripe.first_row;
  }

  // Moves to the first row of `range`. It never seeks to the start of a stripe: a whole stripe
  // comes without its indexes, and some writers record no positions for the first row group
  // (ORC-569).
  void enter(const orcmeta_row_range& range) {
    if (range_ > 0 && range.stripe != ranges_[range_ - 1].stripe) {
      const bool follows = range.stripe == ranges_[range_ - 1].stripe + 1 &&
                           end_row_ == stripes_[stripe_ + 1].first_row;
      ++stripe_;
      if (!follows) start_at_stripe();
    }
    if (end_row_ != range.first_row) rows_->seekToRow(range.first_row);
    end_row_ = range.first_row;
  }

  // The part of `batch` that holds column `id`. A map lacks the child that was not chosen.
  static orc::ColumnVectorBatch* find(uint32_t id, const orc::Type* type,
                                      orc::ColumnVectorBatch* batch) {
    if (type == nullptr || id < type->getColumnId() || id > type->getMaximumColumnId()) {
      return nullptr;
    }
    if (id == type->getColumnId()) return batch;
    for (uint64_t child = 0; child < type->getSubtypeCount(); ++child) {
      auto* found = find(id, type->getSubtype(child), child_of(type->getKind(), batch, child));
      if (found != nullptr) return found;
    }
    return nullptr;
  }

  static orc::ColumnVectorBatch* child_of(orc::TypeKind kind, orc::ColumnVectorBatch* batch,
                                          uint64_t child) {
    if (kind == orc::STRUCT) return static_cast<orc::StructVectorBatch*>(batch)->fields[child];
    if (kind == orc::UNION) return static_cast<orc::UnionVectorBatch*>(batch)->children[child];
    if (kind == orc::LIST) return static_cast<orc::ListVectorBatch*>(batch)->elements.get();
    auto* map = static_cast<orc::MapVectorBatch*>(batch);
    return (child == 0 ? map->keys : map->elements).get();
  }

  OrcOptions options_;
  Plan own_plan_;
  Vector<orcmeta_stripe> stripes_;
  Vector<orcmeta_row_range> ranges_;
  std::unique_ptr<orc::Reader> file_;
  std::unique_ptr<orc::RowReader> rows_;
  std::unique_ptr<orc::ColumnVectorBatch> batch_;
  std::vector<orc::ColumnVectorBatch*> columns_;
  // The current places in stripes_ and ranges_, and the row that rows_ would decode next.
  size_t stripe_ = 0;
  size_t range_ = 0;
  uint64_t end_row_ = 0;
};

}  // namespace orcmeta

#endif  // ORCMETA_ORC_HPP
