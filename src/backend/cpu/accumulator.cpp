#include "backend/cpu/accumulator.hpp"

#include <cstring>

#include "backend/cpu/elements.hpp"
#include "backend/cpu/scalar_math.hpp"
#include "core/shapes.hpp"

namespace phalanx::backend::cpu {
namespace {
constexpr std::int64_t kCarryEvery = 64;
}

Accumulator::Accumulator(const kernel::Plan& plan, ValueId id, const Step& step, std::byte* scratch,
                         std::int64_t block)
    : step_(&step),
      dtype_(plan[plan[id].args[0]].dtype),
      size_(itemsize(dtype_)),
      identity_(core::identity(plan[id].reduction, dtype_)),
      positions_(core::gives_position(plan[id].reduction)),
      carries_(dtype_ == DType::Float32 && plan[id].reduction == core::Reduction::Sum &&
               plan.count(plan[id].over) > kCarryEvery) {
  const std::size_t bytes = (step.varies ? static_cast<std::size_t>(block) : kChunk) * sizeof(double);
  running_ = scratch - (2 * bytes);
  extra_ = scratch - bytes;
}

void Accumulator::begin(std::size_t count) {
  count_ = count;
  added_ = 0;
  const auto padded = static_cast<std::size_t>(core::round_up(static_cast<std::int64_t>(count), kChunk));
  fill(running_, size_, identity_, padded);
  if (positions_ || carries_) std::memset(extra_, 0, padded * sizeof(double));
}

void Accumulator::add(Input in, std::size_t count, std::int64_t position) {
  if (step_->fold != nullptr) return fold(in, count, position);
  if (positions_)
    return step_->contest(running_, reinterpret_cast<std::int64_t*>(extra_), in, position, count_);
  step_->map(running_, {Input{running_, kVarying}, in, {}}, count_);
  if (carries_ && ++added_ % kCarryEvery == 0) carry();
}

void Accumulator::fold(Input in, std::size_t count, std::int64_t position) {
  const core::Bits before = element(running_, size_);
  const core::Bits after = step_->fold(in, count, before);
  fill(running_, size_, after, 1);
  if (carries_) carry();
  if (!positions_) return;
  const bool improved = core::dispatch_widened(dtype_, [&]<class T>(T) {
    const T leader = core::from_bits<T>(before);
    return !is_nan(leader) && leader != core::from_bits<T>(after);
  });
  if (!improved) return;
  const std::int64_t first = position + static_cast<std::int64_t>(find(in, dtype_, after, count));
  fill(extra_, sizeof first, core::to_bits(first), 1);
}

void Accumulator::carry() {
  auto* running = reinterpret_cast<float*>(running_);
  auto* totals = reinterpret_cast<double*>(extra_);
  for (std::size_t i = 0; i < count_; ++i) {
    totals[i] += running[i];
    running[i] = 0;
  }
}

void Accumulator::finish(void* out) {
  if (!carries_) {
    std::memcpy(out, positions_ ? extra_ : running_, count_ * step_->size);
    return;
  }
  carry();
  const auto* totals = reinterpret_cast<const double*>(extra_);
  for (std::size_t i = 0; i < count_; ++i) static_cast<float*>(out)[i] = static_cast<float>(totals[i]);
}

}  // namespace phalanx::backend::cpu
