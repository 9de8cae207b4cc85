// The loops that join many elements into one.
#include <array>
#include <cstring>
#include <limits>

#include "backend/cpu/scalar_math.hpp"
#include "backend/cpu/targets.hpp"
#include "backend/cpu/vector_ops.hpp"
#include "core/casting.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/vector_folds.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace phalanx::backend::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using core::Reduction;
using core::Stored;

constexpr std::size_t kAheadBytes = 8192;

template <Op kOp, class V>
HWY_INLINE V join(V a, V b) {
  if constexpr (kOp == Op::Add) return hn::Add(a, b);
  if constexpr (kOp == Op::Multiply) return hn::Mul(a, b);
  if constexpr (kOp == Op::Maximum) return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
  if constexpr (kOp == Op::Minimum) return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b);
}

template <Op kOp, class V>
HWY_INLINE V join_four(const std::array<V, 4>& x) {
  return join<kOp>(join<kOp>(x[0], x[1]), join<kOp>(x[2], x[3]));
}

/// Joins the upper `kHalf` elements into the lower, and so on down to one.
template <Op kOp, std::size_t kHalf, class T>
HWY_INLINE void join_halves(T* lanes) {
  const hn::CappedTag<T, kHalf> d;
  for (std::size_t j = 0; j < kHalf; j += hn::Lanes(d))
    hn::StoreU(join<kOp>(hn::LoadU(d, lanes + j), hn::LoadU(d, lanes + j + kHalf)), d, lanes + j);
  if constexpr (kHalf > 1) join_halves<kOp, kHalf / 2>(lanes);
}

// The order of joining depends on the count alone, not on the instruction set.
template <Op kOp, class T>
HWY_INLINE T fold_floats(Input in, std::size_t count, T so_far) {
  constexpr T kInfinity = std::numeric_limits<T>::infinity();
  constexpr T kNeutral = kOp == Op::Add        ? -T{0}
                         : kOp == Op::Multiply ? 1
                         : kOp == Op::Maximum  ? -kInfinity
                                               : kInfinity;
  const hn::CappedTag<T, kChunk> d;
  constexpr std::size_t kLanes = hn::MaxLanes(d);
  std::array<hn::Vec<decltype(d)>, kChunk / kLanes> totals;
  for (auto& total : totals) total = hn::Set(d, kNeutral);
  std::size_t i = 0;
  // Joining four chunks first keeps the chain of operations that wait for each other short.
  for (; i + (4 * kChunk) <= count; i += 4 * kChunk) {
    // The block may be read where it is in memory, and the hardware does not fetch ahead across pages.
    for (std::size_t byte = 0; byte < 4 * kChunk * sizeof(T); byte += kCacheLine)
      prefetch(reinterpret_cast<std::uintptr_t>(in.at<T>(i)) + kAheadBytes + byte);
    for (std::size_t v = 0; v < totals.size(); ++v) {
      std::array<hn::Vec<decltype(d)>, 4> x;
      for (std::size_t c = 0; c < 4; ++c) x[c] = hn::LoadU(d, in.at<T>(i + (c * kChunk)) + (v * kLanes));
      totals[v] = join<kOp>(totals[v], join_four<kOp>(x));
    }
  }
  for (; i < count; i += kChunk) {
    const auto left = hn::Set(d, static_cast<T>(static_cast<int>(count - i)));
    for (std::size_t v = 0; v < totals.size(); ++v) {
      const auto inside = hn::Lt(hn::Iota(d, static_cast<T>(v * kLanes)), left);
      totals[v] =
          hn::IfThenElse(inside, join<kOp>(totals[v], hn::LoadU(d, in.at<T>(i) + (v * kLanes))), totals[v]);
    }
  }
  std::array<T, kChunk> lanes;
  for (std::size_t v = 0; v < totals.size(); ++v) hn::StoreU(totals[v], d, lanes.data() + (v * kLanes));
  join_halves<kOp, kChunk / 2>(lanes.data());
  return compute<kOp>(so_far, lanes[0]);
}

// Integers and bools join in any order, so the compiler may choose one.
template <Op kOp, class T>
HWY_INLINE T fold_integers(Input in, std::size_t count, T total) {
  const T* elements = in.at<T>(0);
  for (std::size_t i = 0; i < (count & in.mask); ++i) total = compute<kOp>(total, elements[i]);
  for (std::size_t i = 0; i < (count & ~in.mask); ++i) total = compute<kOp>(total, elements[0]);
  return total;
}

template <Op kOp, class T>
void fold(void* totals, Input in, std::size_t count, std::size_t rows) {
  for (std::size_t row = 0; row < rows; ++row) {
    const Input elements{in.at<T>(row * count), in.mask};
    T total;
    std::memcpy(&total, static_cast<T*>(totals) + row, sizeof total);
    if constexpr (std::is_floating_point_v<T>) {
      total = fold_floats<kOp>(elements, count, total);
    } else {
      total = fold_integers<kOp>(elements, count, total);
    }
    std::memcpy(static_cast<T*>(totals) + row, &total, sizeof total);
  }
}

template <Op kOp, class T>
void stack(void* totals, const void* from, std::int64_t stride, std::size_t count) {
  const auto join_lanes = [=](auto d, std::size_t i) HWY_ATTR {
    std::array<hn::Vec<decltype(d)>, kStacked> x;
    for (std::size_t run = 0; run < x.size(); ++run) {
      const T* next = static_cast<const T*>(from) + (static_cast<std::int64_t>(run) * stride) + i;
      prefetch(reinterpret_cast<std::uintptr_t>(next) +
               (static_cast<std::size_t>(kStacked * stride) * sizeof(T)));
      x[run] = hn::LoadU(d, next);
    }
    T* total = static_cast<T*>(totals) + i;
    hn::StoreU(join<kOp>(hn::LoadU(d, total), join_four<kOp>(x)), d, total);
  };
  const hn::CappedTag<T, kChunk> d;
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= count; i += hn::Lanes(d)) join_lanes(d, i);
  for (; i < count; ++i) join_lanes(hn::CappedTag<T, 1>(), i);
}

/// Calls `choose` with the operation of a reduction, and the type of its elements.
template <class Choose>
auto with_types(Reduction reduction, DType dtype, Choose choose) {
  return core::dispatch_widened(dtype, [&]<class T>(T) {
    switch (core::combiner(reduction)) {
      case Op::Add: return choose.template operator()<Op::Add, Stored<T>>();
      case Op::Multiply: return choose.template operator()<Op::Multiply, Stored<T>>();
      case Op::Maximum: return choose.template operator()<Op::Maximum, Stored<T>>();
      default: return choose.template operator()<Op::Minimum, Stored<T>>();
    }
  });
}

FoldLoop find_fold(Reduction reduction, DType dtype) {
  return with_types(reduction, dtype, []<Op kOp, class T>() -> FoldLoop { return fold<kOp, T>; });
}

StackLoop find_stack(Reduction reduction, DType dtype) {
  return with_types(reduction, dtype, []<Op kOp, class T>() -> StackLoop {
    if constexpr (std::is_floating_point_v<T>) return stack<kOp, T>;
    return nullptr;
  });
}

}  // namespace
}  // namespace phalanx::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace phalanx::backend::cpu {

HWY_EXPORT(find_fold);
HWY_EXPORT(find_stack);

StackLoop stack_loop(core::Reduction reduction, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_stack)(reduction, dtype);
}

FoldLoop fold_loop(core::Reduction reduction, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_fold)(reduction, dtype);
}

}  // namespace phalanx::backend::cpu
#endif
