// Cuts a file into splits, sends them in bounded pages, and exports its schema and whole tail.
#include <iostream>
#include <orcmeta.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: splits FILE\n";
    return 2;
  }
  auto tail = orcmeta::Tail::open(argv[1]).value();

  orcmeta::SplitOptions options;
  options.set(ORCMETA_SPLIT_SETTING_MAX_STRIPES, 2).value();
  options.set_token("etag-1").value();
  auto planned = orcmeta::Splits::of_all(tail, options).value();

  orcmeta::SplitPages pages;
  while (!pages.is_complete()) {
    auto page = planned.page(pages.next_cursor(), 512).value();
    pages.push(page.view()).value();
  }
  auto splits = pages.finish().value();

  for (size_t index = 0; index < splits.size(); ++index) {
    auto split = splits.at(index).value();
    std::cout << split.range().rows << " rows from row " << split.range().first_row
              << ", with a tail of " << split.file_tail_for_token("etag-1").value().size()
              << " bytes\n";
    if (split.file_tail_for_token("etag-2").status() != ORCMETA_CHANGED) return 1;
  }

  orcmeta::Buffer whole = orcmeta::export_file_tail(tail).value();
  auto imported = orcmeta::open_file_tail(whole.view()).value();
  std::cout << "the whole tail has " << whole.size() << " bytes\n";

  ArrowSchema schema;
  orcmeta::export_arrow(imported.schema().value(), &schema).value();
  for (int64_t field = 0; field < schema.n_children; ++field) {
    std::cout << schema.children[field]->name << ": " << schema.children[field]->format << '\n';
  }
  schema.release(&schema);
  return 0;
} catch (const orcmeta::Exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
