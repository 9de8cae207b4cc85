#include "core/operations.hpp"

#include <array>
#include <limits>

namespace phalanx::core {

std::string_view name(Reduction reduction) {
  constexpr std::array<std::string_view, 6> kNames{"sum", "prod", "max", "min", "argmax", "argmin"};
  return kNames.at(static_cast<std::size_t>(reduction));
}

Op combiner(Reduction reduction) {
  constexpr std::array kOps{Op::Add, Op::Multiply, Op::Maximum, Op::Minimum, Op::Maximum, Op::Minimum};
  return kOps.at(static_cast<std::size_t>(reduction));
}

Bits identity(Reduction reduction, DType dtype) {
  return dispatch(dtype, [&]<class T>(T zero) {
    using Limits = std::numeric_limits<T>;
    switch (combiner(reduction)) {
      case Op::Add: return to_bits(zero);
      case Op::Multiply: return to_bits(T{1});
      case Op::Maximum: return to_bits<T>(Limits::has_infinity ? -Limits::infinity() : Limits::lowest());
      default: return to_bits<T>(Limits::has_infinity ? Limits::infinity() : Limits::max());
    }
  });
}

}  // namespace phalanx::core
