// Runs a script's tasks on one thread, a block of elements for each step.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backend/backend.hpp"
#include "backend/cpu/accumulator.hpp"
#include "backend/cpu/script.hpp"

namespace phalanx::backend::cpu {

/// One thread's working memory, kept from plan to plan.
using Scratch = std::vector<std::byte>;

class Interpreter {
 public:
  /// Once `stop` is true, it leaves its work unfinished.
  Interpreter(const Script& script, std::span<const Handle> bindings, Scratch& scratch,
              const std::atomic<bool>& stop);

  /// Does the tasks from `first` up to `last`. Allocates nothing.
  void run(std::int64_t first, std::int64_t last) noexcept;

 private:
  struct Register {
    Input value;
    std::byte* block = nullptr;
    std::int64_t kept_count = 0;  ///< The inner iterations that are kept for this task so far.
    Accumulator accumulator;
  };

  void run_task(std::int64_t task);
  void run_pass(const Pass& pass, std::int64_t begin, std::int64_t end);
  /// Sets the coordinates of a group from a row-major number.
  void seek(kernel::AxisRange axes, std::int64_t number);
  void compute(ValueId id);
  void load(ValueId id, std::byte* out, std::size_t count);
  void reduce_inner(ValueId id, std::byte* out, std::size_t count);
  /// Makes the block at `out` the value of `id`.
  void publish(ValueId id, std::byte* out);
  void store_all();

  [[nodiscard]] bool stopped() const { return stop_.load(std::memory_order_relaxed); }
  [[nodiscard]] std::byte* destination(ValueId id) const;
  [[nodiscard]] std::int64_t position(const core::Affine& at) const;
  [[nodiscard]] std::byte* address(int binding, const core::Affine& at, std::size_t size) const;
  [[nodiscard]] Input input(ValueId id) const { return id == kernel::kNoValue ? Input{} : at(id).value; }
  [[nodiscard]] const Step& step(ValueId id) const { return script_.steps[static_cast<std::size_t>(id)]; }
  [[nodiscard]] const Register& at(ValueId id) const { return registers_[static_cast<std::size_t>(id)]; }
  Register& at(ValueId id) { return registers_[static_cast<std::size_t>(id)]; }

  const Script& script_;
  const kernel::Plan& plan_;
  std::span<const Handle> bindings_;
  const std::atomic<bool>& stop_;
  kernel::AxisRange rows_;
  kernel::AxisRange columns_;
  kernel::AxisRange inners_;
  std::int64_t column_count_;
  std::int64_t inner_count_;
  bool stores_columns_;
  /// The value that may be computed straight into the memory that it is stored to.
  ValueId direct_ = kernel::kNoValue;
  std::vector<Register> registers_;

  std::vector<std::int64_t> coordinates_;  ///< Of the first element of the block.
  std::size_t count_ = 0;                  ///< The elements in the block.
  std::int64_t column_ = 0;
  std::int64_t inner_ = 0;
  std::int64_t store_offset_ = 0;
  bool storing_ = false;
};

}  // namespace phalanx::backend::cpu
