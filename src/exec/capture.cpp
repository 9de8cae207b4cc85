// The public face of graphs.
#include <phalanx/capture.hpp>

#include <phalanx/errors.hpp>

#include "exec/recording.hpp"
#include "exec/replay.hpp"

namespace phalanx {

CapturePool::CapturePool(std::optional<Device> device)
    : memory_(std::make_shared<detail::CaptureMemory>(exec::context(device ? *device : default_device()))) {}

Device CapturePool::device() const { return memory_->context.device; }

void CapturePool::seal() const { memory_->sealed = true; }

bool CapturePool::sealed() const { return memory_->sealed; }

Graph capture(const CapturedFunction& function, const std::vector<Array>& examples,
              const std::optional<CapturePool>& pool) {
  if (!function) throw ValueError("capture: the function is empty");
  if (pool && pool->sealed()) throw InvalidState("capture: the pool is sealed; use another");
  std::unique_ptr<exec::Tape> tape;
  {
    exec::Recording recording(pool ? pool->memory_ : nullptr);
    std::vector<Array> parameters;
    parameters.reserve(examples.size());
    for (const Array& example : examples) parameters.push_back(recording.add_parameter(example));
    tape = recording.finish(function(parameters));
  }
  return Graph(std::make_shared<const detail::Replay>(std::move(tape)));
}

std::vector<Array> Graph::operator()(const std::vector<Array>& arguments) const {
  return replay_->run(arguments);
}

Device Graph::device() const { return replay_->device(); }

}  // namespace phalanx
