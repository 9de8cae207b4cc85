// A plan, arranged for the interpreter: which axis its blocks run along, and what to compute in which loop.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "backend/cpu/direction.hpp"
#include "backend/cpu/vector_moves.hpp"
#include "backend/cpu/widening.hpp"
#include "kernel/plan.hpp"

namespace phalanx::backend::cpu {

using kernel::Group;
using kernel::ValueId;

/// What a reduction needs beside its step's `map`.
struct Joining {
  static constexpr std::int64_t kCarryEvery = 64;

  DType dtype = DType::Bool;  ///< Of the operand.
  core::Bits identity = 0;
  bool positions = false;
  /// Sums of float32 are carried on in float64 every so often, so that long ones do not drift.
  bool carries = false;
  FoldLoop fold = nullptr;  ///< Set if it reduces along the block.
  ContestLoop contest = nullptr;
  std::vector<ValueId> body;  ///< What a reduction over the inner axes computes in its loop.
};

/// How one value is computed.
struct Step {
  /// Where the value lies.
  enum class Home : std::uint8_t {
    Block,     ///< At `scratch`, or for a load, perhaps where it is in memory.
    Constant,  ///< In the script's chunk number `scratch`.
    Settled,   ///< It is the same in every block, so it is computed once, and has a block to itself.
    Kept,      ///< It has room for all iterations of `kept_over`, and is computed only the first time round.
    Tile,      ///< It has room for all slices of a task, which are loaded together.
    Result,    ///< In the last pass, whole chunks are computed straight into the memory of `store`.
  };

  Home home = Home::Block;
  bool varies = false;  ///< It differs along the block. If not, it is one element, repeated to fill a chunk.
  bool plain = false;   ///< It is an operation that varies, and its home is its block.
  /// It varies, but not within a layer, and has one element for each. Columns read a copy that `expand`
  /// makes, which lies after its block.
  bool per_layer = false;
  std::array<ValueId, 3> args{};  ///< Those that it lacks name some other value.
  Map map;                        ///< The operation, or what joins a reduction's elements.
  std::size_t size = 0;           ///< Of an element.
  std::size_t scratch = 0;        ///< A reduction has its state in front of this.

  std::int64_t stride = 0;  ///< Along the block.
  std::int64_t layer_stride = 0;
  bool dense = false;
  /// A dense block that ends by this position of its binding, last chunk and all, is read where it is.
  std::int64_t readable = 0;
  ReadLoop read = nullptr;  ///< Every load has one.
  TransposeLoop transpose = nullptr;
  ExpandLoop expand = nullptr;
  Group kept_over = Group::Column;
  std::size_t store = 0;
  Joining joining;
};

/// Memory that a later block will need: `bytes` that start `ahead` bytes past those of the present one.
struct Prefetch {
  int binding;
  const core::Affine* at;
  std::size_t size;
  std::int64_t ahead = 0;
  std::int64_t bytes = 0;
};

/// One loop over the columns. Each list is in the order of the plan.
struct Pass {
  std::vector<ValueId> before;      ///< Values of the row that become known.
  std::vector<ValueId> body;        ///< Values of each column.
  std::vector<ValueId> expanded;    ///< Values of each layer that the columns read.
  std::vector<ValueId> reused;      ///< Kept values that an earlier pass computed.
  std::vector<ValueId> reductions;  ///< Empty in the last pass, which stores.
  /// Set if the pass only loads one value across rows and reduces it, which it can do to several columns at
  /// once.
  StackLoop stack = nullptr;
  std::vector<Prefetch> prefetches;
  std::int64_t lines_a_step = 0;  ///< Spreads those over the body.
};

struct Script : Direction {
  struct alignas(kCacheLine) Chunk {
    std::array<core::Bits, kChunk> bits;
  };

  /// `plan` outlives it. The number of threads has no bearing on the results.
  Script(const kernel::Plan& plan, int threads);

  [[nodiscard]] const Step& operator[](ValueId id) const { return steps[static_cast<std::size_t>(id)]; }
  [[nodiscard]] Step& operator[](ValueId id) { return steps[static_cast<std::size_t>(id)]; }
  [[nodiscard]] std::int64_t layer_stride(const core::Affine& at) const {
    return layer_axis ? at.stride(*layer_axis) : 0;
  }
  /// Whether the elements of a block lie side by side in memory.
  [[nodiscard]] bool is_dense(const core::Affine& at) const {
    return at.stride(axis) == 1 && (!layer_axis || at.stride(*layer_axis) == plan.axes[axis].extent);
  }
  /// The elements from one slice of a tile to the next. The padding spreads them over the cache.
  [[nodiscard]] std::size_t pitch() const { return static_cast<std::size_t>(block) + kChunk; }

  const kernel::Plan& plan;
  kernel::AxisRange rows;
  kernel::AxisRange columns;
  kernel::AxisRange inners;
  std::int64_t row_count;
  std::int64_t column_count;
  std::int64_t inner_count;
  bool stores_columns;

  /// Blocks run along a row axis. If not, they run along the last column axis.
  bool across_rows;
  /// The layers of a block are columns. Otherwise a block across rows has one column.
  bool layers_columns;
  /// The layers of a block are whole rows.
  bool layers_rows;
  std::int64_t block = 0;   ///< The most elements in a block. A multiple of the chunk.
  std::int64_t layers = 1;  ///< The most layers in it.

  std::vector<Step> steps;  ///< For each value.
  std::vector<Chunk> constants;
  std::vector<ValueId> opening;  ///< The settled values, in order.
  std::vector<Pass> passes;
  std::size_t scratch_bytes = 0;
  bool streams = false;  ///< Dense stores go past the caches.

  /// A task is `depth` rows along `depth_axis` by a run of columns. Tasks are independent. Its rows lie in
  /// one block, unless they are the slices of tiles, which go one by one.
  bool tiled = false;
  std::size_t depth_axis = 0;
  std::int64_t depth = 1;
  Shape row_tasks;  ///< Along each row axis.
  std::int64_t span = 0;
  std::int64_t runs = 0;
  std::int64_t tasks = 0;
  std::int64_t task_cost = 0;
};

}  // namespace phalanx::backend::cpu
