// Usage: scan OUT FOLDER. As Scan.java, with ORC C++, which reads early times and days differently.
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <orc/OrcFile.hh>

namespace {

std::string number(uint64_t value, int bytes = 4) {
  std::string out;
  while (bytes-- > 0) out += static_cast<char>(value >> 8 * bytes);
  return out;
}

std::string text(const std::string& value) { return number(value.size()) + value; }

std::string whole(orc::Int128 value) {
  return 'W' + number(value.getHighBits(), 8) + number(value.getLowBits(), 8);
}

std::string value(const orc::ColumnVectorBatch* batch, uint64_t row) {
  if (auto* longs = dynamic_cast<const orc::LongVectorBatch*>(batch))
    return whole(longs->data[row]);
  if (auto* decimals = dynamic_cast<const orc::Decimal64VectorBatch*>(batch))
    return whole(decimals->values[row]);
  if (auto* decimals = dynamic_cast<const orc::Decimal128VectorBatch*>(batch))
    return whole(decimals->values[row]);
  if (auto* strings = dynamic_cast<const orc::StringVectorBatch*>(batch)) {
    return 'B' + text({strings->data[row], strings->data[row] + strings->length[row]});
  }
  if (auto* doubles = dynamic_cast<const orc::DoubleVectorBatch*>(batch)) {
    uint64_t bits;
    std::memcpy(&bits, &doubles->data[row], sizeof bits);
    return 'R' + number(bits, 8);
  }
  if (auto* times = dynamic_cast<const orc::TimestampVectorBatch*>(batch)) {
    orc::Int128 nanos = times->data[row];
    nanos *= 1000000000;
    return whole(nanos += times->nanoseconds[row]);
  }
  return "C";
}

void save(const orc::ColumnVectorBatch* batch, std::vector<bool> nulls, std::ostream& out) {
  std::map<std::string, size_t> known;
  std::string distinct, choices;
  for (size_t row = 0; row < nulls.size(); row++) {
    nulls[row] = nulls[row] || (batch->hasNulls && !batch->notNull[row]);
    auto [entry, is_new] = known.emplace(nulls[row] ? "N" : value(batch, row), known.size());
    if (is_new) distinct += entry->first;
    choices += number(entry->second);
  }
  out << number(known.size()) << distinct << choices;
  if (auto* parent = dynamic_cast<const orc::StructVectorBatch*>(batch)) {
    for (auto* field : parent->fields) save(field, nulls, out);
  }
}

void describe(const orc::Type& type, std::ostream& out) {
  static const char* const kNames[] = {
      "BOOLEAN",          "BYTE",   "SHORT",   "INT",       "LONG",    "FLOAT",
      "DOUBLE",           "STRING", "BINARY",  "TIMESTAMP", "LIST",    "MAP",
      "STRUCT",           "UNION",  "DECIMAL", "DATE",      "VARCHAR", "CHAR",
      "TIMESTAMP_INSTANT"};
  out << number(type.getColumnId()) << number(type.getScale()) << text(kNames[type.getKind()]);
  for (uint64_t i = 0; i < type.getSubtypeCount(); i++) describe(*type.getSubtype(i), out);
}

}  // namespace

int main(int, char** argv) {
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(argv[2])) {
    std::string name = file.filename();
    // Without the key it would read masked values.
    if (name.find("_encrypted") != name.npos || file.extension() != ".orc") continue;
    if (name == "java_acid.orc") continue;
    // Both readers agree on these.
    if (name.find("_ordinary_") != name.npos && name.find("_zoned") == name.npos) continue;
    auto reader = orc::createReader(orc::readLocalFile(file), {});
    std::ofstream out(std::filesystem::path(argv[1]) / ("read_by_cpp-" + name + ".scan"));
    out << text(file) << number(reader->getType().getMaximumColumnId() + 1);
    describe(reader->getType(), out);
    out << number(false, 1) << number(reader->getNumberOfStripes());
    auto rows = reader->createRowReader();
    // A batch ends where its stripe does.
    auto batch = rows->createRowBatch(reader->getNumberOfRows());
    while (rows->next(*batch)) {
      out << number(batch->numElements);
      save(batch.get(), std::vector<bool>(batch->numElements), out);
    }
  }
}
