// Starting work, and waiting for it.
#include <phalanx/eval.hpp>

#include <utility>

#include "backend/loss.hpp"
#include "exec/eval.hpp"
#include "exec/runner.hpp"
#include "exec/view.hpp"

namespace phalanx {

void exec::eval(std::span<const Array* const> arrays) {
  for_each_device(arrays, [](Context& context, std::span<const NodePtr> nodes) { evaluate(context, nodes); });
}

void eval(const std::vector<Array>& arrays) { exec::eval(exec::list_of(arrays)); }

void synchronize(std::optional<Device> device) {
  std::vector<exec::Context*> contexts = exec::started_contexts();
  std::erase_if(contexts, [&](const exec::Context* context) {
    // A forked child or an exit handler has started nothing on a device that it cannot use.
    return device ? context->device != *device
                  : !context->traits.host_memory && backend::is_gone(context->generation);
  });
  for (exec::Context* context : contexts) exec::wait(*context);
  for (exec::Context* context : contexts) {
    const exec::Lock lock(context->mutex);
    context->faults.verify_all();
  }
}

}  // namespace phalanx
