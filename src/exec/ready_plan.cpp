#include "exec/ready_plan.hpp"

#include <span>

#include "exec/submit.hpp"

namespace phalanx::exec {

void ReadyPlan::prepare(Context& context) {
  if (is_prepared_) return;
  partial_ = nullptr;
  final_ = nullptr;
  parts_.reset();
  if (const std::int64_t span = context.backend->choose_span(plan_)) {
    parts_ = kernel::split(plan_, span);
    partial_ = context.backend->routine(parts_->partial);
  }
  final_ = context.backend->routine(parts_ ? parts_->final : plan_);
  is_prepared_ = true;
}

void ReadyPlan::run(Context& context, Handles& handles) {
  prepare(context);
  if (!parts_) return submit(context, plan_, final_, handles);
  core::SmallVector<memory::Buffer, 4> scratch;
  for (const kernel::Binding& binding : std::span(parts_->partial.bindings).subspan(handles.size())) {
    const std::size_t bytes = static_cast<std::size_t>(binding.size) * itemsize(binding.dtype);
    handles.push_back(scratch.emplace_back(take_memory(context, bytes)).get());
  }
  submit(context, parts_->partial, partial_, handles);
  submit(context, parts_->final, final_, handles);
}

}  // namespace phalanx::exec
