// Three messages share one partition of a log, and the producer of one dies. The consumer crashes
// too, and goes on from its last commit: each message is delivered or reported once.
#include <iostream>
#include <orcmeta.hpp>

namespace {

using Log = std::vector<std::string>;

// The chunks of the file at `path`, as the message `id`.
Log produce(const std::string& path, const std::string& id) {
  orcmeta::SenderOptions options;
  options.set_message_id(id).value();
  options.set_attribute("type", "application/x-orc").value();
  options.set(ORCMETA_SENDER_SETTING_MAX_MESSAGE_BYTES, 256).value();
  auto source = orcmeta::Source::from_path(path).value();
  auto sender = orcmeta::Sender::create(source, options).value();

  Log chunks;
  auto deliver = [&](uint32_t, std::string_view chunk) {
    chunks.emplace_back(chunk);
    return ORCMETA_OK;
  };
  sender.send(deliver).value();
  return chunks;
}

struct Consumer {
  static constexpr uint64_t partition = 0;
  std::string stored_checkpoint;
  int delivered = 0, reported = 0;

  void deal_with(const orcmeta::Events& events, orcmeta::Assembler& assembler) {
    for (const orcmeta_event& event : events) {
      if (event.kind == ORCMETA_EVENT_KIND_DELIVERED) {
        auto payload = orcmeta::Payload::of(event).value();
        std::cout << "delivered " << payload.view().size() << " bytes\n";
        ++delivered;
      } else {
        std::cout << "dead letter: " << event.message << '\n';
        ++reported;
      }
      assembler.acknowledge(event.ticket).value();
    }
  }

  // Reads up to `end`, from the last commit.
  void run(const Log& log, uint64_t end) {
    auto assembler = orcmeta::Assembler::create().value();
    uint64_t offset = 0;
    if (!stored_checkpoint.empty())
      offset = assembler.restore(partition, stored_checkpoint).value();
    for (; offset < end; ++offset) {
      const uint64_t now = offset / 1000;  // Milliseconds, on any clock.
      deal_with(assembler.push(log[offset], {partition, offset}, now).value(), assembler);
      deal_with(assembler.expire(now).value(), assembler);
    }
    if (end == log.size()) deal_with(assembler.expire(UINT64_MAX).value(), assembler);

    auto commit = assembler.commit(partition).value();
    stored_checkpoint = commit.checkpoint.str();
    std::cout << "read to " << end << ", committed " << commit.offset << '\n';
  }
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: assembler FILE\n";
    return 2;
  }
  const Log first = produce(argv[1], "first"), second = produce(argv[1], "second");
  if (first.size() < 2) {
    std::cout << "the file fits one message\n";
    return 0;
  }
  // The second message begins before the first ends, and the third is never finished.
  Log log = first;
  log.insert(log.end() - 1, {second[0], produce(argv[1], "third")[0]});
  const uint64_t crash = log.size();
  log.insert(log.end(), second.begin() + 1, second.end());

  Consumer consumer;
  consumer.run(log, crash);
  consumer.run(log, log.size());
  return consumer.delivered == 2 && consumer.reported == 1 ? 0 : 1;
} catch (const orcmeta::Exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
