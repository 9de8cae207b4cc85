// Operations on every dtype, from the loops that exist for the wide ones.
#pragma once

#include <array>
#include <cstddef>

#include "backend/cpu/vector_ops.hpp"

namespace phalanx::backend::cpu {

/// Is called as a MapLoop is. Narrow operands are widened, and a narrow result is rounded or wrapped, in
/// pieces that stay in the first cache.
class Map {
 public:
  Map() = default;
  Map(core::Op op, DType operands, DType result);

  void operator()(void* out, const std::array<Input, 3>& in, std::size_t count) const {
    if (widen_ == nullptr && narrow_ == nullptr) return loop_(out, in, count);
    in_pieces(out, in, count);
  }

 private:
  void in_pieces(void* out, const std::array<Input, 3>& in, std::size_t count) const;

  MapLoop widen_ = nullptr;
  MapLoop loop_ = nullptr;
  MapLoop narrow_ = nullptr;
  std::size_t arity_ = 0;
  std::size_t operand_size_ = 0;
  std::size_t result_size_ = 0;
};

}  // namespace phalanx::backend::cpu
