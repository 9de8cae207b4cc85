#include "kernel/ordering/keys.hpp"

#include <limits>

namespace phalanx::kernel::ordering {

KeyOrder::KeyOrder(DType dtype, bool descending) : largest(~core::Bits{0} >> (64 - (8 * itemsize(dtype)))) {
  const core::Bits top = (largest >> 1U) + 1;
  if (descending) flip = largest;
  if (core::is_floating(dtype)) {
    sign = top;
    largest = core::encode(std::numeric_limits<double>::infinity(), dtype);
  } else if (core::is_integer(dtype) && !core::is_unsigned(dtype)) {
    flip ^= top;
  }
}

DType bits_of(DType dtype) {
  return core::dispatch_size(itemsize(dtype), []<class Bits>(Bits) { return dtype_of<Bits>; });
}

}  // namespace phalanx::kernel::ordering
