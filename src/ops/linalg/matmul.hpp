// Products for the library's own use.
#pragma once

#include <phalanx/array.hpp>

namespace phalanx::linalg {

/// `matmul`, whatever the mode. A factorization's accuracy must not depend on that.
[[nodiscard]] Array plain_matmul(const Array& a, const Array& b);

}  // namespace phalanx::linalg
