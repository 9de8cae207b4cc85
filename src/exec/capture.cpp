// The public face of graphs.
#include <phalanx/capture.hpp>

#include <phalanx/errors.hpp>

#include "exec/recording.hpp"
#include "exec/replay.hpp"

namespace phalanx {
namespace {

std::shared_ptr<const detail::Replay> record_replay(const std::shared_ptr<detail::CaptureMemory>& memory,
                                                    const CapturedFunction& function,
                                                    const std::vector<Array>& examples) {
  if (!function) throw ValueError("capture: the function is empty");
  std::unique_ptr<exec::Tape> tape;
  {
    exec::Recording recording(memory);
    std::vector<Array> parameters;
    parameters.reserve(examples.size());
    for (const Array& example : examples) parameters.push_back(recording.add_parameter(example));
    tape = recording.finish(function(parameters));
  }
  return std::make_shared<const detail::Replay>(std::move(tape));
}

}  // namespace

CapturePool::CapturePool(std::optional<Device> device)
    : memory_(std::make_shared<detail::CaptureMemory>(exec::context(device ? *device : default_device()))) {}

Device CapturePool::device() const { return memory_->context.device; }

void CapturePool::seal() const { memory_->sealed = true; }

bool CapturePool::sealed() const { return memory_->sealed; }

Graph capture(const CapturedFunction& function, const std::vector<Array>& examples) {
  return Graph(record_replay(nullptr, function, examples));
}

Graph capture(const CapturePool& pool, const CapturedFunction& function, const std::vector<Array>& examples) {
  if (pool.sealed()) throw InvalidState("capture: the pool is sealed; use another");
  return Graph(record_replay(pool.memory_, function, examples));
}

std::vector<Array> Graph::operator()(const std::vector<Array>& arguments) const {
  return replay_->run(arguments);
}

Device Graph::device() const { return replay_->device(); }

}  // namespace phalanx
