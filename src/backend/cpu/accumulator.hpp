// The running state of one reduction in the interpreter.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/cpu/script.hpp"

namespace phalanx::backend::cpu {

/// Either folds whole blocks into one result, or keeps a result for each element of the block, as its step
/// says. Sums of float32 are carried on in float64 every so often, so that long ones do not drift.
class Accumulator {
 public:
  Accumulator() = default;
  /// `scratch` is the step's own block.
  Accumulator(const kernel::Plan& plan, ValueId id, const Step& step, std::byte* scratch, std::int64_t block);

  /// Starts `count` results.
  void begin(std::size_t count);
  /// `position` is that of the first element of a folded block, or of all elements otherwise.
  void add(Input in, std::size_t count, std::int64_t position);
  void finish(void* out);

 private:
  void fold(Input in, std::size_t count, std::int64_t position);
  void carry();

  const Step* step_ = nullptr;
  DType dtype_ = DType::Bool;  ///< Of the operand.
  std::size_t size_ = 0;
  core::Bits identity_ = 0;
  bool positions_ = false;
  bool carries_ = false;
  std::byte* running_ = nullptr;
  std::byte* extra_ = nullptr;  ///< The positions, or the float64 totals.
  std::size_t count_ = 0;
  std::int64_t added_ = 0;
};

}  // namespace phalanx::backend::cpu
