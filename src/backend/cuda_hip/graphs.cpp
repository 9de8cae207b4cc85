#include "backend/cuda_hip/graphs.hpp"

#include <exception>
#include <utility>

#include <phalanx/errors.hpp>

namespace phalanx::backend::cuda_hip {
namespace {

/// Another library spoils a capture if it waits for the whole device meanwhile, from any thread.
constexpr int kTries = 5;

}  // namespace

Work Graphs::build(std::span<const Work> steps) {
  const Driver& driver = queue_.driver();
  const Current current = queue_.enter();
  if (steps.empty()) return [] {};
  modules_.prepare();
  Owned graph = capture(steps, false);
  for (int tries = 2; !graph; ++tries) graph = capture(steps, tries == kTries);

  void* executable = nullptr;
  queue_.call(driver.graph_instantiate, &executable, graph.get(), 0ULL);
  const Entry entry = modules_.adopt_graph(executable);
  if (driver.graph_upload) queue_.call(driver.graph_upload, executable, queue_.stream());
  return [&queue = queue_, entry] {
    const Current launching = queue.enter();
    queue.call(queue.driver().graph_launch, entry.get(), queue.stream());
  };
}

Graphs::Owned Graphs::capture(std::span<const Work> steps, bool is_last_try) {
  const Driver& driver = queue_.driver();
  if (stream_ == nullptr) stream_ = queue_.create_stream();
  const Diversion diversion(queue_, stream_);
  // In any other mode, loading a kernel would fail, and so would many calls of other libraries.
  queue_.call(driver.capture_begin, stream_, kRelaxed);
  std::exception_ptr failure;
  bool may_retry = !is_last_try;
  try {
    for (const Work& step : steps) step();
  } catch (const GpuError&) {
    failure = std::current_exception();
  } catch (...) {
    failure = std::current_exception();
    may_retry = false;
  }
  void* made = nullptr;
  const int status = driver.capture_end(stream_, &made);
  Owned graph(status == 0 ? made : nullptr, driver.graph_destroy.address);
  if (status != 0) {
    // Not every driver makes the stream usable again.
    driver.stream_destroy(std::exchange(stream_, nullptr));
    driver.forget_failure();
    if (status == kSpoilt && may_retry) return graph;
  }
  if (failure) std::rethrow_exception(failure);
  queue_.check(graph || status != 0 ? status : kSpoilt, driver.capture_end.name);
  return graph;
}

}  // namespace phalanx::backend::cuda_hip
