#include "backend/cpu/accumulator.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "backend/cpu/elements.hpp"
#include "backend/cpu/scalar_math.hpp"

namespace phalanx::backend::cpu {

Accumulator::Accumulator(const Step& step, std::byte* scratch, std::size_t block, std::size_t count)
    : step_(&step), count_(count), folded_(step.joining.identity) {
  const Joining& joining = step.joining;
  if (joining.fold != nullptr) {
    running_ = scratch;
    if (step.per_layer) fill(running_, step.size, joining.identity, count);
    return;
  }
  const std::size_t bytes = (step.varies ? block : kChunk) * sizeof(double);
  running_ = scratch - (2 * bytes);
  extra_ = scratch - bytes;
  fill(running_, itemsize(joining.dtype), joining.identity, whole_chunks(count));
  if (joining.positions || joining.carries) std::memset(extra_, 0, whole_chunks(count) * sizeof(double));
}

void Accumulator::add(Input in, std::size_t count, std::int64_t position) {
  const Joining& joining = step_->joining;
  if (step_->per_layer) return joining.fold(running_, in, count / count_, count_);
  if (joining.fold != nullptr) return fold(in, count, position);
  if (joining.positions)
    return joining.contest(running_, reinterpret_cast<std::int64_t*>(extra_), in, position, count_);
  // The loop would go on to the end of the chunk.
  const std::size_t spared = count < count_ ? (whole_chunks(count) - count) * step_->size : 0;
  std::array<core::Bits, kChunk> saved;
  if (spared != 0) std::memcpy(saved.data(), running_ + (count * step_->size), spared);
  step_->map(running_, {Input{running_, kVarying}, in, {}}, std::min(count, count_));
  if (spared != 0) std::memcpy(running_ + (count * step_->size), saved.data(), spared);
  count_addition();
}

void Accumulator::add(StackLoop loop, const void* from, std::int64_t stride) {
  loop(running_, from, stride, count_);
  count_addition();
}

void Accumulator::count_addition() {
  if (step_->joining.carries && ++added_ % Joining::kCarryEvery == 0) carry();
}

void Accumulator::fold(Input in, std::size_t count, std::int64_t position) {
  const Joining& joining = step_->joining;
  const core::Bits before = folded_;
  core::Bits after = before;
  joining.fold(&after, in, count, 1);
  if (joining.carries) {
    total_ += core::from_bits<float>(after);
    return;
  }
  folded_ = after;
  if (!joining.positions) return;
  const bool improved = core::dispatch_widened(joining.dtype, [&]<class T>(T) {
    const T leader = core::from_bits<T>(before);
    return !is_nan(leader) && leader != core::from_bits<T>(after);
  });
  if (improved) position_ = position + static_cast<std::int64_t>(find(in, joining.dtype, after, count));
}

void Accumulator::carry() {
  auto* running = reinterpret_cast<float*>(running_);
  auto* totals = reinterpret_cast<double*>(extra_);
  for (std::size_t i = 0; i < count_; ++i) {
    totals[i] += running[i];
    running[i] = 0;
  }
}

void Accumulator::finish(std::byte* out, std::size_t layers) {
  const Joining& joining = step_->joining;
  if (step_->per_layer) return;
  if (joining.fold != nullptr) {
    if (joining.carries) folded_ = core::to_bits(static_cast<float>(total_));
    return fill(out, step_->size, joining.positions ? core::to_bits(position_) : folded_, 1);
  }
  const std::size_t width = count_ / layers;
  const std::size_t bytes = width * step_->size;
  if (joining.carries) {
    carry();
    auto* totals = reinterpret_cast<double*>(extra_);
    for (std::size_t layer = 1; layer < layers; ++layer) {
      for (std::size_t i = 0; i < width; ++i) totals[i] += totals[(layer * width) + i];
    }
    for (std::size_t i = 0; i < width; ++i) reinterpret_cast<float*>(out)[i] = static_cast<float>(totals[i]);
  } else {
    std::memcpy(out, joining.positions ? extra_ : running_, bytes);
    for (std::size_t layer = 1; layer < layers; ++layer)
      step_->map(out, {Input{out, kVarying}, Input{running_ + (layer * bytes), kVarying}, {}}, width);
  }
  repeat_row(out, bytes, layers);
}

}  // namespace phalanx::backend::cpu
