// Runs a script's tasks on one thread, a block of elements for each step.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "backend/cpu/accumulator.hpp"
#include "backend/cpu/script.hpp"
#include "core/cancellation.hpp"

namespace phalanx::backend::cpu {

/// One thread's working memory, kept from plan to plan. It shares no cache line with another's.
using Scratch = std::vector<Script::Chunk>;

/// Allocates nothing, and is cheap to make.
class Interpreter {
 public:
  static void make_room(const Script& script, Scratch& scratch);

  /// `scratch` has room. Once `stop` has rung, it leaves its work unfinished.
  Interpreter(const Script& script, std::span<const Handle> bindings, Scratch& scratch, core::Alarm stop);

  /// Does the tasks from `first` up to `last`.
  void run(std::int64_t first, std::int64_t last) noexcept;

 private:
  struct Register {
    Input value;
    std::byte* block;
    const void* unexpanded;   ///< Its value, while the columns read the expanded copy.
    std::int64_t kept_count;  ///< The inner iterations that are kept for this task so far.
    std::optional<Accumulator> accumulator;
  };

  void run_task(std::int64_t task);
  void run_pass(const Pass& pass, std::int64_t begin, std::int64_t end);
  void expand(ValueId id);
  /// Moves the block to `column_`, and gives the columns that it takes of those up to `end`.
  std::int64_t take_columns(std::int64_t end);
  /// Reduces several columns at once and moves past them, unless too few are left.
  bool stack_columns(const Pass& pass, std::int64_t end);
  void shape_block(std::int64_t width, std::int64_t layers);
  /// Spreads the pass's prefetches over its steps, so that memory is busy while they compute.
  void compute_and_prefetch(const Pass& pass);
  /// Sets the coordinates of a group from a row-major number.
  void seek(kernel::AxisRange axes, std::int64_t number);

  void compute(ValueId id) {
    const Step& step = script_[id];
    if (!step.plain) return step.read != nullptr ? load(id) : compute_otherwise(id);
    step.map(at(id).block, inputs(step), count_);
  }
  void compute_otherwise(ValueId id);
  void load(ValueId id);
  void load_layers(const Step& step, std::byte* out, const std::byte* from) const;
  Accumulator& start_reduction(ValueId id);
  void reduce_inner(ValueId id, std::byte* out, std::size_t count);
  /// Makes the block at `out` the value of `id`.
  void publish(ValueId id, std::byte* out);
  /// `axis` is the one that the block runs along.
  void store_all(std::size_t axis);
  void store_layers(const kernel::Store& store, std::byte* to) const;

  [[nodiscard]] bool stopped() const { return static_cast<bool>(stop_); }
  /// Those along the last column axis, from the block on.
  [[nodiscard]] std::int64_t columns_left(std::int64_t end) const;
  [[nodiscard]] bool can_read_in_place(const Step& step, std::int64_t first, std::size_t count) const;
  [[nodiscard]] std::byte* destination(ValueId id) const;
  [[nodiscard]] std::int64_t position(const core::Affine& at) const;
  [[nodiscard]] std::byte* address(int binding, std::int64_t position, std::size_t size) const;
  [[nodiscard]] std::array<Input, 3> inputs(const Step& step) const {
    return {at(step.args[0]).value, at(step.args[1]).value, at(step.args[2]).value};
  }
  [[nodiscard]] Register& at(ValueId id) const { return registers_[id]; }

  const Script& script_;
  const kernel::Plan& plan_;
  std::span<const Handle> bindings_;
  core::Alarm stop_;
  Register* registers_;
  std::int64_t* coordinates_;  ///< Of the first element of the block.

  std::size_t width_ = 1;
  std::size_t layers_ = 1;
  std::size_t count_ = 1;  ///< The elements in the block: the product of those two.
  std::size_t slices_ = 1;
  std::size_t slice_ = 0;
  std::int64_t column_ = 0;
  std::int64_t inner_ = 0;
  std::int64_t store_offset_ = 0;
  bool storing_ = false;
};

}  // namespace phalanx::backend::cpu
