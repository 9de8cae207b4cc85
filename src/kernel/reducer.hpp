// The arithmetic of reductions in the kernel IR, within a thread and among the lanes of a row.
#pragma once

#include <map>
#include <span>
#include <utility>
#include <vector>

#include "kernel/builder.hpp"
#include "kernel/schedule.hpp"

namespace phalanx::kernel {

/// What some elements reduce to. Only argmax and argmin have a position.
struct Partial {
  ir::Id value = ir::kNone;
  ir::Id position = ir::kNone;
};

class Reducer {
 public:
  Reducer(ir::Builder& builder, const Schedule& schedule, int subgroup_size)
      : b_(builder), schedule_(schedule), subgroup_size_(subgroup_size) {}

  /// The result of no elements.
  Partial identity(core::Reduction reduction, DType dtype, DType index_type);

  /// Joins `elements` to `so_far`, which may be empty. Their positions rise, and follow those in `so_far`.
  Partial fold(core::Reduction reduction, Partial so_far, std::vector<Partial> elements);

  /// Joins each partial with those of the other lanes of its row. Every lane gets the results. The whole
  /// group must run this.
  void join_lanes(core::Reduction reduction, std::span<Partial> partials);

 private:
  /// Whether `a` takes the place of `b`, which came earlier.
  ir::Id beats(core::Reduction reduction, ir::Id a, ir::Id b);
  Partial choose(ir::Id condition, const Partial& a, const Partial& b);
  /// For partials in no known order.
  Partial join(core::Reduction reduction, const Partial& a, const Partial& b);
  /// Among the threads that are `stride` apart, in each aligned run of `reach`.
  void join_in_subgroup(core::Reduction reduction, std::span<Partial> partials, int stride, int reach);
  /// Among `count` threads that are `stride` apart, through shared memory.
  void join_subgroups(core::Reduction reduction, std::span<Partial> partials, int stride, int count);
  /// Shared memory with room for each row slot of each thread.
  int exchange_buffer(DType dtype, bool for_positions);

  ir::Builder& b_;
  const Schedule& schedule_;
  int subgroup_size_;
  std::map<std::pair<DType, bool>, int> buffers_;
};

}  // namespace phalanx::kernel
