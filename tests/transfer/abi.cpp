// The transfer calls of the C ABI and their C++ owners, run under AddressSanitizer.
#include <cstring>
#include <filesystem>
#include <fstream>
#include <orcmeta/transfer.hpp>

#define CHECK(condition)                                                   \
  do {                                                                     \
    if (!(condition)) {                                                    \
      std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition); \
      std::exit(1);                                                        \
    }                                                                      \
  } while (false)

namespace {

using namespace orcmeta;
namespace fs = std::filesystem;

std::string text() {
  std::string text;
  for (int line = 0; text.size() < 40 * 1024; ++line) text += "line " + std::to_string(line) + "\n";
  return text.substr(0, 40 * 1024);
}

// Sends text() in 40 chunks.
Sender sender_of(std::string_view id) {
  SenderOptions options;
  options.set(ORCMETA_SENDER_SETTING_MAX_MESSAGE_BYTES, 1170).value();
  options.set_message_id(id).value();
  options.set_content_version("v1").value();
  options.set_attribute("type", "text").value();
  options.set(ORCMETA_SENDER_SETTING_ZSTD_LEVEL, 3).value();
  options.set(ORCMETA_SENDER_SETTING_THREADS, 2).value();
  return Sender::create(Source::from_buffer(text()).value(), options).value();
}

std::string contents(const std::string& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

Result<> feed(const Sender& sender, Receiver& receiver) {
  return sender.send(
      [&](uint32_t, std::string_view chunk) { return receiver.push(chunk).status(); });
}

Events feed(const Sender& sender, Assembler& assembler) {
  Events last;
  for (uint32_t index = 0; index < 40; ++index) {
    auto events = assembler.push(sender.chunk(index).value(), 0).value();
    if (!events.empty()) last = std::move(events);
  }
  return last;
}

struct Log {
  std::string bytes = std::string(40 * 1024, '\0');
  int commits = 0, releases = 0;
  bool full = false;
};

struct LoggingSink : Sink {
  explicit LoggingSink(Log& log) : log(log) {}
  ~LoggingSink() override { ++log.releases; }
  orcmeta_status write_at(uint64_t offset, std::string_view piece) override {
    if (log.full) throw std::runtime_error("full");
    log.bytes.replace(offset, piece.size(), piece);
    return ORCMETA_OK;
  }
  orcmeta_status commit() override { return ++log.commits, ORCMETA_OK; }
  Log& log;
};

void a_receiver_asks_for_its_gaps_and_a_sender_fills_them() {
  const auto sender = sender_of("a");
  auto receiver = Receiver::create().value();
  CHECK(!receiver.transfer() && receiver.cursor().status() == ORCMETA_INCOMPLETE);
  for (uint32_t index = 0; index < 40; index += 2) {
    CHECK(receiver.push(sender.chunk(index).value()).value() == ORCMETA_PROGRESS_ACCEPTED);
  }
  CHECK(receiver.push(sender.chunk(0).value()).value() == ORCMETA_PROGRESS_DUPLICATE);
  CHECK(receiver.push("no chunk").status() == ORCMETA_DAMAGED);
  CHECK(receiver.finish().status() == ORCMETA_INCOMPLETE && receiver.memory_bytes() > 20 * 1024);
  const auto missing = receiver.missing().value();
  CHECK(missing.size() == 20 && missing[19].first == 39 && missing[19].count == 1);

  const auto request = receiver.cursor().value();
  const auto decoded = ChunkCursor::decode(request.view()).value();
  CHECK(view(decoded.transfer().info().message_id) == "a" &&
        decoded.missing().value().size() == 20);
  CHECK(sender.answer(request.view()).value().wanted().value().size() == 20);
  const auto other = Source::from_buffer(std::string(40 * 1024, 'x')).value();
  CHECK(Sender::resume(other, request.view()).status() == ORCMETA_CHANGED);
  feed(Sender::resume(Source::from_buffer(text()).value(), request.view()).value(), receiver)
      .value();

  CHECK(receiver.is_complete());
  const auto payload = receiver.finish().value();
  receiver = {};
  const auto info = payload.transfer().info();
  CHECK(payload.view() == text() && payload.path().empty() && payload.memory_bytes() > 40 * 1024);
  CHECK(info.payload_size == 40 * 1024 && info.chunk_size == 1024 && info.chunk_count == 40);
  CHECK(view(info.content_version) == "v1" &&
        payload.transfer().attribute("type").value() == "text");
  CHECK(view(payload.transfer().attributes().value().at(0).key) == "type");
  CHECK(payload.transfer().attribute("other").status() == ORCMETA_NOT_FOUND);
  CHECK(sender.answer(sender.cursor(38).value().str()).value().wanted().value().at(0).count == 2);
}

void compression_and_its_level_are_settings() {
  const auto size_with = [](orcmeta_sender_setting setting, int64_t value) {
    SenderOptions options;
    options.set(setting, value).value();
    const auto sender = Sender::create(Source::from_buffer(text()).value(), options).value();
    CHECK(sender.memory_bytes() > 0);
    return sender.chunk(0).value().size();
  };
  const size_t packed = size_with(ORCMETA_SENDER_SETTING_COMPRESSION, ORCMETA_COMPRESSION_ZSTD);
  CHECK(size_with(ORCMETA_SENDER_SETTING_COMPRESSION, ORCMETA_COMPRESSION_STORED) > text().size());
  CHECK(packed < text().size() / 2 && size_with(ORCMETA_SENDER_SETTING_ZSTD_LEVEL, -50) > packed);
}

void payloads_go_to_files_and_sinks(const std::string& folder) {
  auto receiver = Receiver::to_file(folder + "/out").value();
  feed(sender_of("a"), receiver).value();
  CHECK(!fs::exists(folder + "/out") && contents(receiver.finish().value().path()) == text());

  Log log;
  receiver = Receiver::to_sink(std::make_unique<LoggingSink>(log)).value();
  log.full = true;
  CHECK(feed(sender_of("a"), receiver).status() == ORCMETA_IO);
  log.full = false;
  feed(sender_of("a"), receiver).value();
  CHECK(log.commits == 0 && receiver.finish() && log.commits == 1 && log.releases == 1);
  CHECK(log.bytes == text());

  auto assembler = Assembler::create().value();
  assembler.spill_to(folder, 100).value();
  auto events = feed(sender_of("a"), assembler);
  CHECK(contents(Payload::of(events[0]).value().path()) == text());

  auto choose = [&, alive = std::make_shared<int>()](Transfer transfer) -> std::unique_ptr<Sink> {
    const auto id = view(transfer.info().message_id);
    if (id == "refuse") throw std::runtime_error("no");
    return id == "memory" ? nullptr : std::make_unique<LoggingSink>(log);
  };
  assembler.set_sink_chooser(std::move(choose)).value();
  events = feed(sender_of("memory"), assembler);
  CHECK(view(orcmeta_payload_bytes(events[0].payload)) == text());
  events = feed(sender_of("sink"), assembler);
  CHECK(!orcmeta_payload_bytes(events[0].payload).data && log.commits == 2);
  events = feed(sender_of("refuse"), assembler);
  CHECK(events[0].kind == ORCMETA_EVENT_KIND_REJECTED && events[0].status == ORCMETA_IO);
  assembler.push(sender_of("abandoned").chunk(0).value(), 0).value();
  assembler = {};
  CHECK(log.commits == 2 && log.releases == 3);
}

void scratch_and_temporary_files_are_settings(const std::string& folder) {
  AssemblerOptions options;
  CHECK(options.set(ORCMETA_ASSEMBLER_SETTING_TEMPORARY_FILES, 2).status() ==
        ORCMETA_INVALID_ARGUMENT);
  options.set(ORCMETA_ASSEMBLER_SETTING_TEMPORARY_FILES, 1).value();
  options.set(ORCMETA_ASSEMBLER_SETTING_MAX_PENDING_BYTES, text().size()).value();
  for (bool scratch : {true, false}) {
    options.set(ORCMETA_ASSEMBLER_SETTING_MAX_SCRATCH_BYTES, scratch ? 1 << 20 : 0).value();
    auto assembler = Assembler::create(options).value();
    const Sender senders[] = {sender_of("a"), sender_of("b")};
    for (uint32_t turn = 0; turn < 80; ++turn)
      assembler.push(senders[turn % 2].chunk(turn / 2).value(), 0).value();
    CHECK(scratch ? assembler.counters().completed == 2 : assembler.counters().evicted > 0);
  }

  auto assembler = Assembler::create(options).value();
  assembler.spill_to(folder, 0).value();
  auto events = feed(sender_of("a"), assembler);
  const std::string path = Payload::of(events[0]).value().path();
  CHECK(contents(path) == text());
  events = Events();
  CHECK(!fs::exists(path));
}

void an_assembler_reports_commits_and_restores() {
  AssemblerOptions options;
  options.set(ORCMETA_ASSEMBLER_SETTING_EXPIRY_MILLIS, 100).value();
  options.set(ORCMETA_ASSEMBLER_SETTING_MAX_PENDING_TRANSFERS, 1).value();
  options.set(ORCMETA_ASSEMBLER_SETTING_MAX_PENDING_BYTES, 1 << 20).value();
  options.set(ORCMETA_ASSEMBLER_SETTING_MAX_PAYLOAD_BYTES, 1 << 20).value();
  options.set(ORCMETA_ASSEMBLER_SETTING_MAX_REMEMBERED, 5).value();
  options.set(ORCMETA_ASSEMBLER_SETTING_MAX_UNACKNOWLEDGED, 2).value();
  auto assembler = Assembler::create(options).value();
  CHECK(assembler.commit(7).status() == ORCMETA_NOT_FOUND);
  CHECK(assembler.push(sender_of("a").chunk(3).value(), {7, 10}, 0).value().empty());
  const auto evicted = assembler.push(sender_of("b").chunk(0).value(), {7, 11}, 5).value();
  const orcmeta_event& event = evicted[0];
  CHECK(event.kind == ORCMETA_EVENT_KIND_EVICTED && view(event.message_id) == "a" &&
        !event.payload);
  CHECK(std::strstr(event.message, "missing chunks: 0-2, 4-39") && event.missing_count == 2);
  CHECK(event.missing[1].count == 36 && Transfer(event.transfer).attribute("type").ok());
  CHECK(sender_of("a").answer(view(event.resend)).value().wanted().value().at(0).count == 40);

  const auto waiting = assembler.resend_requests(50, 10).value();
  CHECK(waiting[0].kind == ORCMETA_EVENT_KIND_WAITING && waiting[0].missing[0].first == 1);
  const auto damaged = assembler.push("", {7, 12}, 5).value();
  CHECK(damaged[0].kind == ORCMETA_EVENT_KIND_DAMAGED && !damaged[0].transfer);
  CHECK(assembler.track({7, 13}).status() == ORCMETA_LIMIT_EXCEEDED);
  CHECK(assembler.commit(7).value().offset == 10);
  CHECK(assembler.partitions().value() == Vector<uint64_t>{7});
  assembler.acknowledge(std::vector{event.ticket, waiting[0].ticket, damaged[0].ticket}).value();
  const auto commit = assembler.commit(7).value();
  const auto counters = assembler.counters();
  CHECK(commit.offset == 11 && counters.pending_bytes == 1024 && assembler.memory_bytes() > 1024);
  CHECK(counters.chunks == 3 && counters.evicted == 1 && counters.damaged == 1);

  CHECK(assembler.revoke(7).value().empty() &&
        assembler.restore(7, commit.checkpoint.view()).value() == 11);
  CHECK(assembler.push(sender_of("b").chunk(0).value(), {7, 11}, 5).value().empty());
  CHECK(assembler.track({7, 12}).value() == 0 && assembler.track({7, 13}).value() != 0);
  CHECK(assembler.expire(104).value().empty() &&
        assembler.expire_partition(8, 105).value().empty());
  const auto expired = assembler.expire_partition(7, 105).value();
  CHECK(expired.size() == 1 && expired[0].kind == ORCMETA_EVENT_KIND_EXPIRED);
}

void bad_arguments_are_refused_and_lose_nothing() {
  const auto sender = sender_of("a");
  char small[10];
  CHECK(sender.chunk(0, small, sizeof small).status() == ORCMETA_BUFFER_TOO_SMALL);
  CHECK(sender.chunk(0, nullptr, 5000).status() == ORCMETA_INVALID_ARGUMENT);
  CHECK(sender.chunk(40).status() == ORCMETA_OUT_OF_RANGE);
  CHECK(sender.answer("no cursor").status() == ORCMETA_CORRUPT);
  CHECK(orcmeta_sender_send(sender.get(), nullptr, nullptr, nullptr) == ORCMETA_INVALID_ARGUMENT);
  size_t count = 9;
  CHECK(orcmeta_sender_wanted(sender.get(), 2, nullptr, 0, &count, nullptr) ==
        ORCMETA_OUT_OF_RANGE);
  CHECK(SenderOptions().set(ORCMETA_SENDER_SETTING_COMPRESSION, 3).status() ==
        ORCMETA_INVALID_ARGUMENT);
  CHECK(SenderOptions().set(ORCMETA_SENDER_SETTING_COMPRESSION, uint64_t{1} << 32).status() ==
        ORCMETA_INVALID_ARGUMENT);
  CHECK(SenderOptions().set(ORCMETA_SENDER_SETTING_ZSTD_LEVEL, uint64_t{1} << 32).status() ==
        ORCMETA_INVALID_ARGUMENT);
  CHECK(SenderOptions().set_attribute("\xff", "").status() == ORCMETA_INVALID_ARGUMENT);
  CHECK(Sender().chunk(0).status() == ORCMETA_INVALID_ARGUMENT && !Receiver().is_complete());
  CHECK(Assembler().expire(0).status() == ORCMETA_INVALID_ARGUMENT && Events().empty());
  CHECK(Receiver::to_sink(nullptr).status() == ORCMETA_INVALID_ARGUMENT);

  ReceiverOptions options;
  options.set(ORCMETA_RECEIVER_SETTING_MAX_MEMORY_BYTES, 100).value();
  CHECK(Receiver::create(options).value().push(sender.chunk(0).value()).status() ==
        ORCMETA_LIMIT_EXCEEDED);

  Log log;
  const orcmeta_sink sink = Sink::callbacks(std::make_unique<LoggingSink>(log));
  CHECK(orcmeta_receiver_to_sink(&sink, nullptr, nullptr, nullptr) != ORCMETA_OK &&
        log.releases == 1);

  // A call without its output takes nothing, so it can be repeated.
  const auto single = Sender::create(Source::from_buffer("hi").value()).value().chunk(0).value();
  auto assembler = Assembler::create().value();
  CHECK(orcmeta_assembler_push(assembler.get(), bytes(single), nullptr, 0, nullptr, nullptr) !=
        ORCMETA_OK);
  CHECK(assembler.push(single, 0).value().size() == 1);
  auto receiver = Receiver::create().value();
  CHECK(receiver.push(single).value() == ORCMETA_PROGRESS_COMPLETE);
  CHECK(orcmeta_receiver_finish(receiver.get(), nullptr, nullptr) != ORCMETA_OK &&
        receiver.finish());
}

}  // namespace

int main() {
  std::string folder = fs::temp_directory_path() / "orcmeta-XXXXXX";
  CHECK(mkdtemp(folder.data()));
  a_receiver_asks_for_its_gaps_and_a_sender_fills_them();
  compression_and_its_level_are_settings();
  payloads_go_to_files_and_sinks(folder);
  scratch_and_temporary_files_are_settings(folder);
  an_assembler_reports_commits_and_restores();
  bad_arguments_are_refused_and_lose_nothing();
  fs::remove_all(folder);
  std::puts("transfer ABI: ok");
}
