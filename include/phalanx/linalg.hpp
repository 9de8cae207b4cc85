// Linear algebra.
#pragma once

#include <phalanx/array.hpp>

namespace phalanx {

/// As NumPy's: leading axes broadcast, and a vector acts as one row on the left or one column on the right.
[[nodiscard]] Array matmul(const Array& a, const Array& b);

}  // namespace phalanx
