// Chunked transfer: senders, receivers and assemblers.
#ifndef ORCMETA_TRANSFER_HPP
#define ORCMETA_TRANSFER_HPP

#include "base.hpp"

namespace orcmeta {

namespace detail {

// Every run of chunks that function(handle, start, ...) pages through.
template <class Function, class Handle>
Result<Vector<orcmeta_chunk_run>> chunk_runs(Function function, const Handle* handle) {
  for (size_t capacity = 16;; capacity *= 8) {
    auto runs = page<orcmeta_chunk_run>(0, capacity, kAll, function, handle);
    if (!runs || runs->size() < capacity) return runs;
  }
}

}  // namespace detail

// The description of a transfer, borrowed from the object that it came from.
class Transfer {
 public:
  explicit Transfer(const orcmeta_transfer* transfer) noexcept : transfer_(transfer) {}
  const orcmeta_transfer* get() const noexcept { return transfer_; }
  explicit operator bool() const noexcept { return transfer_ != nullptr; }

  orcmeta_transfer_info info() const noexcept {
    return detail::or_zero(orcmeta_transfer_get_info, get());
  }
  Result<std::string_view> attribute(detail::Text name) const {
    return detail::fetch<std::string_view, orcmeta_bytes>(orcmeta_transfer_find_attribute, get(),
                                                          bytes(name));
  }
  Result<Vector<orcmeta_pair>> attributes() const {
    return detail::page<orcmeta_pair>(0, kAll, info().attribute_count, orcmeta_transfer_attributes,
                                      get());
  }

 private:
  const orcmeta_transfer* transfer_;
};

class ChunkCursor : public Owner<orcmeta_chunk_cursor, orcmeta_chunk_cursor_free> {
 public:
  using Owner::Owner;
  static Result<ChunkCursor> decode(detail::Text cursor) {
    return detail::make<ChunkCursor>(orcmeta_chunk_cursor_decode, bytes(cursor));
  }
  Transfer transfer() const& noexcept { return Transfer(orcmeta_chunk_cursor_transfer(get())); }
  void transfer() const&& = delete;
  Result<Vector<orcmeta_chunk_run>> missing() const {
    return detail::chunk_runs(orcmeta_chunk_cursor_missing, get());
  }
};

class SenderOptions
    : public detail::Settings<orcmeta_sender_options, orcmeta_sender_setting,
                              orcmeta_sender_options_new, orcmeta_sender_options_set,
                              orcmeta_sender_options_free> {
 public:
  using Settings::Settings;

  Result<> set_message_id(detail::Text id) {
    return detail::call(orcmeta_sender_options_set_message_id, made(), bytes(id));
  }
  Result<> set_content_version(detail::Text version) {
    return detail::call(orcmeta_sender_options_set_content_version, made(), bytes(version));
  }
  Result<> set_attribute(detail::Text name, detail::Text value) {
    return detail::call(orcmeta_sender_options_set_attribute, made(), bytes(name), bytes(value));
  }
};

class Sender : public Owner<orcmeta_sender, orcmeta_sender_free> {
 public:
  using Owner::Owner;

  static Result<Sender> create(const Source& source, const SenderOptions& options = {}) {
    return detail::make<Sender>(orcmeta_sender_create, source.get(), options.get());
  }
  static Result<Sender> resume(const Source& source, detail::Text cursor,
                               const SenderOptions& options = {}) {
    return detail::make<Sender>(orcmeta_sender_resume, source.get(), bytes(cursor), options.get());
  }
  Result<Sender> answer(detail::Text cursor) const {
    return detail::make<Sender>(orcmeta_sender_answer, get(), bytes(cursor));
  }

  Transfer transfer() const& noexcept { return Transfer(orcmeta_sender_transfer(get())); }
  void transfer() const&& = delete;
  size_t max_chunk_bytes() const noexcept { return orcmeta_sender_max_chunk_bytes(get()); }
  Result<Vector<orcmeta_chunk_run>> wanted() const {
    return detail::chunk_runs(orcmeta_sender_wanted, get());
  }

  // Writes the chunk into `out` and returns its length.
  Result<size_t> chunk(uint32_t index, void* out, size_t capacity) const {
    return detail::fetch<size_t>(orcmeta_sender_chunk, get(), index, static_cast<uint8_t*>(out),
                                 capacity);
  }
  // Allocates and clears max_chunk_bytes(). For many chunks, use send() or one buffer of your own.
  Result<std::string> chunk(uint32_t index) const {
    std::string message(max_chunk_bytes(), '\0');
    auto length = chunk(index, message.data(), message.size());
    if (!length) return std::move(length).error();
    message.resize(length.value());
    return message;
  }

  // `deliver(index, chunk)` returns an orcmeta_status; throwing counts as ORCMETA_IO. `chunk` is
  // valid only during that call.
  template <class Deliver>
  Result<> send(Deliver deliver) const {
    orcmeta_deliver forward = [](void* context, uint32_t index, orcmeta_bytes message) {
      return detail::shielded(
          [&] { return (*static_cast<Deliver*>(context))(index, view(message)); });
    };
    return detail::call(orcmeta_sender_send, get(), forward, &deliver);
  }

  Result<Buffer> cursor(uint32_t next) const {
    return detail::make<Buffer>(orcmeta_sender_cursor, get(), next);
  }
  size_t memory_bytes() const noexcept { return orcmeta_sender_memory_bytes(get()); }
};

class Payload : public Owner<orcmeta_payload, orcmeta_payload_free> {
 public:
  using Owner::Owner;

  // Keeps the payload of an event, without copying its bytes.
  static Result<Payload> of(const orcmeta_event& event) {
    return detail::make<Payload>(orcmeta_payload_share, event.payload);
  }

  std::string_view view() const& noexcept { return orcmeta::view(orcmeta_payload_bytes(get())); }
  void view() const&& = delete;
  // Empty unless it went to a file.
  std::string path() const {
    const char* path = orcmeta_payload_path(get());
    return path ? path : "";
  }
  Transfer transfer() const& noexcept { return Transfer(orcmeta_payload_transfer(get())); }
  void transfer() const&& = delete;
  size_t memory_bytes() const noexcept { return orcmeta_payload_memory_bytes(get()); }
};

// Takes one payload in place of memory. Being destroyed without a commit means that the transfer
// failed. Throwing counts as ORCMETA_IO.
class Sink {
 public:
  virtual ~Sink() = default;
  virtual orcmeta_status write_at(uint64_t offset, std::string_view piece) = 0;
  virtual orcmeta_status commit() = 0;

  // Callbacks that own `sink`, or none if it is null.
  static orcmeta_sink callbacks(std::unique_ptr<Sink> sink) noexcept {
    orcmeta_sink callbacks{};
    if (!sink) return callbacks;
    callbacks.write_at = [](void* self, uint64_t offset, orcmeta_bytes piece) {
      return detail::shielded(
          [&] { return static_cast<Sink*>(self)->write_at(offset, view(piece)); });
    };
    callbacks.commit = [](void* self) {
      return detail::shielded([&] { return static_cast<Sink*>(self)->commit(); });
    };
    callbacks.release = detail::destroy<Sink>;
    callbacks.context = sink.release();
    return callbacks;
  }
};

class ReceiverOptions
    : public detail::Settings<orcmeta_receiver_options, orcmeta_receiver_setting,
                              orcmeta_receiver_options_new, orcmeta_receiver_options_set,
                              orcmeta_receiver_options_free> {
 public:
  using Settings::Settings;
};

class Receiver : public Owner<orcmeta_receiver, orcmeta_receiver_free> {
 public:
  using Owner::Owner;

  static Result<Receiver> create(const ReceiverOptions& options = {}) {
    return detail::make<Receiver>(orcmeta_receiver_create, options.get());
  }
  static Result<Receiver> to_file(const std::string& path, const ReceiverOptions& options = {}) {
    return detail::make<Receiver>(orcmeta_receiver_to_file, path.c_str(), options.get());
  }
  static void to_file(detail::NullText, const ReceiverOptions& = {}) = delete;
  static Result<Receiver> to_sink(std::unique_ptr<Sink> sink, const ReceiverOptions& options = {}) {
    const orcmeta_sink callbacks = Sink::callbacks(std::move(sink));
    return detail::make<Receiver>(orcmeta_receiver_to_sink, &callbacks, options.get());
  }

  Result<orcmeta_progress> push(detail::Text chunk) {
    return detail::fetch<orcmeta_progress>(orcmeta_receiver_push, get(), bytes(chunk));
  }
  Transfer transfer() const& noexcept { return Transfer(orcmeta_receiver_transfer(get())); }
  void transfer() const&& = delete;
  bool is_complete() const noexcept { return orcmeta_receiver_is_complete(get()); }
  Result<Vector<orcmeta_chunk_run>> missing() const {
    return detail::chunk_runs(orcmeta_receiver_missing, get());
  }
  Result<Buffer> cursor() const { return detail::make<Buffer>(orcmeta_receiver_cursor, get()); }
  Result<Payload> finish() { return detail::make<Payload>(orcmeta_receiver_finish, get()); }
  size_t memory_bytes() const noexcept { return orcmeta_receiver_memory_bytes(get()); }
};

class Events : public Owner<orcmeta_events, orcmeta_events_free> {
 public:
  using Owner::Owner;
  size_t size() const noexcept { return orcmeta_events_count(get()); }
  bool empty() const noexcept { return size() == 0; }
  const orcmeta_event* begin() const& noexcept { return orcmeta_events_array(get()); }
  void begin() const&& = delete;
  const orcmeta_event* end() const& noexcept { return begin() + size(); }
  void end() const&& = delete;
  const orcmeta_event& operator[](size_t index) const& noexcept { return begin()[index]; }
  void operator[](size_t) const&& = delete;
};

class AssemblerOptions
    : public detail::Settings<orcmeta_assembler_options, orcmeta_assembler_setting,
                              orcmeta_assembler_options_new, orcmeta_assembler_options_set,
                              orcmeta_assembler_options_free> {
 public:
  using Settings::Settings;
};

class Assembler : public Owner<orcmeta_assembler, orcmeta_assembler_free> {
 public:
  using Owner::Owner;

  struct Commit {
    uint64_t offset;
    Buffer checkpoint;
  };

  static Result<Assembler> create(const AssemblerOptions& options = {}) {
    return detail::make<Assembler>(orcmeta_assembler_create, options.get());
  }

  Result<> spill_to(const std::string& folder, uint64_t threshold) {
    return detail::call(orcmeta_assembler_spill_to, get(), folder.c_str(), threshold);
  }
  void spill_to(detail::NullText, uint64_t) = delete;

  // `choose(transfer)` returns a std::unique_ptr<Sink>, which is null to keep the payload in
  // memory. Throwing rejects the transfer.
  template <class Choose>
  Result<> set_sink_chooser(Choose choose) {
    orcmeta_choose_sink forward = [](void* context, const orcmeta_transfer* transfer,
                                     orcmeta_sink* out_sink) {
      return detail::shielded([&] {
        *out_sink = Sink::callbacks((*static_cast<Choose*>(context))(Transfer(transfer)));
        return ORCMETA_OK;
      });
    };
    return detail::call(orcmeta_assembler_set_sink_chooser, get(), forward, detail::destroy<Choose>,
                        new Choose(std::move(choose)));
  }

  Result<Events> push(detail::Text chunk, uint64_t now_millis) {
    return detail::make<Events>(orcmeta_assembler_push, get(), bytes(chunk), nullptr, now_millis);
  }
  Result<Events> push(detail::Text chunk, orcmeta_position position, uint64_t now_millis) {
    return detail::make<Events>(orcmeta_assembler_push, get(), bytes(chunk), &position, now_millis);
  }
  Result<uint64_t> track(orcmeta_position position) {
    return detail::fetch<uint64_t>(orcmeta_assembler_track, get(), position);
  }
  Result<Events> expire(uint64_t now_millis) {
    return detail::make<Events>(orcmeta_assembler_expire, get(), now_millis);
  }
  Result<Events> expire_partition(uint64_t partition, uint64_t now_millis) {
    return detail::make<Events>(orcmeta_assembler_expire_partition, get(), partition, now_millis);
  }
  Result<Events> resend_requests(uint64_t now_millis, uint64_t idle_millis) const {
    return detail::make<Events>(orcmeta_assembler_resend_requests, get(), now_millis, idle_millis);
  }

  Result<> acknowledge(Span<uint64_t> tickets) {
    return detail::call(orcmeta_assembler_acknowledge, get(), tickets.data(), tickets.size());
  }
  Result<> acknowledge(uint64_t ticket) { return acknowledge(Span<uint64_t>(&ticket, 1)); }

  // The partitions that have something to commit.
  Result<Vector<uint64_t>> partitions() const {
    for (uint64_t room = 64;; room *= 8) {
      auto found = detail::page<uint64_t>(0, kAll, room, orcmeta_assembler_partitions, get());
      if (!found || found->size() < room) return found;
    }
  }
  Result<Commit> commit(uint64_t partition) const {
    uint64_t offset = 0;
    auto checkpoint = detail::make<Buffer>(orcmeta_assembler_commit, get(), partition, &offset);
    if (!checkpoint) return std::move(checkpoint).error();
    return Commit{offset, std::move(checkpoint).value()};
  }
  // Returns the offset to read from.
  Result<uint64_t> restore(uint64_t partition, detail::Text checkpoint) {
    return detail::fetch<uint64_t>(orcmeta_assembler_restore, get(), partition, bytes(checkpoint));
  }
  Result<Events> revoke(uint64_t partition) {
    return detail::make<Events>(orcmeta_assembler_revoke, get(), partition);
  }

  orcmeta_assembler_counters counters() const noexcept {
    return detail::or_zero(orcmeta_assembler_get_counters, get());
  }
  size_t memory_bytes() const noexcept { return orcmeta_assembler_memory_bytes(get()); }
};

}  // namespace orcmeta

#endif  // ORCMETA_TRANSFER_HPP
