// Arithmetic on floats of 16 bits that widens, computes and rounds in one loop.
#include "backend/cpu/targets.hpp"
#include "backend/cpu/vector_ops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/vector_halves.cpp"
#include <hwy/foreach_target.h>
// This must follow the line above.
#include "backend/cpu/wide_lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace phalanx::backend::cpu::HWY_NAMESPACE {
namespace {

using core::Op;

template <Op kOp, class To, class From = To>
void map(void* out, const std::array<Input, 3>& in, std::size_t count) {
  const Input first = in[0];
  const Input second = in[core::info(kOp).arity - 1];
  for (std::size_t i = 0; i < count; i += kChunk) {
    for (std::size_t j = 0; j < kChunk; j += hn::MaxLanes(WideLanes<To>())) {
      auto a = load_wide(first.at<From>(i) + j);
      [[maybe_unused]] const auto b = load_wide(second.at<From>(i) + j);
      if constexpr (kOp == Op::Add) a = hn::Add(a, b);
      if constexpr (kOp == Op::Subtract) a = hn::Sub(a, b);
      if constexpr (kOp == Op::Multiply) a = hn::Mul(a, b);
      if constexpr (kOp == Op::Divide) a = hn::Div(a, b);
      store_rounded(a, static_cast<To*>(out) + i + j);
    }
  }
}

template <class T>
MapLoop loop_of(Op op, DType operands, DType result) {
  switch (op) {
    case Op::Add: return map<Op::Add, T>;
    case Op::Subtract: return map<Op::Subtract, T>;
    case Op::Multiply: return map<Op::Multiply, T>;
    case Op::Divide: return map<Op::Divide, T>;
    case Op::Cast:
      if (operands == DType::Float32) return map<Op::Cast, T, float>;
      return result == DType::Float32 ? map<Op::Cast, float, T> : nullptr;
    default: return nullptr;
  }
}

MapLoop find_half(Op op, DType operands, DType result) {
  if (operands == DType::Float16 || result == DType::Float16) return loop_of<Float16>(op, operands, result);
  if (operands == DType::BFloat16 || result == DType::BFloat16)
    return loop_of<BFloat16>(op, operands, result);
  return nullptr;
}

}  // namespace
}  // namespace phalanx::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace phalanx::backend::cpu {

HWY_EXPORT(find_half);

MapLoop half_loop(core::Op op, DType operands, DType result) {
  return HWY_DYNAMIC_DISPATCH(find_half)(op, operands, result);
}

}  // namespace phalanx::backend::cpu
#endif
