// The features of features.hpp that Apache ORC C++ has too, with the same jobs and CHECKs.
#include <map>
#include <orc/OrcFile.hh>

#include "order.hpp"

namespace {

using Reader = const orc::Reader&;

// A serialized tail needs a stream, which it never reads.
struct NoStream : orc::InputStream {
  uint64_t getLength() const override { return 0; }
  uint64_t getNaturalReadSize() const override { return 0; }
  void read(void*, uint64_t, uint64_t) override { throw std::logic_error("a read"); }
  const std::string& getName() const override { return name; }
  std::string name;
};

uint64_t file_statistics(Reader reader) {
  const auto statistics = reader.getStatistics();
  uint64_t check = 0;
  for (uint32_t column = 0; column < statistics->getNumberOfColumns(); ++column)
    check += statistics->getColumnStatistics(column)->getNumberOfValues();
  return check;
}

// getMetadataValue searches the list, so this is quadratic; ORC C++ has no other way to the values.
uint64_t user_metadata(Reader reader) {
  uint64_t check = 0;
  for (const auto& key : reader.getMetadataKeys()) check += reader.getMetadataValue(key).size();
  return check;
}

Order order;

uint64_t maximum(Reader reader) {
  const auto statistics = reader.getColumnStatistics(order.choice.value().column);
  return dynamic_cast<const orc::IntegerColumnStatistics&>(*statistics).getMaximum();
}

const std::map<std::string, uint64_t (*)(Reader)> kFeatures = {
    {"open", [](Reader) { return uint64_t{0}; }},
    {"summary", [](Reader reader) { return reader.getNumberOfRows(); }},
    {"type-string", [](Reader reader) { return reader.getType().toString().size(); }},
    {"file-statistics", file_statistics},
    {"user-metadata", user_metadata},
    {"aggregate", maximum},
    {"export-file-tail",
     [](Reader reader) { return uint64_t{reader.getSerializedFileTail().empty()}; }},
};

}  // namespace

int main() {
  orc::ReaderOptions with_tail;
  return serve([&](const std::string& path, const std::string& job) -> uint64_t {
    const auto open = [&] { return orc::createReader(orc::readLocalFile(path), {}); };
    order.parse(job);
    const std::string &mode = order.mode, &feature = order.feature;
    if (mode == "prepare") try {
        if (feature != "import-file-tail") return kFeatures.at(feature)(*open()), 1;
        return with_tail.setSerializedFileTail(open()->getSerializedFileTail()), 1;
      } catch (const std::exception&) {
        return 0;
      }
    if (feature == "import-file-tail")
      return orc::createReader(std::make_unique<NoStream>(), with_tail)->getNumberOfRows();
    return kFeatures.at(feature)(*open());
  });
}
