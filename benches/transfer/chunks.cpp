// Chunking and assembling through the C ABI, beside the least that the same work could cost.
//
// The floor handles the same pieces with memcpy and XXH3-64, or with plain zstd at level 1. Like
// us, it chunks into one reused buffer and assembles into newly allocated memory. Our side includes
// making and freeing the sender, the payload's digest, and the assembler's bookkeeping.
#define XXH_INLINE_ALL
#include <xxhash.h>
#include <zstd.h>

#include <algorithm>
#include <chrono>
#include <cstring>
#include <orcmeta/transfer.hpp>
#include <random>

namespace {

using Clock = std::chrono::steady_clock;

void require(bool condition, const char* what) {
  if (!condition) throw std::runtime_error(what);
}

// Keeps the compiler from dropping work whose result nobody reads.
void keep(const void* memory, uint64_t value) {
  asm volatile("" ::"r"(memory), "r"(value) : "memory");
}

// Rows of a log, which zstd shrinks about threefold.
std::string make_payload(size_t size) {
  std::mt19937_64 random(size);
  std::string text;
  text.reserve(size + 200);
  const char* regions[] = {"north", "south", "east", "west"};
  for (uint64_t row = 0; text.size() < size; ++row) {
    text += "{\"row\":" + std::to_string(row) + ",\"region\":\"" + regions[random() % 4] +
            "\",\"value\":" + std::to_string(random() % 10'000'000'000) + "}\n";
  }
  text.resize(size);
  return text;
}

template <class Job>
double seconds_per_run(size_t runs, Job& job) {
  const auto start = Clock::now();
  for (size_t run = 0; run < runs; ++run) job();
  return std::chrono::duration<double>(Clock::now() - start).count() / runs;
}

// Prints the least times of interleaved rounds.
template <class Ours, class Floor>
void compare(const char* name, size_t size, double target, Ours ours, Floor floor) {
  const size_t runs = std::max<size_t>(1, 200'000 / size);
  double best = 1e9, best_floor = 1e9;
  const auto end = Clock::now() + std::chrono::milliseconds(700);
  for (int round = 0; round < 3 || Clock::now() < end; ++round) {
    best = std::min(best, seconds_per_run(runs, ours));
    best_floor = std::min(best_floor, seconds_per_run(runs, floor));
  }
  const double ratio = best_floor / best;
  std::printf("| %s | %zu | %.2f | %.2f | %.2f | %.0f%% | %.0f%%%s |\n", name, size, best * 1e6,
              best_floor * 1e6, size / best / 1e9, 100 * ratio, 100 * target,
              ratio < target ? ", missed" : "");
  std::fflush(stdout);
}

void measure(const std::string& payload, bool compressed) {
  const size_t size = payload.size();
  const double target = compressed ? 0.9 : 0.5;
  const auto source = orcmeta::Source::borrowing(payload).value();
  orcmeta::SenderOptions options;
  options
      .set(ORCMETA_SENDER_SETTING_COMPRESSION,
           compressed ? ORCMETA_COMPRESSION_ZSTD : ORCMETA_COMPRESSION_STORED)
      .value();

  const auto sample = orcmeta::Sender::create(source, options).value();
  const auto info = sample.transfer().info();
  const size_t step = info.chunk_size;
  std::string out(std::max(sample.max_chunk_bytes(), ZSTD_compressBound(step)), '\0');
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> packer(ZSTD_createCCtx(),
                                                                    ZSTD_freeCCtx);
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> unpacker(ZSTD_createDCtx(),
                                                                      ZSTD_freeDCtx);

  auto floor_chunk = [&](size_t index) {
    const auto piece = std::string_view(payload).substr(index * step, step);
    if (compressed) {
      return ZSTD_compressCCtx(packer.get(), out.data(), out.size(), piece.data(), piece.size(), 1);
    }
    std::memcpy(out.data(), piece.data(), piece.size());
    keep(out.data(), XXH3_64bits(out.data(), piece.size()));
    return piece.size();
  };
  compare(
      compressed ? "chunk, zstd" : "chunk, stored", size, target,
      [&] {
        const auto sender = orcmeta::Sender::create(source, options).value();
        for (uint32_t index = 0; index < info.chunk_count; ++index) {
          sender.chunk(index, out.data(), out.size()).value();
        }
      },
      [&] {
        for (uint32_t index = 0; index < info.chunk_count; ++index) floor_chunk(index);
      });

  std::vector<std::string> chunks, pieces;
  for (uint32_t index = 0; index < info.chunk_count; ++index) {
    chunks.emplace_back(out.data(), sample.chunk(index, out.data(), out.size()).value());
    pieces.emplace_back(out.data(), floor_chunk(index));
  }
  // Two transfers take turns, so each is forgotten by the time it comes again.
  std::vector<std::string> others;
  if (info.chunk_count == 1) {
    others.push_back(orcmeta::Sender::create(source, options).value().chunk(0).value());
  }
  orcmeta::AssemblerOptions bounds;
  bounds.set(ORCMETA_ASSEMBLER_SETTING_MAX_REMEMBERED, others.size()).value();
  auto assembler = orcmeta::Assembler::create(bounds).value();
  auto assemble = [&] {
    orcmeta::Events events;
    for (const auto& chunk : chunks) events = assembler.push(chunk, 0).value();
    require(events.size() == 1 && events[0].payload, "the payload was not delivered");
    if (!others.empty()) chunks.swap(others);
    return events;
  };
  if (const auto events = assemble(); true) {
    require(orcmeta::view(orcmeta_payload_bytes(events[0].payload)) == payload, "wrong bytes");
  }
  compare(compressed ? "assemble, zstd" : "assemble, stored", size, target, assemble, [&] {
    const std::unique_ptr<char[]> whole(new char[size]);
    size_t done = 0;
    for (const auto& piece : pieces) {
      if (compressed) {
        done += ZSTD_decompressDCtx(unpacker.get(), &whole[done], size - done, piece.data(),
                                    piece.size());
      } else {
        const uint64_t hash = XXH3_64bits(piece.data(), piece.size());
        keep(std::memcpy(&whole[done], piece.data(), piece.size()), hash);
        done += piece.size();
      }
    }
    require(done == size, "the floor made another length");
  });
}

}  // namespace

int main(int argc, char** argv) try {
  std::vector<size_t> sizes = {1'000,      10'000,      100'000,      1'000'000,
                               10'000'000, 100'000'000, 1'000'000'000};
  if (argc > 1) sizes.clear();
  for (int index = 1; index < argc; ++index)
    sizes.push_back(std::max(1ul, std::stoul(argv[index])));
  std::puts(
      "| Work | Payload bytes | us per payload | Floor, us | GB/s | Of the floor's speed | Target "
      "|");
  std::puts("| --- | --- | --- | --- | --- | --- | --- |");
  for (const size_t size : sizes) {
    const std::string payload = make_payload(size);
    measure(payload, false);
    measure(payload, true);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "chunks: %s\n", error.what());
  return 1;
}
