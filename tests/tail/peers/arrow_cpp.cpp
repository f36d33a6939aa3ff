// Arrow C++ imports a file's schema and statistics, and compares them with its own reading of the
// rows.
#include <arrow/adapters/orc/adapter.h>
#include <arrow/api.h>
#include <arrow/c/bridge.h>
#include <arrow/io/file.h>

#include <cstdlib>
#include <iostream>
#include <orcmeta.hpp>

namespace {

void check(bool holds, const std::string& what) {
  if (holds) return;
  std::cerr << "failed: " << what << '\n';
  std::exit(1);
}

}  // namespace

int main(int, char** argv) {
  ArrowSchema exported_schema, batch_schema;
  ArrowArray batch_array;
  {
    auto tail = orcmeta::Tail::open(argv[1]).value();
    auto schema = tail.schema().value();
    auto statistics = tail.stripe_statistics().value();
    orcmeta::export_arrow(schema, &exported_schema).value();
    check(!orcmeta::export_arrow(statistics, schema, nullptr, &batch_schema), "NULL is refused");
    orcmeta::export_arrow(statistics, schema, &batch_array, &batch_schema).value();
  }
  auto schema = arrow::ImportSchema(&exported_schema).ValueOrDie();
  auto batch = arrow::ImportRecordBatch(&batch_array, &batch_schema).ValueOrDie();
  check(batch->ValidateFull().ok(), batch->ValidateFull().ToString());

  auto file = arrow::io::ReadableFile::Open(argv[1]).ValueOrDie();
  auto reader =
      arrow::adapters::orc::ORCFileReader::Open(file, arrow::default_memory_pool()).ValueOrDie();
  check(schema->Equals(*reader->ReadSchema().ValueOrDie()), "the schemas are equal");
  check(batch->num_rows() == reader->NumberOfStripes(), "there is a row for each stripe");
  int compared = 0;
  for (int64_t stripe = 0; stripe < batch->num_rows(); ++stripe) {
    auto rows = reader->ReadStripe(stripe).ValueOrDie();
    for (const auto& field : schema->fields()) {
      if (field->type()->id() != arrow::Type::INT64) continue;
      const auto& values = static_cast<arrow::Int64Array&>(*rows->GetColumnByName(field->name()));
      int64_t least = INT64_MAX;
      for (std::optional<int64_t> value : values) least = std::min(least, value.value_or(least));
      const auto& cells = static_cast<arrow::StructArray&>(*batch->GetColumnByName(field->name()));
      auto member = [&](const char* name) {
        return cells.GetFieldByName(name)->GetScalar(stripe).ValueOrDie();
      };
      check(member("min")->Equals(arrow::Int64Scalar(least)), "the minimum of " + field->name());
      check(member("count")->Equals(arrow::Int64Scalar(values.length() - values.null_count())),
            "the count of " + field->name());
      auto mark = static_cast<arrow::DictionaryScalar&>(*member("min_mark")).GetEncodedValue();
      check(mark.ValueOrDie()->ToString() == "exact", "the mark of " + field->name());
      ++compared;
    }
  }
  check(compared > 0, "the file has a bigint column");
  std::cout << "Arrow C++ agrees on " << compared << " cells\n";
}
