// The loops that a compiler vectorizes by itself. Highway compiles them for each instruction set and picks
// one.
#include "backend/cpu/vector_ops.hpp"

#include "backend/cpu/philox.hpp"
#include "backend/cpu/scalar_math.hpp"
#include "backend/cpu/targets.hpp"
#include "core/casting.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/vector_ops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace phalanx::backend::cpu::HWY_NAMESPACE {
namespace {

using core::Reduction;
using core::Stored;

/// The signed twin of an integer type if `kShare`, so that one loop serves both.
template <bool kShare, class T>
using Shared = typename std::conditional_t<kShare && std::is_integral_v<T> && !std::is_same_v<T, bool>,
                                           std::make_signed<T>, std::type_identity<T>>::type;

/// The type in the loops of an operation.
template <Op kOp, class T>
using Lane = Stored<Shared<ignores_sign(kOp), T>>;

template <class T>
constexpr core::Kind kKind = std::is_floating_point_v<T> ? core::Kind::Floating
                             : sizeof(T) == 1            ? core::Kind::Bool
                                                         : core::Kind::Integer;

// Each chunk's own loop must stay a loop until it is vectorized. An output that is an input does no harm.
#if defined(__clang__)
#define PHALANX_EACH_LANE \
  _Pragma("clang loop vectorize(assume_safety)") for (std::size_t j = 0; j < kChunk; ++j)
#else
#define PHALANX_EACH_LANE \
  _Pragma("GCC ivdep") _Pragma("GCC unroll 4") for (std::size_t j = 0; j < kChunk; ++j)
#endif

template <Op kOp, class T>
void map(void* out, const std::array<Input, 3>& in, std::size_t count) {
  using Result = Stored<decltype(compute<kOp>(T{}, T{}))>;
  const Input first = in[0];
  const Input second = in[core::info(kOp).arity - 1];
  auto* result = static_cast<Result*>(out);
  constexpr bool kCallsLibrary = core::info(kOp).slow && kOp != Op::Divide && kOp != Op::Sqrt;
  if constexpr (kCallsLibrary) {
    for (std::size_t i = 0; i < count; ++i) result[i] = compute<kOp>(*first.at<T>(i), *second.at<T>(i));
    return;
  }
  for (std::size_t i = 0; i < count; i += kChunk) {
    const T* a = first.at<T>(i);
    const T* b = second.at<T>(i);
    PHALANX_EACH_LANE result[i + j] = compute<kOp>(a[j], b[j]);
  }
}

template <class To, class From>
void cast(void* out, const std::array<Input, 3>& in, std::size_t count) {
  const Input source = in[0];
  auto* result = static_cast<Stored<To>*>(out);
  for (std::size_t i = 0; i < count; i += kChunk) {
    const auto* a = source.at<Stored<From>>(i);
    PHALANX_EACH_LANE result[i + j] = core::convert<To, From>(a[j]);
  }
}

// `T` only gives the size: it carries floats too.
template <class T>
void where(void* out, const std::array<Input, 3>& in, std::size_t count) {
  const std::array<Input, 3> inputs = in;
  auto* result = static_cast<T*>(out);
  for (std::size_t i = 0; i < count; i += kChunk) {
    const auto* condition = inputs[0].at<unsigned char>(i);
    const T* a = inputs[1].at<T>(i);
    const T* b = inputs[2].at<T>(i);
    PHALANX_EACH_LANE {
      const T yes = a[j];
      const T no = b[j];
      result[i + j] = condition[j] != 0 ? yes : no;
    }
  }
}

template <Op kHolds, class T>
void contest(void* best, std::int64_t* positions, Input in, std::int64_t position, std::size_t count) {
  auto* leaders = static_cast<T*>(best);
  for (std::size_t i = 0; i < count; i += kChunk) {
    const T* a = in.at<T>(i);
    PHALANX_EACH_LANE {
      const T next = a[j];
      const T leader = leaders[i + j];
      const std::int64_t place = positions[i + j];
      const bool stays = either(compute<kHolds>(next, leader), is_nan(leader));
      leaders[i + j] = stays ? leader : next;
      positions[i + j] = stays ? place : position;
    }
  }
}

#undef PHALANX_EACH_LANE

template <class To, class From>
MapLoop cast_of() {
  constexpr DType kTo = dtype_of<To>;
  constexpr DType kFrom = dtype_of<From>;
  constexpr bool kExists = core::is_narrow(kFrom) ? kTo == core::widened(kFrom)
                                                  : !core::is_narrow(kTo) || kFrom == core::widened(kTo) ||
                                                        std::is_floating_point_v<From>;
  constexpr bool kIsHalfLoop = core::Half<From> || (core::Half<To> && std::is_same_v<From, float>);
  if constexpr (kExists && !kIsHalfLoop) {
    constexpr bool kIntegers = std::is_integral_v<To> && std::is_integral_v<From>;
    return cast<Shared<kIntegers, To>, Shared<kIntegers && sizeof(To) <= sizeof(From), From>>;
  } else {
    return nullptr;
  }
}

template <Op kOp, class T>
MapLoop loop_of() {
  if constexpr (kOp != Op::Cast && kOp != Op::Where && core::computes(core::info(kOp).takes, kKind<T>)) {
    return map<kOp, T>;
  } else {
    return nullptr;
  }
}

MapLoop find_map(Op op, DType operands, DType result) {
  if (op == Op::Where)
    return core::dispatch_size(itemsize(operands), []<class T>(T) -> MapLoop { return where<T>; });
  if (op == Op::Cast) {
    return core::dispatch(operands, [&]<class From>(From) {
      return core::dispatch(result, []<class To>(To) { return cast_of<To, From>(); });
    });
  }
  return core::dispatch_widened(operands, [&]<class T>(T) -> MapLoop {
    switch (op) {
#define PHALANX_ROW(op, ...) \
  case Op::op: return loop_of<Op::op, Lane<Op::op, T>>();
      PHALANX_OPERATIONS(PHALANX_ROW)
#undef PHALANX_ROW
    }
    return nullptr;
  });
}

ContestLoop find_contest(Reduction reduction, DType dtype) {
  return core::dispatch_widened(dtype, [&]<class T>(T) -> ContestLoop {
    return reduction == Reduction::ArgMax ? contest<Op::LessEqual, Stored<T>>
                                          : contest<Op::GreaterEqual, Stored<T>>;
  });
}

}  // namespace
}  // namespace phalanx::backend::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace phalanx::backend::cpu {

HWY_EXPORT(find_map);
HWY_EXPORT(find_contest);

MapLoop map_loop(Op op, DType operands, DType result) {
  if (const MapLoop loop = half_loop(op, operands, result)) return loop;
  if (op != Op::Cast && op != Op::Where && (core::is_narrow(operands) || core::is_narrow(result)))
    return nullptr;
  if (const MapLoop loop = random_loop(op)) return loop;
  if (const MapLoop loop = math_loop(op, operands)) return loop;
  return HWY_DYNAMIC_DISPATCH(find_map)(op, operands, result);
}

ContestLoop contest_loop(core::Reduction reduction, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(find_contest)(reduction, dtype);
}

}  // namespace phalanx::backend::cpu
#endif
