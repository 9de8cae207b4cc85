// The fake's streams. Work is done at once, but each stream keeps a vector clock, and the process aborts
// where a real device could have run two conflicting accesses in the other order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace phalanx::testing::fake {

struct Access {
  const void* start;
  std::size_t bytes;
  bool writes;
};

/// Runs `work` in the stream's order, or only records it if the stream is being captured. Gives a status.
int enqueue(void* stream, const std::vector<Access>& accesses, const std::function<void()>& work);

/// Aborts unless the host has waited for all work that conflicts with this.
void access_from_host(Access access);

/// Spoils the captures on the current device, and says whether there were any.
bool spoil_captures();

/// The served functions of streams, events and graphs.
struct StreamFunctions {
  static int stream_create(void** to, unsigned flags);
  static int stream_destroy(void* stream);
  static int stream_query(void* stream);
  static int stream_synchronize(void* stream);
  static int stream_wait(void* stream, void* event, unsigned flags);
  static int synchronize();

  static int event_create(void** to, unsigned flags);
  static int event_record(void* event, void* stream);
  static int event_query(void* event);
  static int event_synchronize(void* event);
  static int event_interval(float* milliseconds, void* from, void* to);
  static int event_destroy(void* event);

  static int capture_begin(void* stream, int mode);
  static int capture_end(void* stream, void** graph);
  static int graph_destroy(void* graph);
  static int graph_instantiate(void** to, void* graph, std::uint64_t flags);
  static int graph_upload(void* executable, void* stream);
  static int graph_launch(void* executable, void* stream);
  static int graph_unload(void* executable);
};

}  // namespace phalanx::testing::fake
