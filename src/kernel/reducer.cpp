#include "kernel/reducer.hpp"

#include <algorithm>

namespace phalanx::kernel {

using core::Op;
using core::Reduction;
using ir::Id;

// A thread whose elements all equal the identity reports position 0. That is right whenever it can win, since
// all elements of the row are then equal.
Partial Reducer::identity(Reduction reduction, DType dtype, DType index_type) {
  return {b_.constant(dtype, core::identity(reduction, dtype)),
          core::gives_position(reduction) ? b_.integer(index_type, 0) : ir::kNone};
}

Partial Reducer::fold(Reduction reduction, Partial so_far, std::vector<Partial> elements) {
  if (core::gives_position(reduction)) {
    for (const Partial& next : elements) {
      so_far =
          so_far.value == ir::kNone ? next : choose(beats(reduction, next.value, so_far.value), next, so_far);
    }
    return so_far;
  }
  // In pairs, which keeps both the chains of dependence and the rounding error short.
  for (std::size_t gap = 1; gap < elements.size(); gap *= 2) {
    for (std::size_t i = 0; i + gap < elements.size(); i += 2 * gap) {
      elements[i] = join(reduction, elements[i], elements[i + gap]);
    }
  }
  return so_far.value == ir::kNone ? elements[0] : join(reduction, so_far, elements[0]);
}

void Reducer::join_lanes(Reduction reduction, std::span<Partial> partials) {
  const int stride = schedule_.lane_stride();
  const int reach = stride * schedule_.lanes;
  join_in_subgroup(reduction, partials, stride, std::min(reach, subgroup_size_));
  // The lanes that a row has in one subgroup share the reading. If they are few, it takes several rounds.
  constexpr int kMostReads = 16;
  const int most = kMostReads * std::max(1, subgroup_size_ / stride);
  for (int apart = std::max(stride, subgroup_size_); apart < reach; apart *= most)
    join_subgroups(reduction, partials, apart, std::min(most, reach / apart));
}

void Reducer::join_in_subgroup(Reduction reduction, std::span<Partial> partials, int stride, int reach) {
  for (int mask = stride; mask < reach; mask *= 2) {
    for (Partial& partial : partials) {
      Partial other{b_.shuffle_xor(partial.value, mask), ir::kNone};
      if (partial.position != ir::kNone) other.position = b_.shuffle_xor(partial.position, mask);
      partial = join(reduction, partial, other);
    }
  }
}

void Reducer::join_subgroups(Reduction reduction, std::span<Partial> partials, int stride, int count) {
  const bool positions = core::gives_position(reduction);
  const std::size_t known_buffers = buffers_.size();
  const int values = exchange_buffer(b_.dtype(partials[0].value), false);
  const int places = positions ? exchange_buffer(b_.dtype(partials[0].position), true) : -1;
  // Slower threads may still be reading what an earlier reduction or tile left there.
  if (schedule_.tile_loop || buffers_.size() < known_buffers + (positions ? 2 : 1)) b_.barrier();

  const Id thread = b_.thread_index(DType::Int32);
  const auto at = [&](Id base, std::size_t slot, int subgroup) {
    return b_.index_with(Op::Add, base,
                         (static_cast<std::int64_t>(slot) * schedule_.threads) + (subgroup * stride));
  };
  for (std::size_t slot = 0; slot < partials.size(); ++slot) {
    b_.store(values, at(thread, slot, 0), partials[slot].value);
    if (positions) b_.store(places, at(thread, slot, 0), partials[slot].position);
  }
  b_.barrier();
  // A few reads cost less than the shuffles that would follow.
  const int near = schedule_.lane_stride();
  const int readers = count <= 4 ? 1 : std::clamp(subgroup_size_ / near, 1, count);
  const Id reader = b_.index_with(Op::Remainder, b_.index_with(Op::FloorDivide, thread, near), readers);
  const Id first =
      b_.index(Op::Add, b_.apply(Op::BitAnd, thread, b_.integer(DType::Int32, ~((count - 1) * stride))),
               b_.index_with(Op::Multiply, reader, stride));
  for (std::size_t slot = 0; slot < partials.size(); ++slot) {
    for (int subgroup = 0; subgroup < count; subgroup += readers) {
      const Id place = at(first, slot, subgroup);
      const Partial other{b_.load(values, place), positions ? b_.load(places, place) : ir::kNone};
      partials[slot] = subgroup == 0 ? other : join(reduction, partials[slot], other);
    }
  }
  join_in_subgroup(reduction, partials, near, near * readers);
}

int Reducer::exchange_buffer(DType dtype, bool for_positions) {
  const auto [entry, is_new] = buffers_.try_emplace({dtype, for_positions}, 0);
  if (is_new) entry->second = b_.add_buffer({dtype, true, schedule_.threads * schedule_.row.slots()});
  return entry->second;
}

Id Reducer::beats(Reduction reduction, Id a, Id b) {
  const Op holds = reduction == Reduction::ArgMax ? Op::LessEqual : Op::GreaterEqual;
  const Id better = b_.apply(Op::Not, b_.apply(holds, a, b));
  if (!core::is_floating(b_.dtype(a))) return better;
  return b_.apply(Op::And, better, b_.apply(Op::Not, b_.apply(Op::IsNan, b)));
}

Partial Reducer::choose(Id condition, const Partial& a, const Partial& b) {
  return {b_.apply(Op::Where, condition, a.value, b.value),
          b_.apply(Op::Where, condition, a.position, b.position)};
}

Partial Reducer::join(Reduction reduction, const Partial& a, const Partial& b) {
  if (!core::gives_position(reduction))
    return {b_.apply(core::combiner(reduction), a.value, b.value), ir::kNone};
  const Id ties_earlier = b_.apply(Op::And, b_.apply(Op::Not, beats(reduction, b.value, a.value)),
                                   b_.apply(Op::Less, a.position, b.position));
  return choose(b_.apply(Op::Or, beats(reduction, a.value, b.value), ties_earlier), a, b);
}

}  // namespace phalanx::kernel
