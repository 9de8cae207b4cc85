// Transcendental functions in Highway's vector code.
#include <array>
#include <limits>

#include "backend/cpu/scalar_math.hpp"
#include "backend/cpu/targets.hpp"
#include "backend/cpu/vector_ops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/vector_math.cpp"
#include <hwy/foreach_target.h>
// These must follow the line above.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace phalanx::backend::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// The arguments for which the vector form is accurate to a few units in the last place.
template <Op kOp, class T>
constexpr std::array<T, 2> domain() {
  using Limits = std::numeric_limits<T>;
  switch (kOp) {
    case Op::Exp: return {-Limits::infinity(), sizeof(T) == 4 ? 88 : 700};
    case Op::Log: return {Limits::min(), Limits::max()};
    default: return {-Limits::infinity(), Limits::infinity()};
  }
}

template <Op kOp, class D, class V>
HWY_INLINE V evaluate(D d, V x) {
  using T = hn::TFromD<D>;
  // Past these bounds the result no longer changes.
  if constexpr (kOp == Op::Exp) return hn::Exp(d, hn::Max(x, hn::Set(d, sizeof(T) == 4 ? T{-110} : T{-760})));
  if constexpr (kOp == Op::Tanh)
    return hn::Tanh(d, hn::Min(hn::Max(x, hn::Set(d, T{-20})), hn::Set(d, T{20})));
  if constexpr (kOp == Op::Log) return hn::Log(d, x);
}

// Lanes outside the domain go to the C library one by one, so no result depends on its neighbours.
template <Op kOp, class T>
void map(void* out, const std::array<Input, 3>& in, std::size_t count) {
  const hn::CappedTag<T, kChunk> d;
  const std::size_t lanes = hn::Lanes(d);
  const Input source = in[0];
  constexpr std::array<T, 2> kDomain = domain<kOp, T>();
  for (std::size_t i = 0; i < count; i += lanes) {
    T* result = static_cast<T*>(out) + i;
    const auto x = hn::LoadU(d, static_cast<const T*>(source.data) + (i & source.mask));
    const auto inside = hn::And(hn::Ge(x, hn::Set(d, kDomain[0])), hn::Le(x, hn::Set(d, kDomain[1])));
    hn::StoreU(evaluate<kOp>(d, hn::IfThenElse(inside, x, hn::Set(d, T{1}))), d, result);
    if (HWY_LIKELY(hn::AllTrue(d, inside))) continue;
    std::array<T, kChunk> values{};
    hn::StoreU(x, d, values.data());
    for (std::size_t j = 0; j < lanes; ++j) {
      if (!(values[j] >= kDomain[0] && values[j] <= kDomain[1]))
        result[j] = compute<kOp>(values[j], values[j]);
    }
  }
}

template <class T>
MapLoop loop_of(Op op) {
  switch (op) {
    case Op::Exp: return map<Op::Exp, T>;
    case Op::Tanh: return map<Op::Tanh, T>;
    case Op::Log: return map<Op::Log, T>;
    default: return nullptr;
  }
}

MapLoop find_math(Op op, DType dtype) {
  // Without real vectors, the C library is as fast.
  if (hn::Lanes(hn::CappedTag<float, kChunk>()) == 1) return nullptr;
#if HWY_HAVE_FLOAT64
  if (dtype == DType::Float64) return loop_of<double>(op);
#endif
  return dtype == DType::Float32 ? loop_of<float>(op) : nullptr;
}

}  // namespace
}  // namespace phalanx::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace phalanx::backend::cpu {

HWY_EXPORT(find_math);

MapLoop math_loop(Op op, DType dtype) { return HWY_DYNAMIC_DISPATCH(find_math)(op, dtype); }

}  // namespace phalanx::backend::cpu
#endif
