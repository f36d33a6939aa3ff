// Sends views in pages of bounded size, as a service would, and joins them on the other side.
#include <iostream>
#include <orcmeta.hpp>

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: pages FILE\n";
    return 2;
  }
  auto tail = orcmeta::Tail::open(argv[1]).value();

  // One pager makes all the pages of a view.
  auto pager = orcmeta::Pager::schema(tail).value();
  auto received = orcmeta::Joiner::create().value();
  while (!pager.is_finished()) {
    auto page = pager.next().value();
    received.push(page.view()).value();
  }
  std::cout << received.schema().value().type_string().value() << '\n';

  // Or each page comes from a new pager, on any machine that sees the same file.
  auto joiner = orcmeta::Joiner::create().value();
  while (!joiner.is_complete()) {
    auto replica = orcmeta::Tail::open(argv[1]).value();
    auto page =
        orcmeta::Pager::stripe_statistics(replica, orcmeta::Columns::all(), orcmeta::Form::kTrusted,
                                          0, orcmeta::kAll, joiner.next_cursor())
            .value()
            .next(4096)
            .value();
    std::cout << "a page of " << page.view().size() << " bytes\n";
    joiner.push(page.view()).value();
  }
  orcmeta::Statistics statistics = joiner.statistics().value();
  std::cout << statistics.extent().column_count << " columns in " << statistics.extent().length
            << " stripes\n";

  // The whole tail travels in chunks, and opens without the file.
  auto sender = orcmeta::send_tail(tail).value();
  auto receiver = orcmeta::Receiver::create().value();
  sender.send([&](uint32_t, std::string_view chunk) { return receiver.push(chunk).status(); })
      .value();
  auto copy = orcmeta::open_tail(receiver.finish().value()).value();
  std::cout << copy.summary().rows << " rows\n";
  return copy.summary().rows == tail.summary().rows ? 0 : 1;
} catch (const orcmeta::Exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
