#include "support/fake_gpu/streams.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <deque>
#include <map>
#include <optional>
#include <utility>

#include "support/fake_gpu/fake.hpp"

namespace phalanx::testing::fake {
namespace {

constexpr int kBadHandle = 400;
constexpr int kIllegalState = 401;

/// How many steps of each stream are sure to be done.
using Clock = std::map<const void*, std::uint64_t>;

struct Node {
  std::vector<Access> accesses;
  std::function<void()> work;
};
using Graph = std::vector<Node>;

/// A point in a stream's work. It is done, but says so only when it is asked twice.
struct Point {
  const void* device = nullptr;  ///< Null for the streams of other libraries.
  Clock clock = {};
  bool was_asked = false;
};

struct Stream : Point {
  std::optional<Graph> capture;
  bool is_spoilt = false;
};

struct Event : Point {
  bool is_timed = false;
  void* stream = nullptr;
  std::chrono::steady_clock::time_point time = {};
};

struct Unfinished {
  Access access;
  const void* stream;
  std::uint64_t step;
};

// These outlive the library's own static objects.
auto& streams = *new std::map<void*, Stream>;
auto& host = *new Clock;
auto& unfinished = *new std::vector<Unfinished>;
/// Which stream was made to wait for which, oldest first. -1 stands for the host, or for all streams.
auto& waits = *new std::deque<std::array<std::intptr_t, 2>>;
std::uintptr_t last_stream = 0x10000;
int live_graphs = 0;

void join(Clock& clock, const Clock& other) {
  for (const auto& [stream, step] : other) clock[stream] = std::max(clock[stream], step);
}

int wait_on_host(const Point& point) {
  join(host, point.clock);
  std::erase_if(unfinished, [](const Unfinished& each) { return each.step <= host[each.stream]; });
  return 0;
}

int query(Point& point) {
  const bool is_known = std::ranges::all_of(point.clock, [](auto at) { return at.second <= host[at.first]; });
  return is_known || std::exchange(point.was_asked, true) ? wait_on_host(point) : kNotReady;
}

void check(Access access, Clock& clock) {
  const auto start = [](Access of) { return static_cast<const std::byte*>(of.start); };
  for (const auto& [earlier, stream, step] : unfinished) {
    if (start(earlier) >= start(access) + access.bytes || start(access) >= start(earlier) + earlier.bytes ||
        (!earlier.writes && !access.writes) || step <= clock[stream])
      continue;
    std::fprintf(stderr, "fake GPU: a race: %zu bytes at %p are %s while stream %p may still %s them\n",
                 access.bytes, access.start, access.writes ? "written" : "read", stream,
                 earlier.writes ? "write" : "read");
    std::abort();
  }
}

/// For what a stream refuses while it is captured.
bool spoil(void* handle) {
  Stream& stream = streams[handle];
  if (stream.capture) stream.is_spoilt = true;
  return stream.capture.has_value();
}

bool is_own(void* stream) { return own_device() != nullptr && streams[stream].device == own_device(); }

int note_wait(const void* waiting, const void* awaited) {
  waits.push_back({reinterpret_cast<std::intptr_t>(waiting), reinterpret_cast<std::intptr_t>(awaited)});
  return 0;
}

Event& event_of(void* handle) { return *static_cast<Event*>(handle); }

}  // namespace

bool is_current(void* stream) { return is_own(stream) && !spoil(stream); }

int enqueue(void* handle, const std::vector<Access>& accesses, const std::function<void()>& work) {
  if (!is_own(handle)) return kNoContext;
  Stream& stream = streams[handle];
  if (stream.is_spoilt) return kSpoilt;
  if (stream.capture) return stream.capture->push_back({accesses, work}), 0;
  join(stream.clock, host);
  const std::uint64_t step = ++stream.clock[handle];
  stream.was_asked = false;
  for (const Access& access : accesses) {
    check(access, stream.clock);
    std::erase_if(unfinished, [&](const Unfinished& each) {
      return each.stream == handle && each.access.start == access.start &&
             each.access.bytes == access.bytes && each.access.writes == access.writes;
    });
    unfinished.push_back({access, handle, step});
  }
  work();
  return 0;
}

void access_from_host(Access access) { check(access, host); }

bool spoil_captures() {
  bool any = false;
  for (const auto& [handle, stream] : streams) any |= is_own(handle) && spoil(handle);
  return any;
}

int StreamFunctions::stream_create(void** to, unsigned flags) {
  if (own_device() == nullptr) return kNoContext;
  if (flags != kNonBlocking) return kInvalidValue;
  *to = reinterpret_cast<void*>(++last_stream);
  streams[*to].device = own_device();
  return 0;
}

int StreamFunctions::stream_destroy(void* stream) {
  return is_own(stream) ? (streams.erase(stream), 0) : kInvalidValue;
}

int StreamFunctions::stream_query(void* stream) {
  return spoil(stream) ? kNotInCapture : query(streams[stream]);
}

int StreamFunctions::stream_synchronize(void* stream) {
  return spoil(stream) ? kNotInCapture : wait_on_host(streams[stream]);
}

int StreamFunctions::stream_wait(void* stream, void* event, unsigned /*flags*/) {
  if (own_device() == nullptr) return kNoContext;
  if (spoil(stream)) return kNotInCapture;
  join(streams[stream].clock, event_of(event).clock);
  return note_wait(stream, event_of(event).stream);
}

int StreamFunctions::synchronize() {
  if (own_device() == nullptr) return kNoContext;
  if (spoil_captures()) return kNotInCapture;
  for (const auto& [handle, stream] : streams) {
    if (is_own(handle)) wait_on_host(stream);
  }
  waits.push_back({-1, -1});
  return 0;
}

int StreamFunctions::event_create(void** to, unsigned flags) {
  if (own_device() == nullptr) return kNoContext;
  *to = new Event{{own_device()}, flags != kNoTiming};
  return 0;
}

int StreamFunctions::event_record(void* event, void* stream) {
  if (event_of(event).device != own_device()) return kInvalidValue;
  if (spoil(stream)) return kNotInCapture;
  event_of(event) = {{own_device(), streams[stream].clock},
                     event_of(event).is_timed,
                     stream,
                     std::chrono::steady_clock::now()};
  return 0;
}

int StreamFunctions::event_query(void* event) { return query(event_of(event)); }
int StreamFunctions::event_synchronize(void* event) { return wait_on_host(event_of(event)); }
int StreamFunctions::event_destroy(void* event) { return delete &event_of(event), 0; }

int StreamFunctions::event_interval(float* milliseconds, void* from, void* to) {
  if (!event_of(from).is_timed || !event_of(to).is_timed) return kBadHandle;
  *milliseconds = std::chrono::duration<float, std::milli>(event_of(to).time - event_of(from).time).count();
  return 0;
}

int StreamFunctions::capture_begin(void* stream, int mode) {
  if (!is_own(stream) || mode != kRelaxed) return kInvalidValue;
  if (streams[stream].capture) return kIllegalState;
  streams[stream].capture.emplace();
  return 0;
}

int StreamFunctions::capture_end(void* stream, void** graph) {
  std::optional<Graph> captured = std::exchange(streams[stream].capture, std::nullopt);
  *graph = nullptr;
  if (!captured) return kIllegalState;
  // Some releases of HIP leave the stream spoilt.
  if (std::exchange(streams[stream].is_spoilt, is_amd && streams[stream].is_spoilt)) return kSpoilt;
  return graph_instantiate(graph, &*captured, 0);
}

int StreamFunctions::graph_destroy(void* graph) {
  delete static_cast<Graph*>(graph);
  --live_graphs;
  return 0;
}

int StreamFunctions::graph_instantiate(void** to, void* graph, std::uint64_t /*flags*/) {
  if (own_device() == nullptr) return kNoContext;
  *to = new Graph(*static_cast<Graph*>(graph));
  ++live_graphs;
  return 0;
}

int StreamFunctions::graph_upload(void* /*executable*/, void* stream) {
  return is_current(stream) ? 0 : kInvalidValue;
}

int StreamFunctions::graph_launch(void* executable, void* stream) {
  if (!is_current(stream)) return kInvalidValue;
  enqueue(stream, {{executable, 1, false}}, [] {});
  for (const Node& node : *static_cast<Graph*>(executable)) enqueue(stream, node.accesses, node.work);
  return 0;
}

int StreamFunctions::graph_unload(void* executable) {
  if (spoil_captures()) return kNotInCapture;
  access_from_host({executable, 1, true});
  return graph_destroy(executable);
}

PHALANX_EXPORT(fake_live_graphs, (), [] { return live_graphs; })
PHALANX_EXPORT(fake_host_reads, (const void*, std::size_t), [](const void* start, std::size_t bytes) {
  return access_from_host({start, bytes, false}), 0;
})
// Whether the host is still unsure of any work on this memory.
PHALANX_EXPORT(fake_is_unfinished, (const void*), [](const void* address) -> int {
  return std::ranges::any_of(unfinished, [&](const Unfinished& each) {
    return address >= each.access.start &&
           address < static_cast<const std::byte*>(each.access.start) + each.access.bytes;
  });
})
PHALANX_EXPORT(fake_take_wait, (std::intptr_t*), [](std::intptr_t* pair) {
  if (waits.empty()) return 0;
  std::ranges::copy(waits.front(), pair);
  waits.pop_front();
  return 1;
})

}  // namespace phalanx::testing::fake
