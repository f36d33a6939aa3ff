// Plans a scan with orcmeta and reads its splits with ORC C++, which never touches the file's tail.
// It prints the row groups in which an integer column may lie between two values.
#include <iostream>
#include <orc/ColumnPrinter.hh>
#include <orc/OrcFile.hh>
#include <orc/sargs/SearchArgument.hh>
#include <orcmeta.hpp>

struct Filter {
  std::string column;
  int64_t low;
  int64_t high;
};

// On the coordinator: one message for each worker.
static std::vector<std::string> plan(const std::string& path, const Filter& filter) {
  orcmeta::PredicateBuilder terms;
  auto predicate = terms.between(filter.column, filter.low, filter.high).build().value();
  auto tail = orcmeta::Tail::open(path).value();
  auto pruning = orcmeta::prune(tail, predicate).value();
  auto splits = orcmeta::Splits::of(tail, pruning.stripes()).value();

  std::vector<std::string> messages;
  for (size_t index = 0; index < splits.size(); ++index) {
    messages.push_back(splits.at(index).value().encode().value().str());
  }
  return messages;
}

static std::unique_ptr<orc::SearchArgument> search_argument(const Filter& filter) {
  auto builder = orc::SearchArgumentFactory::newBuilder();
  builder->between(filter.column, orc::PredicateDataType::LONG, filter.low, filter.high);
  return builder->build();
}

// On a worker.
static void read(const std::string& path, const Filter& filter, const std::string& message) {
  auto split = orcmeta::Split::decode(message).value();
  auto file = orc::readLocalFile(path);
  orc::ReaderOptions options;
  options.setSerializedFileTail(split.file_tail_for_path(path).value().str());
  auto reader = orc::createReader(std::move(file), options);

  orc::RowReaderOptions row_options;
  row_options.range(split.range().offset, split.range().length);
  row_options.searchArgument(search_argument(filter));
  auto rows = reader->createRowReader(row_options);

  std::string line;
  auto printer = orc::createColumnPrinter(line, &rows->getSelectedType());
  for (auto batch = rows->createRowBatch(1024); rows->next(*batch);) {
    printer->reset(*batch);
    for (uint64_t row = 0; row < batch->numElements; ++row) {
      line.clear();
      printer->printRow(row);
      std::cout << "row " << rows->getRowNumber() + row << ": " << line << '\n';
    }
  }
}

int main(int argc, char** argv) try {
  if (argc != 5) {
    std::cerr << "usage: read_splits FILE COLUMN LOW HIGH\n";
    return 2;
  }
  Filter filter{argv[2], std::stoll(argv[3]), std::stoll(argv[4])};
  for (const std::string& message : plan(argv[1], filter)) read(argv[1], filter, message);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
