#include "exec/submit.hpp"

#include <utility>

#include "backend/traced_work.hpp"
#include "exec/recording.hpp"

namespace phalanx::exec {

memory::Buffer take_memory(Context& context, std::size_t bytes) {
  Recording* recording = Recording::current();
  return recording != nullptr ? recording->allocate(bytes) : context.pool.allocate(bytes);
}

void submit(Context& context, std::string_view name, Step step) {
  if (Recording* recording = Recording::current()) return recording->add(std::move(step));
  const backend::TracedWork traced(*context.backend, context.device, core::trace::Kind::Kernel, name);
  step.work();
  ++context.kernels_launched;
}

void submit(Context& context, const kernel::Plan& plan, const backend::PlanRoutine& routine,
            std::span<const backend::Handle> bindings) {
  if (Recording* recording = Recording::current())
    return recording->add({context.backend->bind(plan, {bindings.begin(), bindings.end()}), true});
  const backend::TracedWork traced(*context.backend, context.device, core::trace::Kind::Kernel,
                                   [&] { return kernel::describe(plan); });
  routine(bindings);
  ++context.kernels_launched;
}

}  // namespace phalanx::exec
