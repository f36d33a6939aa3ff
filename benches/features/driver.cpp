// Every feature through orcmeta.hpp and the shared library. A job is "MODE:FEATURE":
//   cold    opens the file by path first, unless the feature starts from messages
//   warm    uses a tail that a cache has loaded
//   cached  also looks that tail up in the cache
//   slow    opens a callback source that takes 20 ms a read; CHECK is the number of reads
//   heap    is cold; CHECK is the peak heap, in a driver linked with heap.c
// Three floors ignore the feature's work: "copy" copies the messages that it starts from, and
// "read-tail" and "read-stripe-footers" read those bytes without decompressing them.
// The first job on a file and feature also makes its predicate or messages; "prepare" does no more.
#include <fcntl.h>
#include <unistd.h>

#include <functional>
#include <map>
#include <orcmeta.hpp>
#include <thread>

#include "../drivers/protocol.hpp"

extern "C" long heap_growth() __attribute__((weak));

using namespace orcmeta;

namespace {

using Messages = std::vector<std::string>;
using Emit = std::function<void(std::string_view)>;
using Produce = std::function<void(const Tail&, const Emit&)>;

// What is timed: work on a tail, or else work on messages.
struct Job {
  std::function<uint64_t(const Tail&)> on_tail;
  std::function<uint64_t(const Messages&)> on_messages = {};
  Messages messages = {};
};
using Features = std::map<std::string, std::function<Job(const Tail&)>>;

template <class Work>
auto plain(Work work) {
  return [work](const Tail&) { return Job{work}; };
}

auto producing(Produce produce) {
  return plain([produce](const Tail& tail) {
    uint64_t size = 0;
    produce(tail, [&](std::string_view message) { size += message.size(); });
    return size;
  });
}

auto consuming(Produce produce, std::function<uint64_t(const Messages&)> consume) {
  return [=](const Tail& tail) {
    Job job{{}, consume};
    produce(tail, [&](std::string_view message) { job.messages.emplace_back(message); });
    return job;
  };
}

// The bigint that job c reads.
uint32_t chosen(const Tail& tail) {
  return std::max((tail.summary().column_count - 1) / 20, 1u) * 10;
}

int64_t integer(const Tail& tail, orcmeta_aggregate function, uint32_t column) {
  const auto answer = aggregate(tail, function, ColumnKey::id(column)).value();
  return answer.literal().value.integer;
}

// `count` values spread over the column's range, so that file statistics rule out none.
std::vector<Literal> spread(const Tail& tail, uint32_t column, int64_t count) {
  const int64_t low = integer(tail, ORCMETA_AGGREGATE_MIN, column);
  const int64_t step = (integer(tail, ORCMETA_AGGREGATE_MAX, column) - low) / (count + 1);
  std::vector<Literal> values;
  for (int64_t at = 1; at <= count; ++at) values.emplace_back(low + at * step);
  return values;
}

std::vector<std::string> field_names(const Tail& tail) {
  const auto schema = tail.schema().value();
  std::vector<std::string> names;
  for (const auto& column : schema.columns(1).value()) names.emplace_back(view(column.name));
  return names;
}

void add_reading(Features& all) {
  all["open"] = plain([](const Tail&) { return 0; });
  all["summary"] = plain([](const Tail& tail) { return tail.summary().rows; });
  all["stripes"] = plain([](const Tail& tail) { return tail.stripes().value().size(); });
  all["find-every-name"] = [](const Tail& first) {
    return Job{[names = field_names(first)](const Tail& tail) {
      const auto schema = tail.schema().value();
      uint64_t check = 0;
      for (const auto& name : names) check += schema.find(name).value();
      return check;
    }};
  };
  all["type-string"] =
      plain([](const Tail& tail) { return tail.schema().value().type_string().value().size(); });
  all["arrow-schema"] = plain([](const Tail& tail) {
    ArrowSchema arrow;
    export_arrow(tail.schema().value(), &arrow).value();
    arrow.release(&arrow);
    return 0;
  });
  all["file-statistics"] = plain([](const Tail& tail) {
    const auto statistics = tail.file_statistics().value();
    uint64_t check = 0;
    for (const auto& column : statistics.columns().value()) check += column.counts[0];
    return check;
  });
  all["stripe-statistics"] =
      plain([](const Tail& tail) { return tail.stripe_statistics().value().extent().length; });
  all["stored-statistics"] = plain([](const Tail& tail) {
    const auto stored = tail.stored_stripe_statistics().value();
    uint64_t check = 0;
    for (uint32_t at = 0; at < stored.extent().column_count; ++at) {
      for (uint64_t start = 0; start < stored.extent().length; start += 256)
        check += stored.entries(at, start, 256).value().size();
    }
    return check;
  });
  all["user-metadata"] = plain([](const Tail& tail) {
    const auto metadata = tail.user_metadata().value();
    uint64_t check = 0;
    for (const auto& item : metadata.items().value()) check += item.value.length;
    return check;
  });
  all["compat"] = plain([](const Tail& tail) {
    const auto report = Compat::of(tail).value();
    return report.readers().value().size();
  });
}

void add_planning(Features& all) {
  const auto add = [&](const char* name, void (*describe)(const Tail&, PredicateBuilder&)) {
    all[name] = [describe](const Tail& first) {
      PredicateBuilder builder;
      describe(first, builder);
      return Job{[shared = std::make_shared<Predicate>(builder.build().value())](const Tail& tail) {
        const auto pruning = prune(tail, *shared).value();
        if (pruning.ruled_out_by_file()) throw std::logic_error("no stripe was looked at");
        return pruning.stripes().size();
      }};
    };
  };
  // Column 1 is sorted, so few stripes stay. The chosen one is random, and most do.
  add("prune-sorted", [](const Tail& tail, PredicateBuilder& where) {
    where.equal(ColumnKey::id(1), spread(tail, 1, 1)[0]);
  });
  add("prune-integer", [](const Tail& tail, PredicateBuilder& where) {
    where.equal(ColumnKey::id(chosen(tail)), spread(tail, chosen(tail), 1)[0]);
  });
  add("prune-string", [](const Tail& tail, PredicateBuilder& where) {
    where.equal(ColumnKey::id(chosen(tail) - 6), "mama");
  });
  add("prune-in-10000", [](const Tail& tail, PredicateBuilder& where) {
    where.in(ColumnKey::id(chosen(tail)), spread(tail, chosen(tail), 10'000));
  });
  add("prune-tenth-of-columns", [](const Tail& tail, PredicateBuilder& where) {
    const auto names = field_names(tail);
    for (size_t at = 0; at < names.size(); at += 10) where.greater(names[at], 0);
    where.all_of(uint32_t((names.size() + 9) / 10));
  });
  all["aggregate"] =
      plain([](const Tail& tail) { return integer(tail, ORCMETA_AGGREGATE_MAX, chosen(tail)); });

  all["plan-splits"] = plain([](const Tail& tail) { return Splits::of_all(tail).value().size(); });
  const Produce splits = [](const Tail& tail, const Emit& emit) {
    const auto planned = Splits::of_all(tail).value();
    for (size_t at = 0; at < planned.size(); ++at) {
      const auto message = planned.at(at).value().encode().value();
      emit(message.view());
    }
  };
  all["encode-splits"] = producing(splits);
  all["decode-splits"] = consuming(splits, [](const Messages& messages) {
    for (const auto& message : messages) Split::decode(message).value();
    return messages.size();
  });

  all["export-file-tail"] =
      plain([](const Tail& tail) { return export_file_tail(tail).value().empty(); });
  all["import-file-tail"] = consuming(
      [](const Tail& tail, const Emit& emit) { emit(export_file_tail(tail).value().str()); },
      [](const Messages& tails) { return open_file_tail(tails[0]).value().summary().rows; });
}

void add_shipping(Features& all) {
  const auto add = [&](const std::string& name, Result<Pager> (*start)(const Tail&), auto take) {
    const Produce pages = [start](const Tail& tail, const Emit& emit) {
      for (Pager pager = start(tail).value(); !pager.is_finished();) {
        const auto page = pager.next().value();
        emit(page.view());
      }
    };
    all["encode-" + name] = producing(pages);
    all["decode-" + name] = consuming(pages, [take](const Messages& messages) {
      Joiner joiner = Joiner::create().value();
      for (const auto& page : messages) joiner.push(page).value();
      take(joiner).value();
      return messages.size();
    });
  };
  add("summary", Pager::summary, [](const Joiner& joiner) { return joiner.summary(); });
  add("schema", [](const Tail& tail) { return Pager::schema(tail); }, std::mem_fn(&Joiner::schema));
  add(
      "stripes", [](const Tail& tail) { return Pager::stripes(tail); },
      std::mem_fn(&Joiner::stripes));
  add(
      "user-metadata", [](const Tail& tail) { return Pager::user_metadata(tail); },
      std::mem_fn(&Joiner::user_metadata));
  add(
      "file-statistics", [](const Tail& tail) { return Pager::file_statistics(tail); },
      std::mem_fn(&Joiner::statistics));
  add(
      "stripe-statistics", [](const Tail& tail) { return Pager::stripe_statistics(tail); },
      std::mem_fn(&Joiner::statistics));
  add(
      "stored-statistics",
      [](const Tail& tail) {
        return Pager::stripe_statistics(tail, Columns::all(), Form::kStored);
      },
      std::mem_fn(&Joiner::stored_statistics));

  const Produce chunks = [](const Tail& tail, const Emit& emit) {
    send_tail(tail)
        .value()
        .send([&](uint32_t, std::string_view chunk) { return emit(chunk), ORCMETA_OK; })
        .value();
  };
  all["send"] = producing(chunks);
  all["receive"] = consuming(chunks, [](const Messages& messages) {
    auto receiver = Receiver::create().value();
    for (const auto& chunk : messages) receiver.push(chunk).value();
    return open_tail(receiver.finish().value()).value().summary().rows;
  });
}

// The reads that a remote source needs when its first one has the default size.
void add_fewest_reads(Features& all) {
  static constexpr uint64_t kFirstRead = 256 << 10;
  const auto for_footer = [](const Tail& tail) {
    return 1 + (tail.summary().footer_length + tail.summary().postscript_length >= kFirstRead);
  };
  all["footer-reads"] = plain(for_footer);
  all["tail-reads"] = plain([=](const Tail& tail) {
    return for_footer(tail) +
           (tail.summary().file_length - tail.summary().tail_offset > kFirstRead);
  });
}

uint64_t count_slow_reads(const std::string& path, const Job& job) {
  const int file = open(path.c_str(), O_RDONLY);
  uint64_t reads = 0;
  const auto read_at = [&](uint64_t offset, uint8_t* buffer, size_t length) {
    ++reads;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    return pread(file, buffer, length, offset) == ssize_t(length) ? ORCMETA_OK : ORCMETA_IO;
  };
  job.on_tail(Tail::open(Source::from_callback(lseek(file, 0, SEEK_END), read_at).value()).value());
  close(file);
  return reads;
}

// Reads in pieces that stay in the processor's cache.
uint64_t read_ranges(const std::string& path, const std::vector<orcmeta_range>& ranges) {
  static char piece[256 << 10];
  const int file = open(path.c_str(), O_RDONLY);
  for (auto [start, length] : ranges) {
    for (uint64_t done = 0; done < length; done += sizeof piece) {
      if (pread(file, piece, std::min<uint64_t>(sizeof piece, length - done), start + done) <= 0)
        throw std::runtime_error("cannot read " + path);
    }
  }
  close(file);
  return 0;
}

std::vector<orcmeta_range> stripe_footers(const Tail& tail) {
  std::vector<orcmeta_range> ranges;
  for (const auto& at : tail.stripes().value())
    ranges.push_back({at.offset + at.index_length + at.data_length, at.footer_length});
  return ranges;
}

class Runner {
 public:
  Runner() {
    for (auto add : {add_reading, add_planning, add_shipping, add_fewest_reads}) add(features_);
  }

  uint64_t operator()(const std::string& path, std::string_view request) {
    const auto mode = request.substr(0, request.find(':'));
    if (const auto feature = request.substr(mode.size() + 1); path != path_ || feature != feature_)
      prepare(path, feature);
    if (mode == "prepare") return 0;
    if (mode == "cold") return cold();
    if (mode == "warm") return job_.on_tail(tail_);
    if (mode == "cached") return job_.on_tail(cache_.open(path).value());
    if (mode == "slow") return count_slow_reads(path, job_);
    if (mode == "heap") return heap_growth(), cold(), heap_growth();
    if (mode == "read-stripe-footers") return read_ranges(path, stripe_footers(tail_));
    if (const auto file = tail_.summary(); mode == "read-tail")
      return read_ranges(path, {{file.tail_offset, file.file_length - file.tail_offset}});
    if (mode != "copy") throw std::invalid_argument("unknown mode");
    for (const auto& message : job_.messages) keep(std::string(message)[0]);
    return 0;
  }

 private:
  void prepare(const std::string& path, std::string_view feature) {
    path_ = path;
    feature_ = feature;
    job_ = {};
    cache_.clear().value();
    tail_ = cache_.open(path).value();
    job_ = features_.at(feature_)(tail_);
  }

  uint64_t cold() const {
    return job_.on_tail ? job_.on_tail(Tail::open(path_).value()) : job_.on_messages(job_.messages);
  }

  Features features_;
  Cache cache_ = Cache::create().value();
  std::string path_, feature_;
  Tail tail_;
  Job job_;
};

}  // namespace

int main() { return serve(Runner()); }
