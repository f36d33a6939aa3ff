// Sends the tail of an ORC file from one process to another over a connection that damages a chunk
// and then drops. A second sender finishes from the receiver's cursor alone, and the receiver reads
// the same views as the file gives.
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <iostream>
#include <orcmeta.hpp>

namespace {

// Messages over a stream socket, each after its length. Any transport would do.
class Connection {
 public:
  explicit Connection(int socket) : socket_(socket) {}
  Connection(const Connection&) = delete;
  ~Connection() { close(socket_); }

  // Sending fewer `bytes` than the message has is how this example drops a connection.
  void send(std::string_view message, size_t bytes = SIZE_MAX) const {
    const uint64_t length = message.size();
    std::string frame(reinterpret_cast<const char*>(&length), sizeof length);
    frame += message.substr(0, bytes);
    if (::send(socket_, frame.data(), frame.size(), MSG_NOSIGNAL) != ssize_t(frame.size())) {
      throw std::runtime_error("cannot write to the connection");
    }
  }

  // Nothing once the connection has ended.
  std::optional<std::string> receive() const {
    uint64_t length = 0;
    if (!read(&length, sizeof length)) return std::nullopt;
    std::string message(length, '\0');
    return read(message.data(), length) ? std::optional(std::move(message)) : std::nullopt;
  }

 private:
  bool read(void* out, size_t size) const {
    return size == 0 || recv(socket_, out, size, MSG_WAITALL) == ssize_t(size);
  }
  int socket_;
};

// The first sender: it flips a bit in one chunk and stops in the middle of a later one.
void send_badly(const std::string& path, const Connection& connection) {
  auto tail = orcmeta::Tail::open(path).value();
  // Small messages, so that any tail takes several. The default is 900 KiB.
  const uint64_t tail_size = tail.summary().file_length - tail.summary().tail_offset;
  orcmeta::SenderOptions options;
  options.set(ORCMETA_SENDER_SETTING_MAX_MESSAGE_BYTES, tail_size / 8 + 256).value();
  auto sender = orcmeta::send_tail(tail, orcmeta::StripeStatistics::kWith, options).value();

  const uint32_t last = sender.transfer().info().chunk_count * 2 / 3;
  for (uint32_t index = 0; index <= last; ++index) {
    std::string chunk = sender.chunk(index).value();
    if (index == 1) chunk[chunk.size() - 20] ^= 1;
    connection.send(chunk, index == last ? chunk.size() / 2 : chunk.size());
  }
}

// The second sender shares nothing with the first but the file.
void send_the_rest(const std::string& path, const Connection& connection) {
  const std::string cursor = connection.receive().value();
  auto tail = orcmeta::Tail::open(path).value();
  auto sender = (cursor.empty() ? orcmeta::send_tail(tail) : orcmeta::resume_tail(tail, cursor));
  auto deliver = [&](uint32_t, std::string_view chunk) {
    connection.send(chunk);
    return ORCMETA_OK;
  };
  sender->send(deliver).value();
}

// Runs `send` in a new process, and `receive` in this one, with a connection between them.
template <class Send, class Receive>
void between_processes(const std::string& path, Send send, Receive receive) {
  int sockets[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) != 0) throw std::runtime_error("no socket");
  std::cout.flush();
  const pid_t child = fork();
  if (child < 0) throw std::runtime_error("cannot start a process");
  close(sockets[child == 0 ? 0 : 1]);
  if (child == 0) {
    send(path, Connection(sockets[1]));
    std::exit(0);
  }
  receive(Connection(sockets[0]));
  int status = 0;
  if (waitpid(child, &status, 0) != child || status != 0)
    throw std::runtime_error("a sender failed");
}

void receive_all(const Connection& connection, orcmeta::Receiver& receiver) {
  while (auto chunk = connection.receive()) {
    auto progress = receiver.push(*chunk);
    if (progress.status() == ORCMETA_DAMAGED) {
      std::cout << "  rejected  " << progress.error().message() << '\n';
    } else if (progress.value() == ORCMETA_PROGRESS_COMPLETE) {
      std::cout << "  received  " << chunk->size() << " bytes; the payload matches its digest\n";
    } else {
      std::cout << "  received  " << chunk->size() << " bytes\n";
    }
  }
}

// Every page of a view, or the status that says why the file does not have it.
std::string encoded(orcmeta::Result<orcmeta::Pager> pager) {
  if (!pager) return std::to_string(pager.status());
  std::string pages;
  do {
    auto page = pager->next();
    if (!page) return std::to_string(page.status());
    pages += page->view();
  } while (!pager->is_finished());
  return pages;
}

bool have_same_views(const orcmeta::Tail& file, const orcmeta::Tail& received) {
  using orcmeta::Pager;
  const std::pair<const char*, orcmeta::Result<Pager> (*)(const orcmeta::Tail&)> views[] = {
      {"summary", [](auto& tail) { return Pager::summary(tail); }},
      {"schema", [](auto& tail) { return Pager::schema(tail); }},
      {"stripes", [](auto& tail) { return Pager::stripes(tail); }},
      {"file statistics", [](auto& tail) { return Pager::file_statistics(tail); }},
      {"stripe statistics", [](auto& tail) { return Pager::stripe_statistics(tail); }},
      {"user metadata", [](auto& tail) { return Pager::user_metadata(tail); }},
  };
  bool all = true;
  for (const auto& [name, view] : views) {
    const bool same = encoded(view(file)) == encoded(view(received));
    std::cout << (same ? "  same      " : "  DIFFERENT ") << name << '\n';
    all = all && same;
  }
  return all;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << "usage: transfer FILE\n";
    return 2;
  }
  const auto file = orcmeta::Tail::open(argv[1]).value();
  auto receiver = orcmeta::Receiver::create().value();

  std::cout << "One process sends the tail in chunks, over a bad connection:\n";
  between_processes(argv[1], send_badly,
                    [&](const Connection& connection) { receive_all(connection, receiver); });
  std::cout << "  dropped   " << receiver.finish().error().message() << "\n\n";

  // There is no cursor until a sound chunk has arrived.
  const std::string cursor = receiver.transfer() ? receiver.cursor().value().str() : "";
  std::cout << "Another process continues from a cursor of " << cursor.size() << " bytes:\n";
  between_processes(argv[1], send_the_rest, [&](const Connection& connection) {
    connection.send(cursor);
    receive_all(connection, receiver);
  });

  const auto payload = receiver.finish().value();
  const auto tail = orcmeta::open_tail(payload).value();
  const orcmeta_summary summary = tail.summary();
  std::cout << "\nFrom " << payload.view().size() << " bytes the receiver reads " << summary.rows
            << " rows, " << summary.stripe_count << " stripes and " << summary.column_count
            << " columns. Beside the file's own views:\n";
  return have_same_views(file, tail) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
