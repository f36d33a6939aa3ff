// Usage: stored store|open DIR, from the root of the repository.
//
// `store` writes one message of each kind that a program may keep, and `open` goes on from them.
// The folder 1.0 beside this file is what `store` wrote when compiled against the headers of
// release 1.0.0 and linked to its library (`cargo build --locked -p orcmeta` in its `git archive`).
// Never write that folder again with a later library.
//
// Expected values are those of tests/data/README.md and the JSON beside each file.
#include <cassert>
#include <fstream>
#include <iostream>
#include <orcmeta.hpp>
#include <sstream>

using namespace orcmeta;

namespace {

// 4 stripes of 100 rows. Stripe s holds id = 1000s + r, and names that begin with letter s.
const std::string kSimple = "tests/data/block_padding.orc";
// Stripe s holds id = 10s and 10s + 1.
const std::string kLong = "tests/data/stripes_1000.orc";
constexpr uint64_t kPagedStripes = 100, kPartition = 7;
std::string folder;

std::string read(const std::string& path) {
  std::ostringstream content;
  if (!(content << std::ifstream(path, std::ios::binary).rdbuf())) {
    throw std::runtime_error("cannot read " + path);
  }
  return content.str();
}

std::string load(const std::string& name) { return read(folder + "/" + name + ".bin"); }

void save(const std::string& name, const std::string& message) {
  if (!(std::ofstream(folder + "/" + name + ".bin", std::ios::binary) << message << std::flush)) {
    throw std::runtime_error("cannot write " + name);
  }
}

Sender sender_of(std::string payload, const std::string& id) {
  SenderOptions options;
  options.set_message_id(id).value();
  options.set(ORCMETA_SENDER_SETTING_MAX_MESSAGE_BYTES, 2048).value();
  return Sender::create(Source::from_buffer(std::move(payload)).value(), options).value();
}

Pager ids_from(const std::string& cursor) {
  const Tail tail = Tail::open(kLong).value();
  return Pager::stripe_statistics(tail, {1}, Form::kTrusted, 0, kPagedStripes, cursor).value();
}

Splits splits_of(const Tail& tail) {
  SplitOptions options;
  options.set(ORCMETA_SPLIT_SETTING_MAX_STRIPES, 2).value();
  options.set_token("etag").value();
  return Splits::of_all(tail, options).value();
}

void store() {
  const Tail tail = Tail::open(kSimple).value();

  // A log in which a short message lies whole between two chunks of an unfinished one.
  const Sender file = sender_of(read(kSimple), "file"), note = sender_of("a note", "note");
  const std::string log[] = {file.chunk(0).value(), note.chunk(0).value(), file.chunk(2).value()};
  auto assembler = Assembler::create().value();
  for (uint64_t offset = 0; offset < 3; ++offset) {
    save("chunk-" + std::to_string(offset), log[offset]);
    const Events events = assembler.push(log[offset], {kPartition, offset}, 0).value();
    for (const orcmeta_event& event : events) assembler.acknowledge(event.ticket).value();
  }
  save("checkpoint", assembler.commit(kPartition).value().checkpoint.str());
  auto receiver = Receiver::create().value();
  for (const std::string& chunk : {log[0], log[2]}) receiver.push(chunk).value();
  save("transfer-cursor", receiver.cursor().value().str());

  const Sender shipped = send_tail(tail).value();
  save("tail-chunk", shipped.chunk(0).value());
  save("tail-cursor", shipped.cursor(0).value().str());
  save("file-tail", export_file_tail(tail).value().str());

  Pager pager = ids_from("");
  save("page", pager.next(1024).value().str());
  save("page-cursor", pager.next_cursor());

  PredicateBuilder terms;
  terms.between("id", 1000, 1050).starts_with("name", "d").any_of(2);
  const Predicate predicate = terms.build().value();
  save("predicate", predicate.encode().value().str());
  save("pruning", prune(tail, predicate).value().encode().value().str());
  save("answer", aggregate(tail, ORCMETA_AGGREGATE_MAX, "id").value().encode().value().str());

  const Splits splits = splits_of(tail);
  save("split", splits.at(1).value().encode().value().str());
  const std::string page = splits.page("", ORCMETA_DEFAULT_PAGE_BYTES, 1).value().str();
  SplitPages pages;
  pages.push(page).value();
  save("split-page", page);
  save("split-cursor", pages.next_cursor());
}

// The statistics are those of the first `count` stripes, where stripe s holds ids from step * s.
void expect_ids(const Statistics& statistics, uint64_t count, int64_t step, int64_t rows) {
  assert(statistics.extent().length == count);
  const orcmeta_column_statistics id = statistics.columns().value().at(0);
  for (int64_t s = 0; s < int64_t(count); ++s) {
    assert(id.min.integers[s] == step * s && id.max.integers[s] == step * s + rows - 1);
  }
}

// The tail has the schema of kSimple, and ends with its last `count` stripes.
void expect_simple(const Tail& tail, size_t count = 4) {
  assert(tail.schema().value().type_string().value() ==
         "struct<id:bigint,name:string,score:double>");
  const uint64_t offsets[] = {3, 2048, 4096, 6144};
  const auto stripes = tail.stripes().value();
  for (size_t s = 4 - count; s < 4; ++s) {
    const orcmeta_stripe& stripe = stripes.at(stripes.size() + s - 4);
    assert(stripe.offset == offsets[s] && stripe.first_row == 100 * s && stripe.rows == 100);
  }
}

void a_transfer_resumes_from_its_checkpoint_and_cursor() {
  std::vector<std::string> log = {load("chunk-0"), load("chunk-1"), load("chunk-2")};
  const Sender rest =
      Sender::resume(Source::from_path(kSimple).value(), load("transfer-cursor")).value();
  auto append = [&](uint32_t index, std::string_view chunk) {
    assert(index != 0 && index != 2);
    log.emplace_back(chunk);
    return ORCMETA_OK;
  };
  rest.send(append).value();

  auto delivered = [&](bool from_checkpoint) {
    auto assembler = Assembler::create().value();
    if (from_checkpoint) assert(assembler.restore(kPartition, load("checkpoint")).value() == 0);
    std::vector<std::string> payloads;
    for (uint64_t offset = 0; offset < log.size(); ++offset) {
      const Events events = assembler.push(log[offset], {kPartition, offset}, 0).value();
      for (const orcmeta_event& event : events) {
        assert(event.kind == ORCMETA_EVENT_KIND_DELIVERED);
        payloads.emplace_back(view(orcmeta_payload_bytes(event.payload)));
      }
    }
    return payloads;
  };
  assert(delivered(false) == (std::vector<std::string>{"a note", read(kSimple)}));
  // The checkpoint says that the note was dealt with.
  assert(delivered(true) == std::vector{read(kSimple)});
}

void shipped_tails_open(const Tail& tail) {
  const std::string resent = resume_tail(tail, load("tail-cursor")).value().chunk(0).value();
  for (const std::string& chunk : {load("tail-chunk"), resent}) {
    auto receiver = Receiver::create().value();
    receiver.push(chunk).value();
    const Tail shipped = open_tail(receiver.finish().value()).value();
    expect_simple(shipped);
    expect_ids(shipped.stripe_statistics({1}).value(), 4, 1000, 100);
  }
  expect_simple(open_file_tail(load("file-tail")).value());
}

void paging_goes_on_from_a_page_and_its_cursor() {
  auto joiner = Joiner::create().value();
  joiner.push(load("page")).value();
  assert(!joiner.is_complete());
  Pager rest = ids_from(load("page-cursor"));
  while (!rest.is_finished()) joiner.push(rest.next().value().str()).value();
  expect_ids(joiner.statistics().value(), kPagedStripes, 10, 2);
}

void a_predicate_and_its_results_mean_the_same(const Tail& tail) {
  const Predicate predicate = Predicate::decode(load("predicate")).value();
  for (const Pruning& pruning :
       {prune(tail, predicate).value(), Pruning::decode(load("pruning")).value()}) {
    const Span<uint64_t> kept = pruning.stripes();
    assert(pruning.stripe_count() == 4 && kept.size() == 2 && kept[0] == 1 && kept[1] == 3);
  }
  const Answer answer = Answer::decode(load("answer")).value();
  assert(answer.literal().value.integer == 3099);
}

void splits_open_and_their_paging_goes_on(const Tail& tail) {
  SplitPages pages;
  pages.push(load("split-page")).value();
  pages.push(splits_of(tail).page(load("split-cursor")).value().str()).value();
  const Splits joined = pages.finish().value();
  assert(joined.size() == 2 && joined.at(0).value().range().rows == 200);
  for (const Split& split : {Split::decode(load("split")).value(), joined.at(1).value()}) {
    assert(split.range().first_row == 200 && split.range().offset == 4096);
    expect_simple(open_file_tail(split.file_tail_for_token("etag").value().str()).value(), 2);
  }
}

void open() {
  const Tail tail = Tail::open(kSimple).value();
  a_transfer_resumes_from_its_checkpoint_and_cursor();
  shipped_tails_open(tail);
  paging_goes_on_from_a_page_and_its_cursor();
  a_predicate_and_its_results_mean_the_same(tail);
  splits_open_and_their_paging_goes_on(tail);
}

}  // namespace

int main(int argc, char** argv) {
  const std::string mode = argc == 3 ? argv[1] : "";
  if (mode != "store" && mode != "open") {
    std::cerr << "usage: stored store|open DIR\n";
    return 2;
  }
  folder = argv[2];
  mode == "store" ? store() : open();
}
