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
  const Op op = combiner(reduction);
  if (op == Op::Add || op == Op::Multiply) return encode(op == Op::Multiply, dtype);
  return dispatch(dtype, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      return to_bits(op == Op::Maximum ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max());
    } else {
      constexpr double kInfinity = std::numeric_limits<double>::infinity();
      return to_bits(static_cast<T>(op == Op::Maximum ? -kInfinity : kInfinity));
    }
  });
}

}  // namespace phalanx::core
