#include "backend/cpu/widening.hpp"

#include <algorithm>

namespace phalanx::backend::cpu {

using core::Op;

Map::Map(Op op, DType operands, DType result) : loop_(map_loop(op, operands, result)) {
  if (loop_ != nullptr) return;
  arity_ = static_cast<std::size_t>(core::info(op).arity);
  operand_size_ = itemsize(operands);
  result_size_ = itemsize(result);
  const DType wide = core::widened(operands);
  if (wide != operands) widen_ = map_loop(Op::Cast, operands, wide);
  loop_ = map_loop(op, wide, result);
  if (loop_ != nullptr) return;
  loop_ = map_loop(op, wide, core::widened(result));
  narrow_ = map_loop(Op::Cast, core::widened(result), result);
}

void Map::in_pieces(void* out, const std::array<Input, 3>& in, std::size_t count) const {
  constexpr std::size_t kPiece = 512;
  // Every widened dtype has four bytes.
  alignas(64) std::array<std::array<std::byte, 4 * kPiece>, 3> wide;
  for (std::size_t done = 0; done < count; done += kPiece) {
    const std::size_t length = std::min(kPiece, count - done);
    std::array<Input, 3> operands;
    for (std::size_t i = 0; i < arity_; ++i) {
      operands[i] = {static_cast<const std::byte*>(in[i].data) + ((done & in[i].mask) * operand_size_),
                     in[i].mask};
      if (widen_ == nullptr) continue;
      widen_(wide[i].data(), {operands[i], {}, {}}, in[i].mask == 0 ? kChunk : length);
      operands[i].data = wide[i].data();
    }
    std::byte* result = static_cast<std::byte*>(out) + (done * result_size_);
    loop_(narrow_ == nullptr ? result : wide.back().data(), operands, length);
    if (narrow_ != nullptr) narrow_(result, {Input{wide.back().data(), kVarying}, {}, {}}, length);
  }
}

}  // namespace phalanx::backend::cpu
