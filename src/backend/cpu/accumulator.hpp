// The running state of one reduction in the interpreter.
#pragma once

#include <cstddef>
#include <cstdint>

#include "backend/cpu/script.hpp"

namespace phalanx::backend::cpu {

/// Folds whole blocks into one result, or the layers of one block into a result each, or keeps a result for
/// each element of the block, as its step says.
class Accumulator {
 public:
  /// Starts `count` results. `scratch` is the step's own block, of `block` elements if it varies.
  Accumulator(const Step& step, std::byte* scratch, std::size_t block, std::size_t count);

  /// `position` is that of the first element of a folded block, or of all elements otherwise. With fewer
  /// elements than results, the other results stay as they are.
  void add(Input in, std::size_t count, std::int64_t position);
  /// Adds `kStacked` blocks that lie in memory.
  void add(StackLoop loop, const void* from, std::int64_t stride);
  /// The results are `layers` of equal length, which are joined, so that each has the whole result.
  void finish(std::byte* out, std::size_t layers);

 private:
  void fold(Input in, std::size_t count, std::int64_t position);
  void count_addition();
  void carry();

  const Step* step_;
  std::size_t count_;
  std::int64_t added_ = 0;
  std::byte* running_ = nullptr;
  std::byte* extra_ = nullptr;  ///< The positions, or the float64 totals.

  // The same, for blocks that fold.
  core::Bits folded_;
  std::int64_t position_ = 0;
  double total_ = 0;
};

}  // namespace phalanx::backend::cpu
