// How a plan's iterations are dealt to the threads of a GPU.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "kernel/plan.hpp"

namespace phalanx::kernel {

/// What scheduling needs to know of a GPU.
struct GpuShape {
  int subgroup_size;       ///< A power of two.
  int processors;          ///< Units that each run several groups at once.
  int most_threads = 512;  ///< In a group. No device has fewer.
};

/// What a thread takes of one group of axes at a time: `unroll` runs of `width` neighbours on the last axis.
struct Share {
  int width = 1;  ///< Divides the extent of that axis.
  int unroll = 1;

  [[nodiscard]] int slots() const { return width * unroll; }
};

/// The choices that are compiled into a kernel. A group of threads works on a tile: some rows, by a run of
/// columns.
struct Schedule {
  int threads = 256;
  int lanes = 1;             ///< The threads that share a row. A power of two, as `threads` is.
  bool lanes_apart = false;  ///< Neighbouring threads take neighbouring rows, not neighbouring columns.
  Share row;
  Share column;
  Share inner;
  bool column_loop = false;  ///< If not, one step covers the run, and its values stay in registers.
  bool inner_loop = false;   ///< If not, one step covers the inner axes.
  bool column_runs = false;  ///< A row can have several runs.
  bool tile_loop = false;    ///< A group works through several tiles.
  int private_size = 0;      ///< If not 0, each group scatters into this much shared memory first.
  bool wide = false;         ///< Indices need 64 bits.
  /// A row has a whole step of columns. A step that would pass its end starts earlier, and so tests no
  /// access.
  bool whole_steps = false;
  int sure_runs = 0;         ///< So many of a thread's runs of columns never pass the end of the row.
  bool flat = false;         ///< The row axes count as columns too, so no thread idles at the end of a row.
  bool reciprocals = false;  ///< Indices are divided by multiplying, which takes two more arguments for each.
  bool turns_back = false;   ///< Every other pass starts at the end of the row, which a cache still holds.
  int resident = 0;          ///< With `tile_loop`, the groups for each processor. Not compiled in.

  [[nodiscard]] const Share& share(Group group) const {
    return *std::array{&row, &column, &inner}[static_cast<std::size_t>(group)];
  }
  [[nodiscard]] int row_threads() const { return threads / lanes; }
  /// From one lane of a row to the next, in threads.
  [[nodiscard]] int lane_stride() const { return lanes_apart ? row_threads() : 1; }
  [[nodiscard]] int tile_rows() const { return row_threads() * row.slots(); }
  [[nodiscard]] int column_step() const { return lanes * column.slots(); }
};

/// The axes that `schedule` deals out as `group`, and their iterations.
[[nodiscard]] AxisRange dealt_axes(const Plan& plan, const Schedule& schedule, Group group);
[[nodiscard]] std::int64_t dealt_count(const Plan& plan, const Schedule& schedule, Group group);

/// The sizes that are passed at the launch.
struct Geometry {
  std::int64_t span;  ///< The columns in a run.
  std::int64_t runs;  ///< In a row.
  std::int64_t tiles;
  std::int64_t groups;
};

[[nodiscard]] Schedule choose_schedule(const Plan& plan, const GpuShape& gpu);
[[nodiscard]] Geometry geometry(const Plan& plan, const Schedule& schedule, const GpuShape& gpu);

/// The span to split a plan by so that it fills the GPU, or 0.
[[nodiscard]] std::int64_t choose_span(const Plan& plan, const GpuShape& gpu);

/// Whether `width` neighbours on `axis` are always one aligned access through `at`, plus any multiple of
/// `scale`.
[[nodiscard]] bool is_wide_access(const core::Affine& at, std::int64_t scale, std::size_t axis, int width);

}  // namespace phalanx::kernel
