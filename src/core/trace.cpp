#include "core/trace.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <filesystem>
#include <map>
#include <mutex>
#include <utility>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/exit.hpp"
#include "core/settings.hpp"
#include "core/system.hpp"
#include "core/text.hpp"
#include "core/trace_file.hpp"

namespace phalanx::core::trace {
namespace {

/// Longer names are cut.
constexpr std::size_t kLongestName = 1024;
/// Viewers take a track for a thread. These numbers lie above those of processes, which also name a thread.
constexpr int kFirstTrack = 1 << 23;

struct Setting {
  std::filesystem::path path;
  std::optional<int> rank;
};

/// Null if tracing is off. Never freed, since events may come until the process is gone.
const Setting* setting() {
  static const Setting* const chosen = []() -> const Setting* {
    const auto path = path_setting("PHALANX_TRACE");
    if (!path) return nullptr;
    for (const char* name :
         {kRankVariable, "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
      if (const auto rank = parse_int(environment(name).value_or(""))) return new Setting{*path, rank};
    }
    return new Setting{*path, {}};
  }();
  return chosen;
}

const char* category(Kind kind) {
  switch (kind) {
    case Kind::Kernel: return "kernel";
    case Kind::Compile: return "compile";
    case Kind::Copy: return "copy";
    case Kind::Replay: return "replay";
    case Kind::Collective: return "collective";
    case Kind::Launch: break;
  }
  return "launch";
}

/// Bytes that are not UTF-8 become the replacement character.
std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string microseconds(Clock::duration time) {
  const auto count = std::chrono::nanoseconds(std::max(time, Clock::duration::zero())).count();
  return fmt::format("{}.{:03}", count / 1000, count % 1000);
}

/// One process's events, in Chrome's JSON format.
class Writer {
 public:
  void add(const Slice& slice, std::string_view track) {
    std::string arguments;
    if (slice.device) arguments += fmt::format(R"("device":"{}",)", to_string(*slice.device));
    if (slice.bytes != 0) arguments += fmt::format(R"("bytes":{},)", slice.bytes);
    if (slice.failed) arguments += R"("failed":true,)";
    if (!arguments.empty()) arguments.pop_back();
    const std::string name = json_string(std::string_view(slice.name).substr(0, kLongestName));
    const std::scoped_lock lock(mutex_);
    const int number = track.empty() ? thread_track() : named_track(track);
    file().add(fmt::format(
        R"({{"ph":"X","cat":"{}","name":{},"pid":{},"tid":{},"ts":{},"dur":{},"args":{{{}}}}})",
        category(slice.kind), name, process_, number, microseconds(slice.begin.time_since_epoch()),
        microseconds(slice.end - slice.begin), arguments));
  }

  void add(Device device, const Memory& memory) {
    const std::string name = to_string(device);
    const std::scoped_lock lock(mutex_);
    const auto [last, is_new] = memory_.try_emplace(name, memory);
    if (!is_new && std::exchange(last->second, memory) == memory) return;
    file().add(fmt::format(R"({{"ph":"C","cat":"memory","name":"{} memory","pid":{},"ts":{},)"
                           R"("args":{{"used":{},"reserved":{},"spilled":{},"budget":{}}}}})",
                           name, process_, microseconds(Clock::now().time_since_epoch()), memory.used,
                           memory.reserved, memory.spilled, memory.budget));
  }

  const unsigned generation = fork_generation();

 private:
  TraceFile& file() {
    if (file_) return *file_;
    const auto& [path, rank] = *setting();
    const bool is_fork = generation != 0;
    const std::filesystem::path own = rank ? numbered(path, *rank) : path;
    file_.emplace(is_fork ? numbered(own, process_) : own);
    file_->add(fmt::format(R"({{"ph":"M","name":"process_name","pid":{},"args":{{"name":"{}"}}}})", process_,
                           rank ? fmt::format("rank {}", *rank) : "phalanx"));
    // A fork usually leaves without running exit handlers.
    if (is_fork || is_exiting()) {
      file_->stop_buffering();
    } else {
      before_exit([this] {
        if (generation != fork_generation()) return;
        const std::scoped_lock lock(mutex_);
        file_->stop_buffering();
      });
    }
    return *file_;
  }

  int new_track(std::string_view name) {
    file().add(fmt::format(R"({{"ph":"M","name":"thread_name","pid":{},"tid":{},"args":{{"name":{}}}}})",
                           process_, next_track_, json_string(name)));
    return next_track_++;
  }

  int thread_track() {
    thread_local std::pair<const Writer*, int> own{};
    if (own.first != this) own = {this, new_track(fmt::format("thread {}", threads_++))};
    return own.second;
  }

  int named_track(std::string_view name) {
    const auto found = tracks_.find(name);
    return (found != tracks_.end() ? found : tracks_.emplace(name, new_track(name)).first)->second;
  }

  const int process_ = getpid();
  std::mutex mutex_;  ///< Guards what follows.
  std::optional<TraceFile> file_;
  int next_track_ = kFirstTrack;
  int threads_ = 0;
  std::map<std::string, int, std::less<>> tracks_;
  std::map<std::string, Memory> memory_;
};

/// A fork leaves its parent's alone, whose lock may never come free.
Writer& writer() {
  static std::atomic<Writer*> current{nullptr};
  Writer* seen = current;
  if (seen != nullptr && seen->generation == fork_generation()) return *seen;
  auto made = std::make_unique<Writer>();
  return current.compare_exchange_strong(seen, made.get()) ? *made.release() : *seen;
}

template <class... Parts>
void add_event(const Parts&... parts) noexcept {
  try {
    if (enabled()) writer().add(parts...);
  } catch (const std::exception&) {
    return;  // The host is out of memory, and the event is lost.
  }
}

}  // namespace

bool enabled() noexcept { return setting() != nullptr; }

void write(const Slice& slice, std::string_view track) noexcept { add_event(slice, track); }

void count_memory(Device device, const Memory& memory) noexcept { add_event(device, memory); }

void Span::start(Kind kind, std::string_view name, std::optional<Device> device, std::size_t bytes) {
  exceptions_ = std::uncaught_exceptions();
  slice_ = std::make_unique<Slice>(Slice{kind, std::string(name), device, bytes, false, Clock::now(), {}});
}

bool Span::is_failing() const { return std::uncaught_exceptions() > exceptions_; }

void Span::finish() noexcept {
  slice_->end = Clock::now();
  slice_->failed = is_failing();
  write(*slice_);
}

}  // namespace phalanx::core::trace
