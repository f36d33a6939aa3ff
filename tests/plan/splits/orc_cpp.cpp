// Reads splits through their small tails with unmodified ORC C++, against an ordinary open.
//
//   orc_cpp rows FILE...   the same rows and row numbers, with and without search arguments
//   orc_cpp bytes FILE     what a worker reads for one filtered stripe, with either kind of tail
#include <fstream>
#include <functional>
#include <iostream>
#include <orc/ColumnPrinter.hh>
#include <orc/OrcFile.hh>
#include <orc/sargs/SearchArgument.hh>
#include <orcmeta.hpp>
#include <set>

namespace {

struct Mismatch : std::runtime_error {
  using runtime_error::runtime_error;
};

void require(bool holds, const std::string& what) {
  if (!holds) throw Mismatch(what);
}

struct Reads {
  uint64_t bytes = 0;
  uint64_t start = UINT64_MAX;
  uint64_t end = 0;
};

class WatchedFile : public orc::InputStream {
 public:
  WatchedFile(const std::string& path, Reads& reads)
      : file_(orc::readLocalFile(path)), reads_(reads) {}
  uint64_t getLength() const override { return file_->getLength(); }
  uint64_t getNaturalReadSize() const override { return file_->getNaturalReadSize(); }
  const std::string& getName() const override { return file_->getName(); }
  void read(void* buffer, uint64_t length, uint64_t offset) override {
    reads_ = {reads_.bytes + length, std::min(reads_.start, offset),
              std::max(reads_.end, offset + length)};
    file_->read(buffer, length, offset);
  }

 private:
  std::unique_ptr<orc::InputStream> file_;
  Reads& reads_;
};

// An empty `file_tail` makes an ordinary open.
std::unique_ptr<orc::Reader> open(const std::string& path, const std::string& file_tail,
                                  Reads& reads) {
  static std::ofstream no_warnings;
  orc::ReaderOptions options;
  options.setSerializedFileTail(file_tail).setErrorStream(no_warnings);
  return orc::createReader(std::make_unique<WatchedFile>(path, reads), options);
}

// A search argument on one column, which is then the only one read.
struct Search {
  std::string name;
  uint64_t column = 0;
  std::function<void(orc::SearchArgumentBuilder&)> terms;

  orc::RowReaderOptions options() const {
    orc::RowReaderOptions options;
    if (!terms) return options;
    auto builder = orc::SearchArgumentFactory::newBuilder();
    terms(*builder);
    return options.searchArgument(builder->build()).includeTypes({column});
  }
};

// The number of each row, and a hash of its values.
using Rows = std::vector<std::pair<uint64_t, size_t>>;

void append(orc::RowReader& reader, Rows& rows, uint64_t batch_rows = 1000, bool once = false) {
  std::string line;
  auto printer = orc::createColumnPrinter(line, &reader.getSelectedType());
  for (auto batch = reader.createRowBatch(batch_rows); reader.next(*batch);) {
    printer->reset(*batch);
    for (uint64_t row = 0; row < batch->numElements; ++row) {
      line.clear();
      printer->printRow(row);
      rows.emplace_back(reader.getRowNumber() + row, std::hash<std::string>()(line));
    }
    if (once) return;
  }
}

Rows read_file(const std::string& path, const std::string& file_tail, const Search& search) {
  Reads reads;
  Rows rows;
  append(*open(path, file_tail, reads)->createRowReader(search.options()), rows);
  return rows;
}

// Nothing where ORC C++ fails to seek, as it does in some files that it can read.
Rows seek(orc::Reader& reader, const orc::RowReaderOptions& options, uint64_t row) try {
  Rows found;
  auto rows = reader.createRowReader(options);
  rows->seekToRow(row);
  append(*rows, found, 1, true);
  return found;
} catch (const std::exception&) {
  return {};
}

// As a worker would: from the split's bytes.
Rows read_splits(const std::string& path, const orcmeta::Splits& splits, const Search& search) {
  Rows rows;
  for (size_t index = 0; index < splits.size(); ++index) {
    auto split = orcmeta::Split::decode(splits.at(index).value().encode().value().str()).value();
    const orcmeta_split_range range = split.range();
    Reads reads;
    auto reader = open(path, split.file_tail_for_path(path).value().str(), reads);
    auto options = search.options().range(range.offset, range.length);
    const size_t before = rows.size();
    append(*reader->createRowReader(options), rows);
    require(split.info().whole_tail ||
                (reads.start >= range.offset && reads.end <= range.offset + range.length),
            "bytes outside a split were read");
    if (search.terms || range.rows == 0) continue;
    require(rows.size() - before == range.rows && rows[before].first == range.first_row,
            "a split's rows are not those that it announces");
    if (index + 1 < splits.size()) continue;
    const uint64_t row = range.first_row + range.rows / 2;
    const Rows found = seek(*reader, options, row);
    require(found.empty() ? seek(*open(path, "", reads), {}, row).empty()
                          : found[0] == rows[before + range.rows / 2],
            "seeking in a split finds another row");
  }
  return rows;
}

// The value in one row of the batch, if it is of a kind that these searches use.
std::optional<std::pair<orc::PredicateDataType, orc::Literal>> literal_of(
    const orc::Type& type, const orc::ColumnVectorBatch& batch, uint64_t row) {
  using Kind = orc::PredicateDataType;
  if (batch.hasNulls && !batch.notNull[row]) return std::nullopt;
  auto integer = [&] { return dynamic_cast<const orc::LongVectorBatch&>(batch).data[row]; };
  switch (type.getKind()) {
    case orc::SHORT:
    case orc::INT:
    case orc::LONG:
      return {{Kind::LONG, orc::Literal(integer())}};
    case orc::DATE:
      return {{Kind::DATE, orc::Literal(Kind::DATE, integer())}};
    case orc::DOUBLE:
      return {{Kind::FLOAT, dynamic_cast<const orc::DoubleVectorBatch&>(batch).data[row]}};
    case orc::STRING: {
      const auto& strings = dynamic_cast<const orc::StringVectorBatch&>(batch);
      return {{Kind::STRING, orc::Literal(strings.data[row], strings.length[row])}};
    }
    default:
      return std::nullopt;
  }
}

// For the first column of each kind: equal to, and less than, a value from late in the file; and
// null.
std::vector<Search> searches_of(orc::Reader& reader, uint64_t row) {
  std::vector<Search> searches;
  const orc::Type& root = reader.getType();
  if (root.getKind() != orc::STRUCT || reader.getNumberOfRows() == 0) return searches;
  auto rows = reader.createRowReader();
  // ORC C++ cannot seek within a stripe of some files that it can read.
  auto batch = rows->createRowBatch(1000);
  uint64_t stripe_start = 0;
  for (uint64_t index = 0; index < reader.getNumberOfStripes(); ++index) {
    const uint64_t next = stripe_start + reader.getStripe(index)->getNumberOfRows();
    if (next > row) break;
    stripe_start = next;
  }
  if (stripe_start > 0) rows->seekToRow(stripe_start);
  do {
    require(rows->next(*batch), "the file has fewer rows than it says");
  } while (rows->getRowNumber() + batch->numElements <= row);
  row -= rows->getRowNumber();
  std::set<orc::PredicateDataType> seen;
  for (uint64_t field = 0; field < root.getSubtypeCount(); ++field) {
    const orc::Type& type = *root.getSubtype(field);
    auto found =
        literal_of(type, *dynamic_cast<orc::StructVectorBatch&>(*batch).fields[field], row);
    if (!found || !seen.insert(found->first).second) continue;
    const uint64_t id = type.getColumnId();
    const std::string& name = root.getFieldName(field);
    auto kind = found->first;
    auto value = found->second;
    searches.push_back({name + " =", id, [=](auto& to) { to.equals(id, kind, value); }});
    searches.push_back({name + " <", id, [=](auto& to) { to.lessThan(id, kind, value); }});
    searches.push_back({name + " IS NULL", id, [=](auto& to) { to.isNull(id, kind); }});
  }
  return searches;
}

orcmeta::Splits cut(const orcmeta::Tail& tail, uint64_t max_stripes) {
  orcmeta::SplitOptions options;
  options.set(ORCMETA_SPLIT_SETTING_MAX_STRIPES, max_stripes).value();
  return orcmeta::Splits::of_all(tail, options).value();
}

void check_whole_tail(const std::string& path, const orcmeta::Tail& tail, const orc::Reader& own) {
  Reads reads;
  auto reader = open(path, orcmeta::export_file_tail(tail).value().str(), reads);
  require(reads.bytes == 0 && reader->getSerializedFileTail() == own.getSerializedFileTail(),
          "the exported FileTail is not the one that ORC C++ reads from the file");
  auto imported = orcmeta::open_file_tail(own.getSerializedFileTail()).value();
  require(imported.summary().rows == tail.summary().rows &&
              imported.summary().tail_offset == tail.summary().tail_offset &&
              imported.stripes().value().size() == own.getNumberOfStripes() &&
              imported.schema().value().type_string().value() ==
                  tail.schema().value().type_string().value(),
          "the imported FileTail differs from the file's");
}

struct Totals {
  uint64_t files = 0, unreadable = 0, stripes = 0, rows = 0, searches = 0, selective = 0;
};

void check_file(const std::string& path, Totals& totals) {
  Rows all;
  Reads reads;
  std::unique_ptr<orc::Reader> reader;
  try {
    reader = open(path, "", reads);
    all = read_file(path, "", {});
  } catch (const std::exception& error) {
    std::cout << "ORC C++ cannot read " << path << ": " << error.what() << '\n';
    ++totals.unreadable;
    return;
  }
  auto tail = orcmeta::Tail::open(path).value();
  check_whole_tail(path, tail, *reader);
  std::vector<orcmeta::Splits> plans;
  plans.push_back(cut(tail, 1));
  if (tail.summary().stripe_count > 1) plans.push_back(cut(tail, 2));
  for (const auto& splits : plans) require(read_splits(path, splits, {}) == all, "rows differ");
  for (const Search& search : searches_of(*reader, all.size() * 3 / 4)) {
    const Rows expected = read_file(path, "", search);
    for (const auto& splits : plans) {
      const Rows found = read_splits(path, splits, search);
      require(found == expected, "with " + search.name + ", splits give " +
                                     std::to_string(found.size()) + " rows and an ordinary open " +
                                     std::to_string(expected.size()));
    }
    ++totals.searches;
    totals.selective += expected.size() < all.size();
  }
  ++totals.files;
  totals.stripes += tail.summary().stripe_count;
  totals.rows += all.size();
}

int check_rows(const std::vector<std::string>& paths) {
  Totals totals;
  int failures = 0;
  for (const std::string& path : paths) {
    try {
      check_file(path, totals);
    } catch (const std::exception& error) {
      std::cerr << path << ": " << error.what() << '\n';
      ++failures;
    }
  }
  std::cout << totals.files << " files, " << totals.stripes << " stripes, " << totals.rows
            << " rows and " << totals.searches << " search arguments (" << totals.selective
            << " selective) read the same through splits; " << failures << " files differ; "
            << totals.unreadable << " unreadable\n";
  return failures > 0 || totals.selective == 0 || totals.unreadable * 10 > totals.files;
}

// The file's first column must be a sorted integer.
int check_bytes(const std::string& path) {
  auto tail = orcmeta::Tail::open(path).value();
  const uint64_t stripe = tail.summary().stripe_count / 2;
  Reads unwatched;
  const uint64_t row = tail.stripes(stripe, 1).value().at(0).first_row;
  const Search search = searches_of(*open(path, "", unwatched), row).at(0);
  auto split = orcmeta::Splits::of(tail, {&stripe, 1}).value().at(0).value();

  auto measure = [&](const char* name, const std::string& file_tail, Rows& rows) {
    Reads reads;
    auto options = search.options().range(split.range().offset, split.range().length);
    append(*open(path, file_tail, reads)->createRowReader(options), rows);
    std::cout << name << " tail of " << file_tail.size() << " bytes: " << reads.bytes
              << " bytes read for " << rows.size() << " rows\n";
    return reads.bytes;
  };
  Rows expected, found;
  const uint64_t standard =
      measure("standard", open(path, "", unwatched)->getSerializedFileTail(), expected);
  const uint64_t small = measure("split", split.file_tail_for_path(path).value().str(), found);
  require(!found.empty() && found == expected, "rows differ");
  std::cout << standard / small << "x fewer bytes\n";
  return standard < 100 * small;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string mode = argc > 2 ? argv[1] : "";
  if (mode == "rows") return check_rows({argv + 2, argv + argc});
  if (mode == "bytes") return check_bytes(argv[2]);
  std::cerr << "usage: orc_cpp rows FILE... | bytes FILE\n";
  return 2;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
