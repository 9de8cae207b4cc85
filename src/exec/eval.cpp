// Starting work, and waiting for it.
#include <phalanx/eval.hpp>

#include <utility>

#include "exec/runner.hpp"
#include "exec/view.hpp"

namespace phalanx {

void eval(const std::vector<Array>& arrays) {
  exec::for_each_device(arrays, [](exec::Context& context, const std::vector<exec::NodePtr>& nodes) {
    exec::evaluate(context, nodes);
  });
}

void synchronize(std::optional<Device> device) {
  std::vector<exec::Context*> contexts = exec::started_contexts();
  std::erase_if(contexts, [&](const exec::Context* context) {
    // A forked child has started nothing on a device that it cannot use.
    return device ? context->device != *device
                  : !context->traits.host_memory && context->generation != core::fork_generation();
  });
  for (exec::Context* context : contexts) exec::wait(*context);
  for (exec::Context* context : contexts) {
    const exec::Lock lock(context->mutex);
    context->faults.verify_all();
  }
}

}  // namespace phalanx
